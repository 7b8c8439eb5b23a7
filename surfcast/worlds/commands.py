"""The commands `demo` and `world`."""

import logging
import shlex
from pathlib import Path
from typing import Literal

import click

from surfcast.console.options import (
    db_option,
    format_option,
    kept_world_key_option,
    world_key_option,
)
from surfcast.console.tables import print_rows
from surfcast.console.terminal import progress
from surfcast.names import require_world_key
from surfcast.text import printable


def _parsed_seed(text: str | None) -> int | Literal["random"] | None:
    if text is None:
        return None
    if text == "random":
        return "random"
    try:
        return int(text)
    except ValueError:
        raise click.BadParameter("give a whole number, or random.", param_hint="--seed") from None


@click.command("demo")
@click.option(
    "--seed",
    metavar="N|random",
    help="Make the ocean of this seed. Anyone who knows the seed can make its truth again. "
    "[default: a secret, random seed]",
)
@click.option("--force", is_flag=True, help="Replace a synthetic archive, and the grades in it.")
@click.option(
    "--db",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Make the archive in this file. [default: $SURFCAST_DB, then ./surfcast-demo.duckdb]",
)
@kept_world_key_option
def demo_command(seed: str | None, force: bool, db: Path | None, world_key: str | None) -> None:
    """Make a synthetic archive, with no download.

    It simulates 2018-2025 at every spot: buoys, wind, lifeguard reports and daily guidance. With
    no archive named it is written to ./surfcast-demo.duckdb. Real data is never replaced.
    """
    from surfcast.locate import DEFAULT_ARCHIVE
    from surfcast.worlds.demo import demo
    from surfcast.worlds.tasks import set_world_key

    chosen = _parsed_seed(seed)
    require_world_key(world_key)
    with progress("Simulating the ocean") as report:
        made = demo(chosen, db=db, force=force, progress=report)
    if world_key:
        set_world_key(world_key, db=made.path)
    if made.built:
        origin = "the seed given" if isinstance(chosen, int) else "a secret, random seed"
        click.echo(printable(f"Made {made.path}: a synthetic ocean, 2018-2025, from {origin}."))
    else:
        click.echo(printable(f"{made.path} already holds a synthetic ocean, which is kept."))
    # The next command finds the archive by itself, unless it was named or another comes first.
    option = f" --db {shlex.quote(str(made.path))}" if db or DEFAULT_ARCHIVE.exists() else ""
    logging.getLogger("surfcast").info("Next: surfcast grade reference%s", option)


@click.command("world")
@click.argument("task")
@db_option
@world_key_option
@format_option
def world_command(task: str, db: Path | None, world_key: str | None, output_format: str) -> None:
    """Show what the world of TASK, such as train_wild_17, hides from an agent."""
    from surfcast.worlds.tasks import reveal_world

    hidden = reveal_world(task, db=db, world_key=world_key)
    print_rows(hidden.columns, hidden.rows, output_format)


COMMANDS = [demo_command, world_command]
