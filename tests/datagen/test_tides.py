import json
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from surfcast import schemas
from surfcast.datagen.catalog_files import catalog_table
from surfcast.datagen.tides import predict_tides, tide_station_ids
from surfcast.errors import InputError
from tests.support import REAL_DATA, needs_real_data, utc

HONOLULU, HALEIWA, KAHULUI = "1612340", "1612668", "1615680"


def heights(station, start, end):
    return predict_tides([station], utc(start), utc(end))["height_m"].to_numpy()


def between_hours(hourly, hours):
    """The cubic through the four nearest hourly values."""
    nearest = [np.arange(int(hour) - 1, int(hour) + 3) for hour in hours]
    return np.array(
        [np.polyfit(at - hour, hourly[at], 3)[-1] for at, hour in zip(nearest, hours, strict=True)]
    )


def peaks(hourly):
    """The time of each high, in hours, from the parabola through three values."""
    before, at, after = hourly[:-2], hourly[1:-1], hourly[2:]
    high = np.flatnonzero((at > before) & (at >= after))
    return high + 1 + 0.5 * (before - after)[high] / (before - 2 * at + after)[high]


@needs_real_data
@pytest.mark.parametrize(
    ("reply", "station", "datum_above_mllw_m"),
    [
        ("h72_1615680.json", KAHULUI, 0.339),
        ("honolulu_hilo.json", HONOLULU, 0),
        ("hilo72_1612668.json", HALEIWA, 0),
    ],
)
def test_within_a_centimetre_of_noaa(reply, station, datum_above_mllw_m):
    rows = json.loads((REAL_DATA / "tides" / "replies" / reply).read_text())["predictions"]
    hours = [(utc(row["t"]) - utc("2026-10-01")) / timedelta(hours=1) for row in rows]
    noaa = np.array([float(row["v"]) for row in rows]) + datum_above_mllw_m
    ours = between_hours(heights(station, "2026-10-01", "2026-11-01"), hours)
    assert np.sqrt(np.mean((ours - noaa) ** 2)) < 0.01


@needs_real_data
def test_constants_are_noaas():
    published = {
        (path.stem, term["name"], term["amplitude"], term["phase"])
        for path in (REAL_DATA / "tides" / "stations").glob("*.json")
        for term in json.loads(path.read_text()).get("harmonic_constituents", [])
        if term["amplitude"]
    }
    ours = catalog_table("tide_constituents").drop_columns("source").to_pylist()
    assert {tuple(row.values()) for row in ours} == published


@pytest.mark.parametrize(
    ("station", "msl_m", "mhhw_m"),
    [
        # NOAA's datums, which come from measured water levels, in metres above MLLW.
        ("1611400", 0.252, 0.558),
        ("1612340", 0.251, 0.580),
        ("1612480", 0.320, 0.646),
        ("1615680", 0.339, 0.686),
        ("1617433", 0.278, 0.642),
        ("1617760", 0.349, 0.731),
    ],
)
def test_reproduces_the_measured_datums(station, msl_m, mhhw_m):
    # In 2020 the Moon's 18.6-year cycle was near its mean. A tidal day is about 25 hours.
    tidal_days = heights(station, "2020-01-01", "2021-01-01")[: 351 * 25].reshape(-1, 25)
    assert tidal_days.mean() == pytest.approx(msl_m, abs=0.002)
    assert tidal_days.max(axis=1).mean() == pytest.approx(mhhw_m, abs=0.03)
    assert tidal_days.min(axis=1).mean() == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize(
    ("argument_at_j2000_deg", "speed_deg_per_hour", "amplitude_m", "phase_deg"),
    [
        # From the mean longitudes at 2000-01-01 12:00Z: 280.47 for the Sun, 218.32 for the Moon.
        pytest.param(2 * (280.47 - 218.32), 28.9841042, 0.171, 59.4, id="M2"),
        pytest.param(0, 30, 0.056, 54.7, id="S2"),
        pytest.param(280.47, 0.0410686, 0.048, 177.7, id="SA"),
    ],
)
def test_honolulu_holds_each_constituent_at_noaas_phase(
    argument_at_j2000_deg, speed_deg_per_hour, amplitude_m, phase_deg
):
    tide = heights(HONOLULU, "2000-01-01T12:00", "2004-01-01T11:00")
    argument = np.radians(argument_at_j2000_deg + speed_deg_per_hour * np.arange(len(tide)))
    found = 2 * np.mean(tide * np.exp(1j * argument))
    # The tolerances allow for M2's nodal correction, of up to 4% and 2.2 degrees.
    assert abs(found) == pytest.approx(amplitude_m, rel=0.04)
    assert np.degrees(np.angle(found)) % 360 == pytest.approx(phase_deg, abs=2.5)


@pytest.mark.parametrize(("sign", "shift_min"), [(1, -62), (-1, -125)], ids=["highs", "lows"])
def test_haleiwa_is_honolulu_earlier_and_smaller(sign, shift_min):
    span = ("2025-03-28T04:00", "2025-03-31T06:00")
    honolulu, haleiwa = (sign * heights(station, *span) for station in (HONOLULU, HALEIWA))
    ours, reference = peaks(haleiwa), peaks(honolulu)
    assert len(reference) == 6
    assert 60 * (ours - reference) == pytest.approx(shift_min, abs=12)
    assert between_hours(haleiwa, ours) == pytest.approx(
        0.8 * between_hours(honolulu, reference), abs=0.004
    )


def test_haleiwa_never_jumps():
    steepest_m = {
        station: np.abs(np.diff(heights(station, "2018-01-01", "2026-01-01"))).max()
        for station in (HONOLULU, HALEIWA)
    }
    assert steepest_m[HALEIWA] < steepest_m[HONOLULU] < 0.2


@pytest.mark.parametrize("station", [HONOLULU, HALEIWA])
def test_an_hour_is_the_same_in_any_span(station):
    start = utc("2023-12-01")
    whole = heights(station, "2023-12-01", "2024-02-01")
    for hour in range(0, len(whole), 37):
        instant = start + timedelta(hours=hour)
        assert predict_tides([station], instant, instant)["height_m"].to_pylist() == [whole[hour]]


def test_rows_are_the_whole_hours_in_the_span_by_station():
    in_hawaii = datetime(2024, 12, 31, 13, 30, tzinfo=timezone(timedelta(hours=-10)))
    table = predict_tides([KAHULUI, HONOLULU, KAHULUI], in_hawaii, utc("2025-01-01T01:00"))
    assert table.schema == schemas.TIDES
    assert [(row["station_id"], row["valid_at"]) for row in table.to_pylist()] == [
        (station, utc(f"2025-01-01T{hour}:00"))
        for station in (HONOLULU, KAHULUI)
        for hour in ("00", "01")
    ]


def test_no_hours_or_no_stations_give_no_rows():
    empty = schemas.TIDES.empty_table()
    assert predict_tides([HONOLULU], utc("2025-01-02"), utc("2025-01-01")) == empty
    assert predict_tides([], utc("2025-01-01"), utc("2025-01-02")) == empty


def test_knows_every_tide_station_in_the_catalog():
    stations = catalog_table("stations").to_pylist()
    assert tide_station_ids() == [row["station_id"] for row in stations if row["kind"] == "tide"]


def test_refuses_an_unknown_station_and_a_time_with_no_zone():
    day = utc("2025-01-01")
    with pytest.raises(InputError, match=r"no tide station '51201'.*1612340"):
        predict_tides(["51201"], day, day)
    with pytest.raises(InputError, match="zone"):
        predict_tides([HONOLULU], day.replace(tzinfo=None), day)
