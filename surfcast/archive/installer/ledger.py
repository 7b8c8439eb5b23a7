"""What is installed in an archive, as the tables installed_sql and rule_versions list it."""

from collections.abc import Collection, Iterable

from surfcast.archive.connect import Connection, literal
from surfcast.errors import InputError


def installed_kinds(connection: Connection) -> dict[str, str]:
    """The kind of each view and macro that is installed, by name."""
    return dict(connection.execute("select name, kind from main.installed_sql").fetchall())


def name_in_the_way(name: str) -> InputError:
    return InputError(
        f"SurfCast needs the name {name}, which something of yours has. "
        "Rename yours in the `duckdb` shell, then try again."
    )


def drop(connection: Connection, names: Collection[str]) -> None:
    """Drop those of these views and macros that are installed."""
    kinds = installed_kinds(connection)
    if installed := [name for name in names if name in kinds]:
        connection.execute("".join(f"drop {kinds[name]} if exists {name};" for name in installed))
        listed = ", ".join(map(literal, installed))
        connection.execute(f"delete from main.installed_sql where name in ({listed})")


def drop_versions(connection: Connection, condition: str) -> None:
    """Uninstall the versions that meet a condition. One that made grades keeps its row."""
    query = f"select 'rules_' || rules from main.rule_versions where is_installed and {condition}"
    schemas = {schema for (schema,) in connection.execute(query).fetchall()}
    names = installed_kinds(connection)
    drop(connection, [name for name in names if name.partition(".")[0] in schemas])
    connection.execute(f"""
        delete from main.rule_versions
        where {condition} and rules not in (select rules from main.grade_records);
        update main.rule_versions set is_installed = false where {condition}
    """)


# Each baseline has columns of its own in the tables that store pairs and channels.


def stored_baselines(connection: Connection) -> list[str]:
    columns = connection.sql("from main.grade_pairs").columns
    return [name.removesuffix("_error") for name in columns if name.endswith("_error")]


def released_baselines(connection: Connection) -> list[str]:
    rows = connection.execute("""
        select unnest(map_keys(baselines)) from main.rule_versions
        where regexp_full_match(rules, 'v\\d+')
    """).fetchall()
    return list(dict.fromkeys(name for (name,) in rows))


def has_own_baselines(connection: Connection) -> bool:
    """Whether rules of the user's have ever added one."""
    return bool(set(stored_baselines(connection)) - set(released_baselines(connection)))


def add_baseline_columns(connection: Connection, baselines: Iterable[str]) -> None:
    stored = stored_baselines(connection)
    for name in baselines:
        if name not in stored:
            connection.execute(f"""
                alter table main.grade_pairs add column "{name}" double;
                alter table main.grade_pairs add column {name}_error double;
                alter table main.grade_channels add column {name}_error_sum double
            """)
