"""The store of forecasts: adding to it, listing it and removing from it."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import polars as pl

from surfcast import archive
from surfcast.archive import Connection
from surfcast.archive.connect import limit_memory, literal, rows_of
from surfcast.archive.journal import IngestJournal
from surfcast.contract import DataKind, format_time
from surfcast.data.api import catalog_of
from surfcast.errors import InputError, did_you_mean
from surfcast.locate import (
    DEMO_ARCHIVE,
    PathLike,
    archive_to_fill,
    archive_to_record_in,
    archive_to_use,
)
from surfcast.tabular import Rows, read_rows
from surfcast.verification import CHANNELS
from surfcast.verification.reading import Offered, read_tables, require_tables

logger = logging.getLogger("surfcast")

# Gathering lists cannot spill to disk, so a large table is lodged in batches of about this size.
NUMBERS_PER_BATCH = 400_000

_COUNTS = """
    select
        count(*) filter (not is_held and version = 1) as added,
        count(*) filter (not is_held and version > 1) as amended,
        count(*) filter (is_held) as already_held,
        count(*) filter (not is_held and is_late) as late,
        count(*) filter (not is_held and is_void) as void,
        count(*) filter (rules_v1.nearest_hour(valid_to) <= main.issue_hour(issued_at))
            as not_ahead
    from to_lodge
"""


@dataclass(frozen=True)
class Lodged:
    """What became of one label's forecasts. A forecast is for one place, channel and time."""

    label: str
    added: int = 0
    amended: int = 0
    already_held: int = 0
    # Of those added or amended: the ones that were lodged after the time that they are for.
    late: int = 0
    # Of the amendments: the ones that came after their observations, and are never verified.
    void: int = 0
    # Those that are for their issue time or before it, and are never verified.
    not_ahead: int = 0
    # The channels that the rows were read as.
    channels: tuple[str, ...] = ()


def held_labels(connection: Connection) -> list[str]:
    query = "select distinct label from main.lodged_forecasts where removed_in is null order by 1"
    return [label for (label,) in connection.execute(query).fetchall()]


def _numbers_of(rows: pl.DataFrame, field: str) -> pl.DataFrame:
    """The numbers that a reader's rows give for one field, in the columns of offered_numbers."""

    def column(name: str, otherwise: pl.Expr) -> pl.Expr:
        return pl.col(name).fill_null(otherwise) if name in rows else otherwise

    return rows.filter(pl.col(field).is_not_null()).select(
        "place",
        "file_number",
        channel=pl.lit(CHANNELS[field]),
        issued_at="issue_time",
        valid_from="valid_at",
        valid_to=column("valid_to", pl.col("valid_at")),
        statistic=column("statistic", pl.lit("value")),
        level=column("level", pl.lit(None, pl.Float64)),
        amount=field,
    )


