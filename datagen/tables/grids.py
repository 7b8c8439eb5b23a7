"""Finding the header and the data in lines of cells, which come from text or from a workbook."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence

import polars as pl
import pyarrow as pa

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources.parsed import FileRows, ReadOptions, UnusableFileError, listed
from surfcast.datagen.tables.columns import Column, describe_all, header_score, is_unit, roles_in
from surfcast.datagen.tables.sheets import Sheet, keep_chosen_rows, no_header, refuse_size
from surfcast.datagen.tables.vocabulary import publisher_of

MAX_LINES_ABOVE_HEADER = 100
SEPARATORS = (",", ";", "\t", "|")
_DATE_OR_NUMBER = re.compile(r"^\s*-?\d|\d{4}|\d[-/]\d")
_SUMMARY = r"(?i)^(grand |sub)?(totals?|sum|average|avg|mean|count)"
_WHEN = ("time", "valid_at", "date", "year", "day")
_STATED = ("latitude", "longitude", "utc_offset_seconds")

Cells = Sequence[str | None]


def find_header(rows: Sequence[Cells], options: ReadOptions) -> tuple[int, int]:
    """The score of the likeliest row, and its index."""
    scores = [header_score(row, options) if len(row) > 1 else 0 for row in rows] or [0]
    return max(scores), scores.index(max(scores))


def _cell(position: int) -> pl.Expr:
    text = pl.col("cells").list.get(position, null_on_oob=True).str.strip_chars()
    return pl.when(text != "").then(text)


def _cells_of(columns: list[Column]) -> list[pl.Expr]:
    return [_cell(column.position).alias(column.key) for column in columns]


def _drop_comments_and_totals(rows: FileRows, used: list[Column]) -> None:
    """A row that only starts like one, as with the remark "Average day", stays if it has a date."""
    summary = _SUMMARY + r"\b"
    text = pl.col("cells").list.join(" ").str.strip_chars()
    if rows.frame.filter(text.str.contains(f"{summary}|^#")).is_empty():
        return
    times = [_cell(column.position) for column in used if column.role in _WHEN]
    is_dated = pl.any_horizontal(
        False, *(cell.str.contains(r"\d") & ~cell.str.contains(summary) for cell in times)
    ).fill_null(False)
    ids = (_cell(column.position) for column in used if column.role in ("spot", "station", "point"))
    is_nameless = pl.any_horizontal(False, *(cell.str.contains(_SUMMARY + r"\W*$") for cell in ids))
    is_total = text.str.contains(summary) & (~is_dated | is_nameless.fill_null(False))
    # A row's number, such as #3, and a spreadsheet's #N/A or #DIV/0! are cells, and no comments.
    starts_with_a_cell = is_dated & text.str.contains(r"^#\d") & (used[0].position > 0)
    starts_with_a_cell |= text.str.contains(r"^#(N/A|[A-Z/0]+[!?])")
    rows.drop("comment or total", is_total | (text.str.starts_with("#") & ~starts_with_a_cell))


def _drop_repeated_headers(rows: FileRows, used: list[Column]) -> None:
    is_header = pl.any_horizontal(_cell(column.position) == column.heading for column in used)
    headers = rows.frame.filter(is_header)
    if headers.is_empty():
        return
    for line, cells in headers.unique("cells", maintain_order=True).rows():
        again = dict(enumerate(cells))
        if any(
            folded(again.get(column.position) or column.heading) != folded(column.heading)
            for column in used
        ):
            raise UnusableFileError(
                "a second table starts here, with other columns. Keep each in its own file.", line
            )
    rows.drop("repeated header", is_header)


def _stated_positions(above: list[Cells]) -> list[dict[str, str]]:
    """Open-Meteo puts a small table of positions and time zones above the data."""
    rows = [row for row in above if any(row)]
    filled = [[re.sub(r"\s", "_", (cell or "").strip().lower()) for cell in row] for row in rows]
    start = next((at for at, row in enumerate(filled) if _STATED[-1] in row), len(filled))
    return [dict(zip(filled[start], row, strict=False)) for row in filled[start + 1 :]]


def _mend_station_names(body: pl.DataFrame, columns: list[Column]) -> pl.DataFrame:
    """THREDDS does not quote the comma in a name such as WAIMEA BAY, HI BUOY - 106p1."""
    at = next((column.position for column in columns if column.name == "station"), None)
    if at is None or body.is_empty() or not any("[unit=" in column.heading for column in columns):
        return body
    cells = pl.col("cells").list
    spilled = (cells.len().cast(pl.Int64) - len(columns)).clip(0) + 1
    name = cells.slice(at, spilled).list.join(",")
    return body.with_columns(
        cells=pl.concat_list(cells.head(at), name, cells.slice(at + spilled, len(columns)))
    )


def extra_cells(count: int, width: int, line: int) -> UnusableFileError:
    return UnusableFileError(
        f"{count} cells where the header has {width}. "
        "Put quotes around a cell that holds the separator, such as a decimal comma.",
        line,
    )


def _refuse_extra_cells(body: pl.DataFrame, width: int) -> None:
    long = body.filter(pl.col("cells").list.len() > width)
    long = long.filter(pl.col("cells").list.slice(width).list.join("").str.strip_chars() != "")
    if long.height:
        raise extra_cells(len(long["cells"][0]), width, long["line"][0])


def _note_short_rows(rows: FileRows, width: int) -> None:
    short = rows.frame.filter(pl.col("cells").list.len().is_between(2, width - 1))
    if short.height:
        lines = listed([str(line) for line in short["line"]])
        rows.notes.append(f"Cells missing from the end of a line are taken as empty: {lines}.")


def from_grid(grid: pl.DataFrame, above: list[Cells], options: ReadOptions) -> Sheet:
    """From a frame of `line` and `cells`, a list of texts, whose first row is the header."""
    header = [cell or "" for cell in grid["cells"][0]]
    refuse_size(grid.height, len(header))
    # Empty rows go, and so do rules such as ----- or :---:.
    body = grid[1:].filter(pl.col("cells").list.join("").str.contains(r"[^\s:=-]"))
    units = [cell or "" for cell in body["cells"][0]] if body.height else []
    if any(map(is_unit, units)) and not any(map(_DATE_OR_NUMBER.search, units)):
        body = body[1:]
    else:
        units = []
    stated = _stated_positions(above)
    added = [name for name in _STATED if stated and name in stated[0]]
    publisher, columns = describe_all([*header, *added], units[: len(header)], options)
    if not (used := [column for column in columns[: len(header)] if column.role]):
        raise no_header(" ".join(header))

    rows = FileRows(_mend_station_names(body, columns[: len(header)]))
    _drop_comments_and_totals(rows, used)
    _drop_repeated_headers(rows, used)
    _refuse_extra_cells(rows.frame, len(header))
    _note_short_rows(rows, used[-1].position + 1)
    others = [column for column in columns[: len(header)] if not column.role]
    other_cells = rows.frame.lazy().select("line", *_cells_of(others))
    rows.frame = rows.frame.select("line", *_cells_of(used))
    # What Open-Meteo states above the data becomes columns, by each row's location.
    location = next(
        (pl.col(column.key) for column in used if column.name == "locationid"), pl.lit("0")
    )
    for name, column in zip(added, columns[len(header) :], strict=True):
        values = {position.get("location_id", "0"): position.get(name) for position in stated}
        cells = location.replace_strict(values, default=None, return_dtype=pl.String)
        rows.frame = rows.frame.with_columns(cells.alias(column.key))
    title = " ".join(cell or "" for row in above for cell in row)
    keep_chosen_rows(rows, columns, options)
    return Sheet(columns, rows, grid["line"][0], publisher, title, other_cells)


def _records(text: str, separator: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise UnusableFileError(
            "a quote is never closed, or a cell is huge. Correct that cell.", line
        ) from error


def text_grid(text: str, separator: str, first_line: int) -> pl.DataFrame:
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


def split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])


def _is_mostly_headings(words: list[str], options: ReadOptions) -> bool:
    """Prose splits on spaces too, so such a line must be mostly headings, or a known header."""
    return 2 * len(roles_in(words, options)) > len(words) or bool(publisher_of(words).refusal)


def from_text(text: str, options: ReadOptions) -> Sheet:
    top = text[:200_000].split("\n")[: MAX_LINES_ABOVE_HEADER + 1]
    found = {
        mark: find_header([split_line(line, mark) for line in top], options) for mark in SEPARATORS
    }
    if max(found.values())[0] < 2:
        headed = [
            words if _is_mostly_headings(words, options) else [] for words in map(str.split, top)
        ]
        found[" "] = find_header(headed, options)
    separator = max(found, key=lambda mark: found[mark][0])
    roles, header_at = found[separator]
    if roles < 2:
        raise no_header(text.lstrip()[:200].split("\n")[0])
    refuse_size(text.count("\n"), top[header_at].count(separator.strip() or "\0"))
    above = top[:header_at]
    grid = text_grid(text[sum(len(line) + 1 for line in above) :], separator, header_at + 1)
    widths = grid["cells"].list.len()
    is_short = grid.height > 1 and not text.endswith("\n") and widths[-1] < widths[:-1].min()
    if is_short and widths[-1] > 1 and not re.match(f"{_SUMMARY}|#", grid["cells"][-1][0].strip()):
        raise UnusableFileError(
            "the last line is cut short. Save or download the file again.", grid["line"][-1]
        )
    return from_grid(grid, [split_line(line, separator) for line in above], options)
