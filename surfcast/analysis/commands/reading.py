"""The commands that answer questions about recorded grades and episodes."""

from __future__ import annotations

import json
import logging
import sys
from dataclasses import asdict, astuple
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from surfcast.analysis import BREAKDOWNS
from surfcast.console.options import (
    db_option,
    format_option,
    json_option,
    programs_option,
    split_option,
)
from surfcast.console.scorecard import (
    HINDSIGHT_NOTE,
    LEAK_NOTE,
    TOO_FEW_BLOCKS_NOTE,
    print_grade,
    print_score,
    print_table,
    seed_option,
)
from surfcast.console.standings import print_differences, print_standings
from surfcast.console.tables import print_rows
from surfcast.contract import format_time
from surfcast.text import guidance_in_words, printable, shortened

if TYPE_CHECKING:
    from surfcast.analysis.comparison import Comparison, Difference, Side

logger = logging.getLogger("surfcast")

_DISTINGUISHABLE_IN_WORDS = {True: "yes", False: "no", None: "no interval"}
# The other columns of a board leave this much of a line of 100 for a program's name.
_NAME_CHARS = 30


def _print_breakdown(by: tuple[str, ...], entries: list[dict[str, object]]) -> None:
    columns = list(entries[0])
    # The columns that were grouped by stand between these two.
    keys = columns[columns.index("channel") : columns.index("pairs") + 1]
    # A baseline that the grade's rules lack has a column of nulls.
    errors = [name for name in columns if name.endswith("mae") and entries[0][name] is not None]
    headings = ["program" if name == "mae" else name.removesuffix("_mae") for name in errors]
    rows = [[entry[name] for name in (*keys, *errors, "skill")] for entry in entries]
    title = f"Mean absolute error by {', '.join(by)}, with clipped skill"
    print_table(title, (*keys, *headings, "skill"), rows)


@click.command("show")
@click.argument("grade", default="latest")
@db_option
@click.option(
    "--by",
    multiple=True,
    type=click.Choice(list(BREAKDOWNS)),
    help="Break the errors and skill down by one of these, where `lead` is the hour of lead and "
    "`day` is the day of lead. It may be repeated.",
)
@seed_option
@json_option
def show_command(
    grade: str, db: Path | None, by: tuple[str, ...], seed: int, as_json: bool
) -> None:
    """Show a recorded grade, with an interval for each skill.

    GRADE is a program's name, which means its newest grade, or NAME~1 for the version before that.
    It may also be a grade's id, the start or end of one, or `latest`, which is the default.
    """
    from surfcast.analysis.grades import read_breakdown, read_intervals
    from surfcast.analysis.lookup import find_grade
    from surfcast.analysis.queries import reading_grades
    from surfcast.archive.lean import is_lean
    from surfcast.grading.results import Score, read_result

    with reading_grades(db) as connection:
        result = read_result(connection, find_grade(connection, grade))
        has_pairs = not is_lean(connection, result.grade_id)
        intervals = read_intervals(connection, result.grade_id, seed) if has_pairs else {}
        entries = read_breakdown(connection, result, by).to_dicts() if by else []
    for entry in entries:
        if "issue_time" in entry:
            entry["issue_time"] = format_time(entry["issue_time"])
    if as_json:
        shown = result.to_dict()
        shown["intervals"] = {channel: asdict(interval) for channel, interval in intervals.items()}
        if by:
            shown["breakdown"] = entries
        click.echo(json.dumps(shown))
        return
    if isinstance(result, Score):
        print_score(result)
    else:
        print_grade(result)
    if not has_pairs:
        click.echo("\nThis grade is lean: its pairs were not kept, so it has no intervals.")
        return
    print_table(
        "Skill, with 95% intervals. Here it is clipped, as it is in forecast skill",
        ("channel", "skill", "low", "high", "issue times", "blocks"),
        [(channel, *astuple(interval)) for channel, interval in intervals.items()],
    )
    if any(interval.low is None for interval in intervals.values()):
        click.echo(TOO_FEW_BLOCKS_NOTE)
    if entries:
        _print_breakdown(by, entries)


def _conclusion(overall: Difference) -> str:
    if not overall.blocks:
        return "No verdict: a lean grade has not kept the pairs that an interval needs."
    if overall.is_distinguishable is None:
        return f"No verdict on forecast skill. {TOO_FEW_BLOCKS_NOTE}"
    if not overall.is_distinguishable:
        return "The difference in forecast skill is not distinguishable from zero."
    better = "A" if overall.difference > 0 else "B"
    return f"{better} has more forecast skill: the difference is distinguishable from zero."


