"""Scoring a grade's stored forecasts again, and saying why the reward moved.

No program is run, and no recorded grade is changed.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import duckdb

from surfcast import archive
from surfcast.analysis.lookup import find_grade
from surfcast.analysis.queries import values_of
from surfcast.archive.connect import first_line, limit_memory, literal
from surfcast.archive.lean import require_pairs, with_pairs
from surfcast.archive.records import record_rows
from surfcast.archive.rules import Rules, read_rules, trusted_rules
from surfcast.archive.shadow import World
from surfcast.errors import GraderError, InputError
from surfcast.folders import private_folder
from surfcast.grading.recording import record_grade
from surfcast.grading.results import Grade, read_grade
from surfcast.grading.scoring import Provenance, new_grade_id, on_world, score_again
from surfcast.locate import PathLike, archive_to_use

Cause = Literal["data", "rules", "data and rules"]

# Sums that are taken in another order differ by far less than this.
_TOLERANCE = 1e-9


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


def _score_under(
    db: Path, world: World | None, work: Path, provenance: Provenance, rules: Rules
) -> Grade:
    """Score the forecasts under these rules. The record is left in `work`, under its grade's id."""
    record = work / new_grade_id()
    with archive.reading(world.folder if world else db, to_grade=True) as connection:
        rules = trusted_rules(connection, rules.version)
        try:
            grade = score_again(connection, record, provenance, rules)
            return on_world(connection, record, grade, world) if world else grade
        except duckdb.Error as error:
            raise GraderError(
                f"Cannot score {provenance.rescored_from} again: {first_line(error)}. "
                "Check that the archive still has guidance for its runs."
            ) from error


def _reopen_world(db: Path, grade: Grade, key: str, generator: int) -> World:
    """Open the world that a grade was made in, which builds it again if it is gone."""
    from surfcast.worlds.api import Recipe, open_world

    recipe = Recipe(grade.task or "", key)
    if generator != recipe.generator:
        raise InputError(
            f"Grade {grade.grade_id} was made in a world of generator {generator}, and this "
            f"release has generator {recipe.generator}. Grade the program again, or use the "
            "release that made the grade."
        )
    return open_world(db, recipe)


def _changed_pairs(db: Path, grade_id: str, record: Path) -> int:
    """How many pairs have another observation or baseline in a record than in a recorded grade.

    A pair that only one of them has counts too. The archive's revision cannot tell: an edit in
    plain DuckDB leaves it alone, and an ingest of other days raises it.
    """
    now = record_rows(record, "grade_pairs")
    then = f"(from main.grade_pairs where grade_id = {literal(grade_id)})"
    with archive.reading(db) as connection:
        limit_memory(connection)
        columns = connection.sql(f"from {now}").columns
        baselines = [name for name in columns if f"{name}_error" in columns]
        values = ["truth_low", "truth_high", *baselines]
        sums = ", ".join(f'sum("{name}") as "{name}"' for name in values)
        moved = " or ".join(f'abs(old."{name}" - new."{name}") > {_TOLERANCE}' for name in values)
        # Two lifeguard reports can fall in one hour, so the sums of each hour are compared.
        by_hour = f"select run_id, channel, lead_h, count(*) as pairs, {sums}"
        [(changed,)] = connection.execute(f"""
            select coalesce(sum(greatest(old.pairs, new.pairs)), 0)
            from ({by_hour} from {then} group by all) as old
            full join ({by_hour} from {now} group by all) as new using (run_id, channel, lead_h)
            where old.pairs is distinct from new.pairs or {moved}
        """).fetchall()
    return int(changed)


def _figures(grade: Grade) -> dict[str, float]:
    """The figures that scoring again can move, by the names that they are shown under."""
    figures: dict[str, float] = {}
    for name, channel in grade.channels.items():
        for figure in ("pairs", "mae", "skill"):
            figures[f"{name} {figure}"] = getattr(channel, figure)
        for baseline, mae in channel.baseline_maes.items():
            figures[f"{name} {baseline} mae"] = mae
    for name, check in grade.checks.items():
        figures[f"{name} check"] = int(check.passed)
    figures |= {"software": grade.software, "forecast_skill": grade.forecast_skill}
    if grade.forecast_credit is not None:
        figures["forecast_credit"] = grade.forecast_credit
    return figures | {"reward": grade.reward}


