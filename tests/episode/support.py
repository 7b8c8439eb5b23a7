"""What the tests of episodes, rollouts and adapters share."""

import json
import shutil
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import pytest

from surfcast.contract import format_time
from surfcast.loading.demo import build_demo
from surfcast.rollout import ScriptedAgent
from tests.support import utc

TASK = "train_ehukai_q1"

needs_sandbox = pytest.mark.skipif(
    not (shutil.which("bwrap") and find_spec("sklearn")), reason="needs bubblewrap and the rl extra"
)


def small_archive(built_once):
    """Seven weeks of the demo ocean, across the end of the development years."""
    spots = ["ehukai", "sunset-beach", "makaha", "sandy-beach"]
    return built_once(
        "episodes.duckdb",
        lambda path: build_demo(path, start=utc("2023-12-04"), end=utc("2024-01-22"), spots=spots),
    )


def secrets_of(task):
    """The words that would give a draw away."""
    hours = [format_time(each)[:13] for each in task.issue_times]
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
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(answer[1].encode())

    def log_message(self, *_):
        pass


@contextmanager
def endpoint(answer):
    """A model on loopback. `answer(request)` gives a message, or a status and a body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests = answer, []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
