"""Guidance scaled by each site's gains for its direction, blended with persistence.

A site that the fit never saw gets its gains from the visible 14 days, or else from its window.
"""

from typing import Any

import numpy as np

from .call import Forecast, Run
from .formulas import cleanness, observations, rating, turn_deg
from .gains import Table, apply_table, fit_table
from .inputs import LEADS_H, SEA_FIELDS, Array, Rows, Spot, having, where
from .known import Guidance, nearest_hour

TABLE_FIELDS = (*SEA_FIELDS, "face_ft")
# For a field with nothing to fit on: the share of persistence at first, and its hours to fade.
USUAL_DECAY = {"share": 0.9, "hours": 18}
USUAL_CLEANNESS = 0.7


def site_of(spot: Spot, field: str) -> str:
    """Spots that share a buoy and a guidance point share one fit of the sea."""
    return f"{spot.buoy_id} from {spot.guidance_point_id}" if field in SEA_FIELDS else spot.spot


def blend(field: str, modelled: Array, latest: Array, age_h: Array, decay: Any) -> Array:
    """Move towards the latest observation, if there is one, by less as it grows older."""
    gap = turn_deg(latest, modelled) if field == "dir_deg" else latest - modelled
    blended = modelled + np.nan_to_num(gap * decay["share"] * np.exp(-age_h / decay["hours"]))
    if field == "rating":
        return np.asarray(np.floor(blended + 0.5))
    return np.asarray(blended % 360 if field == "dir_deg" else blended)


def usual_cleanness(spot: Spot) -> float:
    wind = having(spot.wind, "speed_ms")
    clean = cleanness(wind["speed_ms"], wind["dir_deg"], spot.shore_normal_deg)
    return float(np.median(clean)) if len(clean) else USUAL_CLEANNESS


def _table_from_history(run: Run, guidance: Guidance, field: str, rows: Rows) -> Table:
    sea = guidance.at(np.array(run.issue_hour), nearest_hour(rows["observed_at"]), SEA_FIELDS)
    is_paired = ~np.isnan(sea["hs_m"])
    return fit_table(run.spot, field, where(sea, is_paired), rows[field][is_paired])


def forecast_with(run: Run, fits: Any) -> Forecast:
    """`fits` has, for each kind of guidance, `tables` by field and site, and `decays` by field."""
    guidance, observed = Guidance(run.spot.guidance), observations(run.spot)
    fit = fits.get(guidance.kind, {"tables": {}, "decays": {}})
    sea = guidance.at(np.array(run.issue_hour), run.issue_hour + LEADS_H, SEA_FIELDS)

    def blended(field: str, modelled: Array) -> Array:
        rows = observed[field]
        if not len(rows[field]):
            return modelled
        age_h = run.issue_hour + LEADS_H - nearest_hour(rows["observed_at"][-1])
        return blend(field, modelled, rows[field][-1], age_h, fit["decays"].get(field, USUAL_DECAY))

    hours = {}
    for field in TABLE_FIELDS:
        table = fit["tables"].get(field, {}).get(site_of(run.spot, field))
        table = table or _table_from_history(run, guidance, field, observed[field])
        hours[field] = blended(field, apply_table(table, field, sea))
    ratings = rating(hours["face_ft"], hours["tp_s"], np.array(usual_cleanness(run.spot)))
    return hours | {"rating": blended("rating", ratings)}


def forecast(run: Run) -> Forecast:
    return forecast_with(run, run.coefficients())
