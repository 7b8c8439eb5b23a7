"""The persistence baseline: each field's latest visible value, or passthrough's with none."""

import numpy as np

from . import passthrough
from .call import Forecast, Run
from .formulas import observations
from .inputs import LEADS_H


def forecast(run: Run) -> Forecast:
    return passthrough.forecast(run) | {
        field: np.full(len(LEADS_H), rows[field][-1])
        for field, rows in observations(run.spot).items()
        if len(rows[field])
    }
