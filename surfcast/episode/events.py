"""What happens in an episode, as its driver tells it. A trajectory is a file of these events.

Each is one line of JSON, written as soon as it happens. The API key is never written, and
`endpoint` leaves out the address's user, password and query. Format 1 is still read: it has no
sampling, driver, episode id, finish reason or log-probabilities, and only the counts of `usage`.
"""

import csv
import json
from collections.abc import Mapping
from importlib import resources
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from surfcast.episode.outcome import NOT_SUBMITTED, Outcome

REDACTED = "[redacted]"
# Anything shorter is a placeholder, such as EMPTY, and replacing it would garble ordinary text.
_SHORTEST_SECRET = 8

Reason = Literal[
    "submitted", "turn_limit", "stalled", "context_limit", "unsubmitted", "error", "interrupted"
]


class Ending(NamedTuple):
    """A row of endings.csv, which says for every driver what each way of ending is worth."""

    reason: str
    whose_fault: str
    # `graded` is the submission's reward, and `none` is no reward at all. `zero` is a reward of 0,
    # or with `grade_unsubmitted` that of the workspace.
    reward: str
    in_words: str


def read_rows(package: str, file_name: str) -> list[dict[str, str]]:
    """The rows of a CSV file that a package carries."""
    text = (resources.files(package) / file_name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


ENDINGS = {row["reason"]: Ending(**row) for row in read_rows("surfcast.episode", "endings.csv")}


class TokensWritten(NamedTuple):
    """A count is None where the endpoint gave none."""

    in_all: int | None
    # The part of them that was reasoning.
    reasoning: int | None


def token_count(usage: object, name: str) -> int | None:
    count = usage.get(name) if isinstance(usage, Mapping) else None
    return count if type(count) is int and 0 <= count < 2**40 else None


def tokens_written(usage: Mapping[str, Any]) -> TokensWritten:
    """What a model wrote, from the `usage` of a chat completion.

    Some endpoints count reasoning within `completion_tokens`, and some apart from it.
    `total_tokens` shows which. Some others leave reasoning out of everything but the total.
    """
    prompt = token_count(usage, "prompt_tokens")
    completion = token_count(usage, "completion_tokens")
    total = token_count(usage, "total_tokens")
    reasoning = token_count(usage.get("completion_tokens_details"), "reasoning_tokens")
    if reasoning is None:
        reasoning = token_count(usage, "reasoning_tokens")
    if completion is None:
        return TokensWritten(None, reasoning)
    unexplained = None
    if total and prompt is not None:
        unexplained = total - prompt - completion
    if reasoning:
        is_apart = reasoning > completion if unexplained is None else unexplained >= reasoning
        return TokensWritten(completion + reasoning if is_apart else completion, reasoning)
    if unexplained and unexplained > 0:
        return TokensWritten(completion + unexplained, unexplained)
    return TokensWritten(completion, reasoning)


class Start(BaseModel):
    """The episode begins. This is always the first line."""

    event: Literal["start"] = "start"
    format: Literal[1, 2] = 2
    task: str
    model: str
    endpoint: str | None = None
    started_at: str
    max_turns: int
    prompt: str
    tools: list[dict[str, Any]] = []
    sampling: dict[str, Any] = {}
    driver: str = "rollout"
    episode_id: str | None = None


class ToolCall(BaseModel):
    id: str
    name: str
    # As the model wrote them, so perhaps not JSON.
    arguments: str


class Turn(BaseModel):
    """The model replies. `usage` has the endpoint's token counts, such as `prompt_tokens`."""

    event: Literal["turn"] = "turn"
    # An episode's record numbers the turns itself, so only a trajectory needs this.
    number: int = 0
    text: str
    reasoning: str = ""
    calls: list[ToolCall] = []
    usage: dict[str, Any] = {}
    seconds: float = 0.0
    finish_reason: str | None = None
    logprobs: Any = None

    def tokens(self, name: str) -> int | None:
        """A count from `usage`, which holds whatever the endpoint sent."""
        return token_count(self.usage, name)

    @property
    def written(self) -> TokensWritten:
        return tokens_written(self.usage)

    @property
    def is_cut_off(self) -> bool:
        return self.finish_reason == "length"


class Result(BaseModel):
    """A tool answers one of the last turn's calls."""

    event: Literal["result"] = "result"
    call_id: str
    text: str
    is_error: bool
    seconds: float


class Reminder(BaseModel):
    """The model is told to use its tools, or that few turns are left."""

    event: Literal["reminder"] = "reminder"
    text: str


class End(BaseModel):
    """The episode ends. After an error or an interruption, `outcome` is null."""

    event: Literal["end"] = "end"
    reason: Reason
    turns: int = 0
    outcome: Outcome | None = None
    error: str | None = None
    # False for a fault of the set-up, which says nothing of the model or the task.
    is_recorded: bool = True

    @property
    def is_models_fault(self) -> bool:
        return ENDINGS[self.reason].whose_fault == "model"

    @property
    def earned(self) -> Outcome | None:
        """What this ending is worth, under every driver: a grade, 0, or no reward at all."""
        if ENDINGS[self.reason].reward == "none":
            return None
        return self.outcome or NOT_SUBMITTED

    def in_words(self) -> str:
        words = ENDINGS[self.reason].in_words
        return f"{words} {self.error}" if self.error else words


def ending_of_block(raised: object) -> End:
    """How an episode ends when its `with` block is left, perhaps by an exception."""
    if isinstance(raised, Exception):
        return End(reason="error", error=str(raised) or type(raised).__name__)
    return End(reason="interrupted" if raised else "unsubmitted")


class Exchange(BaseModel):
    """A tool call with its answer. A driver notes one only if it refused the call itself."""

    event: Literal["exchange"] = "exchange"
    name: str
    arguments: str
    text: str
    is_error: bool = True
    seconds: float = 0.0


Event = Start | Turn | Result | Reminder | End
Note = Event | Exchange


def without(secret: str | None, text: str) -> str:
    """`text` with no API key in it, plain or as JSON spells it."""
    if not secret or len(secret) < _SHORTEST_SECRET:
        return text
    return text.replace(secret, REDACTED).replace(json.dumps(secret)[1:-1], REDACTED)
