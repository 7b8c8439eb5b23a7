import pytest

from surfcast import contract
from tests.rules.harness import CASES, rules_database, run_case


@pytest.fixture(scope="module")
def rules():
    with rules_database() as connection:
        yield connection


@pytest.mark.parametrize("name", CASES)
def test_case(rules, name):
    """A case named "channels: ..." is in tests/rules/cases/channels.toml."""
    # Kathmandu is 5:45 from UTC, so rounding or stepping in local time would show.
    rules.execute("set TimeZone = 'Asia/Kathmandu'")
    run_case(rules, CASES[name])


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Honolulu", "America/Los_Angeles"])
def test_the_cut_and_the_truth_ignore_the_readers_time_zone(rules, zone):
    rules.execute(f"set TimeZone = '{zone}'")
    for name in ("inputs: the cut is strict", "truth: a report belongs to its nearest hour"):
        run_case(rules, CASES[name])


def test_python_names_the_same_window_and_fields_as_the_rules(rules):
    window = rules.execute("select rules_v1.history_hours(), rules_v1.horizon_hours()").fetchone()
    assert window == (contract.HISTORY_HOURS, contract.HORIZON_HOURS)
    fields = rules.execute(
        "select list(field order by field) from rules_v1.valid_ranges"
    ).fetchone()[0]
    assert fields == sorted(contract.FORECAST_FIELDS)
