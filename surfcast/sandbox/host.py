"""Whether this machine can give a run what the contract promises.

A program's words or its manner of dying can raise a suspicion, which earns it only another run.
The host is blamed only by these measurements, taken while no run exists.
"""

import _thread
import mmap
import os
import queue
import re
import resource
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from surfcast.contract import Limits
from surfcast.errors import HostError, host_fault
from surfcast.sandbox.child.messages import MAX_OPEN_FILES, MAX_THREADS
from surfcast.sandbox.executor import Outcome, RunResult
from surfcast.sandbox.usage import MAX_SCRATCH_ENTRIES

_MB = 1024**2
# Libraries reserve several times the addresses that they touch.
_ADDRESSES_PER_RESIDENT_BYTE = 4
_MAP_NORESERVE = 0x4000 if sys.platform == "linux" else 0
# Enough to notice that there are none to spare, and quick enough to try after any failed run.
_A_FEW = 8
_COMPLAINT = re.compile(
    "No space left|quota exceeded|disk is full|Read-only file system|Input/output error"
    "|MemoryError|bad_alloc|allocate memory|memory allocation|failed to map segment"
    "|Too many open files|start new thread|Resource temporarily unavailable"
    "|No usable temporary directory"
)
_CONTROL_GROUP_MEMORY = (
    ("", "memory.max", "memory.current"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes"),
)
# The run itself passed a limit, whatever state the host was in.
_EARNED = (Outcome.memory, Outcome.output, Outcome.scratch)


def require_room(folder: Path, limits: Limits) -> None:
    """Raise HostError unless one run could take all that it is allowed."""
    _require_ulimits(limits)
    if is_short_of_disk(folder, limits):
        raise HostError(
            f"The disk that holds {folder.parent} has no room for a run's "
            f"{limits.scratch_bytes / _MB:g} MB of scratch. "
            "Free some space, or set TMPDIR to a folder on another disk."
        )
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            # A quota does not show in the free space.
            if sys.platform == "linux":
                os.posix_fallocate(file.fileno(), 0, max(limits.scratch_bytes, 1))
        _take(limits.memory_bytes, MAX_THREADS)
    except (OSError, RuntimeError) as error:
        raise host_fault(error, folder.parent) or error from error


def is_short_of_disk(folder: Path, limits: Limits) -> bool:
    disk = os.statvfs(folder)
    # Some file systems do not count their files.
    lacks_entries = bool(disk.f_files) and disk.f_favail < MAX_SCRATCH_ENTRIES
    return lacks_entries or disk.f_bavail * disk.f_frsize < limits.scratch_bytes


def may_have_spoiled(result: RunResult, folder: Path, limits: Limits, disk_was_short: bool) -> bool:
    """Whether a shortage could be behind this result. A program may have hidden the error."""
    if result.outcome in _EARNED:
        return False
    if disk_was_short or is_short_of_disk(folder, limits) or _COMPLAINT.search(result.stderr_tail):
        return True
    if result.outcome is Outcome.ok:
        return False
    try:
        _take(limits.memory_bytes, _A_FEW)
    except (OSError, RuntimeError):
        return True
    # SIGBUS is how a full disk reaches a memory map.
    return was_killed(result) or result.detail.endswith("SIGBUS")


def was_killed(result: RunResult) -> bool:
    return result.outcome is Outcome.crash and result.detail.endswith("SIGKILL")


def kills_for_memory() -> int:
    """How many processes Linux has killed for lack of memory, in a container or outside one."""
    counters = Path("/proc/vmstat")
    found = counters.exists() and re.search(r"^oom_kill (\d+)", counters.read_text(), re.M)
    return int(found[1]) if found else 0


def free_memory_bytes() -> int:
    """What this machine and its control groups have to spare; 0 where Linux does not say."""
    try:
        found = re.search(r"^MemAvailable: +(\d+)", Path("/proc/meminfo").read_text(), re.M)
        lines = Path("/proc/self/cgroup").read_text().splitlines()
    except OSError:
        return 0
    free = [int(found[1]) * 1024 if found else 0]
    groups = [Path(line.split(":", 2)[2].strip("/")) for line in lines]
    for group in {it for each in groups for it in (each, *each.parents)}:
        for controller, *names in _CONTROL_GROUP_MEMORY:
            # A group with no limit says "max", or has no such file.
            with suppress(OSError, ValueError):
                folder = Path("/sys/fs/cgroup", controller, group)
                limit, used = (int((folder / name).read_text()) for name in names)
                free.append(max(limit - used, 0))
    return min(free)


def _require_ulimits(limits: Limits) -> None:
    address_bytes = _ADDRESSES_PER_RESIDENT_BYTE * limits.memory_bytes
    for kind, option, what, needed in (
        (resource.RLIMIT_CPU, "-t", "CPU time", limits.run_seconds),
        (resource.RLIMIT_FSIZE, "-f", "file size", limits.scratch_bytes),
        (resource.RLIMIT_NOFILE, "-n", "open files", MAX_OPEN_FILES),
        (resource.RLIMIT_AS, "-v", "address space", address_bytes),
        (resource.RLIMIT_DATA, "-d", "data size", address_bytes),
    ):
        hard = resource.getrlimit(kind)[1]
        if hard != resource.RLIM_INFINITY and hard < needed:
            raise HostError(
                f"This process's limit on {what} is {hard:,}, and a run may need {needed:,.0f}. "
                f"Raise `ulimit {option}`."
            )


def _take(memory_bytes: int, thread_count: int) -> None:
    """Reserve memory, a few descriptors and threads all at once, and give them back."""
    gate = threading.Lock()
    ended: queue.SimpleQueue[None] = queue.SimpleQueue()

    def wait() -> None:
        with gate:
            ended.put(None)

    with ExitStack() as held:
        held.enter_context(mmap.mmap(-1, memory_bytes, mmap.MAP_PRIVATE | _MAP_NORESERVE))
        for _ in range(_A_FEW):
            held.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        with gate:
            for _ in range(thread_count):
                # Thread.start would wait for each one's turn on a busy machine.
                _thread.start_new_thread(wait, ())
                held.callback(ended.get)
