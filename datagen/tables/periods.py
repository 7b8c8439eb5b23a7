"""Forecasts for a period: from a start to an end, for a date, or for such as "tonight"."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo

import polars as pl

from surfcast.datagen.sources.parsed import INSTANT, ReadOptions, UnusableFileError, quoted
from surfcast.datagen.tables import grain
from surfcast.datagen.tables.columns import Column, plain_text
from surfcast.datagen.tables.sheets import Sheet, distinct, refuse_empty, sample_of
from surfcast.datagen.tables.times import (
    MIDNIGHT,
    clock_and_zone,
    find_zone,
    is_bare_date,
    is_time,
    read_times,
)
from surfcast.datagen.tables.vocabulary import LEAD_ROLES

LONGEST_PERIOD = timedelta(days=31)
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WHOLE_DAY = (0, 24)
# The local hours of each part of a day. The Weather Service's day runs from 6 to 6.
PARTS_OF_A_DAY = {
    "day": WHOLE_DAY,
    "daily": WHOLE_DAY,
    "all day": WHOLE_DAY,
    "daytime": (6, 18),
    "morning": (6, 12),
    "am": (6, 12),
    "afternoon": (12, 18),
    "pm": (12, 18),
    "evening": (18, 24),
    "night": (18, 30),
}
_NAME = re.compile(
    rf"(?:rest of )?(?:(today|this|tomorrow|{'|'.join(WEEKDAYS)}) ?)?({'|'.join(PARTS_OF_A_DAY)})?"
)
_START = re.compile("(valid|period|window)?(from|start|begin)(time|at|utc|hst)*")
_END = re.compile("(valid|period|window)?(to|until|through|end)(time|at|utc|hst)*")
_NAME_HEADINGS = ("period", "validperiod", "forecastperiod", "periodname", "part", "when", "valid")


@dataclass(frozen=True)
class PeriodColumns:
    """Either a start and an end, or a name. A date may go with either, or stand alone."""

    start: Column | None = None
    end: Column | None = None
    name: Column | None = None
    date: Column | None = None

    def taken(self) -> list[Column]:
        return [column for column in (self.start, self.end, self.name, self.date) if column]


def _parts_of_name(text: str) -> tuple[str, str] | None:
    """The day and the part of it in a name such as "Friday night". Either may be empty."""
    text = plain_text(text[:100]).lower().strip(". ").replace("tonight", "today night")
    found = _NAME.fullmatch(text)
    if not found or not found[0] or found[0] == "this":
        return None
    return found[1] or "", found[2] or ""


def find_period(sheet: Sheet, options: ReadOptions) -> PeriodColumns | None:
    """The columns that give each row's period, or None if the rows are for instants."""
    sample = sheet.texts_beside(sample_of(sheet.rows.frame))

    def first(
        is_headed: Callable[[Column], object], fits: Callable[[str], object]
    ) -> Column | None:
        for column in filter(is_headed, sheet.columns):
            if (texts := distinct(sample, column)) and all(map(fits, texts)):
                return column
        return None

    def is_time_or_clock(text: str) -> bool:
        return is_time(text) or (":" in text and clock_and_zone(text[:100]) is not None)

    def is_date(text: str) -> bool:
        return is_bare_date(re.sub(MIDNIGHT, "", text))

    day = first(lambda each: each.role == "date", is_date)
    day = day or first(lambda each: each.role in ("valid_at", "time", "day"), is_bare_date)
    if end := first(lambda each: _END.fullmatch("".join(each.words)), is_time_or_clock):
        start = first(lambda each: _START.fullmatch("".join(each.words)), is_time_or_clock)
        if start := start or first(lambda each: each.role == "valid_at", is_time_or_clock):
            return PeriodColumns(start, end, date=None if day in (start, end) else day)
    for column in sheet.columns:
        is_headed = "".join(column.words) in _NAME_HEADINGS
        if is_headed and any(map(_parts_of_name, distinct(sample, column))):
            return PeriodColumns(name=column, date=day)
    roles = {column.role for column in sheet.columns if column != day}
    if not day or roles & {"valid_at", "time", "hour"}:
        return None
    if not roles & {*grain.RUN_ROLES, "available_at"}:
        return None
    # Beside a lead or --time-of-day, a date is part of an instant, unless the values are a day's.
    is_daily = any({"max", "highest", "daily"} & {*column.words} for column in sheet.columns)
    has_lead = roles & {*LEAD_ROLES} or any(column.lead for column in sheet.columns)
    return PeriodColumns(date=day) if is_daily or not (has_lead or options.time_of_day) else None


