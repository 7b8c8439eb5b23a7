"""Whether the rules in an archive are still the ones that were installed."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from surfcast.archive.connect import Connection
from surfcast.contract import DEFAULT_RULES
from surfcast.errors import InputError

# DuckDB rewords a definition when it saves it: these are what it changes.
_UNQUOTED = re.compile(r"('(?:[^']|'')*')|[^']+")
_EXCLUDED = re.compile(r"(?<=exclude \()[^()]*")
_FRACTION = re.compile(r"(cast\()?\b(\d+\.\d+(?:e[+-]?\d+)?|\d+e[+-]?\d+)(?(1) as double\))")

# By archive and version, the state of its files. Listing every macro takes a twentieth of a second.
_last_seen_unedited: dict[tuple[str, str], list[tuple[int, int, int]]] = {}


def _digest(text: str) -> str:
    text = _UNQUOTED.sub(lambda part: part[1] or part[0].lower().replace('"', ""), text)
    text = _EXCLUDED.sub(lambda names: ", ".join(sorted(names[0].split(", "))), text)
    text = _FRACTION.sub(lambda number: repr(float(number[2])), text)
    return hashlib.sha256(text.encode()).hexdigest()


def live_definitions(connection: Connection) -> tuple[dict[str, str], set[str]]:
    """The text of each view and macro as it stands, and the names of DuckDB's own functions."""
    rows = connection.execute("""
        select internal, lower(function_name), lower(schema_name), string_agg(
            case when not internal then parameters::varchar || macro_definition end,
            '' order by len(parameters)
        )
        from duckdb_functions() where internal or database_name = current_database() group by all
        union all
        select false, lower(view_name), lower(schema_name), sql
        from duckdb_views() where not internal and database_name = current_database()
        order by all
    """).fetchall()
    texts: dict[str, str] = {}
    for is_built_in, name, schema, text in rows:
        if not is_built_in:
            # A view and a macro may share a name.
            texts[f"{schema}.{name}"] = texts.get(f"{schema}.{name}", "") + text
    return texts, {name for is_built_in, name, *_ in rows if is_built_in}


def live_digests(connection: Connection) -> dict[str, str]:
    return {name: _digest(text) for name, text in live_definitions(connection)[0].items()}


def edited_names(connection: Connection) -> list[str]:
    """Everything installed that has since been edited or dropped."""
    live = live_digests(connection)
    ledger = connection.execute("select name, live_digest from main.installed_sql").fetchall()
    return [name for name, digest in ledger if live.get(name) != digest]


def file_stamp(path: Path) -> list[tuple[int, int, int]]:
    """Any write to the archive changes this. It opens nothing, so it drops no lock."""
    stamp = []
    for file in (path, Path(f"{path.resolve()}.wal")):
        with suppress(FileNotFoundError):
            state = file.stat()
            stamp.append((state.st_ino, state.st_size, state.st_ctime_ns))
    return stamp


def require_unedited(connection: Connection, version: str) -> None:
    """Refuse if the version, or the default one that draws every task, is not as installed."""
    query = "select path from duckdb_databases() where database_name = current_database()"
    [(path,)] = connection.execute(query).fetchall()
    stamp = file_stamp(Path(path))
    if _last_seen_unedited.get((path, version)) != stamp:
        _compare_with_ledger(connection, version)
        _last_seen_unedited[path, version] = stamp


def _compare_with_ledger(connection: Connection, version: str) -> None:
    schemas = (f"rules_{version}.", f"rules_{DEFAULT_RULES}.")
    ledger = dict(connection.execute("select name, live_digest from main.installed_sql").fetchall())
    texts, built_ins = live_definitions(connection)
    checked = [name for name in ledger if name.startswith(schemas) or name == "main.if"]
    if edited := [name for name in checked if _digest(texts.get(name, "")) != ledger[name]]:
        others = f" (and {len(edited) - 1} more)" if edited[1:] else ""
        raise InputError(
            f"{edited[0]}{others} has been {'edited' if edited[0] in texts else 'dropped'}, so "
            f"these are not rules {version}. Undo that with `surfcast rules restore`. To grade "
            "with a change, make it a version of your own with `surfcast rules add`."
        )
    # A user's macro is found before DuckDB's function of the same name.
    for name in sorted(texts.keys() - ledger.keys()):
        function = name.partition(".")[2]
        if function in built_ins and name.startswith(("main.", *schemas)):
            call = re.compile(rf'(?<![\w.])"?{re.escape(function)}"?\(|\s{re.escape(function)}\s')
            if not texts[name].startswith("CREATE VIEW") and any(
                call.search(texts[each]) for each in checked
            ):
                raise InputError(
                    f"Your macro {name} takes the place of DuckDB's {function} in rules {version}. "
                    f"Restore that with `drop macro {name}`, and give yours another name."
                )
