"""Tables of forecasts as verification tools write them, before any of them meets an archive."""

import io
import json
from datetime import timedelta

import duckdb
import pandas as pd
import pytest

from surfcast.datagen.sources import detect
from surfcast.datagen.sources.options import checked_options
from surfcast.datagen.tables.forecasts import read_forecasts
from surfcast.datagen.tables.sheets import from_frame
from surfcast.errors import InputError
from tests.support import utc

START, RELEASE = "2024-01-15T00:00Z", "2024-01-15T06:00Z"
DAY_1, DAY_2 = "2024-01-16T00:00Z", "2024-01-17T00:00Z"
# The issue time, the valid time and the height.
TWO_DAYS = [("15 00:00", "16 00:00", 2.0), ("15 00:00", "17 00:00", 2.5)]
RELEASED = [("15 06:00", valid, height) for _, valid, height in TWO_DAYS]


def table(**columns):
    """From a value for both rows, or a pair of values. Two underscores stand for a space."""
    columns = {"spot": "ehukai", **columns}
    pairs = [cells if isinstance(cells, tuple) else (cells, cells) for cells in columns.values()]
    lines = [[name.replace("__", " ") for name in columns], *zip(*pairs, strict=True)]
    return "".join(";".join(map(str, line)) + "\n" for line in lines)


def read(content, **options):
    options = checked_options(**options)
    if isinstance(content, str | bytes):
        sheet = detect.as_sheet(content.encode() if isinstance(content, str) else content, options)
    else:
        sheet = from_frame(content, options)
    return read_forecasts(sheet, options)


def hours(content, **options):
    found = read(content, **options).frame.to_dicts()
    return [
        (
            *([row["model"]] if "model" in row else []),
            f"{row['issue_time']:%d %H:%M}",
            f"{row['valid_at']:%d %H:%M}",
            round(row["hs_m"], 4),
        )
        for row in found
        if row.get("statistic", "value") == "value"
    ]


def refusal(content, **options):
    with pytest.raises(InputError) as raised:
        read(content, **options)
    return str(raised.value)


HS, OBSERVED = (2.0, 2.5), (1.96, 2.72)
RUN = {"issue_time": START, "lead_h": (24, 48)}


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("lead", ("1 days 00:00:00", "2 days 00:00:00.000000000")),
        ("lead_time", ("1 day, 0:00:00", "2 days")),
        ("horizon", ("PT24H", "P1DT24H0M0S")),
        ("step", ("24:00:00", "48:00")),
        ("prediction_timedelta", ("86400000000000 nanoseconds", "1d 24h")),
        ("Lead", ("+24h", "f048")),
        ("lead", ("86400s (~1 days)", "Day 2")),
        ("lead_days", (1, 2)),
        ("Lead time (days)", ("1,0", 2)),
        ("leadTimeMinutes", (1440, 2880)),
        ("forecast_period (s)", (86400, 172800)),
        ("Days ahead", (1, 2)),
        ("leadtime_hour", (24, 48)),
        ("fhr", ("024", "048")),
        ("hours_since_init", (24, 48)),
        ("days_out", (1, 2)),
        ("fcst_period_h", (24, 48)),
    ],
)
def test_spellings_of_a_lead(heading, cells):
    assert hours(table(issue_time=START, **{heading: cells}, hs_m=HS)) == TWO_DAYS


def test_a_lead_with_no_unit_is_never_taken_for_hours():
    text = table(init=START, lead=(1, 2), hs_m=HS)
    assert "line 2: lead '1' has no unit. Add --lead-units" in refusal(text)
    assert hours(text, lead_units="days") == hours(text, lead_units="D") == TWO_DAYS
    assert "--lead-units must be one of" in refusal(text, lead_units="months")
    assert "is not a lead" in refusal(table(init=START, lead="P1M", hs_m=HS))


