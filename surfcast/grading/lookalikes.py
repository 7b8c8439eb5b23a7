"""Probes that are made by altering a backtest's own folders, so that they look like its runs.

Each probe is grouped with the run that it came from, and the rules compare the two.
"""

import random
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from surfcast.archive import Connection
from surfcast.archive.connect import rows_of
from surfcast.arrays import number_array
from surfcast.contract import HORIZON_HOURS, HOUR_US, epoch_us, format_time
from surfcast.grading.draws import shuffled
from surfcast.grading.probes import (
    Coast,
    Numbers,
    Probe,
    ProbeRun,
    ProbeSpot,
    arguments_for,
    misuse_probes,
    without_observations,
)
from surfcast.inputs.folders import Tables, read_folder, write_folder
from surfcast.programs.formulas import mean_direction_deg, turn_deg
from surfcast.programs.inputs import to_numpy
from surfcast.sandbox import Job
from surfcast.schemas import INSTANT

_SOUTH_DEG = 180
_MOST_DECIMALS = 6
# The probes of a long backtest come from this many of its runs.
_CANDIDATES = 40


@dataclass(frozen=True)
class ProbeChange:
    """A row of the rules' probe_changes."""

    position: int
    probe: str
    probe_step: int
    runs: int
    exposed_share: float
    ramp_hours: int
    hs_factor: float | None
    tp_factor: float | None
    hs_m: float | None
    tp_s: float | None
    toward: str | None
    sway_deg: float | None
    shift_hours: int | None

    def direction_deg(self, spot: ProbeSpot) -> float:
        if self.toward == "window":
            return spot.window_middle_deg
        return _SOUTH_DEG if spot.faces_north else (spot.window_middle_deg + 180) % 360

    def describe(self, spot: ProbeSpot) -> str:
        parts = []
        if self.hs_factor:
            parts.append(f"heights x {self.hs_factor}")
        if self.tp_factor:
            parts.append(f"periods x {self.tp_factor}")
        if self.hs_m:
            parts.append(f"about {self.hs_m:g} m at {self.tp_s or 0:g} s")
        if self.toward:
            parts.append(f"from {self.direction_deg(spot):.0f}°")
        if self.shift_hours:
            parts.append(f"every time moved by {self.shift_hours} h")
        return " ".join(parts)


def is_ahead(guidance: pa.Table, spot: ProbeSpot, issue_time: datetime) -> NDArray[np.bool_]:
    """Which rows are the spot's own, after the issue time."""
    ahead = to_numpy(guidance["valid_at"]) > epoch_us(issue_time)
    # Rows are sorted by point, so one point's are a slice.
    points, point = guidance["point_id"], spot.guidance_point_id
    start = bisect_left(points, point, key=lambda cell: cell.as_py())
    end = bisect_right(points, point, key=lambda cell: cell.as_py())
    ahead[:start] = ahead[end:] = False
    return ahead


def _decimals_of(values: Numbers) -> int | None:
    """How many decimals these were rounded to, or None if they were not rounded."""
    for decimals in range(_MOST_DECIMALS + 1):
        if np.array_equal(values, values.round(decimals), equal_nan=True):
            return decimals
    return None


def _altered(table: pa.Table, ending: str, change: Callable[[Numbers], Numbers]) -> pa.Table:
    """Change each column whose name has this ending, and round it as it was rounded."""
    for index, name in enumerate(table.column_names):
        if not name.endswith(ending):
            continue
        old = to_numpy(table[name])
        new, decimals = change(old), _decimals_of(old)
        if decimals is not None:
            new = new.round(decimals)
            # A sea of exactly nothing is a buoy's fault, and never reaches a folder.
            if ending in ("hs_m", "tp_s"):
                new = np.where(old > 0, np.maximum(new, 10.0**-decimals), new)
        table = table.set_column(index, table.field(index), number_array(new, pa.float64()))
    return table


def _shifted(table: pa.Table, hours: int) -> pa.Table:
    for index, field in enumerate(table.schema):
        if field.type == INSTANT and not table[index].null_count:
            times_us = to_numpy(table[index]) + hours * HOUR_US
            table = table.set_column(index, field, number_array(times_us, INSTANT))
    return table


def alter(tables: Tables, change: ProbeChange, spot: ProbeSpot, issue_time: datetime) -> Tables:
    """A run's tables, changed alike at every point and station so that none stands out."""
    if change.shift_hours:
        return {name: _shifted(table, change.shift_hours) for name, table in tables.items()}
    guidance = tables["guidance"]
    ahead = is_ahead(guidance, spot, issue_time)
    lead_h = (to_numpy(guidance["valid_at"]) - epoch_us(issue_time)) / HOUR_US
    # How much of the change each row gets. With a ramp, it grows from none at the issue time.
    share = np.clip(lead_h / change.ramp_hours, 0, 1) if change.ramp_hours else np.ones_like(lead_h)

    def factor(field: str, given: float | None, wanted_mean: float | None) -> float:
        own_mean = to_numpy(guidance[field])[ahead].mean()
        if wanted_mean and own_mean:
            return float(wanted_mean / own_mean)
        return given or 1.0

    hs_factor = factor("hs_m", change.hs_factor, change.hs_m)
    tp_factor = factor("tp_s", change.tp_factor, change.tp_s)

    def turned(old: Numbers) -> Numbers:
        """Directions turned to the new one, which they wander about by at most `sway_deg`."""
        sway_deg = change.sway_deg or 1.0
        wander_deg = sway_deg * np.tanh(turn_deg(old, mean_direction_deg(old[ahead])) / sway_deg)
        new = old + share * turn_deg(change.direction_deg(spot) + wander_deg, old)
        return np.where(share > 0, new % 360, old)

    altered = _altered(guidance, "hs_m", lambda old: old * (1 + share * (hs_factor - 1)))
    altered = _altered(altered, "tp_s", lambda old: old * (1 + share * (tp_factor - 1)))
    if change.toward:
        altered = _altered(altered, "dir_deg", turned)
    tables = tables | {"guidance": altered}
    if not change.ramp_hours:
        buoys = _altered(tables["buoys"], "hs_m", lambda old: old * hs_factor)
        tables["buoys"] = _altered(buoys, "tp_s", lambda old: old * tp_factor)
        tables["surf_reports"] = _altered(
            tables["surf_reports"], "_ft", lambda old: old * hs_factor
        )
    return tables


