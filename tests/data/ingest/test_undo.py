"""Dry runs, corrected options and undo."""

import json

import pytest
from click.testing import CliRunner

from surfcast import archive
from surfcast.cli import cli
from surfcast.contract import DATA_TABLES
from surfcast.data import loading
from surfcast.data.hindsight import hindsight
from surfcast.data.ingest import ingest
from surfcast.data.undo import undo
from surfcast.errors import InputError
from tests.data.ingest.files import product, yearly
from tests.data.ingest.test_ingest import NOON, ONE, query
from tests.data.ingest.test_tables import workbook

REPORTS = "select strftime(observed_at, '%H:%M'), low_ft from surf_reports order by all"


def state(db):
    tables = (*DATA_TABLES, "source_files", "ingests", "ingest_steps", "displaced_rows")
    digests = (f"(select [count(*), sum(hash(held))] from {name} as held)" for name in tables)
    return query(db, f"select data_kind, {', '.join(digests)} from archive_info")


def log(*times_and_heights):
    return "Beach,Time,Face\n" + "".join(f"Pipe,2024-01-15 {pair}\n" for pair in times_and_heights)


def run(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)))
    assert result.exit_code == 0, result.exception
    return result


@pytest.mark.slow
def test_undo_takes_back_rows_computed_tides_and_hindsight_in_turn(empty_db, write):
    states = [state(empty_db)]
    ingest(write("51101.txt", yearly((NOON, 1), (ONE, 2))), db=empty_db)
    states.append(state(empty_db))
    hindsight(empty_db)
    states.append(state(empty_db))
    ingest(write("51101.txt", yearly((NOON, 3))), db=empty_db)
    states.append(state(empty_db))
    hindsight(empty_db)
    assert query(empty_db, "select distinct hs_m from guidance order by 1") == [(2,), (3,)]
    for command in ("hindsight", "ingest", "hindsight", "ingest"):
        assert undo(empty_db).command == command
        assert state(empty_db) == states.pop()
    with pytest.raises(InputError, match="no ingest to undo"):
        undo(empty_db)


def test_a_replaced_report_is_named_and_comes_back(empty_db, write, no_tides):
    ingest(write("omr.txt", product(("EHUKAI", "900 AM", "0-1"))), db=empty_db)
    mine = write("log.csv", log("9:00,33", "10:00,4"))
    said = json.loads(run("ingest", mine, "--timezone=HST", "--json", "--db", empty_db).stdout)
    assert (
        "It changes 1 row of surf_reports that came from omrhfo, ehukai at 2024-01-15T19:00:00Z: "
        "low_ft from 0 to 33, high_ft from 1 to 33."
    ) in said["files"][0]["notes"]
    revision = "select revision from archive_info"
    [(before,)] = query(empty_db, revision)

    assert "Would take back" in run("undo", "--dry-run", "--db", empty_db).stdout
    done = json.loads(run("undo", "--json", "--db", empty_db).stdout)
    assert (done["removed"], done["restored"]) == ({"surf_reports": 1}, {"surf_reports": 1})
    assert query(empty_db, "select high_ft, source from surf_reports") == [(1, "omrhfo")]
    assert query(empty_db, revision) == [(before + 1,)]


@pytest.mark.slow
def test_a_dry_run_reports_as_the_ingest_would_and_touches_nothing(empty_db, write, no_tides):
    ingest(write("a.csv", log("9:00,1")), db=empty_db, timezone="HST")
    mine, held = write("b.csv", log("9:00,2", "10:00,4-6")), empty_db.read_bytes()
    shown = run("ingest", mine, "--timezone=HST", "--dry-run", "--db", empty_db).stdout
    assert "ehukai 2024-01-15T20:00:00Z 2024-01-15T20:00:00Z 4 6" in " ".join(shown.split())
    assert "surf_reports 1 1 0 0" in " ".join(shown.split())
    rehearsed = ingest(mine, db=empty_db, timezone="HST", dry_run=True)
    assert empty_db.read_bytes() == held
    assert rehearsed.files == ingest(mine, db=empty_db, timezone="HST").files


