"""The figures, against hand calculation, a grade's own, and the `scores` package."""

import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import surfcast as api
from surfcast.errors import InputError
from surfcast.verification import wording
from tests import hand_case
from tests.submissions import honest
from tests.support import REAL_DATA, needs_real_data
from tests.verification.conftest import at, daily_forecasts

SHELLS = [shell for shell in os.environ.get("SURFCAST_DUCKDB_SHELLS", "").split(":") if shell]


def channels(verification, channel="hs"):
    return {line["label"]: line["channels"].get(channel) for line in verification.to_dicts()}


def test_every_channel_is_as_a_grade_has_it(hand_db):
    run = {"spot": "ehukai", "issue_time": hand_case.at(0), "lead_h": range(1, 121)}
    values = {"face_ft": 5.5, "hs_m": 1.1, "tp_s": 12, "dir_deg": 358, "rating": 2}
    whole = pd.DataFrame(run | values | {"model": "whole"})
    api.add_forecasts(whole, whole[[*run, "hs_m"]].assign(model="heights"), db=hand_db)
    heights, whole = api.verify(db=hand_db).to_dicts()
    for name, (pairs, *sums, skill) in hand_case.EXPECTED.items():
        channel = whole["channels"][name]
        maes = [channel[key] for key in ("mae", "persistence_mae", "passthrough_mae")]
        assert (channel["pairs"], channel["skill"]) == (pairs, pytest.approx(skill, abs=1e-4))
        assert maes == pytest.approx([total / pairs for total in sums], abs=1e-4)
    assert set(api.Channel.__annotations__) - set(channel) == {"later_maes"}
    # Leaving out the hard channels gains nothing, and shows.
    assert heights["channels"]["hs"]["skill"] == whole["channels"]["hs"]["skill"]
    assert (heights["answered_share"], whole["answered_share"]) == (3 / 12, 1)
    assert whole["guidance"] == "hindsight"


@pytest.mark.slow
def test_a_graded_program_stands_beside_a_label(hand_db, tmp_path, in_process):
    program = honest(tmp_path / "mine", **hand_case.CONSTANT)
    for _ in range(2):
        api.grade(program, db=hand_db, spots="ehukai", issue_times=hand_case.at(0), label="mine")
    hours = {"station": 51201, "issue_time": hand_case.at(0), "lead_h": [1, 22], "hs_m": [1, 1.4]}
    api.add_forecasts(pd.DataFrame(hours), label="desk", db=hand_db)
    found = channels(api.verify("mine", "desk", db=hand_db))
    assert {name: (row["rank"], row["pairs"], row["mae"]) for name, row in found.items()} == {
        "desk": (1, 2, 0),
        "mine": (2, 2, pytest.approx(0.2)),
    }
    with pytest.raises(InputError, match="Did you mean 'desk'"):
        api.verify("dusk", db=hand_db)


def test_choosing_days_cannot_raise_a_rank_and_the_interval_is_paired(buoy_db):
    def hard_on_odd_days(day):
        return 0.5 if day % 2 else 0.1

    easy_days = range(0, 36, 2)
    api.add_forecasts(
        daily_forecasts(range(36), hard_on_odd_days, model="full"),
        daily_forecasts(easy_days, hard_on_odd_days, model="easy"),
        daily_forecasts(easy_days, lambda day: 0, model="lucky"),
        daily_forecasts(range(36), lambda day: 0.1 + day / 100, model="worse"),
        db=buoy_db,
    )
    found = channels(api.verify(db=buoy_db))
    assert sorted(found, key=lambda name: found[name]["rank"]) == ["full", "worse", "lucky", "easy"]
    assert [found[name]["channel_share"] for name in ("full", "easy")] == [1, 0.5]
    full = found["full"]
    assert (full["pairs"], full["mae"], full["own_mae"]) == pytest.approx((36, 0.1, 0.3))
    # Each of the 36 days has one common pair, so there are six batches of six.
    differences = np.repeat(np.array(easy_days) / 100, 2).reshape(6, 6).mean(axis=1)
    expected = stats.t.interval(0.95, 5, differences.mean(), stats.sem(differences))
    worse = found["worse"]
    assert (worse["difference_low"], worse["difference_high"]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_labels_that_keep_other_hours_or_places_or_skip_days(buoy_db):
    api.add_forecasts(
        daily_forecasts([0, 1, 2, 5], lambda day: 0.2, model="midnight"),
        daily_forecasts([0, 1], lambda day: 0.1, issue_hour=6, model="dawn"),
        daily_forecasts([20], lambda day: 0.3, model="later"),
        daily_forecasts([99], lambda day: 0, model="ahead"),
        db=buoy_db,
    )
    found = channels(api.verify("midnight", "dawn", "ahead", db=buoy_db))
    assert found["ahead"] is None
    assert [found["dawn"][key] for key in ("matched_by", "pairs", "mean_lead_h")] == [
        "lead day",
        4,
        18,
    ]
    assert found["midnight"]["channel_share"] == pytest.approx(4 / 6)
    apart = channels(api.verify("midnight", "later", db=buoy_db))
    assert [(row["rank"], row["mae"]) for row in apart.values()] == [(None, 0.2), (None, 0.3)]
    # 12:00 UTC is 02:00 in Hawaii, where 2 July has one forecast at each of the two leads.
    day = api.verify("midnight", db=buoy_db, since="2026-07-02", until="2026-07-02", by="day")
    assert [(row["part"], row["pairs"]) for row in day.breakdowns["day"]] == [(1, 1), (2, 1)]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"since": "July"}, "is not a date"),
        ({"since": "2026-07-01T06:00"}, "no time zone"),
        ({"since": "2026-07-02", "until": "2026-07-01"}, "--from is after --to"),
        ({"thresholds": ["dir=90"]}, "like surf=15"),
        ({"by": "colour"}, "no breakdown"),
    ],
)
def test_a_bad_choice_is_refused(given, expected):
    with pytest.raises(InputError, match=expected):
        api.verify(db="nowhere.duckdb", **given)


