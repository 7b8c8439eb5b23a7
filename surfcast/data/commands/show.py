"""The commands that show what an archive holds, or write it out."""

import json
import logging
import math
import textwrap
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from surfcast.console.options import (
    data_task_option,
    db_option,
    format_option,
    json_option,
    world_key_option,
)
from surfcast.console.tables import print_rows
from surfcast.contract import format_time
from surfcast.text import printable

if TYPE_CHECKING:
    from surfcast.data.coverage import Coverage, Holding, TaskCoverage

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)

_WIDTH = 100
# These tables have one line for each source, unless --full is given.
_FOLDED = {"surf_reports": "spots", "guidance": "points", "tides": "stations"}
# The columns of the catalog that fit in a terminal.
_SPOT_COLUMNS = ("spot", "name", "island", "shore", "buoy_id", "guidance_point_id")

logger = logging.getLogger("surfcast")


def _grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _print_holdings(holdings: Sequence["Holding"], full: bool) -> None:
    def line(holding: "Holding") -> tuple[str, str, str]:
        table = f"{holding.guidance} guidance" if holding.guidance else holding.table
        return table, holding.source, holding.id if full or holding.table not in _FOLDED else ""

    # Tides reach a little past the data, which is not worth a column.
    years = sorted({holding.year for holding in holdings if full or holding.source != "harmonic"})
    rows = []
    for (table, source, _), held in _grouped(holdings, line).items():
        ids = {holding.id for holding in held}
        label = f"{len(ids)} {_FOLDED[held[0].table]}" if len(ids) > 1 else held[0].id
        days: Counter[int] = Counter()
        for holding in held:
            days[holding.year] += holding.days
        cells = [math.ceil(days[year] / len(ids)) if year in days else None for year in years]
        flagged = sum(sum(holding.flagged.values()) for holding in held)
        rows.append(
            (table, source, label, *cells, sum(holding.rows for holding in held), flagged or None)
        )
    click.echo("Days with good data, by UTC year. A line for several places gives their mean.\n")
    print_rows(("table", "source", "place", *map(str, years), "rows", "flagged"), rows)
    flags: Counter[str] = Counter()
    for holding in holdings:
        flags.update(
            {f"{flag} in {holding.table}": count for flag, count in holding.flagged.items()}
        )
    if flags:
        counts = ", ".join(f"{count:,} {flag}" for flag, count in flags.items())
        meaning = "Rows that quality control flags are neither scored against nor given to programs"
        click.echo(f"\n{meaning}:\n" + textwrap.fill(f"{counts}.", _WIDTH))


def _quarters(tasks: Sequence["TaskCoverage"]) -> str:
    """Such as "train q1-q4 and test q1,q2"."""
    phrases = []
    for split, its_tasks in _grouped(tasks, lambda task: task.split).items():
        quarters = [f"q{task.quarter}" for task in its_tasks]
        phrases.append(f"{split} {'q1-q4' if len(quarters) == 4 else ','.join(quarters)}")
    return " and ".join(phrases)


def _print_absent(reason: str, tasks: Sequence["TaskCoverage"], full: bool) -> None:
    def place(task: "TaskCoverage") -> str:
        return task.guidance_point_id if reason == "no guidance" else f"buoy {task.buoy_id}"

    click.echo(f"\n{len(tasks)} with {reason}:")
    by_spot = _grouped(tasks, lambda task: task.spot).values()
    for when, spots in sorted(_grouped(by_spot, _quarters).items()):
        first_tasks = [spot_tasks[0] for spot_tasks in spots]
        for where, there in sorted(_grouped(first_tasks, place).items()):
            names = [task.spot for task in there]
            shown = names if full or len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"]
            text = f"{when}, at {where}: {', '.join(shown)}"
            lines = textwrap.wrap(text, _WIDTH - 4, break_on_hyphens=False)
            click.echo("  " + "\n    ".join(lines))


def _print_tasks(found: "Coverage", full: bool) -> None:
    tasks, years = found.tasks, asdict(found.years)
    absent = _grouped(
        (task for task in tasks if task.absent_because), lambda task: str(task.absent_because)
    )
    supported = Counter((task.split, task.quarter) for task in tasks if not task.absent_because)
    click.echo(f"\nIt supports {supported.total()} of the {len(tasks)} possible tasks.")
    if supported:
        click.echo()
        rows = [
            (split, year, *(supported[split, quarter] for quarter in range(1, 5)))
            for split, year in years.items()
        ]
        print_rows(("split", "year", "q1", "q2", "q3", "q4"), rows)
    # With no task at all, a list of every spot would only bury the advice.
    if found.holdings and (supported or full or not found.advice):
        for reason, its_tasks in absent.items():
            _print_absent(reason, its_tasks, full)
    if absent:
        both = " or ".join(map(str, years.values()))
        click.echo(
            f"\nA task needs guidance, and records from its spot's buoy or lifeguards, in {both}."
            "\n`surfcast fetch` and `surfcast ingest` add them."
            "\n`surfcast hindsight` makes guidance from offshore buoys."
        )
    if found.advice:
        click.echo("\n" + found.advice.replace(". To use", ".\nTo use"))


def _plain(value: object) -> str:
    return format_time(value) if isinstance(value, datetime) else str(value)


@click.command("coverage")
@click.option(
    "--full",
    is_flag=True,
    help="List every spot, guidance point and tide station, in place of one line for each source.",
)
@json_option
@db_option
def coverage_command(full: bool, as_json: bool, db: Path | None) -> None:
    """Show what the archive holds, and why tasks are absent.

    It prints the days with good data by table, source, station and UTC year. It then counts the
    tasks that the archive supports, and says whether each of the others lacks observations,
    guidance for all 120 hours, or ten issue times with both.
    """
    from surfcast.data.coverage import coverage

    found = coverage(db)
    if as_json:
        click.echo(json.dumps(asdict(found), default=_plain))
        return
    click.echo(f"{printable(str(found.archive))} holds {found.data or 'no'} data.")
    if found.holdings:
        _print_holdings(found.holdings, full)
    _print_tasks(found, full)


@click.command("export")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--years",
    metavar="YEARS",
    help="Write only these years, such as 2018-2023. [default: all before the train year]",
)
@data_task_option
@world_key_option
@db_option
@format_option
def export_command(
    folder: Path, years: str | None, db: Path | None, output_format: str, **world: str | None
) -> None:
    """Write the development data as Parquet, with a data dictionary.

    It has the input folder's six files, with every model run, and nothing from the archive's train
    year on. DIR must be new, empty, or an earlier export.
    """
    from surfcast.data.export import export

    written = export(folder, db=db, years=() if years is None else years, **world)
    rows = [(file.name, file.rows, file.first, file.last) for file in written.files]
    print_rows(("file", "rows", "first", "last"), rows, output_format)
    if not any(file.first for file in written.files):
        logger.warning("The archive has no data from those years, so only the catalog is there.")
    labels = ""
    if written.data == "synthetic":
        labels += " The data is synthetic."
    if written.has_hindsight:
        labels += " Some guidance is hindsight."
    logger.info("Wrote %s; its README.md describes the columns.%s", folder, labels)


@click.command("spots")
@db_option
@format_option
def spots_command(db: Path | None, output_format: str) -> None:
    """List the spots. CSV and JSON give every column."""
    from surfcast.data.archives import spots

    catalog = spots(db)
    columns = _SPOT_COLUMNS if output_format == "table" else catalog.columns
    print_rows(
        columns, [[row[column] for column in columns] for row in catalog.to_dicts()], output_format
    )
