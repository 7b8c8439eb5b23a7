"""Running our own programs inside this process, in a third of the sandbox's time.

Nothing confines or limits them, so this is never for anyone else's code. The runs, probes and rules
are a grade's, and so is the reward of any program that keeps no state between runs.
"""

import io
import runpy
import sys
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path

from surfcast.sandbox import Executor, Job, RunOptions, RunResult, Submission
from surfcast.sandbox.executor import INPUT_DIR, Isolation, RunEnding, Runner


def _run(folder: Path, job: Job) -> RunResult:
    arguments = [str(job.input_dir) if word == INPUT_DIR else word for word in job.arguments]
    own_arguments, printed = sys.argv, io.StringIO()
    sys.argv = ["forecast.py", *arguments]
    sys.path.insert(0, str(folder))
    try:
        with redirect_stdout(printed), redirect_stderr(io.StringIO()):
            runpy.run_path(str(folder / "forecast.py"), run_name="__main__")
    except SystemExit as stop:
        return RunResult(RunEnding.exit, f"exited with {stop.code}")
    except Exception as error:
        return RunResult(RunEnding.exit, f"raised {error!r}")
    finally:
        sys.argv = own_arguments
        sys.path.remove(str(folder))
    return RunResult(RunEnding.ok, "", printed.getvalue().encode())


class _InProcessExecutor(Executor):
    @property
    def isolation(self) -> Isolation:
        return "audit"

    def runner(self, submission: Submission) -> Runner:
        # Every built-in, and every program made from one, has a package of this name.
        for name in [name for name in sys.modules if name.partition(".")[0] == "forecaster"]:
            del sys.modules[name]
        return lambda job, _: _run(submission.folder, job)


class InProcess(RunOptions):
    """Options for `grade`, with which one program at a time is run in this process."""

    def open(self, warm_for: Sequence[Submission] = ()) -> Executor:
        return _InProcessExecutor(self.limits, 1, ExitStack())
