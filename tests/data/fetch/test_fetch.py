"""From the services to the archive."""

import hashlib
import json
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from click.testing import CliRunner

from surfcast import archive
from surfcast.cli import cli
from surfcast.data import loading
from surfcast.data.fetch import estimate_fetch
from surfcast.errors import InputError, SurfCastError
from tests.data.fetch.services import DAY, ERROR_PAGE, HOUR, Reply
from tests.data.ingest.files import framed, product, realtime, yearly
from tests.support import surfcast, utc

YEARLY = "data/historical/stdmet/51201h2019.txt.gz"


def query(db, text):
    with archive.reading(Path(db)) as connection:
        return connection.execute(text).fetchall()


def contents(db):
    tables = ("buoys", "winds", "surf_reports", "guidance", "tides")
    files = "select * exclude (ingested_at, file_number) from source_files"
    digest = "select count(*), sum(hash(held)) from ({}) as held"
    queries = [*(f"from {table}" for table in tables), files]
    with archive.reading(Path(db)) as connection:
        return [connection.execute(digest.format(sql)).fetchall() for sql in queries]


def heights(db):
    rows = query(db, "select strftime(observed_at, '%Y-%m-%d'), hs_m from buoys order by 1")
    return dict(rows)


@pytest.fixture
def stocked(services):
    """It is 24 March 2021, and PacIOOS has no run for the 22nd."""
    services.add_ndbc(YEARLY, yearly(("2019 01 15 18 00", 1.5)))
    services.add_ndbc("data/stdmet/Jan/5120112021.txt.gz", yearly(("2021 01 15 18 00", 2.5)))
    services.add_ndbc("data/stdmet/Feb/51201.txt", yearly(("2021 02 15 18 00", 3.5)))
    services.add_ndbc("data/realtime2/51201.txt", realtime(("2021 03 20 18 00", 4.5, 14)))
    services.product_days = [utc("2021-01-15"), utc("2021-01-31"), utc("2021-03-01")]
    services.runs = [utc("2020-06-01"), utc("2021-03-20"), utc("2021-03-21")]
    return services


def run_cli(services, db, *arguments):
    mirrors = [f"--mirror={name}={url}" for name, url in services.mirrors.items()]
    return CliRunner().invoke(cli, ["fetch", "--db", str(db), *mirrors, *arguments])


@pytest.mark.slow
def test_a_whole_fetch_then_again_then_offline(stocked, fetch, empty_db, tmp_path):
    db = tmp_path / "new.duckdb"
    report = fetch(db=db)
    assert report.complete
    assert heights(db) == {"2021-01-15": 2.5, "2021-02-15": 3.5, "2021-03-20": 4.5}
    assert query(db, "select count(*), min(low_ft), max(high_ft) from surf_reports") == [(3, 4, 6)]
    runs = "select source, count(*), min(available_at), max(available_at), avg(dir_deg)"
    assert query(db, f"{runs} from guidance group by all order by all") == [
        # The four cycles of the 23rd, for 12 points and 6 hours, turned from going-to.
        ("gfs-wave", 4 * 12 * 6, utc("2021-03-23T05"), utc("2021-03-23T23"), 315),
        ("pacioos-ncss", 2 * 12 * 3, utc("2021-03-21"), utc("2021-03-22"), 310),
    ]
    path = "data/stdmet/Jan/5120112021.txt.gz"
    recorded = "select origin, sha256, rows_read, rows_kept from source_files"
    assert query(db, f"{recorded} where origin like '%Jan%'") == [
        (
            f"{stocked.mirrors['ndbc']}/{path}",
            hashlib.sha256(stocked.ndbc_files[path]).hexdigest(),
            *(1, 1),
        )
    ]
    numbers = query(db, "select file_number from source_files order by all")
    assert numbers == [(number,) for number in range(1, 3 + 2 + 24 + 20 + 1)]
    lifeguards = report.sources[1]
    assert (lifeguards.downloaded, lifeguards.absent) == (2, 1)
    assert (lifeguards.rows_read, lifeguards.dropped) == (6, {"no report": 3})

    before = contents(db), query(db, "select revision from archive_info")
    assert not any(source.rows_read for source in fetch(db=db).sources)
    assert (contents(db), query(db, "select revision from archive_info")) == before

    stocked.recover()
    assert fetch(db=empty_db, offline=True).complete
    assert contents(empty_db) == before[0]
    assert not stocked.asked


