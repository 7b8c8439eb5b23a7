"""Fitting `oracle` on a world's twin: the same sites and model, in six years of other weather.

The twin has none of the mishaps that are over by the graded year, and all of those that last, and
its beaches are surveyed throughout. So the oracle needs no code for any kind of mishap.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped, unused-ignore]

from surfcast.forecasters.fitting.cases import draw_cases, observed_at_hours, write_coefficients
from surfcast.forecasters.fitting.network import descend, train
from surfcast.forecasters.fitting.transfer import fit_transfer
from surfcast.programs.formulas import rated_reports
from surfcast.programs.inputs import HOUR_US, SEA_FIELDS, Array, Folder, Rows, Spot, where
from surfcast.programs.known import HORIZON_H, Guidance, nearest_hour
from surfcast.programs.network import Network, predict, standardised
from surfcast.programs.oracle import Coast, coast_of, faces_ft, is_survey
from surfcast.programs.swell import Transfer

# Each surveyed hour is posed as a forecast this many times, at different leads.
_REPEATS = 2
_SEA_CASES, _TRANSFER_CASES = 25_000, 1500
# How many times longer than `tuned`'s each network is trained.
_PLENTY = {"sea": 1.5, "faces": 2, "ratings": 1}
_WEIGHT_DECAY = 1.0
_ROUNDING_BINS = 24


def _lag_h(spot: Spot) -> int:
    """How much sooner the guidance has a change of height than the spot's buoy does."""
    buoy = where(spot.buoy, ~np.isnan(spot.buoy["hs_m"]))
    hours = nearest_hour(buoy["observed_at"])[::5]
    guidance = Guidance(spot.guidance)
    measured = np.diff(np.log(buoy["hs_m"][::5]))

    def agreement(lag_h: int) -> float:
        guided = guidance.at(hours - lag_h, hours - lag_h, ("hs_m",))["hs_m"]
        return float(np.nansum(np.diff(np.log(guided)) * measured))

    return max(range(-36, 37, 2), key=agreement)


def _surveyed(reports: Rows) -> Rows:
    return where(reports, is_survey(reports))


def _transfer(spot: Spot, lag_h: int) -> Transfer:
    guidance, survey = Guidance(spot.guidance), _surveyed(spot.reports)
    survey["observed_at"] = survey["observed_at"] - lag_h * HOUR_US
    cases = draw_cases(survey, "face_ft", guidance, _TRANSFER_CASES)
    return fit_transfer(spot, "face_ft", guidance, cases)


def _member(member: str, inputs: Array, targets: Array) -> Network:
    """Train the network of the `faces` or of the `ratings`, and name its arrays after that."""
    centre, spread = np.nanmean(targets, axis=0), np.nanstd(targets, axis=0) + 0.1
    scores = ((targets - centre) / spread).astype(np.float32)
    weights = descend(inputs, [scores], _WEIGHT_DECAY, _PLENTY[member])
    weights |= {"centre": centre, "spread": spread}
    return {f"{member}_{name}": values for name, values in weights.items()}


def _rounding(forecast_ft: Array, survey: Rows, hours: Array) -> Array:
    """Some forecast faces, and the factor that brings each nearest to the ranges that are written.

    The distance to a range is least, on average, at the median of all the ranges' ends.
    """
    ends_ft = np.stack([observed_at_hours(survey, end, hours) for end in ("low_ft", "high_ft")])
    bins = np.array_split(np.argsort(forecast_ft), _ROUNDING_BINS)
    middles_ft = np.array([np.median(forecast_ft[cases]) for cases in bins])
    best_ft = [np.nanquantile(ends_ft[:, cases], np.linspace(0.4, 0.6, 9)).mean() for cases in bins]
    return np.stack([middles_ft, best_ft / middles_ft])


def _fit_coast(twin: Folder, beaches: list[str]) -> tuple[Network, dict[str, Any]]:
    rng = np.random.default_rng(0)
    lag_h = _lag_h(twin.spots[beaches[0]])
    transfers = {beach: _transfer(twin.spots[beach], lag_h) for beach in beaches}
    coast = Coast(twin, lag_h, transfers)

    def posed(hours: Array) -> tuple[Array, Array]:
        """An issue hour at a random lead before each of these hours, and the hours themselves."""
        return hours - rng.integers(1, HORIZON_H + 1, len(hours)), hours

    buoy = coast.spots[0].buoy
    measured = where(buoy, np.sort(rng.integers(len(buoy["hs_m"]), size=_SEA_CASES)))
    features = coast.features(*posed(nearest_hour(measured["observed_at"])))
    network = train(features, {field: measured[field] for field in SEA_FIELDS}, _PLENTY["sea"])

    surveys = [_surveyed(spot.reports) for spot in coast.spots]
    hours = np.repeat(nearest_hour(surveys[0]["observed_at"]), _REPEATS)
    times = posed(hours)
    features = coast.features(*times)
    observed_ft = np.column_stack(
        [observed_at_hours(survey, "face_ft", hours) for survey in surveys]
    )
    log_gains = np.log(observed_ft) - features.values[:, : len(beaches)]
    network |= _member("faces", standardised(network, features), log_gains)
    forecast_ft = faces_ft(network, features)

    rated = [_surveyed(rated_reports(spot)) for spot in coast.spots]
    ratings = np.column_stack([observed_at_hours(reports, "rating", hours) for reports in rated])
    inputs = coast.rating_inputs(*times, forecast_ft, predict(network, features)["tp_s"])
    network |= _member("ratings", inputs, ratings)
    roundings = [
        _rounding(own_ft, survey, hours)
        for own_ft, survey in zip(forecast_ft.T, surveys, strict=True)
    ]
    return network, {"lag_h": lag_h, "transfers": transfers, "roundings": roundings}


def fit(twin: Folder, submission: Path) -> None:
    beaches_by_coast = defaultdict(list)
    for name, spot in twin.spots.items():
        if len(spot.reports["face_ft"]):
            beaches_by_coast[coast_of(spot)].append(name)
    fits = {}
    with threadpool_limits(1):
        for coast, beaches in beaches_by_coast.items():
            network, fits[coast] = _fit_coast(twin, beaches)
            np.savez(submission / f"{coast}.npz", allow_pickle=False, **network)
    write_coefficients(submission, fits)