def _print_side(letter: str, side: Side) -> None:
    grades = side.grade_ids[0] if len(side.grade_ids) == 1 else f"{len(side.grade_ids)} grades"
    gate = "" if side.gate_open else ", gate closed"
    click.secho(f"{letter}: {printable(side.version_name)} ({grades}{gate})", bold=True)


def _print_comparison(result: Comparison) -> None:
    sides = {"A": result.a, "B": result.b}
    for letter, side in sides.items():
        _print_side(letter, side)
    for name, count in {side.program.rstrip("/"): side.versions for side in sides.values()}.items():
        if count > 1:
            click.echo(
                printable(
                    f"There are {count} versions of {name}. The name alone means the newest, and "
                    f"{name}~1 the one before."
                )
            )
    overall = result.forecast_skill
    click.echo(f"{result.data} data, {guidance_in_words(result.guidance)}, rules {result.rules}")
    blocks = f", blocks {overall.blocks}" if overall.blocks else ""
    click.echo(f"In common: runs {overall.runs}, issue times {overall.issue_times}{blocks}")
    rows, channels = [], result.to_rows().to_dicts()
    for row in channels:
        figures = [row[name] for name in ("a_skill", "b_skill", "difference", "low", "high")]
        rows.append(
            (row["channel"], *figures, _DISTINGUISHABLE_IN_WORDS[row["is_distinguishable"]])
        )
    columns = ("channel", "A", "B", "A - B", "low", "high", "distinguishable")
    print_table("Skill, and A minus B with its paired 95% interval", columns, rows)
    click.echo("A - B is above 0 where A is better.")
    if any(min(row["a_skill"], row["b_skill"]) < 0 for row in channels):
        click.echo("A grade clips skill below 0 and this does not, so `all` can be lower here.")
    click.echo(f"\n{_conclusion(overall)}")
    for letter, side in sides.items():
        if not side.gate_open:
            click.echo(
                f"{letter}'s gate is closed, so its reward counts none of this skill. "
                "`surfcast show` names the failed checks."
            )
    if result.a.is_table or result.b.is_table:
        click.echo("Only pairs that both answered count. A table is not checked for leakage.")
    if result.guidance == "hindsight":
        click.echo(HINDSIGHT_NOTE)


