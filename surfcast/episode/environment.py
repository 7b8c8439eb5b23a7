"""What episodes share: the archive, a warm grader, the development data and the sandbox's plan."""

import json
import logging
import random
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from surfcast import archive
from surfcast.episode.assignments import Assigner, Assignment
from surfcast.episode.briefing import PromptWriter
from surfcast.episode.curriculum import next_difficulty, next_world, read_progress
from surfcast.episode.episode import Episode, Judge, withholding_causes
from surfcast.episode.journal import EpisodeJournal
from surfcast.episode.limits import ShellLimits, changes_of
from surfcast.episode.mounts import EPISODE_LIBRARIES, plan_mounts, require_episode_libraries
from surfcast.episode.practice import scorecard
from surfcast.episode.prompting import stating_turn_limit
from surfcast.episode.settings import EnvironmentSettings
from surfcast.episode.shell import Shell, choose_walls, require_working
from surfcast.episode.tools import offered
from surfcast.errors import GraderError, InputError
from surfcast.folders import private_folder, remove_folder, require_free
from surfcast.grading.grader import Grader
from surfcast.grading.results import Grade
from surfcast.locate import PathLike, archive_to_record_in, require_rules
from surfcast.names import DEFAULT_LEVEL, difficulty_of, parse_world_name, world_names
from surfcast.sandbox import RunOptions, Submission
from surfcast.worlds.api import Recipe

_UNGUESSABLE_SEED = 2**96

logger = logging.getLogger("surfcast")


