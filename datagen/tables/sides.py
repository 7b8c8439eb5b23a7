"""Which columns of values were observed and which were forecast, where a table has both."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import product

import polars as pl

from surfcast.datagen.sources.parsed import ReadOptions, UnusableFileError, listed, quoted
from surfcast.datagen.tables.columns import Column, words_in
from surfcast.datagen.tables.grain import FORECASTS_GO, Purpose
from surfcast.datagen.tables.sheets import Sheet, distinct, sample_of
from surfcast.datagen.tables.vocabulary import VALUE_ROLES, has_word, is_word, measurements_in

_SIDES = ("observed", "forecast", "model")
_SAME_MEASUREMENT = {role: value.name for value in measurements_in("buoys") for role in value.roles}
_SAME_MEASUREMENT |= {"low": "surf", "high": "surf"}
_MEASURED = re.compile(
    r"[-+]?\d{1,3}([.,]\d+)?( ?(-|–|to) ?\d{1,3}([.,]\d+)?)? ?[a-z'+°]{0,5}|flat"
)


def _are_measurements(texts: Collection[str]) -> bool:
    is_yes_or_no = set(texts) <= {"0", "1"}
    return not is_yes_or_no and all(_MEASURED.fullmatch(text.lower()) for text in texts)


def _with_side(column: Column, texts: list[str]) -> Column:
    """A column of numbers that is only called `observed`, `y_pred` or `gfs` holds values."""
    is_bare = all(is_word(word, *_SIDES, "unit", "middle", "generic") for word in column.words)
    is_an_id = column.role == "model" and all(text.isdigit() for text in texts)
    is_settled = column.is_renamed or column.is_filtered or column.role == "ignored"
    if not is_bare or is_an_id or is_settled or not _are_measurements(texts):
        return column
    side = "observed" if has_word(column.words, "observed") else "forecast"
    return replace(column, side=side, role="tide" if column.role == "tide" else None)


def as_its_cells_show(sheet: Sheet, options: ReadOptions) -> Sheet:
    """The sheet with the roles that a heading alone leaves in doubt settled by its cells."""
    doubtful = [
        column for column in sheet.columns if column.label or has_word(column.words, *_SIDES)
    ]
    sample = sheet.texts_beside(sample_of(sheet.rows.frame)) if doubtful else pl.DataFrame()
    columns = list(sheet.columns)
    for column in doubtful:
        texts = distinct(sample, column)
        if not column.label:
            columns[column.position] = _with_side(column, texts)
        elif not all(re.match(r"[-+.\d]", text) for text in texts):
            columns[column.position] = replace(column, role=None, label="", side="")
        elif column.label.isdigit() and not column.side and options.lead_units:
            columns[column.position] = replace(column, lead=column.label, label="")
    return replace(sheet, columns=columns)


def _measures(column: Column) -> str:
    return _SAME_MEASUREMENT.get(column.role or "", column.role or "")


def _is_plain(column: Column) -> bool:
    return not (column.side or column.label or column.lead)


def _refuse_rival(sheet: Sheet, plain: Column, rival: Column, wanted: str) -> None:
    raise sheet.refusal(
        rival,
        f"could hold the {wanted}, in place of {quoted(plain.heading)}. If it does, add "
        f"{rival.renaming(plain.heading)}. If not, add {rival.leaving_out()}.",
    )


def _observed_values(sheet: Sheet, values: list[Column]) -> list[Column]:
    """Beside a column that is marked as observed, a plain one may be the forecast."""
    kept = [column for column in values if column.side != "forecast" and not column.label]
    if values and not kept and values[0].side == "forecast":
        raise sheet.refusal(values[0], f"marks a forecast. {FORECASTS_GO}")
    rivals = [column for column in sheet.columns if column.side == "observed"]
    for plain, rival in product(filter(_is_plain, kept), rivals):
        if not plain.is_renamed and _measures(rival) in ("", _measures(plain)):
            _refuse_rival(sheet, plain, rival, "observations")
    return kept


def _could_be_its_forecast(rival: Column, plain: Column) -> bool:
    """Whether `rival` is a column such as `y_pred`, `hs_mine` or `WVHT_ens_mean`."""
    if rival.side == "forecast" and rival.role in (None, "tide"):
        return True
    if rival.label and rival.side != "observed":
        return _measures(rival) == _measures(plain)
    is_summary = rival.base == plain.base and has_word(rival.words, "middle", "member", "quantile")
    return is_summary and (is_word(plain.name, "instrument") or has_word(rival.words, "forecast"))


def _forecast_values(sheet: Sheet, kept: list[Column], observed: set[str]) -> list[Column]:
    """The observed column of a matched pair is never the forecast, whether or not it says so.

    `observed` has the measurements for which some column is marked as observed.
    """
    plain = list(filter(_is_plain, kept))
    if not plain and kept and kept[0].label.isdigit() and not kept[0].side:
        raise sheet.refusal(
            kept[0],
            "ends in a number that could be a lead or a member. For leads, add --lead-units hours "
            "or --lead-units days. To read it alone, add "
            f"{kept[0].renaming(kept[0].base)}.",
        )
    # An unknown word is a model's name if there are several such, or observations beside them.
    labels = {column.label for column in kept if column.label}
    are_labels_models = not plain and (len(labels) > 1 or bool(observed))
    marked = [
        column
        for column in kept
        if column.side or (are_labels_models if column.label else column.lead)
    ]
    unsettled = [column for column in plain if not column.is_renamed]
    if {*map(_measures, plain)} & {*map(_measures, marked)}:
        # The plain columns are the observed side of matched pairs, unless another could be.
        for column, rival in product(unsettled, marked):
            has_truth = _measures(column) in observed or has_word(rival.words, "analysis")
            is_in_doubt = has_truth and not (rival.lead or is_word(column.name, "instrument"))
            if is_in_doubt and _measures(rival) == _measures(column):
                _refuse_rival(sheet, column, rival, "forecasts")
        return [column for column in plain if column.is_renamed] or marked
    for column, rival in product(unsettled, sheet.columns):
        if rival.role != "ignored" and _could_be_its_forecast(rival, column):
            _refuse_rival(sheet, column, rival, "forecasts")
    if unsettled and marked and observed:
        column = unsettled[0]
        raise sheet.refusal(
            column,
            "does not say whether it was forecast or observed. Add "
            f"{column.renaming(column.heading + ' forecast')} or "
            f"{column.leaving_out()}.",
        )
    return plain + marked


def _predicted_values(sheet: Sheet, values: list[Column], purpose: Purpose) -> list[Column]:
    kept = [column for column in values if column.side != "observed"]
    if values and not kept:
        raise sheet.refusal(values[0], f"holds observations, and no column holds {purpose}.")
    if purpose == "forecasts":
        observed = {_measures(column) for column in values if column.side == "observed"}
        return _forecast_values(sheet, kept, observed)
    plain = list(filter(_is_plain, kept))
    if purpose == "tides":
        return [column for column in kept if column.side] or plain
    return plain or [column for column in kept if not column.lead]


def usable_columns(sheet: Sheet, purpose: Purpose, options: ReadOptions) -> list[Column]:
    """Every column but the measurements that are of another sort, or from another model."""
    values = [column for column in sheet.columns if column.role in VALUE_ROLES]
    if purpose != "tides":
        values = [column for column in values if column.role not in ("tide", "water_level")]
    # A column that --column names takes the place of others for the same measurement.
    named = {
        _measures(column) for column in values if column.is_renamed and column.side != "observed"
    }
    values = [column for column in values if column.is_renamed or _measures(column) not in named]
    wanted = "_".join(words_in(options.model or ""))
    if purpose == "guidance" and wanted:
        values = [column for column in values if column.label == wanted] or values
    if purpose == "observations":
        kept = _observed_values(sheet, values)
    else:
        kept = _predicted_values(sheet, values, purpose)
    models = list(dict.fromkeys(column.label for column in kept if column.label))
    if models and purpose != "forecasts":
        if wanted not in models and (wanted or len(models) > 1):
            raise UnusableFileError(
                f"it has the models {listed(models, 12)}. Pick one with --model NAME."
            )
        kept = [column for column in kept if column.label == (wanted or models[0])]
    return [column for column in sheet.columns if column.role not in VALUE_ROLES or column in kept]
