"""Faults of the disk under an archive, each as one line with its cause and its fix."""

import errno
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from surfcast.errors import (
    ArchiveBusyError,
    DamagedArchiveError,
    HostError,
    SurfCastError,
    host_fault,
)

# A task's record, first beside the archive and then in it, with room to spare.
_RECORD_BYTES = 16 * 1024**2
_DAMAGE = re.compile(
    "Corrupt database file|Could not read enough bytes|not a valid DuckDB database"
    "|Failure while replaying WAL|Corrupt WAL|Failed to deserialize"
)
# Errors of these kinds can quote a query or a file's rows, so their words prove nothing.
_OF_THE_QUERY = (duckdb.ProgrammingError, duckdb.DataError, duckdb.IntegrityError)


def _fault(error: BaseException, path: Path) -> SurfCastError | None:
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
    other_file = re.search(r'file "(.+?)"', str(error))
    is_beside = not other_file or Path(other_file[1]).is_relative_to(path.resolve().parent)
    return host_fault(error, other_file[1] if other_file and not is_beside else path)


@contextmanager
def explaining_faults(path: Path) -> Iterator[None]:
    """Damage shows only when its block is read, which may be in any query."""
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
    """Find out before the runs, not after them."""
    require_writable(path, f"record a grade in {path}")
    if shutil.disk_usage(path.resolve().parent).free < _RECORD_BYTES:
        full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        raise host_fault(full, path) or full
