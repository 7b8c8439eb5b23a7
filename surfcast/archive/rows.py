"""A query's rows, by column name."""

from typing import Any

from surfcast.archive.connect import Connection


def rows_of(connection: Connection, query: str) -> list[dict[str, Any]]:
    cursor = connection.execute(query)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
