"""Which runs a grade is to make.

A task is a named list of runs: the stored draw where there is one, and otherwise the draw that the
data gives. A backtest is a task, or runs of the caller's own choosing, with the kind of guidance
that covers them. Both are checked against the archive before anything is run.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import get_args

from cachetools import cachedmethod

from surfcast import archive
from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.archive.shadow import World
from surfcast.contract import (
    DEFAULT_RULES,
    DEFAULT_TASK_SEED,
    HORIZON_HOURS,
    MIXED_TASK_RULES,
    GuidanceKind,
    epoch_us,
    format_time,
    from_epoch_us,
)
from surfcast.errors import InputError, did_you_mean
from surfcast.grading.draws import (
    GradableYear,
    RunList,
    SpotData,
    draw,
    draw_by_size,
    draw_mixed,
    foreground,
    read_quarter,
    usable_year,
    why_no_task,
)
from surfcast.grading.scoring import no_pairs
from surfcast.grading.usable_years import other_years_advice
from surfcast.names import (
    QUARTERS,
    difficulty_of,
    mixed_task_name,
    parse_mixed_name,
    parse_task_name,
    require_mixed_count,
    require_split,
    task_name,
)

GUIDANCE_KINDS: tuple[GuidanceKind, ...] = get_args(GuidanceKind)
# The default task is this spot's first of the train year, if the archive can grade that.
_DEFAULT_SPOT = "ehukai"
# The split of a task that is drawn from the development years, and never recorded.
PRACTICE = "practice"


def every_run(spots: Sequence[str], issue_times: Sequence[datetime]) -> RunList:
    return tuple((spot, issue_time) for issue_time in issue_times for spot in spots)


@dataclass(frozen=True)
class Task:
    """A named backtest. Its `spots`, `issue_times` and `runs` are never to be shown to an agent."""

    name: str
    split: str
    spot: str
    # None for a mixed task, which spans the year.
    quarter: int | None
    seed: int
    spots: tuple[str, ...] = field(repr=False)
    issue_times: tuple[datetime, ...] = field(repr=False)
    mixed_runs: RunList = field(default=(), repr=False)
    # Where its data is, if not in the archive.
    world: World | None = field(default=None, repr=False, kw_only=True)

    @property
    def runs(self) -> RunList:
        """Each spot and issue time that is run. A published task has every combination."""
        return self.mixed_runs or every_run(self.spots, self.issue_times)

    @property
    def draw_digest(self) -> str:
        runs = sorted((spot, epoch_us(issue_time)) for spot, issue_time in self.runs)
        return hashlib.sha256(repr(runs).encode()).hexdigest()[:16]

    @property
    def default_rules(self) -> str:
        return MIXED_TASK_RULES if self.mixed_runs else DEFAULT_RULES


def _spots_and_times(runs: RunList) -> tuple[tuple[str, ...], tuple[datetime, ...]]:
    spots = {spot for spot, _ in runs}
    issue_times = {issue_time for _, issue_time in runs}
    return tuple(sorted(spots)), tuple(sorted(issue_times))


def mixed_task(name: str, split: str, seed: int, runs: RunList) -> Task:
    spots, issue_times = _spots_and_times(runs)
    return Task(name, split, foreground(name, runs), None, seed, spots, issue_times, runs)


def world_task(connection: Connection, name: str, world: World) -> Task:
    """Draw a task in the world that `connection` reads. Such a draw is never stored."""
    split, level, _ = name.split("_")
    year = usable_year(read_quarter(connection, split, None))
    if difficulty_of(level) is None:
        runs = draw_mixed(year, name, world.draw_seed)
    else:
        runs = draw_by_size(connection, year, name, world.draw_seed)
    return replace(mixed_task(name, split, world.draw_seed, runs), world=world)


def task_rows(tasks: Iterable[Task]) -> str:
    """A query for these tasks' rows of task_runs."""
    rows = []
    for task in tasks:
        spots = ", ".join(literal(spot) for spot, _ in task.runs)
        times_us = [epoch_us(issue_time) for _, issue_time in task.runs]
        rows.append(f"({literal(task.name)}, {task.seed}, [{spots}], {times_us})")
    return (
        "select task, seed, unnest(spots) as spot, "
        "make_timestamptz(unnest(times_us)) as issue_time "
        f"from (values {', '.join(rows)}) as draws (task, seed, spots, times_us)"
    )