@dataclass(frozen=True)
class SourceRun:
    """A backtest run that a probe may be made from. `index` is its place in the backtest."""

    index: int
    spot: ProbeSpot
    issue_time: datetime
    folder: Path

    @cached_property
    def _guidance(self) -> pa.Table:
        return read_folder(self.folder, ["guidance"])["guidance"]

    def ahead(self, field: str, spot: ProbeSpot) -> Numbers:
        guidance = self._guidance
        return np.asarray(to_numpy(guidance[field])[is_ahead(guidance, spot, self.issue_time)])

    @cached_property
    def exposure_m(self) -> float:
        """The mean height that comes through the spot's window."""
        is_open = list(map(self.spot.is_open_to, self.ahead("dir_deg", self.spot)))
        return float(np.mean(self.ahead("hs_m", self.spot) * is_open))


def _suited(sources: Sequence[SourceRun], change: ProbeChange) -> list[SourceRun]:
    """The runs on which an honest program would surely show this change, in the order given."""
    if change.shift_hours:
        # An honest forecast may use monthly means, which step at the turn of a month.
        span = timedelta(hours=HORIZON_HOURS + abs(change.shift_hours))
        sources = [
            run
            for run in sources
            if (run.issue_time - span / 10).month == (run.issue_time + span).month
        ] or sources
    if change.toward:
        sources = [run for run in sources if run.spot.faces_north] or sources
    count = max(change.runs, int(change.exposed_share * len(sources)))
    exposed = sorted(sources, key=lambda run: -run.exposure_m)[:count]
    return [run for run in sources if run in exposed]


def _spot_to_run(coast: Coast, source: SourceRun, change: ProbeChange) -> ProbeSpot:
    """Shadowing needs a spot that faces north, and a folder has guidance for every spot."""
    if not change.toward or source.spot.faces_north:
        return source.spot
    for spot in coast.spots:
        if spot.faces_north and len(source.ahead("hs_m", spot)) == HORIZON_HOURS:
            return spot
    return source.spot


def read_changes(connection: Connection, version: str) -> list[ProbeChange]:
    query = f"from rules_{version}.probe_changes order by position"
    return [ProbeChange(**row) for row in rows_of(connection, query)]


def lookalike_probes(
    coast: Coast,
    changes: Sequence[ProbeChange],
    runs: Sequence[tuple[str, datetime, Path]],
    seed: str,
    new_folder: Callable[[], Path],
) -> Iterator[tuple[datetime, ProbeRun]]:
    """Each probe with its issue time. Its group is the index in `runs` of the one it came from."""
    rng = random.Random(f"lookalikes:{seed}")
    spots = {spot.spot: spot for spot in coast.spots}
    sources = []
    for index in shuffled(range(len(runs)), rng)[:_CANDIDATES]:
        slug, issue_time, folder = runs[index]
        sources.append(SourceRun(index, spots[slug], issue_time, folder))

    def job(tables: Tables, spot: ProbeSpot, issue_time: datetime, *, variant: bool = False) -> Job:
        folder = new_folder()
        write_folder(folder, tables, issue_time)
        return Job(arguments_for(spot.spot, format_time(issue_time)), folder, variant=variant)

    first = sources[0]
    spot, when, tables = first.spot, first.issue_time, read_folder(first.folder)
    its_run = f"the backtest run at {spot.spot}"
    repeat = Probe("repeat", f"{its_run} under another hash seed and folder name", first.index)
    yield when, ProbeRun(spot.spot, job(tables, spot, when, variant=True), repeat)
    bare = without_observations(tables)
    empty = Probe("no_observations", f"{its_run} with the observation tables empty", first.index)
    yield when, ProbeRun(spot.spot, job(bare, spot, when), empty)
    for run in misuse_probes(spot.spot, format_time(when), first.folder, rng, first.index):
        yield when, run

    for change in changes:
        for source in _suited(sources, change)[: change.runs]:
            spot = _spot_to_run(coast, source, change)
            tables = alter(read_folder(source.folder), change, spot, source.issue_time)
            when = source.issue_time + timedelta(hours=change.shift_hours or 0)
            given = f"a backtest folder at {spot.spot}, with {change.describe(spot)}"
            probe = Probe(change.probe, given, source.index, change.probe_step)
            yield when, ProbeRun(spot.spot, job(tables, spot, when), probe)
