"""The executor for this machine."""

import logging
import os
import secrets
import shutil
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path

from surfcast.errors import GraderError, InputError
from surfcast.sandbox.child.messages import Order
from surfcast.sandbox.executor import (
    INPUT_DIR,
    Executor,
    Isolation,
    Job,
    Runner,
    RunResult,
    Settings,
)
from surfcast.sandbox.folders import freeze_access_times, private_folder, remove_folder
from surfcast.sandbox.submission import Submission
from surfcast.sandbox.supervise import supervise
from surfcast.sandbox.template import Template, write_policy

# Both are fixed, so that a grade repeats.
_HASH_SEED = 1
_VARIANT_HASH_SEED = 2


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class LocalExecutor(Executor):
    """Keeps a template for each hash seed. A cold run's child starts a new interpreter."""

    def __init__(self, settings: Settings, jobs: int | None) -> None:
        if not hasattr(os, "fork"):
            raise InputError("Programs run only on Linux and macOS: on Windows, use WSL 2.")
        self._settings = settings
        with ExitStack() as resources:
            self._workspace = resources.enter_context(private_folder())
            policy = write_policy(self._workspace, settings)
            self._usual, self._variant = (
                resources.enter_context(closing(Template(policy, seed, settings.preload)))
                for seed in (_HASH_SEED, _VARIANT_HASH_SEED)
            )
            if settings.require_isolation and (missing := self._usual.missing_isolation()):
                raise InputError(
                    f"Kernel isolation is required, but {missing}: "
                    "use Linux 5.13 or later with Landlock and seccomp, or drop the requirement."
                )
            super().__init__(settings.limits, jobs or usable_cores(), resources.pop_all())

    @property
    def isolation(self) -> Isolation:
        if missing := self._usual.missing_isolation():
            warn_of_audit_isolation(missing)
            return "audit"
        return "kernel"

    def runner(self, submission: Submission) -> Runner:
        freeze_access_times(submission.folder)
        # A helper named like a module that the template has imported would be passed over.
        taken = {*sys.stdlib_module_names, *os.listdir(self._workspace / "libraries")}  # noqa: PTH208
        modules = [*submission.folder.glob("*.py"), *submission.folder.glob("*/__init__.py")]
        names = {path.relative_to(submission.folder).parts[0] for path in modules}
        shadowed = sorted({name.removesuffix(".py") for name in names} & taken)
        return partial(self._run, submission.folder, shadowed)

    def _run(
        self, folder: Path, shadowed: list[str], job: Job, abandoned: Callable[[], bool]
    ) -> RunResult:
        try:
            with ExitStack() as cleanup:
                scratch = self._new_folder(cleanup)
                if job.variant:
                    folder = shutil.copytree(folder, self._new_folder(cleanup) / "program")
                input_dir = job.input_dir.resolve()
                freeze_access_times(input_dir)
                order = Order(
                    arguments=[text.replace(INPUT_DIR, str(input_dir)) for text in job.arguments],
                    folder=str(folder),
                    input_dir=str(input_dir),
                    scratch=str(scratch),
                    shadowed=shadowed,
                    cold=self._settings.cold or bool(shadowed),
                    kernel=self.isolation == "kernel",
                )
                template = self._variant if job.variant else self._usual
                return supervise(template, order, self.limits, abandoned)
        except OSError as error:
            raise GraderError(f"The sandbox could not start a run: {error}") from error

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
        "Only an audit hook confines programs here, because %s. Grade only programs you trust.",
        missing,
    )