def moved_figures(before: Grade, after: Grade) -> list[tuple[str, float | None, float | None]]:
    """Each figure that differs, with its value before and after, or None where it had none."""
    old, new = _figures(before), _figures(after)
    return [
        (name, old.get(name), new.get(name))
        for name in new | old
        if name not in old or name not in new or abs(old[name] - new[name]) > _TOLERANCE
    ]


def _data_change(db: Path, before: Grade, record: Path) -> dict[Cause, str]:
    """The cause "data" with its detail, if the record's pairs differ from the original's."""
    changed = _changed_pairs(db, before.grade_id, record)
    if not changed:
        return {}
    return {"data": f"the observation or a baseline differs in {changed:,} of its pairs"}


def _move(details: dict[Cause, str], start: Grade, end: Grade) -> list[Move]:
    """One move for everything that changed between two scorings, or none if nothing did."""
    if not details:
        return []
    cause = next(iter(details)) if len(details) == 1 else "data and rules"
    detail = ", and ".join(details.values())
    return [Move(cause, detail, round(end.reward - start.reward, 12))]


def rescore(
    grade: str, *, db: PathLike | None = None, rules: str | None = None, dry_run: bool = False
) -> Rescore:
    """Score a grade's forecasts against today's data, under `rules` or else its own version.

    The result is recorded as a new grade if the rules, or the data that bear on it, have changed.
    The grade's own rules are applied first, which splits the change between data and rules.

    Versions whose probes differ are refused, since the program would have to run again. An ingest
    that adds history gives the baselines observations that the program never saw, so after one it
    is fairer to grade the program again.
    """
    path = archive_to_use(db)
    with archive.reading(path) as connection:
        grade_id = find_grade(connection, grade)
        require_pairs(connection, grade_id)
        before = read_grade(connection, grade_id)
        [(sha256, rules_digest, world_key, generator)] = connection.execute(f"""
            select submission_sha256, rules_digest, world_key, generator
            from main.grade_records left join main.grade_worlds using (grade_id)
            where grade_id = {literal(grade_id)}
        """).fetchall()
        own = read_rules(connection, before.rules, even_if_removed=True)
        wanted = read_rules(connection, rules or before.rules)
    if wanted.probes_digest != own.probes_digest:
        raise InputError(
            f"Rules {wanted.version} check a program with other probes than {own.version} did, so "
            f"it has to run again. Use `surfcast grade PROGRAM --rules {wanted.version}`."
        )
    provenance = Provenance(
        before.program, sha256, before.task, before.guidance, before.isolation, grade_id
    )
    world = None if world_key is None else _reopen_world(path, before, world_key, generator)

    with private_folder() as work:
        after = before
        moves: list[Move] = []
        # The grade's own rules come first, so that a change of data is measured alone.
        if own.is_installed:
            after = _score_under(path, world, work, provenance, own)
            causes = _data_change(path, before, work / after.grade_id)
            if rules_digest != own.digest:
                causes["rules"] = f"the SQL of rules {own.version} was revised"
            if not causes and moved_figures(before, after):
                # A user's rules may read a table of their own, such as one of weights.
                causes["data"] = "rows that the rules read were changed, though no observation was"
            moves += _move(causes, before, after)
        if wanted != own:
            under_own_rules = after
            after = _score_under(path, world, work, provenance, wanted)
            # If the grade's own rules are gone, the two causes cannot be measured apart.
            causes = {} if own.is_installed else _data_change(path, before, work / after.grade_id)
            causes["rules"] = f"{own.version} became {wanted.version}"
            moves += _move(causes, under_own_rules, after)
        recorded = bool(moves) and not dry_run
        if recorded:
            record_grade(path, work / after.grade_id)
    return Rescore(before, after, moves, recorded)


def grades_to_rescore(db: PathLike | None = None, *, rules: str | None = None) -> list[str]:
    """The newest grade of each submission and backtest, oldest first, if it is not lean.

    A grade that has already been rescored under `rules` is left out, since its successor is listed.
    """
    query = f"""
        select grade_id from main.latest_grades
        anti join (
            select rescored_from as grade_id from main.grade_records
            where rules = {literal(rules or "")}
        ) using (grade_id)
        order by graded_at, grade_id
    """
    with archive.reading(archive_to_use(db)) as connection:
        return with_pairs(connection, values_of(connection, query))
