"""Reading a grade or a score from the tables that record it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.archive.records import UNRECORDED
from surfcast.archive.rows import rows_of
from surfcast.contract import DEVELOPMENT_END, FITTED_BUILT_INS, epoch_us
from surfcast.errors import InputError
from surfcast.grading.results import Answered, Channel, Check, Grade, Runs, Score


def read_checks(connection: Connection, grade_id: str, rules: str) -> dict[str, Check]:
    rows = connection.execute(f"""
        select check_name, passed, detail, is_gate
        from main.grade_checks join main.rule_checks using (check_name)
        where grade_id = {literal(grade_id)} and rules = {literal(rules)} order by position
    """).fetchall()
    return {name: Check(*verdict) for name, *verdict in rows}


def _channel(row: dict[str, Any]) -> Channel:
    maes = {name: mae for name, mae in row.items() if name.endswith("_mae") and mae is not None}
    later = [
        (it.removesuffix("_mae"), maes[it]) for it in maes if it not in Channel.__annotations__
    ]
    return Channel(
        **{name: row[name] for name in row.keys() & Channel.__annotations__},
        later_maes=tuple(later) or None,
    )


def _read_channels(connection: Connection, grade_id: str) -> dict[str, Channel]:
    query = f"""
        select errors.* from main.errors_by_channel as errors
        join main.rule_channels using (rules, channel)
        where grade_id = {literal(grade_id)} order by position
    """
    return {row["channel"]: _channel(row) for row in rows_of(connection, query)}


def _read_runs(connection: Connection, grade_id: str) -> Runs:
    rows = connection.execute(f"""
        select if(failed, if(outcome = 'ok', 'invalid_output', outcome), null) as cause, count(*)
        from main.run_outcomes join main.grade_verdicts using (grade_id, run_id)
        where grade_id = {literal(grade_id)} group by cause order by cause
    """).fetchall()
    outcomes = {cause: count for cause, count in rows if cause}
    return Runs(sum(count for _, count in rows), sum(outcomes.values()), outcomes)


def _starts_early(connection: Connection, grade_id: str) -> bool:
    query = f"""
        from main.run_outcomes where grade_id = {literal(grade_id)}
            and epoch_us(issue_time) < {epoch_us(DEVELOPMENT_END)} limit 1
    """
    return bool(connection.execute(query).fetchall())


def read_grade(connection: Connection, grade_id: str) -> Grade:
    """A grade that is recorded."""
    query = f"""
        select columns('^forecast_(skill|credit)$'),
            grade_id, program, task, reward, software, gate_open, rules,
            data_kind as data, guidance_kind as guidance, isolation
        from main.grade_records where grade_id = {literal(grade_id)}
    """
    [record] = rows_of(connection, query)
    if record["reward"] is None:
        raise InputError(
            f"{record['program']} is a scored table, and no program's grade. "
            "`surfcast score` scores it again."
        )
    return Grade(
        **record,
        is_in_sample=record["program"] in FITTED_BUILT_INS and _starts_early(connection, grade_id),
        checks=read_checks(connection, grade_id, record["rules"]),
        channels=_read_channels(connection, grade_id),
        runs=_read_runs(connection, grade_id),
    )


def is_table(connection: Connection, grade_id: str) -> bool:
    query = f"from main.grade_coverage where grade_id = {literal(grade_id)} limit 1"
    return bool(connection.execute(query).fetchall())


def read_score(connection: Connection, grade_id: str) -> Score:
    own = f"grade_id = {literal(grade_id)}"
    query = f"""
        select grade_id, program, forecast_skill, rules, data_kind as data,
            guidance_kind as guidance, answered_share
        from main.scored_tables where {own}
    """
    [record] = rows_of(connection, query)
    counts = connection.execute(f"""
        select channel, possible_pairs, answered_pairs, pairs
        from main.grade_coverage join main.rule_channels using (channel)
        where {own} and rules = {literal(record["rules"])} order by position
    """).fetchall()
    return Score(
        **record,
        channels=_read_channels(connection, grade_id),
        runs=_read_runs(connection, grade_id),
        coverage={channel: Answered(*pairs) for channel, *pairs in counts},
    )


def read_result(connection: Connection, grade_id: str) -> Grade | Score:
    return (read_score if is_table(connection, grade_id) else read_grade)(connection, grade_id)


def read_previous(connection: Connection, grade: Grade) -> Grade | None:
    """The last grade under the same name and rules, of the same task or else the same runs."""
    own = literal(grade.grade_id)
    runs = "select list((spot, issue_time) order by spot, issue_time) from main.run_outcomes"
    same_runs = f"({runs} where grade_id = it.grade_id) = ({runs} where grade_id = {own})"
    same = f"task = {literal(grade.task)}" if grade.task else f"task is null and {same_runs}"
    found = connection.execute(f"""
        select grade_id from main.grades as it
        where rtrim(program, '/') = {literal(grade.program.rstrip("/"))} and grade_id < {own}
            and (rules, guidance_kind) = ({literal(grade.rules)}, {literal(grade.guidance)})
            and rescored_from is null and {same}
        order by graded_at desc limit 1
    """).fetchall()
    return read_grade(connection, found[0][0]) if found else None


def read_scored(connection: Connection, record: Path) -> Grade:
    """The grade whose record shadows the stored tables."""
    return replace(read_grade(connection, UNRECORDED), grade_id=record.name)
