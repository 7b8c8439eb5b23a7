"""Leaving out what a table's own quality flags mark as bad."""

from collections.abc import Iterable, Sequence

import polars as pl

from surfcast.datagen.sources.parsed import Rows, listed
from surfcast.datagen.tables.columns import Column


def _rows_are(count: int) -> str:
    return "1 row is" if count == 1 else f"{count:,} rows are"


def apply_flags(rows: Rows, flags: Iterable[Column], values: Sequence[Column]) -> None:
    """A flag for one column empties its cell, and any other flag the row."""
    keys = [it.key for it in values]
    had_values = pl.any_horizontal(pl.col(keys).is_not_null())
    for flag in flags:
        written = pl.col(flag.key).cast(pl.String).str.normalize("NFKC").str.to_lowercase()
        number = written.str.replace(",", ".").cast(pl.Float64, strict=False)
        text = number.cast(pl.String).str.strip_suffix(".0").fill_null(written)
        is_bad = text.is_in(flag.meaning.bad.split()).fill_null(False)
        is_known = is_bad | text.is_in(flag.meaning.good.split())
        doubted = rows.frame.filter(had_values, ~is_known).select(text).to_series()
        if len(doubted):
            marks = listed(doubted.unique().sort().to_list())
            rows.notes.append(
                f"{_rows_are(len(doubted))} kept though {flag.heading[:60]} is {marks}, not good."
            )
        flagged = [it.key for it in values if flag.flag_of in (None, it.name)]
        others = [it for it in keys if it not in flagged]
        is_all = pl.all_horizontal(True, pl.col(others).is_null())
        rows.drop("flagged bad", is_bad & had_values & is_all)
        if emptied := rows.frame.filter(is_bad & had_values).height:
            rows.notes.append(
                f"{_rows_are(emptied)} kept without the value that {flag.heading[:60]} marks bad."
            )
            rows.frame = rows.frame.with_columns(pl.when(~is_bad).then(it) for it in flagged)
