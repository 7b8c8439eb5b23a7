import io
from datetime import date, time

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.data.ingest.files import parse, refusal, rows
from tests.support import utc

HEADER = "station_id,observed_at,hs_m,tp_s,dir_deg"
ROW = "51201,2024-01-15T18:30:00Z,1.524,14.5,315"
BUOY = [("51201", "2024-01-15 18:30", "2024-01-15 18:30", 1.524, 14.5, 315)]


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}\n{ROW}",
        f"\ufeff{HEADER.upper()}\r\n\r\n{ROW}\r\n,,,,\r\n",
        f"{HEADER}\n{ROW}\n".replace(",", ";").replace(".", ","),
        f"{HEADER}\n{ROW}\n".replace(",", "\t").encode("utf-16"),
        f"{HEADER}\n{ROW}\n".replace(",", "   "),
        f'Waimea, "winter"\nExported 2024\n\n{HEADER}\n{ROW}\n{HEADER}\nTotal,,1.524,,\n# end\n',
        f'{HEADER},notes\n"51,201",2024-01-15T18:30:00Z,"1,524",14.5,315,"two\nlines"\n',
        "Buoy,Time,Hs,Tp,Dp\n,HST,ft,s,deg\ncdip106,2024-01-15 08:30,5,14.5,315\n",
        "Station,Date,Time (UTC),Wave Height,Period,Direction\n106,1/15/24,6:30 PM,5 ft,14.5s,NW\n",
        "Buoy,Year,Month,Day,Hour (UTC),Min,Height (ft),Tp,Dir (°)\n"
        "51201.0,2024,1,15,18,30,5,14.5,315°\n".encode("cp1252"),
    ],
)
def test_spellings_of_one_buoy_record(content):
    assert rows(parse(content), "buoys") == BUOY


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("2024-01-05 08:30:00-10:00", {"timezone": "Asia/Tokyo"}),
        ("2024-01-05T18:30:00.000+0000", {}),
        ("2024-01-05 08:30", {"timezone": "Pacific/Honolulu"}),
        ("2024/01/05 10:30", {"timezone": "america/los_angeles"}),
        ("Fri, 05 Jan 2024 18:30:00 GMT", {}),
        ("January 5th, 2024 at 8:30 a.m. HST", {}),
        ("5-Jan-24 8:30AM", {"timezone": "-10"}),
        ("8:30 AM 5 January 2024 HST", {}),
        ("05.01.2024 18.30 UTC", {"date_order": "dmy"}),
        ("1/5/2024 0830", {"date_order": "mdy", "timezone": "HST"}),
        ("20240105T183000Z", {}),
        ("202401051830", {"timezone": "UTC"}),
        ("1704479400", {}),
        ("1704479400000", {}),
        ("45296.7708333333", {"timezone": "UTC"}),
        ("2024-01-05", {"timezone": "HST", "time_of_day": "8:30 am"}),
    ],
)
def test_spellings_of_one_instant(text, options):
    parsed = parse(f"spot;observed_at;low_ft;high_ft\nehukai;{text};1;2\n", **options)
    assert parsed.tables["surf_reports"]["observed_at"].to_pylist() == [utc("2024-01-05T18:30")]


def test_one_unambiguous_date_settles_the_order_of_the_rest():
    parsed = parse("spot,time,face\nehukai,03/04/2024 9:00Z,1\nehukai,13/04/2024 9:00Z,1\n")
    assert rows(parsed, "surf_reports", "observed_at")[0] == ("2024-04-03 09:00",)


