"""The station, spot or guidance point of each row, from a column, an option or a position.

A station may be given by its id, by CDIP's number (106) or by its name (Waimea Bay), and is stored
under its id in the catalog. Rows for a place that the catalog lacks are left out and named.
"""

import math
from collections.abc import Callable
from functools import partial
from pathlib import PurePath

import polars as pl

from surfcast.datagen.catalog_files import catalog_table
from surfcast.datagen.lookup import Catalog, distance_km, folded, ids_in, nearest
from surfcast.datagen.sources.parsed import FileRows, ReadOptions, UnusableFileError, listed
from surfcast.datagen.tables.columns import Column
from surfcast.datagen.tables.sheets import refuse_empty
from surfcast.errors import did_you_mean
from surfcast.schemas import measurements

# Grids snap a request to their nearest wet cell, and the coarsest is half a degree.
MAX_POINT_DISTANCE_KM = 45.0
# A moored buoy swings by hundreds of metres, and is sometimes laid again a few km away.
MAX_STATION_DISTANCE_KM = 25.0
# NDBC has moved offshore buoys further: 51001 by 120 km, and 51101 by 107 km.
MAX_OFFSHORE_DISTANCE_KM = 150.0
# For each table: the kinds of station that a name may mean, and the spots' column that reads one.
_STATIONS = {
    "buoys": (("nearshore", "offshore"), "buoy_id"),
    "winds": (("wind",), "wind_station_id"),
    "tides": (("tide",), "tide_station_id"),
}
_SAME_SITE_KM = 2.0


def stations_in_name(file_name: str, options: ReadOptions) -> list[str]:
    return options.catalog.stations_in(PurePath(file_name).name)


def uncatalogued(station: str) -> str:
    return (
        f"station {station[:40]} is not in the catalog. Add it with `surfcast catalog add`, or "
        'find its id with `surfcast sql "from stations"`.'
    )


def suggest_station(given: str, catalog: Catalog) -> str:
    """A question that offers the stations whose names hold the text, if there are any."""
    part = folded(given).removesuffix("buoy")
    alike = [
        f"{station['station_id']} ({station['name']})"
        for station in catalog.stations
        if len(part) > 2 and part in folded(station["name"])
    ]
    return f" Did you mean {' or '.join(alike[:3])}?" if alike else ""


def station_of_file(file_name: str, options: ReadOptions) -> str:
    """The station of a file that does not give one inside."""
    if options.station:
        if station := options.catalog.find_station(options.station):
            return station
        hint = suggest_station(options.station, options.catalog)
        raise UnusableFileError(uncatalogued(options.station) + hint)
    stations = stations_in_name(file_name, options)
    if len(stations) == 1:
        return stations[0]
    if not stations and (unknown := ids_in(PurePath(file_name).name)):
        raise UnusableFileError(
            f"{uncatalogued(unknown[0])} If the file is misnamed, add --station ID."
        )
    raise UnusableFileError("its name does not say which station it is from. Add --station ID.")


