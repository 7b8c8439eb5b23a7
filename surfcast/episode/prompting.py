"""Tasks' prompts without an environment, and the words that add a driver's limit to a prompt."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from surfcast import archive
from surfcast.archive.rules import read_rules
from surfcast.episode.briefing import PromptWriter
from surfcast.episode.limits import ShellLimits
from surfcast.episode.settings import EnvironmentSettings, require_listed
from surfcast.grading.tasks import Task, TaskBook
from surfcast.locate import PathLike, archive_to_use, require_task_name
from surfcast.names import parse_world_name
from surfcast.sandbox import RunOptions
from surfcast.worlds.api import Recipe

# A model that replies this many times in a row with no tool call has given up.
MAX_IDLE_TURNS = 3
_TURN_LIMIT = re.compile(r"\n+## Your turns\n\n.*\Z")


def stating_turn_limit(prompt: str, max_turns: int | None) -> str:
    """The prompt with this limit, in place of any that it had. Only a driver knows its limit."""
    if max_turns is None:
        return prompt
    turns = "1 turn" if max_turns == 1 else f"{max_turns} turns"
    return (
        f"{_TURN_LIMIT.sub('', prompt)}\n\n## Your turns\n\nYou have {turns}. "
        "A turn is one reply, with any number of tool calls. If you have not submitted by the "
        f"last, or reply {MAX_IDLE_TURNS} times in a row with no call, or outgrow your context, "
        "the episode ends with no submission."
    )


def stating_call_limit(prompt: str, max_calls: int) -> str:
    """As `stating_turn_limit`, for a framework that passes on calls and not replies."""
    return (
        f"{_TURN_LIMIT.sub('', prompt)}\n\n## Your turns\n\nEach tool call is a turn, and you have "
        f"{max_calls}. If you have not submitted by the last, or reply with no call, or run out of "
        "tokens, the episode ends with no submission."
    )


def prompts(
    tasks: Sequence[str] = (),
    *,
    split: str = "train",
    db: PathLike | None = None,
    max_turns: int | None = None,
    options: RunOptions | None = None,
    shell_limits: ShellLimits | None = None,
    **settings: Any,
) -> dict[str, str]:
    """The prompts of these tasks or, with none named, of a whole split. It needs no sandbox.

    The other arguments are as for `SurfEnvironment` and its `start`, so a split is one of worlds
    by default. No world is built for this.
    """
    chosen = EnvironmentSettings.checked(**settings)
    for name in tasks:
        require_task_name(name, db)
    names = list(tasks) or require_listed(chosen.task_names(db, split), db, split)
    path = archive_to_use(db)
    worlds = list(filter(parse_world_name, names))
    found: dict[str, Task | Recipe] = dict(zip(worlds, chosen.recipes(path, worlds), strict=True))
    writer = PromptWriter(
        options or RunOptions(), shell_limits or ShellLimits(), chosen.practice, chosen.submitting
    )
    with archive.reading(path, to_grade=True) as connection:
        book = TaskBook(connection)
        spots_by_rules_and_split: dict[tuple[str, str], set[str]] = defaultdict(set)
        for name in names:
            if name not in found:
                found[name] = task = book.named(name)
                spots_by_rules_and_split[chosen.rules_of(task), task.split].update(task.spots)
        versions = set(map(chosen.rules_of, found.values()))
        rules = {version: read_rules(connection, version) for version in versions}
        for (version, its_split), spots in spots_by_rules_and_split.items():
            writer.survey.read_truth(connection, version, its_split, spots)
        texts = {
            name: writer.prompt(connection, rules[chosen.rules_of(task)], task)
            for name, task in found.items()
        }
    return {name: stating_turn_limit(texts[name], max_turns) for name in names}
