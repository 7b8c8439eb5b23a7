"""The commands for writing and grading a forecaster."""

from __future__ import annotations

import json
import logging
import shlex
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import fields
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from surfcast.console.options import (
    data_task_option,
    db_option,
    episode_run_options,
    format_option,
    guidance_option,
    json_option,
    label_option,
    lean_option,
    level_option,
    mixed_option,
    rules_option,
    split_option,
    together,
    unused_db_option,
    world_key_option,
)
from surfcast.console.scorecard import (
    print_changes,
    print_conformance,
    print_first_failure,
    print_grade,
    print_program_stderr,
)
from surfcast.console.tables import print_rows
from surfcast.console.terminal import progress
from surfcast.contract import GuidanceKind, isolation_is_required, parse_issue_time
from surfcast.errors import InputError, ProgramError
from surfcast.forecasters.printing import print_calibration, print_forecast, print_forecast_table
from surfcast.ranges import time_range
from surfcast.text import printable

if TYPE_CHECKING:
    from surfcast.grading.results import Grade

_Command = Callable[..., None]

_SPOT_AND_TIME_OPTIONS = together(
    click.option(
        "--spot",
        "spots",
        multiple=True,
        metavar="SLUG",
        help="Run the program for this spot, such as ehukai. It may be repeated.",
    ),
    click.option(
        "--issue-time",
        "issue_times",
        multiple=True,
        metavar="TIME",
        help="Run the program for this issue time, such as 2025-01-15T18:00:00Z or now. It may be "
        "repeated.",
    ),
    click.option(
        "--from", "start", metavar="TIME", help="Start a range of issue times at this time or date."
    ),
    click.option(
        "--to",
        "end",
        metavar="TIME",
        help="End the range of issue times at this time or date, which is included.",
    ),
    click.option(
        "--every",
        metavar="STEP",
        help="Space the range of issue times by this step, such as 6h or 2d. [default: 1d]",
    ),
)


_ISOLATION_OPTION = click.option(
    "--require-isolation/--no-require-isolation",
    default=isolation_is_required,
    help="Refuse to run a program where the kernel cannot confine it. Switch this off only for "
    "code that you trust. [default: refuse, unless $SURFCAST_REQUIRE_ISOLATION is 0]",
)


def _with_spots_and_times(command: _Command) -> _Command:
    """Add the options that choose runs. The command is given `spots` and all the `issue_times`."""

    @wraps(command)
    def with_range_listed(
        issue_times: tuple[str, ...],
        start: str | None,
        end: str | None,
        every: str | None,
        **others: Any,
    ) -> None:
        instants = [parse_issue_time(text) for text in issue_times]
        if start and end:
            instants += time_range(start, end, every or "1d")
        elif start or end or every:
            raise InputError("A range of issue times needs both --from and --to.")
        command(issue_times=instants, **others)

    return _SPOT_AND_TIME_OPTIONS(with_range_listed)


def _with_run_options(command: _Command) -> _Command:
    """Add the options of how programs are run. The command is given them as one, `options`."""

    @wraps(command)
    def with_options_gathered(**given: Any) -> None:
        from surfcast.sandbox import RunOptions

        names = [field.name for field in fields(RunOptions) if field.name in given]
        options = RunOptions(**{name: given.pop(name) for name in names})
        command(options=options, **given)

    return episode_run_options(_ISOLATION_OPTION(with_options_gathered))


@click.command("grade")
@click.argument("programs", metavar="PROGRAM...", nargs=-1, required=True)
@db_option
@click.option(
    "--task",
    "tasks",
    multiple=True,
    metavar="ID",
    help="Grade the program on this task, such as test_ehukai_q1. It may be repeated.",
)
@split_option
@mixed_option
@level_option
@world_key_option
@_with_spots_and_times
@guidance_option
@rules_option
@label_option
@lean_option
@json_option
@click.option(
    "--watch",
    is_flag=True,
    help="Grade the program again each time that it is saved, and show what changed.",
)
@_with_run_options
def grade_command(programs: tuple[str, ...], as_json: bool, watch: bool, **settings: Any) -> None:
    """Grade each PROGRAM, a path or a built-in name, and record its reward.

    If no option chooses the runs, one task of the train split is graded. With --json, each grade
    is printed on a line of its own.
    """
    from surfcast.forecasters.grade import grade_many

    try:
        with progress("Running") as report:
            grades = grade_many(
                programs, progress=report, watch=watch, with_previous=not as_json, **settings
            )
            with closing(grades):
                _print_grades(grades, as_json, watch)
    except KeyboardInterrupt:
        # Ctrl-C is how a watch ends.
        if not watch:
            raise


def _print_grades(grades: Iterable[Grade], as_json: bool, watch: bool) -> None:
    last_by_task: dict[str | None, Grade] = {}
    for grade in grades:
        print_first_failure(grade.first_failure)
        if as_json:
            click.echo(json.dumps(grade.to_dict()))
            continue
        if last_by_task:
            click.echo()
        print_grade(grade)
        before = last_by_task.get(grade.task) if watch else grade.previous
        if before:
            print_changes(before, grade)
        last_by_task[grade.task] = grade


@click.command("new")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@unused_db_option
def new_command(folder: Path) -> None:
    """Write a short starter program that passes the checks."""
    from surfcast.forecasters.authoring import new

    click.echo(printable(f"Wrote {new(folder)}. Next: surfcast grade {shlex.quote(str(folder))}"))


