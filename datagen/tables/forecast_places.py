"""The place that each forecast is for: a spot, a buoy or a shore, as place_sites names it."""

import re

import polars as pl

from surfcast.datagen.lookup import Catalog, Row, folded
from surfcast.datagen.sources import places
from surfcast.datagen.sources.parsed import FileRows, ReadOptions, UnusableFileError, quoted
from surfcast.datagen.tables.columns import Column
from surfcast.datagen.tables.sheets import Sheet, distinct, refuse_empty

_BUOY_KINDS = ("nearshore", "offshore")
_SHORE = re.compile("(.*?)(north|east|south|west)(?:facing)?(?:shores?)?(.*)")
_INITIALS = {"n": "north", "e": "east", "s": "south", "w": "west"}


def shore_name(shore: str, island: str | None = None) -> str:
    return f"{island} {shore} shore" if island else f"{shore} shore"


def _find_shore(text: str, catalog: Catalog) -> str | None:
    """For such as north, North Shore or Oʻahu north-facing shores."""
    if not (found := _SHORE.fullmatch(folded(text[:100]))):
        return None
    if not (island := found[1] + found[3]):
        return shore_name(found[2])
    return (known := catalog.find_island(island)) and shore_name(found[2], known)


def _find_buoy(text: str, catalog: Catalog) -> str | None:
    station = catalog.find_station(text, _BUOY_KINDS)
    is_buoy = station and catalog.station[station]["kind"] in _BUOY_KINDS
    return f"buoy {station}" if is_buoy else None


def _sites(place: str, catalog: Catalog) -> list[Row]:
    if place.startswith("buoy "):
        return [catalog.station[place.removeprefix("buoy ")]]
    return [
        spot
        for spot in catalog.spots
        if place
        in (spot["spot"], shore_name(spot["shore"]), shore_name(spot["shore"], spot["island"]))
    ]


def time_zone_of(place: str, catalog: Catalog) -> str | None:
    """That of the place's region. A shore with no spots has its island's."""
    sites = _sites(place, catalog)
    sites = sites or [spot for spot in catalog.spots if place.startswith(f"{spot['island']} ")]
    zones = {(region := catalog.region_of(site)) and region["time_zone"] for site in sites}
    return str(zone) if len(zones) == 1 and (zone := zones.pop()) else None


def _add_found(rows: FileRows, cells: pl.Series, found: dict[str, str | None], fix: str) -> None:
    for text, place in found.items():
        if place is None:
            line = rows.frame["line"].filter(cells == text)[0]
            raise UnusableFileError(f"{quoted(text)} {fix}", line)
    rows.frame = rows.frame.with_columns(place=cells.replace_strict(found))


def _cells(rows: FileRows, column: Column) -> pl.Series:
    cells = rows.frame[column.key].cast(pl.String)
    refuse_empty(cells, rows.frame["line"], column.heading, "remove the row")
    return cells


def _add_buoys(rows: FileRows, cells: pl.Series, catalog: Catalog) -> None:
    found = {text: _find_buoy(text, catalog) for text in cells.unique(maintain_order=True)}
    fix = "is not a buoy in the catalog. Correct it, or add it with `surfcast catalog add`."
    unknown = next((text for text, buoy in found.items() if not buoy), "")
    _add_found(rows, cells, found, fix + places.suggest_station(unknown, catalog))


def _add_shores(sheet: Sheet, column: Column, catalog: Catalog) -> list[Column]:
    rows = sheet.rows
    islands = [other for other in sheet.columns if other.words == ("island",)][:1]
    sheet.load([column, *islands])
    cells = _cells(rows, column).str.to_lowercase().replace(_INITIALS)
    for island in islands:
        cells = _cells(rows, island) + " " + cells
    found = {text: _find_shore(text, catalog) for text in cells.unique(maintain_order=True)}
    fix = "is not a shore of an island in the catalog. Write it like north or Oahu north."
    _add_found(rows, cells, found, fix)
    for place in sorted(set(filter(None, found.values()))):
        sites = _sites(place, catalog)
        if len({(region := catalog.region_of(site)) and region["region"] for site in sites}) > 1:
            raise sheet.refusal(
                column,
                f"has the {place} of several regions. Add an island column.",
            )
        if len({site["island"] for site in sites}) > 1:
            rows.notes.append("A shore with no island stands for that shore of every island.")
        if not sites:
            rows.notes.append(f"No spot is on the {place}, so nothing verifies it yet.")
    return [column, *islands]


def add_places(
    sheet: Sheet, spot: Column | None, station: Column | None, options: ReadOptions
) -> list[Column] | None:
    """Add `place` to the rows, and return the columns that gave it, or None if nothing does.

    A spot comes before a buoy and a buoy before a shore, since the wider one only describes it.
    """
    rows, catalog = sheet.rows, options.catalog
    if options.station and not station:
        if options.spot or spot:
            raise UnusableFileError("it is for a spot, and --station names a buoy. Give only one.")
        _add_buoys(rows, pl.repeat(options.station, rows.frame.height, eager=True), catalog)
        return []
    # A column such as `location` may hold buoys or shores, if it holds no spot.
    names = distinct(rows.frame, spot) if spot and not options.spot else []
    if spot and names and not any(map(catalog.find_spot, names)):
        if "spot" not in spot.words and all(_find_buoy(name, catalog) for name in names):
            _add_buoys(rows, _cells(rows, spot), catalog)
            return [spot]
        if all(_find_shore(name, catalog) for name in names):
            return _add_shores(sheet, spot, catalog)
    if spot or options.spot:
        places.add_spots(rows, spot, options)
        # Left out, they would be hours that it was never held to.
        if rows.dropped["uncatalogued spot"]:
            raise UnusableFileError(f"{rows.notes[0]} Correct it, or use `surfcast catalog add`.")
        rows.frame = rows.frame.rename({"spot": "place"})
        return [spot] if spot else []
    if station:
        _add_buoys(rows, _cells(rows, station), catalog)
        if options.station and (rows.frame["place"] != f"buoy {options.station}").any():
            raise UnusableFileError("it has rows for other buoys. Leave out --station.")
        return [station]
    for column in sheet.columns:
        if column.words in (("shore",), ("shores",), ("facing",)):
            return _add_shores(sheet, column, catalog)
    return None
