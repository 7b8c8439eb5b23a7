from pathlib import Path

import click

from surfcast.cli.options import db_option
from surfcast.cli.scorecard import seed_option
from surfcast.text import printable


@click.command("report")
@click.argument("grades", metavar="GRADE...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    type=click.Path(path_type=Path),
    help="The page to write, ending in .html.",
)
@db_option
@seed_option
def command(grades: tuple[str, ...], output: Path, db: Path | None, seed: int) -> None:
    """Write one HTML page about recorded grades, which works offline.

    Each GRADE is an id or either end of one, a program's name for its newest grade, or `latest`.
    Give up to eight. Those on the same backtest share figures and are compared with the first.
    """
    from surfcast.api.report import write_report

    click.echo(printable(f"Wrote {write_report(grades, output, db=db, seed=seed)}."))
