"""Forecasts as offices issue them: for buoys, shores and periods, and with their uncertainty."""

import pandas as pd
import pytest

from surfcast.datagen.sources import detect
from surfcast.datagen.sources.options import checked_options
from surfcast.errors import InputError
from tests.data.ingest.test_forecast_tables import RUN, read, refusal, table

# 04:00 on Monday 15 January 2024 in Hawaii.
ISSUED = "2024-01-15T14:00Z"


def one_row(**columns):
    columns = {name.replace("__", " "): cell for name, cell in columns.items() if cell is not None}
    return ";".join(columns) + "\n" + ";".join(map(str, columns.values())) + "\n"


@pytest.mark.parametrize(
    ("columns", "options", "place"),
    [
        ({"station": 51201}, {}, "buoy 51201"),
        ({"buoy": "Waimea Bay"}, {}, "buoy 51201"),
        ({"location": 51101}, {}, "buoy 51101"),
        ({}, {"station": "106"}, "buoy 51201"),
        ({"shore": "North"}, {}, "north shore"),
        ({"shore": "Oahu north-facing shores"}, {}, "Oʻahu north shore"),
        ({"island": "Big Island", "shore": "W"}, {}, "Hawaiʻi west shore"),
        ({"location": "Maui South Shore"}, {}, "Maui south shore"),
        ({"spot": "Pipeline", "station": 51202, "shore": "east"}, {}, "ehukai"),
    ],
)
def test_places(columns, options, place):
    text = one_row(**columns, issue_time=ISSUED, lead_h=6, hs_m=2)
    assert read(text, **options).frame["place"].to_list() == [place]


def hawaiian_period(text, **options):
    [row] = read(text, **options).frame.to_dicts()
    ends = (
        pd.Timestamp(row[end]).tz_convert("Pacific/Honolulu") for end in ("valid_at", "valid_to")
    )
    return " to ".join(f"{end:%d %H}" for end in ends)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"valid_from": "2024-01-15T16:00Z", "valid_to": "2024-01-16T04:00Z"}, "15 06 to 15 18"),
        ({"valid_at": "2024-01-15T16:00Z", "until": "2024-01-16T04:00Z"}, "15 06 to 15 18"),
        ({"Date__(HST)": "16 Jan 2024", "start": "18:00", "end": "06:00"}, "16 18 to 17 06"),
        ({"date": "2024-01-16"}, "16 00 to 17 00"),
        ({"valid_date__(UTC)": "2024-01-16"}, "15 14 to 16 14"),
        ({"period": "Today"}, "15 06 to 15 18"),
        ({"period": "TONIGHT"}, "15 18 to 16 06"),
        ({"period": "tomorrow morning"}, "16 06 to 16 12"),
        ({"forecast_period": "Friday night"}, "19 18 to 20 06"),
        ({"date": "2024-01-17", "period": "PM", "lead_days": 2}, "17 12 to 17 18"),
    ],
)
def test_periods(columns, expected):
    text = one_row(spot="ehukai", issue_time=ISSUED, **columns, face_ft=8)
    assert hawaiian_period(text) == expected


def test_a_day_s_maximum_is_its_value_and_an_hour_s_is_not():
    day = one_row(station=51201, issue_time=ISSUED, date="2024-01-16", hs_min_m=1, hs_max_m=3)
    assert read(day).frame["hs_m"].to_list() == [3]
    assert hawaiian_period(day, time_of_day="09:00") == "16 00 to 17 00"
    assert "no forecast values" in refusal(table(**RUN, hs_max_m=3))


def test_a_date_with_a_time_of_day_is_still_an_instant():
    text = one_row(spot="ehukai", issue_time=ISSUED, date="2024-01-16", face_ft=8)
    assert "valid_to" not in read(text, time_of_day="09:00", timezone="HST").frame


