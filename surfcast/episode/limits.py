"""What an agent's commands may use, and the meter that finds when a command has used more.

As for a graded run, time is CPU time, sleep is counted apart, and waiting for a core is free.
"""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from surfcast.contract import Limits
from surfcast.errors import InputError
from surfcast.sandbox.usage import GONE, SleepClock, stat_fields, threads_of

_BLOCK_BYTES = 512
# Each entry is charged at least this much, which bounds their number too.
_ENTRY_BYTES = 16 * 1024


@dataclass(frozen=True, kw_only=True)
class ShellLimits:
    """What one tool call may use. A graded run has its own limits, `surfcast.Limits`."""

    # Of CPU time. A call may also sleep for this long; waiting for a core is never counted.
    default_seconds: float = 120.0
    max_seconds: float = 600.0
    # The agent is shown this much of the output, from its two ends.
    shown_bytes: int = 30_000
    output_bytes: int = 50 * 1024**2
    memory_bytes: int = 4 * 1024**3
    processes: int = 256
    # The workspace and /tmp together.
    disk_bytes: int = 2 * 1024**3


_AnyLimits = TypeVar("_AnyLimits", Limits, ShellLimits)


def with_changes(defaults: _AnyLimits, changes: Mapping[str, Any] | None) -> _AnyLimits:
    """The defaults, with the changes that a command line or a framework's settings ask for."""
    known = asdict(defaults)
    changed = {}
    for name, value in (changes or {}).items():
        if name not in known:
            raise InputError(f"There is no limit {name!r}. The limits are {', '.join(known)}.")
        as_its_type = type(known[name])
        is_in_range = type(value) in (int, float) and 0 < value < 2**62
        # A limit that is a whole number would turn 0.5 into 0.
        if not is_in_range or as_its_type(value) == 0:
            raise InputError(f"The limit {name} must be a number above 0, not {value!r}.")
        changed[name] = as_its_type(value)
    return replace(defaults, **changed)


def changes_of(limits: Limits | ShellLimits) -> dict[str, float]:
    """The limits that differ from the defaults."""
    defaults = asdict(type(limits)())
    return {name: value for name, value in asdict(limits).items() if value != defaults[name]}


def disk_used_bytes(folders: Sequence[Path]) -> int:
    used_bytes = 0
    waiting = list(map(str, folders))
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                stored_bytes = entry.stat(follow_symlinks=False).st_blocks * _BLOCK_BYTES
                used_bytes += max(stored_bytes, _ENTRY_BYTES)
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
    return used_bytes


def _tasks_of(process: Path) -> list[Path]:
    with suppress(*GONE):
        return list((process / "task").iterdir())
    return []


def _resident_bytes(process: Path) -> int:
    with suppress(OSError):
        status = (process / "status").read_bytes()
        kilobytes = re.findall(rb"^(?:RssAnon|RssShmem):\s+(\d+)", status, re.M)
        # gVisor gives only the whole, with the pages of the libraries' files.
        kilobytes = kilobytes or re.findall(rb"^VmRSS:\s+(\d+)", status, re.M)
        return 1024 * sum(map(int, kilobytes))
    return 0


class Meter:
    """Measures one command from outside its sandbox.

    Each method gives the limit that the command has passed, in words for the agent, or None.
    """

    def __init__(self, folders: Sequence[Path], limits: ShellLimits, seconds: float) -> None:
        self._limits = limits
        self._seconds = seconds
        self._sleep = SleepClock()
        self._ticks_by_process: dict[str, int] = {}
        # A command that begins on a full disk may run, to free it, but may add nothing.
        self._disk_allowed_bytes = max(limits.disk_bytes, disk_used_bytes(folders))
        is_full = self._disk_allowed_bytes > limits.disk_bytes
        self.largest_file_bytes = 0 if is_full else limits.disk_bytes

    def while_running(self, processes: list[Path], folders: Sequence[Path]) -> str | None:
        self._sleep.look(threads_of(task for process in processes for task in _tasks_of(process)))
        resident_bytes = sum(map(_resident_bytes, processes))
        if reason := self._judge(self._cpu_seconds(processes), resident_bytes, len(processes)):
            return reason
        if self._sleep.exceeds(self._seconds):
            return f"it slept or waited for over {self._seconds:g} s"
        return self._judge_disk(folders, self._disk_allowed_bytes)

    def at_the_end(self, report: bytes, folders: Sequence[Path]) -> str | None:
        """`report` is from the sandbox's first process. It covers a command too short to see."""
        # An agent can garble the report, and is then held only to what was seen.
        if figures := re.fullmatch(rb"(\d+\.\d+) (\d+) (\d+)", report):
            cpu_seconds, peak_bytes, processes = map(float, figures.groups())
            if reason := self._judge(cpu_seconds, peak_bytes, processes):
                return reason
        return self._judge_disk(folders, self._limits.disk_bytes)

    def _cpu_seconds(self, processes: list[Path]) -> float:
        with_children_ticks = 0
        for process in processes:
            with suppress(*GONE):
                ticks = [int(field) for field in stat_fields(process)[11:15]]
                self._ticks_by_process[process.name] = sum(ticks[:2])
                with_children_ticks += sum(ticks)
        # The first total misses a child that nobody waited for. The second misses a brief one.
        total_ticks = max(with_children_ticks, sum(self._ticks_by_process.values()))
        return total_ticks / os.sysconf("SC_CLK_TCK")

    def _judge(self, cpu_seconds: float, resident_bytes: float, processes: float) -> str | None:
        if processes > self._limits.processes:
            return f"it had over {self._limits.processes} processes"
        if resident_bytes > self._limits.memory_bytes:
            return f"it used over {self._limits.memory_bytes / 1024**2:g} MB of memory"
        if cpu_seconds > self._seconds:
            return f"it ran over {self._seconds:g} s of CPU time"
        return None

    def _judge_disk(self, folders: Sequence[Path], allowed_bytes: int) -> str | None:
        if disk_used_bytes(folders) > allowed_bytes:
            return f"/workspace and /tmp hold over {self._limits.disk_bytes / 1024**2:g} MB"
        return None
