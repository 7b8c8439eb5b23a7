"""What the reward's scale means on an archive: every built-in program, through the grader.

The programs make a ladder, from the least informed to the most, and each is a rung. All are graded
on one pooled backtest, whose runs span the train year, and then on some ordinary tasks.
"""

import random
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from itertools import zip_longest
from statistics import fmean, stdev
from typing import Any

from surfcast import archive
from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.archive.records import pending_records
from surfcast.archive.rules import read_rules
from surfcast.contract import (
    DEFAULT_RULES,
    EPOCH,
    MIXED_TASK_RULES,
    DataKind,
    GuidanceKind,
    Progress,
    format_time,
)
from surfcast.errors import InputError
from surfcast.forecasters.built_ins import BUILT_INS
from surfcast.forecasters.cache import cached_program
from surfcast.forecasters.submissions import ReadyPrograms
from surfcast.grading.draws import SpotData, shuffled, why_no_task
from surfcast.grading.grader import Grader
from surfcast.grading.results import Grade
from surfcast.grading.tasks import GUIDANCE_KINDS, Backtest, TaskBook, plan_task
from surfcast.locate import PathLike, archive_to_record_in
from surfcast.names import QUARTERS, spot_slugs, task_name
from surfcast.sandbox import RunOptions

SPOTS = 8
ISSUE_TIMES = 8
_LAST_LEADS_H = [3, 6, 12, 24, 48, 72, 96, 120]


@dataclass(frozen=True)
class LeadErrors:
    """Mean absolute errors in buoy height, in metres, over a span of leads."""

    first_lead_h: int
    last_lead_h: int
    pairs: int
    persistence_m: float
    guidance_m: float
    program_m: float


@dataclass(frozen=True)
class SkillOverTasks:
    """A program's forecast skill over whole tasks. `sd` is None for a single task."""

    mean: float
    sd: float | None
    lowest: float
    highest: float


@dataclass(frozen=True)
class Rung:
    """One program on the pooled backtest, and over the tasks if there were any."""

    program: str
    grade_id: str
    reward: float
    software: float
    forecast_skill: float
    channels: dict[str, float]
    # What forecast skill would be if runs were scored one by one. The rules pool them instead.
    skill_averaged_per_run: float
    over_tasks: SkillOverTasks | None


@dataclass(frozen=True)
class Calibration:
    """Every built-in program's results. `spots` and `issue_times` are the pooled backtest's."""

    data: DataKind
    guidance: GuidanceKind
    spots: Sequence[str]
    issue_times: Sequence[datetime]
    # Each task, and the kind of guidance that it used.
    tasks: dict[str, GuidanceKind]
    ladder: Sequence[Rung]
    # The top rung's errors by lead, which show where guidance overtakes persistence.
    crossover: Sequence[LeadErrors]
    rules: str = DEFAULT_RULES

    def to_dict(self) -> dict[str, Any]:
        """What `surfcast calibrate --json` prints."""
        return asdict(self) | {"issue_times": list(map(format_time, self.issue_times))}


def _choose_spots(
    hours: dict[str, frozenset[int]], quarters: Sequence[dict[str, SpotData]]
) -> tuple[list[str], list[int]]:
    """Choose spots, and find the hours at which all of them can be graded.

    Spots with lifeguards are preferred, and then those with a buoy of their own.
    """
    rng = random.Random("ladder")
    waiting = shuffled(hours, rng)
    shared = max(hours.values(), key=len)
    fewest_hours = max(ISSUE_TIMES, len(shared) / 2)
    chosen: list[str] = []

    def drawbacks(spot: str) -> tuple[bool, int]:
        buoys = [quarters[0][other].buoy_id for other in chosen]
        has_reports = any(quarter[spot].has_reports for quarter in quarters)
        return not has_reports, buoys.count(quarters[0][spot].buoy_id)

    while waiting and len(chosen) < SPOTS:
        spot = min(waiting, key=drawbacks)
        waiting.remove(spot)
        if len(shared & hours[spot]) >= fewest_hours:
            chosen.append(spot)
            shared &= hours[spot]
    return sorted(chosen), sorted(shared)


def _task_names(quarters: Sequence[dict[str, SpotData]]) -> list[str]:
    """The train tasks, shuffled, with the quarters taking turns."""
    rng = random.Random("ladder tasks")
    by_quarter = [
        [
            task_name("train", spot, number)
            for spot in shuffled(quarter, rng)
            if not why_no_task(quarter[spot])
        ]
        for number, quarter in zip(QUARTERS, quarters, strict=True)
    ]
    return [name for turn in zip_longest(*by_quarter) for name in turn if name]


