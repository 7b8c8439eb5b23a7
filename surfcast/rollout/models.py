"""A model's replies, and the client for any OpenAI-compatible endpoint."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import httpx
import tenacity
from pydantic import BaseModel, ConfigDict, field_validator

from surfcast.episode.events import tokens_written, without
from surfcast.errors import InputError
from surfcast.rollout.defaults import DEFAULT_RETRIES
from surfcast.rollout.failures import (
    OptionNames,
    PassingError,
    checked_finish_reason,
    failure_in_body,
    http_failure,
    quoted,
    retry_policy,
)
from surfcast.rollout.http import beneath, open_client, parse_url, public

Json = Mapping[str, Any]

_REPLY_SECONDS = 900.0
_THINKING = ("thinking", "reasoning", "reasoning_text")


def _words(chunk: object) -> str:
    """The text of a chunk of a message, which may itself be a list of chunks."""
    if isinstance(chunk, dict):
        return _words(chunk.get("text") or chunk.get("thinking") or chunk.get("reasoning"))
    if isinstance(chunk, list):
        return "".join(map(_words, chunk))
    return str(chunk or "")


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
            return _words([chunk for chunk in self.content if chunk.get("type") not in _THINKING])
        return self.content or ""

    @property
    def reasoning(self) -> str:
        extra = self.model_extra or {}
        chunks = self.content if isinstance(self.content, list) else []
        thoughts = [chunk for chunk in chunks if chunk.get("type") in _THINKING]
        return _words(extra.get("reasoning_content") or extra.get("reasoning") or thoughts)

    @property
    def is_blank(self) -> bool:
        """Whether it has no text and no tool call. It may still have reasoning."""
        return not (self.text.strip() or self.tool_calls)


@dataclass(frozen=True)
class Completion:
    reply: Reply
    usage: Json = field(default_factory=dict)
    finish_reason: str | None = None
    logprobs: Any = None


class Model(Protocol):
    """Anything that continues a chat. `secret` is kept out of the trajectory."""

    name: str
    endpoint: str | None
    secret: str | None

    def complete(self, messages: Sequence[Json], tools: Sequence[Json]) -> Completion: ...


class ChatModel:
    """A model behind `base_url`/chat/completions. `sampling` is added to each request."""

    option_names = OptionNames()

    def __init__(
        self,
        name: str,
        base_url: str,
        *,
        api_key: str | None = None,
        retries: int = DEFAULT_RETRIES,
        sampling: Json | None = None,
        reply_seconds: float | None = _REPLY_SECONDS,
    ) -> None:
        url = parse_url(base_url, "The base URL")
        self.name = name
        self.endpoint: str | None = public(url)
        self.secret = (api_key or "").strip() or None
        if self.secret and not (self.secret.isascii() and self.secret.isprintable()):
            raise InputError("The API key has characters that cannot be sent. Copy it again.")
        self._url = beneath(url, "chat/completions")
        self._headers = {"Authorization": f"Bearer {self.secret}"} if self.secret else {}
        self._retries = retries
        self._reply_seconds = reply_seconds
        self.sampling = sampling or {}

    def complete(self, messages: Sequence[Json], tools: Sequence[Json]) -> Completion:
        request = {**self.sampling, "model": self.name, "messages": messages}
        # Some servers refuse an empty list.
        if tools:
            request["tools"] = tools
        body = json.dumps(request)
        policy = retry_policy(str(self.endpoint), self._retries)
        return tenacity.Retrying(sleep=time.sleep, **policy)(self._attempt, body)

    def _attempt(self, body: str) -> Completion:
        try:
            with open_client(self._url, self._headers, self._reply_seconds) as client:
                response = client.post(self._url, content=body)
        except httpx.RequestError as error:
            raise PassingError(quoted(self._redacted(str(error) or type(error).__name__))) from None
        text = self._redacted(response.text)
        if not response.is_success:
            raise http_failure(response.status_code, text, self._retry_after(response))
        try:
            return self._read(response.json())
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise PassingError(f"the answer is not a chat completion: {quoted(text)}") from None

    def _retry_after(self, response: httpx.Response) -> str | None:
        return str(response.headers.get("Retry-After", ""))

    def _read(self, completion: Json) -> Completion:
        choice = (completion.get("choices") or [{}])[0]
        # A gateway that has sent HTTP 200 has only the body left to fail in.
        if error := choice.get("error") or completion.get("error"):
            code = error.get("code") if isinstance(error, dict) else None
            raise failure_in_body(self._redacted(json.dumps(error)), code)
        reply = Reply.model_validate(choice["message"])
        usage = dict(completion.get("usage") or {})
        finish_reason = checked_finish_reason(
            choice.get("finish_reason"),
            is_empty=reply.is_blank and not reply.reasoning,
            tokens_written=tokens_written(usage).in_all,
        )
        return Completion(reply, usage, finish_reason, choice.get("logprobs"))

    def _redacted(self, text: str) -> str:
        """A server may echo the key that it refused."""
        return without(self.secret, text)
