"""The state of an archive: which migrations it has had, and which data it holds.

Migrations only go forward, and each is committed together with its row in the ledger. The revision
is a counter that every change of data raises.
"""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from surfcast.archive.connect import Connection, literal, not_an_archive, transaction
from surfcast.archive.resources import fingerprint, packaged_files
from surfcast.contract import DATA_TABLES, RELEASE, DataKind
from surfcast.errors import InputError

_CREATE_LEDGER = """
create table surfcast_migrations (
    name varchar primary key,
    release varchar not null,
    applied_at timestamptz not null
)
"""


def _from_newer_release(path: Path, release: str) -> InputError:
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
            raise _from_newer_release(path, release)
    return [name for name in known if name not in applied]


def _version(release: str) -> tuple[int, ...]:
    return tuple(int(part) for part in release.split("."))


def is_behind(connection: Connection, path: Path, *, to_grade: bool = True) -> bool:
    """Whether the archive needs migrating or installing. Refuses one from a newer release.

    Only the DuckDB that installed the rules can tell whether they have been edited, so under
    another they are installed again before a grade.
    """
    if unapplied_migrations(connection, path):
        return True
    release, installed_by, *fingerprints = connection.execute(
        "select release, duckdb_version, sql_fingerprint, catalog_fingerprint from archive_info"
    ).fetchall()[0]
    if release and _version(release) > _version(RELEASE):
        raise _from_newer_release(path, release)
    if to_grade and installed_by != duckdb.__version__:
        return True
    return fingerprints != [fingerprint("sql"), fingerprint("catalog")]


def _apply(connection: Connection, migration: str) -> None:
    connection.execute(packaged_files("migrations")[migration])
    connection.execute(
        f"insert into surfcast_migrations values ({literal(migration)}, '{RELEASE}', now())"
    )


def create_tables(connection: Connection) -> None:
    """Apply every migration to an empty database."""
    connection.execute(_CREATE_LEDGER)
    for migration in packaged_files("migrations"):
        _apply(connection, migration)


def migrate(connection: Connection, path: Path) -> None:
    for migration in unapplied_migrations(connection, path):
        with transaction(connection):
            _apply(connection, migration)


# The id, the key, the revision, the kind of data and the years


@dataclass(frozen=True)
class Years:
    """The UTC years from which an archive's train and test tasks are drawn."""

    train: int
    test: int

    def of(self, split: str) -> int:
        return {"train": self.train, "test": self.test}[split]

    @property
    def development_end(self) -> datetime:
        """Everything before this instant is development data, and the rest is withheld."""
        return datetime(self.train, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class ArchiveInfo:
    archive_id: str
    revision: int
    data_kind: DataKind | None
    demo_seed: str | None


def archive_info(connection: Connection) -> ArchiveInfo:
    query = "select archive_id, revision, data_kind, demo_seed from main.archive_info"
    return ArchiveInfo(*connection.execute(query).fetchall()[0])


def years(connection: Connection) -> Years:
    """The archive's own years or, if `connection` reads a world, the world's."""
    query = "select train_year, test_year from main.archive_info"
    return Years(*connection.execute(query).fetchall()[0])


def draw_world_key(connection: Connection) -> None:
    """Give the archive a secret key for its worlds, unless it has one."""
    if connection.execute("from archive_info where world_key is null").fetchall():
        connection.execute(f"update archive_info set world_key = '{secrets.token_hex(16)}'")


def data_digest(connection: Connection) -> str:
    """A hash of the data. Unlike the revision, it changes only with a row, or DuckDB's hashing."""
    tables = ("spots", *DATA_TABLES)
    sums = ", ".join(f"(select sum(hash(*columns(*))) from main.{table})" for table in tables)
    [(digest,)] = connection.execute(f"select left(md5(concat_ws(' ', {sums})), 16)").fetchall()
    return str(digest)


def note_data_change(connection: Connection, data_kind: DataKind) -> None:
    """Raise the revision. Call it in the transaction that changes data."""
    held = archive_info(connection).data_kind
    if held not in (None, data_kind):
        raise InputError(
            f"This archive holds {held} data, and one archive never mixes real and synthetic. "
            "Name another with --db."
        )
    connection.execute(
        "update main.archive_info set revision = revision + 1, data_kind = ?", [data_kind]
    )
