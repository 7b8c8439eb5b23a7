"""Persistence that gives way, over a day, to the middle of the visible 14 days."""

import numpy as np

from . import passthrough
from .call import Forecast, Run
from .formulas import mean_direction_deg, observations, round9, turn_deg
from .inputs import LEADS_H, Array

_LATEST_SHARE = np.maximum(0, 1 - LEADS_H / 24)


def blended(field: str, latest: Array, middle: Array) -> Array:
    if field == "dir_deg":
        return round9((middle + turn_deg(latest, middle) * _LATEST_SHARE) % 360) % 360
    relaxed = round9(middle + (latest - middle) * _LATEST_SHARE)
    return np.floor(relaxed + 0.5) if field == "rating" else relaxed


def _relaxed(field: str, values: Array) -> Array:
    middle = mean_direction_deg(values) if field == "dir_deg" else np.asarray(np.median(values))
    return blended(field, values[-1], middle)


def forecast(run: Run) -> Forecast:
    return passthrough.forecast(run) | {
        field: _relaxed(field, rows[field])
        for field, rows in observations(run.spot).items()
        if len(rows[field])
    }
