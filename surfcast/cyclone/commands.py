"""`surfcast cyclone`: the tropical cyclone forecast desk."""

import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from surfcast.console.options import db_option, json_option, together, unused_db_option
from surfcast.console.tables import print_rows
from surfcast.contract import SPLIT_YEARS
from surfcast.cyclone.options import sample_options


@click.group()
def cyclone() -> None:
    """Make questions about tropical cyclones, and grade a model's replies."""


_desk_options = together(
    sample_options,
    click.option(
        "--split",
        type=click.Choice(list(SPLIT_YEARS)),
        default="train",
        show_default=True,
        help="Use this split of the seed. A test split shares no sample with any train split.",
    ),
    click.option(
        "--rules",
        metavar="VERSION",
        help="Use this version of the desk's rules. [default: v1, or the newest for expert tasks]",
    ),
)


@cyclone.command()
@_desk_options
@unused_db_option
def generate(**options: Any) -> None:
    """Print samples as JSON Lines, each with its prompt, its true answer and its id."""
    from surfcast.cyclone.api import CycloneEnvironment

    for sample in CycloneEnvironment(**options).samples:
        click.echo(json.dumps(sample.as_row()))


@cyclone.command()
@click.argument("responses", type=click.Path(path_type=Path))
@_desk_options
@json_option
@db_option
def grade(responses: Path, as_json: bool, db: Path | None, **options: Any) -> None:
    """Score the replies in the file RESPONSES, and record the grade.

    Each line is {"sample_id": "...", "response": "..."}. Give the options that `generate` was
    given. A sample with no line counts as an empty reply. If no archive is named, and there is none
    in this folder, the grade is recorded in ./surfcast-cyclone.duckdb.
    """
    from surfcast.cyclone.api import CycloneEnvironment, grade_cyclone

    result = grade_cyclone(responses, CycloneEnvironment(**options), db=db)
    if result.missing:
        logging.getLogger("surfcast").warning(
            "%d of %d samples have no response, and earn the least that a reply can.",
            result.missing,
            result.samples,
        )
    if as_json:
        click.echo(json.dumps(asdict(result), default=str))
        return
    samples = "1 sample" if result.samples == 1 else f"{result.samples} samples"
    click.echo(f"reward {result.reward:.3f}, the mean of {samples}, rules {result.rules}\n")
    overall = {"reward": result.reward, **result.by_function}
    rows = []
    for task_type, means in {**result.by_type, "all": overall}.items():
        rows.append([task_type, *(f"{mean:.3f}" for mean in means.values())])
    print_rows(["task_type", *overall], rows)
    if options["official"]:
        click.echo("\nThe official forecast earns 0 on each sample, so a reward above 0 beats it.")


COMMANDS = [cyclone]
