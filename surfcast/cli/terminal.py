"""Progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

_LOG_EVERY_SECONDS = 5.0
_BAR_WIDTH = 30
_ERASE_LINE = "\r\x1b[K"


def _draw_bar(label: str, done: int, total: int) -> None:
    # A finished bar is erased at once, so that results can be printed between bars.
    bar = "━" * (_BAR_WIDTH * done // max(total, 1))
    line = f"{label} {bar:·<{_BAR_WIDTH}} {done}/{total}" if done < total else ""
    print(_ERASE_LINE + line, end="\r", file=sys.stderr, flush=True)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A callback for (done, total) that draws a bar on standard error, or logs now and then."""
    if sys.stderr.isatty():
        try:
            yield partial(_draw_bar, label)
        finally:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
        return

    logged_at = -_LOG_EVERY_SECONDS

    def log(done: int, total: int) -> None:
        nonlocal logged_at
        if done == total or time.monotonic() - logged_at >= _LOG_EVERY_SECONDS:
            logged_at = time.monotonic()
            print(f"{label} {done}/{total}", file=sys.stderr, flush=True)

    yield log
