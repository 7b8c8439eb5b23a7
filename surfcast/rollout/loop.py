"""One model, one episode, and a trajectory of it."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from surfcast.contract import format_time
from surfcast.episode import TOOLS, Episode
from surfcast.episode.chat import MAX_TURNS, REMINDER, Call, Conversation
from surfcast.episode.outcome import NOT_SUBMITTED
from surfcast.errors import InputError
from surfcast.rollout.models import Model
from surfcast.rollout.remote import RemoteEpisode
from surfcast.rollout.trajectory import (
    End,
    Event,
    Reminder,
    Result,
    Start,
    ToolCall,
    Turn,
    write_event,
)


def _seconds_since(started: float) -> float:
    return round(time.monotonic() - started, 3)


def _recorded(call: Call) -> ToolCall:
    return ToolCall(id=call.id or "", name=call.function.name, arguments=call.function.arguments)


class _Loop:
    def __init__(
        self, episode: Episode | RemoteEpisode, model: Model, note: Callable[[Event], None]
    ) -> None:
        self._episode = episode
        self._model = model
        self._note = note
        self._conversation = Conversation(episode.prompt)
        self.tools = [tool.as_function() for tool in TOOLS]
        self.turns = 0

    def run(self, max_turns: int) -> End:
        while self.turns < max_turns:
            calls = self._ask_model()
            if self._conversation.has_stalled:
                return End(reason="stalled", turns=self.turns, outcome=NOT_SUBMITTED)
            if not calls:
                self._note(Reminder(text=REMINDER))
            for call in calls:
                if end := self._answer(call):
                    return end
        return End(reason="turn_limit", turns=self.turns, outcome=NOT_SUBMITTED)

    def _ask_model(self) -> list[Call]:
        started = time.monotonic()
        completion = self._model.complete(self._conversation.messages, self.tools)
        calls = self._conversation.add_reply(completion.reply)
        self.turns += 1
        turn = Turn(
            number=self.turns,
            text=completion.reply.text,
            reasoning=completion.reply.reasoning,
            calls=[_recorded(call) for call in calls],
            usage=dict(completion.usage),
            seconds=_seconds_since(started),
        )
        self._note(turn)
        return calls

    def _answer(self, call: Call) -> End | None:
        started = time.monotonic()
        result = self._episode.call(call.function.name, call.function.arguments)
        self._conversation.add_result(call, result.text)
        seconds = _seconds_since(started)
        self._note(
            Result(
                call_id=call.id or "", text=result.text, is_error=result.is_error, seconds=seconds
            )
        )
        if result.outcome is None:
            return None
        return End(reason="submitted", turns=self.turns, outcome=result.outcome)


def require_new_file(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} is already there. Name a new file for the trajectory.")


def rollout(
    episode: Episode | RemoteEpisode,
    model: Model,
    path: str | Path,
    *,
    max_turns: int = MAX_TURNS,
    on_event: Callable[[Event], None] | None = None,
) -> End:
    """Drive `model` through `episode`, writing each event to a new file as it happens.

    A model that never submits earns 0. A fault of its endpoint or of the grader is written to the
    file and raised.
    """
    path = Path(path).expanduser()
    require_new_file(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:

        def note(event: Event) -> None:
            write_event(file, event, model.secret)
            if on_event:
                on_event(event)

        loop = _Loop(episode, model, note)
        start = Start(
            task=episode.task,
            model=model.name,
            endpoint=model.endpoint,
            started_at=format_time(datetime.now(UTC)),
            max_turns=max_turns,
            prompt=episode.prompt,
            tools=loop.tools,
        )
        note(start)
        try:
            end = loop.run(max_turns)
        except KeyboardInterrupt:
            note(End(reason="interrupted", turns=loop.turns))
            raise
        except Exception as error:
            note(End(reason="error", turns=loop.turns, error=str(error)))
            raise
        note(end)
        return end
