"""Leads as tools write them, and how a lead, a run's start and a valid time fit together."""

import re
from datetime import timedelta

import polars as pl

from surfcast.datagen.sources.parsed import UnusableFileError, quoted
from surfcast.datagen.tables.vocabulary import spellings

# Clocks disagree, and a time may be rounded.
SLACK = timedelta(hours=1)
HOURS_PER_UNIT = {
    "nanoseconds": 1 / 3.6e12,
    "seconds": 1 / 3600,
    "minutes": 1 / 60,
    "hours": 1.0,
    "days": 24.0,
    "weeks": 168.0,
}
_AMOUNT = r"\d+(?:[.,]\d+)?(?:e[-+]?\d+)?"
_DURATION_PART = re.compile(rf"([-+]?{_AMOUNT})[ _-]?([a-z]+)[, ]*")
_DURATION_CLOCK = re.compile(r"\+?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$")
# A lead with no unit may also count a model's steps of several hours.
_HOURS_PER_STEP = (*HOURS_PER_UNIT.values(), 3, 6, 12)
# Further than this, a lead would overflow a time, and it is far beyond any that is scored.
_MAX_LEAD_HOURS = 1e6


def duration_hours(text: str) -> float | None:
    """The hours in a text that states its unit, as in 24h, PT24H, 1 days 00:00:00 or f024."""
    if text.startswith("-p"):
        hours = duration_hours(text[1:])
        return hours and -hours
    if iso := re.fullmatch(r"p(\d[^t]*)?(?:t(\d.*))?", text):
        # After the T of ISO 8601, an M is minutes. Before it, it is months, which are not read.
        text = (iso[1] or "") + (iso[2] or "").replace("m", "min")
    text = re.sub(r"^t(?=\+)| ahead$| \(~.*\)$", "", text)
    text = re.sub(r"^(?:f|fhr?|hour)[ _]?(\d+)$", r"\1h", text)
    text = re.sub(r"^(?:previous_day|day|d)[ _+]?(\d+)$", r"\1d", text)
    parts = []
    if clock := _DURATION_CLOCK.search(text):
        parts.append(int(clock[1]) + int(clock[2]) / 60 + float(clock[3] or 0) / 3600)
        text = text[: clock.start()]
    for amount, word in _DURATION_PART.findall(text):
        if (unit := spellings("duration").get(word)) not in HOURS_PER_UNIT:
            return None
        parts.append(float(amount.replace(",", ".")) * HOURS_PER_UNIT[unit])
    return sum(parts) if parts and not _DURATION_PART.sub("", text) else None


def lead_hours(text: str, unit: str | None) -> float:
    """A text's own unit comes first. Raises ValueError with the rest of a sentence about it."""
    if (hours := duration_hours(text)) is not None:
        return hours
    if not (bare := re.fullmatch(rf"(?:t|h|lead|step|horizon)?[ _=]?([-+]?{_AMOUNT})", text)):
        raise ValueError("is not a lead. Write it like 24h, 1 days 00:00:00 or PT24H.")
    if unit is None:
        raise ValueError("has no unit. Add --lead-units hours or --lead-units days.")
    amount = float(bare[1].replace(",", "."))
    if unit == "hhmmss":
        return amount // 10_000 + amount // 100 % 100 / 60 + amount % 100 / 3600
    return amount * HOURS_PER_UNIT[unit]


def _after(hours: pl.Expr) -> pl.Expr:
    seconds = (hours.clip(-_MAX_LEAD_HOURS, _MAX_LEAD_HOURS) * 3600).round()
    return pl.duration(seconds=seconds.cast(pl.Int64), time_unit="us")


def origins_in(frame: pl.DataFrame) -> list[str]:
    """The times that a forecast dates from, earliest first."""
    return [name for name in ("run_at", "issued_at", "available_at") if name in frame]


def _is_mistimed(frame: pl.DataFrame, hours: pl.Expr) -> pl.Series:
    """A lead may count from the run's start or from its issue, but from the same in every row."""
    misses = [
        frame.select((pl.col("valid_at") - pl.col(name) - _after(hours)).abs() >= SLACK)
        for name in origins_in(frame)
    ]
    return min((miss.to_series() for miss in misses), key=pl.Series.sum)


def with_all_times(frame: pl.DataFrame, lead_heading: str) -> pl.DataFrame:
    """Work out `run_at` and `valid_at` from the times and the `lead_h` that a table states."""
    origins = origins_in(frame)
    if "lead_h" in frame.columns:
        lead = pl.col("lead_h")
        if not origins:
            return frame.with_columns(run_at=pl.col("valid_at") - _after(lead))
        if "valid_at" not in frame.columns:
            frame = frame.with_columns(valid_at=pl.col(origins[0]) + _after(lead))
        elif (wrong := frame.filter(_is_mistimed(frame, lead))).height:
            raise UnusableFileError(
                f"the valid time is not {wrong['lead_h'][0]:g} h after the issue time, as "
                f"{quoted(lead_heading)} says. Check the time zones and the lead's unit.",
                wrong["line"][0],
            )
    return frame.with_columns(run_at=pl.col(origins[0])) if origins else frame


def hours_that_fit(frame: pl.DataFrame, numbers: pl.Series) -> pl.Series | None:
    """Leads that state no unit, in hours, if the table's times show which unit it is."""
    if (numbers == 0).all():
        return numbers
    if "valid_at" not in frame:
        return None
    if origins_in(frame):
        # If no unit fits, they are taken for hours, and the check of the times names the line.
        scaled = (numbers * hours for hours in _HOURS_PER_STEP)
        fitting = (leads for leads in scaled if not _is_mistimed(frame, pl.lit(leads)).any())
        return next(fitting, numbers)
    # From one row of a run to the next, the valid time rises by just as much as the lead.
    rises = numbers.diff()
    hours_each = (frame["valid_at"].diff().dt.total_seconds() / 3600 / rises).filter(rises > 0)
    for hours in HOURS_PER_UNIT.values():
        if len(hours_each) and ((hours_each / hours - 1).abs() < 1e-6).all():
            return numbers * hours
    return None
