"""What a file's rows are: a station's measurements, a model's guidance, or a forecast to score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
import xarray as xr

from surfcast.datagen.lookup import distance_km
from surfcast.datagen.sources import pacioos, places
from surfcast.datagen.sources.cf import names
from surfcast.datagen.sources.cf.decode import attribute
from surfcast.datagen.sources.cf.series import FileVariables
from surfcast.datagen.sources.parsed import Parsed, ReadOptions, UnusableFileError
from surfcast.datagen.tables import read
from surfcast.datagen.tables.sheets import Sheet, from_columns
from surfcast.datagen.tables.vocabulary import measurements_in, publisher_of

# These change what a row means, and the table reader judges them as it does a table's columns.
_SORTS = ("quantile", "statistic")
# A series this near a buoy could be the buoy's own.
_AT_A_BUOY_KM = 2.0


def _sheet(
    series: FileVariables, table: pl.DataFrame, options: ReadOptions, marks: list[str]
) -> Sheet:
    sheet = from_columns(table.columns, table.to_series, options, [*marks, "--netcdf"])
    sheet.rows.note_unread(series.unread())
    return sheet


def _applied(options: ReadOptions) -> ReadOptions:
    """The options that are left once the variables have been picked and named."""
    return replace(options, columns=(), where=(), lead_units=None)


def _labels(series: FileVariables, roles: Sequence[str]) -> dict[str, xr.Variable]:
    return {role: series.texts(axis) for role in roles if (axis := series.axis(role))}


def _times(series: FileVariables, heading: str) -> dict[str, xr.Variable]:
    """Each value's own time under `heading`, with its publication and its run's start if given."""
    own_time, started = series.times()
    times = {heading: own_time}
    for role in ("issue_time", "available_at"):
        if axis := series.axis(role):
            times[role] = series.instants(axis)
    if started is not None:
        times["init_time"] = started
    return times


def _position(series: FileVariables) -> dict[str, xr.Variable]:
    """From variables, or else from the bounds in the file's attributes if they are one place."""
    lat, lon = series.axis("lat"), series.axis("lon")
    if lat and lon:
        return {"lat": series.numbers(lat), "lon": series.numbers(lon)}
    position = {}
    for name in ("lat", "lon"):
        ends = [attribute(series.dataset, f"geospatial_{name}_{end}") for end in ("min", "max")]
        low, high = pl.Series(ends).cast(pl.Float64, strict=False)
        if low is None or high is None or abs(high - low) > 0.1:
            return {}
        position[name] = xr.Variable((), (low + high) / 2)
    return position


def _is_numbering(ids: xr.Variable) -> bool:
    """Whether they only count the stations from 0 or 1. Some would pass for CDIP's numbers."""
    distinct = set(np.unique(ids.values))
    return distinct <= set(map(str, range(len(distinct) + 1)))


def _stations(series: FileVariables, options: ReadOptions) -> xr.Variable | None:
    """Of the ids and names that the file gives its stations, the first that the catalog knows."""
    given = [series.texts(axis) for axis in series.axes("station") + series.axes("spot")]
    attributes = {name.casefold().replace("_", ""): name for name in series.dataset.attrs}
    if all(ids.size == 1 for ids in given):
        for name, role in names.known("name").items():
            if role == "station" and name in attributes:
                text = attribute(series.dataset, attributes[name])
                given.append(xr.Variable((), np.array(text)))

    def catalogued(ids: xr.Variable) -> int:
        return sum(bool(options.catalog.find_station(str(text))) for text in np.unique(ids.values))

    given = [ids for ids in given if (ids != "").any() and not _is_numbering(ids)]
    return max(given, key=lambda ids: (ids.size > 1, catalogued(ids)), default=None)


def _origin(series: FileVariables, file_name: str) -> tuple[str, str]:
    """`model`, `measured` or nothing, and what shows that it is a model's."""
    if axis := series.axis("lead", "run_time", "issue_time", "valid_at", "member", "quantile"):
        return "model", f"{axis.name} marks a forecast"
    if names.origin_in(series.time.name) == "model" and not series.time.is_renamed:
        return "model", f"{series.time.name} marks a forecast"
    for dimension in map(str, series[series.main].dims):
        if names.describe(dimension, xr.Variable((), 0), ReadOptions()).role in ("lead", "member"):
            return "model", f"{dimension} marks a forecast"
    if series.is_grid:
        return "model", "it is a grid"
    for axis in series.axes("model", "author", "kind"):
        for text in np.unique(series.texts(axis).values):
            if names.origin_in(text) == "model":
                return "model", f"{axis.name} is {text[:60]}"
    return names.described_origin(series.dataset, series.main.name, file_name)


