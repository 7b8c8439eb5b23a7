"""Grading a program again on each save, with a grader that stays warm.

A save during a grade drops that grade. Hidden files, editors' backups, the archive and the
command's own output are not watched. Where the system reports no changes to files, as on some
network drives, WATCHFILES_FORCE_POLLING=1 makes the watcher look for them.
"""

import logging
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import watchfiles

from surfcast.archive.connect import file_stamp
from surfcast.errors import HostError, SurfCastError
from surfcast.forecasters.grade import GradeRequest
from surfcast.forecasters.submissions import copy_of_own
from surfcast.grading.grader import Grader
from surfcast.grading.results import Grade
from surfcast.sandbox import RunOptions
from surfcast.sandbox.left_out import CLUTTER_NAMES, DOWNLOADS_NAME

# An editor saves in several steps, so a save is over once the files have been still for this long.
_STILL_MS = 20

logger = logging.getLogger("surfcast")


class Saves:
    """Notices when a program is saved. Close it after use.

    It opens no file, since closing a handle on the archive would drop this process's lock.
    """

    def __init__(self, program: Path, db: Path) -> None:
        self._program = program.resolve()
        self._db = db.resolve()
        # An editor may replace a single file, so it is the file's folder that is watched.
        self._is_folder = self._program.is_dir()
        self._folder = self._program if self._is_folder else self._program.parent
        self._saved = threading.Event()
        self._closed = threading.Event()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="surfcast-watch")
        self._watching = self._thread.submit(self._keep_watching)
        # If the watch fails, `wait` wakes up to say so.
        self._watching.add_done_callback(lambda _: self._saved.set())
        try:
            self.wait()
        except BaseException:
            self.close()
            raise

    def happened(self) -> bool:
        """Whether there has been a save since `wait` last returned."""
        return self._saved.is_set()

    def wait(self) -> None:
        self._saved.wait()
        self._saved.clear()
        if self._watching.done():
            error = self._watching.exception()
            raise HostError(
                f"Cannot watch {self._program}: {error}. Try with WATCHFILES_FORCE_POLLING=1."
            ) from error

    def close(self) -> None:
        self._closed.set()
        self._thread.shutdown()

    def _keep_watching(self) -> None:
        """A watch is lost with its folder, so a new one begins when the folder is back."""
        while not self._closed.wait(_STILL_MS / 1000):
            with suppress(FileNotFoundError):
                self._watch_folder()

    def _watch_folder(self) -> None:
        batches = watchfiles.watch(
            self._folder,
            watch_filter=self._is_a_save,
            recursive=self._is_folder,
            step=_STILL_MS,
            stop_event=self._closed,
            # An empty batch shows that the watch has begun.
            yield_on_timeout=True,
            rust_timeout=_STILL_MS,
        )
        with closing(batches):
            for number, changes in enumerate(batches):
                # The program may have changed before the watch began, so that counts as a save.
                if changes or number == 0:
                    self._saved.set()
                if any(Path(name) == self._folder for _, name in changes):
                    return

    def _is_a_save(self, change: watchfiles.Change, name: str) -> bool:
        path = Path(name)
        if change == watchfiles.Change.modified and path.is_dir() and path != self._folder:
            return False
        if path in (self._program, self._folder):
            return True
        if not self._is_folder or not path.is_relative_to(self._folder):
            return False
        part = path
        while part != self._folder:
            if self._is_ignored(part):
                return False
            part = part.parent
        return not _is_our_output(path)

    def _is_ignored(self, path: Path) -> bool:
        name = path.name
        is_hidden_or_backup = name.startswith((".", "#")) or name.endswith("~")
        is_named_like_archive = name == self._db.name or name.startswith(f"{self._db.name}.")
        return (
            is_hidden_or_backup
            or (is_named_like_archive and path.parent == self._db.parent)
            or name in (*CLUTTER_NAMES, DOWNLOADS_NAME)
            or os.path.lexists(path / "pyvenv.cfg")
        )


def _is_our_output(path: Path) -> bool:
    """Each grade that is printed to a file in the folder would otherwise set off the next."""
    try:
        return any(os.path.samestat(path.lstat(), os.fstat(stream)) for stream in (1, 2))
    except OSError:
        return False


class _SavedAgainError(Exception):
    """Stops a grade of a program that has since been saved again."""


def grade_each_save(request: GradeRequest, db: Path) -> Iterator[Grade]:
    """Yield grades for ever. A mistake in the request raises, and later faults are only logged."""
    [program] = request.programs

    def report(done: int, total: int) -> None:
        if done < total and saves.happened():
            raise _SavedAgainError
        if request.progress:
            request.progress(done, total)

    with (
        # A later save may import any library, so all are warmed.
        (request.options or RunOptions()).open() as executor,
        closing(Saves(Path(program), db)) as saves,
        closing(
            Grader(db, executor, request.rules, records_behind=True, lean=request.lean)
        ) as grader,
    ):
        backtests, planned_at = list(request.backtests(db, grader.reading)), file_stamp(db)
        while True:
            try:
                if planned_at != file_stamp(db):
                    backtests = list(request.backtests(db, grader.reading))
                saved = copy_of_own(program, db, executor.limits, request.tasks)
                with suppress(_SavedAgainError), saved as copy:
                    named = replace(copy, name=request.label or copy.name)
                    for backtest in backtests:
                        yield from grader.grade([named], backtest, report)
                # The next copy may look into the archive, which must not be open then.
                grader.finish_recording()
                # Get ready for the next save while the user edits.
                backtests, planned_at = list(request.backtests(db, grader.reading)), file_stamp(db)
                # The prepared folders stay for as long as this variable holds them.
                _prepared = grader.prepare(backtests[0])
            except SurfCastError as error:
                logger.warning("%s", error)
                grader.finish_recording()
            if not saves.happened():
                logger.info("Watching %s for a save. Ctrl-C stops.", request.label or program)
            saves.wait()
