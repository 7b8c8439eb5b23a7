"""A warm run and a cold one agree on whether a program works."""

import pytest

from surfcast.sandbox import local


@pytest.fixture
def starts(monkeypatch):
    """For each process that was started, whether it was cold."""
    orders, supervise = [], local.supervise

    def noting(template, order, *rest):
        orders.append(order["cold"])
        return supervise(template, order, *rest)

    monkeypatch.setattr(local, "supervise", noting)
    return orders


@pytest.mark.parametrize(
    "source",
    [
        "import pyarrow; pyarrow.parquet.read_table",
        "import pyarrow as pa; getattr(pa, 'compute')",
        "import pyarrow\ndef never(): import pyarrow.parquet\npyarrow.parquet",
        "import helper",
    ],
)
def test_a_submodule_that_was_never_imported_is_not_there(warm, run, source):
    result = run(warm, source, helper="import pyarrow; pyarrow.dataset")
    assert result.detail == "exited 1"
    assert "AttributeError: module 'pyarrow' has no attribute" in result.stderr_tail


@pytest.mark.parametrize(
    "source",
    [
        "import pyarrow.parquet; pyarrow.parquet.read_table",
        "import pyarrow.compute as pc; pc.equal([1], [1])",
        "from pyarrow import parquet, dataset",
        "import helper, pyarrow; pyarrow.parquet",
        "import numpy as np; np.random.default_rng(0), np.linalg.norm([1]), np.ma.masked",
        "import pandas as pd; pd.api.types, pd.errors, pd.tseries.offsets.Hour(), pd.io.json",
        "import json, os; json.decoder, os.path",
    ],
)
def test_a_sound_program_stays_warm(warm, run, starts, source):
    assert run(warm, source, helper="import pyarrow.parquet").outcome == "ok"
    assert starts == [False]


def test_a_program_that_relies_on_a_librarys_import_works_as_it_does_cold(warm, run_all, starts):
    results = run_all(warm, "import pandas, pyarrow; print(pyarrow.compute.__name__)", range(2))
    assert [result.stdout for result in results] == [b"pyarrow.compute\n"] * 2
    assert starts == [False, True, True]
