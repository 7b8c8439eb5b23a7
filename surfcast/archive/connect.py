"""Connecting to an archive's file as it is, with no migration or check of its contents.

`attached` starts a DuckDB instance or borrows an `Engine`'s, waits out other processes' locks, and
turns a fault of the disk or the file into one line with its cause and its fix.
"""

import errno
import os
import re
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import duckdb

from surfcast.errors import (
    ArchiveBusyError,
    DamagedArchiveError,
    HostError,
    InputError,
    SurfCastError,
    host_fault,
)
from surfcast.folders import private_folder

Connection: TypeAlias = duckdb.DuckDBPyConnection
# The inode, size and time of change of an archive, and of its log if it has one.
FileStamp: TypeAlias = list[tuple[int, int, int]]


# Working with a connection


def literal(text: object) -> str:
    """`text` as a SQL string, for the statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def first_line(error: Exception) -> str:
    """DuckDB follows its message with lines of candidates and quoted SQL."""
    return str(error).partition("\n")[0]


def rows_of(connection: Connection, query: str) -> list[dict[str, Any]]:
    """A query's rows, each as a dictionary by column name."""
    cursor = connection.execute(query)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def limit_memory(connection: Connection, gigabytes: float = 1.5) -> None:
    """Keep scoring and recording a whole year under 2 GB."""
    # Rows kept in order are buffered, and leave part-filled row groups for a checkpoint to merge.
    connection.execute(f"set memory_limit = '{gigabytes}GB'; set preserve_insertion_order = false")


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    connection.begin()
    try:
        yield
    except BaseException:
        # A fault of the disk can end the transaction itself, and is the error to report.
        with suppress(duckdb.Error):
            connection.rollback()
        raise
    connection.commit()


def reset_settings(connection: duckdb.DuckDBPyConnection) -> None:
    """Undo `limit_memory`, whose settings belong to the whole instance."""
    connection.execute("reset memory_limit; reset preserve_insertion_order")


# The DuckDB instance that an archive is attached to


def _start_duckdb(spill_dir: Path) -> Connection:
    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "temp_directory": str(spill_dir)}
    )


