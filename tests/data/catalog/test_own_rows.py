"""Spots, stations, guidance points and aliases that a user adds."""

import math
import re
import shlex
from datetime import timedelta

import pytest
from click.testing import CliRunner

import surfcast as api
from surfcast import archive
from surfcast.cli import cli
from surfcast.data.catalog import read_catalog
from surfcast.errors import InputError
from surfcast.grading.draws import SpotData, draw, usable_year
from surfcast.grading.probes import read_coast
from tests import manual
from tests.data.ingest.test_tables import workbook
from tests.support import utc

PAGE = manual.section("data.md", "Your own spots")
[RECIPE] = manual.blocks(PAGE, "csv")
SPOT = "spot,island,lat,lon,shore_normal_deg,buoy_id\nreef,Maui,20.95,-156.35,350,51205\n"


@pytest.fixture
def add(empty_db, tmp_path):
    def add(content, db=empty_db):
        (file := tmp_path / "own.csv").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return {change.id: change for change in api.add_to_catalog(file, db=db)}

    return add


def one(db, query):
    [row] = api.query(query, db=db).rows
    return row


def test_what_is_left_out_is_assumed_and_said(add, empty_db):
    notes = add(SPOT)["reef"].notes
    assert one(empty_db, "from spots where spot = 'reef'") == (
        *("reef", "reef", "Maui", 20.95, -156.35, 350, 260, 80),
        *("51205", "KLIH1", "1615680", "maui-north", "north", None, None, None),
    )
    assert "wind_station_id is KLIH1, the nearest" in notes
    assert len(notes) == 6
    assert add(SPOT)["reef"].outcome == "unchanged"
    moved = add(SPOT.replace("-156.35", "156.35"))["reef"]
    assert moved.outcome == "replaced"
    assert any("km away, so check lat and lon" in note for note in moved.notes)


@pytest.mark.parametrize(
    "content",
    [
        "My spots\n\nSlug;Island;Latitude;Longitude;Shore normal (°);Buoy\r\n"
        "reef;maui;20,95 N;156,35 W;350;Pauwela\r\n;;;;;\r\n".encode("cp1252"),
        SPOT.replace(",", "\t").replace("-156.35", "203.65").encode("utf-16"),
        workbook(about=[["Notes"]], spots=[line.split(",") for line in SPOT.split()]),
    ],
    ids=["semicolons", "tabs", "workbook"],
)
def test_as_people_save_it(add, empty_db, content):
    add(content)
    found = one(empty_db, "select island, lat, lon, buoy_id from spots where spot = 'reef'")
    assert found == ("Maui", 20.95, -156.35, "51205")


BAD_ROWS = [
    (SPOT.replace("51205", "OOUH1"), "line 2: buoy_id 'OOUH1' is not a nearshore or offshore"),
    (SPOT.replace("20.95,-156.35", "-156.35,20.95"), "lat '-156.35' is not degrees from -90 to 90"),
    (SPOT.replace("350", "nan"), "shore_normal_deg 'nan' is not degrees"),
    (SPOT.replace("reef", "Joe's Reef"), "like joes-reef"),
    (SPOT.replace("reef", "ehukai"), "ehukai comes with SurfCast"),
    (SPOT.replace("reef", "jaws"), "already stands for the spot peahi"),
    (SPOT.replace("reef", "hard"), "reserved"),
    (SPOT.replace("reef", "thule-bay"), "reserved"),
    (SPOT.replace(",51205", ","), "has no buoy_id"),
    (SPOT.replace(",buoy_id", ""), "needs buoy_id too"),
    (SPOT + SPOT.replace("350", "340"), "line 4: reef is given twice"),
    ("station_id,kind,lat,lon\n106,nearshore,21,-158\n", "stands for the station 51201"),
    ("station_id,kind,lat,lon\n../x,nearshore,21,-158\n", "letters, digits and hyphens"),
    ("station_id,kind,lat,lon\nX1,buoy,21,-158\n", "not one of nearshore"),
    ("alias,spot\nPipe,peahi\n", "Pipe comes with SurfCast"),
    ("alias,spot\nPipe line,peahi\n", "stands for the spot ehukai"),
    ("alias,spot\nNew,peahy\n", "Did you mean 'peahi'"),
    ("alias,spot\nRed\x1b[31m,peahi\n", "one line"),
    ("alias,spot,kind\nPIPE TWO,ehukai,lifeguard\n", "has a lifeguard place already"),
]


def test_one_bad_row_is_named_and_none_goes_in(add, empty_db, tmp_path):
    state = "select revision, (select count(*) from guidance_points) from archive_info"
    before = one(empty_db, state)
    for text, expected in BAD_ROWS:
        with pytest.raises(InputError, match=re.escape(expected)):
            add(text + "point_id,lat,lon\nfar-north,23,-158\n")
    assert one(empty_db, state) == before
    with pytest.raises(InputError, match="no rows under a header"):
        add("time,hs_m\n1,2\n", db=tmp_path / "new.duckdb")
    assert not (tmp_path / "new.duckdb").exists()


