from pathlib import Path

import click

from surfcast.cli.options import db_option
from surfcast.text import printable


@click.command("init")
@db_option
def command(db: Path | None) -> None:
    """Make an empty archive with the catalog.

    An archive that is already there keeps its data, and takes in any grades that wait beside it.
    """
    from surfcast.api.archives import init

    click.echo(f"{printable(str(init(db)))} is ready.")
