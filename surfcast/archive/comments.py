"""Column comments, from the glossary in sql/columns.csv.

A column name means the same thing everywhere, unless a row's scope names a schema or a relation.
"""

import csv
import io
from collections.abc import Collection

from surfcast.archive.connect import Connection, literal
from surfcast.archive.resources import packaged_files


def glossary() -> dict[tuple[str, str], str]:
    """Comments by (scope, column)."""
    rows = csv.DictReader(io.StringIO(packaged_files("sql")["columns.csv"]))
    return {(row["scope"], row["column"]): row["comment"] for row in rows}


def comment_on_columns(connection: Connection, views: Collection[str]) -> None:
    """Comment the columns of these views that have no comment yet and are in the glossary."""
    comments = glossary()
    columns = connection.execute(
        "select schema_name, schema_name || '.' || table_name, column_name from duckdb_columns() "
        "where database_name = current_database() and comment is null"
    ).fetchall()
    statements = []
    for schema, relation, column in columns:
        found = (comments.get((scope, column)) for scope in (relation, schema, ""))
        if relation in views and (comment := next(filter(None, found), None)):
            statements.append(f'comment on column {relation}."{column}" is {literal(comment)};')
    connection.execute("".join(statements))
