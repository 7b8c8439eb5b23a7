"""What the fits share: the development rows, cases drawn from them, and writing the result.

A case is a past observation posed as a forecast, with an issue time up to five days before it.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from surfcast.programs.call import COEFFICIENTS_FILE
from surfcast.programs.formulas import nearest
from surfcast.programs.inputs import (
    ALWAYS_US,
    HOUR_US,
    SEA_FIELDS,
    Array,
    Folder,
    Rows,
    Spot,
    where,
)
from surfcast.programs.known import HORIZON_H, Guidance, nearest_hour

# With fewer cases than these, the 14 days that a run sees for itself are as good a guide.
FEWEST_CASES = {"face_ft": 60, **dict.fromkeys(SEA_FIELDS, 1500)}


class FolderInMemory(Folder):
    """The six tables of an input folder, which were never written to disk."""

    def __init__(self, tables: dict[str, pa.Table]) -> None:
        super().__init__(Path())
        self._tables = tables


@dataclass(frozen=True)
class Cases:
    """Arrays of one length. `sea` is the guidance for each hour, as its issue time knew it."""

    issue_hours: Array
    valid_hours: Array
    observed: Array
    sea: Rows

    def __len__(self) -> int:
        return len(self.observed)

    @property
    def leads_h(self) -> Array:
        return np.asarray(self.valid_hours - self.issue_hours)


def guided_spots(development: Folder, kind: str) -> Iterator[tuple[Spot, Guidance]]:
    """Each spot whose point has guidance of this kind, with that guidance."""
    spots = development.spots.values()
    for point in sorted({spot.guidance_point_id for spot in spots}):
        rows = development.rows("guidance", point)
        is_of_kind = (rows["available_at"] == ALWAYS_US) == (kind == "hindsight")
        if is_of_kind.any():
            guidance = Guidance(rows if is_of_kind.all() else where(rows, is_of_kind))
            for spot in spots:
                if spot.guidance_point_id == point:
                    yield spot, guidance


def draw_cases(rows: Rows, field: str, guidance: Guidance, most: int, repeats: int = 1) -> Cases:
    """At most `most` cases, evenly spread, using each observation up to `repeats` times."""
    hours = nearest_hour(rows["observed_at"])
    has_guidance = ~np.isnan(guidance.at(hours, hours, ("hs_m",))["hs_m"])
    usable = np.flatnonzero(has_guidance & ~np.isnan(rows[field]))
    count = min(most, repeats * len(usable))
    chosen = usable[np.arange(count) * len(usable) // max(count, 1)]
    issue_hours = hours[chosen] - np.random.default_rng(0).integers(1, HORIZON_H + 1, count)
    sea = guidance.at(issue_hours, hours[chosen], SEA_FIELDS)
    kept = ~np.isnan(sea["hs_m"])
    return Cases(
        issue_hours[kept], hours[chosen][kept], rows[field][chosen][kept], where(sea, kept)
    )


def observed_at_hours(rows: Rows, field: str, hours: Array) -> Array:
    """The value that was observed within half an hour of each of these hours, or NaN."""
    index = nearest(rows["observed_at"], hours * HOUR_US, HOUR_US // 2)
    return np.where(index >= 0, rows[field][index], np.nan)


def write_coefficients(submission: Path, coefficients: object) -> None:
    """Write fitted numbers as JSON, with arrays to five decimals.

    A NaN raises an error here, so that it never reaches a graded run.
    """
    text = json.dumps(
        coefficients,
        default=lambda array: np.round(np.asarray(array, np.float64), 5).tolist(),
        allow_nan=False,
    )
    (submission / COEFFICIENTS_FILE).write_text(text + "\n", encoding="utf-8")
