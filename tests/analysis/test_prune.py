"""Lean grades, made so when recorded or afterwards, and deleted ones."""

import pytest
from click.testing import CliRunner

import surfcast as api
from surfcast.archive.records import EPISODE_TABLES, GRADE_TABLES
from surfcast.cli import cli
from tests.analysis.episodes import add_episodes
from tests.hand_case import CONSTANT, ISSUE_TIME
from tests.submissions import honest

NEED_PAIRS = (
    "pair_details",
    "scored_pairs",
    "skill_by_spot",
    "skill_by_lead",
    "skill_by_surf_size",
    "errors_by(['island'])",
    "point_metrics",
    "worst_misses",
)


def rows(db, query):
    return api.query(query, db=db).rows


@pytest.mark.slow
def test_a_lean_grade_keeps_its_figures_and_says_what_it_lacks(own_example):
    db = own_example
    kept = [f"from {view} order by all" for view in ("grades", "leaderboard", "skill_by_channel")]
    before = [rows(db, query) for query in kept]
    grade = api.recorded_grade("reference", db=db)
    count = len(before[0])
    assert api.prune(db, keep_last=0, dry_run=True).grades == count and rows(db, "from grade_pairs")
    assert [api.prune(db, keep_last=0).grades for _ in range(2)] == [count, 0]
    assert [rows(db, query) for query in kept] == before
    assert api.recorded_grade("reference", db=db) == grade
    assert rows(db, "from grade_pairs") == rows(db, "from grade_forecasts") == []

    own = f"where grade_id = '{grade.grade_id}'"
    for view in NEED_PAIRS:
        assert rows(db, f"select channel from {view} {own}") == [("(pairs not kept)",)], view
    assert rows(db, f"select pairs, skill from skill_by_spot {own}") == [(0, None)]
    assert rows(db, f"select forecaster from advisory_hits {own}") == [("(pairs not kept)",)]
    # With no forecasts to read, the rules must not say that its runs failed.
    assert (
        rows(db, f"from rules_v1.verdicts {own}") == rows(db, f"from rules_v2.reward {own}") == []
    )
    for needs_pairs in (
        lambda: rows(db, f"from skill_intervals('{grade.grade_id}', 0)"),
        lambda: api.breakdown("reference", "spot", db=db),
        lambda: api.rescore("reference", db=db),
        lambda: api.write_report("reference", db.with_name("page.html"), db=db),
    ):
        with pytest.raises(api.InputError, match=f"{grade.grade_id} is lean"):
            needs_pairs()
    shown = CliRunner().invoke(cli, ["show", "reference", "--db", str(db)]).output
    assert f"{grade.reward:.3f}" in shown and "pairs were not kept" in shown


@pytest.mark.slow
def test_grading_lean_records_what_pruning_leaves(hand_db, tmp_path, in_process):
    finish = "assert args.issue_time.isoformat() != '2024-06-15T00:00:00+00:00'"
    program = honest(tmp_path / "p", **CONSTANT, finish=finish)
    options = {"db": hand_db, "spots": "ehukai", "issue_times": ISSUE_TIME}
    whole, lean = (api.grade(program, lean=is_lean, **options) for is_lean in (False, True))
    assert api.recorded_grade(lean.grade_id, db=hand_db) == lean
    assert rows(hand_db, "select distinct grade_id from grade_runs") == [(whole.grade_id,)]
    assert api.prune(hand_db, keep_last=0).grades == 1
    for table in ("lean_grades", "failed_runs"):
        first, second = rows(hand_db, f"select * exclude (grade_id) from {table}")
        assert first == second
    assert len(rows(hand_db, "from latest_grades")) == 1


@pytest.fixture
def db(own_example):
    """Two episodes of `old` and one of `new`. Both models submitted the program `shared`."""
    grade_ids = dict(rows(own_example, "select program, max(grade_id) from grades group by all"))
    for model, program, sha256 in (
        ("old", "reference", "own"),
        ("old", "constant", "shared"),
        ("new", "persistence", "shared"),
    ):
        grade_id = grade_ids[program]
        add_episodes(own_example, model, {"t0": [0.5]}, grade_id=grade_id, submission_sha256=sha256)
    add_episodes(own_example, "old", {"t0": [0.0]}, started_at="2001-01-01 00:00:00+00")
    api.query(
        """
        insert into submission_parts select unnest(['own', 'shared']), 'forecast.py', 0, '';
        insert into episode_turns by name
        select episode_id, 1 as turn, 7 as prompt_tokens, 1 as seconds, 'a' as said from episodes;
        insert into episode_calls select episode_id, 1, 1, 'ls', false, 1, '{}', 'c' from episodes;
        update grade_records
        set rescored_from = (select grade_id from grades where program = 'constant')
        where program = 'tuned'
        """,
        db=own_example,
        write=True,
    )
    return own_example


@pytest.mark.slow
def test_deleting_leaves_no_orphans(db):
    api.prune(db, model="old", keep_last=1)
    assert vars(api.prune(db, model="old", delete=True)) == {"grades": 2, "episodes": 3}
    assert rows(db, "select model from episodes") == [("new",)]
    assert rows(db, "select submission_sha256 from submission_files") == [("shared",)]
    for table in (*GRADE_TABLES, "lean_grades"):
        assert rows(db, f"from {table} anti join grades using (grade_id)") == []
    for table in EPISODE_TABLES:
        assert len(rows(db, f"from {table}")) == 1
    assert rows(db, "from grades where rescored_from not in (select grade_id from grades)") == []
    assert api.breakdown("persistence", "spot", db=db).rows


@pytest.mark.slow
def test_only_what_is_chosen_is_made_lean(db):
    before = api.model_leaderboard(db)
    assert vars(api.prune(db, before="2002-01-01")) == {"grades": 0, "episodes": 1}
    assert vars(api.prune(db, run="new-run")) == {"grades": 1, "episodes": 1}
    words = """
        select model, count(*), count(said), count(result), sum(episode_turns.prompt_tokens)
        from episodes join episode_turns using (episode_id) join episode_calls using (episode_id)
        group by all order by all
    """
    assert rows(db, words) == [("new", 1, 0, 0, 7), ("old", 3, 2, 2, 21)]
    assert api.model_leaderboard(db) == before and len(rows(db, "from submission_files")) == 2


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ({}, "Say what to prune"),
        ({"before": "May"}, "not a date"),
        ({"run": "x"}, "No episode has"),
    ],
)
def test_a_mistake_prunes_nothing(empty_db, choice, words):
    with pytest.raises(api.InputError, match=words):
        api.prune(empty_db, delete=True, **choice)


def test_a_path_that_leads_out_of_the_folder_is_not_written(db, tmp_path):
    api.query("update submission_parts set path = '../../out'", db=db, write=True)
    with pytest.raises(api.InputError, match="outside its folder"):
        api.write_submission("shared", tmp_path / "program", db=db)
    assert not (tmp_path / "out").exists() and not (tmp_path / "program").exists()
