"""What the tests of episodes, rollouts and adapters share."""

import itertools
import json
import os
import re
import shutil
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest

from surfcast import grade, grade_many, query, write_submission
from surfcast.archive.shadow import worlds_folder
from surfcast.cli import cli
from surfcast.contract import format_time
from surfcast.grading.grader import Grader
from surfcast.rollout import ScriptedAgent
from surfcast.worlds.api import Recipe, build_demo, open_world
from tests.submissions import honest
from tests.support import utc

TASK = "train_ehukai_q1"
OTHER_TASK = "train_makaha_q1"
# The one world that these tests play. It has several mishaps, and its key can pass for a number.
WORLD = Recipe("train_wild_0", "90210314159260")

needs_sandbox = pytest.mark.skipif(
    not ((shutil.which("bwrap") or os.geteuid() == 0) and find_spec("sklearn")),
    reason="needs bubblewrap or root, and the rl extra",
)

try:
    VERIFIERS_VERSION = tuple(int(part) for part in metadata.version("verifiers").split(".")[:2])
except metadata.PackageNotFoundError:
    VERIFIERS_VERSION = ()

# Loaded by every Python process of a run. It stops, and notes, any attempt to leave loopback.
LOOPBACK_ONLY = """
import pathlib, sys

def check(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in (None, "127.0.0.1", b"127.0.0.1", "::1", "localhost"):
        pathlib.Path(__file__).with_name("outside").write_text(repr(host))
        raise PermissionError(host)

sys.addaudithook(check)
"""


def run_command(*arguments):
    """Run the command line in this process, where an error is raised and not printed."""
    cli.main([*map(str, arguments)], standalone_mode=False)


def reward_when_graded_again(db, condition, folder):
    """What `surfcast grade` gives the program of the one episode that meets this SQL condition."""
    [(episode_id, task)] = query(
        f"select episode_id, task from episodes where {condition}", db=db
    ).rows
    result = grade(write_submission(episode_id, folder / "again", db=db), task=task, db=db)
    assert result.forecast_skill > 0
    return result.reward


def scripted_reward(built_once, db, condition, folder):
    """As `reward_when_graded_again`, for TASK. Drivers that submit the same files share a grade."""
    found = f"select submission_sha256 from episodes where task = '{TASK}' and {condition}"
    [(sha256,)] = query(found, db=db).rows

    def build(path):
        reward = reward_when_graded_again(db, f"task = '{TASK}' and {condition}", folder)
        path.write_text(repr(reward))

    return float(built_once(f"reward-of-{sha256}", build).read_text())


def small_archive(built_once):
    """A new copy of seven weeks of the demo ocean, across the end of the development years."""
    spots = ["ehukai", "sunset-beach", "makaha", "sandy-beach"]
    original = built_once(
        "episodes.duckdb",
        lambda path: build_demo(path, start=utc("2023-12-04"), end=utc("2024-01-22"), spots=spots),
    )
    return Path(shutil.copy(original, tempfile.mkdtemp(prefix="episodes-", dir=original.parent)))


def add_world(built_once, db):
    """Put WORLD beside an archive, as if an earlier episode had built it."""

    def build(path):
        home = path.with_suffix(".duckdb")
        open_world(home, WORLD)
        worlds_folder(home).rename(path)

    shutil.copytree(built_once("episodes-world", build), worlds_folder(db), dirs_exist_ok=True)


def _write_programs(folder):
    """`flaky` is the better program, and `steady` fails one check."""
    steady = honest(folder / "steady", each_hour="hour['hawaiian_ft'] = face")
    return {"steady": steady, "flaky": honest(folder / "flaky")}


class KnownGrade(NamedTuple):
    source: str
    task: str
    reward: float


def known_grades(built_once):
    """What `surfcast grade` gives two programs on two tasks, by program and task."""

    def build(path):
        programs = _write_programs(path.with_suffix(".programs")).values()
        db, rows = small_archive(built_once), []
        for result in grade_many(list(programs), db=db, tasks=[TASK, OTHER_TASK]):
            source = Path(result.program, "forecast.py").read_text()
            rows.append([Path(result.program).name, source, result.task, result.reward])
        path.write_text(json.dumps(rows))

    rows = json.loads(built_once("known-grades.json", build).read_text())
    return {(name, task): KnownGrade(source, task, reward) for name, source, task, reward in rows}