@click.command("check")
@click.argument("program")
@db_option
@rules_option
@json_option
@_with_run_options
def check_command(program: str, as_json: bool, **settings: Any) -> None:
    """Run the checks on PROGRAM, a path or a built-in name. Nothing is recorded."""
    from surfcast.forecasters.grade import check

    with progress("Running") as report:
        result = check(program, progress=report, **settings)
    print_first_failure(result.first_failure)
    if as_json:
        click.echo(json.dumps(result.to_dict()))
    else:
        print_conformance(result)


@click.command("forecast")
@click.argument("program")
@_with_spots_and_times
@click.option("--task", metavar="ID", help="Run the program for each of this task's runs.")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write the forecasts in this new .csv or .parquet file, for `surfcast score`.",
)
@click.option(
    "--plot",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Draw one run against what happened, in this .png, .svg or .pdf file.",
)
@db_option
@guidance_option
@json_option
@_with_run_options
def forecast_command(
    program: str,
    spots: tuple[str, ...],
    issue_times: list[datetime],
    task: str | None,
    output: Path | None,
    plot: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Run PROGRAM and print its forecasts. Nothing is recorded.

    Choose the runs with --spot and --issue-time, with --spot, --from and --to, or with --task.
    Several runs are printed as CSV.
    """
    from surfcast.forecasters.authoring import forecast, forecast_table

    is_one = len(spots) == len(issue_times) == 1 and not task
    if plot and not is_one:
        raise InputError("--plot draws one run. Give one --spot and one --issue-time.")
    try:
        if is_one and (plot or not output):
            one = forecast(program, spot=spots[0], issue_time=issue_times[0], plot=plot, **settings)
            if not output:
                print_forecast(one, as_json)
                return
        with progress("Issue times") as report:
            table = forecast_table(
                program,
                spots=spots,
                issue_times=issue_times,
                task=task,
                output=output,
                progress=report,
                **settings,
            )
        print_forecast_table(table, output, as_json)
    except ProgramError as error:
        print_program_stderr(error.stderr)
        raise


@click.command("inputs")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--spot", required=True, metavar="SLUG", help="Write the inputs for this spot.")
@click.option(
    "--issue-time",
    required=True,
    metavar="TIME",
    help="Write the inputs for this whole hour, such as 2024-01-15T18:00:00Z or now.",
)
@db_option
@guidance_option
def inputs_command(
    folder: Path, spot: str, issue_time: str, db: Path | None, guidance: GuidanceKind | None
) -> None:
    """Write the input folder of one run, to debug against."""
    from surfcast.forecasters.authoring import write_inputs

    kind = write_inputs(folder, spot=spot, issue_time=issue_time, db=db, guidance=guidance)
    call = ["--spot", spot, "--issue-time", issue_time, "--input-dir", str(folder)]
    click.echo(printable(f"Wrote {folder}, with {kind} guidance. Run a program on it with:"))
    click.echo(printable(f"  python forecast.py {shlex.join(call)}"))


@click.command("fit")
@click.argument("program")
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write the fitted program in this new or empty folder.",
)
@data_task_option
@world_key_option
@db_option
def fit_command(
    program: str, out: Path, db: Path | None, task: str | None, world_key: str | None
) -> None:
    """Fit a built-in PROGRAM, such as reference or tuned, and write it out.

    The fit sees only what `surfcast export` writes. DIR becomes an ordinary program, with its
    fitted numbers beside it, to read, change and grade.
    """
    from surfcast.forecasters.fit import fit

    folder = fit(program, out, db=db, task=task, world_key=world_key)
    click.echo(printable(f"Wrote {program} to {folder}."))
    given = {"--task": task, "--world-key": world_key, "--db": db}
    words = ["surfcast", "grade", str(folder)]
    for option, value in given.items():
        if value:
            words += [option, str(value)]
    logging.getLogger("surfcast").info("Next: %s", shlex.join(words))


@click.command("tasks")
@db_option
@split_option
@mixed_option
@format_option
@click.option(
    "--redraw",
    is_flag=True,
    help="Draw every task's runs again from today's data, in place of the stored ones.",
)
@click.option(
    "--seed", type=int, help="Use this seed when --redraw draws the tasks again. [default: 0]"
)
def tasks_command(
    db: Path | None,
    split: str | None,
    mixed: int,
    output_format: str,
    redraw: bool,
    seed: int | None,
) -> None:
    """List the tasks that the archive can grade.

    The runs that are drawn for each are stored, so that new data does not change them.
    """
    from surfcast.forecasters.tasks import tasks

    rows = [
        (task.name, task.split, task.spot, task.quarter, len(task.spots), len(task.issue_times))
        for task in tasks(db, split=split, mixed=mixed, redraw=redraw, seed=seed)
    ]
    print_rows(("task", "split", "spot", "quarter", "spots", "issue_times"), rows, output_format)


@click.command("calibrate")
@click.option(
    "--tasks",
    type=click.IntRange(min=0),
    default=4,
    show_default=True,
    metavar="N",
    help="Grade this many train tasks, to show how rewards vary from one to another.",
)
@mixed_option
@rules_option
@db_option
@json_option
@_with_run_options
def calibrate_command(as_json: bool, **settings: Any) -> None:
    """Show what rewards mean on this archive, by grading every built-in program.

    Each is graded on the same 8 spots at 8 issue times of the train year, and on a few tasks. The
    programs are fitted on first use, and their grades are recorded.
    """
    from surfcast.forecasters.calibrate import calibrate

    with progress("Grading") as report:
        result = calibrate(progress=report, **settings)
    if as_json:
        click.echo(json.dumps(result.to_dict()))
    else:
        print_calibration(result)


COMMANDS = [
    grade_command,
    new_command,
    check_command,
    forecast_command,
    inputs_command,
    fit_command,
    tasks_command,
    calibrate_command,
]
