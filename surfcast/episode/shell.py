"""Running an agent's commands. Each gets a new sandbox, which ends with it."""

import json
import os
import select
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from surfcast.episode import bubblewrap
from surfcast.episode.limits import Meter, ShellLimits
from surfcast.episode.mounts import VENV, Mounts
from surfcast.episode.walls import Command, Home, Running, Walls
from surfcast.errors import GraderError, InputError
from surfcast.sandbox import jail

_POLL_SECONDS = 0.1
# Measuring many files and processes is slow, and is to take no more than this share of a core.
_MEASURING_SHARE = 0.2
_VARIABLES = {
    "PATH": f"{VENV}/bin:/usr/bin:/bin",
    "LD_LIBRARY_PATH": f"{VENV}/lib",
    "HOME": "/tmp",
    "USER": "agent",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    # Many episodes share the cores, and a graded run gets one thread too.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1"),
}


class SandboxError(GraderError):
    """The sandbox could not start a command. The message may name host paths."""


@dataclass(frozen=True)
class Finished:
    """Standard output and error together. `stopped` names the limit that it passed, if any."""

    output: str
    exit_code: int
    stopped: str | None


class NoWallsError(InputError):
    """This host can confine no agent's commands. `missing` says what it lacks."""

    def __init__(self, missing: str) -> None:
        super().__init__(
            f"An agent's commands cannot be confined here, because {missing}. "
            "`surfcast doctor` says what to change."
        )
        self.missing = missing


def choose_walls(folder: Path, are_runs_jailed: bool) -> Callable[[Mounts], Walls]:
    """The kind of walls that this host offers. `folder` is to hold the episodes' own folders."""
    if sys.platform != "linux":
        raise NoWallsError("this system is not Linux")
    # A host whose runs are jailed may be gVisor, where bubblewrap has not been tested.
    if not are_runs_jailed:
        for_bubblewrap = bubblewrap.missing()
        if not for_bubblewrap:
            return bubblewrap.Bubblewrap
        if for_a_jail := jail.missing(folder):
            raise NoWallsError(f"{for_bubblewrap}, and {for_a_jail}")
    from surfcast.episode.jail import Jails

    return partial(Jails, folder=folder / "jails")


def require_working(walls: Walls, folder: Path) -> None:
    """Try a command, so that a fault of the set-up shows before any episode begins."""
    shell = Shell(Path(tempfile.mkdtemp(dir=folder)), walls, {}, {}, ShellLimits())
    try:
        finished = shell.bash("python -c 'import numpy'", shell.limits.default_seconds)
    except SandboxError as error:
        raise NoWallsError(f"{walls.name} cannot start one ({error})") from error
    if finished.exit_code:
        cause = finished.stopped or finished.output.strip().rpartition("\n")[2]
        raise InputError(
            f"This Python does not work in the agents' sandbox ({cause}). "
            "Install SurfCast on another, such as the system's."
        )


class _OutputEnds:
    """The start and the end of a stream of any length."""

    def __init__(self, shown_bytes: int) -> None:
        self._half = shown_bytes // 2
        self._kept = b""
        self.total_bytes = 0

    def add(self, block: bytes) -> None:
        self.total_bytes += len(block)
        self._kept += block
        if len(self._kept) > 2 * self._half:
            self._kept = self._kept[: self._half] + self._kept[-self._half :]

    def text(self) -> str:
        left_out = self.total_bytes - len(self._kept)
        gap = f"\n[{left_out:,} bytes left out]\n" if left_out else ""
        joined = self._kept[: self._half] + gap.encode() + self._kept[self._half :]
        return joined.decode(errors="replace")


class Shell:
    """One episode's view: its own /workspace and /tmp under `folder`, and `data` read-only."""

    def __init__(
        self,
        folder: Path,
        walls: Walls,
        data: Mapping[Path, Path],
        variables: Mapping[str, str],
        limits: ShellLimits,
    ) -> None:
        self.workspace, self._tmp = folder / "workspace", folder / "tmp"
        self.workspace.mkdir()
        self._tmp.mkdir()
        self.limits = limits
        self._variables = {**_VARIABLES, **variables}
        self._stopping = threading.Event()
        self._start = walls.around(Home(self.workspace, self._tmp, data))

    def bash(self, command: str, seconds: float) -> Finished:
        return self._run(["bash"], command, b"", seconds, needs_libraries=True)

    def python(self, source: str, stdin: bytes) -> Finished:
        """Run a script that needs only the standard library, whatever the agent has set up."""
        seconds = self.limits.default_seconds
        return self._run(["python", "-I", "-S"], source, stdin, seconds, needs_libraries=False)

    def stop(self) -> None:
        """End the running command, and any later one, from any thread."""
        self._stopping.set()

    def _run(
        self,
        program: Sequence[str],
        script: str,
        stdin: bytes,
        seconds: float,
        *,
        needs_libraries: bool,
    ) -> Finished:
        for folder in (self.workspace, self._tmp):
            folder.chmod(0o700)  # The agent may have locked itself out.
        meter = Meter((self.workspace, self._tmp), self.limits, seconds)
        command = Command(
            program,
            script.encode(errors="replace"),
            stdin,
            self._variables,
            needs_libraries,
            meter.largest_file_bytes,
        )
        with self._start(command) as running:
            output, stopped = self._supervise(running, meter)
            stopped = stopped or meter.at_the_end(running.report.read(), running.folders)
            return Finished(output, running.process.returncode, stopped)

    def _supervise(self, running: Running, meter: Meter) -> tuple[str, str | None]:
        """See the sandbox to its end. Returns its output, and why it was stopped if it was."""
        output = _OutputEnds(self.limits.shown_bytes)
        first_pid = json.loads(running.status.readline() or "{}").get("child-pid")
        stopped: str | None = "it was interrupted"
        try:
            stopped = self._watch(running, first_pid, output, meter)
        finally:
            if stopped and first_pid and running.process.poll() is None:
                with suppress(ProcessLookupError):
                    running.kill(first_pid)
            running.process.wait()
        if not stopped and b"exit-code" not in running.status.read():
            raise SandboxError(output.text().strip() or "the sandbox ended with no message")
        return output.text(), stopped

    def _watch(
        self, running: Running, first_pid: int, output: _OutputEnds, meter: Meter
    ) -> str | None:
        """Read until the sandbox ends, or return the reason to stop it."""
        poller = select.poll()
        poller.register(running.output, select.POLLIN)
        measure_at = time.monotonic() + _POLL_SECONDS
        while not self._stopping.is_set():
            if poller.poll(1000 * _POLL_SECONDS):
                block = os.read(running.output, 1 << 16)
                if not block:
                    return None
                output.add(block)
            if output.total_bytes > self.limits.output_bytes:
                return f"it printed over {self.limits.output_bytes / 1024**2:g} MB"
            if time.monotonic() >= measure_at:
                began = time.thread_time()
                if reason := meter.while_running(running.processes(first_pid), running.folders):
                    return reason
                pause_seconds = (time.thread_time() - began) / _MEASURING_SHARE
                measure_at = time.monotonic() + max(pause_seconds, _POLL_SECONDS)
        return "the episode was closed"
