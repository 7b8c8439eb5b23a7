"""Forecasts and a calibration, written for a person or as JSON."""

from __future__ import annotations

import json
import shlex
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING

import click

from surfcast.console.scorecard import HINDSIGHT_NOTE, print_program_stderr, print_table
from surfcast.console.tables import print_rows, table_lines
from surfcast.contract import format_time
from surfcast.errors import ProgramError
from surfcast.text import printable

if TYPE_CHECKING:
    from surfcast.forecasters.calibrate import Calibration
    from surfcast.grading.forecasts import Forecast, ForecastTable


def print_forecast(result: Forecast, as_json: bool) -> None:
    print_program_stderr(result.stderr)
    spot, issued = result.spot, format_time(result.issue_time)
    hours = [{**hour, "time": format_time(hour["time"])} for hour in result.hours]
    if as_json:
        labels = {"data": result.data, "guidance": result.guidance}
        click.echo(json.dumps({"spot": spot, "issue_time": issued, **labels, "hours": hours}))
    else:
        click.echo(f"{spot}, issued {issued} ({result.data} data, {result.guidance} guidance)\n")
        rows = [list(hour.values()) for hour in hours]
        click.echo("\n".join(table_lines(list(hours[0]), rows, decimals=2)))


def print_forecast_table(table: ForecastTable, output: Path | None, as_json: bool) -> None:
    """Print the table, or say that it is in `output`. Then raise if any run failed."""
    if not output:
        rows = table.to_rows()
        print_rows(rows.columns, rows.rows, "json" if as_json else "csv")
    elif count := table.hours.num_rows:
        command = f"surfcast score {shlex.quote(str(output))}"
        said = printable(f"Wrote {count:,} hours. `{command}` scores them.")
        click.echo(json.dumps({"file": str(output), "hours": count}) if as_json else said)
    if table.failures:
        first, *rest = table.failures
        others = f" So did {len(rest):,} more." if rest else ""
        raise ProgramError(f"{first}{others} Failed runs are left out.", first.stderr)


def print_calibration(result: Calibration) -> None:
    ladder, year = result.ladder, result.issue_times[0].year
    labels = f"({result.data} data, {result.guidance} guidance)"
    runs = f"{len(result.spots)} spots x {len(result.issue_times)} issue times in {year}"
    click.echo(f"{runs}, under rules {result.rules}")
    click.echo(", ".join(result.spots))
    print_table(
        f"Each program's reward, and its skill by channel {labels}",
        ("program", "reward", "software", "skill", *ladder[0].channels),
        [
            (rung.program, rung.reward, rung.software, rung.forecast_skill, *rung.channels.values())
            for rung in ladder
        ],
    )
    if result.tasks:
        kinds = " and ".join(sorted(set(result.tasks.values())))
        print_table(
            f"Forecast skill over {len(result.tasks)} tasks ({result.data} data, {kinds} guidance)",
            ("program", "mean", "sd", "lowest", "highest"),
            [(rung.program, *astuple(rung.over_tasks)) for rung in ladder if rung.over_tasks],
        )
    print_table(
        f"Forecast skill as graded, and if each run were scored alone {labels}",
        ("program", "as graded", "mean of the runs"),
        [(rung.program, rung.forecast_skill, rung.skill_averaged_per_run) for rung in ladder],
    )
    if result.crossover:
        print_table(
            f"Mean absolute error of hs by lead, in metres {labels}",
            ("lead (h)", "pairs", "persistence", "guidance", ladder[-1].program),
            [
                (f"{span.first_lead_h}-{span.last_lead_h}", *astuple(span)[2:])
                for span in result.crossover
            ],
        )
    if "hindsight" in (result.guidance, *result.tasks.values()):
        click.echo(f"\n{HINDSIGHT_NOTE}")
