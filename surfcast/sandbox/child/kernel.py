"""Confinement by Linux: Landlock for files, seccomp for the rest, and no privileges."""

import ctypes
import os
import signal
from contextlib import suppress

import landlockpy
import seccompy
from landlockpy import AccessFS, Ruleset, Scope

from .messages import Order, Policy
from .syscalls import SyscallFilter

_PR_SET_PDEATHSIG = 1
_CAPABILITY_VERSION_3 = 0x20080522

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
    if not landlockpy.supported():
        return "the kernel does not offer Landlock"
    if not seccompy.supported():
        return "seccomp filters are not available"
    return ""


class KernelGuard:
    def __init__(self, policy: Policy) -> None:
        shared = [*policy["interpreter_files"], *policy["library_files"], policy["library_folder"]]
        self._rules = [
            *((path, _READ if os.path.isdir(path) else AccessFS.READ_FILE) for path in shared),
            # Imports list this folder. It may hold site-packages, so files are granted one by one.
            (os.path.dirname(os.__file__), AccessFS.READ_DIR),
            (os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE),
        ]
        self._filter = SyscallFilter()
        libc = ctypes.CDLL(None, use_errno=True)
        self._prctl, self._capset = libc.prctl, libc.capset
        self._capability_header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
        self._no_capabilities = (ctypes.c_uint32 * 6)()

    def apply(self, order: Order) -> None:
        """Confine this process, which must have one thread, for good."""
        # If the machine runs out of memory, the kernel should pick the program, not the grader.
        with suppress(OSError), open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
            score.write(b"1000")
        with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as ruleset:
            for path, access in self._rules:
                ruleset.allow_path(path, access)
            ruleset.allow_path(order["folder"], _READ)
            ruleset.allow_path(order["input_dir"], _READ)
            ruleset.allow_path(order["scratch"], _READ_WRITE)
            ruleset.restrict()
        _check(self._capset(self._capability_header, self._no_capabilities))
        _check(self._prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0))
        self._filter.load()


def _check(status: int) -> None:
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
