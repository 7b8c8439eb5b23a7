"""Bringing an archive's catalog, views and macros up to date.

Spots, tables and views of a user's own are left alone, and their own rules are laid over the new
ones. A release whose catalog differs replaces the packaged rows, edits to them included. The table
packaged_catalog lists those rows.

The rules' digest follows their SQL, so a release that only makes the rules faster changes it.
`surfcast rescore` then reports revised rules, and that no score moved.
"""

import csv
import io
import logging

import duckdb

from surfcast.archive.connect import Connection, literal, transaction
from surfcast.archive.installer import ledger
from surfcast.archive.installer.comments import comment_on_everything
from surfcast.archive.installer.compiled import compiled_sql_attached, copy_compiled_sql
from surfcast.archive.resources import fingerprint, packaged_files
from surfcast.contract import CATALOG_KEYS, RELEASE
from surfcast.errors import UnfitRulesError

logger = logging.getLogger("surfcast")


def _load_catalog(connection: Connection) -> None:
    """Replace the packaged rows. Any other stays, even if the package has since taken its id."""
    [(is_stale, is_listed)] = connection.execute(
        f"select catalog_fingerprint is distinct from '{fingerprint('catalog')}', "
        "exists (from packaged_catalog) from archive_info"
    ).fetchall()
    if is_listed and not is_stale:
        return
    for table, key in CATALOG_KEYS.items():
        header, *rows = csv.reader(io.StringIO(packaged_files("catalog")[f"{table}.csv"]))
        values = ", ".join(
            f"({', '.join(literal(cell) if cell else 'null' for cell in row)})" for row in rows
        )
        listed = f"from packaged_catalog where catalog_table = '{table}'"
        # An archive with no list is from a release that had only packaged rows under these ids.
        connection.execute(f"""
            create temp table packaged as
            from (values {values}) as rows ({", ".join(header)})
            where {not is_listed} or {key} in (select id {listed})
                or {key} not in (select {key} from {table});
            delete from {table} where {key} in (select {key} from packaged) and {is_stale};
            insert into {table} by name from packaged where {is_stale};
            delete {listed};
            insert into packaged_catalog select '{table}', {key} from packaged;
            drop table packaged
        """)
    connection.execute(
        f"update archive_info set revision = revision + {int(is_stale)}, "
        f"catalog_fingerprint = '{fingerprint('catalog')}'"
    )


def _replace_sql(connection: Connection) -> None:
    ledger.drop(connection, ledger.installed_kinds(connection))
    ledger.drop_versions(connection, "true")
    copy_compiled_sql(connection)
    ledger.add_baseline_columns(connection, ledger.released_baselines(connection))
    comment_on_everything(connection, ())
    if connection.execute("from own_rules").fetchall() or ledger.has_own_baselines(connection):
        # Importing sqlglot takes longer than all the rest.
        from surfcast.archive.installer.create import install_own_rules

        install_own_rules(connection)
    connection.execute(f"""
        update archive_info set release = '{RELEASE}', sql_fingerprint = '{fingerprint("sql")}',
            duckdb_version = '{duckdb.__version__}'
    """)


def install(connection: Connection, *, with_catalog: bool = True) -> None:
    """Install the SQL afresh, and the catalog if it differs from the package's, all or nothing.

    A user's rules that no longer fit are kept but left out, so that the archive still opens.
    """
    faults: dict[str, str] = {}
    while True:
        try:
            with compiled_sql_attached(connection), transaction(connection):
                if with_catalog:
                    _load_catalog(connection)
                connection.execute("update own_rules set fault = null")
                for rules, fault in faults.items():
                    connection.execute(
                        "update own_rules set fault = ? where rules = ?", [fault, rules]
                    )
                _replace_sql(connection)
            return
        except UnfitRulesError as error:
            faults[error.rules] = error.reason
            logger.warning("%s They are left out; their files stay in own_rules.", error)
