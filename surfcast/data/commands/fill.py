"""The commands that make an archive and change its data, apart from `fetch`."""

import json
import logging
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from surfcast.console.options import (
    db_option,
    format_option,
    json_option,
    kept_world_key_option,
    one_of,
    table_options,
)
from surfcast.console.tables import grouped_by_text, print_rows
from surfcast.console.terminal import progress
from surfcast.locate import DEMO_ARCHIVE, HOW_TO_REACH_THE_DEMO, named_archive
from surfcast.names import require_world_key
from surfcast.text import printable

if TYPE_CHECKING:
    from surfcast.data.catalog import CatalogChange
    from surfcast.data.ingest import IngestReport


_MOST_FILES = 5


@click.command("init")
@click.option(
    "--train-year",
    type=int,
    metavar="YEAR",
    help="Draw train tasks from this year. Everything before it is development data. "
    "[default: 2024, or the year before the test year]",
)
@click.option(
    "--test-year",
    type=int,
    metavar="YEAR",
    help="Draw test tasks from this year. [default: the year after the train year]",
)
@db_option
@kept_world_key_option
def init_command(
    train_year: int | None, test_year: int | None, db: Path | None, world_key: str | None
) -> None:
    """Make an empty archive with the catalog, or set an archive's years.

    An archive that is already there keeps its data, and takes in any grades that wait beside it.
    Its years stay as they are unless you give one, and cannot change once it has a grade.
    """
    from surfcast.data.archives import init, years_of
    from surfcast.worlds.api import set_world_key

    require_world_key(world_key)
    path = init(db, train_year=train_year, test_year=test_year)
    if world_key:
        set_world_key(world_key, db=path)
    click.echo(f"{printable(str(path))} is ready.")
    if not named_archive(db) and DEMO_ARCHIVE.exists():
        click.echo(f"Commands in this folder now use it. {HOW_TO_REACH_THE_DEMO}")
    if train_year or test_year:
        years = years_of(path)
        click.echo(f"Its train year is {years.train}, and its test year is {years.test}.")


def _print_samples(report: "IngestReport") -> None:
    """Print the first rows of the first file of each format and table."""
    shown = set()
    for file in report.files:
        for table, rows in file.sample.items():
            if (file.format, table) not in shown:
                shown.add((file.format, table))
                filled = [
                    column for column in rows[0] if any(row[column] is not None for row in rows)
                ]
                click.echo(f"{printable(file.name)}, read as {table}:\n")
                print_rows(filled, [[row[column] for column in filled] for row in rows])
                click.echo()


def _print_report(report: "IngestReport") -> None:
    rows = []
    totals: dict[str, Counter[str]] = {}
    for file in report.files:
        dropped = ", ".join(f"{count} {reason}" for reason, count in file.dropped.items())
        rows.append((file.name, file.format, file.rows_read, file.rows_kept, dropped))
        for table, merged in file.tables.items():
            totals.setdefault(table, Counter()).update(asdict(merged))
        for table, count in file.withdrawn.items():
            totals.setdefault(table, Counter()).update(withdrawn=count)
    print_rows(("file", "format", "read", "kept", "dropped"), rows)
    if totals:
        click.echo()
        outcomes = list(dict.fromkeys(outcome for total in totals.values() for outcome in total))
        counts = [
            (name, *(total[outcome] for outcome in outcomes)) for name, total in totals.items()
        ]
        print_rows(("table", *outcomes), counts)
    if tides := sum(file.tides_computed for file in report.files):
        click.echo(f"\nTides were computed for these dates, which adds {tides:,} rows to tides.")
    skipped = f", skipped {len(report.skipped)}" if report.skipped else ""
    outcome = "is updated. `surfcast undo` takes this back"
    if report.dry_run:
        outcome = "is untouched, since this was a dry run"
    elif not report.changed:
        outcome = "already had all that they give"
    files = "1 file" if len(report.files) == 1 else f"{len(report.files)} files"
    click.echo(f"\nRead {files}{skipped}. {printable(str(report.archive))} {outcome}.")


@click.command("ingest")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "--station",
    metavar="ID",
    help="Store the rows as this station's record. [default: the station that the file or its "
    "name gives]",
)
@click.option(
    "--point",
    metavar="ID",
    help="Store a wave model's file as guidance for this point. [default: the nearest point]",
)
@table_options
@click.option(
    "--wind-units",
    type=one_of("m/s", "kt", "mph", "km/h"),
    help="Read wind speeds that state no unit in this unit.",
)
@click.option(
    "--datum",
    type=one_of("mllw", "msl"),
    help="Read tide heights as measured from mean lower low water (mllw) or mean sea level (msl).",
)
@click.option(
    "--available-at",
    metavar="TIME",
    help="Store the file as one model run that was published at this time, which makes it "
    "forecast guidance.",
)
@click.option(
    "--model",
    metavar="NAME",
    help="Read this wave model, where a file has columns for several, as Open-Meteo's can.",
)
@click.option(
    "--dry-run",
    is_flag=True,
    help="Show how the first rows are read and what would change, and leave the archive alone.",
)
@json_option
@db_option
def ingest_command(paths: tuple[str, ...], as_json: bool, db: Path | None, **options: Any) -> None:
    """Read files or folders into the archive.

    The format is detected, compressed or not: NDBC, CDIP and Sofar Spotter buoy files, lifeguard
    reports (OMRHFO), the Goddard-Caldwell surf record, GFS-Wave bulletins, PacIOOS, Open-Meteo and
    Copernicus guidance, NOAA CO-OPS winds and tides, series in NetCDF, and your own tables as CSV,
    TSV, Parquet or Excel. The options say what a file does not say about itself.

    The archive is made if it is missing. Each file goes in whole or not at all, and the same file
    twice changes nothing. With other options, it replaces the rows that it gave before. In a
    folder, unusable files are named and skipped.
    """
    from surfcast.data.ingest import ingest

    with progress("Reading files") as advance:

        def advance_if_several(done: int, total: int) -> None:
            if total > 1:
                advance(done, total)

        report = ingest(*paths, db=db, progress=advance_if_several, **options)
    for line in grouped_by_text((file.name, note) for file in report.files for note in file.notes):
        logging.getLogger("surfcast").info("%s", line)
    if as_json:
        click.echo(json.dumps(asdict(report) | {"changed": report.changed}, default=str))
    else:
        if report.dry_run:
            _print_samples(report)
        _print_report(report)