@contextmanager
def _passing_on_ctrl_c() -> Iterator[None]:
    """DuckDB reports a Ctrl-C during a query as a RuntimeError. Raise it as what it was."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


@contextmanager
def _single_use_connection() -> Iterator[Connection]:
    with (
        _passing_on_ctrl_c(),
        private_folder() as spill_dir,
        _start_duckdb(spill_dir) as connection,
    ):
        yield connection


class Engine:
    """One instance for many blocks on one archive, since starting it costs more than most blocks.

    Between blocks it holds no lock, table or setting. It is not for users' SQL, which could leave
    any of those.
    """

    def __init__(self, spill_dir: Path) -> None:
        self._spill_dir = spill_dir
        self._instance: Connection | None = None
        self._lock = threading.RLock()

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        with self._lock, _passing_on_ctrl_c():
            if self._instance is None:
                self._instance = _start_duckdb(self._spill_dir)
            instance = self._instance
            try:
                with instance.cursor() as connection:
                    yield connection
                instance.execute("detach database if exists archive")
                reset_settings(instance)
            except BaseException:
                # Whatever state the failure left, this lets go of the file.
                self.close()
                raise

    def close(self) -> None:
        with self._lock:
            if self._instance:
                self._instance.close()
                self._instance = None


# Waiting for another process to let go

_Result = TypeVar("_Result")

LOCK_WAIT_SECONDS = 30.0
# A process that waits for the lock tries again at least this often.
LONGEST_PAUSE_SECONDS = 0.08


def retry_while_busy(
    attempt: Callable[[], _Result],
    seconds: float = LOCK_WAIT_SECONDS,
    is_hopeless: Callable[[ArchiveBusyError], bool] = lambda _error: False,
) -> _Result:
    """Call `attempt` until it raises no ArchiveBusyError, or raise the last after `seconds`."""
    deadline = time.monotonic() + seconds

    def is_worth_retrying(error: BaseException) -> bool:
        if not isinstance(error, ArchiveBusyError):
            return False
        return not is_hopeless(error) and time.monotonic() < deadline

    try:
        return attempt()
    except ArchiveBusyError as error:
        if not is_worth_retrying(error):
            raise
    # Most commands never meet a lock, and so never pay for this import.
    import tenacity

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_worth_retrying),
        wait=tenacity.wait_random(0.01, LONGEST_PAUSE_SECONDS),
    )
    return retrying(attempt)


# Faults of the disk and the file

# A task's record, first beside the archive and then in it, with room to spare.
_RECORD_BYTES = 16 * 1024**2
_DAMAGE = re.compile(
    "Corrupt database file|Could not read enough bytes|not a valid DuckDB database"
    "|Failure while replaying WAL|Corrupt WAL|Failed to deserialize"
)
# Errors of these kinds can quote a query or a file's rows, so their words prove nothing.
_OF_THE_QUERY = (duckdb.ProgrammingError, duckdb.DataError, duckdb.IntegrityError)


def _fault(error: BaseException, path: Path) -> SurfCastError | None:
    """The error in plain words, if it comes from damage to the file or from a shortage."""
    if isinstance(error, ArchiveBusyError):
        return None
    if isinstance(error, SurfCastError) and isinstance(error.__cause__, duckdb.Error):
        error = error.__cause__
    if not isinstance(error, duckdb.Error) or isinstance(error, _OF_THE_QUERY):
        return None
    if _DAMAGE.search(str(error)):
        return DamagedArchiveError(
            f"{path} is cut short or damaged. Restore it from a copy, or move it away and build "
            "it again with `surfcast fetch`, `surfcast ingest` or `surfcast demo`."
        )
    if isinstance(error, duckdb.OutOfMemoryException):
        return HostError(f"DuckDB ran out of memory on {path}. Free some, or ask for less at once.")
    # The full disk may be another one, such as the one that DuckDB spills to.
    named = re.search(r'file "(.+?)"', str(error))
    if named and not Path(named[1]).is_relative_to(path.resolve().parent):
        return host_fault(error, named[1])
    return host_fault(error, path)


@contextmanager
def explaining_faults(path: Path) -> Iterator[None]:
    """Wrap a whole block in this, since damage shows only in the query that reads that part."""
    try:
        yield
    except (duckdb.Error, SurfCastError) as error:
        if fault := _fault(error, path):
            raise fault from error
        raise


def require_writable(path: Path, purpose: str) -> None:
    """Raise HostError unless the archive, and its log beside it, can be written."""
    real_path = path.resolve()
    for place in (real_path.parent, real_path):
        if place.exists() and not os.access(place, os.W_OK):
            is_mount = os.statvfs(place).f_flag & os.ST_RDONLY
            cause = "is on a read-only disk" if is_mount else "is read-only to you"
            raise HostError(
                f"Cannot {purpose}: {place} {cause}. "
                "Get write access, or use --db with a copy in a folder of your own."
            )


def require_room_for_a_grade(path: Path) -> None:
    """Raise HostError now, before any run, if the grade could not be recorded afterwards.

    `surfcast check` records nothing and does not call this, so it works on a read-only archive.
    """
    require_writable(path, f"record a grade in {path}")
    if shutil.disk_usage(path.resolve().parent).free < _RECORD_BYTES:
        full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        raise host_fault(full, path) or full


# Attaching the file

# Without this, the 1.5 shell refuses a file made by DuckDB 2.
NEW_FILE = "storage_version 'v1.5.0'"
# Another writer is most likely a grade, and will leave soon even on a busy machine.
_WAIT_FOR_A_WRITER_SECONDS = 10.0
_READER_BLOCKS = "even a reader blocks a write"
# How DuckDB refuses a notebook that has the file open itself and then calls SurfCast.
_HELD_HERE = "is already attached by database"

# A file lock belongs to the process, and closing any handle on the file drops it. So threads
# take turns, and a block never opens inside another.
_turns: defaultdict[Path, threading.RLock] = defaultdict(threading.RLock)
_attached: set[Path] = set()
# For each archive and way of opening it: the last refusal, which names the holder, and when it was
# first given. A process that has kept the file for long is not waited for again at every block.
_refusals: dict[tuple[Path, str], tuple[str, float]] = {}


def not_an_archive(path: Path) -> InputError:
    return InputError(
        f"{path} is not a SurfCast archive. "
        "Name another file with --db, or make one with `surfcast init` or `surfcast demo`."
    )


def _require_file(path: Path) -> None:
    if not path.exists():
        raise InputError(
            f"There is no archive at {path}. "
            "Make one with `surfcast init`, `surfcast ingest` or `surfcast demo`."
        )
    if not path.is_file():
        raise not_an_archive(path)


def _require_duckdb_header(path: Path) -> None:
    """Call it only once DuckDB has refused the file, since closing it drops this process's lock."""
    try:
        with path.open("rb") as file:
            header = file.read(12)
    except OSError as error:
        unreadable = InputError(f"Cannot read {path}: {error.strerror}. Check its permissions.")
        raise host_fault(error, path) or unreadable from error
    if header[8:] != b"DUCK":
        raise not_an_archive(path)


