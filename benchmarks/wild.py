"""How much of the room between `tuned` and `oracle` each kind of effort wins in wild test worlds.

python -m benchmarks.wild RESULTS [--first 0] [--worlds 16] [--draws 1]

Each world's figures are kept in the folder RESULTS, and what is there is not graded again.
So the benchmark can be stopped and resumed, or shared between processes with --first. The tables
are of all the worlds in the folder. A world takes about 80 CPU seconds, and each further draw 15.
"""

import argparse
import itertools
import json
import statistics
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import surfcast
from benchmarks import careful_solution, worked_solution
from benchmarks.in_process import InProcess
from surfcast.console.tables import print_rows
from surfcast.forecasters.cache import cached_program
from surfcast.forecasters.submissions import ReadyPrograms
from surfcast.grading.grader import Grader
from surfcast.grading.tasks import plan_task, world_task
from surfcast.worlds.api import Recipe, open_world
from tests.undeserving import write_undeserving

KEY = "published"
# `elsewhere` is `tuned`, fitted on another world.
PROGRAMS = ("no-fit", "elsewhere", "reference", "tuned", "worked", "careful", "oracle")
# The programs that are graded on every draw.
REDRAWN = ("reference", "tuned", "careful")

Result = dict[str, Any]


def _fitted(name: str, db: Path, number: int) -> Path:
    world = open_world(db, Recipe(f"test_wild_{number}", KEY))
    return cached_program(name, world.folder)


def _program(name: str, db: Path, number: int, work: Path) -> Path:
    """The folder of a program for a world, written in `work` unless it is there or a built-in."""
    solutions = {"worked": worked_solution, "careful": careful_solution}
    if name == "oracle":
        return Path(name)
    if name == "no-fit":
        return write_undeserving(work, _fitted("reference", db, number))[name]
    if name == "elsewhere":
        # Worlds are paired, 0 with 1 and 2 with 3, so that this takes no fit of its own.
        return _fitted("tuned", db, number ^ 1)
    if name not in solutions:
        return _fitted(name, db, number)
    if not (work / "export").exists():
        surfcast.export(work / "export", db=db, task=f"test_wild_{number}")
    if not (work / name).exists():
        solutions[name].write_solution(work / "export", work / name)
    return work / name


def rewards_by_draw(db: Path, task: str, folders: list[Path], draws: int) -> list[list[float]]:
    """Each program's reward on other draws of the world's runs than the task's own."""
    world, rewards = open_world(db, Recipe(task, KEY)), []
    with (
        ReadyPrograms(folders, db, InProcess()) as programs,
        closing(Grader(db, programs.executor)) as grader,
    ):
        submissions = programs.for_archive
        for seed in range(draws):
            with grader.reading(world) as connection:
                redrawn = world_task(connection, task, replace(world, draw_seed=seed))
                backtest = plan_task(connection, redrawn, None)
            rewards.append([grader.try_out(each, backtest, "v3").reward for each in submissions])
    return rewards


def _complete(result: Result, db: Path, draws: int) -> None:
    """Add to a world's result the programs and the draws that it lacks."""
    number = result["number"]
    task = f"test_wild_{number}"
    with tempfile.TemporaryDirectory() as work:
        if names := [name for name in PROGRAMS if name not in result["skill"]]:
            folders = [_program(name, db, number, Path(work)) for name in names]
            grades = surfcast.grade_many(folders, db=db, tasks=task, lean=True, options=InProcess())
            for name, grade in zip(names, grades, strict=True):
                checks = grade.checks.items()
                result["skill"][name] = grade.forecast_skill
                result["failed"][name] = [check for check, verdict in checks if not verdict.passed]
                result["rewards"][name] = [grade.reward]
        if names := [name for name in REDRAWN if len(result["rewards"][name]) < draws]:
            folders = [_program(name, db, number, Path(work)) for name in names]
            by_draw = rewards_by_draw(db, task, folders, draws - 1)
            for name, rewards in zip(names, zip(*by_draw, strict=True), strict=True):
                result["rewards"][name][1:] = rewards


def print_skills(results: list[Result]) -> None:
    rows: list[tuple[object, ...]] = [
        (result["number"], result["mishaps"], *(result["skill"][name] for name in PROGRAMS))
        for result in results
    ]
    means = {name: statistics.mean(each["skill"][name] for each in results) for name in PROGRAMS}
    room = means["oracle"] - means["tuned"]
    summaries = {
        "mean": means.values(),
        "share of tuned's": [mean / means["tuned"] for mean in means.values()],
        "room won": [(mean - means["tuned"]) / room for mean in means.values()],
        "every check": [sum(not each["failed"][name] for each in results) for name in PROGRAMS],
    }
    rows += [(title, "", *figures) for title, figures in summaries.items()]
    rounded = [
        [round(cell, 3) if isinstance(cell, float) else cell for cell in row] for row in rows
    ]
    print("Forecast skill in synthetic wild test worlds, under rules v3")
    print_rows(("world", "mishaps", *PROGRAMS), rounded)


def print_noise(results: list[Result]) -> None:
    redrawn = [each["rewards"] for each in results if len(each["rewards"]["tuned"]) > 1]
    if not redrawn:
        return
    rows = []
    for one, other in itertools.combinations(REDRAWN, 2):
        spreads = [np.subtract(rewards[one], rewards[other]).std(ddof=1) for rewards in redrawn]
        pooled = statistics.mean(spread**2 for spread in spreads) ** 0.5
        by_world = " ".join(f"{spread:.3f}" for spread in spreads)
        rows.append((f"{one} - {other}", f"{pooled:.4f}", by_world))
    print("\nStandard deviation of a difference in reward, over the draws of one world")
    print_rows(("programs", "pooled", "by world"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="The folder that keeps each world's figures.")
    parser.add_argument("--first", type=int, default=0, help="The number of the first world.")
    parser.add_argument("--worlds", type=int, default=16, help="How many worlds to grade.")
    parser.add_argument("--draws", type=int, default=1, help="How often to draw a world's runs.")
    given = parser.parse_args()
    given.results.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        db = surfcast.init(Path(folder, "home.duckdb"))
        surfcast.set_world_key(KEY, db=db)
        for number in range(given.first, given.first + given.worlds):
            kept = given.results / f"{number:03}.json"
            mishaps = len(Recipe(f"test_wild_{number}", KEY).mishaps)
            result = {
                "number": number,
                "mishaps": mishaps,
                "skill": {},
                "failed": {},
                "rewards": {},
            }
            if kept.exists():
                result = json.loads(kept.read_text())
            _complete(result, db, given.draws)
            kept.write_text(json.dumps(result))
    results = [json.loads(path.read_text()) for path in sorted(given.results.glob("*.json"))]
    print_skills(results)
    print_noise(results)


if __name__ == "__main__":
    main()
