"""Comments on tables, views, macros and columns.

A view or macro has the comment above it, and a table its row of sql/tables.csv. A column has
its row of sql/columns.csv: a name means the same everywhere, unless a row's scope names a schema
or a relation. The scope `rules` stands for every version's schema.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

from surfcast.archive.connect import Connection, literal
from surfcast.archive.installer.ledger import stored_baselines
from surfcast.archive.resources import packaged_files, packaged_tables

if TYPE_CHECKING:
    from surfcast.archive.installer.definitions import Definition

_OF_A_BASELINE = {
    "": "The {} baseline's value.",
    "_error": "The {} baseline's error.",
    "_error_sum": "Sum of the {} baseline's errors.",
    "_mae": "The {} baseline's mean absolute error.",
}


@cache
def glossary() -> dict[tuple[str, str], str]:
    """Comments by (scope, column)."""
    rows = csv.DictReader(packaged_files("sql")["columns.csv"].splitlines())
    return {(row["scope"], row["column"]): row["comment"] for row in rows}


def _baseline_glossary(connection: Connection) -> dict[tuple[str, str], str]:
    """Comments for the columns that each baseline adds, in the form of `glossary`."""
    comments = {}
    for baseline in stored_baselines(connection):
        is_in_all_rules = baseline in ("persistence", "passthrough")
        caveat = "" if is_in_all_rules else " Null under rules that lack it."
        for suffix, comment in _OF_A_BASELINE.items():
            comments["", baseline + suffix] = comment.format(baseline) + caveat
    return comments


def _scopes_of(relation: str) -> list[str]:
    """The scopes whose comments apply to a relation's columns, from the narrowest."""
    in_any_version = re.sub(r"^([a-z]+)_\w+", r"\1", relation)
    return [in_any_version, in_any_version.partition(".")[0], ""]


def comment_on_everything(connection: Connection, definitions: Collection[Definition]) -> None:
    """Comment these definitions, the tables, and whichever of their columns have no comment."""
    described = {name: ("table", comment) for name, comment in packaged_tables().items()}
    for definition in definitions:
        described[definition.name] = (definition.kind, definition.description)
    statements = [
        f"comment on {kind} {name} is {literal(comment)};"
        for name, (kind, comment) in described.items()
    ]
    comments = _baseline_glossary(connection) | glossary()
    columns = connection.execute(
        "select schema_name || '.' || table_name, column_name from duckdb_columns() "
        "where database_name = current_database() and comment is null"
    ).fetchall()
    for relation, column in columns:
        scopes = [scope for scope in _scopes_of(relation) if (scope, column) in comments]
        if relation in described and scopes:
            comment = comments[scopes[0], column]
            statements.append(f'comment on column {relation}."{column}" is {literal(comment)};')
    connection.execute("".join(statements))