def drop_rows_far_from_station(rows: FileRows, catalog: Catalog) -> None:
    """Leave out each row whose own `lat` and `lon` are not at its `station_id`.

    Raises UnusableFileError if that leaves no row.
    """
    if not {"lat", "lon"} <= set(rows.frame.columns):
        return
    lat, lon = pl.col("lat"), pl.col("lon")
    # A receiver with no fix reports 0, 0 or a mark such as -999, and that is no position.
    has_position = (lat.abs() <= 90) & (lon.abs() <= 360) & ((lat != 0) | (lon != 0))
    places = rows.frame.filter(has_position).unique(
        ["station_id", "lat", "lon"], keep="first", maintain_order=True
    )
    far = []
    for station_id, own_lat, own_lon, line in places.select("station_id", lat, lon, "line").rows():
        station = catalog.station[station_id]
        is_offshore = station["kind"] == "offshore"
        limit_km = MAX_OFFSHORE_DISTANCE_KM if is_offshore else MAX_STATION_DISTANCE_KM
        if (away_km := distance_km(station, own_lat, own_lon)) > limit_km:
            far.append((station_id, own_lat, own_lon, line, away_km))
    if not far:
        return
    station_id, first_lat, first_lon, line, away_km = far[0]
    where = f"({first_lat:g}, {first_lon:g}) is {away_km:,.0f} km from station {station_id}"
    far_places = pl.DataFrame([row[:3] for row in far], ["station_id", "lat", "lon"], orient="row")
    kept = rows.frame.join(far_places, on=far_places.columns, how="anti", maintain_order="left")
    if kept.is_empty():
        raise UnusableFileError(
            f"its position {where}, so it is not that station's record. Correct the position or "
            "the station, or add its own station with `surfcast catalog add`.",
            line,
        )
    rows.dropped["far from its station"] += rows.frame.height - kept.height
    rows.frame = kept
    rows.notes.append(f"Rows far from their station are left out: on line {line}, {where}.")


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
    positions = [position for position in positions if all(map(math.isfinite, position))]
    if not positions:
        raise UnusableFileError("it does not say which guidance point it is for. Add --point ID.")
    chosen = named_point(options.point, options) if options.point else None
    points = [
        point for point in options.catalog.guidance_points if chosen in (None, point["point_id"])
    ]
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
            f"({positions[0][0]:g}, {positions[0][1]:g}). Add --point ID to use it for a guidance "
            "point anyway, or --station ID if a buoy measured it."
        )
    return nearest


def mllw_offset_m(station: str, datum: str | None, options: ReadOptions) -> float:
    """What to add to a tide station's heights on `datum` to put them above MLLW."""
    gauges = [gauge["station_id"] for gauge in options.catalog.stations_of("tide")]
    if station not in gauges:
        raise UnusableFileError(f"{station} is not a tide station. Use one of {listed(gauges, 9)}.")
    if datum is None:
        raise UnusableFileError("it does not say its datum. Add --datum mllw or --datum msl.")
    datums = catalog_table("tide_datums").to_pylist()
    above = {row["station_id"]: row["msl_above_mllw_m"] for row in datums}
    if datum == "msl" and station not in above:
        raise UnusableFileError(
            f"station {station} has no published MSL (mean sea level). Download its tides on the "
            "datum MLLW, and add --datum mllw."
        )
    return float(above[station]) if datum == "msl" else 0.0


def _from_column(
    rows: FileRows,
    column: Column,
    name: str,
    find: Callable[[str], str | None],
    option: str | None,
    suggest: Callable[[str], str] = lambda given: "",
) -> None:
    """Rows with an unknown id are dropped. The option fills blanks, or renames a lone unknown."""
    noun = name.removesuffix("_id")
    cells = rows.frame[column.key].cast(pl.String)
    if not option:
        refuse_empty(cells, rows.frame["line"], column.heading, f"add --{noun}")
    ids = {given: find(given) for given in cells.drop_nulls().unique(maintain_order=True)}
    if option and list(ids.values()) == [None]:
        ids = dict.fromkeys(ids, option)
    elif option and ids and option not in ids.values():
        raise UnusableFileError(
            f"it has rows for {listed(list(ids))}, not {option}. Leave out --{noun}."
        )
    found = cells.replace_strict(ids, default=option, return_dtype=pl.String)
    rows.frame = rows.frame.with_columns(found.alias(name))
    if unknown := [given for given, id in ids.items() if id is None]:
        line = rows.frame["line"].filter(cells == unknown[0])[0]
        rows.notes.insert(
            0, f"Not in the catalog: {listed(unknown)} (from line {line}).{suggest(unknown[0])}"
        )
        rows.drop(f"uncatalogued {noun}", pl.col(name).is_null())


