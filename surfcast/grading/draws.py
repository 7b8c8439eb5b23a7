"""Drawing a task's spots and issue times from what a quarter's data can grade."""

import bisect
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from surfcast.archive import Connection
from surfcast.contract import EPOCH, HORIZON_HOURS, HOUR_US, SPLIT_YEARS, format_time

SPOTS_PER_TASK = 4
REPORTING_SPOTS_PER_TASK = 2
ISSUE_TIMES_PER_TASK = 10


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
    """Every spot's data for issue times in a quarter, or all four, that end inside the year."""
    year = SPLIT_YEARS[split]
    horizon = timedelta(hours=HORIZON_HOURS)
    first_quarter, last_quarter = quarter or 1, quarter or 4
    first = datetime(year, 3 * first_quarter - 2, 1, tzinfo=UTC)
    end = datetime(year + last_quarter // 4, 3 * last_quarter % 12 + 1, 1, tzinfo=UTC)
    last = min(end, datetime(year + 1, 1, 1, tzinfo=UTC) - horizon) - timedelta(hours=1)
    return read_span(connection, first, last, end)


def read_span(
    connection: Connection, first: datetime, last: datetime, end: datetime
) -> dict[str, SpotData]:
    """Every spot's data for issue times from `first` to `last`. It needs some from before `end`."""
    from_at, to_at, end_at, observed_to = (
        f"timestamptz '{format_time(each)}'"
        for each in (first, last, end, last + timedelta(hours=HORIZON_HOURS))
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
    """So that a task's name means the same draw whatever a user has added to the catalog."""
    return {spot: it for spot, it in data.items() if not it.is_own}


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


def _spread(hours: Sequence[int], rng: random.Random) -> list[int]:
    """One hour from each tenth of `hours`, at times of day spaced round the clock."""
    count = ISSUE_TIMES_PER_TASK
    offset = rng.random()
    clock = sorted(
        (int((i + offset) * 24 / count) for i in range(count)), key=lambda _: rng.random()
    )
    return [
        min(
            hours[len(hours) * i // count : len(hours) * (i + 1) // count],
            key=lambda hour: ((hour - clock[i]) % 24, rng.random()),
        )
        for i in range(count)
    ]


def draw(quarter: Mapping[str, SpotData], spot: str, seed: str) -> tuple[list[str], list[datetime]]:
    """The spots and issue times of a task. It uses only Random.random, which never changes."""
    rng = random.Random(seed)
    quarter = quarter if quarter[spot].is_own else packaged_only(quarter)
    guidance, hours = _best_guidance(quarter[spot])
    half_of_hours = len(hours) / 2
    chosen = [spot]
    waiting = [name for name in sorted(quarter, key=lambda _: rng.random()) if name != spot]

    def shared_hours(name: str) -> frozenset[int]:
        return hours & quarter[name].gradable_hours.get(guidance, frozenset())

    def drawbacks(name: str) -> tuple[bool, bool, bool]:
        reporting = sum(quarter[each].has_reports for each in chosen)
        return (
            reporting < REPORTING_SPOTS_PER_TASK and not quarter[name].has_reports,
            len(shared_hours(name)) < half_of_hours,
            any(quarter[each].buoy_id == quarter[name].buoy_id for each in chosen),
        )

    while waiting and len(chosen) < SPOTS_PER_TASK:
        candidate = min(waiting, key=drawbacks)
        waiting.remove(candidate)
        shared = shared_hours(candidate)
        if len(shared) >= ISSUE_TIMES_PER_TASK and any(map(quarter[candidate].is_verified, shared)):
            chosen.append(candidate)
            hours = shared
    return sorted(chosen), [EPOCH + timedelta(hours=hour) for hour in _spread(sorted(hours), rng)]
