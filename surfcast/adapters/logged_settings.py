"""The environment's settings for frameworks, which log them and send them to other processes."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import field_validator

from surfcast.contract import Limits
from surfcast.episode import ShellLimits, prompts
from surfcast.episode.limits import with_changes
from surfcast.episode.settings import EnvironmentSettings
from surfcast.errors import InputError
from surfcast.locate import archive_to_record_in
from surfcast.names import require_world_key
from surfcast.sandbox import RunOptions

_VARIABLE_PREFIX = "SURFCAST_WORLD_KEY"
_REFERENCE = re.compile(rf"\$({_VARIABLE_PREFIX}\w*)")


def _concealed(key: object) -> str | None:
    """What to log in place of a world key, since a framework logs every setting that it is given.

    The key moves into this process's environment, where the framework's workers inherit it, and the
    setting becomes the variable's name. Neither an agent nor a program is given that environment.
    """
    if key is None:
        return None
    # A command line may have read the key as a number.
    key = str(key)
    if _REFERENCE.fullmatch(key):
        return key
    require_world_key(key)
    variable = f"{_VARIABLE_PREFIX}_{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    os.environ[variable] = key
    return f"${variable}"


def _revealed(reference: str | None) -> str | None:
    """The key that `_concealed` gave this reference for."""
    if reference is None:
        return None
    variable = reference.removeprefix("$")
    if variable not in os.environ:
        raise InputError(
            f"The world key is to be read from the environment variable {variable}, which is not "
            "set. Logs never hold the key itself. Set that variable to the key, and try again."
        )
    return os.environ[variable]


def safe_to_log(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The same settings, for a framework that logs them before `LoggedSettings` has seen them."""
    return {
        name: _concealed(value) if name == "world_key" else value
        for name, value in settings.items()
    }


class LoggedSettings(EnvironmentSettings):
    """All that opens an environment, in types that a framework can log and send to its workers."""

    db: Path | None = None
    # Changes to the fields of `Limits` and of `ShellLimits`.
    run_limits: dict[str, Any] | None = None
    shell_limits: dict[str, Any] | None = None

    @field_validator("world_key", mode="before")
    @classmethod
    def _conceal(cls, key: object) -> str | None:
        return _concealed(key)

    def for_workers(self) -> dict[str, Any]:
        """These settings as JSON values, with the full path of the archive that they mean."""
        settings = self.model_dump(mode="json", include=set(LoggedSettings.model_fields))
        settings["db"] = str(archive_to_record_in(self.db).absolute())
        return settings

    def as_arguments(self) -> dict[str, Any]:
        """The arguments of `SurfEnvironment` and of `prompts`."""
        return {
            **self.model_dump(include=set(EnvironmentSettings.model_fields)),
            "db": self.db,
            "world_key": _revealed(self.world_key),
            "options": RunOptions(limits=with_changes(Limits(), self.run_limits)),
            "shell_limits": with_changes(ShellLimits(), self.shell_limits),
        }


def task_prompts(
    settings: Mapping[str, Any], tasks: Sequence[str], split: str, max_turns: int | None
) -> dict[str, str]:
    arguments = LoggedSettings(**settings).as_arguments()
    return prompts(tasks, split=split, max_turns=max_turns, **arguments)
