"""Taking a sheet's columns by their roles, and reading the values and times in them."""

import re
from collections.abc import Sequence
from functools import partial

import polars as pl

from surfcast.datagen.lookup import folded
from surfcast.datagen.sources.parsed import (
    FileRows,
    NoRowsError,
    ReadOptions,
    UnusableFileError,
    listed,
    quoted,
)
from surfcast.datagen.tables import grain
from surfcast.datagen.tables.columns import Column
from surfcast.datagen.tables.leads import HOURS_PER_UNIT, hours_that_fit, lead_hours, origins_in
from surfcast.datagen.tables.numbers import (
    FACTORS,
    check_heading,
    find_unit,
    read_numbers,
    read_surf,
)
from surfcast.datagen.tables.sheets import (
    Sheet,
    distinct,
    read_each_number,
    refuse_empty,
    without_missing_words,
)
from surfcast.datagen.tables.sides import usable_columns
from surfcast.datagen.tables.times import has_dates, row_times
from surfcast.datagen.tables.vocabulary import LEAD_ROLES, is_word, spellings

# A time in one column or in several, by the part that each gives.
TimeColumns = dict[str, Column]

CLOCK_PARTS = ("year", "month", "day", "hour", "minute")


def is_contract_name(column: Column) -> bool:
    """Whether it is named as in the files that programs are given, such as hs_m."""
    return is_word(folded(column.heading), "contract")


def _rows_are(count: int) -> str:
    return "1 row is" if count == 1 else f"{count:,} rows are"


