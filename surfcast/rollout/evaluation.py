"""An evaluation: one model over many tasks. Its name is called `run` in the archive and in Python.

The archive is its only memory, so it can be resumed after any stop. An episode is recorded in one
transaction with its grade, and one that was cut off leaves no row. More tasks or rollouts extend an
evaluation.
"""

import hashlib
import json
import logging
import re
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from surfcast.analysis.api import model_leaderboard, reading_episodes
from surfcast.archive.connect import literal, require_room_for_a_grade, rows_of
from surfcast.episode.settings import require_listed
from surfcast.errors import InputError
from surfcast.grading.recording import writing_seldom
from surfcast.locate import PathLike
from surfcast.names import MAX_LABEL_CHARS, parse_world_name, require_model_and_run
from surfcast.rollout.defaults import DEFAULT_CONCURRENCY, MAX_TURNS
from surfcast.rollout.models import Model
from surfcast.rollout.plan import EvaluationPlan
from surfcast.rollout.player import PlayableEnvironment, Player, Slot

# What a message says of a condition whose value is a hash, and so would mean nothing to a user.
_CHANGES_OF_DIGESTS = {
    "data_digest": "the archive's data, or the key of its worlds, has changed",
    "draw_digest": "its first task has been drawn anew, or the key of its worlds has changed",
    "rules_digest": "the SQL of its rules has changed",
}

logger = logging.getLogger("surfcast")


@dataclass(frozen=True)
class Evaluation:
    """An evaluation as it now stands, with what earlier calls recorded."""

    run: str
    model: str
    # The episodes that were asked for, and those of them that still have no reward.
    episodes: int
    missing: int
    # The rows of `model_leaderboard` for this evaluation alone.
    standings: list[dict[str, Any]]
    # The last fault, if there were so many that it gave up.
    stopped_by: str | None = None
    # If its tasks are worlds, the name of their key.
    key_fingerprint: str | None = None


def _default_name(model: str) -> str:
    now = datetime.now(UTC)
    suffix = f"-{now:%Y%m%dT%H%M%S}{now.microsecond // 1000:03d}"
    return model[: MAX_LABEL_CHARS - len(suffix)] + suffix


@contextmanager
def _holding_evaluation(db: Path, run: str) -> Iterator[None]:
    """Keep other processes off this evaluation, by holding the name of an abstract socket.

    The kernel frees the name however the process ends. Nothing listens on the socket.
    """
    key = hashlib.sha256(ascii((db.resolve(), run)).encode()).hexdigest()
    with socket.socket(socket.AF_UNIX) as held:
        try:
            held.bind(f"\0surfcast-{key}")
        except OSError:
            raise InputError(
                f"The evaluation {run!r} is going on in another process. Wait for it, stop it, or "
                "give another --name."
            ) from None
        yield


def _rewarded(db: Path, run: str) -> set[Slot]:
    query = "select task, rollout from main.episode_records where reward is not null"
    with reading_episodes(db, f"run = {literal(run)}") as connection:
        return set(connection.execute(query).fetchall())


def _require_same_conditions(
    environment: PlayableEnvironment, run: str, playing: dict[str, Any]
) -> None:
    """Refuse to resume an evaluation under other conditions than those that it began with.

    `playing` has the conditions that do not come from the environment. Episodes with no reward do
    not count, so that a mistyped model can be put right.
    """
    with reading_episodes(environment.db, f"run = {literal(run)}") as connection:
        query = "from main.episode_records where reward is not null order by episode_id limit 1"
        earlier = rows_of(connection, query)
    if not earlier:
        return
    [first] = earlier
    for name, now in (playing | environment.conditions(first["task"])).items():
        if now != first[name]:
            change = f"it began with {name} {first[name]!r}, and would now have {now!r}"
            raise InputError(
                f"The evaluation {run!r} cannot be resumed, because "
                f"{_CHANGES_OF_DIGESTS.get(name, change)}. Resume it as it began, or give another "
                "--name."
            )


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.-]|^\.", "_", name, flags=re.ASCII)[:150]


def _task_names(environment: PlayableEnvironment, plan: EvaluationPlan) -> list[str]:
    names = list(dict.fromkeys(plan.tasks))
    for name in names:
        # This refuses a task that the environment does not have, before any other is played.
        environment.conditions(name)
    if not names:
        split = plan.split or "train"
        names = require_listed(environment.tasks(split, plan.limit), environment.db, split)
    plan.require_size(len(names))
    return names


def evaluate(
    environment: PlayableEnvironment,
    model: Model,
    *,
    tasks: str | Sequence[str] = (),
    split: str | None = None,
    limit: int | None = None,
    rollouts: int = 1,
    concurrency: int = DEFAULT_CONCURRENCY,
    name: str | None = None,
    max_turns: int = MAX_TURNS,
    trajectories: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Evaluation:
    """Play and record `rollouts` episodes of each of `tasks`, or of a split's first `limit`.

    The default split is train. Under a `name` that the archive has, it plays only those that have
    no reward yet. Trajectories go in a folder for the evaluation, under `trajectories`.
    `progress` gets (episodes ended, in all). It raises at once if the endpoint refuses an episode's
    first request, and gives up when the endpoint or the grader keeps failing.
    """
    plan = EvaluationPlan(
        tasks=[tasks] if isinstance(tasks, str) else tasks,
        split=split,
        limit=limit,
        rollouts=rollouts,
        concurrency=concurrency,
        name=name,
        max_turns=max_turns,
        trajectories=trajectories,
    )
    require_model_and_run(model.name, name)
    if environment.is_single_reply:
        max_turns = 1
    names = _task_names(environment, plan)
    db = environment.db
    run = name or _default_name(model.name)
    require_room_for_a_grade(db)
    folder = Path(trajectories, _file_name(run)).expanduser() if trajectories else None
    slots = [(task, number) for task in names for number in range(1, rollouts + 1)]
    with _holding_evaluation(db, run), writing_seldom(db):
        sampling = json.dumps(dict(getattr(model, "sampling", {})), sort_keys=True)
        playing = {"model": model.name, "max_turns": max_turns, "sampling": sampling}
        _require_same_conditions(environment, run, playing)
        done = _rewarded(db, run)
        left = [slot for slot in slots if slot not in done]
        logger.info("Evaluation %s has %d of %d episodes to play.", run, len(left), len(slots))

        def report(ended: int) -> None:
            if progress:
                progress(len(slots) - len(left) + ended, len(slots))

        report(0)
        player = Player(environment, model, run, max_turns, folder)
        try:
            fault = player.play(left, concurrency, report)
        except KeyboardInterrupt:
            logger.info("The episodes that ended are recorded. Resume with --name %r.", run)
            raise
    missing = len(set(slots) - _rewarded(db, run))
    standings = model_leaderboard(db, run=run).to_dicts()
    has_worlds = any(map(parse_world_name, names))
    fingerprint = getattr(environment, "key_fingerprint", None) if has_worlds else None
    return Evaluation(run, model.name, len(slots), missing, standings, fault, fingerprint)
