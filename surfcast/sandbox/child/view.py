"""Gives a run under Landlock its own view of the machine's files, in which it can leave no mark.

Landlock lets a run read the libraries, and `stat` or follow any path. Reading a file, a folder or a
link moves its access time, and the first look at a file of /proc or /sys sets that file's times.
Another run could read a message in those. In the view, every mount is read-only, so no time moves,
and /proc and /sys hold nothing that is shared.

As a script, it starts a program for which /dev is read-only: `python view.py PROGRAM ARGUMENTS`.
That is done for every command of an agent's, so it imports little.
"""

import ctypes
import os
import sys
from struct import Struct

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_BIND = 0x1000
# The call has this number on every architecture, and older C libraries have no function for it.
_MOUNT_SETATTR = 442
_AT_FDCWD, _AT_RECURSIVE = -100, 0x8000
# The attributes to set and those to clear. The other two fields of a mount_attr stay zero.
_MOUNT_ATTRIBUTES = Struct("QQ16x")
_READ_ONLY = 1

_libc = ctypes.CDLL(None, use_errno=True)


def missing(folder: str) -> str:
    """Why no view can be made, in words that follow "because". It tries one in a child."""
    pid = os.fork()
    if pid == 0:
        try:
            enter()
            allow_writing(folder)
        except OSError as error:
            os._exit(error.errno or 1)
        os._exit(0)
    if error_number := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]):
        return f"mounts in a user namespace are refused ({os.strerror(error_number)})"
    return ""


def enter() -> None:
    """Put this process, which must have one thread, in a view. It keeps its user and group."""
    _take_own_mounts()
    os.chdir("/proc/self")
    for folder in (b"/proc", b"/sys"):
        if os.path.lexists(folder):
            check(_libc.mount(b"empty", folder, b"tmpfs", 0, None))
    # The working folder is still this process's own folder in the real /proc.
    os.mkdir("/proc/self")  # noqa: PTH102 (a slow import)
    check(_libc.mount(b".", b"/proc/self", None, _MS_BIND, None))
    os.chdir("/")
    _change_mounts(b"/", _MOUNT_ATTRIBUTES.pack(_READ_ONLY, 0))


def allow_writing(folder: str) -> None:
    path = os.fsencode(folder)
    check(_libc.mount(path, path, None, _MS_BIND, None))
    _change_mounts(path, _MOUNT_ATTRIBUTES.pack(0, _READ_ONLY))


def _take_own_mounts() -> None:
    """Move to new namespaces of users and of mounts, in which this process may change mounts."""
    settings = {
        "setgroups": "deny",
        "uid_map": f"{os.geteuid()} {os.geteuid()} 1",
        "gid_map": f"{os.getegid()} {os.getegid()} 1",
    }
    check(_libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS))
    for name, text in settings.items():
        with open(f"/proc/self/{name}", "wb") as file:  # noqa: PTH123
            file.write(text.encode())


def _change_mounts(path: bytes, attributes: bytes) -> None:
    size = ctypes.c_size_t(len(attributes))
    check(_libc.syscall(_MOUNT_SETATTR, _AT_FDCWD, path, _AT_RECURSIVE, attributes, size))


def check(status: int) -> None:
    """Raise the error of a call into the C library, if it failed."""
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


if __name__ == "__main__":
    try:
        _take_own_mounts()
        _change_mounts(b"/dev", _MOUNT_ATTRIBUTES.pack(_READ_ONLY, 0))
    except OSError as refusal:
        sys.exit(refusal.strerror)
    os.execve(sys.argv[1], sys.argv[1:], {})
