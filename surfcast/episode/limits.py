"""What an agent's commands may use, and measuring that from outside the sandbox."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from surfcast.contract import Limits
from surfcast.errors import InputError

_BLOCK_BYTES = 512
# Each entry is charged at least this much, which bounds their number too.
_ENTRY_BYTES = 16 * 1024


@dataclass(frozen=True, kw_only=True)
class ShellLimits:
    """What one tool call may use. A graded run has its own limits, `surfcast.Limits`."""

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
    """Limits from a command line or a framework's configuration."""
    known = asdict(defaults)
    for name, value in (changes or {}).items():
        if name not in known:
            raise InputError(f"There is no limit {name!r}. There are {', '.join(known)}.")
        if type(value) not in (int, float) or not 0 < value < 2**62 or not type(known[name])(value):
            raise InputError(f"The limit {name} must be a number above 0, not {value!r}.")
    return replace(defaults, **{n: type(known[n])(it) for n, it in (changes or {}).items()})


def changes_of(limits: Limits | ShellLimits) -> dict[str, float]:
    defaults = asdict(type(limits)())
    return {name: it for name, it in asdict(limits).items() if it != defaults[name]}


def _resident_bytes(process: Path) -> int:
    with suppress(OSError):
        status = (process / "status").read_bytes()
        return 1024 * sum(map(int, re.findall(rb"^(?:RssAnon|RssShmem):\s+(\d+)", status, re.M)))
    return 0


def _fills(folder: Path, limit_bytes: int) -> bool:
    waiting = [str(folder)]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                used_bytes = entry.stat(follow_symlinks=False).st_blocks * _BLOCK_BYTES
                limit_bytes -= max(used_bytes, _ENTRY_BYTES)
                if limit_bytes < 0:
                    return True
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
    return False


def overuse(first_pid: int, folder: Path, limits: ShellLimits) -> str | None:
    """The limit that a sandbox has passed, if any. Its own /proc lists just its processes."""
    processes = []
    with suppress(OSError):
        # Until the sandbox is set up, its root is still this machine's.
        if not Path(f"/proc/{first_pid}/root/proc").samefile("/proc"):
            processes = list(Path(f"/proc/{first_pid}/root/proc").glob("[0-9]*"))
    if len(processes) > limits.processes:
        return f"it had over {limits.processes} processes"
    if sum(map(_resident_bytes, processes)) > limits.memory_bytes:
        return f"it used over {limits.memory_bytes / 1024**2:g} MB of memory"
    if _fills(folder, limits.disk_bytes):
        return f"/workspace and /tmp hold over {limits.disk_bytes / 1024**2:g} MB"
    return None
