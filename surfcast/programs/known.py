"""What was known at an issue time, for one issue time or thousands.

A run's folder is already cut, and the development data is not. Both go through these functions,
so a fit sees exactly what a run would have. Hours count from 1970; what is unknown is NaN.
"""

from collections.abc import Callable

import numpy as np

from .inputs import ALWAYS_US, HOUR_US, Array, Rows, where

HISTORY_H = 336
HORIZON_H = 120
# More hours than there are from 1970 to any date, so that two of them pack into one number.
_PACK = 2**30
# Each column has a NaN in front, so that looking up this position finds nothing.
_UNKNOWN = 0


def nearest_hour(times_us: Array) -> Array:
    return np.asarray((times_us + HOUR_US // 2 - 1) // HOUR_US)


def _after_unknown(column: Array) -> Array:
    return np.append(np.nan, column)


class Guidance:
    """One point's guidance, of one kind."""

    def __init__(self, rows: Rows) -> None:
        is_on_the_hour = rows["valid_at"] % HOUR_US == 0
        if not is_on_the_hour.all():
            rows = where(rows, is_on_the_hour)
        # The first issue time that may see each row.
        out_hour = np.maximum(rows["available_at"] // HOUR_US + 1, 0)
        self.kind = "hindsight" if (rows["available_at"] == ALWAYS_US).all() else "forecast"
        # Rows come sorted by hour and then by model run, so these keys are sorted too.
        self._keys = np.append(-(2**62), rows["valid_at"] // HOUR_US * _PACK + out_hour)
        self._values = {
            field: _after_unknown(column)
            for field, column in rows.items()
            if not field.endswith("_at")
        }

    def _positions(self, issue_hours: Array, valid_hours: Array) -> Array:
        index = np.searchsorted(self._keys, valid_hours * _PACK + issue_hours, "right") - 1
        lead_h = valid_hours - issue_hours
        is_found = self._keys[index] // _PACK == valid_hours
        is_found &= (lead_h >= -HISTORY_H) & (lead_h <= HORIZON_H)
        return np.where(is_found, index, _UNKNOWN)

    def at(self, issue_hours: Array, valid_hours: Array, fields: tuple[str, ...] = ()) -> Rows:
        """Each hour from the newest model run that was out. The two arrays broadcast."""
        index = self._positions(issue_hours, valid_hours)
        return {name: self._values[name][index] for name in fields or self._values}

    def derived(
        self, of_each_row: Callable[[Rows], Array], issue_hours: Array, valid_hours: Array
    ) -> Array:
        """A function of what `at` gives. Where rows are asked for many times, each is done once."""
        index = self._positions(issue_hours, valid_hours)
        if index.size > len(self._keys):
            return np.asarray(of_each_row(self._values)[index])
        return of_each_row(where(self._values, index))


class Series:
    """One field of one station's observations."""

    def __init__(self, rows: Rows, field: str) -> None:
        rows = where(rows, ~np.isnan(rows[field]))
        known_us = np.maximum(rows["observed_at"], rows["available_at"])
        order = np.argsort(known_us, kind="stable")
        # The first issue time that may see each observation.
        self._seen_from = np.append(-_PACK, known_us[order] // HOUR_US + 1)
        self._observed_hours = _after_unknown(rows["observed_at"][order] / HOUR_US)
        self._values = _after_unknown(rows[field][order])

    def _newest(self, hours: Array) -> Array:
        return np.searchsorted(self._seen_from, hours, "right") - 1

    def _visible(self, index: Array, issue_hours: Array) -> tuple[Array, Array]:
        """Some observations' values and ages, or NaN for any that is too old to be seen."""
        is_recent = issue_hours - self._observed_hours[index] <= HISTORY_H
        index = np.where(is_recent, index, _UNKNOWN)
        return self._values[index], issue_hours - self._observed_hours[index]

    def latest(self, issue_hours: Array, count: int = 1) -> tuple[Array, Array]:
        """The last `count` values to arrive, newest first, and their ages in hours."""
        index = np.maximum(self._newest(issue_hours)[:, None] - np.arange(count), 0)
        return self._visible(index, issue_hours[:, None])

    def during(self, issue_hours: Array, hours: Array) -> Array:
        """The last value to arrive in each of some hours. The two arrays broadcast."""
        index = self._newest(hours + 1)
        is_found = (self._seen_from[index] == hours + 1) & (hours < issue_hours)
        return self._visible(np.where(is_found, index, _UNKNOWN), issue_hours)[0]


def known_mean(values: Array) -> Array:
    """The mean along the last axis of what is not NaN; NaN where nothing is."""
    count = np.count_nonzero(~np.isnan(values), axis=-1)
    return np.asarray(np.nansum(values, axis=-1) / np.where(count, count, np.nan))
