"""Drawing a mixed task: runs across a whole year, each at its own issue time."""

import hashlib
import itertools
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from surfcast.contract import EPOCH, HORIZON_HOURS, epoch_us
from surfcast.grading.draws import SpotData, packaged_only

RUNS_PER_MIXED_TASK = 40
REPORTING_RUNS = 32

Runs = tuple[tuple[str, datetime], ...]


@dataclass(frozen=True)
class Year:
    """Which spots can be graded at which hours, with one kind of guidance."""

    spots: Sequence[str]
    has_reports: NDArray[np.bool_]
    # Those at which some spot can. They count from the epoch.
    hours: NDArray[np.int64]
    # By spot and hour.
    is_gradable: NDArray[np.bool_]


def year_with(data: Mapping[str, SpotData], guidance: str) -> Year:
    gradable = [it.gradable_hours.get(guidance, frozenset()) for it in data.values()]
    hours = np.array(sorted(frozenset().union(*set(gradable))), dtype=np.int64)
    at_point = {it: np.isin(hours, list(it)) for it in set(gradable)}
    rows = []
    for spot, own in zip(data.values(), gradable, strict=True):
        seen = np.asarray(spot.observed_hours, dtype=np.int64)
        by_issue, by_end = (seen.searchsorted(hours + it, "right") for it in (0, HORIZON_HOURS))
        rows.append(at_point[own] & (by_end > by_issue))
    is_used = np.any(rows, axis=0)
    has_reports = np.array([it.has_reports for it in data.values()])
    return Year(list(data), has_reports, hours[is_used], np.array(rows)[:, is_used])


def usable_year(data: Mapping[str, SpotData]) -> Year:
    """Model runs, unless they cover much less of the year than hindsight does.

    A user's own spots are drawn only where no other can be.
    """
    for spots in filter(None, (packaged_only(data), data)):
        forecast, hindsight = year_with(spots, "forecast"), year_with(spots, "hindsight")
        if len(forecast.hours) or len(hindsight.hours):
            break
    return forecast if len(forecast.hours) >= len(hindsight.hours) / 2 else hindsight


def foreground(name: str, runs: Runs) -> str:
    """The spot that the prompt names. It follows from the stored draw, and hints at no time."""
    return min(runs, key=lambda it: hashlib.sha256(f"{name}{epoch_us(it[1])}".encode()).digest())[0]


def _draw_runs(year: Year, rng: random.Random) -> Runs:
    count = min(RUNS_PER_MIXED_TASK, len(year.hours))
    turns = sorted(range(count), key=lambda _: rng.random())
    used: Counter[int] = Counter()
    runs = []
    for part, turn in zip(np.array_split(np.arange(len(year.hours)), count), turns, strict=True):
        wants_reports = turn < count * REPORTING_RUNS / RUNS_PER_MIXED_TASK
        can = year.is_gradable[:, part]
        wanted = can & (year.has_reports == wants_reports)[:, None]
        can = wanted if wanted.any() else can
        free: list[int] = np.flatnonzero(can.any(axis=1)).tolist()
        spot = min(free, key=lambda it: (used[it], rng.random()))
        used[spot] += 1
        hours = year.hours[part[can[spot]]]
        hour = int(hours[int(rng.random() * len(hours))])
        runs.append((year.spots[spot], EPOCH + timedelta(hours=hour)))
    return tuple(runs)


def draw_mixed(year: Year, name: str, seed: int) -> Runs:
    """One run from each fortieth of the gradable hours, with the spots taking turns.

    It uses only Random.random, which never changes.
    """
    rng = random.Random(f"{seed}:{name}")
    reporting = set(itertools.compress(year.spots, year.has_reports))
    while True:
        runs = _draw_runs(year, rng)
        if foreground(name, runs) in reporting or reporting.isdisjoint(it for it, _ in runs):
            return runs
