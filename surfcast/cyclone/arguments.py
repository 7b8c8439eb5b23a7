"""Checking the arguments that choose a desk's samples and rules."""

from collections.abc import Iterable
from pathlib import Path

from surfcast.archive.installer.environments import EnvironmentVersion, environment_versions
from surfcast.contract import DEFAULT_RULES
from surfcast.cyclone import (
    ALL_TASK_TYPES,
    DIFFICULTIES,
    EXPERT_TASK_TYPES,
    MAX_EXPERT_N_PER_TYPE,
    MAX_N_PER_TYPE,
)
from surfcast.errors import InputError, did_you_mean
from surfcast.names import require_split


def checked_types(task_types: str | Iterable[str] | None, difficulty: str | None) -> list[str]:
    """Return the task types that the arguments ask for, in the desk's own order."""
    if difficulty not in (None, *DIFFICULTIES):
        raise InputError(f"difficulty is {difficulty!r}. Give one of {', '.join(DIFFICULTIES)}.")
    if task_types is None:
        return list(DIFFICULTIES[difficulty or "standard"])
    names = [task_types] if isinstance(task_types, str) else list(task_types)
    offered = DIFFICULTIES[difficulty] if difficulty else ALL_TASK_TYPES
    kind = f"{difficulty} " if difficulty else ""
    known = f"The {kind}task types are {', '.join(offered)}."
    for name in names:
        if name not in offered:
            hint = did_you_mean(str(name), offered) or f" {known}"
            raise InputError(f"There is no {kind}task type {name!r}.{hint}")
    if not names:
        raise InputError(f"task_types is empty. {known}")
    if len({name in EXPERT_TASK_TYPES for name in names}) > 1:
        raise InputError(
            "Expert tasks are paid on another scale than the others, so no mean can hold both. "
            "Ask for them apart."
        )
    return [name for name in offered if name in names]


def checked_version(rules: str | None, is_expert: bool) -> EnvironmentVersion:
    versions = environment_versions("cyclone")
    with_expert = [name for name, version in versions.items() if version.layers("forecast_rewards")]
    rules = rules or (with_expert[-1] if is_expert else DEFAULT_RULES)
    if not isinstance(rules, str) or rules not in versions:
        raise InputError(
            f"The cyclone desk has no rules {rules!r}. Give one of {', '.join(versions)}."
        )
    if is_expert and rules not in with_expert:
        raise InputError(
            f"The desk's rules {rules} have no expert tasks. "
            f"Leave out --rules and --published, which gives {with_expert[-1]}."
        )
    return versions[rules]


def require_count(n_per_type: int, is_expert: bool) -> None:
    most = MAX_EXPERT_N_PER_TYPE if is_expert else MAX_N_PER_TYPE
    if type(n_per_type) is not int or not 1 <= n_per_type <= most:
        raise InputError(f"n_per_type is {n_per_type!r}. Give a whole number from 1 to {most}.")


def seed_of_split(seed: int, split: str) -> str:
    """The seed as a split's sample ids show it. No seed's train split draws from a test seed."""
    if type(seed) is not int:
        raise InputError(f"seed is {seed!r}. Give a whole number.")
    require_split(split)
    return str(seed) if split == "train" else f"{split}{seed}"


def require_files(best_track: Path | None, official: Path | None, is_expert: bool) -> None:
    if official and not is_expert:
        raise InputError(
            "Only expert tasks use --official. Add --difficulty expert, or leave it out."
        )
    if is_expert and bool(best_track) != bool(official):
        raise InputError(
            "Expert tasks about real storms need both --best-track and --official. "
            "Give both, or neither for invented storms."
        )
