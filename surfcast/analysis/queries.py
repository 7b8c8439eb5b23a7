"""Opening the archive to ask a question, and running a user's own SQL."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from surfcast import archive
from surfcast.archive.connect import literal
from surfcast.archive.records import pending_records
from surfcast.errors import InputError
from surfcast.locate import PathLike, archive_to_use
from surfcast.names import require_split
from surfcast.tabular import Rows, read_rows

logger = logging.getLogger("surfcast")

_SPLIT_OF_TASK = "split_part(task, '_', 1)"


def _warn_of_waiting_grades(path: Path) -> None:
    if waiting := len(pending_records(path)):
        logger.warning(
            "Some finished grades (%d) are left out, because they still wait beside %s. Run "
            "`surfcast init` to record them.",
            waiting,
            path,
        )


@contextmanager
def reading_grades(db: PathLike | None) -> Iterator[archive.Connection]:
    """Read the archive, with a warning if some grades are not recorded in it yet."""
    path = archive_to_use(db)
    _warn_of_waiting_grades(path)
    with archive.reading(path) as connection:
        yield connection


def values_of(connection: archive.Connection, sql: str) -> list[Any]:
    """The values of a query that has one column."""
    return [value for (value,) in connection.execute(sql).fetchall()]


def matching(
    *, split: str | None = None, split_column: str = _SPLIT_OF_TASK, **values: str | None
) -> str:
    """An SQL condition that a row is in the split, and that each named column has its value.

    A choice that is None or empty matches every row.
    """
    if split:
        require_split(split)
    wanted = {split_column: split, **values}
    conditions = [f"{column} = {literal(value)}" for column, value in wanted.items() if value]
    return " and ".join(conditions) or "true"


def query(sql: str, *, db: PathLike | None = None, write: bool = False) -> Rows:
    """Run SQL and return the last statement's rows. Read-only, unless `write` is set."""
    path = archive_to_use(db)
    opening = archive.writing if write else archive.reading
    with opening(path) as connection:
        try:
            if not connection.extract_statements(sql):
                raise InputError('The query is empty. Give one, such as "from start_here".')
            result = read_rows(connection, sql)
        except duckdb.Error as error:
            reason = " ".join(str(error).split("\nLINE ")[0].split())
            fix = " Add --write to change the archive." if "read-only" in reason else ""
            raise InputError(reason + fix) from error
        if write:
            # There is no telling what the statement changed.
            connection.execute("update archive.main.archive_info set revision = revision + 1")
    _warn_of_waiting_grades(path)
    return result
