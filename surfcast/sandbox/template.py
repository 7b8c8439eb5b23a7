"""The grader's handle on a template: the process that forks a child for each run."""

import json
import os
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
from surfcast.sandbox import libraries
from surfcast.sandbox.child.messages import READY, REQUEST, Policy
from surfcast.sandbox.executor import Settings

_CHILD_PACKAGE = "_surfcast_child"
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
# Some interpreters do not start without these.
_INHERITED = ("LD_LIBRARY_PATH", "PYTHONHOME")


def write_policy(workspace: Path, settings: Settings) -> Path:
    """Describe what every run may use, and link the allowed libraries into a folder of their own.

    That folder stands in for site-packages, so nothing else there can be found or imported.
    """
    allowed = libraries.installed_files(settings.libraries)
    tools = {name: libraries.module_path(name) for name in ("landlockpy", "seccompy")}
    tools[_CHILD_PACKAGE] = Path(__file__).with_name("child")
    for folder, links in (("libraries", allowed), ("tools", tools)):
        (workspace / folder).mkdir()
        for name, target in links.items():
            if target:
                (workspace / folder / name).symlink_to(target)
    policy = Policy(
        library_folder=str(workspace / "libraries"),
        library_names=[*ALLOWED_LIBRARIES, *settings.libraries],
        library_files=[str(path) for path in allowed.values()],
        interpreter_files=[str(path) for path in libraries.interpreter_files()],
        run_seconds=settings.limits.run_seconds,
        scratch_bytes=settings.limits.scratch_bytes,
    )
    path = workspace / "policy.json"
    path.write_text(json.dumps(policy))
    return path


class Template:
    """Starts at once and imports in the background. If it dies, the next run starts another."""

    def __init__(self, policy: Path, hash_seed: int, preload: Sequence[str]) -> None:
        tools = str(policy.with_name("tools"))
        start = f"import sys; sys.path.append({tools!r}); import {_CHILD_PACKAGE}.serve as s"
        # -S leaves out site-packages and its .pth files; -P leaves out the working folder.
        self._command = [sys.executable, "-S", "-P", "-c", f"{start}; s.main()", str(policy)]
        self._command += ["template", *preload]
        self._workspace = policy.parent
        self._environment = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **_ENVIRONMENT,
            **dict.fromkeys(("HOME", "TMPDIR"), str(self._workspace)),
            "PYTHONHASHSEED": str(hash_seed),
        }
        self._lock = threading.Lock()
        self._start()

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        self._control.settimeout(_START_SECONDS)
        self._missing: str | None = None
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

    def missing_isolation(self) -> str:
        """What this system lacks for confinement by the kernel; empty if nothing."""
        with self._lock:
            return self._greeting()

    def _greeting(self) -> str:
        if self._missing is None:
            try:
                greeting = self._control.recv(4096)
            except OSError:
                greeting = b""
            if not greeting.startswith(READY):
                raise GraderError(f"The sandbox did not start: {self._stop()}")
            self._missing = greeting.removeprefix(READY).decode()
        return self._missing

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
