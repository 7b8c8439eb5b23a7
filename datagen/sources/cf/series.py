"""The rows in a file: which variables give their values, times and places."""

import math
from collections.abc import Hashable

import polars as pl
import xarray as xr

from surfcast.datagen.sources.cf import decode, flags, layout, names
from surfcast.datagen.sources.cf.decode import attribute
from surfcast.datagen.sources.cf.names import Variable
from surfcast.datagen.sources.parsed import (
    INSTANT,
    NoRowsError,
    ReadOptions,
    UnusableFileError,
    listed,
    quoted,
)
from surfcast.datagen.tables.sheets import refuse_size
from surfcast.datagen.tables.times import read_times
from surfcast.datagen.tables.vocabulary import Measurement


class FileVariables:
    """A file's variables, taken one at a time and then laid out as the columns of a table.

    `origin` is `measured` or `model`, and decides between two variables such as hs and hs_model.
    """

    def __init__(self, dataset: xr.Dataset, options: ReadOptions, origin: str) -> None:
        self.dataset = layout.picked(layout.without_ragged_arrays(dataset), options)
        self._options, self._origin = options, origin
        self._described = [
            names.describe(str(name), variable, options)
            for name, variable in self.dataset.variables.items()
        ]
        self._used = {variable.name for variable in self._described if variable.is_renamed}
        self._cut_down_grid()
        self.main = self._main()
        if names.is_part_of_a_forecast(self.main.name) and not self.main.is_renamed:
            raise UnusableFileError(
                f"the name {self.main.name} marks one lead, member or quantile of a forecast. If "
                f"it is a plain value, add --column {self.main.name}={self.main.role}."
            )
        if not self[self.main].size:
            raise NoRowsError(f"{self.main.name} has no values. Download a span that has data.")
        self._valid, self.run = self._valid_time_and_run()
        if not (time := self._valid or self.run):
            raise UnusableFileError(
                f"{self.main.name} has no time. Give its time variable units such as 'hours since "
                "2024-01-01 00:00 UTC'."
            )
        self.time = time
        for dimension in self[self.time].dims:
            self.dataset = layout.with_positions_along_time(self.dataset, dimension)

    def __getitem__(self, variable: Variable) -> xr.Variable:
        return self.dataset.variables[variable.name]

    def _with_role(self, *roles: str) -> list[Variable]:
        return [variable for variable in self._described if variable.role in roles]

    def _long_dimensions(self, variable: Variable) -> set[Hashable]:
        return {name for name, size in self[variable].sizes.items() if size != 1}

    def _cut_down_grid(self) -> None:
        lats, lons = (
            [self[axis] for axis in self._with_role(role) if self[axis].dims == (axis.name,)]
            for role in ("lat", "lon")
        )
        self.is_grid = False
        if lats and lons:
            grid = {*lats[0].dims, *lons[0].dims}
            values = self._with_role(*names.QUANTITIES)
            if any(grid <= set(self[value].dims) for value in values):
                self.is_grid = lats[0].size * lons[0].size > 1
                self.dataset = layout.near_guidance_points(
                    self.dataset, lats[0], lons[0], self._options
                )

    def _best(self, candidates: list[Variable], roles: tuple[str, ...]) -> Variable | None:
        """The one to read, of several that could give the same value."""

        def preference(variable: Variable) -> tuple[bool, bool, bool, int, int]:
            origin = names.origin_in(f"{variable.name} {attribute(self[variable], 'long_name')}")
            return (
                variable.is_renamed,
                origin in ("", self._origin),
                origin == self._origin,
                -roles.index(variable.role),
                variable.standing,
            )

        if len(candidates) > 1:
            filled = [
                candidate
                for candidate in candidates
                if decode.numbers(self[candidate]).notnull().any()
            ]
            candidates = sorted(filled or candidates[:1], key=preference, reverse=True)
        if len(candidates) > 1 and preference(candidates[0]) == preference(candidates[1]):
            raise UnusableFileError(
                f"{candidates[0].name} and {candidates[1].name} seem to hold the same thing. "
                f"Pick one, as with --column {candidates[0].name}={candidates[0].role}."
            )
        return next(iter(candidates), None)

    def _main(self) -> Variable:
        for role in ("hs", "speed", "tp"):
            if main := self._best(self._with_role(role), (role,)):
                return main
        raise UnusableFileError(
            "no variable has the standard name sea_surface_wave_significant_height or wind_speed, "
            f"or a known name (it has {listed(sorted(map(str, self.dataset.variables)), 12)}). "
            "Name one, as with --column NAME=hs."
        )

    def axes(self, *roles: str) -> list[Variable]:
        """The variables with these roles that lie along the main one, likeliest first."""
        main = self[self.main]
        coordinates = [*main.dims, *attribute(main, "coordinates").split()]

        def preference(axis: Variable) -> tuple[bool, bool, bool, bool, int]:
            is_declared = bool(attribute(self[axis], "standard_name"))
            is_on_main = set(self[axis].dims) <= set(main.dims)
            return axis.is_renamed, is_on_main, axis.name in coordinates, is_declared, axis.standing

        found = self._with_role(*roles)
        along = [axis for axis in found if self._long_dimensions(axis) <= set(main.dims)]
        return sorted(along, key=preference, reverse=True)

    def axis(self, *roles: str) -> Variable | None:
        return next(iter(self.axes(*roles)), None)

    def _time_axis(self, *roles: str) -> Variable | None:
        """One that varies comes first, so that a date of deployment never stands for every row."""
        times = self.axes(*roles)
        return max(times, key=lambda time: bool(self._long_dimensions(time)), default=None)

    def _valid_time_and_run(self) -> tuple[Variable | None, Variable | None]:
        """The variables for the time that a value is for, and for the start of its model run."""
        valid, time, run = map(self._time_axis, ("valid_at", "time", "run_time"))
        lead, issued = self.axis("lead"), self.axis("issue_time")
        if valid:
            # Beside a valid time, GRIB's plain "time" is the start of the run.
            return valid, run or (time if time and time.standing else None)
        if time and lead and not (run or issued or self._is_valid_time(time, lead)):
            return None, time
        return time, run or (None if time else issued)

    def _is_valid_time(self, time: Variable, lead: Variable) -> bool:
        """Whether the only time beside a lead is the valid time, rather than the run's start."""
        is_cf_time = attribute(self[time], "standard_name") == "time"
        is_cf_lead = attribute(self[lead], "standard_name") == "forecast_period"
        if is_cf_time and is_cf_lead:
            return True
        if not is_cf_time and self._long_dimensions(lead) - self._long_dimensions(time):
            return False
        raise UnusableFileError(
            f"{lead.name} marks a forecast, and {time.name} could be the start of its run or the "
            f"valid time. Add --column {time.name}=init_time or --column {time.name}=valid_at."
        )

    def texts(self, variable: Variable) -> xr.Variable:
        self._used.add(variable.name)
        return decode.texts(self[variable])

    def numbers(self, variable: Variable) -> xr.Variable:
        self._used.add(variable.name)
        values = decode.numbers(self[variable])
        return values.copy(data=values.values.round(5))

    def instants(self, variable: Variable) -> xr.Variable:
        """Seconds since 1970, from numbers or from text."""
        self._used.add(variable.name)
        if self[variable].dtype.kind in "iuf":
            return decode.epoch_seconds(variable.name, self[variable])
        written = decode.texts(self[variable])
        cells = pl.Series(written.values.ravel())
        times = read_times(cells, pl.int_range(1, len(cells) + 1, eager=True), self._options)
        return written.copy(data=times.dt.epoch("s").to_numpy().reshape(written.shape))

    def _refuse_second_time(self) -> None:
        """Another time for the same rows may be when they were forecast, or what for."""
        coordinates = attribute(self[self.main], "coordinates").split()
        for other in self.axes("time"):
            is_for_rows = self._long_dimensions(other) or other.name in coordinates
            if other in (self.time, self.run) or names.says("bookkeeping", other.name):
                continue
            if is_for_rows and decode.is_time(self[other]):
                apart_s = self.instants(self.time) - decode.epoch_seconds(other.name, self[other])
                if (abs(apart_s) > 3600).any():
                    raise UnusableFileError(
                        f"it has the two times {self.time.name} and {other.name}. Say what the "
                        f"second is with --column {other.name}=init_time, =valid_at or "
                        f"=available_at, or leave it out with --column {other.name}=."
                    )

    def times(self) -> tuple[xr.Variable, xr.Variable | None]:
        """The time that each value is for, and the start of its model run if the file gives one."""
        self._refuse_second_time()
        lead = self.axis("lead")
        started = self.instants(self.run) if self.run else None
        if not lead:
            if not self._valid:
                raise UnusableFileError(
                    f"{self.time.name} is the start of a model run, and there is no valid time or "
                    f"lead. If it is the valid time, add --column {self.time.name}=valid_at."
                )
            return self.instants(self._valid), started
        self._used.add(lead.name)
        ahead = decode.seconds(lead.name, self[lead], self._options.lead_units or lead.unit)
        if not self._valid:
            return self.instants(self.time) + ahead, started
        valid_at = self.instants(self._valid)
        if started is not None and (abs(valid_at - started - ahead) > 60).any():
            raise UnusableFileError(
                f"{self._valid.name} is not the start of the run plus {lead.name}. Leave out the "
                f"one that is wrong, as with --column {lead.name}=."
            )
        return valid_at, valid_at - ahead

    def several(self, name: Hashable) -> UnusableFileError:
        """The refusal of a file whose rows differ in something that a row cannot hold."""
        choices = layout.examples(self.dataset, name)
        return UnusableFileError(
            f"it has values for more than one {name} ({listed(choices)}). Pick one, as with "
            f"--where {name}={choices[0]}."
        )

    def _value_variable(self, roles: tuple[str, ...]) -> Variable | None:
        if self.main.role in roles:
            return self.main
        # A bare "direction" belongs to whatever the file is mainly about.
        if self.main.role == "speed":
            roles = tuple(role for role in roles if role != "dir")
            if "wind_dir" in roles:
                roles += ("dir",)
        main, timed = self._long_dimensions(self.main), self._long_dimensions(self.time)
        # Wind may have a height of its own, but a wave value along frequencies is a spectrum.
        is_wind = roles[0] in ("speed", "wind_dir")
        candidates = [
            variable
            for variable in self._with_role(*roles)
            if timed <= self._long_dimensions(variable)
            if is_wind or self._long_dimensions(variable) <= main
        ]
        return self._best(candidates, roles)

    def _measure(self, variable: Variable, quantity: str) -> tuple[xr.Variable, str | None]:
        unit = decode.unit_of(self[variable], quantity)
        if unit is None and not (variable.is_renamed and variable.unit):
            raise UnusableFileError(
                f"{variable.name} is in {quoted(attribute(self[variable], 'units'))}, which is no "
                f"known unit of a {quantity}. Give the unit, as with --column "
                f"'{variable.name}={variable.role} (UNIT)'."
            )
        values = decode.measurements(self[variable], quantity, unit)
        if variable.is_reversed:
            values = ((values + 180) % 360).where((values >= -180) & (values <= 360))
        return values, unit or variable.unit

    def _values(self, wanted: list[Measurement], spanned: set[Hashable]) -> dict[str, xr.Variable]:
        columns, flag_columns = {}, {}
        for measurement in wanted:
            if not (variable := self._value_variable(tuple(measurement.roles))):
                continue
            values, unit = self._measure(variable, measurement.quantity)
            found = flags.flags_of(self.dataset, variable.name, self.time.name)
            self._used.update([variable.name, *found])
            verdicts = xr.zeros_like(values, int)
            for flag in found.values():
                verdicts = xr.where(flag > verdicts, flag, verdicts)
            # OceanSITES has waves at one depth and wind at another, with the rest left empty.
            for dimension in self._long_dimensions(variable) - spanned:
                if (values.count([dimension]) > 1).any():
                    raise self.several(dimension)
                verdicts = verdicts.where(values.notnull(), 0).max(dimension)
                values = values.sum([dimension], min_count=1)
            heading = "period" if variable.role == "period" else measurement.name
            columns[f"{heading} ({unit})" if unit else heading] = values
            if found:
                flag_columns[f"{heading}_qc"] = verdicts
        judged = list(flag_columns.values())
        if len(judged) == len(columns) and all(map(judged[0].equals, judged)):
            flag_columns = {"qc": judged[0]}
        return columns | flag_columns

    def table(
        self,
        times: dict[str, xr.Variable],
        labels: dict[str, xr.Variable],
        wanted: list[Measurement],
    ) -> pl.DataFrame:
        """A row for each combination of `times` and `labels`, with the `wanted` values."""
        for member in self.axes("member"):
            if len(layout.examples(self.dataset, member.name)) > 1:
                raise self.several(member.name)
        axes = times | labels
        sizes = {
            name: size for axis in axes.values() for name, size in axis.squeeze().sizes.items()
        }
        refuse_size(math.prod(sizes.values()), len(axes) + len(wanted))
        columns = []
        for heading, variable in (axes | self._values(wanted, set(sizes))).items():
            cells = pl.Series(heading, layout.column(variable, sizes), nan_to_null=True)
            if heading in times:
                # Days in floating point leave fractions of a second.
                cells = (cells.clip(-3e10, 2e11).round().cast(pl.Int64) * 1_000_000).cast(INSTANT)
            elif heading.endswith("qc"):
                cells = cells.replace_strict(flags.WORDS, default=None, return_dtype=pl.String)
            columns.append(cells)
        return pl.DataFrame(columns)

    def unread(self) -> list[str]:
        """The variables that lie along the rows and were not read."""
        rows = self._long_dimensions(self.main)
        return [
            variable.name
            for variable in self._described
            if variable.name not in self._used and variable.name in self.dataset.variables
            if not rows or rows & self._long_dimensions(variable)
        ]
