"""Gathering what the report of grades and the report of models show, and rendering them."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from string import ascii_uppercase
from typing import Any

from surfcast.analysis.lookup import text_list
from surfcast.analysis.report import islands
from surfcast.analysis.report.records import (
    LIFEGUARD_CHANNELS,
    Result,
    Row,
    SharedBacktest,
    read_backtests,
)
from surfcast.analysis.report.series import (
    PAIRS_DRAWN,
    choose_runs,
    errors_by_lead,
    read_run_series,
    read_scatter,
)
from surfcast.archive import Connection
from surfcast.archive.connect import literal, rows_of
from surfcast.console import standings
from surfcast.contract import HORIZON_HOURS, format_time
from surfcast.grading.results import Grade
from surfcast.grading.reward_formula import own_reward_sql, read_formula
from surfcast.pages.rendering import Templates
from surfcast.text import CHANNEL_NAMES, guidance_in_words

# A page's backtests share this number between them. It is four issue times for each of 66 spots.
RUNS_DRAWN = 264
# Training leaves far more tasks, and episodes of a task, than a page can show.
TASKS_DRAWN = 60
EPISODES_DRAWN = 64

# The skills at which the map changes colour.
_SKILL_CLASS_EDGES = (-0.5, -0.25, -0.05, 0.05, 0.25, 0.5)


def _row(rows: Sequence[Row], **wanted: object) -> Row | None:
    """The first row that has all the wanted values."""
    return next((row for row in rows if wanted.items() <= row.items()), None)


_TEMPLATES = Templates(
    __package__,
    row=_row,
    instant=format_time,
    guidance=guidance_in_words,
    skill_class=lambda skill: bisect_right(_SKILL_CLASS_EDGES, skill),
)


def _section(connection: Connection, backtest: SharedBacktest, run_limit: int) -> dict[str, Any]:
    runs = read_run_series(connection, backtest, choose_runs(backtest, run_limit))
    channels = [channel["channel"] for channel in backtest.rules["channels"]]
    return {
        "backtest": backtest,
        "titles": {channel: CHANNEL_NAMES.get(channel, channel) for channel in channels},
        "map_panels": islands.lay_out_panels(backtest.spots),
        "drawn": {
            "horizon": HORIZON_HOURS,
            "baselines": backtest.baselines,
            "letters": [entry.letter for entry in backtest.entries],
            "leads": errors_by_lead(backtest),
            "runs": runs,
            "scatter": read_scatter(connection, backtest),
        },
    }


def _rewards(connection: Connection, results: Sequence[Result]) -> dict[str, dict[str, Any]]:
    """How each version of the rules made the rewards on the page. A scored table has none."""
    by_version: dict[str, list[Grade]] = {}
    for result in results:
        if isinstance(result, Grade):
            by_version.setdefault(result.rules, []).append(result)
    return {
        version: {
            "formula": read_formula(connection, version, grades),
            "own_sql": own_reward_sql(connection, version),
        }
        for version, grades in by_version.items()
    }


def render_grades(connection: Connection, grades: Sequence[Result], seed: int) -> str:
    """The page for these recorded grades. The same grades and seed give the same text."""
    backtests = read_backtests(connection, grades, seed)
    run_limit = RUNS_DRAWN // len(backtests)
    programs = dict.fromkeys(grade.program for grade in grades)
    return _TEMPLATES.render(
        "page.html",
        f"SurfCast report: {', '.join(programs)}",
        script="script.js",
        sections=[_section(connection, backtest, run_limit) for backtest in backtests],
        grades=grades,
        rewards=_rewards(connection, grades),
        seed=seed,
        lifeguard_channels=LIFEGUARD_CHANNELS,
        skill_class_edges=_SKILL_CLASS_EDGES,
        panel_px=(islands.WIDTH_PX, islands.HEIGHT_PX),
        marker_radius_px=islands.MARKER_RADIUS_PX,
        pairs_drawn=PAIRS_DRAWN,
    )


def _groups_by_task(connection: Connection, board: str) -> dict[str, list[Row]]:
    """Each model's newest rewards on the first tasks of a board in the table standings."""
    # Tasks that end in a number, such as train_mixed_9 and train_mixed_10, are sorted by it.
    task_order = "try_cast(split_part(groups.task, '_', 3) as hugeint), groups.task"
    query = f"""
        select groups.task, model, groups.mean_reward, rewards[-{EPISODES_DRAWN}:] as rewards
        from main.episode_groups as groups
        join standings using (
            model, rules, rules_digest, data_kind, data_digest, guidance_kind, limits, practice,
            split
        )
        where board = {literal(board)} and groups.episodes > 0
        qualify dense_rank() over (order by {task_order}) <= {TASKS_DRAWN}
        order by {task_order}
    """
    by_task = groupby(rows_of(connection, query), key=lambda row: row["task"])
    return {task: list(groups) for task, groups in by_task}


def render_models(connection: Connection, names: Sequence[str]) -> str:
    """The page for these models or evaluations. Each is compared with the first."""
    # From here on, an evaluation goes by its own name, as if it were a model.
    connection.execute(f"""
        create temp table named_episodes as
        select * exclude (name) replace (name as model)
        from main.episode_records join unnest({text_list(names)}) as names (name)
            on name = if(name in (select model from main.episode_records), model, run);
        create or replace temp view episode_records as from named_episodes;
        create temp table standings as from main.model_leaderboard
    """)
    by_board = groupby(rows_of(connection, "from standings"), key=lambda row: row["board"])
    boards = [
        {"rows": list(rows), "groups": _groups_by_task(connection, board)}
        for board, rows in by_board
    ]
    first = literal(names[0])
    differences = {
        other: rows_of(connection, f"from main.model_difference({first}, {literal(other)})")
        for other in names[1:]
    }
    return _TEMPLATES.render(
        "models.html",
        f"SurfCast models: {', '.join(names)}",
        letters=dict(zip(names, ascii_uppercase, strict=False)),
        boards=boards,
        differences=differences,
        words=standings,
        tasks_drawn=TASKS_DRAWN,
        episodes_drawn=EPISODES_DRAWN,
    )
