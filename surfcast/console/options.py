"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import get_args

import click

from surfcast.contract import (
    DEFAULT_RULES,
    LEVELS,
    MIXED_TASK_RULES,
    SPLIT_YEARS,
    GuidanceKind,
)

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def one_of(*choices: str) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


def together(*options: Decorator) -> Decorator:
    """One decorator that adds several options, in the order given."""

    def add_options(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return add_options


db_option = click.option(
    "--db",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Use the archive in this file. [default: $SURFCAST_DB, then ./surfcast.duckdb]",
)
# Every command takes --db, so that a script can give it to all of them.
unused_db_option = click.option(
    "--db",
    metavar="FILE",
    expose_value=False,
    help="This command uses no archive, so it ignores this option.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="Print the rows in this format.",
)
split_option = click.option(
    "--split", type=click.Choice(list(SPLIT_YEARS)), help="Use every task of this split."
)
guidance_option = click.option(
    "--guidance",
    type=click.Choice(get_args(GuidanceKind)),
    help="Give the runs this kind of guidance. [default: forecast if it covers every run, else "
    "hindsight]",
)
rules_option = click.option(
    "--rules",
    metavar="VERSION",
    help=f"Score under this version of the rules. [default: {MIXED_TASK_RULES} for a mixed or "
    f"world task, else {DEFAULT_RULES}]",
)
lean_option = click.option(
    "--lean",
    is_flag=True,
    help="Save room by recording rewards, checks and sums, but not each forecast and pair.",
)
programs_option = click.option(
    "--programs",
    is_flag=True,
    help="Let a model's name stand for the last program that it submitted.",
)
mixed_option = click.option(
    "--mixed",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Use the split's first N mixed tasks, whose runs span the year, in place of its tasks of "
    "one spot and quarter.",
)
level_option = click.option(
    "--level",
    type=click.Choice(LEVELS),
    help="Use worlds of this level as the split's tasks. There are 16, or as many as --mixed says.",
)
world_key_option = click.option(
    "--world-key",
    metavar="KEY",
    help="Make worlds from this secret key. [default: the archive's own key]",
)
kept_world_key_option = click.option(
    "--world-key",
    metavar="KEY",
    help="Keep this as the secret key that the archive's worlds are made from. "
    "[default: a random key]",
)
data_task_option = click.option(
    "--task",
    metavar="ID",
    help="Use the data of this task, which differs from the archive's if the task is a world.",
)

# The fields of RunOptions, less the waiver of isolation, which an episode cannot have.
episode_run_options = together(
    click.option(
        "--jobs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Make this many runs at a time. [default: one for each core]",
    ),
    click.option("--cold", is_flag=True, help="Start a fresh interpreter for every run."),
    click.option(
        "--allow-library",
        "libraries",
        multiple=True,
        metavar="NAME",
        help="Let programs import this installed library too. It may be repeated.",
    ),
    click.option(
        "--executor",
        type=click.Choice(["local", "ray"]),
        default="local",
        show_default=True,
        help="Make the runs on this machine, or on a Ray cluster, which needs the ray extra.",
    ),
)


# These say what a table of data or forecasts may not say about itself.
table_options = together(
    click.option(
        "--spot",
        metavar="NAME",
        help="Read a table that has no spot column as being for this spot.",
    ),
    click.option(
        "--timezone",
        metavar="ZONE",
        help="Read times that state no zone in this one: UTC, HST, an offset such as -10:00, or a "
        "name such as America/Los_Angeles.",
    ),
    click.option(
        "--date-order",
        type=one_of("dmy", "mdy", "ymd"),
        help="Read dates such as 03/04/2024 with the day, month and year in this order.",
    ),
    click.option(
        "--time-of-day", metavar="HH:MM", help="Give this time of day to dates that have none."
    ),
    click.option(
        "--scale",
        type=one_of("face", "hawaiian"),
        help="Read surf heights as whole wave faces, or as Hawaiian heights, which are doubled.",
    ),
    click.option(
        "--units", type=one_of("m", "ft"), help="Read heights that state no unit in this unit."
    ),
    click.option("--sheet", metavar="NAME", help="Read this sheet of an Excel workbook."),
    click.option(
        "--ranges-from-dates",
        is_flag=True,
        help="Restore surf heights that a spreadsheet turned into dates, so that 10-Aug is 8-10.",
    ),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="OLD=NEW",
        help="Read the column OLD as if its heading were NEW, or leave it out if NEW is empty. It "
        "may be repeated.",
    ),
    click.option(
        "--where",
        multiple=True,
        metavar="COLUMN=VALUE",
        help="Read only the rows that have this value in this column. Repeat it to allow several "
        "values, or to test several columns.",
    ),
    click.option(
        "--lead-units",
        metavar="UNIT",
        help="Read forecast lead times that state no unit in this unit, such as hours or days.",
    ),
)
label_option = click.option("--label", metavar="NAME", help="Record the result under this name.")
