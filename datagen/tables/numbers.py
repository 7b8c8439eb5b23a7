"""Measurements in the archive's units, from cells with decimal commas, units and missing marks.

Surf heights are read as people write them: 8-10 ft, 8 to 10, 6+, flat.
"""

import re
from collections.abc import Callable
from datetime import timedelta
from functools import cache, partial

import polars as pl

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources.parsed import ReadOptions, UnusableFileError, quoted
from surfcast.datagen.tables.columns import Column, describe, plain_text
from surfcast.datagen.tables.sheets import read_each, read_each_number
from surfcast.datagen.tables.times import MONTHS, SPREADSHEET_EPOCH
from surfcast.datagen.tables.vocabulary import spellings

METRES_PER_FOOT = 0.3048
FACTORS = {
    "height": {"m": 1.0, "cm": 0.01, "ft": METRES_PER_FOOT},
    "speed": {"m/s": 1.0, "kt": 1852 / 3600, "mph": 0.44704, "km/h": 1 / 3.6},
    "period": {"s": 1.0},
    "direction": {"deg": 1.0},
}
_UNIT_OPTIONS = {"height": "--units m or ft", "speed": "--wind-units m/s, kt, mph or km/h"}
_MISSING_NUMBERS = [99.0, 999.0, 999.9, 9999.0, -99.0, -99.9, -999.0, -999.9, -999.99, -9999.0]
# Up to these, a mark is a value that can happen: 99 degrees, 99 cm or 99 km/h.
_ORDINARY = {"height": 15.0, "speed": 30.0, "period": 30.0, "direction": 360.0}
# 1,050 or 1.050, which is a thousand and fifty or just over one.
_GROUP_OR_DECIMALS = r"[-+]?[1-9]([.,])\d{3}"
_COMPASS = list(spellings("compass"))
_NUMBER_THEN_UNIT = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?(\D*)")

FACE_PER_HAWAIIAN = 2.0
_NUMBER = r"([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]\d\d?)?)"
_UNIT = r"(?: ?(ft|feet|foot|'|cm|m|met(?:er|re)s?)\.?)?"
# As in lifeguards' reports, "+" and "occasionally 12" mean larger sets and leave the range alone.
_RANGE = re.compile(
    rf"(?:~|about |approx\.? )?{_NUMBER}{_UNIT}(?: ?(?:[-~]|to) ?{_NUMBER})?\+?{_UNIT} ?\+?"
    rf"(?:,? ?(?:ocnl|occ|occl|occasional|occasionally)\.? ?[\d.\- ]+\+?{_UNIT})?"
)
_SCALE = re.compile(r"\(?(?:\b|(?<=\d))(?:full )?(haw|face)(?:aiian|s)?\b(?: scale)?\.?\)?")


def find_unit(text: str) -> str | None:
    return {"'": "ft", "°": "deg"}.get(text) or spellings("unit").get(folded(text))


def _without_accounting(text: str) -> str:
    """A spreadsheet's accounting format shows -158.05 as (158.05) or 158.05-."""
    return re.sub(r"^\( ?([\d.,]+) ?\)$|^([\d.,]+)-$", r"-\1\2", text)


def read_degrees(text: str, is_position: bool = True) -> float | None:
    """A number such as -158.05, (158.05) or -1.5805E+02, and for a position also 158.05° W."""
    text = _without_accounting(plain_text(text[:100]).lower().lstrip("'"))
    found = _NUMBER_THEN_UNIT.fullmatch(text)
    side = found[2].strip("° ") if found else ""
    if not found or (side and not (is_position and side in ("n", "s", "e", "w"))):
        return None
    degrees = float(found[1].replace(",", "."))
    return -abs(degrees) if side in ("s", "w") else degrees


def check_heading(column: Column, quantity: str, header_line: int | None) -> None:
    if column.remark or column.unit not in (None, *FACTORS[quantity]):
        raise UnusableFileError(
            f"the column {quoted(column.heading)} is marked {column.remark or column.unit!r}, and "
            f"a {quantity} is read in {' or '.join(FACTORS[quantity])}. Convert or rename it.",
            header_line,
        )


def missing_marks(quantity: str, unit: str) -> list[float]:
    most = _ORDINARY[quantity] / FACTORS[quantity][unit]
    return [mark for mark in _MISSING_NUMBERS if not 0 < mark <= most]


def _without_grouping(text: str) -> str:
    """Drop an unmistakable thousands separator, as in 1 050, 1'050, 1,050.5 and 1.050,5."""
    text = re.sub(r"^([-+]?\d)[ '](?=\d{3}(?!\d))", r"\1", text)
    return re.sub(r"^([-+]?\d)(?:,(?=\d{3}\.\d)|\.(?=\d{3},\d))", r"\1", text)


def _decimal_marks(cells: pl.Series) -> set[str]:
    """Which of the point and the comma the column surely uses before decimals."""
    texts = cells.cast(pl.String).drop_nulls()
    clear = texts.filter(~texts.str.contains(rf"^{_GROUP_OR_DECIMALS}(\D*$)"))
    return set(clear.str.extract(r"([.,])\d+\D*$").drop_nulls().unique())


