"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import get_args

import click

from surfcast.contract import DEFAULT_RULES, LEVELS, MIXED_TASK_RULES, SPLIT_YEARS, GuidanceKind

db_option = click.option(
    "--db",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The archive. [default: $SURFCAST_DB, then ./surfcast.duckdb]",
)
unused_db_option = click.option("--db", hidden=True, expose_value=False)
spot_option = click.option("--spot", required=True, metavar="SLUG", help="The spot.")
issue_time_option = click.option(
    "--issue-time", required=True, metavar="TIME", help="On the hour, like 2024-01-15T18:00:00Z."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="How to print the rows.",
)
split_option = click.option(
    "--split", type=click.Choice(list(SPLIT_YEARS)), help="Every task of this split."
)
guidance_option = click.option(
    "--guidance",
    type=click.Choice(get_args(GuidanceKind)),
    help="Force one kind. [default: forecast if it covers every run, else hindsight]",
)
rules_option = click.option(
    "--rules",
    metavar="VERSION",
    help=f"Rules. [default: {MIXED_TASK_RULES} for a mixed or world task, else {DEFAULT_RULES}]",
)
lean_option = click.option(
    "--lean", is_flag=True, help="Record sums and verdicts, and no forecasts or pairs."
)
programs_option = click.option(
    "--programs", is_flag=True, help="Take a model's name as that of its newest program."
)
mixed_option = click.option(
    "--mixed",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Take a split's first N mixed tasks, in place of its published ones.",
)
level_option = click.option(
    "--level",
    type=click.Choice(LEVELS),
    help="Make a split's tasks worlds of this level: 16, or as many as --mixed says.",
)
world_key_option = click.option(
    "--world-key", metavar="KEY", help="Make worlds from this key. [default: the archive's secret]"
)
kept_world_key_option = click.option(
    "--world-key", metavar="KEY", help="Keep this as the key of its worlds. [default: a random one]"
)
data_task_option = click.option("--task", metavar="ID", help="Use this task's data: a world's own.")

_RUN_OPTIONS = (
    click.option("--jobs", type=click.IntRange(min=1), help="Runs at a time. [default: the cores]"),
    click.option("--cold", is_flag=True, help="Start a fresh interpreter for every run."),
    click.option(
        "--require-isolation", is_flag=True, help="Refuse to run without the kernel's isolation."
    ),
    click.option(
        "--allow-library",
        "libraries",
        multiple=True,
        metavar="NAME",
        help="Let programs import another installed library. Repeats.",
    ),
    click.option(
        "--executor",
        type=click.Choice(["local", "ray"]),
        default="local",
        show_default=True,
        help="Where runs go. Ray needs the ray extra.",
    ),
)


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """The fields of api.grading.RunOptions."""
    for option in reversed(_RUN_OPTIONS):
        command = option(command)
    return command
