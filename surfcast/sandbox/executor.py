"""What every executor shares: jobs, results, and results that come back in job order."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice, repeat
from pathlib import Path
from typing import Literal, Self

from surfcast.contract import Limits
from surfcast.errors import GraderError, host_fault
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


class Outcome(StrEnum):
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
    """`stdout` and `stderr_tail` are the program's words. `detail` never is."""

    outcome: Outcome
    detail: str
    stdout: bytes = b""
    stderr_tail: str = ""
    tried_socket: bool = False
    seconds: float = 0.0


@dataclass(frozen=True)
class Settings:
    """How runs are started, on this machine or on a worker."""

    cold: bool
    require_isolation: bool
    libraries: tuple[str, ...]
    preload: tuple[str, ...]
    limits: Limits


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
                timeouts += result.outcome is Outcome.timeout
                yield result
        except (OSError, RuntimeError, MemoryError) as error:
            if fault := host_fault(error):
                raise fault from error
            raise
        finally:
            # Runs that got ahead of the last time-out are discarded, so parallelism cannot show.
            unwanted.set()
            wait([future for future in ahead if not future.cancel()])
        unrun = RunResult(Outcome.unrun, f"was not run, after {timeouts} time-outs")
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
