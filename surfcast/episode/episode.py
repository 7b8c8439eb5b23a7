"""One agent's attempt at one task."""

import errno
import json
import logging
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any, Self

from surfcast.contract import ENTRY_POINT, Limits
from surfcast.episode import tools
from surfcast.episode.outcome import NOT_SUBMITTED, Outcome, ToolResult
from surfcast.episode.shell import WORKSPACE, Finished, Shell
from surfcast.errors import GraderError, InputError
from surfcast.grading.results import Grade
from surfcast.sandbox import Submission, snapshot

_FILE_TOOLS = (resources.files("surfcast.episode") / "file_tools.py").read_text(encoding="utf-8")

logger = logging.getLogger("surfcast")


@contextmanager
def withholding_causes(action: str) -> Iterator[None]:
    """Log a fault, and raise one that an agent may read. The cause can name the draw or a path."""
    try:
        yield
    except Exception as error:
        logger.error("Could not %s: %s: %s", action, type(error).__name__, error)
        raise GraderError(
            f"SurfCast could not {action}, so there is no reward. Its log has the cause."
        ) from None


def _reply(finished: Finished, footer: str | None = None) -> ToolResult:
    ending = f"(stopped: {finished.stopped})" if finished.stopped else footer
    text = "\n".join(filter(None, [finished.output.removesuffix("\n"), ending]))
    return ToolResult(text, is_error=bool(finished.stopped or finished.exit_code))


class Episode:
    """A prompt, tools and one submission. `SurfEnvironment.start` makes one; close it after use.

    Calls from several threads take turns. An agent's mistake comes back as a `ToolResult`. Only a
    fault of SurfCast's raises, as a `GraderError`, and it leaves the episode open.
    """

    tools = tools.TOOLS

    def __init__(
        self,
        task: str,
        prompt: str,
        shell: Shell,
        grade: Callable[[Submission], Grade],
        limits: Limits,
        label: str,
        keep: Path | None,
        cleanup: ExitStack,
    ) -> None:
        self.task = task
        self.prompt = prompt
        self.outcome = NOT_SUBMITTED
        self.finished = False
        self._shell = shell
        self._grade = grade
        self._limits = limits
        self._label = label
        self._keep = keep
        self._cleanup = cleanup
        self._turn = threading.Lock()

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> ToolResult:
        """Run a tool. The arguments may be a mapping, or JSON as the model wrote it."""
        try:
            parsed = tools.parse_call(name, arguments)
        except InputError as error:
            return ToolResult(str(error), is_error=True)
        with self._turn, withholding_causes(f"finish the call to {name}"):
            if self.finished:
                return ToolResult("The episode has ended.", is_error=True)
            return self._run(name, parsed)

    def _run(self, name: str, arguments: Any) -> ToolResult:
        if name == "submit":
            self.outcome, self.finished = self._submit(), True
            return ToolResult(self.outcome.summary(), outcome=self.outcome)
        if name == "todo_write":
            lines = [f"[{it.status}] [{it.priority}] {it.content}" for it in arguments.todos]
            return ToolResult("\n".join(lines)[: self._shell.limits.shown_bytes] or "No to-dos.")
        if name == "bash":
            limits = self._shell.limits
            seconds = min(arguments.timeout or limits.default_seconds, limits.max_seconds)
            finished = self._shell.bash(arguments.command, seconds)
            return _reply(finished, f"(exit {finished.exit_code})")
        request = json.dumps([name, arguments.model_dump()])
        return _reply(self._shell.python(_FILE_TOOLS, request.encode()))

    def _submit(self) -> Outcome:
        """No command is running, and none leaves a process behind, so the workspace is still."""
        workspace = self._shell.workspace
        workspace.chmod(0o700)
        if not os.path.lexists(workspace / ENTRY_POINT):
            return Outcome(refusal=f"There is no {WORKSPACE / ENTRY_POINT}.")
        with ExitStack() as stack:
            try:
                submission = stack.enter_context(snapshot(workspace, self._limits))
            except InputError as error:
                # An agent can make a file unreadable, but cannot use up the grader's descriptors.
                if isinstance(error.__cause__, OSError) and error.__cause__.errno != errno.EACCES:
                    raise
                return Outcome(refusal=str(error).replace(str(workspace), str(WORKSPACE)))
            if self._keep:
                shutil.copytree(submission.folder, self._keep, dirs_exist_ok=True)
            return Outcome.of(self._grade(replace(submission, name=self._label)))

    def close(self) -> None:
        """Stop any command and remove the workspace. A grade that has begun is finished first."""
        self._shell.stop()
        with self._turn:
            self.finished = True
            self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
