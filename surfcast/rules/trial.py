"""A trial grade under new rules, since SQL that binds can still fail on rows or give no reward."""

import math
from collections.abc import Mapping
from pathlib import Path

import duckdb

from surfcast.archive import Connection
from surfcast.archive.connect import first_line
from surfcast.archive.installer.create import create_own_versions
from surfcast.archive.installer.own_rules import keep_files, own_versions
from surfcast.archive.rules import Rules, read_rules
from surfcast.errors import GraderError, SurfCastError, UnfitRulesError
from surfcast.folders import private_folder
from surfcast.grading.probes import read_coast
from surfcast.grading.scoring import Provenance, score_again
from surfcast.rules.fixture import RUNS, Additions, add_rows, archive_with

_PROVENANCE = Provenance("trial", "", None, "forecast", "kernel", rescored_from="rough-v1")


def _grade(fixture: Connection, record: Path, rules: Rules) -> None:
    read_coast(fixture, rules.version)
    try:
        grade = score_again(fixture, record, _PROVENANCE, rules)
    except ValueError:
        raise GraderError("it did not get exactly one reward") from None
    figures = (grade.reward, grade.software, grade.forecast_skill, grade.gate_open)
    if not all(figure is not None and math.isfinite(figure) for figure in figures):
        raise GraderError(f"the reward is {grade.reward}. Look at the weights")
    for table in ("grade_verdicts", "grade_checks", "grade_pairs", "grade_channels"):
        # The stored tables refuse a null where a figure is needed.
        fixture.execute(f"insert into memory.main.{table} by name from temp.main.{table}")
    unlisted = f"from {rules.view('findings')} anti join {rules.view('expectations')}"
    for (check,) in fixture.execute(f"select check_name {unlisted} using (check_name)").fetchall():
        raise GraderError(f"the check {check} has no row in expectations.sql")


def try_on_fixture(additions: Additions, name: str, parent: str, files: Mapping[str, str]) -> None:
    """Raise UnfitRulesError unless new rules install beside these additions and grade the fixture.

    It needs no archive, and so holds no lock.
    """
    with archive_with(additions) as fixture, private_folder() as work:
        keep_files(fixture, name, parent, files)
        create_own_versions(fixture, own_versions(fixture))
        try:
            add_rows(fixture, [RUNS])
            _grade(fixture, work / "record", read_rules(fixture, name))
        except (duckdb.Error, SurfCastError) as error:
            raise UnfitRulesError(name, f"In a trial grade, {first_line(error)}") from error
