"""Putting the packaged catalog, views and macros into an archive."""

import csv
import io
from pathlib import Path

import duckdb

from surfcast.archive.comments import comment_on_columns
from surfcast.archive.connect import Connection, literal, transaction
from surfcast.archive.migrate import from_newer_release, unapplied_migrations
from surfcast.archive.resources import fingerprint, packaged_files
from surfcast.contract import RELEASE
from surfcast.errors import InputError

CATALOG_TABLES = ("spots", "stations", "guidance_points", "spot_aliases")


def _version(release: str) -> tuple[int, ...]:
    return tuple(int(part) for part in release.split("."))


def is_behind(connection: Connection, path: Path) -> bool:
    """Whether the archive needs migrating or installing. Refuses one from a newer release."""
    if unapplied_migrations(connection, path):
        return True
    release, *fingerprints = connection.execute(
        "select release, sql_fingerprint, catalog_fingerprint from archive_info"
    ).fetchall()[0]
    if release and _version(release) > _version(RELEASE):
        raise from_newer_release(path, release)
    return fingerprints != [fingerprint("sql"), fingerprint("catalog")]


def _load_catalog(connection: Connection) -> None:
    for table in CATALOG_TABLES:
        header, *rows = csv.reader(io.StringIO(packaged_files("catalog")[f"{table}.csv"]))
        values = ", ".join(
            f"({', '.join(literal(cell) if cell else 'null' for cell in row)})" for row in rows
        )
        connection.execute(f"delete from {table}")
        connection.execute(f"insert into {table} ({', '.join(header)}) values {values}")
    connection.execute(
        f"update archive_info set revision = revision + 1, "
        f"catalog_fingerprint = '{fingerprint('catalog')}'"
    )


def _install_sql(connection: Connection) -> None:
    # sqlglot takes longer to import than a grade takes to score.
    from surfcast.archive.definitions import packaged_definitions
    from surfcast.archive.leakage_proof import prove_no_leakage

    definitions = packaged_definitions()
    prove_no_leakage(definitions)
    for name, kind in connection.execute("select name, kind from installed_sql").fetchall():
        connection.execute(f"drop {kind} if exists {name}")
    for definition in definitions.values():
        connection.execute(f"create schema if not exists {definition.name.split('.')[0]}")
        try:
            connection.execute(definition.text)
        except duckdb.CatalogException as error:
            if "already exists" not in str(error):
                raise
            raise InputError(
                f"This release needs the name {definition.name}, which something of yours has. "
                "Rename yours in the `duckdb` shell, then try again."
            ) from error
        connection.execute(
            f"comment on {definition.kind} {definition.name} is {literal(definition.description)}"
        )
    comment_on_columns(connection, definitions)
    connection.execute("delete from installed_sql")
    connection.execute(
        "insert into installed_sql values "
        + ", ".join(f"('{it.name}', '{it.kind}', '{it.digest}')" for it in definitions.values())
    )
    connection.execute(
        f"update archive_info set release = '{RELEASE}', sql_fingerprint = '{fingerprint('sql')}'"
    )


def install(connection: Connection) -> None:
    """Replace whichever of the catalog and the SQL differs from the package's, all or nothing."""
    with transaction(connection):
        sql, catalog = connection.execute(
            "select sql_fingerprint, catalog_fingerprint from archive_info"
        ).fetchall()[0]
        if catalog != fingerprint("catalog"):
            _load_catalog(connection)
        if sql != fingerprint("sql"):
            _install_sql(connection)
