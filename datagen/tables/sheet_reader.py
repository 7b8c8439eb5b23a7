"""Taking a sheet's columns by their roles, and reading the values in them."""

import re
from collections.abc import Sequence

import polars as pl

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources.parsed import (
    ReadOptions,
    Rows,
    UnusableFileError,
    quoted,
)
from surfcast.datagen.tables.columns import Column
from surfcast.datagen.tables.flags import apply_flags
from surfcast.datagen.tables.numbers import check_heading, read_numbers, without_missing_words
from surfcast.datagen.tables.sheets import Sheet
from surfcast.datagen.tables.surf_heights import read_surf


def is_contract_name(column: Column) -> bool:
    return folded(column.heading) in {
        *("stationid", "pointid", "spot", "observedat", "validat", "availableat"),
        *("hsm", "tps", "dirdeg", "speedms", "lowft", "highft", "heightm"),
    }


class SheetReader:
    """What reading observations and reading forecasts share."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self._sheet, self._options = sheet, options
        self._used = {it for it in sheet.columns if it.role == "ignored" or it.heading == "source"}
        self.rows: Rows = sheet.rows

    def _take(self, *roles: str) -> Column | None:
        """The column with the first of these roles that is present and not yet taken."""
        for role in roles:
            found = [it for it in self._sheet.columns if it.role == role and it not in self._used]
            # Of several, the one named as in the contract, or a face beside a Hawaiian height.
            best = [it for it in found if it.scale == "face" or is_contract_name(it)] or found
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

    def _note_unread(self) -> None:
        self.rows.note_unread(it.heading for it in self._sheet.columns if it not in self._used)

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

    def _read_quantities(self, wanted: Sequence[tuple[str, str, Column]]) -> None:
        """Each is the archive's column, its quantity, and the sheet's column."""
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

    def _scale(self, column: Column) -> str | None:
        given = self._options.scale
        if given and column.scale not in (None, given):
            raise UnusableFileError(
                f"the column {quoted(column.heading)} is not on the {given} scale. "
                "Leave out --scale.",
                self._sheet.header_line,
            )
        doubted = re.search(r"hawaiian[ -](scale|feet|ft)", self._sheet.title, re.I)
        is_face = is_contract_name(column) or re.search(r"\bfaces?\b", self._sheet.title, re.I)
        return column.scale or given or ("face" if is_face and not doubted else None)

    def _surf_columns(self, *single_roles: str) -> list[Column]:
        """A low and a high, or else one column."""
        ends = [it for role in ("low", "high") if (it := self._take(role))]
        return ends or list(filter(None, [self._take(*single_roles)]))

    def _read_faces(self, columns: Sequence[Column]) -> tuple[pl.Series, pl.Series]:
        """The low and high ends, in feet."""
        frame, lows, highs = self.rows.frame, [], []
        for column in columns:
            check_heading(column, "height", self._sheet.header_line)
            scale = self._scale(column)
            low, high = read_surf(frame[column.key], frame["line"], column, scale, self._options)
            lows.append(low)
            highs.append(high)
        return lows[0].fill_null(lows[-1]), highs[-1].fill_null(highs[0])
