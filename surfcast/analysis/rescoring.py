"""Scoring a grade's stored forecasts again, and saying why the reward moved."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import duckdb

from surfcast import archive
from surfcast.archive.connect import literal
from surfcast.archive.records import record_file
from surfcast.errors import GraderError
from surfcast.grading.grader import record_grade
from surfcast.grading.results import Grade, read_grade
from surfcast.grading.scoring import Provenance, Rules, new_grade_id, read_rules, score

Cause = Literal["data", "rules", "data and rules"]


@dataclass(frozen=True)
class Move:
    """Something that changed since the original grade, and how far it moved the reward."""

    cause: Cause
    detail: str
    reward_change: float


@dataclass(frozen=True)
class Rescore:
    """A grade before and after. The moves add up to the change in reward."""

    before: Grade
    after: Grade
    moves: Sequence[Move]
    # False for a dry run, and where there was nothing new to record.
    recorded: bool

    def to_dict(self) -> dict[str, Any]:
        """What `surfcast rescore --json` prints."""
        grades = {"before": self.before.to_dict(), "after": self.after.to_dict()}
        return grades | {"moves": list(map(asdict, self.moves)), "recorded": self.recorded}


@dataclass(frozen=True)
class _Origin(Provenance):
    rescored_from: str


def _score_again(db: Path, work: Path, origin: _Origin, rules: Rules) -> Grade:
    """Make a record in `work` from the original's runs and forecasts, and score it."""
    record = work / new_grade_id()
    record.mkdir()
    with archive.reading(db) as connection:
        try:
            for table in ("grade_runs", "grade_forecasts"):
                connection.execute(f"""
                    copy (
                        select * replace ({literal(record.name)} as grade_id) from main.{table}
                        where grade_id = {literal(origin.rescored_from)}
                    ) to {literal(record_file(record, table))} (format parquet)
                """)
            score(connection, record, rules, origin)
        except duckdb.Error as error:
            raise GraderError(
                f"Cannot score {origin.rescored_from} again: {str(error).splitlines()[0]}. "
                "Check that the archive still has guidance for its runs."
            ) from error
        return read_grade(connection, record.name)


def _move(details: dict[Cause, str], start: Grade, end: Grade) -> list[Move]:
    """One move for everything that changed between two scorings, or none if nothing did."""
    if not details:
        return []
    cause = next(iter(details)) if len(details) == 1 else "data and rules"
    detail = ", and ".join(details.values())
    return [Move(cause, detail, round(end.reward - start.reward, 12))]


def rescore_grade(db: Path, grade_id: str, version: str | None, dry_run: bool) -> Rescore:
    """Today's data under the grade's own version first, so that each cause is measured alone."""
    with archive.reading(db) as connection:
        before = read_grade(connection, grade_id)
        sha256, digest, revision = connection.execute(
            "select submission_sha256, rules_digest, archive_revision from main.grade_records "
            f"where grade_id = {literal(grade_id)}"
        ).fetchall()[0]
        revision_now = archive.archive_info(connection).revision
        own = read_rules(connection, before.rules)
        wanted = read_rules(connection, version or before.rules)
    origin = _Origin(
        before.program, sha256, before.task, before.guidance, before.isolation, grade_id
    )
    since: dict[Cause, str] = {}
    if revision != revision_now:
        since["data"] = f"the archive went from revision {revision} to {revision_now}"
    if digest != own.digest:
        since["rules"] = f"the SQL of rules {own.version} was revised"

    with tempfile.TemporaryDirectory(prefix="surfcast-") as work:
        after, moves = before, []
        if since or wanted == own:
            after = _score_again(db, Path(work), origin, own)
            moves += _move(since, before, after)
        if wanted != own:
            start, after = after, _score_again(db, Path(work), origin, wanted)
            moves += _move({"rules": f"{own.version} became {wanted.version}"}, start, after)
        recorded = bool(moves) and not dry_run
        if recorded:
            record_grade(db, Path(work, after.grade_id))
    return Rescore(before, after, moves, recorded)