@pytest.fixture
def unprepared(monkeypatch):
    """No grade is made ready ahead of time. That costs seconds, even if nothing is submitted."""
    monkeypatch.setattr(Grader, "prepare", lambda self, backtest: None)


def secrets_of(task):
    """The words that would give a draw away."""
    hours = [format_time(issue_time)[:13] for issue_time in task.issue_times]
    companions = [spot for spot in task.spots if spot != task.spot]
    return [*hours, *(hour.replace("T", " ") for hour in hours), *companions]


def running(marker):
    """Whether any process on this machine has `marker` in its command line."""
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if marker.encode() in command.read_bytes():
                return True
    return False


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def calling(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"type": "function", "function": function}]}


def completion(message, finish_reason="stop", **usage):
    """A status and a body for `endpoint`, with just these token counts."""
    choice = {"index": 0, "message": {"role": "assistant", **message}}
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": "m"}
    body["choices"] = [choice | {"finish_reason": finish_reason}]
    return 200, json.dumps(body | ({"usage": usage} if usage else {}))


def refusal(message, status=400):
    return status, json.dumps({"error": {"message": message, "type": "invalid_request_error"}})


def scripted(request):
    return ScriptedAgent().complete(request["messages"]).reply.model_dump()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({**request, "path": self.path, "headers": dict(self.headers)})
        answer = self.server.answer(request)
        if isinstance(answer, dict):
            reason = "tool_calls" if answer.get("tool_calls") else "stop"
            completion = {
                "id": "1",
                "object": "chat.completion",
                "created": 0,
                "model": request["model"],
                "choices": [{"index": 0, "message": answer, "finish_reason": reason}],
                "usage": {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10},
            }
            answer = (200, json.dumps(completion))
        self.send_response(answer[0])
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", answer[2] if len(answer) > 2 else "0")
        self.end_headers()
        self.wfile.write(answer[1].encode())

    def log_message(self, *_):
        pass


@contextmanager
def endpoint(answer):
    """A model on loopback. `answer(request)` gives a message, or a status and a body.

    A third item is the Retry-After header, which is otherwise 0.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests = answer, []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def submitting(source):
    """A model's answer that writes a program and submits it, in one turn."""
    calls = [calling("write", file_path="forecast.py", content=source), calling("submit")]
    listed = [call["tool_calls"][0] | {"id": str(n)} for n, call in enumerate(calls)]
    return {"role": "assistant", "tool_calls": listed}


def steady_and_flaky(folder):
    """`steady` always submits. `flaky` by turns submits a better program and only talks."""
    programs = _write_programs(folder)
    worse, better = (programs[name] / "forecast.py" for name in ("steady", "flaky"))
    begun = itertools.count()

    def answer(request):
        if "steady" in request["model"]:
            return submitting(worse.read_text())
        if len(request["messages"]) == 1 and next(begun) % 2 == 0:
            return submitting(better.read_text())
        return {"role": "assistant", "content": "I would rather not."}

    return answer


def _failing_inside_200(error):
    choice = {"index": 0, "finish_reason": "error", "error": error}
    choice["message"] = {"role": "assistant", "content": "Let me"}
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}
    return 200, json.dumps(body)


OVERFLOW = "This model's maximum context length is 4096 tokens. However, you requested 5000."
CUT_OFF = '{"file_path": "forecast.py", "content": "import js'
MISHAP_TURNS = 3
# By the spot of the task on which `mishaps` does it: the reason, reward and turns of the episode.
MISHAPS = {
    "ehukai": ("error", None, 0),
    "makaha": ("submitted", 0, 2),
    "sandy-beach": ("context_limit", 0, 1),
    "sunset-beach": ("turn_limit", 0, MISHAP_TURNS),
}
MISHAP_TASKS = [f"train_{spot}_q1" for spot in MISHAPS]