def _batches_of_numbers(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    fields = [field for field in CHANNELS if field in rows]
    # The rows of one issue time share a rank, so no forecast is split between two batches.
    rows_before = rows["issue_time"].rank("min") - 1
    batch_numbers = rows_before // (NUMBERS_PER_BATCH // len(fields))
    for number in batch_numbers.unique().sort():
        batch = rows.filter(batch_numbers == number)
        yield pl.concat(_numbers_of(batch, field) for field in fields)


def require_same_kind_of_data(held: DataKind | None, rows: pl.DataFrame) -> None:
    """`forecast -o` writes whether its forecasts were made from real or synthetic data."""
    other = "real" if held == "synthetic" else "synthetic"
    if "data_kind" in rows and other in rows["data_kind"].unique():
        raise InputError(
            f"These forecasts were made from {other} data, and the archive's data is "
            f"{held or 'real'}. Name an archive of {other} data with --db."
        )


def _refuse_faults(connection: Connection, file_names: Sequence[str]) -> None:
    query = """
        select *, count(*) over () - 1 as other_faults from to_lodge where fault is not null
        order by issued_at, valid_from, place, channel limit 1
    """
    if not (faults := rows_of(connection, query)):
        return
    [first] = faults
    lead_h = (first["valid_from"] - first["issued_at"]).total_seconds() / 3600
    message = (
        f"{file_names[first['file_number'] - 1]}: {first['channel']} at {first['place']}, issued "
        f"{format_time(first['issued_at'])}, lead {lead_h:.0f} h: {first['fault']}."
    )
    if first["other_faults"]:
        message += f" Other forecasts with faults: {first['other_faults']:,}."
    raise InputError(message)


def _lodge_label(
    connection: Connection, label: str, offered: Offered, journal: IngestJournal
) -> Lodged:
    counts: Counter[str] = Counter()
    # These are the same in every row, and long texts are slow to carry through a query.
    constants = f"{literal(label)} as label, {literal(datetime.now(UTC))}::timestamptz as lodged_at"
    source = f"[{', '.join(map(literal, offered.file_names))}][file_number] as source"
    for numbers in _batches_of_numbers(offered.rows):
        connection.register("given_numbers", numbers.to_arrow(compat_level=pl.CompatLevel.newest()))
        connection.execute(f"""
            create temp view offered_numbers as select *, {constants} from given_numbers;
            create temp table to_lodge as
            select * exclude (label, lodged_at) from main.offered_forecasts
        """)
        _refuse_faults(connection, offered.file_names)
        [found] = rows_of(connection, _COUNTS)
        counts.update(found)
        if found["added"] or found["amended"]:
            journal.open(connection)
            connection.execute(f"""
                insert into main.lodged_forecasts by name
                select * exclude (fault, is_held, file_number), {constants}, {source},
                    {journal.number} as ingest_number
                from to_lodge where not is_held
            """)
        connection.execute("drop table to_lodge; drop view temp.main.offered_numbers")
        connection.unregister("given_numbers")
    given = (field for field in CHANNELS if field in offered.rows and offered.rows[field].count())
    return Lodged(label, channels=tuple(CHANNELS[field] for field in given), **counts)


def lodge(
    connection: Connection, by_label: Mapping[str, Offered], journal: IngestJournal
) -> list[Lodged]:
    """Put each label's rows in the store, within the caller's transaction."""
    limit_memory(connection, 1.0)
    results = [_lodge_label(connection, label, own, journal) for label, own in by_label.items()]
    for lodged in results:
        if lodged.void:
            logger.warning(
                "Some amendments to %s (%s) came after their observations, so `verify` still uses "
                "the earlier forecasts. To replace those, take the label out with `surfcast "
                "forecasts remove`, and add it again.",
                lodged.label,
                f"{lodged.void:,}",
            )
    return results


def add_forecasts(
    *tables: PathLike | Any,
    label: str | None = None,
    db: PathLike | None = None,
    **read_options: Any,
) -> list[Lodged]:
    """Add files or data frames of forecasts to the forecast store, all or none.

    Rows that the store already has change nothing, and other numbers for the same forecast are
    kept as an amendment. Each model in the tables gets its own label, which is `label/model` if
    there are several. With neither, the label is the first file's name. The other options are
    those of `ingest`. The archive is made if there is none.
    """
    require_tables(tables, label)
    path = archive_to_fill(db)
    # Someone who has only the demo archive means that one, and not a new archive beside it.
    if not path.exists() and DEMO_ARCHIVE.exists():
        path = archive_to_record_in(db)
    offered = read_tables(tables, catalog_of(path), read_options)
    opening = archive.writing if path.exists() else archive.creating
    with opening(path) as connection:
        require_same_kind_of_data(archive.archive_info(connection).data_kind, offered.rows)
        by_label = offered.by_label(label, held_labels(connection))
        return lodge(connection, by_label, IngestJournal("forecasts add"))


def list_forecasts(db: PathLike | None = None) -> Rows:
    """One row per label in the store."""
    with archive.reading(archive_to_use(db)) as connection:
        return read_rows(connection, "from main.labels order by label")


def remove_forecasts(*labels: str, db: PathLike | None = None) -> dict[str, int]:
    """Take labels out of the store, and count each one's forecasts. `undo` puts them back."""
    removed = {}
    with archive.writing(archive_to_use(db)) as connection:
        held, journal = held_labels(connection), IngestJournal("forecasts remove")
        for label in dict.fromkeys(labels):
            if label not in held:
                raise InputError(
                    f"There is no label {label!r}.{did_you_mean(label, held)} "
                    "`surfcast forecasts list` shows the labels."
                )
            journal.open(connection)
            [(removed[label],)] = connection.execute(f"""
                update main.lodged_forecasts set removed_in = {journal.number}
                where label = {literal(label)} and removed_in is null
            """).fetchall()
    return removed
