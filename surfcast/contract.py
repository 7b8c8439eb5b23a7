"""Names and limits of the forecast contract. The numbers that decide a score are in sql/rules."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from surfcast.errors import InputError

# A probe joins a word from each list, and expects that spot to be refused.
MADE_UP_SPOT_NAMES = (("atlantis", "lemuria", "avalon", "thule"), ("reef", "point", "bay", "beach"))
# The built-in programs that are fitted on the development years.
FITTED_BUILT_INS = ("climatology", "reference", "tuned")
# The built-in program that knows what a world hides. It is graded, and never ranked.
ORACLE = "oracle"
DATA_TABLES = ("buoys", "winds", "surf_reports", "guidance", "tides")
# Each table of the catalog, with the SQL that names one of its rows.
CATALOG_KEYS = {
    "spots": "spot",
    "stations": "station_id",
    "guidance_points": "point_id",
    "spot_aliases": "kind || ' ' || alias",
    "regions": "region",
    "thresholds": "threshold_id",
}

RELEASE = "0.4.0"

ENTRY_POINT = "forecast.py"
ALLOWED_LIBRARIES = ("numpy", "pandas", "pyarrow", "polars")
FORECAST_FIELDS = ("face_ft", "hawaiian_ft", "hs_m", "tp_s", "dir_deg", "rating")
HORIZON_HOURS = 120
HISTORY_HOURS = 14 * 24

# The years of every world, and of an archive that was given none. For an archive's own, ask
# `archive.years`. Everything before the train year is development data.
DEVELOPMENT_END = datetime(2024, 1, 1, tzinfo=UTC)
SPLIT_YEARS = {"train": 2024, "test": 2025}
LEVELS = ("easy", "medium", "hard", "wild")

DEFAULT_RULES = "v1"
MIXED_TASK_RULES = "v3"
DEFAULT_TASK_SEED = 0

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
HOUR_US = 3_600_000_000
_MICROSECOND = timedelta(microseconds=1)

DataKind = Literal["real", "synthetic"]
GuidanceKind = Literal["forecast", "hindsight"]
# A table of forecasts can also be scored with no guidance at all.
TABLE_GUIDANCE_KINDS = ("forecast", "hindsight", "none")
# A function that is told how many steps are done, and how many there are in all.
Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Limits:
    """What one run, and one submission, may use."""

    # This is CPU time. A run may also sleep for this long; waiting for a core is never counted.
    run_seconds: float = 20.0
    memory_bytes: int = 2 * 1024**3
    output_bytes: int = 5 * 1024**2
    scratch_bytes: int = 100 * 1024**2
    submission_bytes: int = 100 * 1024**2
    # After this many time-outs, counted in run order, the remaining runs fail unrun.
    timeouts: int = 3


def isolation_is_required() -> bool:
    """Whether programs must be confined by the kernel. They must, unless the user waives it."""
    return os.environ.get("SURFCAST_REQUIRE_ISOLATION", "").lower() not in ("0", "false", "no")


def format_time(instant: datetime) -> str:
    """The spelling that programs are given, such as 2025-01-15T18:00:00Z."""
    return instant.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def epoch_us(instant: datetime) -> int:
    return (instant - EPOCH) // _MICROSECOND


def from_epoch_us(microseconds: int) -> datetime:
    return EPOCH + microseconds * _MICROSECOND


def parse_issue_time(given: datetime | str) -> datetime:
    """An issue time in UTC. It must name its zone and be on the hour, or be "now"."""
    if given == "now":
        return datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    example = "Write it like 2025-01-15T18:00:00Z."
    if not isinstance(given, str | datetime):
        raise InputError(f"{given!r} is not an issue time. {example}")
    try:
        instant = datetime.fromisoformat(given.strip()) if isinstance(given, str) else given
        if instant.tzinfo is None:
            raise InputError(f"The issue time {given} has no time zone. {example}")
        instant = instant.astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{given!r} is not an issue time. {example}") from None
    if epoch_us(instant) % HOUR_US:
        raise InputError(f"The issue time {given} is not on the hour. {example}")
    return instant
