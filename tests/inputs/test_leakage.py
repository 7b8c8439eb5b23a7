from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surfcast import LeakageError
from surfcast.inputs import assert_no_leakage, read_inputs, write_folder
from surfcast.schemas import INPUT_SCHEMAS
from tests.rules.harness import rules_database
from tests.support import utc

ISSUE_TIME = utc("2024-06-15T00:00")
SECOND, HOUR = timedelta(seconds=1), timedelta(hours=1)


def folder_with(folder, name, **row):
    for table, schema in INPUT_SCHEMAS.items():
        rows = pa.Table.from_pylist([row] if table == name else [], schema)
        pq.write_table(rows, folder / f"{table}.parquet")
    return folder


@pytest.mark.parametrize("name", ["buoys", "winds", "surf_reports"])
@pytest.mark.parametrize(
    ("observed", "available", "message"),
    [
        (0 * HOUR, -HOUR, "observed at or after"),
        (-HOUR, 0 * HOUR, "available at or after"),
        (-336 * HOUR - SECOND, -HOUR, "too long before"),
    ],
)
def test_an_observation_outside_the_cut_is_caught(tmp_path, name, observed, available, message):
    folder_with(
        tmp_path, name, observed_at=ISSUE_TIME + observed, available_at=ISSUE_TIME + available
    )
    with pytest.raises(LeakageError, match=f"{name}.parquet has 1 rows .*{message}"):
        assert_no_leakage(tmp_path, ISSUE_TIME)


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("guidance", {"available_at": ISSUE_TIME, "valid_at": ISSUE_TIME}, "available at or after"),
        ("guidance", {"valid_at": ISSUE_TIME + 121 * HOUR}, "beyond the horizon"),
        ("buoys", {"observed_at": ISSUE_TIME - HOUR}, "rows with no available_at"),
    ],
)
def test_other_leaks_are_caught(tmp_path, name, row, message):
    with pytest.raises(LeakageError, match=message):
        assert_no_leakage(folder_with(tmp_path, name, **row), ISSUE_TIME)


def test_the_edges_of_the_cut_pass_and_a_stray_file_or_column_does_not(tmp_path):
    edges = {"observed_at": ISSUE_TIME - 336 * HOUR, "available_at": ISSUE_TIME - SECOND}
    assert_no_leakage(str(folder_with(tmp_path, "buoys", **edges)), "2024-06-14T14:00-10:00")
    pq.write_table(pa.table({"next_hs_m": [2.0]}), tmp_path / "spots.parquet")
    with pytest.raises(LeakageError, match="next_hs_m"):
        assert_no_leakage(tmp_path, ISSUE_TIME)
    (tmp_path / "truth.csv").touch()
    with pytest.raises(LeakageError, match=r"truth\.csv"):
        assert_no_leakage(tmp_path, ISSUE_TIME)


@pytest.fixture(scope="module")
def files_given(tmp_path_factory):
    """The bytes of the input folder, once some SQL has changed three days of observations."""
    connection = rules_database()
    for table, site in (("buoys", "'B'"), ("winds", "'W'"), ("surf_reports", "'reef'")):
        # Steady values, so that a flag that looked ahead would move; and some that arrive late.
        connection.execute(f"""
            insert into {table} select {site},
                timestamptz '{ISSUE_TIME}' + to_minutes(30 * step) as observed_at,
                observed_at + to_minutes(if(step % 7 = 0, 900, 30)),
                2, 3 + (step > -20)::int, {"300," if table == "buoys" else ""} 'test'
            from generate_series(-96, 48) as steps (step)
        """)

    def files(change):
        folder = tmp_path_factory.mktemp("inputs")
        connection.begin()
        connection.execute(change)
        # A later issue time in the same grade sees the changed rows, and must not pass them back.
        inputs = read_inputs(connection, [ISSUE_TIME, ISSUE_TIME + 24 * HOUR], "hindsight")
        connection.rollback()
        write_folder(folder, inputs[ISSUE_TIME], ISSUE_TIME)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    return files, files("select 1")


@pytest.mark.slow
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    column=st.sampled_from(
        ["buoys.hs_m", "buoys.tp_s", "buoys.dir_deg", "winds.speed_ms", "surf_reports.high_ft"]
    ),
    value=st.one_of(st.none(), st.sampled_from([0, 2, 3, 999]), st.floats(-10, 400)),
    every=st.integers(1, 5),
)
def test_nothing_from_the_issue_time_on_can_change_the_folder(files_given, column, value, every):
    files, untouched = files_given
    table, name = column.split(".")
    change = f"delete from {table}" if value is None else f"update {table} set {name} = {value}"
    unseen = f"greatest(observed_at, available_at) >= timestamptz '{ISSUE_TIME}'"
    assert (
        files(f"{change} where {unseen} and epoch(observed_at) / 1800 % {every} = 0") == untouched
    )


@pytest.mark.slow
def test_a_visible_observation_does_change_it(files_given):
    files, untouched = files_given
    assert (
        files(f"update buoys set hs_m = 5 where observed_at = '{ISSUE_TIME - HOUR}'") != untouched
    )
