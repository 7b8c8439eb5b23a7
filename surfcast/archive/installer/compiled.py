"""The packaged SQL as DuckDB stores it, from which every archive copies its views and macros.

Parsing, proving and binding the SQL takes seconds, and copying the result takes a tenth of one. So
it is compiled once, into a database that has no data. The package ships that as compiled.zip. If a
file or DuckDB's version differs from those that it was made with, the SQL is compiled again and
kept in the user's cache folder, which may be deleted.
"""

import hashlib
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import duckdb

from surfcast.archive.connect import NEW_FILE, Connection, attached, literal
from surfcast.archive.installer.ledger import name_in_the_way
from surfcast.archive.resources import fingerprint, packaged_tables
from surfcast.archive.state import create_tables
from surfcast.errors import explaining_shortages
from surfcast.folders import draft_folder, private_folder

PACKAGED = Path(__file__).with_name("compiled.zip")

_DATABASE = "surfcast_compiled"
# The compiled database's only tables, which say what it holds, lie in a schema of this name.
_CONTENTS = "surfcast_contents"
# Enough for a few installations of SurfCast to share the cache folder.
_FILES_KEPT = 4
# What a zip file raises if it is missing, damaged or of another recipe.
_UNUSABLE = (OSError, EOFError, KeyError, zipfile.BadZipFile, lzma.LZMAError, zlib.error)


def _recipe() -> str:
    """A digest of all that the compiled SQL depends on, the installer's own code included."""
    archive = Path(__file__).parent.parent
    modules = [archive.with_name("contract.py"), *sorted(archive.rglob("*.py"))]
    parts = [duckdb.__version__, fingerprint("migrations"), fingerprint("sql")]
    parts += [module.read_text(encoding="utf-8") for module in modules]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def compile_sql() -> bytes:
    """The file of a database with every packaged view and macro."""
    # Importing sqlglot takes longer than copying what is already compiled.
    from surfcast.archive.installer.create import create_packaged_sql

    with private_folder() as folder:
        file = folder / "compiled.duckdb"
        with attached(file, f"{NEW_FILE}, block_size 16384", create=True) as connection:
            connection.begin()
            create_tables(connection)
            create_packaged_sql(connection)
            connection.execute(f"""
                create schema {_CONTENTS};
                create table {_CONTENTS}.installed_sql as from installed_sql;
                create table {_CONTENTS}.rule_versions as from rule_versions;
                {"".join(f"drop table {table};" for table in packaged_tables())}
                commit;
                checkpoint archive
            """)
        return file.read_bytes()


def pack(compiled: bytes, packed: Path, compression: int = zipfile.ZIP_DEFLATED) -> None:
    """Keep compiled SQL in a zip file, under the name of its recipe."""
    with draft_folder(packed.parent) as folder:
        with zipfile.ZipFile(folder / packed.name, "w", compression) as draft:
            draft.writestr(_recipe(), compiled)
        (folder / packed.name).replace(packed)


def unpack(packed: Path) -> bytes | None:
    """The compiled SQL in a zip file, if it is whole and of today's recipe."""
    with suppress(*_UNUSABLE), zipfile.ZipFile(packed) as contents:
        return contents.read(_recipe())
    return None


def _cache_file() -> Path:
    """Raises RuntimeError if the user has no home folder."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    return folder / "surfcast" / f"compiled-{_recipe()}.zip"


@cache
def compiled_sql() -> bytes:
    """This may take seconds, so call it before taking an archive's lock."""
    with suppress(RuntimeError):
        if compiled := unpack(PACKAGED) or unpack(_cache_file()):
            return compiled
    compiled = compile_sql()
    # Where the cache cannot be written, each process compiles for itself.
    with suppress(OSError, RuntimeError):
        cache_folder = _cache_file().parent
        cache_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        pack(compiled, _cache_file())
        kept = sorted(cache_folder.glob("compiled-*"), key=lambda file: file.stat().st_mtime)
        for file in kept[:-_FILES_KEPT]:
            file.unlink()
    return compiled


@contextmanager
def compiled_sql_attached(connection: Connection) -> Iterator[None]:
    """Enter this outside a transaction, since DuckDB 1.5 cannot detach within one."""
    with private_folder() as folder:
        file = folder / "compiled.duckdb"
        with explaining_shortages(file):
            file.write_bytes(compiled_sql())
        connection.execute(f"attach {literal(file)} as {_DATABASE} (read_only)")
        try:
            yield
        finally:
            # After a fault of the disk this fails too, and the first fault is the one to report.
            with suppress(duckdb.Error):
                connection.execute(f"detach {_DATABASE}")


def copy_compiled_sql(connection: Connection) -> None:
    """Copy every view and macro from the attached compiled SQL, and list them as installed."""
    [(database,)] = connection.execute("select current_database()").fetchall()
    contents = f"{_DATABASE}.{_CONTENTS}"
    names = connection.execute(f"select name from {contents}.installed_sql").fetchall()
    try:
        connection.execute(f"copy from database {_DATABASE} to {database} (schema)")
    except duckdb.CatalogException as error:
        for (name,) in names:
            if f'"{name.partition(".")[2]}" already exists' in str(error):
                raise name_in_the_way(name) from error
        raise
    connection.execute(f"""
        drop schema {database}.{_CONTENTS} cascade;
        insert into main.installed_sql by name from {contents}.installed_sql;
        delete from main.rule_versions where rules in (select rules from {contents}.rule_versions);
        insert into main.rule_versions by name from {contents}.rule_versions
    """)
