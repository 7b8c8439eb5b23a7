"""Databases with no file: for one self-contained area of the SQL, or for trying all of it."""

from functools import cache

import duckdb

from surfcast.archive.connect import Connection
from surfcast.archive.resources import packaged_files
from surfcast.archive.state import create_tables


@cache
def _statements(area: str) -> list[str]:
    from surfcast.archive.installer.environments import environment_definitions

    migrations = packaged_files("migrations")
    return [text for name, text in migrations.items() if name.endswith(f"_{area}.sql")] + [
        f"create schema if not exists {definition.schema}; {definition.text}"
        for definition in environment_definitions(area).values()
    ]


def empty_database() -> Connection:
    # One thread: the queries are small, and a process that forks must have no workers to lose.
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, "temp_directory": "", "threads": 1}
    )
    connection.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    return connection


def empty_archive() -> Connection:
    """Every packaged table, with no rows, views or macros."""
    connection = empty_database()
    create_tables(connection)
    return connection


def in_memory(area: str) -> Connection:
    """The empty tables of migrations/*_AREA.sql, with the views and macros of sql/AREA/."""
    connection = empty_database()
    for statement in _statements(area):
        connection.execute(statement)
    return connection
