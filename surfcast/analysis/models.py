"""Questions about recorded episodes. They see those that still wait beside a busy archive too."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from surfcast import archive
from surfcast.analysis.lookup import find_submission
from surfcast.analysis.queries import matching, values_of
from surfcast.archive.connect import literal, rows_of
from surfcast.archive.shadow import narrow_to_episodes
from surfcast.errors import InputError, did_you_mean
from surfcast.folders import drafting
from surfcast.locate import PathLike, archive_to_use, require_ranked_task
from surfcast.tabular import Rows, read_rows

# The columns in which two episodes must agree to be paired, and what a message calls each.
_CONDITIONS = {
    "task": "tasks",
    "rules": "rules",
    "rules_digest": "the rules' SQL",
    "data_digest": "data",
    "guidance_kind": "guidance",
    "limits": "limits",
}


@contextmanager
def reading_episodes(db: PathLike | None, condition: str = "true") -> Iterator[archive.Connection]:
    """Read the archive as if it held only the episodes that meet an SQL condition."""
    path = archive_to_use(db)
    with archive.reading(path) as connection:
        narrow_to_episodes(connection, path, condition)
        yield connection


def _names_in(connection: archive.Connection) -> set[str]:
    query = "select distinct unnest([model, run]) from main.episode_records"
    return {name for name in values_of(connection, query) if name}


def episode_names(db: PathLike | None = None) -> set[str]:
    """Every model and evaluation that has an episode."""
    with reading_episodes(db) as connection:
        return _names_in(connection)


def require_episode_names(connection: archive.Connection, names: Sequence[str]) -> None:
    known = _names_in(connection)
    for name in names:
        if name not in known:
            raise InputError(
                f"No episode has the model or evaluation {name!r}.{did_you_mean(name, known)} "
                "`surfcast leaderboard` lists the models."
            )


def model_leaderboard(
    db: PathLike | None = None,
    *,
    task: str | None = None,
    split: str | None = None,
    rules: str | None = None,
    run: str | None = None,
) -> Rows:
    """The rows of the `model_leaderboard` view, over the episodes that fit every choice."""
    if task:
        require_ranked_task(task, db)
    wanted = matching(split=split, task=task, rules=rules, run=run)
    with reading_episodes(db, wanted) as connection:
        return read_rows(connection, "from main.model_leaderboard")


def _conditions_of(connection: archive.Connection, name: str) -> dict[str, Any]:
    """The values that each condition takes in the rewarded episodes of a model or evaluation."""
    lists = ", ".join(f"list(distinct {column}) as {column}" for column in _CONDITIONS)
    [conditions] = rows_of(
        connection,
        f"select {lists} from main.episodes "
        f"where {literal(name)} in (model, run) and reward is not null",
    )
    return conditions


def _why_unpaired(connection: archive.Connection, a: str, b: str) -> str:
    conditions = {name: _conditions_of(connection, name) for name in (a, b)}
    for name in (a, b):
        if not conditions[name]["task"]:
            return f"{name} has no episode with a reward that fits those options."
    for column, words in _CONDITIONS.items():
        if set(conditions[a][column]).isdisjoint(conditions[b][column]):
            return f"{a} and {b} differ in {words}."
    return f"{a} and {b} never had the same draw of a task under the same conditions."


def compare_models(
    a: str,
    b: str,
    *,
    db: PathLike | None = None,
    split: str | None = None,
    rules: str | None = None,
) -> Rows:
    """A's mean reward minus B's, paired by task. Each is a model, or else an evaluation.

    The rows are those of `model_difference`: one for each set of conditions that both had.
    """
    with reading_episodes(db, matching(split=split, rules=rules)) as connection:
        result = read_rows(connection, f"from main.model_difference({literal(a)}, {literal(b)})")
        if result.rows:
            return result
        cause = _why_unpaired(connection, a, b)
    # A name that no episode has at all is a better explanation.
    with reading_episodes(db) as connection:
        require_episode_names(connection, [a, b])
    raise InputError(f"{cause} Run `surfcast eval` for both, with the same archive and options.")


def write_submission(episode: str, folder: PathLike, *, db: PathLike | None = None) -> Path:
    """Write out the program that an episode submitted, to a new or empty folder.

    `episode` is the id of the episode or of its grade, or the program's hash, or either end of one.
    """
    destination = Path(folder).expanduser()
    with archive.reading(archive_to_use(db)) as connection:
        sha256 = literal(find_submission(connection, episode))
        files = connection.execute(
            f"select path, content from main.submission_files where submission_sha256 = {sha256}"
        ).fetchall()
    with drafting(destination) as draft:
        for name, content in files:
            file = draft / os.fsdecode(name)
            # The archive may have come from someone else, so its paths are not trusted.
            if not file.resolve().is_relative_to(draft):
                raise InputError(
                    f"The program's file {name!r} would lie outside its folder, so nothing was "
                    "written. Someone has edited the archive: use a copy that you trust."
                )
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    return destination
