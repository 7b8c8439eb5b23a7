"""The executor for this machine."""

import logging
import os
import secrets
import shutil
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

from surfcast.contract import ALLOWED_LIBRARIES
from surfcast.errors import GraderError, HostError, InputError, NoIsolationError, host_fault
from surfcast.folders import private_folder, remove_folder
from surfcast.sandbox import access_times, host, jail
from surfcast.sandbox.child.messages import NEEDS_COLD_RUN, Order
from surfcast.sandbox.executor import (
    INPUT_DIR,
    Executor,
    Isolation,
    Job,
    Runner,
    RunOptions,
    RunResult,
)
from surfcast.sandbox.jailed_runs import RunJails
from surfcast.sandbox.policy import write_policy
from surfcast.sandbox.submission import Submission
from surfcast.sandbox.supervise import supervise
from surfcast.sandbox.template import WARMABLE, Template, mentioned_libraries
from surfcast.sandbox.turns import RunTurns

# Both are fixed, so that a grade repeats.
_HASH_SEED = 1
_VARIANT_HASH_SEED = 2
# A child that is forked ahead holds about 15 MB. This many cover a published task.
_MOST_SPARES = 72
_SPARES_MEMORY_SHARE = 1 / 8


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass
class _Program:
    folder: Path
    # Modules of the standard or allowed libraries that it replaces with its own.
    shadowed: list[str]
    # Whether each of its runs gets a fresh interpreter.
    is_cold: bool
    # The libraries that the templates of its runs have imported.
    preload: Sequence[str]


