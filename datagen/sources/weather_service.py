"""The lines that head every text product of the Weather Service in Honolulu, in capitals.

FZHW52 PHFO 150143 CCA
343 PM HST WED JAN 14 2026
"""

import re
from datetime import UTC, datetime, timedelta

from surfcast.datagen.tables.times import HST, MONTHS

# The UTC day, hour and minute at which it was sent, and a mark if it amends an earlier product.
WMO_HEADING = re.compile(r"[A-Z]{4}\d\d [A-Z]{4} (\d\d)(\d\d)(\d\d)( [A-Z]{3})?")
CLOCK = r"(\d\d?):?(\d\d) ?([AP])M"
ISSUE_LINE = re.compile(rf"(?:ISSUED .* )?{CLOCK} HST \w{{3}} (\w{{3}}) +(\d\d?) (\d{{4}})")


def on_day(day: datetime, hour: str, minute: str, half: str) -> datetime | None:
    """The time on that day that the groups of CLOCK give, or None if no clock shows it."""
    if not (1 <= int(hour) <= 12 and int(minute) <= 59):
        return None
    return day.replace(hour=int(hour) % 12 + (12 if half == "P" else 0), minute=int(minute))


def issue_time(issue_line: re.Match[str]) -> datetime | None:
    """The Hawaiian time on an ISSUE_LINE, or None if there is no such time."""
    hour, minute, half, month, day, year = issue_line.groups()
    try:
        midnight = datetime(int(year), MONTHS[month.lower()], int(day), tzinfo=HST)
    except (KeyError, ValueError):
        return None
    return on_day(midnight, hour, minute, half)


def published_at(issued_at: datetime, heading: re.Match[str] | None) -> datetime:
    """The later of the issue time and the WMO heading's, since a correction may keep either."""
    issued_at = issued_at.astimezone(UTC)
    if heading:
        day, hour, minute = map(int, heading.groups()[:3])
        midnight = issued_at.replace(hour=0, minute=0)
        for day_sent in (midnight, midnight + timedelta(days=1)):
            if day_sent.day == day:
                return max(issued_at, day_sent + timedelta(hours=hour, minutes=minute))
    return issued_at
