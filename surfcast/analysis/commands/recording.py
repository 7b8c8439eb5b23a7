"""The commands that score recorded grades again, or prune them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from surfcast.console.options import db_option, json_option
from surfcast.console.scorecard import HINDSIGHT_NOTE, print_table
from surfcast.errors import InputError
from surfcast.text import printable

if TYPE_CHECKING:
    from surfcast.analysis.rescore import Rescore


def _print_rescore(result: Rescore) -> None:
    from surfcast.analysis.rescore import moved_figures

    before, after = result.before, result.after
    click.secho(f"{printable(before.program)} on {before.task or 'the chosen runs'}", bold=True)
    click.echo(f"{after.data} data, {after.guidance} guidance, rules {after.rules}")
    if moved := moved_figures(before, after):
        print_table("What moved", ("", "before", "after"), moved)
    else:
        click.echo(f"\nNothing moved: the reward is still {after.reward:.3f}.")
    for move in result.moves:
        click.echo(f"Reward {move.reward_change:+.3f} from {move.cause}: {move.detail}.")
    if result.recorded:
        click.echo(f"Recorded as {after.grade_id}. The original, {before.grade_id}, stays.")
    elif result.moves:
        click.echo("Nothing was recorded: this is a dry run.")
    else:
        click.echo(
            "Nothing was recorded: its rules and the data that it was scored on are unchanged."
        )
    if after.guidance == "hindsight":
        click.echo(HINDSIGHT_NOTE)


@click.command("rescore")
@click.argument("grades", metavar="GRADE...", nargs=-1)
@db_option
@click.option(
    "--all", "everything", is_flag=True, help="Rescore every grade that is on the leaderboard."
)
@click.option(
    "--rules",
    metavar="VERSION",
    help="Score under this version of the rules. [default: each grade's own]",
)
@click.option(
    "--dry-run", is_flag=True, help="Show which figures would change, and record nothing."
)
@json_option
def rescore_command(
    grades: tuple[str, ...],
    db: Path | None,
    everything: bool,
    rules: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Score stored forecasts again, and show what moved and why.

    No program is run. The result is a new grade, and the original stays. Name grades as for
    `surfcast show`. With --json, a line is printed for each.
    """
    from surfcast.analysis.grades import recorded_grade
    from surfcast.analysis.rescore import grades_to_rescore, rescore

    if bool(grades) == everything:
        raise InputError("Name the grades to score again, or give --all, but not both.")
    if everything:
        grade_ids = grades_to_rescore(db, rules=rules)
    else:
        # All the names are looked up first, because each new record changes what `latest` means.
        grade_ids = [recorded_grade(name, db=db).grade_id for name in grades]
    if not grade_ids:
        click.echo("There are no grades yet. Make one with `surfcast grade`.", err=True)
    for place, grade_id in enumerate(dict.fromkeys(grade_ids)):
        result = rescore(grade_id, db=db, rules=rules, dry_run=dry_run)
        if as_json:
            click.echo(json.dumps(result.to_dict()))
            continue
        if place:
            click.echo()
        _print_rescore(result)


@click.command("prune")
@db_option
@click.option(
    "--before", metavar="DATE", help="Prune the records from before this date or time, in UTC."
)
@click.option(
    "--keep-last",
    type=click.IntRange(min=0),
    metavar="N",
    help="Leave the newest N of the chosen records as they are.",
)
@click.option(
    "--run", metavar="NAME", help="Prune the records of the evaluation that has this name."
)
@click.option("--model", metavar="NAME", help="Prune the records of this model.")
@click.option(
    "--delete", is_flag=True, help="Delete the chosen records, and do not only make them lean."
)
@click.option(
    "--dry-run", is_flag=True, help="Count the records that would be pruned, and change nothing."
)
def prune_command(db: Path | None, delete: bool, dry_run: bool, **chosen: Any) -> None:
    """Free space by making old grades and episodes lean, or by deleting them.

    A lean grade keeps its sums and verdicts, and loses its forecasts and pairs. A lean episode
    keeps its figures and its program, and loses what was said. Neither can be undone.
    """
    from surfcast.analysis.prune import prune

    pruned = prune(db, delete=delete, dry_run=dry_run, **chosen)
    change = "deleted" if delete else "made lean"
    done = f"Would be {change}" if dry_run else change.capitalize()
    click.echo(f"{done}: grades {pruned.grades:,}, episodes {pruned.episodes:,}.")
