"""Which recorded grades a name means."""

import re
from collections.abc import Iterable

from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.errors import InputError, did_you_mean

_NEWEST_FIRST = "order by graded_at desc, grade_id desc"
_SHORTEST_PART = 4


def id_list(grade_ids: Iterable[str]) -> str:
    return f"[{', '.join(map(literal, grade_ids))}]::varchar[]"


def _column(connection: Connection, query: str) -> list[str]:
    return [value for (value,) in connection.execute(query).fetchall()]


def _ids(connection: Connection, condition: str) -> list[str]:
    query = f"select grade_id from main.grade_records where {condition} {_NEWEST_FIRST}"
    return _column(connection, query)


def program_grades(connection: Connection, name: str) -> list[str]:
    """The grades of one version of a program, such as mine or mine~1, newest first."""
    wanted = literal(re.sub(r"/*(?:~0)?$|/+(?=~\d+$)", "", name))
    version = f"""
        select program, submission_sha256 from main.program_versions
        where version_name = {wanted} order by versions_back limit 1
    """
    return _ids(connection, f"(rtrim(program, '/'), submission_sha256) in ({version})")


def _require_version(connection: Connection, name: str) -> None:
    if found := re.fullmatch(r"(.+?)/*~\d+", name):
        query = (
            f"select version_name from main.program_versions where program = {literal(found[1])}"
        )
        if names := _column(connection, f"{query} order by versions_back desc"):
            raise InputError(f"There is no {name}: the oldest version is {names[0]}.")


def find_submission(connection: Connection, name: str) -> str:
    """The hash of the kept program that an episode's id, a grade's or a hash means, or an end."""
    text = literal(name)
    is_meant = " or ".join(
        f"starts_with({it}, {text}) or ends_with({it}, {text})"
        for it in ("episode_id", "grade_id", "submission_sha256")
    )
    query = f"select distinct submission_sha256 from main.episode_records where {is_meant}"
    found = _column(connection, query) if len(name) >= _SHORTEST_PART else []
    if len(found) > 1:
        raise InputError(f"{name!r} fits {len(found)} episodes' programs. Give more of it.")
    if not found:
        raise InputError(
            f"There is no episode {name!r}. Give an id from `surfcast sql 'from episodes'`."
        )
    if not found[0]:
        raise InputError(f"Episode {name} submitted no program.")
    return found[0]


def find_grade(connection: Connection, name: str) -> str:
    """The id meant by an id, its start or end, a program's name, an episode's id or `latest`."""
    text = literal(name)
    found = _ids(connection, f"grade_id = {text}") or program_grades(connection, name)
    of_episode = f"select grade_id from main.episode_records where episode_id = {text}"
    found = found or _ids(connection, f"grade_id in ({of_episode})")
    if not found and name == "latest":
        found = _ids(connection, "true")
    if not found and len(name) >= _SHORTEST_PART:
        found = _ids(connection, f"starts_with(grade_id, {text}) or ends_with(grade_id, {text})")
        if len(found) > 1:
            raise InputError(
                f"{name!r} is part of {len(found)} grade ids, such as {found[0]}. Give more of it."
            )
    if found:
        return found[0]
    _require_version(connection, name)
    programs = _column(connection, "select distinct program from main.grade_records")
    if not programs:
        raise InputError(
            f"There is no grade {name!r}: the archive has none yet. Make one with `surfcast grade`."
        )
    raise InputError(
        f"There is no grade {name!r}.{did_you_mean(name, programs)} Give an id from "
        "`surfcast sql 'from grades'`, the name of a graded program, or `latest`."
    )
