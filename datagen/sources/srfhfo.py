"""The surf zone forecast of the Weather Service in Honolulu (SRFHFO).

Each island's part has a table with a row for each shore, and a column for each half of a day or
night. The heights are faces in feet.

                          Tonight                    Friday
    Shores                  Surf                       Surf
                         PM     AM                  AM     PM
    North Facing         6-8   8-12               14-18  15-20

The layout is as in published copies of products from 2026. A file may hold any number of products.
"""

import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta

import polars as pl

from surfcast.datagen.lookup import Catalog
from surfcast.datagen.sources.parsed import (
    INSTANT,
    FileRows,
    ReadOptions,
    UnusableFileError,
    quoted,
)
from surfcast.datagen.sources.weather_service import (
    ISSUE_LINE,
    WMO_HEADING,
    issue_time,
    published_at,
)
from surfcast.datagen.tables.forecast_places import shore_name
from surfcast.datagen.tables.periods import WEEKDAYS, local_period
from surfcast.datagen.tables.times import HST

FORECASTER = "nws-honolulu"

_PRODUCT = re.compile(r"^ *SRFHFO *\r?$|^ *SURF ZONE FORECAST FOR HAWAII", re.M | re.I)
_ZONE_CODES = re.compile(r"(HIZ)?[\d>-]*\d{6}-")
_SHORE_ROW = re.compile(r"(NORTH|EAST|SOUTH|WEST) FACING\b(.*)")
_HEIGHT = re.compile(r"FLAT|(\d\d?)(?:-(\d\d?))?\+?")
_HALVES = {("AM", "PM"): ((6, 12), (12, 18)), ("PM", "AM"): ((18, 24), (24, 30))}
# The Big Island has two parts that both give its south shore. Its one spot there is in the other.
_REPEATED_SHORE = ("BIG ISLAND LEEWARD", "SOUTH")
_COLUMNS: dict[str, pl.DataType | type[pl.DataType]] = {
    "line": pl.Int64,
    "place": pl.String,
    "issue_time": INSTANT,
    "valid_at": INSTANT,
    "valid_to": INSTANT,
    "low": pl.Float64,
    "high": pl.Float64,
}

_Period = tuple[datetime, datetime]


def claims(text: str) -> bool:
    return _PRODUCT.search(text, 0, 2000) is not None


def _issue_time(found: re.Match[str], heading: re.Match[str] | None) -> datetime:
    if not (issued_at := issue_time(found)):
        raise ValueError(f"the issue time {quoted(found[0])} does not exist. Correct it")
    return published_at(issued_at, heading)


def _periods(titles: list[str], halves: list[str], issued: datetime) -> list[_Period]:
    """Each column's period. A title may be a holiday's name, so it is the halves that count."""
    pairs = list(zip(halves[::2], halves[1::2], strict=False))
    if len(halves) != 2 * len(titles) or not all(pair in _HALVES for pair in pairs):
        raise ValueError("its table does not have an AM and a PM under each day. Check the file")
    periods: list[_Period] = []
    for title, pair in zip(titles, pairs, strict=True):
        after = periods[-1][1] if periods else issued
        first_day: date = after.astimezone(HST).date() - timedelta(days=1)
        named = [WEEKDAYS.index(word) for word in title.lower().split() if word in WEEKDAYS]
        for day in (first_day + timedelta(days=ahead) for ahead in range(9)):
            both = [local_period(day, hours, HST) for hours in _HALVES[pair]]
            if both[1][1] > after and named in ([], [day.weekday()]):
                break
        periods += both
    return periods


def _island(zone: str, catalog: Catalog) -> str:
    name = "big island" if zone.startswith("BIG ISLAND") else zone
    if island := catalog.find_island(name):
        return island
    raise ValueError(f"{quoted(zone)} is not an island in the catalog. Remove its part")


def _heights(cells: list[str], columns: int) -> Iterator[tuple[float, float]]:
    found = [_HEIGHT.fullmatch(cell) for cell in cells]
    if len(found) != columns or not all(found):
        raise ValueError(f"the row does not have {columns} heights such as 4-6. Correct it")
    for height in filter(None, found):
        yield float(height[1] or 0), float(height[2] or height[1] or 0)


def _records(text: str, catalog: Catalog) -> Iterator[tuple[object, ...]]:
    heading, issued, zone, previous = None, None, "", ""
    titles: list[str] = []
    periods: list[_Period] = []
    for number, raw in enumerate(text.upper().split("\n"), 1):
        line = raw[:200].strip("\x01\x03\x1e\r _")
        try:
            if found := WMO_HEADING.fullmatch(line):
                heading, issued = found, None
            elif found := ISSUE_LINE.fullmatch(line):
                issued = _issue_time(found, heading)
            elif _ZONE_CODES.fullmatch(previous) and line:
                zone, periods = line.rstrip("-"), []
            elif re.match(r"SHORES +SURF", line):
                titles = re.split(r"\s{2,}", previous)
            elif line and previous.startswith("SHORES ") and titles and issued:
                periods = _periods(titles, line.split(), issued)
            elif line.startswith(("$$", ".")):
                periods = []
            elif periods and (row := _SHORE_ROW.fullmatch(line)):
                place = shore_name(row[1].lower(), _island(zone, catalog))
                heights = _heights(row[2].split(), len(periods))
                for period, height in zip(periods, heights, strict=True):
                    if (zone, row[1]) != _REPEATED_SHORE:
                        yield number, place, issued, *period, *height
        except ValueError as error:
            raise UnusableFileError(f"{error}.", number) from None
        previous = line or previous


def read_forecasts(text: str, options: ReadOptions) -> FileRows:
    """Rows as tables/forecasts.py gives them. Of products with one issue time, the last counts."""
    if options.columns or options.where or options.spot or options.station:
        raise UnusableFileError(
            "it has a fixed layout, to which --column, --where, --spot and --station do not "
            "apply. Leave them out."
        )
    frame = pl.DataFrame(list(_records(text, options.catalog)), _COLUMNS, orient="row")
    if frame.is_empty():
        raise UnusableFileError(
            "it is a surf zone forecast with no table of shores under an issue time. One that "
            "gives its heights in sentences cannot be read: put those in a table of your own."
        )
    keys = ["place", "issue_time", "valid_at", "valid_to"]
    rows = FileRows(frame)
    rows.frame = (
        frame.unique(keys, keep="last", maintain_order=True)
        .unpivot(["low", "high"], index=keys, variable_name="statistic", value_name="face_ft")
        .with_columns(model=pl.lit(FORECASTER))
    )
    products = len(re.findall(r"(?im)^ *SRFHFO *\r?$", text))
    if (missing := products - frame["issue_time"].n_unique()) > 0:
        rows.notes.append(f"{missing:,} of {products:,} products are repeats or have no table.")
    return rows