def _number(text: str, unit: str | None, decimal_marks: Callable[[], set[str]]) -> float:
    """The number in a text. If it is like 1,050, the column's other cells say what that means."""
    plain = float(text.replace(",", "."))
    if not (found := re.fullmatch(_GROUP_OR_DECIMALS, text)):
        return plain
    mark, grouped = found[1], float(text.replace(found[1], ""))
    # No other unit's values reach a thousand, but a mark for a missing one does.
    if unit != "cm":
        is_mark = grouped in _MISSING_NUMBERS and decimal_marks() == {".", ","} - {mark}
        return grouped if is_mark else plain
    if mark in decimal_marks():
        return plain
    if mark == "." and not decimal_marks():
        raise ValueError(f"could be {plain:g} or {grouped:g} cm. Write it with no separator.")
    return grouped


def read_numbers(
    cells: pl.Series, lines: pl.Series, heading: str, quantity: str, unit: str | None
) -> pl.Series:
    """Metres, metres a second, seconds or degrees. A cell's own unit comes before `unit`."""
    factors = FACTORS[quantity]
    unit = unit or (next(iter(factors)) if len(factors) == 1 else None)
    decimal_marks = cache(partial(_decimal_marks, cells))

    def read(text: str) -> float | None:
        if quantity == "direction" and text in (*_COMPASS, "vrb", "variable", "calm"):
            return 22.5 * _COMPASS.index(text) if text in _COMPASS else None
        if quantity == "speed" and text == "calm":
            return 0.0
        found = _NUMBER_THEN_UNIT.fullmatch(_without_grouping(_without_accounting(text)))
        if not found or (found[2] and find_unit(found[2]) not in factors) or len(found[1]) > 30:
            if (
                quantity == "height"
                and _RANGE.fullmatch(text)
                and re.search(r"\d ?(-|to|\+)", text)
            ):
                option = describe(heading).renaming("surf")
                raise ValueError(f"is written as surf is. If the column holds surf, add {option}.")
            raise ValueError(f"is not a {quantity}. Write one number, or leave the cell empty.")
        its_unit = find_unit(found[2]) or unit
        number = _number(found[1], its_unit, decimal_marks)
        if number in missing_marks(quantity, its_unit or next(iter(factors))):
            return None
        if abs(number) == float("inf"):
            raise ValueError("is not finite. Leave the cell empty.")
        if not its_unit:
            raise ValueError(f"has no unit. Add {_UNIT_OPTIONS[quantity]}.")
        return number * factors[its_unit]

    # Plain numbers are converted all at once, and `read` is left only the other cells.
    plain = cells.cast(pl.Float64, strict=False)
    is_plain = plain.is_finite().fill_null(False) & (unit is not None)
    # 1.050 cm may be a thousand and fifty, and 9.999 may be the missing mark 9999.
    if cells.dtype == pl.String and (unit == "cm" or (plain.abs() == 9.999).any()):
        is_plain &= ~cells.str.contains(f"^{_GROUP_OR_DECIMALS}$").fill_null(False)
    missing = missing_marks(quantity, unit) if unit else []
    values = plain.set(plain.is_in(missing).fill_null(False), None) * factors.get(unit or "", 1.0)
    rest = cells.set(is_plain, None)
    if rest.null_count() == len(rest):
        return values
    return values.zip_with(is_plain, read_each_number(rest, lines, heading, read))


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
    """A spreadsheet turns 8-10 into 10 August. Turn it back if the option allows, or refuse it."""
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


def _face_feet_in(unit: str, scale: str) -> float:
    feet = FACTORS["height"][unit] / METRES_PER_FOOT
    return feet * FACE_PER_HAWAIIAN if scale == "hawaiian" else feet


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
    low, high = (float(end.replace(",", ".")) for end in (found[1], found[3] or found[1]))
    low_unit = find_unit(found[2] or found[4] or "") or unit
    high_unit = find_unit(found[4] or found[2] or "") or unit
    if low == high and low in missing_marks("height", low_unit):
        return None
    if not scale:
        raise ValueError("could be on either scale. Add --scale face or --scale hawaiian.")
    return low * _face_feet_in(low_unit, scale), high * _face_feet_in(high_unit, scale)


def read_surf(
    cells: pl.Series, lines: pl.Series, column: Column, scale: str | None, options: ReadOptions
) -> tuple[pl.Series, pl.Series]:
    """The low and high ends in face feet. A cell's own unit and scale come first."""
    unit = column.implied_unit or options.units or "ft"
    # The quick way, for a model's forecasts: millions of numbers, and hardly two alike.
    numbers = cells.cast(pl.Float64, strict=False)
    is_plain = numbers.null_count() == cells.null_count() and numbers.is_between(0, 90).all()
    if is_plain and scale and unit != "cm":
        faces = numbers * _face_feet_in(unit, scale)
        return faces, faces
    cells = cells.cast(pl.String)
    ranges = read_each(
        cells, lines, column.heading, lambda text: _face_range_ft(text, unit, scale, options)
    )

    def end(index: int) -> pl.Series:
        ends = {text: found[index] for text, found in ranges.items() if found}
        return cells.replace_strict(ends, default=None, return_dtype=pl.Float64)

    return end(0), end(1)
