"""An input folder: reading its rows from the input views, writing it, and checking it for leakage.

The SQL's leakage cut is the first guard. The check here is the second: it reads the written files
themselves, and shares no code with the SQL.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from surfcast.archive import Connection
from surfcast.archive.shadow import shadow_with_query
from surfcast.contract import (
    DEFAULT_RULES,
    HISTORY_HOURS,
    HORIZON_HOURS,
    HOUR_US,
    GuidanceKind,
    epoch_us,
    format_time,
    parse_issue_time,
)
from surfcast.errors import LeakageError
from surfcast.schemas import INPUT_SCHEMAS, INSTANT, OBSERVATION_TABLES, SPOTS

Tables = dict[str, pa.Table]


def read_spots(connection: Connection, version: str) -> pa.Table:
    rows = connection.sql(f"from rules_{version}.input_spots order by spot").to_arrow_table()
    return pa.Table.from_arrays(rows.select(SPOTS.names).columns, schema=SPOTS)


def _split_by_issue(
    connection: Connection, version: str, name: str, issue_times: Sequence[datetime]
) -> list[pa.Table]:
    """One input view's rows, as a table for each issue time."""
    schema = INPUT_SCHEMAS[name]
    time_column = "valid_at" if "valid_at" in schema.names else "observed_at"
    rows = connection.sql(
        f"select epoch_us(issue_time), {', '.join(schema.names)} "
        f"from rules_{version}.input_{name} order by issue_time, {schema.names[0]}, {time_column}"
    ).to_arrow_table()
    issued_us = np.from_dlpack(rows[0].combine_chunks())
    table = pa.Table.from_arrays(rows.columns[1:], schema=schema)
    wanted_us = [epoch_us(issue_time) for issue_time in issue_times]
    starts, ends = issued_us.searchsorted(wanted_us), issued_us.searchsorted(wanted_us, "right")
    return [table.slice(start, end - start) for start, end in zip(starts, ends, strict=True)]


def read_inputs(
    connection: Connection,
    issue_times: Sequence[datetime],
    guidance: GuidanceKind,
    version: str = DEFAULT_RULES,
) -> dict[datetime, Tables]:
    """The six tables for each issue time. Call it once per connection: it shadows grade_runs."""
    instants = ", ".join(f"'{format_time(issue_time)}'" for issue_time in issue_times)
    shadow_with_query(
        connection,
        "grade_runs",
        f"select unnest([{instants}]) as issue_time, '{guidance}' as guidance_kind",
    )
    spots = read_spots(connection, version)
    inputs = {issue_time: {"spots": spots} for issue_time in issue_times}
    for name in INPUT_SCHEMAS.keys() - {"spots"}:
        parts = _split_by_issue(connection, version, name, issue_times)
        for issue_time, table in zip(issue_times, parts, strict=True):
            inputs[issue_time][name] = table
    return inputs


def read_folder(folder: Path, names: Iterable[str] = INPUT_SCHEMAS) -> Tables:
    return {
        name: pq.ParquetFile(folder / f"{name}.parquet").read(use_threads=False) for name in names
    }


def write_folder(folder: Path, tables: Mapping[str, pa.Table], issue_time: datetime) -> None:
    """Write one input folder, then check what is on disk for leakage."""
    folder.mkdir(exist_ok=True)
    for name, schema in INPUT_SCHEMAS.items():
        pq.write_table(tables[name], folder / f"{name}.parquet", use_dictionary=schema.names[:1])
    assert_no_leakage(folder, issue_time)


def _read_times(path: Path) -> dict[str, NDArray[np.int64]]:
    """Each time column in microseconds. Only hindsight guidance's available_at may be absent."""
    expected = INPUT_SCHEMAS[path.stem]
    names = [field.name for field in expected if field.type == INSTANT]
    try:
        with pq.ParquetFile(path) as file:
            found = file.schema_arrow
            table = file.read(names, use_threads=False)
    except (OSError, pa.ArrowException) as error:
        raise LeakageError(f"Cannot check {path} for leakage: {error}") from error
    if extra := set(found.names) - set(expected.names):
        raise LeakageError(f"{path} has a column that no program may see: {min(extra)}.")

    times = {}
    for name in names:
        if name not in table.column_names or not getattr(table[name].type, "tz", None):
            raise LeakageError(f"{path} has no {name} with a time zone, so it cannot be checked.")
        column = table[name].combine_chunks()
        if (path.stem, name) == ("guidance", "available_at") and column.null_count == len(column):
            continue
        if column.null_count:
            raise LeakageError(f"{path} has rows with no {name}, so they cannot be checked.")
        if column.type.unit != "us":
            column = column.cast(INSTANT, safe=False)
        times[name] = np.asarray(np.from_dlpack(column.view(pa.int64())), np.int64)
    return times


def assert_no_leakage(input_dir: str | os.PathLike[str], issue_time: datetime | str) -> None:
    """Raise LeakageError unless the folder holds only what a program may see at `issue_time`."""
    folder = Path(input_dir)
    issued_us = epoch_us(parse_issue_time(issue_time))
    oldest_us = issued_us - HISTORY_HOURS * HOUR_US
    last_us = issued_us + HORIZON_HOURS * HOUR_US

    files = {f"{name}.parquet" for name in INPUT_SCHEMAS}
    found = {path.name for path in folder.iterdir()}
    if extra := found - files:
        raise LeakageError(f"{folder} holds {min(extra)}, which is none of the six input files.")
    if missing := files - found:
        raise LeakageError(f"{folder} is not an input folder, because it has no {min(missing)}.")

    for name in INPUT_SCHEMAS:
        path = folder / f"{name}.parquet"
        times = _read_times(path)
        breaches = {}
        if name in OBSERVATION_TABLES:
            breaches["observed at or after the issue time"] = times["observed_at"] >= issued_us
            breaches["observed too long before the issue time"] = times["observed_at"] < oldest_us
        if "available_at" in times:
            breaches["available at or after the issue time"] = times["available_at"] >= issued_us
        if "valid_at" in times:
            breaches["valid beyond the horizon"] = times["valid_at"] > last_us
        for fault, rows in breaches.items():
            if rows.any():
                raise LeakageError(f"{path} has {rows.sum()} rows {fault}. No program may see it.")
