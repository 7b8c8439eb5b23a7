"""A whole `surfcast grade` of a pandas program, warm against cold, and as grades pile up."""

import json
from pathlib import Path

from benchmarks.measure import demo_and_starter, median_run, run_surfcast
from surfcast import archive
from surfcast.archive.records import GRADE_TABLES
from surfcast.cli.tables import print_rows


def pile_up(db: Path, grades: int) -> None:
    """Copy the first recorded grade until there are this many."""
    with archive.writing(db) as connection:
        query = "select min(grade_id), count(*) from grade_records"
        [(first, count)] = connection.execute(query).fetchall()
        for table in GRADE_TABLES:
            connection.execute(f"""
                insert into {table}
                select {table}.* replace (grade_id || '-' || lpad(n::varchar, 4, '0') as grade_id)
                from {table}, range({count}, {grades}) as copies (n)
                where grade_id = '{first}' order by n
            """)


def main() -> None:
    with demo_and_starter() as (db, starter):
        grade = ("grade", starter, "--db", db, "--task", "test_ehukai_q1", "--json")
        costs = {"first, drawing the task": run_surfcast(*grade)}
        cold = costs["--cold --jobs 1"] = run_surfcast(*grade, "--cold", "--jobs", 1)
        for grades in (10, 1000):
            pile_up(db, grades)
            costs[f"{grades} grades recorded"] = median_run(7, *grade)
    rows = [
        (
            name,
            round(cost.seconds, 2),
            round(cold.seconds / cost.seconds, 1),
            round(cost.peak_mb),
            json.loads(cost.stdout)["reward"],
        )
        for name, cost in costs.items()
    ]
    print_rows(("grade", "seconds", "times_faster", "peak_mb", "synthetic_reward"), rows)
    print(f"`surfcast --help` took {median_run(11, '--help').seconds:.3f} s.")


if __name__ == "__main__":
    main()
