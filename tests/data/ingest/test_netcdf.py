"""Measurements in NetCDF, laid out as their publishers lay them out."""

import subprocess
import sys

import netCDF4
import numpy as np
import pytest

from tests.data.ingest.files import parse, refusal, rows
from tests.data.ingest.netcdf_files import (
    FIRST,
    HEIGHTS,
    HOURS,
    HS,
    NAN,
    SECOND,
    SINCE,
    TP,
    chars,
    netcdf,
)
from tests.support import REAL_DATA, needs_real_data

WAVES = ("hs_m", "tp_s", "dir_deg")
LAT, LON = {"units": "degrees_north"}, {"units": "degrees_east"}
QARTOD = {
    "flag_values": [1, 2, 3, 4, 9],
    "flag_meanings": "PASS NOT_EVALUATED SUSPECT FAIL MISSING",
}


def at_waimea(*columns, attributes=(), **variables):
    data = netcdf(attributes, **{"time": HOURS, "hs": HEIGHTS, **variables})
    return rows(parse(data, station="51201"), "buoys", *columns)


@pytest.mark.parametrize(
    ("units", "calendar", "first", "step"),
    [
        ("hours since 2024-01-15 14:00:00 HST", "standard", 0, 1),
        ("hours since 2024-01-15 14:00 -10", "standard", 0, 1),
        ("hours since 2024-01-15 14:00:00 UTC-10", "standard", 0, 1),
        ("hours since 2024-1-15 18:00:00 -6:00", "gregorian", 0, 1),
        ("hours since 2024-01-16T05:30:00+0530", "standard", 0, 1),
        ("hours since 2024-01-15 14:00:00.0 0:00", "standard", 10, 1),
        ("Hours since 2024-01-15 -10:00", "standard", 14, 1),
        ("hrs since 2024-01-15 14", "standard", 10, 1),
        ("minutes since 2024-01-15 16:00 America/Los_Angeles", "standard", 0, 60),
        ("days since 1950-01-01T00:00:00Z", "standard", 27_043, 1 / 24),
        ("nanoseconds since 1970-01-01", "proleptic_gregorian", 1_705_363_200e9, 3600e9),
        # 16 January 2024 is day 738,901 of Python's calendar. The Julian one began two days sooner.
        ("days since 0001-01-01", "proleptic_gregorian", 738_900, 1 / 24),
        ("days since 1-1-1 00:00:0.0", "standard", 738_902, 1 / 24),
        ("days since 0000-01-01", "proleptic_gregorian", 738_900 + 366, 1 / 24),
    ],
)
def test_times_by_their_units_zone_and_calendar(units, calendar, first, step):
    time = "time", [float(first), first + step], {"units": units, "calendar": calendar}
    assert at_waimea("observed_at", time=time) == [(FIRST,), (SECOND,)]


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ({"units": "hours since 2024-01-15 14:00 CST"}, "time zone 'CST'"),
        ({"units": "months since 2024-01-01"}, "months since"),
        (SINCE | {"calendar": "360_day"}, "360_day"),
        ({}, "has no time"),
    ],
)
def test_a_time_that_is_no_one_instant_is_refused(said, cause):
    assert cause in refusal(netcdf(time=("time", [0, 1], said), hs=HEIGHTS), station="51201")


@pytest.mark.parametrize(
    ("units", "stored"),
    [
        *((units, 10) for units in ("m s**-1", "m.s-1", "meters/second", "m s^-1", "ms-1")),
        ("knots", 5.1444),
        ("mph", 4.4704),
        ("km h-1", 2.7778),
        ("cm s-1", 0.1),
        ("nautical_mile/hour", 5.1444),
    ],
)
def test_units_in_any_spelling(units, stored):
    speed = "time", [10, NAN], {"standard_name": "wind_speed", "units": units}
    parsed = parse(netcdf(time=HOURS, w=speed), station="OOUH1")
    assert rows(parsed, "winds", "speed_ms") == [(stored,)]


