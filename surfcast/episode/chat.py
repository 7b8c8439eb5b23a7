"""The conventions of a chat loop around an episode, which every driver shares."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator

MAX_TURNS = 120
# A model that replies this many times in a row with no tool call has given up.
MAX_IDLE_TURNS = 3
REMINDER = "Carry on with the tools, and call `submit` when your program is ready."


class Function(BaseModel):
    name: str
    arguments: str = ""

    @field_validator("arguments", mode="before")
    @classmethod
    def _as_text(cls, given: object) -> str:
        """Some servers send the arguments already parsed."""
        return given if isinstance(given, str) else json.dumps(given or {})


class Call(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str | None = None
    type: str = "function"
    function: Function


class Reply(BaseModel):
    """An assistant's message. Unknown keys are kept, since some servers want theirs back."""

    model_config = ConfigDict(extra="allow")

    role: str = "assistant"
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[Call] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(str(part.get("text") or "") for part in self.content)
        return self.content or ""

    @property
    def reasoning(self) -> str:
        extra = self.model_extra or {}
        return str(extra.get("reasoning_content") or extra.get("reasoning") or "")


class Conversation:
    """The messages of a chat completions request, as they grow."""

    def __init__(self, prompt: str, system_prompt: str | None = None) -> None:
        opening = {"system": system_prompt, "user": prompt}
        self.messages: list[dict[str, Any]] = [
            {"role": role, "content": text} for role, text in opening.items() if text
        ]
        self._idle_turns = 0

    @property
    def has_stalled(self) -> bool:
        return self._idle_turns >= MAX_IDLE_TURNS

    def add_reply(self, reply: Reply) -> list[Call]:
        """Returns the calls that are to be answered. With none, the model is given a reminder."""
        calls = reply.tool_calls or []
        for number, call in enumerate(calls):
            call.id = call.id or f"call_{len(self.messages)}_{number}"
        message = reply.model_dump(exclude_none=True, exclude=None if calls else {"tool_calls"})
        self.messages.append(message if calls else {"content": "", **message})
        self._idle_turns = 0 if calls else self._idle_turns + 1
        if not calls:
            self.messages.append({"role": "user", "content": REMINDER})
        return calls

    def add_result(self, call: Call, text: str) -> None:
        self.messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
