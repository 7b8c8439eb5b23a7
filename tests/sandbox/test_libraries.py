import subprocess
import sys
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from surfcast.errors import InputError
from surfcast.sandbox import RunOptions
from surfcast.sandbox.template import mentioned_libraries

# Each prints the mean height at "a", and the Honolulu hour of 18:00 UTC.
PROGRAMS = {
    "numpy": """
        import numpy as np
        print(np.linalg.solve(np.eye(2) * 2, [4, 0])[0], int(np.fft.fft(np.ones(8))[0].real))
    """,
    "pandas": """
        import sys, tempfile, pandas as pd
        frame = pd.read_parquet(sys.argv[1] + "/table.parquet")
        frame.to_parquet(copy := tempfile.mktemp())
        rows = pd.read_parquet(copy).query("id == 'a'")
        repr(rows.describe())
        print(rows.hs_m.mean(), rows.time.dt.tz_convert("Pacific/Honolulu").iloc[0].hour)
    """,
    "pyarrow": """
        import sys, pyarrow.compute as pc, pyarrow.dataset as ds, pyarrow.parquet as pq
        pq.read_table(sys.argv[1] + "/table.parquet", memory_map=True).to_pylist()
        rows = ds.dataset(sys.argv[1] + "/table.parquet").to_table(filter=ds.field("id") == "a")
        local = rows["time"].cast(pc.assume_timezone(rows["time"].cast("timestamp[us]"),
                                                     "Pacific/Honolulu").type)
        print(pc.mean(rows["hs_m"]), pc.hour(local)[0])
    """,
    "polars": """
        import os, sys, polars as pl
        pl.read_parquet(sys.argv[1] + "/table.parquet").to_pandas()
        rows = pl.scan_parquet(sys.argv[1] + "/*.parquet").filter(pl.col("id") == "a")
        rows.sink_parquet(copy := os.environ["TMPDIR"] + "/copy.parquet")
        hour = pl.col("time").dt.convert_time_zone("Pacific/Honolulu").dt.hour().first()
        print(*pl.scan_parquet(copy).select(pl.col("hs_m").mean(), hour).collect().row(0))
    """,
}

RANDOM = """
    import random, secrets, numpy as np, pandas as pd, polars as pl, pyarrow.compute as pc
    print(random.random(), secrets.token_hex(), np.random.rand(), np.random.default_rng().random())
    print(pc.random(1)[0], *(hash(tuple(shuffled)) for shuffled in (
        pd.Series(range(50)).sample(50), pl.Series(range(50)).shuffle())))
"""


@pytest.fixture(scope="module")
def cold():
    with RunOptions(cold=True).open() as executor:
        yield executor


@pytest.fixture(scope="module")
def cold_audit(without_the_kernel):
    with without_the_kernel():
        executor = RunOptions(cold=True, require_isolation=False).open()
    with executor:
        yield executor


@pytest.mark.parametrize("library", PROGRAMS)
@pytest.mark.parametrize(
    "kind", ["warm", "cold", pytest.param("cold_audit", marks=pytest.mark.slow)]
)
def test_each_allowed_library_works(request, run, inputs, kind, library):
    times = [datetime(2025, 1, 15, 18, tzinfo=UTC)] * 3
    table = pa.table({"id": ["a", "a", "b"], "hs_m": [1.0, 3.0, 9.0], "time": times})
    pq.write_table(table, inputs / "table.parquet")
    result = run(request.getfixturevalue(kind), PROGRAMS[library])
    assert (result.stderr_tail, result.stdout, result.outcome) == ("", b"2.0 8\n", "ok")
    assert not result.tried_socket


def test_forks_share_no_random_state(warm, run_all):
    first, second = (result.stdout.split() for result in run_all(warm, RANDOM, range(2)))
    assert len(first) == 7
    assert not set(first) & set(second)


@pytest.mark.parametrize(
    "read",
    [
        "import pyarrow as pa; print(pa.OSFile(path).read())",
        "import polars as pl; print(pl.scan_csv(path, has_header=False).collect())",
    ],
)
def test_a_library_cannot_read_for_the_program(warm, run, tmp_path, inputs, read):
    if warm.isolation != "kernel":
        pytest.skip("needs kernel isolation")
    source = f"import sys; path = sys.argv[2]; {read}"
    (tmp_path / "truth.csv").write_text("truth")
    assert b"given" in run(warm, source, inputs / "given.txt").stdout
    refused = run(warm, source, tmp_path / "truth.csv")
    error = "No such file" if warm.is_jailed else "Permission denied"
    assert (refused.stdout, error in refused.stderr_tail) == (b"", True)


