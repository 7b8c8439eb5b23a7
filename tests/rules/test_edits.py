"""An edited rule never passes for a released one."""

import os
import subprocess

import duckdb
import pytest

import surfcast as api
from surfcast import archive
from surfcast.archive.rules import trusted_rules
from tests.analysis.test_example import SHELLS
from tests.hand_case import CONSTANT, ISSUE_TIME
from tests.submissions import honest

SWAPPED = """
    create or replace view rules_v1.reward_weights as
    select cast(0.65 as double) as software_weight, cast(0.35 as double) as skill_weight
"""


def edit(db, sql):
    with duckdb.connect(db) as connection:
        connection.execute(sql)


def trust(db, version):
    with archive.reading(db, to_grade=True) as connection:
        return trusted_rules(connection, version)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (SWAPPED, "rules_v1.reward_weights has been edited"),
        ("create or replace macro rules_v2.clamp(number) as 1", "rules_v2.clamp has been edited"),
        ("drop view rules_v2.truth", "rules_v2.truth has been dropped"),
        ("create or replace macro main.if(a, b, c) as b", "main.if has been edited"),
        ("create macro fsum(a) as 0", "takes the place of DuckDB's fsum"),
    ],
)
def test_an_edit_is_named(empty_db, sql, message):
    trust(empty_db, "v2")
    edit(empty_db, sql)
    with pytest.raises(api.InputError, match=message):
        trust(empty_db, "v2")


def test_a_users_own_objects_and_another_versions_edits_do_not_matter(empty_db):
    edit(
        empty_db,
        "create view rules_v1.mine as from rules_v1.truth; create macro levenshtein(a) as 1; "
        "drop view leaderboard; drop view rules_v2.truth",
    )
    assert trust(empty_db, "v1").version == "v1"


@pytest.mark.slow
def test_grading_and_rescoring_refuse_until_the_rules_are_restored(hand_db, tmp_path):
    def grade(**options):
        program = honest(tmp_path / "program", **CONSTANT)
        return api.grade(program, db=hand_db, spots="ehukai", issue_times=ISSUE_TIME, **options)

    first = grade()
    refusal = "rules_v1.reward_weights .* `surfcast rules restore`"
    with pytest.raises(api.InputError, match=refusal):
        grade(progress=lambda done, total: done == total and edit(hand_db, SWAPPED))
    with pytest.raises(api.InputError, match=refusal):
        api.rescore("latest", db=hand_db)
    assert api.query("select grade_id from grades", db=hand_db).rows == [(first.grade_id,)]

    assert api.restore_rules(hand_db) == ["rules_v1.reward_weights"]
    assert api.rescore("latest", db=hand_db).after.reward == first.reward


@pytest.mark.slow
def test_another_duckdb_installs_the_rules_again_but_only_to_grade(empty_db):
    edit(empty_db, f"{SWAPPED}; update archive_info set duckdb_version = '1.0'")
    assert api.query("from rules_v1.reward_weights", db=empty_db).rows == [(0.65, 0.35)]
    trust(empty_db, "v1")
    assert api.query("from rules_v1.reward_weights", db=empty_db).rows == [(0.35, 0.65)]


@pytest.mark.slow
@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_that_saves_the_archive_edits_nothing(empty_db, shell):
    statements = "create table mine as select 1; checkpoint"
    subprocess.run([shell, os.fspath(empty_db), statements], check=True, capture_output=True)
    assert api.restore_rules(empty_db) == []


@pytest.mark.slow
def test_adding_and_removing_rules_leaves_an_edit_in_place_and_untrusted(empty_db, tmp_path):
    edit(empty_db, SWAPPED)
    (tmp_path / "note.sql").write_text("create view rules_mine.note as select 1")
    api.add_rules("mine", tmp_path, db=empty_db)
    assert api.query("from rules_mine.reward_weights", db=empty_db).rows == [(0.35, 0.65)]
    api.remove_rules("mine", db=empty_db)
    assert api.query("from rules_v1.reward_weights", db=empty_db).rows == [(0.65, 0.35)]
    with pytest.raises(api.InputError, match="has been edited"):
        trust(empty_db, "v1")
