"""Establishing what one row of a table is, before any row is stored or scored.

A row is one value of each measurement, for one place and time, from one source. A table is refused
if the columns that were read do not identify its rows, or if a column that was not read could
change what they mean. Each refusal names the column and the option that settles it.

These checks go by headings and cells, so they cannot recognise a model's series that nothing in the
file marks as one.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import Literal

import polars as pl

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources.parsed import FileRows, ReadOptions, UnusableFileError, listed, quoted
from surfcast.datagen.tables.columns import Column, words_in
from surfcast.datagen.tables.leads import SLACK, duration_hours
from surfcast.datagen.tables.numbers import find_unit
from surfcast.datagen.tables.sheets import (
    SAMPLE_ROWS,
    Sheet,
    distinct,
    sample_of,
    without_missing_words,
)
from surfcast.datagen.tables.times import MIDNIGHT, is_time, read_times
from surfcast.datagen.tables.vocabulary import (
    LEAD_ROLES,
    SORT_ROLES,
    VALUE_ROLES,
    has_word,
    is_word,
)

# What a reader needs the rows to be.
Purpose = Literal["observations", "guidance", "tides", "forecasts"]

RUN_ROLES = ("run_time", "run_date", "issue_time", "issue_date")
FORECASTS_GO = "Forecasts are never ingested: use `surfcast forecasts add` or `surfcast score`."
# A time this far from every row's, such as a buoy's launch, is not when a forecast was made.
_LONGEST_LEAD = timedelta(days=60)
# A bare level of 2 or 10 is more likely a height, or a stage of processing.
_USUAL_PERCENTILES = {"25", "75", "90", "95", "99"}
_OWN_TIMES = ("observed_at", "valid_at", "run_at", "issued_at", "available_at")


def has_digits(texts: list[str]) -> bool:
    return any(re.search(r"\d", text) for text in texts)


def columns_of_spots(sheet: Sheet, options: ReadOptions) -> Iterator[tuple[Column, set[str]]]:
    """Each column with an unknown heading that mostly holds the names of spots, and those spots."""
    if unknown := [column for column in sheet.columns if not column.role]:
        sample = sheet.texts_beside(sample_of(sheet.rows.frame))
        for column in unknown:
            found = [options.catalog.find_spot(text[:100]) for text in distinct(sample, column)]
            if 2 * found.count(None) < len(found):
                yield column, set(filter(None, found))


def refuse_forecast_marks(sheet: Sheet) -> None:
    """A lead, a model's run or a valid time shows that rows were not observed."""
    for column in sheet.columns:
        is_forecast_time = column.role in ("time", "date") and has_word(column.words, "forecast")
        is_lead = column.role in LEAD_ROLES or (column.role and column.lead)
        if not (is_lead or is_forecast_time or column.role in (*RUN_ROLES, "valid_at")):
            continue
        if has_digits(distinct(sheet.rows.frame, column)):
            name = "observed_at" if column.role == "valid_at" else ""
            raise sheet.refusal(
                column,
                f"marks a forecast. {FORECASTS_GO} If these were observed, add "
                f"{column.renaming(name)}.",
            )


def refuse_foresight(rows: FileRows) -> None:
    """Nothing is observed in the future, or published before it happens."""
    observed_at = pl.col("observed_at")
    ahead = rows.frame.filter(observed_at > datetime.now(UTC) + timedelta(days=1))
    if ahead.height:
        raise UnusableFileError(
            f"{ahead['observed_at'][0]:%Y-%m-%d} is in the future. Correct it. {FORECASTS_GO}",
            ahead["line"][0],
        )
    if "available_at" in rows.frame.columns:
        early = rows.frame.filter(pl.col("available_at") < observed_at - SLACK)
        if 2 * early.height > rows.frame.height:
            raise UnusableFileError(
                f"its rows were issued before the times that they describe. {FORECASTS_GO}",
                early["line"][0],
            )


