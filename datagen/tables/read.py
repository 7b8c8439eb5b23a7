"""A sheet's rows in the archive's columns: which table it is, and what each cell means."""

import re
from collections.abc import Iterable

import polars as pl

from surfcast.datagen.sources import places
from surfcast.datagen.sources.parsed import (
    NoRowsError,
    Parsed,
    ReadOptions,
    Rows,
    UnusableFileError,
    listed,
    quoted,
)
from surfcast.datagen.tables import identify
from surfcast.datagen.tables.columns import Column
from surfcast.datagen.tables.numbers import check_heading, read_numbers, without_missing_words
from surfcast.datagen.tables.sheets import Sheet
from surfcast.datagen.tables.surf_heights import read_surf
from surfcast.datagen.tables.time_columns import TIME_ROLES, row_times
from surfcast.datagen.tables.times import read_times

_WAVES = {"hs": "height", "tp": "period", "dir": "direction"}
_SUFFIXES = {"height": "m", "period": "s", "direction": "deg"}
# For each table: the archive's column, its quantity, and the roles that can give it, best first.
_MEASUREMENTS: dict[str, list[tuple[str, str, tuple[str, ...]]]] = {
    "buoys": [
        ("hs_m", "height", ("hs", "height")),
        ("tp_s", "period", ("tp",)),
        ("buoys.dir_deg", "direction", ("wave_dir", "dir")),
    ],
    "winds": [
        ("speed_ms", "speed", ("speed",)),
        ("winds.dir_deg", "direction", ("wind_dir", "dir")),
    ],
    "guidance": [
        ("hs_m", "height", ("hs", "height")),
        ("tp_s", "period", ("tp",)),
        ("dir_deg", "direction", ("wave_dir", "dir")),
        *(
            (f"{part}_{name}_{_SUFFIXES[quantity]}", quantity, (f"{part}_{name}",))
            for part in ("swell", "wind_sea")
            for name, quantity in _WAVES.items()
        ),
    ],
    "tides": [("height_m", "height", ("tide", "height"))],
}


