"""What a grade or a scored table comes to, and reading that from the tables that record it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from surfcast import world_keys
from surfcast.archive import Connection
from surfcast.archive.connect import literal, rows_of
from surfcast.archive.records import UNRECORDED
from surfcast.contract import FITTED_BUILT_INS, DataKind, GuidanceKind
from surfcast.errors import InputError
from surfcast.names import parse_world_name
from surfcast.tabular import Rows, Tabular

_FIXED_BASELINES = ("persistence", "passthrough", "climatology", "recent")


@dataclass(frozen=True)
class Check:
    passed: bool
    detail: str
    # Whether failing it zeroes forecast skill.
    is_gate: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Channel:
    """One channel's mean absolute errors, over the same pairs, and its skill."""

    pairs: int
    mae: float
    persistence_mae: float
    # None only in a table that was scored with no guidance.
    passthrough_mae: float
    skill: float
    skill_unclipped: float
    weight: float
    effective_weight: float
    unit: str
    # The baselines that rules v2 adds. None under v1.
    climatology_mae: float | None = None
    recent_mae: float | None = None
    # Skill high enough to suggest a leak. It does not change the reward.
    is_implausible: bool = False
    # Any other baselines of the rules, as (name, mae).
    later_maes: tuple[tuple[str, float], ...] | None = None

    @property
    def baseline_maes(self) -> dict[str, float]:
        """The mean absolute error of each baseline that the grade's rules have."""
        fixed = {name: getattr(self, f"{name}_mae") for name in _FIXED_BASELINES}
        later = dict(self.later_maes or ())
        return {name: mae for name, mae in fixed.items() if mae is not None} | later


@dataclass(frozen=True)
class Runs:
    """The backtest's runs. `outcomes` counts the failed ones by cause."""

    total: int
    failed: int
    outcomes: Mapping[str, int]


@dataclass(frozen=True)
class FailedRun:
    """The first run that should have given a forecast and did not.

    `stderr` is the program's own text and may hold truth: never show it to a working agent.
    """

    spot: str
    issue_time: datetime
    is_probe: bool
    reason: str
    stderr: str


def _as_json(result: "Conformance | Grade | Score") -> dict[str, Any]:
    fields = asdict(result)
    # These are only for a person at the terminal.
    for name in ("first_failure", "previous", "room_won"):
        fields.pop(name, None)
    # These are left out where they do not apply.
    for name in ("forecast_credit", "key_fingerprint"):
        if fields.get(name) is None:
            fields.pop(name, None)
    if not fields.get("is_in_sample"):
        fields.pop("is_in_sample", None)
    for check in fields.get("checks", {}).values():
        del check["is_gate"]
    for channel in fields.get("channels", {}).values():
        channel |= {f"{name}_mae": mae for name, mae in channel.pop("later_maes") or ()}
    return fields


@dataclass(frozen=True)
class Conformance:
    """The checks alone."""

    program: str
    software: float
    gate_open: bool
    checks: Mapping[str, Check]
    isolation: str
    first_failure: FailedRun | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """What `surfcast check --json` prints."""
        return _as_json(self)


class _ByChannel(Tabular):
    """What a grade and a score share. As a table, each has a row for each channel."""

    grade_id: str
    program: str
    forecast_skill: float
    rules: str
    data: DataKind
    guidance: str
    channels: Mapping[str, Channel]

    @property
    def baselines(self) -> list[str]:
        """The names of the baselines that it was scored against."""
        return list(next(iter(self.channels.values())).baseline_maes)

    def to_rows(self) -> Rows:
        rows = []
        for name, channel in self.channels.items():
            row = {"channel": name, "unit": channel.unit, "pairs": channel.pairs}
            row["mae"] = channel.mae
            for baseline, mae in channel.baseline_maes.items():
                row[f"{baseline}_mae"] = mae
            row |= {"skill": channel.skill, "effective_weight": channel.effective_weight}
            row |= {"program": self.program, "rules": self.rules}
            row |= {"data_kind": self.data, "guidance_kind": self.guidance}
            rows.append(row)
        return Rows.of(rows)


@dataclass(frozen=True)
class Grade(_ByChannel):
    """One program's reward on one backtest. Channels with no pairs are absent."""

    grade_id: str
    program: str
    task: str | None
    reward: float
    software: float
    forecast_skill: float
    gate_open: bool
    rules: str
    data: DataKind
    guidance: GuidanceKind
    isolation: str
    checks: Mapping[str, Check]
    channels: Mapping[str, Channel]
    runs: Runs
    first_failure: FailedRun | None = field(default=None, repr=False, compare=False)
    # What the reward pays for in place of forecast skill, under rules that have it.
    forecast_credit: float | None = None
    # Whether the program is a built-in, graded in the years that it was fitted on.
    is_in_sample: bool = False
    # On a world: a name for the world's key, which does not reveal it.
    key_fingerprint: str | None = None
    # The last grade under the same name on the same runs, if that was asked for.
    previous: "Grade | None" = field(default=None, repr=False, compare=False)
    # With `previous`, in a world where `tuned` and `oracle` have been graded: the share that it won
    # of the skill between them.
    room_won: float | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """What `surfcast grade --json` prints."""
        return _as_json(self)

    def _caption(self) -> str:
        caption = f"Reward {self.reward:.3f}, software {self.software:.3f}"
        if self.forecast_credit is not None:
            caption += f", forecast credit {self.forecast_credit:.3f}"
        caption += f", forecast skill {self.forecast_skill:.3f}"
        if not self.gate_open:
            caption += " (gate closed)"
        if self.is_in_sample:
            caption += ", in-sample"
        return f"{caption}."


