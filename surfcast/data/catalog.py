"""Spots, stations, guidance points, aliases, regions and thresholds of your own.

They stay through upgrades, and programs get the added spots in spots.parquet. A row that is
inserted with `surfcast sql --write` is kept and used in the same way, but is not checked. Worlds
never draw an added spot, and grading/draws.py says which tasks do.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from surfcast import archive
from surfcast.archive import Connection
from surfcast.archive.connect import literal, rows_of
from surfcast.contract import CATALOG_KEYS, DATA_TABLES
from surfcast.data.catalog_checks import RowCheck
from surfcast.datagen.lookup import Catalog, Row, packaged_catalog
from surfcast.datagen.sources import unpack
from surfcast.datagen.sources.parsed import listed, naming_file
from surfcast.datagen.tables.catalog_entries import COLUMNS, CatalogEntry, read_entries
from surfcast.errors import InputError, did_you_mean
from surfcast.locate import PathLike, archive_to_fill
from surfcast.schemas import key_columns

logger = logging.getLogger("surfcast")

# Each may refer to those before it.
_ORDER = ("regions", "stations", "guidance_points", "spots", "spot_aliases", "thresholds")
# The columns that refer to a row of each table, besides the data tables' ids.
_REFERENCES = {
    "stations": [
        ("spots", "buoy_id"),
        ("spots", "wind_station_id"),
        ("spots", "tide_station_id"),
        ("guidance_points", "hindsight_buoy_id"),
    ],
    "guidance_points": [("spots", "guidance_point_id")],
    "spots": [("task_runs", "spot"), ("grade_runs", "spot")],
    "spot_aliases": [],
    "regions": [("thresholds", "region")],
    "thresholds": [],
}


@dataclass(frozen=True)
class CatalogChange:
    table: str
    id: str
    # added, replaced, unchanged or removed.
    outcome: str
    # What was assumed for a column that was left out, and what is doubtful.
    notes: tuple[str, ...] = ()


def read_catalog(connection: Connection) -> Catalog:
    return Catalog(**{table: rows_of(connection, f"from main.{table}") for table in CATALOG_KEYS})


def _id_column(table: str) -> str:
    return COLUMNS[table][0][0]


def _is_own(table: str) -> str:
    packaged = f"select id from main.packaged_catalog where catalog_table = '{table}'"
    return f"{CATALOG_KEYS[table]} not in ({packaged})"


def _is_named(table: str, id: str) -> str:
    return f"upper({_id_column(table)}) = upper({literal(id)})"


def _without(catalog: Catalog, entry: CatalogEntry) -> Catalog:
    """Without the alias that an entry may replace, so that it cannot clash with itself."""
    given = entry.cells.get("alias", "").upper()
    aliases = [alias for alias in catalog.spot_aliases if alias["alias"].upper() != given]
    return replace(catalog, spot_aliases=aliases)


def _store(connection: Connection, entry: CatalogEntry, id: str, row: Row) -> str:
    table, named = entry.table, _is_named(entry.table, id)
    held = rows_of(
        connection, f"select *, {_is_own(table)} as is_own from main.{table} where {named}"
    )
    if any(all(stored[name] == row[name] for name in row.keys() - {"source"}) for stored in held):
        return "unchanged"
    if not all(stored["is_own"] for stored in held):
        raise entry.refusal(f"{id} comes with SurfCast, and cannot be changed. Choose another id.")
    if table == "stations" and held and held[0]["kind"] != row["kind"]:
        _require_unused(connection, table, id, "change its kind")
    connection.execute(f"delete from main.{table} where {named}")
    marks = ", ".join("?" * len(row))
    connection.execute(
        f"insert into main.{table} ({', '.join(row)}) values ({marks})", [*row.values()]
    )
    return "replaced" if held else "added"


def _add_entries(connection: Connection, entries: Sequence[CatalogEntry]) -> list[CatalogChange]:
    """In the caller's transaction, so that one bad row leaves the catalog as it was."""
    changes: dict[tuple[str, str], CatalogChange] = {}
    for entry in sorted(entries, key=lambda entry: _ORDER.index(entry.table)):
        checked = RowCheck(entry, _without(read_catalog(connection), entry))
        id = checked.label
        key = (entry.table, id.upper())
        outcome = _store(connection, entry, id, checked.row)
        if key in changes and outcome != "unchanged":
            raise entry.refusal(f"{id} is given twice, with different values. Remove one.")
        changes.setdefault(key, CatalogChange(entry.table, id, outcome, tuple(checked.notes)))
    return list(changes.values())


