"""Whose fault it is when an endpoint gives no usable reply, and when to ask it again.

Every way of playing an episode asks here, so the fault is the same in every framework.

- The model's (`ContextLimitError`): the episode ends, and earns 0.
- The set-up's (`SetupError`): the evaluation stops, and nothing is recorded.
- The infrastructure's (any other `ModelError`): the episode has no reward, and is played again.

Providers' wordings are rows of refusals.csv, where the first match counts, and finish_reasons.csv.
"""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NoReturn, cast

import tenacity

from surfcast.episode.events import Turn, read_rows
from surfcast.errors import InputError, SurfCastError

LONGEST_RETRY_AFTER_SECONDS = 300.0

# The jitter keeps episodes that failed together from coming back together.
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=60) + tenacity.wait_random(0, 1)

_REFUSALS = read_rows("surfcast.rollout", "refusals.csv")
_FINISH_REASONS = {
    row["finish_reason"]: row["meaning"]
    for row in read_rows("surfcast.rollout", "finish_reasons.csv")
}

_PASSING_STATUSES = (408, 409, 425, 429)
_BAD_REQUEST_STATUSES = (400, 413, 422)
_TOO_LARGE = 413
_KEY_STATUSES = (401, 402, 403)
_QUOTED_CHARS = 300
_SEARCHED_CHARS = 10_000

# The contexts that models are served with, for a refusal that names no size.
_USUAL_CONTEXT_TOKENS = (
    *(2**power for power in range(14, 22)),
    *(32_000, 64_000, 128_000, 200_000, 256_000, 272_000, 400_000, 1_000_000),
)
# A smaller number in a refusal is a status or an index.
_SMALLEST_CONTEXT_TOKENS = 1000
# Tables of numbers, which is what tools mostly print here, take this few characters a token.
_CHARS_PER_TOKEN = 2
# A chat template, and a server's own margin, take up to this share of the context.
_OVERHEAD_SHARE = 0.05
_NOT_A_SIZE = re.compile(r"(?:\b|_)(?:code|id|created|column|char)\W{1,6}\d+", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w.-])(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,9})(?![\w-])")

logger = logging.getLogger("surfcast")


class ModelError(SurfCastError):
    """The model's endpoint gave no usable reply."""


class ContextLimitError(ModelError):
    """The conversation no longer fits, which is the model's own doing."""


class SetupError(ModelError, InputError):
    """The endpoint refuses the request that every episode begins with."""


class PassingError(ModelError):
    """A failure that may pass, so the request is tried again. It keeps any Retry-After header."""

    def __init__(self, cause: str, retry_after: str | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class RefusalError(ModelError):
    """A request that would be refused again. `blame` works out whose fault that is."""

    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"The endpoint refused the request: HTTP {status} {quoted(body)}")
        self.status = status
        self.body = body[:_SEARCHED_CHARS]


@dataclass(frozen=True)
class OptionNames:
    """What a driver calls the options that a message may ask its user to change."""

    max_tokens: str = "max_tokens in --sampling"
    sampling: str = "--sampling"
    api_key: str = "--api-key-env"
    address: str = "--base-url"


def quoted(text: str) -> str:
    """The start of a server's text, on one line."""
    return " ".join(text.split())[:_QUOTED_CHARS]


def _meaning_of(refusal: str) -> str | None:
    for row in _REFUSALS:
        if re.search(row["pattern"], refusal[:_SEARCHED_CHARS], re.IGNORECASE):
            return row["meaning"]
    return None


def http_failure(status: int, body: str, retry_after: str | None = None) -> ModelError:
    """The error for a response whose status is not a success."""
    is_busy = status in _BAD_REQUEST_STATUSES and _meaning_of(body) == "busy"
    if is_busy or status >= 500 or status in _PASSING_STATUSES:
        return PassingError(f"HTTP {status} {quoted(body)}", retry_after)
    return RefusalError(status, body)


def failure_in_body(error: str, code: object = None) -> ModelError:
    """The error for a failure that came with HTTP 200, or with no status at all."""
    if isinstance(code, int) and 400 <= code < 500:
        return http_failure(code, error)
    if _meaning_of(error) == "context_limit":
        return ContextLimitError(quoted(error))
    return PassingError(quoted(error))


def checked_finish_reason(
    finish_reason: object, *, is_empty: bool, tokens_written: int | None
) -> str | None:
    """The protocol's word for how a reply ended. Raises if the reply is not the model's answer.

    `is_empty` says that it has no text, reasoning or tool call.
    """
    meaning = None
    if finish_reason:
        meaning = _FINISH_REASONS.get(str(finish_reason).lower())
        if meaning is None:
            raise PassingError(quoted(f"the reply broke off, with finish_reason {finish_reason}"))
    had_no_room = meaning == "length" and is_empty and tokens_written == 0
    if meaning == "context_limit" or had_no_room:
        raise ContextLimitError(f"finish_reason {finish_reason}")
    if is_empty and not tokens_written and meaning != "length":
        raise PassingError("an empty reply, for which no token was written")
    return meaning


