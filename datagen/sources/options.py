"""Checking a caller's options once, before any file is read."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

import polars as pl

from surfcast.datagen.sources import places
from surfcast.datagen.sources.parsed import ReadOptions, UnusableFileError, quoted
from surfcast.datagen.tables.times import clock_and_zone, find_zone, read_times
from surfcast.datagen.tables.vocabulary import spellings
from surfcast.errors import InputError

# A mapping, or texts such as OLD=NEW as on the command line.
Pairs = Mapping[str, Any] | Iterable[str]

_CHOICES = {
    "date_order": ("dmy", "mdy", "ymd"),
    "scale": ("face", "hawaiian"),
    "units": ("m", "ft"),
    "wind_units": ("m/s", "kt", "mph", "km/h"),
    "datum": ("mllw", "msl"),
}


def _pairs(given: Pairs | None, usage: str) -> tuple[tuple[str, str], ...]:
    pairs = []
    if isinstance(given, Mapping):
        for name, value in given.items():
            values = value if isinstance(value, list | tuple) else [value]
            pairs += [(str(name), "" if choice is None else str(choice)) for choice in values]
        return tuple(pairs)
    for text in [given] if isinstance(given, str) else given or ():
        # A heading such as Thgt[unit="meters"] has an equals sign of its own.
        if not (found := re.fullmatch(r"((?:\[[^\]]*\]|[^=\[]|\[(?![^\]]*\]))*)=(.*)", text)):
            raise InputError(f"Write {usage}, not {quoted(text)}.")
        pairs.append((found[1].strip(), found[2].strip()))
    return tuple(pairs)


def checked_options(available_at: datetime | str | None = None, **given: Any) -> ReadOptions:
    """Options with catalog ids and plain spellings. Raises InputError for a bad one."""
    for name, choices in _CHOICES.items():
        if given.get(name) is not None:
            given[name] = str(given[name]).lower()
            if given[name] not in choices:
                raise InputError(f"--{name.replace('_', '-')} must be one of {', '.join(choices)}.")
    if unit := given.get("lead_units"):
        given["lead_units"] = spellings("duration").get(str(unit).lower())
        if not given["lead_units"]:
            units = dict.fromkeys(spellings("duration").values())
            raise InputError(f"--lead-units must be one of {', '.join(units)}.")
    given["columns"] = _pairs(given.get("columns"), "--column OLD=NEW")
    given["where"] = _pairs(given.get("where"), "--where COLUMN=VALUE")
    given["station"] = given.get("station") and str(given["station"])
    options = ReadOptions(**given)
    if options.timezone and not find_zone(options.timezone):
        raise InputError(
            f"There is no time zone {options.timezone!r}. "
            "Use UTC, HST, an offset such as -10:00 or a name such as America/Los_Angeles."
        )
    if options.time_of_day:
        reading = clock_and_zone(options.time_of_day)
        if reading is None or reading[1] is not None:
            raise InputError("--time-of-day must be a clock time with no zone, such as 09:00.")
    readers: dict[str, Callable[[str], Any]] = {
        "station": lambda text: places.station_of_file("", options),
        "spot": lambda text: places.named_spot(text, options),
        "point": lambda text: places.named_point(text, options),
        "available_at": lambda text: read_times(pl.Series([text]), pl.Series([0]), options)[0],
    }
    for name, read in readers.items():
        value = available_at if name == "available_at" else given.get(name)
        if value:
            try:
                options = replace(options, **{name: read(str(value))})
            except UnusableFileError as error:
                raise InputError(f"--{name.replace('_', '-')}: {error}") from None
    return options
