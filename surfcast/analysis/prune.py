"""Making room in an archive that holds many grades."""

from dataclasses import dataclass
from datetime import UTC, datetime

from surfcast import archive
from surfcast.analysis.queries import matching, values_of
from surfcast.archive.connect import limit_memory
from surfcast.archive.lean import delete_whole, make_lean
from surfcast.errors import InputError, did_you_mean
from surfcast.locate import PathLike, archive_to_use


@dataclass(frozen=True)
class Pruned:
    """How many grades and episodes were made lean or deleted, or in a dry run would be."""

    grades: int
    episodes: int


def _instant(given: datetime | str) -> str:
    try:
        instant = datetime.fromisoformat(given.strip()) if isinstance(given, str) else given
    except ValueError:
        raise InputError(f"--before {given!r} is not a date. Write it like 2026-01-15.") from None
    return f"timestamptz '{instant.replace(tzinfo=instant.tzinfo or UTC).isoformat()}'"


def _require_known(connection: archive.Connection, column: str, name: str) -> None:
    query = f"select distinct {column} from main.episode_records where {column} is not null"
    known = values_of(connection, query)
    if not name or name not in known:
        noun = "evaluation" if column == "run" else column
        raise InputError(
            f"No episode has the {noun} {name!r}.{did_you_mean(name, known)} "
            f"`surfcast sql 'select distinct {column} from episodes'` lists the names."
        )


def _choose(
    connection: archive.Connection, wanted: str, is_old: str, keep_last: int, delete: bool
) -> Pruned:
    """Put the ids to prune in the temporary tables chosen_grades and chosen_episodes.

    Unless they are to be deleted, those that are lean already are left out.
    """
    connection.execute(f"""
        create temp table chosen as
        select grade_id, episode_id, coalesce(graded_at, started_at) as made_at
        from main.grade_records full join main.episode_records using (grade_id)
        where {wanted}
        qualify {is_old}
            and row_number() over (order by made_at desc, grade_id desc) > {keep_last:d};

        create temp table chosen_grades as
        select grade_id from chosen
        where grade_id is not null
            and ({delete} or grade_id not in (select grade_id from main.lean_grades));

        create temp table chosen_episodes as
        select episode_id from chosen
        where episode_id is not null and ({delete} or episode_id in (
            select episode_id from main.episode_turns where said is not null
            union select episode_id from main.episode_calls where result is not null
        ))
    """)
    [(grades, episodes)] = connection.execute(
        "select (select count(*) from chosen_grades), (select count(*) from chosen_episodes)"
    ).fetchall()
    return Pruned(grades, episodes)


def prune(
    db: PathLike | None = None,
    *,
    before: datetime | str | None = None,
    keep_last: int | None = None,
    run: str | None = None,
    model: str | None = None,
    delete: bool = False,
    dry_run: bool = False,
) -> Pruned:
    """Make grades and episodes lean or, with `delete`, remove them. An episode goes with its grade.

    Those that meet every choice given are taken: from before a time (UTC unless it says), of the
    evaluation `run` or of a `model`, and not among the newest `keep_last` of those.

    This cannot be undone. A lean grade keeps its place on the leaderboard, but has no intervals or
    report, and cannot be rescored. DuckDB uses the freed space again, and seldom shrinks the file.
    """
    if before is None and keep_last is None and run is None and model is None:
        raise InputError(
            "Say what to prune, with --before, --keep-last, --run or --model. "
            "`--keep-last 0` takes everything."
        )
    if keep_last is not None and keep_last < 0:
        raise InputError(f"--keep-last is a count, and cannot be {keep_last}. Give 0 or more.")
    names = {"run": run, "model": model}
    is_old = "true" if before is None else f"made_at < {_instant(before)}"

    opening = archive.reading if dry_run else archive.writing
    with opening(archive_to_use(db)) as connection:
        for column, name in names.items():
            if name is not None:
                _require_known(connection, column, name)
        limit_memory(connection)
        pruned = _choose(connection, matching(run=run, model=model), is_old, keep_last or 0, delete)
        if not dry_run:
            apply = delete_whole if delete else make_lean
            apply(connection, "chosen_grades", "chosen_episodes")
    return pruned
