"""What episodes share: the archive, a warm grader, the development data and the sandbox's plan."""

import logging
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from surfcast import archive
from surfcast.api import tasks as task_api
from surfcast.api.destination import require_free
from surfcast.api.grading import RunOptions
from surfcast.api.locate import PathLike, archive_to_use
from surfcast.contract import GuidanceKind, format_time
from surfcast.episode.briefing import (
    DEVELOPMENT_FOLDER,
    SAMPLE_FOLDER,
    SAMPLE_TIME_VARIABLE,
    Briefing,
)
from surfcast.episode.episode import Episode, withholding_causes
from surfcast.episode.limits import ShellLimits
from surfcast.episode.materials import Materials
from surfcast.episode.mounts import plan_mounts
from surfcast.episode.shell import SandboxError, Shell, bubblewrap
from surfcast.errors import GraderError, InputError
from surfcast.grading.backtests import plan_task
from surfcast.grading.grader import Grader
from surfcast.grading.results import Grade
from surfcast.grading.tasks import Task, TaskBook
from surfcast.names import require_task_name
from surfcast.sandbox import Submission, private_folder
from surfcast.sandbox.folders import remove_folder

_UNGUESSABLE_SEED = 2**96

logger = logging.getLogger("surfcast")


def prompts(
    tasks: Sequence[str] = (),
    *,
    split: str = "train",
    db: PathLike | None = None,
    rules: str | None = None,
    mixed: int = 0,
) -> dict[str, str]:
    """The prompts of these tasks or, with none named, of a whole split. It needs no sandbox.

    `mixed` takes that many of the split's mixed tasks, in place of its published ones.
    """
    for name in tasks:
        require_task_name(name)
    path = archive_to_use(db)
    listed = [] if tasks else task_api.tasks(path, split=split, mixed=mixed)
    with archive.reading(path) as connection:
        if not (chosen := listed or list(map(TaskBook(connection).named, tasks))):
            raise InputError(f"{path} has no {split} task. `surfcast coverage` says why.")
        briefings = {
            version: Briefing(connection, version, RunOptions().limits, ShellLimits(), ())
            for version in {rules or it.default_rules for it in chosen}
        }
    return {it.name: briefings[rules or it.default_rules].prompt(it) for it in chosen}


@dataclass(frozen=True)
class _Edition:
    """Everything that is made again when the archive's data changes."""

    info: archive.ArchiveInfo
    materials: Materials


class SurfEnvironment:
    """Starts episodes on one archive. Threads may share it. Close it after use.

    By default it refuses to grade without the kernel's isolation, and grades a mixed task under
    rules v3 and any other under v1. With `mixed`, a split lists that many mixed tasks.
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
    ) -> None:
        bubblewrap()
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
            grader = Grader(self.db, executor, rules, records_behind=True)
            self._grader = resources.enter_context(closing(grader))
            # What fails there is tried again by `submit`, which reports it.
            self._preparer = ThreadPoolExecutor(1, thread_name_prefix="surfcast-prepare")
            resources.callback(self._preparer.shutdown, cancel_futures=True)
            self._current_edition()
            self._resources = resources.pop_all()

    @property
    def has_guessable_seed(self) -> bool:
        """Whether this is a demo archive whose truth anyone could generate again."""
        seed = self._current_edition().info.demo_seed
        return seed is not None and int(seed) < _UNGUESSABLE_SEED

    def tasks(self, split: str) -> list[str]:
        """The names of a split's tasks."""
        return [task.name for task in task_api.tasks(self.db, split=split, mixed=self._mixed)]

    def start(self, task: str, *, label: str = "episode", keep: PathLike | None = None) -> Episode:
        """Begin an episode. `label` is the program's name in the recorded grade.

        `keep` is a new or empty folder, to receive a copy of what is submitted.
        """
        require_task_name(task)
        kept = Path(keep).expanduser().absolute() if keep else None
        if kept:
            require_free(kept)
        with self._lock:
            if self._closed:
                raise GraderError("This environment is closed.")
            drawn = self._draw(task)
            with withholding_causes(f"start {task}"):
                episode = self._start(drawn, label, kept)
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

    def _start(self, task: Task, label: str, keep: Path | None) -> Episode:
        edition = self._current_edition()
        with self._grader.reading() as connection:
            backtest = plan_task(connection, task, self._guidance)
            version, options = self._rules or task.default_rules, self._options
            briefing = Briefing(
                connection, version, options.limits, self._shell_limits, options.libraries
            )
        sample = edition.materials.sample(task.spot, backtest.guidance)
        data = {DEVELOPMENT_FOLDER: edition.materials.development, SAMPLE_FOLDER: sample.folder}
        variables = {SAMPLE_TIME_VARIABLE: format_time(sample.issue_time)}

        def grade(submission: Submission) -> Grade:
            [result] = self._grader.grade([submission], backtest)
            if any(it is not episode and not it.finished for it in self._episodes.copy()):
                # That used up the children that were forked ahead.
                self._preparer.submit(self._grader.prepare, backtest)
            return result

        folder = Path(tempfile.mkdtemp(prefix="episode-", dir=self._folder))
        cleanup = ExitStack()
        cleanup.callback(remove_folder, folder)
        # The edition's files go when nothing refers to it, and the shell has them mounted.
        cleanup.callback(lambda: edition)
        episode = Episode(
            task.name,
            briefing.prompt(task),
            Shell(folder, self._mounts, data, variables, self._shell_limits),
            grade,
            self._options.limits,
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
            logger.info("Exporting the development data for agents.")
            materials = Materials(self.db, self._folder)
            self._edition = _Edition(info, materials)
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
                episode.close()
            self._edition = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
