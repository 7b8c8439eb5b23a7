"""Bringing the bearings in a catalog folder into line with a coastline."""

import csv
from dataclasses import asdict
from pathlib import Path

import shapely

from surfcast.datagen.catalog.exposure import derive_exposure, land_around
from surfcast.errors import InputError

Row = dict[str, str]

BEARING_COLUMNS = ("shore_normal_deg", "window_from_deg", "window_to_deg")


def read_rows(path: Path, *needed: str) -> list[Row]:
    """A CSV file that has a spot, its bearings and the `needed` columns."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, restval="")
            for column in ("spot", *needed, *BEARING_COLUMNS):
                if column not in (reader.fieldnames or []):
                    raise InputError(f"{path} needs a column named {column}.")
            return list(reader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check --catalog.") from error


def write_rows(path: Path, rows: list[Row]) -> None:
    draft = path.with_suffix(".tmp")
    with draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    draft.replace(path)


def with_bearings(land: shapely.MultiPolygon, spots: list[Row], overrides: list[Row]) -> list[Row]:
    """The spots with derived bearings, except where a cell of `overrides` gives one."""
    given: dict[str, dict[str, int]] = {spot["spot"]: {} for spot in spots}
    for override in overrides:
        slug = override["spot"]
        cells = {column: override[column] for column in BEARING_COLUMNS if override[column]}
        if slug not in given:
            raise InputError(f"There is an override for {slug!r}, but no such spot. Remove it.")
        if not all(cell.isdecimal() and int(cell) < 360 for cell in cells.values()):
            raise InputError(f"The override for {slug} needs whole degrees from 0 to 359.")
        given[slug] |= {column: int(cell) for column, cell in cells.items()}
    return [spot | _bearings(land, spot, given[spot["spot"]]) for spot in spots]


def _bearings(land: shapely.MultiPolygon, spot: Row, given: dict[str, int]) -> Row:
    try:
        land_m = land_around(land, float(spot["lat"]), float(spot["lon"]))
        derived = derive_exposure(land_m, given.get("shore_normal_deg"))
    except (InputError, ValueError) as error:
        raise InputError(f"Cannot derive bearings for {spot['spot']}: {error}") from error
    return {column: str(degrees) for column, degrees in (asdict(derived) | given).items()}
