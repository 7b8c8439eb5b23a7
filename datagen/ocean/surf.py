"""Waves breaking on a reef, and what the lifeguard writes down."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from surfcast import schemas
from surfcast.contract import HISTORY_HOURS
from surfcast.datagen.ocean import shelter
from surfcast.datagen.ocean.chance import HOURS, HST_HOURS, Floats, instants, sample, wander
from surfcast.datagen.ocean.settings import Columns, Site
from surfcast.datagen.ocean.waves import GRAVITY, Place, Train, angle_between_deg
from surfcast.datagen.ocean.weather import Weather

_FEET_PER_METRE = 1 / 0.3048
# A wave breaks when its height reaches this share of the depth.
_BREAKER_INDEX = 0.78
# The day's readings go out together at 15:15 HST.
_PUBLISHED_HOUR = 15.25 - HST_HOURS
_CUSTOMARY_RANGES_FT = np.array(
    [
        (0, 1), (1, 2), (1, 3), (2, 3), (2, 4), (3, 4), (3, 5), (4, 6), (5, 7), (6, 8),
        (6, 10), (8, 10), (8, 12), (10, 12), (10, 15), (12, 18), (15, 20), (18, 22),
        (20, 25), (20, 30), (25, 35), (30, 40), (40, 50),
    ],
    dtype=np.float64,
)  # fmt: skip
# The heights that the Goddard-Caldwell observers use in 2010-14, but for a few days in a hundred,
# and 40 for the rarest swells. As in an ingest of that record, the face is double, 15% either way.
_HAWAIIAN_FT = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 18, 20, 25, 30, 40)
_HAWAIIAN_RANGES_FT = np.round(np.outer(_HAWAIIAN_FT, (1.7, 2.3)), 1)
# Those observers give the day's highest sets: the highest at these hours from the time of record.
_WATCHED_HOURS = (-4, 2, 8)
_SURVEY_HOURS_HST = np.array([7, 9, 13, 16])
# A survey is out only once it is too old for any run's history, so no program ever sees one.
SURVEY_DELAY_HOURS = 2 * HISTORY_HOURS


@dataclass(frozen=True)
class Beach(Place):
    """What the catalog says of a spot."""

    shore_normal_deg: float
    window_from_deg: float
    window_to_deg: float


@dataclass(frozen=True)
class Reef:
    """What the catalog does not say of a spot, and a forecaster has to learn."""

    view: Floats
    # How much the reef favours long periods, as a power of the period.
    period_power: float
    depth_m: float
    # The share of height gained for each metre of tide: some breaks like it low.
    tide_gain: float

    def face_ft(self, sea: list[Train], tide_m: Floats) -> Floats:
        energy = np.zeros_like(tide_m)
        for train in shelter.through(self.view, sea):
            # Shoaling to the break point, after Komar and Gaughan.
            breaker_m = 0.39 * GRAVITY**0.2 * (train.tp_s * train.hs_m**2) ** 0.4
            energy += (breaker_m * (train.tp_s / 14) ** self.period_power) ** 2
        unlimited_m = np.sqrt(energy) * (1 + self.tide_gain * tide_m)
        limit_m = _BREAKER_INDEX * (self.depth_m + tide_m)
        return _FEET_PER_METRE * limit_m * np.tanh(unlimited_m / limit_m)


def draw_reef(beach: Beach, rng: np.random.Generator, window_turn_deg: int = 0) -> Reef:
    window = shelter.sector(beach.window_from_deg, beach.window_to_deg)
    # The true window is a little off the charted one, and some swell wraps in from beyond it.
    window = np.roll(window, rng.integers(-8, 9) + window_turn_deg)
    view = 0.9 * window + 0.1 * shelter.blurred(window, 30)
    # Refraction spreads a slanting swell along more shore.
    slant = np.radians(
        angle_between_deg(beach.shore_normal_deg + rng.normal(0, 10), shelter.COMPASS)
    )
    view *= np.maximum(np.cos(slant), 0.2)
    # Shores that take the winter swell have outer reefs, which focus it and hold more size.
    winter_exposure = float(np.average(window, weights=shelter.sector(300, 350)))
    gain = (0.72 + 0.3 * winter_exposure) * np.exp(rng.uniform(-0.45, 0.35))
    return Reef(
        view=view * shelter.lumpy(rng, 0.14) * gain**2,
        period_power=rng.uniform(0.35, 0.85),
        depth_m=(5 + 8 * winter_exposure) * rng.uniform(0.7, 1.4),
        tide_gain=rng.uniform(-0.2, 0.25),
    )


def _written_down(calls: Columns, site: Site) -> pa.Table:
    """Each face as the nearest of the ranges that the beach's observer uses."""
    ranges_ft = _HAWAIIAN_RANGES_FT if site.calls_hawaiian else _CUSTOMARY_RANGES_FT
    middles_ft = ranges_ft.mean(axis=1)
    nearest = np.searchsorted((middles_ft[1:] + middles_ft[:-1]) / 2, calls["face_ft"])
    columns = [
        pa.array(calls["spot"].tolist(), pa.string()),
        instants(calls["hour"]),
        instants(calls["hour"] + calls["delay_hours"]),
        *ranges_ft[nearest].T,
    ]
    return pa.table(columns, schema=schemas.SURF_REPORTS)


