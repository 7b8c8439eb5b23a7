"""How a table of forecasts states its uncertainty: ranges, quantiles, members and probabilities.

A heading can say it, as `hs_m_p90` and `prob_face_over_15ft` do, or a column can say it for each
row. Whatever is not recognised here is left unread, and grain.py then judges whether it matters.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from surfcast.datagen.sources.parsed import ReadOptions, UnusableFileError, quoted
from surfcast.datagen.tables import grain
from surfcast.datagen.tables.columns import Column, describe, new_name, plain_text, words_in
from surfcast.datagen.tables.numbers import find_unit
from surfcast.datagen.tables.sheets import (
    Sheet,
    distinct,
    read_each,
    read_each_number,
    without_missing_words,
)
from surfcast.datagen.tables.vocabulary import has_word, is_word, measurements_in

# The column of a forecast that each role of a heading gives.
FIELDS = {role: value.column for value in measurements_in("forecasts") for role in value.roles}
FIELDS |= {"surf": "face_ft", "height": "face_ft", "rating": "rating"}


def _token(pattern: str) -> re.Pattern[str]:
    """The pattern as a whole word of a heading, where an underscore also parts words."""
    return re.compile(rf"(?<![a-z\d.])(?:{pattern})(?![a-z\d]|\.\d)", re.I)


# A single digit is no level, since p1 may be a swell partition and q1 a quartile. p5 is usual.
_LEVEL = r"0?\.\d+|\d\d?\.\d+|\d\d\d?|(?<=p)5"
_QUANTILE = _token(
    rf"(?:p|q|quantile|percentile|pctl)[ _=]?({_LEVEL})|(\d\d?)(?:th)?[ _]percentile|median"
)
_MEMBER = _token(r"(?:member|mem|ens|ensemble|reali[sz]ation)[ _]?(\d+)|m(\d\d+|[1-9])")
_BOUND = _token(
    r"(lower|low|lo|minimum|min|upper|highest|high|hi|maximum|max)(?:[ _]bound)?(?:[ _-]?(\d\d))?"
)
_CHANCE = _token(r"p|pr|prob|probability|chance|pct|percent|of")
_THRESHOLD = re.compile(
    r"(>=|≥|(?<![a-z])(?:gte?|ge|over|above|exceed[a-z]*|at[ _]least)|>)[ _]*"
    r"(\d+(?:[.p_]\d+)?)[ _]?(m|cm|ft|s)?(?![a-z\d])",
    re.I,
)
_INCLUSIVE = (">=", "≥", "ge", "gte", "at least", "at_least")
_LEVEL_HEADINGS = ("quantile", "quantiles", "quantilelevel", "percentile", "outputtypeid")
_COVERAGE_HEADINGS = ("coverage", "nominalcoverage", "confidencelevel", "intervallevel")


@dataclass(frozen=True)
class Uncertain:
    """A column that holds one statistic of a measurement, as offered_numbers names them."""

    # The table's own column.
    column: Column
    # That column as if its heading were only the measurement's.
    measurement: Column
    statistic: str
    level: float | None = None
    # For a probability: the threshold in its heading, or else the column that has the thresholds.
    threshold: str | Column | None = None
    # Whether its heading says min or max, which for a period is not the end of a range.
    is_extreme: bool = False


class _Statistic(NamedTuple):
    """The last four fields of Uncertain, as a heading gives them."""

    name: str
    level: float | None = None
    threshold: str | None = None
    is_extreme: bool = False


def _name(column: Column, options: ReadOptions) -> str:
    renamed = new_name(column.heading, options)
    return plain_text((column.heading if renamed is None else renamed)[:200])


def _level(digits: str) -> float:
    """0.9 from 0.9, 90 or 900."""
    if "." in digits and float(digits) < 1:
        return float(digits)
    return float(digits) / (1000 if re.fullmatch(r"\d{3}", digits) else 100)


def _measurement(text: str, column: Column, sheet: Sheet) -> Column | None:
    """What the rest of a heading measures. With no name of its own, it is the table's only one."""
    text = re.sub(r"[(\[][\s_]*[)\]]|%", " ", text).strip(" _-")
    if re.fullmatch(r"\((.*)\)", text):
        text = text[1:-1]
    found = describe(text, format=sheet.publisher.format)
    if all(find_unit(word) for word in words_in(text)):
        plain = [other for other in sheet.columns if other.role in FIELDS and other != column]
        if len(plain) != 1:
            return None
        found = replace(plain[0], unit=found.unit or plain[0].unit)
    labels = {other.label for other in sheet.columns if other.role in FIELDS and other != column}
    is_known_model = not found.label or found.side == "forecast" or found.label in labels
    if found.role not in FIELDS or found.side == "observed" or not is_known_model:
        return None
    # `hs_p90` is in the unit of the `hs_m` beside it, and a renamed column keeps its own.
    alike = [column] if column.is_renamed else []
    alike += [other for other in sheet.columns if other.role == found.role and other != column]
    unit = next(filter(None, (each.implied_unit for each in (found, *alike))), None)
    scale = next(filter(None, (each.scale for each in (found, *alike))), None)
    return replace(found, position=column.position, heading=column.heading, unit=unit, scale=scale)


