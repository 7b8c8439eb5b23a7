"""Read, write and create blocks. Keep them short: any reader blocks every writer."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from surfcast.archive.connect import LOCK_WAIT_SECONDS, Connection, attached, transaction
from surfcast.archive.engine import Engine
from surfcast.archive.faults import require_writable
from surfcast.archive.install import install, is_behind
from surfcast.archive.leftovers import draft_beside, remove_leftovers
from surfcast.archive.live import file_stamp
from surfcast.archive.migrate import CREATE_LEDGER, migrate
from surfcast.archive.records import take_in_pending
from surfcast.archive.worlds import home_of, overlay
from surfcast.errors import InputError

_READ_ONLY = "read_only"
_READ_WRITE = "read_only false"
# Without this, the 1.5 shell refuses a file made by DuckDB 2.
_NEW_FILE = "storage_version 'v1.5.0'"


@contextmanager
def reading(
    path: Path,
    *,
    wait_seconds: float = LOCK_WAIT_SECONDS,
    engine: Engine | None = None,
    to_grade: bool = False,
) -> Iterator[Connection]:
    """A read-only connection. The file is written only if its migrations or SQL are behind.

    `path` may be a world's folder.
    """
    if home := home_of(path):
        with reading(home, wait_seconds=wait_seconds, engine=engine, to_grade=to_grade) as through:
            overlay(through, path)
            yield through
        return
    with attached(path, _READ_ONLY, wait_seconds=wait_seconds, engine=engine) as connection:
        if not is_behind(connection, path, to_grade=to_grade):
            yield connection
            return
    with writing(path, wait_seconds=wait_seconds, engine=engine):
        pass
    with attached(path, _READ_ONLY, wait_seconds=wait_seconds, engine=engine) as connection:
        yield connection


@contextmanager
def writing(
    path: Path,
    *,
    wait_seconds: float = LOCK_WAIT_SECONDS,
    engine: Engine | None = None,
    read_at: object = None,
    on_lock: Callable[[], None] | None = None,
) -> Iterator[Connection]:
    """One transaction on an up-to-date archive, after any waiting grades are recorded.

    `wait_seconds` is how long to wait for readers. Another writer always gets the full wait.
    `read_at` is the `file_stamp` of the caller's last read. `on_lock` is called once no one else
    can read.
    """
    # Opening for writing can checkpoint, so a file that is not ours is refused before that.
    needs_upgrade = False
    if read_at != file_stamp(path):
        with attached(path, _READ_ONLY, engine=engine) as connection:
            needs_upgrade = is_behind(connection, path)
    require_writable(path, f"upgrade {path} to this release" if needs_upgrade else f"write {path}")
    with attached(path, _READ_WRITE, wait_seconds=wait_seconds, engine=engine) as connection:
        if is_behind(connection, path):
            migrate(connection, path)
            install(connection)
        if on_lock:
            on_lock()
        take_in_pending(connection, path)
        with transaction(connection):
            yield connection


@contextmanager
def creating(path: Path, *, block_bytes: int | None = None) -> Iterator[Connection]:
    """One transaction on a new archive, which appears at `path` only if the block finishes.

    Raises FileExistsError if something is there by then.
    """
    if not path.parent.is_dir():
        raise InputError(f"Cannot make {path}: there is no folder {path.parent}.")
    options = _NEW_FILE + (f", block_size {block_bytes}" if block_bytes else "")
    require_writable(path, f"make {path}")
    remove_leftovers(path)
    with draft_beside(path) as draft:
        with attached(draft, options, create=True, shown_as=path) as connection:
            connection.execute(CREATE_LEDGER)
            migrate(connection, draft)
            install(connection)
            with transaction(connection):
                yield connection
            connection.execute("checkpoint archive")
        try:
            # Unlike a rename, a link never replaces an archive that another process just made.
            os.link(draft, path)
        except OSError:
            if path.exists():
                raise FileExistsError(path) from None
            draft.rename(path)


def create_if_missing(path: Path, *, block_bytes: int | None = None) -> None:
    """Make an empty archive, unless one is there or another process makes it first.

    Either way, what a killed ingest left behind is removed.
    """
    if path.exists():
        remove_leftovers(path)
    else:
        with suppress(FileExistsError), creating(path, block_bytes=block_bytes):
            pass