@click.command("undo")
@click.option("--dry-run", is_flag=True, help="Show what would be taken back, and change nothing.")
@json_option
@db_option
def undo_command(dry_run: bool, as_json: bool, db: Path | None) -> None:
    """Take back the last change to the data or the forecast store.

    That is an `ingest`, `fetch`, `hindsight`, `score`, `forecasts add` or `forecasts remove`. Rows
    that it replaced are restored. Run it again for the one before. It passes over `catalog add`,
    which `catalog remove` takes back.
    """
    from surfcast.data.undo import undo

    done = undo(db, dry_run=dry_run)
    if as_json:
        click.echo(json.dumps(asdict(done), default=str))
        return
    verb = "Would take" if dry_run else "Took"
    click.echo(f"{verb} back the {done.command} of {done.ingested_at:%Y-%m-%d %H:%M} UTC.")
    for name in done.files[:_MOST_FILES]:
        click.echo(f"  {printable(name)}")
    if len(done.files) > _MOST_FILES:
        click.echo(f"  and {len(done.files) - _MOST_FILES:,} more files")
    click.echo()
    if tables := sorted({*done.removed, *done.restored}):
        rows = [
            (table, done.removed.get(table, 0), done.restored.get(table, 0)) for table in tables
        ]
        print_rows(("table", "removed", "restored"), rows)
        if done.later_grades:
            click.echo(f"\nGrades recorded since then ({done.later_grades}) keep their scores.")
    else:
        click.echo("It had changed no rows.")
    if done.has_own_catalog_rows:
        click.echo(
            "\nRows that you added to the catalog stay. `surfcast catalog remove` removes them."
        )
    if done.earlier_ingests:
        click.echo(f"\nEarlier ones that can be undone: {done.earlier_ingests}.")


def _print_changes(changes: list["CatalogChange"], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps([*map(asdict, changes)]))
        return
    print_rows(
        ("table", "id", "outcome"),
        [(change.table, change.id, change.outcome) for change in changes],
    )
    if notes := [printable(f"{change.id}: {note}.") for change in changes for note in change.notes]:
        click.echo("\n".join(["", *notes]))


@click.group("catalog")
def catalog_command() -> None:
    """Add spots, stations, regions and other rows of your own to the catalog."""


@catalog_command.command("add")
@click.argument("paths", nargs=-1, required=True, metavar="FILE...")
@json_option
@db_option
def add(paths: tuple[str, ...], as_json: bool, db: Path | None) -> None:
    """Add the rows of CSV files or workbooks, all or none.

    A file holds one or more tables, each under a header with at least these columns:

    \b
      spot,island,lat,lon,shore_normal_deg,buoy_id
      station_id,kind,lat,lon
      point_id,lat,lon
      alias,spot
      region,time_zone,lat,lon
      threshold_id,region

    A spot may also have name, shore, window_from_deg, window_to_deg, wind_station_id,
    tide_station_id, guidance_point_id, gnis_id, gnis_name and gnis_edition. A station's kind is
    nearshore, offshore, wind or tide, and it may have name and cdip_id. A guidance point may have
    name and hindsight_buoy_id. An alias may have the kind lifeguard, for a place in the Weather
    Service's reports. A region also takes radius_km. A threshold takes face_ft or hs_m, and may
    name an island or a shore. Any row but a spot may have a source.

    What is assumed for a column that is left out is printed. To correct a row, add it again. A file
    may have up to 1,000 rows and 1 MB.
    """
    from surfcast.data.catalog import add_to_catalog

    _print_changes(add_to_catalog(*paths, db=db), as_json)


@catalog_command.command("remove")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@json_option
@db_option
def remove(ids: tuple[str, ...], as_json: bool, db: Path | None) -> None:
    """Remove rows that you added, unless data, a grade or another row needs them."""
    from surfcast.data.catalog import remove_from_catalog

    _print_changes(remove_from_catalog(*ids, db=db), as_json)


@click.command("hindsight")
@db_option
@format_option
def hindsight_command(db: Path | None, output_format: str) -> None:
    """Make guidance from the offshore buoys in the archive.

    Hindsight guidance knows the future, so it flatters skill. Every grade that uses it says so.
    """
    from surfcast.data.hindsight import hindsight

    points = hindsight(db)
    print_rows(points.columns, points.rows, output_format)