def numbers(text, field="hs_m", **options):
    rows = read(text, **options).frame.to_dicts()
    return sorted(
        (row.get("statistic", "value"), row.get("level"), round(row[field], 4)) for row in rows
    )


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"hs_m_p10": 1, "hs_m_q0.9": 3}, [("quantile", 0.1, 1), ("quantile", 0.9, 3)]),
        ({"Hs__(ft)__q975": 10}, [("quantile", 0.975, 3.048)]),
        ({"hs_m": 2, "p90": 3}, [("quantile", 0.9, 3), ("value", None, 2)]),
        ({"hs_m_lo_80": 1, "hs_m_hi_80": 3}, [("quantile", 0.1, 1), ("quantile", 0.9, 3)]),
        ({"hs_m_low": 1, "hs_m_high": 3}, [("high", None, 3), ("low", None, 1)]),
        (
            {"hs_m": 2, "low": 1, "high": 3, "coverage": "90%"},
            [("high", 0.9, 3), ("low", 0.9, 1), ("value", None, 2)],
        ),
        ({"hs_m_member01": 1, "hs_m_ens2": 3}, [("member", 1, 1), ("member", 2, 3)]),
        ({"quantile_level": 0.9, "hs_m": 3}, [("quantile", 0.9, 3)]),
        ({"percentile": 90, "hs_m": 3}, [("quantile", 0.9, 3)]),
        ({"prob_hs_gt_2.5m": 0.3}, [("passing", 0.3, 2.5)]),
        ({"P(hs__>=__10__ft)__(%)": 1}, [("reaching", 0.01, 3.048)]),
        ({"hs_threshold_m": 2, "probability": "30%"}, [("reaching", 0.3, 2)]),
        (
            {"hs_m": 1, "threshold": 2, "exceedance_probability": 0.3},
            [("passing", 0.3, 2), ("value", None, 1)],
        ),
    ],
)
def test_uncertainty(columns, expected):
    assert numbers(one_row(spot="ehukai", issue_time=ISSUED, lead_h=6, **columns)) == expected


def test_ranges_of_faces_and_their_probabilities():
    run = {"spot": "ehukai", "issue_time": ISSUED, "lead_h": 6}
    ends = [("high", None, 12), ("low", None, 8)]
    assert numbers(one_row(**run, face_ft="8-12"), "face_ft") == [*ends, ("value", None, 10)]
    stated = one_row(**run, face_ft=9, low_ft=8, high_ft=12)
    assert numbers(stated, "face_ft") == [*ends, ("value", None, 9)]
    chance = one_row(**run, prob_hawaiian_over_6ft=0.2)
    assert numbers(chance, "face_ft") == [("passing", 0.2, 12)]


def test_members_as_rows_of_a_data_frame():
    frame = pd.DataFrame({"spot": "ehukai", **RUN, "member": ["a", "b"], "hs_m": [1.0, 3.0]})
    rows = read(frame.assign(lead_h=24, hs_m_p90=4.0)).frame
    assert rows["statistic"].to_list() == ["member", "member", "quantile", "quantile"]
    assert rows["level"][0] != rows["level"][1]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"spot": None, "station": "OOUH1"}, "'OOUH1' is not a buoy"),
        ({"spot": None, "shore": "Lanai north"}, "is not a shore of an island"),
        ({"spot": None}, "no spot, station or shore"),
        ({"lead_h": None, "period": "morning"}, "does not say of which day"),
        ({"lead_h": None, "date": "2024-01-16", "statistic": "mean"}, "gives a period's mean"),
        ({"lead_h": None, "date": "2024-01-16", "hs_max_m": 3}, "could each be the highest"),
        ({"valid_from": "2024-01-17T00:00Z", "valid_to": "2024-01-16T00:00Z"}, "ends before"),
        ({"quantile": 3}, "is not the level of a quantile"),
        ({"prob_hs_over_2m": 1.5}, "is not a probability"),
        ({"hs_m": None, "threshold": 2, "probability": 0.3}, "--column threshold=hs_m_threshold"),
        ({"threshold": 2, "prob_below": 0.3}, "'threshold' makes each row"),
    ],
)
def test_what_is_in_doubt_is_refused(columns, expected):
    usual = {"spot": "ehukai", "issue_time": ISSUED, "lead_h": 6, "hs_m": 2}
    assert expected in refusal(one_row(**usual | columns))


