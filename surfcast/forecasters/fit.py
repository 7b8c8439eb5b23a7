"""Fitting a built-in program, and writing it out with its fitted numbers.

The code of a fit is imported only when it is used, because some of it needs SciPy.
"""

import importlib
from functools import partial
from pathlib import Path

from surfcast import archive
from surfcast.console.terminal import log_progress
from surfcast.contract import FITTED_BUILT_INS, ORACLE
from surfcast.errors import InputError, did_you_mean
from surfcast.folders import drafting, require_free
from surfcast.forecasters.built_ins import BUILT_INS, ORACLE_NEEDS_A_WORLD, write_sources
from surfcast.forecasters.fitting.cases import FolderInMemory
from surfcast.inputs.development import fullest_years, read_development
from surfcast.locate import PathLike
from surfcast.worlds.api import Recipe, data_of, twin_tables

# A first grade waits for `reference`, which has few numbers to fit, so it takes less data.
_REFERENCE_YEARS_PER_SITE = 2


def write_program(name: str, db: Path, folder: Path) -> None:
    """Write a built-in into a new folder. Its fit is given development rows, never the archive."""
    write_sources(name, folder)
    if name not in FITTED_BUILT_INS:
        return
    report = partial(log_progress, f"Fitting {name}")
    report(0, 3)
    is_reference = name == "reference"
    with archive.reading(db) as connection:
        years = fullest_years(connection, _REFERENCE_YEARS_PER_SITE) if is_reference else []
        report(1, 3)
        tables = read_development(connection, years, with_partitions=not is_reference)
    report(2, 3)
    fitting = importlib.import_module(f"surfcast.forecasters.fitting.{name}")
    fitting.fit(FolderInMemory(tables), folder)
    report(3, 3)


def write_oracle(recipe: Recipe, folder: Path) -> None:
    """Write a world's oracle into a new folder. It is made from the world's hidden settings."""
    from surfcast.forecasters.fitting import oracle

    write_sources(ORACLE, folder)
    oracle.fit(FolderInMemory(twin_tables(recipe)), folder)


def fit(
    program: str,
    out: PathLike,
    *,
    db: PathLike | None = None,
    task: str | None = None,
    world_key: str | None = None,
) -> Path:
    """Fit a built-in on the development data, and write it to a new or empty folder.

    With a world's `task`, the data is that world's.
    """
    if program == ORACLE:
        raise InputError(ORACLE_NEEDS_A_WORLD)
    if program not in BUILT_INS:
        raise InputError(
            f"There is no built-in program {program!r}.{did_you_mean(program, BUILT_INS)} "
            f"They are {', '.join(BUILT_INS)}."
        )
    folder = Path(out).expanduser()
    require_free(folder)
    with data_of(db, task, world_key) as path, drafting(folder) as draft:
        write_program(program, path, draft)
    return folder