def test_a_period_or_a_shore_meets_its_highest_observation_with_or_without_a_baseline(empty_db):
    api.query(
        """
        insert into surf_reports by name
        select spot, time::timestamptz as observed_at, observed_at as available_at, low_ft, high_ft
        from (values
            ('ehukai', '2026-07-02 07:00:00-10', 4, 6),
            ('sunset-beach', '2026-07-02 11:45:00-10', 8, 10),
            ('ehukai', '2026-07-02 12:00:00-10', 14, 16),
            ('hookipa', '2026-07-02 10:00:00-10', 20, 24),
            ('ehukai', '2026-07-03 00:00:00-10', 30, 30)
        ) as reports (spot, time, low_ft, high_ft)
        """,
        db=empty_db,
        write=True,
    )
    usual = {"issue_time": "2026-07-01T16:00-10:00", "date": "2026-07-02", "face_ft": 7}
    shores = {"shore": ["Oahu north", "Oahu north", "north"], "period": ["AM", "PM", "AM"]}
    tables = [pd.DataFrame(shores | usual), pd.DataFrame({"spot": ["ehukai"]} | usual)]
    api.add_forecasts(*tables, label="office", db=empty_db)
    query = "select place, site, error from forecast_pairs order by place, valid_from"
    assert api.query(query, db=empty_db).rows == [
        ("Oʻahu north shore", "sunset-beach", 1),
        ("Oʻahu north shore", "ehukai", 7),
        ("ehukai", "ehukai", 7),
        ("north shore", "hookipa", 13),
    ]
    [surf] = api.verify(db=empty_db).figures
    assert (surf["pairs"], surf["mae"], surf["skill"]) == (4, 7, None)


