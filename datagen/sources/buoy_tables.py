"""Buoy records as tables: exports that keep NDBC's column names, and CDIP's ERDDAP replies."""

from dataclasses import replace

import polars as pl

from surfcast.datagen.sources.ndbc import PUBLICATION_DELAY
from surfcast.datagen.sources.parsed import Parsed, ReadOptions
from surfcast.datagen.tables.read import TableReader, fill_available_at
from surfcast.datagen.tables.sheets import Sheet


def _names(sheet: Sheet) -> set[str]:
    return {column.name for column in sheet.columns}


def claims(sheet: Sheet) -> bool:
    return bool(_names(sheet) & {"wvht", "wspd", "wavehs"})


def parse(sheet: Sheet, file_name: str, options: ReadOptions) -> Parsed:
    names = _names(sheet)
    if {"mm", "dd", "hh"} <= names and not options.timezone:
        options = replace(options, timezone="UTC")  # NDBC's own time columns.
    reader = TableReader(sheet, file_name, options, ("buoys", "winds"))
    rows = reader.read()
    fill_available_at(rows, pl.col("observed_at") + PUBLICATION_DELAY)
    return rows.finish("cdip-erddap" if "wavehs" in names else "ndbc-export", *reader.tables)
