"""Finding the header and the cells in delimited text, a workbook or Parquet."""

import csv
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from surfcast.datagen.sources import unpack
from surfcast.datagen.sources.parsed import Rows, UnusableFileError, listed, quoted
from surfcast.datagen.tables.columns import Column, count_roles, describe_all, is_unit

MAX_ROWS = 12_000_000
MAX_COLUMNS = 200
MAX_WORKBOOK_CELLS = 20_000_000
MAX_LINES_ABOVE_HEADER = 100

_SEPARATORS = (",", ";", "\t", "|", " ")
_DATE_OR_NUMBER = re.compile(r"^\s*-?\d|\d{4}|\d[-/]\d")
_SUMMARY = r"(?i)^(#|(grand |sub)?(totals?|sum|average|avg|mean|count)\b)"


@dataclass(frozen=True)
class Sheet:
    columns: list[Column]
    # The cells of each column that has a role, under its `key`. Empty cells are null.
    rows: Rows
    header_line: int | None
    title: str = ""


def _refuse_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise UnusableFileError(
            f"it has {rows:,} rows of {columns:,} columns, and the limits are {MAX_ROWS:,} and "
            f"{MAX_COLUMNS}. Split it."
        )


def _find_header(rows: list[list[str]]) -> tuple[int, int]:
    """How many roles the likeliest row names, and its index."""
    scores = [count_roles(row) if len(row) > 1 else 0 for row in rows] or [0]
    return max(scores), scores.index(max(scores))


def _no_header(first_line: str) -> UnusableFileError:
    return UnusableFileError(
        f"it is in no known format, and no line names columns such as observed_at and hs_m (it "
        f"starts {quoted(first_line[:60])}). `surfcast ingest --help` lists the formats."
    )


def _cell(position: int) -> pl.Expr:
    text = pl.col("cells").list.get(position, null_on_oob=True).str.strip_chars()
    return pl.when(text != "").then(text)


def _sheet(grid: pl.DataFrame, header_at: int) -> Sheet:
    """From a frame of `line` and `cells`, a list of texts."""
    header = [cell or "" for cell in grid["cells"][header_at]]
    _refuse_size(grid.height, len(header))
    title = " ".join(grid["cells"][:header_at].list.join(" "))
    body = grid[header_at + 1 :].filter(pl.col("cells").list.join("").str.contains(r"[^\s:=-]"))
    units = [cell or "" for cell in body["cells"][0]] if body.height else []
    if any(map(is_unit, units)) and not any(map(_DATE_OR_NUMBER.search, units)):
        body = body[1:]
    else:
        units = []
    columns = describe_all(header, units)
    if not (used := [column for column in columns if column.role]):
        raise _no_header(" ".join(header))

    rows = Rows(body)
    first_text = pl.col("cells").list.join(" ").str.strip_chars()
    rows.drop("comment or total", first_text.str.contains(_SUMMARY))
    is_header = (_cell(it.position) == it.heading for it in used)
    rows.drop("repeated header", pl.any_horizontal(is_header))
    _refuse_extra_cells(rows.frame, len(header))
    _note_short_rows(rows, used[-1].position + 1)
    rows.frame = rows.frame.select("line", *(_cell(it.position).alias(it.key) for it in used))
    return Sheet(columns, rows, grid["line"][header_at], title)


def _refuse_extra_cells(body: pl.DataFrame, width: int) -> None:
    long = body.filter(pl.col("cells").list.len() > width)
    long = long.filter(pl.col("cells").list.slice(width).list.join("").str.strip_chars() != "")
    if long.height:
        raise UnusableFileError(
            f"{len(long['cells'][0])} cells where the header has {width}. "
            "Put quotes around a cell that holds the separator, such as a decimal comma.",
            long["line"][0],
        )


def _note_short_rows(rows: Rows, width: int) -> None:
    short = rows.frame.filter(pl.col("cells").list.len().is_between(2, width - 1))
    if short.height:
        lines = listed([str(line) for line in short["line"]])
        rows.notes.append(f"Cells missing from the end of a line are taken as empty: {lines}.")


def _records(text: str, separator: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise UnusableFileError("a quote is never closed, or a cell is huge.", line) from error


def _grid(text: str, separator: str, first_line: int) -> pl.DataFrame:
    if '"' not in text and separator != " ":
        lines = pl.Series("cells", [text]).str.split("\n").explode()
        return lines.str.split(separator).to_frame().with_row_index("line", first_line)
    schema = pa.schema({"line": pa.uint32(), "cells": pa.list_(pa.string())})
    # A sentinel line after the text shows whether an open quote swallowed the rest.
    records, blocks = _records(text + "\nend", separator, first_line), []
    while block := list(itertools.islice(records, 100_000)):
        lines_read, cells = zip(*block, strict=True)
        blocks.append(pl.DataFrame(pa.table([lines_read, cells], schema=schema)))
    grid = pl.concat(blocks)
    if grid["cells"][-1].to_list() != ["end"]:
        raise UnusableFileError("a quote is never closed. Close or remove it.", grid["line"][-1])
    return grid[:-1]


def _split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True), [])


