"""What would become wrong truth is refused, left out or remarked on."""

from datetime import date

import openpyxl
import pytest

from tests.data.ingest.files import parse, product, refusal, rows, yearly
from tests.data.ingest.test_tables import saved

AT, LATER = "2024-01-15T18:00Z", "2024-01-15T19:00Z"


def series(heading, *cells, separator=";"):
    lines = (f"51201;2024-01-15T{hour:02}:00Z;{cell}" for hour, cell in enumerate(cells))
    return "\n".join([f"station;time;{heading}", *lines, ""]).replace(";", separator)


@pytest.mark.parametrize(
    "text",
    [
        f"spot,issue_time,valid_at,face_ft\nehukai,{AT},{LATER},33\n",
        f"spot,issue_time,valid_at,hs_m,tp_s\nehukai,{AT},{LATER},3,14\n",
        f"Beach,Time,Lead (h),Face\nPipeline,{AT},24,33\n",
        f"spot,valid_at,face_ft\nehukai,{AT},33\n",
        f"station,Init time,time,hs_m\n51201,{AT},{LATER},3\n",
        f"Beach,Issued,Time,Face\nPipeline,2024-01-14T18:00Z,{AT},33\n",
        "Beach,Time,Face\nPipeline,2099-01-15T18:00Z,33\n",
    ],
)
def test_a_forecast_is_never_an_observation(text):
    assert "`surfcast score`" in refusal(text)


def test_a_model_run_is_not_available_at_its_own_start():
    run = f"point,init_time,valid_at,hs_m\noahu-north,{AT},{LATER},3\n"
    assert "--available-at" in refusal(run)
    told = parse(run, available_at="2024-01-15T23:00Z")
    assert rows(told, "guidance", "available_at") == [("2024-01-15 23:00",)]
    issued = parse(run.replace("init_time", "issue_time"))
    assert rows(issued, "guidance", "available_at") == [("2024-01-15 18:00",)]


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("Hs (cm)", ("99", "1,050", "101.5", "9999", "-99"), [0.99, 10.5, 1.015]),
        ("Hs (cm)", ("1.050", "101,5", "1 050", "1.050,5"), [10.5, 1.015, 10.5, 10.505]),
        ("Hs (cm)", ("1,050", "99,5"), [0.0105, 0.995]),
        ("Hs", ("99 cm", "1,050 cm", "99 m", "99 ft"), [0.99, 10.5]),
        ("Hs (m)", ("1,050", "2.1", "99", "9,999"), [1.05, 2.1]),
        ("Hs (m)", ("9.999", "2.1"), [9.999, 2.1]),
    ],
)
def test_marks_and_thousands_depend_on_the_unit(heading, cells, expected):
    assert rows(parse(series(heading, *cells)), "buoys", "hs_m") == [(value,) for value in expected]


def test_what_is_doubtful_in_centimetres_is_said():
    assert "could be 1.05 or 1050 cm" in refusal(series("Hs (cm)", "1.050"))
    assert "999 cm is taken for 9.99 m" in parse(series("Hs (cm)", "999")).notes[0]


def test_99_can_be_a_speed_or_a_surf_height():
    assert rows(parse(series("Wind speed (km/h)", "99")), "winds", "speed_ms") == [(27.5,)]
    assert "no rows" in refusal(series("Wind speed (kt)", "99"))
    log = f'spot,time,Face (cm)\nehukai,{AT},99\nehukai,{LATER},"1,524"\n'
    assert rows(parse(log), "surf_reports", "low_ft") == [(3.248,), (50,)]


def test_flags_for_a_row_and_for_one_column():
    parsed = parse(series("hs_m;tp_s;QC flag", "1;9;1", "2;9;4.0E+00", "3;9;3", "4;9;Bad", "5;9;"))
    assert rows(parsed, "buoys", "hs_m") == [(1,), (3,), (5,)]
    assert parsed.dropped == {"flagged bad": 2}
    assert parsed.notes == ("1 row is kept though QC flag is 3, not good.",)

    parsed = parse(series("Hs (m);Hs_QC;Tp;Tp_qc_agg", "1;1;9;4", "2;4;10;1", "3;4;11;4"))
    assert rows(parsed, "buoys", "hs_m", "tp_s") == [(1, None), (None, 10)]
    assert parsed.dropped == {"flagged bad": 1}


