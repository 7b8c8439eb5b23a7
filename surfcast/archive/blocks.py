"""Read, write and create blocks. Keep them short: any reader blocks every writer.

DuckDB allows one writer or any number of readers. When a writer stays, a reader goes on with a copy
of the archive (copies.py). If no copy can be made, because the writer never pauses or there is no
room, a command that has not begun its work names the other process after 30 s and exits 1. So does
a command that changes data, which needs the file itself. A grade whose runs have finished waits for
as long as it takes, and its record can wait beside the archive (records.py).
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from surfcast.archive.connect import (
    LOCK_WAIT_SECONDS,
    LONGEST_PAUSE_SECONDS,
    NEW_FILE,
    Connection,
    Engine,
    FileStamp,
    attached,
    file_stamp,
    require_writable,
    retry_while_busy,
    transaction,
)
from surfcast.archive.copies import current_copy, forget_copy
from surfcast.archive.install import install
from surfcast.archive.installer.compiled import compiled_sql
from surfcast.archive.records import in_batches, pending_folder, pending_records, take_in
from surfcast.archive.shadow import home_of, overlay, refuse_world
from surfcast.archive.state import create_tables, draw_world_key, is_behind, migrate
from surfcast.contract import RELEASE
from surfcast.errors import ArchiveBusyError, InputError
from surfcast.folders import draft_beside, place_new, remove_leftovers, remove_leftovers_once

_READ_ONLY = "read_only"
_READ_WRITE = "read_only false"

# A writer that stays this long is not recording a grade, and a reader goes on without it.
_COPY_AFTER_SECONDS = 5.0
# Long enough for every process that is waiting for the lock to try again.
_BETWEEN_BATCHES_SECONDS = 2 * LONGEST_PAUSE_SECONDS

# Each archive's stamp when this process last found it up to date. While that holds, a writer need
# not open the file first to look.
_last_seen: dict[Path, FileStamp] = {}

logger = logging.getLogger("surfcast")


@contextmanager
def _read_only(
    path: Path, wait_seconds: float, engine: Engine | None, or_a_copy: bool
) -> Iterator[Connection]:
    """The archive or, if a writer keeps it for longer than a moment, a copy of it."""
    if not or_a_copy or wait_seconds <= _COPY_AFTER_SECONDS:
        with attached(path, _READ_ONLY, wait_seconds=wait_seconds, engine=engine) as connection:
            yield connection
        return

    def attach() -> Connection:
        archive = attached(path, _READ_ONLY, wait_seconds=_COPY_AFTER_SECONDS, engine=engine)
        try:
            connection = stack.enter_context(archive)
        except ArchiveBusyError:
            if not (copy := current_copy(path)):
                raise
            # The copy's files go when nothing refers to it, so the block keeps a reference.
            stack.callback(lambda: copy)
            return stack.enter_context(
                attached(copy.path, _READ_ONLY, engine=engine, shown_as=path)
            )
        forget_copy(path)
        return connection

    with ExitStack() as stack:
        yield retry_while_busy(attach, wait_seconds)


@contextmanager
def reading(
    path: Path,
    *,
    wait_seconds: float = LOCK_WAIT_SECONDS,
    engine: Engine | None = None,
    to_grade: bool = False,
    or_a_copy: bool = True,
) -> Iterator[Connection]:
    """A read-only connection. The file is written only if its migrations or SQL are behind.

    `path` may be a world's folder. If another process keeps the archive open for writing, a copy
    is read. A caller that counts on the read lock to keep writers out turns `or_a_copy` off.
    With `to_grade`, rules that another version of DuckDB installed are first installed again.
    """
    if home := home_of(path):
        with reading(home, wait_seconds=wait_seconds, engine=engine, to_grade=to_grade) as through:
            overlay(through, path)
            yield through
        return
    remove_leftovers_once(path)
    stamp = file_stamp(path)
    with _read_only(path, wait_seconds, engine, or_a_copy) as connection:
        if not is_behind(connection, path, to_grade=to_grade):
            _last_seen[path] = stamp
            yield connection
            return
    with writing(path, wait_seconds=wait_seconds, engine=engine):
        pass
    with _read_only(path, wait_seconds, engine, or_a_copy) as connection:
        yield connection


def world_key(path: Path, *, engine: Engine | None = None) -> str:
    """The secret from which an archive's worlds are drawn. Call this outside any block.

    The example archive is shipped with no key, so that no two copies share one. It gets one here.
    """
    query = "select world_key from main.archive_info"
    with reading(path, engine=engine) as connection:
        [(key,)] = connection.execute(query).fetchall()
    if key is None:
        require_writable(path, f"give {path} the key that its worlds are drawn from")
        with writing(path, engine=engine) as connection:
            [(key,)] = connection.execute(query).fetchall()
    return str(key)


@contextmanager
def _up_to_date(path: Path, wait_seconds: float, engine: Engine | None) -> Iterator[Connection]:
    """A connection that can write, to an archive that has every migration, view and key."""
    with attached(
        path, _READ_WRITE, wait_seconds=wait_seconds, engine=engine, to_write=True
    ) as connection:
        if is_behind(connection, path):
            migrate(connection, path)
            install(connection)
        draw_world_key(connection)
        yield connection


@contextmanager
def writing(
    path: Path,
    *,
    wait_seconds: float = LOCK_WAIT_SECONDS,
    engine: Engine | None = None,
    on_lock: Callable[[], None] | None = None,
) -> Iterator[Connection]:
    """One transaction on an up-to-date archive, after any waiting records are taken in.

    `wait_seconds` is how long to wait for one reader to leave; a writer is given longer. `on_lock`
    is called once no one else can read.
    """
    refuse_world(path)
    remove_leftovers_once(path)
    # Opening for writing can checkpoint, so a file that is not ours is refused before that.
    needs_upgrade = False
    if _last_seen.get(path) != file_stamp(path):
        with attached(
            path, _READ_ONLY, wait_seconds=wait_seconds, engine=engine, to_write=True
        ) as connection:
            needs_upgrade = is_behind(connection, path)
    require_writable(path, f"upgrade {path} to this release" if needs_upgrade else f"write {path}")
    if needs_upgrade:
        logger.info("Upgrading %s to SurfCast %s.", path, RELEASE)
        compiled_sql()
    *earlier_batches, last_batch = in_batches(pending_records(path))
    for batch in earlier_batches:
        # Another writer may be working through the same records.
        if any(record.exists() for record in batch):
            with _up_to_date(path, wait_seconds, engine) as connection:
                take_in(connection, batch)
            time.sleep(_BETWEEN_BATCHES_SECONDS)
    with _up_to_date(path, wait_seconds, engine) as connection:
        if on_lock:
            on_lock()
        take_in(connection, last_batch)
        with suppress(OSError):
            pending_folder(path).rmdir()
        with transaction(connection):
            yield connection
    _last_seen[path] = file_stamp(path)


@contextmanager
def creating(path: Path, *, block_bytes: int | None = None) -> Iterator[Connection]:
    """One transaction on a new archive, which appears at `path` only if the block finishes.

    Raises FileExistsError if something is there by then.
    """
    if not path.parent.is_dir():
        raise InputError(
            f"Cannot make {path}: there is no folder {path.parent}. Make the folder first."
        )
    require_writable(path, f"make {path}")
    remove_leftovers(path)
    options = f"{NEW_FILE}, block_size {block_bytes}" if block_bytes else NEW_FILE
    with draft_beside(path) as draft:
        with attached(draft, options, create=True, shown_as=path) as connection:
            with transaction(connection):
                create_tables(connection)
            install(connection)
            with transaction(connection):
                draw_world_key(connection)
                yield connection
            connection.execute("checkpoint archive")
        place_new(draft, path)


def create_if_missing(path: Path, *, block_bytes: int | None = None) -> None:
    """Make an empty archive, unless one is there or another process makes it first."""
    if not path.exists():
        with suppress(FileExistsError), creating(path, block_bytes=block_bytes):
            pass
