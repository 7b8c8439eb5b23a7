"""The case worked by hand in tests/hand_case.py, through the whole product."""

import json

import pytest

import surfcast as api
from tests.hand_case import CONSTANT, EXPECTED, ISSUE_TIME, at
from tests.submissions import honest
from tests.support import surfcast


@pytest.fixture
def db(hand_db):
    return hand_db


def test_the_reward_and_its_parts(db, tmp_path):
    program = honest(tmp_path / "constant", **CONSTANT)
    done = surfcast(
        "grade", program, "--db", db, "--spot", "ehukai", "--issue-time", at(0), "--json"
    )
    assert done.returncode == 0, done.stderr
    grade = json.loads(done.stdout)

    assert list(grade["channels"]) == list(EXPECTED)
    for name, (pairs, *sums, skill) in EXPECTED.items():
        channel = grade["channels"][name]
        errors = [channel[key] * pairs for key in ("mae", "persistence_mae", "passthrough_mae")]
        assert channel["pairs"] == pairs
        assert errors == pytest.approx(sums, abs=2e-4), name
        assert channel["skill"] == pytest.approx(skill)
    # .45 x 2/3 + .20 x .485597 + .10 x 1/7 + .10 x 1/15 + .15; a constant fails 4 checks.
    assert grade["forecast_skill"] == pytest.approx(0.568072, abs=1e-6)
    assert grade["software"] == pytest.approx(7 / 11)
    assert grade["reward"] == pytest.approx(0.591974, abs=1e-6)
    assert (grade["data"], grade["guidance"], grade["rules"]) == ("real", "hindsight", "v1")
    assert grade["runs"] == {"total": 1, "failed": 0, "outcomes": {}}

    recorded = api.query("select grade_id, reward from grades", db=db).rows
    assert recorded == [(grade["grade_id"], grade["reward"])]
    # The rule views give the same pairs again from the stored tables, as an analyst would run them.
    again = "select * from rules_v1.pairs union all by name from grade_pairs"
    assert api.query(f"select count(*) from (select distinct * from ({again}))", db=db).rows == [
        (12,)
    ]


@pytest.mark.usefixtures("in_process")
def test_119_accurate_hours_keep_only_the_software_share(db, tmp_path):
    short = honest(tmp_path / "short", each_hour=CONSTANT["each_hour"], finish="hours.pop()")
    grade = api.grade(short, db=db, spots="ehukai", issue_times=ISSUE_TIME)
    assert (grade.gate_open, grade.forecast_skill) == (False, 0)
    assert grade.reward == pytest.approx(0.35 * 10 / 11)


def test_a_run_that_fails_only_in_the_backtest_is_charged_and_named(db, tmp_path):
    finish = "assert args.issue_time.isoformat() != '2024-06-15T00:00:00+00:00', 'not today'"
    grade = api.grade(
        honest(tmp_path / "p", finish=finish), db=db, spots="ehukai", issue_times=at(0)
    )
    assert (grade.software, grade.forecast_skill, grade.runs.outcomes) == (1, 0, {"exit": 1})
    assert grade.channels["tp"].mae == pytest.approx((2 + 3 + 6) / 3)
    assert "not today" in grade.first_failure.stderr
    assert "not today" not in json.dumps(grade.to_dict())


@pytest.mark.usefixtures("in_process")
def test_data_that_changes_during_a_grade_is_an_error_and_no_reward(db, tmp_path):
    def change_data(done, total):
        if done == total:
            api.query("delete from winds", db=db, write=True)

    with pytest.raises(api.GraderError, match="changed while the program ran"):
        program = honest(tmp_path / "p")
        api.grade(program, db=db, spots="ehukai", issue_times=at(0), progress=change_data)
    assert api.query("from grades", db=db).rows == []


@pytest.mark.usefixtures("in_process")
def test_no_pairs_is_an_error_and_no_reward(db, tmp_path):
    api.query("delete from buoys; delete from surf_reports", db=db, write=True)
    with pytest.raises(api.InputError, match="nothing to score"):
        api.grade(honest(tmp_path / "p"), db=db, spots="ehukai", issue_times=at(0))
