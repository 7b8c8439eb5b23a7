"""Comparing two programs on the runs that both made."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from surfcast.analysis.grades import IN_CHANNEL_ORDER
from surfcast.analysis.lookup import find_grade, program_grades, text_list
from surfcast.analysis.queries import matching, reading_grades
from surfcast.archive import Connection
from surfcast.archive.connect import literal, rows_of
from surfcast.archive.lean import is_lean
from surfcast.contract import DataKind, GuidanceKind
from surfcast.errors import InputError
from surfcast.locate import PathLike
from surfcast.tabular import Rows, Tabular
from surfcast.text import guidance_in_words

logger = logging.getLogger("surfcast")

# The row for the weighted mean of the channels, which comes after them.
ALL_CHANNELS = "all"


@dataclass(frozen=True)
class Difference:
    """A's unclipped skill minus B's, with a paired 95% interval if there are enough blocks.

    Lean grades keep no sums by issue time, so a comparison of them has no blocks.
    """

    a_skill: float
    b_skill: float
    difference: float
    low: float | None
    high: float | None
    is_distinguishable: bool | None
    runs: int
    issue_times: int
    blocks: int


@dataclass(frozen=True)
class Side:
    """One program in a comparison, and those of its grades that had runs in common."""

    program: str
    gate_open: bool
    grade_ids: Sequence[str]
    submission_sha256: str
    # The program's name with its version, such as mine~1.
    version_name: str
    # How many submissions have had the program's name.
    versions: int
    is_table: bool


@dataclass(frozen=True)
class Comparison(Tabular):
    """Two programs on the runs that both made.

    No skill here is clipped or gated. So `forecast_skill`, the weighted mean of the channels, is
    lower than a grade's wherever a channel loses to a baseline.
    """

    a: Side
    b: Side
    rules: str
    data: DataKind
    guidance: GuidanceKind
    seed: int
    forecast_skill: Difference
    channels: Mapping[str, Difference]

    def to_dict(self) -> dict[str, Any]:
        """What `surfcast compare --json` prints."""
        return asdict(self)

    def to_rows(self) -> Rows:
        about = {"rules": self.rules, "data_kind": self.data, "guidance_kind": self.guidance}
        differences = {**self.channels, ALL_CHANNELS: self.forecast_skill}
        return Rows.of(
            [
                {"channel": channel, **asdict(difference), **about}
                for channel, difference in differences.items()
            ]
        )

    def _caption(self) -> str:
        return f"A is {self.a.version_name}, and B is {self.b.version_name}."


class _GradeKind(NamedTuple):
    """What grades must have in common to be compared."""

    rules: str
    guidance: GuidanceKind
    data: DataKind


def _grades_by_kind(connection: Connection, name: str, wanted: str) -> dict[_GradeKind, list[str]]:
    """The ids of a name's grades that meet the condition `wanted`. The newest kind is first."""
    grade_ids = program_grades(connection, name) or [find_grade(connection, name)]
    rows = connection.execute(f"""
        select rules, guidance_kind, data_kind, list(grade_id) from main.grade_records
        where list_contains({text_list(grade_ids)}, grade_id) and {wanted}
        group by all order by max(graded_at) desc
    """).fetchall()
    if not rows:
        raise InputError(
            f"{name} has no grade that fits those options. Leave out --split and --rules, or "
            "grade it with them first."
        )
    return {_GradeKind(rules, guidance, data): ids for rules, guidance, data, ids in rows}


def _kinds_in_words(kinds: Mapping[_GradeKind, list[str]]) -> str:
    return " or ".join(
        f"rules {kind.rules} with {guidance_in_words(kind.guidance)}" for kind in kinds
    )


def _read_sides(connection: Connection, sums: str) -> list[Side]:
    """Sides A and B of `sums`, which is a call of paired_sums or paired_backtests.

    The list is empty if they have no runs in common. Sides that were not scored alike are refused.
    """
    query = f"""
        with named as (
            select *, count(*) over (partition by program) as versions from main.program_versions
        )
        select
            min(grades.program) as program,
            bool_and(sums.gate_open) as gate_open,
            list(distinct grade_id order by grade_id) as grade_ids,
            min(grades.submission_sha256) as submission_sha256,
            min(version_name) as version_name,
            max(versions) as versions,
            bool_or(reward is null) as is_table,
            bool_and(is_like) as is_like
        from {sums} as sums
        join main.grade_records as grades using (grade_id)
        join named on named.program = rtrim(grades.program, '/')
            and named.submission_sha256 = grades.submission_sha256
        group by side order by side
    """
    rows = rows_of(connection, query)
    were_scored_alike = [row.pop("is_like") for row in rows]
    sides = [Side(**row) for row in rows]
    if all(were_scored_alike):
        return sides
    if any(is_lean(connection, grade_id) for side in sides for grade_id in side.grade_ids):
        raise InputError(
            "These were scored on different pairs or baselines, and a lean grade keeps only its "
            "sums, so it cannot be matched to the other. Grade its program again."
        )
    raise InputError(
        "The archive's data changed between these grades, so they were scored on different "
        "pairs or baselines. Bring the older up to date with `surfcast rescore` or `score`."
    )


