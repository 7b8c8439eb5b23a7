"""Finding a world's faults, from the model inwards, each against what has been mended already.

The model is checked against itself and the offshore buoys. The mended model then shows what is
wrong with each nearshore buoy, and with each beach.
"""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.careful_solution.mending import LOCAL_CLOCK_HOURS, Findings, Mended, cycles, offset
from benchmarks.careful_solution.regression import find_shifts, left_over, sea_columns, weights_for
from benchmarks.worked_solution.finding import _upgrade
from surfcast.forecasters.fitting.cases import Cases, guided_spots
from surfcast.forecasters.fitting.transfer import fit_transfer
from surfcast.programs.formulas import turn_deg
from surfcast.programs.inputs import SEA_FIELDS, Array, Spot, having, where
from surfcast.programs.known import Guidance, nearest_hour
from surfcast.programs.swell import tide_m, transferred_ft

_KINDS = (
    *("drift", "upgrade", "early", "local_clock", "buoy_shifts"),
    *("late", "copied", "beach_shifts", "cycles", "unreported"),
)
# Each is the least that is taken for a fault, and not for the weather.
_DRIFT_LOG_HEIGHT = 0.15
_MISTIMED_HOURS = 13
_LOCAL_CLOCK_GAIN = 0.04
_SHIFTS = {"hs_m": 0.13, "tp_s": 0.07, "dir_deg": 9, "face_ft": 0.27}
_SEASON_LOG_FACE, _TIDE_LOG_FACE = 0.2, 0.6
_COPIED_SHARE, _COARSE_UP_TO_FT = 0.42, 4.5
_SKIPPED_SHARE = 0.55

_LAG_STEP_HOURS = 2
_USUAL_LAG_HOURS = 2


def _coasts(development: Mended) -> list[tuple[Spot, Guidance]]:
    guided = guided_spots(development, "forecast")
    return list({spot.buoy_id: (spot, guidance) for spot, guidance in guided}.values())


def _check_model(export: Path, found: Findings) -> None:
    development = Mended(export, found)
    coasts = _coasts(development)
    spot, guidance = coasts[0]
    hours = np.unique(nearest_hour(spot.guidance["valid_at"]))
    far, near = (guidance.at(hours - lead_h, hours, ("hs_m",))["hs_m"] for lead_h in (120, 0))
    drift = float(np.nanmedian(np.log(far / near)))
    if abs(drift) > _DRIFT_LOG_HEIGHT:
        found["drift"]["per_hour"] = drift / 120

    stations = pq.read_table(export / "buoys.parquet", columns=["station_id"])[0].unique()
    offshore = sorted(set(stations.to_pylist()) - {spot.buoy_id for spot, _ in coasts})
    if step := _upgrade(development, [guidance for _, guidance in coasts], offshore):
        span = {"first": 0, "end": step["hour"], "fades": False}
        found["upgrade"] = {field: [span | {"size": -step[field]}] for field in SEA_FIELDS}


