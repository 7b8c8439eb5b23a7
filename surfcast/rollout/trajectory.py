"""Trajectories: one JSON event a line, written as they happen."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from surfcast.episode.outcome import Outcome
from surfcast.errors import InputError
from surfcast.rollout.models import REDACTED

MAX_FILE_BYTES = 200 * 1024**2
# Anything shorter is a placeholder, such as EMPTY, and replacing it would garble ordinary text.
_SHORTEST_SECRET = 8


class Start(BaseModel):
    event: Literal["start"] = "start"
    format: Literal[1] = 1
    task: str
    model: str
    endpoint: str | None = None
    started_at: str
    max_turns: int
    prompt: str
    tools: list[dict[str, Any]] = []


class ToolCall(BaseModel):
    id: str
    name: str
    # As the model wrote them, so perhaps not JSON.
    arguments: str


class Turn(BaseModel):
    event: Literal["turn"] = "turn"
    number: int
    text: str
    reasoning: str = ""
    calls: list[ToolCall]
    usage: dict[str, int] = {}
    seconds: float


class Result(BaseModel):
    event: Literal["result"] = "result"
    call_id: str
    text: str
    is_error: bool
    seconds: float


class Reminder(BaseModel):
    event: Literal["reminder"] = "reminder"
    text: str


class End(BaseModel):
    """After an error or an interruption there is no outcome, not even a reward of 0."""

    event: Literal["end"] = "end"
    reason: Literal["submitted", "turn_limit", "stalled", "error", "interrupted"]
    turns: int
    outcome: Outcome | None = None
    error: str | None = None


Event = Start | Turn | Result | Reminder | End
_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])


def write_event(file: IO[str], event: Event, secret: str | None) -> None:
    line = json.dumps(event.model_dump())
    if secret and len(secret) >= _SHORTEST_SECRET:
        line = line.replace(json.dumps(secret)[1:-1], REDACTED)
    print(line, file=file, flush=True)


@dataclass
class Step:
    """A turn with what answered it. Results are in the order of the calls, and may stop short."""

    turn: Turn
    results: list[Result] = field(default_factory=list)
    reminder: str | None = None

    def exchanges(self) -> Iterator[tuple[ToolCall, Result | None]]:
        results = iter(self.results)
        return ((call, next(results, None)) for call in self.turn.calls)


@dataclass
class Trajectory:
    """A file as far as it goes: `end` is None if it was cut off, or is still being written."""

    start: Start
    steps: list[Step] = field(default_factory=list)
    end: End | None = None
    unreadable_lines: list[int] = field(default_factory=list)


def _event(line: bytes) -> Event | None:
    try:
        return _EVENT.validate_python(json.loads(line.decode("utf-8-sig", errors="replace")))
    except (ValueError, RecursionError):
        return None


def read_trajectory(path: str | Path) -> Trajectory:
    """Read a trajectory. Lines that are cut off or damaged are noted and passed over."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES // 1024**2} MB, too big to show.")
    events = ((n, _event(it)) for n, it in enumerate(content.split(b"\n"), start=1) if it.strip())
    _, start = next(events, (0, None))
    if not isinstance(start, Start):
        raise InputError(
            f"{path} does not begin with a whole `start` event. "
            "Name a file that `surfcast rollout` wrote."
        )
    trajectory = Trajectory(start)
    for number, event in events:
        step = trajectory.steps[-1] if trajectory.steps else None
        awaited = step.turn.calls[len(step.results) :][:1] if step else []
        if isinstance(event, Start):
            raise InputError(f"{path}, line {number}: another episode starts. Keep one to a file.")
        if isinstance(event, Turn):
            trajectory.steps.append(Step(event))
        elif isinstance(event, End):
            trajectory.end = event
        elif isinstance(event, Reminder) and step:
            step.reminder = event.text
        elif isinstance(event, Result) and step and [it.id for it in awaited] == [event.call_id]:
            step.results.append(event)
        else:
            trajectory.unreadable_lines.append(number)
    return trajectory
