"""Records that wait beside the archive until a writer takes them in.

A record is a folder of Parquet files, one per table, for a grade, an episode or both. It appears
in `ARCHIVE.pending/` by a rename and enters the archive in one transaction, so a crash leaves it
wholly in or wholly out.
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
DESK_TABLES = ("cyclone.grades", "cyclone.responses", "cyclone.scores")
EPISODE_TABLES = ("episode_records", "episode_turns", "episode_calls")
# Many records may bring the same rows of these. By table, what the first to come is known by.
_SHARED_TABLES = {
    "task_runs": "task",
    "submission_parts": "submission_sha256",
    "cyclone.scenarios": "sample_id",
    "cyclone.samples": "sample_id",
}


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
    """Copy a finished record, named after its grade or else its episode, for the next writer."""
    draft = pending_folder(path) / f".{record.name}"
    while True:
        try:
            shutil.copytree(record, draft)
            return draft.rename(draft.with_name(record.name))
        except OSError as error:
            shutil.rmtree(draft, ignore_errors=True)
            # A writer may just have tidied the empty pending folder away.
            if not (isinstance(error, FileNotFoundError) and path.exists() and record.exists()):
                raise SurfCastError(f"Cannot keep the record beside {path}: {error}") from error


def is_recorded(connection: Connection, record: Path) -> bool:
    name = literal(record.name)
    query = f"""
        select 1 from main.grade_records where grade_id = {name}
        union all select 1 from main.episode_records where episode_id = {name}
        union all select 1 from cyclone.grades where grade_id = {name}
    """
    return bool(connection.execute(query).fetchall())


def rows_to_store(record: Path, table: str) -> str:
    """A query for one table of a record, as the archive is to have it."""
    rows = f"from {record_rows(record, table)}"
    if key := _SHARED_TABLES.get(table):
        return f"{rows} anti join {table} using ({key})"
    if table in EPISODE_TABLES:
        return rows
    return f"select * replace ({literal(record.name)} as grade_id) {rows}"


def _tables_of(record: Path) -> list[str]:
    """Those that it must have, so that one which has lost a file is refused, and any others."""
    if record_file(record, "lean_grades").exists():
        needed = [
            "lean_grades",
            "grade_records",
            "grade_verdicts",
            "grade_checks",
            "grade_channels",
        ]
    elif any(record.glob("cyclone.*")):
        needed = list(DESK_TABLES)
    elif record_file(record, "episode_records").exists() and not any(record.glob("grade_*")):
        needed = []
    else:
        needed = list(GRADE_TABLES)
    others = ("grade_worlds", "grade_coverage", *EPISODE_TABLES, *_SHARED_TABLES)
    return needed + [it for it in others if record_file(record, it).exists()]


def _take_in(connection: Connection, record: Path) -> None:
    if not is_recorded(connection, record):
        for table in _tables_of(record):
            connection.execute(f"insert into {table} by name {rows_to_store(record, table)}")


def take_in_pending(connection: Connection, path: Path) -> None:
    """Take in each waiting record once. The write lock keeps other writers away from the folder."""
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
