"""A killed command's folders go with it, or else the next command removes them."""

import os
import subprocess
import sys

from surfcast.folders import private_folder
from tests.sandbox.support import eventually
from tests.support import surfcast

KILLED = """
import os, pathlib, sys
from surfcast import archive, folders
from surfcast.archive import records

def die(*_):
    made = [*db.parent.glob(".*"), *db.parent.glob("*.pending/.*"), *temporary.iterdir()]
    print(*made, sep="\\n", flush=True)
    os.kill(os.getpid(), 9)

db, temporary = pathlib.Path(sys.argv[1]), pathlib.Path(os.environ["TMPDIR"])
if sys.argv[2] == "no janitor":
    # This one cleans up when it is asked to, and not when its owner dies.
    folders._JANITOR = 'read -r _ && rm -rf "$0"'
with archive.creating(db.with_name("new.duckdb")), folders.drafting(db.with_name("export")):
    records.shutil.copytree = die
    records.submit_record(db, db.with_name("record"))
"""


def kill_a_command(db, janitor):
    """The four folders that it had: two drafts, a half-copied record and DuckDB's spill folder."""
    temporary = db.with_name("temporary")
    temporary.mkdir()
    killed = subprocess.run(
        [sys.executable, "-c", KILLED, db, janitor],
        env=os.environ | {"TMPDIR": str(temporary)},
        capture_output=True,
        text=True,
    )
    folders = [db.parent / line for line in killed.stdout.splitlines()]
    assert len(folders) == 4, killed.stderr
    return folders


def test_drafts_and_spill_go_with_a_killed_command(empty_db):
    folders = kill_a_command(empty_db, "janitor")
    eventually(lambda: not any(folder.exists() for folder in folders))


def test_if_the_janitor_died_too_a_command_that_only_reads_removes_them(empty_db, tmp_path):
    folders = kill_a_command(empty_db, "no janitor")
    assert all(folder.exists() for folder in folders)
    environment = {"TMPDIR": str(tmp_path / "temporary")}
    assert surfcast("spots", "--db", empty_db, env=environment).returncode == 0
    assert [folder for folder in folders if folder.exists()] == []


def test_a_new_private_folder_removes_an_abandoned_one_and_no_other(tmp_path):
    for name in ("surfcast-spill-abcd1234", "surfcast-examples"):
        (tmp_path / name / "inside").mkdir(parents=True)
    with private_folder(tmp_path) as folder:
        assert set(tmp_path.iterdir()) == {folder, tmp_path / "surfcast-examples"}
    assert not folder.exists()
