"""Drawing a task's runs from what the data can grade.

A published task is four spots at ten issue times of one quarter. A mixed task is forty runs across
a year, each at its own issue time. A wild world's task is 64 runs, spread evenly over each spot's
sizes of surf. A draw must stay the same in every release, so it uses only `Random.random`, whose
sequence Python promises not to change.
"""

import bisect
import hashlib
import itertools
import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from surfcast import archive
from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.contract import EPOCH, HORIZON_HOURS, HOUR_US, epoch_us, format_time

SPOTS_PER_TASK = 4
REPORTING_SPOTS_PER_TASK = 2
ISSUE_TIMES_PER_TASK = 10
RUNS_PER_MIXED_TASK = 40
REPORTING_RUNS = 32
RUNS_PER_WILD_TASK = 64

# The spot and the issue time of each run.
RunList = tuple[tuple[str, datetime], ...]
_Item = TypeVar("_Item")


def shuffled(items: Iterable[_Item], rng: random.Random) -> list[_Item]:
    """Unlike `Random.shuffle`, this gives the same order in every release of Python."""
    return sorted(items, key=lambda _: rng.random())


@dataclass(frozen=True)
class SpotData:
    """What a quarter holds for one spot. Hours count from the epoch."""

    buoy_id: str
    gradable_hours: Mapping[str, frozenset[int]]
    observed_hours: Sequence[int]
    has_reports: bool
    # Whether a user added it to the catalog.
    is_own: bool = False

    def is_verified(self, issue_hour: int) -> bool:
        """Whether anything was observed in the horizon after an issue time."""
        index = bisect.bisect_right(self.observed_hours, issue_hour)
        return (
            index < len(self.observed_hours)
            and self.observed_hours[index] <= issue_hour + HORIZON_HOURS
        )

    def issue_hours(self, guidance: str) -> frozenset[int]:
        return frozenset(filter(self.is_verified, self.gradable_hours.get(guidance, ())))


def read_quarter(connection: Connection, split: str, quarter: int | None) -> dict[str, SpotData]:
    """`read_quarter_of` the archive's year for a split."""
    return read_quarter_of(connection, archive.years(connection).of(split), quarter)


def read_quarter_of(connection: Connection, year: int, quarter: int | None) -> dict[str, SpotData]:
    """Every spot's data for the issue times of a quarter, or of the whole year if it is None.

    Issue times whose horizon would run into the next year are left out.
    """
    horizon = timedelta(hours=HORIZON_HOURS)
    first_quarter, last_quarter = quarter or 1, quarter or 4
    first = datetime(year, 3 * first_quarter - 2, 1, tzinfo=UTC)
    year_end = datetime(year + 1, 1, 1, tzinfo=UTC)
    end = year_end if last_quarter == 4 else datetime(year, 3 * last_quarter + 1, 1, tzinfo=UTC)
    last = min(end, year_end - horizon) - timedelta(hours=1)
    return read_span(connection, first, last, end)


def read_span(
    connection: Connection, first: datetime, last: datetime, end: datetime
) -> dict[str, SpotData]:
    """Every spot's data for the issue times from `first` to `last`.

    A spot counts as observed only if it has an observation from before `end`.
    """
    from_at, to_at, end_at, observed_to = (
        f"timestamptz '{format_time(instant)}'"
        for instant in (first, last, end, last + timedelta(hours=HORIZON_HOURS))
    )

    gradable: dict[str, dict[str, frozenset[int]]] = {}
    for point_id, kind, hours in connection.execute(f"""
        select point_id, guidance_kind, list(epoch_us(issue_time) // {HOUR_US})
        from rules_v1.gradable_hours({from_at}, {to_at}) group by all
    """).fetchall():
        gradable.setdefault(point_id, {})[kind] = frozenset(hours)
    rows = connection.execute(f"""
        with observed as (
            select spot, list_sort(list(epoch_us(valid_at) // {HOUR_US})) as hours,
                bool_or(has_report and valid_at < {end_at}) as has_reports
            from rules_v1.observed_hours({from_at}, {observed_to})
            group by spot having min(valid_at) < {end_at}
        )
        select spot, buoy_id, guidance_point_id, hours, has_reports,
            spot not in (select id from main.packaged_catalog where catalog_table = 'spots')
        from main.spots left join observed using (spot) order by spot
    """).fetchall()
    return {
        spot: SpotData(buoy_id, gradable.get(point_id, {}), hours or [], bool(has_reports), is_own)
        for spot, buoy_id, point_id, hours, has_reports, is_own in rows
    }


