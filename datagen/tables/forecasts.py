"""A table of someone's forecasts, read as `ingest` reads a table of observations."""

from dataclasses import replace

import polars as pl

from surfcast.datagen.sources.parsed import (
    NoRowsError,
    ReadOptions,
    Rows,
    UnusableFileError,
    quoted,
)
from surfcast.datagen.tables import identify
from surfcast.datagen.tables.columns import Column
from surfcast.datagen.tables.numbers import read_each, without_missing_words
from surfcast.datagen.tables.sheet_reader import SheetReader
from surfcast.datagen.tables.sheets import Sheet
from surfcast.datagen.tables.time_columns import TIME_ROLES, row_times

_SEA = [
    ("hs_m", "height", ("hs",)),
    ("tp_s", "period", ("tp", "period")),
    ("dir_deg", "direction", ("peak_dir", "wave_dir", "dir")),
]


def _plain_number(text: str) -> float:
    try:
        return float(text.replace(",", ".").removesuffix("h").removesuffix("hours"))
    except ValueError:
        raise ValueError("is not a number. Write one, or leave the cell empty.") from None


class ForecastReader(SheetReader):
    def _need(self, what: str, *roles: str) -> Column:
        if column := self._take(*roles):
            return column
        raise UnusableFileError(
            f"it has no {what}. A table of forecasts has spot, issue_time, valid_at or lead_h, and "
            "any of face_ft, hs_m, tp_s, dir_deg and rating.",
            self._sheet.header_line,
        )

    def _add(self, **columns: pl.Series) -> None:
        self.rows.frame = self.rows.frame.with_columns(**columns)

    def _numbers(self, column: Column) -> pl.Series:
        frame = self.rows.frame
        cells = without_missing_words(frame[column.key])
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() == cells.null_count():
            return numbers
        read = read_each(cells, frame["line"], column.heading, _plain_number)
        return cells.replace_strict(read, return_dtype=pl.Float64)

    def _read_values(self) -> None:
        surf, rating = self._surf_columns("surf", "height"), self._take("rating")
        sea = [(*it[:2], column) for it in _SEA if (column := self._take(*it[2]))]
        # `forecast -o` writes both scales, of which the face is taken.
        self._used.update(it for it in self._sheet.columns if it.heading == "hawaiian_ft")
        if not (columns := [*surf, *(it for *_, it in sea), *filter(None, [rating])]):
            self._need("forecast values")
        self._cells(columns, ["unit", "scale"] if not (sea or rating) else [])
        self._read_quantities(sea)
        if surf:
            low, high = self._read_faces(surf)
            self._add(face_ft=(low + high) / 2)
            if (low != high).any():
                self.rows.notes.append("A range of faces is scored as its middle.")
        if rating:
            self._add(rating=self._numbers(rating))

    def _times(self, columns: dict[str, Column]) -> pl.Series:
        return row_times(self.rows.frame, columns, self._options, self._sheet.header_line)

    def _read_times(self) -> None:
        issued = self._need("issue time", "issue_time", "available_at", "run_time", "issue_date")
        day = self._take("issue_date")
        self._add(issue_time=self._times({"time": issued} | ({"date": day} if day else {})))
        valid = {role: column for role in TIME_ROLES if (column := self._take(role))}
        if valid:
            # A zone in one heading holds for the other too.
            zoned = {role: replace(it, zone=it.zone or issued.zone) for role, it in valid.items()}
            self._add(valid_at=self._times(valid if self._options.timezone else zoned))
        if lead := self._take("lead") if valid else self._need("valid time or lead", "lead"):
            if lead.remark not in ("", "h", "hr", "hrs", "hours") or lead.unit:
                raise UnusableFileError(
                    f"the column {quoted(lead.heading)} is not in hours. Convert it.",
                    self._sheet.header_line,
                )
            self._add(lead_h=self._numbers(lead).clip(-1e6, 1e6))

    def read(self) -> Rows:
        rows = self.rows
        self._read_values()
        if rows.frame.is_empty():
            raise NoRowsError("it has a header and no rows with values.")
        spot = self._take("spot") if self._options.spot else self._need("spot", "spot")
        identify.add_spots(rows, spot, self._options)
        # Left out, they would be hours that it was never held to.
        if rows.dropped["uncatalogued spot"]:
            raise UnusableFileError(f"{rows.notes[0]} Correct it, or use `surfcast catalog add`.")
        self._read_times()
        for role in ("guidance_kind", "data_kind"):
            if column := self._take(role):
                self._add(**{role: rows.frame[column.key].cast(pl.String)})
        self._note_unread()
        rows.frame = rows.frame.select(pl.exclude(r"^\d+$", "line"))
        return rows


def read_forecasts(sheet: Sheet, options: ReadOptions) -> Rows:
    """The columns of the view offered_hours that the sheet has, and perhaps `data_kind`."""
    return ForecastReader(sheet, options).read()
