"""Every spot daily for a year: the whole grade, then its scoring beside the `scores` package."""

import json
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import scores.continuous
import xarray as xr

from benchmarks.measure import demo_and_starter, run_surfcast
from surfcast import archive
from surfcast.archive.shadow import shadow_with_query
from surfcast.cli.tables import print_rows
from surfcast.contract import format_time
from surfcast.names import spot_slugs

SOURCES = ("forecast", "persistence", "passthrough")


def skill_by_scores(connection: archive.Connection, channel: str) -> float:
    """From pairs that are already matched, which is the part that the package does."""
    columns = connection.execute(
        f"select truth_low, truth_high, {', '.join(SOURCES)} "
        f"from archive.main.grade_pairs where channel = '{channel}'"
    ).fetchnumpy()
    low, high, *values = (xr.DataArray(np.asarray(each)) for each in columns.values())
    program, *baselines = (
        float(scores.continuous.mae(each, low, is_angular=True))
        if channel == "dir"
        else float(scores.continuous.mae(each, each.clip(low, high)))
        for each in values
    )
    return 1 - program / min(baselines)


def main() -> None:
    days = [datetime(2024, 1, 1, 18, tzinfo=UTC) + timedelta(days=day) for day in range(366)]
    runs = [f"--spot={spot}" for spot in spot_slugs()]
    runs += [f"--issue-time={format_time(day)}" for day in days]
    with demo_and_starter() as (db, _):
        # The lightest program, so that what is measured is the grader.
        cost = run_surfcast("grade", "constant", "--db", db, "--json", *runs)
        grade = json.loads(cost.stdout)
        pairs = sum(channel["pairs"] for channel in grade["channels"].values())
        print(f"{grade['runs']['total']} runs and {pairs} pairs, on synthetic data.")
        rows = [(f"the whole grade, at a peak of {cost.peak_mb:.0f} MB", cost.seconds)]

        def timed(name: str, began: float) -> None:
            rows.append((name, time.perf_counter() - began))

        skills = "select channel, skill_unclipped from rules_v1.channels"
        with archive.reading(db) as connection:
            began = time.perf_counter()
            connection.execute(skills).fetchall()
            timed("SQL, from matched pairs to skill", began)

            began = time.perf_counter()
            by_scores = {name: skill_by_scores(connection, name) for name in grade["channels"]}
            timed("scores, from matched pairs to skill", began)

            began = time.perf_counter()
            shadow_with_query(connection, "grade_verdicts", "from rules_v1.verdicts")
            connection.execute("create temp view grade_pairs as from rules_v1.pairs")
            by_sql = dict(connection.execute(skills).fetchall())
            timed("SQL, from forecasts and raw observations to skill", began)
    print_rows(("step", "seconds"), [(name, round(seconds, 2)) for name, seconds in rows])
    gap = max(abs(by_sql[name] - by_scores[name]) for name in by_scores)
    print(f"The two sets of skills differ by at most {gap:.1e}.")


if __name__ == "__main__":
    main()