def from_text(text: str) -> Sheet:
    top = text[:200_000].split("\n")[: MAX_LINES_ABOVE_HEADER + 1]
    found = {it: _find_header([_split_line(line, it) for line in top]) for it in _SEPARATORS[:-1]}
    if max(found.values())[0] < 2:
        # Prose splits on spaces too, so only a line that is mostly headings counts.
        words = [line.split() for line in top]
        found[" "] = _find_header([it if 2 * count_roles(it) > len(it) else [] for it in words])
    separator = max(found, key=lambda it: found[it][0])
    roles, header_at = found[separator]
    if roles < 2:
        raise _no_header(text.lstrip()[:200].split("\n")[0])
    _refuse_size(text.count("\n"), top[header_at].count(separator.strip() or "\0"))
    above = top[:header_at]
    grid = _grid(text[sum(len(line) + 1 for line in above) :], separator, header_at + 1)
    widths = grid["cells"].list.len()
    is_short = grid.height > 1 and not text.endswith("\n") and widths[-1] < widths[:-1].min()
    if is_short and widths[-1] > 1 and not re.match(_SUMMARY, grid["cells"][-1][0].strip()):
        raise UnusableFileError(
            "the last line is cut short. Save or download the file again.", grid["line"][-1]
        )
    sheet = _sheet(grid, 0)
    return Sheet(sheet.columns, sheet.rows, sheet.header_line, " ".join(above))


def _refuse_large_workbook(data: bytes) -> None:
    """A sheet is read as one dense rectangle, so a single far cell can fill the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as bundle:
        if sum(member.file_size for member in bundle.infolist()) > unpack.MAX_FILE_BYTES:
            raise unpack.too_large(" once expanded")
        for name in bundle.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            rows = columns = 0
            for cell in re.finditer(rb'c r="([A-Z]+)(\d+)"[^>/]*>', bundle.read(name)):
                rows = max(rows, int(cell[2]))
                columns = max(columns, 26 ** (len(cell[1]) - 1) * (cell[1][0] - 64))
            if rows * columns > MAX_WORKBOOK_CELLS:
                raise UnusableFileError(
                    f"a sheet spans over {MAX_WORKBOOK_CELLS:,} cells. Save the table as CSV."
                )


def _workbook_grids(data: bytes, wanted: str | None) -> dict[str, pl.DataFrame]:
    import fastexcel

    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            _refuse_large_workbook(data)
        book = fastexcel.read_excel(data)
        names = [it for it in book.sheet_names if not wanted or it.lower() == wanted.lower()]
        if not names:
            known = listed(book.sheet_names)
            raise UnusableFileError(f"it has no sheet {quoted(wanted)}, only {known}.")
        frames = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in names
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UnusableFileError(
            "it is damaged, locked by a password or not a workbook. Save it again as .xlsx or CSV."
        ) from error
    return {
        name: frame.select(cells=pl.concat_list(pl.all().cast(pl.String))).with_row_index("line", 1)
        for name, frame in frames.items()
        if frame.height
    }


def from_workbook(data: bytes, wanted: str | None) -> Sheet:
    grids = _workbook_grids(data, wanted)
    headers = {
        name: _find_header(grid["cells"][: MAX_LINES_ABOVE_HEADER + 1].to_list())
        for name, grid in grids.items()
    }
    tables = [name for name, (roles, _) in headers.items() if roles >= 2]
    if not grids:
        raise UnusableFileError("it is empty.")
    if not tables:
        raise _no_header(next(iter(grids.values()))["cells"].list.join(" ")[0])
    if len(tables) > 1:
        raise UnusableFileError(
            f"it has a table on each of the sheets {listed(tables)}. Pick one with --sheet NAME."
        )
    return _sheet(grids[tables[0]], headers[tables[0]][1])


def _typed_cells(cells: pl.Series) -> pl.Series:
    """Numbers and instants as they are, and anything else as a text file would have it."""
    is_instant = isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone
    if is_instant or cells.dtype == pl.Float64:
        return cells
    text = cells.cast(pl.String).str.strip_chars()
    return text.set(text == "", None)


def from_parquet(data: bytes) -> Sheet:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        names, metadata = file.schema_arrow.names, file.metadata
        if (metadata.metadata or {}).get(b"surfcast.data") == b"synthetic":
            raise UnusableFileError(
                "it is an export of synthetic data, which would pass for real. Use `surfcast demo`."
            )
        _refuse_size(metadata.num_rows, len(names))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        if sum(group.total_byte_size for group in groups) > 4 * unpack.MAX_FILE_BYTES:
            raise UnusableFileError("it holds over 1 GB once expanded. Split it by year.")
        if count_roles(names) < 2:
            raise _no_header(",".join(names))
        columns = describe_all(names)
        frame = pl.DataFrame(
            _typed_cells(pl.Series(it.key, file.read([names[it.position]]).column(0)))
            for it in columns
            if it.role
        )
    except (pa.ArrowException, OSError, pl.exceptions.PolarsError) as error:
        raise UnusableFileError(
            "it is truncated or damaged Parquet, or has nested columns. Write it again."
        ) from error
    return Sheet(columns, Rows(frame.with_row_index("line", 1)), None)
