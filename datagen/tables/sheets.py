"""A sheet is a table's columns and cells. This makes one from Parquet or from a data frame."""

import struct
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from surfcast.datagen.sources import unpack
from surfcast.datagen.sources.parsed import FileRows, ReadOptions, UnusableFileError, listed, quoted
from surfcast.datagen.tables.columns import Column, describe_all, header_score, is_named, plain_text
from surfcast.datagen.tables.vocabulary import LEAD_ROLES, VALUE_ROLES, Publisher, spellings

MAX_ROWS = 12_000_000
MAX_COLUMNS = 2000
# A column whose heading is unknown is judged by this many rows, spread through the table.
SAMPLE_ROWS = 200

MISSING_WORDS = [*spellings("missing"), "no data", "no report"]

T = TypeVar("T")


@dataclass(frozen=True)
class Sheet:
    columns: list[Column]
    # The cells of each column that has a role, under its `key`. Empty cells are null.
    rows: FileRows
    header_line: int | None
    publisher: Publisher
    title: str = ""
    # `line`, and the cells of the columns that have no role. Only a few rows are ever collected.
    other_cells: pl.LazyFrame | None = None

    def refusal(self, column: Column, cause: str) -> UnusableFileError:
        """`cause` is the rest of a sentence about the column, and then the fix."""
        return UnusableFileError(f"the column {quoted(column.heading)} {cause}", self.header_line)

    def texts_beside(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The text of every column in a few rows, by key."""
        if self.other_cells is not None:
            others = self.other_cells.filter(pl.col("line").is_in(rows["line"].to_list())).collect()
            rows = rows.join(others, on="line", how="left", maintain_order="left")
        keys = [column.key for column in self.columns if column.key in rows]
        return pl.DataFrame(_typed_cells(rows[key], None).cast(pl.String) for key in keys)

    def load(self, columns: Sequence[Column]) -> None:
        """Bring the cells of columns that have no role in among the rows."""
        keys = {column.key for column in columns} - {*self.rows.frame.columns}
        if keys and self.other_cells is not None:
            others = self.other_cells.select("line", *keys).collect()
            others = others.with_columns(_typed_cells(others[key], None) for key in keys)
            self.rows.frame = self.rows.frame.join(others, "line", "left", maintain_order="left")


def sample_of(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.gather_every(frame.height // SAMPLE_ROWS + 1)


def distinct(frame: pl.DataFrame, column: Column) -> list[str]:
    """The first of a column's different texts, without those that mean a missing value."""
    if column.key not in frame:
        return []
    texts = frame[column.key].unique(maintain_order=True).head(SAMPLE_ROWS).cast(pl.String)
    return [text for text in texts if text and text.lower() not in MISSING_WORDS]


def without_missing_words(cells: pl.Series) -> pl.Series:
    """The cells with null in place of NaN, and of words such as N/A."""
    if cells.dtype != pl.String:
        return cells.fill_nan(None) if cells.dtype == pl.Float64 else cells
    return cells.set(cells.str.to_lowercase().is_in(MISSING_WORDS).fill_null(False), None)


def read_each(
    cells: pl.Series, lines: pl.Series, heading: str, read: Callable[[str], T]
) -> dict[str, T]:
    """Each distinct text, read once. `read` raises ValueError with the rest of a sentence."""
    results = {}
    for text in cells.drop_nulls().unique(maintain_order=True):
        try:
            results[text] = read(plain_text(text[:100]).lower().lstrip("'"))
        except ValueError as error:
            line = lines.filter(cells == text)[0]
            raise UnusableFileError(f"{heading[:60]} {quoted(text)} {error}", line) from None
    return results


def read_each_number(
    cells: pl.Series, lines: pl.Series, heading: str, read: Callable[[str], float | None]
) -> pl.Series:
    """The number that `read` gives for the text of each cell."""
    texts = cells.cast(pl.String)
    numbers = read_each(texts, lines, heading, read)
    return texts.replace_strict(numbers, default=None, return_dtype=pl.Float64)


def read_floats(
    cells: pl.Series, lines: pl.Series, heading: str, read: Callable[[str], float | None]
) -> pl.Series:
    """A column as numbers. `read` is only used if some cell is not a plain number."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    return read_each_number(cells, lines, heading, read)


def refuse_empty(cells: pl.Series, lines: pl.Series, heading: str, other_fix: str) -> None:
    if cells.has_nulls():
        cause = f"{quoted(heading)} is empty. Fill it in, or {other_fix}."
        raise UnusableFileError(cause, lines.filter(cells.is_null())[0])


def refuse_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise UnusableFileError(
            f"it has {rows:,} rows of {columns:,} columns, and the limits are {MAX_ROWS:,} and "
            f"{MAX_COLUMNS:,}. Split it."
        )


def no_header(first_line: str) -> UnusableFileError:
    return UnusableFileError(
        f"it is in no known format, and no line names columns such as observed_at and hs_m (it "
        f"starts {quoted(first_line[:60])}). `surfcast ingest --help` lists the formats, and "
        "--column OLD=NEW names a column."
    )


def keep_chosen_rows(rows: FileRows, columns: list[Column], options: ReadOptions) -> None:
    """Apply --where. Letter case does not count, and 0.50 is the same number as 0.5."""
    for column in (column for column in columns if column.is_filtered):
        values = [value for name, value in options.where if is_named(column.heading, name)]
        wanted = pl.Series(values).str.normalize("NFC").str.to_lowercase()
        text = pl.col(column.key).cast(pl.String).str.normalize("NFC")
        text = text.str.to_lowercase().fill_null("")
        number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
        numbers = wanted.cast(pl.Float64, strict=False).drop_nulls().to_list()
        present = rows.frame[column.key].cast(pl.String).drop_nulls().unique(maintain_order=True)
        is_chosen = text.is_in(wanted.to_list()) | number.is_in(numbers).fill_null(False)
        rows.drop("left out by --where", ~is_chosen)
        if rows.frame.is_empty():
            raise UnusableFileError(
                f"{quoted(column.heading)} is never {listed(values)}, only "
                f"{listed(present.head(50).to_list(), 8) or 'empty'}. Correct --where."
            )


def _typed_cells(cells: pl.Series, role: str | None) -> pl.Series:
    """Numbers and instants as they are, and the rest as a text file would have it."""
    is_instant = isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone
    if is_instant or cells.dtype == pl.Float64:
        return cells
    if cells.dtype == pl.Duration:
        # A table has few leads, and spelling out millions of them would be slow.
        leads = cells.drop_nulls().unique()
        return cells.replace_strict(leads, leads.dt.to_string("iso"), default=None)
    if role in (*LEAD_ROLES, *VALUE_ROLES) and cells.dtype.is_integer():
        return cells.cast(pl.Float64)
    text = cells.cast(pl.String).str.strip_chars()
    return text.set(text == "", None)


def _iso_duration(months: int, days: int, ticks: int, *, per_second: float) -> str:
    return f"P{months}M{days}DT{ticks / per_second}S".replace("P0M", "P")


def _series(cells: pa.ChunkedArray, is_packed_interval: bool = False) -> pl.Series:
    """DuckDB's intervals become text, since polars has no type for them."""
    if is_packed_interval:
        spans = [packed and struct.unpack("<3I", packed) for packed in cells.to_pylist()]
        return pl.Series([span and _iso_duration(*span, per_second=1e3) for span in spans])
    if pa.types.is_interval(cells.type):
        spans = cells.to_pylist()
        return pl.Series([span and _iso_duration(*span, per_second=1e9) for span in spans])
    return pl.Series(cells)


def from_columns(
    headings: Sequence[str],
    read: Callable[[int], pl.Series],
    options: ReadOptions,
    marks: Collection[str] = (),
    readable: Collection[int] = (),
) -> Sheet:
    """`read` gives the column at a position, if that has a role or is among the `readable`."""
    if header_score(headings, options) < 2:
        raise no_header(",".join(headings))
    publisher, columns = describe_all(headings, (), options, marks)
    frame = pl.DataFrame(
        _typed_cells(read(column.position), column.role).alias(column.key)
        for column in columns
        if column.role
    )
    others = pl.DataFrame(
        read(column.position).alias(column.key)
        for column in columns
        if not column.role and column.position in readable
    )
    rows = FileRows(frame.with_row_index("line", 1))
    keep_chosen_rows(rows, columns, options)
    other_cells = others.lazy().with_row_index("line", 1) if others.width else None
    return Sheet(columns, rows, None, publisher, other_cells=other_cells)


def _plain_columns(schema: pa.Schema) -> list[int]:
    """The positions of the columns that hold a number, a text or a time in each row."""
    tests = [pa.types.is_primitive, pa.types.is_string, pa.types.is_large_string]
    tests += [pa.types.is_string_view, pa.types.is_dictionary]
    return [at for at, kind in enumerate(schema.types) if any(test(kind) for test in tests)]


def from_frame(frame: Any, options: ReadOptions) -> Sheet:
    """From pandas, with its index, or from polars, Arrow, a DuckDB relation or a query's result."""
    try:
        table = pa.table(frame.to_arrow() if hasattr(frame, "to_arrow") else frame)
        refuse_size(*table.shape)
        names, readable = table.column_names, _plain_columns(table.schema)
        return from_columns(names, lambda at: _series(table.column(at)), options, (), readable)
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
        intervals = {leaf.path for leaf in file.schema if leaf.converted_type == "INTERVAL"}

        def read(position: int) -> pl.Series:
            return _series(file.read([names[position]]).column(0), names[position] in intervals)

        return from_columns(names, read, options, (), _plain_columns(file.schema_arrow))
    except (pa.ArrowException, OSError, pl.exceptions.PolarsError) as error:
        raise UnusableFileError(
            "it is truncated or damaged Parquet, or has nested columns. Write it again."
        ) from error