def lifeguard_reports(
    weather: Weather, beach: Beach, tide_m: Floats, rng: np.random.Generator, site: Site = Site()
) -> pa.Table:
    """One range a day, read between 10:00 and 11:45 HST, and any survey of the beach.

    `tide_m` has a value for each of HOURS.
    """
    reef = draw_reef(beach, rng, site.window_turn_deg)
    reef = replace(reef, depth_m=reef.depth_m * site.depth_gain)
    midnights = HOURS[:-24:24]
    daily_hours = midnights - HST_HOURS + 10 + rng.integers(8, size=midnights.size) / 4
    # Sand moves and crews change over weeks.
    slow_error = wander(rng, 240)

    def true_face_ft(hours: Floats) -> Floats:
        sea = [site.distorted(train, hours) for train in weather.sea(beach, hours)]
        return reef.face_ft(sea, sample(tide_m, hours)) * site.face_gain(hours)

    def looks(hours: Floats, delay_hours: Floats, guesswork: float) -> Columns:
        watched_hours = _WATCHED_HOURS if site.calls_hawaiian else (0,)
        face_ft = np.max([true_face_ft(hours + later) for later in watched_hours], axis=0)
        tide_then_m = sample(tide_m, hours)
        face_ft = site.changed("face", hour=hours, face_ft=face_ft, tide_m=tide_then_m)["face_ft"]
        misjudged = 0.07 * sample(slow_error, hours) + rng.normal(0, guesswork, hours.size)
        return {
            "spot": np.full(hours.size, beach.name),
            "hour": hours,
            "delay_hours": delay_hours,
            "face_ft": face_ft * np.exp(misjudged),
        }

    daily = looks(daily_hours, midnights + _PUBLISHED_HOUR - daily_hours, guesswork=0.15)
    daily = site.changed("record", **daily)
    on_duty = site.in_service(rng)[daily_hours.astype(np.int64)]
    on_duty &= (rng.random(daily_hours.size) > 0.08) & ~np.isnan(daily["face_ft"])
    reports = _written_down(daily, site).filter(on_duty)

    survey_hours = (midnights[:, None] - HST_HOURS + _SURVEY_HOURS_HST).ravel()
    survey_hours = survey_hours[survey_hours >= site.surveyed_hour]
    if not survey_hours.size:
        return reports
    survey = looks(survey_hours, np.full_like(survey_hours, SURVEY_DELAY_HOURS), guesswork=0.08)
    return pa.concat_tables([reports, _written_down(survey, site)]).sort_by("observed_at")
