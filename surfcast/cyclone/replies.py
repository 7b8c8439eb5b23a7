"""Finding the JSON object in a response. What the object is worth is for SQL to say."""

import json
import re
from typing import Any, NamedTuple

from surfcast.cyclone.thinking import outside_thinking

# Past any of these, a response is read as holding no object.
MAX_RESPONSE_CHARS = 500_000
MAX_CHARS_OUTSIDE_THINKING = 50_000
MAX_OBJECTS = 40
MAX_DEPTH = 16

# JSON allows neither between its tokens. cyclone.untypeset deals with those that were escaped.
_INVISIBLE = re.compile("[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_ODD_SPACE = re.compile(r"[^\S\x00-\x7f]")
_OBJECT_START = re.compile(r'\{\s*"')
_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')


class Found(NamedTuple):
    """The object as strict JSON, and whether the response was that object and nothing else."""

    reply: str | None = None
    is_bare: bool = False


def _refuse(what: object) -> None:
    raise ValueError(what)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        _refuse(pairs)
    return members


_STRICT = json.JSONDecoder(parse_constant=_refuse, object_pairs_hook=_without_repeats)
_LENIENT = json.JSONDecoder(parse_constant=lambda _: None, strict=False)


def storable(text: str) -> str:
    """`text` without the lone surrogates that UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def _last_answer(text: str) -> Any:
    if len(text) > MAX_CHARS_OUTSIDE_THINKING:
        return None
    # LaTeX such as \( or \cos, whose backslashes the model did not double.
    text = _BACKSLASH.sub(lambda match: match[1] or "\\\\", text)
    starts = [match.start() for match in _OBJECT_START.finditer(text)]
    if len(starts) > MAX_OBJECTS:
        return None
    last, end = None, 0
    for start in starts:
        if start >= end:
            try:
                found, end = _LENIENT.raw_decode(text, start)
            except ValueError:
                continue
            if "answer" in found:
                last = found
    return last


def _is_shallow(value: Any, depth: int = MAX_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return True
    members = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_is_shallow(member, depth - 1) for member in members)


def _bare_object(response: str) -> Any:
    try:
        return _STRICT.decode(response) if len(response) <= MAX_CHARS_OUTSIDE_THINKING else None
    except ValueError:
        return None


def find_reply(response: object) -> Found:
    """The last object outside thinking that has an answer. Never raises."""
    if not isinstance(response, str) or len(response) > MAX_RESPONSE_CHARS:
        return Found()
    response = _ODD_SPACE.sub(" ", _INVISIBLE.sub("", response))
    try:
        bare = _bare_object(response)
        is_bare = isinstance(bare, dict)
        found = bare if is_bare else _last_answer(outside_thinking(response))
    except RecursionError:
        return Found()
    if found is None or not _is_shallow(found):
        return Found()
    return Found(storable(json.dumps(found, ensure_ascii=False)), is_bare)
