"""A grade, written for a person."""

from __future__ import annotations

import re
import shutil
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from surfcast.console.tables import table_lines
from surfcast.contract import format_time
from surfcast.text import guidance_in_words, printable

if TYPE_CHECKING:
    from surfcast.grading.results import Channel, Check, Conformance, FailedRun, Grade, Score

HINDSIGHT_NOTE = "Hindsight guidance knows the future, so it flatters skill."
LEAK_NOTE = "Look for a leak or memorised observations."
IN_SAMPLE_NOTE = (
    "In-sample: this built-in program was fitted on the data of these dates, so skill is flattered."
)
TABLE_NOTE = "Not checked for leakage: no program ran, so there is no software score or reward."
TOO_FEW_BLOCKS_NOTE = "An interval needs issue times in at least five blocks of ten days."

seed_option = click.option(
    "--seed", default=0, show_default=True, help="Seed the resampling that gives the intervals."
)

_TRACEBACK_LINES = 15
# How the rules say, in a check's detail, that a run gave nothing to judge, and why.
_NO_FORECAST = re.compile(r"Got no (?:valid )?forecast \((.*)\)\. Expected ")
_ISOLATIONS = {"kernel": "confined by the kernel", "audit": "not confined by the kernel"}
# What failed runs did, by their cause in `Runs.outcomes`.
_CAUSES = {
    "exit": "exited with an error",
    "crash": "crashed",
    "timeout": "timed out",
    "memory": "used too much memory",
    "output": "printed too much",
    "scratch": "wrote too much",
    "unrun": "never started",
    "invalid_output": "printed no valid forecast",
}


def _wrapped(text: str, indent: str) -> str:
    width = min(100, shutil.get_terminal_size().columns)
    return textwrap.fill(printable(text), width, initial_indent=indent, subsequent_indent=indent)


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count} runs"


def _causes_shared_by(checks: Mapping[str, Check]) -> dict[str, str]:
    """For each check that failed for the same lack of a forecast as another did: the cause."""
    causes = {}
    for name, check in checks.items():
        if not check.passed and (found := _NO_FORECAST.search(check.detail)):
            causes[name] = found[1]
    counts = Counter(causes.values())
    return {name: cause for name, cause in causes.items() if counts[cause] > 1}


def _print_checks(checks: Mapping[str, Check]) -> None:
    passed = [name for name, check in checks.items() if check.passed]
    click.secho(f"\nChecks: {len(passed)} of {len(checks)} passed", bold=True)
    shared_causes = _causes_shared_by(checks)
    for name, check in checks.items():
        verdict = click.style("pass", fg="green") if check.passed else click.style("FAIL", fg="red")
        click.echo(f"  {verdict}  {printable(name)}")
        if not check.passed and name not in shared_causes:
            click.echo(_wrapped(check.detail, " " * 10))
    for cause, count in Counter(shared_causes.values()).items():
        said = f"{count} checks failed because a run gave no valid forecast: {cause}."
        click.echo(_wrapped(said, "  "))


def _until_gate_opens(checks: Mapping[str, Check]) -> str:
    failed = [name for name, check in checks.items() if check.is_gate and not check.passed]
    if not failed:
        return "until fewer runs fail"
    names = printable(" and ".join(failed))
    if len(failed) == 1:
        return f"until the check {names} passes"
    return f"until the checks {names} pass"


def _skill_shown(grade: Grade, channel: Channel) -> float:
    """Rules with credit also pay for nearing a baseline, so under them a skill below 0 is shown."""
    return channel.skill if grade.forecast_credit is None else channel.skill_unclipped


def _print_channels(grade: Grade) -> None:
    runs = grade.runs
    causes = ", ".join(
        f"{count} {_CAUSES.get(cause, cause)}" for cause, count in runs.outcomes.items()
    )
    failed = f"{runs.failed} failed ({causes})" if runs.failed else "none failed"
    columns = ("channel", "pairs", "program", *grade.baselines, "skill", "weight")
    rows = []
    for name, channel in grade.channels.items():
        errors = [channel.mae, *channel.baseline_maes.values()]
        skill, weight = _skill_shown(grade, channel), channel.effective_weight
        rows.append([f"{name} ({channel.unit})", channel.pairs, *errors, skill, weight])
    print_table(f"Mean absolute error over {_runs(runs.total)}, {failed}", columns, rows)