def _statistic_in(name: str) -> tuple[_Statistic, str] | None:
    """The statistic that a heading names, and what is left of the heading without those words."""

    def without(found: re.Match[str]) -> str:
        return name.replace(found[0], " ", 1)

    if (found := _THRESHOLD.search(name)) and _CHANCE.search(name):
        comparison, number, unit = found.groups()
        kind = "reaching" if comparison.lower() in _INCLUSIVE else "passing"
        threshold = f"{re.sub('[p_]', '.', number.lower())} {unit or ''}".strip()
        return _Statistic(kind, threshold=threshold), _CHANCE.sub(" ", without(found))
    if found := _QUANTILE.search(name):
        level = _level(found[1] or found[2] or "50")
        return (_Statistic("quantile", level), without(found)) if level else None
    if found := _MEMBER.search(name):
        return _Statistic("member", float(found[1] or found[2])), without(found)
    if not (found := _BOUND.search(name)):
        return None
    word, coverage_percent = found[1].lower(), found[2]
    is_low = word.startswith(("lo", "min"))
    if coverage_percent:
        # The ends of a central 80% range are the quantiles at 0.1 and 0.9.
        percentile = 50 + int(coverage_percent) / (-2 if is_low else 2)
        return _Statistic("quantile", percentile / 100), without(found)
    is_extreme = word.startswith(("min", "max", "highest"))
    return _Statistic("low" if is_low else "high", is_extreme=is_extreme), without(found)


def _said_by_heading(column: Column, sheet: Sheet, options: ReadOptions) -> Uncertain | None:
    if not (found := _statistic_in(_name(column, options))):
        return None
    statistic, rest = found
    measurement = _measurement(rest, column, sheet)
    return Uncertain(column, measurement, *statistic) if measurement else None


def _threshold_rows(sheet: Sheet, options: ReadOptions) -> Iterator[Uncertain]:
    """A column of thresholds beside a column of probabilities."""
    names = {column: _name(column, options) for column in sheet.columns}
    thresholds = [column for column, name in names.items() if "threshold" in words_in(name)]
    chances = [
        column
        for column, name in names.items()
        if {"p", "prob", "probability", "chance"} & {*words_in(name)} and column not in thresholds
    ]
    if len(thresholds) != 1 or len(chances) != 1:
        return
    [threshold], [chance] = thresholds, chances
    words = words_in(f"{names[chance]} {names[threshold]}")
    if {"below", "under", "less", "lt", "le", "non", "cdf", "cumulative"} & {*words}:
        return
    measurement = _measurement(re.sub("(?i)threshold", " ", names[threshold]), threshold, sheet)
    if not measurement:
        raise sheet.refusal(
            threshold,
            "does not say what it is a threshold of. Add "
            f"{threshold.renaming('hs_m_threshold')} or "
            f"{threshold.renaming('face_ft_threshold')}.",
        )
    is_strict = any(re.fullmatch("exceed.*|over|above|gt", word) for word in words)
    yield Uncertain(chance, measurement, "passing" if is_strict else "reaching", None, threshold)


def _is_end_of_faces(column: Column, sheet: Sheet, options: ReadOptions) -> bool:
    """`low` and `high` are surf, unless they stand bare beside a table's one other measurement."""
    if column.role not in ("low", "high") or column.label:
        return False
    others = [FIELDS[other.role] for other in sheet.columns if other.role in FIELDS]
    is_bare = len(column.words) == 1 and not (column.scale or options.scale)
    return not (is_bare and len(others) == 1 and others != ["face_ft"])


def uncertain_columns(sheet: Sheet, options: ReadOptions, is_period: bool) -> list[Uncertain]:
    """The columns whose headings give a statistic. For a period, a maximum is the value itself."""
    found = [
        uncertain
        for column in sheet.columns
        if column.role in (None, "ignored", "low", "high", *FIELDS)
        and not (column.is_filtered or _is_end_of_faces(column, sheet, options))
        and (uncertain := _said_by_heading(column, sheet, options))
    ]

    def series(column: Column) -> tuple[str, str, str]:
        return FIELDS[column.role or ""], column.label, column.lead

    taken = {each.column for each in found}
    valued = {series(column) for column in {*sheet.columns} - taken if column.role in FIELDS}
    ends = {(series(each.measurement), each.statistic) for each in found}
    kept = []
    for each in found:
        own = series(each.measurement)
        if is_period and each.is_extreme:
            if each.statistic == "high" and own in valued:
                raise sheet.refusal(
                    each.column,
                    "and another could each be the highest of the period. Add "
                    f"{each.column.renaming(each.measurement.name)} or "
                    f"{each.column.leaving_out()}.",
                )
            if each.statistic == "high":
                kept.append(replace(each, statistic="value"))
        # A lone maximum, such as hs_max, is the height of the highest wave and no end of a range.
        elif each.statistic not in ("low", "high") or {(own, "low"), (own, "high")} <= ends:
            kept.append(each)
    return [*kept, *_threshold_rows(sheet, options)]