def _is_quantile(column: Column, texts: list[str]) -> bool:
    """`percentile_90` holds a measurement, and `percentile` or `quantile_lvl` says which it is."""
    if not column.base and not has_digits([column.name]) and has_word(column.words, "quantile"):
        return True
    if column.words and all(is_word(word, "level") for word in column.words):
        if all(re.fullmatch(r"\d\d?", text) for text in texts):
            return bool(set(texts) & _USUAL_PERCENTILES)
        return all(re.fullmatch(r"0?[.,]\d+|\d\d?%", text) for text in texts)
    return all(is_word(folded(text), "bound") for text in texts)


def _is_lead(column: Column, texts: list[str]) -> bool:
    # 9:30 is more likely a time of day, and 30 min the length of a measurement.
    hours = [None if ":" in text[:4] else duration_hours(text) for text in texts]
    if None not in hours:
        return not all(amount and 0 < amount < 1 for amount in hours)
    is_forecast_duration = has_word(column.words, "forecast") and has_word(column.words, "duration")
    is_named_so = is_forecast_duration or has_word(column.words, "lead")
    return is_named_so and all(re.match(r"[-+]?\d", text) for text in texts)


def _suspected_role(column: Column, texts: list[str]) -> str:
    """What a column with an unknown heading seems to be, from its words and its cells."""
    is_of_a_forecast = has_word(column.words, "forecast")
    if all(map(is_time, texts)):
        if is_of_a_forecast or not has_word(column.words, "remark", "upkeep", "written"):
            return "time"
        return "written" if has_word(column.words, "written") else ""
    if has_word(column.words, "remark"):
        return ""
    texts = [text[:100].lower() for text in texts]
    if _is_lead(column, texts):
        return "lead"
    if _is_quantile(column, texts):
        return "quantile"
    if all(find_unit(text) or is_word(text, "scale", "convention") for text in texts):
        # A compass point or a size can be S or M.
        return "" if set(texts) <= {"s", "m"} else "unit"
    has_fractions = any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*", text) for text in texts)
    if column.base or column.side or has_fractions:
        return ""
    if has_word(column.words, "member") and has_digits(texts):
        return "member"
    if all(re.fullmatch("(00|06|12|18)z", text) for text in texts):
        return "cycle"
    return "model" if is_of_a_forecast else "kind"


def _readings(
    column: Column, cells: pl.Series, rows: pl.DataFrame, options: ReadOptions
) -> Iterator[tuple[pl.Series, timedelta]]:
    """A column's instants in each likely zone and order of dates, with how rough they are."""
    texts = without_missing_words(cells)
    if "date" in column.name:
        texts = texts.str.replace(MIDNIGHT, "")
    has_clock = texts.str.contains(r":|\d{10}|\dT\d").any()
    slack = SLACK if has_clock else timedelta(hours=12)
    orders: tuple[Literal["dmy", "mdy"], ...] = ("dmy", "mdy")
    for zone, order in product({options.timezone or "UTC", "UTC", "HST"}, orders):
        lenient = ReadOptions(timezone=zone, date_order=order, time_of_day="12:00")
        with suppress(UnusableFileError):
            yield read_times(texts, rows["line"], lenient), slack


def _is_another_time(readings: Iterator[tuple[pl.Series, timedelta]], rows: pl.DataFrame) -> bool:
    """Whether it is neither a row's own time in another spelling or zone, nor long before it."""
    own_times = [rows[name] for name in _OWN_TIMES if name in rows]
    for instants, slack in readings:
        gaps = [(instants - times).abs() for times in own_times]
        if any((gap <= slack).all() or (gap > _LONGEST_LEAD).all() for gap in gaps):
            return False
    return True


def _is_in_advance(readings: Iterator[tuple[pl.Series, timedelta]], rows: pl.DataFrame) -> bool:
    """Whether most rows were written down before they were observed, however the time is read."""
    if "observed_at" not in rows:
        return False
    early_counts = []
    for instants, slack in readings:
        ahead = rows["observed_at"] - instants
        early_counts.append(((ahead > slack) & (ahead < _LONGEST_LEAD)).sum())
    return 2 * min(early_counts, default=0) > rows.height


