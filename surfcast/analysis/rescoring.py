"""Scoring a grade's stored forecasts again, and saying why the reward moved."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import duckdb

from surfcast import archive
from surfcast.archive.connect import first_line, literal
from surfcast.archive.records import UNRECORDED, record_file
from surfcast.archive.rules import Rules, read_rules, trusted_rules
from surfcast.archive.shadow import write_to_record
from surfcast.archive.worlds import World
from surfcast.errors import GraderError, InputError
from surfcast.grading.read_results import read_grade, read_scored
from surfcast.grading.recording import record_grade
from surfcast.grading.results import Grade
from surfcast.grading.scoring import Provenance, new_grade_id, score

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
class Origin(Provenance):
    rescored_from: str


def score_again(
    connection: archive.Connection, record: Path, origin: Origin, rules: Rules
) -> Grade:
    """Make a record from the original's runs and forecasts, and score it."""
    record.mkdir()
    for table in ("grade_runs", "grade_forecasts"):
        connection.execute(f"""
            copy (
                select * replace ({literal(UNRECORDED)} as grade_id) from main.{table}
                where grade_id = {literal(origin.rescored_from)}
            ) to {literal(record_file(record, table))} (format parquet)
        """)
    score(connection, record, rules, origin)
    return read_scored(connection, record)


def _score_again(db: Path, world: World | None, work: Path, origin: Origin, rules: Rules) -> Grade:
    with archive.reading(world.folder if world else db, to_grade=True) as connection:
        rules = trusted_rules(connection, rules.version)
        try:
            grade = score_again(connection, record := work / new_grade_id(), origin, rules)
            if world:
                write_to_record(connection, record, "grade_worlds", world.row)
            return grade
        except duckdb.Error as error:
            raise GraderError(
                f"Cannot score {origin.rescored_from} again: {first_line(error)}. "
                "Check that the archive still has guidance for its runs."
            ) from error


def _world_again(db: Path, grade: Grade, key: str, generator: int) -> World:
    from surfcast.datagen.ocean.worlds import GENERATOR
    from surfcast.loading.worlds import Recipe, open_world

    if generator != GENERATOR:
        raise InputError(
            f"Grade {grade.grade_id} was made in a world of generator {generator}, and this is "
            f"{GENERATOR}. Grade the program again, or use the release that made it."
        )
    return open_world(db, Recipe(grade.task or "", key))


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
        of_world = connection.execute(
            "select world_key, generator from main.grade_worlds "
            f"where grade_id = {literal(grade_id)}"
        ).fetchall()
        own = read_rules(connection, before.rules, even_if_removed=True)
        wanted = read_rules(connection, version or before.rules)
    if wanted.probes_digest != own.probes_digest:
        raise InputError(
            f"Rules {wanted.version} check a program with other probes than {own.version} did, so "
            f"it has to run again: `surfcast grade PROGRAM --rules {wanted.version}`."
        )
    origin = Origin(
        before.program, sha256, before.task, before.guidance, before.isolation, grade_id
    )
    since: dict[Cause, str] = {}
    world = _world_again(db, before, *of_world[0]) if of_world else None
    if revision != revision_now and not world:
        since["data"] = f"the archive went from revision {revision} to {revision_now}"
    if digest != own.digest:
        since["rules"] = f"the SQL of rules {own.version} was revised"

    with tempfile.TemporaryDirectory(prefix="surfcast-") as work:
        after, moves = before, []
        if wanted == own or (since and own.is_installed):
            after = _score_again(db, world, Path(work), origin, own)
            moves += _move(since, before, after)
        if wanted != own:
            start, after = after, _score_again(db, world, Path(work), origin, wanted)
            left = {} if own.is_installed else since
            moves += _move(left | {"rules": f"{own.version} became {wanted.version}"}, start, after)
        recorded = bool(moves) and not dry_run
        if recorded:
            record_grade(db, Path(work, after.grade_id))
    return Rescore(before, after, moves, recorded)
