"""A row's time from one column, from a date beside a clock time, or from a column a part."""

import re
from collections.abc import Mapping

import polars as pl

from surfcast.datagen.sources.parsed import ReadOptions, UnusableFileError
from surfcast.datagen.tables.columns import Column
from surfcast.datagen.tables.numbers import read_each, without_missing_words
from surfcast.datagen.tables.times import clock_of_fraction, read_times

TIME_ROLES = (
    *("valid_at", "time", "date", "year", "month", "day"),
    *("hour", "minute", "zone", "utc_offset"),
)

# A workbook gives a date cell a time of midnight, and a time cell a date at its epoch.
_MIDNIGHT = r"[ T]00:00:00(\.0+)?$"
_EPOCH_DATE = r"^(1899-12-3[01]|190[04]-01-01)[ T]"


def _clocks(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace(_EPOCH_DATE, "")
    fractions = [it for it in cells.drop_nulls().unique() if re.fullmatch(r"0[.,]\d+", it)]
    return cells.replace({it: clock_of_fraction(it) for it in fractions}) if fractions else cells


def _joined(frame: pl.DataFrame, columns: Mapping[str, Column]) -> pl.Series | None:
    def text(role: str) -> pl.Series:
        return frame[columns[role].key].cast(pl.String).str.replace(r"^(\d+)\.0$", "${1}")

    whole = columns.get("valid_at") or columns.get("time")
    if whole and frame[whole.key].dtype != pl.String:
        return frame[whole.key]
    clocks = _clocks(frame[whole.key]) if whole else None
    if whole and clocks is not None and clocks.str.contains(r"\d[-/.]\w+[-/.]\d|^\d{8}").any():
        return frame[whole.key]
    if "date" in columns:
        dates = text("date")
    elif {"year", "month", "day"} <= columns.keys():
        years = (
            text("year").str.replace(r"^([7-9]\d)$", "19${1}").str.replace(r"^(\d\d)$", "20${1}")
        )
        dates = years + "-" + text("month") + "-" + text("day")
    elif "day" in columns and text("day").str.contains(r"\d").any():
        dates = text("day")
    else:
        return frame[whole.key] if whole else None
    if clocks is None and "hour" in columns:
        clocks = _clocks(text("hour"))
        clocks += ":" + text("minute").str.zfill(2) if "minute" in columns else ""
    if clocks is None:
        is_date_only = dates.str.contains(_MIDNIGHT).all()
        return dates.str.replace(_MIDNIGHT, "") if is_date_only else dates
    return dates.str.replace(_MIDNIGHT, "") + (" " + clocks).fill_null("")


def _offset(seconds: str) -> str:
    if not re.fullmatch(r"[-+]?\d{1,5}(\.0+)?", seconds):
        raise ValueError("is not a number of seconds. Download the file again.")
    hours, minutes = divmod(round(abs(float(seconds)) / 60), 60)
    return f"{'-' if float(seconds) < 0 else '+'}{hours:02}:{minutes:02}"


def row_times(
    frame: pl.DataFrame,
    columns: Mapping[str, Column],
    options: ReadOptions,
    header_line: int | None,
    custom_zone: str = "",
) -> pl.Series:
    cells = _joined(frame, columns)
    if cells is None:
        raise UnusableFileError(
            "it has no time column. Name one observed_at or valid_at, or have date and time.",
            header_line,
        )
    cells = without_missing_words(cells)
    if cells.has_nulls():
        raise UnusableFileError(
            "there are values with no date and time. Fill it in, or remove the row.",
            frame["line"].filter(cells.is_null())[0],
        )
    if "zone" in columns and cells.dtype == pl.String:
        cells += (" " + frame[columns["zone"].key].cast(pl.String)).fill_null("")
    zone = next((column.zone for column in columns.values() if column.zone), None)
    if "utc_offset" in columns:
        seconds = frame[columns["utc_offset"].key].cast(pl.String).str.replace(",", "")
        offsets = read_each(seconds, frame["line"], "utc_offset_seconds", _offset)
        zone = next(iter(offsets.values()), zone)
        if len(offsets) > 1:
            stated = cells + seconds.replace_strict(offsets, default="")
            cells = stated.zip_with(cells.str.contains(":"), cells)
    # A publisher's custom gives way to the option.
    if not zone and not options.timezone:
        zone = next((it.meaning.zone for it in columns.values() if it.meaning.zone), custom_zone)
    return read_times(cells, frame["line"], options, zone)
