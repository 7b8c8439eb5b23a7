"""Parsing source files, and loading them with a record of where each came from.

    file = parse_file(cached_path, ReadOptions(station="51201"), origin=url)
    reports = load_files(archive_path, [file])

Parsing needs no archive, so it runs outside the write lock, on any thread.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from surfcast import archive
from surfcast.archive.journal import IngestJournal, IngestStep
from surfcast.archive.tides import fill_tides
from surfcast.data.merge import Merged, merge_rows, remove_flagged_values, time_column
from surfcast.data.rereading import describe_overruling, earlier_readings, withdraw_earlier_readings
from surfcast.datagen.sources import detect, unpack
from surfcast.datagen.sources.parsed import Parsed, ReadOptions, naming_file
from surfcast.schemas import GUIDANCE

# Files share a transaction up to about this many rows, which bounds memory and the lock's time.
ROWS_PER_TRANSACTION = 1_000_000
# Model runs are held as thousands of small tables, so their batches are smaller.
RUN_ROWS_PER_TRANSACTION = 200_000
SAMPLE_ROWS = 3

_ALWAYS = datetime(1, 1, 1, tzinfo=UTC)
_SNAPSHOTS = ("ndbc-realtime", "ndbc-spec")


@dataclass(frozen=True)
class SourceFile:
    """A file that is parsed and ready to load."""

    name: str
    origin: str
    sha256: str
    options: ReadOptions
    parsed: Parsed

    @property
    def rows(self) -> int:
        return sum(rows.num_rows for rows in self.parsed.tables.values())


@dataclass(frozen=True)
class FileReport:
    """What became of one file. `rows_read` is `rows_kept` plus the counts in `dropped`."""

    name: str
    format: str
    rows_read: int
    rows_kept: int
    dropped: Mapping[str, int]
    # One row of a file can feed several: waves and wind, or two guidance points.
    tables: Mapping[str, Merged]
    notes: tuple[str, ...]
    # By table: the stored rows that it gave under other options, or that it flags as bad.
    withdrawn: Mapping[str, int] = field(default_factory=dict)
    # By table: its first rows as they were read.
    sample: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict, repr=False)
    # The rows of tides that were computed for the new dates, counted under an ingest's last file.
    tides_computed: int = 0

    @property
    def changed(self) -> bool:
        return bool(self.withdrawn) or any(
            merged.added or merged.replaced for merged in self.tables.values()
        )


def parse_bytes(
    data: bytes, name: str, options: ReadOptions, *, origin: str | None = None
) -> SourceFile:
    """`name` appears in messages and may give the station; `origin`, such as a URL, is recorded.

    Raises UnusableFileError, or its subclass NoRowsError for a sound file with nothing in it.
    """
    name = name.encode(errors="replace").decode()
    origin = origin.encode(errors="replace").decode() if origin else name
    parsed = detect.parse(data, name, options)
    return SourceFile(name, origin, hashlib.sha256(data).hexdigest(), options, parsed)


def parse_file(path: Path, options: ReadOptions, *, origin: str | None = None) -> SourceFile:
    with naming_file(str(path)):
        data = unpack.read_bytes(path)
    return parse_bytes(data, str(path), options, origin=origin or str(path.resolve()))


def _source_record(file: SourceFile) -> dict[str, Any]:
    """The file's row of `source_files`."""
    parsed = file.parsed
    spans = [pc.min_max(rows[time_column(table)]).as_py() for table, rows in parsed.tables.items()]
    ids = {id for rows in parsed.tables.values() for id in pc.unique(rows.column(0)).to_pylist()}
    return {
        "origin": file.origin,
        "sha256": file.sha256,
        "format": parsed.format,
        "options": json.dumps(file.options.given(), default=str),
        "ids": sorted(ids),
        "first_at": min((span["min"] for span in spans), default=None),
        "last_at": max((span["max"] for span in spans), default=None),
        "rows_read": parsed.rows_read,
        "rows_kept": parsed.rows_kept,
        "reasons": list(parsed.dropped),
        "counts": list(parsed.dropped.values()),
    }


# A file is known unless its path has held something else since, as when an edit is undone.
_IS_KNOWN = """
select file_number from main.source_files as seen
where sha256 = $sha256 and options = $options and ids = $ids::varchar[]
    and file_number >= (
        select coalesce(max(file_number), 0) from main.source_files
        where origin = $origin
    )
order by file_number desc
"""
_START_OF_NEWER_SNAPSHOTS = """
select min(first_at) from main.source_files
where format = $format and ids = $ids::varchar[] and last_at > $last_at
"""
_INSERT_RECORDS = """
insert into main.source_files
select
    (select coalesce(max(file_number), 0) from main.source_files) + place, origin, sha256, format,
    options, ids, first_at, last_at, rows_read, rows_kept,
    map(reasons::varchar[], counts::bigint[]), now()
from new_records
returning file_number
"""


def _insert_records(connection: archive.Connection, records: list[dict[str, Any]]) -> list[int]:
    """Add rows to `source_files`, and return their numbers."""
    placed = [{"place": place, **record} for place, record in enumerate(records, 1)]
    connection.register("new_records", pa.Table.from_pylist(placed))
    numbers = connection.execute(_INSERT_RECORDS).fetchall()
    connection.unregister("new_records")
    return [number for (number,) in numbers]


def _first_value(connection: archive.Connection, query: str, record: dict[str, Any]) -> Any:
    """The first value that a query about a file's record gives, or None."""
    parameters = {name: value for name, value in record.items() if f"${name}" in query}
    found = connection.execute(query, parameters).fetchall()
    return found[0][0] if found else None


