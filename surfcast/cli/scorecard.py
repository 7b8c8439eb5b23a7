"""A grade, written for a person."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING

import click

from surfcast.cli.tables import table_lines
from surfcast.cli.terminal import printable
from surfcast.contract import format_time

if TYPE_CHECKING:
    from surfcast.grading.results import Check, Conformance, FailedRun, Grade

_TRACEBACK_LINES = 15


def _wrapped(text: str, indent: str) -> str:
    width = min(100, shutil.get_terminal_size().columns)
    return textwrap.fill(printable(text), width, initial_indent=indent, subsequent_indent=indent)


def _print_checks(checks: Mapping[str, Check]) -> None:
    passed = [name for name, check in checks.items() if check.passed]
    click.secho(f"\nChecks: {len(passed)} of {len(checks)} passed", bold=True)
    for name, check in checks.items():
        verdict = click.style("pass", fg="green") if check.passed else click.style("FAIL", fg="red")
        click.echo(f"  {verdict}  {name}")
        if not check.passed:
            click.echo(_wrapped(check.detail, " " * 10))


def _print_channels(grade: Grade) -> None:
    runs = grade.runs
    causes = ", ".join(f"{count} {cause}" for cause, count in runs.outcomes.items())
    failed = f"{runs.failed} failed ({causes})" if runs.failed else "none failed"
    click.secho(f"\nMean absolute error over {runs.total} runs, {failed}", bold=True)
    columns = ("channel", "pairs", "program", "persistence", "passthrough", "skill", "weight")
    rows = [
        (
            f"{name} ({it.unit})",
            it.pairs,
            *(it.mae, it.persistence_mae, it.passthrough_mae, it.skill, it.effective_weight),
        )
        for name, it in grade.channels.items()
    ]
    for line in table_lines(columns, rows, decimals=3):
        click.echo(f"  {line}")


def print_conformance(result: Conformance) -> None:
    click.secho(printable(result.program), bold=True)
    click.echo(f"{result.isolation} isolation")
    _print_checks(result.checks)
    click.secho(f"\nSoftware {result.software:.3f}", bold=True)
    if not result.gate_open:
        click.echo("A grade would give no forecast skill until schema and horizon pass.")


def print_grade(grade: Grade) -> None:
    click.secho(f"{printable(grade.program)} on {grade.task or 'the chosen runs'}", bold=True)
    labels = f"{grade.data} data, {grade.guidance} guidance"
    click.echo(f"{labels}, rules {grade.rules}, {grade.isolation} isolation")
    click.echo(f"grade {grade.grade_id}")
    _print_checks(grade.checks)
    _print_channels(grade)
    gate = "" if grade.gate_open else "  (gated: schema and horizon must pass)"
    click.echo(f"\nSoftware        {grade.software:.3f}")
    click.echo(f"Forecast skill  {grade.forecast_skill:.3f}{gate}")
    click.echo(click.style(f"Reward          {grade.reward:.3f}", bold=True) + f"  ({labels})")
    if grade.guidance == "hindsight":
        click.echo("Hindsight guidance knows the future, so it flatters skill.")


def print_first_failure(failure: FailedRun | None) -> None:
    """Tell a person at the terminal, on standard error, why the first failed run failed."""
    if failure is None:
        return
    kind = "a check's run" if failure.is_probe else "the run"
    where = f"{failure.spot} at {format_time(failure.issue_time)}"
    click.echo(f"First failure: {kind} for {where}: {printable(failure.reason)}", err=True)
    for line in failure.stderr.splitlines()[-_TRACEBACK_LINES:]:
        click.echo(f"  | {printable(line)}", err=True)
