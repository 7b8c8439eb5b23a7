"""Reading what a run printed. Whether that keeps the contract is for the SQL to say."""

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

from surfcast.contract import FORECAST_FIELDS, HORIZON_HOURS, epoch_us
from surfcast.text import printable

# Enough to show that there are too many.
_HOURS_KEPT = 2 * HORIZON_HOURS
_TEXT_KEPT = 100


@dataclass(frozen=True)
class Output:
    """A value of the wrong type is None, or NaN among the numbers."""

    unreadable: str | None = None
    spot: str | None = None
    issue_time_us: int | None = None
    hour_count: int | None = None
    times_us: list[int | None] = field(default_factory=list)
    # FORECAST_FIELDS for the first hour, then for the second, and so on.
    numbers: list[float] = field(default_factory=list)


class _NotFiniteError(Exception):
    pass


def _refuse_constant(_: str) -> NoReturn:
    raise _NotFiniteError


@lru_cache(maxsize=16384)
def _parse_time(text: str) -> int | None:
    try:
        instant = datetime.fromisoformat(text.upper())
        return epoch_us(instant) if instant.tzinfo else None
    except ValueError:
        return None


def _time_us(value: Any) -> int | None:
    return _parse_time(value) if isinstance(value, str) and len(value) < _TEXT_KEPT else None


def _stray_line(stdout: bytes) -> str | None:
    """What to say if a forecast is there, with something else printed before or after it."""
    text = stdout.decode("utf-8-sig")
    first_object = re.search(r'\{\s*"', text)
    for start in (first_object.start() if first_object else 0, text.rfind("\n{") + 1):
        with suppress(ValueError, RecursionError):
            printed, end = json.JSONDecoder(parse_int=float).raw_decode(text, start)
            before, after = text[:start].strip(), text[end:].strip()
            if isinstance(printed, dict) and "hours" in printed and (before or after):
                line = printable((before or after).partition("\n")[0].strip()[:_TEXT_KEPT])
                return (
                    f'its output is not one JSON object: it printed "{line}" '
                    f"{'before' if before else 'after'} the forecast; "
                    "send logs to standard error, as with print(..., file=sys.stderr)"
                )
    return None


def read_output(stdout: bytes) -> Output:
    if not stdout.strip():
        return Output("it printed nothing")
    try:
        # Whole numbers are read as floats too, so a very long one is merely infinite.
        printed = json.loads(
            stdout.decode("utf-8-sig"), parse_int=float, parse_constant=_refuse_constant
        )
    except _NotFiniteError:
        return Output(_stray_line(stdout) or "it printed NaN or Infinity, which are not JSON")
    except RecursionError:
        return Output("its JSON is nested too deeply")
    except UnicodeDecodeError:
        return Output("its output is not UTF-8")
    except json.JSONDecodeError as error:
        not_json = f"its output is not one JSON object; see line {error.lineno}"
        return Output(_stray_line(stdout) or not_json)
    if not isinstance(printed, dict) or not isinstance(printed.get("hours"), list):
        return Output('its output is not a JSON object with a list of "hours"')

    hours = [hour if isinstance(hour, dict) else {} for hour in printed["hours"][:_HOURS_KEPT]]
    spot = printed.get("spot")
    return Output(
        spot=spot[:_TEXT_KEPT] if isinstance(spot, str) else None,
        issue_time_us=_time_us(printed.get("issue_time")),
        hour_count=len(printed["hours"]),
        times_us=[_time_us(hour.get("time")) for hour in hours],
        numbers=[
            value if type(value) is float else math.nan
            for hour in hours
            for value in map(hour.get, FORECAST_FIELDS)
        ],
    )
