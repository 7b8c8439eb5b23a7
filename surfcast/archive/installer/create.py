"""Creating views and macros from their SQL. Call these in a transaction.

The packaged SQL is created once, when it is compiled. A user's own rules are created in the archive
that keeps them.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import duckdb

from surfcast.archive.connect import Connection, first_line, literal
from surfcast.archive.installer import ledger, library
from surfcast.archive.installer.comments import comment_on_everything, glossary
from surfcast.archive.installer.definitions import Definition
from surfcast.archive.installer.leakage_proof import prove_no_leakage
from surfcast.archive.installer.library import released_versions
from surfcast.archive.installer.own_rules import PLAIN_NAME, own_versions
from surfcast.archive.installer.versions import Version
from surfcast.archive.records import ANSWER_KEY, STAGES
from surfcast.archive.rules import live_digests
from surfcast.errors import GraderError, UnfitRulesError

# While their readers are created, an empty table stands in for each, which saves a second.
_SLOW_TO_BIND = {"main.forecast_pairs", "main.compared_pairs"}


def _create(connection: Connection, definition: Definition) -> None:
    try:
        connection.execute(definition.text)
    except duckdb.Error as error:
        if "already exists" in str(error):
            raise ledger.name_in_the_way(definition.name) from error
        raise GraderError(f"{definition.name}: {first_line(error)}") from error


def _make_room_for_baselines(connection: Connection, version: Version) -> None:
    """Give each baseline its columns in the tables that store pairs and channels."""
    query = f"select map_keys({version.schema}.baselines())"
    [(names,)] = connection.execute(query).fetchall()
    if not {"persistence", "passthrough"} <= set(names):
        raise GraderError("baselines.sql must keep persistence and passthrough.")
    for name in set(names) - set(ledger.stored_baselines(connection)):
        is_taken = version.name not in released_versions() and ("", name) in glossary()
        if is_taken or not PLAIN_NAME.fullmatch(name) or name.endswith(("error", "sum", "mae")):
            raise GraderError(f"A baseline cannot be named {name!r}. Choose another plain word.")
    ledger.add_baseline_columns(connection, names)


def _require_storable(connection: Connection, version: Version) -> None:
    tables = {stage: f"grade_{stage}" for stage in STAGES} | {"reward": "grade_records"}
    for stage, table in tables.items():
        view = f"{version.schema}.{stage}"
        given = set(connection.sql(f"from {view}").columns)
        stored = set(connection.sql(f"from main.{table}").columns)
        if extra := given - stored:
            raise GraderError(
                f"{view} has a column, {min(extra)}, that {table} cannot store. Leave it out."
            )


def _shadow_with_empty_table(connection: Connection, view: Definition) -> None:
    # From the catalog, since `limit 0` would plan the whole view again.
    [(columns,)] = connection.execute(f"""
        select string_agg(format('"{{}}" {{}}', column_name, data_type), ', ' order by column_index)
        from duckdb_columns()
        where database_name = current_database()
            and schema_name = {literal(view.schema)} and table_name = {literal(view.short_name)}
    """).fetchall()
    connection.execute(f"create temp table {view.short_name} ({columns})")


def _create_version(connection: Connection, version: Version) -> None:
    name, schema = literal(version.name), version.schema
    connection.execute(f"create schema if not exists {schema}")
    for definition in version.definitions.values():
        _create(connection, definition)
        if definition.short_name == "baselines":
            _make_room_for_baselines(connection, version)
        if definition.short_name.removeprefix("grade_") in STAGES and not definition.path:
            # As in a grade. Its readers then bind to a table, and not to all that lies beneath.
            table = definition.short_name
            connection.execute(f"create temp table {table} as from main.{table} limit 0")
        if definition.short_name == f"grade_{ANSWER_KEY}":
            _shadow_with_empty_table(connection, definition)
    if version.name not in released_versions():
        _require_storable(connection, version)
    connection.execute(f"""
        {"".join(f"drop table temp.main.grade_{stage};" for stage in (*STAGES, ANSWER_KEY))}
        delete from main.rule_versions where rules = {name};
        insert into main.rule_versions
        select {name}, {literal(version.parent.name) if version.parent else "null"},
            {literal(version.summary)}, true, '{version.digest}', '{version.probes_digest}',
            {version.stages}, software_weight, skill_weight, {schema}.baselines(),
            (
                select list(struct_pack(position, channel, weight, unit) order by position)
                from {schema}.channel_weights
            ),
            (
                select list(struct_pack(position, check_name, is_gate, expected) order by position)
                from {schema}.expectations
            )
        from {schema}.reward_weights
    """)


def _create_others(connection: Connection, definitions: Collection[Definition]) -> None:
    """Create what is not of any version, in this order."""
    for definition in definitions:
        connection.execute(f"create schema if not exists {definition.schema}")
        _create(connection, definition)
        if definition.name in _SLOW_TO_BIND:
            _shadow_with_empty_table(connection, definition)
    for name in _SLOW_TO_BIND:
        connection.execute(f"drop table if exists temp.{name}")


def _comment_and_list(connection: Connection, created: Collection[Definition]) -> None:
    comment_on_everything(connection, created)
    live = live_digests(connection)
    rows = (repr((each.name, each.kind, each.digest, live[each.name])) for each in created)
    connection.execute(f"insert into main.installed_sql values {', '.join(rows)}")


def create_packaged_sql(connection: Connection) -> None:
    """Create every packaged view and macro, in a database that has only the tables."""
    versions = [*released_versions().values()]
    for version in versions:
        prove_no_leakage(version.definitions)
        _create_version(connection, version)
    _create_others(connection, library.others(versions).values())
    _comment_and_list(connection, library.packaged_definitions().values())


@contextmanager
def _blaming(version: Version) -> Iterator[None]:
    """A fault in a user's version is the user's to mend."""
    try:
        yield
    except (GraderError, duckdb.Error) as error:
        raise UnfitRulesError(version.name, first_line(error)) from error


def create_own_versions(connection: Connection, versions: Collection[Version]) -> None:
    """Create these versions' schemas and no more, which is enough to grade by."""
    for version in versions:
        with _blaming(version):
            _create_version(connection, version)


def install_own_rules(connection: Connection) -> None:
    """Follow a change to the table own_rules, in an archive whose SQL is otherwise as installed."""
    own = own_versions(connection)
    versions = [*released_versions().values(), *own]
    wanted = ", ".join(literal(version.name) for version in versions)
    ledger.drop_versions(connection, f"rules not in ({wanted})")
    installed = ledger.installed_kinds(connection)
    new = [version for version in own if f"{version.schema}.reward" not in installed]
    create_own_versions(connection, new)
    if ledger.has_own_baselines(connection):
        # A view lists the columns that it had when it was made.
        outdated = library.others(versions)
    else:
        outdated = library.dispatchers(installed, versions) | library.table_macros(new)
    ledger.drop(connection, outdated)
    _create_others(connection, outdated.values())
    of_new_versions = [each for version in new for each in version.definitions.values()]
    _comment_and_list(connection, [*of_new_versions, *outdated.values()])
