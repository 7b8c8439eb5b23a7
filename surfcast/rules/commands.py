"""The commands `rules` and `regress`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from surfcast.console.options import db_option, format_option
from surfcast.contract import DEFAULT_RULES
from surfcast.errors import SurfCastError
from surfcast.text import printable

if TYPE_CHECKING:
    from surfcast.rules.regress import ViewCheck

_DIFF_LINES = 20
# One edit can move dozens of views. The first ones are nearest to the cause.
_VIEWS_WITH_ROWS = 3
_COLOURS = {"-": "red", "+": "green"}


@click.group("rules")
def rules() -> None:
    """List and read the versions of the rules, and add your own."""


@rules.command("add")
@click.argument("name")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--parent",
    metavar="VERSION",
    help=f"Lay the files over these rules. [default: {DEFAULT_RULES}, or the parent that it had]",
)
@click.option(
    "--replace", is_flag=True, help="Replace your rules of this name, if the new ones work."
)
@db_option
def add(name: str, folder: Path, parent: str | None, replace: bool, db: Path | None) -> None:
    """Keep the SQL files in DIR in the archive, as the rules NAME.

    Each defines the view or macro that it is named after, such as rules_NAME.reward_weights in
    reward_weights.sql. All else comes from the parent.
    """
    from surfcast.rules.versions import add_rules

    if sys.stderr.isatty():
        click.echo("Installing the rules, and trying them on made-up rows.", err=True)
    parent = add_rules(name, folder, parent=parent, replace=replace, db=db)
    click.echo(f"Added rules {name}, which build on {parent}. Use them with --rules {name}.")


@rules.command("list")
@db_option
@format_option
def list_(db: Path | None, output_format: str) -> None:
    """List the released rules and your own."""
    from surfcast.console.tables import print_rows
    from surfcast.rules.versions import list_rules

    found = list_rules(db)
    print_rows(found.columns, found.rows, output_format)


@rules.command("show")
@click.argument("version", default=DEFAULT_RULES)
@db_option
def show(version: str, db: Path | None) -> None:
    """Print the SQL of one VERSION whole, with what it takes from its parents resolved."""
    from surfcast.rules.show import show_rules

    for line in show_rules(version, db=db).splitlines():
        click.echo(printable(line))


@rules.command("remove")
@click.argument("name")
@db_option
def remove(name: str, db: Path | None) -> None:
    """Remove rules of your own. The grades that they made stay."""
    from surfcast.rules.versions import remove_rules

    grades = remove_rules(name, db=db)
    staying = f" Their recorded grades ({grades}) stay." if grades else ""
    click.echo(f"Removed rules {name}.{staying}")


@rules.command("restore")
@db_option
def restore(db: Path | None) -> None:
    """Undo every edit to the views and macros that SurfCast installed."""
    from surfcast.rules.versions import restore_rules

    edited = restore_rules(db)
    click.echo(f"Restored {', '.join(edited)}." if edited else "Nothing had been edited.")


def _print_differences(differing: Sequence["ViewCheck"]) -> None:
    changed = [check.view for check in differing if check.status == "changed"]
    without_rows = changed[_VIEWS_WITH_ROWS:]
    for check in differing:
        click.secho(f"{printable(check.view)}: {check.status}", bold=True)
        lines = () if check.view in without_rows else check.diff
        for line in lines[:_DIFF_LINES]:
            click.secho(f"  {printable(line)}", fg=_COLOURS.get(line[:1]))
        if len(lines) > _DIFF_LINES:
            click.echo(f"  and {len(lines) - _DIFF_LINES} more lines")
    if without_rows:
        click.echo("A view is listed after those that it reads. For its rows, give --only VIEW.")


@click.command("regress")
@click.option(
    "--snapshots",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Use the snapshots in this folder. [default: those that ship with SurfCast]",
)
@click.option("--update", is_flag=True, help="Accept the views' rows as the new snapshots.")
@click.option(
    "--only",
    multiple=True,
    metavar="VIEW",
    help="Test or update only this view, or those that fit a pattern such as 'my_*'. It may be "
    "repeated.",
)
@click.option(
    "--db",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Test this archive's views, with any of your own. [default: the packaged views]",
)
def regress_command(
    snapshots: Path | None, update: bool, only: tuple[str, ...], db: Path | None
) -> None:
    """Compare every view's rows on a fixed fixture with snapshots.

    It exits 1 if a view's rows differ, or if a view has no snapshot.
    """
    from surfcast.rules.regress import regress

    checks = regress(snapshots, db=db, update=update, only=only)
    differing = [check for check in checks if check.status != "same"]
    _print_differences(differing)
    if broken := sum(check.status == "error" for check in checks):
        raise SurfCastError(f"{broken} of {len(checks)} views fail on the fixture. Fix their SQL.")
    if update:
        click.echo(f"Updated {len(differing)} of {len(checks)} snapshots.")
    elif differing:
        raise SurfCastError(
            f"{len(differing)} of {len(checks)} views do not match their snapshots. "
            "Undo the change or, if the new rows are right, accept them with --update."
        )
    else:
        click.echo(f"All {len(checks)} views match their snapshots.")


COMMANDS = [rules, regress_command]