def _has_filled_its_context(
    refusal: str, last_turn: Turn, added_chars: int, sampling: Mapping[str, Any]
) -> bool:
    """Whether a context's size lies between the last request, which fitted, and this one.

    The sizes tried are the usual ones, and any number in the refusal, whatever its language.
    """
    fitted = last_turn.tokens("prompt_tokens")
    if not fitted:
        return False
    asked = fitted + (last_turn.written.in_all or 0) + added_chars / _CHARS_PER_TOKEN
    named = [int(text.replace(",", "")) for text in _NUMBER.findall(_NOT_A_SIZE.sub("", refusal))]
    sizes = [size for size in (*named, *_USUAL_CONTEXT_TOKENS) if size >= _SMALLEST_CONTEXT_TOKENS]
    # Some servers count the longest reply allowed against the context, and some do not.
    max_tokens = sampling.get("max_tokens") or sampling.get("max_completion_tokens")
    reserves = [0, max_tokens] if isinstance(max_tokens, int) else [0]
    return any(
        fitted + reserve <= size <= (asked + reserve) / (1 - _OVERHEAD_SHARE)
        for size in sizes
        for reserve in reserves
    )


def _setup_error(error: ModelError, names: OptionNames) -> SetupError:
    if not isinstance(error, RefusalError):
        advice = (
            "The prompt and the reply do not fit in the model's context. "
            f"Lower {names.max_tokens}, or serve the model with a longer context."
        )
    elif error.status in _KEY_STATUSES:
        advice = f"Check the account, and the key in {names.api_key}."
    elif error.status in _BAD_REQUEST_STATUSES:
        advice = f"Check --model and {names.sampling}, and that the server takes tool calls."
    else:
        advice = f"Check --model and {names.address}."
    cause = str(error).rstrip(".")
    return SetupError(
        f"{cause}. That was the first request, so the episode is not recorded. {advice}"
    )


def blame(
    error: ModelError,
    last_turn: Turn | None,
    added_chars: int,
    sampling: Mapping[str, Any],
    names: OptionNames,
) -> ModelError:
    """The error to raise for a failed request, given the conversation that it was part of.

    `added_chars` is the length of what the tools have answered since `last_turn`.
    """
    if isinstance(error, RefusalError) and error.status in _BAD_REQUEST_STATUSES:
        meaning = _meaning_of(error.body)
        if meaning == "blocked":
            # A filter that stops one prompt may pass the next.
            return error
        is_full = meaning in ("context_limit", "too_large") or error.status == _TOO_LARGE
        if meaning is None and last_turn and not is_full:
            is_full = _has_filled_its_context(error.body, last_turn, added_chars, sampling)
        if is_full:
            error = ContextLimitError(f"HTTP {error.status} {quoted(error.body)}")
    if last_turn is None and isinstance(error, RefusalError | ContextLimitError):
        return _setup_error(error, names)
    return error


def _failure(state: tenacity.RetryCallState) -> PassingError:
    assert state.outcome
    return cast(PassingError, state.outcome.exception())


def _seconds_asked(retry_after: str) -> float | None:
    """The header is a number of seconds, or a date."""
    with suppress(ValueError):
        return float(retry_after)
    with suppress(ValueError, TypeError, OverflowError):
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    return None


def _wait_seconds(state: tenacity.RetryCallState) -> float:
    asked = _seconds_asked(_failure(state).retry_after or "")
    if asked is not None and asked >= 0:
        return min(asked, LONGEST_RETRY_AFTER_SECONDS)
    return _BACKOFF(state)


def retry_policy(source: str, retries: int) -> dict[str, Any]:
    """The arguments of tenacity's `Retrying` or `AsyncRetrying`. `source` is named in messages."""

    def announce(state: tenacity.RetryCallState) -> None:
        cause = str(_failure(state)).rstrip(".")
        logger.warning(
            "%s failed: %s. Trying again in %.0f s.", source, cause, state.upcoming_sleep
        )

    def give_up(state: tenacity.RetryCallState) -> NoReturn:
        cause = str(_failure(state)).rstrip(".")
        raise ModelError(
            f"{source} gave no reply, after {retries} retries: {cause}. Check that the model's "
            "server is up, or allow more retries."
        )

    return {
        "retry": tenacity.retry_if_exception_type(PassingError),
        "stop": tenacity.stop_after_attempt(retries + 1),
        "wait": _wait_seconds,
        "before_sleep": announce,
        "retry_error_callback": give_up,
    }
