"""Writing tasks in Harbor's form.

Harbor builds the agent's container from a task's `environment/`, which gets the development data
and no SurfCast. It builds a separate one from `tests/` for the verifier, and copies /workspace into
that when the agent has finished. The truth and the key are in `tests/` alone.
"""

import json
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from surfcast import archive
from surfcast.adapters.harbor.verify import ARCHIVE, SETTINGS
from surfcast.archive.copies import scratch_copy
from surfcast.archive.installer.library import released_versions
from surfcast.archive.shadow import World, worlds_folder
from surfcast.contract import ALLOWED_LIBRARIES, RELEASE
from surfcast.episode import ShellLimits
from surfcast.episode.assignments import Assigner
from surfcast.episode.briefing import PromptWriter
from surfcast.episode.mounts import FITTING_LIBRARIES
from surfcast.episode.settings import EnvironmentSettings, require_listed
from surfcast.episode.walls import WORKSPACE
from surfcast.errors import InputError
from surfcast.folders import drafting, private_folder
from surfcast.locate import PathLike, archive_to_record_in
from surfcast.names import require_split
from surfcast.sandbox import RunOptions
from surfcast.worlds.api import Recipe

DEFAULT_IMAGE = f"surfcast:{RELEASE}"

# Nothing in this file is secret, since Harbor logs and shows it.
_CONFIG = """\
schema_version = "1.4"
artifacts = ["{workspace}"]

[task]
name = "surfcast/{task}"
version = "{release}"
description = "Write a program that forecasts surf."

[metadata]
{metadata}

[agent]
timeout_sec = 3600

[environment]
network_mode = "no-network"
workdir = "{workspace}"
memory_mb = 4096

[verifier]
environment_mode = "separate"
timeout_sec = 3600
user = "root"

[verifier.environment]
network_mode = "no-network"
memory_mb = 6144
"""
_AGENT_DOCKERFILE = """\
FROM python:{python}-slim
RUN pip install --no-cache-dir {libraries}
COPY data /data
ENV TZ=UTC {variables}
WORKDIR {workspace}
"""
_VERIFIER_DOCKERFILE = "FROM {image}\nCOPY . /tests\n"
_TEST_SCRIPT = f"""\
#!/bin/sh
exec python -P -m surfcast.adapters.harbor.verify /tests {WORKSPACE} /logs/verifier
"""


def _pinned_libraries() -> str:
    """The versions that are installed here, so that what an agent saves can be loaded again."""
    try:
        names = dict.fromkeys((*ALLOWED_LIBRARIES, *FITTING_LIBRARIES))
        return " ".join(f"{name}=={metadata.version(name)}" for name in names)
    except metadata.PackageNotFoundError as error:
        raise InputError(f'Agents are promised {error.name}: pip install -e ".[rl]".') from error


class _Exporter:
    def __init__(self, db: Path, chosen: EnvironmentSettings, image: str, scratch: Path) -> None:
        self._db = db
        self._image = image
        self._libraries = _pinned_libraries()
        self._assigner = Assigner(db, chosen, self._reading, scratch, self._new_writer)
        # The first copy of each kind of archive. Later tasks link to it.
        self._archives: dict[bool, Path] = {}

    def _reading(self, world: World | None = None) -> Any:
        return archive.reading(world.folder if world else self._db, to_grade=True)

    @staticmethod
    def _new_writer() -> PromptWriter:
        return PromptWriter(RunOptions(), ShellLimits(), 0, submitting="automatic")

    def write(self, name: str, folder: Path) -> None:
        task = self._assigner.look_up(name)
        assignment = self._assigner.assign(task)
        given, backtest, rules = assignment.given, assignment.backtest, assignment.rules
        version = rules.version

        for at, source in given.data.items():
            shutil.copytree(source, folder / "environment" / at.relative_to("/"))
            (folder / "environment" / at.relative_to("/")).chmod(0o755)
        facts = {"rules": version, "rules_digest": rules.digest, "guidance": backtest.guidance}
        settings: dict[str, Any] = {"task": name, "rules": version, "guidance": backtest.guidance}
        settings["first_withheld_year"] = given.first_withheld_year
        facts["data"] = assignment.conditions["data_kind"]
        if isinstance(task, Recipe):
            facts["key_fingerprint"] = task.key_fingerprint
            settings["world_key"] = task.key
        tests = folder / "tests"
        tests.mkdir(mode=0o700)
        self._add_truth(tests / ARCHIVE, backtest.world, version)
        files = {
            "instruction.md": given.prompt,
            "task.toml": _CONFIG.format(
                workspace=WORKSPACE,
                task=name,
                release=RELEASE,
                metadata="\n".join(f"{key} = {json.dumps(text)}" for key, text in facts.items()),
            ),
            "environment/Dockerfile": _AGENT_DOCKERFILE.format(
                python=f"{sys.version_info.major}.{sys.version_info.minor}",
                libraries=self._libraries,
                variables=" ".join(f"{key}={text}" for key, text in given.variables.items()),
                workspace=WORKSPACE,
            ),
            "tests/Dockerfile": _VERIFIER_DOCKERFILE.format(image=self._image),
            "tests/test.sh": _TEST_SCRIPT,
            f"tests/{SETTINGS}": json.dumps(settings),
        }
        for path, text in files.items():
            (folder / path).write_text(text, encoding="utf-8")
        (tests / "test.sh").chmod(0o755)

    def _add_truth(self, db: Path, world: World | None, rules: str) -> None:
        """A world needs only an empty archive, unless it is graded under a user's own rules."""
        is_whole = world is None or rules not in released_versions()
        if is_whole in self._archives:
            os.link(self._archives[is_whole], db)
        elif is_whole:
            with scratch_copy(self._db) as copy:
                # This takes any log of changes into the file itself.
                with archive.writing(copy):
                    pass
                shutil.copyfile(copy, db)
        else:
            archive.create_if_missing(db)
        self._archives.setdefault(is_whole, db)
        if world:
            # The verifier could build it again from the key, but perhaps not to the last digit.
            shutil.copytree(world.folder, worlds_folder(db) / world.folder.name)

    def close(self) -> None:
        self._assigner.close()


def export_tasks(
    folder: PathLike,
    *,
    tasks: Sequence[str] = (),
    split: str | None = None,
    limit: int | None = None,
    db: PathLike | None = None,
    image: str = DEFAULT_IMAGE,
    progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> list[str]:
    """Write `tasks`, or else a split's first `limit`, in a new or empty folder, and list them.

    `image` is SurfCast's own, for the verifier. `settings` are as for `SurfEnvironment`.
    """
    chosen = EnvironmentSettings.checked(**settings)
    if not image or any(character.isspace() for character in image):
        raise InputError(f"{image!r} is not an image's name, such as {DEFAULT_IMAGE}.")
    if tasks and (split or limit):
        raise InputError("Choose the tasks with --task, or with --split and its options.")
    split = split or "train"
    require_split(split)
    chosen.require_named_tasks(db, tasks)
    with drafting(Path(folder).expanduser()) as draft, private_folder() as scratch:
        path = archive_to_record_in(db)
        names = list(dict.fromkeys(tasks))
        if not names:
            names = require_listed(chosen.task_names(path, split, limit), path, split)
        exporter = _Exporter(path, chosen, image, scratch)
        for done, name in enumerate(names, start=1):
            exporter.write(name, draft / name)
            if progress:
                progress(done, len(names))
        exporter.close()
    return names
