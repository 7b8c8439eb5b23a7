"""Listing tasks, and storing their draws."""

import logging
from pathlib import Path

from surfcast import archive
from surfcast.archive.connect import literal
from surfcast.contract import DEFAULT_TASK_SEED, SPLIT_YEARS
from surfcast.errors import ArchiveBusyError, InputError
from surfcast.grading.tasks import Task, TaskBook, task_rows
from surfcast.locate import PathLike, archive_to_use
from surfcast.names import WORLDS_NEED_NO_DATA, require_split

logger = logging.getLogger("surfcast")


def _store_new(path: Path, drawn: list[Task]) -> None:
    try:
        with archive.writing(path, wait_seconds=2) as connection:
            connection.execute(
                f"insert into main.task_runs by name from ({task_rows(drawn)}) "
                "where task not in (select task from main.task_runs)"
            )
    except ArchiveBusyError:
        logger.warning(
            "%s is open elsewhere, so the new tasks' runs were not stored. They are drawn again "
            "when they are next used.",
            path,
        )


def _replace(path: Path, splits: list[str], mixed: int, drawn: list[Task]) -> None:
    """Store new draws in place of the old.

    Every published draw of the splits is deleted, since some may no longer be drawable. Mixed draws
    are deleted only where they are replaced.
    """
    names = ", ".join(literal(task.name) for task in drawn)
    is_replaced = f"list_contains([{names}], task)" if mixed else "not contains(task, '_mixed_')"
    with archive.writing(path) as connection:
        connection.execute(
            f"delete from main.task_runs where {is_replaced} "
            f"and split_part(task, '_', 1) in ({', '.join(map(literal, splits))})"
        )
        if drawn:
            connection.execute(f"insert into main.task_runs by name {task_rows(drawn)}")


def tasks(
    db: PathLike | None = None,
    *,
    split: str | None = None,
    mixed: int = 0,
    redraw: bool = False,
    seed: int | None = None,
) -> list[Task]:
    """The tasks that the archive can grade. Their draws are stored, so no later ingest moves them.

    `mixed` lists that many mixed tasks of each split, in place of the published ones. `redraw`
    replaces the stored draws with ones from today's data and `seed`.
    """
    if split:
        require_split(split)
    if seed is not None and not redraw:
        raise InputError(
            "--seed does not change the tasks that are already stored. Add --redraw to draw their "
            "runs again from that seed."
        )
    if not 0 <= (seed or 0) < 2**63:
        raise InputError(f"The seed {seed} cannot be used. Give a whole number from 0 to 2^63 - 1.")
    splits = [split] if split else list(SPLIT_YEARS)
    path = archive_to_use(db)
    with archive.reading(path) as connection:
        book = TaskBook(connection, DEFAULT_TASK_SEED if seed is None else seed, redraw)
        found = [task for name in splits for task in book.in_split(name, mixed)]
        if not found:
            which = f"{split} task" if split else "tasks"
            advice = f"{book.what_would_give_tasks()} {WORLDS_NEED_NO_DATA}"
            logger.warning("The data in %s gives no %s. %s", path, which, advice)
        rows = connection.execute("select distinct task from main.task_runs").fetchall()
    stored = {name for (name,) in rows}
    if redraw:
        _replace(path, splits, mixed, found)
    elif new := [task for task in found if task.name not in stored]:
        _store_new(path, new)
    return found
