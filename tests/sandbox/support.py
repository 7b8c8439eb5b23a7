import os
import time
from contextlib import contextmanager

PRELUDE = """
import ctypes, errno, fcntl, mmap, os, socket, subprocess, sys
inputs, target = sys.argv[1:]
"""
# A program can switch the audit hook off like this. The kernel must hold without it.
NO_HOOK = """
frame = sys._getframe()
while "confinement" not in frame.f_locals:
    frame = frame.f_back
frame.f_locals["confinement"]._hook._handlers.clear()
libc = ctypes.CDLL(None, use_errno=True)
"""


def refused(result):
    """Whether the run ended on a file or a call that it was denied.

    Landlock denies a file that is outside. A jail does not have it. A view has little of /proc,
    and is read-only but for the scratch folder, which is a mount of its own.
    """
    last_line = result.stderr_tail.strip().rpartition("\n")[2]
    is_in_a_jail = 'File "/run/submission/forecast.py"' in result.stderr_tail
    errors = [
        "PermissionError",
        "OSError: [Errno 30] Read-only",
        "OSError: [Errno 18] Invalid cross",
    ]
    if is_in_a_jail or "'/proc/" in last_line:
        errors.append("FileNotFoundError")
    return result.outcome == "exit" and last_line.startswith(tuple(errors))


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def on_one_core():
    """Threads and processes that start in this block share one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def started_files(workspace):
    """The files named `started` in the scratch folders of an executor's runs, jailed or not."""
    return [*workspace.glob("*/started"), *workspace.glob("jails/*/run/*/started")]
