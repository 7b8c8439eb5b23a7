"""The catalog's ids for the stations, spots and guidance points that files name."""

import math
import re
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import PurePath
from typing import Any

from surfcast.datagen.catalog_files import catalog_table
from surfcast.datagen.sources.parsed import ReadOptions, UnusableFileError, listed
from surfcast.errors import did_you_mean

# Grids snap a request to their nearest wet cell, and the coarsest is half a degree.
MAX_POINT_DISTANCE_KM = 45.0
_KM_PER_DEGREE = 111.2

# 51201h2013, the monthly 51201a2025, realtime 51201, or any of them among other words.
_STATION_IN_NAME = re.compile(
    r"(?<![A-Z0-9])(\d{7}|\d{5}|[A-Z]{4}\d)(?:[H1-9A-C]\d{4})?(?![A-Z0-9])"
)
_CDIP_IN_NAME = re.compile(r"CDIP[-_ ]?(\d{3})(?!\d)|(?<!\d)(\d{3})P1")
_CDIP_ID = re.compile(r"(?:CDIP[-_ ]?)?(\d{2,3})(?:P1)?")


@cache
def catalog_rows(table: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = catalog_table(table).to_pylist()
    return rows


@cache
def station_kinds() -> dict[str, str]:
    return {row["station_id"]: row["kind"] for row in catalog_rows("stations")}


def find_station(given: str) -> str | None:
    """The catalog's id for an NDBC, NOAA or CDIP id, in any letter case."""
    # A spreadsheet may show 51201 as 51,201 or 51201.0.
    given = re.sub(r"(?<=\d)[,.\s](?=\d{3}\b)|[.,]0+$", "", given.strip().upper())
    if cdip := _CDIP_ID.fullmatch(given):
        rows = (row for row in catalog_rows("stations") if row["cdip_id"] == cdip[1].zfill(3))
        return next((row["station_id"] for row in rows), None)
    return given if given in station_kinds() else None


def _ids_in_name(file_name: str) -> list[str]:
    name = PurePath(file_name).name.upper()
    return _STATION_IN_NAME.findall(name) + ["".join(it) for it in _CDIP_IN_NAME.findall(name)]


def stations_in_name(file_name: str) -> list[str]:
    return sorted({found for it in _ids_in_name(file_name) if (found := find_station(it))})


def uncatalogued(station: str) -> str:
    return (
        f'station {station[:40]} is not in the catalog, which `surfcast sql "from stations"` lists.'
    )


def station_of_file(file_name: str, options: ReadOptions) -> str:
    """The station of a file that does not give one inside."""
    if options.station:
        if station := find_station(options.station):
            return station
        raise UnusableFileError(uncatalogued(options.station))
    stations = stations_in_name(file_name)
    if len(stations) == 1:
        return stations[0]
    if not stations and (unknown := _ids_in_name(file_name)):
        raise UnusableFileError(f"{uncatalogued(unknown[0])} --station names another.")
    raise UnusableFileError("its name does not say which station it is from. Add --station ID.")


def folded(name: str) -> str:
    """Letters and digits alone, so that Hoʻokipa, Ho'okipa and HOOKIPA are equal."""
    return re.sub("[^a-z0-9]", "", unicodedata.normalize("NFKD", name).casefold())


@cache
def _spots_by_name() -> dict[str, set[str]]:
    spots, aliases = catalog_rows("spots"), catalog_rows("spot_aliases")
    by_precedence = (
        [(row["spot"], row["spot"]) for row in spots],
        [(row["name"], row["spot"]) for row in spots],
        [(row["alias"], row["spot"]) for row in aliases if row["kind"] == "name"],
        [(part, row["spot"]) for row in spots for part in re.split("[()]", row["name"]) if part],
        [(row["alias"], row["spot"]) for row in aliases],
    )
    names: dict[str, set[str]] = {}
    for pairs in by_precedence:
        level = defaultdict(set)
        for name, spot in pairs:
            level[folded(name)].add(spot)
        names = level | names
    return names


def find_spot(name: str) -> str | None:
    """The slug for a slug, name or alias, unless several spots share it."""
    spots = _spots_by_name().get(folded(name), set())
    return next(iter(spots)) if len(spots) == 1 else None


def suggest_spot(name: str) -> str:
    return did_you_mean(name[:60], (row["spot"] for row in catalog_rows("spots")))


def named_spot(given: str) -> str:
    if spot := find_spot(given):
        return spot
    hint = suggest_spot(given) or " `surfcast spots` lists them."
    raise UnusableFileError(f"there is no spot {given[:60]!r}.{hint}")


@cache
def lifeguard_places() -> dict[str, str]:
    rows = (row for row in catalog_rows("spot_aliases") if row["kind"] == "lifeguard")
    return {folded(row["alias"]): row["spot"] for row in rows}


def find_point(given: str) -> str | None:
    points = (row["point_id"] for row in catalog_rows("guidance_points"))
    return next((point for point in points if folded(point) == folded(given)), None)


def named_point(given: str) -> str:
    if point := find_point(given):
        return point
    points = [row["point_id"] for row in catalog_rows("guidance_points")]
    hint = did_you_mean(given[:60], points) or f" The catalog has {listed(points)}."
    raise UnusableFileError(f"there is no guidance point {given[:60]!r}.{hint}")


def _distance_km(point: dict[str, Any], lat: float, lon: float) -> float:
    """Longitude may be signed or 0 to 360."""
    east_deg = ((point["lon"] - lon + 180) % 360 - 180) * math.cos(math.radians(point["lat"]))
    return _KM_PER_DEGREE * math.hypot(point["lat"] - lat, east_deg)


def nearest_positions(
    positions: list[tuple[float, float]], options: ReadOptions
) -> dict[str, tuple[float, float]]:
    """The guidance points that a file's positions stand for, each with the nearest of them."""
    if not positions:
        raise UnusableFileError("it does not say which guidance point it is for. Add --point ID.")
    chosen = named_point(options.point) if options.point else None
    points = [it for it in catalog_rows("guidance_points") if chosen in (None, it["point_id"])]
    matches = [
        min((_distance_km(point, *position), point["point_id"], position) for point in points)
        for position in positions
    ]
    nearest = {
        point: position
        for distance_km, point, position in sorted(matches, reverse=True)
        if chosen or distance_km <= MAX_POINT_DISTANCE_KM
    }
    if not nearest:
        raise UnusableFileError(
            f"no guidance point is within {MAX_POINT_DISTANCE_KM:.0f} km of its position "
            f"({positions[0][0]:g}, {positions[0][1]:g}). --point ID names the one to feed."
        )
    return nearest


def point_of_file(options: ReadOptions, lat: float | None, lon: float | None) -> str:
    """The guidance point of a file that gives at most one position."""
    if options.point:
        return named_point(options.point)
    positions = [] if lat is None or lon is None else [(lat, lon)]
    return next(iter(nearest_positions(positions, options)))


def points_of_offshore_buoy(station: str) -> list[str]:
    points = catalog_rows("guidance_points")
    return [point["point_id"] for point in points if point["hindsight_buoy_id"] == station]


def point_beside(station: str) -> str:
    """The nearest guidance point of the spots that use a nearshore buoy, or else of any spot."""
    buoy = next(row for row in catalog_rows("stations") if row["station_id"] == station)
    used = {row["guidance_point_id"] for row in catalog_rows("spots") if row["buoy_id"] == station}
    points = [it for it in catalog_rows("guidance_points") if it["point_id"] in used or not used]
    return str(min(points, key=lambda it: _distance_km(it, buoy["lat"], buoy["lon"]))["point_id"])


def mllw_offset_m(station: str, datum: str | None) -> float:
    """What to add to a tide station's heights on `datum` to put them above MLLW."""
    if station_kinds()[station] != "tide":
        gauges = [it for it, kind in station_kinds().items() if kind == "tide"]
        raise UnusableFileError(f"{station} is not a tide station. Those are {listed(gauges, 9)}.")
    if datum is None:
        raise UnusableFileError("it does not say its datum. Add --datum mllw or --datum msl.")
    above = {row["station_id"]: row["msl_above_mllw_m"] for row in catalog_rows("tide_datums")}
    if datum == "msl" and station not in above:
        raise UnusableFileError(f"station {station} has no published MSL. Ask NOAA for MLLW.")
    return float(above[station]) if datum == "msl" else 0.0
