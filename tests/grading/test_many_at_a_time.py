"""Other processes on the same archive: graders, an analyst, a writer, and sudden death."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import surfcast as api
from surfcast import archive
from surfcast.archive.records import GRADE_TABLES, pending_folder, pending_records
from tests.grading.test_tasks import add_month
from tests.submissions import honest, program
from tests.support import surfcast

RUN = ("--spot", "pyramid-rock", "--issue-time", "2024-01-10T00:00Z")
# It imports no library, so its runs cost almost nothing.
STEADY = """
import json, sys
from datetime import datetime, timedelta
issued = datetime.fromisoformat(sys.argv[sys.argv.index("--issue-time") + 1])
values = {"face_ft": 2, "hawaiian_ft": 1, "hs_m": 1, "tp_s": 9, "dir_deg": 60, "rating": 2}
hours = [{"time": str(issued + timedelta(hours=lead)), **values} for lead in range(1, 121)]
spot = sys.argv[sys.argv.index("--spot") + 1]
print(json.dumps({"spot": spot, "issue_time": str(issued), "hours": hours}))
"""


@pytest.fixture
def grading(tmp_path):
    """The arguments of a quick grade."""
    return ("grade", program(tmp_path / "steady", STEADY), *RUN)


@pytest.fixture
def db(empty_db):
    add_month(empty_db, "01")
    return empty_db


def start(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes, **options)


@contextmanager
def held_open(db, *, read_only):
    code = (
        f"import duckdb; c = duckdb.connect({str(db)!r}, {read_only}); print(flush=True); input()"
    )
    with start("-c", code) as holder:
        holder.stdout.readline()
        yield holder
        holder.kill()


def grades_in_each_table(db):
    counts = (f"(select count(distinct grade_id) from {table})" for table in GRADE_TABLES)
    return set(api.query(f"select {', '.join(counts)}", db=db).rows[0])


@pytest.mark.slow
def test_eight_grades_started_together_are_all_recorded(db, grading):
    graders = [start("-m", "surfcast", *grading, "--db", db, "--json") for _ in range(8)]
    printed = [json.loads(grader.communicate()[0])["grade_id"] for grader in graders]
    assert api.query("select grade_id from grades order by 1", db=db).rows == sorted(zip(printed))
    assert not pending_folder(db).exists()


@pytest.mark.slow
def test_a_grade_waits_beside_an_analysts_archive_and_is_recorded_once(db, grading, tmp_path):
    with held_open(db, read_only=True):
        done = surfcast(*grading, "--db", db, "--json")
    assert done.returncode == 0
    assert "the next writer records it" in done.stderr
    assert grades_in_each_table(db) == {0}

    [record] = pending_records(db)
    shutil.copytree(record, tmp_path / "copy")
    api.init(db)
    # As if the writer had been killed after its commit, before it removed the record.
    shutil.copytree(tmp_path / "copy", record)
    api.init(db)
    grade = json.loads(done.stdout)
    recorded = api.query("select grade_id, reward from grades", db=db).rows
    assert recorded == [(grade["grade_id"], grade["reward"])]
    assert not pending_folder(db).exists()


def test_a_damaged_record_is_left_and_blocks_no_writer(db, caplog):
    (pending_folder(db) / "damaged").mkdir(parents=True)
    api.init(db)
    assert "Cannot record" in caplog.text
    assert len(pending_records(db)) == 1


def test_a_writer_that_stays_is_named(db):
    with (
        held_open(db, read_only=False) as holder,
        pytest.raises(api.ArchiveBusyError, match=rf"PID {holder.pid}\).*duckdb -readonly"),
        archive.reading(db, wait_seconds=0.2),
    ):
        pass


# For each line of its input, this forks a child that runs a command, and prints the exit code. The
# child is killed after some seconds, or at the nth statement that it sends to DuckDB, commits
# included. What a command does before it touches the archive is done once, before any fork.
KILLER = """
import itertools, json, os, sys, time, duckdb, utide
import surfcast.data.api, surfcast.grading.grader
from surfcast.archive import state
from surfcast.archive.installer.compiled import compiled_sql
from surfcast.cli import commands_by_heading, main

class Doomed:
    def __init__(self, connection): self.connection = connection
    def __enter__(self): return self
    def __exit__(self, *_): self.__getattr__("close")()
    def __getattr__(self, name):
        if next(countdown) == 0: os.kill(os.getpid(), 9)
        return getattr(self.connection, name)

commands_by_heading()
if os.environ.get("LATER_MIGRATION"):
    compiled_sql()
    packaged = state.packaged_files
    later = {**packaged("migrations"), "9000.sql": os.environ["LATER_MIGRATION"]}
    state.packaged_files = lambda folder: later if folder == "migrations" else packaged(folder)

