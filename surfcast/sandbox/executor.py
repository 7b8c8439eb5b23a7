"""What every executor shares: jobs, results that come back in job order, and the options."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import islice, repeat
from pathlib import Path
from typing import Literal, Self

from surfcast.contract import Limits, isolation_is_required
from surfcast.errors import GraderError, InputError, NoIsolationError, host_fault
from surfcast.sandbox.submission import Submission

# Stands for the input folder's path in a job's arguments.
INPUT_DIR = "{input_dir}"

# How many runs, for each slot, may be queued or finished ahead of the reader.
_RUNS_AHEAD = 16

Isolation = Literal["kernel", "audit"]


@dataclass(frozen=True)
class Job:
    """One run. A variant has another hash seed, and its submission is in another folder."""

    arguments: tuple[str, ...]
    input_dir: Path
    variant: bool = False


class RunEnding(StrEnum):
    """How a run ended."""

    ok = "ok"
    exit = "exit"
    crash = "crash"
    timeout = "timeout"
    memory = "memory"
    output = "output"
    scratch = "scratch"
    unrun = "unrun"


@dataclass(frozen=True)
class RunResult:
    """What came of a run. The program wrote `stdout` and `stderr_tail`, but never `detail`."""

    outcome: RunEnding
    detail: str
    stdout: bytes = b""
    stderr_tail: str = ""
    tried_socket: bool = False
    seconds: float = 0.0


class AbandonedError(GraderError):
    """A run was stopped because nobody waits for its result any more."""

    def __init__(self, message: str = "The executor was closed during a run.") -> None:
        super().__init__(message)


# Runs one job to its end. It gives up with AbandonedError once its second argument returns true.
Runner = Callable[[Job, Callable[[], bool]], RunResult]


class Executor(ABC):
    """Runs jobs for any number of submissions and threads, at most `jobs` at a time in all."""

    def __init__(self, limits: Limits, jobs: int, resources: ExitStack) -> None:
        self.limits = limits
        self.jobs = jobs
        self._resources = resources
        self._closed = threading.Event()
        self._slots = ThreadPoolExecutor(jobs, thread_name_prefix="surfcast-run")

    @property
    @abstractmethod
    def isolation(self) -> Isolation:
        """`kernel` if the kernel confines the runs, `audit` if only Python's audit hook does."""

    @property
    def is_jailed(self) -> bool:
        """Whether its runs are on this machine and in jails."""
        return False

    @property
    def missing_to_keep_runs_apart(self) -> str:
        """Why a run can leave a mark that another could read, or nothing if it cannot."""
        return ""

    @abstractmethod
    def runner(self, submission: Submission) -> Runner:
        """A function that runs this submission's jobs, from any thread."""

    def expect(self, runs: int) -> None:  # noqa: B027 (an executor need not get ready)
        """Say that this many runs are likely to come, so that idle time can go to them."""

    def run(self, submission: Submission, jobs: Sequence[Job]) -> Generator[RunResult, None, None]:
        """One result for each job, in job order. Closing the iterator stops the runs."""
        timeouts = finished = 0
        unwanted = threading.Event()
        ahead: deque[Future[RunResult]] = deque()
        waiting = iter(jobs)
        runner = self.runner(submission)

        def abandoned() -> bool:
            return unwanted.is_set() or self._closed.is_set()

        def attempt(job: Job) -> RunResult:
            if abandoned():
                raise AbandonedError
            return runner(job, abandoned)

        try:
            while finished < len(jobs) and timeouts < self.limits.timeouts:
                if self._closed.is_set():
                    raise AbandonedError
                for job in islice(waiting, _RUNS_AHEAD * self.jobs - len(ahead)):
                    ahead.append(self._slots.submit(attempt, job))
                result = ahead[0].result()
                ahead.popleft()
                finished += 1
                if result.outcome is RunEnding.timeout:
                    timeouts += 1
                yield result
        except (OSError, RuntimeError, MemoryError) as error:
            if fault := host_fault(error):
                raise fault from error
            raise
        finally:
            # Runs that got ahead of the last time-out are discarded, so parallelism cannot show.
            unwanted.set()
            wait([future for future in ahead if not future.cancel()])
        unrun = RunResult(RunEnding.unrun, f"was not run, after {timeouts} time-outs")
        yield from repeat(unrun, len(jobs) - finished)

    def close(self) -> None:
        """Stop every run, and remove every process and folder."""
        self._closed.set()
        with self._resources:
            self._slots.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """How programs are run. With the default limits and libraries, none of it moves a reward."""

    executor: Literal["local", "ray"] = "local"
    # A fresh interpreter for each run, in place of a fork of a warm one.
    cold: bool = False
    # Runs at a time. The default is one per core.
    jobs: int | None = None
    # Whether to refuse a program where the kernel cannot confine it. Built-in programs run anyway.
    require_isolation: bool = field(default_factory=isolation_is_required)
    # Libraries that programs may import, beyond the contract's.
    libraries: Sequence[str] = ()
    limits: Limits = field(default_factory=Limits)

    def open(self, warm_for: Sequence[Submission] = ()) -> Executor:
        """Start an executor, which warms up in the background. Use it in a `with` block.

        With `warm_for`, only the libraries that those submissions mention are imported ahead.
        Others still work, more slowly.
        """
        from surfcast.sandbox.template import mentioned_libraries

        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"Cannot run {self.jobs} jobs at a time: give 1 or more.")
        folders = [submission.folder for submission in warm_for]
        preload = () if self.cold else mentioned_libraries(folders)
        if self.executor == "local":
            from surfcast.sandbox.local import LocalExecutor

            return LocalExecutor(self, preload)
        if self.executor == "ray":
            from surfcast.sandbox.cluster import RayExecutor

            return RayExecutor(self, preload)
        raise InputError(f"There is no executor named {self.executor!r}: choose local or ray.")

    def open_for_episodes(self) -> Executor:
        """Start an executor for agents' programs, which are confined whatever the options say."""
        try:
            executor = replace(self, require_isolation=True).open()
        except NoIsolationError as error:
            raise InputError(
                f"An agent's program could read the truth here, because {error.missing}. "
                "`surfcast doctor` says what to change."
            ) from error
        if missing := executor.missing_to_keep_runs_apart:
            executor.close()
            raise InputError(
                "An agent's program could pass the truth from one run to another here, "
                f"because {missing}. `surfcast doctor` says what to change."
            )
        return executor
