"""Putting a finished record in the archive, with or without waiting for the write to end."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from surfcast import archive
from surfcast.archive.connect import FileStamp, file_stamp
from surfcast.archive.records import pending_folder, pending_records, submit_record
from surfcast.errors import ArchiveBusyError, SurfCastError

# Other graders read briefly. An analyst does not, and the record can wait for the next writer.
_RECORD_WAIT_SECONDS = 2.0
_SELDOM_SECONDS = 60.0

# An archive is here once for each block of `writing_seldom` that it is in.
_written_seldom: list[Path] = []

logger = logging.getLogger("surfcast")


def take_in_waiting(
    db: Path,
    engine: archive.Engine | None = None,
    on_lock: Callable[[], None] | None = None,
) -> None:
    """Take in the records that wait beside the archive, unless it is busy."""
    try:
        # Opening the archive for writing is what takes them in.
        with archive.writing(db, wait_seconds=_RECORD_WAIT_SECONDS, engine=engine, on_lock=on_lock):
            pass
    except ArchiveBusyError:
        if pending_records(db):
            logger.warning(
                "%s is open elsewhere. The record waits in %s, and the next writer records it.",
                db,
                pending_folder(db),
            )


def record_grade(
    db: Path,
    record: Path,
    engine: archive.Engine | None = None,
    on_lock: Callable[[], None] | None = None,
) -> None:
    """Put a finished record in the archive or, if that is busy, beside it.

    `on_lock` is that of `archive.writing`. By the time that `on_lock` is called, the record has
    been copied, and its folder can be removed.
    """
    submit_record(db, record)
    if db.resolve() not in _written_seldom:
        take_in_waiting(db, engine, on_lock)


@contextmanager
def writing_seldom(db: Path) -> Iterator[None]:
    """Let records gather beside the archive, and take them in once a minute and at the end.

    Every write shuts other readers out for a moment, however little it writes.
    """
    real_path, has_ended = db.resolve(), threading.Event()

    def write_each_minute() -> None:
        while not has_ended.wait(_SELDOM_SECONDS):
            try:
                if pending_records(db):
                    take_in_waiting(db)
            except SurfCastError as error:
                logger.warning("Records wait beside %s for the next writer: %s", db, error)

    writer = threading.Thread(target=write_each_minute, name="surfcast-seldom", daemon=True)
    _written_seldom.append(real_path)
    writer.start()
    try:
        yield
    finally:
        _written_seldom.remove(real_path)
        has_ended.set()
        writer.join()
        if pending_records(db):
            take_in_waiting(db)


class Recorder:
    """Makes a grader's records, and tells `on_write` the file's stamp before and after each."""

    def __init__(
        self, db: Path, engine: archive.Engine, on_write: Callable[[FileStamp, FileStamp], None]
    ) -> None:
        self._db = db
        self._engine = engine
        self._on_write = on_write
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="surfcast-record")

    def record(self, record: Path, on_lock: Callable[[], None] | None = None) -> None:
        stamp_at_lock: FileStamp | None = None

        def locked() -> None:
            nonlocal stamp_at_lock
            stamp_at_lock = file_stamp(self._db)
            if on_lock:
                on_lock()

        record_grade(self._db, record, self._engine, locked)
        if stamp_at_lock:
            self._on_write(stamp_at_lock, file_stamp(self._db))

    def begin(self, record: Path) -> None:
        """Record in the background, so that a reward does not wait for DuckDB's checkpoint.

        This returns once the record is safe on disk, and any reader would have to wait for it.
        """
        locked: Future[None] = Future()
        written = self._writer.submit(self.record, record, lambda: locked.set_result(None))
        wait([locked, written], return_when=FIRST_COMPLETED)
        if locked.done():
            written.add_done_callback(self._report)
        else:
            written.result()

    def _report(self, written: Future[None]) -> None:
        if error := written.exception():
            logger.warning("A record waits beside %s for the next writer: %s", self._db, error)

    def finish(self) -> None:
        """Wait for every write that has begun."""
        self._writer.submit(lambda: None).result()

    def close(self) -> None:
        self._writer.shutdown()
