"""A whole `surfcast grade` of a pandas program, warm against cold, and as grades pile up.

The ways take turns, so that a machine whose speed drifts favours none of them.
"""

import json
import shutil
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.measure import Cost, demo_and_starter, median_run, run_surfcast
from surfcast.archive.records import GRADE_TABLES
from surfcast.cli.tables import print_rows

ROUNDS = 3
WARM_GRADES_PER_ROUND = 4
COLD = "--cold --jobs 1"


def pile_up(db: Path, grades: int) -> None:
    """Copy the one recorded grade until there are this many."""
    # In another process, since a child's peak memory starts from its parent's.
    copies = (
        f"insert into {table} "
        f"select {table}.* replace (grade_id || '-' || lpad(n::varchar, 4, '0') as grade_id) "
        f"from {table}, range(1, {grades}) as copies (n) order by n"
        for table in GRADE_TABLES
    )
    run_surfcast("sql", "--db", db, "--write", "; ".join(copies))


def main() -> None:
    costs: dict[str, list[Cost]] = defaultdict(list)
    with demo_and_starter() as (db, starter):
        grade = ("grade", starter, "--task", "test_ehukai_q1", "--json", "--db")
        costs["warm, drawing the task"].append(run_surfcast(*grade, db))
        piles = {count: shutil.copy(db, db.with_stem(f"pile-{count}")) for count in (10, 1000)}
        for count, pile in piles.items():
            pile_up(pile, count)
        for _ in range(ROUNDS):
            costs[COLD].append(run_surfcast(*grade, db, *COLD.split()))
            for count, pile in [*piles.items()] * WARM_GRADES_PER_ROUND:
                costs[f"warm, {count} grades recorded"].append(run_surfcast(*grade, pile))
    [reward] = {json.loads(cost.stdout)["reward"] for each in costs.values() for cost in each}
    seconds = {way: [cost.seconds for cost in each] for way, each in costs.items()}
    rows = [
        (
            way,
            *(round(pick(seconds[way]), 2) for pick in (median, min, max)),
            round(median(cost.cpu_seconds for cost in each), 1),
            round(median(seconds[COLD]) / median(seconds[way]), 1),
            round(max(cost.peak_mb for cost in each)),
        )
        for way, each in costs.items()
    ]
    columns = ("grade", "seconds", "fastest", "slowest", "cpu_seconds", "times_faster", "peak_mb")
    print_rows(columns, rows)
    print(f"Every grade gave the reward {reward}, on synthetic data.")
    print(f"`surfcast --help` took {median_run(11, '--help').seconds:.3f} s.")


if __name__ == "__main__":
    main()
