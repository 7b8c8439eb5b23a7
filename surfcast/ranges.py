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
    step = re.fullmatch(r"(?P<count>[1-9]\d{0,4}) ?(?P<unit>[hd]?)", every.lower())
    if not step:
        raise InputError(f"--every {every[:40]!r} is not a step. Write it like 6h or 2d.")
    unit = timedelta(days=1) if step["unit"] == "d" else timedelta(hours=1)
    gap = int(step["count"]) * unit
    first = _instant(start, hour_of_a_date=0)
    last = _instant(end, hour_of_a_date=23)
    if last < first:
        raise InputError(
            f"The range of issue times ends before it begins, at {format_time(first)}. Swap its "
            "start and its end."
        )
    count = (last - first) // gap + 1
    if count > MAX_ISSUE_TIMES:
        raise InputError(
            f"That range has {count:,} issue times, and the limit is {MAX_ISSUE_TIMES:,}. "
            "Shorten it, or lengthen --every."
        )
    return [first + index * gap for index in range(count)]
