"""The `backtest` tool: a grade on the development years, which the agent may read in full."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from surfcast import archive
from surfcast.archive import Connection
from surfcast.archive.shadow import World
from surfcast.contract import HORIZON_HOURS, GuidanceKind, format_time
from surfcast.episode.walls import WORKSPACE
from surfcast.errors import InputError
from surfcast.grading.draws import draw_mixed, read_span, year_with
from surfcast.grading.results import Grade
from surfcast.grading.tasks import PRACTICE, Backtest, mixed_task

# No practice run is this near the year's end. An observation may be paired some hours past the
# horizon, and a probe moves the issue time by some more.
_MARGIN = timedelta(hours=HORIZON_HOURS + 48)
_TRACEBACK_LINES = 30
_PROGRAM_FOLDER = re.compile(r"/[^\s\"']*/(?:submission|program)(?=/)")


def plan_practice(
    connection: Connection, guidance: GuidanceKind, world: World | None = None
) -> Backtest:
    """Draw mixed runs from the last development year that can be graded.

    A year with this kind of guidance is preferred. The draw does not depend on the episode's task,
    so it gives away nothing of that task's runs or probes.
    """
    development_end = archive.years(connection).development_end
    years = connection.execute(f"""
        select distinct if(available_at is null, 'hindsight', 'forecast') as kind,
            year(make_timestamp(epoch_us(valid_at))) as year
        from main.guidance where valid_at < timestamptz '{format_time(development_end)}'
        order by kind <> '{guidance}', year desc
    """).fetchall()
    for kind, year in years:
        first = datetime(year, 1, 1, tzinfo=UTC)
        end = datetime(year + 1, 1, 1, tzinfo=UTC)
        usable = year_with(read_span(connection, first, end - _MARGIN, end), kind)
        if len(usable.hours):
            task = mixed_task(PRACTICE, PRACTICE, 0, draw_mixed(usable, PRACTICE, 0))
            return Backtest(task.spots, task.issue_times, kind, replace(task, world=world))
    raise InputError(
        f"No hour before {development_end.year} has both guidance and observations, so there is "
        "nothing to practise on. Leave --practice out, or ingest earlier years."
    )


def scorecard(grade: Grade, year: int) -> str:
    credit = "" if grade.forecast_credit is None else f", credit {grade.forecast_credit:.3f}"
    failed = {name: check.detail for name, check in grade.checks.items() if not check.passed}
    lines = [
        f"Practice on {grade.runs.total} runs in {year} ({grade.data} data, {grade.guidance} "
        f"guidance). Whatever you fitted on {year} looks better here than it will when graded.",
        f"Reward {grade.reward:.3f}: software {grade.software:.3f}{credit}, forecast skill "
        f"{grade.forecast_skill:.3f}.{'' if grade.gate_open else ' The gate is closed.'}",
        f"Checks: {len(grade.checks) - len(failed)} of {len(grade.checks)} passed. "
        f"Failed runs: {grade.runs.failed}.",
        *(f"FAIL {name}: {detail}" for name, detail in failed.items()),
        "Mean absolute errors:",
        " | ".join(("channel", "pairs", "yours", *grade.baselines, "skill", "weight")),
    ]
    for name, channel in grade.channels.items():
        errors = (channel.mae, *channel.baseline_maes.values())
        figures = (*errors, channel.skill_unclipped, channel.effective_weight)
        cells = [name, str(channel.pairs), *(f"{figure:.3f}" for figure in figures)]
        lines.append(" | ".join(cells))
    if failure := grade.first_failure:
        where = f"for {failure.spot} at {format_time(failure.issue_time)}"
        if failure.is_probe:
            where = f"in a check {where}"
        lines.append(f"First failure, {where}: {failure.reason}")
        lines += failure.stderr.splitlines()[-_TRACEBACK_LINES:]
    return _PROGRAM_FOLDER.sub(str(WORKSPACE), "\n".join(lines))
