"""Ranges of issue times."""

import re
from datetime import datetime, timedelta

from surfcast.contract import format_time, parse_issue_time
from surfcast.errors import InputError

MAX_ISSUE_TIMES = 10_000


def _instant(given: datetime | str, hour_of_a_date: int) -> datetime:
    is_date = isinstance(given, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", given)
    return parse_issue_time(f"{given}T{hour_of_a_date:02}:00Z" if is_date else given)


def time_range(start: datetime | str, end: datetime | str, every: str = "1d") -> list[datetime]:
    """Issue times from `start` to `end`, both included. A bare date is that whole day in UTC."""
    if not (step := re.fullmatch(r"([1-9]\d{0,4}) ?([hd]?)", every.lower())):
        raise InputError(f"--every {every[:40]!r} is not a step. Write it like 6h or 2d.")
    hours = int(step[1]) * (24 if step[2] == "d" else 1)
    first, last = _instant(start, 0), _instant(end, 23)
    if last < first:
        raise InputError(f"The range ends before it begins, at {format_time(first)}. Swap them.")
    if (count := (last - first) // timedelta(hours=hours) + 1) > MAX_ISSUE_TIMES:
        raise InputError(
            f"That range has {count:,} issue times, and the limit is {MAX_ISSUE_TIMES:,}. "
            "Shorten it, or lengthen --every."
        )
    return [first + timedelta(hours=hours * at) for at in range(count)]