@pytest.mark.usefixtures("no_tides")
def test_a_finished_year_is_asked_for_once(stocked, fetch):
    (first,) = fetch("ndbc", 2019).sources
    assert (first.downloaded, first.absent, len(stocked.asked)) == (1, 21, 22)
    (second,) = fetch("ndbc", 2019).sources
    assert (second.cached, second.absent, len(stocked.asked)) == (1, 21, 22)


@pytest.mark.slow
@pytest.mark.usefixtures("no_tides")
def test_404s_from_a_service_that_has_nothing_settle_nothing(services, fetch, empty_db):
    assert not fetch("ndbc", 2019).complete
    services.add_ndbc(YEARLY, yearly(("2019 01 15 18 00", 1.5)))
    assert fetch("ndbc", 2019).complete
    assert heights(empty_db) == {"2019-01-15": 1.5}


@pytest.mark.slow
@pytest.mark.usefixtures("no_tides")
def test_the_current_month_is_not_final(stocked, fetch, clock, empty_db):
    fetch("lifeguards")
    stocked.recover()
    stocked.product_days.append(utc("2021-03-28"))
    clock.time = utc("2021-04-20")
    fetch("lifeguards")
    assert [path.split("sdate=")[1][:7] for _, path in stocked.asked] == ["2021-03", "2021-04"]
    assert query(empty_db, "select count(*) from surf_reports") == [(4,)]


@pytest.mark.slow
@pytest.mark.usefixtures("no_tides")
def test_the_current_year_gives_way_to_its_yearly_file(stocked, fetch, clock, empty_db):
    fetch("ndbc")
    clock.time = utc("2023-02-01")
    stocked.add_ndbc(YEARLY.replace("2019", "2021"), yearly(("2021 03 20 18 00", 4.44)))
    stocked.recover()
    fetch("ndbc")
    assert heights(empty_db)["2021-03-20"] == 4.44
    assert len(stocked.asked) == 22


@pytest.mark.slow
@pytest.mark.usefixtures("no_tides")
def test_october_to_december_are_lettered(services, fetch, clock, empty_db):
    clock.time = utc("2021-06-01")
    services.add_ndbc("data/stdmet/Dec/oouh1c2020.txt.gz", yearly(("2020 12 15 18 00", 1.0)))
    fetch("ndbc", 2020)
    assert query(empty_db, "select station_id from buoys") == [("OOUH1",)]
    assert not services.times_asked("realtime")


@pytest.mark.slow
def test_an_older_copy_stands_in_but_the_failure_is_reported(stocked, fetch, empty_db, tmp_path):
    fetch("lifeguards")
    stocked.fail(".", ERROR_PAGE)
    (report,) = fetch("lifeguards", db=tmp_path / "new.duckdb").sources
    assert list(report.missing) == ["2021-03.txt"]
    assert contents(tmp_path / "new.duckdb") == contents(empty_db)


@pytest.mark.parametrize("damage", ["file", "index"])
@pytest.mark.slow
@pytest.mark.usefixtures("no_tides")
def test_a_damaged_cache_is_mended(stocked, fetch, tmp_path, damage):
    folder = fetch("lifeguards").cache / "lifeguards"
    if damage == "file":
        shutil.copy(folder / "2021-03.txt.gz", folder / "2021-01.txt.gz")
    else:
        (folder / "index.jsonl").write_text('{"name": "2021-01.txt", "ur')
    assert "2021-01.txt" in fetch("lifeguards", offline=True).sources[0].missing
    fetch("lifeguards")
    assert fetch("lifeguards", offline=True).complete


@pytest.mark.slow
def test_an_interrupted_fetch_resumes(stocked, fetch, empty_db, tmp_path, monkeypatch):
    def interrupt(source, done, total):
        if done == 16:
            raise KeyboardInterrupt

    whole = shutil.copy(empty_db, tmp_path / "whole.duckdb")
    monkeypatch.setattr(loading, "RUN_ROWS_PER_TRANSACTION", 30)
    with pytest.raises(KeyboardInterrupt):
        fetch("pacioos", progress=interrupt)
    assert query(empty_db, "select count(*) from guidance") == [(30,)]
    (report,) = fetch("pacioos").sources
    assert report.cached >= 15
    assert report.rows_kept == 72 - 30
    fetch("pacioos", db=whole, cache=tmp_path / "other")
    assert contents(empty_db) == contents(whole)