def _load_one(
    connection: archive.Connection, file: SourceFile, journal: IngestJournal, new_files: list[int]
) -> FileReport:
    parsed, record = file.parsed, _source_record(file)
    notes = list(parsed.notes)
    withdrawn: Counter[str] = Counter()
    earlier = earlier_readings(connection, record)
    file_number = None
    if earlier and earlier[-1].options == record["options"]:
        file_number = _first_value(connection, _IS_KNOWN, record)
    elif earlier:
        withdrawn, remarks = withdraw_earlier_readings(connection, earlier, parsed, journal)
        notes += remarks

    is_known = file_number is not None
    # A known file only fills gaps, so that it cannot undo a correction that came after it.
    defers_from = _ALWAYS if is_known else None
    if not is_known:
        if parsed.format in _SNAPSHOTS:
            defers_from = _first_value(connection, _START_OF_NEWER_SNAPSHOTS, record)
        [file_number] = _insert_records(connection, [record])
        new_files.append(file_number)

    merged = {}
    for table, rows in parsed.tables.items():
        step = IngestStep(connection, table, journal, file_number)
        merged[table] = merge_rows(
            step, rows, parsed.format, defers_from=defers_from, is_known=is_known
        )
        if merged[table].replaced:
            notes += describe_overruling(step)
    for table, rows in parsed.flagged.items():
        step = IngestStep(connection, table, journal, file_number, is_amendment=True)
        if count := remove_flagged_values(step, rows, parsed.format):
            withdrawn[table] += count
            notes.append(
                f"Values that it flags as bad are removed from {table} (rows changed: {count:,})."
            )
    return FileReport(
        name=file.name,
        format=parsed.format,
        rows_read=parsed.rows_read,
        rows_kept=parsed.rows_kept,
        dropped=parsed.dropped,
        tables=merged,
        notes=tuple(notes),
        withdrawn=dict(withdrawn),
        sample={table: rows[:SAMPLE_ROWS].to_pylist() for table, rows in parsed.tables.items()},
    )


def _load_batch(
    connection: archive.Connection,
    files: Sequence[SourceFile],
    is_last: bool,
    journal: IngestJournal,
) -> list[FileReport]:
    if archive.archive_info(connection).data_kind == "synthetic":
        archive.note_data_change(connection, "real")  # Refuses, before any work.
    new_files: list[int] = []
    journal.open(connection)
    reports = [_load_one(connection, file, journal, new_files) for file in files]
    journal.add_files(connection, new_files)
    tides_added = fill_tides(connection, journal) if is_last else 0
    reports[-1] = replace(reports[-1], tides_computed=tides_added)
    if tides_added or any(report.changed for report in reports):
        archive.note_data_change(connection, "real")
    return reports


def _batches(
    files: Iterable[SourceFile], most_rows: int
) -> Iterator[tuple[list[SourceFile], bool]]:
    """Each batch of files, and whether it is the last."""
    batch: list[SourceFile] = []
    rows = 0
    for file in files:
        if rows >= most_rows:
            yield batch, False
            batch, rows = [], 0
        batch.append(file)
        rows += file.rows
    if batch:
        yield batch, True


def load_files(
    path: Path,
    files: Iterable[SourceFile],
    journal: IngestJournal | None = None,
    overlap: bool = False,
) -> list[FileReport]:
    """Load each file whole, in order. With no files, no archive is made.

    `files` may be a generator that parses or downloads: unless `overlap` is set, it never runs
    while the lock is held.
    """
    journal = journal or IngestJournal()
    reports: list[FileReport] = []

    def write(batch: Sequence[SourceFile], is_last: bool) -> None:
        archive.create_if_missing(path)
        with archive.writing(path) as connection:
            reports.extend(_load_batch(connection, batch, is_last, journal))

    with ThreadPoolExecutor(1, thread_name_prefix="surfcast-load") as writer:
        under_way = None
        for batch, is_last in _batches(files, ROWS_PER_TRANSACTION):
            if under_way:
                under_way.result()
            if overlap and not is_last:
                under_way = writer.submit(write, batch, is_last)
            else:
                write(batch, is_last)
    return reports


def _rows_by_format(files: Sequence[SourceFile]) -> dict[str, pa.Table]:
    """Two runs can share a first step, and then the later file wins."""
    tables: dict[str, list[pa.Table]] = {}
    for file in files:
        tables.setdefault(file.parsed.format, []).append(file.parsed.tables["guidance"])
    return {
        format: pl.DataFrame(pa.concat_tables(parts))
        .unique(["point_id", "available_at", "valid_at"], keep="last", maintain_order=True)
        .to_arrow()
        .cast(GUIDANCE)
        for format, parts in tables.items()
    }


def load_model_runs(path: Path, files: Iterable[SourceFile], journal: IngestJournal) -> list[str]:
    """Load many small runs that the archive has not seen, with one merge for each batch of them.

    Returns notes on the rows that were replaced.
    """
    notes = []
    for batch, _ in _batches(files, RUN_ROWS_PER_TRANSACTION):
        rows_by_format, records = _rows_by_format(batch), list(map(_source_record, batch))
        archive.create_if_missing(path)
        with archive.writing(path) as connection:
            journal.open(connection)
            changed = 0
            for format, rows in rows_by_format.items():
                step = IngestStep(connection, "guidance", journal)
                merged = merge_rows(step, rows, format)
                changed += merged.added + merged.replaced
                if merged.replaced:
                    notes += describe_overruling(step)
            journal.add_files(connection, _insert_records(connection, records))
            if fill_tides(connection, journal) or changed:
                archive.note_data_change(connection, "real")
    return notes