def read_shares(cells: pl.Series, lines: pl.Series, heading: str) -> pl.Series:
    """Probabilities from 0 to 1. They are in percent if the heading or the cells show it."""
    texts = without_missing_words(cells.cast(pl.String))

    def number(text: str) -> float:
        if not re.fullmatch(r"(\d+[.,]?\d*|[.,]\d+)(e-\d+)? ?%?", text):
            raise ValueError("is not a probability. Write it like 0.3 or 30%.")
        return float(text.rstrip(" %").replace(",", "."))

    numbers = read_each_number(texts, lines, heading, number)
    is_percent = (
        re.search("(?i)%|pct|percent", heading)
        or texts.str.contains("%").any()
        or ((numbers > 1).any() and (numbers == numbers.round()).all())
    )
    shares = numbers / 100 if is_percent else numbers
    if (is_over := (shares > 1).fill_null(False)).any():
        raise UnusableFileError(
            f"{heading[:60]} {quoted(texts.filter(is_over)[0])} is not a probability. Correct it, "
            "or put % in the heading if these are percentages.",
            lines.filter(is_over)[0],
        )
    return shares


def coverage_column(sheet: Sheet) -> Column | None:
    """A column that says how much of the outcomes each row's range should hold."""
    for column in sheet.columns:
        if "".join(column.words) in _COVERAGE_HEADINGS:
            sheet.load([column])
            texts = distinct(sheet.rows.frame, column)
            if texts and all(re.fullmatch(r"[\d.,]+ ?%?", text) for text in texts):
                return column
    return None


def _statistic_of_level(text: str, is_percent: bool) -> tuple[str, float | None]:
    if is_word(text, "middle"):
        return ("quantile", 0.5) if text == "median" else ("value", None)
    if named := re.fullmatch(rf"[pq]({_LEVEL})", text):
        level = _level(named[1])
    elif number := re.fullmatch(r"(\d*[.,]?\d+)( ?%|th)?", text):
        level = float(number[1].replace(",", ".")) / (100 if is_percent or number[2] else 1)
    else:
        level = 0
    if not 0 < level < 1:
        raise ValueError("is not the level of a quantile. Write it like 0.9 or 90%.")
    return "quantile", round(level, 9)


def _quantile_rows(cells: pl.Series, lines: pl.Series, column: Column) -> dict[str, pl.Series]:
    """A row with no level is a single value."""
    numbers = cells.str.replace(",", ".").cast(pl.Float64, strict=False)
    # Under `quantile`, 1 to 4 could be quartiles, and are refused.
    is_percent = (numbers >= (1 if column.name == "percentile" else 5)).any()
    read = read_each(
        cells, lines, column.heading, lambda text: _statistic_of_level(text, is_percent)
    )
    statistics = {text: statistic for text, (statistic, _) in read.items()}
    levels = {text: level for text, (_, level) in read.items()}
    return {
        "statistic": cells.replace_strict(statistics, default="value", return_dtype=pl.String),
        "level": cells.replace_strict(levels, default=None, return_dtype=pl.Float64),
    }


def _member_rows(cells: pl.Series) -> dict[str, pl.Series]:
    """A member's number only tells it from the others, so any name can give one."""
    is_member = (cells.str.to_lowercase() != "mean").fill_null(False)
    return {
        "statistic": is_member.replace_strict({True: "member", False: "value"}),
        "level": (cells.hash() % 2**52).cast(pl.Float64).set(~is_member, None),
    }


def statistics_of_rows(
    sheet: Sheet, unread: Sequence[Column]
) -> tuple[list[Column], dict[str, pl.Series]]:
    """The columns that make each row a quantile or a member, and its `statistic` and `level`."""
    frame = sheet.rows.frame
    kinds = [column for column in unread if column.role == "statistic"]
    said = {text.lower() for kind in kinds for text in distinct(frame, kind)}
    for column in unread:
        is_level = column.role == "quantile" and column.name in _LEVEL_HEADINGS
        if not (is_level or column.role == "member"):
            continue
        texts = distinct(frame, column)
        cells = without_missing_words(frame[column.key].cast(pl.String))
        # One median or member that --where picked is the forecast itself.
        if not texts or (column.is_filtered and len(texts) == 1 and not is_level):
            continue
        if not is_level:
            names = [text.lower() for text in texts if text.lower() != "mean"]
            if not has_word(names, "aside", "observed"):
                return [column], _member_rows(cells)
        elif "sample" in said and said <= {"sample", "mean"}:
            return [column, *kinds], _member_rows(cells)
        elif said <= {"quantile", "mean", "median"} and not grain.is_picked_median(column, texts):
            if "median" in said:
                is_median = frame[kinds[0].key].str.to_lowercase() == "median"
                cells = cells.set(is_median.fill_null(False), "median")
            return [column, *kinds], _quantile_rows(cells, frame["line"], column)
    return [], {}
