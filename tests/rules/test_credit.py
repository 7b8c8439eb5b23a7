"""Properties of the v3 reward, over thousands of random grades."""

import numpy as np
import pyarrow as pa
import pytest

from tests.rules.harness import rules_database

GRADES = 2000
BASELINES = ("persistence", "passthrough", "climatology", "recent", "corrected")


def rewards(connection, pairs, passed, failed_runs):
    """Of grades numbered from 0, from one pair a channel, their checks and their failed runs."""
    connection.register("pairs", pa.table(pairs))
    connection.register("grades", pa.table({"passed": list(passed), "failed_runs": failed_runs}))
    connection.execute("""
        begin;
        create temp table numbered as
        select (row_number() over () - 1)::text as grade_id, * from grades;
        create or replace temp table grade_pairs as from pairs;
        create temp table grade_runs as
        select grade_id, run_id, '' as spot, null as probe, 'ok' as outcome, false as tried_socket,
                'forecast' as guidance_kind
        from numbered, range(10) as runs (run_id);
        insert into grade_verdicts by name
        select grade_id, run_id, true as gave_forecast, run_id < failed_runs as failed
        from grade_runs join numbered using (grade_id);
        insert into grade_checks
        select grade_id, check_name, passed[position], '' from numbered, rules_v3.expectations;
        insert into grade_channels by name from rules_v3.channels
    """)
    found = connection.execute(
        "select reward from rules_v3.reward order by grade_id::int"
    ).fetchall()
    connection.rollback()
    return np.array(found).ravel()


@pytest.mark.slow
def test_a_smaller_error_never_pays_less_and_a_closed_gate_never_more():
    rng = np.random.default_rng(0)
    size = 5 * GRADES

    def errors():
        # Over six orders of magnitude, and sometimes none at all.
        return 10 ** rng.uniform(-3, 3, size) * (rng.random(size) > 0.02)

    pairs = {
        "grade_id": np.repeat(np.arange(GRADES), 5).astype(str),
        "channel": ["surf", "hs", "tp", "dir", "rating"] * GRADES,
        "error": errors(),
    } | {f"{name}_error": errors() for name in BASELINES}
    passed = rng.random((GRADES, 14)) < 0.7
    passed[:, 1:3] = True
    none_failed = np.zeros(GRADES, int)
    with rules_database() as connection:
        usual = rewards(connection, pairs, passed, none_failed)
        smaller = pairs | {"error": pairs["error"] * np.minimum(1, rng.uniform(0, 2, size))}
        better = rewards(connection, smaller, passed, none_failed)
        assert (better >= usual).all() and (better > usual).mean() > 0.9

        assert (rewards(connection, pairs, passed, none_failed + 2) < usual).all()
        passed[:, 1] = False
        assert (rewards(connection, pairs, passed, none_failed) < usual).all()
    assert len(usual) == GRADES and 0 < usual.min() < usual.max() <= 1
