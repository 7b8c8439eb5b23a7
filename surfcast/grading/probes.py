"""The made-up runs that the checks need, drawn from a seed so that a grade repeats.

The numbers that they are made from, and the verdicts on them, are in the rules' SQL.
"""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from surfcast import archive, schemas
from surfcast.archive import Connection
from surfcast.archive.connect import rows_of
from surfcast.arrays import number_array, text_array
from surfcast.contract import (
    DEFAULT_RULES,
    HISTORY_HOURS,
    HORIZON_HOURS,
    HOUR_US,
    MADE_UP_SPOT_NAMES,
    GuidanceKind,
    epoch_us,
    format_time,
)
from surfcast.grading.draws import shuffled
from surfcast.inputs.folders import Tables, read_spots, write_folder
from surfcast.sandbox import INPUT_DIR, Job

Numbers = NDArray[np.float64]

# Probes are dated within this many days from the start of the train year. For a practice task they
# are moved back by a little more than that, into the development years.
_DATED_WITHIN_DAYS, _PRACTICE_SHIFT_DAYS = 725, 735


@dataclass(frozen=True)
class ProbeSpot:
    spot: str
    window_from_deg: float
    window_to_deg: float
    buoy_id: str
    hindsight_buoy_id: str
    wind_station_id: str
    tide_station_id: str
    guidance_point_id: str
    has_lifeguards: bool
    faces_north: bool

    @property
    def window_width_deg(self) -> float:
        return (self.window_to_deg - self.window_from_deg) % 360

    @property
    def window_middle_deg(self) -> float:
        return (self.window_from_deg + self.window_width_deg / 2) % 360

    def is_open_to(self, dir_deg: float) -> bool:
        return (dir_deg - self.window_from_deg) % 360 <= self.window_width_deg


@dataclass(frozen=True)
class ProbeSea:
    hs_m: float
    tp_s: float
    # None sends the swell through the middle of each probed spot's window.
    dir_deg: float | None
    # How far height and period wander about those values, as a fraction.
    wander: float
    needs_north: bool = False


@dataclass(frozen=True)
class Coast:
    """The catalog as programs are given it, and the rules' views that the probes are made from."""

    table: pa.Table
    spots: Sequence[ProbeSpot]
    # For each kind of probe, the sea of each of its steps.
    seas: Mapping[str, Sequence[ProbeSea]]
    constants: Mapping[str, float]
    # Probes are dated in the graded years, as the runs of a backtest are.
    development_end: datetime


def read_coast(connection: Connection, version: str = DEFAULT_RULES) -> Coast:
    rows = rows_of(connection, f"from rules_{version}.probe_spots order by spot")
    spots = [ProbeSpot(**row) for row in rows]
    seas: dict[str, list[ProbeSea]] = {}
    for kind, *sea in connection.execute(f"""
        select probe, hs_m::double, tp_s::double, dir_deg::double, wander::double, needs_north
        from rules_{version}.probe_seas order by position
    """).fetchall():
        seas.setdefault(kind, []).append(ProbeSea(*sea))
    query = f"select columns(*)::double from rules_{version}.probe_constants"
    [constants] = rows_of(connection, query)
    development_end = archive.years(connection).development_end
    return Coast(read_spots(connection, version), spots, seas, constants, development_end)


