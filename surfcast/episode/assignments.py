"""From a task's name to what an agent is given and what its program is graded on.

An environment asks here for each episode, and an export for each task that it writes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cachetools import LRUCache, cachedmethod

from surfcast import archive
from surfcast.archive.rules import Rules, read_rules
from surfcast.archive.state import data_digest
from surfcast.episode.briefing import PromptWriter
from surfcast.episode.editions import Edition, Editions, Given
from surfcast.episode.episode import withholding_causes
from surfcast.episode.practice import plan_practice
from surfcast.episode.settings import EnvironmentSettings
from surfcast.errors import InputError
from surfcast.grading.staging import Reading
from surfcast.grading.tasks import Backtest, Task, TaskBook, plan_task
from surfcast.names import parse_world_name
from surfcast.worlds.api import Recipe


@dataclass(frozen=True)
class Assignment:
    """One task, ready to be played. The files that it gives last while it is referred to."""

    given: Given
    backtest: Backtest
    rules: Rules
    # The columns of episode_records that depend on the task.
    conditions: dict[str, str]
    edition: Edition


@dataclass(frozen=True)
class _Plan:
    """What is known of a task before any file is written. A world has no backtest until built."""

    rules: Rules
    conditions: dict[str, str]
    info: archive.ArchiveInfo
    backtest: Backtest | None


class Assigner:
    """Any thread may call `look_up` and `build`. They must take turns with the other methods."""

    def __init__(
        self,
        db: Path,
        chosen: EnvironmentSettings,
        reading: Reading,
        folder: Path,
        new_writer: Callable[[], PromptWriter],
    ) -> None:
        self._db = db
        self._chosen = chosen
        self._reading = reading
        self._editions = Editions(db, reading, folder, new_writer)
        # The key is the archive's description, which changes when its data does.
        self._digests: LRUCache[archive.ArchiveInfo, str] = LRUCache(1)
        self._is_practice_checked = False

    def require_something_to_practise_on(self) -> None:
        """Refuse the archive before an episode begins on it, and not at the agent's `backtest`."""
        if self._chosen.practice and not self._is_practice_checked:
            with self._reading() as connection:
                if archive.archive_info(connection).data_kind:
                    plan_practice(connection, self._chosen.guidance or "forecast", None)
                    self._is_practice_checked = True

    def look_up(self, name: str) -> Task | Recipe:
        """Only a mistake in the name is explained. Any other error could tell a task's secrets."""
        self._chosen.require_task(self._db, name)
        if parse_world_name(name):
            with withholding_causes(f"look up {name}"):
                return self._chosen.recipes(self._db, [name])[0]
        self.require_something_to_practise_on()
        with withholding_causes(f"look up {name}"), self._reading() as connection:
            try:
                return TaskBook(connection).named(name)
            except InputError as error:
                mistake = error
        raise mistake

    def build(self, recipe: Recipe) -> Edition:
        """Build a world and its files, which takes seconds, unless they are there."""
        return self._editions.of_world(recipe)

    def conditions(self, task: Task | Recipe) -> dict[str, str]:
        """Those of the task's `Assignment`, with no world built and no file written."""
        return self._plan(task).conditions

    def assign(self, task: Task | Recipe) -> Assignment:
        plan = self._plan(task)
        edition = (
            self.build(task) if isinstance(task, Recipe) else self._editions.of_archive(plan.info)
        )
        backtest = edition.world_backtest or plan.backtest
        assert backtest
        given = edition.given_to_agent(task, backtest, plan.rules)
        return Assignment(given, backtest, plan.rules, plan.conditions, edition)

    def _plan(self, task: Task | Recipe) -> _Plan:
        with self._reading() as connection:
            info = archive.archive_info(connection)
            rules = read_rules(connection, self._chosen.rules_of(task))
            conditions = {"task": task.name, "rules": rules.version, "rules_digest": rules.digest}
            if isinstance(task, Recipe):
                backtest = None
                conditions |= {
                    "draw_digest": task.world_id,
                    "data_kind": "synthetic",
                    "data_digest": task.family,
                    "guidance_kind": "forecast",
                }
            else:
                backtest = plan_task(connection, task, self._chosen.guidance)
                conditions |= {
                    "draw_digest": task.draw_digest,
                    "data_kind": info.data_kind or "real",
                    "data_digest": self._data_digest(connection, info),
                    "guidance_kind": backtest.guidance,
                }
        return _Plan(rules, conditions, info, backtest)

    @cachedmethod(lambda self: self._digests, key=lambda self, connection, info: info)
    def _data_digest(self, connection: archive.Connection, info: archive.ArchiveInfo) -> str:
        return data_digest(connection)

    def close(self) -> None:
        self._editions.close()
