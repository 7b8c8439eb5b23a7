"""Models' standings and differences, written for a person.

The functions that return words are shared by the terminal and the report of models.
"""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import click

from surfcast.console.scorecard import HINDSIGHT_NOTE, LEAK_NOTE, print_table
from surfcast.text import printable, shortened

Row = Mapping[str, Any]

_MODEL_CHARS = 22
_CUT_OFF_NOTE = (
    "A reply that met the token limit counts as it stands. Raise max_tokens in --sampling for more."
)
_COLUMNS_NOTE = (
    "`submitted` is a share of the episodes, and `gate closed` counts the programs that failed the "
    "gate. `group sd` is the standard deviation of the rewards on one task."
)
_INTERVAL_NOTE = (
    "`low` and `high` are a 95% interval. With few episodes it reaches far down even if their "
    "rewards agree, because a model that has not failed yet still may."
)
# The columns of model_leaderboard that are printed, and the heading of each.
_HEADINGS = {
    "rank": "rank",
    "model": "model",
    "mean_reward": "reward",
    "low": "low",
    "high": "high",
    "room_won": "room won",
    "episodes": "episodes",
    "left_out": "left out",
    "submitted_share": "submitted",
    "gates_closed": "gate closed",
    "group_spread": "group sd",
}


def tasks_in_words(standing: Row) -> str:
    """The name of a leaderboard's one task, or how many tasks it has."""
    count = standing["tasks"] + standing["tasks_left_out"]
    return str(standing["task"] or f"{count:,} {standing['split']} tasks")


def conditions_in_words(row: Row) -> str:
    """The conditions that a row of model_leaderboard or of model_difference was earned under."""
    words = [
        f"{row['data_kind']} data",
        f"{row['guidance_kind']} guidance" if row["environment"] == "surf" else "cyclone desk",
        f"rules {row['rules']}",
    ]
    if row["environment"] == "cyclone_expert":
        words.append("expert tasks")
    # The digest of worlds ends with the fingerprint of their key.
    if row["data_digest"].startswith("worlds-"):
        words.append(f"key {row['data_digest'].rpartition('-')[2]}")
    practice = [row[name] for name in ("practice", "a_practice", "b_practice") if name in row]
    if any(practice):
        words.append(f"practice {' against '.join(map(str, dict.fromkeys(practice)))}")
    if row["limits"] != "{}":
        words.append(f"limits {row['limits']}")
    return ", ".join(words)


def board_caveats(board: Sequence[Row]) -> list[str]:
    """What must be said beside one leaderboard's rows of model_leaderboard."""
    caveats = []
    for row in board:
        if row["left_out"]:
            left_out = str(row["left_out"])
            if row["tasks_left_out"]:
                left_out += f", and with them {row['tasks_left_out']} of the tasks"
            caveats.append(
                f"{row['model']}: episodes left out for a fault that was not the model's, or an "
                f"interruption: {left_out}."
            )
        if len(row["samplings"]) > 1:
            caveats.append(
                f"{row['model']}: its episodes pool {len(row['samplings'])} sampling settings."
            )
    turn_limits = sorted({limit or 0 for row in board for limit in row["turn_limits"]})
    if len(turn_limits) > 1:
        listed = ", ".join(str(limit or "not recorded") for limit in turn_limits)
        caveats.append(
            "Not all of these episodes were allowed the same number of turns, which may favour "
            f"some. The limits were: {listed}."
        )
    if board[0]["task"] and any(row["low"] is not None for row in board):
        caveats.append("An interval from one task speaks for that task alone.")
    return caveats


def verdict(row: Row, a: str, b: str) -> str:
    """What a row of model_difference says, with its sides called `a` and `b`."""
    lead = f"{a} minus {b} is {row['difference']:+z.3f}"
    if row["is_distinguishable"] is None:
        return f"{lead}. An interval needs a second task, or a second episode on each side."
    if row["is_distinguishable"]:
        conclusion = f"{a if row['difference'] > 0 else b} earns more"
    else:
        conclusion = "It is not distinguishable from zero"
    if row["tasks"] == 1:
        conclusion += " on this task"
    return (
        f"{lead}, with a paired 95% interval of {row['low']:+z.3f} to {row['high']:+z.3f}. "
        f"{conclusion}."
    )


