"""The development data: an input folder's six files, with every good row of the early years.

A row belongs to it only if it was observed, published and valid before the archive's train year.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from surfcast import archive
from surfcast.archive.connect import literal
from surfcast.contract import DataKind, epoch_us, format_time, from_epoch_us
from surfcast.errors import InputError, LeakageError
from surfcast.inputs.dictionary import data_dictionary
from surfcast.schemas import INPUT_SCHEMAS, INSTANT

README = "README.md"
README_TITLE = "# SurfCast development archive\n"

_PARTITIONS = ("swell_", "wind_sea_")
# Where each table's good rows come from. Each ends in a `where`, to which `_query` adds.
_GOOD_ROWS = {
    "spots": "rules_v1.input_spots where true",
    "buoys": "rules_v1.checked_buoys({start}, {end}) where flag is null",
    "winds": "rules_v1.checked_winds({start}, {end}) where flag is null",
    "surf_reports": "rules_v1.checked_surf_reports where flag is null",
    "guidance": "rules_v1.checked_guidance where flag is null",
    "tides": "main.tides where true",
}


@dataclass(frozen=True)
class ExportedFile:
    """One file as it was read back. `first` and `last` span its observed or valid times."""

    name: str
    rows: int
    first: datetime | None
    last: datetime | None


@dataclass(frozen=True)
class Export:
    """What an export holds. `data` is None for an archive with nothing but the catalog."""

    data: DataKind | None
    has_hindsight: bool
    files: Sequence[ExportedFile]


def _end(connection: archive.Connection) -> str:
    """The end of the development years, as a constant that lets DuckDB skip later rows."""
    return f"timestamptz '{format_time(archive.years(connection).development_end)}'"


def _day(column: str) -> str:
    """The UTC date, without the slow arithmetic of time zones."""
    return f"make_timestamp(epoch_us({column}))::date"


def _time_columns(table: str) -> list[str]:
    """A table's columns of times. The time that a row describes comes before `available_at`."""
    names = [column.name for column in INPUT_SCHEMAS[table] if column.type == INSTANT]
    return sorted(names, key=lambda name: name == "available_at")


def _query(
    table: str, columns: Sequence[str], years: Sequence[int], end: str, condition: str
) -> str:
    times = _time_columns(table)
    start = f"timestamptz '{max(min(years, default=1), 1):04}-01-01T00:00:00Z'"
    conditions = [_GOOD_ROWS[table].format(start=start, end=end), condition]
    conditions += [f"({time} < {end} or {time} is null)" for time in times]
    if years and times:
        conditions += [f"{times[0]} >= {start}", f"year({_day(times[0])}) in {list(years)}"]
    # Guidance is read a point at a time, so sorting it by its id would only waste time.
    order = times if table == "guidance" else [columns[0], *times]
    return (
        f"select {', '.join(columns)} from {' and '.join(conditions)} order by {', '.join(order)}"
    )


def _good_rows(
    connection: archive.Connection, table: str, schema: pa.Schema, years: Sequence[int]
) -> Iterator[pa.Table]:
    """A table's good development rows, sorted by id and time, in one part or several."""
    end, conditions = _end(connection), ["true"]
    if table == "guidance":
        # There are millions of rows. Sorting a point at a time is faster, and bounds the memory.
        points = connection.execute("select distinct point_id from main.guidance").fetchall()
        conditions = [f"point_id = {literal(point)}" for (point,) in sorted(points)]
    for condition in conditions:
        rows = connection.sql(_query(table, schema.names, years, end, condition)).to_arrow_table()
        yield pa.Table.from_arrays(rows.columns, schema=schema)


def _write(connection: archive.Connection, path: Path, years: Sequence[int]) -> None:
    schema = INPUT_SCHEMAS[path.stem]
    # Ingest reads this mark, so that an export of the demo never becomes real data.
    mark = {"surfcast.data": archive.archive_info(connection).data_kind or "real"}
    with pq.ParquetWriter(path, schema.with_metadata(mark)) as writer:
        for part in _good_rows(connection, path.stem, schema, years):
            writer.write_table(part)


def _checked_spans_us(name: str, rows: pa.Table, end: datetime) -> dict[str, tuple[int, int]]:
    """The first and last time in each column of times. Raise if any time is withheld.

    This check shares no code with the query that chose the rows.
    """
    spans_us = {}
    for column in rows.schema:
        if not pa.types.is_timestamp(column.type):
            continue
        times_us = np.from_dlpack(rows[column.name].drop_null().combine_chunks().view(pa.int64()))
        if withheld := np.count_nonzero(times_us >= epoch_us(end)):
            raise LeakageError(
                f"{name} has {withheld} rows with a withheld {column.name}, so it was not given "
                "out as development data. This is a fault in SurfCast: please report it."
            )
        if len(times_us):
            spans_us[column.name] = (int(times_us.min()), int(times_us.max()))
    return spans_us