def test_a_surfer_s_quality_and_a_beach_flag_are_not_quality_flags():
    parsed = parse(f"Beach,Time,Face,Quality,Flag\nPipeline,{AT},8,4,4\n")
    assert rows(parsed, "surf_reports", "low_ft") == [(8,)]
    assert parsed.notes[-1] == "Columns not read: Quality, Flag."


@pytest.mark.parametrize("mean", ["Mean period", "Average period (s)", "APD", "Tm02", "Period"])
def test_a_mean_period_is_never_the_peak_one(mean):
    both = parse(series(f"hs_m;{mean};Peak period", "1;7;14"))
    assert rows(both, "buoys", "tp_s") == [(14,)]
    assert both.notes == (f"Columns not read: {mean}.",)
    alone = parse(series(f"hs_m;{mean}", "1;7"))
    assert rows(alone, "buoys", "tp_s") == [(7 if mean == "Period" else None,)]
    assert mean in alone.notes[0]


@pytest.mark.parametrize(
    ("station", "stored", "note"),
    [
        ("1615680", "KLIH1", "Wind at the tide gauge 1615680 is stored under KLIH1."),
        ("Hilo", "ILOH1", None),
        ("1612668", "1612668", "No spot reads the winds of 1612668, so no score will use them."),
        ("51101", "51101", "No spot reads the winds of 51101, so no score will use them."),
    ],
)
def test_wind_goes_where_a_spot_reads_it_or_that_is_said(station, stored, note):
    parsed = parse(f"station,time,speed_ms\n{station},{AT},5\n")
    assert rows(parsed, "winds", "station_id") == [(stored,)]
    assert parsed.notes == ((note,) if note else ())


@pytest.mark.parametrize(
    ("name", "station"),
    [
        ("Waimea Bay", "51201"),
        ("MOKAPU POINT buoy", "51202"),
        ("Hilo", "51206"),
        ("5.1201E+04", "51201"),
        ("\uff15\uff11\uff12\uff10\uff11", "51201"),
        ("X - 098p1", "51202"),
    ],
)
def test_a_buoy_by_name(name, station):
    assert rows(parse(f"Buoy,time,hs_m\n{name},{AT},1\n"), "buoys", "station_id") == [(station,)]


def test_a_remark_is_not_a_total():
    remarks = ("Average day", "Total mess", "Mean sets", "#1 session")
    lines = [f"{remark},Pipeline,2024-01-1{day},9:30,{day}" for day, remark in enumerate(remarks)]
    totals = ["Average,,,,1.5", "Total,4 beaches,,,6", "# Clean,Pipeline,2024-01-19,9:30,9"]
    parsed = parse("\n".join(["Notes,Beach,Date,Time (HST),Face", *lines, *totals, ""]))
    assert rows(parsed, "surf_reports", "low_ft") == [(0,), (1,), (2,), (3,)]
    assert parsed.dropped == {"comment or total": 3}


def test_a_second_table_is_not_read_under_the_first_s_header():
    text = series("hs_m;tp_s", "1;9") + series("tp_s;hs_m", "9;1")
    assert "line 3: a second table starts here" in refusal(text)


def test_merged_cells_stand_in_each_of_their_rows():
    book = openpyxl.Workbook()
    log = book.create_sheet("log")
    table = [
        ("Beach", "Date", "Time (HST)", "Face"),
        ("Jaws", date(2024, 1, 15), "8:00", 20),
        (None, None, "9:00", 25),
        ("Pipeline", None, "9:30", 8),
    ]
    for row, cells in enumerate(table, 3):
        for column, value in enumerate(cells, 2):
            log.cell(row, column, value)
    log.merge_cells("B4:B5")
    log.merge_cells("C4:C6")
    assert rows(parse(saved(book)), "surf_reports", "spot", "observed_at") == [
        ("peahi", "2024-01-15 18:00"),
        ("peahi", "2024-01-15 19:00"),
        ("ehukai", "2024-01-15 19:30"),
    ]


@pytest.mark.parametrize(
    ("text", "unread"),
    [
        (yearly(("2024 01 15 18 00", 1)), "GST, APD, PRES, ATMP, WTMP, DEWP, VIS, TIDE"),
        (product(("EHUKAI", "900 AM", "2")), "DIR, PER, WIND, REMARKS"),
        (f"time,WVHT,APD\n{AT},1,7\n", "APD"),
        (f"time,Thgt,lat,lon,mystery\n{AT},1,22.3,201.7,0\n", "mystery"),
    ],
)
def test_every_reader_names_what_it_does_not_read(text, unread):
    assert parse(text, "51201.txt").notes[-1] == f"Columns not read: {unread}."