class SheetReader:
    """What reading observations and reading forecasts share."""

    def __init__(self, sheet: Sheet, options: ReadOptions, purpose: grain.Purpose) -> None:
        self._sheet, self._options, self._purpose = sheet, options, purpose
        self._columns = usable_columns(sheet, purpose, options)
        self._used = {column for column in sheet.columns if column.role == "ignored"}
        self.rows: FileRows = sheet.rows
        # The rows with a value that a quality flag marks as bad, holding only such values.
        self.flagged: list[pl.DataFrame] = []

    def _add(self, **columns: pl.Series | pl.Expr) -> None:
        self.rows.frame = self.rows.frame.with_columns(**columns)

    def _left(self, *roles: str) -> list[Column]:
        """The columns with these roles that have not been taken yet."""
        return [
            column for column in self._columns if column.role in roles and column not in self._used
        ]

    def _texts(self, column: Column) -> list[str]:
        return distinct(self.rows.frame, column)

    def _take(self, *roles: str, among: Sequence[Column] | None = None) -> Column | None:
        """The column with the first of these roles that is present and not yet taken."""
        for role in roles:
            found = [column for column in self._left(role) if among is None or column in among]
            # Of several, the one named as in the contract, or a face beside a Hawaiian height.
            renamed = [column for column in found if column.is_renamed]
            usual = [
                column for column in found if column.scale == "face" or is_contract_name(column)
            ]
            best = renamed or usual or found
            if len(best) > 1 and len({column.name for column in best}) == 1:
                best = self._without_restatements(best)
            if len(best) > 1:
                raise UnusableFileError(
                    f"the columns {quoted(best[0].heading)} and {quoted(best[1].heading)} seem to "
                    f"hold the same thing. Leave one out, as with {best[1].leaving_out()}.",
                    self._sheet.header_line,
                )
            if best:
                self._used.add(best[0])
                return best[0]
        return None

    def _take_spot(self) -> Column | None:
        """The column of spots. With none, no column under another heading may name any."""
        if column := self._take("spot"):
            return column
        given = self._options.catalog.find_spot(self._options.spot or "")
        for column, spots in grain.columns_of_spots(self._sheet, self._options):
            if spots != {given}:
                raise self._sheet.refusal(
                    column,
                    f"names spots ({listed(sorted(spots))}). If it says which each row is for, add "
                    f"{column.renaming('spot')}. If not, add {column.leaving_out()} and give "
                    "--spot.",
                )
        return None

    def _without_restatements(self, columns: list[Column]) -> list[Column]:
        """One quantity can be given twice: in two units, or in degrees and compass points."""
        if len({column.unit for column in columns} - {None}) == len(columns):
            return columns[:1]
        return [column for column in columns if grain.has_digits(self._texts(column))] or columns

    def unread(self) -> list[Column]:
        return [column for column in self._sheet.columns if column not in self._used]

    def _finish_columns(self) -> None:
        """Refuse the table if a column that was not read matters, and else name those columns."""
        unread = self.unread()
        grain.refuse_doubtful_columns(self._sheet, unread, self._purpose, self._options)
        self.rows.note_unread(column.heading for column in unread if column.heading != "source")

    def _keep_valued_rows(self, columns: Sequence[Column]) -> None:
        """Leave out the rows with no value in these columns, and what quality flags mark as bad."""
        rows, keys = self.rows, [column.key for column in columns]
        rows.frame = rows.frame.with_columns(without_missing_words(rows.frame[key]) for key in keys)
        rows.drop("no values", pl.all_horizontal(pl.col(keys).is_null()))
        if rows.frame.is_empty():
            raise NoRowsError("it has a header and no rows with values. Save or download it again.")
        for flag in self._left("flag"):
            if flag.about in (None, *(column.name for column in columns)):
                self._used.add(flag)
                self._apply_flag(flag, columns)
                if rows.frame.is_empty():
                    raise NoRowsError(
                        f"its publisher flagged every row as bad or missing, in the column "
                        f"{quoted(flag.heading)}, so there is nothing to keep."
                    )

    def _apply_flag(self, flag: Column, values: Sequence[Column]) -> None:
        """A flag for one column empties its cell, and any other flag leaves out the row."""
        rows = self.rows
        written = pl.col(flag.key).cast(pl.String).str.normalize("NFKC").str.to_lowercase()
        number = written.str.replace(",", ".").cast(pl.Float64, strict=False)
        text = number.cast(pl.String).str.strip_suffix(".0").fill_null(written)
        is_bad = text.is_in(flag.meaning.bad.split()).fill_null(False)
        is_known = is_bad | text.is_in(flag.meaning.good.split())
        doubted = rows.frame.filter(~is_known).select(text).to_series()
        if len(doubted):
            marks = listed(doubted.unique().sort().to_list())
            rows.notes.append(
                f"{_rows_are(len(doubted))} kept though {flag.heading[:60]} is {marks}, not good."
            )
        flagged = [column.key for column in values if flag.about in (None, column.name)]
        others = [column.key for column in values if column.key not in flagged]
        if (bad := rows.frame.filter(is_bad)).height:
            self.flagged.append(bad.with_columns(pl.when(False).then(key) for key in others))
        rows.drop("flagged bad", is_bad & pl.all_horizontal(True, pl.col(others).is_null()))
        if emptied := rows.frame.filter(is_bad).height:
            rows.notes.append(
                f"{_rows_are(emptied)} kept without the value that {flag.heading[:60]} marks bad."
            )
            rows.frame = rows.frame.with_columns(pl.when(~is_bad).then(key) for key in flagged)

    def _qualified(self, column: Column, quantity: str) -> pl.Series:
        """The column's cells, each followed by the unit or scale that its own row gives."""
        cells = self.rows.frame[column.key]
        is_surf = quantity == "surf"
        quantity = "height" if is_surf else quantity
        for extra in self._columns:
            is_about_it = extra.about in (None, column.name, column.base, quantity, "wave")
            if extra.role == "unit" and is_about_it:
                stated, given = column.unit, {find_unit(text) for text in self._texts(extra)}
                if not given & FACTORS[quantity].keys():
                    continue
            elif extra.role == "scale" and is_surf:
                stated = column.scale
                scales = spellings("scale")
                given = {scales.get(folded(text), stated) for text in self._texts(extra)}
            else:
                continue
            if stated and given - {stated}:
                raise self._sheet.refusal(
                    extra,
                    f"says {listed(self._texts(extra))}, and {quoted(column.heading)} says "
                    f"{stated}. Rename one with --column, or add {extra.leaving_out()}.",
                )
            self._used.add(extra)
            if not stated:
                suffix = " " + without_missing_words(self.rows.frame[extra.key].cast(pl.String))
                cells = cells.cast(pl.String) + suffix.fill_null("")
        return cells

    def _read_quantity(self, column: Column, quantity: str) -> pl.Series:
        check_heading(column, quantity, self._sheet.header_line)
        given = {"height": self._options.units, "speed": self._options.wind_units}
        unit = column.implied_unit or given.get(quantity)
        cells = self._qualified(column, quantity)
        if column.meaning.strip:
            cells = cells.cast(pl.String).str.replace(column.meaning.strip, "")
        values = read_numbers(cells, self.rows.frame["line"], column.heading, quantity, unit)
        if column.role == "period":
            self.rows.notes.append(
                f"{quoted(column.heading)} is taken for the peak period. Remove it if it is a "
                "mean period, which is shorter."
            )
        if unit == "cm" and (nines := (values.round(3) == 9.99).sum()):
            self.rows.notes.append(
                f"999 cm is taken for 9.99 m ({nines:,} rows). If it means missing, empty it."
            )
        return values

    def _scale(self, column: Column) -> str | None:
        """`face` or `hawaiian`, from the heading, the option or the title, if any of them says."""
        given = self._options.scale
        if given and column.scale not in (None, given):
            raise self._sheet.refusal(column, f"is not on the {given} scale. Leave out --scale.")
        doubted = re.search(r"hawaiian[ -](scale|feet|ft)", self._sheet.title, re.I)
        is_face = is_contract_name(column) or re.search(r"\bfaces?\b", self._sheet.title, re.I)
        return column.scale or given or ("face" if is_face and not doubted else None)

    def _surf_columns(self, *roles: str, among: Sequence[Column] | None = None) -> list[Column]:
        """A low and a high, or else one column with one of these roles."""
        ends = [end for role in ("low", "high") if (end := self._take(role, among=among))]
        if ends:
            return ends
        column = self._take(*roles, among=among)
        return [column] if column else []

    def _read_faces(self, columns: Sequence[Column]) -> tuple[pl.Series, pl.Series]:
        """The low and high ends, in feet."""
        lines, lows, highs = self.rows.frame["line"], [], []
        for column in columns:
            check_heading(column, "height", self._sheet.header_line)
            cells = self._qualified(column, "surf")
            low, high = read_surf(cells, lines, column, self._scale(column), self._options)
            lows.append(low)
            highs.append(high)
        return lows[0].fill_null(lows[-1]), highs[-1].fill_null(highs[0])

    def _take_time(self, role: str, date_role: str, parts: Sequence[str] = ()) -> TimeColumns:
        """The columns of one time, or none if they give no date."""
        time = self._take(role)
        taken = {"time": time} if time else {}
        is_whole = time and has_dates(self.rows.frame[time.key])
        if not is_whole and (date := self._take(date_role)):
            taken["date"] = date
        if not (is_whole or "date" in taken or ("day" in parts and self._left("day"))):
            self._used -= {time}
            return {}
        return taken | {part: column for part in parts if (column := self._take(part))}

    def _instants(self, columns: TimeColumns, other_zone: str | None = None) -> pl.Series:
        """`other_zone` is that of another time's heading, and gives way to any other zone."""
        roles = ("zone", "utc_offset")
        zones = {str(column.role): column for column in self._columns if column.role in roles}
        self._used.update(zones.values())
        line, custom_zone = self._sheet.header_line, other_zone or self._sheet.publisher.zone
        return row_times(self.rows.frame, columns | zones, self._options, line, custom_zone)

    def _read_forecast_times(self, headed_lead: Column | None = None) -> str:
        """Add those of `run_at`, `issued_at`, `available_at`, `valid_at` and `lead_h` it states.

        `headed_lead` is a column with a lead in its heading. Returns the lead column's heading.
        """
        leads = [column for column in self._left(*LEAD_ROLES) if self._texts(column)]
        if leads and headed_lead:
            raise self._sheet.refusal(
                headed_lead,
                f"has a lead in its name, and {quoted(leads[0].heading)} gives another. Leave one "
                f"out, as with {headed_lead.leaving_out()}.",
            )
        self._read_stated_times(leads[0] if leads else headed_lead)
        for lead in sorted(leads, key=lambda column: not column.implied_unit):
            self._used.add(lead)
            hours = self._read_lead(lead)
            if "lead_h" not in self.rows.frame.columns:
                self._add(lead_h=hours)
            elif ((hours - self.rows.frame["lead_h"]).abs() >= 1).any():
                raise self._sheet.refusal(
                    lead,
                    f"disagrees with another lead. Correct it, or add {lead.leaving_out()}.",
                )
        return leads[0].heading if leads else ""

    def _read_stated_times(self, lead: Column | None) -> None:
        """Add each time that a heading names, and then one that is only called time or date."""
        # With a lead and no other date, an `hour` column is the hour of the run or the issue.
        is_own_hour = lead and not self._left("valid_at", "time", "date", "day")
        clock = ("hour", "minute") if is_own_hour else ()
        run = self._take_time("run_time", "run_date", clock)
        if not run and self._left("run_time") and not self._left("issue_time"):
            run = self._take_time("run_time", "issue_date")
            run = run or (self._take_time("run_time", "date") if lead else {})
        stated = {
            "run_at": run,
            "issued_at": self._take_time("issue_time", "issue_date", clock),
            "available_at": self._take_time("available_at", ""),
            "valid_at": self._take_time("valid_at", "date") if self._left("valid_at") else {},
        }
        plain = {}
        if not stated["valid_at"]:
            # Beside a start and a lead, a bare date or month only restates the valid time.
            has_clock = self._options.time_of_day or self._left("time")
            has_clock = has_clock or (self._left("date") and self._left("hour"))
            if has_clock or not (lead and any(stated.values())):
                plain = self._take_time("time", "date", CLOCK_PARTS)
        elif not stated["run_at"] and (lead or not stated["issued_at"]):
            may_be_date = self._purpose == "forecasts" and not stated["issued_at"]
            plain = self._take_time("time", "date" if may_be_date else "")
        # A zone in one heading holds for the others too.
        zones = (column.zone for parts in (*stated.values(), plain) for column in parts.values())
        zone = next(filter(None, zones), None)
        self._add(**{name: self._instants(parts, zone) for name, parts in stated.items() if parts})
        if plain:
            times, column = self._instants(plain, zone), next(iter(plain.values()))
            if name := self._name_of_plain_time(times, column, lead):
                self._add(**{name: times})
            else:
                self._used -= {*plain.values()}
        if lead and "valid_at" not in self.rows.frame and (cycle := self._left("run_time")):
            raise self._sheet.refusal(
                cycle[0],
                "could be the hour that leads count from, and it has no date. Name its date with "
                f"--column OLD=init_date, or add {cycle[0].leaving_out()}.",
            )

    def _name_of_plain_time(
        self, times: pl.Series, column: Column, lead: Column | None
    ) -> str | None:
        """A plain `time` or `date` is whichever time the other columns leave it to be."""
        frame = self.rows.frame
        origins = origins_in(frame)
        can_start = "run_at" not in frame and all((times <= frame[name]).all() for name in origins)
        if "valid_at" in frame:
            is_restated = not lead and (times == frame["valid_at"]).all()
            return "run_at" if can_start and not is_restated else None
        if origins:
            return "run_at" if can_start and lead else "valid_at"
        is_named_valid = {"valid", "target", "observed", "observation", "obs"} & {*column.words}
        if not lead or is_named_valid or lead.lead.startswith("previous_day"):
            return "valid_at"
        # GRIB and WeatherBench give a run's start as `time`, the same for each of its steps.
        if lead.role == "step":
            pairs = pl.DataFrame({"time": times, "step": frame[lead.key]}).unique()
            if pairs["step"].n_unique() == 1 or pairs["time"].is_duplicated().any():
                return "run_at"
        raise self._sheet.refusal(
            column,
            f"could be when a forecast was made or when it is for, since {quoted(lead.heading)} "
            f"has a lead. Add {column.renaming('init_time')} or "
            f"{column.renaming('valid_at')}.",
        )

    def _read_lead(self, lead: Column) -> pl.Series:
        """The lead in hours. A bare number takes the unit of its heading, row or option."""
        frame, stated = self.rows.frame, lead.implied_unit
        cells = without_missing_words(frame[lead.key])
        if not ("valid_at" in frame and origins_in(frame)):
            refuse_empty(cells, frame["line"], lead.heading, "remove the row")
        if lead.remark:
            raise self._sheet.refusal(
                lead,
                f"is marked {lead.remark!r}, which is no unit of a lead. Rename it with --column.",
            )
        for extra in self._left("lead_unit", "unit"):
            units = {spellings("duration").get(folded(text)) for text in self._texts(extra)}
            is_shared = extra.role == "unit" and not extra.about
            if not units or None in units or (is_shared and units == {"seconds"}):
                continue
            if extra.about and not (lead.name.startswith(extra.about) or "lead" in extra.about):
                continue
            self._used.add(extra)
            if stated and units != {stated}:
                raise self._sheet.refusal(
                    extra,
                    f"says {listed(self._texts(extra))}, and {quoted(lead.heading)} says {stated}. "
                    f"Add {lead.renaming('lead')} or {extra.leaving_out()}.",
                )
            words = frame[extra.key].cast(pl.String).str.strip_prefix("1")
            cells = cells.cast(pl.String) + (" " + words).fill_null("")
        unit = stated or self._options.lead_units
        numbers = cells.cast(pl.Float64, strict=False)
        if not numbers.has_nulls() and numbers.is_finite().all():
            if unit in HOURS_PER_UNIT:
                return numbers * HOURS_PER_UNIT[unit]
            if not unit and (hours := hours_that_fit(frame, numbers)) is not None:
                return hours
        return read_each_number(cells, frame["line"], lead.heading, partial(lead_hours, unit=unit))
