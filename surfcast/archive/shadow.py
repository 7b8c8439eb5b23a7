"""Temporary tables that hide the stored grade tables, so that the rules see a single grade."""

from pathlib import Path

from surfcast.archive.connect import Connection, literal
from surfcast.archive.records import record_file, record_rows


def shadow_with_query(connection: Connection, table: str, query: str) -> None:
    connection.execute(
        f"create temp table {table} as from main.{table} limit 0; "
        f"insert into temp.main.{table} by name {query}"
    )


def shadow_with_record(connection: Connection, record: Path, table: str) -> None:
    """Shadow `table` with its file in a record. A view, so that size costs no memory."""
    connection.execute(f"create temp view {table} as from {record_rows(record, table)}")


def add_to_record(connection: Connection, record: Path, table: str, query: str) -> None:
    """Write a query's rows as the record's part for `table`, and shadow the table with them."""
    connection.execute(f"copy ({query}) to {literal(record_file(record, table))} (format parquet)")
    shadow_with_record(connection, record, table)
