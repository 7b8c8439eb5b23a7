"""The executor for a Ray cluster. Workers get folders by value, and nothing but those folders."""

import queue
import secrets
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from surfcast.errors import GraderError, SurfCastError
from surfcast.folders import private_folder, remove_folder
from surfcast.sandbox.executor import (
    AbandonedError,
    Executor,
    Isolation,
    Job,
    Runner,
    RunOptions,
    RunResult,
)
from surfcast.sandbox.local import LocalExecutor, usable_cores, warn_of_audit_isolation
from surfcast.sandbox.ray_connection import connected
from surfcast.sandbox.submission import Submission

_START_SECONDS = 300
_RETRIES = 3

# A folder's content by relative path. None stands for a subfolder.
Packed = dict[str, bytes | None]


def _pack(folder: Path) -> Packed:
    return {
        str(path.relative_to(folder)): None if path.is_dir() else path.read_bytes()
        for path in sorted(folder.rglob("*"))
    }


def _unpack(packed: Packed, folder: Path) -> Path:
    folder.mkdir()
    for name, content in packed.items():
        if content is None:
            (folder / name).mkdir()
        else:
            (folder / name).write_bytes(content)
    return folder


class _Confinement(NamedTuple):
    """What a worker's own executor says of its machine."""

    isolation: Isolation
    missing_to_keep_runs_apart: str

    @property
    def weakness(self) -> tuple[bool, bool]:
        return self.isolation == "audit", bool(self.missing_to_keep_runs_apart)


class RayWorker:
    """A Ray actor: one core, and a local executor that stays warm."""

    def __init__(self, options: RunOptions, preload: Sequence[str]) -> None:
        self._options = replace(options, jobs=1)
        self._preload = preload
        self._resources = ExitStack()
        self._folder = self._resources.enter_context(private_folder())
        self._abandoned: set[str] = set()
        # The reference to the submission that is unpacked here, and the function that runs it.
        self._unpacked: Any = None
        self._runner: Runner | None = None

    @cached_property
    def _executor(self) -> LocalExecutor:
        return self._resources.enter_context(LocalExecutor(self._options, self._preload))

    def confinement(self) -> _Confinement:
        return _Confinement(self._executor.isolation, self._executor.missing_to_keep_runs_apart)

    def run(
        self, run_id: str, submission: list[Any], job: Job, inputs: Packed, promised: _Confinement
    ) -> RunResult:
        """The submission is a reference, in a list so that it is fetched only when it is new."""
        import ray

        # Ray may have restarted this worker on another machine.
        if self.confinement().weakness > promised.weakness:
            raise GraderError(
                "Ray moved a worker to a machine that confines runs less well than the others. "
                "Run `surfcast doctor` on each machine of the cluster."
            )
        [reference] = submission
        if self._runner is None or self._unpacked != reference:
            self._runner = None
            remove_folder(self._folder / "submission")
            folder = _unpack(ray.get(reference), self._folder / "submission")
            self._runner = self._executor.runner(Submission(folder, sha256="", name=""))
            self._unpacked = reference
        with TemporaryDirectory(dir=self._folder) as parent:
            job = replace(job, input_dir=_unpack(inputs, Path(parent, job.input_dir)))
            return self._runner(job, lambda: run_id in self._abandoned)

    def abandon(self, run_id: str) -> None:
        self._abandoned = {run_id}

    def close(self) -> None:
        self._resources.close()


class RayExecutor(Executor):
    """Spreads runs over workers. A run whose worker dies is repeated on its replacement."""

    def __init__(self, options: RunOptions, preload: Sequence[str]) -> None:
        with ExitStack() as resources:
            ray = resources.enter_context(connected(options.jobs or usable_cores()))
            self._ray = ray
            free_cores = max(1, int(ray.available_resources().get("CPU", 0)))
            jobs = min(options.jobs or free_cores, free_cores)
            # The second thread is for `abandon`.
            actor = ray.remote(
                num_cpus=1, max_concurrency=2, max_restarts=-1, max_task_retries=_RETRIES
            )(RayWorker)
            self._workers = [actor.remote(options, preload) for _ in range(jobs)]
            resources.callback(self._dismiss_workers)
            self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
            for worker in self._workers:
                self._idle.put(worker)
            # A worker that lacks the isolation or a library says so now, before any run.
            found = self._get([worker.confinement.remote() for worker in self._workers])
            self._weakest: _Confinement = max(found, key=lambda each: each.weakness)
            super().__init__(options.limits, jobs, resources.pop_all())

    @property
    def isolation(self) -> Isolation:
        if self._weakest.isolation == "audit":
            warn_of_audit_isolation(self.missing_to_keep_runs_apart)
        return self._weakest.isolation

    @property
    def missing_to_keep_runs_apart(self) -> str:
        missing = self._weakest.missing_to_keep_runs_apart
        return f"on a Ray worker {missing}" if missing else ""

    def runner(self, submission: Submission) -> Runner:
        return partial(self._run, self._ray.put(_pack(submission.folder)))

    def _run(self, submission: Any, job: Job, abandoned: Callable[[], bool]) -> RunResult:
        run_id = secrets.token_hex(8)
        try:
            inputs = _pack(job.input_dir.resolve(strict=True))
        except OSError as error:
            raise GraderError(f"Cannot read an input folder: {error}") from error
        job = replace(job, input_dir=Path(job.input_dir.resolve().name))
        worker = self._idle.get()
        try:
            pending = worker.run.remote(run_id, [submission], job, inputs, self._weakest)
            while not self._ray.wait([pending], timeout=0.1)[0]:
                if abandoned():
                    worker.abandon.remote(run_id)
                    self._ray.wait([pending], timeout=_START_SECONDS)
                    raise AbandonedError
            result: RunResult = self._get(pending)
            return result
        finally:
            self._idle.put(worker)

    def _get(self, references: Any) -> Any:
        try:
            return self._ray.get(references, timeout=_START_SECONDS)
        except self._ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None)
            if isinstance(cause, SurfCastError):
                raise cause from None
            last_line = str(error).strip().rpartition("\n")[2]
            raise GraderError(f"A Ray worker failed, so there is no grade: {last_line}") from error

    def _dismiss_workers(self) -> None:
        with suppress(self._ray.exceptions.RayError):
            self._ray.get([worker.close.remote() for worker in self._workers], timeout=10)
        for worker in self._workers:
            self._ray.kill(worker)
