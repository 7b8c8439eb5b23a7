"""A database in memory with a few invented grades, on which any archive's views can be tried."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources

import duckdb
import pyarrow as pa

from surfcast.archive import Connection
from surfcast.archive.connect import first_line
from surfcast.archive.install import install
from surfcast.archive.installer.create import install_own_rules
from surfcast.archive.installer.in_memory import empty_archive
from surfcast.archive.resources import listed_versions, packaged_tables
from surfcast.errors import SurfCastError

# The rows of a user's table are copied when a view names it.
MAX_OWN_ROWS = 1_000_000

# The files of fixture_rows/, each of which builds on those before it.
RUNS = "1_runs.sql"
GRADES = (RUNS, "2_scores.sql")
_OTHER_ROWS = ("3_rules_v3.sql", "4_episodes.sql", "5_tables.sql")
# By the folder under sql/ whose views they need.
_ENVIRONMENT_ROWS = {"cyclone": "6_cyclone.sql"}

# By kind and full name.
Statements = Mapping[tuple[str, str], str]


@dataclass(frozen=True)
class Additions:
    """What an archive has that the fixture lacks, or may have in another form."""

    own_rules: pa.Table | None = None
    # What makes each of the user's tables, and its rows.
    tables: Mapping[str, tuple[str, pa.Table]] = field(default_factory=dict)
    # What makes each view and macro.
    statements: Statements = field(default_factory=dict)
    installed: frozenset[str] = frozenset()


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quoted(name: str) -> str:
    return ".".join(map(_identifier, name.split(".", 1)))


def live_statements(connection: Connection) -> Statements:
    """The statement that replaces each view and macro of the database."""
    rows = connection.execute("""
        select 'view', schema_name || '.' || view_name, [substr(sql, len('CREATE VIEW') + 1)]
        from duckdb_views() where database_name = current_database() and not internal
        union all
        select function_type, schema_name || '.' || function_name, list(
            '('
            || array_to_string(list_transform(parameters, lambda name: '"' || name || '"'), ', ')
            || ') as ' || if(function_type = 'macro', '', 'table ')
            || '(' || macro_definition || ')' order by len(parameters)
        )
        from duckdb_functions() where database_name = current_database() and not internal
        group by all
    """).fetchall()
    return {
        (kind, name): f"create or replace view{bodies[0]}"
        if kind == "view"
        else f"create or replace macro {quoted(name)}{', '.join(bodies)}"
        for kind, name, bodies in rows
    }


def read_additions(connection: Connection, new_sql: Iterable[str] = ()) -> Additions:
    """A user's table comes along if a view or macro names it, or `new_sql` does."""
    statements = live_statements(connection)
    texts = " ".join([*statements.values(), *new_sql]).lower()
    tables = {}
    for name, row_count in connection.execute(
        "select schema_name || '.' || table_name, estimated_size from duckdb_tables() "
        "where database_name = current_database()"
    ).fetchall():
        if name not in packaged_tables() and name.partition(".")[2].lower() in texts:
            if row_count > MAX_OWN_ROWS:
                raise SurfCastError(
                    f"{name} has over {MAX_OWN_ROWS:,} rows, too many to copy beside the fixture. "
                    "Have your views read a smaller table."
                )
            rows = connection.sql(f"from {quoted(name)}").to_arrow_table()
            tables[name] = (_columns_only(connection, name), rows)
    installed = connection.execute("select name from installed_sql").fetchall()
    return Additions(
        connection.sql("from own_rules").to_arrow_table(),
        tables,
        statements,
        frozenset(name for (name,) in installed),
    )


def _columns_only(connection: Connection, table: str) -> str:
    """A statement that makes the table without its keys and defaults, which may need others."""
    columns = connection.execute(f"describe {quoted(table)}").fetchall()
    listed = ", ".join(f"{_identifier(name)} {kind}" for name, kind, *_ in columns)
    return f"create table {quoted(table)} ({listed})"


def _create_all(connection: Connection, statements: Statements) -> dict[str, str]:
    """Run them in whatever order works. Returns the errors of the views that never do."""
    waiting: Sequence[tuple[str, str]] = list(statements)
    while True:
        errors = {}
        for kind, name in waiting:
            schema = quoted(name.partition(".")[0])
            try:
                connection.execute(
                    f"create schema if not exists {schema}; {statements[kind, name]}"
                )
            except duckdb.Error as error:
                errors[kind, name] = first_line(error)
        if len(errors) in (0, len(waiting)):
            return {name: error for (kind, name), error in errors.items() if kind == "view"}
        waiting = list(errors)


def is_of_absent_environment(view: str) -> bool:
    """Whether a view belongs to an environment that this copy of SurfCast was built without."""
    area = view.partition(".")[0].partition("_")[0]
    return area in _ENVIRONMENT_ROWS and area not in listed_versions()


def every_file() -> list[str]:
    """All the files of rows, in order. Together they leave no view empty."""
    of_environments = [
        file for area, file in _ENVIRONMENT_ROWS.items() if area in listed_versions()
    ]
    return [*GRADES, *_OTHER_ROWS, *of_environments]


def add_rows(connection: Connection, files: Sequence[str]) -> None:
    for file in files:
        try:
            connection.execute(
                (resources.files(__package__) / "fixture_rows" / file).read_text("utf-8")
            )
        except duckdb.Error as error:
            reason = first_line(error)
            raise SurfCastError(f"The views cannot score the fixture: {reason}") from error


def archive_with(additions: Additions) -> Connection:
    """An archive with no rows, and a user's own tables, views and macros.

    It has the files of the user's rules, which are not yet installed.
    """
    connection = empty_archive()
    install(connection, with_catalog=False)
    if additions.own_rules is not None:
        connection.from_arrow(additions.own_rules).insert_into("own_rules")
    for name, (statement, rows) in additions.tables.items():
        connection.execute(f"create schema if not exists {quoted(name.partition('.')[0])}")
        connection.execute(statement).register("own_rows", rows)
        connection.execute(f"insert into {quoted(name)} from own_rows").unregister("own_rows")
    # A user's rules may read these.
    own = {
        (kind, name): statement
        for (kind, name), statement in additions.statements.items()
        if name not in additions.installed
    }
    _create_all(connection, own)
    return connection


def open_fixture(
    additions: Additions | None = None, files: Sequence[str] = GRADES
) -> tuple[Connection, dict[str, str]]:
    """The fixture with an archive's additions, and the errors of the views that it cannot have."""
    additions = additions or Additions()
    connection = archive_with(additions)
    if additions.own_rules:
        install_own_rules(connection)
    made = live_statements(connection)
    edited = {
        key: statement
        for key, statement in additions.statements.items()
        if statement != made.get(key)
    }
    errors = _create_all(connection, edited)
    add_rows(connection, files)
    return connection, errors
