"""Versions of the rules, and adding your own."""

import logging
import re
from pathlib import Path

from surfcast import archive
from surfcast.archive.connect import literal
from surfcast.archive.install import install
from surfcast.archive.installer import ledger
from surfcast.archive.installer.compiled import compiled_sql
from surfcast.archive.installer.create import install_own_rules
from surfcast.archive.installer.own_rules import keep_files
from surfcast.archive.rules import edited_names, read_rules
from surfcast.contract import DEFAULT_RULES
from surfcast.errors import InputError
from surfcast.locate import PathLike, archive_to_use
from surfcast.rules.fixture import read_additions
from surfcast.rules.trial import try_on_fixture
from surfcast.tabular import Rows, read_rows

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
    found = (file.relative_to(folder) for file in folder.rglob("*.[sS][qQ][lL]") if file.is_file())
    paths = sorted(path for path in found if not any(part.startswith(".") for part in path.parts))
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
    """Follow a change to the table own_rules. Returns the names whose edits that also undid."""
    edited = edited_names(connection)
    install_own_rules(connection)
    return sorted(set(edited) - set(edited_names(connection))) if edited else []


def _checked_parent(
    connection: archive.Connection, name: str, parent: str | None, replace: bool
) -> str:
    """The parent of the rules that are to take this name, if they may take it."""
    own = dict(
        connection.execute("select rules, parent from own_rules order by added_at").fetchall()
    )
    if name in own and not replace:
        raise InputError(f"There are already rules {name}. Choose another name, or add --replace.")
    parent = parent or str(own.get(name, DEFAULT_RULES))
    read_rules(connection, parent)
    if name in own and parent in own and [*own].index(parent) >= [*own].index(name):
        raise InputError(
            f"Rules {name} can be built only on rules that were added before them, and {parent} "
            "were not. Add the files under a new name."
        )
    return parent


def _digests_with_grades(connection: archive.Connection) -> dict[str, str]:
    query = """
        select rules, rules_digest from rule_versions semi join grade_records using (rules)
        where not regexp_full_match(rules, 'v\\d+')
    """
    return dict(connection.execute(query).fetchall())


def _warn_of_restored(names: list[str]) -> None:
    if names:
        logger.warning("That also undid the edits to %s.", ", ".join(names))


def add_rules(
    name: str,
    folder: PathLike,
    *,
    parent: str | None = None,
    replace: bool = False,
    db: PathLike | None = None,
) -> str:
    """Keep a folder of SQL files in the archive as a version of the rules, and return its parent.

    Each file defines the one view or macro that it is named after, in the schema rules_NAME. With
    `replace`, they take the place of your rules of that name, also beneath any that are built on
    those. Nothing changes if that fails, or if it would change rules that have recorded a grade.

    The files are laid over the parent again at each upgrade. If that fails, the archive opens
    without them, `list_rules` says why, and they stay in the table own_rules. A view may join a
    table of yours. That is data: changing it changes later rewards, and not the rules' digest. Task
    draws, exports and an agent's sample folder use the released leakage cut under any rules.
    """
    _require_own_name(name)
    files = _read_files(Path(folder).expanduser())
    path = archive_to_use(db)
    with archive.reading(path) as connection:
        parent = _checked_parent(connection, name, parent, replace)
        additions = read_additions(connection, files.values())
    try_on_fixture(additions, name, parent, files)
    with archive.writing(path) as connection:
        _checked_parent(connection, name, parent, replace)
        earlier = _digests_with_grades(connection)
        if keep_files(connection, name, parent, files):
            # Other rules of the user's may be built on those that were replaced.
            ledger.drop_versions(connection, "rules in (select rules from main.own_rules)")
        restored = _reinstall(connection)
        for rules, digest in _digests_with_grades(connection).items():
            if earlier[rules] != digest:
                raise InputError(
                    f"Recorded grades were made by other rules named {rules}, and would be ranked "
                    "with those of these. Choose another name."
                )
    _warn_of_restored(restored)
    return parent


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
    _warn_of_restored([view for view in restored if not view.startswith(f"rules_{name}.")])
    return len(grades)


def restore_rules(db: PathLike | None = None) -> list[str]:
    """Install SurfCast's views and macros, and your own rules, again. Returns the edited ones."""
    compiled_sql()
    with archive.writing(archive_to_use(db)) as connection:
        edited = edited_names(connection)
        # It installs as an upgrade does, in transactions of its own, and tries faulty rules again.
        connection.commit()
        install(connection)
        connection.begin()
    return edited


def list_rules(db: PathLike | None = None) -> Rows:
    """One row per version of the rules: its parent, state, digest and recorded grades."""
    query = """
        select rules, coalesce(own_rules.parent, versions.parent) as parent,
            case
                when fault is not null then 'faulty'
                when not is_installed then 'removed'
                when added_at is not null then 'yours'
                else 'released'
            end as state,
            left(rules_digest, 12) as digest,
            (select count(*) from grade_records as made where made.rules = versions.rules)
                as grades,
            coalesce(fault, summary) as summary
        from rule_versions as versions full join own_rules using (rules)
        order by state <> 'released', added_at, rules
    """
    with archive.reading(archive_to_use(db)) as connection:
        return read_rows(connection, query)
