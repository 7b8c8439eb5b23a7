"""Which recorded grades a name means."""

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
    """The grades of the newest submission that was graded under this name, newest first."""
    named = f"program = {literal(name)}"
    newest = f"select submission_sha256 from main.grade_records where {named} {_NEWEST_FIRST}"
    return _ids(connection, f"{named} and submission_sha256 = ({newest} limit 1)")


def find_grade(connection: Connection, name: str) -> str:
    """The id meant by an id, its start or end, a program's name, or `latest`."""
    text = literal(name)
    found = _ids(connection, f"grade_id = {text}") or program_grades(connection, name)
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
    programs = _column(connection, "select distinct program from main.grade_records")
    if not programs:
        raise InputError(
            f"There is no grade {name!r}: the archive has none yet. Make one with `surfcast grade`."
        )
    raise InputError(
        f"There is no grade {name!r}.{did_you_mean(name, programs)} Give an id from "
        "`surfcast sql 'from grades'`, the name of a graded program, or `latest`."
    )
