"""A sheet's rows in the archive's columns: which table they belong in, and what each cell means."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import polars as pl

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources import places
from surfcast.datagen.sources.parsed import FileRows, Parsed, ReadOptions, UnusableFileError, listed
from surfcast.datagen.tables import grain
from surfcast.datagen.tables.columns import Column
from surfcast.datagen.tables.leads import with_all_times
from surfcast.datagen.tables.numbers import read_degrees
from surfcast.datagen.tables.sheet_reader import CLOCK_PARTS, SheetReader, is_contract_name
from surfcast.datagen.tables.sheets import Sheet, read_floats, without_missing_words
from surfcast.datagen.tables.sides import as_its_cells_show
from surfcast.datagen.tables.times import read_times
from surfcast.datagen.tables.vocabulary import VALUE_ROLES, has_word, measurements_in
from surfcast.schemas import key_columns, measurements

_WAVE_ROLES = {"hs", "tp", "period", "peak_dir", "wave_dir"}


def _is_from_buoys(sheet: Sheet, file_name: str, options: ReadOptions) -> bool:
    """Whether the stations are wave buoys, which decides what a bare "height" is."""
    catalog = options.catalog
    given = [options.station or "", *places.stations_in_name(file_name, options)]
    for column in sheet.columns:
        if column.role == "station":
            given.extend(sheet.rows.frame[column.key].cast(pl.String).drop_nulls().unique())
    kinds = {
        catalog.station[station]["kind"] for station in map(catalog.find_station, given) if station
    }
    return "tide" not in kinds and bool(kinds & {"nearshore", "offshore"})


def _which_tables(sheet: Sheet, file_name: str, options: ReadOptions) -> tuple[str, ...]:
    """The archive's tables that the rows belong in, by their publisher or else by their columns."""
    # Beside a plain `Face`, a column such as `hs_gfs` does not change what the table is.
    columns = [column for column in sheet.columns if not (column.label or column.side)]
    plain_roles = {column.role for column in columns}
    if "station" in plain_roles or not plain_roles & VALUE_ROLES:
        columns = sheet.columns
    roles = {"tide" if column.role == "water_level" else column.role for column in columns}
    names_station = "station" in roles or options.station
    has_spot = ("spot" in roles and not names_station) or bool(options.spot)
    has_waves = bool(roles & _WAVE_ROLES)
    if "height" in roles and not (has_spot or names_station):
        has_spot = any(grain.columns_of_spots(sheet, options))
    if stated := sheet.publisher.tables:
        if not stated.startswith("?"):
            return tuple(stated.split("+"))
        if has_waves and (options.point or not names_station):
            return (stated[1:],)
    if roles & {"low", "high", "surf"} and (has_spot or not roles & {"hs", "tide", "speed"}):
        return ("surf_reports",)
    is_plain_height = any(column.base in ("height", "waveheight") for column in columns)
    if has_spot and is_plain_height and not roles & {"station", "point"}:
        return ("surf_reports",)
    is_valid_at = "valid_at" in roles or any(column.name == "forecasttime" for column in columns)
    is_at_a_site = roles & {"spot", "station"}
    if "point" in roles or (has_waves and (options.point or (is_valid_at and not is_at_a_site))):
        return ("guidance",)
    if not has_waves and "speed" not in roles and roles & {"tide", "height"}:
        is_waves = "tide" not in roles and _is_from_buoys(sheet, file_name, options)
        return ("buoys",) if is_waves else ("tides",)
    if "speed" in roles:
        return ("buoys", "winds") if has_waves else ("winds",)
    if has_waves:
        return ("buoys",)
    raise UnusableFileError(
        f"none of its columns ({listed([column.heading for column in sheet.columns], 8)}) is a "
        "measurement. With --column OLD=NEW, name one hs_m, speed_ms, face_ft or height_m.",
        sheet.header_line,
    )


