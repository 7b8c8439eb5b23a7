"""The one agent loop: every driver plays a model through an episode with it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol, TypeVar, runtime_checkable

from surfcast.contract import format_time
from surfcast.episode import Outcome
from surfcast.episode.events import End, Event, Reminder, Result, Start, ToolCall, Turn
from surfcast.episode.prompting import MAX_IDLE_TURNS, stating_turn_limit
from surfcast.errors import InputError
from surfcast.rollout.chat import Chat, CompletionsChat, NoMoreRepliesError, ToolEpisode
from surfcast.rollout.defaults import MAX_TURNS
from surfcast.rollout.failures import ContextLimitError, ModelError, SetupError, blame
from surfcast.rollout.models import Call, Model, Reply
from surfcast.rollout.trajectory import write_event

_REMINDER = "Carry on with the tools, and call `submit` when your program is ready."
# The model is warned with this many turns left, and at each turn after.
_WARNING_TURNS = 5

_T = TypeVar("_T")


@runtime_checkable
class SingleReplyEpisode(Protocol):
    """An episode with no tools, in which the model's first reply is what it submits."""

    task: str
    system_prompt: str
    prompt: str

    def answer(self, response: str) -> Outcome: ...


def _seconds_since(started: float) -> float:
    return round(time.monotonic() - started, 3)


def _turn_warning(turns_left: int) -> str:
    if turns_left == 1:
        return "Your next turn is your last: call `submit` in it."
    if 1 < turns_left <= _WARNING_TURNS:
        return f"You have {turns_left} turns left to call `submit` in."
    return ""


class AgentLoop:
    """Asks the model, runs its calls and tells the episode of each event, until the episode ends.

    It is asynchronous so that a framework's chat can wait in the framework's own task. `play` runs
    it for everyone else. A caller that can wait for a grade passes the episode's `settle`, and then
    learns from `run` what an episode that did not submit has earned.
    """

    def __init__(
        self,
        episode: ToolEpisode | SingleReplyEpisode,
        chat: Chat,
        max_turns: int,
        on_event: Callable[[Event], None] | None = None,
        *,
        stating_limit: Callable[[str, int], str] = stating_turn_limit,
        settle: Callable[[End], Outcome | None] | None = None,
    ) -> None:
        self._stating_limit = stating_limit
        self._settle = settle
        self._episode = episode
        self._chat = chat
        self._max_turns = max_turns
        self._on_event = on_event
        self._turns = 0
        self._last_turn: Turn | None = None
        # The length of what the tools have answered since the last turn.
        self._added_chars = 0

    async def run(self, prompt: str, driver: str) -> End:
        """A fault of the endpoint or the grader is noted as the ending, and then raised."""
        self._begin(prompt, driver)
        try:
            end = await self._reach_an_ending()
            if self._settle and end.is_models_fault:
                end.outcome = self._settle(end)
        except self._chat.limit_errors:
            raise
        except KeyboardInterrupt:
            self._finish(End(reason="interrupted"))
            raise
        except Exception as error:
            is_recorded = not isinstance(error, SetupError)
            self._finish(End(reason="error", error=str(error), is_recorded=is_recorded))
            raise
        self._finish(end)
        return end

    async def _reach_an_ending(self) -> End:
        try:
            if isinstance(self._episode, SingleReplyEpisode):
                reply = await self._ask_model()
                return End(reason="submitted", outcome=self._episode.answer(reply.text))
            return await self._take_turns()
        except ContextLimitError as error:
            return End(reason="context_limit", error=str(error))
        except NoMoreRepliesError:
            return End(reason="unsubmitted")

    def _begin(self, prompt: str, driver: str) -> None:
        if not isinstance(self._episode, SingleReplyEpisode):
            prompt = self._stating_limit(prompt, self._max_turns)
        self._chat.begin(prompt)
        start = Start(
            task=self._episode.task,
            model=self._chat.model_name,
            endpoint=self._chat.endpoint,
            started_at=format_time(datetime.now(UTC)),
            max_turns=self._max_turns,
            prompt=prompt,
            tools=self._chat.tools,
            sampling=self._chat.sampling,
            driver=driver,
            episode_id=getattr(self._episode, "episode_id", None),
        )
        self._note(start)

    def _finish(self, end: End) -> None:
        end.turns = self._turns
        end.outcome = end.earned
        self._note(end)

    def _note(self, event: Event) -> None:
        if note := getattr(self._episode, "note", None):
            note(event, self._chat.secret)
        if self._on_event:
            self._on_event(event)

    async def _take_turns(self) -> End:
        idle_turns = 0
        while self._turns < self._max_turns:
            if getattr(self._episode, "finished", False):
                # Another thread has closed it.
                return End(reason="interrupted")
            reply = await self._ask_model()
            idle_turns = 0 if reply.tool_calls else idle_turns + 1
            if idle_turns >= MAX_IDLE_TURNS:
                return End(reason="stalled")
            for call in reply.tool_calls or ():
                if outcome := await self._answer(call):
                    return End(reason="submitted", outcome=outcome)
            self._remind(reply)
        return End(reason="turn_limit")

    def _remind(self, reply: Reply) -> None:
        """Remind the model to use its tools if it did not, and warn it if few turns are left."""
        said = []
        if reply.is_blank:
            # Some servers refuse a history that holds an empty reply.
            self._chat.drop_last_message()
            self._chat.add_to_last_message(_REMINDER)
            said.append(_REMINDER)
        elif not reply.tool_calls:
            self._chat.say(_REMINDER)
            said.append(_REMINDER)
        if warning := _turn_warning(self._max_turns - self._turns):
            # Some chat templates refuse a user's message after a tool's.
            self._chat.add_to_last_message(warning)
            said.append(warning)
        if said:
            self._note(Reminder(text=" ".join(said)))

    async def _ask_model(self) -> Reply:
        started = time.monotonic()
        try:
            completion = await self._chat.ask()
        except ModelError as error:
            sampling, names = self._chat.sampling, self._chat.option_names
            raise blame(error, self._last_turn, self._added_chars, sampling, names) from None
        reply = completion.reply
        self._turns += 1
        self._added_chars = 0
        self._last_turn = Turn(
            number=self._turns,
            text=reply.text,
            reasoning=reply.reasoning,
            calls=[
                ToolCall(
                    id=call.id or "", name=call.function.name, arguments=call.function.arguments
                )
                for call in reply.tool_calls or ()
            ],
            usage=dict(completion.usage),
            seconds=_seconds_since(started),
            finish_reason=completion.finish_reason,
            logprobs=completion.logprobs,
        )
        self._note(self._last_turn)
        return reply

    async def _answer(self, call: Call) -> Outcome | None:
        """Run one call. Returns the episode's outcome, if the call submitted."""
        started = time.monotonic()
        result = await self._chat.answer(call)
        self._added_chars += len(result.text)
        seconds = _seconds_since(started)
        self._note(
            Result(
                call_id=call.id or "", text=result.text, is_error=result.is_error, seconds=seconds
            )
        )
        return result.outcome


