"""The commands `forecasts`, `verify` and `score`. Each imports what it needs when it runs."""

from __future__ import annotations

import json
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from surfcast.console.options import db_option, json_option, label_option, table_options
from surfcast.console.scorecard import print_score, print_table
from surfcast.console.tables import print_rows
from surfcast.contract import DEFAULT_RULES, TABLE_GUIDANCE_KINDS
from surfcast.text import CHANNEL_NAMES, printable
from surfcast.verification import BREAKDOWNS

if TYPE_CHECKING:
    from surfcast.verification.tables import Table
    from surfcast.verification.verify import Verification

_BUSTS_PRINTED = 3

station_option = click.option(
    "--station",
    metavar="ID",
    help="Read a table that has no column of places as being for this buoy.",
)


def _say(text: str) -> None:
    click.echo(textwrap.fill(printable(text), 100, break_on_hyphens=False))


def _print_tables(*tables: Table) -> None:
    for table in tables:
        if table.rows:
            rows = [[_cell(value) for value in row] for row in table.rows]
            print_table(table.title, table.columns, rows)


def _cell(value: object) -> object:
    return value if isinstance(value, int | float | None) else str(value)


def _print_verification(verification: Verification) -> None:
    from surfcast.verification import tables, wording
    from surfcast.verification.verify import in_channel

    if verification.figures:
        days = f"{verification.first_day} to {verification.last_day}"
        click.echo(f"Observations from {days} ({wording.kinds_of_data(verification)})\n")
    for channel, ranking in verification.by_channel().items():
        click.secho(f"{CHANNEL_NAMES[channel]} ({channel})", bold=True)
        _say(wording.verdict(ranking))
        _print_tables(
            tables.ranking_table(ranking),
            tables.uncertainty_table(ranking),
            tables.reliability_table(verification, channel),
            tables.events_table(verification, channel),
        )
        for by, rows in verification.breakdowns.items():
            _print_tables(tables.ranking_table(in_channel(rows, channel), by))
            if by in ("shore", "day"):
                _print_tables(tables.events_table(verification, channel, by))
        _print_tables(tables.busts_table(verification, channel, _BUSTS_PRINTED))
        click.echo()
    for caution in wording.cautions(verification):
        _say(caution)


@click.group("forecasts")
def forecasts() -> None:
    """Manage the forecast store, whose forecasts are verified as observations arrive."""


@forecasts.command("add")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--label",
    metavar="NAME",
    help="Add the forecasts under this name. [default: each row's model, or the file's name]",
)
@station_option
@table_options
@json_option
@db_option
def add(files: tuple[str, ...], as_json: bool, db: Path | None, **options: Any) -> None:
    """Add files of forecasts to the forecast store, under a label.

    A table has a spot, station or shore, an issue_time, a valid_at, lead_h or period, and any of
    face_ft, hs_m, tp_s, dir_deg and rating, as values, ranges, quantiles, members or probabilities.
    The Weather Service's surf zone forecast for Hawaii (SRFHFO) is read as it is issued. Rows that
    it already has change nothing, and `surfcast undo` takes the rest back.
    """
    from surfcast.verification.store import add_forecasts

    results = add_forecasts(*files, db=db, **options)
    if as_json:
        click.echo("\n".join(json.dumps(asdict(lodged)) for lodged in results))
        return
    rows = [
        (
            lodged.label,
            ", ".join(CHANNEL_NAMES[channel].lower() for channel in lodged.channels),
            lodged.added,
            lodged.amended,
            lodged.already_held,
            lodged.late,
        )
        for lodged in results
    ]
    print_rows(("label", "forecasts of", "added", "amended", "unchanged", "late"), rows)
    if any(lodged.late for lodged in results):
        _say("A late forecast was added after the time that it is for. It is still verified.")
    if not_ahead := sum(lodged.not_ahead for lodged in results):
        _say(
            f"Some forecasts ({not_ahead:,}) are for their issue time or earlier, and will never "
            "be verified. If that is not meant, check the table's time zones."
        )


