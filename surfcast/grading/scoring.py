"""Calling the rule views in turn. Each fills one table of the record, for the next to read."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from surfcast.archive import Connection
from surfcast.archive.connect import limit_memory, literal
from surfcast.archive.records import ANSWER_KEY
from surfcast.archive.rules import Rules
from surfcast.archive.shadow import (
    add_to_record,
    narrow_to_backtest,
    shadow_with_record,
    write_to_record,
)
from surfcast.contract import RELEASE, GuidanceKind
from surfcast.errors import InputError


def no_pairs() -> InputError:
    return InputError(
        "Nothing was observed at those spots in the 120 hours after those issue times, so there "
        "is nothing to score. `surfcast tasks` lists backtests that have observations."
    )


def new_grade_id() -> str:
    """Ids sort by time, and need no database to be unique."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}"[:-3] + f"-{secrets.token_hex(4)}"


@dataclass(frozen=True)
class Provenance:
    """What a grade records about its making."""

    program: str
    submission_sha256: str
    task: str | None
    guidance_kind: GuidanceKind
    isolation: str


def prepare_answer_key(connection: Connection, plan: Path, rules: Rules) -> None:
    """Add the answer key of released rules to a folder that holds planned runs."""
    limit_memory(connection)
    shadow_with_record(connection, plan, "grade_runs")
    narrow_to_backtest(connection)
    write_to_record(connection, plan, f"grade_{ANSWER_KEY}", f"from {rules.view(ANSWER_KEY)}")


def _save_stages(
    connection: Connection, record: Path, rules: Rules, last: str, answer_key: Path | None = None
) -> None:
    """Save each stage up to `last`, in the order in which the version's SQL reads them."""
    limit_memory(connection)
    for table in ("grade_runs", "grade_forecasts"):
        shadow_with_record(connection, record, table)
    if answer_key:
        shadow_with_record(connection, answer_key, f"grade_{ANSWER_KEY}")
    for stage in rules.stages[: rules.stages.index(last) + 1]:
        # A user's baseline may well read another spot's buoy.
        if stage == "pairs" and rules.is_released and not answer_key:
            narrow_to_backtest(connection)
        add_to_record(connection, record, f"grade_{stage}", f"from {rules.view(stage)}")


def score_conformance(connection: Connection, record: Path, rules: Rules) -> None:
    _save_stages(connection, record, rules, last="checks")


def score(
    connection: Connection,
    record: Path,
    rules: Rules,
    provenance: Provenance,
    answer_key: Path | None = None,
) -> None:
    """Complete a record that holds runs and forecasts. Its tables then shadow the stored ones.

    `answer_key` is a folder that `prepare_answer_key` filled, for the same runs, rules and data.
    """
    _save_stages(connection, record, rules, rules.stages[-1], answer_key)
    if not connection.execute("from main.grade_channels limit 1").fetchall():
        raise no_pairs()
    add_grade_record(connection, record, rules, provenance, rules.view("reward"))


def add_grade_record(
    connection: Connection, record: Path, rules: Rules, provenance: Provenance, reward: str
) -> None:
    """`reward` is a relation with the figures of grade_records."""
    facts = vars(provenance) | {
        "rules": rules.version,
        "rules_digest": rules.digest,
        "release": RELEASE,
    }
    columns = (
        f"{'null' if it is None else literal(it)}::varchar as {n}" for n, it in facts.items()
    )
    add_to_record(
        connection,
        record,
        "grade_records",
        f"select reward.*, now() as graded_at, revision as archive_revision, "
        f"coalesce(data_kind, 'real') as data_kind, {', '.join(columns)} "
        f"from {reward} as reward, main.archive_info",
    )