@pytest.mark.slow
@pytest.mark.usefixtures("no_tides")
def test_runs_share_a_transaction_and_downloads_hold_no_lock(stocked, fetch, empty_db):
    held, ((revision,),) = [], query(empty_db, "select revision from archive_info")

    def look(*_):
        held.append(query(empty_db, "from guidance limit 1"))

    fetch("gfs-wave", spots="ehukai", progress=look)
    assert held == [[]] * 8
    assert query(empty_db, "select revision from archive_info") == [(revision + 1,)]
    assert query(empty_db, "select min(available_at) from guidance") == [(utc("2021-03-22T05"),)]
    assert not stocked.times_asked(r"gfs\.20210(1|2|3[01]|32[01])")


@pytest.mark.slow
@pytest.mark.usefixtures("no_tides")
def test_a_flat_run_is_left_out_and_bulletins_fill_in(stocked, fetch, empty_db):
    stocked.runs.append(utc("2021-03-22"))
    stocked.flat_runs.append(utc("2021-03-20"))
    pacioos, gfs_wave = fetch("pacioos,gfs-wave", spots="ehukai").sources
    assert pacioos.complete
    assert ["flat sea" in reason for reason in pacioos.empty.values()] == [True]
    days = "select distinct source, day(available_at) from guidance order by all"
    assert query(empty_db, days) == [("gfs-wave", 22), ("pacioos-ncss", 22), ("pacioos-ncss", 23)]
    assert gfs_wave.downloaded == 4


@pytest.mark.slow
@pytest.mark.usefixtures("no_tides")
def test_of_two_runs_with_one_first_step_the_later_wins(stocked, fetch, empty_db):
    def a_day_early(reply):
        return Reply(reply.body.replace("03-21T", "03-20T").replace(",2.0,", ",2.2,"))

    stocked.fail("RUN_2021-03-21", a_day_early)
    stocked.fail(
        "catalog", lambda reply: Reply(reply.body.replace("<end>2021-03-21", "<end>2021-03-20"))
    )
    fetch("pacioos", spots="ehukai")
    assert query(empty_db, "select hs_m, count(*) from guidance group by all") == [(2.2, 3)]


@pytest.mark.usefixtures("no_tides")
@pytest.mark.slow
def test_hindsight_keeps_only_the_times_asked_for(services, fetch, empty_db):
    # Both ends of 2020 lie in gaps, and snap to the years on either side.
    times = ("2019-12-31T23", "2020-01-01T05", "2020-06-01T00", "2021-01-01T00")
    services.erddap_axis = list(map(utc, times))
    erddap, open_meteo = fetch("erddap,open-meteo", 2020, guidance="hindsight").sources
    assert (erddap.dropped, open_meteo.dropped) == ({"time not asked for": 24}, {"no values": 12})
    rows = query(empty_db, "select valid_at, source, hs_m, available_at from guidance")
    assert Counter(rows) == {
        (utc("2020-01-01T00"), "open-meteo", 1.0, None): 12,
        (utc("2020-01-01T01"), "open-meteo", 1.0, None): 12,
        (utc("2020-01-01T05"), "pacioos-erddap", 1.5, None): 12,
        (utc("2020-06-01T00"), "pacioos-erddap", 1.5, None): 12,
    }


@pytest.mark.parametrize("year", [2011, 2021])
@pytest.mark.slow
@pytest.mark.usefixtures("no_tides")
def test_hindsight_stays_inside_the_time_axis(services, fetch, clock, year):
    services.erddap_axis = [utc("2011-06-21T21"), utc("2011-12-31T23"), utc("2021-01-01")]
    services.erddap_axis.append(clock.now() - 30 * DAY + HOUR)
    erddap, open_meteo = fetch("erddap,open-meteo", year, spots="ehukai").sources
    assert (erddap.rows_kept, open_meteo.rows_kept) == (2, 2)


@pytest.mark.slow
def test_a_dead_source_loses_no_other(stocked, empty_db):
    stocked.fail("^/(ndbc|pacioos)", Reply(status=503))
    result = run_cli(stocked, empty_db, "--years", "2021")
    assert type(result.exception) is SurfCastError
    assert str(result.exception).startswith("Data is missing from ndbc, pacioos.")
    assert "missing runs.xml: HTTP 503" in result.stdout
    assert "3 requests in a row failed" in result.stdout
    assert result.stderr.index("Roughly") < result.stderr.index("lifeguards 3/3")
    assert query(empty_db, "select count(*) from surf_reports") == [(3,)]
    assert query(empty_db, "select count(distinct available_at) from guidance") == [(8,)]


def test_unread_lifeguard_lines_are_shown_and_their_file_is_kept(stocked, empty_db):
    stocked.fail("sdate=2021-02", Reply(framed(product(("EHUKAI", "1000 AM", "HUGE")))))
    result = run_cli(stocked, empty_db, "--years=2021", "--source=lifeguards")
    assert result.exit_code == 0
    assert "left out 2021-02.txt" in result.stdout
    assert "EHUKAI 1000 AM HUGE" in result.stdout
    assert (Path(empty_db).parent / "surfcast-downloads/lifeguards/2021-02.txt.gz").exists()