class TaskBook:
    """The tasks of one open archive. It only reads, so a new draw is not stored by it."""

    def __init__(self, connection: Connection, seed: int = DEFAULT_TASK_SEED, redraw: bool = False):
        self._connection = connection
        self._seed = seed
        self._redraw = redraw
        self._quarters: dict[tuple[str, int], dict[str, SpotData]] = {}
        self._years: dict[tuple[str], GradableYear] = {}

    @cachedmethod(lambda self: self._quarters)
    def quarter(self, split: str, quarter: int) -> dict[str, SpotData]:
        return read_quarter(self._connection, split, quarter)

    @cachedmethod(lambda self: self._years)
    def _year(self, split: str) -> GradableYear:
        return usable_year(read_quarter(self._connection, split, None))

    def _spots(self) -> list[str]:
        rows = self._connection.execute("select spot from main.spots").fetchall()
        return sorted(spot for (spot,) in rows)

    def _stored(self, name: str) -> tuple[int, RunList]:
        """The stored draw's seed and runs, or else the seed for a new draw and no runs."""
        rows = self._connection.execute(
            "select seed, spot, epoch_us(issue_time) from main.task_runs "
            f"where task = {literal(name)} order by issue_time, spot"
        ).fetchall()
        if self._redraw or not rows:
            return self._seed, ()
        return rows[0][0], tuple((spot, from_epoch_us(time_us)) for _, spot, time_us in rows)

    def _find_mixed(self, split: str, number: int) -> Task | None:
        name = mixed_task_name(split, number)
        seed, runs = self._stored(name)
        if not runs:
            year = self._year(split)
            if not len(year.hours):
                return None
            runs = draw_mixed(year, name, seed)
        return mixed_task(name, split, seed, runs)

    def _find_published(self, split: str, spot: str, quarter: int) -> Task | None:
        name = task_name(split, spot, quarter)
        seed, runs = self._stored(name)
        if runs:
            return Task(name, split, spot, quarter, seed, *_spots_and_times(runs))
        data = self.quarter(split, quarter)
        if why_no_task(data[spot]):
            return None
        spots, issue_times = draw(data, spot, f"{self._seed}:{name}")
        return Task(name, split, spot, quarter, self._seed, tuple(spots), tuple(issue_times))

    def in_split(self, split: str, mixed: int = 0) -> Iterator[Task]:
        """The split's published tasks, or its first `mixed` mixed ones."""
        require_split(split)
        require_mixed_count(mixed)
        if mixed:
            return filter(None, (self._find_mixed(split, number) for number in range(mixed)))
        found = (
            self._find_published(split, spot, quarter)
            for spot in self._spots()
            for quarter in QUARTERS
        )
        return filter(None, found)

    def _year_of(self, split: str) -> int:
        return archive.years(self._connection).of(split)

    def what_would_give_tasks(self) -> str:
        """What to tell a user who asked for a split that has no task."""
        return other_years_advice(self._connection) or "`surfcast coverage` says why."

    def named(self, name: str) -> Task:
        if mixed := parse_mixed_name(name):
            if task := self._find_mixed(*mixed):
                return task
            raise InputError(
                f"This archive cannot grade {name}: no hour of {self._year_of(mixed[0])} has both "
                f"guidance and observations. {self.what_would_give_tasks()}"
            )
        split, spot, quarter = parse_task_name(name, self._spots())
        if task := self._find_published(split, spot, quarter):
            return task
        others = [other.name for other in self.in_split(split)]
        reason = why_no_task(self.quarter(split, quarter)[spot])
        advice = "`surfcast tasks` lists those that it can."
        raise InputError(
            f"This archive cannot grade {name}: {spot} has {reason} in {self._year_of(split)} "
            f"Q{quarter}.{did_you_mean(name, others)} "
            f"{advice if others else self.what_would_give_tasks()}"
        )

    def default(self) -> Task:
        task = self._find_published("train", _DEFAULT_SPOT, 1) or next(self.in_split("train"), None)
        if task is None:
            advice = other_years_advice(self._connection) or (
                "Choose one of `surfcast tasks` with --task, or runs with --spot and --issue-time; "
                "`surfcast hindsight` makes guidance from offshore buoys."
            )
            raise InputError(
                "This archive has no train task, which needs guidance and observations from "
                f"{self._year_of('train')}. {advice}"
            )
        return task