class TableReader(SheetReader):
    """Reads one sheet. A source with habits of its own can adjust `rows` before finishing."""

    def __init__(self, sheet: Sheet, file_name: str, options: ReadOptions) -> None:
        if sheet.publisher.refusal:
            raise UnusableFileError(sheet.publisher.refusal)
        sheet = as_its_cells_show(sheet, options)
        self.tables, self._file_name = _which_tables(sheet, file_name, options), file_name
        purposes: dict[str, grain.Purpose] = {"guidance": "guidance", "tides": "tides"}
        purpose = purposes.get(self.tables[0], "observations")
        if purpose == "observations":
            grain.refuse_forecast_marks(sheet)
        super().__init__(sheet, options, purpose)

    def read(self) -> FileRows:
        """Adds the archive's columns to `rows`. `available_at` is there only if the file has it."""
        if self.tables == ("surf_reports",):
            self._read_surf()
        else:
            self._read_measurements()
        self._identify()
        if self.tables == ("guidance",):
            self._read_run()
        elif self.tables == ("tides",):
            self._add(valid_at=self._instants(self._own_time()))
            self._refuse_measured_levels()
        else:
            self._add(observed_at=self._instants(self._own_time()))
            self._read_publication("available_at")
            grain.refuse_foresight(self.rows)
        self._finish_columns()
        return self.rows

    def _own_time(self) -> dict[str, Column]:
        role = "valid_at" if self._left("valid_at") and self.tables == ("tides",) else "time"
        if columns := self._take_time(role, "date", CLOCK_PARTS):
            return columns
        # It has no date, so reading it gives the refusal that names its first cell.
        time = self._take(role)
        return {"time": time} if time else {}

    def _read_publication(self, *roles: str) -> None:
        if column := self._take(*roles):
            frame = self.rows.frame
            cells = without_missing_words(frame[column.key])
            self._add(available_at=read_times(cells, frame["line"], self._options, column.zone))

    def _read_run(self) -> None:
        """A run is published hours after its own time, which would show it to programs early."""
        self._read_publication("available_at", "issue_time")
        before = set(self._used)
        lead_heading = self._read_forecast_times()
        frame = self.rows.frame
        is_published = "available_at" in frame.columns
        is_of_runs = {"run_at", "issued_at", "lead_h"} & {*frame.columns}
        if is_published and "valid_at" in frame.columns:
            return
        has_start = {"run_at", "issued_at", "available_at"} & {*frame.columns}
        if "valid_at" not in frame.columns and not (has_start and "lead_h" in frame.columns):
            self._add(valid_at=self._instants(self._own_time()))
        self.rows.frame = frame = with_all_times(self.rows.frame, lead_heading)
        # A series of analyses, whose lead is always zero, is hindsight like any other series.
        if is_published or not is_of_runs or (frame["run_at"] == frame["valid_at"]).all():
            return
        if frame["run_at"].n_unique() > 1 or not self._options.available_at:
            times = [column for column in self._columns if column in self._used - before]
            marks = [column for column in times if column.role not in ("valid_at", "time", "date")]
            raise self._sheet.refusal(
                (marks or times)[0],
                "does not say when a run was published. Add a column available_at, or for one "
                "run --available-at TIME.",
            )

    def _refuse_measured_levels(self) -> None:
        has_sigma = any(column.name == "sigma" for column in self.unread())
        for column in self._columns:
            # Only a measurement has a standard deviation.
            is_level = column.role == "water_level" or (column.role == "height" and has_sigma)
            is_level = is_level and column.side != "forecast"
            is_observed_at = column.role in ("time", "date") and has_word(column.words, "observed")
            if column in self._used and (is_level or is_observed_at):
                raise self._sheet.refusal(
                    column,
                    "marks measured water levels, and the archive's tides are predictions, which "
                    "programs are given in advance. Download the predictions instead. If these "
                    f"are predictions, add "
                    f"{column.renaming('tide' if is_level else 'valid_at')}.",
                )

    def _read_measurements(self) -> None:
        wanted = []
        for table in self.tables:
            # Waves and wind both have a dir_deg, so beside each other they carry the table's name.
            prefix = f"{table}." if len(self.tables) > 1 else ""
            for value in measurements_in(table):
                if column := self._take(*value.roles, value.vague):
                    wanted.append((prefix + value.column, value.quantity, column))
        if not wanted:
            raise UnusableFileError(
                "it has no wave columns. With --column OLD=NEW, name them hs_m, tp_s and dir_deg."
            )
        if self.tables == ("tides",):
            self._refuse_measured_levels()
        self._keep_valued_rows([column for *_, column in wanted])
        self._add(**{name: self._read_quantity(column, kind) for name, kind, column in wanted})
        if self.tables == ("guidance",):
            self._note_what_a_grade_lacks()

    def _note_what_a_grade_lacks(self) -> None:
        frame = self.rows.frame
        for name, what in {"tp_s": "peak period", "dir_deg": "direction"}.items():
            if name not in frame.columns or frame[name].null_count() == frame.height:
                self.rows.notes.append(f"Every {what} is missing, and a grade needs them.")

    def _read_surf(self) -> None:
        columns = self._surf_columns("surf", "height", "hs")
        if not columns:
            raise UnusableFileError("it has no surf heights. Name them with --column OLD=face_ft.")
        self._keep_valued_rows(columns)
        low, high = self._read_faces(columns)
        self._add(low_ft=low, high_ft=high)

    def _identify(self) -> None:
        rows, options = self.rows, self._options
        if self.tables == ("surf_reports",):
            places.add_spots(rows, self._take_spot(), options)
            return
        for role in ("lat", "lon"):
            if place := self._take(role):
                self._add(**{role: self._read_position(place)})
        if self.tables == ("guidance",):
            places.add_points(rows, self._take("point"), options)
            return
        places.add_stations(rows, self._take("station"), self.tables[0], self._file_name, options)
        places.drop_rows_far_from_station(rows, options.catalog)
        if self.tables == ("tides",):
            self._lift_tides_to_mllw()
        for table in self.tables:
            places.check_stations(rows, table, options.catalog)

    def _read_position(self, column: Column) -> pl.Series:
        """Degrees north or east. A cell that is no position is null."""
        frame = self.rows.frame
        degrees = read_floats(frame[column.key], frame["line"], column.heading, read_degrees)
        is_reversed = column.remark in ("w", "west", "south")
        return (-degrees.abs() if is_reversed else degrees).fill_nan(None)

    def _lift_tides_to_mllw(self) -> None:
        heights = next(column for column in self._used if column.role in VALUE_ROLES)
        datum = heights.datum or self._options.datum
        if (column := self._take("datum")) and (texts := self._texts(column)):
            if {datum or folded(texts[0]), *map(folded, texts)} not in ({"mllw"}, {"msl"}):
                raise self._sheet.refusal(
                    column,
                    f"says {listed(texts)}, and tides are read on one datum: "
                    f"{datum or 'mllw or msl'}. Correct --datum, or pick rows with --where.",
                )
            datum = folded(texts[0])
        datum = datum or ("mllw" if is_contract_name(heights) else None)
        stations = self.rows.frame["station_id"].unique().sort()
        offsets = {
            station: places.mllw_offset_m(station, datum, self._options) for station in stations
        }
        offset = pl.col("station_id").replace_strict(offsets, default=0.0, return_dtype=pl.Float64)
        self.rows.frame = self.rows.frame.with_columns(pl.col("height_m") + offset)