def log(height, spot="Pipeline", heading="Face"):
    return f"Beach;Time;{heading}\n{spot};2024-01-15T18:30Z;{height}\n"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        *((log(cell), {}, (8, 10)) for cell in ("8-10 ft", "8 to 10", "8–10", "8' - 10'", "8-10+")),
        (log("8-10 occ. 12"), {}, (8, 10)),
        (log("6+"), {}, (6, 6)),
        (log("Flat"), {}, (0, 0)),
        (log("<1"), {}, (0, 1)),
        (log("1,5-2,5"), {}, (1.5, 2.5)),
        (log("10-8"), {}, (10, 8)),
        (log("1.524 m"), {}, (5, 5)),
        (log("4-5", heading="Surf"), {"scale": "hawaiian"}, (8, 10)),
        (log("4-5", heading="Height (Hawaiian scale)"), {}, (8, 10)),
        (log("4-5 ft Hawaiian", heading="Surf"), {}, (8, 10)),
        (log("4-5;Hawaiian", heading="Surf;Scale"), {}, (8, 10)),
        (log("4;5", heading="low_ft;high_ft"), {"scale": "hawaiian"}, (8, 10)),
        (log("8-10;", heading="low_ft;high_ft"), {}, (8, 10)),
        (log("10-Aug"), {"ranges_from_dates": True}, (8, 10)),
        (log("8-Oct"), {"ranges_from_dates": True}, (8, 10)),
    ],
)
def test_surf_heights(text, options, expected):
    assert rows(parse(text, **options), "surf_reports", "low_ft", "high_ft") == [expected]


@pytest.mark.parametrize(
    ("name", "spot"),
    [
        *((name, "hookipa") for name in ("Hoʻokipa", "Ho'okipa", "HOOKIPA", "Ho‘okipa")),
        *((name, "makaha") for name in ("Mākaha", "Ma\u0304kaha")),
        *((name, "peahi") for name in ("Jaws", "Peʻahi", "Peʻahi (Jaws)")),
        ("Sunset Beach", "sunset-beach"),
    ],
)
def test_spot_names(name, spot):
    assert rows(parse(log(3, name)), "surf_reports", "spot") == [(spot,)]


def test_an_unknown_spot_is_counted_and_named():
    parsed = parse(log(3) + "Hookippa;2024-01-15T18:30Z;4\n")
    assert parsed.dropped == {"uncatalogued spot": 1}
    assert parsed.notes == (
        "Not in the catalog: Hookippa (from line 3). Did you mean 'hookipa'?",
        "Spots are stored under their ids: Pipeline as ehukai.",
    )


def test_one_refusal_asks_for_the_scale_the_order_of_dates_and_the_zone():
    said = refusal("when,where,height,notes\n01/02/2024 10:00,Waikiki,2-3,fun\n")
    assert all(option in said for option in ("--scale", "--date-order", "--timezone"))


def test_spots_under_an_unknown_heading_are_never_filed_under_one_spot():
    text = "time,surfed,height\n2024-01-15T18:30Z,Waikiki,2-3\n2024-01-16T18:30Z,Pipeline,4\n"
    for options in ({}, {"spot": "Pipeline"}):
        assert "--column surfed=spot" in refusal(text, scale="face", **options)
    assert parse(text.replace("Waikiki", "ehukai"), scale="face", spot="Pipeline").rows_kept == 2


def test_a_range_of_heights_points_to_surf_and_part_of_a_name_to_its_station():
    assert "--column height=surf" in refusal("time,height\n2024-01-15T18:30Z,2-3\n")
    assert "Did you mean 51201" in refusal("time,hs_m\n2024-01-15T18:30Z,2\n", station="Waimea")


def at(*times):
    return "\n".join([HEADER, *(ROW.replace("2024-01-15T18:30:00Z", time) for time in times), ""])


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [
        (at("2024-01-15T18:00Z", "2024-01-15 19:00"), 3, "no time zone. Add --timezone"),
        (at("03/04/2024 9:00Z"), 2, "4 March 2024 or 3 April 2024. Add --date-order dmy or mdy"),
        (at("13/04/2024 9:00Z", "04/13/2024 9:00Z"), 3, "order of day and month"),
        (at("2024-01-15"), 2, "--time-of-day"),
        (at("2024-02-30T00:00Z"), 2, "is not a date and time"),
        (at("0224-01-15T00:00:00Z"), 2, "Correct the year"),
        (at("2024-11-03 01:30 America/New_York"), 2, "daylight saving"),
        (at(""), 2, "no date and time"),
        (log("10-Aug"), 2, "Add --ranges-from-dates to read it as 8-10"),
        (log("45514"), 2, "Add --ranges-from-dates to read it as 8-10"),
        (log("2015-10-01"), 2, "type the range again"),
        (log("head high"), 2, "is not a surf height"),
        (log("4-5", heading="Surf"), 2, "--scale face or --scale hawaiian"),
        ("Hawaiian scale\n" + log("4;5", heading="low_ft;high_ft"), 3, "--scale"),
        (f"{HEADER.replace('hs_m', 'Hs')}\n{ROW}\n", 2, "has no unit. Add --units"),
        (f"{HEADER.replace('dir_deg', 'dir (towards)')}\n{ROW}\n", 1, "marked 'towards'"),
        (f"{HEADER},hs_m\n{ROW},2\n", 1, "the same thing"),
        (f"{HEADER}\n{ROW.replace('.', ',')}\n", 2, "7 cells where the header has 5"),
        (f'{HEADER},notes\n{ROW},"big\n{ROW},small\n', 2, "quote is never closed"),
        (f"{HEADER}\n{ROW}\n{ROW[:30]}", 3, "cut short"),
        (f"{HEADER}\n\n{ROW.replace('1.524', 'inf')}\n", 3, "is not a height"),
    ],
)
def test_what_is_ambiguous_or_wrong_names_the_file_line_and_fix(text, line, expected):
    message = refusal(text, "my.csv")
    assert message.startswith(f"my.csv, line {line}: ")
    assert expected in message