def _read_back(path: Path, end: datetime) -> ExportedFile:
    """Check and describe a file from what is on disk."""
    spans_us: dict[str, tuple[int, int]] = {}
    with pq.ParquetFile(path) as file:
        row_count = file.metadata.num_rows
        # One column at a time, to bound the memory.
        for column in file.schema_arrow:
            if pa.types.is_timestamp(column.type):
                spans_us |= _checked_spans_us(path.name, file.read([column.name]), end)
    span_us = spans_us.get("observed_at") or spans_us.get("valid_at")
    if not span_us:
        return ExportedFile(path.name, row_count, None, None)
    return ExportedFile(path.name, row_count, from_epoch_us(span_us[0]), from_epoch_us(span_us[1]))


def _has_hindsight(folder: Path) -> bool:
    with pq.ParquetFile(folder / "guidance.parquet") as file:
        return bool(file.read(["available_at"])[0].null_count)


def _readme(export: Export, first_withheld_year: int) -> str:
    notes = [
        f"Nothing here was observed, published or valid in {first_withheld_year} or later. "
        "Rows that failed quality control are left out."
    ]
    if export.data == "synthetic":
        notes.append("**The data is synthetic**: a simulated ocean, not measurements.")
    if export.has_hindsight:
        notes.append(
            "Guidance with no `available_at` is **hindsight**. It knows the future, so it "
            "flatters skill."
        )
    rows = ["| file | rows | first | last |", "|---|---|---|---|"]
    for file in export.files:
        first = format_time(file.first) if file.first else ""
        last = format_time(file.last) if file.last else ""
        rows.append(f"| `{file.name}` | {file.rows:,} | {first} | {last} |")
    return "\n\n".join([README_TITLE.strip(), *notes, "\n".join(rows), data_dictionary()])


def require_development_years(years: Sequence[int], first_withheld_year: int) -> None:
    if withheld := [year for year in years if year >= first_withheld_year]:
        raise InputError(
            f"{withheld[0]} is withheld for grading, so it cannot be exported. "
            f"Ask for years before {first_withheld_year}."
        )


def write_export(db: Path, folder: Path, years: Sequence[int] = ()) -> Export:
    """Fill an empty folder, and check what is on disk. With no `years`, all of them are written."""
    paths = [folder / f"{table}.parquet" for table in INPUT_SCHEMAS]
    with archive.reading(db) as connection:
        end = archive.years(connection).development_end
        require_development_years(years, end.year)
        data_kind = archive.archive_info(connection).data_kind
        for path in paths:
            _write(connection, path, years)
    files = [_read_back(path, end) for path in paths]
    export = Export(data_kind, _has_hindsight(folder), files)
    (folder / README).write_text(_readme(export, end.year), encoding="utf-8")
    return export


def read_development(
    connection: archive.Connection, years: Sequence[int] = (), *, with_partitions: bool = True
) -> dict[str, pa.Table]:
    """The six tables of an export, in memory and checked in the same way.

    Without `with_partitions`, guidance leaves out its columns of swell and wind sea.
    """
    end = archive.years(connection).development_end
    tables = {}
    for table, schema in INPUT_SCHEMAS.items():
        if not with_partitions:
            schema = pa.schema(
                column for column in schema if not column.name.startswith(_PARTITIONS)
            )
        parts = _good_rows(connection, table, schema, years)
        tables[table] = pa.concat_tables([schema.empty_table(), *parts])
        _checked_spans_us(table, tables[table], end)
    return tables


def development_digest(connection: archive.Connection) -> str:
    """A hash that changes when any row that an export could hold does, however it was edited."""
    end = _end(connection)
    sums = [f"epoch_us({end})"]
    for table, schema in INPUT_SCHEMAS.items():
        times = _time_columns(table)
        condition = f"{times[0]} < {end}" if times else "true"
        row_hash = f"hash({', '.join(schema.names)})"
        sums.append(f"(select coalesce(sum({row_hash}), 0) from main.{table} where {condition})")
    [(digest,)] = connection.execute(f"select md5(concat_ws(' ', {', '.join(sums)}))").fetchall()
    return str(digest)


def fullest_years(connection: archive.Connection, count: int) -> list[int]:
    """The few development years that a quick fit needs.

    Each buoy and beach asks for its latest `count` years that have both observations and guidance,
    and prefers years in which more than half of the days do.
    """
    end = _end(connection)
    query = f"""
        with observed as (
            select spots.buoy_id as site, guidance_point_id, day from main.spots join (
                select distinct station_id as buoy_id, {_day("observed_at")} as day from main.buoys
                where observed_at < {end} and available_at < {end}
            ) using (buoy_id)
            union
            select spot, guidance_point_id, {_day("observed_at")}
            from main.spots join main.surf_reports using (spot)
            where observed_at < {end} and available_at < {end}
        ),
        guided as (
            select distinct point_id as guidance_point_id, {_day("valid_at")} as day
            from main.guidance
            where valid_at < {end} and (available_at < {end} or available_at is null)
        )
        select distinct year(day) as year
        from observed join guided using (guidance_point_id, day)
        group by site, guidance_point_id, year
        qualify row_number() over (
            partition by site, guidance_point_id order by count(*) > 180 desc, year desc
        ) <= {count}
        order by year
    """
    return [year for (year,) in connection.execute(query).fetchall()]
