"""A table of someone's forecasts, read as `ingest` reads a table of observations."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from surfcast.datagen.sources.parsed import (
    FileRows,
    ReadOptions,
    UnusableFileError,
    listed,
    quoted,
)
from surfcast.datagen.tables import grain, periods, uncertainty
from surfcast.datagen.tables.columns import Column
from surfcast.datagen.tables.forecast_places import add_places, time_zone_of
from surfcast.datagen.tables.leads import SLACK, lead_hours, origins_in, with_all_times
from surfcast.datagen.tables.sheet_reader import SheetReader
from surfcast.datagen.tables.sheets import Sheet, distinct, read_floats, refuse_empty, sample_of
from surfcast.datagen.tables.sides import as_its_cells_show
from surfcast.datagen.tables.times import has_dates, is_bare_date, is_time
from surfcast.datagen.tables.uncertainty import Uncertain
from surfcast.datagen.tables.vocabulary import LEAD_ROLES, VALUE_ROLES, measurements_in

_SEA = {value.column: value for value in measurements_in("forecasts")}
_VALUES = ("face_ft", *_SEA, "rating")
_WAVE_HEIGHT = re.compile(r"wave[\W_]*height", re.I)
_KEYS = ("model", "place", "issue_time", "valid_at", "valid_to", "statistic", "level")

# The columns of one model at one lead, by the value that they give. A range of faces may take two.
_Group = dict[str, list[Column]]
# Values by their names, with their `statistic` and `level` unless they are single values.
_Numbers = dict[str, pl.Series | pl.Expr]


def _rating(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number. Write one, or leave the cell empty.") from None


def _with_roles(sheet: Sheet, columns: list[Column], role: str | None) -> Sheet:
    changed = (
        replace(column, role=role, label="") if column in columns else column
        for column in sheet.columns
    )
    return replace(sheet, columns=list(changed))


class ForecastReader(SheetReader):
    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        # These are found first, since their headings alone would give them other roles.
        self._period = periods.find_period(sheet, options)
        of_period = self._period.taken() if self._period else []
        sheet.load(of_period)
        sheet = _with_roles(sheet, of_period, "ignored")
        self._uncertain = uncertainty.uncertain_columns(sheet, options, bool(self._period))
        stating = [each.column for each in self._uncertain]
        thresholds = (each.threshold for each in self._uncertain)
        stating += [column for column in thresholds if isinstance(column, Column)]
        sheet.load(stating)
        sheet = as_its_cells_show(_with_roles(sheet, stating, None), options)
        super().__init__(sheet, options, "forecasts")
        self._used.update(sheet.columns[column.position] for column in stating)

    def _lacks(
        self, what: str, *names: str, fits: Callable[[str], object] = bool, other_fix: str = ""
    ) -> UnusableFileError:
        """`names` are those that a column could be given to supply it, if each cell `fits`."""
        unknown = [
            column
            for column in self.unread()
            if column.heading and not column.role and all(map(fits, self._sampled_texts(column)))
        ]
        if len(unknown) == 1:
            options = " or ".join(map(unknown[0].renaming, names))
            fix = f"If the column {quoted(unknown[0].heading)} gives it, add {options}."
        elif unknown:
            among = listed([column.heading for column in unknown], 12)
            options = " or ".join(f"OLD={name}" for name in names)
            fix = f"If another column ({among}) gives it, name that with --column {options}."
        else:
            fix = f"Add a column named {' or '.join(names)}."
        return UnusableFileError(
            f"it has no {what}. {fix}{other_fix} A table of forecasts has spot, station or shore, "
            "issue_time, valid_at or lead_h, and any of face_ft, hs_m, tp_s, dir_deg and rating.",
            self._sheet.header_line,
        )

    def _sampled_texts(self, column: Column) -> list[str]:
        return distinct(self._sheet.texts_beside(sample_of(self.rows.frame)), column)

    def _lacks_issue_time(self) -> UnusableFileError:
        return self._lacks(
            "issue time, which is when each forecast was made",
            "issue_time",
            fits=lambda text: is_time(text) or is_bare_date(text),
        )

    def _refuse_days_with_only_leads(self, lead: Column) -> None:
        """A lead from a whole day does not say at what hour the forecast was made."""
        days = self._left("valid_at", "time", "date")
        if self._options.time_of_day or not days or self._left("hour"):
            return
        texts = [text for column in days for text in self._sampled_texts(column)]
        if texts and all(map(is_bare_date, texts)):
            raise self._sheet.refusal(
                lead,
                "gives a lead, and the dates beside it have no time of day. If each forecast is "
                "for a whole day, put a column issue_time in place of the lead, with the date and "
                "hour at which it was made. If each is for one hour, give --time-of-day, such as "
                "09:00.",
            )

    def _take_groups(self) -> dict[tuple[str, str], _Group]:
        """The columns of values, by the model and the lead in their headings."""
        alike: dict[tuple[str, str], list[Column]] = {}
        for column in self._left(*VALUE_ROLES):
            alike.setdefault((column.label, column.lead), []).append(column)
        groups = {}
        for key, among in alike.items():
            group: _Group = {}
            if faces := self._surf_columns("surf", "height", among=among):
                group["face_ft"] = faces
            stated = [column for column in among if column.scale == "face"]
            if len(faces) == 2 and (face := self._take("surf", among=stated)):
                group |= {"face_ft": [face], "face_range": faces}
            for name in (*_SEA, "rating"):
                roles = _SEA[name].roles if name in _SEA else ["rating"]
                if taken := self._take(*roles, among=among):
                    group[name] = [taken]
            if group:
                groups[key] = group
        # `forecast -o` writes both scales, of which the face is taken.
        self._used.update(column for column in self._columns if column.heading == "hawaiian_ft")
        if not (groups or self._uncertain):
            raise self._lacks(
                "forecast values",
                "face_ft",
                "hs_m",
                other_fix=" Surf at a beach is face_ft, and the waves at a buoy are hs_m.",
            )
        return groups

    def _read_value(self, name: str, columns: list[Column]) -> pl.Series:
        if name in _SEA:
            return self._read_quantity(columns[0], _SEA[name].quantity)
        if name == "face_ft":
            low, high = self._read_faces(columns)
            return (low + high) / 2
        frame = self.rows.frame
        return read_floats(frame[columns[0].key], frame["line"], columns[0].heading, _rating)

    def _read_coverage(self) -> pl.Series | pl.Expr:
        """The share of outcomes that each row's range claims, which is null if no column says."""
        if not (column := uncertainty.coverage_column(self._sheet)):
            return pl.lit(None, pl.Float64)
        self._used.add(column)
        frame = self.rows.frame
        shares = uncertainty.read_shares(frame[column.key], frame["line"], column.heading)
        if shares.is_in([0.0, 1.0]).any():
            raise self._sheet.refusal(
                column,
                "must be between 0 and 1 to be the coverage of a range. If it is something else, "
                f"add {column.leaving_out()}.",
            )
        return shares

    def _numbers_of_group(self, group: _Group, statistics: _Numbers) -> Iterator[_Numbers]:
        """Its values, and then the two ends of any range of faces."""
        values: _Numbers = {
            name: self._read_value(name, columns)
            for name, columns in group.items()
            if name in _VALUES
        }
        yield values | statistics
        if "face_ft" in group and not statistics:
            columns = group.get("face_range", group["face_ft"])
            low, high = self._read_faces(columns)
            # One column may hold single values among its ranges.
            is_range = (low != high) | (len(columns) == 2)
            if is_range.any():
                coverage = self._read_coverage()
                for statistic, end in (("low", low), ("high", high)):
                    face_ft = pl.when(is_range).then(end)
                    yield {"face_ft": face_ft, "statistic": pl.lit(statistic), "level": coverage}

    def _numbers_of_column(self, uncertain: Uncertain) -> _Numbers:
        measurement, frame = uncertain.measurement, self.rows.frame
        name = uncertainty.FIELDS[measurement.role or ""]
        level: pl.Series | pl.Expr = pl.lit(uncertain.level, pl.Float64)
        if uncertain.threshold:
            column = uncertain.column
            level = uncertainty.read_shares(frame[column.key], frame["line"], column.heading)
            if isinstance(uncertain.threshold, str):
                self._add(**{column.key: pl.lit(uncertain.threshold)})
            self._add(**{measurement.key: pl.when(level.is_not_null()).then(measurement.key)})
        elif uncertain.statistic in ("low", "high"):
            level = self._read_coverage()
        amounts = self._read_value(name, [measurement])
        return {name: amounts, "statistic": pl.lit(uncertain.statistic), "level": level}

    def _read_places(self) -> None:
        spot = self._take_spot() if self._options.spot else self._take("spot")
        station = None if spot or self._options.spot else self._take("station")
        if (taken := add_places(self._sheet, spot, station, self._options)) is None:
            raise self._lacks(
                "spot, station or shore",
                "spot",
                other_fix=" If it is all for one place, add --spot NAME or --station ID.",
            )
        self._used.update(taken)

    def _refuse_height_in_doubt(self, columns: list[Column]) -> None:
        """At a beach, people call the surf a wave height, and wave models the open sea's."""
        has_surf = any(column.role in ("surf", "height", "low", "high") for column in columns)
        if has_surf or self.rows.frame["place"].str.starts_with("buoy ").all():
            return
        for column in columns:
            if column.base != "waveheight" or column.is_renamed:
                continue
            is_a_variable = re.search("wave_?height", column.heading, re.I)
            if is_a_variable and (column.implied_unit or self._options.units) != "ft":
                self.rows.notes.append(
                    "The wave height is taken for a wave model's, and verified at the spot's buoy. "
                    "If it is surf at the beach, name its column face."
                )
                continue
            face, hs = (_WAVE_HEIGHT.sub(name, column.heading) for name in ("Face", "Hs"))
            raise self._sheet.refusal(
                column,
                "could be the surf at the beach, or the height of the waves at its buoy. For surf, "
                f"add {column.renaming(face)}. For the buoy, add {column.renaming(hs)}.",
            )

    def _read_period(self, period: periods.PeriodColumns) -> None:
        """Add `valid_at`, which is the period's start, and `valid_to`."""
        if not (origins := origins_in(self.rows.frame)):
            raise self._lacks_issue_time()
        for column in self._left("statistic"):
            said = {text.lower() for text in self._texts(column)}
            if said <= {"max", "maximum", "highest"}:
                self._used.add(column)
            elif said <= {"mean", "average"}:
                raise self._sheet.refusal(
                    column,
                    "gives a period's mean, and a period is verified by its highest observation. "
                    f"If it is an ensemble's mean of that, add {column.leaving_out()}.",
                )
        if period.start and period.end:
            zone = next((column.zone for column in self._sheet.columns if column.zone), None)
            for name, column in (("valid_at", period.start), ("valid_to", period.end)):
                parts = {"time": column} | ({"date": period.date} if period.date else {})
                self._add(**{name: self._instants(parts, zone)})
            if not has_dates(self.rows.frame[period.end.key]):
                # From 18:00 to 06:00 ends on the next day.
                is_overnight = pl.col("valid_to") <= pl.col("valid_at")
                self._add(valid_to=pl.col("valid_to") + pl.duration(days=is_overnight.cast(int)))
            periods.refuse_unsound_periods(self.rows.frame)
        else:
            places = self.rows.frame["place"]
            zones = {place: time_zone_of(place, self._options.catalog) for place in places.unique()}
            self._add(time_zone=places.replace_strict(zones, return_dtype=pl.String))
            ends = periods.named_periods(self.rows.frame, period, origins[0], self._options)
            self._add(**ends.to_dict())
        self.rows.notes.append("A forecast for a period is verified by its highest observation.")

    def _read_models(self) -> None:
        """Adds `model`, from the first column that names one and any other that divides it."""
        names = None
        for column in (*self._left("model"), *self._left("author")):
            if not self._texts(column):
                continue
            self._used.add(column)
            grain.refuse_observed_rows(self._sheet, column)
            cells = self.rows.frame[column.key].cast(pl.String)
            if column.role == "model":
                refuse_empty(
                    cells, self.rows.frame["line"], column.heading, "pick rows with --where"
                )
            cells = cells.str.normalize("NFC").fill_null("unnamed")
            if names is None:
                names = cells
            elif (both := names + " " + cells).n_unique() > names.n_unique():
                names = both
        if names is not None:
            self._add(model=names)

    def _hours_of(self, named: Column, numbers: _Numbers, lead_heading: str) -> pl.DataFrame:
        """Numbers with their issue and valid times. `named` has their model and lead, if any."""
        label, lead = named.label, named.lead
        frame = self.rows.frame.with_columns(**numbers)
        if label:
            model = pl.col("model") + f" {label}" if "model" in frame.columns else pl.lit(label)
            frame = frame.with_columns(model=model)
        if lead:
            lead_heading = named.heading
            try:
                frame = frame.with_columns(lead_h=lead_hours(lead, self._options.lead_units))
            except ValueError as error:
                raise self._sheet.refusal(named, f"has a lead that {error}") from None
        if label or lead or "statistic" in numbers:
            values = [name for name in numbers if name in _VALUES]
            frame = frame.filter(pl.any_horizontal(pl.col(values).is_not_null()))
        if "valid_at" not in frame.columns and "lead_h" not in frame.columns:
            raise self._lacks("valid time or lead", "valid_at", "lead_h")
        if not origins_in(frame) and not {"valid_at", "lead_h"} <= {*frame.columns}:
            raise self._lacks_issue_time()
        frame = with_all_times(frame, lead_heading)
        # The baselines may see whatever was out by the time that the forecast was.
        frame = frame.with_columns(issue_time=pl.col(origins_in(frame)[-1]))
        if (early := frame.filter(pl.col("issue_time") < pl.col("run_at") - SLACK)).height:
            raise UnusableFileError(
                "it was issued before its run began. Check the time zones, or say which time is "
                "which with --column OLD=init_time, OLD=issue_time or OLD=valid_at.",
                early["line"][0],
            )
        return frame

    def _read_times(self, columns: list[Column]) -> str:
        """Returns the heading of the column of leads."""
        if self._period:
            # A period has no one lead, so a column such as lead_days only restates it.
            self._used.update(self._left(*LEAD_ROLES))
        headed_lead = next((column for column in columns if column.lead), None)
        if not self._left(*grain.RUN_ROLES, "available_at"):
            # These come first, since a date alone is a fault only while there is no issue time.
            if lead := headed_lead or next(iter(self._left(*LEAD_ROLES)), None):
                self._refuse_days_with_only_leads(lead)
            elif not (self._left("valid_at") and self._left("time", "date")):
                raise self._lacks_issue_time()
        lead_heading = self._read_forecast_times(headed_lead)
        if self._period:
            self._read_period(self._period)
        return lead_heading

    def _read_parts(self, groups: list[_Group], lead_heading: str) -> list[pl.DataFrame]:
        taken, statistics = uncertainty.statistics_of_rows(self._sheet, self.unread())
        self._used.update(taken)
        parts = []
        for group in groups:
            named = next(iter(group.values()))[0]
            for numbers in self._numbers_of_group(group, {**statistics}):
                parts.append(self._hours_of(named, numbers, lead_heading))
        for uncertain in self._uncertain:
            numbers = self._numbers_of_column(uncertain)
            if uncertain.statistic == "value":
                numbers |= statistics
            parts.append(self._hours_of(uncertain.measurement, numbers, lead_heading))
        return parts

    def _refuse_repeats(self, parts: list[pl.DataFrame]) -> None:
        hours = pl.concat(parts, how="diagonal")
        if "statistic" in hours:
            # Two thresholds may well have one probability.
            hours = hours.filter(~pl.col("statistic").fill_null("").is_in(["reaching", "passing"]))
        keys = [name for name in _KEYS if name in hours]
        values = [name for name in _VALUES if name in hours]
        grain.refuse_repeats(self._sheet, hours, keys, values, self.unread())

    def read(self) -> FileRows:
        rows, groups = self.rows, list(self._take_groups().values())
        columns = [column for group in groups for each in group.values() for column in each]
        self._keep_valued_rows([*columns, *(each.column for each in self._uncertain)])
        self._read_places()
        self._read_models()
        columns += [each.measurement for each in self._uncertain]
        self._refuse_height_in_doubt(columns)
        lead_heading = self._read_times(columns)
        for role in ("guidance_kind", "data_kind"):
            if column := self._take(role):
                self._add(**{role: rows.frame[column.key].cast(pl.String)})
        parts = self._read_parts(groups, lead_heading)
        # With one model and lead, each line has one valid time to hold the other columns against.
        if len({(column.label, column.lead) for column in columns}) == 1 and parts[0].height:
            rows.frame = parts[0]
        self._finish_columns()
        wanted = (*_KEYS, *_VALUES, "guidance_kind", "data_kind")
        hours = pl.concat(
            (part.select(name for name in wanted if name in part) for part in parts), how="diagonal"
        )
        if "statistic" in hours:
            hours = hours.with_columns(pl.col("statistic").fill_null("value"))
        # With no column to name, the store's own check reports rows that disagree.
        if self.unread():
            self._refuse_repeats(parts)
        rows.frame, rows.notes = hours, [*dict.fromkeys(rows.notes)]
        return rows


def read_forecasts(sheet: Sheet, options: ReadOptions) -> FileRows:
    """The sheet as rows of `place`, `issue_time`, `valid_at` and some of the values.

    Where the table has them, there are also `model`, `guidance_kind`, `data_kind`, a period's
    `valid_to`, and the `statistic` and `level` that the view offered_numbers describes.
    """
    return ForecastReader(sheet, options).read()
