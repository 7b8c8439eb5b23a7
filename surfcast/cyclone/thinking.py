"""The marks that model families put round their thinking, and what a response says outside them."""

import re

# With any prefix, as in seed:think or begin_of_thought.
_WORD = r"(?:\w{1,20}[:_])?(?:think|thinking|thought|thoughts|reasoning|scratchpad)"
_OPENING = (
    rf"<\|?(?!end_){_WORD}\|?>",
    r"\[think\]",
    "◁think▷",
    r"<\|inner_prefix\|>",
    r"<\|channel\|?>\s*(?:analysis|thought)",
    "<unused94>",
    # A channel's name is all that is left where a server drops the special tokens.
    r"\A(?-i:analysis(?=[A-Z]))",
)
_CLOSING = (
    rf"<\|?(?:/|end_){_WORD}\|?>",
    r"\[/think\]",
    "◁/think▷",
    r"<\|inner_suffix\|>",
    r"<\|channel\|>\s*final|<channel\|>|assistantfinal",
    "<unused95>",
    r"\[begin final response\]|^here is my response:|^\.\.\.done thinking\.",
)
# It ends thinking in one family and the whole reply in another, so it discards nothing.
_ENDING = r"<\|end\|>"
_MARK = re.compile(
    f"({'|'.join(_OPENING)})|({'|'.join(_CLOSING)})|{_ENDING}", re.IGNORECASE | re.MULTILINE
)


def outside_thinking(response: str) -> str:
    """Thinking that is never closed runs to the end."""
    first, *rest = _MARK.split(response)
    kept, is_thinking = [first], False
    for opening, closing, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if closing and not is_thinking:
            kept.clear()  # The chat template opened the block, so all before this was thinking.
        is_thinking = bool(opening)
        if not is_thinking:
            kept.append(text)
    return "\n".join(kept)
