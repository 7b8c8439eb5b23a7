import json
from pathlib import Path
from typing import Any

import click

from surfcast.cli.options import (
    db_option,
    guidance_option,
    issue_time_option,
    json_option,
    run_options,
    spot_option,
)
from surfcast.cli.scorecard import print_program_stderr
from surfcast.cli.tables import table_lines
from surfcast.contract import GuidanceKind, format_time
from surfcast.errors import ProgramError


@click.command("forecast")
@click.argument("program")
@spot_option
@issue_time_option
@db_option
@guidance_option
@json_option
@click.option(
    "--plot",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Draw it against what happened, as .png, .svg or .pdf.",
)
@run_options
def command(
    program: str,
    spot: str,
    issue_time: str,
    db: Path | None,
    guidance: GuidanceKind | None,
    as_json: bool,
    plot: Path | None,
    **running: Any,
) -> None:
    """Run PROGRAM once and print its forecast. Nothing is recorded."""
    from surfcast.api.authoring import forecast
    from surfcast.api.grading import RunOptions

    try:
        result = forecast(
            program,
            spot=spot,
            issue_time=issue_time,
            db=db,
            guidance=guidance,
            plot=plot,
            options=RunOptions(**running),
        )
    except ProgramError as error:
        print_program_stderr(error.stderr)
        raise
    print_program_stderr(result.stderr)

    issued = format_time(result.issue_time)
    hours = [{**hour, "time": format_time(hour["time"])} for hour in result.hours]
    if as_json:
        labels = {"data": result.data, "guidance": result.guidance}
        click.echo(json.dumps({"spot": spot, "issue_time": issued, **labels, "hours": hours}))
    else:
        click.echo(f"{spot}, issued {issued} ({result.data} data, {result.guidance} guidance)\n")
        rows = [list(hour.values()) for hour in hours]
        click.echo("\n".join(table_lines(list(hours[0]), rows, decimals=2)))
