"""A sheet's rows in the archive's columns: what each cell means."""

from datetime import timedelta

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
from surfcast.datagen.tables import identify, kinds
from surfcast.datagen.tables.numbers import without_missing_words
from surfcast.datagen.tables.sheet_reader import SheetReader, is_contract_name
from surfcast.datagen.tables.sheets import Sheet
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


class TableReader(SheetReader):
    """Reads one sheet. A source with habits of its own can adjust `rows` before finishing."""

    def __init__(self, sheet: Sheet, file_name: str, options: ReadOptions) -> None:
        super().__init__(sheet, options)
        self._file_name = file_name
        self.tables = kinds.which_tables(sheet, file_name, options)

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
        self._note_unread()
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
        self._read_quantities(wanted)
        if self.tables == ("guidance",):
            self._note_what_a_grade_lacks()

    def _note_what_a_grade_lacks(self) -> None:
        frame = self.rows.frame
        for name, what in {"tp_s": "peak period", "dir_deg": "direction"}.items():
            if name not in frame.columns or frame[name].null_count() == frame.height:
                self.rows.notes.append(f"Every {what} is missing, and a grade needs them.")

    def _read_surf(self) -> None:
        columns = self._surf_columns("surf", "height", "hs")
        self._cells(columns, ["unit", "scale"])
        low, high = self._read_faces(columns)
        self.rows.frame = self.rows.frame.with_columns(low_ft=low, high_ft=high)

    def _identify(self) -> None:
        rows, options = self.rows, self._options
        if self.tables == ("surf_reports",):
            identify.add_spots(rows, self._take("spot"), options)
            return
        for role in ("lat", "lon"):
            if place := self._take(role):
                text = pl.col(place.key).cast(pl.String).str.normalize("NFKC")
                text = text.str.replace(",", ".").str.replace("^[\u2010-\u2015\u2212]", "-")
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
        datum = datum or ("mllw" if is_contract_name(heights) else None)
        stations = self.rows.frame["station_id"].unique().sort()
        offsets = {it: places.mllw_offset_m(it, datum, self._options) for it in stations}
        offset = pl.col("station_id").replace_strict(offsets, default=0.0, return_dtype=pl.Float64)
        self.rows.frame = self.rows.frame.with_columns(pl.col("height_m") + offset)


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
