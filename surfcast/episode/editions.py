"""The files and prompts that agents are given, which episodes on the same data share.

An edition is one state of the data: the archive's as it stands, or one world's. Its files are
written once, and removed when nothing refers to the edition.
"""

import logging
import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cachetools import Cache, LRUCache, cachedmethod

from surfcast import archive
from surfcast.archive.rules import Rules
from surfcast.contract import GuidanceKind, format_time
from surfcast.episode.briefing import (
    DEVELOPMENT_FOLDER,
    SAMPLE_FOLDER,
    SAMPLE_TIME_VARIABLE,
    PromptWriter,
)
from surfcast.episode.practice import plan_practice
from surfcast.episode.survey import SamplePlan
from surfcast.folders import remove_folder
from surfcast.grading.forecasts import write_issue_folder
from surfcast.grading.staging import Reading
from surfcast.grading.tasks import Backtest, Task
from surfcast.inputs.development import write_export
from surfcast.worlds.api import Recipe, plan_world_task

# Beyond those with an open episode. Each has about 10 MB of files.
_WORLDS_KEPT = 8
_PROMPTS_KEPT = 512

logger = logging.getLogger("surfcast")


@dataclass(frozen=True)
class Given:
    """All that an agent is given: its prompt, folders to read by their path, and variables."""

    prompt: str
    data: Mapping[Path, Path]
    variables: Mapping[str, str]
    # The data ends before this year.
    first_withheld_year: int


class Edition:
    """`source` is the archive or a world's folder. A world has one task, `world_backtest`."""

    def __init__(
        self,
        source: Path,
        reading: Reading,
        parent_folder: Path,
        writer: PromptWriter,
        world_backtest: Backtest | None = None,
    ) -> None:
        self.world_backtest = world_backtest
        self._world = world_backtest.world if world_backtest else None
        self._source = source
        self._reading = reading
        self._writer = writer
        self._folder = Path(tempfile.mkdtemp(dir=parent_folder))
        # At exit, the parent folder's owner removes it.
        weakref.finalize(self, remove_folder, self._folder).atexit = False
        self._development_folder = self._folder / "development"
        self._development_folder.mkdir()
        write_export(source, self._development_folder)
        self._samples: Cache[tuple[datetime, GuidanceKind], Path] = Cache(math.inf)
        self._given: LRUCache[tuple[object, ...], Given] = LRUCache(_PROMPTS_KEPT)
        self._practice: Cache[tuple[GuidanceKind], Backtest] = Cache(math.inf)

    @cachedmethod(
        lambda self: self._samples, key=lambda self, plan: (plan.issue_time, plan.guidance)
    )
    def _sample_folder(self, plan: SamplePlan) -> Path:
        """An input folder for agents to try their programs on."""
        if not plan.spot:
            logger.warning(
                "The archive has no guidance before %d, so agents have none to fit on. "
                "Ingest earlier years, or play worlds.",
                plan.issue_time.year + 1,
            )
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        write_issue_folder(self._source, folder, plan.issue_time, plan.guidance)
        return folder

    @cachedmethod(
        lambda self: self._given,
        key=lambda self, task, backtest, rules: (
            task,
            backtest.guidance,
            rules.version,
            rules.digest,
        ),
    )
    def given_to_agent(self, task: Task | Recipe, backtest: Backtest, rules: Rules) -> Given:
        """What an agent gets for a task under these rules. Only one thread may ask at once."""
        assert backtest.task
        with self._reading(self._world) as connection:
            prompt = self._writer.prompt(connection, rules, task)
            sample = self._writer.survey.sample(connection, backtest.task.spot, backtest.guidance)
            train_year = archive.years(connection).train
        data = {
            DEVELOPMENT_FOLDER: self._development_folder,
            SAMPLE_FOLDER: self._sample_folder(sample),
        }
        variables = {SAMPLE_TIME_VARIABLE: format_time(sample.issue_time)}
        return Given(prompt, data, variables, train_year)

    @cachedmethod(lambda self: self._practice)
    def practice_backtest(self, guidance: GuidanceKind) -> Backtest:
        with self._reading(self._world) as connection:
            return plan_practice(connection, guidance, self._world)


class Editions:
    """Makes each edition once. Threads may ask for worlds together, and each waits for its own."""

    def __init__(
        self, db: Path, reading: Reading, folder: Path, new_writer: Callable[[], PromptWriter]
    ) -> None:
        self._db = db
        self._reading = reading
        self._folder = folder
        self._new_writer = new_writer
        # The key is the archive's description, which changes when its data does.
        self._exports: LRUCache[archive.ArchiveInfo, Edition] = LRUCache(1)
        # A world lives while an episode is open on it, or while it is among the recent ones.
        self._worlds: weakref.WeakValueDictionary[Recipe, Edition] = weakref.WeakValueDictionary()
        self._recent_worlds: LRUCache[Recipe, Edition] = LRUCache(_WORLDS_KEPT)
        self._locks: weakref.WeakValueDictionary[str, threading.Lock] = (
            weakref.WeakValueDictionary()
        )
        self._lock = threading.Lock()

    def _lock_for(self, name: str) -> threading.Lock:
        with self._lock:
            return self._locks.setdefault(name, threading.Lock())

    @cachedmethod(lambda self: self._exports, key=lambda self, info: info)
    def of_archive(self, info: archive.ArchiveInfo) -> Edition:
        """Only one thread may ask at once."""
        logger.info("Exporting the development data for agents.")
        return Edition(self._db, self._reading, self._folder, self._new_writer())

    def of_world(self, recipe: Recipe) -> Edition:
        with self._lock_for(recipe.name):
            edition = self._worlds.get(recipe)
            if edition is None:
                backtest = plan_world_task(self._db, self._reading, recipe.name, recipe.key, None)
                assert backtest.world
                edition = Edition(
                    backtest.world.folder, self._reading, self._folder, self._new_writer(), backtest
                )
                self._worlds[recipe] = edition
            with self._lock:
                self._recent_worlds[recipe] = edition
            return edition

    def close(self) -> None:
        with self._lock:
            self._exports.clear()
            self._recent_worlds.clear()
