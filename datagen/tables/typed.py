"""Tables that come as typed columns: Parquet, and what other formats are unpacked into."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from surfcast.datagen.sources import unpack
from surfcast.datagen.sources.parsed import ReadOptions, Rows, UnusableFileError, quoted
from surfcast.datagen.tables.columns import VALUE_ROLES, describe_all, header_score
from surfcast.datagen.tables.sheets import Sheet, no_header, refuse_size

_COUNTED = {"lead", *VALUE_ROLES}


def _typed_cells(cells: pl.Series) -> pl.Series:
    """Numbers and instants as they are, and anything else as a text file would have it.

    `cells` is named after its role.
    """
    is_instant = isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone
    if is_instant or cells.dtype == pl.Float64:
        return cells
    if cells.name in _COUNTED and cells.dtype.is_integer():
        return cells.cast(pl.Float64)
    text = cells.cast(pl.String).str.strip_chars()
    return text.set(text == "", None)


def from_columns(
    headings: Sequence[str],
    read: Callable[[int], pl.Series],
    options: ReadOptions,
    marks: Collection[str] = (),
) -> Sheet:
    """`read` gives the column at a position, and is asked only for those with a role."""
    if header_score(headings) < 2:
        raise no_header(",".join(headings))
    publisher, columns = describe_all(headings, (), options, marks)
    frame = pl.DataFrame(
        _typed_cells(read(it.position).alias(it.role)).alias(it.key) for it in columns if it.role
    )
    return Sheet(columns, Rows(frame.with_row_index("line", 1)), None, publisher)


def from_frame(frame: Any, options: ReadOptions) -> Sheet:
    """From pandas, with its index, or from polars, Arrow, a DuckDB relation or `Rows`."""
    try:
        table = pa.table(frame.to_arrow() if hasattr(frame, "to_arrow") else frame)
        refuse_size(*table.shape)
        return from_columns(table.column_names, lambda at: pl.Series(table.column(at)), options)
    except (TypeError, ValueError, pa.ArrowException, pl.exceptions.PolarsError) as error:
        raise UnusableFileError(
            f"it is not a table with one type in each column ({quoted(error)}). Pass one."
        ) from error


def from_parquet(data: bytes, options: ReadOptions) -> Sheet:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        names, metadata = file.schema_arrow.names, file.metadata
        if (metadata.metadata or {}).get(b"surfcast.data") == b"synthetic":
            raise UnusableFileError(
                "it is an export of synthetic data, which would pass for real. Use `surfcast demo`."
            )
        refuse_size(metadata.num_rows, len(names))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        if sum(group.total_byte_size for group in groups) > 4 * unpack.MAX_FILE_BYTES:
            raise UnusableFileError("it holds over 1 GB once expanded. Split it by year.")
        return from_columns(names, lambda at: pl.Series(file.read([names[at]]).column(0)), options)
    except (pa.ArrowException, OSError, pl.exceptions.PolarsError) as error:
        raise UnusableFileError(
            "it is truncated or damaged Parquet, or has nested columns. Write it again."
        ) from error