def _is_another_lead(cells: pl.Series, rows: pl.DataFrame) -> bool:
    """A class such as 0-24h, or the same duration, only restates a lead that has been read."""
    if "run_at" not in rows or "valid_at" not in rows:
        return True
    durations = [duration_hours((cell or "")[:100].lower()) for cell in cells]
    hours = pl.Series(durations, dtype=pl.Float64)
    own_hours = (rows["valid_at"] - rows["run_at"]).dt.total_seconds() / 3600
    return bool(((hours - own_hours).abs() >= 1).any())


def _leave_out(column: Column) -> str:
    return f"If it changes nothing, add {column.leaving_out()}."


def is_picked_median(column: Column, texts: list[str]) -> bool:
    is_median = re.fullmatch(r"0?[.,]50*|[pq]?50([.,]0*)?%?", texts[0])
    return bool(column.is_filtered and len(texts) == 1 and is_median)


def _statistic_doubt(column: Column, texts: list[str], purpose: Purpose) -> str | None:
    middles = [text for text in texts if is_word(folded(text), "middle")]
    if is_picked_median(column, texts) or (len(texts) == 1 and middles):
        return None
    if not has_digits(texts):
        middles.append("median")
    middles.append("0.5" if re.match(r"0?[.,]", texts[0]) else "50")
    cause = ", and only single values are read."
    if purpose == "forecasts":
        cause = f". If it gives each row's quantile, add {column.renaming('quantile')}."
    return (
        f"makes each row a quantile or another statistic ({listed(texts)}){cause} If it has means "
        "or medians, pick them, as with "
        f"{column.picking(middles[0])}."
    )


def _series_doubt(column: Column, role: str, texts: list[str], purpose: Purpose) -> str | None:
    """The doubt about a column that may say which model, member or sort each row is from."""
    values = [folded(text[:100]) for text in texts]
    is_observing = purpose == "observations"
    other_sides = ("forecast", "model") if is_observing else ("observed",)
    # Under a heading such as `source`, one word is enough, as in "model output".
    foreign = [
        text
        for text, value in zip(texts, values, strict=True)
        if is_word(value, *other_sides)
        or (is_observing and column.role and has_word(words_in(text[:40])[:2], *other_sides))
    ]
    own = [text for text in texts if text not in foreign]
    fix = f"Pick rows with {column.picking(own[0])}. " if own else ""
    if foreign:
        return (
            f"marks rows as {listed(foreign)}, which are not {purpose}. {fix}{_leave_out(column)}"
        )
    if is_observing and role in ("model", "member", "cycle"):
        is_denial = set(values) <= {"0", "false", "no"} and role == "model"
        if is_denial or any(has_word(words_in(text[:100]), "remark", "device") for text in texts):
            return None
        return f"marks a model's output. {FORECASTS_GO} {_leave_out(column)}"
    is_series = role in ("model", "member", "variable") or (role == "author" and not is_observing)
    if len(own) > 1 and (is_series or all(is_word(value, "model") for value in values)):
        if purpose == "forecasts":
            fix += f"To score each apart, add {column.renaming('model')}. "
        return f"tells several series apart ({listed(texts)}). {fix}{_leave_out(column)}"
    return None


def _doubt(column: Column, role: str, texts: list[str], purpose: Purpose) -> str | None:
    """Why a column that was not read stops the table, as the rest of a sentence."""
    if role in ("quantile", "statistic"):
        return _statistic_doubt(column, texts, purpose)
    if role == "time":
        fix = f"If a model ran then, add {column.renaming('init_time')}."
        cause = f"is a second time, so a row could mean two things. {fix}"
    elif role == "written":
        cause = f"dates the rows before the times that they describe. {FORECASTS_GO}"
    elif role == "lead" and purpose == "observations":
        cause = f"seems to be a forecast's lead. {FORECASTS_GO}"
    elif role == "lead":
        cause = f"seems to be a forecast's lead. If so, add {column.renaming('lead')}."
    elif role == "unit":
        cause = f"gives a unit or a convention ({listed(texts)}) that was not applied."
    else:
        return _series_doubt(column, role, texts, purpose)
    return f"{cause} {_leave_out(column)}"


