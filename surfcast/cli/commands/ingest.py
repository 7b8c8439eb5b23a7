import json
import logging
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from surfcast.cli.options import db_option, json_option
from surfcast.cli.tables import print_rows
from surfcast.cli.terminal import progress
from surfcast.text import printable

if TYPE_CHECKING:
    from surfcast.api.ingest import IngestReport


def _one_of(*choices: str) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


def _print_report(report: "IngestReport") -> None:
    rows = []
    totals: dict[str, Counter[str]] = {}
    for file in report.files:
        dropped = ", ".join(f"{count} {reason}" for reason, count in file.dropped.items())
        rows.append((file.name, file.format, file.rows_read, file.rows_kept, dropped))
        for table, merged in file.tables.items():
            totals.setdefault(table, Counter()).update(asdict(merged))
    print_rows(("file", "format", "read", "kept", "dropped"), rows)
    if totals:
        click.echo()
        outcomes = list(next(iter(totals.values())))
        print_rows(("table", *outcomes), [(name, *it.values()) for name, it in totals.items()])
    skipped = f", skipped {len(report.skipped)}" if report.skipped else ""
    outcome = "is updated" if report.changed else "already had all that they give"
    files = f"{len(report.files)} file{'s' * (len(report.files) != 1)}"
    click.echo(f"\nRead {files}{skipped}. {printable(str(report.archive))} {outcome}.")


@click.command("ingest")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--station", metavar="ID", help="The station. [default: from the file or its name]")
@click.option("--spot", metavar="NAME", help="The spot of a surf log that has no spot column.")
@click.option("--point", metavar="ID", help="The guidance point that a model file feeds.")
@click.option("--timezone", metavar="ZONE", help="For times with no zone: UTC, HST, -10:00, ...")
@click.option("--date-order", type=_one_of("dmy", "mdy", "ymd"), help="For dates like 03/04/2024.")
@click.option("--time-of-day", metavar="HH:MM", help="For dates with no time.")
@click.option("--scale", type=_one_of("face", "hawaiian"), help="The scale of surf heights.")
@click.option("--units", type=_one_of("m", "ft"), help="For heights with no unit.")
@click.option("--wind-units", type=_one_of("m/s", "kt", "mph", "km/h"), help="Likewise for wind.")
@click.option("--datum", type=_one_of("mllw", "msl"), help="What tide heights are measured from.")
@click.option("--available-at", metavar="TIME", help="When a model run was published.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read.")
@click.option("--ranges-from-dates", is_flag=True, help="Read a height of 10-Aug as 8-10.")
@json_option
@db_option
def command(paths: tuple[str, ...], as_json: bool, db: Path | None, **options: Any) -> None:
    """Read files or folders into the archive.

    The format is detected, compressed or not: NDBC and CDIP buoy files, lifeguard reports (OMRHFO),
    GFS-Wave bulletins, PacIOOS and Open-Meteo guidance, NOAA tide predictions, and your own tables
    as CSV, TSV, Parquet or Excel. The options say what a file does not say about itself.

    The archive is made if it is missing. Each file goes in whole or not at all, and the same file
    twice changes nothing. In a folder, unusable files are named and skipped.
    """
    from surfcast.api.ingest import ingest

    with progress("Reading files") as advance:
        report = ingest(
            *paths,
            db=db,
            progress=lambda done, total: advance(done, total) if total > 1 else None,
            **options,
        )
    for file in report.files:
        for note in file.notes:
            logging.getLogger("surfcast").info("%s: %s", file.name, note)
    if as_json:
        click.echo(json.dumps(asdict(report) | {"changed": report.changed}, default=str))
    else:
        _print_report(report)
