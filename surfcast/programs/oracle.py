"""The oracle of one world: networks that learned it from years of other weather.

It is run like any program, and sees only a run's input folder. A coast is the spots that share a
guidance point and a buoy. Each has networks for its sea, its faces and its ratings.
"""

from typing import Any

import numpy as np

from .call import Forecast, Run
from .features import Features
from .formulas import highest_face_ft
from .inputs import HOUR_US, Array, Folder, Rows, Spot, where
from .known import HISTORY_H, HORIZON_H, Guidance, Series, known_mean
from .network import WEIGHTS, Network, layers, predict, standardised
from .swell import HOURS_PER_YEAR, Transfer, tide_m, transferred_ft

# Hours about the valid one, and how many harmonics of the swell's direction each is given.
_AROUND_H = {-48: 1, -24: 1, -10: 2, -2: 4, 8: 2}
# How many of the buoy's last records are averaged, and the lead over which that fades.
_MEMORIES = ((3, 10), (20, 50))
_REPORTS_USED = 6
# A probe's sea can be far from any in the twin. These keep every number finite there.
_LEAST_FT, _MOST_LOG_GAIN = 0.3, 4


def coast_of(spot: Spot) -> str:
    return f"{spot.guidance_point_id}-{spot.buoy_id}"


def is_survey(reports: Rows) -> Array:
    """Which reports are the survey's, which alone is out too late for any run to see it."""
    return np.asarray(reports["available_at"] - reports["observed_at"] > HISTORY_H * HOUR_US)


def _harmonics(degrees: Array, count: int) -> list[Array]:
    angles = np.radians(degrees, dtype=np.float32)
    return [wave(order * angles) for order in range(1, count + 1) for wave in (np.cos, np.sin)]


def _described(sea: Rows, prefix: str, harmonics: int) -> list[Array]:
    size = np.sqrt(sea[f"{prefix}hs_m"])
    directions = _harmonics(sea[f"{prefix}dir_deg"], harmonics)
    return [size, np.log(sea[f"{prefix}tp_s"]), *(size * part for part in directions)]


