"""Forward-only migrations, each committed together with its row in the ledger."""

from pathlib import Path

from surfcast.archive.connect import Connection, literal, not_an_archive, transaction
from surfcast.archive.resources import packaged_files
from surfcast.contract import RELEASE
from surfcast.errors import InputError

CREATE_LEDGER = """
create table surfcast_migrations (
    name varchar primary key,
    release varchar not null,
    applied_at timestamptz not null
)
"""


def from_newer_release(path: Path, release: str) -> InputError:
    return InputError(
        f"{path} was written by a newer SurfCast ({release}; this is {RELEASE}). "
        "Upgrade SurfCast to open it. The file is unchanged."
    )


def unapplied_migrations(connection: Connection, path: Path) -> list[str]:
    """The migrations that the archive lacks, in order. Refuses a file that is not ours to open."""
    ledger = connection.execute(
        "from duckdb_tables() where database_name = 'archive' and schema_name = 'main' "
        "and table_name = 'surfcast_migrations'"
    ).fetchall()
    if not ledger:
        raise not_an_archive(path)
    applied = dict(connection.execute("select name, release from surfcast_migrations").fetchall())
    known = packaged_files("migrations")
    for name, release in applied.items():
        if name not in known:
            raise from_newer_release(path, release)
    return [name for name in known if name not in applied]


def migrate(connection: Connection, path: Path) -> None:
    for name in unapplied_migrations(connection, path):
        with transaction(connection):
            connection.execute(packaged_files("migrations")[name])
            connection.execute(
                f"insert into surfcast_migrations values ({literal(name)}, '{RELEASE}', now())"
            )