def test_other_units_are_converted_and_unknown_ones_refused():
    assert at_waimea(
        *WAVES,
        hs=("time", [2200, 2300], HS | {"units": "mm"}),
        fp=("time", [0.08, 0], {"units": "s-1"}),
        dp=("time", [np.pi, NAN], {"units": "radians"}),
    ) == [(2.2, 12.5, 180), (2.3, None, None)]
    data = netcdf(time=HOURS, hs=("time", [1, 2], HS | {"units": "pies"}))
    assert "'pies', which is no known unit of a height" in refusal(data, station="51201")
    parsed = parse(data, station="51201", columns={"hs": "hs (ft)"})
    assert rows(parsed, "buoys", "hs_m") == [(0.3048,), (0.6096,)]


@pytest.mark.parametrize(
    ("name", "standard_name", "expected"),
    [
        ("dpd", "sea_surface_swell_wave_period", (14, None)),
        ("apd", "sea_surface_swell_wave_period", (None, None)),
        ("period", "sea_surface_wave_mean_period", (None, None)),
        ("tp", "sea_surface_wave_zero_upcrossing_period", (None, None)),
        ("dominant_wpd", "dominant_wave_period", (14, None)),
        ("mwd", "sea_surface_wave_to_direction", (None, 14)),
        ("direction", "sea_surface_wave_to_direction", (None, 194)),
        ("direction", "sea_water_velocity_to_direction", (None, None)),
        ("error", f"{TP['standard_name']} standard_error", (None, None)),
    ],
)
def test_a_publisher_s_name_decides_only_where_the_standard_name_is_broad(
    name, standard_name, expected
):
    variable = "time", [14, 14], {"standard_name": standard_name}
    assert at_waimea("tp_s", "dir_deg", **{name: variable})[0] == expected


def test_an_alias_is_known_and_two_heights_alike_need_a_choice():
    alias = "time", [1, 2], HS | {"standard_name": "significant_height_of_wind_and_swell_waves"}
    data = netcdf(time=HOURS, a=alias, b=HEIGHTS)
    assert "--column a=hs" in refusal(data, station="51201")
    assert rows(parse(data, station="51201", columns={"a": "hs"}), "buoys", "hs_m") == [(1,), (2,)]
    assert at_waimea("hs_m", hs_model=("time", [9, 9], HS)) == [(2.2,), (2.3,)]


def test_packed_filled_and_out_of_range_values():
    packing = {"scale_factor": 0.01, "add_offset": 1.0, "_FillValue": np.int16(-1)}
    packed = "time", np.int16([120, -1, 2001, 2000]), HS | packing | {"valid_max": np.int16(2000)}
    periods = "time", np.float32([NAN, 14.3, 41, 40]), TP | {"valid_range": np.float32([0, 40])}
    found = at_waimea("hs_m", "tp_s", time=("time", [0, 1, 2, 3], SINCE), hs=packed, tp=periods)
    assert found == [(2.2, None), (None, 14.3), (21, 40)]


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_cdip_s_file_with_its_spectrum_and_other_clocks(format):
    flagged = {"ancillary_variables": "waveFlagPrimary waveFlagSecondary"}
    direction = {"standard_name": "sea_surface_wave_from_direction", "units": "degreeT"}
    clock = {"standard_name": "time", **SINCE}
    data = netcdf(
        {"title": "Wave measurements collected in situ by a Datawell Waverider, model Mk3"},
        format,
        sstTime=("sstTime", [7], clock),
        waveTime=("waveTime", [0, 1, 2], clock),
        waveTimeBounds=("waveTime ends", [[0, 1], [1, 2], [2, 3]], SINCE),
        waveMeanDirection=("waveTime waveFrequency", [[1, 2], [3, 4], [5, 6]], direction),
        waveHs=("waveTime", np.float32([2.1, 2.2, 19]), HS | flagged),
        waveTp=("waveTime", [14.3, 15, 30], TP | flagged),
        waveDp=("waveTime", [310, 320, 0], direction | flagged),
        waveFlagPrimary=("waveTime", np.int8([1, 3, 4]), QARTOD),
        waveFlagSecondary=(
            "waveTime",
            np.int8([4, 4, 0]),
            {"flag_values": [0, 4], "flag_meanings": "unspecified Ta_out_of_range"},
        ),
        gpsLatitude=("gpsTime", [1, 2, 3], LAT),
        metaDeployLatitude=("", 22.28, LAT),
        metaDeployLongitude=("", -159.57, LON),
        metaStationName=("letters", chars("HANALEI - 202p1")[0], {"cf_role": "timeseries_id"}),
    )
    parsed = parse(data)
    assert rows(parsed, "buoys") == [
        ("51208", FIRST, "2024-01-16 00:30", 2.1, 14.3, 310),
        ("51208", SECOND, "2024-01-16 01:30", 2.2, 15, 320),
    ]
    assert (parsed.format, parsed.dropped) == ("cdip-erddap", {"flagged bad": 1})
    assert "waveMeanDirection" in " ".join(parsed.notes)
    assert "damaged NetCDF" in refusal(data[:600])
    assert "damaged NetCDF" in refusal(data[:-8])


