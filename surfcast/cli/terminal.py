"""Text and progress for a terminal."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Control characters and direction overrides, with which text could rewrite the screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_EVERY_SECONDS = 5.0


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal would obey spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """A callback for (done, total) that draws a bar on standard error, or logs now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

        columns = (TextColumn(label, markup=False), BarColumn(), MofNCompleteColumn())
        with Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        ) as bar:
            task = bar.add_task(label, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
        return

    logged_at = -_LOG_EVERY_SECONDS

    def log(done: int, total: int) -> None:
        nonlocal logged_at
        if done == total or time.monotonic() - logged_at >= _LOG_EVERY_SECONDS:
            logged_at = time.monotonic()
            print(f"{label} {done}/{total}", file=sys.stderr, flush=True)

    yield log
