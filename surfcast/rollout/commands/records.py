"""`surfcast trajectory` and `surfcast merge`, which work on what episodes left behind."""

import logging
from pathlib import Path

import click

from surfcast.console.options import db_option, unused_db_option
from surfcast.errors import InputError
from surfcast.text import printable

logger = logging.getLogger("surfcast")

_file_argument = click.argument("file", type=click.Path(path_type=Path))


@click.group("trajectory")
def trajectory_command() -> None:
    """Read the trajectory of an episode, which `eval` or `rollout` wrote."""


@trajectory_command.command()
@_file_argument
@click.option("--full", is_flag=True, help="Show the prompt and reasoning, and shorten nothing.")
@unused_db_option
def view(file: Path, full: bool) -> None:
    """Print a trajectory, turn by turn."""
    from surfcast.rollout import read_trajectory
    from surfcast.rollout.showing import print_trajectory

    print_trajectory(read_trajectory(file), full)


@trajectory_command.command()
@_file_argument
@click.option(
    "-o",
    "--out",
    type=click.Path(path_type=Path),
    metavar="PAGE",
    help="Write the page to this file. [default: FILE, ending in .html]",
)
@unused_db_option
def render(file: Path, out: Path | None) -> None:
    """Write a trajectory as one HTML page."""
    from surfcast.rollout import read_trajectory, render_html

    page = render_html(read_trajectory(file))
    out = out or file.with_suffix(".html")
    if out.exists() and out.samefile(file):
        raise InputError(f"The page would replace {file}. Name another file with --out.")
    try:
        out.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"Cannot write {out}: {error.strerror}. Name another file with --out."
        ) from error
    logger.info("Wrote %s.", out)


@click.command("merge")
@click.argument(
    "sources", metavar="ARCHIVE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@db_option
def merge_command(sources: tuple[Path, ...], db: Path | None) -> None:
    """Join other archives' grades and episodes into this one.

    If the archive that --db names does not exist, it is made with the first one's data. Repeating a
    merge adds only what is new. If anything conflicts, nothing is added.
    """
    from surfcast.rollout.merging import merge

    for added in merge(*sources, db=db):
        counts = f"new grades {added.grades:,}, new episodes {added.episodes:,}"
        click.echo(printable(f"{added.source}: {counts}."))