def test_winds_guidance_and_tides():
    winds = parse("station,time,Wind Speed (knots),dir\noouh1,2024-01-15T18:00Z,10,99\n")
    assert rows(winds, "winds", "station_id", "speed_ms", "dir_deg") == [("OOUH1", 5.1444, 99)]
    guidance = "point_id,valid_at,hs_m,swell_tp_s\noahu-north,2024-01-15T18:00Z,2,15\n"
    assert rows(parse(guidance), "guidance", "available_at", "hs_m", "swell_tp_s") == [
        (None, 2, 15)
    ]
    run = parse(guidance, available_at="2024-01-15T05:00Z")
    assert rows(run, "guidance", "available_at") == [("2024-01-15 05:00",)]
    tides = parse("station_id,valid_at,height_m\n1612340,2024-01-15T18:00Z,-0.1\n")
    assert rows(tides, "tides") == [("1612340", "2024-01-15 18:00", -0.1)]
    noaa = "Date Time, Prediction\n2024-01-15 18:00,1\n"
    assert "--datum" in refusal(noaa, "1612340.csv", timezone="UTC", units="ft")


def test_parquet_with_a_numeric_id_single_precision_and_a_local_zone():
    table = pa.table(
        {
            "station_id": [51201],
            "observed_at": pa.array([utc("2024-01-15T18:30")], pa.timestamp("ns", "US/Hawaii")),
            "hs_m": pa.array([1.524], pa.float32()),
            "tp_s": [14.5],
            "dir_deg": [315],
        }
    )
    pq.write_table(table, file := io.BytesIO())
    assert rows(parse(file.getvalue()), "buoys") == BUOY
    assert "truncated" in refusal(file.getvalue()[:-20])
    naive = table.set_column(1, "observed_at", table["observed_at"].cast(pa.timestamp("us")))
    pq.write_table(naive, file := io.BytesIO())
    assert "--timezone" in refusal(file.getvalue())


def test_an_export_of_synthetic_data_cannot_pass_for_real():
    table = pa.table({"time": ["2024-01-15T18:30Z"], "hs_m": [1.0]})
    pq.write_table(
        table.replace_schema_metadata({"surfcast.data": "synthetic"}), file := io.BytesIO()
    )
    assert "synthetic" in refusal(file.getvalue(), station="51201")


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    return saved(book)


def test_a_workbook():
    top = [[], ["My log"], ["Spot", "Date", "Time (HST)", "Face"]]
    good = [*top, ["Jaws", date(2024, 1, 15), time(8, 30), "20-30"]]
    bad = [*top, ["Jaws", date(2024, 1, 15), time(8, 30), date(2024, 8, 10)]]
    expected = [("peahi", "2024-01-15 18:30", "2024-01-15 18:30", 20, 30)]
    assert rows(parse(workbook(about=[["Notes"]], log=good)), "surf_reports") == expected
    both = workbook(good=good, bad=bad)
    assert "--sheet" in refusal(both)
    assert "line 4: Face '2024-08-10 00:00:00' is a date" in refusal(both, sheet="bad")
    assert "damaged" in refusal(both[:-100])


def test_a_workbook_with_one_far_cell_is_refused_before_it_is_read():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "spot", 1
    assert "spans over" in refusal(saved(book))
