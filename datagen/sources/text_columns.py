"""Columns of numbers from space-separated text, without a Python step for each line."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from surfcast.datagen.sources.parsed import UnusableFileError, quoted

_SPACE, _NEWLINE, _POINT, _ZERO = b" \n.0"
_MISSING_WORDS = ["MM", "N/A"]


def read_columns(
    body: bytes, positions: Mapping[str, int], field_counts: Collection[int], first_line: int
) -> pl.DataFrame:
    """The named fields, and each row's `line`. Every row has one of the `field_counts`."""
    content = np.frombuffer(body if body.endswith(b"\n") else body + b"\n", np.uint8)
    aligned = _aligned_columns(content, body.find(b"\n") + 1, positions, field_counts)
    if aligned is None:
        return _loose_columns(content, positions, field_counts, first_line)
    return aligned.with_columns(line=pl.int_range(first_line, first_line + aligned.height))


def _aligned_numbers(characters: NDArray[np.uint8]) -> NDArray[np.float64] | None:
    """From one array for each character position, if all are digits about one decimal point."""
    whole = np.zeros(characters.shape[1], np.int32)
    has_begun = np.zeros(characters.shape[1], bool)
    decimals = 0
    for position, row in enumerate(characters):
        if not decimals and (row == _POINT).all():
            decimals = len(characters) - position - 1
            continue
        digits = row - _ZERO
        is_digit = digits < 10
        if not (is_digit | ((row == _SPACE) & ~has_begun)).all():
            return None
        has_begun = is_digit
        whole = whole * 10 + digits * is_digit
    return whole / 10.0**decimals if has_begun.all() and len(characters) < 10 else None


def _aligned_columns(
    content: NDArray[np.uint8],
    width: int,
    positions: Mapping[str, int],
    field_counts: Collection[int],
) -> pl.DataFrame | None:
    """For lines of one width, in straight columns. Polars takes three times as long on those."""
    if not width or content.size % width or (content[width - 1 :: width] != _NEWLINE).any():
        return None
    grid = content.reshape(-1, width)
    is_inked = grid.max(axis=0) > _SPACE
    spans = np.flatnonzero(np.diff(is_inked, prepend=False)).reshape(-1, 2)
    if len(spans) not in field_counts or max(positions.values()) >= len(spans):
        return None
    columns = {}
    for name, position in positions.items():
        start, end = spans[position]
        if (numbers := _aligned_numbers(np.ascontiguousarray(grid[:, start:end].T))) is None:
            return None
        columns[name] = numbers
    return pl.DataFrame(columns)


def _loose_columns(
    content: NDArray[np.uint8],
    positions: Mapping[str, int],
    field_counts: Collection[int],
    first_line: int,
) -> pl.DataFrame:
    is_gap = content <= _SPACE
    ends_field = np.concatenate(([False], is_gap[1:] > is_gap[:-1]))
    field_ends = np.flatnonzero(ends_field)
    fields_so_far = np.searchsorted(field_ends, np.flatnonzero(content == _NEWLINE), "right")
    fields = np.diff(fields_so_far, prepend=0)
    filled = np.flatnonzero(fields)
    if (odd := filled[~np.isin(fields[filled], list(field_counts))]).size:
        raise UnusableFileError(
            f"{fields[odd[0]]} values where the header has {max(field_counts)}, so the file is "
            "truncated or damaged. Download it again.",
            first_line + int(odd[0]),
        )
    # With one space between fields, a CSV reader can do the rest.
    squeezed = np.maximum(content, _SPACE)
    squeezed[field_ends[fields_so_far[filled] - 1]] = _NEWLINE
    names = {position: name for name, position in positions.items()}
    header = " ".join(names.get(at, f"_{at}") for at in range(max(field_counts)))
    cells = pl.read_csv(
        f"{header}\n".encode() + squeezed[~is_gap | ends_field].tobytes(),
        separator=" ",
        quote_char=None,
        columns=list(positions),
        infer_schema=False,
        null_values=_MISSING_WORDS,
    )
    return _numbers(cells, pl.Series("line", filled + first_line))


def _numbers(cells: pl.DataFrame, lines: pl.Series) -> pl.DataFrame:
    numbers = cells.cast(pl.Float64, strict=False)
    for name in cells.columns:
        unread = cells[name].is_not_null() & ~numbers[name].is_finite().fill_null(False)
        if unread.any():
            row = unread.arg_true()[0]
            raise UnusableFileError(
                f"{name} is {quoted(cells[name][row])}, not a number. Download the file again.",
                lines[row],
            )
    return numbers.with_columns(lines)