def _check_clocks(found: Findings, spot: Spot, guidance: Guidance) -> None:
    """Find how far the guidance is ahead of the buoy now, and whether it once was 10 h less."""
    buoy = where(having(spot.buoy, "hs_m"), slice(None, None, 4))
    hours = nearest_hour(buoy["observed_at"])
    lags_h = np.arange(-42, 37, _LAG_STEP_HOURS)

    def daily_change(values: Array) -> Array:
        return values[5:] - values[:-5]

    changes = daily_change(np.log(buoy["hs_m"]))
    errors = [
        left_over(daily_change(sea_columns(guidance, hours - lag_h)), changes) ** 2
        for lag_h in lags_h
    ]
    so_far = np.cumsum(errors, axis=1)
    steps = LOCAL_CLOCK_HOURS // _LAG_STEP_HOURS
    # By the lag now, and the last record that was stamped in local time.
    totals = (so_far[:-steps] + so_far[steps:, -1:] - so_far[steps:])[:, : -len(changes) // 14]
    best, cut = np.unravel_index(np.argmin(totals), totals.shape)
    if totals[best, cut] < (1 - _LOCAL_CLOCK_GAIN) * so_far[:, -1].min():
        found["local_clock"][spot.buoy_id] = int(hours[cut])
        lag_h = lags_h[best + steps]
    else:
        lag_h = lags_h[np.argmin(so_far[:, -1])]
    if abs(lag_h - _USUAL_LAG_HOURS) >= _MISTIMED_HOURS:
        found["early"][spot.guidance_point_id] = int(lag_h - _USUAL_LAG_HOURS)


def _check_buoy(found: Findings, spot: Spot, guidance: Guidance) -> None:
    shifts = found["buoy_shifts"][spot.buoy_id] = {}
    for field in SEA_FIELDS:
        buoy = where(having(spot.buoy, field), slice(None, None, 11))
        hours = nearest_hour(buoy["observed_at"])
        columns = np.column_stack([sea_columns(guidance, hours), cycles(spot, hours)[:, :2]])
        if field == "dir_deg":
            angles = np.radians(buoy[field])
            vectors = np.column_stack([np.sin(angles), np.cos(angles)])
            expected_deg = np.degrees(np.arctan2(*(columns @ weights_for(columns, vectors)).T))
            targets = turn_deg(buoy[field], expected_deg).clip(-60, 60)
        else:
            targets = np.log(buoy[field])
        shifts[field], _ = find_shifts(hours, targets, columns, _SHIFTS[field], may_fade=True)


def _expected_ft(spot: Spot, guidance: Guidance, hours: Array) -> Array:
    """The face at some hours, by a transfer that is fitted to the spot's reports as they stand."""
    reported = nearest_hour(spot.reports["observed_at"])
    sea = guidance.at(reported, reported, SEA_FIELDS)
    known = ~np.isnan(sea["hs_m"])
    known_hours = reported[known]
    cases = Cases(known_hours, known_hours, spot.reports["face_ft"][known], where(sea, known))
    transfer = fit_transfer(spot, "face_ft", guidance, cases)
    expected_ft = transferred_ft(transfer, guidance, hours, hours, tide_m(spot, hours))
    return np.fmax(expected_ft, 0.5)


def _check_dates(found: Findings, spot: Spot, guidance: Guidance) -> None:
    """Find whether reports are dated late, and whether they repeat while the sea changes."""
    hours, logs = nearest_hour(spot.reports["observed_at"]), np.log(spot.reports["face_ft"])
    is_soon = np.diff(hours) < 60
    is_new = np.append(True, np.diff(logs) != 0)
    slow = np.polynomial.chebyshev.chebvander(np.interp(hours, hours[[0, -1]], (-1, 1)), 8)

    def error(late_hours: int) -> float:
        columns = np.column_stack([sea_columns(guidance, hours - late_hours), slow])
        return float(left_over(columns[is_new], logs[is_new]).std())

    # A copied report is of some earlier day, so a day's lateness must fit clearly better.
    late_hours = min((0, 24, 48), key=lambda late: error(late) * (1.05 if late else 1))
    if late_hours:
        found["late"][spot.spot] = late_hours
    columns = sea_columns(guidance, hours - late_hours)
    moves = np.abs(np.diff(columns @ weights_for(columns, logs)))
    # Small surf is written down so coarsely that honest reports repeat too.
    is_telling = is_soon & (logs[:-1] > np.log(_COARSE_UP_TO_FT))
    is_telling &= moves > np.median(moves)
    repeats = ~is_new[1:][is_telling]
    if len(repeats) >= 10 and repeats.mean() > _COPIED_SHARE:
        found["copied"][spot.spot] = float(repeats.mean())


def _check_scale(development: Mended, spot: Spot, guidance: Guidance) -> None:
    """Find shifts of a beach's scale, and how it answers to the season and the tide."""
    found, name = development.findings, spot.spot
    hours, logs = nearest_hour(spot.reports["observed_at"]), np.log(spot.reports["face_ft"])
    columns = np.column_stack([cycles(spot, hours), sea_columns(guidance, hours)])
    shifts, weights = find_shifts(hours, logs, columns, _SHIFTS["face_ft"])
    found["beach_shifts"][name] = shifts
    season, tide = weights[:2], weights[2]
    found["cycles"][name] = [
        *(season * (np.hypot(*season) > _SEASON_LOG_FACE)).tolist(),
        float(tide * (abs(tide) > _TIDE_LOG_FACE)),
    ]
    development.forget("surf_reports", name)


def _check_big_days(development: Mended, spot: Spot, guidance: Guidance) -> None:
    """If big days go unreported, make up reports for them, just over the highest that there are."""
    reported = nearest_hour(spot.reports["observed_at"])
    days = np.arange(reported[0], reported[-1], 24)
    expected_ft = _expected_ft(spot, guidance, days) * development.cycle_gain(spot.spot, days)
    has_report = np.abs(days[:, None] - reported).min(axis=1) < 12
    is_big = expected_ft > np.quantile(expected_ft, 0.85)
    usual_share = has_report[expected_ft < np.median(expected_ft)].mean()
    if has_report[is_big].mean() > _SKIPPED_SHARE * usual_share:
        return
    shifts = development.findings["beach_shifts"][spot.spot]

    def scale(hours: Array) -> Array:
        return development.cycle_gain(spot.spot, hours) * np.exp(offset(shifts, hours))

    highest_ft = np.quantile(spot.reports["face_ft"] * scale(reported), 0.97)
    missing_count = round(usual_share * len(days) - has_report.sum())
    unreported = np.flatnonzero(~has_report)
    biggest = unreported[np.argsort(-expected_ft[unreported])][: round(missing_count / usual_share)]
    # Only the usual share of those days would have had a report.
    biggest = biggest[np.random.default_rng(0).random(len(biggest)) < usual_share]
    if len(biggest):
        faces_ft = 1.1 * highest_ft * (expected_ft[biggest] / expected_ft[biggest].min()) ** 1.2
        mended_ft = faces_ft / scale(days[biggest])
        development.findings["unreported"][spot.spot] = [days[biggest].tolist(), mended_ft.tolist()]


def find_faults(export: Path) -> Findings:
    found: Findings = {kind: {} for kind in _KINDS}
    _check_model(export, found)
    for spot, guidance in _coasts(Mended(export, found)):
        _check_clocks(found, spot, guidance)
    development = Mended(export, found)
    for spot, guidance in _coasts(development):
        _check_buoy(found, spot, guidance)
    for spot, guidance in guided_spots(development, "forecast"):
        _check_dates(found, spot, guidance)
        development.forget("surf_reports", spot.spot)
        _check_scale(development, spot, guidance)
        _check_big_days(development, spot, guidance)
    return found