@pytest.mark.parametrize(
    "columns",
    [
        {"origin_time": START, "horizon": (1, 2), "temporal_resolution": "day"},
        {"issue_time": START, "lead": (24, 2), "lead_unit": ("hours", "days")},
        {"issue_time": START, "lead_time": (1, 2), "units": "days"},
        {"valid_at": (DAY_1, DAY_2), "lead_h": (24, 48)},
        {"issue_time": START, "valid_at": (DAY_1, DAY_2), "lead": (1, 2)},
        {"issue_time": START, "lead_h": (24, 48), "lead_days": (1, 2)},
        {"issue_time": START, "time": (DAY_1, DAY_2), "lead_h": (24, 48)},
        {"time": START, "step": ("1 days", "2 days"), "valid_time": (DAY_1, DAY_2), "number": 0},
        {"time": START, "prediction_timedelta": ("1 days", "2 days")},
        {"time": START, "valid_time": (DAY_1, DAY_2)},
        {"forecast_time": START, "valid_time": (DAY_1, DAY_2)},
        {"issue_time": START, "forecast_time": (DAY_1, DAY_2)},
        {"forecast_reference_time": START, "time": (DAY_1, DAY_2), "forecast_period": (24, 48)},
        {"date": "20240115", "cycle": "00Z", "fhr": (24, 48)},
        {"init_date": "2024-01-15", "init_hour__(UTC)": 0, "lead_h": (24, 48)},
        {"issue_date": "2024-01-15", "hour__(UTC)": 0, "lead_h": (24, 48)},
        {"issued": "Jan 14 24 2:00 PM HST", "lead_h": (24, 48)},
        {"issue_time": START, "valid_at": (DAY_1, DAY_2), "step": (4, 8)},
        {**RUN, "valid_date": ("2024-01-16", "2024-01-17"), "day": ("Tuesday", "Wednesday")},
        {**RUN, "dt": ("1 days", "2 days"), "lead_class": ("0-24h", "25-48h")},
        {"cutoff": START, "ds": (DAY_1, DAY_2), "y": OBSERVED},
        {**RUN, "month": 1, "hour": 0, "notes": ("model down", "24h late")},
        {**RUN, "created_at": RELEASE, "sst": 25.1, "output_type": "mean"},
        {**RUN, "hs_m_p90": 4.1, "hs_m_std": 0.3, "hs_member01": 1.1, "hs_error": 0.1},
        {**RUN, "local_clock": ("2024-01-15 14:00", "2024-01-16 14:00")},
    ],
)
def test_layouts_of_one_run(columns):
    assert hours(table(**columns, hs_m=HS)) == TWO_DAYS


@pytest.mark.parametrize(
    "columns",
    [
        {"init_time": START, "issue_time": RELEASE, "lead_h": (24, 48)},
        {"issue_time": START, "available_at": RELEASE, "lead_h": (24, 48)},
        {"reference_time": START, "release_time": RELEASE, "step": ("P1D", "P2D")},
        {"time": START, "issue_time": RELEASE, "step": ("1 days", "2 days")},
        {"time": START, "issued": RELEASE, "step": ("P1D", "P2D"), "valid_time": (DAY_1, DAY_2)},
        {"init": START, "issue_time": RELEASE, "lead_h": (18, 42), "valid_at": (DAY_1, DAY_2)},
    ],
)
def test_leads_count_from_the_start_and_baselines_from_the_release(columns):
    assert hours(table(**columns, hs_m=HS)) == RELEASED


@pytest.mark.parametrize(
    "columns",
    [
        {"WVHT": OBSERVED, "WVHT_model": HS},
        {"hs_m__forecast": HS, "hs_m__observed": OBSERVED},
        {"obs_hs_m": OBSERVED, "fcst_hs_m": HS},
        {"hs_m": HS, "hs_m_obs": OBSERVED},
        {"hs_true_m": OBSERVED, "hs_pred_m": HS},
        {"Hs__(m,__buoy)": OBSERVED, "Hs__(m)__(forecast)": HS},
        {"waveHs": OBSERVED, "predictedWaveHeight__(m)": HS},
        {"hs_m": HS, "observed": OBSERVED},
        {"WVHT": OBSERVED, "DPD": 14, "WVHT_model": HS},
    ],
)
def test_the_observed_column_of_a_pair_is_never_the_forecast(columns):
    text = table(**RUN, **columns)
    assert hours(text) == TWO_DAYS
    assert "tp_s" not in read(text).frame.columns


