"""Trajectories: one JSON event a line, written as they happen."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Annotated

from pydantic import Field, TypeAdapter

from surfcast.episode.events import End, Event, Reminder, Result, Start, ToolCall, Turn, without
from surfcast.errors import InputError

MAX_FILE_BYTES = 200 * 1024**2

_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])


def write_event(file: IO[str], event: Event, secret: str | None) -> None:
    print(without(secret, json.dumps(event.model_dump())), file=file, flush=True)


@dataclass
class TrajectoryStep:
    """A turn with what answered it. Results are in the order of the calls, and may stop short."""

    turn: Turn
    results: list[Result] = field(default_factory=list)
    reminder: str | None = None

    def awaits(self, result: Result) -> bool:
        """Whether this is the result of the first call that has none yet."""
        answered = len(self.results)
        return answered < len(self.turn.calls) and self.turn.calls[answered].id == result.call_id

    def exchanges(self) -> Iterator[tuple[ToolCall, Result | None]]:
        results = iter(self.results)
        return ((call, next(results, None)) for call in self.turn.calls)


@dataclass
class Trajectory:
    """A file as far as it goes: `end` is None if it was cut off, or is still being written."""

    start: Start
    steps: list[TrajectoryStep] = field(default_factory=list)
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
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Name a trajectory, which ends in .jsonl."
        ) from error
    if len(content) > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is over {MAX_FILE_BYTES // 1024**2} MB, which is too big to show. It is JSON "
            "Lines, so copy its first lines to another file, and name that."
        )
    lines = enumerate(content.split(b"\n"), start=1)
    events = ((number, _event(line)) for number, line in lines if line.strip())
    _, start = next(events, (0, None))
    if not isinstance(start, Start):
        raise InputError(
            f"{path} does not begin with a whole `start` event. "
            "Name a file that `surfcast eval` or `surfcast rollout` wrote."
        )
    trajectory = Trajectory(start)
    for number, event in events:
        step = trajectory.steps[-1] if trajectory.steps else None
        if isinstance(event, Start):
            raise InputError(
                f"{path}, line {number}: another episode starts here. Give each episode a file of "
                "its own."
            )
        if isinstance(event, Turn):
            trajectory.steps.append(TrajectoryStep(event))
        elif isinstance(event, End):
            trajectory.end = event
        elif isinstance(event, Reminder) and step:
            step.reminder = event.text
        elif isinstance(event, Result) and step and step.awaits(event):
            step.results.append(event)
        else:
            trajectory.unreadable_lines.append(number)
    return trajectory
