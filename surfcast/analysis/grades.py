"""Questions about recorded grades.

A `grade` is an id, four or more characters from its start or end, the name of a program (for its
newest grade), such a name with ~1 (for the version before), or "latest".
"""

from collections.abc import Sequence
from dataclasses import dataclass

from surfcast import archive
from surfcast.analysis import BREAKDOWNS
from surfcast.analysis.lookup import find_grade, text_list
from surfcast.analysis.queries import matching, reading_grades
from surfcast.archive.connect import literal
from surfcast.archive.lean import require_pairs
from surfcast.archive.rules import read_rules
from surfcast.archive.shadow import shadow_with_query
from surfcast.errors import InputError
from surfcast.grading.results import Grade, Score, read_result
from surfcast.locate import PathLike, archive_to_use, require_ranked_task
from surfcast.tabular import Rows, read_rows

# The end of a query that lists channels as a scorecard does. The channel "all" comes last.
IN_CHANNEL_ORDER = "left join main.rule_channels using (rules, channel) order by position"

# The columns of the view leaderboard for one task, with a board for each of its backtests.
_BOARDS_OF_A_TASK = """(
    select rank, backtest_id as board, rules, data_kind, guidance_kind,
        split_part(task, '_', 1) as split, task, 1 as backtests, program, submission_sha256,
        reward, round(software, 12) as software, forecast_skill, is_implausible,
        [grade_id] as grade_ids, isolation, room_won
    from main.program_grades where task = {task}
    union all by name
    from main.model_entries
    order by rules, guidance_kind, board, rank, program, submission_sha256
)"""


@dataclass(frozen=True)
class Interval:
    """A skill and its 95% interval. With too few blocks of issue times, the ends are None."""

    skill: float
    low: float | None
    high: float | None
    issue_times: int
    blocks: int


def recorded_grade(grade: str, *, db: PathLike | None = None) -> Grade | Score:
    """A grade, or a table's score, as it was recorded."""
    with reading_grades(db) as connection:
        return read_result(connection, find_grade(connection, grade))


def read_breakdown(
    connection: archive.Connection, result: Grade | Score, by: Sequence[str]
) -> Rows:
    require_pairs(connection, result.grade_id)
    columns = [BREAKDOWNS[name] for name in dict.fromkeys(by)]
    query = f"""
        from main.errors_by({columns}) where grade_id = {literal(result.grade_id)}
        order by list_position({text_list(result.channels)}, channel), {", ".join(columns)}
    """
    return read_rows(connection, query)


def breakdown(grade: str, by: str | Sequence[str], *, db: PathLike | None = None) -> Rows:
    """A grade's errors and skill by channel, and by one or more other things.

    Those are spot, island, shore, lead, day, season, surf-size and issue-time. The counts and sums
    add up to the grade's.
    """
    names = [by] if isinstance(by, str) else list(by)
    if not names or not set(names) <= BREAKDOWNS.keys():
        raise InputError(
            f"A breakdown is by one or more of {', '.join(BREAKDOWNS)}. Use those in place of "
            f"{by!r}."
        )
    with reading_grades(db) as connection:
        result = read_result(connection, find_grade(connection, grade))
        return read_breakdown(connection, result, names)


def read_intervals(connection: archive.Connection, grade_id: str, seed: int) -> dict[str, Interval]:
    require_pairs(connection, grade_id)
    rows = connection.execute(f"""
        select channel, skill, low, high, issue_times, blocks
        from main.skill_intervals({literal(grade_id)}, {literal(seed)}) {IN_CHANNEL_ORDER}
    """).fetchall()
    return {channel: Interval(*figures) for channel, *figures in rows}


def skill_intervals(
    grade: str, *, db: PathLike | None = None, seed: int = 0
) -> dict[str, Interval]:
    """A 95% block bootstrap interval for each channel's skill and, as "all", for forecast skill."""
    with reading_grades(db) as connection:
        return read_intervals(connection, find_grade(connection, grade), seed)


def leaderboard(
    db: PathLike | None = None,
    *,
    task: str | None = None,
    split: str | None = None,
    rules: str | None = None,
) -> Rows:
    """The rows of the `leaderboard` view. With `task`, everything graded on that one task."""
    if task:
        require_ranked_task(task, db)
    wanted = matching(split=split, split_column="split", rules=rules)
    with reading_grades(db) as connection:
        if rules:
            # This refuses a version that the archive never had.
            read_rules(connection, rules, even_if_removed=True)
        boards = "main.leaderboard"
        if task:
            episodes = f"from archive.main.episode_records where task = {literal(task)}"
            shadow_with_query(connection, "episode_records", episodes)
            boards = _BOARDS_OF_A_TASK.format(task=literal(task))
        return read_rows(connection, f"from {boards} where {wanted}")


def version_names(db: PathLike | None = None) -> dict[tuple[str, str], str]:
    """The name of each program and submission hash, with ~1 and so on if it is not the newest."""
    query = "select program, submission_sha256, version_name from main.program_versions"
    with archive.reading(archive_to_use(db)) as connection:
        rows = connection.execute(query).fetchall()
    return {(program, sha256): name for program, sha256, name in rows}