class TableReader:
    """Reads one sheet. A source with habits of its own can adjust `rows` before finishing."""

    def __init__(
        self, sheet: Sheet, file_name: str, options: ReadOptions, tables: tuple[str, ...] = ()
    ) -> None:
        self._sheet, self._file_name, self._options = sheet, file_name, options
        self._roles = {column.role for column in sheet.columns}
        self._used: set[Column] = set()
        self.rows: Rows = sheet.rows
        self.tables = tables or self._which_tables()

    def _take(self, *roles: str) -> Column | None:
        """The column with the first of these roles that is present and not yet taken."""
        for role in roles:
            found = [it for it in self._sheet.columns if it.role == role and it not in self._used]
            # Of several, the one named as in the contract, or a face beside a Hawaiian height.
            best = [it for it in found if it.scale == "face" or _is_contract_name(it)] or found
            if len(best) > 1:
                raise UnusableFileError(
                    f"the columns {quoted(best[0].heading)} and {quoted(best[1].heading)} seem to "
                    "hold the same thing. Remove or rename one.",
                    self._sheet.header_line,
                )
            if best:
                self._used.add(best[0])
                return best[0]
        return None

    def _which_tables(self) -> tuple[str, ...]:
        roles, options = self._roles, self._options
        names_station = "station" in roles or options.station
        has_spot = ("spot" in roles and not names_station) or options.spot
        is_modelled = bool(roles & {"point", "valid_at"} or options.point)
        if roles & {"low", "high", "surf"} and (has_spot or not roles & {"hs", "tide", "speed"}):
            return ("surf_reports",)
        is_plain_height = any(it.name in ("height", "waveheight") for it in self._sheet.columns)
        if has_spot and is_plain_height and not roles & {"station", "point"}:
            return ("surf_reports",)
        has_waves = bool(roles & {"hs", "tp", "wave_dir"})
        if "point" in roles or (is_modelled and has_waves):
            return ("guidance",)
        if not has_waves and "speed" not in roles and roles & {"tide", "height"}:
            return ("buoys",) if "tide" not in roles and self._is_from_buoys() else ("tides",)
        if tables := ("buoys",) * has_waves + ("winds",) * ("speed" in roles):
            return tables
        raise UnusableFileError(
            f"none of its columns ({listed([it.heading for it in self._sheet.columns], 8)}) is a "
            "measurement. Name one hs_m, speed_ms, low_ft and high_ft, or height_m.",
            self._sheet.header_line,
        )

    def read(self) -> Rows:
        """Adds the archive's columns to `rows`. `available_at` is there only if the file has it."""
        rows = self.rows
        if self.tables == ("surf_reports",):
            self._read_surf()
        else:
            self._read_measurements()
        if rows.frame.is_empty():
            raise NoRowsError("it has a header and no rows with values.")
        self._identify()
        time_name = "valid_at" if self.tables[0] in ("guidance", "tides") else "observed_at"
        columns = {role: column for role in TIME_ROLES if (column := self._take(role))}
        instants = row_times(rows.frame, columns, self._options, self._sheet.header_line)
        rows.frame = rows.frame.with_columns(instants.alias(time_name))
        if self.tables != ("tides",) and (column := self._take("available_at")):
            cells = without_missing_words(rows.frame[column.key])
            instants = read_times(cells, rows.frame["line"], self._options, column.zone)
            rows.frame = rows.frame.with_columns(available_at=instants)
        return rows

    def unused_headings(self) -> list[str]:
        unused = (it.heading for it in self._sheet.columns if it not in self._used)
        return [heading for heading in unused if heading not in ("", "source")]

    def _cells(self, columns: Iterable[Column], qualifiers: Iterable[str]) -> None:
        """Drop rows with no values, and join each row's own unit or scale to its cells."""
        rows, keys = self.rows, [column.key for column in columns]
        rows.frame = rows.frame.with_columns(without_missing_words(rows.frame[it]) for it in keys)
        rows.drop("no values", pl.all_horizontal(pl.col(keys).is_null()))
        for extra in filter(None, map(self._take, qualifiers)):
            suffix = (" " + pl.col(extra.key).cast(pl.String)).fill_null("")
            rows.frame = rows.frame.with_columns(pl.col(keys).cast(pl.String) + suffix)

    def _read_measurements(self) -> None:
        wanted = [
            (name, quantity, column)
            for table in self.tables
            for name, quantity, roles in _MEASUREMENTS[table]
            if (column := self._take(*roles))
        ]
        if not wanted:
            raise UnusableFileError("it has no wave columns. Name them hs_m, tp_s and dir_deg.")
        self._cells((column for *_, column in wanted), ["unit"] if len(wanted) == 1 else [])
        given = {"height": self._options.units, "speed": self._options.wind_units}
        frame = self.rows.frame
        for name, quantity, column in wanted:
            check_heading(column, quantity, self._sheet.header_line)
            unit = column.unit or given.get(quantity)
            values = read_numbers(frame[column.key], frame["line"], column.heading, quantity, unit)
            self.rows.frame = self.rows.frame.with_columns(values.alias(name))

    def _scale(self, column: Column) -> str | None:
        given = self._options.scale
        if given and column.scale not in (None, given):
            raise UnusableFileError(
                f"the column {quoted(column.heading)} is not on the {given} scale. "
                "Leave out --scale.",
                self._sheet.header_line,
            )
        doubted = re.search(r"hawaiian[ -](scale|feet|ft)", self._sheet.title, re.I)
        is_face = _is_contract_name(column) or re.search(r"\bfaces?\b", self._sheet.title, re.I)
        return column.scale or given or ("face" if is_face and not doubted else None)

    def _read_surf(self) -> None:
        columns = [it for role in ("low", "high") if (it := self._take(role))]
        columns = columns or list(filter(None, [self._take("surf", "height", "hs")]))
        self._cells(columns, ["unit", "scale"])
        frame, lows, highs = self.rows.frame, [], []
        for column in columns:
            check_heading(column, "height", self._sheet.header_line)
            scale = self._scale(column)
            low, high = read_surf(frame[column.key], frame["line"], column, scale, self._options)
            lows.append(low)
            highs.append(high)
        self.rows.frame = frame.with_columns(
            low_ft=lows[0].fill_null(lows[-1]), high_ft=highs[-1].fill_null(highs[0])
        )

    def _identify(self) -> None:
        rows, options = self.rows, self._options
        if self.tables == ("surf_reports",):
            identify.add_spots(rows, self._take("spot"), options)
        elif self.tables == ("guidance",):
            for role in ("lat", "lon"):
                if place := self._take(role):
                    text = pl.col(place.key).cast(pl.String).str.replace(",", ".")
                    degrees = text.cast(pl.Float64, strict=False).fill_nan(None)
                    rows.frame = rows.frame.with_columns(degrees.alias(role))
            identify.add_points(rows, self._take("point"), options)
        else:
            identify.add_stations(rows, self._take("station"), self._file_name, options)
            if self.tables == ("tides",):
                self._lift_tides_to_mllw()

    def _lift_tides_to_mllw(self) -> None:
        heights = next(it for it in self._used if it.role in ("tide", "height"))
        datum = heights.datum or self._options.datum
        datum = datum or ("mllw" if _is_contract_name(heights) else None)
        stations = self.rows.frame["station_id"].unique().sort()
        offsets = {station: places.mllw_offset_m(station, datum) for station in stations}
        offset = pl.col("station_id").replace_strict(offsets, default=0.0, return_dtype=pl.Float64)
        self.rows.frame = self.rows.frame.with_columns(pl.col("height_m") + offset)

    def _is_from_buoys(self) -> bool:
        """Whether the stations are wave buoys, which decides what a bare "height" is."""
        given = [self._options.station or "", *places.stations_in_name(self._file_name)]
        for column in self._sheet.columns:
            if column.role == "station":
                given.extend(self.rows.frame[column.key].cast(pl.String).drop_nulls().unique())
        kinds = {places.station_kinds().get(places.find_station(it) or "") for it in given}
        return "tide" not in kinds and bool(kinds & {"nearshore", "offshore"})


def _is_contract_name(column: Column) -> bool:
    return places.folded(column.heading) in {
        *("stationid", "pointid", "spot", "observedat", "validat", "availableat"),
        *("hsm", "tps", "dirdeg", "speedms", "lowft", "highft", "heightm"),
    }


def fill_available_at(rows: Rows, default: pl.Expr) -> None:
    given = [pl.col("available_at")] if "available_at" in rows.frame.columns else []
    rows.frame = rows.frame.with_columns(available_at=pl.coalesce(*given, default))


def parse(sheet: Sheet, file_name: str, options: ReadOptions) -> Parsed:
    reader = TableReader(sheet, file_name, options)
    rows = reader.read()
    if reader.tables == ("guidance",):
        fill_available_at(rows, options.available_at_literal())
    elif reader.tables != ("tides",):
        fill_available_at(rows, pl.col("observed_at"))
    if unused := reader.unused_headings():
        rows.notes.append(f"Columns not read: {listed(unused, 8)}.")
    return rows.finish("table", *reader.tables)
