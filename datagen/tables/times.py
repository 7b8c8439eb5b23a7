"""Dates and times as people write them. Whatever could mean two instants is refused."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from surfcast.datagen.sources.parsed import INSTANT, ReadOptions, UnusableFileError, quoted
from surfcast.datagen.tables.columns import Column, plain_text
from surfcast.datagen.tables.sheets import read_each, without_missing_words
from surfcast.datagen.tables.vocabulary import spellings

HST = timezone(timedelta(hours=-10))
FIRST_YEAR, LAST_YEAR = 1970, 2100
SPREADSHEET_EPOCH = date(1899, 12, 30)

_MONTH_NAMES = spellings("month")
# Each month's number, by its first three or four letters and by its whole name.
MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, None)
}
_ZONES = {"z": UTC, "utc": UTC, "gmt": UTC, "ut": UTC}
_ZONES |= {"hst": HST, "hawaii": HST, "pacific/honolulu": HST, "us/hawaii": HST}
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-]) ?([01]?\d)(?::?([0-5]\d))?")
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b\.?,?")
_DATE_THEN_REST = re.compile(
    r"(\d{8}|(?:\d{1,4}|[a-z]{3,9})[-/., ]*(?:(?<!\d)\d{1,2}|[a-z]{3,9})[-/., ]*(?<!\d)\d{1,4})"
    r"(?:t|[ ,_:]+(?:at )?|$|(?=\d{4}))(.*)"
)
_CLOCK_THEN_ZONE = re.compile(
    r"(\d{1,2})(?:[:.h]?(\d\d)(?:[:.]?(\d\d)(?:[.,](\d+))?)?)? ?(?:([ap])\.? ?m?\b\.?)? ?(.*)"
)
_CLOCK_FIRST = re.compile(r"(\d{1,2}:\d\d(?::\d\d)?(?: ?[ap]m)?),? (.+?)((?: [a-z]{3})?)")
_ISO_FORMATS = [f"%Y-%m-%d{gap}%H:%M{rest}%#z" for rest in (":%S%.f", "") for gap in "T "]
# Such as 2024011518, 15.01.2024 or a Unix time.
_DIGITS_OF_A_TIME = re.compile(r"(19|20)\d{6}(\d\d){0,3}|\d+\.\d+\.\d{4}|1[0-8]\d{8}(\d{3})?")
# A workbook gives a date cell a time of midnight, and a time cell a date at its epoch.
MIDNIGHT = r"[ T]00:00:00(\.0+)?$"
_EPOCH_DATE = r"^(1899-12-3[01]|190[04]-01-01)[ T]"


@lru_cache(maxsize=256)
def find_zone(name: str) -> tzinfo | None:
    """UTC, HST, an offset such as -10:00, or a name such as America/Los_Angeles."""
    name = plain_text(name).strip(" ()[]").lower()
    if name in _ZONES:
        return _ZONES[name]
    if offset := _OFFSET.fullmatch(name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(size if offset[1] == "+" else -size)
    if "/" not in name:
        return None
    return next((ZoneInfo(key) for key in available_timezones() if key.lower() == name), None)


@lru_cache(maxsize=4096)
def _dates(text: str) -> dict[str, date]:
    """The date that the text means under each order of day, month and year that fits it."""
    parts = [text[:4], text[4:6], text[6:]] if text.isdigit() else re.findall(r"\d+|[a-z]+", text)
    named = [at for at, part in enumerate(parts) if part.isalpha()]
    if len(parts[0]) == 4 and named != [0]:
        readings = dict.fromkeys(("dmy", "mdy", "ymd"), "ymd")
    elif named:
        readings = dict.fromkeys(("dmy", "mdy", "ymd"), "mdy" if named == [0] else "dmy")
    else:
        readings = {order: order for order in ("dmy", "mdy", "ymd")}
    dates = {}
    for order, letters in readings.items():
        with suppress(ValueError):
            year, month, day = (parts[letters.index(letter)] for letter in "ymd")
            if len(year) == 2:
                year = f"19{year}" if int(year) >= 70 else f"20{year}"
            if len(year) == 4:
                dates[order] = date(int(year), MONTHS.get(month) or int(month), int(day))
    return dates


@lru_cache(maxsize=4096)
def clock_and_zone(text: str) -> tuple[timedelta, tzinfo | None] | None:
    """The time since midnight in a text such as 3:15 PM HST."""
    found = _CLOCK_THEN_ZONE.fullmatch(text.lower().replace("noon", "12 pm"))
    if not found:
        return None
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    if found[5]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if found[5] == "p" else 0)
    clock = timedelta(hours=hour, minutes=minute, seconds=second + float(f"0.{found[4] or 0}"))
    zone = find_zone(found[6]) if found[6] else None
    if minute > 59 or second > 59 or clock > timedelta(days=1) or (found[6] and not zone):
        return None
    return clock, zone


@dataclass(frozen=True)
class _Reading:
    dates: Mapping[str, date]
    clock: timedelta | None
    zone: tzinfo | None


def _from_number(text: str) -> str:
    """Unix times and spreadsheets' day numbers, spelled out."""
    if re.fullmatch(r"1[0-8]\d{8}(\d{3}|\.\d+)?|\d{9}", text):
        seconds = float(text) / (1000 if len(text) == 13 and text.isdigit() else 1)
        return datetime.fromtimestamp(seconds, UTC).isoformat().lower()
    if serial := re.fullmatch(r"([2-7]\d{4})([.,]\d+)?( .*)?", text):
        day = SPREADSHEET_EPOCH + timedelta(days=int(serial[1]))
        clock = f" {clock_of_fraction(serial[2])}" if serial[2] else ""
        return f"{day}{clock}{serial[3] or ''}"
    return re.sub(r"^(\d{8})(\d\d)$", r"\1 \2", text)


