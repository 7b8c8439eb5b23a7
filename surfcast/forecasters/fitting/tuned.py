"""Fitting `tuned`: a transfer per site, networks per buoy, and weights for the clues.

A clue is a reason to expect more or less than usual, such as the error of the last report. A lesson
is what one spot teaches about the clues: a column for each, the targets, and each case's weight.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any, get_args

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped, unused-ignore]

from surfcast.contract import GuidanceKind
from surfcast.forecasters.fitting.cases import (
    FEWEST_CASES,
    Cases,
    draw_cases,
    guided_spots,
    observed_at_hours,
    write_coefficients,
)
from surfcast.forecasters.fitting.network import train
from surfcast.forecasters.fitting.reference import best_decay
from surfcast.forecasters.fitting.transfer import fit_transfer
from surfcast.programs.features import Features, buoy_features
from surfcast.programs.formulas import rated_reports
from surfcast.programs.inputs import SEA_FIELDS, Array, Folder, Rows, Spot
from surfcast.programs.known import HORIZON_H, Guidance, Series, nearest_hour
from surfcast.programs.network import Network, network_file, predict
from surfcast.programs.reference import site_of
from surfcast.programs.surf import KNOT_LEADS_H, USUAL_WEIGHTS, by_lead, log_ratio, surf_clues
from surfcast.programs.swell import Transfer, usual_transfer
from surfcast.programs.wind import wind_clues

_CASES_PER_TRANSFER = 2000
# The clues' weights are shared, so the spots share these cases too.
_CLUE_CASES, _FEWEST_CLUE_CASES = 3000, 400
# A buoy with a long record gets more than the usual issue times: one for every so many hours.
_USUAL_ISSUE_TIMES, _MOST_ISSUE_TIMES, _HOURS_PER_ISSUE_TIME = 1000, 3000, 30
# Each issue time gives one lead from every stretch of this many hours.
_LEAD_STEP_H = 4
# The blend with persistence is chosen on leads up to this.
_BLENDED_LEADS_H = 12
# How firmly a clue's weight is held to 0.
_RIDGE = 30
# A face that is out of the ordinary is drawn back by at most this power, so it still grows.
_LEAST_WEIGHT_OF_CHANGE = -0.2


def _issue_hours(spot: Spot, guidance: Guidance, rng: np.random.Generator) -> Array:
    """Issue times, spread over the hours that have guidance and a measurement some days later."""
    hours = np.unique(nearest_hour(spot.buoy["observed_at"]))[:, None] - HORIZON_H // 2
    seas = guidance.at(hours, hours + np.array([0, HORIZON_H // 2, HORIZON_H]), ("hs_m",))
    usable = hours[~np.isnan(seas["hs_m"]).any(axis=1), 0]
    count = min(max(len(usable) // _HOURS_PER_ISSUE_TIME, _USUAL_ISSUE_TIMES), _MOST_ISSUE_TIMES)
    stretches = np.array_split(usable, count)
    return np.array([rng.choice(stretch) for stretch in stretches if len(stretch)], np.int64)


def _fit_buoy(
    spot: Spot, guidance: Guidance, at_buoy: Transfer
) -> tuple[Network, dict[str, Array]] | None:
    """A buoy's network and its trials against persistence, or None if there is too little data."""
    rng = np.random.default_rng(0)
    issue_hours = _issue_hours(spot, guidance, rng)
    starts_h = np.arange(1, HORIZON_H + 1, _LEAD_STEP_H)
    leads_h = starts_h + rng.integers(0, _LEAD_STEP_H, (len(issue_hours), len(starts_h)))
    valid_hours = (issue_hours[:, None] + leads_h).ravel()
    measured = {field: observed_at_hours(spot.buoy, field, valid_hours) for field in SEA_FIELDS}
    fewest = min(np.count_nonzero(~np.isnan(values)) for values in measured.values())
    if fewest < FEWEST_CASES["hs_m"]:
        return None
    features = buoy_features(spot, guidance, at_buoy, issue_hours, leads_h)
    network = train(features, measured, max(len(issue_hours) / _USUAL_ISSUE_TIMES, 1))
    is_soon = leads_h <= _BLENDED_LEADS_H
    rows = is_soon.ravel()
    soon = predict(network, Features(features.values[rows], features.trust[rows]))
    trials = {}
    for field, modelled in soon.items():
        latest, age_h = Series(spot.buoy, field).latest(issue_hours)
        held = np.broadcast_to(latest, leads_h.shape)[is_soon]
        observed = measured[field][rows]
        trial = np.array([modelled, held, (age_h + leads_h)[is_soon], observed])
        trials[field] = trial[:, ~np.isnan(observed)]
    return network, trials