def packaged_only(data: Mapping[str, SpotData]) -> dict[str, SpotData]:
    """Leave out a user's own spots, so that adding one does not change what a task's name means."""
    return {spot: spot_data for spot, spot_data in data.items() if not spot_data.is_own}


def _best_guidance(data: SpotData) -> tuple[str, frozenset[int]]:
    """Model runs, unless they cover much less of the quarter than hindsight does."""
    forecast, hindsight = data.issue_hours("forecast"), data.issue_hours("hindsight")
    if len(forecast) >= max(ISSUE_TIMES_PER_TASK, len(hindsight) / 2):
        return "forecast", forecast
    return "hindsight", hindsight


def why_no_task(data: SpotData) -> str | None:
    """What the quarter lacks for a task that foregrounds this spot, if anything."""
    if not data.observed_hours:
        return "no observations"
    if not data.gradable_hours:
        return "no guidance"
    if len(_best_guidance(data)[1]) < ISSUE_TIMES_PER_TASK:
        return f"under {ISSUE_TIMES_PER_TASK} hours with both guidance and observations"
    return None


def _spaced_hours(hours: Sequence[int], rng: random.Random) -> list[int]:
    """One hour from each tenth of `hours`, at times of day spaced round the clock."""
    count = ISSUE_TIMES_PER_TASK
    offset = rng.random()
    hours_of_day = shuffled((int((part + offset) * 24 / count) for part in range(count)), rng)
    chosen = []
    for part, hour_of_day in enumerate(hours_of_day):
        candidates = hours[len(hours) * part // count : len(hours) * (part + 1) // count]
        ranked = [((hour - hour_of_day) % 24, rng.random(), hour) for hour in candidates]
        chosen.append(min(ranked)[2])
    return chosen


def draw(quarter: Mapping[str, SpotData], spot: str, seed: str) -> tuple[list[str], list[datetime]]:
    """The spots and issue times of the published task that foregrounds `spot`."""
    rng = random.Random(seed)
    quarter = quarter if quarter[spot].is_own else packaged_only(quarter)
    guidance, hours = _best_guidance(quarter[spot])
    half_of_hours = len(hours) / 2
    chosen = [spot]
    waiting = [name for name in shuffled(quarter, rng) if name != spot]

    def shared_hours(name: str) -> frozenset[int]:
        return hours & quarter[name].gradable_hours.get(guidance, frozenset())

    def drawbacks(name: str) -> tuple[bool, bool, bool]:
        """Worst first: no lifeguards while some are needed, few hours, and a buoy already used."""
        reporting = sum(quarter[other].has_reports for other in chosen)
        return (
            reporting < REPORTING_SPOTS_PER_TASK and not quarter[name].has_reports,
            len(shared_hours(name)) < half_of_hours,
            any(quarter[other].buoy_id == quarter[name].buoy_id for other in chosen),
        )

    while waiting and len(chosen) < SPOTS_PER_TASK:
        candidate = min(waiting, key=drawbacks)
        waiting.remove(candidate)
        shared = shared_hours(candidate)
        if len(shared) >= ISSUE_TIMES_PER_TASK and any(map(quarter[candidate].is_verified, shared)):
            chosen.append(candidate)
            hours = shared
    issue_hours = _spaced_hours(sorted(hours), rng)
    return sorted(chosen), [EPOCH + timedelta(hours=hour) for hour in issue_hours]


@dataclass(frozen=True)
class GradableYear:
    """Which spots can be graded at which hours, with one kind of guidance."""

    spots: Sequence[str]
    has_reports: NDArray[np.bool_]
    # The hours, counted from the epoch, at which at least one spot can be graded.
    hours: NDArray[np.int64]
    # A row for each spot, and a column for each of those hours.
    is_gradable: NDArray[np.bool_]


def year_with(data: Mapping[str, SpotData], guidance: str) -> GradableYear:
    guided_by_spot = [spot.gradable_hours.get(guidance, frozenset()) for spot in data.values()]
    # Spots that share a guidance point have the same hours, which are looked up only once.
    guided_by_point = set(guided_by_spot)
    hours = np.array(sorted(frozenset().union(*guided_by_point)), dtype=np.int64)
    is_guided = {guided: np.isin(hours, list(guided)) for guided in guided_by_point}
    rows = []
    for spot, guided in zip(data.values(), guided_by_spot, strict=True):
        observed = np.asarray(spot.observed_hours, dtype=np.int64)
        count_by_issue = observed.searchsorted(hours, "right")
        count_by_horizon = observed.searchsorted(hours + HORIZON_HOURS, "right")
        rows.append(is_guided[guided] & (count_by_horizon > count_by_issue))
    is_used = np.any(rows, axis=0)
    has_reports = np.array([spot.has_reports for spot in data.values()])
    return GradableYear(list(data), has_reports, hours[is_used], np.array(rows)[:, is_used])


def usable_year(data: Mapping[str, SpotData]) -> GradableYear:
    """Model runs, unless they cover much less of the year than hindsight does.

    A user's own spots are drawn only where no other can be.
    """
    spots = packaged_only(data) or data
    forecast, hindsight = year_with(spots, "forecast"), year_with(spots, "hindsight")
    if not len(forecast.hours) and not len(hindsight.hours):
        forecast, hindsight = year_with(data, "forecast"), year_with(data, "hindsight")
    return forecast if len(forecast.hours) >= len(hindsight.hours) / 2 else hindsight


def foreground(name: str, runs: RunList) -> str:
    """The spot that a mixed task's prompt names.

    It is chosen by a hash, so that it follows from the stored draw and gives away no issue time.
    """

    def rank(run: tuple[str, datetime]) -> bytes:
        return hashlib.sha256(f"{name}{epoch_us(run[1])}".encode()).digest()

    spot, _ = min(runs, key=rank)
    return spot


def _draw_runs(year: GradableYear, rng: random.Random) -> RunList:
    """One run from each part of the year, at the spot that has been drawn least so far."""
    count = min(RUNS_PER_MIXED_TASK, len(year.hours))
    turns = shuffled(range(count), rng)
    times_drawn: Counter[int] = Counter()
    runs = []
    for part, turn in zip(np.array_split(np.arange(len(year.hours)), count), turns, strict=True):
        wants_reports = turn < count * REPORTING_RUNS / RUNS_PER_MIXED_TASK
        is_possible = year.is_gradable[:, part]
        is_wanted = is_possible & (year.has_reports == wants_reports)[:, None]
        if is_wanted.any():
            is_possible = is_wanted
        candidates: list[int] = np.flatnonzero(is_possible.any(axis=1)).tolist()
        spot = min(candidates, key=lambda candidate: (times_drawn[candidate], rng.random()))
        times_drawn[spot] += 1
        hours = year.hours[part[is_possible[spot]]]
        hour = int(hours[int(rng.random() * len(hours))])
        runs.append((year.spots[spot], EPOCH + timedelta(hours=hour)))
    return tuple(runs)


def draw_mixed(year: GradableYear, name: str, seed: int) -> RunList:
    """One run from each fortieth of the gradable hours, with the spots taking turns.

    The draw is repeated until the foreground spot has lifeguards, if any of its spots has.
    """
    rng = random.Random(f"{seed}:{name}")
    reporting = set(itertools.compress(year.spots, year.has_reports))
    while True:
        runs = _draw_runs(year, rng)
        if foreground(name, runs) in reporting or reporting.isdisjoint(spot for spot, _ in runs):
            return runs


def _hours_by_surf(connection: Connection, spot: str, hours: NDArray[np.int64]) -> list[int]:
    """Issue hours in order of the mean face that was observed in their horizons."""
    reports = connection.execute(f"""
        select epoch_us(observed_at) // {HOUR_US} as hour, low_ft + high_ft as twice_face_ft
        from rules_v1.checked_surf_reports
        where flag is null and spot = {literal(spot)} order by all
    """).fetchnumpy()
    totals = np.append(0, np.cumsum(reports["twice_face_ft"]))
    first, past = np.searchsorted(reports["hour"], [hours, hours + HORIZON_HOURS], "right")
    sizes = (totals[past] - totals[first]) / np.maximum(past - first, 1)
    return list(map(int, hours[np.argsort(sizes, kind="stable")]))


def draw_by_size(connection: Connection, year: GradableYear, name: str, seed: int) -> RunList:
    """The same number of runs at each spot, spread evenly from its smallest surf to its largest.

    A few big swells make most of the error, so how many a draw happens to catch would otherwise
    decide much of a reward. Every hour is as likely to be drawn as any other, so a program gains
    nothing by knowing that the draw looked at the truth.
    """
    rng = random.Random(f"{seed}:{name}")
    spot_count = len(year.spots)
    parts = RUNS_PER_WILD_TASK // spot_count
    # Within each part, no two spots draw from the same slice.
    slices = [shuffled(range(spot_count), rng) for _ in range(parts)]
    runs = []
    for index, spot in enumerate(year.spots):
        hours = _hours_by_surf(connection, spot, year.hours[year.is_gradable[index]])
        for part in range(parts):
            share = (part + (slices[part][index] + rng.random()) / spot_count) / parts
            runs.append((EPOCH + timedelta(hours=hours[int(share * len(hours))]), spot))
    return tuple((spot, issue_time) for issue_time, spot in sorted(runs))
