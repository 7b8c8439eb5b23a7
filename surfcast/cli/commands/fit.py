import logging
import shlex
from pathlib import Path

import click

from surfcast.cli.options import db_option
from surfcast.text import printable


@click.command("fit")
@click.argument("program")
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A new or empty folder for the submission.",
)
@db_option
def command(program: str, out: Path, db: Path | None) -> None:
    """Fit a built-in PROGRAM, such as reference or tuned, and write it out.

    The fit sees only what `surfcast export` writes. DIR becomes an ordinary submission, with its
    coefficients beside it, to read, change and grade.
    """
    from surfcast.api.fitting import fit

    folder = fit(program, out, db=db)
    click.echo(printable(f"Wrote {program} to {folder}."))
    words = ["surfcast", "grade", str(folder), *(["--db", str(db)] if db else [])]
    logging.getLogger("surfcast").info("Next: %s", shlex.join(words))