@pytest.mark.parametrize("name", ["duckdb", "surfcast", "pytest"])
def test_another_library_is_refused_with_the_list(warm, run, name):
    assert run(warm, f"import {name}").stderr_tail.splitlines()[-1] == (
        f"ModuleNotFoundError: No module named '{name}'. A forecast program may import its own "
        "files, the standard library and numpy, pandas, pyarrow, polars. "
        "The grader's --allow-library NAME adds another."
    )


def test_an_operator_adds_a_library_with_what_it_requires(open_bare, run):
    with open_bare(libraries=["jinja2"]) as executor:
        result = run(executor, "import jinja2; print(jinja2.Template('{{ 1 + 1 }}').render())")
    assert result.stdout == b"2\n"


@pytest.mark.parametrize("name", ["not-installed", "surfcast", ""])
def test_a_library_that_cannot_be_added(name):
    with pytest.raises(InputError, match=r"not installed|SurfCast itself"):
        RunOptions(libraries=[name]).open()


def test_only_imported_libraries_are_preloaded(write_program):
    folder = write_program("import os, numpy as np\n# not polars", helper="from pandas import NA")
    assert mentioned_libraries([folder]) == ("numpy", "pandas")


def test_importing_the_sandbox_imports_no_heavy_library():
    heavy = {"duckdb", "numpy", "pyarrow", "ray", "sqlglot"}
    source = f"import sys, surfcast.sandbox.local; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", source]) == b"set()\n"


def test_a_saved_model_warms_the_libraries_that_it_may_need(write_program):
    assert mentioned_libraries([write_program("import joblib")]) == ("sklearn", "lightgbm")
    assert mentioned_libraries([write_program("from scipy import stats")]) == ("scipy",)


# Two clumps, at 0 and at 10, whose answers are 1 and 5.
LEARNERS = """
    import sys
    print("sklearn.neighbors" in sys.modules, "scipy.stats" in sys.modules,
          "lightgbm" in sys.modules)
    import numpy as np, scipy.stats, lightgbm
    from sklearn.cluster import KMeans
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.neighbors import KNeighborsRegressor
    x, y = np.repeat([0.0, 10.0], 50)[:, None] * np.ones(20), np.repeat([1.0, 5.0], 50)
    for model in (KNeighborsRegressor(), RandomForestRegressor(4, n_jobs=2),
                  lightgbm.LGBMRegressor(learning_rate=1, n_estimators=3, verbose=-1)):
        print(*model.fit(x, y).predict(x[[0, -1]]).round(3))
    print(*KMeans(2, init=x[[0, -1]], n_init=1).fit(x).predict(x[[0, -1]]))
    print(scipy.stats.norm.rvs(), RandomForestRegressor(1).fit(x, y).estimators_[0].random_state)
"""


@pytest.mark.slow
def test_learners_are_warm_and_give_what_they_give_cold(run_all):
    with RunOptions(libraries=["scikit-learn", "lightgbm"]).open() as executor:
        warm = run_all(executor, LEARNERS, range(2))
        # A helper that is named like a standard module makes a run cold.
        cold = run_all(executor, LEARNERS, [""], antigravity="")
    assert [result.stderr_tail for result in warm + cold] == [""] * 3
    printed = [result.stdout.decode().splitlines() for result in warm + cold]
    assert [lines[0] for lines in printed] == [*["True True True"] * 2, "False False False"]
    assert [lines[1:-1] for lines in printed] == [[*["1.0 5.0"] * 3, "0 1"]] * 3
    assert len({number for lines in printed for number in lines[-1].split()}) == 6


def test_an_allowed_duckdb_reads_the_inputs(open_bare, run, inputs):
    pq.write_table(pa.table({"hs_m": [1.0, 3.0]}), inputs / "table.parquet")
    source = """
        import duckdb, sys
        print(duckdb.read_parquet(sys.argv[1] + "/table.parquet").avg("hs_m").fetchall())
    """
    with open_bare(libraries=["duckdb"]) as executor:
        result = run(executor, source)
    assert (result.stderr_tail, result.stdout) == ("", b"[(2.0,)]\n")
