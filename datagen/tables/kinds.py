"""Which of the archive's tables a sheet's rows belong in, and whether they belong in any."""

from datetime import UTC, datetime, timedelta

import polars as pl

from surfcast.datagen.sources import places
from surfcast.datagen.sources.parsed import ReadOptions, Rows, UnusableFileError, listed, quoted
from surfcast.datagen.tables.sheets import Sheet

_WAVE_ROLES = {"hs", "tp", "period", "peak_dir", "wave_dir"}
_FORECASTS_GO = "Forecasts are scored with `surfcast score`, and never ingested."
# Clocks disagree, and a time may be rounded.
_SLACK = timedelta(hours=1)


def _is_from_buoys(sheet: Sheet, file_name: str, options: ReadOptions) -> bool:
    """Whether the stations are wave buoys, which decides what a bare "height" is."""
    catalog = options.catalog
    given = [options.station or "", *places.stations_in_name(file_name, options)]
    for column in sheet.columns:
        if column.role == "station":
            given.extend(sheet.rows.frame[column.key].cast(pl.String).drop_nulls().unique())
    kinds = {catalog.station[it]["kind"] for it in map(catalog.find_station, given) if it}
    return "tide" not in kinds and bool(kinds & {"nearshore", "offshore"})


def _by_columns(sheet: Sheet, file_name: str, options: ReadOptions) -> tuple[str, ...]:
    roles = {column.role for column in sheet.columns}
    names_station = "station" in roles or options.station
    has_spot = ("spot" in roles and not names_station) or options.spot
    has_waves = bool(roles & _WAVE_ROLES)
    if stated := sheet.publisher.tables:
        if not stated.startswith("?"):
            return tuple(stated.split("+"))
        if has_waves and (options.point or not names_station):
            return (stated[1:],)
    if roles & {"low", "high", "surf"} and (has_spot or not roles & {"hs", "tide", "speed"}):
        return ("surf_reports",)
    is_plain_height = any(it.name in ("height", "waveheight") for it in sheet.columns)
    if has_spot and is_plain_height and not roles & {"station", "point"}:
        return ("surf_reports",)
    if "point" in roles or (has_waves and (options.point or "valid_at" in roles)):
        return ("guidance",)
    if not has_waves and "speed" not in roles and roles & {"tide", "height"}:
        is_waves = "tide" not in roles and _is_from_buoys(sheet, file_name, options)
        return ("buoys",) if is_waves else ("tides",)
    if tables := ("buoys",) * has_waves + ("winds",) * ("speed" in roles):
        return tables
    raise UnusableFileError(
        f"none of its columns ({listed([it.heading for it in sheet.columns], 8)}) is a "
        "measurement. Name one hs_m, speed_ms, low_ft and high_ft, or height_m.",
        sheet.header_line,
    )


def which_tables(sheet: Sheet, file_name: str, options: ReadOptions) -> tuple[str, ...]:
    tables = _by_columns(sheet, file_name, options)
    by_role = {column.role: column for column in sheet.columns}
    is_at_a_site = by_role.keys() & {"spot", "station"} and "point" not in by_role
    if tables == ("tides",) or (tables == ("guidance",) and (options.point or not is_at_a_site)):
        return tables
    for role in ("issue_time", "issue_date", "run_time", "lead", "valid_at"):
        if column := by_role.get(role):
            fix = " If these were observed, name it observed_at." * (role == "valid_at")
            raise UnusableFileError(
                f"the column {quoted(column.heading)} marks a forecast. {_FORECASTS_GO}{fix}",
                sheet.header_line,
            )
    return tables


def refuse_foresight(rows: Rows) -> None:
    """Nothing is observed in the future, or published before it happens."""
    observed_at = pl.col("observed_at")
    ahead = rows.frame.filter(observed_at > datetime.now(UTC) + timedelta(days=1))
    if ahead.height:
        raise UnusableFileError(
            f"{ahead['observed_at'][0]:%Y-%m-%d} is in the future. Correct it. {_FORECASTS_GO}",
            ahead["line"][0],
        )
    if "available_at" in rows.frame.columns:
        early = rows.frame.filter(pl.col("available_at") < observed_at - _SLACK)
        if 2 * early.height > rows.frame.height:
            raise UnusableFileError(
                f"its rows were issued before the times that they describe. {_FORECASTS_GO}",
                early["line"][0],
            )