class LocalExecutor(Executor):
    """Forks each run from a template with its hash seed. A cold run then starts an interpreter."""

    def __init__(self, options: RunOptions, preload: Sequence[str]) -> None:
        if not hasattr(os, "fork"):
            raise InputError("Programs run only on Linux and macOS: on Windows, use WSL 2.")
        self._options = options
        self._turns = RunTurns()
        self._disk_was_short_at = 0.0
        self._preload = preload
        self._templates: dict[tuple[int, tuple[str, ...]], Template] = {}
        self._has_run_a_variant = False
        self._starting = threading.Lock()
        with ExitStack() as resources:
            self._workspace = resources.enter_context(private_folder())
            host.require_room(self._workspace, options.limits)
            self._policy = write_policy(self._workspace, options)
            resources.callback(self._close_templates)
            self._usual = self._template(_HASH_SEED, preload)
            self._jails = RunJails(self._workspace / "jails", self._policy)
            if options.require_isolation and self._missing:
                raise NoIsolationError(self._missing)
            super().__init__(options.limits, options.jobs or usable_cores(), resources.pop_all())

    @cached_property
    def _missing(self) -> str:
        """What this system lacks for confinement by the kernel; empty if nothing."""
        lacks = self._usual.lacks()
        if lacks["seccomp"]:
            return lacks["seccomp"]
        if lacks["landlock"] and self._missing_for_a_jail:
            return f"{lacks['landlock']}, and {self._missing_for_a_jail}"
        return ""

    @cached_property
    def _missing_for_a_jail(self) -> str:
        return jail.missing(self._workspace)

    @cached_property
    def is_jailed(self) -> bool:
        lacks = self._usual.lacks()
        if lacks["seccomp"] or not (lacks["landlock"] or lacks["view"]):
            return False
        return not self._missing_for_a_jail

    @property
    def missing_to_keep_runs_apart(self) -> str:
        if self._missing or self.is_jailed:
            return self._missing
        for_a_view = self._usual.lacks()["view"]
        return f"{for_a_view}, and {self._missing_for_a_jail}" if for_a_view else ""

    @property
    def isolation(self) -> Isolation:
        if self._missing:
            warn_of_audit_isolation(self._missing)
            return "audit"
        return "kernel"

    def expect(self, runs: int) -> None:
        budget_bytes = int(host.free_memory_bytes() * _SPARES_MEMORY_SHARE)
        if budget_bytes and not self._options.cold and not self._closed.is_set():
            self._usual.fork_ahead(min(runs, _MOST_SPARES), budget_bytes)

    def runner(self, submission: Submission) -> Runner:
        access_times.pin_folder(submission.folder)
        # A helper named like a module that the template has imported would be passed over.
        taken = {*sys.stdlib_module_names, *os.listdir(self._workspace / "libraries")}  # noqa: PTH208
        modules = [*submission.folder.glob("*.py"), *submission.folder.glob("*/__init__.py")]
        names = {path.relative_to(submission.folder).parts[0] for path in modules}
        shadowed = sorted({name.removesuffix(".py") for name in names} & taken)
        is_cold = self._options.cold or bool(shadowed)
        unwarmed = taken - {*self._preload, *ALLOWED_LIBRARIES}
        # Libraries such as scikit-learn take seconds to import and make a template slower to fork,
        # so only the programs that need them get a template that has them.
        needs_more = not is_cold and unwarmed & {*mentioned_libraries([submission.folder])}
        preload = WARMABLE if needs_more else self._preload
        return partial(self._run, _Program(submission.folder, shadowed, is_cold, preload))

    def _template_for(self, program: _Program, job: Job) -> Template:
        if not job.variant:
            return self._template(_HASH_SEED, program.preload)
        # A grade has one variant run. Warming a template for it pays only from the second grade.
        preload = program.preload if self._has_run_a_variant else ()
        self._has_run_a_variant = True
        return self._template(_VARIANT_HASH_SEED, preload)

    def _template(self, hash_seed: int, preload: Sequence[str]) -> Template:
        kind = (hash_seed, tuple(preload))
        with self._starting:
            if kind not in self._templates:
                self._templates[kind] = Template(self._policy, hash_seed, preload)
            return self._templates[kind]

    def _close_templates(self) -> None:
        """By now every run has ended, so none can start another template."""
        for template in self._templates.values():
            template.close()

    def _run(self, program: _Program, job: Job, abandoned: Callable[[], bool]) -> RunResult:
        """A run that a shortage may have spoiled is made again, with the host to itself."""
        attempt = partial(self._attempt, program, job, abandoned)
        tried_socket = False
        started_at = time.monotonic()
        try:
            with self._turns.together(abandoned), suppress(OSError):
                if not host.is_short_of_disk(self._workspace, self.limits):
                    result = attempt()
                    was_short = self._disk_was_short_at >= started_at
                    if not host.may_have_spoiled(result, self._workspace, self.limits, was_short):
                        return result
                    tried_socket = result.tried_socket
            with self._turns.alone(abandoned):
                result = self._on_a_sound_host(attempt)
        except OSError as error:
            fault = host_fault(error, self._workspace.parent)
            raise fault or GraderError(f"The sandbox could not start a run: {error}") from error
        return replace(result, tried_socket=tried_socket or result.tried_socket)

    def _on_a_sound_host(self, attempt: Callable[[], RunResult]) -> RunResult:
        """Run between two checks of the host. No run exists then, so none can stage a shortage."""
        self._usual.dismiss_spares()
        host.require_room(self._workspace, self.limits)
        kills_before = host.kills_for_memory()
        result = attempt()
        if host.was_killed(result) and host.kills_for_memory() > kills_before:
            raise HostError(
                "This machine ran out of memory, and killed a run that was within its limit. "
                "Free some, or raise the container's limit."
            )
        host.require_room(self._workspace, self.limits)
        return result

    def _attempt(self, program: _Program, job: Job, abandoned: Callable[[], bool]) -> RunResult:
        """Run the program warm, unless it has shown that only a cold run can judge it."""
        if not program.is_cold:
            result = self._start(program, job, abandoned, is_cold=False)
            if result.detail != f"exited {NEEDS_COLD_RUN}":
                return result
            program.is_cold = True
        return self._start(program, job, abandoned, is_cold=True)

    def _start(
        self, program: _Program, job: Job, abandoned: Callable[[], bool], *, is_cold: bool
    ) -> RunResult:
        folder = program.folder
        with ExitStack() as cleanup:
            if job.variant:
                folder = shutil.copytree(folder, self._new_folder(cleanup) / "program")
            input_dir = job.input_dir.resolve()
            access_times.pin_folder(input_dir)
            if self.is_jailed:
                jailed = self._jails.jailed(folder, input_dir)
                own_jail, folder, input_dir, scratch = cleanup.enter_context(jailed)
            else:
                own_jail, scratch = None, self._new_folder(cleanup)
            order = Order(
                arguments=[text.replace(INPUT_DIR, str(input_dir)) for text in job.arguments],
                folder=str(folder),
                input_dir=str(input_dir),
                scratch=str(scratch),
                shadowed=program.shadowed,
                cold=is_cold,
                kernel=self.isolation == "kernel",
                jail=own_jail,
            )
            result = supervise(self._template_for(program, job), order, self.limits, abandoned)
            # Removing this run's files ends a shortage that the runs beside it may have met.
            if host.is_short_of_disk(self._workspace, self.limits):
                self._disk_was_short_at = time.monotonic()
            return result

    def _new_folder(self, cleanup: ExitStack) -> Path:
        # Any run can stat a path that it knows, so the name must not be guessable.
        folder = self._workspace / secrets.token_hex(12)
        folder.mkdir(mode=0o700)
        cleanup.callback(remove_folder, folder)
        return folder


@cache
def warn_of_audit_isolation(missing: str) -> None:
    """Warn once for each reason."""
    logging.getLogger("surfcast").warning(
        "Only an audit hook confines programs here, because %s. "
        "Their grades are ranked apart from those that the kernel confined.",
        missing,
    )
