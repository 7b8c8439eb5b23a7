"""One agent's attempt at one task."""

import errno
import json
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any, Self

from surfcast.contract import ENTRY_POINT, Limits
from surfcast.episode import tools
from surfcast.episode.events import End, Exchange, Note, Reason, ending_of_block
from surfcast.episode.journal import EpisodeJournal
from surfcast.episode.outcome import NOT_SUBMITTED, Outcome, ToolResult
from surfcast.episode.shell import Finished, Shell
from surfcast.episode.walls import WORKSPACE
from surfcast.errors import GraderError, InputError
from surfcast.grading.results import Grade
from surfcast.sandbox import Submission, snapshot

_FILE_TOOLS = (resources.files("surfcast.episode") / "file_tools.py").read_text(encoding="utf-8")
_UNNAMED = "episode"

logger = logging.getLogger("surfcast")


@contextmanager
def withholding_causes(action: str) -> Iterator[None]:
    """Log a fault, and raise one that an agent may read. The cause can name the draw or a path."""
    try:
        yield
    except Exception as error:
        logger.error("Could not %s: %s: %s", action, type(error).__name__, error)
        raise GraderError(
            f"SurfCast could not {action}, so there is no reward. The cause is in the log of the "
            "process that runs the environment."
        ) from None


def _reply(finished: Finished, footer: str | None = None) -> ToolResult:
    ending = f"(stopped: {finished.stopped})" if finished.stopped else footer
    text = "\n".join(filter(None, [finished.output.removesuffix("\n"), ending]))
    return ToolResult(text, is_error=bool(finished.stopped or finished.exit_code))


def program_in(
    workspace: Path, limits: Limits, first_withheld_year: int, stack: ExitStack
) -> Submission | str:
    """A copy of an agent's workspace that lasts as long as `stack`, or why it is not a program."""
    if not os.path.lexists(workspace / ENTRY_POINT):
        return f"There is no {WORKSPACE / ENTRY_POINT}."
    try:
        return stack.enter_context(snapshot(workspace, limits, lambda: first_withheld_year))
    except InputError as error:
        # An agent can make a file unreadable, but cannot use up the grader's descriptors.
        if isinstance(error.__cause__, OSError) and error.__cause__.errno != errno.EACCES:
            raise
        return str(error).replace(str(workspace), str(WORKSPACE))


@dataclass(frozen=True)
class Judge:
    """What an episode asks of its environment's grader."""

    limits: Limits
    # Grades and records a program. Its callback adds the episode's rows to the grade's record.
    grade: Callable[[Submission, Callable[[Path, Grade], None]], Grade]
    # Records an episode that has no grade. Its callback writes the episode's rows.
    record_alone: Callable[[str, Callable[[Path], None]], None]
    # Tries a program on the development years, and gives its scorecard.
    practise: Callable[[Submission], str]
    # A program may bring tables of data with it, but none that reach this year.
    first_withheld_year: int
    # Whether the workspace is graded when the model ends an episode without submitting.
    grades_unsubmitted: bool = False