def _narrow_to_common_pairs(connection: Connection, a_ids: list[str], b_ids: list[str]) -> None:
    """If a side is a scored table, which may skip hours, hide the pairs that either side lacks."""
    connection.execute("drop table if exists temp.main.grade_pairs")
    tables = f"from main.grade_coverage where list_contains({text_list(a_ids + b_ids)}, grade_id)"
    if connection.execute(tables).fetchall():
        common = f"from main.common_pairs({text_list(a_ids)}, {text_list(b_ids)})"
        connection.execute(f"create temp table grade_pairs as {common}")


def _compare_kind(
    connection: Connection, kind: _GradeKind, a_ids: list[str], b_ids: list[str], seed: int
) -> Comparison | None:
    """Compare two lists of grades, or return None if they have no runs in common.

    The grades that have pairs are tried first, since only they give an interval. If those share no
    runs, lean grades are compared by the sums of their whole backtests.
    """
    lean = {grade_id for grade_id in a_ids + b_ids if is_lean(connection, grade_id)}
    a_whole = [grade_id for grade_id in a_ids if grade_id not in lean]
    b_whole = [grade_id for grade_id in b_ids if grade_id not in lean]
    _narrow_to_common_pairs(connection, a_whole, b_whole)
    both_lists = f"{text_list(a_whole)}, {text_list(b_whole)}"
    sides = _read_sides(connection, f"main.paired_sums({both_lists})")
    if lean and sides:
        logger.warning(
            "Lean grades (%d) are left out of this comparison, because an interval needs the pairs "
            "that they did not keep.",
            len(lean),
        )
    elif lean:
        both_lists = f"{text_list(a_ids)}, {text_list(b_ids)}"
        sides = _read_sides(connection, f"main.paired_backtests({both_lists})")
    if not sides:
        return None

    rows = connection.execute(f"""
        select channel, a_skill, b_skill, difference, low, high, is_distinguishable,
            runs, issue_times, blocks
        from main.skill_difference({both_lists}, {literal(seed)}) {IN_CHANNEL_ORDER}
    """).fetchall()
    channels = {channel: Difference(*figures) for channel, *figures in rows}
    overall = channels.pop(ALL_CHANNELS)
    a, b = sides
    return Comparison(a, b, kind.rules, kind.data, kind.guidance, seed, overall, channels)


def compare_names(connection: Connection, a: str, b: str, *, seed: int, wanted: str) -> Comparison:
    """Compare those grades of two names that meet the SQL condition `wanted`.

    If they were graded under several kinds of rules and guidance, this takes the newest of A's
    kinds in which they have runs in common.
    """
    a_kinds = _grades_by_kind(connection, a, wanted)
    b_kinds = _grades_by_kind(connection, b, wanted)
    shared = [kind for kind in a_kinds if kind in b_kinds]
    if not shared:
        raise InputError(
            f"{a} was graded under {_kinds_in_words(a_kinds)}, "
            f"and {b} under {_kinds_in_words(b_kinds)}. "
            "Match the rules with `surfcast rescore`, or the guidance by grading again."
        )
    for kind in shared:
        if comparison := _compare_kind(connection, kind, a_kinds[kind], b_kinds[kind], seed):
            return comparison
    raise InputError(
        f"{a} and {b} have no scored runs in common, or only some of a lean grade's runs. "
        "Grade both on the same task, such as with `surfcast grade A B --task ID`."
    )


def compare(
    a: str,
    b: str,
    *,
    db: PathLike | None = None,
    split: str | None = None,
    rules: str | None = None,
    seed: int = 0,
) -> Comparison:
    """A's unclipped skill minus B's on the runs that both made, with a paired 95% interval.

    Here a program's name stands for all the grades of its newest submission, pooled; `split` and
    `rules` narrow those. If either is a scored table, only the pairs that both answered count.
    Lean grades of the same runs are compared by their sums, which give no interval.
    """
    wanted = matching(split=split, rules=rules)
    with reading_grades(db) as connection:
        return compare_names(connection, a, b, seed=seed, wanted=wanted)
