"""Grading programs, from a request to its grades.

The grader is imported late, so that the executor warms up during that import.
"""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from surfcast.contract import FITTED_BUILT_INS, ORACLE, GuidanceKind, Progress, parse_issue_time
from surfcast.errors import InputError
from surfcast.forecasters.submissions import ReadyPrograms, is_built_in, is_oracle, require_program
from surfcast.locate import (
    PathLike,
    archive_to_record_in,
    archive_to_use,
    require_spots,
    require_task_name,
)
from surfcast.names import (
    one_or_many,
    parse_world_name,
    require_label,
    require_split,
    require_world_key,
    world_names,
)
from surfcast.sandbox import RunOptions

if TYPE_CHECKING:
    from surfcast.grading.results import Conformance, Grade
    from surfcast.grading.staging import Reading
    from surfcast.grading.tasks import Backtest


@dataclass(frozen=True, kw_only=True)
class GradeRequest:
    """Every setting of a grade but its archive. `grade_many` describes them."""

    programs: Sequence[PathLike]
    tasks: Sequence[str]
    split: str | None
    mixed: int
    level: str | None
    world_key: str | None
    spots: Sequence[str]
    issue_times: Sequence[datetime]
    guidance: GuidanceKind | None
    rules: str | None
    options: RunOptions | None
    progress: Progress | None
    watch: bool
    lean: bool
    label: str | None
    with_previous: bool

    def with_runs_checked(self, db: PathLike | None) -> GradeRequest:
        """Refuse a mistake in the choice of runs. In the result, worlds are named in `tasks`."""
        split = self.split
        if not split and (self.mixed or self.level):
            split = "train"
        choices = [self.tasks, split, self.spots or self.issue_times]
        if sum(bool(choice) for choice in choices) > 1:
            raise InputError(
                "The runs are chosen in more than one way. Choose one of --task, --split (with "
                "any --mixed or --level), or --spot with --issue-time."
            )
        require_spots(self.spots, db)
        if bool(self.spots) != bool(self.issue_times):
            raise InputError("--spot and --issue-time go together: give at least one of each.")
        for name in self.tasks:
            require_task_name(name, db)
        if split:
            require_split(split)
        require_world_key(self.world_key)
        if split and self.level:
            worlds = world_names(split, self.level, self.mixed)
            return replace(self, tasks=worlds, split=None, mixed=0, level=None)
        return replace(self, tasks=list(dict.fromkeys(self.tasks)), split=split)

    def require_programs(self) -> None:
        """Refuse a program that is missing, or that does not go with the other settings."""
        has_only_worlds = self.tasks and all(map(parse_world_name, self.tasks))
        for program in self.programs:
            if not (is_oracle(program) and has_only_worlds):
                require_program(program)
        label = self.label
        require_label(label)
        if label and (label.rstrip("/") == ORACLE or any(map(is_oracle, self.programs))):
            raise InputError(
                "The name `oracle` is kept for the built-in program that knows what a world hides, "
                "and that program takes no other name. Leave out --label, or change it."
            )
        if label and len(self.programs) > 1:
            raise InputError("--label names one program. Grade the others separately.")
        if self.watch and not (len(self.programs) == 1 and Path(self.programs[0]).exists()):
            raise InputError(
                "--watch follows one file or folder of your own. Name just one, or make one with "
                "`surfcast new DIR`."
            )

    def backtests(self, db: Path, reading: Reading) -> Iterator[Backtest]:
        """The backtests, in the order asked for. A world is built only when its turn comes."""
        in_archive = iter(self._plan_in_archive(db, reading))
        for name in self.tasks:
            if parse_world_name(name):
                from surfcast.worlds.api import plan_world_task

                yield plan_world_task(db, reading, name, self.world_key, self.guidance)
            else:
                yield next(in_archive)
        yield from in_archive

    def _plan_in_archive(self, db: Path, reading: Reading) -> list[Backtest]:
        from surfcast.grading.tasks import TaskBook, plan_runs, plan_task

        with reading() as connection:
            if self.spots:
                return [plan_runs(connection, self.spots, self.issue_times, self.guidance)]
            book = TaskBook(connection)
            if self.tasks:
                tasks = [book.named(name) for name in self.tasks if not parse_world_name(name)]
            elif self.split:
                tasks = list(book.in_split(self.split, self.mixed))
                if not tasks:
                    advice = book.what_would_give_tasks()
                    raise InputError(f"{db} has no {self.split} task. {advice}")
            else:
                tasks = [book.default()]
            return [plan_task(connection, task, self.guidance) for task in tasks]


