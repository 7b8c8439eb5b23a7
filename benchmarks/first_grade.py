"""The first `surfcast grade reference` in an empty folder, beside another release's.

    python -m benchmarks.first_grade FOLDER_OF_THE_OTHER_RELEASE

It fails unless both give the same rows in the same order, the same fit and the same scores.
"""

import json
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from statistics import median
from unittest import mock

import duckdb

from benchmarks.measure import Cost, run_surfcast
from surfcast.cli.tables import print_rows

_REPEATS = 3
_TABLES = ("guidance", "buoys", "winds", "surf_reports", "tides")


def _made(folder: Path, cost: Cost) -> dict[str, object]:
    with duckdb.connect(folder / "surfcast-demo.duckdb", read_only=True) as connection:
        made: dict[str, object] = {
            table: connection.sql(f"select sum(hash(rowid, t)) from {table} as t").fetchall()
            for table in _TABLES
        }
    [fit] = folder.glob("*.programs/reference-*/*.json")
    grade = json.loads(cost.stdout)
    return made | {"fit": fit.read_text(), "reward": grade["reward"], "task": grade["task"]}


def main(other_release: Path) -> None:
    sources = {"other": other_release.resolve(), "this": Path(__file__).resolve().parent.parent}
    costs: dict[str, list[Cost]] = {name: [] for name in sources}
    made = {}
    for _ in range(_REPEATS):
        for name, source in sources.items():
            with (
                tempfile.TemporaryDirectory() as folder,
                chdir(folder),
                mock.patch.dict(os.environ, PYTHONPATH=str(source), SURFCAST_DB=""),
            ):
                costs[name].append(cost := run_surfcast("grade", "reference", "--json"))
                made[name] = made.get(name) or _made(Path(folder), cost)
    if different := [key for key, value in made["this"].items() if made["other"][key] != value]:
        raise SystemExit(f"The releases differ in: {', '.join(different)}.")
    measures = ("seconds", "cpu_seconds", "peak_mb")
    rows = [
        (name, *(round(median(getattr(it, measure) for it in runs), 1) for measure in measures))
        for name, runs in costs.items()
    ]
    print_rows(("release", *measures), rows)
    print(f"Both gave the same rows, the same fit and a reward of {made['this']['reward']}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
