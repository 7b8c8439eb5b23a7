"""What a grade comes to, as the rule views gave it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.archive.rows import rows_of
from surfcast.contract import DataKind, GuidanceKind


@dataclass(frozen=True)
class Check:
    passed: bool
    detail: str


@dataclass(frozen=True)
class Channel:
    """One channel's mean absolute errors, over the same pairs, and its skill."""

    pairs: int
    mae: float
    persistence_mae: float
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


def _as_json(result: "Conformance | Grade") -> dict[str, Any]:
    return {name: value for name, value in asdict(result).items() if name != "first_failure"}


@dataclass(frozen=True)
class Conformance:
    """The eleven checks alone."""

    program: str
    software: float
    gate_open: bool
    checks: Mapping[str, Check]
    isolation: str
    first_failure: FailedRun | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """What `surfcast check --json` prints."""
        return _as_json(self)


@dataclass(frozen=True)
class Grade:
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

    def to_dict(self) -> dict[str, Any]:
        """What `surfcast grade --json` prints."""
        return _as_json(self)


def read_checks(connection: Connection, grade_id: str) -> dict[str, Check]:
    rows = connection.execute(f"""
        select check_name, passed, detail
        from main.grade_checks join rules_v1.expectations using (check_name)
        where grade_id = {literal(grade_id)} order by position
    """).fetchall()
    return {name: Check(*verdict) for name, *verdict in rows}


def _read_channels(connection: Connection, grade_id: str) -> dict[str, Channel]:
    rows = connection.execute(f"""
        select channel, pairs, error_sum / pairs, persistence_error_sum / pairs,
            passthrough_error_sum / pairs, skill, skill_unclipped, channels.weight,
            effective_weight, unit, climatology_error_sum / pairs, recent_error_sum / pairs,
            rules_v2.is_implausible(skill, pairs)
        from (
            from main.grade_channels where grade_id = {literal(grade_id)}
            -- A record made under rules v1 lacks these columns until it is stored.
            union all by name
            select null as climatology_error_sum, null as recent_error_sum where false
        ) as channels
        join rules_v1.channel_weights using (channel)
        order by position
    """).fetchall()
    return {name: Channel(*figures) for name, *figures in rows}


def _read_runs(connection: Connection, grade_id: str) -> Runs:
    rows = connection.execute(f"""
        select if(failed, if(outcome = 'ok', 'invalid_output', outcome), null) as cause, count(*)
        from main.grade_runs join main.grade_verdicts using (grade_id, run_id)
        where grade_id = {literal(grade_id)} and probe is null group by cause order by cause
    """).fetchall()
    outcomes = {cause: count for cause, count in rows if cause}
    return Runs(sum(count for _, count in rows), sum(outcomes.values()), outcomes)


def read_grade(connection: Connection, grade_id: str) -> Grade:
    """A grade that is recorded, or whose tables shadow the recorded ones."""
    query = f"""
        select grade_id, program, task, reward, software, forecast_skill, gate_open, rules,
            data_kind as data, guidance_kind as guidance, isolation
        from main.grade_records where grade_id = {literal(grade_id)}
    """
    return Grade(
        **rows_of(connection, query)[0],
        checks=read_checks(connection, grade_id),
        channels=_read_channels(connection, grade_id),
        runs=_read_runs(connection, grade_id),
    )