def _is_at_a_buoy(position: dict[str, xr.Variable], options: ReadOptions) -> bool:
    lat, lon = (float(position[name].median()) for name in ("lat", "lon"))
    buoys = options.catalog.stations_of("nearshore", "offshore")
    return any(distance_km(buoy, lat, lon) <= _AT_A_BUOY_KM for buoy in buoys)


def _observations(
    series: FileVariables, stations: xr.Variable, file_name: str, options: ReadOptions
) -> Parsed:
    times = _times(series, "time")
    position = _position(series)
    for axis in position.values():
        for dimension in set(axis.squeeze().dims) - {*times["time"].dims, *stations.dims}:
            raise series.several(dimension)
    labels = {"station": stations} | position | _labels(series, _SORTS)
    table = series.table(times, labels, measurements_in("buoys", "winds"))
    is_publishers = publisher_of([series.main.name]).tables != "guidance"
    sheet = _sheet(series, table, options, [series.main.name] if is_publishers else [])
    return read.parse(sheet, file_name, options)


def _is_one_run(series: FileVariables, table: pl.DataFrame, options: ReadOptions) -> bool:
    """Whether the rows are one forecast. An analysis or a series of several runs' hours is not."""
    hours = table.select("init_time", "valid_at").drop_nulls().unique()
    if hours.is_empty():
        return False
    if hours["valid_at"].is_duplicated().any():
        raise series.several((series.run or series.axis("lead") or series.time).name)
    last_start = hours["init_time"].sort()[-1]
    if options.available_at and options.available_at < last_start:
        raise UnusableFileError(
            f"it has a run that starts at {last_start:%Y-%m-%d %H:%M} UTC, which is after "
            "--available-at. Correct the option, or leave it out for a series of several runs."
        )
    return hours["init_time"].n_unique() == 1 and (hours["valid_at"] > last_start).any()


def _guidance(series: FileVariables, file_name: str, options: ReadOptions) -> Parsed:
    if series.main.role == "speed":
        raise UnusableFileError(
            "it is a model's wind, and guidance is waves alone. Download the model's waves."
        )
    times = _times(series, "valid_at")
    labels = _position(series) | _labels(series, ("point", *_SORTS))
    table = series.table(times, labels, measurements_in("guidance"))
    if "init_time" in times:
        is_published = "issue_time" in times or "available_at" in times
        if not is_published and _is_one_run(series, table, options) and not options.available_at:
            raise UnusableFileError(
                "it is one model run, and does not say when the run was published. Add "
                "--available-at TIME."
            )
        table = table.drop("init_time")
    is_publishers = "guidance" in publisher_of([series.main.name]).tables
    sheet = _sheet(series, table, options, [series.main.name] if is_publishers else [])
    if sheet.publisher.format == "pacioos-erddap":
        return pacioos.parse(sheet, file_name, options)
    return read.parse(sheet, file_name, options)


def parse(dataset: xr.Dataset, file_name: str, options: ReadOptions) -> Parsed:
    """A file's rows for the archive. A model's output is guidance, whatever station it names."""
    if refusal := publisher_of(list(map(str, dataset.variables))).refusal:
        raise UnusableFileError(refusal)
    series = FileVariables(dataset, options, "model" if options.point else "measured")
    options = _applied(options)
    origin, cause = _origin(series, file_name)
    if publisher_of([series.main.name]).tables == "guidance":
        origin, cause = "model", f"{series.main.name} is a model's variable"
    if origin == "model" and options.station:
        raise UnusableFileError(
            f"it is a model's output ({cause}), which is never stored as a station's record. "
            "Leave out --station to store it as guidance, or score it with `surfcast score`."
        )
    if origin == "model" or options.point:
        return _guidance(series, file_name, options)
    stations = _stations(series, options)
    if stations is None:
        is_named = options.station or places.stations_in_name(file_name, options)
        if not (is_named or origin == "measured" or series.main.role == "speed"):
            position = _position(series)
            if series.axis("point") or (position and not _is_at_a_buoy(position, options)):
                return _guidance(series, file_name, options)
            raise UnusableFileError(
                "it does not say whether it was measured or comes from a model. Add --station ID "
                "for a buoy's record, or --point ID for guidance."
            )
        stations = xr.Variable((), np.array(places.station_of_file(file_name, options)))
    return _observations(series, stations, file_name, options)


def forecast_sheet(dataset: xr.Dataset, options: ReadOptions) -> Sheet:
    """A file's rows as a table of forecasts."""
    series = FileVariables(dataset, options, "model")
    times = _times(series, "valid_at")
    labels = _labels(series, ("spot", "model", *_SORTS))
    if "spot" not in labels and not options.spot and (station := series.axis("station")):
        labels["spot"] = series.texts(station)
    table = series.table(times, labels, measurements_in("forecasts"))
    return _sheet(series, table, _applied(options), [])
