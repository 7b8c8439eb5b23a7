"""Tasks by name: the stored draw where there is one, else the draw that the data gives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.contract import DEFAULT_TASK_SEED, SPLIT_YEARS, format_time, from_epoch_us
from surfcast.errors import InputError, did_you_mean
from surfcast.grading.draws import SpotData, draw, read_quarter, why_no_task
from surfcast.names import QUARTERS, parse_task_name, require_split, spot_slugs, task_name

_FIRST_CHOICE = "ehukai"


@dataclass(frozen=True)
class Task:
    """A named backtest. Its `spots` and `issue_times` are never to be shown to an agent."""

    name: str
    split: str
    spot: str
    quarter: int
    seed: int
    spots: tuple[str, ...] = field(repr=False)
    issue_times: tuple[datetime, ...] = field(repr=False)


def task_rows(tasks: Iterable[Task]) -> str:
    """A query for these tasks' rows of task_runs."""
    values = ", ".join(
        f"({literal(task.name)}, {task.seed}, [{', '.join(map(literal, task.spots))}], "
        f"[{', '.join(literal(format_time(each)) for each in task.issue_times)}])"
        for task in tasks
    )
    return (
        "select task, seed, spot, issue_time::timestamptz as issue_time "
        f"from (values {values}) as draws (task, seed, spots, issue_times), "
        "unnest(spots) as _spots (spot), unnest(issue_times) as _times (issue_time)"
    )


class TaskBook:
    """The tasks of one open archive. Drawing stores nothing: that takes a writer."""

    def __init__(self, connection: Connection, seed: int = DEFAULT_TASK_SEED, redraw: bool = False):
        self._connection = connection
        self._seed = seed
        self._redraw = redraw
        self._quarters: dict[tuple[str, int], dict[str, SpotData]] = {}

    def quarter(self, split: str, quarter: int) -> dict[str, SpotData]:
        if (split, quarter) not in self._quarters:
            self._quarters[split, quarter] = read_quarter(self._connection, split, quarter)
        return self._quarters[split, quarter]

    def _stored(self, split: str, spot: str, quarter: int) -> Task | None:
        name = task_name(split, spot, quarter)
        rows = self._connection.execute(
            f"select seed, spot, epoch_us(issue_time) from main.task_runs where task = '{name}'"
        ).fetchall()
        if not rows:
            return None
        seeds, spots, times_us = (sorted(set(column)) for column in zip(*rows, strict=True))
        times = tuple(map(from_epoch_us, times_us))
        return Task(name, split, spot, quarter, seeds[0], tuple(spots), times)

    def _find(self, split: str, spot: str, quarter: int) -> Task | None:
        if not self._redraw and (stored := self._stored(split, spot, quarter)):
            return stored
        data = self.quarter(split, quarter)
        if why_no_task(data[spot]):
            return None
        name = task_name(split, spot, quarter)
        spots, issue_times = draw(data, spot, f"{self._seed}:{name}")
        return Task(name, split, spot, quarter, self._seed, tuple(spots), tuple(issue_times))

    def in_split(self, split: str) -> Iterator[Task]:
        require_split(split)
        found = (self._find(split, spot, quarter) for spot in spot_slugs() for quarter in QUARTERS)
        return filter(None, found)

    def named(self, name: str) -> Task:
        split, spot, quarter = parse_task_name(name)
        if task := self._find(split, spot, quarter):
            return task
        others = [each.name for each in self.in_split(split)]
        raise InputError(
            f"This archive cannot grade {name}: {spot} has "
            f"{why_no_task(self.quarter(split, quarter)[spot])} in {SPLIT_YEARS[split]} Q{quarter}."
            f"{did_you_mean(name, others)} `surfcast tasks` lists those that it can."
        )

    def default(self) -> Task:
        task = self._find("train", _FIRST_CHOICE, 1) or next(self.in_split("train"), None)
        if task is None:
            raise InputError(
                f"This archive has no train task, which takes guidance and observations from "
                f"{SPLIT_YEARS['train']}. Choose one of `surfcast tasks` with --task, or runs with "
                "--spot and --issue-time; `surfcast hindsight` makes guidance from offshore buoys."
            )
        return task
