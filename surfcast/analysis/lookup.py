"""Finding the recorded grade or submission that a user's name for it means."""

import re
from collections.abc import Iterable

from surfcast.analysis.queries import values_of
from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.errors import InputError, did_you_mean

# Fewer characters of an id than this would match by chance.
_SHORTEST_PART = 4


def text_list(texts: Iterable[str]) -> str:
    """An SQL list of these texts."""
    return f"[{', '.join(map(literal, texts))}]::varchar[]"


def _grade_ids(connection: Connection, condition: str) -> list[str]:
    """The grades that meet a condition, newest first."""
    query = f"""
        select grade_id from main.grade_records where {condition}
        order by graded_at desc, grade_id desc
    """
    return values_of(connection, query)


def _starts_or_ends(column: str, part: str) -> str:
    return f"starts_with({column}, {literal(part)}) or ends_with({column}, {literal(part)})"


def program_grades(connection: Connection, name: str) -> list[str]:
    """The grades of one version of a program, such as mine or mine~1, newest first."""
    # mine/ and mine~0 both mean mine, and mine/~1 means mine~1.
    version_name = re.sub(r"/*(?:~0)?$|/+(?=~\d+$)", "", name)
    version = f"""
        select program, submission_sha256 from main.program_versions
        where version_name = {literal(version_name)} order by versions_back limit 1
    """
    return _grade_ids(connection, f"(rtrim(program, '/'), submission_sha256) in ({version})")


def _why_no_grade(connection: Connection, name: str) -> str:
    if versioned := re.fullmatch(r"(.+?)/*~\d+", name):
        query = f"""
            select version_name from main.program_versions
            where program = {literal(versioned[1])} order by versions_back desc
        """
        if versions := values_of(connection, query):
            return f"There is no {name}: the oldest version is {versions[0]}. Name that instead."
    programs = values_of(connection, "select distinct program from main.grade_records")
    if not programs:
        return (
            f"There is no grade {name!r}: the archive has none yet. Make one with `surfcast grade`."
        )
    return (
        f"There is no grade {name!r}.{did_you_mean(name, programs)} Give an id from "
        "`surfcast sql 'from grades'`, the name of a graded program, or `latest`."
    )


def find_grade(connection: Connection, name: str) -> str:
    """The id of the grade that a name means.

    The name is tried as an id, a program's name, an episode's id, `latest`, and last as the start
    or end of an id.
    """
    of_episode = f"select grade_id from main.episode_records where episode_id = {literal(name)}"
    found = (
        _grade_ids(connection, f"grade_id = {literal(name)}")
        or program_grades(connection, name)
        or _grade_ids(connection, f"grade_id in ({of_episode})")
    )
    if not found and name == "latest":
        found = _grade_ids(connection, "true")
    if not found and len(name) >= _SHORTEST_PART:
        found = _grade_ids(connection, _starts_or_ends("grade_id", name))
        if len(found) > 1:
            raise InputError(
                f"{name!r} is part of {len(found)} grade ids, such as {found[0]}. Give more of it."
            )
    if not found:
        raise InputError(_why_no_grade(connection, name))
    return found[0]


def find_submission(connection: Connection, name: str) -> str:
    """The hash of the program that an episode submitted.

    The name is the episode's id, its grade's id or the hash itself, or the start or end of one.
    """
    found: list[str] = []
    if len(name) >= _SHORTEST_PART:
        columns = ("episode_id", "grade_id", "submission_sha256")
        is_meant = " or ".join(_starts_or_ends(column, name) for column in columns)
        query = f"select distinct submission_sha256 from main.episode_records where {is_meant}"
        found = values_of(connection, query)
    if len(found) > 1:
        raise InputError(
            f"{name!r} fits episodes with {len(found)} different programs. Give more of the id."
        )
    if not found:
        raise InputError(
            f"There is no episode {name!r}. Give an id from `surfcast sql 'from episodes'`."
        )
    if not found[0]:
        raise InputError(
            f"Episode {name} submitted no program, so there is nothing to write. Name one whose "
            "reason is `submitted` in `surfcast sql 'from episodes'`."
        )
    return found[0]
