"""Which reader a file is for, judged by its content."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from surfcast.datagen.sources import (
    gfs_wave,
    goddard_caldwell,
    ndbc,
    netcdf,
    noaa_tides,
    omrhfo,
    open_meteo,
    pacioos,
    srfhfo,
    unpack,
)
from surfcast.datagen.sources.parsed import (
    CORRECT_THE_REQUEST,
    FileRows,
    NoRowsError,
    Parsed,
    ReadOptions,
    UnusableFileError,
    naming_file,
    quoted,
)
from surfcast.datagen.tables import forecasts, grids, read, sheets, workbooks
from surfcast.datagen.tables.grain import FORECASTS_GO

# Parsed JSON takes many times its size in memory.
MAX_JSON_BYTES = 64 * 1024**2

_Rows = TypeVar("_Rows")

_QUESTION = re.compile(r"Add --(scale|units|date-order|timezone) (\w+)")
_JSON_START = re.compile(r'\{\s*["}]|\[\s*[\[{\]]')
_PAGE_START = re.compile(r"<(!doctype|html|head|body|\?xml|h1|error)", re.I)


def _asking_all_at_once(read_with: Callable[[ReadOptions], _Rows], options: ReadOptions) -> _Rows:
    """A refusal that asks for an option also asks for those that would be needed next.

    They are found by reading again with the first answer that the refusal offers.
    """
    try:
        return read_with(options)
    except UnusableFileError as refusal:
        asked = _QUESTION.search(refusal.cause)
        if asked and not getattr(options, name := asked[1].replace("-", "_")):
            answer: dict[str, Any] = {name: asked[2]}
            try:
                _asking_all_at_once(read_with, replace(options, **answer))
            except UnusableFileError as next_refusal:
                if _QUESTION.search(next_refusal.cause):
                    refusal.cause += f" Also, {next_refusal}"
        raise


def parse(data: bytes, file_name: str, options: ReadOptions) -> Parsed:
    """Rows from a file's bytes, compressed or not. The name gives at most a station id."""
    with naming_file(file_name):
        read_with = partial(_parse_content, unpack.expanded(data), file_name)
        return _asking_all_at_once(read_with, options)


def _binary_sheet(data: bytes, options: ReadOptions) -> sheets.Sheet | None:
    if data.startswith(b"PAR1"):
        return sheets.from_parquet(data, options)
    if unpack.is_workbook(data):
        return workbooks.from_workbook(data, options)
    return None


def as_sheet(data: bytes, options: ReadOptions) -> sheets.Sheet:
    """A file that can only be a table."""
    data = unpack.expanded(data)
    if netcdf.claims(data):
        return netcdf.as_sheet(data, options)
    if sheet := _binary_sheet(data, options):
        return sheet
    text = unpack.decoded(data)
    start = text[:10_000].lstrip()
    _refuse_error_reply(start)
    if _JSON_START.match(start) and open_meteo.claims(reply := _json(text)):
        with _laid_out_by("Open-Meteo"):
            return open_meteo.as_sheet(reply, options)
    return grids.from_text(text, options)


def parse_forecasts(data: bytes, options: ReadOptions) -> FileRows:
    """The rows of a table of forecasts, or of the Weather Service's surf zone forecasts."""
    data = unpack.expanded(data)
    if srfhfo.claims(data[:4000].decode(errors="replace")):
        return srfhfo.read_forecasts(unpack.decoded(data), options)
    return _asking_all_at_once(
        lambda given: forecasts.read_forecasts(as_sheet(data, given), given), options
    )


def _parse_content(data: bytes, file_name: str, options: ReadOptions) -> Parsed:
    if netcdf.claims(data):
        return netcdf.parse(data, file_name, options)
    if sheet := _binary_sheet(data, options):
        return _parse_sheet(sheet, file_name, options)
    text = unpack.decoded(data)
    start = text[:10_000].lstrip()
    _refuse_error_reply(start)
    if _JSON_START.match(start):
        return _parse_json(text, file_name, options)
    if srfhfo.claims(text):
        raise UnusableFileError(f"it is a surf zone forecast. {FORECASTS_GO}")
    if run := pacioos.parse_flawless_run(text, options, file_name):
        return run
    for source in (ndbc, gfs_wave, omrhfo, goddard_caldwell):
        if source.claims(text):
            _refuse_table_options(options)
            parsed: Parsed = source.parse(text, file_name, options)
            return parsed
    return _parse_sheet(grids.from_text(text, options), file_name, options)


def _refuse_table_options(options: ReadOptions) -> None:
    if options.columns or options.where:
        raise UnusableFileError(
            "it has a fixed layout, to which --column and --where do not apply. Leave them out."
        )


def _refuse_error_reply(start: str) -> None:
    if not start:
        raise UnusableFileError("it is empty. Download or save it again.")
    if _PAGE_START.match(start):
        title = re.search(r"<(?:title|message)>([^<]+)", start, re.I)
        named = f" ({quoted(title[1].strip())})" if title else ""
        raise UnusableFileError(
            f"it is a web page or XML{named}, not data. Download the data file."
        )
    if re.match(r"ERROR:|Error \{", start):
        is_empty = "Could not Find" in start or "no matching results" in start
        kind = NoRowsError if is_empty else UnusableFileError
        reply = quoted(" ".join(start.split()))
        raise kind(f"it is a server's error reply: {reply}. {CORRECT_THE_REQUEST}")


def _parse_sheet(sheet: sheets.Sheet, file_name: str, options: ReadOptions) -> Parsed:
    if sheet.publisher.format == "pacioos-erddap":
        return pacioos.parse(sheet, file_name, options)
    return read.parse(sheet, file_name, options)


def _json(text: str) -> Any:
    if len(text) > MAX_JSON_BYTES:
        limit = f"{MAX_JSON_BYTES // 1024**2} MB"
        raise UnusableFileError(f"it is over the limit of {limit} for JSON. Split it by year.")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnusableFileError(
            "it is truncated or damaged JSON. Download it again.", getattr(error, "lineno", None)
        ) from None


@contextmanager
def _laid_out_by(publisher: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, TypeError) as error:
        raise UnusableFileError(
            f"it is not laid out as {publisher}'s replies are. Download it again."
        ) from error


def _parse_json(text: str, file_name: str, options: ReadOptions) -> Parsed:
    reply = _json(text)
    if noaa_tides.claims(reply):
        _refuse_table_options(options)
        with _laid_out_by("NOAA"):
            return noaa_tides.parse(reply, file_name, options)
    if open_meteo.claims(reply):
        with _laid_out_by("Open-Meteo"):
            return read.parse(open_meteo.as_sheet(reply, options), file_name, options)
    raise UnusableFileError(
        "it is JSON, but not from Open-Meteo or NOAA's tide service. Save a table as CSV."
    )