class Coast:
    """What the networks are shown of a coast.

    `lag_h` is how much too soon its guidance is. `transfers` are from that guidance to each beach.
    """

    def __init__(self, folder: Folder, lag_h: int, transfers: dict[str, Transfer]) -> None:
        self.spots = [folder.spots[beach] for beach in transfers]
        self._lag_h = lag_h
        self._transfers = transfers
        points = sorted({spot.guidance_point_id for spot in folder.spots.values()})
        self._others = {point: Guidance(folder.rows("guidance", point)) for point in points}
        self.guidance = self._others.pop(self.spots[0].guidance_point_id)

    def _sea(self, guidance: Guidance, issue_hours: Array, hours: Array) -> Rows:
        return guidance.at(issue_hours, np.minimum(hours - self._lag_h, issue_hours + HORIZON_H))

    def _transferred_ft(self, spot: Spot, issue_hours: Array, hours: Array) -> Array:
        hours = np.minimum(hours - self._lag_h, issue_hours + HORIZON_H)
        transfer, tide = self._transfers[spot.spot], tide_m(spot, hours)
        return np.fmax(transferred_ft(transfer, self.guidance, issue_hours, hours, tide), _LEAST_FT)

    def _report_errors(self, spot: Spot, issue_hours: Array) -> Array:
        """The logarithms of the last reports over the transfer's faces, newest first."""
        reports = where(spot.reports, ~is_survey(spot.reports))
        hours = reports["observed_at"] // HOUR_US
        # Two days on, the last model run that has these hours is out.
        expected_ft = self._transferred_ft(spot, hours + 48, hours)
        errors = np.log(np.maximum(reports["face_ft"], _LEAST_FT) / expected_ft)
        return Series(reports | {"error": errors}, "error").latest(issue_hours, _REPORTS_USED)[0]

    def _memory(self, issue_hours: Array, count: int) -> tuple[list[Array], Array]:
        """The buoy's last records beside the guidance for them, and their age."""
        buoy = self.spots[0].buoy
        seen, ages_h = {}, {}
        for field in ("hs_m", "tp_s", "dir_deg"):
            seen[field], ages_h[field] = Series(buoy, field).latest(issue_hours, count)
        age_h = known_mean(ages_h["hs_m"])
        then = issue_hours - np.rint(np.nan_to_num(age_h)).astype(int)
        sea = self._sea(self.guidance, issue_hours, then)
        measured = [known_mean(column) for column in _described(seen, "", 1)]
        error = np.log(measured[0] ** 2 / np.maximum(sea["hs_m"], 0.05))
        guided = [*_described(sea, "swell_", 1), *_described(sea, "wind_sea_", 1)]
        return [*measured, error, *guided], age_h

    def features(self, issue_hours: Array, valid_hours: Array) -> Features:
        """The first columns are the logarithms of each beach's transferred face."""
        times, leads_h = (issue_hours, valid_hours), valid_hours - issue_hours
        columns = [np.log(self._transferred_ft(spot, *times)) for spot in self.spots]
        columns += [leads_h, *_harmonics(360 * valid_hours / HOURS_PER_YEAR, 1)]
        columns.append(tide_m(self.spots[0], valid_hours))
        for offset_h, harmonics in _AROUND_H.items():
            sea = self._sea(self.guidance, issue_hours, valid_hours + offset_h)
            columns += _described(sea, "swell_", harmonics) + _described(sea, "wind_sea_", 1)
        # Another point, in another island's shadow, shows a swell that a larger one hides here.
        for guidance in self._others.values():
            columns += _described(self._sea(guidance, issue_hours, valid_hours), "swell_", 1)
        errors = [self._report_errors(spot, issue_hours) for spot in self.spots]
        columns += map(known_mean, errors)
        trusts = [np.ones(len(leads_h))] * len(columns)
        columns += [own[:, 0] for own in errors]
        trusts += [np.exp(-leads_h / 48)] * len(errors)
        for count, fade_h in _MEMORIES:
            memory, age_h = self._memory(issue_hours, count)
            trust = np.nan_to_num(np.exp(-(leads_h + age_h - count / 2) / fade_h))
            columns += [*memory, trust]
            trusts += [trust] * len(memory) + [trusts[0]]
        return Features(np.stack(columns, 1, dtype="f4"), np.stack(trusts, 1, dtype="f4"))

    def rating_inputs(
        self, issue_hours: Array, valid_hours: Array, faces_ft: Array, tp_s: Array
    ) -> Array:
        """The forecast faces and period, and what foretells the wind, each of about unit size."""
        columns = [*np.log(np.maximum(faces_ft.T, 0.5) / 4), (tp_s - 11) / 3]
        columns += _harmonics(15 * (valid_hours % 24), 1)
        columns += _harmonics(360 * valid_hours / HOURS_PER_YEAR, 1)
        for offset_h in (-12, 0, 12, 24):
            sea = self._sea(self.guidance, issue_hours, valid_hours + offset_h)
            size, period, *directions = _described(sea, "wind_sea_", 1)
            columns += [4 * (size - 1.2), 4 * (period - 2), *(2 * part for part in directions)]
        wind = self.spots[0].wind
        fade = np.exp(-(valid_hours - issue_hours) / 36)
        for part in _harmonics(wind["dir_deg"], 1):
            series = Series(wind | {"part_ms": wind["speed_ms"] * part}, "part_ms")
            columns.append(fade * known_mean(series.latest(issue_hours, 6)[0]) / 2)
        return np.asarray(np.nan_to_num(np.stack([*columns, fade], 1, dtype="f4")))


def output_of(network: Network, member: str, inputs: Array) -> Array:
    """A column for each beach, from the network of the `faces` or of the `ratings`."""
    output = layers({name: network[f"{member}_{name}"] for name in WEIGHTS}, inputs)[-1]
    return np.asarray(network[f"{member}_centre"] + output * network[f"{member}_spread"])


def faces_ft(network: Network, features: Features) -> Array:
    log_gains = output_of(network, "faces", standardised(network, features))
    log_gains = log_gains.clip(-_MOST_LOG_GAIN, _MOST_LOG_GAIN)
    return np.asarray(np.exp(features.values[:, : log_gains.shape[1]] + log_gains))


def forecast(run: Run) -> Forecast:
    fit: Any = run.coefficients()[coast_of(run.spot)]
    with np.load(run.submission / f"{coast_of(run.spot)}.npz") as file:
        network = dict(file)
    coast = Coast(run.spot.folder, fit["lag_h"], fit["transfers"])
    times = np.repeat(run.issue_hours, HORIZON_H), run.valid_hours
    features = coast.features(*times)
    sea, faces = predict(network, features), faces_ft(network, features)
    ratings = output_of(network, "ratings", coast.rating_inputs(*times, faces, sea["tp_s"]))
    # A spot with no reports is never scored on its face, and takes a neighbour's.
    beach = coast.spots.index(run.spot) if run.spot in coast.spots else 0
    face_ft = faces[:, beach] * np.interp(faces[:, beach], *fit["roundings"][beach])
    face_ft = np.fmin(face_ft, highest_face_ft(coast.guidance.at(*times)["hs_m"]))
    return sea | {"face_ft": face_ft, "rating": np.rint(ratings[:, beach])}