@dataclass(frozen=True)
class Answered:
    """Of one channel's observations in the runs' horizons, how many a table forecast."""

    possible_pairs: int
    answered_pairs: int
    # Those of the answered ones that have a baseline.
    pairs: int


@dataclass(frozen=True)
class Score(_ByChannel):
    """A table of forecasts against the baselines. No program ran, so it has no reward."""

    grade_id: str
    # The label that the table is recorded under.
    program: str
    forecast_skill: float
    rules: str
    data: DataKind
    # forecast, hindsight or none.
    guidance: str
    channels: Mapping[str, Channel]
    runs: Runs
    # The share that it forecast of the possible pairs of all channels.
    answered_share: float
    coverage: Mapping[str, Answered]
    leakage_checked: bool = False
    # A table brings its own runs, so it never has a task.
    task: None = None

    def to_dict(self) -> dict[str, Any]:
        """What `surfcast score --json` prints."""
        return _as_json(self)

    def _caption(self) -> str:
        return (
            f"Forecast skill {self.forecast_skill:.3f}, on a table that answers "
            f"{self.answered_share:.1%} of the possible pairs. Not checked for leakage."
        )


def read_checks(connection: Connection, grade_id: str, rules: str) -> dict[str, Check]:
    rows = connection.execute(f"""
        select check_name, passed, detail, is_gate
        from main.grade_checks join main.rule_checks using (check_name)
        where grade_id = {literal(grade_id)} and rules = {literal(rules)} order by position
    """).fetchall()
    return {name: Check(*verdict) for name, *verdict in rows}


def _channel(row: dict[str, Any]) -> Channel:
    known = {name: value for name, value in row.items() if name in Channel.__annotations__}
    later_maes = tuple(
        (name.removesuffix("_mae"), value)
        for name, value in row.items()
        if name not in known and name.endswith("_mae") and value is not None
    )
    return Channel(**known, later_maes=later_maes or None)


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


def _has_development_run(connection: Connection, grade_id: str) -> bool:
    query = f"""
        from main.run_outcomes where grade_id = {literal(grade_id)}
            and issue_time < rules_v2.development_end() limit 1
    """
    return bool(connection.execute(query).fetchall())


def _read_key_fingerprint(connection: Connection, grade_id: str) -> str | None:
    query = f"select world_key from main.grade_worlds where grade_id = {literal(grade_id)}"
    found = connection.execute(query).fetchall()
    return world_keys.fingerprint(found[0][0]) if found else None


def read_grade(connection: Connection, grade_id: str) -> Grade:
    # The pattern is for `forecast_credit`, which a record that was just scored under v1 lacks.
    query = f"""
        select columns('^forecast_(skill|credit)$'),
            grade_id, program, task, reward, software, gate_open, rules,
            data_kind as data, guidance_kind as guidance, isolation
        from main.grade_records where grade_id = {literal(grade_id)}
    """
    [record] = rows_of(connection, query)
    if record["reward"] is None:
        raise InputError(
            f"{record['program']} is a scored table of forecasts, and this needs a program's "
            "grade. To score the table again, use `surfcast score`."
        )
    # No task has a run in the development years, though a world's years may not be the archive's.
    may_be_in_sample = record["program"] in FITTED_BUILT_INS and not record["task"]
    return Grade(
        **record,
        is_in_sample=may_be_in_sample and _has_development_run(connection, grade_id),
        key_fingerprint=_read_key_fingerprint(connection, grade_id),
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
    if is_table(connection, grade_id):
        return read_score(connection, grade_id)
    return read_grade(connection, grade_id)


def read_previous(connection: Connection, grade: Grade) -> Grade | None:
    """The last grade under the same name and rules, of the same task or else the same runs."""
    own = literal(grade.grade_id)
    runs = "select list((spot, issue_time) order by spot, issue_time) from main.run_outcomes"
    same_runs = f"({runs} where grade_id = earlier.grade_id) = ({runs} where grade_id = {own})"
    same = f"task = {literal(grade.task)}" if grade.task else f"task is null and {same_runs}"
    found = connection.execute(f"""
        select grade_id from main.grades as earlier
        where rtrim(program, '/') = {literal(grade.program.rstrip("/"))} and grade_id < {own}
            and (rules, guidance_kind) = ({literal(grade.rules)}, {literal(grade.guidance)})
            and rescored_from is null and {same}
        order by graded_at desc limit 1
    """).fetchall()
    return read_grade(connection, found[0][0]) if found else None


def read_room_won(connection: Connection, grade: Grade) -> float | None:
    if not parse_world_name(grade.task or ""):
        return None
    query = f"select room_won from main.latest_grades where grade_id = {literal(grade.grade_id)}"
    found = connection.execute(query).fetchall()
    return found[0][0] if found else None


def read_scored(connection: Connection, record: Path) -> Grade:
    """The grade that has just been scored into `record`, before it is in the archive."""
    return replace(read_grade(connection, UNRECORDED), grade_id=record.name)
