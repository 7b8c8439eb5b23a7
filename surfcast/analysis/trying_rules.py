"""A trial grade under new rules, since SQL that binds can still fail on rows or give no reward."""

import math
import tempfile
from pathlib import Path

import duckdb

from surfcast.analysis.fixture import open_fixture, read_additions
from surfcast.analysis.rescoring import Origin, score_again
from surfcast.archive import Connection
from surfcast.archive.connect import first_line
from surfcast.archive.rules import Rules
from surfcast.conformance import read_coast
from surfcast.errors import GraderError, SurfCastError, UnfitRulesError

_ORIGIN = Origin("trial", "", None, "forecast", "kernel", rescored_from="rough-v1")


def _grade(fixture: Connection, record: Path, rules: Rules) -> None:
    read_coast(fixture, rules.version)
    try:
        grade = score_again(fixture, record, _ORIGIN, rules)
    except ValueError:
        raise GraderError("it did not get exactly one reward") from None
    figures = (grade.reward, grade.software, grade.forecast_skill, grade.gate_open)
    if not all(it is not None and math.isfinite(it) for it in figures):
        raise GraderError(f"the reward is {grade.reward}. Look at the weights")
    for table in ("grade_verdicts", "grade_checks", "grade_pairs", "grade_channels"):
        # The stored tables refuse a null where a figure is needed.
        fixture.execute(f"insert into memory.main.{table} by name from temp.main.{table}")
    unlisted = f"from {rules.view('findings')} anti join {rules.view('expectations')}"
    for (check,) in fixture.execute(f"select check_name {unlisted} using (check_name)").fetchall():
        raise GraderError(f"the check {check} has no row in expectations.sql")


def try_on_fixture(connection: Connection, rules: Rules) -> None:
    """Raise UnfitRulesError unless these rules of the archive's can grade the fixture."""
    additions = read_additions(connection)
    try:
        with open_fixture(additions)[0] as fixture, tempfile.TemporaryDirectory() as work:
            _grade(fixture, Path(work, "record"), rules)
    except (duckdb.Error, SurfCastError) as error:
        raise UnfitRulesError(rules.version, f"In a trial grade, {first_line(error)}") from error
