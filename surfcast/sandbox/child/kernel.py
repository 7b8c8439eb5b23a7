"""Confinement by Linux: Landlock for files, seccomp for the rest, and no privileges."""

import ctypes
import os
import resource
import signal
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import landlockpy
import seccompy
from landlockpy import AccessFS, Ruleset, Scope

from .messages import HIGHEST_FD, OWN_PROC_FILES, REPORT_FD, Order, Policy
from .syscalls import SyscallFilter

_PR_SET_PDEATHSIG = 1
_CAPABILITY_VERSION_3 = 0x20080522
_NO_CAPABILITIES = bytes(24)
_LANDLOCK_ADD_RULE, _PATH_BENEATH = 445, 1
_RULE = struct.Struct("=Qi")

_READ = AccessFS.READ_FILE | AccessFS.READ_DIR
# No links, pipes, sockets or devices, and nothing may be executed.
_READ_WRITE = (
    _READ
    | AccessFS.WRITE_FILE
    | AccessFS.TRUNCATE
    | AccessFS.MAKE_REG
    | AccessFS.MAKE_DIR
    | AccessFS.REMOVE_FILE
    | AccessFS.REMOVE_DIR
    | AccessFS.REFER
)


def missing() -> str:
    """What this system lacks; empty if nothing."""
    # A container's own filter may answer with EPERM, where an old kernel says ENOSYS.
    try:
        if not landlockpy.supported():
            return "the kernel does not offer Landlock"
    except landlockpy.LandlockError as error:
        return f"Landlock is refused ({os.strerror(error.errno or 0)})"
    with suppress(seccompy.SeccompError):
        if seccompy.supported():
            return ""
    return "seccomp filters are not available"


class KernelGuard:
    def __init__(self, policy: Policy) -> None:
        # Each shared rule keeps a descriptor open.
        most = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], HIGHEST_FD)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        shared = [*policy["interpreter_files"], *policy["library_files"], policy["library_folder"]]
        self._shared_rules = [
            *(_rule(path, _READ if Path(path).is_dir() else AccessFS.READ_FILE) for path in shared),
            # Imports list this folder. It may hold site-packages, so files are granted one by one.
            _rule(Path(os.__file__).parent, AccessFS.READ_DIR),
            _rule(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE),
        ]
        self._filter = SyscallFilter()
        libc = ctypes.CDLL(None, use_errno=True)
        self._syscall, self._prctl, self._capset = libc.syscall, libc.prctl, libc.capset
        # The binding fills its caches on first use, which each child would otherwise repeat.
        _ruleset().close()

    def apply(self, order: Order) -> None:
        """Confine this process, which must have one thread, for good. Closes its descriptors."""
        # If the machine runs out of memory, the kernel should pick the program, not the grader.
        with suppress(OSError):
            os.write(os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")
        with _ruleset() as ruleset:
            descriptor = ruleset.fileno()
            for rule in self._shared_rules:
                _check(self._syscall(_LANDLOCK_ADD_RULE, descriptor, _PATH_BENEATH, rule, 0))
            own_files = [*_own_proc_files()]
            for file in own_files:
                rule = _RULE.pack(AccessFS.READ_FILE, file)
                _check(self._syscall(_LANDLOCK_ADD_RULE, descriptor, _PATH_BENEATH, rule, 0))
            ruleset.allow_path(order["folder"], _READ)
            ruleset.allow_path(order["input_dir"], _READ)
            ruleset.allow_path(order["scratch"], _READ_WRITE)
            ruleset.restrict()
        # Short of memory, Linux forgets a file of /proc that nobody holds, and its rule with it.
        for kept, file in enumerate(own_files, REPORT_FD + 1):
            os.dup2(file, kept)
        os.closerange(REPORT_FD + 1 + len(own_files), HIGHEST_FD)
        _check(self._capset(struct.pack("Ii", _CAPABILITY_VERSION_3, 0), _NO_CAPABILITIES))
        _check(self._prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0))
        self._filter.load()


def _own_proc_files() -> Iterator[int]:
    for name in OWN_PROC_FILES:
        # A kernel may have no control groups.
        with suppress(FileNotFoundError):
            yield os.open(f"/proc/self/{name}", os.O_PATH)


def _ruleset() -> Ruleset:
    return Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)


def _rule(path: str | Path, access: AccessFS) -> bytes:
    """A landlock_path_beneath_attr. Through allow_path, 200 of them would slow every run."""
    return _RULE.pack(access, os.open(path, os.O_PATH))


def _check(status: int) -> None:
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