def test_a_classic_file_that_is_nearly_all_header_is_read_unless_it_is_cut():
    data = netcdf({"license": "Free. " * 500}, "NETCDF3_CLASSIC", time=HOURS, hs=HEIGHTS)
    assert rows(parse(data, station="51201"), "buoys", "hs_m") == [(2.2,), (2.3,)]
    assert "truncated" in refusal(data[:-1], station="51201")


def test_a_second_time_is_refused_unless_it_is_bookkeeping():
    data = netcdf(time=HOURS, hs=HEIGHTS, made=("time", [-24, -23], SINCE))
    assert "two times time and made" in refusal(data, station="51201")
    assert parse(data, station="51201", columns={"made": ""}).rows_read == 2
    assert at_waimea("observed_at", time_modified=("time", [90, 90], SINCE))[0] == (FIRST,)


def test_a_bare_speed_or_direction_goes_by_its_description():
    speed = "time", [1, 2], {"long_name": "Current speed", "units": "m/s"}
    direction = "time", [60, 70], {"long_name": "Wind direction"}
    data = netcdf(time=HOURS, hs=HEIGHTS, speed=speed, direction=direction)
    parsed = parse(data, station="51201")
    assert rows(parsed, "buoys", "dir_deg")[0] == (None,)
    assert list(parsed.tables) == ["buoys"]


def test_ndbc_s_file_with_a_grid_of_one_cell():
    def series(values, standard_name, units):
        said = {"standard_name": standard_name, "units": units}
        return "time latitude longitude", np.reshape(values, (2, 1, 1)), said

    data = netcdf(
        {"station": "51101"},
        time=HOURS,
        latitude=("latitude", [24.36], LAT),
        longitude=("longitude", [-162.08], LON),
        wave_height=series([2.5, 99], "significant_height_of_wave", "meters"),
        dominant_wpd=series([13, 99], "dominant_wave_period", "seconds"),
        average_wpd=series([8, 99], "average_wave_period", "seconds"),
        mean_wave_dir=series([99, 999], "mean_wave_direction", "degrees_true"),
        wind_spd=series([7, 8], "wind_speed", "meters/second"),
        wind_dir=series([60, 70], "wind_from_direction", "degrees_true"),
        gust=series([11, 12], "gust", "meters/second"),
    )
    parsed = parse(data)
    assert rows(parsed, "buoys", "station_id", *WAVES) == [("51101", 2.5, 13, 99)]
    assert rows(parsed, "winds", "speed_ms", "dir_deg") == [(7, 60), (8, 70)]


