"""The expert tasks about real storms: the official forecasts, the disguise and the anchor."""

import gzip
import json
import re
from datetime import timedelta

import numpy as np
import pytest

import surfcast
from benchmarks import cyclone_storm_model
from surfcast.cyclone.api import CycloneEnvironment
from surfcast.cyclone.expert import storm_model
from surfcast.cyclone.expert.official import Forecast, read_advisories
from surfcast.cyclone.storms import Point
from surfcast.episode.desk import DeskEnvironment
from surfcast.errors import InputError
from surfcast.rollout import ScriptedAgent, evaluate
from tests.cyclone.expert_solver import read
from tests.cyclone.support import EASTERN_PACIFIC, find, of_type, rewards_of, true_value
from tests.support import REAL_DATA, ROOT, needs_real_data, utc

OFFICIAL = REAL_DATA / "cyclones" / "nhc-official-1998-2016.csv.gz"
HEADER = "Key,Adv,Date,FcstDate,Lat,Lon,Wind,Gust"
# The first of these is in the train split, and the second in the test split.
STORMS = ("EP012030", "EP022030")
# Each storm has an advisory 6 h before this hour and one at it, so only this hour can be asked.
HOUR_0 = utc("2030-08-05T00:00")


def season(folder, veer_deg=0.5, now_kt=60, later_advisory=False):
    """Storms go west as forecast until hour 0. Then they are further north, and stronger."""
    best_track, official = [], [HEADER]
    for storm_id in STORMS:
        best_track.append(f"{storm_id},           MEMORABLE,     19,")
        for hour in range(-36, 73, 6):
            lat = 10 + veer_deg * (hour > 0)
            wind_kt = now_kt + round(100 * veer_deg) * (hour > 0)
            radii = ", ".join(["80"] * 4 + ["0"] * 4 + [str(20 * (wind_kt > 63))] * 4)
            time = HOUR_0 + timedelta(hours=hour)
            best_track.append(
                f"{time:%Y%m%d, %H%M},  , TS, {lat}N, {100 + hour / 6}W, {wind_kt}, 990, {radii}"
            )
        for hour, lead_h in np.ndindex(3 if later_advisory else 2, 73):
            made = HOUR_0 + timedelta(hours=6 * (hour - 1))
            # A later advisory lacks a lead, so that it cannot be asked about.
            if lead_h in (12, 24, 36, 48, 72) and (hour, lead_h) != (2, 72):
                times = (made + timedelta(hours=after) for after in (3, lead_h))
                issued, valid = (f"{time:%Y-%m-%d %H:%M:%S}" for time in times)
                lon = -99 - hour - lead_h / 6
                official.append(f"{storm_id},1.0,{issued},{valid},10.0,{lon},90.0,110.0")
    files = {"best_track": folder / "hurdat2.txt", "official": folder / "official.csv"}
    files["best_track"].write_text("\n".join(best_track))
    files["official"].write_text("\n".join(official))
    return files


def desk_of(files, **arguments):
    return CycloneEnvironment(**{"difficulty": "expert", "n_per_type": 2} | files | arguments)


def prompts_of(desk):
    return [sample.user_prompt for sample in desk.samples]


def test_nothing_after_the_hour_reaches_a_prompt(tmp_path):
    one = desk_of(season(tmp_path))
    other = desk_of(season(tmp_path, veer_deg=0.1, later_advisory=True))
    assert prompts_of(one) == prompts_of(other)
    assert true_value(find(one, "position_circle")) != true_value(find(other, "position_circle"))
    assert one.samples[0].sample_id != other.samples[0].sample_id


def test_the_disguise_hides_the_storm_and_keeps_its_errors(tmp_path):
    desk = desk_of(season(tmp_path))
    for sample in desk.samples:
        shown = f"{sample.user_prompt} {sample.sample_id}"
        assert not re.search(r"(?i)memorable|EP0|2030|aug|UTC", shown)
        assert json.loads(sample.answer)["source"] == "EP012030 2030-08-05 0000 UTC"
    tracks = [read(prompt).official for prompt in prompts_of(desk)]
    assert len({tuple(track[0, :2]) for track in tracks}) == len(tracks)
    assert np.ptp([track[-1, 0] - track[0, 0] for track in tracks]) > 3
    # Half a degree is 30 nm, whichever way the storm is turned.
    for sample in of_type(desk, "position_circle"):
        miss = true_value(sample)
        assert np.hypot(miss["east_nm"], miss["north_nm"]) == pytest.approx(30, abs=5)
    assert set(true_value(find(desk, "intensity_quantiles")).values()) == {110}


def test_a_storm_of_record_strength_is_never_asked_about(tmp_path):
    with pytest.raises(InputError, match="share no storm of the train split"):
        desk_of(season(tmp_path, now_kt=150))


