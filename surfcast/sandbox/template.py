"""A template is the process that imports the libraries once and forks a child for each run.

This is the grader's side of it, which starts the process and talks to it. Its code is in child/.
"""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from surfcast.contract import ALLOWED_LIBRARIES
from surfcast.errors import GraderError
from surfcast.sandbox.child.messages import READY, REQUEST, Lacks
from surfcast.sandbox.policy import CHILD_PACKAGE

# Libraries that a template can import ahead, if an operator has allowed them.
WARMABLE = (*ALLOWED_LIBRARIES, "scipy", "sklearn", "lightgbm")
_UNPICKLERS = {b"pickle", b"joblib"}
# How much of each source file is searched for imports.
_SEARCHED_BYTES = 256 * 1024
_START_SECONDS = 120

_ENVIRONMENT = {
    "PYTHONUTF8": "1",
    "TZ": "UTC",
    "USER": "forecaster",
    # Runs already fill the cores, and a sum's rounding should not depend on their number.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "1",
    # A run cannot start a process, so scikit-learn's `n_jobs` is to be ignored.
    "JOBLIB_MULTIPROCESSING": "0",
    # Arrow's own allocator would clear 10 MB of huge pages for every run.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    # An allocator's background thread does not survive a fork.
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    "_RJEM_MALLOC_CONF": "background_thread:false",
}


def mentioned_libraries(folders: Sequence[Path]) -> tuple[str, ...]:
    """The libraries worth warming that these folders' files import; with none, the contract's."""
    if not folders:
        return ALLOWED_LIBRARIES
    words: set[bytes] = set()
    sources = [path for folder in folders for path in folder.rglob("*.py") if path.is_file()]
    for source in sources:
        with source.open("rb") as file:
            lines = file.read(_SEARCHED_BYTES).splitlines()
        for line in lines:
            if b"import" in line:
                words.update(re.findall(rb"\w+", line))
    if words & _UNPICKLERS:
        # A saved model imports its library as it is loaded.
        words |= {b"sklearn", b"lightgbm"}
    return tuple(name for name in WARMABLE if name.encode() in words)


def interpreter_variables() -> dict[str, str]:
    """Those of this process's variables without which some interpreters do not start."""
    names = ("LD_LIBRARY_PATH", "PYTHONHOME")
    return {name: os.environ[name] for name in names if name in os.environ}


class Template:
    """The grader's handle on a template, which starts at once and imports in the background.

    If the process dies, the next run starts another.
    """

    def __init__(self, policy: Path, hash_seed: int, preload: Sequence[str]) -> None:
        tools = str(policy.with_name("tools"))
        start = f"import sys; sys.path.append({tools!r}); import {CHILD_PACKAGE}.serve as s"
        # -S leaves out site-packages and its .pth files; -P leaves out the working folder.
        self._command = [sys.executable, "-S", "-P", "-c", f"{start}; s.main()", str(policy)]
        self._command += ["template", *preload]
        self._workspace = policy.parent
        self._environment = {
            **interpreter_variables(),
            **_ENVIRONMENT,
            **dict.fromkeys(("HOME", "TMPDIR"), str(self._workspace)),
            "PYTHONHASHSEED": str(hash_seed),
        }
        self._lock = threading.Lock()
        self._start()

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        self._control.settimeout(_START_SECONDS)
        self._lacks: Lacks | None = None
        with theirs:
            self._process = subprocess.Popen(
                self._command,
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=self._workspace,
                env=self._environment,
                # Ctrl-C goes to the grader alone, which then ends the runs in good order.
                start_new_session=True,
            )

    def lacks(self) -> Lacks:
        """What this system lacks for confinement by the kernel."""
        with self._lock:
            return self._greeting()

    def _greeting(self) -> Lacks:
        if self._lacks is None:
            try:
                greeting = self._control.recv(4096)
            except OSError:
                greeting = b""
            if not greeting.startswith(READY):
                raise GraderError(
                    f"The sandbox did not start ({self._stop()}). "
                    "`surfcast doctor` says what this machine offers."
                )
            self._lacks = json.loads(greeting.removeprefix(READY))
        return self._lacks

    def fork(self, descriptors: Sequence[int]) -> None:
        """Ask for a child. The descriptors are its ticket, report, standard output and error."""
        with self._lock:
            self._revive()
            socket.send_fds(self._control, [REQUEST.pack(0, 0)], descriptors)

    def fork_ahead(self, count: int, budget_bytes: int) -> None:
        """Have it use idle time, until the next run, to make children for that many runs.

        Any beyond that number have ended when this returns.
        """
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, self._lock:
                self._revive()
                socket.send_fds(
                    self._control, [REQUEST.pack(count, budget_bytes)], [theirs.fileno()]
                )
            ours.recv(1)

    def dismiss_spares(self) -> None:
        """End every child that was forked ahead."""
        # With a budget of zero too, this would look like a request for a run.
        self.fork_ahead(0, budget_bytes=1)

    def _revive(self) -> None:
        if self._process.poll() is not None:
            self._stop()
            self._start()
        self._greeting()

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _stop(self) -> str:
        """End the template and its children, and return the last line that it printed."""
        self._control.close()
        if self._process.stdout is None or self._process.stdout.closed:
            return "it has stopped"
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        printed = self._process.communicate()[0].decode(errors="replace").strip()
        return printed.rpartition("\n")[2] or "it was killed"
