"""Series in NetCDF, laid out as a table whose headings are CF standard names."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources.parsed import ReadOptions, UnusableFileError, quoted
from surfcast.datagen.tables import typed
from surfcast.datagen.tables.columns import VALUE_ROLES
from surfcast.datagen.tables.sheets import Sheet, refuse_size
from surfcast.datagen.tables.vocabulary import meanings

_STATION_ATTRIBUTES = ("wmo_id", "wmo_platform_code", "platform_code", "station", "cdip_station_id")
_AXES = ("time", "valid_at", "lat", "lon", "station", "run_time")
_FLAG_WORDS = {"good_data": "good", "probably_good_data": "good", "bad_data": "bad"} | {
    "bad_data_that_are_potentially_correctable": "bad",
    "missing_value": "missing",
}


def claims(data: bytes) -> bool:
    return data.startswith((b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF"))


def _said(variable: Any, attribute: str) -> str:
    return str(getattr(variable, attribute, ""))


def _role(name: str) -> str:
    return meaning.role.lstrip("?") if (meaning := meanings().get(folded(name))) else ""


def _name(variable: Any) -> str:
    """Its own where that means what its standard name does, since it may mark the publisher."""
    standard = _said(variable, "standard_name")
    if _said(variable, "cf_role") == "timeseries_id":
        return "station"
    if variable.name == "station" and variable.group().get_variables_by_attributes(
        cf_role="timeseries_id"
    ):
        return "station index"
    if " since " in _said(variable, "units") and _role(standard) != "run_time":
        return "time" if standard in ("", "time") else standard
    is_alike = not standard or _role(standard) == _role(variable.name)
    return str(variable.name) if is_alike or _role(variable.name) == "flag" else standard


def _dimensions(variable: Any) -> tuple[str, ...]:
    """Without the one that spells out a text."""
    dimensions: tuple[str, ...] = variable.dimensions
    return dimensions[:-1] if variable.dtype == "S1" else dimensions


def _values(variable: Any) -> Any:
    import netCDF4

    values: Any = np.ma.asarray(variable[...])
    units = _said(variable, "units")
    if values.dtype == "S1":
        return netCDF4.chartostring(values.filled(b""))
    if values.dtype.kind not in "iuf":
        return np.asarray(values, str)
    numbers = values.astype(float).filled(np.nan)
    if " since " in units:
        calendar = _said(variable, "calendar") or "standard"
        dates = netCDF4.num2date(np.nan_to_num(numbers), units, calendar, False, True)
        seconds = (np.asarray(dates, "M8[ms]") + np.timedelta64(500, "ms")).astype("M8[s]")
        return np.where(np.isnan(numbers), "", np.datetime_as_string(seconds, timezone="UTC"))
    if words := _said(variable, "flag_meanings").lower().split():
        named = np.full(numbers.shape, "", object)
        for value, word in zip(np.ravel(getattr(variable, "flag_values", ())), words, strict=False):
            named[numbers == value] = _FLAG_WORDS.get(word, word)
        return named.astype(str)
    # Single precision and packing leave tails such as 2.0999999.
    return numbers.round(5)


def _column(variable: Any, grid: dict[str, int]) -> pl.Series:
    own = _dimensions(variable)
    values = np.transpose(_values(variable), [own.index(it) for it in grid if it in own])
    values = values.reshape([size if it in own else 1 for it, size in grid.items()])
    return pl.Series(np.broadcast_to(values, tuple(grid.values())).ravel())


def _columns(file: Any) -> list[tuple[str, Callable[[], pl.Series]]]:
    variables = list(file.variables.values())
    by_role = {_role(_name(it)): it for it in reversed(variables)}
    main = next((by_role[it] for it in ("hs", "speed") if it in by_role), None)
    if main is None:
        raise UnusableFileError(
            "no variable has the standard name sea_surface_wave_significant_height or wind_speed."
        )
    grid = dict(zip(main.dimensions, main.shape, strict=True))
    refuse_size(count := math.prod(grid.values()), len(variables))
    single = {name for name, size in file.dimensions.items() if len(size) == 1}
    along = [it for it in variables if set(_dimensions(it)) <= grid.keys() | single]
    spanned = {name for it in along if _role(_name(it)) in _AXES for name in _dimensions(it)}
    if loose := [name for name in grid if name not in spanned | single]:
        raise UnusableFileError(
            f"{main.name} varies along {loose[0]}, which is no time, position or station. "
            "Save one slice of it."
        )
    grid |= dict.fromkeys(single, 1)
    flags = {
        name: f"{_name(it)}_qc"
        for it in along
        for name in _said(it, "ancillary_variables").split()
        if _role(_name(it)) in VALUE_ROLES and name in file.variables and _role(name) != "flag"
        if {"bad", "bad_data", "fail"} & {*_said(file[name], "flag_meanings").lower().split()}
    }
    columns: list[tuple[str, Callable[[], pl.Series]]] = []
    for it in variables:
        name, unit = flags.get(it.name, _name(it)), _said(it, "units")
        heading = f"{name} ({unit})" if unit and _role(name) in VALUE_ROLES else name
        # What lies along other dimensions is named as unread.
        columns.append(
            (heading if it in along else f"{it.name} series", partial(_column, it, grid))
        )
    station = next(filter(None, (_said(file, it).strip() for it in _STATION_ATTRIBUTES)), None)
    if station and "station" not in by_role:
        columns.append(("station", lambda: pl.Series([station]).new_from_index(0, count)))
    return columns


def as_sheet(data: bytes, options: ReadOptions) -> Sheet:
    try:
        import netCDF4
    except ImportError:
        raise UnusableFileError(
            "it is NetCDF, which needs an extra: pip install 'surfcast[netcdf]'."
        ) from None
    try:
        with netCDF4.Dataset("file", memory=data) as file:
            headings, readers = zip(*_columns(file), strict=True)
            return typed.from_columns(headings, lambda at: readers[at](), options, ["--netcdf"])
    except (OSError, RuntimeError) as error:
        raise UnusableFileError("it is truncated or damaged NetCDF. Download it again.") from error
    except (ValueError, OverflowError) as error:
        raise UnusableFileError(
            f"a variable cannot be read ({quoted(error)}). Save the series as CSV."
        ) from error
