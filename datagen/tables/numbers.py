"""Measurements in the archive's units, from cells with decimal commas, units and missing marks."""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar

import polars as pl

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources.parsed import UnusableFileError, quoted
from surfcast.datagen.tables.columns import UNITS, Column, plain_text

METRES_PER_FOOT = 0.3048
FACTORS = {
    "height": {"m": 1.0, "cm": 0.01, "ft": METRES_PER_FOOT},
    "speed": {"m/s": 1.0, "kt": 1852 / 3600, "mph": 0.44704, "km/h": 1 / 3.6},
    "period": {"s": 1.0},
    "direction": {"deg": 1.0},
}
_UNIT_OPTIONS = {"height": "--units m or ft", "speed": "--wind-units m/s, kt, mph or km/h"}
_MISSING_WORDS = [
    *("na", "n/a", "#n/a", "<na>", "n.a.", "nan", "nat", "null", "none", "nil", "\\n", "mm"),
    *("missing", "no data", "no report", "-", "--", "---", "–", "—", "?", "."),
]
_MISSING_NUMBERS = [99.0, 999.0, 999.9, 9999.0, -99.0, -99.9, -999.0, -999.9, -999.99, -9999.0]
# Up to these, a mark is a value that can happen: 99 degrees, 99 cm or 99 km/h.
_ORDINARY = {"height": 15.0, "speed": 30.0, "period": 30.0, "direction": 360.0}
# 1,050 or 1.050, which is a thousand and fifty or just over one.
_GROUP_OR_DECIMALS = r"[-+]?[1-9]([.,])\d{3}"
_COMPASS = [
    *("n", "nne", "ne", "ene", "e", "ese", "se", "sse"),
    *("s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"),
]
_NUMBER_THEN_UNIT = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?(\D*)")

T = TypeVar("T")


def without_missing_words(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.fill_nan(None) if cells.dtype == pl.Float64 else cells
    return cells.set(cells.str.to_lowercase().is_in(_MISSING_WORDS).fill_null(False), None)


def read_each(
    cells: pl.Series, lines: pl.Series, heading: str, read: Callable[[str], T]
) -> dict[str, T]:
    """Each distinct text, read once. `read` raises ValueError with the rest of a sentence."""
    results = {}
    for text in cells.drop_nulls().unique(maintain_order=True):
        try:
            results[text] = read(plain_text(text[:100]).lower().lstrip("'"))
        except ValueError as error:
            line = lines.filter(cells == text)[0]
            raise UnusableFileError(f"{heading[:60]} {quoted(text)} {error}", line) from None
    return results


def find_unit(text: str) -> str | None:
    return {"'": "ft", "°": "deg"}.get(text) or UNITS.get(folded(text))


def check_heading(column: Column, quantity: str, header_line: int | None) -> None:
    if column.remark or column.unit not in (None, *FACTORS[quantity]):
        raise UnusableFileError(
            f"the column {quoted(column.heading)} is marked {column.remark or column.unit!r}, and "
            f"a {quantity} is read in {' or '.join(FACTORS[quantity])}. Convert or rename it.",
            header_line,
        )


def missing_marks(quantity: str, unit: str) -> list[float]:
    most = _ORDINARY[quantity] / FACTORS[quantity][unit]
    return [it for it in _MISSING_NUMBERS if not 0 < it <= most]


def _without_grouping(text: str) -> str:
    """Of thousands that cannot be mistaken: 1 050, 1'050, 1,050.5 and 1.050,5."""
    text = re.sub(r"^([-+]?\d)[ '](?=\d{3}(?!\d))", r"\1", text)
    return re.sub(r"^([-+]?\d)(?:,(?=\d{3}\.\d)|\.(?=\d{3},\d))", r"\1", text)


def _decimal_marks(cells: pl.Series) -> set[str]:
    """Those that some number in the column uses in a way that no thousands separator is."""
    texts = cells.cast(pl.String).drop_nulls()
    clear = texts.filter(~texts.str.contains(rf"^{_GROUP_OR_DECIMALS}(\D*$)"))
    return set(clear.str.extract(r"([.,])\d+\D*$").drop_nulls().unique())


def _number(text: str, unit: str | None, decimal_marks: Callable[[], set[str]]) -> float:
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
        found = _NUMBER_THEN_UNIT.fullmatch(_without_grouping(text))
        if not found or (found[2] and find_unit(found[2]) not in factors) or len(found[1]) > 30:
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

    plain = cells.cast(pl.Float64, strict=False)
    is_plain = plain.is_finite().fill_null(False) & (unit is not None)
    if cells.dtype == pl.String and (unit == "cm" or (plain.abs() == 9.999).any()):
        is_plain &= ~cells.str.contains(f"^{_GROUP_OR_DECIMALS}$").fill_null(False)
    missing = missing_marks(quantity, unit) if unit else []
    values = plain.set(plain.is_in(missing).fill_null(False), None) * factors.get(unit or "", 1.0)
    rest = cells.set(is_plain, None)
    if rest.null_count() == len(rest):
        return values
    rest = rest.cast(pl.String)
    others = read_each(rest, lines, heading, read)
    return values.zip_with(is_plain, rest.replace_strict(others, return_dtype=pl.Float64))
