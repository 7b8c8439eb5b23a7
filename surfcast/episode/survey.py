"""What an archive's data holds for a task, so that its prompt promises nothing else."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.contract import (
    DEVELOPMENT_END,
    EPOCH,
    HORIZON_HOURS,
    HOUR_US,
    SPLIT_YEARS,
    GuidanceKind,
    epoch_us,
    format_time,
    from_epoch_us,
)
from surfcast.grading.tasks import Task

# A day earlier than it need be. The whole of a sample's window lies in the development years.
LAST_SAMPLE_TIME = DEVELOPMENT_END - timedelta(hours=HORIZON_HOURS + 24)
# The short search is far quicker, and nearly always enough.
_SEARCH_STARTS = (LAST_SAMPLE_TIME - timedelta(days=7), EPOCH)


@dataclass(frozen=True)
class SamplePlan:
    """The sample input folder. `spot` has guidance in it, or is None if no spot can."""

    spot: str | None
    issue_time: datetime
    guidance: GuidanceKind


@dataclass(frozen=True)
class Reach:
    """What can be said of a task's data without giving its draw away."""

    channels: frozenset[str]
    # Those that are scored at the spot that the prompt names.
    own_channels: frozenset[str]
    # Whether the development data has lifeguard reports from that spot.
    has_past_reports: bool
    sample_spot: str | None


class Survey:
    """Keeps what it reads, so it lasts until the data changes. One thread at a time."""

    def __init__(self) -> None:
        self._truth: dict[tuple[str, str, str], dict[str, NDArray[np.int64]]] = {}
        self._guided: dict[datetime, dict[str, dict[GuidanceKind, datetime]]] = {}
        self._reported: list[str] | None = None

    def read_truth(
        self, connection: Connection, rules: str, split: str, wanted: Iterable[str]
    ) -> None:
        """One query for many spots is far quicker than one for each task."""
        spots = [it for it in sorted(wanted) if (rules, split, it) not in self._truth]
        if not spots:
            return
        year = SPLIT_YEARS[split]
        span = ", ".join(f"timestamptz '{it}-01-01T00:00:00Z'" for it in (year, year + 1))
        found = connection.execute(f"""
            select spot, channel, list(epoch_us(valid_at) // {HOUR_US}) as hours
            from rules_{rules}.truth_of([{", ".join(map(literal, spots))}], {span}) group by all
        """).fetchnumpy()
        self._truth |= {(rules, split, it): {} for it in spots}
        for spot, channel, hours in zip(*found.values(), strict=True):
            self._truth[rules, split, spot][channel] = np.sort(hours)

    def _scored(self, connection: Connection, rules: str, task: Task) -> set[tuple[str, str]]:
        """Each spot and channel that has an observation in one of the task's horizons."""
        self.read_truth(connection, rules, task.split, task.spots)
        return {
            (spot, channel)
            for spot, issue_time in task.runs
            for hour in [epoch_us(issue_time) // HOUR_US]
            for channel, hours in self._truth[rules, task.split, spot].items()
            if np.ptp(hours.searchsorted([hour, hour + HORIZON_HOURS], "right"))
        }

    def _last_guided(
        self, connection: Connection, start: datetime
    ) -> Mapping[str, Mapping[GuidanceKind, datetime]]:
        """By spot and kind, the last issue time from `start` that could be a sample's."""
        if start not in self._guided:
            span = ", ".join(f"timestamptz '{format_time(it)}'" for it in (start, LAST_SAMPLE_TIME))
            rows = connection.execute(f"""
                select spot, guidance_kind, last_us
                from main.spots join (
                    select point_id, guidance_kind, max(epoch_us(issue_time)) as last_us
                    from rules_v1.gradable_hours({span}) group by all
                ) on point_id = guidance_point_id order by all
            """).fetchall()
            self._guided[start] = {spot: {} for spot, *_ in rows}
            for spot, kind, last_us in rows:
                self._guided[start][spot][kind] = from_epoch_us(last_us)
        return self._guided[start]

    def _past_reporters(self, connection: Connection) -> list[str]:
        if self._reported is None:
            rows = connection.execute(f"""
                select distinct spot from rules_v1.checked_surf_reports
                where flag is null and observed_at < timestamptz '{format_time(DEVELOPMENT_END)}'
                order by spot
            """).fetchall()
            self._reported = [spot for (spot,) in rows]
        return self._reported

    def sample(self, connection: Connection, spot: str, kind: GuidanceKind | None) -> SamplePlan:
        """For this spot and kind of guidance, else the other kind, else for another spot."""
        for start in _SEARCH_STARTS:
            guided = self._last_guided(connection, start)
            if spot in guided and kind in (None, *guided[spot]):
                break
        for each in (spot, *self._past_reporters(connection), *guided):
            if times := guided.get(each):
                chosen = kind if kind and kind in times else next(iter(times))
                return SamplePlan(each, times[chosen], chosen)
        return SamplePlan(None, LAST_SAMPLE_TIME, kind or "forecast")

    def reach(self, connection: Connection, rules: str, task: Task) -> Reach:
        scored = self._scored(connection, rules, task)
        return Reach(
            frozenset(channel for _, channel in scored),
            frozenset(channel for spot, channel in scored if spot == task.spot),
            task.spot in self._past_reporters(connection),
            self.sample(connection, task.spot, None).spot,
        )
