"""surfcast demo"""

import logging
import shlex
from pathlib import Path
from typing import Literal

import click

from surfcast.cli.options import kept_world_key_option
from surfcast.cli.terminal import progress
from surfcast.names import require_world_key
from surfcast.text import printable


def _parsed_seed(text: str) -> int | Literal["random"]:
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
    help="Which ocean. Nobody can guess a random one, so train on that. [default: 0]",
)
@click.option("--force", is_flag=True, help="Replace a synthetic archive, and the grades in it.")
@click.option(
    "--db",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The archive to make. [default: $SURFCAST_DB, then ./surfcast-demo.duckdb]",
)
@kept_world_key_option
def command(seed: str | None, force: bool, db: Path | None, world_key: str | None) -> None:
    """Make a synthetic archive, with no download.

    It simulates 2018-2025 at every spot: buoys, wind, lifeguard reports and daily guidance. With
    no archive named it is written to ./surfcast-demo.duckdb. Real data is never replaced.
    """
    from surfcast.api.demo import demo
    from surfcast.api.locate import DEFAULT_ARCHIVE
    from surfcast.api.worlds import set_world_key
    from surfcast.loading.demo import DEFAULT_SEED

    chosen = DEFAULT_SEED if seed is None else _parsed_seed(seed)
    require_world_key(world_key)
    with progress("Simulating the ocean") as report:
        made = demo(chosen, db=db, force=force, progress=report)
    if world_key:
        set_world_key(world_key, db=made.path)
    origin = "a random seed" if chosen == "random" else f"seed {chosen}"
    if made.built:
        click.echo(printable(f"Made {made.path}: a synthetic ocean, 2018-2025, from {origin}."))
    else:
        click.echo(printable(f"{made.path} already holds the synthetic ocean from {origin}."))
    option = f" --db {shlex.quote(str(made.path))}" if db or DEFAULT_ARCHIVE.exists() else ""
    logging.getLogger("surfcast").info("Next: surfcast grade reference%s", option)