def add_stations(
    rows: FileRows, column: Column | None, table: str, file_name: str, options: ReadOptions
) -> None:
    if column is None:
        station = station_of_file(file_name, options)
        rows.frame = rows.frame.with_columns(station_id=pl.lit(station))
    else:
        option = station_of_file(file_name, options) if options.station else None
        find = partial(options.catalog.find_station, kinds=_STATIONS[table][0])
        suggest = partial(suggest_station, catalog=options.catalog)
        _from_column(rows, column, "station_id", find, option, suggest)


def _wind_station_at(station: str, catalog: Catalog) -> str:
    """NOAA gives a harbour's wind under the number of its tide gauge."""
    gauge = catalog.station[station]
    beside = nearest(catalog.stations_of("wind"), gauge)
    is_same_site = distance_km(beside, gauge["lat"], gauge["lon"]) <= _SAME_SITE_KM
    return str(beside["station_id"]) if gauge["kind"] == "tide" and is_same_site else station


def check_stations(rows: FileRows, table: str, catalog: Catalog) -> None:
    """Settles the table's own `station_id`, and remarks on stations that no spot reads."""
    values = [
        name for name in rows.frame.columns if name.removeprefix(f"{table}.") in measurements(table)
    ]
    valued = rows.frame.filter(pl.any_horizontal(False, pl.col(values).is_not_null()))
    read = {spot[_STATIONS[table][1]] for spot in catalog.spots}
    read |= {point["hindsight_buoy_id"] for point in catalog.guidance_points if table == "buoys"}
    moved = {}
    for given in valued["station_id"].unique(maintain_order=True):
        station = _wind_station_at(given, catalog) if table == "winds" else given
        if station != given:
            moved[given] = station
            rows.notes.append(f"Wind at the tide gauge {given} is stored under {station}.")
        if station not in read:
            rows.notes.append(f"No spot reads the {table} of {station}, so no score will use them.")
    own_ids = pl.col("station_id").replace(moved).alias(f"{table}.station_id")
    rows.frame = rows.frame.with_columns(own_ids) if moved else rows.frame


def _note_aliases(rows: FileRows, column: Column) -> None:
    """Say which spot a name became, unless it is only another spelling of the spot's id."""
    read = rows.frame.select(column.key, "spot").drop_nulls().unique(maintain_order=True).rows()
    aliases = [f"{given} as {spot}" for given, spot in read if folded(str(given)) != folded(spot)]
    if aliases:
        rows.notes.append(f"Spots are stored under their ids: {listed(aliases, 12)}.")


def add_spots(rows: FileRows, column: Column | None, options: ReadOptions) -> None:
    option = named_spot(options.spot, options) if options.spot else None
    if column:
        suggest = partial(suggest_spot, options=options)
        _from_column(rows, column, "spot", options.catalog.find_spot, option, suggest)
        _note_aliases(rows, column)
    elif option:
        rows.frame = rows.frame.with_columns(spot=pl.lit(option))
    else:
        raise UnusableFileError(
            "it has surf heights and no spot column. Name one with --column OLD=spot, or if every "
            "row is for one spot, add --spot NAME."
        )


def add_points(rows: FileRows, column: Column | None, options: ReadOptions) -> None:
    """Without a column, from `lat` and `lon`: of a grid's cells, a point takes the nearest."""
    option = named_point(options.point, options) if options.point else None
    if column:
        _from_column(rows, column, "point_id", options.catalog.find_point, option)
        return
    positions = []
    if {"lat", "lon"} <= set(rows.frame.columns):
        positions = rows.frame.select("lat", "lon").drop_nulls().unique(maintain_order=True).rows()
    if option and not positions:
        rows.frame = rows.frame.with_columns(point_id=pl.lit(option))
        return
    chosen = nearest_positions(positions, options)
    cells = pl.DataFrame(
        [(point, *position) for point, position in chosen.items()],
        ["point_id", "lat", "lon"],
        orient="row",
    )
    rows.frame = rows.frame.join(cells, on=["lat", "lon"], how="left", maintain_order="left")
    rows.drop("not at a guidance point", pl.col("point_id").is_null())
