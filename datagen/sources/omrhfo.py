"""Lifeguards' surf observations, as the Weather Service in Honolulu issues them (OMRHFO).

Times are HST, and heights are full faces. A place with no height has made no report, and a height
with no time is dropped. The reader has met only products of September 2026, so it counts and shows
the table lines that it cannot read.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import polars as pl

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources.parsed import (
    INSTANT,
    FileRows,
    Parsed,
    ReadOptions,
    UnusableFileError,
    listed,
    quoted,
)
from surfcast.datagen.sources.weather_service import (
    CLOCK,
    ISSUE_LINE,
    WMO_HEADING,
    issue_time,
    on_day,
    published_at,
)

MAX_UNREAD_LINES_SHOWN = 10
# A reading stamped just after its product is a slow clock. Any later, it is yesterday's.
CLOCK_SLACK = timedelta(hours=1)

_PRODUCT = re.compile(r"^ *OMRHFO *$|^ *SURF OBSERVATIONS\b.*\n *NATIONAL WEATHER", re.M | re.I)
_NUMBER = r"(\d\d?(?:\.\d)?)"
_PLACE_AND_TIME = re.compile(rf"([A-Z]\D*?)(?: +{CLOCK}|(?= +\d|  | FLAT|$))")
# "4-8+" and "1-2 OCNL 3" mean larger sets now and then, which leave the range as it is.
_HEIGHT = re.compile(rf" +(?:FLAT|{_NUMBER}(?: ?(?:-|TO) ?{_NUMBER})?)\+?(?:FT)?(?= |$)(?! +-)")
_NAME_WIDTH = 12


@dataclass(frozen=True)
class _Report:
    place: str
    observed_at: datetime
    low_ft: float
    high_ft: float


@dataclass
class _Product:
    heading: re.Match[str] | None = None
    issued_at: datetime | None = None
    # Each table line's number and text, and the column at which surf heights end.
    lines: list[tuple[int, str, int]] = field(default_factory=list)
    is_cut_short: bool = False
    later_headings: list[str] = field(default_factory=list)


def claims(text: str) -> bool:
    return _PRODUCT.search(text, 0, 2000) is not None


def _products(text: str, places: Mapping[str, str]) -> Iterator[_Product]:
    product, heights_end = _Product(), 0
    for number, raw in enumerate(text.upper().split("\n"), 1):
        line = raw[:200].expandtabs().strip("\x01\x03\x1e ")
        line = re.sub(r"(^|   )NOON\b", "1200 PM", line) if "NOON" in line else line
        heading, issue = WMO_HEADING.fullmatch(line), ISSUE_LINE.fullmatch(line)
        if heading or "\x01" in raw or (issue and product.lines):
            product.is_cut_short = bool(heights_end)
            yield product
            product, heights_end = _Product(heading), 0
        if issue:
            product.issued_at = issue_time(issue)
        elif line.startswith("LOCATION "):
            height = re.search(r"HEIGHT|HGT|SURF(?! H)", line)
            heights_end = height.end() if height else len(line)
            product.later_headings += line[heights_end:].split()
        elif line.startswith(("$$", "&&", "LEGEND")):
            heights_end = 0
        elif line and heights_end:
            product.lines.append((number, line, heights_end))
        elif folded(line[:_NAME_WIDTH]) in places and line[-1] != "-":
            # Under a heading that is not known here, so it is shown rather than passed over.
            product.lines.append((number, line, 0))
    product.is_cut_short = bool(heights_end)
    yield product


def _reading(line: str, heights_end: int, issued_at: datetime) -> _Report | str:
    """The report on a table's line, or else the reason that the line gives none."""
    start = _PLACE_AND_TIME.match(line)
    if not start or not heights_end:
        return "unread line"
    name, hour, minute, half = start.groups()
    # Wind, such as E 10-15, and the period lie further along. A row can be one column off.
    is_blank = line[start.end() : heights_end + 1].strip() in ("", "N/A", "MM")
    if is_blank and start.end() < heights_end:
        return "no report"
    if not (height := _HEIGHT.match(line, start.end())):
        return "unread line"
    low, high = height.groups()
    if not hour:
        return "no time"
    if not (observed_at := on_day(issued_at, hour, minute, half)):
        return "unread line"
    if observed_at > issued_at + CLOCK_SLACK:
        observed_at -= timedelta(days=1)
    return _Report(name, observed_at, float(low or 0), float(high or low or 0))


def _settle_reissues(rows: FileRows) -> None:
    """Of a reading's versions, keep the latest, from the first product that gave it."""
    key, values = ["spot", "observed_at"], pl.struct("low_ft", "high_ft")
    rows.frame = rows.frame.sort("available_at", "is_amended", "line")
    rows.drop("reissued", (values == values.shift()).over(key))
    rows.drop("corrected later", ~pl.struct(key).is_last_distinct())


def parse(text: str, file_name: str, options: ReadOptions) -> Parsed:
    records, unread, unknown = [], [], set()
    dropped: Counter[str] = Counter()
    places = options.catalog.lifeguard_places
    products = [product for product in _products(text, places) if product.lines]
    if products and products[-1].is_cut_short and "\x03" not in text[-10:]:
        raise UnusableFileError(
            "it ends in the middle of a table. Download it again.", products[-1].lines[-1][0]
        )
    for product in products:
        issued_at = product.issued_at
        available_at = issued_at and published_at(issued_at, product.heading)
        is_amended = bool(product.heading and product.heading[4])
        for number, line, heights_end in product.lines:
            reading = _reading(line, heights_end, issued_at) if issued_at else "no issue time"
            if isinstance(reading, str):
                dropped[reading] += 1
                if reading != "no report":
                    unread.append(f"Line {number}, {reading}: {quoted(' '.join(line.split()))}")
            elif spot := places.get(folded(reading.place[:_NAME_WIDTH])):
                times = reading.observed_at.astimezone(UTC), available_at
                records.append((number, spot, *times, reading.low_ft, reading.high_ft, is_amended))
            else:
                dropped["uncatalogued place"] += 1
                unknown.add(reading.place)
    schema = pl.Schema(
        {"line": pl.Int64(), "spot": pl.String(), "observed_at": INSTANT, "available_at": INSTANT}
        | {"low_ft": pl.Float64(), "high_ft": pl.Float64(), "is_amended": pl.Boolean()}
    )
    rows = FileRows(pl.DataFrame(records, schema, orient="row"))
    for reason, count in dropped.items():
        rows.count_unread(reason, count)
    rows.notes += unread[:MAX_UNREAD_LINES_SHOWN]
    if len(unread) > MAX_UNREAD_LINES_SHOWN:
        rows.notes.append(f"{len(unread) - MAX_UNREAD_LINES_SHOWN:,} more lines were not read.")
    if unknown:
        rows.notes.append(f"Places with no spot in the catalog: {listed(sorted(unknown), 8)}.")
    rows.note_unread(heading for product in products for heading in product.later_headings)
    _settle_reissues(rows)
    return rows.finish("omrhfo", "surf_reports")
