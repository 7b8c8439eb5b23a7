"""`surfcast cyclone`: the tropical cyclone forecast desk."""

import json
import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from surfcast.cli.options import db_option, json_option
from surfcast.cli.tables import print_rows
from surfcast.cyclone import DEFAULT_N_PER_TYPE, DEFAULT_SEED, MAX_N_PER_TYPE, TASK_TYPES

_SAMPLE_OPTIONS = (
    click.option(
        "--task-type",
        "task_types",
        type=click.Choice(TASK_TYPES),
        metavar="T",
        multiple=True,
        callback=lambda context, option, names: names or None,
        help=f"One of {', '.join(TASK_TYPES)}. Repeat it for several. [default: all]",
    ),
    click.option(
        "--n-per-type",
        type=click.IntRange(1, MAX_N_PER_TYPE),
        metavar="N",
        default=DEFAULT_N_PER_TYPE,
        show_default=True,
        help="Samples of each task type.",
    ),
    click.option(
        "--seed", type=int, default=DEFAULT_SEED, show_default=True, help="Picks the samples."
    ),
    click.option(
        "--best-track",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Draw real storms from this HURDAT2 file, plain or gzipped.",
    ),
)


def _sample_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SAMPLE_OPTIONS):
        function = option(function)
    return function


@click.group("cyclone")
def command() -> None:
    """Make and grade tropical cyclone forecast-desk tasks."""


@command.command()
@_sample_options
@db_option
def generate(db: Path | None, **options: Any) -> None:
    """Print samples as JSON Lines, with prompt, answer and info. No archive is used."""
    from surfcast.api.cyclone import CycloneEnvironment

    for sample in CycloneEnvironment(**options).samples:
        click.echo(json.dumps(sample.as_row()))


@command.command()
@click.argument("responses", type=click.Path(path_type=Path))
@_sample_options
@json_option
@db_option
def grade(responses: Path, as_json: bool, db: Path | None, **options: Any) -> None:
    """Score and record lines of {"sample_id": ..., "response": "..."}.

    Give the options that `generate` was given. A sample with no response scores 0. With no
    archive named or here, the record goes to ./surfcast-cyclone.duckdb.
    """
    from surfcast.api.cyclone import CycloneEnvironment, grade_cyclone

    result = grade_cyclone(responses, CycloneEnvironment(**options), db=db)
    if result.missing:
        logging.getLogger("surfcast").warning(
            "%d of %d samples have no response, and score 0.", result.missing, result.samples
        )
    if as_json:
        click.echo(json.dumps(asdict(result), default=str))
        return
    click.echo(f"reward {result.reward:.3f}, the mean of {result.samples} samples\n")
    means = {**result.by_type, "all": {"reward": result.reward, **result.by_function}}
    print_rows(
        ["task_type", *means["all"]],
        [[name, *(f"{mean:.3f}" for mean in row.values())] for name, row in means.items()],
    )
