"""Models: any OpenAI-compatible endpoint."""

import json
import logging
import random
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import httpx

from surfcast.episode.chat import Reply
from surfcast.episode.events import REDACTED
from surfcast.errors import InputError, SurfCastError
from surfcast.rollout.http import beneath, open_client, parse_url, public

Json = Mapping[str, Any]

DEFAULT_RETRIES = 5

_REPLY_SECONDS = 900.0
_LONGEST_WAIT_SECONDS = 60.0
_PASSING_STATUSES = (408, 409, 429)
_REFUSING_STATUSES = (400, 413, 422)
# There is no common code for it. These cover OpenAI, vLLM, SGLang, llama.cpp, TGI and gateways.
_CONTEXT_LIMIT = re.compile(
    r"context_length_exceeded|exceed_context_size|(maximum|model's) (context|prompt|model) length"
    r"|exceeds? the (available )?context (window|size|length)|prompt is too long"
    r"|reduce the length of the messages|exceeds the maximum number of tokens"
    r"|`max_new_tokens` must be <=",
    re.IGNORECASE,
)

logger = logging.getLogger("surfcast")


class ModelError(SurfCastError):
    """The model's endpoint gave no reply."""


class ContextLimitError(ModelError):
    """The conversation no longer fits, which is the model's own doing."""


def is_context_limit(refusal: str) -> bool:
    return bool(_CONTEXT_LIMIT.search(refusal))


def backoff_seconds(failures: int) -> float:
    return min(2.0 ** min(failures, 8) * random.uniform(0.25, 0.5), _LONGEST_WAIT_SECONDS)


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


class _PassingError(Exception):
    """A failure that another try may not meet."""

    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.wait_seconds = float(retry_after) if retry_after.isdecimal() else None


class ChatModel:
    """A model behind `base_url`/chat/completions. `sampling` is added to each request."""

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
        body, failures = json.dumps(request | ({"tools": tools} if tools else {})), 0
        while True:
            try:
                return self._attempt(body)
            except _PassingError as error:
                failures += 1
                if failures > self._retries:
                    raise ModelError(
                        f"{self.endpoint} gave no reply, after {self._retries} retries: {error}"
                    ) from None
                asked = (
                    backoff_seconds(failures) if error.wait_seconds is None else error.wait_seconds
                )
                wait_seconds = min(asked, _LONGEST_WAIT_SECONDS)
                logger.warning("%s: %s. Retrying in %.0f s.", self.endpoint, error, wait_seconds)
                time.sleep(wait_seconds)

    def _attempt(self, body: str) -> Completion:
        try:
            with open_client(self._url, self._headers, self._reply_seconds) as client:
                response = client.post(self._url, content=body)
        except httpx.RequestError as error:
            raise _PassingError(self._quoted(str(error) or type(error).__name__)) from None
        if not response.is_success:
            cause = f"HTTP {response.status_code} {self._quoted(response.text)}"
            if response.status_code in _REFUSING_STATUSES and is_context_limit(response.text):
                raise ContextLimitError(cause)
            if response.is_server_error or response.status_code in _PASSING_STATUSES:
                raise _PassingError(cause, response.headers.get("Retry-After", ""))
            raise ModelError(f"{self.endpoint} refused the request: {cause}")
        try:
            return self._read(response.json())
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise _PassingError(f"not a chat completion: {self._quoted(response.text)}") from None

    def _read(self, completion: Json) -> Completion:
        choice = (completion.get("choices") or [{}])[0]
        ending = choice.get("finish_reason")
        # A gateway that has sent HTTP 200 has only the body left to fail in.
        error = choice.get("error") or completion.get("error")
        if error or ending in ("error", "abort", "model_length"):
            cause = json.dumps(error or f"finish_reason {ending}")
            is_full = ending == "model_length" or is_context_limit(cause)
            raise (ContextLimitError if is_full else _PassingError)(self._quoted(cause))
        return Completion(
            Reply.model_validate(choice["message"]),
            dict(completion.get("usage") or {}),
            str(ending) if ending else None,
            choice.get("logprobs"),
        )

    def _quoted(self, text: str) -> str:
        """A server may echo the key that it refused."""
        return " ".join((text.replace(self.secret, REDACTED) if self.secret else text).split())[
            :300
        ]