def print_table(title: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    click.secho("\n" + textwrap.fill(printable(title), 100), bold=True)
    for line in table_lines(columns, rows, decimals=3):
        click.echo(f"  {line}")


def print_conformance(result: Conformance) -> None:
    click.secho(printable(result.program), bold=True)
    click.echo(_ISOLATIONS.get(result.isolation, result.isolation))
    _print_checks(result.checks)
    click.secho(f"\nSoftware {result.software:.3f}", bold=True)
    if not result.gate_open:
        until = _until_gate_opens(result.checks)
        click.echo(f"The gate is closed: a grade would give no forecast skill {until}.")


def print_grade(grade: Grade) -> None:
    click.secho(f"{printable(grade.program)} on {grade.task or 'the chosen runs'}", bold=True)
    labels = f"{grade.data} data, {grade.guidance} guidance"
    isolation = _ISOLATIONS.get(grade.isolation, grade.isolation)
    key = f", key {grade.key_fingerprint}" if grade.key_fingerprint else ""
    click.echo(f"{labels}, rules {grade.rules}{key}, {isolation}")
    click.echo(f"grade {grade.grade_id}")
    _print_checks(grade.checks)
    _print_channels(grade)
    gate = "" if grade.gate_open else f"  (the gate is closed {_until_gate_opens(grade.checks)})"
    click.echo(f"\nSoftware        {grade.software:.3f}")
    click.echo(f"Forecast skill  {grade.forecast_skill:.3f}{gate}")
    if grade.room_won is not None:
        click.echo(f"Room won        {grade.room_won:.0%} of the skill from tuned to oracle")
    if grade.forecast_credit is not None:
        meaning = "the reward pays for this in place of skill"
        click.echo(f"Forecast credit {grade.forecast_credit:.3f}  ({meaning})")
    click.echo(click.style(f"Reward          {grade.reward:.3f}", bold=True) + f"  ({labels})")
    if grade.is_in_sample:
        click.secho(IN_SAMPLE_NOTE, fg="yellow")
    _print_warnings(grade)


def _print_warnings(result: Grade | Score) -> None:
    if result.guidance == "hindsight":
        click.echo(HINDSIGHT_NOTE)
    if suspect := [name for name, channel in result.channels.items() if channel.is_implausible]:
        click.secho(f"Implausibly high skill in {', '.join(suspect)}. {LEAK_NOTE}", fg="yellow")


def print_score(score: Score) -> None:
    labels = f"{score.data} data, {guidance_in_words(score.guidance)}"
    click.secho(f"{printable(score.program)}, a table of forecasts", bold=True)
    click.echo(f"{labels}, rules {score.rules}\ngrade {score.grade_id}")
    rows = []
    for name, channel in score.channels.items():
        counts = [channel.pairs, _share(score, name)]
        errors = [channel.mae, *channel.baseline_maes.values()]
        rows.append(
            [f"{name} ({channel.unit})", *counts, *errors, channel.skill, channel.effective_weight]
        )
    columns = ("channel", "pairs", "answered", "table", *score.baselines, "skill", "weight")
    print_table(f"Mean absolute error over {_runs(score.runs.total)}", columns, rows)
    click.echo(
        click.style(f"\nForecast skill  {score.forecast_skill:.3f}", bold=True) + f"  ({labels})"
    )
    coverage = score.coverage
    possible = sum(count.possible_pairs for count in coverage.values())
    answered = f"Answered        {_share(score, *coverage)} of {possible:,} possible pairs"
    if absent := [name for name, count in coverage.items() if not count.answered_pairs]:
        answered += f", and none of {', '.join(absent)}"
    click.echo(answered)
    if unscored := sum(count.answered_pairs - count.pairs for count in coverage.values()):
        click.echo(f"Left out for want of a baseline: {unscored:,} of the answered pairs.")
    if score.guidance == "none":
        click.echo("With no guidance for these runs, it faces only the baselines that need none.")
    click.echo(TABLE_NOTE)
    _print_warnings(score)


def _share(score: Score, *channels: str) -> str:
    """The share of these channels' pairs that was answered, rounded down so that 100% is all."""
    answered = sum(score.coverage[name].answered_pairs for name in channels)
    possible = sum(score.coverage[name].possible_pairs for name in channels)
    return f"{1000 * answered // possible / 10:.1f}%"


def _figures(grade: Grade) -> dict[str, str]:
    """A grade's figures as they are shown, so that a change too small to see is not listed."""
    numbers = {
        "reward": grade.reward,
        "software": grade.software,
        "forecast skill": grade.forecast_skill,
        "forecast credit": grade.forecast_credit,
    }
    for name, channel in grade.channels.items():
        numbers[f"{name} error ({channel.unit})"] = channel.mae
        numbers[f"{name} skill"] = _skill_shown(grade, channel)
    figures = {name: f"{number:.3f}" for name, number in numbers.items() if number is not None}
    figures["failed runs"] = str(grade.runs.failed)
    for name, check in grade.checks.items():
        figures[f"check {name}"] = "pass" if check.passed else "FAIL"
    return figures


def print_changes(before: Grade, after: Grade) -> None:
    """Say how a grade differs from the one before it."""
    old = _figures(before)
    changed = {name: figure for name, figure in _figures(after).items() if figure != old.get(name)}
    if not changed:
        click.secho("\nSince the last grade: no change", bold=True)
        return
    click.secho("\nSince the last grade", bold=True)
    width = max(map(len, changed))
    for name, figure in changed.items():
        was = old.get(name, "none")
        is_decimal = "." in was
        step = f"  ({float(figure) - float(was):+.3f})" if is_decimal else ""
        click.echo(f"  {printable(name):{width}}  {was:>6} -> {figure}{step}")


def print_first_failure(failure: FailedRun | None) -> None:
    """Tell a person at the terminal, on standard error, why the first failed run failed."""
    if failure is None:
        return
    run = f"The first run to fail was for {failure.spot} at {format_time(failure.issue_time)}"
    if failure.is_probe:
        run += ", and was made for a check"
    click.echo(printable(f"{run}: {failure.reason}"), err=True)
    print_program_stderr(failure.stderr)


def print_program_stderr(stderr: str) -> None:
    for line in stderr.splitlines()[-_TRACEBACK_LINES:]:
        click.echo(f"  | {printable(line)}", err=True)
