import shutil
import signal
import subprocess
import sys

import pytest

from surfcast import InputError, archive, query
from surfcast.archive.records import pending_records
from surfcast.episode.desk import DeskEnvironment
from surfcast.rollout import ScriptedAgent, merge, rollout
from surfcast.rollout.merging import KINDS
from tests.analysis.episodes import add_episodes
from tests.episode.support import run_command
from tests.support import ROOT

TABLES = [table for kind in KINDS for table in kind.tables]
KILLED_BEFORE_THE_EPISODES = """
import os, sys
from surfcast.rollout import merging
add = merging._add
def add_or_die(connection, source, kind):
    return os.kill(os.getpid(), 9) if kind.noun == "episode" else add(connection, source, kind)
merging._add = add_or_die
merging.merge(sys.argv[1], db=sys.argv[2])
"""


def contents(db):
    """For each table of records, its number of rows and a hash of them."""
    counted = " union all ".join(
        f"select '{table}', count(*), sum(hash(each_row)) from {table} as each_row"
        for table in TABLES
    )
    return {table: tuple(rest) for table, *rest in query(counted, db=db).rows}


@pytest.fixture(scope="module")
def graded(built_once):
    """The example archive, which has grades, with two episodes added."""

    def build(path):
        shutil.copy(ROOT / "surfcast.duckdb.example", path)
        add_episodes(path, "first", {"t0": [0.25, 0.75]})

    return built_once("merged-from.duckdb", build)


def test_every_table_that_holds_part_of_a_record_is_merged(empty_db):
    having_an_id = """
        select distinct replace(schema_name || '.' || table_name, 'main.', '')
        from duckdb_columns() semi join duckdb_tables() using (table_oid)
        where column_name in ('grade_id', 'episode_id', 'sample_id', 'submission_sha256')
    """
    found = {table for (table,) in query(having_an_id, db=empty_db).rows}
    assert found == set(TABLES) - {"task_runs"}


@pytest.mark.slow
def test_machines_are_joined_whole_and_a_repeat_changes_nothing(graded, empty_db, tmp_path, capsys):
    add_episodes(empty_db, "first", {"t0": [0.5], "t1": [0.1]})
    desk = DeskEnvironment(empty_db, published=True, n_per_type=1)
    # The first is written at once, and the second waits beside the archive.
    for _ in range(2):
        with desk.start(desk.tasks("train")[0], model="guesser") as episode:
            rollout(episode, ScriptedAgent(), None)
    waiting = pending_records(empty_db)
    joined = tmp_path / "joined.duckdb"

    run_command("merge", graded, empty_db, "--db", joined)
    grades = contents(graded)["grade_records"][0]
    assert capsys.readouterr().out.splitlines() == [
        f"{graded}: new grades {grades}, new episodes 2.",
        f"{empty_db}: new grades 2, new episodes 4.",
    ]
    assert pending_records(empty_db) == waiting != []
    # The mean of the tasks' means: (0.25 + 0.75 + 0.5) / 3 and 0.1.
    standing = "select episodes, mean_reward from model_leaderboard where model = 'first'"
    assert query(standing, db=joined).rows == [(4, 0.3)]
    board = "select grade_id, program, reward from grades order by all"
    assert query(board, db=joined).rows == query(board, db=graded).rows != []

    once = contents(joined)
    assert once["grade_pairs"] == contents(graded)["grade_pairs"]
    assert (once["cyclone.scores"][0], once["cyclone.scenarios"][0]) == (2, 1)
    again = merge(empty_db, graded, joined, db=joined)
    assert [(added.grades, added.episodes) for added in again] == [(0, 0)] * 3
    assert contents(joined) == once


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("update episode_records set reward = 1", "disagree on the episode"),
        ("update grade_records set reward = 1", "disagree on the grade"),
        ("update task_runs set seed = seed + 1", "disagree on the draw of the task"),
        ("update archive_info set train_year = 2020, test_year = 2021", "trains on 2020"),
        ("update archive_info set data_kind = 'real'", "has grades on real data"),
        ("update archive_info set demo_seed = '7'", "another synthetic ocean"),
        ("update grade_runs set spot = 'my-reef'", "grades at my-reef"),
    ],
)
def test_a_conflict_is_refused_and_nothing_is_added(graded, empty_db, tmp_path, change, cause):
    ours, theirs = (shutil.copy(graded, tmp_path / name) for name in ("ours.db", "theirs.db"))
    with archive.writing(theirs) as connection:
        connection.execute(change)
    add_episodes(empty_db, "innocent", {"t0": [1]})
    with pytest.raises(InputError, match=f"Nothing was merged.*theirs.db.*{cause}"):
        merge(empty_db, theirs, db=ours)
    assert contents(ours) == contents(graded)


@pytest.mark.slow
def test_own_rules_are_described_unless_the_name_means_other_rules(graded, empty_db, tmp_path):
    def with_own_rules(digest):
        db = shutil.copy(graded, tmp_path / f"{digest}.duckdb")
        with archive.writing(db) as connection:
            connection.execute(f"""
                insert into rule_versions
                select * replace ('mine' as rules, '{digest}' as rules_digest)
                from rule_versions where rules = 'v1';
                update grade_records set rules = 'mine'
            """)
        return db

    merge(with_own_rules("first"), db=empty_db)
    with pytest.raises(InputError, match=r"Nothing was merged.*second.*both named 'mine'"):
        merge(with_own_rules("second"), db=empty_db)
    described = "select rules_digest, is_installed from rule_versions where rules = 'mine'"
    assert query(described, db=empty_db).rows == [("first", False)]


@pytest.mark.slow
def test_a_merge_that_is_killed_leaves_nothing_and_can_be_made_again(graded, empty_db):
    killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_THE_EPISODES, graded, empty_db])
    assert killed.returncode == -signal.SIGKILL
    assert {count for count, _ in contents(empty_db).values()} == {0}
    merge(graded, db=empty_db)
    assert contents(empty_db) == contents(graded)


def test_a_source_that_is_no_archive_makes_no_new_one(tmp_path):
    (tmp_path / "notes.txt").write_text("These are not episodes.")
    with pytest.raises(InputError, match="not a SurfCast archive"):
        merge(tmp_path / "notes.txt", db=tmp_path / "new.duckdb")
    assert not (tmp_path / "new.duckdb").exists()