@click.command("compare")
@click.argument("a")
@click.argument("b")
@db_option
@split_option
@click.option(
    "--rules", metavar="VERSION", help="Use only results under this version of the rules."
)
@programs_option
@seed_option
@json_option
def compare_command(
    a: str,
    b: str,
    db: Path | None,
    split: str | None,
    rules: str | None,
    programs: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Say whether A is better than B, on the tasks or runs that both had.

    Two models, or two evaluations, are compared by reward, task by task. Programs are compared by
    skill that is not cut off at 0. A program's name stands for all the grades of its newest
    version, and NAME~1 for those of the version before. A grade's id stands for that grade alone.
    """
    from surfcast.analysis.comparison import compare
    from surfcast.analysis.models import compare_models, episode_names

    models = set() if programs else episode_names(db) & {a, b}
    if models == {a, b}:
        rows = compare_models(a, b, db=db, split=split, rules=rules).to_dicts()
        if as_json:
            click.echo("\n".join(json.dumps({"a": a, "b": b} | row) for row in rows))
        else:
            print_differences(a, b, rows)
        return
    for name in models:
        logger.warning(
            "%s is a model or an evaluation, but the other is not. So only the newest program that "
            "it wrote is compared.",
            name,
        )
    result = compare(a, b, db=db, split=split, rules=rules, seed=seed)
    if as_json:
        click.echo(json.dumps(result.to_dict()))
    else:
        _print_comparison(result)


def _print_board(entries: list[dict[str, Any]], names: dict[tuple[str, str], str]) -> None:
    """Print one board's rows of leaderboard. `names` is the result of `version_names`."""
    board = entries[0]
    is_one_backtest = board["backtests"] == 1
    if is_one_backtest:
        runs = board["task"] or "Chosen runs"
    else:
        runs = f"{board['backtests']} {board['split']} tasks"
    labels = f"{board['data_kind']} data, {board['guidance_kind']} guidance, rules {board['rules']}"
    if board["isolation"] != "kernel":
        labels += ", not confined by the kernel"
    # Only where `tuned` and `oracle` have both been graded.
    room = ["room_won"] if board["room_won"] is not None else []
    rows = [
        (
            entry["rank"],
            shortened(names[entry["program"].rstrip("/"), entry["submission_sha256"]], _NAME_CHARS),
            entry["reward"],
            entry["software"],
            entry["forecast_skill"],
            *(entry[column] for column in room),
            entry["grade_ids"][0] if is_one_backtest else entry["submission_sha256"][:8],
            "leak?" if entry["is_implausible"] else "",
        )
        for entry in entries
    ]
    id_heading = "grade" if is_one_backtest else "submission"
    headings = ("rank", "program", "reward", "software", "skill", *room, id_heading, "")
    print_table(f"{runs}: {labels}", headings, rows)


@click.command("leaderboard")
@db_option
@click.option("--task", metavar="ID", help="Rank everything that was graded on this task.")
@split_option
@click.option(
    "--rules", metavar="VERSION", help="Use only results under this version of the rules."
)
@click.option(
    "--run", metavar="NAME", help="Rank only the episodes of the evaluation that has this name."
)
@click.option(
    "--models",
    is_flag=True,
    help="Rank only models, with the columns of the view model_leaderboard.",
)
@format_option
def leaderboard_command(
    db: Path | None, run: str | None, models: bool, output_format: str, **chosen: str | None
) -> None:
    """Rank models and programs by reward.

    There is a leaderboard for each set of tasks, version of the rules and kind of guidance. A model
    is ranked by all its episodes, and one that it failed counts as the lowest reward.
    """
    from surfcast.analysis.grades import leaderboard, version_names
    from surfcast.analysis.models import model_leaderboard

    only_models = bool(models or run)
    standings = model_leaderboard(db, run=run, **chosen)
    result = standings if only_models else leaderboard(db, **chosen)
    if not (result.rows or standings.rows):
        if only_models:
            click.echo("There are no such episodes yet. Make one with `surfcast eval`.", err=True)
        else:
            click.echo("There are no such grades yet. Make one with `surfcast grade`.", err=True)
    if output_format != "table":
        print_rows(result.columns, result.rows, output_format)
        return
    print_standings(standings.to_dicts())
    # The rows with no submission are models, which have just been printed.
    entries = [row for row in result.to_dicts() if row.get("submission_sha256")]
    names = version_names(db) if entries else {}
    for _, board in groupby(entries, key=lambda entry: entry["board"]):
        _print_board(list(board), names)
    if any(entry["guidance_kind"] == "hindsight" for entry in entries):
        click.echo(f"\n{HINDSIGHT_NOTE}")
    if any(entry["is_implausible"] for entry in entries):
        click.echo(f"\nSkill marked leak? is implausibly high. {LEAK_NOTE}")


@click.command("report")
@click.argument("grades", metavar="GRADE...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    type=click.Path(path_type=Path),
    help="Write the report to this file, whose name ends in .html.",
)
@db_option
@programs_option
@seed_option
def report_command(
    grades: tuple[str, ...], output: Path, db: Path | None, programs: bool, seed: int
) -> None:
    """Write one HTML page about recorded grades or models, which works offline.

    Name up to eight grades, as for `surfcast show`. Those with the same runs are drawn together and
    compared with the first. If every name is a model's or an evaluation's, the page is about their
    episodes.
    """
    from surfcast.analysis.models import episode_names
    from surfcast.analysis.report.writing import write_model_report, write_report

    if not programs and set(grades) <= episode_names(db):
        page = write_model_report(grades, output, db=db)
    else:
        page = write_report(grades, output, db=db, seed=seed)
    click.echo(printable(f"Wrote {page}."))


@click.command("sql")
@click.argument("sql", metavar="QUERY")
@db_option
@format_option
@click.option("--write", is_flag=True, help="Let the query change the archive.")
def sql_command(sql: str, db: Path | None, output_format: str, write: bool) -> None:
    """Run SQL on the archive, and print the rows.

    Try `surfcast sql "from start_here"`, which lists the views to begin with. A QUERY of - is read
    from standard input. Nothing can be changed without --write.
    """
    from surfcast.analysis.queries import query

    result = query(sys.stdin.read() if sql == "-" else sql, db=db, write=write)
    print_rows(result.columns, result.rows, output_format)


@click.command("submission")
@click.argument("episode")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@db_option
def submission_command(episode: str, folder: Path, db: Path | None) -> None:
    """Write out the program that an episode submitted.

    EPISODE is the id of the episode or of its grade, or the program's hash, or either end of one.
    DIR is a new or empty folder. A model wrote the program, so run it only through SurfCast, which
    confines it.
    """
    from surfcast.analysis.models import write_submission

    click.echo(printable(f"Wrote {write_submission(episode, folder, db=db)}."))
