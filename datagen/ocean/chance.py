"""The ocean's clock, and its randomness."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from surfcast.schemas import INSTANT

Floats: TypeAlias = NDArray[np.float64]

# Time is hours since HOUR_ZERO. The simulation runs for months either side of the years it reports.
HOUR_ZERO = datetime(2017, 11, 1, tzinfo=UTC)
HOURS: Floats = np.arange(9 * 2**13, dtype=np.float64)
FIRST_INSTANT = datetime(2018, 1, 1, tzinfo=UTC)
END_INSTANT = datetime(2026, 1, 1, tzinfo=UTC)
HST_HOURS = -10
_YEAR_HOURS = 365.25 * 24


def hour_of(instant: datetime) -> float:
    return (instant - HOUR_ZERO).total_seconds() / 3600


def instants(hours: Floats, repeat: int = 1) -> pa.Array:
    """Timestamps, to the minute, each `repeat` times over."""
    minutes = np.rint(hours * 60).astype(np.int64) + int(HOUR_ZERO.timestamp()) // 60
    return pa.array(np.repeat(minutes * 60_000_000, repeat), INSTANT)


def season(hours: Floats, peak_day: int) -> Floats:
    """1 on that day of each year, falling to 0 half a year away."""
    since_peak = hours - hour_of(FIRST_INSTANT) - 24 * peak_day
    return 0.5 + 0.5 * np.cos(2 * np.pi * since_peak / _YEAR_HOURS)


def sample(hourly: Floats, hours: Floats) -> Floats:
    """A series with a value for each of HOURS, read at any times."""
    return np.interp(hours, HOURS, hourly)


@cache
def _response(memory_hours: float) -> Floats:
    """The gain, at each frequency, of the filter that smooths white noise."""
    return np.asarray(1 / (1 + (2 * np.pi * np.fft.rfftfreq(HOURS.size) * memory_hours) ** 2))


def wander(rng: np.random.Generator, memory_hours: float) -> Floats:
    """Smooth noise of unit variance for each of HOURS, correlated over about `memory_hours`."""
    series = np.fft.irfft(np.fft.rfft(rng.standard_normal(HOURS.size)) * _response(memory_hours))
    return series / float(series.std())


@dataclass(frozen=True)
class Chance:
    """A random stream for each name, so that no site depends on which others are simulated."""

    seed: int

    def of(self, *names: str) -> np.random.Generator:
        key = tuple("/".join(names).encode())
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