def play(
    episode: ToolEpisode | SingleReplyEpisode,
    model: Model,
    max_turns: int,
    driver: str,
    on_event: Callable[[Event], None] | None = None,
    *,
    prompt: str | None = None,
    system_prompt: str | None = None,
) -> End:
    """Run the loop in this thread. The prompts are the episode's own, unless others are given."""
    chat = CompletionsChat(model, episode, system_prompt or getattr(episode, "system_prompt", None))
    loop = AgentLoop(episode, chat, max_turns, on_event, settle=getattr(episode, "settle", None))
    running = loop.run(prompt or episode.prompt, driver)
    # This chat blocks and never yields, so the coroutine ends in one step. `asyncio.run` would
    # refuse to start in a notebook, and would hold Ctrl-C back until the model had replied.
    try:
        running.send(None)
    except StopIteration as finished:
        end: End = finished.value
        return end
    raise AssertionError("The loop yielded, although its chat blocks.")


def require_new_file(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} is already there. Name a new file for the trajectory.")


def rollout(
    episode: ToolEpisode | SingleReplyEpisode,
    model: Model,
    path: str | Path | None,
    *,
    max_turns: int = MAX_TURNS,
    on_event: Callable[[Event], None] | None = None,
    driver: str = "rollout",
) -> End:
    """Drive `model` through `episode`, writing each event as it happens to a new file, if named.

    A model that never submits earns 0. A fault of its endpoint or of the grader is written to the
    file and raised.
    """
    if path is None:
        return play(episode, model, max_turns, driver, on_event)
    path = Path(path).expanduser()
    require_new_file(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:

        def note(event: Event) -> None:
            write_event(file, event, model.secret)
            if on_event:
                on_event(event)

        return play(episode, model, max_turns, driver, note)


def in_daemon_thread(work: Callable[[], _T]) -> Future[_T]:
    """Run in a thread that does not hold up the process's exit, as a slow reply would."""
    future: Future[_T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="surfcast-rollout", daemon=True).start()
    return future
