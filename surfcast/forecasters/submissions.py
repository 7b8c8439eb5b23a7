"""From what a user calls a program, a path or a built-in name, to a copy that is ready to run."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from surfcast.contract import DEVELOPMENT_END, ORACLE, Limits
from surfcast.errors import InputError, did_you_mean
from surfcast.forecasters.built_ins import BUILT_INS, ORACLE_NEEDS_A_WORLD, SOURCE_FOLDER
from surfcast.locate import PathLike
from surfcast.names import parse_world_name
from surfcast.sandbox import RunOptions, Submission, snapshot

if TYPE_CHECKING:
    from surfcast.grading.tasks import Task

_LEFT_OUT_SHOWN = 5

logger = logging.getLogger("surfcast")


def is_built_in(program: PathLike) -> bool:
    """Whether it names a built-in program. A file or folder of the same name comes first."""
    return os.fspath(program) in (*BUILT_INS, ORACLE) and not os.path.lexists(program)


def is_oracle(program: PathLike) -> bool:
    return os.fspath(program) == ORACLE and is_built_in(program)


def require_program(program: PathLike) -> None:
    """Refuse a program that does not exist, before any archive is opened or built."""
    name = os.fspath(program)
    if is_oracle(program):
        raise InputError(ORACLE_NEEDS_A_WORLD)
    if name in BUILT_INS or os.path.lexists(name):
        return
    if re.search(r"~\d+$", name):
        raise InputError(
            f"{name} names an earlier version's grades, which `show` and `compare` can read. A "
            "grade does not keep its program's code, so that version cannot be run again. Copy a "
            "program's folder before you edit it."
        )
    hint = did_you_mean(name, BUILT_INS) if name.isidentifier() else ""
    raise InputError(
        f"There is no program at {name!r}.{hint} "
        f"Give a .py file, a folder, or a built-in name: {', '.join(BUILT_INS)}."
    )


def first_withheld_year(db: Path, tasks: Sequence[str] = ()) -> int:
    """The year from which a program that is graded on these tasks may not bring data with it."""
    from surfcast import archive

    with archive.reading(db) as connection:
        archives_year = archive.years(connection).train
    years = [DEVELOPMENT_END.year if parse_world_name(task) else archives_year for task in tasks]
    return min(years, default=archives_year)


def _recorded_name(program: PathLike) -> str:
    name = os.fspath(program)
    if name.rstrip("/") == ORACLE:
        # Under that name a user's own program would be taken for the built-in, and never ranked.
        return f"./{ORACLE}"
    # A path may hold bytes that are not text.
    return name.encode(errors="replace").decode()


@contextmanager
def copy_of_own(
    program: PathLike, db: Path, limits: Limits, tasks: Sequence[str] = ()
) -> Iterator[Submission]:
    """A copy of a user's file or folder, without anything that holds the truth of these tasks."""
    if os.fspath(program) in BUILT_INS:
        logger.warning("Using ./%s, not the built-in program of that name.", program)
    with snapshot(Path(program), limits, partial(first_withheld_year, db, tasks)) as copy:
        if copy.left_out:
            names = ", ".join(copy.left_out[:_LEFT_OUT_SHOWN])
            if len(copy.left_out) > _LEFT_OUT_SHOWN:
                names += f" and {len(copy.left_out) - _LEFT_OUT_SHOWN} more"
            logger.info(
                "The program runs without these, which may hold the observations that it is "
                "scored against: %s.",
                names,
            )
        yield replace(copy, name=_recorded_name(program))


class ReadyPrograms:
    """Copies of some programs, and an executor that warms up for them. Use it in a `with` block.

    A built-in program is fitted only when it is first asked for, so a mistake in the rest of a
    request need not wait for a fit. `tasks` names the tasks that are to be graded, if any.
    """

    def __init__(
        self,
        programs: Sequence[PathLike],
        db: Path,
        options: RunOptions | None,
        tasks: Sequence[str] = (),
    ) -> None:
        options = options or RunOptions()
        if all(map(is_built_in, programs)):
            # These are SurfCast's own, so they may run where the kernel cannot confine them.
            options = replace(options, require_isolation=False)
        self._programs = programs
        self._db = db
        with ExitStack() as resources:
            self._own = {
                program: resources.enter_context(copy_of_own(program, db, options.limits, tasks))
                for program in programs
                if not is_built_in(program)
            }
            warm_for = list(self._own.values())
            if any(map(is_built_in, programs)):
                # This module imports every library that a built-in does, so it can stand for one.
                warm_for.append(resources.enter_context(snapshot(SOURCE_FOLDER / "inputs.py")))
            self.executor = resources.enter_context(options.open(warm_for))
            self._resources = resources.pop_all()

    @cached_property
    def for_archive(self) -> list[Submission]:
        """The programs in their order, with the built-in ones fitted on the archive."""
        return self._resources.enter_context(self._fitted(None))

    @contextmanager
    def for_task(self, task: Task | None) -> Iterator[list[Submission]]:
        """The same, or for a world's task, with the built-in ones fitted on that world."""
        if task and task.world:
            with self._fitted(task) as submissions:
                yield submissions
        else:
            yield self.for_archive

    @contextmanager
    def _fitted(self, task: Task | None) -> Iterator[list[Submission]]:
        submissions = []
        with ExitStack() as copies:
            for program in self._programs:
                if program in self._own:
                    submissions.append(self._own[program])
                    continue
                from surfcast.forecasters.cache import cached_for_task

                name = os.fspath(program)
                folder = cached_for_task(name, self._db, task)
                copy = copies.enter_context(snapshot(folder, self.executor.limits))
                submissions.append(replace(copy, name=name))
            yield submissions

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()