@forecasts.command("list")
@json_option
@db_option
def list_(as_json: bool, db: Path | None) -> None:
    """List the labels, and what has been added under each."""
    from surfcast.verification.store import list_forecasts

    found = list_forecasts(db)
    print_rows(found.columns, found.rows, "json" if as_json else "table")


@forecasts.command("remove")
@click.argument("labels", nargs=-1, required=True, metavar="LABEL...")
@db_option
def remove(labels: tuple[str, ...], db: Path | None) -> None:
    """Remove every forecast of these labels."""
    from surfcast.verification.store import remove_forecasts

    for label, count in remove_forecasts(*labels, db=db).items():
        click.echo(f"Removed {printable(label)}, with its forecasts ({count:,}).")
    click.echo("`surfcast undo` takes this back.")


@click.command("verify")
@click.argument("labels", nargs=-1, metavar="[LABEL]...")
@click.option("--from", "since", metavar="DATE", help="Use observations from this local day on.")
@click.option(
    "--to", "until", metavar="DATE", help="Use observations up to the end of this local day."
)
@click.option(
    "--by",
    multiple=True,
    type=click.Choice(list(BREAKDOWNS)),
    help="Break the figures down by one of these, where `lead` is the hour of lead and `day` is "
    "the day of lead. It may be repeated.",
)
@click.option(
    "--threshold",
    "thresholds",
    multiple=True,
    metavar="CHANNEL=N",
    help="Count hits and misses at a threshold such as surf=15 or hs=2.5. It may be repeated. "
    "[default: each region's own]",
)
@click.option(
    "-o",
    "--report",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also write a report to this HTML file.",
)
@json_option
@db_option
def verify_command(
    labels: tuple[str, ...], by: tuple[str, ...], report: Path | None, as_json: bool, **choice: Any
) -> None:
    """Rank the forecast store's labels against today's observations.

    A LABEL may also be the name of a graded program. With none, every label is verified. Labels
    are ranked in each channel, on the pairs that all of them answered. --json prints a line for
    each label.
    """
    from surfcast.verification.verify import verify

    if report:
        from surfcast.verification.report import write_verification_report

        write_verification_report(labels, report, **choice)
    verification = verify(*labels, by=by, **choice)
    if as_json:
        click.echo("\n".join(map(json.dumps, verification.to_dicts())))
    else:
        _print_verification(verification)
    if report:
        click.echo(f"Wrote {printable(str(report))}.", err=as_json)


@click.command("score")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@label_option
@click.option(
    "--rules",
    metavar="VERSION",
    help=f"Score under this version of the rules. [default: {DEFAULT_RULES}]",
)
@click.option(
    "--guidance",
    type=click.Choice(TABLE_GUIDANCE_KINDS),
    help="Give the baselines this kind of guidance. [default: the kind that covers most runs]",
)
@station_option
@table_options
@json_option
@db_option
def score_command(files: tuple[str, ...], as_json: bool, db: Path | None, **options: Any) -> None:
    """Add a table to the forecast store, and verify that table alone.

    It reads what `forecasts add` does, and several files are one table. Each model in it is scored
    under its own label, and --json prints a line for each. Values for spots and hours are also
    recorded, for `show`, `compare` and `report`.
    """
    from surfcast.verification.score import ScoreWithUncertainty, score_models
    from surfcast.verification.tables import uncertainty_table
    from surfcast.verification.verify import Verification

    for place, result in enumerate(score_models(*files, db=db, **options)):
        if as_json:
            line = result.to_dicts()[0] if isinstance(result, Verification) else result.to_dict()
            name = line.get("label") or line["program"]
            click.echo(json.dumps({"label": name, "program": name} | line))
            continue
        if place:
            click.echo()
        if isinstance(result, Verification):
            _print_verification(result)
            continue
        print_score(result)
        if isinstance(result, ScoreWithUncertainty):
            for channel, ranking in result.verification.by_channel().items():
                table = uncertainty_table(ranking)
                _print_tables(table._replace(title=f"{channel}: {table.title}"))


COMMANDS = [forecasts, verify_command, score_command]