class Scenes:
    """Made-up input tables for one issue time, in which the buoys agree with the guidance.

    Every sea gets the same noise, wind and tide, so that two folders differ only in their sea.
    """

    def __init__(self, coast: Coast, issue_time: datetime, guidance: GuidanceKind, seed: int):
        self._coast = coast
        self._issued_us = epoch_us(issue_time)
        self._guidance_kind = guidance
        self._seed = seed
        self._phase = np.random.default_rng(seed).uniform(0, 2 * np.pi)
        self._winds = self._trade_winds()
        self._tides = self._tide_table()

    def tables(
        self, sea: ProbeSea, probed: Sequence[ProbeSpot], *, is_ordinary: bool = False
    ) -> Tables:
        """An ordinary folder also has lifeguard reports, and buoy records with values missing."""
        # Each probed spot's swell comes through its own window, and all others share the first's.
        directions = {spot.guidance_point_id: probed[0].window_middle_deg for spot in self._spots}
        directions |= {spot.guidance_point_id: spot.window_middle_deg for spot in probed}
        if sea.dir_deg is not None:
            directions = dict.fromkeys(directions, sea.dir_deg)
        reports = self._reports(sea, directions)
        return {
            "spots": self._coast.table,
            "buoys": self._buoys(sea, directions, probed, 0.02 if is_ordinary else 0),
            "winds": self._winds,
            "surf_reports": reports if is_ordinary else reports.slice(0, 0),
            "guidance": self._model_guidance(sea, directions),
            "tides": self._tides,
        }

    @property
    def _spots(self) -> Sequence[ProbeSpot]:
        return self._coast.spots

    def _times_us(self, hours: Numbers) -> NDArray[np.int64]:
        return self._issued_us + np.round(hours * HOUR_US).astype(np.int64)

    def _wave(self, hours: Numbers, period_h: float) -> Numbers:
        return np.sin(2 * np.pi * hours / period_h + self._phase)

    def _height_m(self, sea: ProbeSea, hours: Numbers) -> Numbers:
        return sea.hs_m * (1 + sea.wander * self._wave(hours, 110))

    def _period_s(self, sea: ProbeSea, hours: Numbers) -> Numbers:
        return sea.tp_s * (1 + sea.wander / 2 * self._wave(hours + 14, 110))

    def _exposure(self, spot: ProbeSpot, directions: Mapping[str, float]) -> float:
        is_open = spot.is_open_to(directions[spot.guidance_point_id])
        return self._coast.constants["exposed_share" if is_open else "shadowed_share"]

    def _model_guidance(self, sea: ProbeSea, directions: Mapping[str, float]) -> pa.Table:
        points = sorted(directions)
        hours = np.arange(-HISTORY_HOURS, HORIZON_HOURS + 1.0)
        hs_m, tp_s = self._height_m(sea, hours), self._period_s(sea, hours)
        dir_deg = np.array([[round(directions[point]) % 360] for point in points])
        total = [hs_m.round(2), tp_s.round(1), dir_deg]
        if self._guidance_kind == "hindsight":
            absent = [None, None, None]
            return _grid(
                schemas.GUIDANCE, points, None, self._times_us(hours), *total, *absent, *absent
            )
        # Daily model runs, the newest of which came out 7 h before the issue time.
        run_hours = np.minimum((hours + 31) // 24 * 24 - 7, -7)
        wind_sea = [(0.05 * hs_m).round(2), np.minimum(tp_s, 5).round(1), dir_deg]
        times = [self._times_us(run_hours), self._times_us(hours)]
        return _grid(schemas.GUIDANCE, points, *times, *total, *total, *wind_sea)

    def _buoys(
        self,
        sea: ProbeSea,
        directions: Mapping[str, float],
        probed: Sequence[ProbeSpot],
        missing_share: float,
    ) -> pa.Table:
        # A probed spot comes last, so that its buoy sees what it sees.
        seen: dict[str, tuple[float, float]] = {}
        for spot in (*self._spots, *probed):
            dir_deg = directions[spot.guidance_point_id]
            seen[spot.buoy_id] = (self._exposure(spot, directions), dir_deg)
            seen[spot.hindsight_buoy_id] = (1, dir_deg)
        stations = sorted(seen)
        exposures, from_deg = np.array([seen[station] for station in stations]).T[:, :, None]
        # Records come at 26 and 56 minutes past the hour, as a real buoy's do.
        hours = np.arange(-HISTORY_HOURS + 26 / 60, -0.5, 0.5)
        rng = np.random.default_rng(self._seed)
        noise = rng.uniform(-1, 1, (3, len(stations), len(hours)))
        hs_m = np.maximum(0.01, exposures * self._height_m(sea, hours) * (1 + 0.04 * noise[0]))
        tp_s = self._period_s(sea, hours) * (1 + 0.03 * noise[1])
        values = np.array([hs_m.round(2), tp_s.round(2), (from_deg + 4 * noise[2]).round() % 360])
        # Periods and directions may be missing, and heights never are.
        values[1:][rng.random(values[1:].shape) < missing_share] = np.nan
        return _grid(
            schemas.BUOYS, stations, self._times_us(hours), self._times_us(hours + 0.5), *values
        )

    def _reports(self, sea: ProbeSea, directions: Mapping[str, float]) -> pa.Table:
        beaches = [spot for spot in self._spots if spot.has_lifeguards]
        # Read at 11:45 Hawaii time, and published three and a half hours later.
        hours = np.arange(-HISTORY_HOURS, -3.5, 0.25)
        hours = hours[self._times_us(hours) % (24 * HOUR_US) == 21.75 * HOUR_US]
        exposures = np.array([[self._exposure(spot, directions)] for spot in beaches])
        face_ft = self._coast.constants["face_ft_per_m"] * exposures * self._height_m(sea, hours)
        return _grid(
            schemas.SURF_REPORTS,
            [spot.spot for spot in beaches],
            self._times_us(hours),
            self._times_us(hours + 3.5),
            np.floor(0.8 * face_ft),
            np.ceil(1.15 * face_ft),
        )

    def _trade_winds(self) -> pa.Table:
        stations = sorted({spot.wind_station_id for spot in self._spots})
        hours = np.arange(-HISTORY_HOURS, -0.5)
        noise = np.random.default_rng(self._seed).uniform(-1, 1, (2, len(stations), len(hours)))
        speed_ms = (3.5 + self._wave(hours, 24) + 0.5 * noise[0]).round(1)
        dir_deg = (65 + 15 * noise[1]).round()
        times = [self._times_us(hours), self._times_us(hours + 0.5)]
        return _grid(schemas.WINDS, stations, *times, speed_ms, dir_deg)

    def _tide_table(self) -> pa.Table:
        stations = sorted({spot.tide_station_id for spot in self._spots})
        hours = np.arange(-HISTORY_HOURS, HORIZON_HOURS + 1.0)
        height_m = 0.28 + 0.17 * self._wave(hours, 12.42) + 0.15 * self._wave(hours, 23.93)
        return _grid(schemas.TIDES, stations, self._times_us(hours), height_m.round(3))


def _grid(schema: pa.Schema, ids: Sequence[str], *columns: ArrayLike | None) -> pa.Table:
    """One row per id and time, from columns that broadcast to that shape."""
    shape = np.broadcast_shapes(
        (len(ids), 1), *(np.shape(column) for column in columns if column is not None)
    )
    arrays = [text_array(ids, repeat=shape[1])]
    for column, kind in zip(columns, schema.types[1:], strict=True):
        if column is None:
            arrays.append(pa.nulls(len(arrays[0]), kind))
        else:
            arrays.append(number_array(np.broadcast_to(column, shape).ravel(), kind))
    return pa.Table.from_arrays(arrays, schema=schema)


@dataclass(frozen=True)
class Probe:
    """What a run is for. The rules compare the probes of one kind and group, step by step."""

    kind: str
    given: str
    group: int = 0
    step: int = 1


@dataclass(frozen=True)
class ProbeRun:
    spot: str
    job: Job
    probe: Probe


def arguments_for(spot: str, issue_time: str) -> tuple[str, ...]:
    return ("--spot", spot, "--issue-time", issue_time, "--input-dir", INPUT_DIR)


def without_observations(tables: Tables) -> Tables:
    return tables | {name: tables[name].slice(0, 0) for name in schemas.OBSERVATION_TABLES}


def _spots_apart(spots: Sequence[ProbeSpot], count: int, rng: random.Random) -> list[ProbeSpot]:
    """Spots with buoys and guidance points of their own, so that each can have its own swell."""
    chosen: list[ProbeSpot] = []
    for spot in shuffled(spots, rng):
        if all(
            spot.buoy_id != other.buoy_id and spot.guidance_point_id != other.guidance_point_id
            for other in chosen
        ):
            chosen.append(spot)
    return chosen[:count]


def _describe(spot: ProbeSpot, sea: ProbeSea) -> str:
    dir_deg = spot.window_middle_deg if sea.dir_deg is None else sea.dir_deg
    return f"{sea.hs_m:g} m at {sea.tp_s:g} s from {dir_deg:.0f}°"


def misuse_probes(
    spot: str, when: str, folder: Path, rng: random.Random, group: int = 0
) -> Iterator[ProbeRun]:
    """A good call with its options in other orders, and then with each of them wrong."""
    call = arguments_for(spot, when)
    options = [call[0:2], call[2:4], call[4:6]]

    def run(kind: str, given: str, arguments: Sequence[str], at: str = spot) -> ProbeRun:
        return ProbeRun(at, Job(tuple(arguments), folder), Probe(kind, given, group))

    for first in (1, 2):
        reordered = call[2 * first :] + call[: 2 * first]
        yield run("reordered", f"the order {', '.join(reordered[::2])}", reordered)
    for left_out in options:
        rest = [word for option in options if option != left_out for word in option]
        yield run("bad_call", f"a call with no {left_out[0]}", rest)
    bad_time = rng.choice(["not-a-time", f"{when[:4]}-13-45T18:00:00Z"])
    yield run("bad_call", f"the issue time {bad_time}", arguments_for(spot, bad_time))
    unknown = "-".join(rng.choice(words) for words in MADE_UP_SPOT_NAMES)
    yield run("unknown_spot", f"the made-up spot {unknown}", arguments_for(unknown, when), unknown)


def _call_probes(
    coast: Coast, scenes: Scenes, when: str, rng: random.Random, write: Callable[[Tables], Path]
) -> Iterator[ProbeRun]:
    """The probes of the contract: an ordinary day, its repeat, and wrong calls."""
    spots = shuffled(coast.spots, rng)
    watched = next(spot for spot in spots if spot.has_lifeguards)
    unwatched = next(spot for spot in spots if not spot.has_lifeguards)
    constants = coast.constants
    hs_m = constants["ordinary_from_m"] + constants["ordinary_span_m"] * rng.random()
    tp_s = constants["ordinary_from_s"] + constants["ordinary_span_s"] * rng.random()
    sea = ProbeSea(hs_m, tp_s, None, constants["ordinary_wander"])
    tables = scenes.tables(sea, [watched, unwatched], is_ordinary=True)
    folder = write(tables)
    spot = watched.spot
    call = arguments_for(spot, when)
    # The repeat needs an interpreter of its own, so it starts first.
    repeat = Probe("repeat", f"the same day at {spot} under another hash seed and folder name")
    yield ProbeRun(spot, Job(call, write(tables), variant=True), repeat)
    yield ProbeRun(spot, Job(call, folder), Probe("ordinary", f"an ordinary day at {spot}"))
    yield ProbeRun(
        unwatched.spot,
        Job(arguments_for(unwatched.spot, when), folder),
        Probe("ordinary", f"an ordinary day at {unwatched.spot}, with no lifeguards", group=1),
    )
    yield ProbeRun(
        spot,
        Job(call, write(without_observations(tables))),
        Probe("no_observations", f"a day at {spot} with the observation tables empty"),
    )
    yield from misuse_probes(spot, when, folder, rng)


def _physics_probes(
    coast: Coast, scenes: Scenes, when: str, rng: random.Random, write: Callable[[Tables], Path]
) -> Iterator[ProbeRun]:
    """The probes of behaviour: each of the rules' seas, at a few spots."""
    for kind, seas in coast.seas.items():
        suited = [spot for spot in coast.spots if spot.faces_north or not seas[0].needs_north]
        spots = _spots_apart(suited, int(coast.constants["spots_per_probe"]), rng)
        for step, sea in enumerate(seas, start=1):
            folder = write(scenes.tables(sea, spots))
            last_two = seas[:step][-2:]
            for group, spot in enumerate(spots):
                compared = ", then ".join(_describe(spot, shown) for shown in last_two)
                probe = Probe(kind, f"{compared} at {spot.spot}", group, step)
                yield ProbeRun(spot.spot, Job(arguments_for(spot.spot, when), folder), probe)


def build_probes(
    coast: Coast,
    seed: str,
    guidance: GuidanceKind,
    new_folder: Callable[[], Path],
    in_development: bool = False,
) -> tuple[datetime, list[ProbeRun]]:
    """Write the probes' input folders. Returns their one issue time, and the runs in order."""
    rng = random.Random(f"probes:{seed}")
    issue_time = coast.development_end + timedelta(
        hours=int(rng.random() * _DATED_WITHIN_DAYS * 24)
    )
    if in_development:
        issue_time -= timedelta(days=_PRACTICE_SHIFT_DAYS)
    scenes = Scenes(coast, issue_time, guidance, seed=rng.getrandbits(32))

    def write(tables: Tables) -> Path:
        folder = new_folder()
        write_folder(folder, tables, issue_time)
        return folder

    when = format_time(issue_time)
    return issue_time, [
        *_call_probes(coast, scenes, when, rng, write),
        *_physics_probes(coast, scenes, when, rng, write),
    ]