@pytest.mark.slow
def test_uncertainty_agrees_with_the_scores_package(buoy_db):
    from scores import categorical, continuous, probability

    rng = np.random.default_rng(0)
    table = daily_forecasts(range(30), lambda day: 0)
    observed = table.pop("hs_m").to_numpy()
    members = abs(observed[:, None] + rng.normal(0, 0.4, (60, 1)) + rng.normal(0, 0.3, (60, 5)))
    low, high, chance = members.min(axis=1), members.max(axis=1), (members >= 2.5).mean(axis=1)
    api.add_forecasts(
        table.assign(model="range", hs_m_low=low, hs_m_high=high),
        table.assign(model="quantiles", hs_m_p25=low, hs_m_p75=high),
        table.assign(model="chances", prob_hs_ge_2p5m=chance),
        *(table.assign(model="members", member=n, hs_m=members[:, n]) for n in range(5)),
        db=buoy_db,
    )
    verification = api.verify(db=buoy_db, thresholds=["hs=2.5"])
    found = channels(verification)
    seen, low, high, chance = (xr.DataArray(x, dims="pair") for x in (observed, low, high, chance))
    for label, coverage in (("range", 0.8), ("quantiles", 0.5)):
        expected = continuous.interval_score(low, high, seen, coverage)["total"].item()
        assert found[label]["interval_score"] == pytest.approx(expected)
        assert found[label]["coverage"] == pytest.approx(
            ((low <= seen) & (seen <= high)).mean().item()
        )
    losses = [continuous.quantile_score(x, seen, level) for x, level in ((low, 0.25), (high, 0.75))]
    assert found["quantiles"]["pinball"] == pytest.approx(np.mean(losses))
    ensemble = xr.DataArray(members, dims=("pair", "member"))
    crps = probability.crps_for_ensemble(ensemble, seen, "member", method="ecdf").item()
    assert found["members"]["crps"] == pytest.approx(crps)
    brier = probability.brier_score(chance, (seen >= 2.5).astype(float)).item()
    assert found["chances"]["brier"] == pytest.approx(brier)
    assert (found["chances"]["mae"], found["quantiles"]["rank"]) == (None, None)
    frequencies = pd.Series(observed >= 2.5).groupby(chance.values).mean()
    reliability = {
        round(row["probability"], 9): row["frequency"] for row in verification.reliability
    }
    assert reliability == pytest.approx(frequencies.to_dict())

    warned = (ensemble.mean("member") >= 2.5).astype(float)
    counts = categorical.BinaryContingencyManager(warned, (seen >= 2.5).astype(float)).transform()
    [events] = (
        row
        for row in verification.event_scores
        if (row["label"], row["shore"], row["lead_day"]) == ("members", None, None)
    )
    for name in ("probability_of_detection", "false_alarm_ratio", "critical_success_index"):
        assert events[name] == pytest.approx(getattr(counts, name)().item())


def test_a_missed_swell_is_one_bust_and_a_warning_runs_to_the_onset(empty_db):
    # Ehukai and Sunset report daily at 10:00 in Hawaii. Swells come on days 3 to 4, and on day 9.
    faces = {3: 16, 4: 20, 9: 18}
    spots = ["ehukai", "sunset-beach"]
    rows = ", ".join(
        f"('{spot}', '{at(24 * day + 20)}', '{at(24 * day + 21)}', {ft}, {ft}, null)"
        for spot in spots
        for day in range(13)
        for ft in [faces.get(day, 5)]
    )
    api.query(f"insert into surf_reports values {rows}", db=empty_db, write=True)
    # The first swell is seen a day before, the second is missed, and day 12 is a false alarm.
    said = {(day, ahead): faces[day] for day in (3, 4) for ahead in (0, 1)} | {(12, 0): 15}
    forecasts = [
        (spot, at(24 * (day - ahead)), at(24 * day + 20), said.get((day, ahead), 5))
        for spot in spots
        for day in range(2, 13)
        for ahead in (0, 1, 2)
    ]
    table = pd.DataFrame(forecasts, columns=["spot", "issue_time", "valid_at", "face_ft"])
    api.add_forecasts(table, label="desk", db=empty_db)
    verification = api.verify(db=empty_db)
    names = ("hits", "misses", "false_alarms", "events", "events_warned", "mean_warning_h")
    north = {
        row["lead_day"]: tuple(row[name] for name in names)
        for row in verification.event_scores
        if row["shore"] == "north"
    }
    assert north == {
        None: (8, 10, 2, 2, 1, 44),
        1: (4, 2, 2, 2, 1, 44),
        2: (4, 2, 0, 2, 1, 44),
        3: (0, 6, 0, 2, 0, None),
    }
    busts = [(row["local_day"].day - 1, row["error"]) for row in verification.forecast_busts]
    assert busts == [(4, 15), (9, 13), (12, 10)]


@pytest.mark.slow
def test_score_lodges_a_table_and_tells_a_wide_range_from_a_narrow_one(hand_db):
    run = {"spot": ["ehukai"], "issue_time": hand_case.at(0), "lead_h": 22}
    lines = [
        api.score(pd.DataFrame(run | {"face_ft": faces}), db=hand_db, label="desk").to_dict()
        for faces in ("5-9", "0-14")
    ]
    surf = [line["channels"]["surf"] for line in lines]
    assert [(row["mae"], row["interval_score"]) for row in surf] == [(0, 4), (0, 14)]
    # The second came after its observation, so it is the first that stands in the store.
    assert api.verify("desk", db=hand_db).figures[0]["interval_score"] == 4
    [quantile] = api.score(pd.DataFrame(run | {"hs_m_p90": 2.4}), db=hand_db).figures
    assert (quantile["mae"], quantile["pinball"]) == (None, pytest.approx(0.1))


