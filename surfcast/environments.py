"""The environments that are offered beside surf, by name.

Commands, the server and the scripted agent learn of such an environment only here. Its module is
imported when it is first asked for, and has an `ExtraEnvironment` named ENVIRONMENT.
"""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_MODULES: dict[str, str] = {
    "cyclone": "surfcast.cyclone.training",
}


@dataclass(frozen=True)
class ExtraEnvironment:
    """An environment in which an episode is one reply, with no tools."""

    # Adds the options that only this environment takes to `eval` and `serve`.
    add_options: Callable[[Callable[..., None]], Callable[..., None]]
    option_names: Sequence[str]
    # The names that it takes for `--difficulty`. That option is shared: a number is for surf.
    difficulties: Sequence[str]
    # Its tasks are named by a split, an underscore, one of these and perhaps more.
    task_prefixes: tuple[str, ...]
    # Takes its own options, `difficulty`, `db`, `rules`, `published` and `lean`. Gives what
    # `evaluate` plays on, which is a context manager.
    open: Callable[..., Any]
    # Takes what `open` gave, and the `model` and `run` to record episodes under where a client
    # names none. Gives its `openreward` environment class.
    served_class: Callable[..., type]
    # Gives the scripted agent's reply to these messages, or None if they are another's.
    scripted_reply: Callable[[Sequence[Mapping[str, Any]]], str | None]


def extra_environments() -> dict[str, ExtraEnvironment]:
    return {name: importlib.import_module(module).ENVIRONMENT for name, module in _MODULES.items()}


def extra_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of every extra environment."""
    for environment in extra_environments().values():
        command = environment.add_options(command)
    return command


def is_extra_task(name: str) -> bool:
    """Whether this is the name of a task of an extra environment."""
    _, _, without_split = name.partition("_")
    return any(
        without_split.startswith(environment.task_prefixes)
        for environment in extra_environments().values()
    )