class SurfEnvironment:
    """Starts episodes on one archive. Threads may share it. Close it after use.

    `settings` are the fields of `EnvironmentSettings`, such as `level`, `rules` and `practice`.
    Any task can be started by name, whatever is listed. `options` says how programs are graded,
    which is always under the kernel's isolation.
    """

    is_single_reply = False

    def __init__(
        self,
        db: PathLike | None = None,
        *,
        options: RunOptions | None = None,
        shell_limits: ShellLimits | None = None,
        **settings: Any,
    ) -> None:
        self._chosen = chosen = EnvironmentSettings.checked(**settings)
        require_rules(chosen.rules, db)
        # The level of the worlds that a split lists, or None if it lists the archive's own tasks.
        self.level = chosen.listed_level()
        self.tools = offered(chosen.practice)
        self._is_seed_checked = False
        self._is_told_what_comes = False
        self._worlds_begun: deque[str] = deque(maxlen=64)
        self._options = options or RunOptions()
        self._shell_limits = shell_limits or ShellLimits()
        self._lock = threading.RLock()
        self._episodes: set[Episode] = set()
        self._closed = False
        require_episode_libraries()
        with ExitStack() as resources:
            # This checks the options and the kernel, so it comes before any demo archive is built.
            libraries = (*EPISODE_LIBRARIES, *self._options.libraries)
            for_agents = replace(self._options, libraries=libraries)
            executor = resources.enter_context(for_agents.open_for_episodes())
            self._folder = resources.enter_context(private_folder())
            make_walls = choose_walls(self._folder, executor.is_jailed)
            self.db = archive_to_record_in(db).absolute()
            mounts = plan_mounts(self._folder / "venv", self.db, self._options.libraries)
            self._walls = make_walls(mounts)
            require_working(self._walls, self._folder)
            grader = Grader(self.db, executor, chosen.rules, records_behind=True, lean=chosen.lean)
            self._grader = resources.enter_context(closing(grader))
            # Work that fails in this thread is tried again by `submit`, which reports the fault.
            self._preparer = ThreadPoolExecutor(1, thread_name_prefix="surfcast-prepare")
            resources.callback(self._preparer.shutdown, cancel_futures=True)
            self._builder = ThreadPoolExecutor(1, thread_name_prefix="surfcast-world")
            resources.callback(self._builder.shutdown, cancel_futures=True)
            new_writer = partial(
                PromptWriter, self._options, self._shell_limits, chosen.practice, chosen.submitting
            )
            self._assigner = Assigner(self.db, chosen, grader.reading, self._folder, new_writer)
            if not self.level:
                self._assigner.require_something_to_practise_on()
            self._resources = resources.pop_all()

    @property
    def has_guessable_seed(self) -> bool:
        """Whether this is a demo archive whose truth anyone could generate again."""
        with self._grader.reading() as connection:
            seed = archive.archive_info(connection).demo_seed
        return seed is not None and int(seed) < _UNGUESSABLE_SEED

    @property
    def key_fingerprint(self) -> str:
        """A name for the key of its worlds. Machines whose names agree have the same worlds."""
        [any_world] = self._chosen.recipes(self.db, world_names("train", DEFAULT_LEVEL, 1))
        return any_world.key_fingerprint

    @property
    def confines_commands_with(self) -> str:
        """`bubblewrap` or `jail`."""
        return self._walls.name

    def warn_of_guessable_seed(self) -> None:
        """Say once that the archive's own tasks do not hide their truth, if that is so."""
        if not self._is_seed_checked and self.has_guessable_seed:
            logger.warning(
                "This demo archive has a guessable seed, so anyone can generate the truth of its "
                "published and mixed tasks. To train, play worlds, or make a new archive with "
                "`surfcast demo --seed random`."
            )
        self._is_seed_checked = True

    def tasks(self, split: str, limit: int | None = None) -> list[str]:
        """The names of a split's tasks, or of its first `limit`, which may be over 16 worlds."""
        return self._chosen.task_names(self.db, split, limit)

    def next_task(
        self, *, model: str | None = None, run: str | None = None, seed: int | None = None
    ) -> str:
        """The name of a new wild world of the train split, at a difficulty that suits a learner.

        It begins at 0 and rises with the recorded episodes of `model` or `run` or, with neither, of
        whoever played last. A `difficulty` that the environment was given is kept. With a `seed`,
        the same episodes give the same task, so give another for each call.
        """
        if not self.level or difficulty_of(self.level) is None:
            raise InputError(
                "The next task is always a wild world, and this environment lists other tasks. "
                "Open it with no `level`, `mixed` or `published`."
            )
        with self._grader.reading() as connection:
            progress = read_progress(connection, self.db, model, run)
        rng = random.Random(seed)
        difficulty = self._chosen.fixed_difficulty()
        if difficulty is None:
            difficulty = next_difficulty(progress, rng)

        def mishaps_of(task: str) -> Sequence[str]:
            [recipe] = self._chosen.recipes(self.db, [task])
            return recipe.mishaps

        return next_world(progress, difficulty, mishaps_of, rng)

    def conditions(self, task: str) -> dict[str, Any]:
        """The columns of episode_records that an episode of this task would now have."""
        found = self._assigner.look_up(task)
        with self._lock:
            return self._common_conditions() | self._assigner.conditions(found)

    def _common_conditions(self) -> dict[str, Any]:
        changes = {
            "run": changes_of(self._options.limits),
            "shell": changes_of(self._shell_limits),
            "libraries": sorted(set(self._options.libraries) - set(EPISODE_LIBRARIES)),
            "grade_unsubmitted": self._chosen.grade_unsubmitted,
        }
        limits = json.dumps({kind: changed for kind, changed in changes.items() if changed})
        return {"environment": "surf", "practice": self._chosen.practice, "limits": limits}

    def expect(self, task: str) -> None:
        """Say that an episode of this task is coming, so that its world is built meanwhile.

        Until this is first called, the environment guesses: after two worlds have been begun in
        order, it builds the next.
        """
        self._is_told_what_comes = True
        self._build_ahead(task)

    def _build_ahead(self, task: str) -> None:
        if not parse_world_name(task):
            return
        recipe = self._assigner.look_up(task)
        assert isinstance(recipe, Recipe)

        def build() -> None:
            # Returning the edition would let the future keep its files.
            self._assigner.build(recipe)

        # If this fails, `start` tries again and reports the fault.
        self._builder.submit(build)

    def _guess_what_comes_after(self, task: str) -> None:
        parts = parse_world_name(task)
        if not parts or self._is_told_what_comes or task in self._worlds_begun:
            return
        split, level, number = parts
        if f"{split}_{level}_{number - 1}" in self._worlds_begun:
            self._build_ahead(f"{split}_{level}_{number + 1}")
        self._worlds_begun.append(task)

    def start(
        self,
        task: str,
        *,
        label: str | None = None,
        keep: PathLike | None = None,
        model: str | None = None,
        run: str | None = None,
        rollout: int | None = None,
        max_turns: int | None = None,
        driver: str = "python",
    ) -> Episode:
        """Begin an episode. `label` is its program's name in the grade, and by default `model`.

        `keep` is a new or empty folder, to receive a copy of what is submitted. The prompt states
        `max_turns`, which the caller's loop enforces. The rest are columns of `episodes`.
        """
        kept = Path(keep).expanduser().absolute() if keep else None
        if kept:
            require_free(kept)
        self._require_open()
        found = self._assigner.look_up(task)
        facts: dict[str, Any] = {
            "model": model,
            "run": run,
            "rollout": rollout,
            "max_turns": max_turns,
            "driver": driver,
        }
        if isinstance(found, Recipe):
            # Outside the lock, so that episodes on other tasks start meanwhile. The variable keeps
            # the world's files until the assignment has them, however many others are built.
            with withholding_causes(f"build the world of {task}"):
                _built = self._assigner.build(found)
            # The archive reads this text as a list. Only the episode's record has it.
            facts["mishaps"] = json.dumps(found.mishaps, ensure_ascii=False)
        with self._lock:
            self._require_open()
            with withholding_causes(f"start {task}"):
                if not isinstance(found, Recipe):
                    self.warn_of_guessable_seed()
                assignment = self._assigner.assign(found)
                facts |= self._common_conditions() | assignment.conditions
                episode = self._open_episode(assignment, facts, label, kept)
            self._episodes.add(episode)
            self._guess_what_comes_after(task)
        return episode

    def _require_open(self) -> None:
        if self._closed:
            raise GraderError("This environment is closed. Open another to start more episodes.")

    def _judge_of(self, assignment: Assignment) -> Judge:
        backtest = assignment.backtest

        def grade(submission: Submission, add_to: Callable[[Path, Grade], None]) -> Grade:
            [result] = self._grader.grade([submission], backtest, None, add_to)
            # The episode that is being graded is one of the unfinished.
            if sum(not episode.finished for episode in self._episodes.copy()) > 1:
                # This grade used up the processes that were forked ahead, and others will submit.
                self._preparer.submit(self._grader.prepare, backtest)
            return result

        def practise(submission: Submission) -> str:
            trial = assignment.edition.practice_backtest(backtest.guidance)
            result = self._grader.try_out(submission, trial, assignment.rules.version)
            return scorecard(result, trial.issue_times[0].year)

        return Judge(
            limits=self._options.limits,
            grade=grade,
            record_alone=self._grader.record_alone,
            practise=practise,
            first_withheld_year=assignment.given.first_withheld_year,
            grades_unsubmitted=self._chosen.grade_unsubmitted,
        )

    def _open_episode(
        self, assignment: Assignment, facts: dict[str, Any], label: str | None, keep: Path | None
    ) -> Episode:
        given = assignment.given
        folder = Path(tempfile.mkdtemp(prefix="episode-", dir=self._folder))
        cleanup = ExitStack()
        cleanup.callback(remove_folder, folder)
        episode = Episode(
            prompt=stating_turn_limit(given.prompt, facts["max_turns"]),
            shell=Shell(folder, self._walls, given.data, given.variables, self._shell_limits),
            # It refers to the assignment, and so keeps the files that the shell has mounted.
            judge=self._judge_of(assignment),
            journal=EpisodeJournal(facts, self._chosen.lean),
            label=label,
            keep=keep,
            cleanup=cleanup,
        )
        cleanup.callback(self._episodes.discard, episode)
        cleanup.callback(self._grader.finish_recording)
        # Until the episode closes, this future keeps what was prepared for it from being evicted.
        preparing = self._preparer.submit(self._grader.prepare, assignment.backtest)
        cleanup.callback(preparing.cancel)
        return episode

    def close(self) -> None:
        """End every open episode, and remove every process and folder."""
        with self._lock:
            self._closed = True
        with self._resources:
            for episode in self._episodes.copy():
                episode.close("interrupted")
            self._assigner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
