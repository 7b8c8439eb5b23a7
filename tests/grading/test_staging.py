from dataclasses import replace

import pyarrow.parquet as pq
import pytest
from cachetools import LRUCache

import surfcast
from surfcast.grading import staging
from surfcast.grading.tasks import Backtest, Task
from surfcast.inputs import assert_no_leakage
from tests.grading.test_tasks import add_month
from tests.support import utc

SPOTS = ("makapuu", "pyramid-rock")
TIMES = (utc("2024-01-10T00:00"), utc("2024-01-11T00:00"), utc("2024-01-12T00:00"))
TASK = Task("train_pyramid-rock_q1", "train", "pyramid-rock", 1, 0, SPOTS, TIMES)
BACKTEST = Backtest(SPOTS, TIMES, "hindsight", TASK)


@pytest.fixture
def stager(empty_db, tmp_path):
    add_month(empty_db, "01")
    return staging.Stager(empty_db, tmp_path)


def buoy_rows(run):
    return pq.read_metadata(run.job.input_dir / "buoys.parquet").num_rows


def test_each_issue_time_has_one_folder_and_no_probe_sees_its_future(stager, monkeypatch):
    monkeypatch.setattr(staging, "_ISSUE_TIMES_PER_READ", 2)
    staged = stager.backtest(BACKTEST)
    runs = [run for run in staged.runs if not run.probe]
    assert [(run.issue_time, run.spot) for run in runs] == [(t, s) for t in TIMES for s in SPOTS]
    assert len({run.job.input_dir for run in runs}) == 3
    # Hourly records from 1 January.
    assert [buoy_rows(run) for run in runs[::2]] == [9 * 24, 10 * 24, 11 * 24]
    for run in staged.runs:
        assert_no_leakage(run.job.input_dir, run.issue_time)


def test_a_task_is_kept_until_the_data_changes(stager, empty_db):
    first = stager.backtest(BACKTEST)
    assert stager.backtest(BACKTEST) is first
    surfcast.query("delete from buoys", db=empty_db, write=True)
    second = stager.backtest(BACKTEST)
    # A grade that is under way keeps the folders that it began with.
    assert (buoy_rows(first.runs[-1]), buoy_rows(second.runs[-1])) == (11 * 24, 0)


@pytest.mark.slow
def test_a_task_is_not_kept_for_another_archive_at_the_same_path(stager, empty_db):
    first = stager.backtest(BACKTEST)
    empty_db.unlink()
    add_month(surfcast.init(empty_db), "02")
    second = stager.backtest(BACKTEST)
    assert (second.source.revision, buoy_rows(second.runs[-1])) == (first.source.revision, 0)


def test_only_the_latest_tasks_keep_their_folders(stager):
    stager._recent = LRUCache(2)
    one, two, three = (replace(BACKTEST, task=replace(TASK, seed=seed)) for seed in range(3))
    order = (one, two, one, three, replace(BACKTEST, task=None))
    folders = [stager.backtest(backtest).runs[-1].job.input_dir for backtest in order]
    assert [folder.exists() for folder in folders] == [True, False, True, True, False]


def test_a_folder_that_leaks_stops_the_staging(stager, monkeypatch):
    read_inputs = staging.read_inputs

    def a_day_ahead(*arguments):
        inputs = read_inputs(*arguments)
        return inputs | {TIMES[0]: inputs[TIMES[1]]}

    monkeypatch.setattr(staging, "read_inputs", a_day_ahead)
    with pytest.raises(surfcast.LeakageError, match="24 rows observed at or after"):
        stager.backtest(BACKTEST)
