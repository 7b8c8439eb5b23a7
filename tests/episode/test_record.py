"""Every episode is a row, with its calls and its program."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from typing import get_args

import pytest

import surfcast as api
from surfcast.archive.records import pending_records
from surfcast.episode import End, Outcome, SurfEnvironment, Turn
from surfcast.episode.events import ENDINGS, Reason
from surfcast.sandbox import snapshot
from tests.episode.support import TASK, needs_sandbox, small_archive

pytestmark = [needs_sandbox, pytest.mark.usefixtures("unprepared")]


def row_of(episode, db):
    [row] = api.query(f"from episodes where episode_id = '{episode.episode_id}'", db=db).to_dicts()
    return row


def turn(text, **usage):
    return Turn(number=1, text=text, calls=[], usage=usage, seconds=1.5)


def test_only_an_ending_that_is_the_infrastructures_fault_has_no_reward():
    assert list(ENDINGS) == list(get_args(Reason))
    rewards = {}
    for reason, ending in ENDINGS.items():
        # An ending that is the model's has an outcome only if the workspace was graded.
        outcome = None if ending.whose_fault == "model" else Outcome(reward=0.5)
        earned = End(reason=reason, outcome=outcome).earned
        rewards.setdefault(ending.whose_fault, {})[reason] = earned and earned.reward
    assert rewards == {
        "nobody": {"submitted": 0.5},
        "model": {"turn_limit": 0, "stalled": 0, "context_limit": 0, "unsubmitted": 0},
        "infrastructure": {"error": None, "interrupted": None},
    }


def test_a_driver_cannot_claim_a_reward(episode, db):
    claimed = End(reason="turn_limit", outcome=Outcome(reward=1))
    episode.note(claimed)
    assert episode.settle(claimed).reward == 0
    episode.close()
    assert row_of(episode, db)["reward"] == 0


@pytest.mark.parametrize(
    ("raised", "noted", "reason", "reward"),
    [
        (None, None, "unsubmitted", 0),
        (None, "context_limit", "context_limit", 0),
        (ConnectionError("It broke."), None, "error", None),
        (KeyboardInterrupt(), None, "interrupted", None),
    ],
)
def test_an_episode_with_no_grade_is_a_row(environment, db, raised, noted, reason, reward):
    with suppress(ConnectionError, KeyboardInterrupt), environment.start(TASK) as episode:
        if noted:
            episode.note(End(reason=noted))
        if raised:
            raise raised
    episode.close()
    row = row_of(episode, db)
    assert (row["reason"], row["reward"], row["grade_id"]) == (reason, reward, None)
    assert (row["model"], row["task"], row["rules"], row["turns"]) == ("episode", TASK, "v1", None)


def test_turns_and_calls_are_rows_with_no_secret_in_them(environment, db):
    key, hostile = "sk-not-a-real-key", "'); drop table grades; --\0\ud83c"
    with environment.start(TASK, model=hostile, run="r") as episode:
        episode.note(turn(f"I know {key}.", prompt_tokens=7, completion_tokens=3), key)
        episode.call("bash", {"command": f"echo {key}"})
        episode.note(turn(hostile, prompt_tokens=20, completion_tokens="many"))
        episode.call("wirte", '{"cut')
        episode.call("submit")
        row = row_of(episode, db)
    kept = hostile.replace("\ud83c", "?")
    names = ("model", "reason", "reward", "turns", "tool_calls", "prompt_tokens")
    assert [row[name] for name in names] == [kept, "submitted", 0, 2, 3, 27]
    assert row["completion_tokens"] == 3 and "no /workspace/forecast.py" in row["reason_detail"]
    own = f"where episode_id = '{episode.episode_id}' order by all"
    said = api.query(f"select turn, said from episode_turns {own}", db=db).rows
    assert said == [(1, "I know [redacted]."), (2, kept)]
    calls = f"select call_number, turn, tool, is_error, arguments from episode_calls {own}"
    assert api.query(calls, db=db).rows == [
        (1, 1, "bash", False, '{"command": "echo [redacted]"}'),
        (2, 2, "wirte", True, '{"cut'),
        (3, 2, "submit", False, "{}"),
    ]
    with pytest.raises(api.InputError, match="submitted no program"):
        api.write_submission(episode.episode_id, "unused", db=db)


FILES = "touch forecast.py; mkdir -p a/b; seq 9000 > a/b/long; printf '\\xff\\0' > $'odd\\xfe name'"


@pytest.mark.slow
def test_a_program_is_kept_once_and_written_out_as_it_was(environment, db, tmp_path):
    for keep in (tmp_path / "kept", None):
        with environment.start(TASK, model="twice", keep=keep) as episode:
            episode.call("bash", {"command": FILES})
            grade_id = episode.call("submit").outcome.grade_id
    row = row_of(episode, db)
    assert row["grade_id"] == grade_id == api.recorded_grade(episode.episode_id, db=db).grade_id
    parts = "select count(*) from submission_parts where submission_sha256 = '{submission_sha256}'"
    # 43,893 bytes make 11 parts, and the two other files one each.
    assert api.query(parts.format(**row), db=db).rows == [(13,)]
    for name in (episode.episode_id, grade_id[-8:], row["submission_sha256"][:8]):
        folder = api.write_submission(name, tmp_path / name, db=db)
        with snapshot(folder) as written, snapshot(tmp_path / "kept") as kept:
            assert written.sha256 == kept.sha256 == row["submission_sha256"]
    assert (folder / os.fsdecode(b"odd\xfe name")).read_bytes() == b"\xff\0"
    with pytest.raises(api.InputError, match="already holds other files"):
        api.write_submission(grade_id, folder, db=db)


@contextmanager
def open_elsewhere(db):
    source = f"import duckdb; held = duckdb.connect({str(db)!r}, True); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", source], **pipes) as reader:
        reader.stdout.readline()
        yield
        reader.communicate(b"\n")


@pytest.mark.slow
def test_lean_episodes_wait_beside_a_busy_archive_and_are_counted_meanwhile(built_once, tmp_path):
    own = small_archive(built_once)
    with SurfEnvironment(own, lean=True) as environment, open_elsewhere(own):
        for calls in ([], [("bash", {"command": "touch forecast.py"}), ("submit", {})]):
            with environment.start(TASK, model="patient", run="waits") as episode:
                episode.note(turn("Hello."))
                for call in calls:
                    episode.call(*call)
        assert len(pending_records(own)) == 2
        waiting = api.model_leaderboard(own, run="waits")
    api.init(own)
    assert not pending_records(own) and api.model_leaderboard(own, run="waits") == waiting
    [row] = waiting.to_dicts()
    assert (row["episodes"], row["graded"], row["check_pass_rates"]["schema"]) == (2, 1, 0)
    words = f"""
        select count(*), count(said), count(arguments), count(result),
            (select count(*) from grade_runs where grade_id = '{episode.outcome.grade_id}')
        from episode_turns join episode_calls using (episode_id)
        where episode_id = '{episode.episode_id}'
    """
    assert api.query(words, db=own).rows == [(2, 0, 0, 0, 0)]
    assert (
        api.write_submission(episode.episode_id, tmp_path / "p", db=own) / "forecast.py"
    ).exists()
