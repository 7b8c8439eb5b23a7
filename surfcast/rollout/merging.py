"""Joining the grades and episodes of other machines' archives into one.

The records of each source are first written out as Parquet, so no source is held for long. They
then enter in one transaction: after a refusal or a crash, the archive is as it was.
"""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from surfcast import archive
from surfcast.archive import Connection
from surfcast.archive.connect import limit_memory, require_writable
from surfcast.archive.copies import scratch_copy
from surfcast.archive.installer.library import released_versions
from surfcast.archive.records import (
    DESK_TABLES,
    EPISODE_TABLES,
    GRADE_TABLES,
    SHARED_TABLES,
    pending_folder,
    pending_records,
    record_rows,
    write_to_record,
)
from surfcast.archive.shadow import refuse_world
from surfcast.errors import InputError, explaining_shortages
from surfcast.folders import draft_beside, place_new, private_folder
from surfcast.locate import PathLike, archive_to_fill, named_archive

logger = logging.getLogger("surfcast")


@dataclass(frozen=True)
class Kind:
    """Rows that share a key, and are merged together or not at all. The first table lists them."""

    noun: str
    key: str
    tables: Sequence[str]


_RECORD_KINDS = (
    Kind("grade", "grade_id", (*GRADE_TABLES, "lean_grades", "grade_worlds", "grade_coverage")),
    Kind("episode", "episode_id", EPISODE_TABLES),
    Kind("grade of the desk", "grade_id", DESK_TABLES),
)
_SHARED_NOUNS = {"task_runs": "draw of the task", "submission_parts": "program"}
# What many records may refer to.
_SHARED_KINDS = tuple(
    Kind(_SHARED_NOUNS.get(table, "sample"), key, (table,)) for table, key in SHARED_TABLES.items()
)
KINDS = _RECORD_KINDS + _SHARED_KINDS
# A draw that no grade used says nothing, and need not agree.
_ROWS_WORTH_MERGING = {
    "task_runs": "from main.task_runs semi join main.grade_records using (task)",
    "rule_versions": "from main.rule_versions semi join main.grade_records using (rules)",
}
# Deleting a grade clears this in the grades that were scored again from it.
_MAY_DIFFER = {"rescored_from"}


@dataclass(frozen=True)
class Merged:
    """How many grades and episodes of one source were new to the archive."""

    source: Path
    grades: int
    episodes: int


@dataclass(frozen=True)
class _Source:
    path: Path
    # Its tables, as the files of a record.
    folder: Path
    years: archive.Years
    # The kind of its data and its demo seed. None if all its grades are on worlds, which need none.
    data: tuple[str | None, str | None] | None


def _data_of(connection: Connection) -> tuple[str | None, str | None]:
    info = archive.archive_info(connection)
    return info.data_kind, info.demo_seed


@contextmanager
def _with_waiting_records(path: Path) -> Iterator[Path]:
    """The archive or, if records wait beside it, a copy that has taken them in."""
    waiting = pending_records(path)
    if not waiting:
        yield path
        return
    with private_folder() as kept:
        # These are copied first. One that a writer takes away meanwhile is then in the archive.
        for record in waiting:
            try:
                shutil.copytree(record, kept / record.name)
            except OSError:
                if record.exists():
                    raise
            if not record.exists():
                shutil.rmtree(kept / record.name, ignore_errors=True)
        with scratch_copy(path) as copy:
            shutil.copytree(kept, pending_folder(copy))
            with archive.writing(copy):
                pass
            yield copy


def _read_source(path: Path, folder: Path) -> _Source:
    refuse_world(path)
    folder.mkdir()
    with _with_waiting_records(path) as whole, archive.reading(whole) as connection:
        for table in ("rule_versions", *(table for kind in KINDS for table in kind.tables)):
            rows = _ROWS_WORTH_MERGING.get(table, f"from {table}")
            write_to_record(connection, folder, table, rows)
        own_grade = "from main.grade_records anti join main.grade_worlds using (grade_id) limit 1"
        data = _data_of(connection) if connection.execute(own_grade).fetchall() else None
        return _Source(path, folder, archive.years(connection), data)


def _conflict(source: _Source, cause: str) -> InputError:
    return InputError(f"Nothing was merged. {source.path} {cause}. Merge it into another archive.")


def _require_same_archive(connection: Connection, source: _Source) -> None:
    years = archive.years(connection)
    if source.years != years:
        raise _conflict(
            source,
            f"trains on {source.years.train} and tests on {source.years.test}, "
            f"and the archive on {years.train} and {years.test}",
        )
    data_kind, demo_seed = _data_of(connection)
    if source.data and data_kind and source.data != (data_kind, demo_seed):
        other = (
            "another synthetic ocean" if source.data[0] == data_kind else f"{source.data[0]} data"
        )
        raise _conflict(source, f"has grades on {other}, which the archive does not hold")
    [(spot,)] = connection.execute(f"""
        select min(spot) from {record_rows(source.folder, "grade_runs")}
        anti join main.spots using (spot) where probe is null
    """).fetchall()
    if spot:
        raise _conflict(source, f"has grades at {spot}, which the archive's catalog lacks")