@pytest.mark.slow
def test_a_dry_run_makes_no_archive(tmp_path, write):
    assert ingest(write("51201.txt", yearly((NOON, 1))), db=tmp_path / "a", dry_run=True).changed
    assert [file.name for file in tmp_path.iterdir()] == ["51201.txt"]


@pytest.mark.slow
def test_corrected_options_withdraw_the_earlier_rows_and_no_others(empty_db, write, no_tides):
    ingest(write("before.csv", log("9:00Z,1")), db=empty_db)
    mine = write("log.csv", log("9:00,5", "10:00,6", "11:00,7"))
    ingest(mine, db=empty_db, timezone="UTC")
    ingest(write("after.csv", log("10:00Z,2")), db=empty_db)
    wrong = state(empty_db)

    (report,) = ingest(mine, db=empty_db, timezone="HST").files
    others = [("09:00", 1), ("10:00", 2)]
    assert query(empty_db, REPORTS) == [*others, ("19:00", 5), ("20:00", 6), ("21:00", 7)]
    assert report.withdrawn == {"surf_reports": 2}
    assert "ingested with --timezone UTC" in report.notes[-1]

    ingest(mine, db=empty_db, timezone="-05:00")
    assert query(empty_db, REPORTS) == [*others, ("14:00", 5), ("15:00", 6), ("16:00", 7)]
    undo(empty_db)
    undo(empty_db)
    assert state(empty_db) == wrong


def test_a_withdrawn_row_does_not_come_back_with_the_one_that_replaced_it(
    empty_db, write, no_tides
):
    files = [write(f"{height}.csv", log(f"9:00,{height}")) for height in (1, 2)]
    for zone in ("UTC", "HST"):
        ingest(*files, db=empty_db, timezone=zone)
    assert query(empty_db, REPORTS) == [("19:00", 2)]


@pytest.mark.slow
def test_a_wrong_station_is_corrected_but_a_copy_is_another_station_s(empty_db, write, no_tides):
    stations = "select station_id from buoys order by 1"
    for station in ("51201", "51202"):
        ingest(write("a.txt", yearly((NOON, 1))), db=empty_db, station=station)
    assert query(empty_db, stations) == [("51202",)]
    ingest(write("b.txt", yearly((NOON, 1))), db=empty_db, station="51205")
    assert query(empty_db, stations) == [("51202",), ("51205",)]


def test_another_sheet_or_an_idle_option_withdraws_nothing(empty_db, tmp_path, no_tides):
    sheets = {
        beach: [["Spot", "Time", "Face"], [beach, "2024-01-15T18:00Z", 3]]
        for beach in ("Jaws", "Pipe")
    }
    (book := tmp_path / "log.xlsx").write_bytes(workbook(**sheets))
    for sheet in sheets:
        ingest(book, db=empty_db, sheet=sheet)
    assert not ingest(book, db=empty_db, sheet="Jaws", timezone="HST").changed
    assert query(empty_db, "select count(*) from surf_reports") == [(2,)]


def test_rows_from_before_the_journal_are_said_to_stay(empty_db, write, no_tides):
    ingest(mine := write("log.csv", log("9:00,5")), db=empty_db, timezone="UTC")
    with archive.writing(empty_db) as connection:
        connection.execute(
            "delete from ingests; delete from ingest_steps; delete from written_rows"
        )
    (report,) = ingest(mine, db=empty_db, timezone="HST").files
    assert "are still there" in report.notes[-1]


@pytest.mark.slow
def test_one_undo_covers_an_ingest_of_many_transactions(empty_db, write, monkeypatch, no_tides):
    monkeypatch.setattr(loading, "ROWS_PER_TRANSACTION", 1)
    before = state(empty_db)
    ingest(*(write(f"51201-{hs}.txt", yearly((NOON, hs))) for hs in (1, 2, 3)), db=empty_db)
    assert undo(empty_db).removed == {"buoys": 1}
    assert state(empty_db) == before