def _busy(path: Path, message: str) -> ArchiveBusyError:
    holder = re.search(r"held in (.*?\(PID \d+\))", message)
    unnamed = "another connection of this process" if _HELD_HERE in message else "another process"
    in_use = f"{path} is in use by {holder[1] if holder else unnamed}"
    # DuckDB makes this offer when the lock is a reader's.
    if "able to open this database in read-only mode" in message:
        return ArchiveBusyError(f"{in_use}, and {_READER_BLOCKS}. Close it there and try again.")
    return ArchiveBusyError(
        f"{in_use}. Close it there and try again. To look at it without holding up grades, open it "
        "with `duckdb -readonly`."
    )


def _try_to_attach(connection: Connection, path: Path, options: str) -> None:
    try:
        # Under a fixed name, so that the file's own name can never clash with a schema's. With no
        # type, DuckDB would open a CSV file as a database, or fetch a SQLite extension.
        connection.execute(
            f"attach {literal(path.resolve())} as archive (type duckdb, {options}); use archive"
        )
    except duckdb.Error as error:
        if re.search(
            f"Could not set lock|already open in|another process|{_HELD_HERE}", str(error)
        ):
            raise _busy(path.resolve(), str(error)) from error
        if path.exists():
            _require_duckdb_header(path)
        raise InputError(
            f"Cannot open {path}. Check the file, or name another with --db. DuckDB says: "
            f"{first_line(error)}"
        ) from error


def _attach(
    connection: Connection, path: Path, options: str, wait_seconds: float, to_write: bool
) -> None:
    def holder_has_stayed_too_long(error: ArchiveBusyError) -> bool:
        refusal = str(error)
        earlier_refusal, since = _refusals.get((path, options), ("", 0.0))
        if refusal != earlier_refusal:
            since = time.monotonic()
            _refusals[path, options] = (refusal, since)
        patience_seconds = wait_seconds
        if to_write and _READER_BLOCKS not in refusal:
            patience_seconds = max(wait_seconds, _WAIT_FOR_A_WRITER_SECONDS)
        return time.monotonic() - since >= patience_seconds

    seconds = max(wait_seconds, LOCK_WAIT_SECONDS)
    retry_while_busy(
        lambda: _try_to_attach(connection, path, options), seconds, holder_has_stayed_too_long
    )
    _refusals.pop((path, options), None)


@contextmanager
def attached(
    path: Path,
    options: str,
    *,
    wait_seconds: float = LOCK_WAIT_SECONDS,
    to_write: bool = False,
    create: bool = False,
    engine: Engine | None = None,
    shown_as: Path | None = None,
) -> Iterator[Connection]:
    """A connection to the file as it is, with no migration or check of its contents.

    `wait_seconds` is how long one process may keep the lock before this gives up. A block that is
    on its way `to_write` gives another writer longer.
    """
    real_path = path.resolve()
    with _turns[real_path], explaining_faults(shown_as or path):
        if real_path in _attached:
            raise RuntimeError(f"{path} is already open in this thread")
        if not create:
            _require_file(path)
        with engine.connection() if engine else _single_use_connection() as connection:
            connection.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
            _attach(connection, path, options, wait_seconds, to_write)
            _attached.add(real_path)
            try:
                yield connection
            finally:
                _attached.remove(real_path)


def file_stamp(path: Path) -> FileStamp:
    """A value that any write to the archive changes. It opens nothing, so it drops no lock."""
    stamp = []
    for file in (path, Path(f"{path.resolve()}.wal")):
        with suppress(FileNotFoundError):
            state = file.stat()
            stamp.append((state.st_ino, state.st_size, state.st_ctime_ns))
    return stamp
