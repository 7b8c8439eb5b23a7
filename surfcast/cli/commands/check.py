import json
from pathlib import Path
from typing import Any

import click

from surfcast.cli.options import db_option, json_option, rules_option, run_options
from surfcast.cli.terminal import progress


@click.command("check")
@click.argument("program")
@db_option
@rules_option
@json_option
@run_options
def command(
    program: str, db: Path | None, rules: str | None, as_json: bool, **running: Any
) -> None:
    """Run the conformance checks on PROGRAM, a path or a built-in name."""
    from surfcast.api.grading import RunOptions, check
    from surfcast.cli.scorecard import print_conformance, print_first_failure

    with progress("Running") as report:
        result = check(program, db=db, rules=rules, options=RunOptions(**running), progress=report)
    print_first_failure(result.first_failure)
    if as_json:
        click.echo(json.dumps(result.to_dict()))
    else:
        print_conformance(result)
