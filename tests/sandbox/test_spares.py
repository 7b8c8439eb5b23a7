"""Children that were forked ahead."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

from surfcast.sandbox import host
from tests.sandbox.support import NO_HOOK, PRELUDE, eventually, refused

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")

REPORT = """
    import builtins, json, os, random, stat

    def kind(descriptor):
        try:
            return stat.S_IFMT(os.fstat(descriptor).st_mode)
        except OSError:
            return None

    print(json.dumps({
        "pid": os.getpid(),
        "random": random.random(),
        "same": [[kind(fd) for fd in range(1024)], hasattr(builtins, "left"), sorted(os.environ)],
    }))
    builtins.left = True
"""


def spares_of(executor):
    pid = executor._usual._process.pid
    return {int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()}


def expecting(executor, count):
    executor.expect(count)
    eventually(lambda: len(spares_of(executor)) == count)
    return spares_of(executor)


def test_a_spare_serves_one_run_and_has_only_what_a_new_fork_has(bare, run_all):
    spares = expecting(bare, 3)
    reports = [json.loads(result.stdout) for result in run_all(bare, REPORT, range(5))]
    assert spares < {report["pid"] for report in reports}
    assert (
        len({report["pid"] for report in reports})
        == len({report["random"] for report in reports})
        == 5
    )
    assert [report["same"] for report in reports] == [reports[-1]["same"]] * 5
    assert not reports[-1]["same"][1] and not spares_of(bare)


def test_a_spare_is_confined_like_a_new_fork_and_can_become_a_cold_run(bare, run, tmp_path):
    if bare.isolation != "kernel":
        pytest.skip("needs kernel isolation")
    (tmp_path / "truth.txt").write_text("truth")
    spares = expecting(bare, 2)
    reads = "print(os.getpid(), open(inputs + '/given.txt').read(), flush=True); open(target)"
    # A helper named like a standard module makes the second run cold.
    for helpers in ({}, {"bisect": ""}):
        result = run(bare, PRELUDE + NO_HOOK + reads, tmp_path / "truth.txt", **helpers)
        pid, given = result.stdout.split()
        assert (int(pid) in spares, given, refused(result)) == (True, b"given", True)


def test_a_spare_that_was_killed_costs_no_run(bare, run_all):
    for pid in expecting(bare, 2):
        os.kill(pid, signal.SIGKILL)
        eventually(lambda pid=pid: ") Z " in Path(f"/proc/{pid}/stat").read_text())
    assert [result.stdout for result in run_all(bare, "print(1)", range(3))] == [b"1\n"] * 3


def test_spares_go_before_the_host_is_blamed(bare, run, monkeypatch):
    expecting(bare, 4)
    seen = []
    monkeypatch.setattr(host, "require_room", lambda *_: seen.append(spares_of(bare)))
    run(bare, "raise MemoryError")
    assert seen == [set(), set()]


def test_spares_end_with_their_template(open_bare):
    with open_bare() as executor:
        spares = expecting(executor, 2)
        executor._usual._process.kill()
        eventually(lambda: not any(is_alive(pid) for pid in spares))


def is_alive(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False
