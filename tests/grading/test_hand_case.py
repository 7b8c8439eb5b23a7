"""All five channels through the whole product, against figures worked by hand.

The guidance is 5 ft at 14 s from 350 degrees, whose face is 10.0237 ft. The program always says
5.5 ft, 1.1 m, 12 s, 358 degrees and rating 2.

    channel  truth          program        persistence          passthrough
    surf     6-8, 3-5       .5 + .5        (3 ft) 3 + 0         2.0237 + 5.0237
    hs       1.0, 1.2, 1.4  .1 + .1 + .3   (2.0) 1 + .8 + .6    .524 + .324 + .124
    tp       12, 14, 8      0 + 2 + 4      (11) 1 + 3 + 3       2 + 0 + 6
    dir      355, 5, 340    3 + 7 + 18     (10) 15 + 5 + 30     5 + 15 + 10
    rating   2              0              (3) 1                (4) 2

    true rating         7 ft, 8 s, 4 m/s onshore:           .40 + .0625 + .13125 = .59375
    persistence rating  3 ft, 11 s, 4 m/s of no direction:  .16 + .15625 + .30625 = .6225
    passthrough rating  10 ft, 14 s, the same wind:         .40 + .25 + .30625 = .95625
"""

import json
from datetime import timedelta

import pytest

import surfcast as api
from tests.submissions import honest
from tests.support import surfcast, utc

ISSUE_TIME = utc("2024-06-15T00:00")
CONSTANT = {"face": "5.5", "each_hour": "hour.update(hs_m=1.1, tp_s=12, dir_deg=358)"}
EXPECTED = {
    "surf": (2, 1.0, 3.0, 7.0474, 2 / 3),
    "hs": (3, 0.5, 2.4, 0.972, 1 - 0.5 / 0.972),
    "tp": (3, 6.0, 7.0, 8.0, 1 / 7),
    "dir": (3, 28.0, 50.0, 30.0, 1 / 15),
    "rating": (1, 0.0, 1.0, 2.0, 1.0),
}


def at(hours, minutes=0):
    return (ISSUE_TIME + timedelta(hours=hours, minutes=minutes)).isoformat()


@pytest.fixture
def db(empty_db, tmp_path):
    [spot] = api.query("from spots where spot = 'ehukai'", db=empty_db).to_dicts()
    wind, point = spot["wind_station_id"], spot["guidance_point_id"]
    files = {
        "buoys": [
            "station_id,observed_at,available_at,hs_m,tp_s,dir_deg",
            f"51201,{at(-2)},{at(-2, 30)},2.0,11,10",
            f"51201,{at(0, -20)},{at(0, 10)},9.0,20,200",
            f"51201,{at(1)},{at(1, 30)},1.0,12,355",
            f"51201,{at(2, 26)},{at(2, 56)},1.2,14,5",
            f"51201,{at(22)},{at(22, 30)},1.4,8,340",
        ],
        "winds": [
            "station_id,observed_at,speed_ms,dir_deg",
            f"{wind},{at(-3)},4,",
            f"{wind},{at(21)},4,{spot['shore_normal_deg']}",
        ],
        "surf_reports": [
            "spot,observed_at,available_at,low_ft,high_ft",
            f"ehukai,{at(-2, -30)},{at(-1)},2,4",
            f"ehukai,{at(21, 45)},{at(25)},6,8",
            f"ehukai,{at(46)},{at(49)},3,5",
        ],
        "guidance": [
            "point_id,valid_at,hs_m,tp_s,dir_deg",
            *(f"{point},{at(lead)},1.524,14,350" for lead in range(1, 121)),
        ],
    }
    for name, lines in files.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(lines))
    api.ingest(*tmp_path.glob("*.csv"), db=empty_db)
    return empty_db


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


def test_data_that_changes_during_a_grade_is_an_error_and_no_reward(db, tmp_path):
    def change_data(done, total):
        if done == total:
            api.query("delete from winds", db=db, write=True)

    with pytest.raises(api.GraderError, match="changed while the program ran"):
        program = honest(tmp_path / "p")
        api.grade(program, db=db, spots="ehukai", issue_times=at(0), progress=change_data)
    assert api.query("from grades", db=db).rows == []


def test_no_pairs_is_an_error_and_no_reward(db, tmp_path):
    api.query("delete from buoys; delete from surf_reports", db=db, write=True)
    with pytest.raises(api.InputError, match="nothing to score"):
        api.grade(honest(tmp_path / "p"), db=db, spots="ehukai", issue_times=at(0))