@pytest.mark.parametrize(
    "header",
    [
        "hs_m_24h,hs_m_48h",
        "Hs (m) +24 h,Hs (m) +48 h",
        "swh_f024,swh_f048",
        "Hs (m) Previous Day1,Hs (m) Previous Day2",
        "day1_hs_m,day2_hs_m",
        "hs_m_lead_1d,hs_m_lead_2d",
        "hs_m_1 days 00:00:00,hs_m_PT48H",
    ],
)
def test_a_column_for_each_lead(header):
    assert hours(f"spot,issue_time,{header}\nehukai,{START},2.0,2.5\n") == TWO_DAYS


def test_a_buoy_s_own_column_is_not_scored_beside_an_ensemble_s_mean():
    text = table(**RUN, WVHT=OBSERVED, WVHT_ens_mean=HS)
    assert "--column WVHT_ens_mean=WVHT" in refusal(text)
    assert hours(text, columns=["WVHT_ens_mean=WVHT"]) == TWO_DAYS


def test_valid_times_that_keep_step_with_bare_leads_give_their_unit():
    for leads in ((24, 48), (1, 2), (86400, 172800)):
        assert hours(table(valid_time=(DAY_1, DAY_2), lead_time=leads, hs_m=HS)) == TWO_DAYS
    # These could be any unit: one hour forecast twice, and two runs at one lead.
    for valid, leads in ((DAY_2, (1, 2)), ((DAY_1, DAY_2), 24)):
        assert "--lead-units" in refusal(table(valid_time=valid, lead_time=leads, hs_m=HS))


def test_a_pair_of_faces():
    for observed, forecast in (("face_ft_obs", "face_ft_pred"), ("Observed face", "Face")):
        text = table(**RUN, **{observed: 5, forecast: 8})
        assert read(text).frame["face_ft"].to_list() == [8, 8]


def test_columns_for_leads_with_no_unit():
    for header in ("hs_m_1,hs_m_2", "hs_m_lead1,hs_m_lead2"):
        text = f"spot,issue_time,{header}\nehukai,{START},2.0,2.5\n"
        assert "--lead-units" in refusal(text)
        assert hours(text, lead_units="days") == TWO_DAYS


def test_open_meteo_s_previous_runs_as_csv_and_json():
    hourly = {
        "time": ["2024-01-15T14:00", "2024-01-16T14:00"],
        "wave_height": [9, 9],
        "wave_height_previous_day1": [2.0, None],
        "wave_height_previous_day2": [None, 2.5],
        "wave_period_previous_day1": [7, None],
    }
    reply = {"latitude": 21.7, "longitude": -158.1, "utc_offset_seconds": -36000, "hourly": hourly}
    above = "latitude,longitude,utc_offset_seconds\n21.7,-158.1,-36000\n\n"
    for text in (json.dumps(reply), above + pd.DataFrame(hourly).to_csv(index=False)):
        assert hours(text, spot="ehukai", units="m") == TWO_DAYS
        # Its `wave_period` is a mean period.
        assert "tp_s" not in read(text, spot="ehukai", units="m").frame.columns


def test_durations_in_parquet_and_in_data_frames(tmp_path):
    leads = [timedelta(days=1), timedelta(days=2)]
    frame = pd.DataFrame({"spot": "ehukai", "time": utc(START[:-1]), "step": leads, "swh": HS})
    frame.to_parquet(file := io.BytesIO())
    relation = duckdb.from_df(frame)
    relation.to_parquet(str(path := tmp_path / "a.parquet"))
    indexed = frame.set_index(["time", "step"])
    for content in (file.getvalue(), indexed, frame.to_csv(), relation, path.read_bytes()):
        assert hours(content) == TWO_DAYS


