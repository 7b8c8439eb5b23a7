"""A sheet's rows in the archive's columns: what each cell means."""

import re
from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources import places
from surfcast.datagen.sources.parsed import (
    NoRowsError,
    Parsed,
    ReadOptions,
    Rows,
    UnusableFileError,
    quoted,
)
from surfcast.datagen.tables import identify, kinds
from surfcast.datagen.tables.columns import Column
from surfcast.datagen.tables.flags import apply_flags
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
        ("tp_s", "period", ("tp", "period")),
        ("buoys.dir_deg", "direction", ("peak_dir", "wave_dir", "dir")),
    ],
    "winds": [
        ("speed_ms", "speed", ("speed",)),
        ("winds.dir_deg", "direction", ("wind_dir", "dir")),
    ],
    "guidance": [
        ("hs_m", "height", ("hs", "height")),
        ("tp_s", "period", ("tp", "period")),
        ("dir_deg", "direction", ("peak_dir", "wave_dir", "dir")),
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

    def __init__(self, sheet: Sheet, file_name: str, options: ReadOptions) -> None:
        self._sheet, self._file_name, self._options = sheet, file_name, options
        self._used = {it for it in sheet.columns if it.role == "ignored" or it.heading == "source"}
        self.rows: Rows = sheet.rows
        self.tables = kinds.which_tables(sheet, file_name, options)

    def _take(self, *roles: str) -> Column | None:
        """The column with the first of these roles that is present and not yet taken."""
        for role in roles:
            found = [it for it in self._sheet.columns if it.role == role and it not in self._used]
            # Of several, the one named as in the contract, or a face beside a Hawaiian height.
            best = [it for it in found if it.scale == "face" or _is_contract_name(it)] or found
            if len({it.name for it in best}) == 1 < len(best):
                best = self._without_restatements(best)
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

    def _without_restatements(self, columns: list[Column]) -> list[Column]:
        """One quantity can be given twice: in two units, or in degrees and compass points."""
        if len({it.unit for it in columns} - {None}) == len(columns):
            return columns[:1]
        digits = (self.rows.frame[it.key].cast(pl.String).str.contains(r"\d") for it in columns)
        return [it for it, has in zip(columns, digits, strict=True) if has.any()] or columns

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
        publisher = self._sheet.publisher
        instants = row_times(
            rows.frame, columns, self._options, self._sheet.header_line, publisher.zone
        )
        rows.frame = rows.frame.with_columns(instants.alias(time_name))
        if self.tables != ("tides",):
            self._read_publication()
        if time_name == "observed_at":
            kinds.refuse_foresight(rows)
        if publisher.note:
            rows.notes.append(publisher.note)
        rows.note_unread(it.heading for it in self._sheet.columns if it not in self._used)
        return rows

    def _read_publication(self) -> None:
        rows = self.rows
        if column := self._take("available_at", "issue_time"):
            cells = without_missing_words(rows.frame[column.key])
            instants = read_times(cells, rows.frame["line"], self._options, column.zone)
            rows.frame = rows.frame.with_columns(available_at=instants)
        elif (column := self._take("run_time")) and (
            rows.frame[column.key].n_unique() > 1 or not self._options.available_at
        ):
            # A run is published hours after its own time, which would show it to programs early.
            raise UnusableFileError(
                f"{quoted(column.heading)} does not say when a run was published. Add a column "
                "available_at, or for one run --available-at TIME.",
                self._sheet.header_line,
            )

    def _cells(self, columns: Sequence[Column], qualifiers: Sequence[str]) -> None:
        """Drop rows with no good values, and join each row's own unit or scale to its cells."""
        rows, keys = self.rows, [column.key for column in columns]
        rows.frame = rows.frame.with_columns(without_missing_words(rows.frame[it]) for it in keys)
        rows.drop("no values", pl.all_horizontal(pl.col(keys).is_null()))
        names = (None, *(it.name for it in columns))
        flags = [it for it in self._sheet.columns if it.role == "flag" and it.flag_of in names]
        self._used.update(flags)
        apply_flags(rows, flags, columns)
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
        self._cells([column for *_, column in wanted], ["unit"] if len(wanted) == 1 else [])
        given = {"height": self._options.units, "speed": self._options.wind_units}
        frame = self.rows.frame
        for name, quantity, column in wanted:
            check_heading(column, quantity, self._sheet.header_line)
            unit = column.unit or given.get(quantity)
            cells = frame[column.key]
            if column.meaning.strip:
                cells = cells.cast(pl.String).str.replace(column.meaning.strip, "")
            values = read_numbers(cells, frame["line"], column.heading, quantity, unit)
            self.rows.frame = self.rows.frame.with_columns(values.alias(name))
            if column.role == "period":
                self.rows.notes.append(
                    f"{quoted(column.heading)} is taken for the peak period. Remove it if it is a "
                    "mean period, which is shorter."
                )
            if unit == "cm" and (nines := (values.round(3) == 9.99).sum()):
                self.rows.notes.append(
                    f"999 cm is taken for 9.99 m ({nines:,} rows). If it means missing, empty it."
                )
        if self.tables == ("guidance",):
            self._note_what_a_grade_lacks()

    def _note_what_a_grade_lacks(self) -> None:
        frame = self.rows.frame
        for name, what in {"tp_s": "peak period", "dir_deg": "direction"}.items():
            if name not in frame.columns or frame[name].null_count() == frame.height:
                self.rows.notes.append(f"Every {what} is missing, and a grade needs them.")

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
            return
        for role in ("lat", "lon"):
            if place := self._take(role):
                text = pl.col(place.key).cast(pl.String).str.replace(",", ".")
                degrees = text.cast(pl.Float64, strict=False).fill_nan(None)
                rows.frame = rows.frame.with_columns(degrees.alias(role))
        if self.tables == ("guidance",):
            identify.add_points(rows, self._take("point"), options)
            return
        identify.add_stations(rows, self._take("station"), self.tables[0], self._file_name, options)
        if self.tables == ("tides",):
            self._lift_tides_to_mllw()
        for table in self.tables:
            identify.check_stations(rows, table, options.catalog)

    def _lift_tides_to_mllw(self) -> None:
        heights = next(it for it in self._used if it.role in ("tide", "height"))
        datum = heights.datum or self._options.datum
        datum = datum or ("mllw" if _is_contract_name(heights) else None)
        stations = self.rows.frame["station_id"].unique().sort()
        offsets = {it: places.mllw_offset_m(it, datum, self._options) for it in stations}
        offset = pl.col("station_id").replace_strict(offsets, default=0.0, return_dtype=pl.Float64)
        self.rows.frame = self.rows.frame.with_columns(pl.col("height_m") + offset)


def _is_contract_name(column: Column) -> bool:
    return folded(column.heading) in {
        *("stationid", "pointid", "spot", "observedat", "validat", "availableat"),
        *("hsm", "tps", "dirdeg", "speedms", "lowft", "highft", "heightm"),
    }


def _fill_available_at(rows: Rows, default: pl.Expr) -> None:
    given = [pl.col("available_at")] if "available_at" in rows.frame.columns else []
    rows.frame = rows.frame.with_columns(available_at=pl.coalesce(*given, default))


def parse(sheet: Sheet, file_name: str, options: ReadOptions) -> Parsed:
    reader = TableReader(sheet, file_name, options)
    rows = reader.read()
    if reader.tables == ("guidance",):
        _fill_available_at(rows, options.available_at_literal())
    elif reader.tables != ("tides",):
        delay = timedelta(minutes=int(sheet.publisher.delay_min or 0))
        _fill_available_at(rows, pl.col("observed_at") + delay)
    return rows.finish(sheet.publisher.format, *reader.tables)
