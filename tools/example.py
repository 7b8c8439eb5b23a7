"""Makes surfcast.duckdb.example: `python -m tools.example`. It is replaced only if it is stale.

With --check nothing is written, and a stale example exits 1. Stale means that a fresh build has
other SQL, tables or rows, leaving aside ids, timings and the last digits of numbers.
"""

import math
import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb

from surfcast import archive
from surfcast.analysis.rescore import rescore
from surfcast.archive.connect import literal
from surfcast.archive.records import GRADE_TABLES
from surfcast.forecasters.built_ins import BUILT_INS
from surfcast.forecasters.grade import grade_many
from surfcast.grading.tasks import Task, task_rows
from surfcast.worlds.demo import build_demo

EXAMPLE = Path(__file__).parent.parent / "surfcast.duckdb.example"
TASK = "train_sunset-beach_q1"
MAX_BYTES = 5_000_000

# A shorter draw than a task's usual 4 spots by 10 issue times, whose grades alone would pass 5 MB.
# Five is the fewest that gives intervals.
_SPOTS = ("sunset-beach", "makaha")
_ISSUE_TIMES = tuple(
    datetime(2024, 1, 1, tzinfo=UTC) + step * timedelta(days=18, hours=7) for step in range(5)
)
_ALSO_UNDER_V2 = ("climatology", "tuned")
# The smallest block in which DuckDB still packs integers.
_BLOCK_BYTES = 32768
# Training grows a processor's own rounding into a different `tuned`, so every x86 one uses AVX2.
_SAME_ARITHMETIC = {
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
_BUILD = "import pathlib, sys, tools.example; tools.example.build(pathlib.Path(sys.argv[1]))"

_STATIONS = (
    "(select unnest([buoy_id, wind_station_id, tide_station_id, guidance_point_id]) "
    "from main.spots semi join main.task_runs using (spot))"
)
# The task's own span, and the same months of the year before, from which v2 takes its climatology.
_NEEDED = "(observed_at >= rules_v1.history_start() or rules_v2.utc_month(observed_at) <= 3)"
_KEPT_ROWS = {
    "buoys": f"where station_id in {_STATIONS} and {_NEEDED}",
    "winds": f"where station_id in {_STATIONS} and {_NEEDED}",
    "surf_reports": f"where {_NEEDED}",
    "guidance": "semi join rules_v1.input_guidance using (point_id, available_at, valid_at) "
    f"where point_id in {_STATIONS}",
    "tides": "semi join rules_v1.input_tides using (station_id, valid_at) "
    f"where station_id in {_STATIONS}",
    "task_runs": "",
} | dict.fromkeys(GRADE_TABLES, "")

# The grades share many values, which take far less room when they lie next to each other.
_ORDER = {
    "grade_pairs": "run_id, channel, lead_h, truth_low, truth_high, grade_id",
    "grade_forecasts": "valid_at, lead_h, tp_s, dir_deg, hs_m, face_ft, grade_id, run_id",
}

# Columns that differ from one build, or one machine, to the next.
_UNREPEATABLE = (
    *("archive_id", "applied_at", "graded_at", "grade_id", "rescored_from", "seconds"),
    *("isolation", "submission_sha256", "digest", "rules_digest", "probes_digest"),
    *("duckdb_version", "live_digest"),
)


def build(path: Path) -> None:
    """Grade in an archive with a year to fit on, then keep only the rows that the task needs."""
    whole = path.with_name("whole.duckdb")
    start, end = datetime(2023, 1, 1, tzinfo=UTC), datetime(2024, 4, 1, tzinfo=UTC)
    build_demo(whole, start=start, end=end, spots=_SPOTS)
    task = Task(TASK, "train", _SPOTS[0], 1, 0, _SPOTS, _ISSUE_TIMES)
    with archive.writing(whole) as connection:
        connection.execute(f"insert into main.task_runs by name {task_rows([task])}")
    list(grade_many(BUILT_INS, db=whole, tasks=TASK))
    for program in _ALSO_UNDER_V2:
        rescore(program, db=whole, rules="v2")
    with archive.reading(whole) as connection:
        info = archive.archive_info(connection)
        kept = {
            table: connection.sql(
                f"from main.{table} {rows} order by {_ORDER.get(table, 'all')}"
            ).to_arrow_table()
            for table, rows in _KEPT_ROWS.items()
        }
    # Each later write would leave a megabyte of unused blocks, so there is only this one.
    with archive.creating(path, block_bytes=_BLOCK_BYTES) as connection:
        for table, rows in kept.items():
            connection.from_arrow(rows).insert_into(table)
        # It has no demo_seed, since this is only a part of that ocean. It has no world key either,
        # so that each copy draws its own when it first needs one.
        connection.execute(
            "update main.archive_info set revision = ?, data_kind = ?, world_key = null",
            [info.revision, info.data_kind],
        )


def _contents(path: Path) -> dict[str, list[tuple[object, ...]]]:
    """Each table's columns and rows, read without bringing the file up to date."""
    with duckdb.connect() as connection:
        connection.execute(f"attach {literal(path)} as example (read_only); use example")
        tables = connection.execute(
            "select schema_name || '.' || table_name, list(column_name order by column_index) "
            "from duckdb_columns() semi join duckdb_tables() using (table_oid) "
            "where database_name = 'example' group by all"
        ).fetchall()
        contents = {}
        for table, columns in tables:
            kept = [f'rows."{name}"' for name in columns if name not in _UNREPEATABLE]
            source = f"{table} as rows"
            if table.removeprefix("main.") in GRADE_TABLES:
                kept = ["grades.program", "grades.rules", *kept]
                source += " join main.grade_records as grades using (grade_id)"
            query = f"select {', '.join(kept)} from {source} order by all"
            contents[table] = [tuple(columns), *connection.execute(query).fetchall()]
        return contents


def _is_close(one: object, other: object) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-4, abs_tol=1e-4)
    return one == other


def stale_tables(example: Path, fresh: Path) -> list[str]:
    old, new = _contents(example), _contents(fresh)

    def is_same(table: str) -> bool:
        return len(old[table]) == len(new[table]) and all(
            len(one) == len(other) and all(map(_is_close, one, other))
            for one, other in zip(old[table], new[table], strict=True)
        )

    return sorted(
        (old.keys() ^ new.keys()) | {table for table in old.keys() & new if not is_same(table)}
    )


def main(arguments: list[str]) -> int:
    if arguments not in ([], ["--check"]):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="surfcast-example-") as folder:
        fresh = Path(folder, "fresh.duckdb")
        # numpy reads those variables when it is first imported.
        command = [sys.executable, "-c", _BUILD, str(fresh)]
        subprocess.run(command, cwd=EXAMPLE.parent, env=os.environ | _SAME_ARITHMETIC, check=True)
        stale = stale_tables(EXAMPLE, fresh) if EXAMPLE.exists() else ["every table"]
        if not stale:
            print(f"{EXAMPLE.name} is up to date.")
            return 0
        print(f"{EXAMPLE.name} is stale in {', '.join(stale)}.")
        if arguments:
            print("Remake it with `python -m tools.example`.")
            return 1
        if (size := fresh.stat().st_size) >= MAX_BYTES:
            sys.exit(f"The new one has {size:,} bytes, and must stay under {MAX_BYTES:,}.")
        EXAMPLE.write_bytes(fresh.read_bytes())
    print(f"Remade it: {size:,} bytes.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
