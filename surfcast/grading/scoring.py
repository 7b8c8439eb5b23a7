"""Scoring a record: a grade's, a recorded grade's again, or a table's.

A record starts with runs and forecasts. The rules then have a view for each stage: verdicts,
checks, pairs and channels. Each view's rows are saved in the record, where the next one reads them,
and the reward comes last. No number is worked out here.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from surfcast import world_keys
from surfcast.archive import Connection
from surfcast.archive.connect import first_line, limit_memory, literal
from surfcast.archive.records import ANSWER_KEY, UNRECORDED, write_to_record
from surfcast.archive.rules import Rules
from surfcast.archive.shadow import World, add_to_record, narrow_to_backtest, shadow_with_record
from surfcast.contract import RELEASE, GuidanceKind
from surfcast.errors import GraderError, InputError
from surfcast.grading.results import Grade, read_scored

# From this many runs, scoring takes seconds, and the pairs no longer fit easily in memory.
LONG_BACKTEST_RUNS = 1000
_PRINTED_TABLES = ("grade_runs", "grade_forecasts")


def no_pairs() -> InputError:
    return InputError(
        "Nothing was observed at those spots in the 120 hours after those issue times, so there "
        "is nothing to score. Choose others, or one of the tasks that `surfcast tasks` lists."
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
    # The grade whose runs and forecasts these are, if they are being scored again.
    rescored_from: str | None = None


@contextmanager
def explaining_sql_faults() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise GraderError(
            "Scoring failed, so nothing was recorded. If the rules are your own, mend them and add "
            f"them again. DuckDB says: {first_line(error)}"
        ) from error


def show_runs(connection: Connection, record: Path) -> None:
    """Let the rules see this record's runs and forecasts, in place of the stored ones."""
    for table in _PRINTED_TABLES:
        shadow_with_record(connection, record, table)


def prepare_answer_key(connection: Connection, plan: Path, rules: Rules) -> None:
    """Add the answer key of released rules to a folder that holds planned runs."""
    limit_memory(connection)
    shadow_with_record(connection, plan, "grade_runs")
    narrow_to_backtest(connection)
    write_to_record(connection, plan, f"grade_{ANSWER_KEY}", f"from {rules.view(ANSWER_KEY)}")


@contextmanager
def _joining_as_written(connection: Connection) -> Iterator[None]:
    """Stop DuckDB from swapping the two sides of a join.

    It takes the answer key for a twentieth of its real size, and so holds that in memory in place
    of the far smaller forecasts. A year's key does not fit, and would be spilled to disk.
    """
    connection.execute("set disabled_optimizers = 'build_side_probe_side'")
    try:
        yield
    finally:
        connection.execute("reset disabled_optimizers")


class Scorer:
    """Completes a record that holds runs and forecasts. Its tables then shadow the stored ones.

    `answer_key` is a folder that `prepare_answer_key` filled, for the same runs, rules and data.
    """

    memory_gigabytes = 1.5

    def __init__(
        self, connection: Connection, record: Path, rules: Rules, answer_key: Path | None = None
    ) -> None:
        self.connection = connection
        self.record = record
        self.rules = rules
        self._answer_key = answer_key

    def score(self, provenance: Provenance) -> None:
        self.save_stages(last=self.rules.stages[-1])
        if not self.connection.execute("from main.grade_channels limit 1").fetchall():
            raise self.nothing_to_score()
        self._save_grade_record(provenance)

    def save_stages(self, last: str) -> None:
        """Save each stage up to `last`, in the order in which the version's SQL reads them."""
        limit_memory(self.connection, self.memory_gigabytes)
        show_runs(self.connection, self.record)
        for stage in self.rules.stages[: self.rules.stages.index(last) + 1]:
            if stage == "pairs":
                self._pair()
            else:
                self.save(stage, self.stage_rows(stage))

    def save(self, stage: str, query: str) -> None:
        add_to_record(self.connection, self.record, f"grade_{stage}", query)

    def stage_rows(self, stage: str) -> str:
        return f"from {self.rules.view(stage)}"

    def save_pairs(self) -> None:
        self.save("pairs", self.stage_rows("pairs"))

    def reward_row(self) -> str:
        """A query for the figures of grade_records."""
        return self.stage_rows("reward")

    def nothing_to_score(self) -> InputError:
        return no_pairs()

    def _pair(self) -> None:
        """Save the pairs, by the quickest way that is sure to give the same rows."""
        if self._answer_key:
            shadow_with_record(self.connection, self._answer_key, f"grade_{ANSWER_KEY}")
            self.save_pairs()
            return
        [(run_count,)] = self.connection.execute("select count(*) from main.grade_runs").fetchall()
        # Nothing is assumed of a user's rules, whose baseline may well read another spot's buoy.
        if self.rules.is_released and run_count:
            narrow_to_backtest(self.connection)
        if self.rules.is_released and run_count >= LONG_BACKTEST_RUNS:
            with _joining_as_written(self.connection):
                self.save_pairs()
        else:
            self.save_pairs()

    def _save_grade_record(self, provenance: Provenance) -> None:
        facts = asdict(provenance)
        facts.update(rules=self.rules.version, rules_digest=self.rules.digest, release=RELEASE)
        columns = ", ".join(
            f"{'null' if value is None else literal(value)}::varchar as {name}"
            for name, value in facts.items()
        )
        self.save(
            "records",
            f"""
            select reward.*, now() as graded_at, revision as archive_revision,
                coalesce(data_kind, 'real') as data_kind, {columns}
            from ({self.reward_row()}) as reward, main.archive_info
            """,
        )


def score(
    connection: Connection,
    record: Path,
    rules: Rules,
    provenance: Provenance,
    answer_key: Path | None = None,
) -> None:
    """Score a record of a program's runs."""
    Scorer(connection, record, rules, answer_key).score(provenance)


def score_again(
    connection: Connection, record: Path, provenance: Provenance, rules: Rules
) -> Grade:
    """Make a record of the runs and forecasts of `provenance.rescored_from`, and score it."""
    record.mkdir()
    for table in _PRINTED_TABLES:
        rows = f"""
            select * replace ({literal(UNRECORDED)} as grade_id) from main.{table}
            where grade_id = {literal(provenance.rescored_from)}
        """
        write_to_record(connection, record, table, rows)
    score(connection, record, rules, provenance)
    return read_scored(connection, record)


def on_world(connection: Connection, record: Path, grade: Grade, world: World) -> Grade:
    """Add a grade's world to its record, and give the grade the fingerprint of the world's key."""
    write_to_record(connection, record, "grade_worlds", world.row)
    return replace(grade, key_fingerprint=world_keys.fingerprint(world.key))
