"""Records that wait beside the archive until a writer takes them in.

A record is a folder of Parquet files, one per table. It appears in `ARCHIVE.pending/` by a
rename and enters the archive in one transaction, so a crash leaves it wholly in or wholly out.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from surfcast.archive.connect import Connection, literal, transaction
from surfcast.errors import SurfCastError

# The first decides whether a record is already in. Draws are taken once per task instead.
GRADE_TABLES = (
    "grade_records",
    "grade_runs",
    "grade_forecasts",
    "grade_verdicts",
    "grade_checks",
    "grade_pairs",
    "grade_channels",
)


def pending_folder(path: Path) -> Path:
    real_path = path.resolve()
    return real_path.with_name(real_path.name + ".pending")


def pending_records(path: Path) -> list[Path]:
    return sorted(pending_folder(path).glob("[!.]*"))


@contextmanager
def new_record(path: Path, record_id: str) -> Iterator[Path]:
    """A folder to fill, which becomes pending if the block finishes and vanishes if not."""
    draft = pending_folder(path) / f".{os.getpid()}.{record_id}"
    while not draft.is_dir():
        try:
            draft.mkdir(parents=True)
        except FileNotFoundError:
            continue  # A writer has just tidied the empty parent away.
        except OSError as error:
            raise SurfCastError(
                f"Cannot record beside {path}: {error.strerror}. Copy it to a writable folder."
            ) from error
    try:
        yield draft
        draft.rename(draft.with_name(record_id))
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.parent.rmdir()


def _take_in(connection: Connection, record: Path) -> None:
    def rows(table: str) -> str:
        return f"read_parquet({literal(record / f'{table}.parquet')}, hive_partitioning = false)"

    recorded = f"from grade_records where grade_id = {literal(record.name)}"
    if connection.execute(recorded).fetchall():
        return
    for table in GRADE_TABLES:
        connection.execute(f"insert into {table} by name from {rows(table)}")
    if (record / "task_runs.parquet").exists():
        connection.execute(
            f"insert into task_runs by name from {rows('task_runs')} "
            "where task not in (select task from task_runs)"
        )


def take_in_pending(connection: Connection, path: Path) -> None:
    """Record each waiting grade once. The write lock keeps other writers away from the folder."""
    for record in pending_records(path):
        with transaction(connection):
            _take_in(connection, record)
        shutil.rmtree(record)
    with suppress(OSError):
        pending_folder(path).rmdir()
