"""A fault of the disk or the file gets one line with the cause and the fix."""

import os
import shlex
import subprocess
import sys

import duckdb
import pytest

from surfcast import archive, query
from surfcast.errors import ArchiveBusyError, DamagedArchiveError, InputError
from surfcast.folders import draft_beside, remove_leftovers
from tests.grading.test_tasks import add_month
from tests.support import needs_mounts, surfcast, with_mounts

SURFCAST = [sys.executable, "-m", "surfcast"]
MB = 1024**2
BUOY = "station_id,observed_at,hs_m,tp_s,dir_deg\n51201,2020-01-01T00:00Z,1.5,12,300\n"


def the_line(done):
    assert done.stdout == ""
    [line] = done.stderr.splitlines()
    return line


@pytest.fixture
def filled_db(empty_db):
    with archive.writing(empty_db) as connection:
        connection.execute("create table noise as select random() as x from range(400000)")
    return empty_db


@pytest.mark.parametrize("share", [0.0001, 0.01, 0.3, 0.8])
def test_a_cut_archive(filled_db, share):
    os.truncate(filled_db, int(filled_db.stat().st_size * share))
    with pytest.raises(DamagedArchiveError, match=r"cut short or damaged\. Restore it"):
        query("select sum(x) from noise", db=filled_db)


def test_damage_that_only_a_later_query_meets(filled_db):
    [(block,)] = query("select max(block_id) from pragma_storage_info('noise')", db=filled_db).rows
    with filled_db.open("r+b") as file:
        file.seek(3 * 4096 + block * 256 * 1024 + 100)
        file.write(b"damage")
    assert query("select count(*) from spots", db=filled_db).rows == [(66,)]
    done = surfcast("sql", "select sum(x) from noise", "--db", filled_db)
    assert f"{filled_db} is cut short or damaged" in the_line(done)


def test_a_query_that_only_speaks_of_damage_is_a_bad_query(empty_db):
    with pytest.raises(InputError) as raised:
        query("select error('Corrupt database file: No space left on device')", db=empty_db)
    assert type(raised.value) is InputError


@needs_mounts
def test_an_upgrade_with_no_write_access(empty_db):
    with duckdb.connect(empty_db) as connection:
        connection.execute("update archive_info set sql_fingerprint = 'older'")
    folder = empty_db.parent
    done = with_mounts(["--ro-bind", folder, folder], [*SURFCAST, "spots", "--db", empty_db])
    assert the_line(done) == (
        f"error: Cannot upgrade {empty_db} to this release: {folder} is on a read-only disk. "
        "Get write access, or use --db with a copy in a folder of your own."
    )


def test_an_archive_with_no_key_can_be_read_to_grade_and_gets_one_key_when_asked(empty_db):
    with duckdb.connect(empty_db) as connection:
        connection.execute("update archive_info set world_key = null")
    before = empty_db.read_bytes()
    with archive.reading(empty_db, to_grade=True):
        pass
    assert empty_db.read_bytes() == before
    key = archive.world_key(empty_db)
    assert len(key) == 32
    assert archive.world_key(empty_db) == key


@needs_mounts
def test_with_no_key_on_a_read_only_disk_only_a_world_is_refused(empty_db, tmp_path):
    with duckdb.connect(empty_db) as connection:
        connection.execute("update archive_info set world_key = null")
    source = (
        "import pathlib, sys; from surfcast import archive; db = pathlib.Path(sys.argv[1])\n"
        "with archive.reading(db, to_grade=True): print('read')\n"
        "archive.world_key(db)"
    )
    done = with_mounts(["--ro-bind", tmp_path, tmp_path], [sys.executable, "-c", source, empty_db])
    assert done.stdout == "read\n"
    assert f"the key that its worlds are drawn from: {tmp_path} is on a read-only" in done.stderr