def least_absolute(columns: Array, targets: Array, weights: Array) -> Array:
    """Regression on weighted absolute error, by reweighting least squares. Unused columns get 0."""
    scaled = weights / weights.mean()
    for _ in range(12):
        weighted = columns.T * scaled
        found = np.linalg.solve(
            weighted @ columns + _RIDGE * np.eye(len(weighted)), weighted @ targets
        )
        scaled = weights / weights.mean() / np.maximum(np.abs(targets - columns @ found), 0.02)
    return np.asarray(found)


def _clue_weights(lessons: list[tuple[Array, Array, Array]]) -> Array | None:
    """The weights that all spots share, from each spot's columns, targets and case weights."""
    if sum(len(targets) for _, targets, _ in lessons) < _FEWEST_CLUE_CASES:
        return None
    columns, targets, weights = map(np.concatenate, zip(*lessons, strict=True))
    return least_absolute(columns, targets, weights).reshape(-1, len(KNOT_LEADS_H))


def _surf_lesson(
    spot: Spot, guidance: Guidance, at_break: Transfer, at_buoy: Transfer, count: int
) -> tuple[Array, Array, Array]:
    cases = draw_cases(spot.reports, "face_ft", guidance, count, repeats=3)
    expected_ft, clues = surf_clues(
        spot, guidance, at_break, at_buoy, cases.issue_hours, cases.valid_hours
    )
    # An error in the ratio costs feet in proportion to the face.
    return by_lead(clues, cases.leads_h), log_ratio(cases.observed, expected_ft), expected_ft


def _wind_lesson(spot: Spot, guidance: Guidance, count: int) -> tuple[Array, Array, Array]:
    cases = draw_cases(rated_reports(spot), "clean", guidance, count, repeats=3)
    usual, clues = wind_clues(spot, guidance, cases.issue_hours, cases.valid_hours)
    return by_lead(clues, cases.leads_h), cases.observed - usual, np.ones(len(cases))


def _enough_cases(rows: Rows, field: str, guidance: Guidance) -> Cases | None:
    cases = draw_cases(rows, field, guidance, _CASES_PER_TRANSFER)
    return cases if len(cases) >= FEWEST_CASES[field] else None


def _fit_buoys(spots: list[tuple[Spot, Guidance]], submission: Path) -> dict[str, Any]:
    transfers = {}
    trials = defaultdict(list)
    sites = {site_of(spot, "hs_m"): (spot, guidance) for spot, guidance in spots}
    for site, (spot, guidance) in sites.items():
        cases = _enough_cases(spot.buoy, "hs_m", guidance)
        if not cases:
            continue
        transfer = fit_transfer(spot, "hs_m", guidance, cases)
        fitted = _fit_buoy(spot, guidance, transfer)
        if not fitted:
            continue
        network, site_trials = fitted
        transfers[site] = transfer
        path = submission / network_file(guidance.kind, site)
        path.parent.mkdir(exist_ok=True)
        np.savez(path, allow_pickle=False, **network)
        for field, trial in site_trials.items():
            trials[field].append(trial)
    decays = {field: best_decay(field, found) for field, found in trials.items()}
    return {"buoys": transfers, "decays": decays}


def _fit_breaks(spots: list[tuple[Spot, Guidance]], buoys: dict[str, Transfer]) -> dict[str, Any]:
    transfers = {
        spot.spot: fit_transfer(spot, "face_ft", guidance, cases)
        for spot, guidance in spots
        if (cases := _enough_cases(spot.reports, "face_ft", guidance))
    }
    surf_lessons, wind_lessons = [], []
    for spot, guidance in spots:
        if at_break := transfers.get(spot.spot):
            count = _CLUE_CASES // len(transfers)
            at_buoy = buoys.get(site_of(spot, "hs_m")) or usual_transfer(spot, "hs_m")
            surf_lessons.append(_surf_lesson(spot, guidance, at_break, at_buoy, count))
            wind_lessons.append(_wind_lesson(spot, guidance, count))
    surf_weights = _clue_weights(surf_lessons)
    if surf_weights is not None:
        surf_weights[-1] = np.maximum(surf_weights[-1], _LEAST_WEIGHT_OF_CHANGE)
    return {
        "breaks": transfers,
        "surf_weights": USUAL_WEIGHTS if surf_weights is None else surf_weights,
        "wind_weights": _clue_weights(wind_lessons),
    }


def fit(development: Folder, submission: Path) -> None:
    fits = {}
    # The matrices are small. One thread is faster, and sums in one order whatever the cores.
    with threadpool_limits(1):
        for kind in get_args(GuidanceKind):
            spots = list(guided_spots(development, kind))
            buoys = _fit_buoys(spots, submission)
            fits[kind] = buoys | _fit_breaks(spots, buoys["buoys"])
    write_coefficients(submission, fits)