def _print_warnings(rows: Sequence[Row]) -> None:
    if any(row["guidance_kind"] == "hindsight" for row in rows):
        click.echo(HINDSIGHT_NOTE)
    if any(row.get("implausible") for row in rows):
        click.echo(f"Some skill is implausibly high. {LEAK_NOTE}")


def _print_tokens(board: Sequence[Row]) -> None:
    """Print the tokens that each model used, if its driver saw the replies and counted them."""
    if not any(row["mean_tokens"] or row["cut_off_replies"] for row in board):
        return
    rows = [
        (
            shortened(row["model"], _MODEL_CHARS),
            None if row["mean_tokens"] is None else round(row["mean_tokens"]),
            None if row["mean_reasoning_tokens"] is None else round(row["mean_reasoning_tokens"]),
            row["cut_off_replies"],
        )
        for row in board
    ]
    columns = ("model", "tokens an episode", "of them reasoning", "replies cut off")
    print_table("Tokens", columns, rows)
    if any(row["cut_off_replies"] for row in board):
        click.echo(f"  {_CUT_OFF_NOTE}")


def _print_board(board: Sequence[Row]) -> None:
    headings = dict(_HEADINGS)
    if all(row["room_won"] is None for row in board):
        del headings["room_won"]
    rows = []
    for row in board:
        shown = {**row, "model": shortened(row["model"], _MODEL_CHARS)}
        rows.append([shown[column] for column in headings])
    title = f"Models on {tasks_in_words(board[0])}: {conditions_in_words(board[0])}"
    print_table(title, list(headings.values()), rows)
    for caveat in board_caveats(board):
        click.echo(textwrap.indent(textwrap.fill(printable(caveat), 98), "  "))
    _print_tokens(board)


def print_standings(rows: Sequence[Row]) -> None:
    """Print rows of model_leaderboard, with a table for each set of conditions."""
    boards = [list(board) for _, board in groupby(rows, key=lambda row: row["board"])]
    for board in boards:
        _print_board(board)
    if rows:
        has_interval = any(row["low"] is not None for row in rows)
        note = f"{_COLUMNS_NOTE} {_INTERVAL_NOTE}" if has_interval else _COLUMNS_NOTE
        click.echo(f"\n{textwrap.fill(note, 100)}")
    if len(boards) > 1:
        click.echo(
            "\nThese leaderboards differ in tasks, rules, data or limits, so compare models only "
            "within one.\n"
            "`surfcast compare` pairs the tasks that two models share."
        )
    _print_warnings(rows)


def print_endings(row: Row) -> None:
    """Print how the episodes behind a row of model_leaderboard ended, and which checks failed."""
    endings = ", ".join(f"{count} {reason}" for reason, count in row["reasons"].items())
    click.echo(f"Endings: {endings}.")
    pass_rates = row["check_pass_rates"] or {}
    failing = [f"{name} {rate:.0%}" for name, rate in pass_rates.items() if rate < 1]
    if failing:
        click.echo(printable(f"Checks that not every graded program passed: {', '.join(failing)}."))


def print_differences(a: str, b: str, rows: Sequence[Row]) -> None:
    """Print the rows of model_difference for the models or evaluations `a` and `b`."""
    click.secho(printable(f"A: {a}") + "\n" + printable(f"B: {b}"), bold=True)
    for row in rows:
        sides = [
            ("A", row["a_reward"], row["a_episodes"], row["a_left_out"], row["a_ahead"]),
            ("B", row["b_reward"], row["b_episodes"], row["b_left_out"], row["b_ahead"]),
        ]
        noun = "tasks" if row["tasks"] > 1 else "task"
        title = f"{row['tasks']} {row['split']} {noun} in common: {conditions_in_words(row)}"
        print_table(title, ("", "reward", "episodes", "left out", "tasks ahead"), sides)
        click.echo(f"\n{verdict(row, 'A', 'B')}")
    _print_warnings(rows)