def clock_of_fraction(fraction_of_day: str) -> str:
    minutes, seconds = divmod(round(float(fraction_of_day.replace(",", ".")) * 86400), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _read(text: str) -> _Reading | None:
    text = " ".join(_WEEKDAY.sub("", plain_text(text[:100]).lower().lstrip("'")).split())
    text = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", _from_number(text))
    if swapped := _CLOCK_FIRST.fullmatch(text):
        text = f"{swapped[2]} {swapped[1]}{swapped[3]}"
    found = _DATE_THEN_REST.fullmatch(text)
    if not found or not (dates := _dates(found[1])):
        return None
    if not found[2]:
        return _Reading(dates, None, None)
    if found[2][0].isalpha() and (zone := find_zone(found[2])):
        return _Reading(dates, None, zone)
    clock = clock_and_zone(found[2])
    return _Reading(dates, *clock) if clock else None


def _date_order(
    readings: Mapping[str, _Reading], lines: Mapping[str, int], given: str | None
) -> str:
    """The order that fits every date in the column."""
    orders = [given] if given else ["dmy", "mdy", "ymd"]
    for text, reading in readings.items():
        fitting = [order for order in orders if order in reading.dates]
        if not fitting:
            rule = f"--date-order {given}" if given else "the order of day and month above it"
            raise UnusableFileError(
                f"{quoted(text)} does not fit {rule}. Write every date in one order.", lines[text]
            )
        orders = fitting
    for text, reading in readings.items():
        if len(dates := {reading.dates[order] for order in orders}) > 1:
            meanings = (f"{day.day} {day:%B %Y}" for day in sorted(dates))
            raise UnusableFileError(
                f"{quoted(text)} could be {' or '.join(meanings)}. "
                f"Add --date-order {' or '.join(orders)}.",
                lines[text],
            )
    return orders[0]


def _instant(reading: _Reading, order: str, zone: tzinfo | None, options: ReadOptions) -> datetime:
    """Raises ValueError with the rest of a sentence about the cell."""
    clock, zone = reading.clock, reading.zone or zone
    if clock is None and options.time_of_day:
        clock, _ = clock_and_zone(options.time_of_day) or (None, None)
    if clock is None:
        raise ValueError("has no time of day. Add one, or give --time-of-day, such as 09:00.")
    if zone is None:
        raise ValueError("has no time zone. Add --timezone HST or --timezone UTC.")
    if not FIRST_YEAR <= reading.dates[order].year <= LAST_YEAR:
        raise ValueError(f"is not between {FIRST_YEAR} and {LAST_YEAR}. Correct the year.")
    local = datetime.combine(reading.dates[order], time(), zone) + clock
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        raise ValueError("falls in a change of daylight saving time. Write its offset after it.")
    return local.astimezone(UTC)


def _spelled_out(
    lines: Mapping[str, int], zone: tzinfo | None, options: ReadOptions
) -> dict[str, datetime]:
    readings = {}
    for text, line in lines.items():
        if not (reading := _read(text)):
            raise UnusableFileError(
                f"{quoted(text)} is not a date and time. Write it like 2024-01-15T18:00:00Z.", line
            )
        readings[text] = reading
    order = _date_order(readings, lines, options.date_order)
    instants = {}
    for text, reading in readings.items():
        try:
            instants[text] = _instant(reading, order, zone, options)
        except ValueError as error:
            raise UnusableFileError(f"{quoted(text)} {error}", lines[text]) from None
    return instants


def _iso_instants(cells: pl.Series, zone: tzinfo | None) -> pl.Series:
    """The quick way, for ISO 8601. Null for any other spelling."""
    if isinstance(zone, timezone):
        cells = cells.str.replace(
            r"^(.{10}[T ]\d\d:\d\d(:[\d.]+)?)$", f"${{1}}{time(tzinfo=zone):%z}"
        )
    instants = pl.Series([None], dtype=INSTANT).new_from_index(0, len(cells))
    for format in _ISO_FORMATS:
        if instants.null_count() > cells.null_count():
            read = cells.str.to_datetime(format, time_unit="us", time_zone="UTC", strict=False)
            instants = instants.fill_null(read)
    return instants


def read_times(
    cells: pl.Series, lines: pl.Series, options: ReadOptions, zone_name: str | None = None
) -> pl.Series:
    """Instants in UTC. A cell's own zone comes first, then `zone_name`, then the option."""
    zone = find_zone(zone_name or options.timezone or "")
    if isinstance(cells.dtype, pl.Datetime):
        instants = cells.dt.convert_time_zone("UTC").dt.cast_time_unit("us")
    else:
        cells = cells.cast(pl.String)
        instants = _iso_instants(cells, zone)
    is_sound = instants.dt.year().is_between(FIRST_YEAR, LAST_YEAR).fill_null(False)
    rest = pl.DataFrame({"text": cells, "line": lines}).filter(cells.is_not_null() & ~is_sound)
    if rest.is_empty():
        return instants
    first_lines = rest.cast({"text": pl.String}).unique("text", keep="first", maintain_order=True)
    read = _spelled_out(dict(first_lines.iter_rows()), zone, options)
    others = cells.replace_strict(
        list(read), list(read.values()), default=None, return_dtype=INSTANT
    )
    return instants.zip_with(is_sound, others)


def _clocks(cells: pl.Series) -> pl.Series:
    """Times of day, with a workbook's 1899-12-30 08:30 and 0.354 written as 08:30."""
    cells = cells.str.replace(_EPOCH_DATE, "")
    fractions = [cell for cell in cells.drop_nulls().unique() if re.fullmatch(r"0[.,]\d+", cell)]
    return (
        cells.replace({cell: clock_of_fraction(cell) for cell in fractions}) if fractions else cells
    )


def has_dates(cells: pl.Series) -> bool:
    """Whether a column of times has more than the time of day."""
    first = _clocks(without_missing_words(cells).drop_nulls().head(100).cast(pl.String))
    if first.str.contains(r"\d[-/.]\w+[-/.]\d|^\d{8}").any():
        return True
    return len(first) > 0 and not any(clock_and_zone(plain_text(text[:100])) for text in first)


def is_time(text: str) -> bool:
    """Whether a cell under an unknown heading is surely a date, and no id or version number."""
    if re.fullmatch(r"[\d.,]+", text):
        return bool(_DIGITS_OF_A_TIME.fullmatch(text) and _read(text))
    return bool(re.search(r"\d{4}|[/:]", text) and _read(text))


def is_bare_date(text: str) -> bool:
    """Whether a cell is a date with no time of day."""
    return (reading := _read(text)) is not None and reading.clock is None


def _joined(frame: pl.DataFrame, columns: Mapping[str, Column]) -> pl.Series | None:
    """From one column, from a date beside a clock time, or from a column for each part."""

    def text(role: str) -> pl.Series:
        return frame[columns[role].key].cast(pl.String).str.replace(r"^(\d+)\.0$", "${1}")

    whole = columns.get("time")
    if whole and has_dates(frame[whole.key]):
        return frame[whole.key]
    clocks = _clocks(text("time")) if whole else None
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
        is_date_only = dates.str.contains(MIDNIGHT).all()
        return dates.str.replace(MIDNIGHT, "") if is_date_only else dates
    return dates.str.replace(MIDNIGHT, "") + (" " + clocks).fill_null("")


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
    """`columns` are by their parts: time, date, year to minute, zone and utc_offset."""
    cells = _joined(frame, columns)
    if cells is None:
        raise UnusableFileError(
            "it has no time column. Name one with --column OLD=observed_at or OLD=valid_at.",
            header_line,
        )
    cells = without_missing_words(cells)
    if cells.has_nulls():
        raise UnusableFileError(
            "there are values with no date and time. Fill it in, or remove the row.",
            frame["line"].filter(cells.is_null())[0],
        )
    if "zone" in columns and cells.dtype == pl.String:
        zoned = cells + (" " + frame[columns["zone"].key].cast(pl.String)).fill_null("")
        cells = cells.zip_with(cells.str.contains(r"(?i):\d\d(\.\d+)? ?(z|utc|[-+][\d:]+)$"), zoned)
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
        zone = next(
            (column.meaning.zone for column in columns.values() if column.meaning.zone), custom_zone
        )
    return read_times(cells, frame["line"], options, zone)
