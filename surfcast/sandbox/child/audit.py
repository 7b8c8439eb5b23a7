"""The audit hook, which is the only guard on some systems and the source of clear errors on all.

It sees what Python does and nothing that native code does, and a determined program can disable it.
"""

import ctypes  # noqa: F401 (importing it opens the interpreter as a library, which the hook refuses)
import errno
import fcntl
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from .messages import OWN_PROC_FILES, REPORT_FD, TRIED_SOCKET, Order, Policy

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

_STREAMS = {"/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2"}
_STREAMS |= {"/proc/self/fd/1", "/proc/self/fd/2"}

_READS = "os.listdir os.scandir os.chdir os.getxattr os.listxattr"
# For each event: the positions of its paths, each with that of its folder's descriptor.
_CHANGES: dict[str, list[tuple[int, int | None]]] = {
    "os.chflags": [(0, None)],
    "os.chmod": [(0, 2)],
    "os.chown": [(0, 3)],
    "os.mkdir": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.removexattr": [(0, None)],
    "os.rename": [(0, 2), (1, 3)],
    "os.rmdir": [(0, 1)],
    "os.setxattr": [(0, None)],
    "os.truncate": [(0, None)],
    "os.utime": [(0, 3)],
}
_SOCKETS = """socket.__new__ socket.bind socket.connect socket.sendmsg socket.sendto
    socket.getaddrinfo socket.gethostbyaddr socket.gethostbyname socket.getnameinfo"""
_NATIVE = """ctypes.dlopen ctypes.dlsym ctypes.dlsym/handle ctypes.call_function ctypes.cdata
    ctypes.string_at ctypes.wstring_at sqlite3.load_extension"""
_REFUSALS = {
    "start a process": """os.exec os.fork os.forkpty os.posix_spawn os.spawn os.system
        subprocess.Popen _posixsubprocess.fork_exec""",
    "signal another process": "os.killpg",
    "make links": "os.link os.symlink",
    "write to the system log": "syslog.openlog syslog.syslog",
}


class AuditHook:
    def __init__(self, policy: Policy) -> None:
        self._libraries = _prefixes([*policy["library_files"], policy["library_folder"]])
        self._installed = self._libraries + _prefixes(policy["interpreter_files"])
        self._standard_library = str(Path(os.__file__).resolve().parent)
        self._readable: tuple[str, ...] = ()
        self._writable: tuple[str, ...] = ()
        self._is_jailed = False
        self._handlers: dict[str, Callable[..., None]] = {
            "open": self._open,
            "import": self._import,
            "os.kill": self._kill,
            "sqlite3.connect": self._database,
            **dict.fromkeys(_READS.split(), self._read),
            **{event: partial(self._change, places) for event, places in _CHANGES.items()},
            **{event: partial(self._socket, event) for event in _SOCKETS.split()},
            **dict.fromkeys(_NATIVE.split(), self._native),
            **{
                event: partial(_refuse, action)
                for action, events in _REFUSALS.items()
                for event in events.split()
            },
        }

    def install(self, order: Order) -> None:
        self._writable = _prefixes([order["scratch"], os.devnull])
        own = _prefixes([order["folder"], order["input_dir"]])
        self._is_jailed = bool(order["jail"])
        # In a jail or a view, /proc/self is a folder. Elsewhere it is a link.
        for process in ("self", os.getpid()):
            own += _prefixes(f"/proc/{process}/{name}" for name in OWN_PROC_FILES)
        self._readable = own + self._writable + self._installed
        handlers = self._handlers

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](*arguments)

        sys.addaudithook(hook)
        # multiprocessing calls this directly, and it raises no event before Python 3.14.
        if spawner := sys.modules.get("_posixsubprocess"):
            vars(spawner)["fork_exec"] = partial(_refuse, "start a process")

    def _open(self, path: Any, _mode: object, flags: int) -> None:
        if isinstance(path, int) or os.fsdecode(path) in _STREAMS:
            return
        if flags & _WRITING:
            self._change([(0, None)], path)
        else:
            self._read(path)

    def _read(self, path: Any, *_: object) -> None:
        if self._is_left_to_the_kernel(path):
            return
        real = _real_path("." if path is None else path)
        if real != self._standard_library and not f"{real}/".startswith(self._readable):
            _refuse("read outside its own folder, its input folder and TMPDIR", path=real)

    def _change(self, places: list[tuple[int, int | None]], *arguments: Any) -> None:
        for path, folder in places:
            descriptor = None if folder is None else arguments[folder]
            if self._is_left_to_the_kernel(arguments[path], descriptor):
                continue
            real = _real_path(arguments[path], descriptor)
            if not f"{real}/".startswith(self._writable):
                _refuse("write outside TMPDIR", path=real)

    def _is_left_to_the_kernel(self, path: Any, folder: int | None = None) -> bool:
        """A jail has no /proc in which to look up the path of a descriptor."""
        return self._is_jailed and (isinstance(path, int) or (folder is not None and folder >= 0))

    def _database(self, path: Any) -> None:
        if path not in (":memory:", ""):
            self._read(os.fsdecode(path).removeprefix("file:"))

    def _import(self, _module: str, extension_file: str | None, *_: object) -> None:
        if extension_file and not f"{_real_path(extension_file)}/".startswith(self._installed):
            _refuse("load native code of its own", path=extension_file)

    def _native(self, *_: object) -> None:
        """Allowed libraries use ctypes for their own ends. The program may not."""
        caller: FrameType | None = sys._getframe(2)
        while caller and "ctypes" in caller.f_globals.get("__name__", ""):
            caller = caller.f_back
        if not caller or not f"{caller.f_code.co_filename}/".startswith(self._libraries):
            _refuse("call native code")

    def _kill(self, pid: int, _signal: int) -> None:
        if pid != os.getpid():
            _refuse("signal another process")

    def _socket(self, event: str, *_: object) -> None:
        if event == "socket.__new__" and _called_by_socketpair():
            return
        try:
            os.write(REPORT_FD, TRIED_SOCKET)
        except OSError:
            # The program has broken the report, so the way it ends must be the record.
            signal.raise_signal(signal.SIGSYS)
        _refuse("use the network")


def _called_by_socketpair() -> bool:
    # Frames: this, the handler, the hook, socket.__init__ and its caller.
    try:
        return sys._getframe(4).f_code is socket.socketpair.__code__
    except ValueError:
        return False


def _refuse(action: str, *_: object, path: str | None = None) -> NoReturn:
    message = f"A forecast program may not {action}"
    raise PermissionError(errno.EACCES, message, *([path] if path else []))


def _prefixes(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{path}/" for path in paths)


def _real_path(path: Any, folder: int | None = None) -> str:
    if isinstance(path, int):
        return _path_of_descriptor(path)
    if folder is not None and folder >= 0:
        path = Path(_path_of_descriptor(folder), os.fsdecode(path))
    return os.path.realpath(os.fsdecode(path))


def _path_of_descriptor(descriptor: int) -> str:
    if sys.platform == "darwin":
        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return str(Path(f"/proc/self/fd/{descriptor}").readlink())