def _grade_each(request: GradeRequest, db: Path) -> Iterator[Grade]:
    """Grade each program once on each backtest."""
    with ReadyPrograms(request.programs, db, request.options, request.tasks) as programs:
        from surfcast.grading.grader import Grader

        with closing(Grader(db, programs.executor, request.rules, lean=request.lean)) as grader:
            for backtest in request.backtests(db, grader.reading):
                with programs.for_task(backtest.task) as submissions:
                    named = [replace(copy, name=request.label or copy.name) for copy in submissions]
                    grades = grader.grade(named, backtest, request.progress)
                    for program, result in zip(request.programs, grades, strict=True):
                        is_in_sample = _is_in_sample(program, backtest, grader.reading)
                        result = replace(result, is_in_sample=is_in_sample)
                        yield grader.with_previous(result) if request.with_previous else result


def _is_in_sample(program: PathLike, backtest: Backtest, reading: Reading) -> bool:
    """Whether a built-in was run in the years that it was fitted on.

    The record can tell this only from the program's name, which a label may have replaced.
    """
    from surfcast import archive

    is_fitted = is_built_in(program) and str(program) in FITTED_BUILT_INS
    if not is_fitted or backtest.task:
        return False
    with reading() as connection:
        return backtest.issue_times[0] < archive.years(connection).development_end


def grade_many(
    programs: PathLike | Iterable[PathLike],
    *,
    db: PathLike | None = None,
    tasks: str | Iterable[str] = (),
    split: str | None = None,
    mixed: int = 0,
    spots: str | Iterable[str] = (),
    issue_times: datetime | str | Iterable[datetime | str] = (),
    guidance: GuidanceKind | None = None,
    rules: str | None = None,
    options: RunOptions | None = None,
    progress: Progress | None = None,
    watch: bool = False,
    lean: bool = False,
    level: str | None = None,
    world_key: str | None = None,
    label: str | None = None,
    with_previous: bool = False,
) -> Generator[Grade, None, None]:
    """Grade each program on each backtest, and yield each grade once it is recorded.

    Choose `tasks`, a whole `split`, or every combination of `spots` and `issue_times`. With no
    choice, a default train task is graded. `progress` gets (runs done, runs in all) per grade.
    `mixed` takes that many of the split's mixed tasks, or of train's. The default `rules` are v3
    for a mixed task, and otherwise v1. With `watch`, one program is graded again on each save,
    until the generator is closed. `lean` records sums and verdicts, and no forecasts or pairs.
    With `level`, the split's tasks are worlds, and a built-in is fitted on each. `label` is the
    name that one program is recorded under. `with_previous` fills in each grade's `previous`.
    """
    request = GradeRequest(
        programs=one_or_many(programs),
        tasks=one_or_many(tasks),
        split=split,
        mixed=mixed,
        level=level,
        world_key=world_key,
        spots=one_or_many(spots),
        issue_times=[parse_issue_time(given) for given in one_or_many(issue_times)],
        guidance=guidance,
        rules=rules,
        options=options,
        progress=progress,
        watch=watch,
        lean=lean,
        label=label,
        with_previous=with_previous,
    )
    # Mistakes are refused first, because finding the archive may mean building the demo.
    request = request.with_runs_checked(db)
    request.require_programs()
    path = archive_to_record_in(db)
    if watch:
        from surfcast.forecasters.watching import grade_each_save

        yield from grade_each_save(request, path)
    else:
        yield from _grade_each(request, path)


def grade(
    program: PathLike,
    *,
    db: PathLike | None = None,
    task: str | None = None,
    spots: str | Iterable[str] = (),
    issue_times: datetime | str | Iterable[datetime | str] = (),
    guidance: GuidanceKind | None = None,
    rules: str | None = None,
    options: RunOptions | None = None,
    progress: Progress | None = None,
    lean: bool = False,
    world_key: str | None = None,
    label: str | None = None,
) -> Grade:
    """Grade a path or a built-in name on one backtest, and record the grade in the archive."""
    [result] = grade_many(
        program,
        db=db,
        tasks=task or (),
        spots=spots,
        issue_times=issue_times,
        guidance=guidance,
        rules=rules,
        options=options,
        progress=progress,
        lean=lean,
        world_key=world_key,
        label=label,
    )
    return result


def check(
    program: PathLike,
    *,
    db: PathLike | None = None,
    rules: str | None = None,
    options: RunOptions | None = None,
    progress: Progress | None = None,
) -> Conformance:
    """Run the checks alone. Nothing is recorded."""
    require_program(program)
    path = archive_to_use(db)
    with ReadyPrograms([program], path, options) as programs:
        from surfcast.grading.grader import Grader

        with closing(Grader(path, programs.executor, rules)) as grader:
            [submission] = programs.for_archive
            return grader.check(submission, progress)