class Episode:
    """A prompt, tools and one submission. `SurfEnvironment.start` makes one; close it after use.

    Calls from several threads take turns. An agent's mistake comes back as a `ToolResult`. Only a
    fault of SurfCast's raises, as a `GraderError`, and it leaves the episode open. It is recorded
    when it submits, or else when it is closed.
    """

    def __init__(
        self,
        *,
        prompt: str,
        shell: Shell,
        judge: Judge,
        journal: EpisodeJournal,
        label: str | None,
        keep: Path | None,
        cleanup: ExitStack,
    ) -> None:
        self.task: str = journal.facts["task"]
        self.prompt = prompt
        self.episode_id = journal.episode_id
        self.outcome = NOT_SUBMITTED
        self.finished = False
        # How it ended, once it has. An episode that was closed with no reason has none.
        self.end: End | None = None
        self._practice_left: int = journal.facts["practice"]
        self.tools = tools.offered(self._practice_left)
        self._shell = shell
        self._judge = judge
        self._journal = journal
        self._label = label
        self._keep = keep
        self._cleanup = cleanup
        # Set while the last call is one that SurfCast itself failed to finish.
        self._fault: End | None = None
        # Closing kills the running command, so what the agent does after that must not count.
        self._is_closing = False
        self._lock = threading.Lock()

    @property
    def _model(self) -> str:
        return self._journal.facts["model"] or self._label or _UNNAMED

    def note(self, event: Note, secret: str | None = None) -> None:
        """Tell the record what only a driver knows: a model's `Turn`, or how it came to an `End`.

        `secret` is kept out of the record.
        """
        with self._lock:
            if not self._is_closing:
                self._journal.note(event, secret)

    def note_sampling(self, sampling: Mapping[str, Any]) -> None:
        """Tell the record the model's sampling settings, if they were not known at the start."""
        with self._lock:
            self._journal.note_sampling(sampling)

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> ToolResult:
        """Run a tool. The arguments may be a mapping, or JSON as the model wrote it."""
        began = time.monotonic()

        def exchange(result: ToolResult) -> Exchange:
            return Exchange(
                name=name,
                arguments=tools.as_written(arguments),
                text=result.text,
                is_error=result.is_error,
                seconds=round(time.monotonic() - began, 3),
            )

        try:
            parsed = tools.parse_call(name, arguments, self.tools)
        except InputError as error:
            result = ToolResult(str(error), is_error=True)
            self.note(exchange(result))
            return result
        with self._lock, withholding_causes(f"finish the call to {name}"):
            if self.finished or self._is_closing:
                return ToolResult("The episode has ended.", is_error=True)
            # This is cleared when the call returns, so it stays only if the call raises.
            self._fault = End(reason="error", error=f"SurfCast could not finish a call to {name}.")
            if name == "submit":
                self._grade_and_end(End(reason="submitted"), exchange)
                return ToolResult(self.outcome.summary(), outcome=self.outcome)
            result = self._run(name, parsed)
            self._journal.note(exchange(result))
            self._fault = None
            return result

    def _run(self, name: str, arguments: Any) -> ToolResult:
        if name == "backtest":
            return self._practise()
        if name == "todo_write":
            lines = [
                f"[{todo.status}] [{todo.priority}] {todo.content}" for todo in arguments.todos
            ]
            return ToolResult("\n".join(lines)[: self._shell.limits.shown_bytes] or "No to-dos.")
        if name == "bash":
            limits = self._shell.limits
            seconds = min(arguments.timeout or limits.default_seconds, limits.max_seconds)
            finished = self._shell.bash(arguments.command, seconds)
            return _reply(finished, f"(exit {finished.exit_code})")
        request = json.dumps([name, arguments.model_dump()])
        return _reply(self._shell.python(_FILE_TOOLS, request.encode()))

    def _snapshot(self, stack: ExitStack) -> Submission | str:
        """A copy of the workspace, or the reason why it is not a program."""
        workspace = self._shell.workspace
        workspace.chmod(0o700)
        judge = self._judge
        submission = program_in(workspace, judge.limits, judge.first_withheld_year, stack)
        if isinstance(submission, str):
            return submission
        return replace(submission, name=self._label or self._model)

    def _practise(self) -> ToolResult:
        if not self._practice_left:
            return ToolResult("You have used every backtest. `submit` still works.", is_error=True)
        with ExitStack() as stack:
            submission = self._snapshot(stack)
            if isinstance(submission, str):
                return ToolResult(f"{submission} No backtest was used.", is_error=True)
            scorecard = self._judge.practise(submission)[: self._shell.limits.shown_bytes]
        self._practice_left -= 1
        return ToolResult(f"{scorecard}\nBacktests left: {self._practice_left}.")

    def _grade_and_end(
        self, end: End, last_call: Callable[[ToolResult], Exchange] | None = None
    ) -> None:
        """Grade the workspace, and record the episode with it. `last_call` is that of `submit`."""

        def with_outcome(outcome: Outcome) -> End:
            return end.model_copy(update={"outcome": outcome})

        def write(record: Path, outcome: Outcome, program: Submission | None = None) -> None:
            exchange = last_call(ToolResult(outcome.summary())) if last_call else None
            self._journal.write(record, with_outcome(outcome), self._model, exchange, program)

        with ExitStack() as stack:
            submission = self._snapshot(stack)
            if isinstance(submission, str):
                outcome = Outcome(refusal=submission)
                self._judge.record_alone(self.episode_id, lambda record: write(record, outcome))
            else:
                if self._keep:
                    shutil.copytree(submission.folder, self._keep, dirs_exist_ok=True)
                grade = self._judge.grade(
                    submission, lambda record, grade: write(record, Outcome.of(grade), submission)
                )
                outcome = Outcome.of(grade)
        self.outcome = outcome
        self.end = with_outcome(outcome)
        self.finished = True

    def _grade_unsubmitted(self, end: End) -> None:
        if self._judge.grades_unsubmitted and end.is_models_fault and not self._fault:
            with withholding_causes("grade the workspace"):
                self._fault = End(reason="error", error="SurfCast could not grade the workspace.")
                self._grade_and_end(end)

    def settle(self, end: End) -> Outcome | None:
        """What the episode earns if it ends in this way, with nothing submitted.

        With `grade_unsubmitted`, an ending that is the model's doing has the workspace graded and
        the episode recorded now. Otherwise `close` would do that.
        """
        claimed = end.model_copy(update={"outcome": None})
        with self._lock:
            if not (self.finished or self._is_closing):
                self._grade_unsubmitted(claimed)
            return (self.end or claimed).earned

    def close(self, reason: Reason | None = "unsubmitted", error: str | None = None) -> None:
        """Stop any command and remove the workspace. A grade that has begun is finished first.

        If it has not submitted, and no `End` was noted, it is recorded with this `reason`. With a
        reason of None, it then leaves no record.
        """
        self._is_closing = True
        self._shell.stop()
        with self._lock, self._cleanup:
            if not self.finished and (end := self._ending(reason, error)):
                with suppress(GraderError):
                    self._grade_unsubmitted(end)
            if self.finished:
                return
            self.finished = True
            self.end = end = self._ending(reason, error)
            if end and end.is_recorded:
                with suppress(GraderError), withholding_causes(f"record {self.episode_id}"):
                    self._judge.record_alone(
                        self.episode_id,
                        lambda record: self._journal.write(record, end, self._model),
                    )

    def _ending(self, reason: Reason | None, error: str | None) -> End | None:
        """How an episode ends that is closed with nothing submitted."""
        noted = self._journal.ending
        if noted:
            # If SurfCast failed the model's last call, the model is not charged for the ending.
            return self._fault if self._fault and noted.earned else noted
        if reason is None:
            return None
        return self._fault or End(reason=reason, error=error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object = None, raised: object = None, *_: object) -> None:
        end = ending_of_block(raised)
        self.close(end.reason, end.error)
