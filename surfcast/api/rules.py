"""Versions of the rules, and adding your own."""

import logging
import re
from pathlib import Path

from surfcast import archive
from surfcast.analysis.trying_rules import try_on_fixture
from surfcast.api.archives import Rows, query
from surfcast.api.locate import PathLike, archive_to_use
from surfcast.archive.connect import literal
from surfcast.archive.install_sql import install_sql
from surfcast.archive.live import edited_names
from surfcast.archive.rules import read_rules
from surfcast.contract import DEFAULT_RULES
from surfcast.errors import InputError

MAX_FILES = 200
MAX_FILE_BYTES = 100_000

logger = logging.getLogger("surfcast")


def _require_own_name(name: str) -> None:
    if re.fullmatch(r"v\d+", name):
        raise InputError(f"Names like {name} are kept for released rules. Name rules of your own.")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,19}", name):
        raise InputError(
            f"{name!r} cannot name rules. Use a lower-case letter, then up to 19 more, digits or _."
        )


def _read_files(folder: Path) -> dict[str, str]:
    found = (it.relative_to(folder) for it in folder.rglob("*.[sS][qQ][lL]") if it.is_file())
    paths = sorted(it for it in found if not any(part.startswith(".") for part in it.parts))
    if not 0 < len(paths) <= MAX_FILES:
        raise InputError(
            f"{folder} must be a folder of 1 to {MAX_FILES} .sql files, such as reward_weights.sql."
        )
    files = {}
    for path in paths:
        if (folder / path).stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES:,} bytes. Keep data in a table.")
        try:
            files[path.as_posix()] = (folder / path).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8. Save it again as that.") from None
    return files


def _reinstall(connection: archive.Connection) -> list[str]:
    edited = edited_names(connection)
    install_sql(connection)
    return edited


def _warn_of_restored(names: list[str]) -> None:
    if names:
        logger.warning("That also undid the edits to %s.", ", ".join(names))


def add_rules(
    name: str, folder: PathLike, *, parent: str = DEFAULT_RULES, db: PathLike | None = None
) -> None:
    """Keep a folder of SQL files in the archive as a version of the rules, laid over `parent`.

    Each file defines the one view or macro that it is named after, in the schema rules_NAME.
    """
    _require_own_name(name)
    files = _read_files(Path(folder).expanduser())
    with archive.writing(archive_to_use(db)) as connection:
        read_rules(connection, parent)
        if connection.execute("from own_rules where rules = ?", [name]).fetchall():
            raise InputError(
                f"There are already rules {name}. Choose another name, or `surfcast rules remove "
                f"{name}` first."
            )
        earlier = connection.execute(
            "select rules_digest from rule_versions semi join grade_records using (rules) "
            "where rules = ?",
            [name],
        ).fetchall()
        connection.execute(
            "insert into own_rules values (?, ?, now(), map(?, ?), null)",
            [name, parent, list(files), list(files.values())],
        )
        restored = _reinstall(connection)
        rules = read_rules(connection, name)
        if earlier not in ([], [(rules.digest,)]):
            raise InputError(
                f"Recorded grades were made by other rules named {name}, and would be ranked with "
                "those of these. Choose another name."
            )
        try_on_fixture(connection, rules)
    _warn_of_restored(restored)


def remove_rules(name: str, *, db: PathLike | None = None) -> int:
    """Remove a version of your own. Returns how many grades it made, which stay as recorded."""
    _require_own_name(name)
    with archive.writing(archive_to_use(db)) as connection:
        query = f"select rules from own_rules where parent = {literal(name)}"
        if children := connection.execute(query).fetchall():
            raise InputError(f"Rules {children[0][0]} are built on {name}. Remove those first.")
        if not connection.execute("delete from own_rules where rules = ?", [name]).fetchall()[0][0]:
            read_rules(connection, name)
        restored = _reinstall(connection)
        grades = connection.execute("from grade_records where rules = ?", [name]).fetchall()
    _warn_of_restored([it for it in restored if not it.startswith(f"rules_{name}.")])
    return len(grades)


def restore_rules(db: PathLike | None = None) -> list[str]:
    """Install SurfCast's views and macros, and your own rules, again. Returns the edited ones."""
    path = archive_to_use(db)
    with archive.writing(path) as connection:
        edited = edited_names(connection)
        connection.execute("update archive_info set sql_fingerprint = null")
    # Opening it now installs them as an upgrade does, which also tries rules that had a fault.
    with archive.writing(path):
        return edited


def list_rules(db: PathLike | None = None) -> Rows:
    """One row per version of the rules: its parent, state, digest and recorded grades."""
    return query(
        """
        select rules, coalesce(own_rules.parent, versions.parent) as parent,
            case
                when fault is not null then 'faulty'
                when not is_installed then 'removed'
                when added_at is not null then 'yours'
                else 'released'
            end as state,
            left(rules_digest, 12) as digest,
            (select count(*) from grade_records as it where it.rules = versions.rules) as grades,
            coalesce(fault, summary) as summary
        from rule_versions as versions full join own_rules using (rules)
        order by state <> 'released', added_at, rules
        """,
        db=db,
    )