def plan_ladder(
    connection: Connection, task_count: int, mixed: int = 0
) -> tuple[Backtest, list[Backtest]]:
    """Spots by issue times across the train year, and some train tasks from each quarter."""
    book = TaskBook(connection)
    quarters = [book.quarter("train", quarter) for quarter in QUARTERS]
    for kind in GUIDANCE_KINDS:
        hours = {
            spot: frozenset().union(*(quarter[spot].issue_hours(kind) for quarter in quarters))
            for spot in spot_slugs()
        }
        spots, shared = _choose_spots(hours, quarters)
        if spots:
            break
    else:
        raise InputError(
            f"Calibration takes guidance and observations from {archive.years(connection).train}, "
            f"and this archive has too few. {book.what_would_give_tasks()}"
        )
    # The hours are cut into equal parts, and the middle of each is taken.
    middles = [len(shared) * (2 * part + 1) // (2 * ISSUE_TIMES) for part in range(ISSUE_TIMES)]
    issue_times = tuple(EPOCH + timedelta(hours=shared[index]) for index in middles)

    published = map(book.named, _task_names(quarters)[:task_count])
    tasks = book.in_split("train", mixed) if mixed else published
    pooled = Backtest(tuple(spots), issue_times, kind)
    return pooled, [plan_task(connection, task, None) for task in tasks]


def skill_averaged_per_run(connection: Connection, grade_id: str) -> float:
    """What a grade's forecast skill would be if each run were scored alone, then averaged."""
    query = f"select main.skill_averaged_per_run({literal(grade_id)})"
    return float(connection.execute(query).fetchall()[0][0])


def height_errors_by_lead(connection: Connection, grade_id: str) -> list[LeadErrors]:
    first_leads_h = [1, *(last + 1 for last in _LAST_LEADS_H[:-1])]
    rows = connection.execute(f"""
        select first_h, last_h, count(*),
            favg(persistence_error), favg(passthrough_error), favg(error)
        from main.grade_pairs
        join (select unnest({first_leads_h}) as first_h, unnest({_LAST_LEADS_H}) as last_h)
            on lead_h between first_h and last_h
        where grade_id = {literal(grade_id)} and channel = 'hs' group by all order by first_h
    """).fetchall()
    return [LeadErrors(*row) for row in rows]


def _rung(connection: Connection, pooled: Grade, *on_tasks: Grade) -> Rung:
    skills = [grade.forecast_skill for grade in on_tasks]
    sd = stdev(skills) if len(skills) > 1 else None
    return Rung(
        pooled.program,
        pooled.grade_id,
        pooled.reward,
        pooled.software,
        pooled.forecast_skill,
        {name: channel.skill for name, channel in pooled.channels.items()},
        skill_averaged_per_run(connection, pooled.grade_id),
        SkillOverTasks(fmean(skills), sd, min(skills), max(skills)) if skills else None,
    )


def calibrate(
    db: PathLike | None = None,
    *,
    tasks: int = 4,
    mixed: int = 0,
    rules: str | None = None,
    options: RunOptions | None = None,
    progress: Progress | None = None,
) -> Calibration:
    """Grade every built-in on 8 spots x 8 issue times of the train year, and on `tasks` tasks.

    `mixed` takes that many mixed tasks instead, and makes v3 the default `rules` throughout.
    The grades are recorded like any others. `progress` gets (grades done, grades in all).
    """
    if tasks < 0:
        raise InputError(f"Cannot grade {tasks} tasks. Give 0 or more.")
    rules = rules or (MIXED_TASK_RULES if mixed else DEFAULT_RULES)
    path = archive_to_record_in(db)
    with archive.reading(path) as connection:
        read_rules(connection, rules)
        pooled, on_tasks = plan_ladder(connection, tasks, mixed)
    # Folders, not names, so that a file in the working directory cannot replace a built-in.
    folders = [cached_program(name, path) for name in BUILT_INS]
    trusting = replace(options or RunOptions(), require_isolation=False)

    grades: dict[str, list[Grade]] = {name: [] for name in BUILT_INS}
    with (
        ReadyPrograms(folders, path, trusting) as programs,
        closing(Grader(path, programs.executor, rules)) as grader,
    ):
        copies = zip(programs.for_archive, BUILT_INS, strict=True)
        named = [replace(copy, name=name) for copy, name in copies]
        backtests = [pooled, *on_tasks]
        results = (grade for backtest in backtests for grade in grader.grade(named, backtest))
        for done, grade in enumerate(results, start=1):
            grades[grade.program].append(grade)
            if progress:
                progress(done, len(named) * len(backtests))

    top = grades[BUILT_INS[-1]][0]
    # A writer first takes in the grades that are waiting beside a busy archive.
    opened = archive.writing(path) if pending_records(path) else archive.reading(path)
    with opened as connection:
        return Calibration(
            top.data,
            top.guidance,
            pooled.spots,
            pooled.issue_times,
            {planned.task.name: planned.guidance for planned in on_tasks if planned.task},
            [_rung(connection, *own_grades) for own_grades in grades.values()],
            height_errors_by_lead(connection, top.grade_id),
            rules,
        )