@pytest.mark.slow
@pytest.mark.parametrize("shell", SHELLS)
def test_the_plain_shell_gives_the_same_in_any_time_zone(buoy_db, shell):
    table = daily_forecasts(range(20), lambda day: day / 50, model="a", hs_m_p10=1.0, hs_m_p90=3.0)
    api.add_forecasts(table, table.assign(model="b", hs_m=2.0), db=buoy_db)
    expected = api.verify(db=buoy_db, since="2026-07-03", thresholds=["hs=2.5"])
    variables = """
        set TimeZone = 'Asia/Kathmandu'; set variable verify_from = '2026-07-03';
        set variable verify_thresholds = ['hs=2.5'];
    """
    for view, rows, names in (
        ("verification", expected.figures, "label, pairs, skill, difference_low, pinball"),
        ("event_scores", expected.event_scores, "label, hits, misses, mean_warning_h"),
        ("forecast_busts where rank <= 5", expected.forecast_busts, "label, rank, error"),
    ):
        query = f"{variables} select {names} from {view}"
        printed = json.loads(subprocess.check_output([shell, "-readonly", "-json", buoy_db, query]))

        def rounded(rows, names=names):
            frame = pd.DataFrame(rows)[names.split(", ")].round(9)
            return sorted(frame.to_csv(index=False).splitlines())

        assert rounded(printed) == rounded(rows)


@pytest.mark.slow
@needs_real_data
def test_a_real_month_day_by_day_equals_all_at_once_and_the_scores_package(empty_db, tmp_path):
    from scores import continuous

    folder = REAL_DATA / "as-issued"
    forecasts = pd.read_csv(folder / "forecasts.csv", parse_dates=["issue_time", "valid_at"])
    buoys = pd.read_csv(folder / "buoys.csv", parse_dates=["Time (UTC)"])
    at_once = tmp_path / "at-once.duckdb"
    for db in (empty_db, at_once):
        api.add_to_catalog(folder / "stations.csv", db=db)
    api.ingest(folder / "buoys.csv", db=at_once)
    api.add_forecasts(folder / "forecasts.csv", label="om", db=at_once)
    for day, records in buoys.groupby(buoys["Time (UTC)"].dt.date):
        if len(so_far := forecasts[forecasts["issue_time"].dt.date <= day]):
            api.add_forecasts(so_far, label="om", db=empty_db)
        records.to_csv(tmp_path / "day.csv", index=False)
        api.ingest(tmp_path / "day.csv", db=empty_db)
    [line] = api.verify(db=empty_db).to_dicts()
    assert [line] == api.verify(db=at_once).to_dicts()

    pairs = pd.merge_asof(
        forecasts.sort_values("valid_at"),
        buoys.dropna(subset="Wave height (ft)").sort_values("Time (UTC)"),
        left_on="valid_at",
        right_on="Time (UTC)",
        left_by="station",
        right_by="Station",
        direction="nearest",
        tolerance=pd.Timedelta(minutes=30),
    ).dropna(subset="Wave height (ft)")
    said, seen = xr.DataArray(pairs["hs_m"]), xr.DataArray(pairs["Wave height (ft)"] * 0.3048)
    hs = line["channels"]["hs"]
    assert hs["pairs"] == len(pairs) > 2000
    metrics = (continuous.mae, continuous.rmse, continuous.additive_bias)
    expected = [metric(said, seen).item() for metric in metrics]
    assert [hs["mae"], hs["rmse"], hs["bias"]] == pytest.approx(expected, abs=1e-9)


def test_a_label_that_nothing_verifies_is_told_why(buoy_db):
    asked = {
        "between": ("51201", 0, 13, "the nearest buoy record there is at 2026-07-01T12:00:00Z"),
        "elsewhere": ("51202", 0, 12, "the archive has no buoy record for that place"),
        "later": ("51201", 2000, 2012, "the buoy records there end at 2026-08-09T21:00:00Z"),
        "now": ("51201", 12, 12, "for their issue time or earlier"),
    }
    rows = [
        {
            "model": label,
            "station": buoy,
            "issue_time": at(issued),
            "valid_at": at(valid),
            "hs_m": 1,
        }
        for label, (buoy, issued, valid, _) in asked.items()
    ]
    api.add_forecasts(pd.DataFrame(rows), db=buoy_db)
    said = wording.cautions(api.verify(db=buoy_db))
    for caution, (*_, why) in zip(said, asked.values(), strict=True):
        assert why in caution