def test_oceansites_with_each_sensor_at_its_own_depth_and_a_position_for_each_time():
    quality = {"flag_values": "0b, 1b, 3b, 4b", "flag_meanings": "no_qc_performed good_data "}
    quality["flag_meanings"] += "potentially_correctable_bad_data bad_data"

    def at_level(level, values, said, empty=NAN):
        cells = np.full((4, 2), empty)
        cells[:, level] = values
        return "TIME DEPTH", cells, said

    parsed = parse(
        netcdf(
            {"platform_code": "mooring-7", "wmo_platform_code": "51201"},
            TIME=("TIME", [0, 1, 2, 3], SINCE),
            TIME_QC=("TIME", [1, 1, 4, 1], quality),
            LATITUDE=("LATITUDE", [21.67, 21.67, 21.67, 25], LAT),
            LONGITUDE=("LONGITUDE", [-158.12] * 4, LON),
            VAVH=at_level(1, 1.9, HS),
            VHM0=at_level(1, [2.1, 2.2, 2.3, 2.4], HS),
            VTPK=at_level(1, [14, 25, 14, 14], TP | {"ancillary_variables": "check"}),
            check=at_level(1, [0, 3, 1, 1], quality, empty=4),
            WSPD=at_level(0, [5, 6, 7, 8], {"standard_name": "wind_speed", "units": "m s-1"}),
        )
    )
    assert rows(parsed, "buoys", "station_id", "hs_m", "tp_s") == [
        ("51201", 2.1, 14),
        ("51201", 2.2, None),
    ]
    assert rows(parsed, "winds", "speed_ms") == [(5,), (6,)]
    assert parsed.dropped == {"flagged bad": 1, "far from its station": 1}


@pytest.mark.parametrize(
    ("name", "flags", "said"),
    [
        ("summary", [1, 4], QARTOD),
        ("summary", [4, 0], {"flag_values": [0, 4], "flag_meanings": "bad good"}),
        ("summary", [1, 3], {"flag_masks": [1, 2], "flag_meanings": "moved spike_failed"}),
        ("hs_qc_agg", [2, 4], {}),
    ],
)
def test_a_flag_means_what_the_file_says_it_means(name, flags, said):
    heights = "time", [2.2, 9], HS | {"ancillary_variables": "summary count"}
    others = {name: ("time", flags, said), "count": ("time", [4, 9], {})}
    assert at_waimea("hs_m", hs=heights, **others) == [(2.2,)]


def test_values_at_two_heights_need_a_choice():
    data = netcdf(
        time=HOURS,
        height=("height", [4.1, 10], {"units": "m"}),
        wind_speed=("time height", [[5, 6], [7, 8]], {"units": "m/s"}),
    )
    assert "more than one height (4.1, 10)" in refusal(data, station="OOUH1")
    parsed = parse(data, station="OOUH1", where={"height": "10"})
    assert rows(parsed, "winds", "speed_ms") == [(6,), (8,)]
    assert "never '3', only 4.1, 10" in refusal(data, station="OOUH1", where={"height": "3"})


NAMES = "station letters", chars("51201", "51202"), {"cf_role": "timeseries_id"}
SEVERAL_STATIONS = {
    "orthogonal": {
        "station": ("station", [1, 2], {}),
        "name": NAMES,
        "time": HOURS,
        "hs": ("time station", [[1, 3], [2, NAN]], HS),
    },
    "padded": {
        "name": NAMES,
        "time": ("station obs", [[0, 1], [0, NAN]], SINCE),
        "hs": ("station obs", [[1, 2], [3, NAN]], HS),
    },
    "contiguous": {
        "name": NAMES,
        "rowSize": ("station", [2, 1], {"sample_dimension": "obs"}),
        "lat": ("station", [21.67, 21.42], LAT),
        "lon": ("station", [-158.12, -157.68], LON),
        "time": ("obs", [0, 1, 0], SINCE),
        "hs": ("obs", [1, 2, 3], HS),
    },
    "indexed": {
        "name": NAMES,
        "which": ("obs", [0, 1, 0], {"instance_dimension": "station"}),
        "time": ("obs", [0, 0, 1], SINCE),
        "hs": ("obs", [1, 3, 2], HS),
    },
    "rows": {
        "station": ("row", ["51201", "51201", "51202"], {}),
        "time": ("row", [f"{time}Z" for time in (FIRST, SECOND, FIRST)], {}),
        "hs": ("row", [1, 2, 3], HS),
    },
}


@pytest.mark.parametrize("layout", SEVERAL_STATIONS)
def test_several_stations_in_each_of_cf_s_layouts(layout):
    found = rows(
        parse(netcdf(**SEVERAL_STATIONS[layout])), "buoys", "station_id", "observed_at", "hs_m"
    )
    assert sorted(found) == [("51201", FIRST, 1), ("51201", SECOND, 2), ("51202", FIRST, 3)]


