"""Open-Meteo's marine replies: parallel hourly arrays for one or several positions."""

from dataclasses import replace
from typing import Any

import polars as pl

from surfcast.datagen.sources import places
from surfcast.datagen.sources.parsed import (
    NoRowsError,
    Parsed,
    ReadOptions,
    Rows,
    UnusableFileError,
    quoted,
)
from surfcast.datagen.tables.numbers import find_unit, read_numbers
from surfcast.datagen.tables.times import read_times

# wave_period is a mean period, which is shorter than the peak one, so it is never taken.
_VARIABLES = {
    f"{theirs}wave_{name}": (ours + column, quantity)
    for theirs, ours in (("", ""), ("swell_", "swell_"), ("wind_", "wind_sea_"))
    for name, column, quantity in (
        ("height", "hs_m", "height"),
        ("peak_period", "tp_s", "period"),
        ("direction", "dir_deg", "direction"),
    )
}


def claims(reply: Any) -> bool:
    first = reply[0] if isinstance(reply, list) and reply else reply
    return isinstance(first, dict) and bool(
        first.keys() & {"hourly", "reason", "generationtime_ms"}
    )


def _series(reply: dict[str, Any], options: ReadOptions) -> pl.DataFrame:
    hourly, units = reply.get("hourly") or {}, reply.get("hourly_units", {})
    if "wave_height" not in hourly:
        raise UnusableFileError("it has no hourly wave_height. Ask Open-Meteo for that variable.")

    def cells(name: str) -> pl.Series:
        if len(hourly[name]) != len(hourly["time"]):
            raise UnusableFileError(f"{name} and time differ in length. Download it again.")
        return pl.Series([None if it is None else str(it) for it in hourly[name]], dtype=pl.String)

    unnumbered = pl.Series([0] * len(hourly["time"]))
    if "utc_offset_seconds" in reply:
        minutes = round(reply["utc_offset_seconds"] / 60)
        offset = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
        options = replace(options, timezone=offset)
    columns = {"valid_at": read_times(cells("time"), unnumbered, options)}
    for name, (column, quantity) in _VARIABLES.items():
        if name in hourly:
            unit = find_unit(units.get(name, "m")) if quantity == "height" else None
            columns[column] = read_numbers(cells(name), unnumbered, name, quantity, unit)
    point = places.point_of_file(options, reply.get("latitude"), reply.get("longitude"))
    return pl.DataFrame(columns).with_columns(point_id=pl.lit(point))


def parse(reply: Any, file_name: str, options: ReadOptions) -> Parsed:
    if isinstance(reply, dict) and "reason" in reply:
        kind = NoRowsError if "No data" in str(reply["reason"]) else UnusableFileError
        raise kind(f"it is an error reply from Open-Meteo: {quoted(reply['reason'])}.")
    replies = reply if isinstance(reply, list) else [reply]
    if len(replies) > 1 and options.point:
        raise UnusableFileError(f"it has {len(replies)} positions. Leave out --point.")
    frame = pl.concat([_series(each, options) for each in replies], how="diagonal")
    rows = Rows(
        frame.with_columns(available_at=options.available_at_literal()).with_row_index("line")
    )
    rows.drop("no time", pl.col("valid_at").is_null())
    if rows.read and not {"tp_s", "dir_deg"} <= set(frame.columns):
        rows.notes.append("A grade also needs wave_peak_period and wave_direction.")
    return rows.finish("open-meteo", "guidance")
