"""Jails, for a host that lacks Landlock or user namespaces, but on which SurfCast is root.

A jailed process has a root folder that holds only what it may see, a user id that nothing else has,
and a filter on its system calls. That takes only capabilities which Docker grants by default, and
only calls which gVisor has. This module makes the folders and the users.
"""

import ctypes
import os
import re
import secrets
import socket
import stat
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from surfcast.folders import remove_folder
from surfcast.sandbox import access_times
from surfcast.sandbox.blueprint import Blueprint, PlaceFile, copy_file, make_folder, share_file

# By their numbers in capabilities(7).
_CAPABILITIES = {
    0: "CHOWN",
    1: "DAC_OVERRIDE",
    3: "FOWNER",
    5: "KILL",
    6: "SETGID",
    7: "SETUID",
    18: "SYS_CHROOT",
    27: "MKNOD",
}
# By their minor numbers. The major number of each is 1.
_DEVICES = {"null": 3, "zero": 5, "random": 8, "urandom": 9}
# Nobody is given the first ids. The second are for a container that has only 65,536.
_USER_RANGES = (range(1_900_000_000, 2_100_000_000), range(61_184, 65_520))


def missing(folder: Path) -> str:
    """Why no jail can be made in this folder, in words that follow "because"; empty if one can."""
    if sys.platform != "linux":
        return "this system is not Linux"
    if os.geteuid() != 0:
        return "SurfCast is not running as root"
    [held] = re.findall(r"^CapEff:\s*(\w+)", Path("/proc/self/status").read_text(), re.M)
    lacking = [name for bit, name in _CAPABILITIES.items() if not int(held, 16) >> bit & 1]
    if lacking:
        return f"root lacks the capabilities {', '.join(lacking)}"
    if not _user_ids():
        return "the container has too few user ids"
    if os.statvfs(folder).f_flag & (os.ST_NODEV | os.ST_NOEXEC):
        return f"{folder.parent} is mounted nodev or noexec, and TMPDIR names no other folder"
    try:
        # The root folder stays as it is, but a filter or a security module may refuse the call.
        os.chroot("/")
        with tempfile.TemporaryDirectory(dir=folder) as trial:
            _make_device(Path(trial), "null").write_bytes(b"")
    except OSError as error:
        return f"root may not call chroot or make devices ({error.strerror})"
    return ""


def _make_device(folder: Path, name: str) -> Path:
    (folder / name).unlink(missing_ok=True)
    os.mknod(folder / name, stat.S_IFCHR, os.makedev(1, _DEVICES[name]))
    (folder / name).chmod(0o666)
    return folder / name


def _user_ids() -> range:
    """The first of the ranges that this container can use for both users and groups."""

    def is_mapped(wanted: range, file: Path) -> bool:
        if not file.exists():
            return True
        spans = [[*map(int, line.split())] for line in file.read_text().splitlines()]
        return any(first <= wanted[0] and wanted[-1] < first + count for first, _, count in spans)

    for wanted in _USER_RANGES:
        if all(is_mapped(wanted, Path("/proc/self", name)) for name in ("uid_map", "gid_map")):
            return wanted
    return range(0)


class User:
    """A user and group id that no other jail has, for as long as this object lives."""

    def __init__(self) -> None:
        # The name of an abstract socket is the claim, which the kernel frees however we end.
        claim = socket.socket(socket.AF_UNIX)
        weakref.finalize(self, claim.close)
        ids = _user_ids()
        for tries_left in reversed(range(100)):
            self.id = secrets.choice(ids)
            try:
                claim.bind(f"\0surfcast-user-{self.id}")
                return
            except OSError:
                if not tries_left:
                    raise

    def give(self, path: Path) -> None:
        os.chown(path, self.id, self.id)


@contextmanager
def acting_as(user_id: int) -> Iterator[None]:
    """Make this thread that user. Only so can a container's root see a jailed run's open files."""
    from seccompy.syscalls import syscall_nr

    libc = ctypes.CDLL(None, use_errno=True)

    def become(call: str, real_id: int, effective_id: int) -> None:
        # The C library's functions would change every thread. The saved id is the way back.
        if libc.syscall(syscall_nr(call), real_id, effective_id, -1):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    with ExitStack() as way_back:
        for call, own_ids in (("setresgid", os.getresgid()), ("setresuid", os.getresuid())):
            become(call, user_id, user_id)
            way_back.callback(become, call, *own_ids[:2])
        yield


def stream_pipe(file: Path, user_id: int) -> tuple[int, int]:
    """The two ends of a new pipe, which the user can also open by this name.

    A jail has no /proc, and /dev/stdout usually leads there.
    """
    file.unlink(missing_ok=True)
    os.mkfifo(file)
    os.chown(file, 0, user_id)
    file.chmod(0o620)
    reading = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return reading, os.open(file, os.O_WRONLY)
    except OSError:
        os.close(reading)
        raise


def _can_share_files(folder: Path) -> bool:
    """Whether two jails in this folder can have the same file, with no way to leave marks on it."""
    # Without this guard, anyone may make a link to a file, which raises its count of links.
    guard = Path("/proc/sys/fs/protected_hardlinks")
    if guard.exists() and guard.read_text().strip() == "0":
        return False
    return access_times.stay_pinned_in(folder)


class Roots:
    """Root folders of one kind. One takes a moment to build, so they are used again and again.

    Where it is safe, they share their files. Elsewhere, as under gVisor, each has its own copies,
    whose times are set afresh for each new user.
    """

    def __init__(self, folder: Path, plan: Callable[[], Blueprint]) -> None:
        self._folder = folder
        self._plan = plan
        self._idle: list[Path] = []
        self._last_users: dict[Path, User] = {}
        self._building = threading.Lock()

    @cached_property
    def _blueprint(self) -> Blueprint:
        blueprint = self._plan()
        blueprint.link(Path("/dev/stdin"), Path("/dev/null"))
        for number, name in enumerate(("stdin", "stdout", "stderr")):
            blueprint.link(Path(f"/dev/fd/{number}"), Path("/dev", name))
        return blueprint

    @cached_property
    def _shares_files(self) -> bool:
        return _can_share_files(self._folder.parent)

    @property
    def place_file(self) -> PlaceFile:
        """How to give a jail a file that other jails have too."""
        return share_file if self._shares_files else copy_file

    @contextmanager
    def lent_to(self, user: User) -> Iterator[Path]:
        """A root folder with no mark of another user's. The caller removes whatever it adds."""
        root = self._take_idle() or self._build()
        try:
            if not self._shares_files and self._last_users.get(root, user) is not user:
                self._blueprint.pin_again(root)
            self._last_users[root] = user
            # Anyone who may write to a device may also set its times.
            for name in _DEVICES:
                _make_device(root / "dev", name)
            yield root
        except BaseException:
            # It may hold something of this use, or even a process, so it is not used again.
            if root != self._blueprint.first_root:
                remove_folder(root)
            raise
        self._idle.append(root)

    def _take_idle(self) -> Path | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _build(self) -> Path:
        with self._building:
            # One may have come back while another thread was building.
            if idle := self._take_idle():
                return idle
            if not self._folder.exists():
                make_folder(self._folder, 0o700)
            root = self._folder / secrets.token_hex(6)
            self._blueprint.build(root, self.place_file)
            return root
