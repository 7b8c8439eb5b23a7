"""The same middling day everywhere, always. It shows what no information earns."""

import numpy as np

from .call import Forecast, Run
from .inputs import LEADS_H

_DAY = {"face_ft": 3.0, "hs_m": 1.5, "tp_s": 10.0, "dir_deg": 330.0, "rating": 2}


def forecast(run: Run) -> Forecast:
    return {field: np.full(len(LEADS_H), value) for field, value in _DAY.items()}
