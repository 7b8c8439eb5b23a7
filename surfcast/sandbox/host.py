"""Whether this machine can give a run what the contract promises.

What a program prints, or the way it dies, can raise the suspicion of a shortage. The run is then
made again with no other beside it. The machine is blamed only by the measurements here, which are
taken while no run exists, so a program cannot turn its own failure into an error of the grader's.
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
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from surfcast.contract import Limits
from surfcast.errors import HostError, host_fault
from surfcast.sandbox.child.messages import MAX_OPEN_FILES, MAX_SCRATCH_ENTRIES, MAX_THREADS
from surfcast.sandbox.executor import RunEnding, RunResult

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
_OWN_FAULTS = (RunEnding.memory, RunEnding.output, RunEnding.scratch)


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
        _try_to_reserve(limits.memory_bytes, MAX_THREADS)
    except (OSError, RuntimeError) as error:
        raise host_fault(error, folder.parent) or error from error


def is_short_of_disk(folder: Path, limits: Limits) -> bool:
    disk = os.statvfs(folder)
    # Some file systems do not count their files.
    lacks_entries = bool(disk.f_files) and disk.f_favail < MAX_SCRATCH_ENTRIES
    return lacks_entries or disk.f_bavail * disk.f_frsize < limits.scratch_bytes


def may_have_spoiled(result: RunResult, folder: Path, limits: Limits, disk_was_short: bool) -> bool:
    """Whether a shortage could be behind this result. A program may have hidden the error."""
    if result.outcome in _OWN_FAULTS:
        return False
    if disk_was_short or is_short_of_disk(folder, limits) or _COMPLAINT.search(result.stderr_tail):
        return True
    if result.outcome is RunEnding.ok:
        return False
    try:
        _try_to_reserve(limits.memory_bytes, _A_FEW)
    except (OSError, RuntimeError):
        return True
    # SIGBUS is how a full disk reaches a memory map.
    return was_killed(result) or result.detail.endswith("SIGBUS")


def was_killed(result: RunResult) -> bool:
    return result.outcome is RunEnding.crash and result.detail.endswith("SIGKILL")


def kills_for_memory() -> int:
    """How many processes Linux has killed for lack of memory, in a container or outside one."""
    counters = Path("/proc/vmstat")
    if not counters.exists():
        return 0
    found = re.search(r"^oom_kill (\d+)", counters.read_text(), re.M)
    return int(found[1]) if found else 0


def free_memory_bytes() -> int:
    """What this machine and its control groups have to spare; 0 where Linux does not say."""
    spare = [max(limit - used, 0) for limit, used in _memory_of_control_groups()]
    return min([_meminfo_bytes("MemAvailable"), *spare])


def total_memory_bytes() -> int:
    """This machine's memory, or its control groups' limit if that is less."""
    return min([_meminfo_bytes("MemTotal"), *(limit for limit, _ in _memory_of_control_groups())])


def _meminfo_bytes(name: str) -> int:
    try:
        found = re.search(rf"^{name}: +(\d+)", Path("/proc/meminfo").read_text(), re.M)
    except OSError:
        return 0
    return int(found[1]) * 1024 if found else 0


def _memory_of_control_groups() -> Iterator[tuple[int, int]]:
    """The limit and the use, in bytes, of each group that limits this process."""
    # A limit on any group above this process's own holds too.
    groups: set[Path] = set()
    for group in control_groups():
        groups.update([group, *group.parents])
    for group in groups:
        for controller, limit_file, usage_file in _CONTROL_GROUP_MEMORY:
            folder = Path("/sys/fs/cgroup", controller, group)
            # A group with no limit says "max", or has no such file.
            with suppress(OSError, ValueError):
                yield int((folder / limit_file).read_text()), int((folder / usage_file).read_text())


def control_groups() -> list[Path]:
    """This process's control groups, as paths under a controller's folder."""
    listing = Path("/proc/self/cgroup")
    if not listing.exists():
        return []
    return [Path(line.split(":", 2)[2].strip("/")) for line in listing.read_text().splitlines()]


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


def _try_to_reserve(memory_bytes: int, thread_count: int) -> None:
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
