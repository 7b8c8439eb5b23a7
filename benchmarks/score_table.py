"""Scoring a year's table of forecasts, beside the grader's SQL on the same rows.

    python -m benchmarks.score_table [DEMO_ARCHIVE]

The table is every spot daily for 2024, as Parquet. The archive is copied for each command.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import surfcast
from benchmarks.measure import run_surfcast
from benchmarks.year import make_up_a_year, score_the_year
from surfcast.console.tables import print_rows

ROUNDS = 3
_TABLE = """
    copy (
        select spot, issue_time, lead_h, face_ft, hs_m, tp_s, dir_deg, rating
        from '{record}/grade_forecasts.parquet' join '{record}/grade_runs.parquet' using (run_id)
        order by run_id, lead_h
    ) to '{table}'
"""
_UP_TO_THE_RECORD = """
import sys, time
from unittest import mock
from surfcast.verification import score
with mock.patch.object(score, "record_grade"), mock.patch.object(score, "_lodge_unless_busy"):
    began = time.perf_counter()
    score.score(sys.argv[2], db=sys.argv[1])
    print(time.perf_counter() - began)
"""


def _seconds(code: str, *arguments: Path) -> float:
    return float(subprocess.check_output([sys.executable, "-c", code, *arguments]))


def main(demo: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        db, table, copy = (Path(folder, name) for name in ("a.duckdb", "year.parquet", "b.duckdb"))
        if demo:
            shutil.copy(demo, db)
        else:
            run_surfcast("demo", "--seed", 0, "--db", db)
        record = make_up_a_year(db)
        surfcast.query(_TABLE.format(record=record, table=table), db=db)
        rounds = []
        for _ in range(ROUNDS):
            shutil.copy(db, copy)
            cost = run_surfcast("score", table, "--db", copy)
            scored = score_the_year(db)[0], _seconds(_UP_TO_THE_RECORD, db, table)
            rounds.append((*scored, cost.seconds, cost.peak_mb))
    *seconds, peaks = zip(*rounds, strict=True)
    names = ("the grader's SQL, saving every pair", "reading and scoring", "lodged and recorded")
    rows = [
        (name, round(median(times), 1), round(median(times) / median(seconds[0]), 2))
        for name, times in zip(names, seconds, strict=True)
    ]
    print_rows(("2.9 million synthetic rows", "seconds", "ratio"), rows)
    print(f"The command peaked at {max(peaks):,.0f} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
