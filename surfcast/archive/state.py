"""What an archive says about itself: its id, its revision and the kind of data in it."""

from dataclasses import dataclass

from surfcast.archive.connect import Connection
from surfcast.contract import DATA_TABLES, DataKind
from surfcast.errors import InputError


@dataclass(frozen=True)
class ArchiveInfo:
    archive_id: str
    revision: int
    data_kind: DataKind | None
    demo_seed: str | None


def archive_info(connection: Connection) -> ArchiveInfo:
    query = "select archive_id, revision, data_kind, demo_seed from main.archive_info"
    return ArchiveInfo(*connection.execute(query).fetchall()[0])


def data_digest(connection: Connection) -> str:
    """Unlike the revision, this moves only when a row of data does, or DuckDB's way of hashing."""
    tables = ("spots", *DATA_TABLES)
    sums = ", ".join(f"(select sum(hash(*columns(*))) from main.{it})" for it in tables)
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