def test_a_storm_is_in_one_split_under_every_seed(tmp_path):
    files = season(tmp_path)
    for split, storm_id in zip(("train", "test"), STORMS, strict=True):
        for seed in (1, 2):
            desk = desk_of(files, split=split, seed=seed, task_types="position_circle")
            assert {json.loads(each.answer)["source"][:8] for each in desk.samples} == {storm_id}


def test_the_official_forecast_earns_0(tmp_path):
    desk = desk_of(season(tmp_path))
    replies = [(each.sample_id, desk.official_response(each.sample_id)) for each in desk.samples]
    assert set(rewards_of(desk, replies)) == {0}
    # It is centred on the official position and wind.
    circle, winds = (
        json.loads(find(desk, name).answer)["official"]
        for name in ("position_circle", "intensity_quantiles")
    )
    assert (circle["east_nm"], circle["north_nm"], winds["kt_48h_p50"]) == (0, 0, 90)


def test_the_official_forecast_is_on_the_leaderboard_once_and_with_no_doubt(tmp_path, empty_db):
    files = season(tmp_path)
    for _ in range(2):
        desk = DeskEnvironment(empty_db, task_types="wind_arrival", n_per_type=2, **files)
        evaluate(desk, ScriptedAgent(), split="test")
    query = "select model, episodes, mean_reward = 0, data_kind, board from model_leaderboard"
    official, scripted = sorted(surfcast.query(query, db=empty_db).rows)
    assert official == ("official-forecast", 2, True, "real", scripted[-1])
    assert scripted[:3] == ("scripted", 4, False)
    interval = "select low, high from model_leaderboard where model = 'official-forecast'"
    assert surfcast.query(interval, db=empty_db).rows == [(0, 0)]


def test_reading_official_forecasts(tmp_path, caplog):
    rows = [
        '"wind","lon","lat","FcstDate","Date","Key"',
        "100,-132.6,15.4,2014-08-03 12:00:00,2014-08-03 03:00:00,EP092014",
        "100,-132.6,15.4,2014-08-03 12:00:00,2014-08-03 03:00:00,EP092014",
        "95,225.5,15.6,2014-08-03T14:00:00-10:00,2014-08-03T03:00:00Z,ep092014",
        "",
        # Day 4 with its false hour, and a special advisory.
        "60,-146.2,16.6,2014-08-07 05:00:00,2014-08-03 03:00:00,EP092014",
        "99,-132.0,15.0,2014-08-03 12:00:00,2014-08-03 05:30:00,EP092014",
        # An advisory that disagrees with itself.
        "95,-133.4,15.4,2014-08-03 18:00:00,2014-08-03 09:00:00,EP092014",
        "90,-133.4,15.4,2014-08-03 18:00:00,2014-08-03 09:00:00,EP092014",
        "NA,-136.4,15.7,2014-08-04 12:00:00,2014-08-03 03:00:00,EP092014",
        "85,-137.9",
    ]
    path = tmp_path / "official.csv.gz"
    path.write_bytes(gzip.compress("\r\n".join(rows).encode("utf-8-sig")))
    assert read_advisories(path) == {
        ("EP092014", utc("2014-08-03T00:00")): {
            12: Forecast(Point(15.4, pytest.approx(-132.6)), 100),
            24: Forecast(Point(15.6, -134.5), 95),
        }
    }
    assert "2 in all, from line 10" in caplog.text


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "Cannot read .* official forecasts"),
        ("", "no column Key"),
        (HEADER.replace("Wind", "Speed"), "no column Wind"),
        (HEADER, "holds no advisory"),
        (f'{HEADER}\n"{"x" * 200_000}', "line 2"),
    ],
    ids=["missing", "empty", "column", "no rows", "endless cell"],
)
def test_a_bad_file_is_named(tmp_path, content, words):
    if content is not None:
        (tmp_path / "bad").write_text(content)
    with pytest.raises(InputError, match=words):
        read_advisories(tmp_path / "bad")


@needs_real_data
@pytest.mark.slow
def test_the_packaged_model_is_the_fit_and_holds_on_seasons_left_out():
    fixes, seasons, errors = cyclone_storm_model.read_files(EASTERN_PACIFIC, OFFICIAL)
    packaged = (ROOT / "surfcast/cyclone/expert/storm_model.csv").read_text().splitlines()[1:]
    refitted = cyclone_storm_model.fit(fixes, seasons, errors, 2016, as_of=2016)
    assert [line.split(",")[2] for line in packaged] == [row["value"] for row in refitted]

    earlier = storm_model.StormModel(cyclone_storm_model.fit(fixes, seasons, errors, 2014, 2015))
    invented = cyclone_storm_model.sizes_of(cyclone_storm_model.invented_errors(earlier))
    real = cyclone_storm_model.sizes_of(errors[seasons > 2014])
    assert invented.mean(axis=0) == pytest.approx(np.nanmean(real, axis=0), rel=0.15)