for line in sys.stdin:
    arguments, statement, seconds = json.loads(line)
    if not (child := os.fork()):
        os.dup2(2, 1)
        if statement is not None:
            countdown, connect = itertools.count(statement, -1), duckdb.connect
            duckdb.connect = lambda **options: Doomed(connect(**options))
        sys.argv[1:] = arguments
        main()
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, 9)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@contextmanager
def killer():
    """Gives a function that runs a command until it is killed, and says whether it finished."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", KILLER], text=True, **pipes) as process:

        def finishes(*arguments, at_statement=None, after_seconds=None):
            order = [list(map(str, arguments)), at_statement, after_seconds]
            print(json.dumps(order), file=process.stdin, flush=True)
            exit_code = int(process.stdout.readline())
            assert exit_code in (0, -9)
            return exit_code == 0

        yield finishes


def each_death(db, tmp_path, *arguments, step=lambda: 1):
    """A copy of the archive after dying at each statement in turn, and one that survived."""
    statement, has_survived = 0, False
    with killer() as finishes:
        while not has_survived:
            copy = shutil.copy(db, tmp_path / f"{statement}.duckdb")
            if pending_folder(db).exists():
                shutil.copytree(pending_folder(db), pending_folder(copy))
            has_survived = finishes(*arguments, "--db", copy, at_statement=statement)
            yield copy
            statement += step()


@pytest.mark.slow
def test_dying_at_any_step_of_recording_loses_no_grade_and_records_no_half(db, grading, tmp_path):
    with held_open(db, read_only=True):
        surfcast(*grading, "--db", db)
    seen = set()
    for copy in each_death(db, tmp_path, "init"):
        [count] = grades_in_each_table(copy)
        seen.add(count)
        assert grades_in_each_table(api.init(copy)) == {1}
    assert seen == {0, 1}


@pytest.mark.slow
def test_dying_at_any_step_of_a_migration_leaves_it_whole_or_absent(db, tmp_path, monkeypatch):
    monkeypatch.setenv("LATER_MIGRATION", "create table one (n int); create table two (n int)")
    parts = (
        "select (select count(*) from duckdb_tables() where table_name in ('one', 'two')), "
        "(select count(*) from surfcast_migrations where name = '9000.sql')"
    )
    seen = set()
    # After the migration comes the install, which is one transaction, so a few deaths sample it.
    for copy in each_death(db, tmp_path, "init", step=lambda: 5 if (2, 1) in seen else 1):
        with archive.connect.attached(copy, "read_only") as connection:
            seen.add(connection.execute(parts).fetchone())
    assert seen == {(0, 0), (2, 1)}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["grade", "ingest"])
def test_kill_9_at_random_moments(db, grading, tmp_path, command, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    table = tmp_path / "buoys.csv"
    rows = (f"51201,2023-{1 + n // 28:02}-{1 + n % 28:02}T00:00Z,{1 + n / 100}" for n in range(300))
    table.write_text("station_id,observed_at,hs_m\n" + "\n".join(rows))
    arguments = grading if command == "grade" else ("ingest", table)

    moments = random.Random(0)
    with killer() as finishes:
        # Once this has been answered, its imports are done and will not be timed.
        assert finishes("--version")
        began = time.monotonic()
        assert finishes(*arguments, "--db", shutil.copy(db, tmp_path / "whole.duckdb"))
        seconds = time.monotonic() - began

        for attempt in range(12):
            copy = shutil.copy(db, tmp_path / f"{attempt}.duckdb")
            # The writing comes last, so most kills aim there.
            moment = seconds * moments.triangular(0.2, 1.05, 0.95)
            finishes(*arguments, "--db", copy, after_seconds=moment)
            assert grades_in_each_table(copy) in ({0}, {1})
            ingested = api.query("select count(*) from buoys where station_id = '51201'", db=copy)
            assert ingested.rows in ([(0,)], [(300,)])
            assert grades_in_each_table(api.init(copy)) in ({0}, {1})


@pytest.mark.slow
@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_grade_leaves_no_folder_process_or_record(db, tmp_path, interrupt):
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    stalls = honest(tmp_path / "p", lookup="while not len(read('buoys')): pass")
    arguments = ("-m", "surfcast", "grade", stalls, *RUN, "--db", db)
    with start(*arguments, env=os.environ | {"TMPDIR": str(scratch)}) as grader:
        assert grader.stderr.readline().startswith("Running")
        grader.send_signal(interrupt)
        assert (grader.wait(15), grader.stderr.read()) == (130, "\nerror: Interrupted.\n")
    assert list(scratch.iterdir()) == []
    assert str(scratch) not in subprocess.check_output(["ps", "-ww", "-eo", "args"], text=True)
    assert grades_in_each_table(db) == {0}
