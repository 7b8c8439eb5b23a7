"""Every view's rows on the fixture, as text, against snapshots of that text."""

import csv
import difflib
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from importlib import resources
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

import duckdb

from surfcast.archive import Connection
from surfcast.archive.memory import empty_database, schema_statements
from surfcast.contract import format_time
from surfcast.errors import SurfCastError

# Of its own, so that an update never takes another file in the folder for a stale snapshot.
_SUFFIX = ".snapshot.csv"
_SPAN = "timestamptz '2024-04-08 00:00:00+00', timestamptz '2024-04-16 00:00:00+00'"
# The table macros that no view shows in full, with arguments that suit the fixture.
_CALLS = {
    "main.skill_difference": "['keen-v1'], ['rough-v1'], 0",
    "main.skill_intervals": "'keen-v1', 0",
    "rules_v1.checked_buoys": _SPAN,
    "rules_v1.checked_winds": _SPAN,
    "rules_v1.gradable_hours": _SPAN,
    "rules_v1.observed_hours": _SPAN,
}
# These have a row for every hour, thousands in all. A snapshot must be short enough to review.
_SAMPLED = {
    "rules_v1.input_hours": "lead_h % 24 = 0 or lead_h not between -336 and 120",
    "rules_v1.passthrough": "lead_h in (1, 120) or hs_m is not null",
    "rules_v1.probe_hours": "lead_h in (1, 120)",
    "rules_v1.run_hours": "lead_h in (1, 120)",
}

Status = Literal["same", "changed", "no snapshot", "no view", "error"]


@dataclass(frozen=True)
class ViewCheck:
    """One view against its snapshot. `diff` has rows marked - and +, or the error."""

    view: str
    status: Status
    diff: Sequence[str] = ()


def view_statements(connection: Connection) -> dict[str, str]:
    """The statement that makes each view of the database, by qualified name."""
    return dict(
        connection.execute(
            "select schema_name || '.' || view_name, sql from duckdb_views() "
            "where database_name = current_database() and not internal"
        ).fetchall()
    )


def _first_line(error: duckdb.Error) -> str:
    return str(error).splitlines()[0]


def _add_views(connection: Connection, statements: Mapping[str, str]) -> dict[str, str]:
    """Create views in whatever order works. Returns the errors of those that never do."""
    waiting = dict.fromkeys(statements, "")
    while True:
        errors = {}
        for name in waiting:
            schema = _quoted(name.partition(".")[0])
            statement = statements[name].replace("CREATE VIEW", "CREATE OR REPLACE VIEW", 1)
            try:
                connection.execute(f"create schema if not exists {schema}; {statement}")
            except duckdb.Error as error:
                errors[name] = _first_line(error)
        if len(errors) in (0, len(waiting)):
            return errors
        waiting = errors


def _quoted(name: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in name.split(".", 1))


def fixture_statements() -> Iterator[str]:
    """Statements that make the packaged tables, views and macros, and last the fixture's rows."""
    yield from schema_statements()
    yield "delete from main.archive_info"
    yield (resources.files(__package__) / "fixture.sql").read_text(encoding="utf-8")


def snapshot_queries(views: Sequence[str]) -> dict[str, str]:
    calls = {name: f"from {name}({arguments})" for name, arguments in _CALLS.items()}
    return {it: f"from {_quoted(it)} where {_SAMPLED.get(it, 'true')}" for it in views} | calls


def _cell(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float | Decimal):
        # The first rounding drops the last bits, in which equal sums can differ.
        return f"{round(round(float(value), 10), 6) + 0:.15g}"
    if isinstance(value, datetime) and value.tzinfo:
        return format_time(value)
    if isinstance(value, list):
        return f"[{' '.join(map(_cell, value))}]"
    return str(value)


def _csv_line(cells: Sequence[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(_cell, cells))
    return line.getvalue()


def _as_text(connection: Connection, query: str) -> str:
    cursor = connection.execute(query)
    header = _csv_line([column[0] for column in cursor.description])
    return header + "".join(sorted(map(_csv_line, cursor.fetchall())))


def view_outputs(own_views: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Each view's rows as sorted CSV, and the errors of those that fail.

    Any of `own_views` that the package lacks, or has in another form, takes its place first.
    """
    *definitions, rows = fixture_statements()
    with empty_database() as connection:
        for statement in definitions:
            connection.execute(statement)
        packaged = view_statements(connection)
        errors = _add_views(
            connection, {name: sql for name, sql in own_views.items() if sql != packaged.get(name)}
        )
        try:
            connection.execute(rows)
        except duckdb.Error as error:
            raise SurfCastError(
                f"The views cannot score the fixture: {_first_line(error)}"
            ) from error
        outputs = {}
        for name, query in snapshot_queries(list(view_statements(connection))).items():
            try:
                outputs[name] = _as_text(connection, query)
            except duckdb.Error as error:
                errors[name] = _first_line(error)
    return outputs, errors


def _snapshot_file(folder: Path, view: str) -> Path:
    return folder / f"{quote(view, safe=' ')}{_SUFFIX}"


def read_snapshots(folder: Path) -> dict[str, str]:
    return {
        unquote(file.name.removesuffix(_SUFFIX)): file.read_text(encoding="utf-8", errors="replace")
        for file in folder.glob(f"*{_SUFFIX}")
    }


def _changed_rows(expected: str, actual: str) -> list[str]:
    old, new = expected.splitlines(), actual.splitlines()
    lines = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
    header = [f" {new[0]}"] if old[:1] == new[:1] else []
    return header + [line for line in lines if not line.startswith("@@")]


def check_snapshots(
    folder: Path,
    outputs: Mapping[str, str],
    errors: Mapping[str, str],
    stand_ins: Mapping[str, str] | None = None,
) -> list[ViewCheck]:
    """`stand_ins` are snapshots for views that have none in the folder."""
    snapshots = {**(stand_ins or {}), **read_snapshots(folder)}
    checks = []
    for view in sorted({*outputs, *errors, *snapshots}):
        if view in errors:
            checks.append(ViewCheck(view, "error", [errors[view]]))
        elif view not in outputs:
            checks.append(ViewCheck(view, "no view"))
        elif view not in snapshots:
            checks.append(ViewCheck(view, "no snapshot"))
        elif outputs[view].splitlines() == snapshots[view].splitlines():
            checks.append(ViewCheck(view, "same"))
        else:
            checks.append(ViewCheck(view, "changed", _changed_rows(snapshots[view], outputs[view])))
    return checks


def update_snapshots(folder: Path, outputs: Mapping[str, str], checks: Sequence[ViewCheck]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for check in checks:
        if check.status == "no view":
            _snapshot_file(folder, check.view).unlink()
        elif check.status in ("changed", "no snapshot"):
            _snapshot_file(folder, check.view).write_bytes(outputs[check.view].encode())
