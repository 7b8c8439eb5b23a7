"""Which labels, days and thresholds are verified, and making the views answer for them."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime

from surfcast.archive import Connection
from surfcast.archive.connect import limit_memory, literal
from surfcast.errors import InputError
from surfcast.verification import CHANNELS

Bound = date | datetime | str | None

# Each is worked out once, as a temporary table that takes the view's place for those after it.
_STAGES = (
    "chosen_runs",
    "chosen_observations",
    "chosen_persistence",
    "chosen_guidance",
    "compared_pairs",
    "label_shares",
)
_DATE_CHARS = len("2026-07-31")


def _bound(given: Bound, option: str) -> str | None:
    """A date or an instant, as the variables verify_from and verify_to take it."""
    if given is None:
        return None
    if isinstance(given, str):
        text = given.strip()
        kind = date if len(text) <= _DATE_CHARS else datetime
        try:
            given = kind.fromisoformat(text)
        except ValueError:
            raise InputError(
                f"{option} {text!r} is not a date. Write it like 2026-07-31."
            ) from None
    if not 1900 <= given.year <= 2200:
        raise InputError(f"{option} {given} is not between 1900 and 2200. Correct the year.")
    if not isinstance(given, datetime):
        return given.isoformat()
    if given.tzinfo is None:
        raise InputError(f"{option} {given} has no time zone. Give a date alone, or end it in Z.")
    return given.astimezone(UTC).isoformat()


def _threshold(given: str) -> str:
    """Such as surf=15.0, from surf=15 or face_ft=15."""
    name, _, number = map(str.strip, given.partition("="))
    channel = CHANNELS.get(name, name)
    with suppress(ValueError):
        if channel in ("surf", "hs", "tp", "rating") and 0 < float(number) < math.inf:
            return f"{channel}={float(number)}"
    raise InputError(
        f"--threshold {given!r} is not a channel and a number over 0. Write it like surf=15 (in "
        "feet), hs=2.5 (in metres), tp=14 (in seconds) or rating=3."
    )


def _as_list(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(dict.fromkeys(given))


@dataclass(frozen=True)
class Choice:
    """The variables that the views of sql/verification/ answer for."""

    labels: Sequence[str] = ()
    since: str | None = None
    until: str | None = None
    thresholds: Sequence[str] = ()

    @staticmethod
    def checked(
        labels: str | Sequence[str], since: Bound, until: Bound, thresholds: str | Sequence[str]
    ) -> "Choice":
        first, last = _bound(since, "--from"), _bound(until, "--to")
        # A last day includes every instant of that day, so only the dates are compared then.
        if first and last and first[: len(last)] > last:
            raise InputError("--from is after --to. Swap them.")
        return Choice(_as_list(labels), first, last, list(map(_threshold, _as_list(thresholds))))

    def set_variables(self, connection: Connection) -> None:
        values = {
            "labels": f"[{', '.join(map(literal, self.labels))}]" if self.labels else "null",
            "from": literal(self.since) if self.since else "null",
            "to": literal(self.until) if self.until else "null",
            "thresholds": f"[{', '.join(map(literal, self.thresholds))}]",
        }
        for name, value in values.items():
            connection.execute(f"set variable verify_{name} = {value}")

    def apply(self, connection: Connection) -> None:
        """Make the connection's views answer for this choice, and quickly."""
        limit_memory(connection)
        self.set_variables(connection)
        for stage in _STAGES:
            connection.execute(f"create or replace temp table {stage} as from archive.main.{stage}")
