"""Replacing every view and macro that SurfCast keeps in an archive. Call it in a transaction."""

import duckdb

from surfcast.archive.comments import comment_on_everything, glossary
from surfcast.archive.connect import Connection, first_line, literal
from surfcast.archive.definitions import Definition
from surfcast.archive.leakage_proof import prove_no_leakage
from surfcast.archive.library import Library, released_versions
from surfcast.archive.live import live_digests
from surfcast.archive.own_rules import PLAIN_NAME, own_versions
from surfcast.archive.records import ANSWER_KEY, STAGES
from surfcast.archive.resources import fingerprint
from surfcast.archive.versions import Version
from surfcast.contract import RELEASE
from surfcast.errors import GraderError, InputError, UnfitRulesError


def _create(connection: Connection, definition: Definition) -> None:
    try:
        connection.execute(definition.text)
    except duckdb.Error as error:
        if "already exists" in str(error):
            raise InputError(
                f"SurfCast needs the name {definition.name}, which something of yours has. "
                "Rename yours in the `duckdb` shell, then try again."
            ) from error
        raise GraderError(f"{definition.name}: {first_line(error)}") from error


def _make_room_for_baselines(connection: Connection, version: Version) -> None:
    """Give each baseline its columns in the tables that store pairs and channels."""
    names = connection.execute(f"select unnest(map_keys({version.schema}.baselines()))").fetchall()
    stored = set(connection.sql("from main.grade_pairs").columns)
    if not {("persistence",), ("passthrough",)} <= set(names):
        raise GraderError("baselines.sql must keep persistence and passthrough.")
    for (name,) in names:
        if f"{name}_error" in stored:
            continue
        is_taken = version.name not in released_versions() and ("", name) in glossary()
        if is_taken or not PLAIN_NAME.fullmatch(name) or name.endswith(("error", "sum", "mae")):
            raise GraderError(f"A baseline cannot be named {name!r}. Choose another plain word.")
        connection.execute(f"""
            alter table main.grade_pairs add column "{name}" double;
            alter table main.grade_pairs add column {name}_error double;
            alter table main.grade_channels add column {name}_error_sum double
        """)


def _require_storable(connection: Connection, version: Version) -> None:
    for stage, table in {**{it: f"grade_{it}" for it in STAGES}, "reward": "grade_records"}.items():
        names = (f"{version.schema}.{stage}", f"main.{table}")
        given, stored = (set(connection.sql(f"from {it}").columns) for it in names)
        if extra := given - stored:
            raise GraderError(f"{names[0]} has a column, {min(extra)}, that {table} cannot store.")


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


def create_sql(connection: Connection) -> dict[str, Definition]:
    """Create it all in a database that has the tables, and say what was created."""
    library = Library(own_versions(connection))
    for version in library.versions:
        try:
            _create_version(connection, version)
        except (GraderError, duckdb.Error) as error:
            if version.name in released_versions():
                raise
            raise UnfitRulesError(version.name, first_line(error)) from error
    columns = connection.sql("from main.grade_pairs").columns
    others = library.others([it.removesuffix("_error") for it in columns if it.endswith("_error")])
    for definition in others.values():
        connection.execute(f"create schema if not exists {definition.schema}")
        _create(connection, definition)
    return {name: it for each in library.versions for name, it in each.definitions.items()} | others


def install_sql(connection: Connection) -> None:
    for version in released_versions().values():
        prove_no_leakage(version.definitions)
    for name, kind in connection.execute("select name, kind from installed_sql").fetchall():
        connection.execute(f"drop {kind} if exists {name}")
    connection.execute("""
        delete from rule_versions where rules not in (select rules from grade_records);
        update rule_versions set is_installed = false
    """)
    definitions = create_sql(connection)
    comment_on_everything(connection, definitions.values())
    live = live_digests(connection)
    rows = (repr((name, it.kind, it.digest, live[name])) for name, it in definitions.items())
    connection.execute(f"""
        delete from installed_sql;
        insert into installed_sql values {", ".join(rows)};
        update archive_info set release = '{RELEASE}', sql_fingerprint = '{fingerprint("sql")}',
            duckdb_version = '{duckdb.__version__}'
    """)