@needs_mounts
@pytest.mark.slow
@pytest.mark.parametrize("disk", ["read-only", "full"])
def test_a_grade_that_could_not_be_recorded_makes_no_run(empty_db, tmp_path, disk):
    db, program = tmp_path / "disk" / "a.duckdb", tmp_path / "mine.py"
    db.parent.mkdir()
    program.touch()
    add_month(empty_db, "01")
    run = ["--spot", "pyramid-rock", "--issue-time", "2024-01-10T00:00Z"]
    grade = [*SURFCAST, "grade", program, "--db", db, *run]
    if disk == "full":
        mounts = ["--size", empty_db.stat().st_size + 8 * MB, "--tmpfs", db.parent]
        grade = ["sh", "-c", 'cp "$0" "$1"; shift; exec "$@"', empty_db, db, *grade]
    else:
        db.write_bytes(empty_db.read_bytes())
        mounts = ["--ro-bind", db.parent, db.parent]
    done = with_mounts(mounts, grade)
    assert done.returncode == 1
    assert (f"{db} is full. Free" if disk == "full" else "on a read-only disk") in the_line(done)


@needs_mounts
@pytest.mark.slow
@pytest.mark.parametrize("command", ["init", "demo"])
def test_a_disk_that_fills_while_an_archive_is_made(tmp_path, command):
    db = tmp_path / "a.duckdb"
    script = shlex.join([*SURFCAST, command, "--db", str(db)]) + f"; ls -A {tmp_path}"
    size = MB // 4 if command == "init" else 8 * MB
    done = with_mounts(["--size", size, "--tmpfs", tmp_path], ["sh", "-c", script])
    *progress, line = done.stderr.splitlines()
    assert line == f"error: The disk that holds {db} is full. Free some space, then try again."
    assert all(step.startswith("Simulating") for step in progress)
    assert done.stdout == ""


@needs_mounts
@pytest.mark.parametrize("disk", ["read-only", "full"])
@pytest.mark.parametrize("command", ["new", "export"])
def test_a_folder_that_cannot_be_written_is_named(empty_db, tmp_path, command, disk):
    folder = tmp_path / "disk" / "mine"
    folder.parent.mkdir()
    mounts = ["--size", 4096, "--tmpfs", folder.parent, "--setenv", "SURFCAST_DB", empty_db]
    if disk == "read-only":
        mounts += ["--remount-ro", folder.parent]
    fill = f'(echo > {folder.parent}/other) 2> /dev/null; exec "$@"'
    done = with_mounts(mounts, ["sh", "-c", fill, "sh", *SURFCAST, command, folder])
    assert the_line(done).startswith(f"error: The disk that holds {folder} is {disk}. ")


def test_a_writer_that_a_reader_blocks_is_not_told_to_use_a_reader(empty_db):
    source = "import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only=True); print(); input()"
    command = [sys.executable, "-u", "-c", source, empty_db]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        with pytest.raises(ArchiveBusyError) as raised, archive.writing(empty_db, wait_seconds=0):
            pass
        reader.communicate(b"\n")
    assert str(raised.value).endswith(
        f"(PID {reader.pid}), and even a reader blocks a write. Close it there and try again."
    )


@pytest.mark.slow
def test_the_next_ingest_removes_what_a_killed_one_left(tmp_path):
    db, temporary = tmp_path / "data" / "a.duckdb", tmp_path / "temporary"
    db.parent.mkdir()
    temporary.mkdir()
    killed = (
        "import os, pathlib, sys; from surfcast import archive, folders\n"
        "folders._JANITOR = 'read -r _ && rm -rf $0'\n"
        "with archive.creating(pathlib.Path(sys.argv[1])): os.kill(os.getpid(), 9)"
    )
    environment = {"TMPDIR": str(temporary)}
    subprocess.run([sys.executable, "-c", killed, db], env=os.environ | environment)
    assert (len(list(db.parent.iterdir())), len(list(temporary.iterdir()))) == (1, 1)
    (tmp_path / "buoy.csv").write_text(BUOY)
    done = surfcast("ingest", tmp_path / "buoy.csv", "--db", db, env=environment)
    assert done.returncode == 0, done.stderr
    assert (list(db.parent.iterdir()), list(temporary.iterdir())) == ([db], [])


def test_a_living_draft_and_a_users_folder_of_like_name_stay(tmp_path):
    db = tmp_path / "a[1].duckdb"
    mine, dead = (tmp_path / name for name in (f".{db.name}.backup01", ".surfcast-draft-x1y2z3_4"))
    for file in (mine / "notes.txt", dead / "draft.duckdb.wal"):
        file.parent.mkdir()
        file.touch()
    with draft_beside(db) as draft:
        draft.touch()
        remove_leftovers(db)
        assert set(tmp_path.iterdir()) == {mine, draft.parent}
