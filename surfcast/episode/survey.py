"""Finding what data an archive holds for a task, so that its prompt promises nothing else."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from cachetools import Cache, cachedmethod
from numpy.typing import NDArray

from surfcast import archive
from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.contract import (
    EPOCH,
    HORIZON_HOURS,
    HOUR_US,
    GuidanceKind,
    epoch_us,
    format_time,
    from_epoch_us,
)
from surfcast.grading.tasks import Task

# A day more than it need be, so that the whole of a sample's window lies in the development years.
_SAMPLE_MARGIN = timedelta(hours=HORIZON_HOURS + 24)
_SHORT_SEARCH = timedelta(days=7)

_LastGuided = dict[str, dict[GuidanceKind, datetime]]


@dataclass(frozen=True)
class SamplePlan:
    """The sample input folder. `spot` has guidance in it, or is None if no spot can."""

    spot: str | None
    issue_time: datetime
    guidance: GuidanceKind


@dataclass(frozen=True)
class Reach:
    """What a prompt may say of a task's data. It tells nothing of the task's runs."""

    # The channels that have an observation in some run.
    channels: frozenset[str]
    # Those that are scored at the spot that the prompt names.
    own_channels: frozenset[str]
    # Whether the development data has lifeguard reports from that spot.
    has_past_reports: bool
    # The spot at which an agent can try its program, or None if none has development guidance.
    sample_spot: str | None


class Survey:
    """It keeps what it reads, so make a new one when the data changes. It is not thread-safe."""

    def __init__(self) -> None:
        # By rules, split and spot, each channel's observed hours since the epoch, in order.
        self._truth: dict[tuple[str, str, str], dict[str, NDArray[np.int64]]] = {}
        self._guided: Cache[datetime, _LastGuided] = Cache(math.inf)
        self._reporters: Cache[None, list[str]] = Cache(1)

    def read_truth(
        self, connection: Connection, rules: str, split: str, wanted: Iterable[str]
    ) -> None:
        """Read these spots' observed hours in one query, which is far quicker than one a task."""
        spots = [spot for spot in sorted(wanted) if (rules, split, spot) not in self._truth]
        if not spots:
            return
        year = archive.years(connection).of(split)
        span = f"timestamptz '{year}-01-01T00:00:00Z', timestamptz '{year + 1}-01-01T00:00:00Z'"
        found = connection.execute(f"""
            select spot, channel, list(epoch_us(valid_at) // {HOUR_US}) as hours
            from rules_{rules}.truth_of([{", ".join(map(literal, spots))}], {span}) group by all
        """).fetchnumpy()
        self._truth |= {(rules, split, spot): {} for spot in spots}
        for spot, channel, hours in zip(*found.values(), strict=True):
            self._truth[rules, split, spot][channel] = np.sort(hours)

    def _scored(self, connection: Connection, rules: str, task: Task) -> set[tuple[str, str]]:
        """Each spot and channel that has an observation in one of the task's horizons."""
        self.read_truth(connection, rules, task.split, task.spots)
        scored = set()
        for spot, issue_time in task.runs:
            issue_hour = epoch_us(issue_time) // HOUR_US
            for channel, hours in self._truth[rules, task.split, spot].items():
                first, end = hours.searchsorted([issue_hour, issue_hour + HORIZON_HOURS], "right")
                if first < end:
                    scored.add((spot, channel))
        return scored

    @cachedmethod(lambda self: self._guided, key=lambda self, connection, start, end: start)
    def _last_guided(self, connection: Connection, start: datetime, end: datetime) -> _LastGuided:
        """By spot and kind of guidance, the last issue time from `start` to `end` that has it."""
        span = f"timestamptz '{format_time(start)}', timestamptz '{format_time(end)}'"
        rows = connection.execute(f"""
            select spot, guidance_kind, last_us
            from main.spots join (
                select point_id, guidance_kind, max(epoch_us(issue_time)) as last_us
                from rules_v1.gradable_hours({span}) group by all
            ) on point_id = guidance_point_id order by all
        """).fetchall()
        last_times: _LastGuided = {}
        for spot, kind, last_us in rows:
            last_times.setdefault(spot, {})[kind] = from_epoch_us(last_us)
        return last_times

    @cachedmethod(lambda self: self._reporters, key=lambda self, connection: None)
    def _past_reporters(self, connection: Connection) -> list[str]:
        """The spots that have lifeguard reports in the development years."""
        rows = connection.execute("""
            select distinct spot from rules_v1.checked_surf_reports
            where flag is null and greatest(observed_at, available_at) < rules_v2.development_end()
            order by spot
        """).fetchall()
        return [spot for (spot,) in rows]

    def sample(self, connection: Connection, spot: str, kind: GuidanceKind | None) -> SamplePlan:
        """Plan a sample for this spot and kind of guidance, or for the nearest that has data.

        The other kind at this spot comes next, and then another spot.
        """
        last_time = archive.years(connection).development_end - _SAMPLE_MARGIN
        # The short search is far quicker, and nearly always enough.
        for start in (last_time - _SHORT_SEARCH, EPOCH):
            guided = self._last_guided(connection, start, last_time)
            if spot in guided and (kind is None or kind in guided[spot]):
                break
        for candidate in (spot, *self._past_reporters(connection), *guided):
            if times := guided.get(candidate):
                chosen = kind if kind and kind in times else next(iter(times))
                return SamplePlan(candidate, times[chosen], chosen)
        return SamplePlan(None, last_time, kind or "forecast")

    def reach(self, connection: Connection, rules: str, task: Task) -> Reach:
        scored = self._scored(connection, rules, task)
        return Reach(
            frozenset(channel for _, channel in scored),
            frozenset(channel for spot, channel in scored if spot == task.spot),
            task.spot in self._past_reporters(connection),
            self.sample(connection, task.spot, None).spot,
        )