@pytest.mark.slow
@pytest.mark.usefixtures("no_tides")
def test_the_exit_code_and_json_say_what_the_cache_lacks(stocked, fetch, tmp_path):
    fetch("ndbc", 2019)
    mirrors = [f"--mirror={name}={url}" for name, url in stocked.mirrors.items()]
    options = ("--offline", "--json", "--years=2019", "--source=ndbc", "--source=lifeguards")
    result = surfcast("fetch", *options, *mirrors, cwd=tmp_path)
    assert result.returncode == 1
    assert "error: Data is missing from lifeguards." in result.stderr
    ndbc, lifeguards = json.loads(result.stdout)["sources"]
    assert (ndbc["complete"], ndbc["years_with_rows"]) == (True, [2019])
    assert list(lifeguards["missing"].values()) == ["it is not in the cache"] * 12
    assert heights(tmp_path / "surfcast.duckdb") == {"2019-01-15": 1.5}


@pytest.mark.slow
def test_ctrl_c_does_not_wait_for_a_slow_reply(services, tmp_path):
    services.fail(".", Reply(delay=600))
    mirrors = [f"--mirror={name}={url}" for name, url in services.mirrors.items()]
    command = [sys.executable, "-m", "surfcast", "fetch", "--years=2019", "--source=erddap"]
    with subprocess.Popen([*command, *mirrors], cwd=tmp_path) as process:
        try:
            while not services.asked and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            # ERDDAP's time-out is five minutes.
            assert process.wait(60) == 130
        finally:
            process.kill()


def test_a_dry_run_asks_and_writes_nothing(services, clock, tmp_path):
    clock.time = utc("2026-12-01")
    result = run_cli(services, tmp_path / "a.duckdb", "--dry-run", "--json")
    requests = {entry["source"]: entry["requests"] for entry in json.loads(result.stdout)}
    # 2018-2025 has 2,922 days, and 1,746 of them are from 2021-03-22 on.
    assert requests == {
        "ndbc": 22 * 8,
        "lifeguards": 12 * 8,
        "pacioos": 1 + 2922 * 12,
        "gfs-wave": 1746 * 4 * 5 // 10,
    }
    quick = run_cli(services, tmp_path / "a.duckdb", "--dry-run", "--guidance", "hindsight").stdout
    assert [line.split()[:3] for line in quick.splitlines()[4:6]] == [
        ["erddap", "0", "96"],
        ["open-meteo", "0", "96"],
    ]
    assert not services.asked
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.usefixtures("no_tides")
def test_the_estimate_counts_what_is_left(stocked, fetch, empty_db):
    stocked.fail("RUN_2020.*latitude=22.7", Reply(status=500))
    fetch("pacioos", 2020)
    (left,) = estimate_fetch(empty_db, years=2020, sources="pacioos", mirrors=stocked.mirrors)
    assert (left.cached, left.requests) == (12, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--years", "2021-2019"], "like 2018-2023"),
        (["--years", "last"], "like 2018-2023"),
        (["--years", "2022"], "within 1968-2021"),
        (["--source", "ndcb"], "Did you mean 'ndbc'?"),
        (["--source", "erddap", "--guidance", "forecast"], "erddap is not forecast guidance"),
        (["--mirror", "ndbc"], "SOURCE=URL"),
        (["--mirror", "ndbc=127.0.0.1"], "http or https URL"),
        (["--mirror", "ndbc=http://me:word@127.0.0.1"], "no password"),
        (["--offline"], "There is no cache"),
        (["--cache", __file__], "not a folder"),
        (["--db", __file__], "not a SurfCast archive"),
        (["--db", f"{__file__}.missing/a.duckdb"], "there is no folder"),
    ],
)
def test_bad_usage_is_refused_before_any_request(services, tmp_path, arguments, message):
    result = run_cli(services, tmp_path / "a.duckdb", "--years=2021", *arguments)
    assert isinstance(result.exception, InputError)
    assert message in str(result.exception)
    assert not services.asked
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("no_tides")
def test_a_synthetic_archive_is_refused_before_any_request(services, fetch, empty_db):
    with archive.writing(Path(empty_db)) as connection:
        archive.note_data_change(connection, "synthetic")
    with pytest.raises(InputError, match="synthetic"):
        fetch()
    assert not services.asked
