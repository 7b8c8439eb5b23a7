"""Reading the National Hurricane Center's official forecasts, as rOpenSci's rrricanesdata has them.

The file is CSV, with a row for each advisory and lead. `Key` is the storm's id in HURDAT2, `Date`
the advisory's time, and `FcstDate` the time that `Lat`, `Lon` and `Wind` are forecast for. Times
are UTC unless they name a zone, and a longitude west of Greenwich is negative.
"""

import csv
import io
import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeAlias

from surfcast.cyclone.hurdat2 import read_text
from surfcast.cyclone.storms import ADVISORY_H, FIX_INTERVAL_H, HOUR, Point, wrapped_deg
from surfcast.errors import InputError

# Days 4 and 5 are left out. Most of their rows carry a false hour, and their errors vary so much
# between seasons that a fit of earlier ones missed 2015-16 by a quarter.
LEADS_H = (12, 24, 36, 48, 72)

_COLUMNS = ("Key", "Date", "FcstDate", "Lat", "Lon", "Wind")
_WANTED = f"a CSV file of official forecasts, with the columns {', '.join(_COLUMNS)}"

logger = logging.getLogger("surfcast")


class Forecast(NamedTuple):
    center: Point
    wind_kt: float


# The forecasts of one advisory, by lead in hours.
Advisory: TypeAlias = dict[int, Forecast]
# A storm's id and a synoptic time.
StormHour: TypeAlias = tuple[str, datetime]


def read_advisories(path: Path) -> dict[StormHour, Advisory]:
    """Read the regular advisories of a plain or gzipped file.

    A special advisory is left out, since it was issued at another hour and knew more. So is one
    that has two different forecasts for a lead. Malformed rows are skipped, and counted.
    """
    advisories: dict[StormHour, Advisory] = {}
    in_doubt = set()
    malformed_lines = []
    for number, cells in _rows(path):
        try:
            storm_id, issued, valid, forecast = _parse_row(cells)
        except (ValueError, OverflowError):
            malformed_lines.append(number)
            continue
        synoptic = issued - ADVISORY_H * HOUR
        lead_h = (valid - synoptic) / HOUR
        if synoptic.hour % FIX_INTERVAL_H or synoptic.minute or lead_h not in LEADS_H:
            continue
        advisory = advisories.setdefault((storm_id, synoptic), {})
        if advisory.setdefault(int(lead_h), forecast) != forecast:
            in_doubt.add((storm_id, synoptic))
    if not advisories:
        raise InputError(
            f"{path} holds no advisory of 03, 09, 15 or 21 UTC. Name {_WANTED}, "
            "and times like 2014-08-03 03:00:00."
        )
    if malformed_lines:
        logger.warning(
            "%s: skipped rows that are malformed or lack a value, %d in all, from line %d.",
            path,
            len(malformed_lines),
            malformed_lines[0],
        )
    return {key: advisory for key, advisory in advisories.items() if key not in in_doubt}


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line number and its cells of _COLUMNS. A short row has empty ones."""
    reader = csv.reader(io.StringIO(read_text(path, _WANTED), newline=""))
    try:
        header = [name.strip().lower() for name in next(reader, [])]
        for name in _COLUMNS:
            if name.lower() not in header:
                raise InputError(f"{path} has no column {name}. Name {_WANTED}.")
        places = [header.index(name.lower()) for name in _COLUMNS]
        for row in filter(None, reader):
            yield reader.line_num, [row[at].strip() if at < len(row) else "" for at in places]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Name {_WANTED}.") from error


def _parse_row(cells: list[str]) -> tuple[str, datetime, datetime, Forecast]:
    storm_id, issued, valid, *numbers = cells
    lat, lon, wind_kt = map(float, numbers)
    if not (abs(lat) <= 90 and abs(lon) <= 360 and 0 < wind_kt < 250):
        raise ValueError("No storm is there, or that strong.")
    forecast = Forecast(Point(lat, wrapped_deg(lon)), wind_kt)
    return storm_id.upper(), _in_utc(issued), _in_utc(valid), forecast


def _in_utc(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    if not 1800 < time.year < 9000:
        raise ValueError("No advisory is from that year.")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