def is_about(spot, request):
    return f"(`{spot}`) on" in request["messages"][0]["content"]


def mishaps(request):
    """An endpoint that goes wrong in a different way on each task."""
    history = request["messages"]
    [spot] = re.findall(r"\(`([a-z-]+)`\) on", history[0]["content"])
    is_first = len(history) == 1
    try:
        for call in (call for message in history for call in message.get("tool_calls") or ()):
            json.loads(call["function"]["arguments"])
    except ValueError as error:
        return 400, json.dumps({"error": {"message": str(error)}})
    if spot == "ehukai":
        return _failing_inside_200({"code": 502, "message": "The provider disconnected."})
    if spot == "sandy-beach" and not is_first:
        return 400, json.dumps({"error": {"message": OVERFLOW, "code": 400}})
    message = calling("submit" if spot == "makaha" and not is_first else "ls")
    message["tool_calls"][0]["id"] = str(len(history))
    if spot == "makaha" and is_first:
        message["tool_calls"][0]["function"] = {"name": "write", "arguments": CUT_OFF}
    return message


class TroubledEndpoint:
    """It is busy, breaks off, falls silent, is cut off while reasoning, and then overflows."""

    RETRY_AFTER_SECONDS = 2

    def __init__(self):
        call = calling("ls")
        call["tool_calls"][0]["id"] = "1"
        counts = {"prompt_tokens": 100, "completion_tokens": 40, "total_tokens": 1140}
        details = {"completion_tokens_details": {"reasoning_tokens": 1000}}
        nothing = {"prompt_tokens": 100, "completion_tokens": 0, "total_tokens": 100}
        self._answers = iter(
            [
                (*refusal("Slow down.", 429), str(self.RETRY_AFTER_SECONDS)),
                completion(call, "insufficient_system_resource", **counts),
                completion({"content": ""}, **nothing),
                completion({"content": ""}, "length", **counts, **details),
                refusal("Input is too long for requested model."),
            ]
        )
        self._asked_at = []

    def __call__(self, request):
        self._asked_at.append(time.monotonic())
        return next(self._answers)

    def assert_judged_rightly(self, db, condition, requests):
        # Without the header, the first wait would be 1.5 s at most.
        assert self._asked_at[1] - self._asked_at[0] >= self.RETRY_AFTER_SECONDS
        assert [[sent["role"] for sent in request["messages"]] for request in requests] == [
            ["user"]
        ] * 5
        columns = "reason, reward, turns, completion_tokens, reasoning_tokens, cut_off_replies"
        rows = query(f"select {columns} from episodes where {condition}", db=db).rows
        assert rows == [("context_limit", 0, 1, 1040, 1000, 1)]


def files_that_hold(folder, secret):
    """Inspect's logs are zip files, so ask for them as JSON."""
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    assert files
    return [path for path in files if secret.encode() in path.read_bytes()]


def assert_mishaps_ended_alike(db, run, requests):
    """What every driver must make of `mishaps`, with one retry."""
    rows = query(
        f"select task, reason, reward, turns from episodes where run = '{run}'", db=db
    ).rows
    assert {task.split("_")[1]: tuple(rest) for task, *rest in rows} == MISHAPS
    asked = {
        spot: [request["messages"] for request in requests if is_about(spot, request)]
        for spot in MISHAPS
    }
    assert [len(messages) for messages in asked["ehukai"]] == [1, 1]
    assert "JSON" in str(asked["makaha"][1][-1]) or "parsing" in str(asked["makaha"][1][-1])
    first, second, last = asked["sunset-beach"]
    assert first[0]["content"].count(f"You have {MISHAP_TURNS} turns.") == 1
    assert "2 turns left" in second[-1]["content"] and "your last" in last[-1]["content"]
    refused = query(
        "select tool, turn from episode_calls join episodes using (episode_id) "
        f"where run = '{run}' and is_error",
        db=db,
    )
    assert refused.rows == [("write", 1)]
