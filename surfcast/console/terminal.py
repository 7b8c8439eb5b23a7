"""Progress on standard error: bars on a terminal, and elsewhere a line now and then.

It travels through a log, so that a step which nobody asked for, such as building the demo archive,
can report too. Only the command line shows that log.
"""

import logging
import math
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

from surfcast.contract import Progress
from surfcast.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

_LOG_EVERY_SECONDS = 5.0
# Each record's arguments are a label, the steps done and the steps in all.
_PROGRESS_LOG = logging.getLogger("surfcast.progress")


def log_progress(label: str, done: int, total: int) -> None:
    _PROGRESS_LOG.debug("%s %d/%d", label, done, total)


class _Display(logging.Handler):
    """Draws the progress log. There is one for the process, which has only one terminal."""

    def __init__(self) -> None:
        super().__init__()
        self._tasks: dict[str, TaskID] = {}
        self._next_line_at: dict[str, float] = {}

    @cached_property
    def _bars(self) -> "Bars":
        from rich import progress
        from rich.console import Console

        return progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            # Notices pass through this console while a bar is up.
            console=Console(
                stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True
            ),
            transient=True,
            redirect_stdout=False,
        )

    def emit(self, record: logging.LogRecord) -> None:
        label, done, total = cast("tuple[str, int, int]", record.args)
        if sys.stderr.isatty():
            self._draw(label, done, total)
        elif done == total or time.monotonic() >= self._next_line_at.get(label, -math.inf):
            self._next_line_at[label] = time.monotonic() + _LOG_EVERY_SECONDS
            print(printable(record.getMessage()), file=sys.stderr, flush=True)

    def _draw(self, label: str, done: int, total: int) -> None:
        if done >= total:
            # The bar goes at once, so that results can be printed between bars.
            self.erase(label)
        elif label in self._tasks:
            self._bars.update(self._tasks[label], completed=done, total=total)
        else:
            self._tasks[label] = self._bars.add_task(printable(label), completed=done, total=total)
            self._bars.start()

    def erase(self, *labels: str) -> None:
        for label in self._tasks.keys() & labels:
            self._bars.remove_task(self._tasks.pop(label))
            if not self._tasks:
                self._bars.stop()

    def close(self) -> None:
        self.erase(*self._tasks)
        self._next_line_at.clear()


_display = _Display()


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show what is given to `log_progress`, and leave no bar behind."""
    _PROGRESS_LOG.setLevel(logging.DEBUG)
    _PROGRESS_LOG.propagate = False
    _PROGRESS_LOG.handlers = [_display]
    with closing(_display):
        yield


@contextmanager
def progress(label: str) -> Iterator[Progress]:
    """A callback for (done, total)."""
    try:
        yield partial(log_progress, label)
    finally:
        _display.erase(label)
