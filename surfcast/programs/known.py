"""What was known at an issue time, for one issue time or thousands.

A run's folder is already cut, and the development archive is not. Both go through these functions,
so a fit sees exactly what a run would have. Hours count from 1970; what is unknown is NaN.
"""

import numpy as np

from .inputs import ALWAYS_US, HOUR_US, Array, Rows, where

HISTORY_H = 336
HORIZON_H = 120
# More hours than there are from 1970 to any date, so that two of them pack into one number.
_PACK = 2**30


def nearest_hour(times_us: Array) -> Array:
    return (times_us + HOUR_US // 2 - 1) // HOUR_US


def _picked(rows: Rows, index: Array, is_found: Array) -> Rows:
    if not is_found.any():
        return {name: np.full(is_found.shape, np.nan) for name in rows}
    return {name: np.where(is_found, column[index], np.nan) for name, column in rows.items()}


class Guidance:
    """One point's guidance, of one kind."""

    def __init__(self, rows: Rows) -> None:
        rows = where(rows, rows["valid_at"] % HOUR_US == 0)
        out_hour = np.maximum(rows["available_at"] // HOUR_US + 1, 0)
        self.is_hindsight = bool((rows["available_at"] == ALWAYS_US).all())
        # Rows come sorted by hour and then by model run, and so do these.
        self._keys = np.append(-(2**62), rows["valid_at"] // HOUR_US * _PACK + out_hour)
        self._values = {name: it for name, it in rows.items() if not name.endswith("_at")}

    @property
    def kind(self) -> str:
        return "hindsight" if self.is_hindsight else "forecast"

    def at(self, issue_hours: Array, valid_hours: Array, fields: tuple[str, ...] = ()) -> Rows:
        """Each hour from the newest model run that was out. The two arrays broadcast."""
        index = np.searchsorted(self._keys, valid_hours * _PACK + issue_hours, "right") - 1
        lead_h = valid_hours - issue_hours
        is_found = self._keys[index] // _PACK == valid_hours
        is_found &= (lead_h >= -HISTORY_H) & (lead_h <= HORIZON_H)
        values = {name: self._values[name] for name in fields or self._values}
        return _picked(values, index - 1, is_found)


class Series:
    """One field of one station's observations."""

    def __init__(self, rows: Rows, field: str) -> None:
        rows = where(rows, ~np.isnan(rows[field]))
        known_us = np.maximum(rows["observed_at"], rows["available_at"])
        order = np.argsort(known_us, kind="stable")
        # The first issue time that may see each observation.
        self._seen_from = known_us[order] // HOUR_US + 1
        self.observed_at, self.values = rows["observed_at"][order], rows[field][order]

    def __len__(self) -> int:
        return len(self.values)

    def _visible(self, index: Array, issue_hours: Array) -> tuple[Array, Array]:
        rows = {"value": self.values, "age_h": self.observed_at / HOUR_US}
        found = _picked(rows, np.maximum(index, 0), index >= 0)
        age_h = issue_hours - found["age_h"]
        is_visible = age_h <= HISTORY_H
        return np.where(is_visible, found["value"], np.nan), np.where(is_visible, age_h, np.nan)

    def latest(self, issue_hours: Array, count: int = 1) -> tuple[Array, Array]:
        """The last `count` values to arrive, newest first, and their ages in hours."""
        newest = np.searchsorted(self._seen_from, issue_hours, "right") - 1
        return self._visible(newest[:, None] - np.arange(count), issue_hours[:, None])

    def hourly(self, issue_hours: Array, hours: int) -> Array:
        """The last value to arrive in each of the `hours` before an issue time, oldest first."""
        ends = issue_hours[:, None] + np.arange(-hours, 1)
        arrived = np.searchsorted(self._seen_from, ends, "right")
        index = np.where(np.diff(arrived) > 0, arrived[:, 1:] - 1, -1)
        return self._visible(index, issue_hours[:, None])[0]
