"""Built-in programs, kept beside their archive, so that each is fitted once."""

import atexit
import fcntl
import hashlib
import logging
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

from surfcast import archive
from surfcast.archive.connect import file_stamp
from surfcast.contract import FITTED_BUILT_INS, ORACLE, RELEASE
from surfcast.errors import GraderError
from surfcast.folders import draft_folder, private_folder
from surfcast.forecasters.built_ins import SOURCE_FOLDER
from surfcast.forecasters.fit import write_oracle, write_program
from surfcast.grading.tasks import Task
from surfcast.inputs.development import development_digest
from surfcast.worlds.api import Recipe

logger = logging.getLogger("surfcast")


@cache
def _source_digest() -> str:
    digest = hashlib.sha256(RELEASE.encode())
    for package in (SOURCE_FOLDER, Path(__file__).with_name("fitting")):
        for file in sorted(package.glob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _entry_name(name: str, db: Path) -> str:
    """The name of a built-in's folder, which changes with its code and the rows it is fitted on."""
    data_digest = ""
    if name in FITTED_BUILT_INS:
        with archive.reading(db) as connection:
            data_digest = development_digest(connection)
    digest = hashlib.sha256(f"{_source_digest()} {data_digest}".encode()).hexdigest()
    return f"{name}-{digest[:16]}"


@cache
def _process_folder(db: Path) -> Path:
    """A temporary folder for this archive's fits, which lasts as long as the process."""
    logger.warning("Cannot write beside %s, so fits are kept only until this process ends.", db)
    cleanup = ExitStack()
    atexit.register(cleanup.close)
    return cleanup.enter_context(private_folder())


def _writable(folder: Path, db: Path) -> Path:
    """`folder` if it can be written to, and otherwise a temporary one."""
    try:
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    except OSError:
        return _process_folder(db)
    return folder


def _cached(name: str, db: Path, write: Callable[[Path], None]) -> Path:
    """The folder that `write` makes. If several callers want it at once, one makes it."""
    stamp = file_stamp(db)
    entry = db.with_name(f"{db.name}.programs") / _entry_name(name, db)
    if entry.is_dir():
        return entry
    entry = _writable(entry.parent, db) / entry.name
    with (entry.parent / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if entry.is_dir():
            return entry
        if name in (*FITTED_BUILT_INS, ORACLE):
            logger.info(
                "Fitting %s. The fit is kept in %s until its data changes.", name, entry.parent
            )
        # Fits to earlier data are of no more use.
        for stale in entry.parent.glob(f"{name}-*"):
            shutil.rmtree(stale, ignore_errors=True)
        with draft_folder(entry.parent) as folder:
            draft = folder / entry.name
            write(draft)
            if file_stamp(db) != stamp and _entry_name(name, db) != entry.name:
                raise GraderError(f"The data in {db} changed while {name} was fitted. Try again.")
            return draft.rename(entry)


def cached_program(name: str, db: Path) -> Path:
    """The folder of a built-in that is fitted on this archive, or on the world in this folder."""
    return _cached(name, db, partial(write_program, name, db))


def cached_for_task(name: str, db: Path, task: Task | None) -> Path:
    """The same, fitted on the task's world if it has one, and otherwise on the archive.

    An oracle is kept with its world, of which no program is ever given a part.
    """
    if not (task and task.world):
        return cached_program(name, db)
    if name == ORACLE:
        recipe = Recipe(task.name, task.world.key)
        return _cached(ORACLE, task.world.folder, partial(write_oracle, recipe))
    return cached_program(name, task.world.folder)