def _add_rule_versions(connection: Connection, source: _Source) -> None:
    """Describe a user's rules that made a merged grade, without installing them."""
    theirs = record_rows(source.folder, "rule_versions")
    differing = connection.execute(f"""
        select rules from {theirs} as theirs join main.rule_versions as ours using (rules)
        where theirs.rules_digest <> ours.rules_digest
    """).fetchall()
    for (rules,) in differing:
        if rules not in released_versions():
            raise _conflict(
                source, f"and the archive have different rules that are both named {rules!r}"
            )
    connection.execute(f"""
        insert into main.rule_versions by name
        select * replace (false as is_installed)
        from {theirs} anti join main.rule_versions using (rules)
    """)


def _require_agreement(connection: Connection, source: _Source, kind: Kind) -> None:
    ours, theirs = kind.tables[0], record_rows(source.folder, kind.tables[0])
    names = [column[0] for column in connection.execute(f"from {theirs} limit 0").description]
    columns = ", ".join(f'"{name}"' for name in names if name not in _MAY_DIFFER)
    their_rows = f"select {columns} from {theirs} semi join {ours} using ({kind.key})"
    our_rows = f"select {columns} from {ours} semi join {theirs} using ({kind.key})"
    differing = connection.execute(f"""
        select min({kind.key})
        from (({their_rows} except {our_rows}) union all ({our_rows} except {their_rows}))
    """).fetchall()
    if key := differing[0][0]:
        raise _conflict(source, f"and the archive disagree on the {kind.noun} {key}")


def _add(connection: Connection, source: _Source, kind: Kind) -> int:
    """Add those of the source's records of this kind that are new, and count them."""
    _require_agreement(connection, source, kind)
    connection.execute(f"""
        create or replace temp table new_keys as
        select distinct {kind.key} from {record_rows(source.folder, kind.tables[0])}
        anti join {kind.tables[0]} using ({kind.key})
    """)
    for table in kind.tables:
        rows = record_rows(source.folder, table)
        connection.execute(
            f"insert into {table} by name from {rows} semi join new_keys using ({kind.key})"
        )
    [(count,)] = connection.execute("select count(*) from new_keys").fetchall()
    return int(count)


def _merge_into(db: Path, sources: Sequence[_Source]) -> list[Merged]:
    merged = []
    with archive.writing(db) as connection:
        limit_memory(connection)
        for source in sources:
            _require_same_archive(connection, source)
            _add_rule_versions(connection, source)
            counts = {kind.noun: _add(connection, source, kind) for kind in KINDS}
            grades = counts["grade"] + counts["grade of the desk"]
            merged.append(Merged(source.path, grades, counts["episode"]))
        query = "select count(distinct world_key) from main.grade_worlds"
        [(keys,)] = connection.execute(query).fetchall()
    if keys > 1:
        logger.warning(
            "The archive now has grades on the worlds of %d different keys, which are ranked "
            "apart. To share worlds, give every machine the same `surfcast init --world-key`.",
            keys,
        )
    return merged


def _merge_into_new(db: Path, sources: Sequence[_Source]) -> list[Merged]:
    """Make the archive from the first source's data, catalog and rules, and all the records."""
    if not db.parent.is_dir():
        raise InputError(f"Cannot make {db}: there is no folder {db.parent}. Make it first.")
    require_writable(db, f"make {db}")
    with draft_beside(db) as draft, explaining_shortages(db):
        with scratch_copy(sources[0].path) as copy:
            with archive.writing(copy) as connection:
                # They come back with the other sources' records, and are counted with them.
                for table in (table for kind in _RECORD_KINDS for table in kind.tables):
                    connection.execute(f"delete from {table}")
                connection.execute("update main.archive_info set archive_id = uuid()")
            shutil.copyfile(copy, draft)
        merged = _merge_into(draft, sources)
        try:
            place_new(draft, db)
        except FileExistsError:
            return _merge_into(db, sources)
    return merged


def merge(*sources: PathLike, db: PathLike | None = None) -> list[Merged]:
    """Add the sources' recorded grades and episodes to the archive, unless it has them already.

    Their data and lodged forecasts stay behind. A named archive that does not exist is made with
    the first source's data. If anything conflicts, it raises `InputError` and adds nothing.
    """
    target = archive_to_fill(db)
    if not sources:
        raise InputError("Name the archives to merge.")
    if not (named_archive(db) or target.exists()):
        raise InputError("Name the archive to merge into with --db. It may be a new one.")
    with private_folder() as folder:
        read = [
            _read_source(Path(source).expanduser(), folder / str(number))
            for number, source in enumerate(sources)
        ]
        return _merge_into(target, read) if target.exists() else _merge_into_new(target, read)
