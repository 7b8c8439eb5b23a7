"""What episodes share: the archive, a warm grader, the development data and the sandbox's plan."""

import json
import logging
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from surfcast import archive
from surfcast.api import tasks as task_api
from surfcast.api.destination import require_free
from surfcast.api.grading import RunOptions
from surfcast.api.locate import PathLike, archive_to_use
from surfcast.archive.rules import read_rules
from surfcast.archive.state import data_digest
from surfcast.contract import GuidanceKind, format_time
from surfcast.episode.briefing import (
    DEVELOPMENT_FOLDER,
    SAMPLE_FOLDER,
    SAMPLE_TIME_VARIABLE,
)
from surfcast.episode.episode import Episode, Judge, withholding_causes
from surfcast.episode.journal import Journal
from surfcast.episode.limits import ShellLimits, changes_of
from surfcast.episode.materials import Materials
from surfcast.episode.mounts import plan_mounts
from surfcast.episode.practice import plan_practice, scorecard
from surfcast.episode.shell import SandboxError, Shell, bubblewrap
from surfcast.episode.tools import offered
from surfcast.episode.wording import Wording
from surfcast.episode.wording import prompts as prompts
from surfcast.errors import GraderError, InputError
from surfcast.grading.backtests import Backtest, plan_task
from surfcast.grading.grader import Grader
from surfcast.grading.results import Grade
from surfcast.grading.tasks import Task, TaskBook
from surfcast.names import require_task_name
from surfcast.sandbox import Submission, private_folder
from surfcast.sandbox.folders import remove_folder

_UNGUESSABLE_SEED = 2**96

logger = logging.getLogger("surfcast")


@dataclass(frozen=True)
class _Edition:
    """Everything that is made again when the archive's data changes."""

    info: archive.ArchiveInfo
    data_digest: str
    materials: Materials
    wording: Wording
    practice: dict[GuidanceKind, Backtest] = field(default_factory=dict)


