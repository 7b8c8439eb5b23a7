"""Does what `python forecast.py ARGS` does, in an interpreter that is already running."""

import atexit
import builtins
import gc
import io
import multiprocessing.context
import os
import signal
import site
import sys
import threading
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import NoReturn

from .messages import Order

_ENTRY_POINT = "forecast.py"
_FLUSH_FAILED = 120


def lock_between_threads_only() -> None:
    """ThreadPool asks for locks between processes, which live where other runs could see them."""
    setattr(multiprocessing.context.BaseContext, "Lock", staticmethod(threading.Lock))  # noqa: B010


def run_program(order: Order, library_names: list[str]) -> NoReturn:
    _set_up_interpreter(order)
    code = _execute(f"{order['folder']}/{_ENTRY_POINT}", library_names)
    try:
        code = code if _finish() else _FLUSH_FAILED
        if code is None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
    finally:
        # Taking the libraries apart, as Python would next, costs more than most runs do.
        os._exit(1 if code is None else code)


def _set_up_interpreter(order: Order) -> None:
    sys.argv = [_ENTRY_POINT, *order["arguments"]]
    sys.orig_argv = [sys.executable, *sys.argv]
    sys.path.insert(0, order["folder"])
    sys.dont_write_bytecode = True
    site.setquit()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["tempdir"] = None
    if order["shadowed"]:
        for name in [name for name in sys.modules if name.partition(".")[0] in order["shadowed"]]:
            del sys.modules[name]


def _execute(path: str, library_names: list[str]) -> int | None:
    """Run the file as __main__. Return its exit code, or None for a KeyboardInterrupt."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins)
    try:
        exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(main))
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) & 0xFF
        print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        if isinstance(error, ModuleNotFoundError):
            error.msg = (
                f"{error.msg}. A forecast program may import its own files, "
                f"the standard library and {', '.join(library_names)}. "
                "The grader's --allow-library NAME adds another."
            )
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        return None if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _finish() -> bool:
    """The steps of Python's exit that a program can notice. False if its output was lost."""
    vars(threading)["_shutdown"]()
    atexit._run_exitfuncs()
    flushed = _flush(sys.stdout)
    # Objects from the template are frozen, so these two steps see only the program's own.
    _flush_open_files()
    sys.modules.pop("__main__", None)
    gc.collect()
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        _flush(stream)
    return flushed


def _flush_open_files() -> None:
    for item in gc.get_objects():
        if type(item) in (io.TextIOWrapper, io.BufferedWriter):
            _flush(item)


def _flush(stream: object) -> bool:
    with suppress(Exception):
        if stream is not None and not getattr(stream, "closed", False):
            stream.flush()  # type: ignore[attr-defined]
        return True
    return False
