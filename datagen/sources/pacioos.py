"""PacIOOS's WaveWatch III model at a point: an ERDDAP series, or one run from THREDDS."""

from datetime import timedelta

import polars as pl

from surfcast.datagen.sources.parsed import NoRowsError, Parsed, ReadOptions
from surfcast.datagen.tables.read import TableReader
from surfcast.datagen.tables.sheets import Sheet

# Publication is not recorded, so a run counts as out a day after its first step.
PUBLICATION_DELAY = timedelta(hours=24)
RUN_LENGTH = timedelta(hours=180)
# The open ocean is never this calm: the model was started from rest.
FLAT_START_M = 0.1


def parse(sheet: Sheet, file_name: str, options: ReadOptions) -> Parsed:
    is_thredds = any("[unit=" in column.heading for column in sheet.columns)
    rows = TableReader(sheet, file_name, options).read()
    available_at, times = options.available_at_literal(), pl.col("valid_at")
    if is_thredds and not options.available_at:
        if rows.frame.select(times.max() - times.min() > RUN_LENGTH).item():
            rows.notes.append("It is longer than one model run, so it is hindsight guidance.")
        else:
            available_at = times.min() + PUBLICATION_DELAY
    rows.frame = rows.frame.with_columns(available_at=available_at)
    first_step = rows.frame.filter(times == times.min(), pl.col("available_at").is_not_null())
    if first_step.height and (first_step["hs_m"] < FLAT_START_M).all():
        raise NoRowsError("the model run starts from a flat sea, so it is not a forecast.")
    return rows.finish("pacioos-ncss" if is_thredds else "pacioos-erddap", "guidance")
