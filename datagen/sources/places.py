"""The station, spot or guidance point that a file is for, or why it cannot be told."""

from pathlib import PurePath

from surfcast.datagen.catalog_files import catalog_table
from surfcast.datagen.lookup import distance_km, ids_in, packaged_catalog
from surfcast.datagen.sources.parsed import ReadOptions, UnusableFileError, listed
from surfcast.errors import did_you_mean

# Grids snap a request to their nearest wet cell, and the coarsest is half a degree.
MAX_POINT_DISTANCE_KM = 45.0


def station_kinds() -> dict[str, str]:
    return {row["station_id"]: row["kind"] for row in packaged_catalog().stations}


def stations_in_name(file_name: str, options: ReadOptions) -> list[str]:
    return options.catalog.stations_in(PurePath(file_name).name)


def uncatalogued(station: str) -> str:
    return (
        f'station {station[:40]} is not in the catalog, which `surfcast sql "from stations"` lists '
        "and `surfcast catalog add` adds to."
    )


def station_of_file(file_name: str, options: ReadOptions) -> str:
    """The station of a file that does not give one inside."""
    if options.station:
        if station := options.catalog.find_station(options.station):
            return station
        raise UnusableFileError(uncatalogued(options.station))
    stations = stations_in_name(file_name, options)
    if len(stations) == 1:
        return stations[0]
    if not stations and (unknown := ids_in(PurePath(file_name).name)):
        raise UnusableFileError(f"{uncatalogued(unknown[0])} --station names another.")
    raise UnusableFileError("its name does not say which station it is from. Add --station ID.")


def suggest_spot(name: str, options: ReadOptions) -> str:
    return did_you_mean(name[:60], (row["spot"] for row in options.catalog.spots))


def named_spot(given: str, options: ReadOptions) -> str:
    if spot := options.catalog.find_spot(given):
        return spot
    hint = suggest_spot(given, options) or " `surfcast spots` lists them."
    raise UnusableFileError(f"there is no spot {given[:60]!r}.{hint}")


def named_point(given: str, options: ReadOptions) -> str:
    if point := options.catalog.find_point(given):
        return point
    points = [row["point_id"] for row in options.catalog.guidance_points]
    hint = did_you_mean(given[:60], points) or f" The catalog has {listed(points)}."
    raise UnusableFileError(f"there is no guidance point {given[:60]!r}.{hint}")


def nearest_positions(
    positions: list[tuple[float, float]], options: ReadOptions
) -> dict[str, tuple[float, float]]:
    """The guidance points that a file's positions stand for, each with the nearest of them."""
    if not positions:
        raise UnusableFileError("it does not say which guidance point it is for. Add --point ID.")
    chosen = named_point(options.point, options) if options.point else None
    points = [it for it in options.catalog.guidance_points if chosen in (None, it["point_id"])]
    matches = [
        min((distance_km(point, *position), point["point_id"], position) for point in points)
        for position in positions
    ]
    nearest = {
        point: position
        for away_km, point, position in sorted(matches, reverse=True)
        if chosen or away_km <= MAX_POINT_DISTANCE_KM
    }
    if not nearest:
        raise UnusableFileError(
            f"no guidance point is within {MAX_POINT_DISTANCE_KM:.0f} km of its position "
            f"({positions[0][0]:g}, {positions[0][1]:g}). --point ID names the one to feed, and "
            "--station ID the buoy that measured it."
        )
    return nearest


def mllw_offset_m(station: str, datum: str | None, options: ReadOptions) -> float:
    """What to add to a tide station's heights on `datum` to put them above MLLW."""
    gauges = [it["station_id"] for it in options.catalog.stations_of("tide")]
    if station not in gauges:
        raise UnusableFileError(f"{station} is not a tide station. Those are {listed(gauges, 9)}.")
    if datum is None:
        raise UnusableFileError("it does not say its datum. Add --datum mllw or --datum msl.")
    datums = catalog_table("tide_datums").to_pylist()
    above = {row["station_id"]: row["msl_above_mllw_m"] for row in datums}
    if datum == "msl" and station not in above:
        raise UnusableFileError(f"station {station} has no published MSL. Ask NOAA for MLLW.")
    return float(above[station]) if datum == "msl" else 0.0