def _require_unused(connection: Connection, table: str, id: str, action: str) -> None:
    data = [
        (data_table, _id_column(table))
        for data_table in DATA_TABLES
        if key_columns(data_table)[0] == _id_column(table)
    ]
    users = [
        user
        for user, column in (*_REFERENCES[table], *data)
        if connection.execute(f"from main.{user} where {column} = ? limit 1", [id]).fetchall()
    ]
    place = {"spots": id, "stations": f"buoy {id}"}.get(table)
    lodged = "from main.lodged_forecasts where place = ? and removed_in is null limit 1"
    if connection.execute(lodged, [place]).fetchall():
        users.append("lodged_forecasts")
    if users:
        raise InputError(
            f"Cannot {action}: {id} is still in {listed(list(dict.fromkeys(users)))}. Remove "
            "those rows first, as `surfcast undo` does for an ingest, or add a row with a new id."
        )


def own_rows(connection: Connection) -> set[tuple[str, str]]:
    """The table and id of each row of the catalog that is not the package's."""
    query = " union all ".join(
        f"select '{table}', {_id_column(table)} from main.{table} where {_is_own(table)}"
        for table in _ORDER
    )
    return set(connection.execute(query).fetchall())


def _remove_entries(connection: Connection, ids: Sequence[str]) -> list[CatalogChange]:
    """A spot takes its aliases with it."""
    own = own_rows(connection)
    if unknown := [given for given in ids if given.upper() not in {id.upper() for _, id in own}]:
        hint = did_you_mean(unknown[0], (id for _, id in own))
        raise InputError(
            f"{unknown[0][:60]!r} is not among the rows that you added, and only those can be "
            f"removed.{hint}"
        )
    chosen = [(table, id) for table, id in own if id.upper() in map(str.upper, ids)]
    # A row goes before those that it refers to.
    chosen.sort(key=lambda key: (-_ORDER.index(key[0]), key[1]))
    for table, id in chosen:
        _require_unused(connection, table, id, "remove it")
        connection.execute(
            f"delete from main.{table} where {_is_named(table, id)} and {_is_own(table)}"
        )
        if table == "spots":
            connection.execute("delete from main.spot_aliases where spot = ?", [id])
    return [CatalogChange(table, id, "removed") for table, id in chosen]


def catalog_of(path: Path) -> Catalog:
    """The archive's, or what a new one would have."""
    if not path.exists():
        return packaged_catalog()
    with archive.reading(path) as connection:
        return read_catalog(connection)


def _entries_in(path: Path) -> list[CatalogEntry]:
    with naming_file(str(path)):
        entries, unread = read_entries(unpack.read_bytes(path), str(path))
    if unread:
        logger.info("%s: Columns not read: %s.", path, listed(unread, 40))
    return entries


def _note_changes(connection: Connection, changes: list[CatalogChange]) -> None:
    if any(change.outcome != "unchanged" for change in changes):
        connection.execute(
            "update main.archive_info set revision = revision + 1, catalog_changed_at = now()"
        )


def add_to_catalog(*paths: PathLike, db: PathLike | None = None) -> list[CatalogChange]:
    """Add the rows of these CSV files or workbooks to the archive, which is made if it is missing.

    A row of your own that is given again is replaced. Raises InputError, with nothing written,
    if any row is unsound.
    """
    if not paths:
        raise InputError("Name at least one file of spots, stations, guidance points or aliases.")
    entries = [entry for path in paths for entry in _entries_in(Path(path).expanduser())]
    path = archive_to_fill(db)
    opening = archive.writing if path.exists() else archive.creating
    with opening(path) as connection:
        changes = _add_entries(connection, entries)
        _note_changes(connection, changes)
    return changes


def remove_from_catalog(*ids: str, db: PathLike | None = None) -> list[CatalogChange]:
    """Remove rows that you added, by id. Raises InputError if data or another row needs one."""
    with archive.writing(archive_to_fill(db)) as connection:
        changes = _remove_entries(connection, ids)
        _note_changes(connection, changes)
    return changes