def local_period(day: date, hours: tuple[int, int], zone: tzinfo) -> tuple[datetime, datetime]:
    midnight = datetime.combine(day, time(), zone)
    start, end = ((midnight + timedelta(hours=hour)).astimezone(UTC) for hour in hours)
    return start, end


def _day_named(word: str, issued_on: date) -> date:
    if word in WEEKDAYS:
        return issued_on + timedelta(days=(WEEKDAYS.index(word) - issued_on.weekday()) % 7)
    return issued_on + timedelta(days=word == "tomorrow")


def _period(
    name: str, day: date | None, issued_at: datetime, own_zone: str | None, given_zone: str | None
) -> tuple[datetime, datetime]:
    """Raises ValueError with the rest of a sentence about the row."""
    if not (parts := _parts_of_name(name)):
        raise ValueError(
            f"has the period {quoted(name)}. Write one such as today, tonight, Friday or Friday "
            "morning, or give valid_from and valid_to."
        )
    day_word, part = parts
    hours = PARTS_OF_A_DAY[part or "daytime"]
    # A date may be reckoned in any zone, but the night is the place's own.
    zone_name = (given_zone or own_zone) if hours == WHOLE_DAY else (own_zone or given_zone)
    if not (zone := find_zone(zone_name or "")):
        raise ValueError(
            "is for a day at a place with no one time zone. Add --timezone, or add its region "
            "with `surfcast catalog add`."
        )
    if day is None and not day_word:
        raise ValueError(f"is for {quoted(name)}, and does not say of which day. Add a date.")
    return local_period(day or _day_named(day_word, issued_at.astimezone(zone).date()), hours, zone)


def named_periods(
    frame: pl.DataFrame, columns: PeriodColumns, origin: str, options: ReadOptions
) -> pl.DataFrame:
    """`valid_at` and `valid_to` for each row, from its date, its period's name or both.

    The frame has `time_zone`, which is the place's, and the issue time under the name `origin`.
    """
    keys = frame.select("line", "time_zone", issued_at=origin, name=pl.lit("day"), day=None)
    if columns.name:
        names = frame[columns.name.key].cast(pl.String)
        refuse_empty(names, frame["line"], columns.name.heading, "remove the row")
        keys = keys.with_columns(name=names)
    if columns.date:
        dates = frame[columns.date.key].cast(pl.String).str.replace(MIDNIGHT, "")
        refuse_empty(dates, frame["line"], columns.date.heading, "remove the row")
        noons = read_times(dates, frame["line"], replace(options, time_of_day="12:00"), "UTC")
        keys = keys.with_columns(day=noons.dt.date())
    given_zone = (columns.date and columns.date.zone) or options.timezone
    by = ["name", "day", "issued_at", "time_zone"]
    kinds = keys.unique(by, keep="first", maintain_order=True)
    periods = []
    for line, name, day, issued_at, own_zone in kinds.select("line", *by).rows():
        try:
            periods.append(_period(name, day, issued_at, own_zone, given_zone))
        except ValueError as error:
            raise UnusableFileError(f"the row {error}", line) from None
    ends = pl.DataFrame(periods, {"valid_at": INSTANT, "valid_to": INSTANT}, orient="row")
    found = keys.join(kinds.hstack(ends), by, "left", nulls_equal=True, maintain_order="left")
    return found.select(ends.columns)


def refuse_unsound_periods(frame: pl.DataFrame) -> None:
    length = pl.col("valid_to") - pl.col("valid_at")
    if (wrong := frame.filter(~length.is_between(timedelta(0), LONGEST_PERIOD))).height:
        raise UnusableFileError(
            f"its period ends before it starts, or lasts over {LONGEST_PERIOD.days} days. "
            "Correct its times.",
            wrong["line"][0],
        )
