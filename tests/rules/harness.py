"""Runs the cases in cases/*.toml: given rows in, expected rows out.

A time is written as an offset from the issue time, such as `+1:30` or `-336:00:01`. Unless a case
gives its own, there is one run, at the spot `reef` (buoy B, wind W, point P, facing north).
"""

import csv
import re
import tomllib
from datetime import datetime, timedelta
from pathlib import Path

import duckdb
import pytest

from surfcast.archive.connect import literal
from surfcast.archive.install import install
from surfcast.archive.installer.in_memory import empty_archive
from surfcast.archive.records import STAGES
from tests.support import utc

ISSUE_TIME = utc("2024-06-15T00:00")
CASES = {
    f"{path.stem}: {case['name']}": case
    for path in sorted(Path(__file__).with_name("cases").glob("*.toml"))
    for case in tomllib.loads(path.read_text())["case"]
}

_SPOT = "spot, shore_normal_deg, buoy_id, wind_station_id, guidance_point_id"
_USUAL_ROWS = {
    "spots": f"{_SPOT}\nreef, 0, B, W, P\ncove, 180, B, X, Q\npoint, 90, C, X, Q",
    "grade_runs": "run_id\n1",
}
_USUAL_VALUES = {
    "grade_id": "g",
    "run_id": "1",
    "spot": "reef",
    "point_id": "P",
    "issue_time": "+0:00",
    "guidance_kind": "hindsight",
    "outcome": "ok",
}
_USUAL_STATIONS = {"buoys": "B", "winds": "W", "tides": "T"}


def rules_database():
    """An empty in-memory archive with the packaged views and macros."""
    connection = empty_archive()
    install(connection, with_catalog=False)
    # As in a grade, so that a case binds only the stage that it is about.
    for stage in STAGES:
        query = f"select sql from duckdb_tables() where table_name = 'grade_{stage}'"
        [(statement,)] = connection.execute(query).fetchall()
        connection.execute(statement.replace("CREATE TABLE", "create temp table"))
    return connection


def _cells(text):
    lines = [line.strip() for line in text.strip().splitlines()]
    rows = csv.reader((line for line in lines if not line.startswith("#")), skipinitialspace=True)
    return [[_value(cell.strip()) for cell in row] for row in rows]


def _value(cell):
    if offset := re.fullmatch(r"([+-])(\d+):(\d\d)(?::(\d\d))?", cell):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3]), seconds=int(offset[4] or 0))
        return ISSUE_TIME + span if offset[1] == "+" else ISSUE_TIME - span
    return cell or None


def _insert(connection, table, text):
    if text.split()[0] in ("select", "from"):
        connection.execute(f"insert into {table} by name {text}")
        return
    header, *rows = _cells(text)
    columns = connection.execute(f'select name, "notnull" from pragma_table_info({table!r})')
    usual = _USUAL_VALUES | {"station_id": _USUAL_STATIONS.get(table)}
    missing = [name for name, required in columns.fetchall() if required and name not in header]
    values = []
    for cells in rows:
        row = dict(zip(header, cells, strict=True))
        filled = [
            row["observed_at"] if name == "available_at" else _value(usual.get(name, "0"))
            for name in missing
        ]
        values.append(
            ", ".join("null" if cell is None else literal(cell) for cell in cells + filled)
        )
    connection.execute(
        f"insert into {table} ({', '.join(header + missing)}) values ({'), ('.join(values)})"
    )


def _like(expected, actual):
    """An expected cell in the type of the actual one."""
    if expected is None or actual is None or isinstance(actual, str | datetime):
        return expected
    if isinstance(actual, bool):
        return {"true": True, "false": False}[expected]
    decimals = len(expected.removesuffix("...").partition(".")[2])
    tolerance = 0.5 * 10**-decimals if expected.endswith("...") else 1e-9
    return pytest.approx(float(expected.removesuffix("...")), abs=tolerance)


def run_case(connection, case):
    """A number that ends in `...` is rounded. `given` may also hold a query in place of rows."""
    connection.begin()
    try:
        for table, text in (_USUAL_ROWS | case.get("given", {})).items():
            _insert(connection, table, text)
        query = case["query"].replace("$issue", f"timestamptz '{ISSUE_TIME}'")
        if "error" in case:
            with pytest.raises(duckdb.Error, match=case["error"]):
                connection.execute(query).fetchall()
            return
        actual = connection.execute(query).fetchall()
        expected = _cells(case["expect"])
        difference = f"The query {query}\ngave {actual}\nbut the case expects {expected}"
        assert len(actual) == len(expected), difference
        for got, wanted in zip(actual, expected, strict=True):
            cells = [_like(*each) for each in zip(wanted, got, strict=True)]
            assert list(got) == cells, difference
    finally:
        connection.rollback()