@dataclass(frozen=True)
class Backtest:
    """Runs at some spots and issue times, with one kind of guidance."""

    spots: tuple[str, ...]
    issue_times: tuple[datetime, ...]
    guidance: GuidanceKind
    task: Task | None = None

    @property
    def runs(self) -> RunList:
        """The task's runs or, with no task, every spot at every issue time."""
        return self.task.runs if self.task else every_run(self.spots, self.issue_times)

    @property
    def world(self) -> World | None:
        return self.task.world if self.task else None

    @property
    def default_rules(self) -> str:
        return self.task.default_rules if self.task else DEFAULT_RULES


def _span(first: datetime, last: datetime) -> str:
    return f"timestamptz '{format_time(first)}', timestamptz '{format_time(last)}'"


def _runs_query(spots: Sequence[str], issue_times: Sequence[datetime], task: Task | None) -> str:
    if task:
        return f"select spot, issue_time from ({task_rows([task])})"
    instants = ", ".join(literal(format_time(instant)) for instant in issue_times)
    return (
        "select spot, issue_time::timestamptz as issue_time "
        f"from unnest([{', '.join(map(literal, spots))}]) as _spots (spot), "
        f"unnest([{instants}]) as _times (issue_time)"
    )


def choose_guidance(
    connection: Connection,
    spots: Sequence[str],
    issue_times: Sequence[datetime],
    forced: GuidanceKind | None,
    task: Task | None = None,
) -> GuidanceKind:
    """Choose model runs if they cover every run, and otherwise hindsight if that does."""
    if forced and forced not in GUIDANCE_KINDS:
        raise InputError(f"There is no guidance {forced!r}. Use {' or '.join(GUIDANCE_KINDS)}.")
    kinds = [forced] if forced else list(GUIDANCE_KINDS)
    span = _span(min(issue_times), max(issue_times))
    # With the points written out in the query, DuckDB skips the guidance of all the others.
    points = connection.execute(
        f"select guidance_point_id from main.spots where spot in ({', '.join(map(literal, spots))})"
    ).fetchall()
    # For each kind that leaves any run uncovered, with the fewest first: how many, and the first.
    gaps = connection.execute(f"""
        select guidance_kind, count(*), min(epoch_us(issue_time)),
            arg_min(spot, (issue_time, spot))
        from ({_runs_query(spots, issue_times, task)}) join main.spots using (spot)
        cross join unnest({kinds}) as kinds (guidance_kind)
        anti join (
            select point_id as guidance_point_id, * from rules_v1.gradable_hours({span})
            where point_id in ({", ".join(literal(point) for (point,) in points)})
        ) using (guidance_point_id, guidance_kind, issue_time)
        group by guidance_kind order by count(*), guidance_kind
    """).fetchall()
    kinds_with_gaps = {kind for kind, *_ in gaps}
    for kind in kinds:
        if kind not in kinds_with_gaps:
            return kind
    kind, count, first_us, spot = gaps[0]
    total = len(task.runs) if task else len(spots) * len(issue_times)
    has_none_of_either = not forced and count == total
    lacking = "guidance" if has_none_of_either else f"{kind} guidance"
    others = f", and {count - 1} more of the runs lack it too" if count > 1 else ""
    raise InputError(
        f"{spot} has no {lacking} for all 120 hours after "
        f"{format_time(from_epoch_us(first_us))}{others}. Choose another issue time, ingest "
        "guidance, or make some from offshore buoys with `surfcast hindsight`."
    )


def plan_task(connection: Connection, task: Task, guidance: GuidanceKind | None) -> Backtest:
    kind = choose_guidance(connection, task.spots, task.issue_times, guidance, task)
    return Backtest(task.spots, task.issue_times, kind, task)


def plan_runs(
    connection: Connection,
    spots: Sequence[str],
    issue_times: Sequence[datetime],
    guidance: GuidanceKind | None,
) -> Backtest:
    """A backtest of the caller's own choosing."""
    spots, issue_times = tuple(sorted(set(spots))), tuple(sorted(set(issue_times)))
    kind = choose_guidance(connection, spots, issue_times, guidance)
    # Scoring would find this too, but only after every run had been made.
    span = _span(issue_times[0], issue_times[-1] + timedelta(hours=HORIZON_HOURS + 1))
    observed = connection.execute(f"select distinct spot from rules_v1.observed_hours({span})")
    if set(spots).isdisjoint(spot for (spot,) in observed.fetchall()):
        raise no_pairs()
    return Backtest(spots, issue_times, kind)
