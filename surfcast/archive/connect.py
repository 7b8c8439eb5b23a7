"""Attaching the file, and waiting out other processes' locks."""

import random
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

import duckdb

from surfcast.archive.engine import Engine, single_use_connection
from surfcast.archive.faults import explaining_faults
from surfcast.errors import ArchiveBusyError, InputError, host_fault

Connection: TypeAlias = duckdb.DuckDBPyConnection

LOCK_WAIT_SECONDS = 30.0

# A file lock belongs to the process, and closing any handle on the file drops it. So threads
# take turns, and a block never opens inside another.
_turns: defaultdict[Path, threading.RLock] = defaultdict(threading.RLock)
_attached: set[Path] = set()


def literal(text: object) -> str:
    """`text` as a SQL string, for the statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def first_line(error: Exception) -> str:
    """DuckDB follows its message with lines of candidates and quoted SQL."""
    return str(error).partition("\n")[0]


def not_an_archive(path: Path) -> InputError:
    return InputError(
        f"{path} is not a SurfCast archive. "
        "Name another file with --db, or make one with `surfcast init` or `surfcast demo`."
    )


def _require_duckdb_file(path: Path) -> None:
    if not path.exists():
        raise InputError(
            f"There is no archive at {path}. "
            "Make one with `surfcast init`, `surfcast ingest` or `surfcast demo`."
        )
    if not path.is_file():
        raise not_an_archive(path)
    try:
        with path.open("rb") as file:
            header = file.read(12)
    except OSError as error:
        unreadable = InputError(f"Cannot read {path}: {error.strerror}.")
        raise host_fault(error, path) or unreadable from error
    # Left to itself, DuckDB would open a CSV file as a database, or fetch a SQLite extension.
    if header[8:] != b"DUCK":
        raise not_an_archive(path)


def _busy(path: Path, message: str) -> ArchiveBusyError:
    holder = re.search(r"held in (.*?\(PID \d+\))", message)
    in_use = f"{path} is in use by {holder[1] if holder else 'another process'}"
    # DuckDB makes this offer when the lock is a reader's.
    if "able to open this database in read-only mode" in message:
        return ArchiveBusyError(
            f"{in_use}, and even a reader blocks a write. Close it there and try again."
        )
    return ArchiveBusyError(
        f"{in_use}. "
        "Close it there and try again. Opened with `duckdb -readonly`, it does not hold up grades."
    )


def _attach(connection: Connection, path: Path, options: str, wait_seconds: float) -> None:
    deadline = time.monotonic() + wait_seconds
    while True:
        try:
            # Under a fixed name, so that the file's own name can never clash with a schema's.
            connection.execute(f"attach {literal(path)} as archive ({options}); use archive")
            return
        except duckdb.Error as error:
            message = str(error)
            if not re.search("Could not set lock|already open in|another process", message):
                raise InputError(f"Cannot open {path}: {message.splitlines()[0]}") from error
            if time.monotonic() >= deadline:
                raise _busy(path, message) from error
            time.sleep(random.uniform(0.01, 0.08))


@contextmanager
def attached(
    path: Path,
    options: str,
    *,
    wait_seconds: float = LOCK_WAIT_SECONDS,
    create: bool = False,
    engine: Engine | None = None,
    shown_as: Path | None = None,
) -> Iterator[Connection]:
    """A connection to the file as it is, with no migration or check of its contents."""
    real_path = path.resolve()
    with _turns[real_path], explaining_faults(shown_as or path):
        if real_path in _attached:
            raise RuntimeError(f"{path} is already open in this thread")
        if not create:
            _require_duckdb_file(path)
        with engine.connection() if engine else single_use_connection() as connection:
            connection.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
            _attach(connection, real_path, options, wait_seconds)
            _attached.add(real_path)
            try:
                yield connection
            finally:
                _attached.remove(real_path)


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
