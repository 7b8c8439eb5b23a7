"""Waiting records enter the archive in short batches."""

import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

import surfcast
from surfcast.archive import blocks
from surfcast.archive.records import in_batches, pending_folder, pending_records, record_file
from tests.archive.holding import another_process_can_read, leave_episode, watch_write_locks
from tests.grading.test_many_at_a_time import RUN
from tests.grading.test_tasks import add_month
from tests.support import surfcast as run_surfcast


def rollouts(db):
    rows = surfcast.query("select rollout from episode_records order by 1", db=db).rows
    return [number for (number,) in rows]


@pytest.mark.slow
def test_each_batch_has_one_lock_and_one_insert_for_each_table(empty_db, monkeypatch):
    for number in range(250):
        leave_episode(empty_db, number, program=f"program-{number % 7}")
    locks, was_free = watch_write_locks(monkeypatch, empty_db), []
    clock = SimpleNamespace(sleep=lambda _: was_free.append(another_process_can_read(empty_db)))
    monkeypatch.setattr(blocks, "time", clock)
    surfcast.init(empty_db)
    assert [sum(sql.startswith("insert") for sql in lock) for lock in locks] == [2, 2, 2]
    assert was_free == [True, True]
    assert rollouts(empty_db) == list(range(250))
    # Seven programs of two parts each, however many records brought them.
    assert surfcast.query("select count(*) from submission_parts", db=empty_db).rows == [(14,)]
    assert not pending_folder(empty_db).exists()


def test_large_records_make_shorter_batches(tmp_path):
    records = [tmp_path / name for name in "abcd"]
    for record, megabytes in zip(records, (20, 3, 3, 3), strict=True):
        record.mkdir()
        with (record / "rows").open("wb") as file:
            file.truncate(megabytes * 1024**2)
    batches = in_batches(records)
    assert ["".join(record.name for record in batch) for batch in batches] == ["a", "bc", "d"]


def test_bad_records_stay_and_the_rest_of_their_batch_goes_in(empty_db, caplog):
    records = [leave_episode(empty_db, number) for number in range(8)]
    record_file(records[2], "episode_records").write_bytes(b"cut short")
    records.append(leave_episode(empty_db, 8, model=None))
    surfcast.init(empty_db)
    assert pending_records(empty_db) == [records[2], records[8]]
    assert caplog.text.count("Cannot record") == 2
    assert rollouts(empty_db) == [0, 1, 3, 4, 5, 6, 7]


def test_a_record_that_lacks_a_column_gets_its_default_beside_one_that_has_it(empty_db):
    leave_episode(empty_db, 0)
    leave_episode(empty_db, 1, environment="cyclone")
    surfcast.init(empty_db)
    query = "select environment from episode_records order by rollout"
    assert surfcast.query(query, db=empty_db).rows == [("surf",), ("cyclone",)]


def test_records_beside_an_archive_of_any_name_are_taken_in(empty_db):
    db = shutil.copy(empty_db, empty_db.with_name("o'ahu [1] *?.db"))
    for number in range(2):
        leave_episode(db, number)
    assert rollouts(surfcast.init(db)) == [0, 1]


# Kills itself after the first batch's commit, halfway through removing that batch's records.
KILLED = """
import os, shutil, sys, surfcast
remove = shutil.rmtree
def die_at_the_middle(path, **options):
    if str(path).endswith("episode-0050"): os.kill(os.getpid(), 9)
    remove(path, **options)
shutil.rmtree = die_at_the_middle
surfcast.init(sys.argv[1])
"""


@pytest.mark.slow
def test_a_kill_within_a_batch_loses_nothing_and_records_nothing_twice(empty_db):
    for number in range(120):
        leave_episode(empty_db, number)
    assert subprocess.run([sys.executable, "-c", KILLED, empty_db]).returncode == -9
    assert (len(rollouts(empty_db)), len(pending_records(empty_db))) == (100, 70)
    assert rollouts(surfcast.init(empty_db)) == list(range(120))


@pytest.mark.slow
def test_a_grade_between_two_batches_is_recorded_and_no_record_enters_twice(empty_db, monkeypatch):
    add_month(empty_db, "01")
    for number in range(250):
        leave_episode(empty_db, number)
    grades = []

    def grade_in_the_pause(_seconds):
        grades.append(run_surfcast("grade", "constant", *RUN, "--db", empty_db))

    monkeypatch.setattr(blocks, "time", SimpleNamespace(sleep=grade_in_the_pause))
    surfcast.init(empty_db)
    # The grade took in the other batches, so there was no second pause.
    [done] = grades
    assert done.returncode == 0, done.stderr
    assert surfcast.query("select count(*) from grades", db=empty_db).rows == [(1,)]
    assert rollouts(empty_db) == list(range(250))
