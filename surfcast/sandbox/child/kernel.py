"""Confinement by Linux: Landlock or a jail for files, seccomp for the rest, and no privileges."""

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

from .filters import SyscallFilter
from .messages import HIGHEST_FD, OWN_PROC_FILES, REPORT_FD, Jail, Lacks, Order, Policy
from .view import check

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE = 1, 4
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


def lacks() -> Lacks:
    # A container's own filter may answer with EPERM, where an old kernel says ENOSYS.
    found = Lacks(landlock="", seccomp="seccomp filters are not available", view="")
    try:
        if not landlockpy.supported():
            found["landlock"] = "the kernel does not offer Landlock"
    except landlockpy.LandlockError as error:
        found["landlock"] = f"Landlock is refused ({os.strerror(error.errno or 0)})"
    with suppress(seccompy.SeccompError):
        if seccompy.supported():
            found["seccomp"] = ""
    return found


class KernelGuard:
    """Without Landlock, it can confine only a run whose order has a jail."""

    def __init__(self, policy: Policy, has_landlock: bool) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._prctl, self._capset = self._libc.prctl, self._libc.capset
        self._landlock = _Landlock(policy, self._libc) if has_landlock else None
        self._filter = SyscallFilter()
        self._is_prepared = False

    def prepare(self) -> None:
        """In a child, do what does not depend on its order."""
        if self._is_prepared:
            return
        # If the machine runs out of memory, the kernel should pick the program, not the grader.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
        if self._landlock:
            self._landlock.prepare()
        self._is_prepared = True

    def apply(self, order: Order) -> None:
        """Confine this process, which must have one thread, for good. Closes its descriptors."""
        self.prepare()
        if order["jail"]:
            self._enter(order["jail"])
        elif self._landlock:
            self._landlock.restrict(order)
        else:
            raise RuntimeError("there is neither Landlock nor a jail")
        check(self._capset(struct.pack("Ii", _CAPABILITY_VERSION_3, 0), _NO_CAPABILITIES))
        check(self._prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0))
        self._filter.load()

    def _enter(self, jail: Jail) -> None:
        # A jail has no /proc, so the run gets these files as they now stand.
        for name in OWN_PROC_FILES:
            with suppress(FileNotFoundError):
                copy = Path(jail["root"], "proc/self", name)
                copy.unlink(missing_ok=True)
                copy.write_bytes(Path("/proc/self", name).read_bytes())
                copy.chmod(0o444)
        # A descriptor of a folder outside would be a way out.
        os.closerange(REPORT_FD + 1, HIGHEST_FD)
        os.chroot(jail["root"])
        os.chdir("/")
        os.setgroups([])
        os.setgid(jail["user_id"])
        os.setuid(jail["user_id"])
        # The change of user has hidden its open files from the grader, which measures them.
        check(self._prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0))


class _Landlock:
    def __init__(self, policy: Policy, libc: ctypes.CDLL) -> None:
        # Each shared rule keeps a descriptor open.
        most = min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], HIGHEST_FD)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        shared = [*policy["interpreter_files"], *policy["library_files"], policy["library_folder"]]
        # A cold run is already in its view, which has no /sys.
        shared = [path for path in shared if os.path.lexists(path)]
        self._shared_rules = [
            *(_rule(path, _READ if Path(path).is_dir() else AccessFS.READ_FILE) for path in shared),
            # Imports list this folder. It may hold site-packages, so files are granted one by one.
            _rule(Path(os.__file__).parent, AccessFS.READ_DIR),
            _rule(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE),
        ]
        self._syscall = libc.syscall
        # The binding fills its caches on first use, which each child would otherwise repeat.
        _ruleset().close()

    def prepare(self) -> None:
        """Start this child's ruleset with the rules that do not depend on its order."""
        self._own_files = list(_own_proc_files())
        own_rules = [_RULE.pack(AccessFS.READ_FILE, file) for file in self._own_files]
        self._ruleset = _ruleset()
        descriptor = self._ruleset.fileno()
        for rule in (*self._shared_rules, *own_rules):
            check(self._syscall(_LANDLOCK_ADD_RULE, descriptor, _PATH_BENEATH, rule, 0))

    def restrict(self, order: Order) -> None:
        with self._ruleset as ruleset:
            ruleset.allow_path(order["folder"], _READ)
            ruleset.allow_path(order["input_dir"], _READ)
            ruleset.allow_path(order["scratch"], _READ_WRITE)
            ruleset.restrict()
        # Short of memory, Linux forgets a file of /proc that nobody holds, and its rule with it.
        for kept, file in enumerate(self._own_files, REPORT_FD + 1):
            os.dup2(file, kept)
        os.closerange(REPORT_FD + 1 + len(self._own_files), HIGHEST_FD)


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