def test_the_files_of_met_verif_nixtla_and_the_hubverse():
    met = (
        "VERSION MODEL DESC FCST_LEAD FCST_VALID_BEG FCST_VALID_END OBS_LEAD OBS_VALID_BEG "
        "OBS_VALID_END FCST_VAR FCST_UNITS FCST_LEV OBTYPE FCST_THRESH LINE_TYPE OBS_SID FCST OBS\n"
    )
    for lead, day, height in ((24, 16, 2.0), (48, 17, 2.5)):
        at = f"202401{day}_000000"
        met += f"V12 WW3 NA {lead}0000 {at} {at} 0 {at} {at} "
        met += f"HTSGW m L0 SFC NA MPR 51201 {height} 9\n"
    assert hours(met, spot="ehukai", columns={"FCST": "hs"}) == [("WW3", *row) for row in TWO_DAYS]

    verif = "# variable: Hs\ndate hour leadtime location lat lon obs fcst\n"
    verif += "20240115 0 24 ehukai 21.7 -158 1.96 2.0\n20240115 0 48 ehukai 21.7 -158 2.72 2.5\n"
    assert "(obs, fcst) gives it, name that with --column OLD=face_ft or OLD=hs_m" in refusal(verif)
    assert hours(verif, columns={"fcst": "hs_m"}) == TWO_DAYS

    nixtla = f"unique_id,ds,cutoff,y,AutoETS,AutoETS-lo-90\nehukai,{DAY_1},{START},1.96,2.0,1.1\n"
    assert "(y, AutoETS, AutoETS-lo-90) gives it" in refusal(nixtla)
    assert hours(nixtla, columns=["AutoETS=hs_m"]) == TWO_DAYS[:1]

    hub = "reference_date,target,horizon,location,target_end_date,"
    hub += "output_type,output_type_id,value\n"
    for level, height in (("0.1", 1.0), ("0.50", 2.0)):
        hub += f"2024-01-15,hs,1,ehukai,2024-01-16,quantile,{level},{height}\n"
    given = {"columns": {"value": "hs_m"}, "timezone": "UTC", "time_of_day": "00:00"}
    assert read(hub, **given).frame.select("level", "hs_m").rows() == [(0.1, 1.0), (0.5, 2.0)]
    assert hours(hub, **given, where={"output_type_id": 0.5}) == TWO_DAYS[:1]


@pytest.mark.parametrize(
    "text",
    [
        table(issue_time=START, lead_h=24, hs_m=HS, model=("gfs", "mine")),
        table(issue_time=START, lead_h=24, hs_m=HS, Source=("gfs", "mine")),
        f"spot,issue_time,lead_h,hs_m_obs,hs_m_gfs,hs_m_mine\nehukai,{START},24,9,2.0,2.5\n",
        f"spot,issue_time,lead_h,WVHT,WVHT_gfs,WVHT_fcst_mine\nehukai,{START},24,9,2.0,2.5\n",
    ],
)
def test_models_are_kept_apart(text):
    assert hours(text) == [("gfs", *TWO_DAYS[0]), ("mine", "15 00:00", "16 00:00", 2.5)]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"time": START, "lead_h": (24, 48)}, "--column time=init_time or --column time=valid_at"),
        ({"time": (DAY_1, DAY_2), "step": ("P1D", "P2D")}, "--column time=valid_at"),
        ({**RUN, "valid_at": DAY_1}, "line 3: the valid time is not 48 h after"),
        ({**RUN, "lead_days": (1, 3)}, "disagrees with another lead"),
        ({**RUN, "lead_unit": "days"}, "'lead_unit' says days, and 'lead_h' says hours"),
        ({**RUN, "init_time": RELEASE}, "issued before its run began"),
        ({**RUN, "cycle": "18z"}, "--column cycle="),
        ({**RUN, "spun_up": "2024-01-14T18:00Z"}, "--column spun_up=init_time"),
        ({**RUN, "probability": 0.9}, "--column probability=quantile"),
        ({**RUN, "forecast_percentile": 90}, "makes each row a quantile"),
        ({**RUN, "hs_m_forecast_mean": (2.1, 2.2)}, "--column hs_m_forecast_mean=hs_m"),
        ({**RUN, "dt": "6h"}, "'dt' seems to be a forecast's lead"),
        ({**RUN, "pct": 90}, "--where pct=50"),
        ({**RUN, "prob_level": 0.9}, "--where prob_level=0.5"),
        ({**RUN, "fractile": 0.9}, "makes each row a quantile"),
        ({**RUN, "aggregation": "max"}, "makes each row a quantile"),
        ({**RUN, "measure_unit": "feet"}, "'measure_unit' says feet"),
        ({**RUN, "hs_m_era5": OBSERVED}, "--column hs_m_era5=hs_m"),
        ({**RUN, "hs_m_analysis": OBSERVED}, "--column hs_m_analysis=hs_m"),
        ({**RUN, "hs_m_obs": OBSERVED, "hs_m_gfs": 3}, "--column hs_m_gfs=hs_m"),
        ({**RUN, "level": 0.9}, "makes each row a quantile"),
        ({**RUN, "y_pred": (2.1, 2.2)}, "--column y_pred=hs_m"),
        ({**RUN, "forecast_created": RELEASE}, "is a second time"),
        ({**RUN, "band": "p90"}, "makes each row a quantile"),
        ({**RUN, "member": ("1", "spread")}, "--where member=1"),
        ({**RUN, "lead_h": 24, "number": (1, 2)}, "--where number=1"),
        ({**RUN, "lead_h": 24, "who": ("a b", "c")}, "--where 'who=a b'"),
        ({**RUN, "type": ("forecast", "observed")}, "--where type=forecast"),
        ({**RUN, "model": ("gfs", "obs")}, "--where model=gfs"),
        ({**RUN, "unit": "ft", "tp_s": 12}, "'unit' says ft, and 'hs_m' says m"),
        ({**RUN, "measure": "feet"}, "gives a unit"),
        ({**RUN, "forecast": (2.1, 2.2)}, "--column forecast=hs_m"),
        ({**RUN, "model": (2.1, 2.2)}, "--column model=hs_m"),
        ({**RUN, "hs_m_alpha": (2.1, 2.2)}, "--column hs_m_alpha=hs_m"),
    ],
)
def test_what_could_mean_two_things_names_the_column_and_the_option(columns, expected):
    assert expected in refusal(table(**columns, hs_m=HS))