def _role_that_matters(column: Column, texts: list[str], sheet: Sheet) -> str:
    """The role, named or suspected, in which an unread column could change the rows, if any."""
    roles = {other.role for other in sheet.columns}
    if column.role in ("unit", "scale"):
        # `temp_unit` is about another column, and `Unit 7` is a lifeguard's.
        measured = {other.base for other in sheet.columns if other.role in VALUE_ROLES}
        is_about_values = column.role == "unit" and column.about in (None, *measured)
        return "unit" if is_about_values and not has_digits(texts) else ""
    # The hubverse says `quantile` in one column, and which quantile in the next.
    if column.role == "statistic" and texts == ["quantile"] and "quantile" in roles:
        return ""
    if column.role in SORT_ROLES:
        return column.role
    return _suspected_role(column, texts)


def refuse_doubtful_columns(
    sheet: Sheet, unread: Sequence[Column], purpose: Purpose, options: ReadOptions
) -> None:
    """Stop at a column that could change what the rows mean. A column of remarks passes."""
    unread = [column for column in unread if column.role not in VALUE_ROLES]
    if not unread:
        return
    rows = sample_of(sheet.rows.frame)
    sample = sheet.texts_beside(rows)
    for column in unread:
        is_whole = column.role in SORT_ROLES
        texts = distinct(sheet.rows.frame if is_whole else sample, column)
        if not texts or not (role := _role_that_matters(column, texts, sheet)):
            continue
        readings = _readings(column, sample[column.key], rows, options)
        if role == "time" and not _is_another_time(readings, rows):
            continue
        if role == "written" and not _is_in_advance(readings, rows):
            continue
        if role == "lead" and not _is_another_lead(sample[column.key], rows):
            continue
        if doubt := _doubt(column, role, texts, purpose):
            raise sheet.refusal(column, doubt)


def refuse_observed_rows(sheet: Sheet, model: Column) -> None:
    """A tidy table may list the observations as if they were one more model."""
    texts = distinct(sheet.rows.frame, model)
    if has_word(map(folded, texts), "observed"):
        raise sheet.refusal(model, _series_doubt(model, "", texts, "forecasts") or "")


def refuse_repeats(
    sheet: Sheet, frame: pl.DataFrame, keys: list[str], values: list[str], unread: Sequence[Column]
) -> None:
    """Stop if rows with the same `keys` have different values, and name what tells them apart."""
    repeated = frame.filter(pl.struct(keys).is_duplicated())
    disagree = pl.any_horizontal(pl.col(values).min() < pl.col(values).max())
    clashing = repeated.filter(disagree.over(keys))
    # A publisher's long record now and then repeats a time, and the later row is its correction.
    allowed = 0 if sheet.publisher.format == "table" else frame.height // 100
    if clashing.height <= allowed:
        return
    rows = clashing.join(clashing.head(1), on=keys, how="semi", nulls_equal=True)
    rows = rows.sort("line").unique("line", maintain_order=True).head(SAMPLE_ROWS)
    cells, lines = sheet.texts_beside(rows), listed([str(line) for line in rows["line"]])
    telling = [column for column in unread if column.key in cells]
    telling = [column for column in telling if cells[column.key].n_unique() > 1]
    telling.sort(key=lambda column: (column.role in VALUE_ROLES, not column.heading))
    if not telling:
        raise UnusableFileError(
            f"repeated rows for one place and time disagree (lines {lines}). Keep one of them."
        )
    first = next(filter(None, cells[telling[0].key]))
    raise UnusableFileError(
        f"rows for one place and time disagree (lines {lines}), and differ in "
        f"{listed([quoted(column.heading) for column in telling])}. Pick rows, as with "
        f"{telling[0].picking(first)}, or name the column with --column OLD=NEW."
    )
