"""The second guard on leakage. It reads the files themselves and shares no code with the SQL."""

import os
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from surfcast.contract import HISTORY_HOURS, HORIZON_HOURS, HOUR_US, epoch_us, parse_issue_time
from surfcast.errors import LeakageError
from surfcast.schemas import INPUT_SCHEMAS, INSTANT, OBSERVATION_TABLES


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
    if odd := files ^ {path.name for path in folder.iterdir()}:
        raise LeakageError(f"{folder} must hold the six input files alone; see {min(odd)}.")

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
                raise LeakageError(f"{path} has {rows.sum()} rows {fault}.")
