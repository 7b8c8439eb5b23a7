"""The catalog id of each row, from a column, an option, a position or the file's name."""

from collections.abc import Callable

import polars as pl

from surfcast.datagen.sources import places
from surfcast.datagen.sources.parsed import ReadOptions, Rows, UnusableFileError, listed, quoted
from surfcast.datagen.tables.columns import Column


def _from_column(
    rows: Rows,
    column: Column,
    name: str,
    find: Callable[[str], str | None],
    option: str | None,
    suggest: Callable[[str], str] = lambda given: "",
) -> None:
    """Rows with an unknown id are dropped. The option fills blanks, or renames a lone unknown."""
    noun = name.removesuffix("_id")
    cells = rows.frame[column.key].cast(pl.String)
    if cells.has_nulls() and not option:
        raise UnusableFileError(
            f"{quoted(column.heading)} is empty. Fill it in, or add --{noun}.",
            rows.frame["line"].filter(cells.is_null())[0],
        )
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


def add_stations(rows: Rows, column: Column | None, file_name: str, options: ReadOptions) -> None:
    if column is None:
        station = places.station_of_file(file_name, options)
        rows.frame = rows.frame.with_columns(station_id=pl.lit(station))
    else:
        option = places.station_of_file(file_name, options) if options.station else None
        _from_column(rows, column, "station_id", places.find_station, option)


def add_spots(rows: Rows, column: Column | None, options: ReadOptions) -> None:
    option = places.named_spot(options.spot) if options.spot else None
    if column:
        _from_column(rows, column, "spot", places.find_spot, option, places.suggest_spot)
    elif option:
        rows.frame = rows.frame.with_columns(spot=pl.lit(option))
    else:
        raise UnusableFileError("it has surf heights and no spot column. Add --spot NAME.")


def add_points(rows: Rows, column: Column | None, options: ReadOptions) -> None:
    """Without a column, from `lat` and `lon`: of a grid's cells, a point takes the nearest."""
    if column:
        option = places.named_point(options.point) if options.point else None
        _from_column(rows, column, "point_id", places.find_point, option)
        return
    if not {"lat", "lon"} <= set(rows.frame.columns):
        point = places.point_of_file(options, None, None)
        rows.frame = rows.frame.with_columns(point_id=pl.lit(point))
        return
    positions = rows.frame.select("lat", "lon").drop_nulls().unique(maintain_order=True).rows()
    nearest = places.nearest_positions(positions, options)
    cells = pl.DataFrame(
        [(point, *position) for point, position in nearest.items()],
        ["point_id", "lat", "lon"],
        orient="row",
    )
    rows.frame = rows.frame.join(cells, on=["lat", "lon"], how="left", maintain_order="left")
    rows.drop("not at a guidance point", pl.col("point_id").is_null())
