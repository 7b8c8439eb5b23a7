"""Reads an input folder, or the development data, into arrays."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# One station's rows, by column. Times are microseconds since 1970; a missing number is NaN.
Rows: TypeAlias = dict[str, Array]

HOUR_US = 3_600_000_000
LEADS_H = np.arange(1, 121)
SEA_FIELDS = ("hs_m", "tp_s", "dir_deg")
# Hindsight guidance has no available_at. This stands in for it, before every real time.
ALWAYS_US = np.iinfo(np.int64).min


def to_numpy(column: pa.ChunkedArray) -> Array:
    """A column of times or numbers as an array.

    This reads Arrow's buffers, because Arrow's own to_numpy imports pandas, which takes longer
    than a whole forecast.
    """
    is_time = pa.types.is_timestamp(column.type)
    kind = pa.timestamp("us", "UTC") if is_time else pa.float64()
    if not len(column):
        return np.empty(0, np.int64 if is_time else np.float64)
    array = pa.concat_arrays((column if column.type == kind else column.cast(kind)).chunks)
    validity, data = array.buffers()
    start, end = array.offset, array.offset + len(array)
    values = np.frombuffer(data, np.int64 if is_time else np.float64, end)[start:]
    if not array.null_count:
        return values
    is_valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[start:end]
    return np.where(is_valid, values, ALWAYS_US if is_time else np.nan)


class Folder:
    """Six Parquet files, each read when it is first needed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._tables: dict[str, pa.Table] = {}
        self._rows: dict[tuple[str, str], Rows] = {}

    def _table(self, name: str) -> pa.Table:
        if name not in self._tables:
            with pq.ParquetFile(self._path / f"{name}.parquet") as file:
                self._tables[name] = file.read(use_threads=False)
        return self._tables[name]

    @cached_property
    def spots(self) -> dict[str, "Spot"]:
        rows = self._table("spots").select(_CATALOG_COLUMNS).to_pylist()
        return {row["spot"]: Spot(self, **row) for row in rows}

    def rows(self, name: str, key: str) -> Rows:
        """The rows of one station, point or spot, in order of time."""
        if (name, key) not in self._rows:
            table = self._table(name)
            # Rows are sorted by id, so one id's are a slice.
            start = bisect_left(table[0], key, key=lambda cell: cell.as_py())
            end = bisect_right(table[0], key, key=lambda cell: cell.as_py())
            table = table.slice(start, end - start)
            columns = table.column_names[1:]
            self._rows[name, key] = {column: to_numpy(table[column]) for column in columns}
        return self._rows[name, key]


@dataclass(frozen=True)
class Spot:
    """A catalog entry, and the rows that bear on it."""

    folder: Folder
    spot: str
    shore_normal_deg: float
    window_from_deg: float
    window_to_deg: float
    buoy_id: str
    wind_station_id: str
    tide_station_id: str
    guidance_point_id: str

    @property
    def buoy(self) -> Rows:
        return self.folder.rows("buoys", self.buoy_id)

    @property
    def wind(self) -> Rows:
        return self.folder.rows("winds", self.wind_station_id)

    @property
    def reports(self) -> Rows:
        rows = self.folder.rows("surf_reports", self.spot)
        return rows | {"face_ft": (rows["low_ft"] + rows["high_ft"]) / 2}

    @property
    def guidance(self) -> Rows:
        return self.folder.rows("guidance", self.guidance_point_id)

    @property
    def tide(self) -> Rows:
        return self.folder.rows("tides", self.tide_station_id)


# Every field of a Spot after its folder.
_CATALOG_COLUMNS = list(Spot.__annotations__)[1:]


def where(rows: Rows, chosen: Array) -> Rows:
    """The rows that a mask or an array of positions chooses."""
    return {name: column[chosen] for name, column in rows.items()}


def having(rows: Rows, field: str) -> Rows:
    """The rows in which a field is not missing."""
    return where(rows, ~np.isnan(rows[field]))
