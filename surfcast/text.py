"""Keeping other people's text as text, and the words that every feature has for a thing."""

import re

# Control characters and direction overrides, with which text could hide or rewrite what is shown.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

CHANNEL_NAMES = {
    "surf": "Surf height",
    "hs": "Buoy height",
    "tp": "Peak period",
    "dir": "Wave direction",
    "rating": "Rating",
}


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal or a browser would obey spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shortened(name: str, most: int) -> str:
    """The name in `most` characters. Both ends are kept, since paths and versions differ last."""
    name = printable(name)
    if len(name) <= most:
        return name
    head_chars = most // 3
    tail_chars = most - head_chars - 1
    return f"{name[:head_chars]}…{name[-tail_chars:]}"


def guidance_in_words(kind: str) -> str:
    return "no guidance" if kind == "none" else f"{kind} guidance"