# Made-up heights, in the layout of the Weather Service's product.
PRODUCT = """\x01
000
FZHW52 PHFO {sent}
SRFHFO

Surf Zone Forecast for Hawaii
National Weather Service Honolulu HI
{issued}

.DISCUSSION...
North facing shores will be 20-30 feet at times.

HIZ006-007-009-032>035-170245-
Oahu-
{issued}

...HIGH SURF ADVISORY FOR NORTH FACING SHORES...
__________________________________________________________________
                      {titles}

Shores                  Surf                       Surf
                     {halves}                  AM     PM
__________________________________________________________________

North Facing         6-8   8-12               {third}  15-20

.TONIGHT...
Weather.....................Partly cloudy.

$$

HIZ023-026-051-170245-
Big Island Leeward-
{issued}

                      {titles}

Shores                  Surf                       Surf
                     {halves}                  AM     PM

West Facing          0-2    0-2                   3    2-4
South Facing         1-3    1-3                 1-3    1-3

$$
\x03"""
EVENING = {
    "sent": "150143",
    "issued": "343 PM HST Sun Jan 14 2024",
    "titles": "Tonight                    M.L.King Day",
    "halves": "PM     AM",
    "third": "14-18",
}
MORNING = EVENING | {
    "sent": "151825",
    "issued": "825 AM HST Mon Jan 15 2024",
    "titles": "Today                    Tuesday",
    "halves": "AM     PM",
}


def north_shore(*products):
    text = "".join(PRODUCT.format(**product) for product in products).replace("\n", "\r\n")
    frame = detect.parse_forecasts(text.encode(), checked_options()).frame
    assert set(frame["place"]) == {"Oʻahu north shore", "Hawaiʻi west shore"}
    rows = frame.filter(place="Oʻahu north shore", statistic="high").sort("issue_time", "valid_at")
    spelling = "{issue_time:%d %H:%M} {valid_at:%d %H}-{valid_to:%H} {face_ft:g}"
    return [spelling.format(**row) for row in rows.to_dicts()]


def test_the_surf_zone_forecast():
    # In UTC, the halves of a Hawaiian day begin at 16, 22, 04 and 10.
    assert north_shore(EVENING, MORNING) == [
        *("15 01:43 15 04-10 8", "15 01:43 15 10-16 12"),
        *("15 01:43 15 16-22 18", "15 01:43 15 22-04 20"),
        *("15 18:25 15 16-22 8", "15 18:25 15 22-04 12"),
        *("15 18:25 16 16-22 18", "15 18:25 16 22-04 20"),
    ]


def test_a_correction_counts_from_when_it_was_sent():
    corrected = EVENING | {"sent": "150310 CCA", "third": "10-14"}
    assert north_shore(EVENING, corrected)[2::4] == ["15 01:43 15 16-22 18", "15 03:10 15 16-22 14"]


def test_a_surf_zone_forecast_that_cannot_be_read_says_where():
    with pytest.raises(InputError, match="line 25: the row does not have 4 heights"):
        north_shore(EVENING | {"third": ""})
    with pytest.raises(InputError, match=r"issue time '1343 PM .*' does not exist"):
        north_shore(EVENING | {"issued": "1343 PM HST Wed Jan 14 2026"})
    with pytest.raises(InputError, match="no table of shores"):
        detect.parse_forecasts(b"SRFHFO\nSurf will be 8 to 12 feet.", checked_options())
    with pytest.raises(InputError, match="surfcast forecasts add"):
        detect.parse(PRODUCT.format(**EVENING).encode(), "a.txt", checked_options())


@pytest.mark.parametrize(
    ("columns", "advice"),
    [
        ({"date": "2026-01-13", "Days__ahead": 1}, "put a column issue_time in place of the lead"),
        ({"valid_date": "2026-01-13", "lead_h": 24}, "put a column issue_time in place of"),
        ({"date": "2026-01-13", "actual": 7}, "was made. Add a column named issue_time."),
        ({"date": "2026-01-13", "tally": 7, "penned": ISSUED}, "--column penned=issue_time"),
    ],
)
def test_the_advice_for_a_day_with_no_issue_time_leads_to_a_whole_day(columns, advice):
    assert advice in refusal(one_row(spot="Pipeline", face_ft=7, **columns))
    mended = one_row(spot="Pipeline", face_ft=7, date="2024-01-16", issue_time=ISSUED)
    assert hawaiian_period(mended) == "16 00 to 17 00"