@pytest.mark.slow
def test_own_rows_outlive_another_install_s_catalog(add, empty_db):
    add(RECIPE)
    # An install whose package had one more spot, lacked Peʻahi, and had Kewalos elsewhere.
    api.query(
        "insert into spots select * replace ('theirs' as spot) from spots where spot = 'canoes';"
        "insert into packaged_catalog values ('spots', 'theirs');"
        "delete from packaged_catalog where id = 'peahi';"
        "update spots set lat = 0 where spot in ('peahi', 'kewalos');"
        "update archive_info set catalog_fingerprint = 'theirs'",
        db=empty_db,
        write=True,
    )
    with archive.reading(empty_db) as connection:
        catalog = read_catalog(connection)
    lats = {spot["spot"]: spot["lat"] for spot in catalog.spots}
    assert len(catalog.spots) == len(lats) == 68
    assert (lats["army-beach"], lats["peahi"], lats["kewalos"]) == (21.582, 0, 21.293046)
    assert catalog.find_spot("mokuleia army beach") == "army-beach"
    assert catalog.find_station("mokuleia1") == "MOKULEIA1"


def test_a_spot_inserted_in_sql_is_known(hand_db, tmp_path):
    insert = "insert into spots select * replace ('copy' as spot) from spots where spot = 'ehukai'"
    api.query(insert, db=hand_db, write=True)
    given = {"issue_time": "2024-06-15T00:00Z", "db": hand_db}
    api.write_inputs(tmp_path / "in", spot="copy", **given)
    assert (tmp_path / "in/spots.parquet").exists()
    with pytest.raises(InputError, match="Did you mean 'copy'"):
        api.write_inputs(tmp_path / "other", spot="copyy", **given)


def test_no_probe_moves(add, empty_db):
    def probed():
        with archive.reading(empty_db) as connection:
            return read_coast(connection).spots

    before = probed()
    add(RECIPE + "alias,spot,kind\nJAWS TOWER,peahi,lifeguard\n")
    assert probed() == before


def test_no_packaged_spot_s_draw_moves():
    def spot(buoy, is_own=False):
        return SpotData(buoy, {"forecast": frozenset(range(500))}, range(700), True, is_own)

    packaged = {name: spot(name) for name in "bcdefg"}
    both = {"a": spot("a", is_own=True)} | packaged
    assert draw(both, "c", "0") == draw(packaged, "c", "0")
    assert "a" in draw(both, "a", "0")[0]
    assert usable_year(both).spots == list("bcdefg")
    assert usable_year({"a": both["a"], "b": SpotData("b", {}, [], False)}).spots == ["a", "b"]


def test_a_row_can_be_removed_until_something_needs_it(add, empty_db):
    add(RECIPE)
    for id, expected in [("MOKULEIA1", "still in spots"), ("ehukai", "not among the rows")]:
        with pytest.raises(InputError, match=expected):
            api.remove_from_catalog(id, db=empty_db)
    api.remove_from_catalog("mokuleia1", "army-beach", db=empty_db)
    counts = (f"(select count(*) from {table})" for table in ("spots", "stations", "spot_aliases"))
    assert one(empty_db, f"select {', '.join(counts)}") == (66, 29, 67)


@pytest.mark.slow
def test_the_recipe_adds_a_break_and_its_buoy_and_grades_it(tmp_path, monkeypatch):
    def series(scale, header="", last_cell=""):
        hours = ((utc("2024-01-01") + timedelta(hours=hour), hour) for hour in range(40 * 24))
        rows = (f"{at:%FT%TZ},{scale * (2 + math.sin(hour / 30)):.2f},14,330" for at, hour in hours)
        lines = [f"time,hs_m,tp_s,dir_deg{header}", *(row + last_cell for row in rows)]
        return "\n".join(lines) + "\n"

    (tmp_path / "my-break.csv").write_text(RECIPE)
    (tmp_path / "my-buoy.csv").write_text(series(0.7))
    (tmp_path / "guidance.csv").write_text(series(1, ",point_id", ",oahu-north"))
    monkeypatch.chdir(tmp_path)
    for line in manual.blocks(PAGE, "sh")[0].splitlines():
        done = CliRunner().invoke(cli, shlex.split(line)[1:], catch_exceptions=False)
        assert done.exit_code == 0, (line, done.output)
    db = tmp_path / "surfcast.duckdb"
    assert one(db, "select software, task from grades") == (1, "train_army-beach_q1")
    # Ten issue times, of which those near the record's end have fewer than 120 hours after them.
    assert 1000 < one(db, "select pairs from grade_channels where channel = 'hs'")[0] <= 1200
    assert "Army Beach" in (tmp_path / "army-beach.html").read_text()