def _fill_available_at(rows: FileRows, default: pl.Expr) -> None:
    given = [pl.col("available_at")] if "available_at" in rows.frame.columns else []
    rows.frame = rows.frame.with_columns(available_at=pl.coalesce(*given, default))


def _finish(reader: TableReader, sheet: Sheet, options: ReadOptions) -> Parsed:
    rows = reader.read()
    if reader.tables == ("guidance",):
        _fill_available_at(rows, options.available_at_literal())
    elif reader.tables != ("tides",):
        delay = timedelta(minutes=int(sheet.publisher.delay_min or 0))
        _fill_available_at(rows, pl.col("observed_at") + delay)
    return rows.finish(sheet.publisher.format, *reader.tables)


def parse(sheet: Sheet, file_name: str, options: ReadOptions) -> Parsed:
    reader = TableReader(sheet, file_name, options)
    parsed = _finish(reader, sheet, options)
    frame = reader.rows.frame
    tables_with_repeats = reader.tables if "repeated time" in parsed.dropped else ()
    for table in tables_with_repeats:
        # Of two rows that were published at different times, the later is a correction.
        keys = [name for name in frame.columns if name in (*key_columns(table), "available_at")]
        values = [name for name in frame.columns if name.split(".")[-1] in measurements(table)]
        grain.refuse_repeats(sheet, frame, keys, values, reader.unread())
    if reader.flagged:
        # The archive withdraws a flagged value that it took from an earlier download.
        columns = [
            replace(column, role="ignored") if column.role == "flag" else column
            for column in sheet.columns
        ]
        bad_rows = FileRows(pl.concat(reader.flagged).sort("line"))
        bad = replace(sheet, columns=columns, rows=bad_rows, other_cells=None)
        with suppress(UnusableFileError):
            flagged = _finish(TableReader(bad, file_name, options), bad, options)
            parsed = replace(parsed, flagged=flagged.tables)
    return parsed
