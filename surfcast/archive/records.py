"""Records that wait beside the archive until a writer takes them in.

A record is a folder of Parquet files, one per table. It appears in `ARCHIVE.pending/` by a
rename and enters the archive in one transaction, so a crash leaves it wholly in or wholly out.
"""

import glob
import logging
import shutil
import time
from contextlib import suppress
from pathlib import Path

import duckdb

from surfcast.archive.connect import Connection, limit_memory, literal, transaction
from surfcast.archive.engine import reset_settings
from surfcast.errors import SurfCastError

logger = logging.getLogger("surfcast")

# A draft this old was left by a grader that was killed.
_ABANDONED_AFTER_SECONDS = 3600

# The grade_id of a record's rows, until they are taken in under their folder's name. Joining and
# saving millions of rows is a tenth quicker without a long one.
UNRECORDED = ""

# The rule views whose rows a grade saves, each in the table grade_NAME.
STAGES = ("verdicts", "checks", "pairs", "channels")
# No program has a say in this one, so a grade may work it out ahead. It is never stored.
ANSWER_KEY = "answer_key"
GRADE_TABLES = ("grade_records", "grade_runs", "grade_forecasts", *(f"grade_{it}" for it in STAGES))


def pending_folder(path: Path) -> Path:
    real_path = path.resolve()
    return real_path.with_name(real_path.name + ".pending")


def pending_records(path: Path) -> list[Path]:
    return sorted(pending_folder(path).glob("[!.]*"))


def record_file(record: Path, table: str) -> Path:
    return record / f"{table}.parquet"


def record_rows(record: Path, table: str) -> str:
    """A from clause for one table of a record."""
    pattern = glob.escape(str(record_file(record, table)))
    return f"read_parquet({literal(pattern)}, hive_partitioning = false)"


def submit_record(path: Path, record: Path) -> Path:
    """Copy a finished record, named after its grade, to where the next writer will find it."""
    draft = pending_folder(path) / f".{record.name}"
    while True:
        try:
            shutil.copytree(record, draft)
            return draft.rename(draft.with_name(record.name))
        except OSError as error:
            shutil.rmtree(draft, ignore_errors=True)
            # A writer may just have tidied the empty pending folder away.
            if not (isinstance(error, FileNotFoundError) and path.exists() and record.exists()):
                raise SurfCastError(f"Cannot keep the grade beside {path}: {error}") from error


def _take_in(connection: Connection, record: Path) -> None:
    recorded = f"from grade_records where grade_id = {literal(record.name)}"
    if connection.execute(recorded).fetchall():
        return
    for table in GRADE_TABLES:
        connection.execute(
            f"insert into {table} by name select * replace ({literal(record.name)} as grade_id) "
            f"from {record_rows(record, table)}"
        )
    if record_file(record, "task_runs").exists():
        connection.execute(
            f"insert into task_runs by name from {record_rows(record, 'task_runs')} "
            "where task not in (select task from task_runs)"
        )


def take_in_pending(connection: Connection, path: Path) -> None:
    """Record each waiting grade once. The write lock keeps other writers away from the folder."""
    for record in pending_records(path):
        limit_memory(connection)
        try:
            with transaction(connection):
                _take_in(connection, record)
        except duckdb.Error as error:
            # It stays for its owner to look at, and must not shut every writer out.
            logger.warning("Cannot record %s: %s", record, str(error).splitlines()[0])
        else:
            shutil.rmtree(record)
        reset_settings(connection)
    with suppress(OSError):
        for draft in pending_folder(path).glob(".*"):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(draft)
        pending_folder(path).rmdir()
