"""Keeping track of one's own programs and forecasts."""

import json
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

import surfcast as api
from surfcast.contract import parse_issue_time
from surfcast.errors import InputError
from tests.hand_case import CONSTANT, ISSUE_TIME, at
from tests.programs.support import own_small_archive
from tests.submissions import honest
from tests.support import utc


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_three_edits_are_three_versions(command, hand_db, tmp_path):
    name = "a-rather-long-folder-name-for-a-program-that-is-being-edited-again-and-again"

    def run(*arguments):
        done = command(*arguments, "--db", hand_db)
        return done.stderr if done.returncode else done.stdout

    def grade(given, *options, **changes):
        honest(tmp_path / name, **CONSTANT | changes)
        return run("grade", given, "--spot=ehukai", f"--issue-time={at(0)}", *options)

    assert "Since the last grade" not in grade(name)
    # Against 6-8 and 3-5, 5.5 ft misses by 0.5 and 0.5, and 7 ft by 0 and 2.
    assert "surf error (ft) 0.500 -> 1.000" in " ".join(grade(f"{name}/", face="7").split())
    grade(name, finish="hours.pop()")
    grade(name, "--label", "kept", face="4")

    maes = [
        api.recorded_grade(f"{name}~{back}", db=hand_db).channels["surf"].mae for back in (1, 2)
    ]
    assert maes == [1, 0.5]
    assert f"the oldest version is {name}~2" in run("show", f"{name}~3")
    board = run("leaderboard")
    assert max(map(len, board.splitlines())) <= 100
    assert [name in board for name in ("again~1", "again~2", "kept")] == [True] * 3
    compared = run("compare", name, f"{name}~2")
    assert "There are 3 versions" in compared
    assert "A's gate is closed, so its reward counts none of this skill" in compared


@pytest.mark.parametrize("label", ["", "latest", "mine~1", "a\nb"])
def test_a_label_that_could_not_be_looked_up_is_refused(label):
    with pytest.raises(InputError, match="A label is"):
        api.grade("constant", label=label)


@pytest.mark.usefixtures("in_process")
def test_spots_and_issue_times_may_be_any_collection(hand_db):
    times = pd.date_range(at(0), periods=1)
    table = api.forecast_table("constant", db=hand_db, spots={"ehukai"}, issue_times=times)
    assert table.hours["issue_time"].to_pylist() == [ISSUE_TIME] * 120
    with pytest.raises(InputError, match="is not an issue time"):
        api.grade("constant", db=hand_db, spots="ehukai", issue_times=ISSUE_TIME.date())


def test_ranges_of_issue_times():
    assert api.time_range("2025-01-01", "2025-01-02", "18h") == [
        utc("2025-01-01T00"),
        utc("2025-01-01T18"),
        utc("2025-01-02T12"),
    ]
    assert api.time_range("2025-01-01T08:00-10:00", "2025-01-03T18:00Z")[2:] == [
        utc("2025-01-03T18")
    ]
    assert (
        timedelta(0)
        <= datetime.now(UTC) - parse_issue_time("now") + timedelta(seconds=1)
        < timedelta(hours=1.01)
    )
    for given, expected in [
        (("2025-01-02", "2025-01-01"), "ends before"),
        (("2025-01-01", "2025-01-02", "0h"), "not a step"),
        (("2020-01-01", "2025-01-01", "1h"), "limit is 10,000"),
    ]:
        with pytest.raises(InputError, match=expected):
            api.time_range(*given)


@pytest.mark.slow
def test_forecast_now_and_verify_later(command, empty_db, tmp_path):
    now = parse_issue_time("now")
    hours = [now + timedelta(hours=lead) for lead in range(-30, 125)]

    def ingest(header, rows):
        (tmp_path / "rows.csv").write_text("\n".join([header, *rows]))
        api.ingest(tmp_path / "rows.csv", db=empty_db)

    def run(*arguments):
        return command(*arguments, "--db", empty_db)

    ingest("point,valid_at,hs_m,tp_s,dir_deg", (f"oahu-north,{hour},2,14,320" for hour in hours))
    honest(tmp_path / "mine", finish=f"assert args.issue_time.hour != {hours[6].hour}")
    runs = (
        "--spot=ehukai",
        "--issue-time=now",
        f"--from={hours[6]}",
        f"--to={hours[18]}",
        "--every=6h",
    )
    done = run("forecast", "mine", *runs, "-o", "made.csv")
    # The runs of 24 hours ago and of now fail, unless the hour has just turned.
    assert done.returncode == 1 and "AssertionError" in done.stderr
    assert "already exists" in run("forecast", "mine", *runs, "-o", "made.csv").stderr
    assert "until then with `surfcast forecasts add`" in run("score", "made.csv").stderr

    ingest("station,time,hs_m", [f"51201,{hours[25]},1.5"])
    hs = json.loads(run("score", "made.csv", "--json").stdout)["channels"]["hs"]
    assert (hs["pairs"], hs["mae"], hs["passthrough_mae"]) == (2, pytest.approx(0.3), 0.5)


@pytest.mark.slow
@pytest.mark.usefixtures("in_process")
def test_a_built_in_says_when_it_is_in_sample(command, built_once, tmp_path):
    db = own_small_archive(built_once, tmp_path, "climatology")
    runs = ("--spot=velzyland", "--from=2023-12-31", "--to=2024-01-01", "--db", db)
    assert "In-sample" in command("grade", "climatology", *runs).stdout
    later = api.grade("climatology", db=db, spots="velzyland", issue_times="2024-01-01T00:00Z")
    assert not later.is_in_sample and not api.recorded_grade(later.grade_id, db=db).is_in_sample
    early = "select max(grade_id) from run_outcomes where year(issue_time) = 2023"
    [(grade_id,)] = api.query(f"{early} and spot = 'velzyland'", db=db).rows
    assert api.recorded_grade(grade_id, db=db).to_dict()["is_in_sample"]
