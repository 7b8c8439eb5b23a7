import duckdb
import pytest
from click.testing import CliRunner

from surfcast import (
    InputError,
    compare,
    grade,
    grade_many,
    leaderboard,
    query,
    recorded_grade,
    rescore,
)
from surfcast.analysis.rescore import grades_to_rescore
from surfcast.cli import cli
from tests.hand_case import CONSTANT, ISSUE_TIME, at
from tests.submissions import honest

pytestmark = pytest.mark.slow


def correct_the_buoys(db):
    query("update buoys set hs_m = hs_m + 0.1 where observed_at > '2024-02-01'", db=db, write=True)


def test_with_nothing_changed_the_grade_repeats_and_is_not_recorded_again(own_example):
    first = rescore("tuned", db=own_example)
    assert first.after.rules == "v2"
    assert first.after.reward == pytest.approx(first.before.reward, abs=1e-9)
    assert first.after.checks == first.before.checks
    # The example may predate a rewrite of the rules' SQL, which the first call has now recorded.
    again = rescore("tuned", db=own_example)
    assert (again.moves, again.recorded) == ([], False)


def test_a_change_is_split_between_data_and_rules_and_the_original_stays(own_example):
    original = recorded_grade("reference", db=own_example)
    correct_the_buoys(own_example)
    data_only = rescore("reference", db=own_example, dry_run=True)
    assert not data_only.recorded and recorded_grade("reference", db=own_example) == original

    both = rescore("reference", db=own_example, rules="v2")
    data, rules = both.moves
    assert (
        data.cause.startswith("data")
        and data.reward_change == data_only.moves[0].reward_change != 0
    )
    assert (rules.cause, rules.detail) == ("rules", "v1 became v2") and rules.reward_change < 0
    assert original.reward + data.reward_change + rules.reward_change == pytest.approx(
        both.after.reward
    )
    assert recorded_grade(original.grade_id, db=own_example) == original
    assert recorded_grade("latest", db=own_example) == both.after
    parent = query(
        f"select rescored_from from grades where grade_id = '{both.after.grade_id}'", db=own_example
    )
    assert parent.rows == [(original.grade_id,)]
    assert original.grade_id not in grades_to_rescore(own_example, rules="v2")


def test_grades_either_side_of_an_ingest_are_neither_ranked_nor_compared(own_example):
    correct_the_buoys(own_example)
    result = CliRunner().invoke(cli, ["rescore", "reference", "--db", str(own_example)])
    assert "hs mae" in result.stdout and "from data" in result.stdout, result.stderr
    boards = {
        row["program"]: row["board"] for row in leaderboard(own_example, rules="v1").to_dicts()
    }
    assert boards["reference"] != boards["recent"] == boards["constant"]
    with pytest.raises(InputError, match="data changed between these grades"):
        compare("reference", "recent", db=own_example)


def test_unknown_rules_are_refused(example):
    with pytest.raises(InputError, match="no rules 'v9'"):
        rescore("reference", db=example, rules="v9")


def test_recent_and_climatology_lose_their_skill_under_v2_and_tuned_does_not(example):
    recent = rescore("recent", db=example, rules="v2", dry_run=True)
    assert recent.before.forecast_skill > 0 == recent.after.forecast_skill
    climatology = recorded_grade("climatology", db=example)
    assert (climatology.rules, climatology.forecast_skill) == ("v2", 0)
    assert recorded_grade("tuned", db=example).forecast_skill > 0.2


def test_the_v2_baselines_in_sql_are_the_built_in_programs(demo_db):
    programs = ["climatology", "recent"]
    for result in grade_many(programs, db=demo_db, tasks="train_makaha_q3", rules="v2"):
        assert result.gate_open and result.forecast_skill == 0
        gaps = query(
            f"select count(distinct channel), max(rules_v1.pair_error(channel, forecast, "
            f"{result.program}, {result.program})) "
            f"from grade_pairs where grade_id = '{result.grade_id}'",
            db=demo_db,
        )
        assert gaps.rows == [(5, pytest.approx(0, abs=1e-8))]


def edit_in_plain_duckdb(db, statement):
    with duckdb.connect() as connection:
        connection.execute(f"attach '{db}' as archive; use archive; {statement}")


def test_the_data_and_not_the_revision_say_whether_the_data_changed(hand_db, tmp_path, in_process):
    db = hand_db
    program = honest(tmp_path / "program", **CONSTANT)
    grade(program, db=db, spots="ehukai", issue_times=ISSUE_TIME)

    # This raises the revision, and changes nothing that the grade was scored on.
    query("delete from buoys where station_id = 'elsewhere'", db=db, write=True)
    printed = CliRunner().invoke(cli, ["rescore", "latest", "--db", str(db)]).output
    assert "Nothing was recorded: its rules and the data that it was scored on" in printed

    # These leave the revision alone.
    for statement, changed_pairs in [
        # One observation of height.
        (f"update buoys set hs_m = 1.05 where observed_at = '{at(1)}'", 1),
        # The height that persistence carries to all three.
        (f"update buoys set hs_m = 2.1 where observed_at = '{at(-2)}'", 3),
        # A report that had no rating.
        (f"delete from surf_reports where observed_at = '{at(46)}'", 1),
    ]:
        edit_in_plain_duckdb(db, statement)
        result = rescore("latest", db=db)
        [move] = result.moves
        assert move.cause == "data" and f"differs in {changed_pairs} of its pairs" in move.detail
        assert move.reward_change == pytest.approx(result.after.reward - result.before.reward)
        assert result.recorded

    edit_in_plain_duckdb(db, "update buoys set hs_m = hs_m + 0.1")
    data, rules = rescore("latest", db=db, rules="v2").moves
    assert (data.cause, rules.cause) == ("data", "rules") and data.reward_change != 0
