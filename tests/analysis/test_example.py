"""The example archive, and the real shells that $SURFCAST_DUCKDB_SHELLS lists, like $PATH."""

import json
import os
import shutil
import subprocess
import tempfile
from itertools import cycle
from unittest import mock

import duckdb
import pytest

from surfcast.archive.installer.create import create_packaged_sql
from surfcast.archive.installer.in_memory import empty_archive
from surfcast.archive.resources import packaged_files
from surfcast.archive.state import _CREATE_LEDGER
from surfcast.forecasters.built_ins import BUILT_INS
from surfcast.rules import fixture
from surfcast.rules.view_outputs import snapshot_queries, views_into_tables
from tests.analysis.test_views import COOKBOOK
from tools import example

SHELLS = list(filter(None, os.environ.get("SURFCAST_DUCKDB_SHELLS", "").split(os.pathsep)))
needs_shells = pytest.mark.skipif(not SHELLS, reason="set SURFCAST_DUCKDB_SHELLS")


def test_the_example_is_small_synthetic_and_has_every_built_in():
    assert example.EXAMPLE.stat().st_size < 5_000_000
    with duckdb.connect(example.EXAMPLE, read_only=True) as connection:
        graded = connection.sql("select distinct program, data_kind from grades").fetchall()
    assert set(graded) == {(name, "synthetic") for name in BUILT_INS}


@pytest.mark.slow
def test_staleness_ignores_ids_and_timings_but_not_results(tmp_path):
    def stale_after(statement):
        copy = shutil.copy(example.EXAMPLE, tmp_path / "copy.duckdb")
        with duckdb.connect(copy) as connection:
            connection.execute(statement)
        return example.stale_tables(example.EXAMPLE, copy)

    assert stale_after(
        "update grade_runs set seconds = 9; update archive_info set archive_id = '', "
        "sql_fingerprint = ''; update grade_records set reward = reward + 0.001"
    ) == ["main.archive_info", "main.grade_records"]


@pytest.mark.slow
def test_the_example_is_not_stale():
    assert example.main(["--check"]) == 0


def in_shell(shell, arguments, script, zone):
    """The rows that a script prints. In an empty home there is no extension to load."""
    with tempfile.TemporaryDirectory() as home:
        result = subprocess.run(
            [shell, "-bail", "-jsonlines", *arguments],
            input="set autoinstall_known_extensions = false;" + script,
            env=os.environ | {"TZ": zone, "HOME": home},
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]


def digests(connection, queries):
    """A script that gives each query's count and a hash of its rows, whatever the time zone."""
    # Versions of round() break ties differently, so numbers are cut where no decimal falls.
    statements = []
    for name, query in queries.items():
        forms = {
            "TIMESTAMP WITH TIME ZONE": "epoch_us({})",
            "DOUBLE": "floor({} * 1e5 + 1 / pi())",
        }
        cells = ", ".join(
            forms.get(kind, "{}").format(f'"{column}"') + "::varchar"
            for column, kind, *_ in connection.sql(f"describe {query}").fetchall()
        )
        statements.append(
            f"select '{name}' as name, count(*) as rows, md5(string_agg(line, ' ' order by line)) "
            f"as digest from (select concat_ws('|', {cells}) as line from ({query}));"
        )
    return statements


def here(connection, statements):
    rows = (connection.sql(statement).fetchall()[0] for statement in statements)
    return [dict(zip(("name", "rows", "digest"), row, strict=True)) for row in rows]


@pytest.mark.slow
@needs_shells
def test_the_examples_views_give_the_same_rows_in_each_shell(tmp_path):
    with duckdb.connect(shutil.copy(example.EXAMPLE, tmp_path / "copy.duckdb")) as connection:
        [(a, b)] = connection.sql(
            "select min(grade_id), max(grade_id) from grades where rules = 'v1'"
        ).fetchall()
        queries = snapshot_queries(connection)
        queries = {n: q.replace("keen-v1", b).replace("rough-v1", a) for n, q in queries.items()}
        # Here the views are worked out one by one, and in the shells each is planned whole.
        connection.begin()
        connection.execute(";".join(views_into_tables(connection).values()))
        statements = digests(connection, queries)
        expected = here(connection, statements)
    arguments = ["-readonly", example.EXAMPLE]
    for shell, zone in zip(SHELLS, cycle(["Asia/Kathmandu", "Pacific/Honolulu"])):
        assert in_shell(shell, arguments, "".join(statements), zone) == expected, shell
        assert in_shell(shell, arguments, "".join(COOKBOOK.values()), "UTC")


@pytest.mark.slow
@needs_shells
def test_the_sql_files_give_the_same_rows_in_each_shell():
    """The fixture leaves no view empty, as the example does those of the cyclone desk."""
    with fixture.open_fixture(files=fixture.every_file())[0] as connection:
        queries, as_tables = snapshot_queries(connection), views_into_tables(connection)
        connection.execute(";".join(as_tables.values()))
        statements = digests(connection, queries)
        expected = here(connection, statements)
    # The surf rules have rows in the example, on which each of them is planned whole.
    rules_as_tables = [sql for view, sql in as_tables.items() if view.startswith("rules_")]
    recorder = mock.Mock(wraps=empty_archive())
    create_packaged_sql(recorder)
    fixture.add_rows(recorder, fixture.every_file())
    install = [call.args[0] for call in recorder.execute.call_args_list]
    install = [text for text in install if not text.lstrip().startswith("select")]
    tables = [_CREATE_LEDGER, *packaged_files("migrations").values()]
    script = ";\n".join([*tables, *install, *rules_as_tables, *statements])
    for shell in SHELLS:
        found = in_shell(shell, [], script, "America/Los_Angeles")
        assert [row for row, ours in zip(found, expected, strict=True) if row != ours] == [], shell