def test_unnamed_sites_and_a_position_elsewhere_are_not_the_given_station():
    sites = netcdf(time=HOURS, hs=("time sensor", [[1, 2], [3, 4]], HS))
    assert "--where sensor=0" in refusal(sites, station="51201")
    bounds = {"geospatial_lat_min": 33.85, "geospatial_lat_max": 33.86}
    bounds |= {"geospatial_lon_min": "-118.63", "geospatial_lon_max": "-118.63"}
    assert "km from station" in refusal(netcdf(bounds, time=HOURS, hs=HEIGHTS), station="51201")
    assert "46042" in refusal(netcdf({"wmo_id": "46042"}, time=HOURS, hs=HEIGHTS))


def test_a_series_that_may_be_a_buoy_s_is_not_taken_for_guidance():
    data = netcdf(time=HOURS, hs=HEIGHTS, lat=("", 21.67, LAT), lon=("", -158.12, LON))
    assert "--station ID for a buoy's record" in refusal(data)
    assert rows(parse(data, "51201.nc"), "buoys", "station_id")[0] == ("51201",)


def test_a_file_with_no_waves_or_wind_names_what_it_has():
    assert "it has sst, time" in refusal(netcdf(time=HOURS, sst=("time", [25, 26], {})))


def test_a_missing_value_and_an_unwritten_one_are_both_empty():
    directions = "time", [-1, NAN], {"missing_value": -1.0, "units": "degree"}
    assert at_waimea("dir_deg", dp=directions) == [(None,), (None,)]


@pytest.mark.parametrize("sizes", [(10**9, 1), (10**5, 10**5)])
def test_a_small_file_that_declares_a_huge_array_is_refused_unread(tmp_path, sizes):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for name, size in zip(("time", "sensor"), sizes, strict=True):
            file.createDimension(name, size)
        file.createVariable("time", "f8", ["time"], zlib=True).setncatts(SINCE)
        file.createVariable("hs", "f8", ["time", "sensor"], zlib=True).setncatts(HS)
    assert "the limits are" in refusal((tmp_path / "a.nc").read_bytes(), station="51201")


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "surfcast.datagen.sources.cf.decode", raising=False)
    monkeypatch.setitem(sys.modules, "cf_units", None)
    assert 'pip install -e ".[netcdf]"' in refusal(netcdf(time=HOURS, hs=HEIGHTS))


def test_other_formats_need_none_of_the_libraries():
    libraries = "{'xarray', 'netCDF4', 'cftime', 'cf_units'}"
    code = f"import sys, surfcast.datagen.sources.detect; print({libraries} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@needs_real_data
def test_a_real_measured_series():
    parsed = parse((REAL_DATA / "netcdf" / "HKNA_Hm0.nc").read_bytes(), station="51201")
    assert rows(parsed, "buoys", "observed_at", "hs_m")[1] == ("2017-10-26 00:20", 0.7422)


@pytest.mark.parametrize(
    ("units", "first", "hour"),
    [
        ("hours since 20240116", 0, 1),
        ("hours since 20240115T140000-1000", 0, 1),
        ("h after 2024/01/16 00:00", 0, 1),
        ("hours since 2024-01", 360, 1),
        # The Julian day of 16 January 2024 at midnight.
        ("days since -4713-01-01 12:00:00", 2460325.5, 1 / 24),
    ],
)
def test_other_spellings_of_an_epoch(units, first, hour):
    file = netcdf(time=("time", [first, first + hour], {"units": units}), hs=HEIGHTS)
    assert rows(parse(file, station="51201"), "buoys", "observed_at") == [(FIRST,), (SECOND,)]


def test_a_run_s_start_in_an_attribute_or_a_long_name_marks_a_model():
    start = {"units": "hours since 2024-01-15", "long_name": "initial time of forecast"}
    for file in (
        netcdf({"forecast_reference_time": "2024-01-15T00:00Z"}, time=HOURS, hs=HEIGHTS),
        netcdf(time=HOURS, hs=HEIGHTS, t0=("", 0, start)),
    ):
        assert "it is a model's output" in refusal(file, station="51201")
