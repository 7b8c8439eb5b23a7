"""What a grade comes to, as the rule views gave it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.archive.records import UNRECORDED
from surfcast.archive.rows import rows_of
from surfcast.contract import DataKind, GuidanceKind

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
        return {name: it for name, it in fixed.items() if it is not None} | later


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
    fields = asdict(result)
    del fields["first_failure"]
    if fields.get("forecast_credit", 0) is None:
        del fields["forecast_credit"]
    for check in fields["checks"].values():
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
    # What the reward pays for in place of forecast skill, under rules that have it.
    forecast_credit: float | None = None

    @property
    def baselines(self) -> list[str]:
        """The names of the baselines that it was scored against."""
        return list(next(iter(self.channels.values())).baseline_maes)

    def to_dict(self) -> dict[str, Any]:
        """What `surfcast grade --json` prints."""
        return _as_json(self)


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


def read_grade(connection: Connection, grade_id: str) -> Grade:
    """A grade that is recorded."""
    query = f"""
        select columns('^forecast_(skill|credit)$'),
            grade_id, program, task, reward, software, gate_open, rules,
            data_kind as data, guidance_kind as guidance, isolation
        from main.grade_records where grade_id = {literal(grade_id)}
    """
    [record] = rows_of(connection, query)
    return Grade(
        **record,
        checks=read_checks(connection, grade_id, record["rules"]),
        channels=_read_channels(connection, grade_id),
        runs=_read_runs(connection, grade_id),
    )


def read_scored(connection: Connection, record: Path) -> Grade:
    """The grade whose record shadows the stored tables."""
    return replace(read_grade(connection, UNRECORDED), grade_id=record.name)
