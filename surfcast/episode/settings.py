"""The one list of the surf environment's settings.

`SurfEnvironment`, `prompts`, the commands and the frameworks' adapters all pass these on by name.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from surfcast import archive
from surfcast.contract import MIXED_TASK_RULES, GuidanceKind
from surfcast.errors import InputError, did_you_mean
from surfcast.forecasters import api as task_api
from surfcast.grading.tasks import Task
from surfcast.locate import PathLike, archive_to_use, require_task_name
from surfcast.names import (
    difficulty_of,
    level_to_list,
    parse_world_name,
    require_world_key,
    world_names,
)
from surfcast.worlds.api import Recipe, require_forecast_guidance

# Whether an agent must call `submit` to be graded. It is automatic where a framework gives the
# agent its own sandbox and tools, as Harbor does.
Submitting = Literal["required", "optional", "automatic"]


class EnvironmentSettings(BaseModel):
    """Which tasks are listed, how they are graded, and what is recorded of them."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    # A split lists 16 worlds of the default level. This chooses another level.
    level: str | None = None
    # From 0 to 1, how many and how subtle the mishaps of wild worlds are. By default it is 1.
    difficulty: float | None = None
    # With either of those, the number of worlds. Without, a split lists this many mixed tasks.
    mixed: int = 0
    # A split lists the published tasks.
    published: bool = False
    # By default v1 for a published task, and v3 for any other.
    rules: str | None = None
    guidance: GuidanceKind | None = None
    # Worlds are made from this key, or else from the archive's.
    world_key: str | None = Field(default=None, repr=False)
    # The number of calls of `backtest` that an agent gets.
    practice: int = 0
    # The workspace is graded when the model stops, or runs out of turns, without submitting.
    grade_unsubmitted: bool = False
    # A record keeps its figures and its program, but no forecasts, pairs or words.
    lean: bool = False

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """The settings, or an `InputError` that says what is wrong with them."""
        for name in given:
            if name not in cls.model_fields:
                listed = f" The settings are {', '.join(cls.model_fields)}."
                hint = did_you_mean(name, cls.model_fields) or listed
                raise InputError(f"There is no setting {name!r}.{hint}")
        try:
            settings = cls(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(
                f"The setting `{fault['loc'][0]}` cannot have that value. {fault['msg']}."
            ) from None
        require_world_key(settings.world_key)
        if settings.practice < 0:
            raise InputError("`practice` is a number of calls of `backtest`. Give 0 or more.")
        level = settings.listed_level()
        if level and (settings.level or settings.difficulty is not None):
            require_forecast_guidance(f"A world of the level {level}", settings.guidance)
        return settings

    @property
    def submitting(self) -> Submitting:
        return "optional" if self.grade_unsubmitted else "required"

    def listed_level(self) -> str | None:
        """The level of the worlds that a split lists, or None if it lists the archive's tasks."""
        return level_to_list(self.level, self.mixed, self.published, self.difficulty)

    def fixed_difficulty(self) -> float | None:
        """The difficulty that was asked for, by number or as a level such as wild40, if any was."""
        if self.difficulty is None and self.level in (None, "wild"):
            return None
        return difficulty_of(self.listed_level() or "")

    def task_names(self, db: PathLike | None, split: str, limit: int | None = None) -> list[str]:
        """A split's tasks, or its first `limit`. That may be more worlds than the usual 16."""
        if level := self.listed_level():
            names = world_names(split, level, self.mixed or limit or 0)
            require_forecast_guidance(names[0], self.guidance)
        else:
            names = [task.name for task in task_api.tasks(db, split=split, mixed=self.mixed)]
        return names[:limit]

    def require_task(self, db: PathLike | None, name: str) -> None:
        """Refuse a name that is no task's, or a task that these settings do not fit."""
        require_task_name(name, db)
        if parse_world_name(name):
            require_forecast_guidance(name, self.guidance)

    def require_named_tasks(self, db: PathLike | None, names: Sequence[str]) -> None:
        """Check the tasks that a command was given in place of a split."""
        if names and (self.mixed or self.level or self.difficulty is not None):
            raise InputError(
                "--mixed goes with --split, as --level and --difficulty do. With --task, the name "
                "says all that: use train_wild_0, or train_wild40_0 for a difficulty of 0.4."
            )
        for name in names:
            self.require_task(db, name)

    def recipes(self, db: Path, names: Sequence[str]) -> list[Recipe]:
        """Worlds' recipes. This may write a key to the archive, so no connection may be open."""
        if not names:
            return []
        key = self.world_key or archive.world_key(db)
        return [Recipe(name, key) for name in names]

    def rules_of(self, task: Task | Recipe) -> str:
        """The version of the rules that grades this task."""
        return self.rules or (MIXED_TASK_RULES if isinstance(task, Recipe) else task.default_rules)


def require_listed(names: list[str], db: PathLike | None, split: str) -> list[str]:
    """Return the tasks that a split lists, unless there are none."""
    if not names:
        raise InputError(f"{archive_to_use(db)} has no {split} task. `surfcast coverage` says why.")
    return names
