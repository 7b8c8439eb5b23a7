"""Calling the rule views in turn. Each fills one table of the record, for the next to read."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from surfcast.archive import Connection
from surfcast.archive.connect import limit_memory, literal
from surfcast.archive.shadow import add_to_record, narrow_to_backtest, shadow_with_record
from surfcast.contract import RELEASE, GuidanceKind
from surfcast.errors import InputError, did_you_mean

_CONFORMANCE_STAGES = {"grade_verdicts": "verdicts", "grade_checks": "checks"}
_SKILL_STAGES = {"grade_pairs": "pairs", "grade_channels": "channels"}


def no_pairs() -> InputError:
    return InputError(
        "Nothing was observed at those spots in the 120 hours after those issue times, so there "
        "is nothing to score. `surfcast tasks` lists backtests that have observations."
    )


def new_grade_id() -> str:
    """Ids sort by time, and need no database to be unique."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}"[:-3] + f"-{secrets.token_hex(4)}"


@dataclass(frozen=True)
class Rules:
    """A version of the rules. Where it has no view of its own, version 1's stands."""

    version: str
    digest: str
    names: frozenset[str]

    def view(self, name: str) -> str:
        own = f"rules_{self.version}.{name}"
        return own if own in self.names else f"rules_v1.{name}"


def read_rules(connection: Connection, version: str) -> Rules:
    rows = connection.execute(f"""
        select name, sha256(string_agg(digest, '' order by name) over ())
        from main.installed_sql
        where split_part(name, '.', 1) in ('rules_v1', {literal(f"rules_{version}")})
    """).fetchall()
    if not any(name.startswith(f"rules_{version}.") for name, _ in rows):
        known = connection.execute(
            "select distinct regexp_extract(name, '^rules_(\\w+)', 1) from main.installed_sql"
        ).fetchall()
        suggestion = did_you_mean(version, [each for (each,) in known if each])
        raise InputError(f"There are no rules {version!r}.{suggestion}")
    return Rules(version, rows[0][1], frozenset(name for name, _ in rows))


@dataclass(frozen=True)
class Provenance:
    """What a grade records about its making."""

    program: str
    submission_sha256: str
    task: str | None
    guidance_kind: GuidanceKind
    isolation: str


def score_conformance(connection: Connection, record: Path, rules: Rules) -> None:
    for table in ("grade_runs", "grade_forecasts"):
        shadow_with_record(connection, record, table)
    for table, view in _CONFORMANCE_STAGES.items():
        add_to_record(connection, record, table, f"from {rules.view(view)}")


def score(connection: Connection, record: Path, rules: Rules, provenance: Provenance) -> None:
    """Complete a record that holds runs and forecasts. Its tables then shadow the stored ones."""
    limit_memory(connection)
    score_conformance(connection, record, rules)
    narrow_to_backtest(connection)
    for table, view in _SKILL_STAGES.items():
        add_to_record(connection, record, table, f"from {rules.view(view)}")
    if not connection.execute("from main.grade_channels limit 1").fetchall():
        raise no_pairs()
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
        f"from {rules.view('reward')} as reward, main.archive_info",
    )
