"""Surf heights as people write them: 8-10 ft, 8 to 10, 6+, flat."""

import re
from datetime import timedelta

import polars as pl

from surfcast.datagen.sources.parsed import ReadOptions
from surfcast.datagen.tables.columns import Column
from surfcast.datagen.tables.numbers import (
    FACTORS,
    METRES_PER_FOOT,
    find_unit,
    missing_marks,
    read_each,
)
from surfcast.datagen.tables.times import MONTHS, SPREADSHEET_EPOCH

FACE_PER_HAWAIIAN = 2.0

_NUMBER = r"([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]\d\d?)?)"
_UNIT = r"(?: ?(ft|feet|foot|'|cm|m|met(?:er|re)s?)\.?)?"
# As in lifeguards' reports, "+" and "occasionally 12" mean larger sets and leave the range alone.
_RANGE = re.compile(
    rf"(?:~|about |approx\.? )?{_NUMBER}{_UNIT}(?: ?(?:[-~]|to) ?{_NUMBER})?\+?{_UNIT} ?\+?"
    rf"(?:,? ?(?:ocnl|occ|occl|occasional|occasionally)\.? ?[\d.\- ]+\+?{_UNIT})?"
)
_SCALE = re.compile(r"\(?(?:\b|(?<=\d))(?:full )?(haw|face)(?:aiian|s)?\b(?: scale)?\.?\)?")


def _month_and_day(text: str) -> tuple[int, int] | None:
    """The two numbers of a range that a spreadsheet took for a date."""
    if re.fullmatch(r"[34]\d{4}(\.0)?", text):
        text = str(SPREADSHEET_EPOCH + timedelta(days=float(text)))
    year = r"(?:[-/. ]\d{2,4})?"
    for pattern in (
        r"\d{4}-(\d\d)-(\d\d)(?:[ t]00:00.*)?",
        r"(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}(?: 0?0:00.*)?",
        rf"(\d\d?)[-/. ]+([a-z]+)\.?{year}",
        rf"([a-z]+)[-/. ]+(\d\d?),?{year}",
    ):
        found = re.fullmatch(pattern, text)
        if found and all(part.isdigit() or part in MONTHS for part in found.groups()):
            low, high = sorted(MONTHS.get(part) or int(part) for part in found.groups())
            return low, high
    return None


def _undo_date(text: str, options: ReadOptions) -> str:
    if not (numbers := _month_and_day(text)):
        return text
    low, high = numbers
    cause = "is a date, probably a range that a spreadsheet changed."
    # 10-15 can become the first of October 2015, which has lost the 15.
    if low == 1 and high > 4:
        raise ValueError(f"{cause} Format the column as text and type the range again.")
    if not options.ranges_from_dates:
        raise ValueError(f"{cause} Add --ranges-from-dates to read it as {low}-{high}.")
    return f"{low}-{high}"


def _to_face(scale: str) -> float:
    return FACE_PER_HAWAIIAN if scale == "hawaiian" else 1.0


def _face_range_ft(
    text: str, unit: str, scale: str | None, options: ReadOptions
) -> tuple[float, float] | None:
    if said := _SCALE.search(text):
        scale, text = "face" if said[1] == "face" else "hawaiian", _SCALE.sub("", text).strip()
    if re.fullmatch(rf"flat{_UNIT}", text):
        return 0.0, 0.0
    text = re.sub(r"^(?:< ?|under |flat ?(?:-|to) ?)", "0-", _undo_date(text, options))
    if unit == "cm" or "cm" in text:
        text = re.sub(r"(?<![\d.,])([1-9]),(\d{3})(?!\d)", r"\1\2", text)
    if not (found := _RANGE.fullmatch(text)):
        raise ValueError("is not a surf height. Write it like 8-10, 6+ or flat.")
    low, high = (float(it.replace(",", ".")) for it in (found[1], found[3] or found[1]))
    if low == high and low in missing_marks(
        "height", find_unit(found[2] or found[4] or "") or unit
    ):
        return None
    if not scale:
        raise ValueError("could be on either scale. Add --scale face or --scale hawaiian.")
    factor = _to_face(scale)

    def in_feet(number: float, its_unit: str | None) -> float:
        metres = FACTORS["height"][find_unit(its_unit or "") or unit]
        return factor * number * (metres / METRES_PER_FOOT)

    return in_feet(low, found[2] or found[4]), in_feet(high, found[4] or found[2])


def read_surf(
    cells: pl.Series, lines: pl.Series, column: Column, scale: str | None, options: ReadOptions
) -> tuple[pl.Series, pl.Series]:
    """The low and high ends in face feet. A cell's own unit and scale come first."""
    unit = column.unit or options.units or "ft"
    # The quick way, for a model's forecasts: millions of numbers, and hardly two alike.
    numbers = cells.cast(pl.Float64, strict=False)
    is_plain = numbers.null_count() == cells.null_count() and numbers.is_between(0, 90).all()
    if is_plain and scale and unit != "cm":
        faces = numbers * (_to_face(scale) * (FACTORS["height"][unit] / METRES_PER_FOOT))
        return faces, faces
    cells = cells.cast(pl.String)
    ranges = read_each(
        cells, lines, column.heading, lambda text: _face_range_ft(text, unit, scale, options)
    )

    def end(index: int) -> pl.Series:
        ends = {text: found[index] for text, found in ranges.items() if found}
        return cells.replace_strict(ends, default=None, return_dtype=pl.Float64)

    return end(0), end(1)
