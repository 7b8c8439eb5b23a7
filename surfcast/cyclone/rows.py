"""Rows into and out of the cyclone tables."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.archive.rows import rows_of as rows_of

Row: TypeAlias = dict[str, Any]

_ROWS_PER_INSERT = 2048


def prepare_inserts(connection: Connection, *tables: str) -> None:
    """Ready `insert` for these tables. Unlike a scan of Arrow, JSON needs planning only once,
    which counts when the batch is a single response."""
    for table in tables:
        described = connection.execute(f"describe cyclone.{table}").fetchall()
        fields = ", ".join(f'"{name}" {kind}' for name, kind, *_ in described)
        connection.execute(
            f"prepare insert_{table} as insert into cyclone.{table} "
            f"select unnest($1::varchar::json::struct({fields})[], max_depth := 2)"
        )


def insert(connection: Connection, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Each row holds every column of the table."""
    for start in range(0, len(rows), _ROWS_PER_INSERT):
        batch = json.dumps(rows[start : start + _ROWS_PER_INSERT])
        connection.execute(f"execute insert_{table}({literal(batch)}::varchar)")
