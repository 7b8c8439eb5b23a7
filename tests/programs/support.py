"""A small synthetic archive that is enough to fit on, and a way to run a built-in in process."""

import importlib
import shutil

from surfcast.forecasters.cache import cached_program
from surfcast.programs.call import Run
from surfcast.worlds.api import build_demo
from tests.support import utc

# A beach with lifeguards, and a break with none.
SPOTS = ("sunset-beach", "velzyland")


def small_archive(built_once):
    span = {"start": utc("2023-09-01"), "end": utc("2024-02-10")}
    return built_once("fitting.duckdb", lambda path: build_demo(path, seed=0, spots=SPOTS, **span))


def own_small_archive(built_once, folder, *fitted):
    """A copy of it, with the fits of these built-ins, which are made once for all its copies."""
    shared, own = small_archive(built_once), folder / "own.duckdb"
    for name in fitted:
        fit = cached_program(name, shared)
        shutil.copytree(fit, folder / "own.duckdb.programs" / fit.name)
    return shutil.copy(shared, own)


def forecast(name, submission, folder, spot, issue_time):
    run = Run(folder.spots[spot], int(issue_time.timestamp()) // 3600, submission)
    return importlib.import_module(f"surfcast.programs.{name}").forecast(run)