class SurfEnvironment:
    """Starts episodes on one archive. Threads may share it. Close it after use.

    By default it refuses to grade without the kernel's isolation, and grades a mixed task under
    rules v3 and any other under v1. With `mixed`, a split lists that many mixed tasks.
    `practice` is the calls of `backtest` that an agent gets. With `lean`, a record keeps its
    figures and its program, but no forecasts, pairs or words.
    """

    def __init__(
        self,
        db: PathLike | None = None,
        *,
        guidance: GuidanceKind | None = None,
        rules: str | None = None,
        mixed: int = 0,
        options: RunOptions | None = None,
        shell_limits: ShellLimits | None = None,
        practice: int = 0,
        lean: bool = False,
    ) -> None:
        bubblewrap()
        if practice < 0:
            raise InputError("`practice` is a number of calls, so 0 or more.")
        self.tools = offered(practice)
        self._practice = practice
        self._lean = lean
        self.db = archive_to_use(db).absolute()
        self._guidance = guidance
        self._rules = rules
        self._mixed = mixed
        self._options = options or RunOptions(require_isolation=True)
        self._shell_limits = shell_limits or ShellLimits()
        self._lock = threading.RLock()
        self._episodes: set[Episode] = set()
        self._edition: _Edition | None = None
        self._closed = False
        with ExitStack() as resources:
            self._folder = resources.enter_context(private_folder())
            self._mounts = plan_mounts(self._folder / "venv", self.db, self._options.libraries)
            self._try_sandbox()
            executor = resources.enter_context(self._options.open())
            grader = Grader(self.db, executor, rules, records_behind=True, lean=lean)
            self._grader = resources.enter_context(closing(grader))
            # What fails there is tried again by `submit`, which reports it.
            self._preparer = ThreadPoolExecutor(1, thread_name_prefix="surfcast-prepare")
            resources.callback(self._preparer.shutdown, cancel_futures=True)
            edition = self._current_edition()
            if practice:
                self._practice_backtest(edition, guidance or "forecast")
            self._resources = resources.pop_all()

    @property
    def has_guessable_seed(self) -> bool:
        """Whether this is a demo archive whose truth anyone could generate again."""
        seed = self._current_edition().info.demo_seed
        return seed is not None and int(seed) < _UNGUESSABLE_SEED

    def tasks(self, split: str) -> list[str]:
        """The names of a split's tasks."""
        return [task.name for task in task_api.tasks(self.db, split=split, mixed=self._mixed)]

    @property
    def settings(self) -> dict[str, Any]:
        """The columns of episode_records that are the same for all of its episodes."""
        changes = {
            "run": changes_of(self._options.limits),
            "shell": changes_of(self._shell_limits),
            "libraries": sorted(self._options.libraries),
        }
        limits = json.dumps({name: it for name, it in changes.items() if it})
        return {"practice": self._practice, "limits": limits}

    def conditions(self, task: str) -> dict[str, Any]:
        """The columns of episode_records that an episode of this task would now have."""
        require_task_name(task)
        with self._lock:
            return self._plan(self._draw(task))[1]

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
        named = {"model": model, "run": run, "rollout": rollout, "driver": driver}
        require_task_name(task)
        kept = Path(keep).expanduser().absolute() if keep else None
        if kept:
            require_free(kept)
        with self._lock:
            if self._closed:
                raise GraderError("This environment is closed.")
            drawn = self._draw(task)
            with withholding_causes(f"start {task}"):
                episode = self._start(drawn, label, kept, named | {"max_turns": max_turns})
            self._episodes.add(episode)
        return episode

    def _draw(self, task: str) -> Task:
        """Only "no such task" is the caller's mistake, and it says nothing of a draw."""
        with withholding_causes(f"look up {task}"), self._grader.reading() as connection:
            try:
                return TaskBook(connection).named(task)
            except InputError as error:
                mistake = error
        raise mistake

    def _plan(self, task: Task) -> tuple[Backtest, dict[str, Any]]:
        edition = self._current_edition()
        with self._grader.reading() as connection:
            backtest = plan_task(connection, task, self._guidance)
            rules = read_rules(connection, self._rules or task.default_rules)
        return backtest, self.settings | {
            "task": task.name,
            "draw_digest": task.draw_digest,
            "rules": rules.version,
            "rules_digest": rules.digest,
            "data_kind": edition.info.data_kind or "real",
            "data_digest": edition.data_digest,
            "guidance_kind": backtest.guidance,
        }

    def _practice_backtest(self, edition: _Edition, guidance: GuidanceKind) -> Backtest:
        if guidance not in edition.practice:
            with self._grader.reading() as connection:
                edition.practice[guidance] = plan_practice(connection, guidance)
        return edition.practice[guidance]

    def _start(
        self, task: Task, label: str | None, keep: Path | None, named: dict[str, Any]
    ) -> Episode:
        backtest, conditions = self._plan(task)
        edition, version = self._current_edition(), conditions["rules"]
        with self._grader.reading() as connection:
            rules = read_rules(connection, version)
            prompt = edition.wording.prompt(connection, rules, task, named["max_turns"])
            sample = edition.wording.survey.sample(connection, task.spot, backtest.guidance)
        data = {
            DEVELOPMENT_FOLDER: edition.materials.development,
            SAMPLE_FOLDER: edition.materials.sample(sample),
        }
        variables = {SAMPLE_TIME_VARIABLE: format_time(sample.issue_time)}

        def grade(submission: Submission, add_to: Callable[[Path, Grade], None]) -> Grade:
            [result] = self._grader.grade([submission], backtest, None, add_to)
            if any(it is not episode and not it.finished for it in self._episodes.copy()):
                # That used up the children that were forked ahead.
                self._preparer.submit(self._grader.prepare, backtest)
            return result

        def practise(submission: Submission) -> str:
            trial = self._practice_backtest(edition, backtest.guidance)
            result = self._grader.try_out(submission, trial, version)
            return scorecard(result, trial.issue_times[0].year)

        folder = Path(tempfile.mkdtemp(prefix="episode-", dir=self._folder))
        cleanup = ExitStack()
        cleanup.callback(remove_folder, folder)
        # The edition's files go when nothing refers to it, and the shell has them mounted.
        cleanup.callback(lambda: edition)
        episode = Episode(
            task.name,
            prompt,
            Shell(folder, self._mounts, data, variables, self._shell_limits),
            Judge(self._options.limits, grade, self._grader.record_alone, practise),
            Journal(conditions | named, self._lean),
            label,
            keep,
            cleanup,
        )
        cleanup.callback(self._episodes.discard, episode)
        cleanup.callback(self._grader.finish_recording)
        # Until then, the future holds what is prepared, however many other tasks are begun.
        cleanup.callback(self._preparer.submit(self._grader.prepare, backtest).cancel)
        return episode

    def _current_edition(self) -> _Edition:
        with self._lock:
            with self._grader.reading() as connection:
                info = archive.archive_info(connection)
                if self._edition and self._edition.info == info:
                    return self._edition
                digest = data_digest(connection)
            logger.info("Exporting the development data for agents.")
            materials = Materials(self.db, self._folder)
            wording = Wording(self._options, self._shell_limits, self._practice)
            self._edition = _Edition(info, digest, materials, wording)
            return self._edition

    def _try_sandbox(self) -> None:
        shell = Shell(Path(tempfile.mkdtemp(dir=self._folder)), self._mounts, {}, {}, ShellLimits())
        try:
            finished = shell.bash("python -c 'import numpy'", shell.limits.default_seconds)
        except SandboxError as error:
            raise InputError(
                f"Bubblewrap cannot make a sandbox here ({error}). It needs unprivileged user "
                "namespaces, which containers and AppArmor may forbid: see docs/rl.md."
            ) from error
        if finished.exit_code:
            cause = finished.stopped or finished.output.strip().rpartition("\n")[2]
            raise InputError(
                f"This Python does not work in the agents' sandbox ({cause}). "
                "Install SurfCast on another, such as the system's."
            )

    def close(self) -> None:
        """End every open episode, and remove every process and folder."""
        with self._lock:
            self._closed = True
        with self._resources:
            for episode in self._episodes.copy():
                episode.close("interrupted")
            self._edition = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
