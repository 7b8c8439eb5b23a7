"""Persistence that gives way, over a day, to the middle of the visible 14 days."""

import numpy as np

from . import passthrough
from .call import Forecast, Run
from .formulas import mean_direction_deg, observations, round9, turn_deg
from .inputs import LEADS_H, Array

_LATEST_SHARE = np.maximum(0, 1 - LEADS_H / 24)


def _relaxed(field: str, values: Array) -> Array:
    if field == "dir_deg":
        middle = mean_direction_deg(values)
        return round9((middle + turn_deg(values[-1], middle) * _LATEST_SHARE) % 360) % 360
    middle = np.asarray(np.median(values))
    relaxed = round9(middle + (values[-1] - middle) * _LATEST_SHARE)
    return np.floor(relaxed + 0.5) if field == "rating" else relaxed


def forecast(run: Run) -> Forecast:
    return passthrough.forecast(run) | {
        field: _relaxed(field, rows[field])
        for field, rows in observations(run.spot).items()
        if len(rows[field])
    }
