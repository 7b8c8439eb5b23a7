"""How programs are run does not move a grade, and no program stops one from finishing."""

from collections import Counter
from dataclasses import replace

import pytest

import surfcast
from surfcast import Limits, RunOptions
from tests.grading.test_tasks import add_month
from tests.submissions import honest

RUNS = {"spots": "pyramid-rock", "issue_times": ["2024-01-10T00:00Z", "2024-01-11T06:00Z"]}
BUOYS = "f'{args.input_dir}/buoys.parquet'"
# An import, the last buoy height read with that library, and an unseeded draw from 0 to 1.
LIBRARIES = {
    "numpy": ("numpy", "numpy.sum(read('buoys')['hs_m'].to_pylist()[-1:])", "numpy.random.rand()"),
    "pandas": (
        "pandas",
        f"pandas.read_parquet({BUOYS}).hs_m.tail(1).sum()",
        "pandas.Series(range(9999)).sample().item() / 9999",
    ),
    "pyarrow": (
        "pyarrow.compute",
        f"sum(pq.read_table({BUOYS})['hs_m'].to_pylist()[-1:])",
        "pyarrow.compute.random(1)[0].as_py()",
    ),
    "polars": (
        "polars",
        f"polars.read_parquet({BUOYS})['hs_m'].tail(1).sum()",
        "polars.Series(range(9999)).sample().item() / 9999",
    ),
}


@pytest.fixture
def grade(empty_db):
    add_month(empty_db, "01")

    def run(program, runs=RUNS, **options):
        result = surfcast.grade(program, db=empty_db, **runs, options=RunOptions(**options))
        return replace(result, grade_id="")

    return run


@pytest.mark.slow
def test_warm_and_cold_agree_and_both_catch_unseeded_randomness(grade, tmp_path):
    modules, heights, draws = (", ".join(parts) for parts in zip(*LIBRARIES.values(), strict=True))
    # Each library has an hour of its own. Its draw goes where the archive has no truth, so that
    # the rewards can still be equal.
    # A cold run takes a second to import them all, so that is left to the runs that can show a
    # difference: the backtest's, and the probes of an ordinary day, which have reports.
    program = honest(
        tmp_path / "p",
        lookup="heights = draws = []\n"
        "if len(read('surf_reports')) or str(args.issue_time).startswith('2024-01-1'):\n"
        f"    import {modules}; heights, draws = [{heights}], [{draws}]",
        finish="for hour, height, draw in zip(hours, heights, draws):\n"
        "    hour['hs_m'] = float(height); hour['hawaiian_ft'] += draw / 10",
    )
    warm = grade(program)
    assert [name for name, check in warm.checks.items() if not check.passed] == ["determinism"]
    assert f"differs in {len(LIBRARIES)} hours" in warm.checks["determinism"].detail
    assert warm.runs.failed == 0
    assert grade(program, cold=True) == warm


@pytest.mark.ray
def test_ray_gives_the_local_grade(grade, tmp_path, monkeypatch):
    pytest.importorskip("ray")
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    program = honest(tmp_path / "p")
    assert grade(program, executor="ray") == grade(program)


MISDEEDS = [
    ("while True: pass", "timeout"),
    ("hog = [bytearray(b'x') * 2**24 for _ in range(60)]", "memory"),
    ("while True: print('x' * 9999)", "output"),
    ("import os; open(os.environ['TMPDIR'] + '/f', 'wb').write(bytes(2**27))", "scratch"),
    ("import os; os.abort()", "crash"),
    ("hours[0]['hs_m'] = float('nan')", "invalid_output"),
    ("print('[' * 10**6); sys.exit()", "invalid_output"),
]


@pytest.mark.slow
def test_a_run_that_misbehaves_fails_alone_with_a_named_outcome(grade, empty_db, tmp_path):
    # One misdeed a day, and then a day with none.
    days = [f"2024-01-{10 + number}T00:00" for number in range(len(MISDEEDS) + 1)]
    finish = "\n".join(
        f"if args.issue_time.isoformat().startswith({day!r}):\n    {misdeed}"
        for day, (misdeed, _) in zip(days, MISDEEDS, strict=False)
    )
    runs = RUNS | {"issue_times": [f"{day}Z" for day in days]}
    limits = Limits(run_seconds=4, memory_bytes=600 * 2**20)
    result = grade(honest(tmp_path / "p", finish=finish), runs, limits=limits)
    outcomes = [outcome for _, outcome in MISDEEDS]
    assert (result.software, result.runs.total) == (1, len(days))
    assert result.runs.outcomes == Counter(outcomes)
    by_day = """
        select if(failed and outcome = 'ok', 'invalid_output', outcome)
        from grade_runs join grade_verdicts using (grade_id, run_id)
        where probe is null order by issue_time
    """
    assert surfcast.query(by_day, db=empty_db).rows == list(zip([*outcomes, "ok"]))
