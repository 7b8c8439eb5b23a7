"""SurfCast's tropical cyclone forecast desk, under the name that `verifiers` loads it by."""

import importlib
from collections.abc import Callable, Iterable
from functools import lru_cache
from importlib.util import find_spec
from os import PathLike
from typing import Any

from surfcast.cyclone import DEFAULT_N_PER_TYPE, DEFAULT_SEED
from surfcast.cyclone.environment import CycloneEnvironment

# verifiers.v1 finds a taskset and its harness through __all__. They are imported when asked for.
_V1_NAMES = ("CycloneTaskset", "SingleTurnHarness")
__all__ = ["load_environment"]
if find_spec("verifiers"):
    __all__ += _V1_NAMES


def __getattr__(name: str) -> Any:
    if name not in _V1_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if not find_spec("verifiers"):
        raise ImportError(
            f"{name} needs verifiers. In SurfCast's folder, run pip install -e '.[verifiers]'."
        )
    return getattr(importlib.import_module("surfcast.cyclone.taskset"), name)


def load_environment(
    task_types: str | Iterable[str] | None = None,
    n_per_type: int = DEFAULT_N_PER_TYPE,
    seed: int = DEFAULT_SEED,
    best_track: str | PathLike[str] | None = None,
    *,
    difficulty: str | None = None,
    rules: str | None = None,
    official: str | PathLike[str] | None = None,
    split: str = "train",
    **verifiers_options: Any,
) -> Any:
    """A `verifiers.SingleTurnEnv`, with verifiers 0.3.1 or earlier.

    Later versions have no such class. With one of those, or none, this returns SurfCast's own
    `CycloneEnvironment`, which has the same rows as `dataset` and scores with `score`.
    """
    environment = CycloneEnvironment(
        task_types,
        n_per_type,
        seed,
        best_track,
        difficulty=difficulty,
        rules=rules,
        official=official,
        split=split,
    )
    vf = importlib.import_module("verifiers") if find_spec("verifiers") else None
    if vf and hasattr(vf, "SingleTurnEnv"):
        return _single_turn_env(vf, environment, verifiers_options)
    if verifiers_options:
        raise TypeError(
            f"The desk has no argument {', '.join(verifiers_options)}. Other arguments are "
            "passed on only to verifiers 0.3.1: pip install -e '.[verifiers-legacy]'."
        )
    return environment


def _last_text(completion: Any) -> str | None:
    if not isinstance(completion, list):
        return completion if isinstance(completion, str) else None
    messages = [dict(message) for message in completion]
    contents = [
        message.get("content") for message in messages if message.get("role") == "assistant"
    ]
    if contents and isinstance(contents[-1], list):
        return "".join(dict(part).get("text") or "" for part in contents[-1])
    return contents[-1] if contents else None


def _single_turn_env(vf: Any, environment: CycloneEnvironment, options: dict[str, Any]) -> Any:
    dataset = importlib.import_module("datasets").Dataset.from_list(environment.dataset)

    # verifiers calls each of the functions in turn, and one query answers them all.
    score = lru_cache(maxsize=1024)(environment.score)

    def reward_function(name: str) -> Callable[..., float]:
        def function(completion: Any, info: dict[str, str], **_: Any) -> float:
            return score(info["sample_id"], _last_text(completion)).functions[name]

        function.__name__ = name
        return function

    rubric = vf.Rubric(
        funcs=[reward_function(name) for name in environment.weights],
        weights=list(environment.weights.values()),
    )
    return vf.SingleTurnEnv(dataset=dataset, rubric=rubric, **options)
