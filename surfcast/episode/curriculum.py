"""Choosing the next wild world for a learner, from the view `curriculum`.

Difficulty rises in steps as the learner passes them. Among the last few steps, and among the kinds
of mishap, those whose episodes differ most in reward are served most: a group of equal rewards
teaches nothing, whether it is too easy or too hard.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from surfcast.archive import Connection
from surfcast.archive.connect import literal
from surfcast.archive.shadow import narrow_to_episodes
from surfcast.names import wild_level

STEPS = tuple(step / 10 for step in range(11))
# A difficulty is passed once this many of its worlds have this mean forecast skill. A failed
# episode counts as 0, and so does a program that only matches the baselines.
WORLDS_TO_PASS = 4
SKILL_TO_PASS = 0.1
# The hardest step that is open is served with those below it, so that they are not forgotten.
STEPS_SERVED = 4
# A learner changes, so only its latest episodes count.
EPISODES_REMEMBERED = 1024

# What the view calls a world with nothing wrong.
_NO_MISHAP = "none"
# Added to each spread, so that nothing is given up for good.
_LEAST_WEIGHT = 0.01
# How many new worlds are looked at, to choose one by its mishaps.
_CANDIDATES = 4
# Too many to draw one twice, and none of those that a split lists.
_WORLD_NUMBERS = (10**11, 10**12)

_Key = TypeVar("_Key")


@dataclass(frozen=True)
class LearnerProgress:
    """What a learner's latest episodes show. A spread is missing if no world had two episodes."""

    passed_difficulties: Sequence[float]
    spread_by_difficulty: Mapping[float, float]
    spread_by_mishap: Mapping[str, float]


def _narrow_to_learner(
    connection: Connection, db: Path, model: str | None, run: str | None
) -> None:
    """Leave one learner's latest episodes. Test worlds never have a say in what is trained on."""
    conditions = ["starts_with(task, 'train_wild')", "reward is not null"]
    if model:
        conditions.append(f"model = {literal(model)}")
    if run:
        conditions.append(f"run = {literal(run)}")
    narrow_to_episodes(connection, db, " and ".join(conditions))
    # A trainer may give each checkpoint a name of its own, so an evaluation's name comes first.
    learner = "coalesce(run, model)"
    is_latest_learner = f"{learner} = arg_max({learner}, (started_at, episode_id)) over ()"
    only_latest_learner = "" if model or run else f"qualify {is_latest_learner}"
    connection.execute(f"""
        create temp table remembered as
        from main.episode_records {only_latest_learner}
        order by started_at desc, episode_id desc limit {EPISODES_REMEMBERED};
        create or replace temp view episode_records as from remembered
    """)


def read_progress(
    connection: Connection, db: Path, model: str | None = None, run: str | None = None
) -> LearnerProgress:
    """With neither name, the learner is whoever played the latest wild world of the train split."""
    _narrow_to_learner(connection, db, model, run)
    rows = connection.execute(f"""
        select difficulty, mishap, weighted_avg(group_spread, groups),
            sum(groups) >= {WORLDS_TO_PASS}
            and weighted_avg(forecast_skill, groups) >= {SKILL_TO_PASS}
        from main.curriculum where model is not null group by difficulty, mishap
    """).fetchall()
    passed, by_difficulty, by_mishap = [], {}, {}
    for difficulty, mishap, spread, is_passed in rows:
        if difficulty is not None and is_passed:
            passed.append(difficulty)
        if spread is not None and mishap:
            by_mishap[mishap] = spread
        elif spread is not None:
            by_difficulty[difficulty] = spread
    return LearnerProgress(passed, by_difficulty, by_mishap)


def _weight(spreads: Mapping[_Key, float], key: _Key) -> float:
    """What has not been tried is taken to teach as much as the best that has."""
    return _LEAST_WEIGHT + spreads.get(key, max(spreads.values(), default=0))


def next_difficulty(progress: LearnerProgress, rng: random.Random) -> float:
    hardest_passed = max(progress.passed_difficulties, default=-1)
    hardest_open = next((step for step in STEPS if step > hardest_passed), STEPS[-1])
    served = [step for step in STEPS if step <= hardest_open][-STEPS_SERVED:]
    weights = [_weight(progress.spread_by_difficulty, step) for step in served]
    return rng.choices(served, weights)[0]


def next_world(
    progress: LearnerProgress,
    difficulty: float,
    mishaps_of: Callable[[str], Sequence[str]],
    rng: random.Random,
) -> str:
    """The name of a new world of this difficulty. `mishaps_of` gives the kinds that one has."""
    level = wild_level(difficulty)
    tasks = [f"train_{level}_{rng.randrange(*_WORLD_NUMBERS)}" for _ in range(_CANDIDATES)]
    weights = [
        fmean(_weight(progress.spread_by_mishap, kind) for kind in mishaps_of(task) or [_NO_MISHAP])
        for task in tasks
    ]
    return rng.choices(tasks, weights)[0]
