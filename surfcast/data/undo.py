"""Taking an ingest back."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from surfcast import archive
from surfcast.archive.copies import scratch_copy
from surfcast.archive.journal import undo_ingest
from surfcast.contract import DATA_TABLES
from surfcast.data.catalog import own_rows
from surfcast.errors import InputError
from surfcast.locate import PathLike, archive_to_fill

_LAST_INGEST = """
select ingest_number, command, ingested_at, array(
    select origin from main.source_files
    where file_number in (select unnest(file_numbers)) order by file_number
)
from (from main.ingests order by ingest_number desc limit 1)
"""


@dataclass(frozen=True)
class Undone:
    """An ingest that was taken back. `removed` and `restored` count rows by table."""

    archive: Path
    # ingest, fetch, hindsight, forecasts add or forecasts remove.
    command: str
    ingested_at: datetime
    files: tuple[str, ...]
    removed: Mapping[str, int]
    restored: Mapping[str, int]
    # How many more can be undone.
    earlier_ingests: int
    # Recorded since. They stay, with the data that they were scored against.
    later_grades: int
    # Whether the catalog has rows of your own, which no undo takes back.
    has_own_catalog_rows: bool


def _undo_last(connection: archive.Connection, path: Path) -> Undone:
    if not (last := connection.execute(_LAST_INGEST).fetchall()):
        raise InputError(
            f"{path} has no ingest to undo. Release 0.2.0 and earlier kept no list of an ingest's "
            "rows, so delete any of those with `surfcast sql --write`."
        )
    [(number, command, ingested_at, files)] = last
    taken = undo_ingest(connection, number)
    if {*taken.removed, *taken.restored} & {*DATA_TABLES}:
        has_data = " or ".join(f"exists (from main.{table})" for table in DATA_TABLES)
        connection.execute(
            "update main.archive_info "
            f"set revision = revision + 1, data_kind = case when {has_data} then data_kind end"
        )
    [(earlier_ingests, later_grades)] = connection.execute(
        "select (select count(*) from main.ingests), count(*) from main.grade_records "
        "where graded_at > ?",
        [ingested_at],
    ).fetchall()
    return Undone(
        path,
        command,
        ingested_at,
        tuple(files),
        dict(taken.removed),
        dict(taken.restored),
        earlier_ingests,
        later_grades,
        bool(own_rows(connection)),
    )


def undo(db: PathLike | None = None, *, dry_run: bool = False) -> Undone:
    """Take back the last `ingest`, `fetch` or `hindsight`, and restore the rows that it replaced.

    The tides that it computed go with it. Recorded grades and stored task draws stay. Called again,
    it takes back the one before, and an ingest that changed nothing counts as one too. Raises
    InputError if there is none. Adding or removing forecasts is taken back in the same way.
    """
    path = archive_to_fill(db)
    with (
        scratch_copy(path) if dry_run and path.exists() else nullcontext(path) as target,
        archive.writing(target) as connection,
    ):
        return _undo_last(connection, path)