def test_no_quantile_but_the_median_is_a_single_value():
    text = table(issue_time=START, lead_h=24, quantile=(0.5, 0.9), hs_m=HS)
    assert hours(text, where={"quantile": 0.5}) == TWO_DAYS[:1]
    assert hours(text, where={"quantile": 0.9}) == hours(table(**RUN, hs_m_p90=HS)) == []
    assert "holds observations" in refusal(table(**RUN, hs_m_observed=HS))


def test_a_renamed_column_takes_the_place_of_another_and_keeps_its_unit():
    text = table(**RUN, WVHT=OBSERVED, **{"Mine (cm)": (200, 250)})
    assert hours(text, columns={"mine": "hs"}) == TWO_DAYS
    assert "is in cm, and 'hs_m' is in m" in refusal(text, columns={"Mine (cm)": "hs_m"})
    assert "no column 'yours', only spot" in refusal(text, columns={"yours": "hs"})
    assert "Write --column OLD=NEW" in refusal(text, columns=["mine"])
    assert "'spot' is never peahi, only ehukai" in refusal(text, where=["spot=peahi"])


def test_a_wave_height_at_a_beach_could_be_surf_or_the_buoy_s():
    text = f"Beach,Forecast made,Forecast for,Wave height (ft)\nPipeline,{START},2024-01-16,7\n"
    said = refusal(text)
    for name, field in (("Face (ft)", "face_ft"), ("Hs (ft)", "hs_m")):
        assert f"--column 'Wave height (ft)={name}'" in said
        assert field in read(text, columns={"Wave height (ft)": name}).frame
    assert "hs_m" in read(text.replace("Beach", "Station").replace("Pipeline", "51201")).frame
    assert "could be the surf" in refusal(text.replace("Wave height (ft)", "wave_height_ft"))
    notes = read(text.replace("Wave height (ft)", "wave_height_m")).notes
    assert any("verified at the spot's buoy" in note for note in notes)


@pytest.mark.parametrize("heading", ["date", "Forecast for"])
def test_a_missing_issue_time_is_reported_before_a_date_with_no_time(heading):
    said = refusal(f"spot,Penned,{heading},face_ft\nehukai,{START},2024-01-16,7\n")
    assert "--column Penned=issue_time" in said
