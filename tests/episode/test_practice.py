import re

import pytest

from surfcast import InputError, archive, query
from surfcast.episode import SurfEnvironment
from surfcast.grading.grader import Grader
from tests.episode.support import OTHER_TASK, TASK, needs_sandbox, small_archive
from tests.submissions import honest

pytestmark = [needs_sandbox, pytest.mark.usefixtures("unprepared")]

# On every run, it tells the latest time in its arguments and its folder, and a hash of the rows.
TELL_ALL = """
import hashlib, pyarrow.compute as pc
tables = [read(name) for name in "buoys winds surf_reports guidance tides".split()]
times = [c for table in tables for c in table.columns if str(c.type).startswith("timestamp")]
latest = max(pc.max(column.cast("int64")).as_py() or 0 for column in times) / 1e6
rows = hashlib.md5(repr([table.schema.names for table in tables]).encode())
for column in (c for table in tables for c in table.columns if str(c.type) == "double"):
    rows.update(repr(pc.sum(column)).encode())
print("SEEN", max(latest, args.issue_time.timestamp()), rows.hexdigest(), file=sys.stderr)
"""
START_OF_2024 = 1_704_067_200


def write(episode, folder):
    source = (folder / "forecast.py").read_text()
    episode.call("write", {"file_path": "forecast.py", "content": source})


def test_it_is_off_by_default(episode):
    assert "backtest" not in [tool.name for tool in episode.tools]
    assert "There is no tool 'backtest'" in episode.call("backtest").text


@pytest.mark.slow
def test_it_gives_a_scorecard_and_a_traceback_as_often_as_allowed(db, tmp_path):
    with SurfEnvironment(db, practice=2) as environment, environment.start(TASK) as episode:
        assert "No backtest was used" in episode.call("backtest").text
        write(episode, honest(tmp_path, lookup="1 / 0"))
        broken = episode.call("backtest").text
        write(episode, honest(tmp_path))
        mended, refused = episode.call("backtest"), episode.call("backtest")
        assert not episode.finished and mended.outcome is None
    assert 'File "/workspace/forecast.py", line' in broken and "ZeroDivisionError" in broken
    assert "The gate is closed" in broken and "FAIL schema" in broken and "/tmp" not in broken
    assert "40 runs in 2023" in mended.text and "11 of 11 passed" in mended.text
    assert re.findall(r"^(\w+) \| \d", mended.text, re.M) == ["surf", "hs", "tp", "dir", "rating"]
    assert mended.text.endswith("Backtests left: 0.") and refused.is_error
    assert query("from grades where task not like 'train%'", db=db).rows == []


def alter_2024(db):
    changes = {
        "buoys set hs_m = hs_m * 2 + 1": "observed_at",
        "winds set speed_ms = speed_ms + 5": "observed_at",
        "surf_reports set high_ft = high_ft + 9": "observed_at",
        "guidance set hs_m = hs_m + 1": "valid_at",
        "tides set height_m = 0": "valid_at",
    }
    with archive.writing(db) as connection:
        for change, time in changes.items():
            connection.execute(f"update {change} where {time} >= '2024-01-01 00:00:00+00'")
        archive.note_data_change(connection, "synthetic")


@pytest.mark.slow
def test_nothing_from_2024_on_reaches_it(built_once, tmp_path, monkeypatch):
    """Every run is heard, probes included, and not just the one whose words the agent gets."""
    heard, run = [], Grader._run

    def overheard(*arguments):
        heard.append(stderr := run(*arguments))
        return stderr

    def practise(environment, task):
        with environment.start(task) as episode:
            write(episode, honest(tmp_path / "program", lookup=TELL_ALL))
            scorecard = episode.call("backtest").text
        return scorecard, re.findall(r"SEEN (\S+) (\w+)", "".join(heard.pop().values()))

    monkeypatch.setattr(Grader, "_run", overheard)
    db = small_archive(built_once)
    with SurfEnvironment(db, practice=1) as environment:
        # A published task has rules v1, and a mixed one has v3, with other probes.
        before = [practise(environment, task) for task in (TASK, "train_mixed_0")]
        alter_2024(db)
        # Other tasks too, since a task's own seed would show how it is probed.
        after = [practise(environment, task) for task in (OTHER_TASK, "train_mixed_1")]
    assert before == after
    assert ["credit" in scorecard for scorecard, _ in before] == [False, True]
    for _, seen in before:
        assert len(seen) > 50 and max(float(latest) for latest, _ in seen) < START_OF_2024


@pytest.mark.slow
def test_an_archive_with_no_development_years_is_refused(built_once):
    own = small_archive(built_once)
    query("delete from guidance where valid_at < '2024-01-01 00:00:00+00'", db=own, write=True)
    with pytest.raises(InputError, match="nothing to practise on"):
        SurfEnvironment(own, practice=1, published=True)
    with (
        SurfEnvironment(own, practice=1) as of_worlds,
        pytest.raises(InputError, match="nothing to practise on"),
    ):
        of_worlds.start(TASK)
