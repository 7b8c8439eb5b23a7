"""What islands and shelves do to passing waves: shadowing and refraction."""

from dataclasses import replace
from functools import cache

import numpy as np

from surfcast.datagen.ocean.chance import Floats
from surfcast.datagen.ocean.waves import Place, Train, angle_between_deg

# A view is the share of energy that gets through from each of these directions.
COMPASS: Floats = np.arange(360, dtype=np.float64)
_TURNS_DEG = angle_between_deg(COMPASS[:, None], COMPASS)

_SWELL_SPREAD_DEG = 13.0
_WIND_SEA_SPREAD_DEG = 27.0

# Each island's main headlands as (lat, lon): enough to cast its shadow on open water.
_HEADLANDS = {
    "Niʻihau": [(22.01, -160.08), (21.89, -160.07), (21.78, -160.21), (21.85, -160.25)],
    "Kauaʻi": [
        (22.22, -159.58),
        (22.22, -159.38),
        (22.15, -159.29),
        (21.96, -159.33),
        (21.87, -159.45),
        (22.03, -159.79),
    ],
    "Oʻahu": [
        (21.71, -157.98),
        (21.31, -157.65),
        (21.26, -157.81),
        (21.30, -158.11),
        (21.57, -158.28),
    ],
    "Molokaʻi": [(21.22, -157.25), (21.16, -156.71), (21.05, -156.87), (21.10, -157.31)],
    "Lānaʻi": [(20.91, -157.05), (20.92, -156.90), (20.81, -156.81), (20.73, -156.96)],
    "Kahoʻolawe": [(20.60, -156.57), (20.52, -156.53), (20.51, -156.70)],
    "Maui": [
        (21.03, -156.60),
        (20.94, -156.28),
        (20.76, -155.98),
        (20.58, -156.37),
        (20.90, -156.69),
    ],
    "Hawaiʻi": [
        (20.27, -155.86),
        (19.93, -155.16),
        (19.52, -154.81),
        (18.91, -155.68),
        (19.73, -156.06),
    ],
}


@cache
def _spreading(spread_deg: float) -> Floats:
    """Row i shares out over the compass the energy of a train whose mean direction is i."""
    weights = np.exp(-0.5 * (_TURNS_DEG / spread_deg) ** 2)
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares


def blurred(view: Floats, spread_deg: float) -> Floats:
    summed: Floats = (_spreading(spread_deg) * view).sum(axis=1)
    return summed


def sector(from_deg: float, to_deg: float) -> Floats:
    """1 clockwise from one bearing to the other, and 0 elsewhere."""
    return ((COMPASS - from_deg) % 360 <= (to_deg - from_deg) % 360).astype(np.float64)


def open_water(place: Place, within_km: float = np.inf) -> Floats:
    """The view from a place at sea: 0 towards an island within that range, and 1 elsewhere."""
    view = np.ones_like(COMPASS)
    for island, corners in _HEADLANDS.items():
        headlands = [Place(island, lat, lon) for lat, lon in corners]
        east_km = np.array([headland.east_km for headland in headlands]) - place.east_km
        north_km = np.array([headland.north_km for headland in headlands]) - place.north_km
        if np.hypot(east_km, north_km).min() > within_km:
            continue
        middle_deg = float(np.degrees(np.arctan2(east_km.mean(), north_km.mean())))
        sides_deg = middle_deg + angle_between_deg(
            middle_deg, np.degrees(np.arctan2(east_km, north_km))
        )
        view *= 1 - sector(sides_deg.min(), sides_deg.max())
    return view


def seaward_deg(view: Floats) -> float:
    """The middle of a view."""
    angles = np.radians(COMPASS)
    return float(np.degrees(np.arctan2(view @ np.sin(angles), view @ np.cos(angles))))


def lumpy(rng: np.random.Generator, size: float) -> Floats:
    """A view near 1 in which the sea bed focuses some directions and scatters others."""
    harmonics = np.arange(2, 6)[:, None]
    waves = np.cos(harmonics * np.radians(COMPASS) + rng.uniform(0, 2 * np.pi, harmonics.shape))
    gains: Floats = np.exp(2 * size * waves.sum(axis=0) / np.sqrt(2))
    return gains


def through(view: Floats, sea: list[Train]) -> list[Train]:
    """The part of each train that gets through. It comes from the open side of a shadow's edge."""
    passed = []
    for is_swell, spread_deg in ((True, _SWELL_SPREAD_DEG), (False, _WIND_SEA_SPREAD_DEG)):
        passing = _spreading(spread_deg) * view
        energy = passing.sum(axis=1) + 1e-9
        gain = np.sqrt(energy)
        shift_deg = (passing * _TURNS_DEG).sum(axis=1) / energy
        for train in sea:
            if train.is_swell == is_swell:
                bearing = np.rint(train.dir_deg).astype(np.intp)
                hs_m = train.hs_m * gain.take(bearing, mode="wrap")
                dir_deg = train.dir_deg + shift_deg.take(bearing, mode="wrap")
                passed.append(replace(train, hs_m=hs_m, dir_deg=dir_deg))
    return passed


def at_sea(place: Place, sea: list[Train]) -> list[Train]:
    """The sea in deep water, where the islands cast shadows but nothing refracts."""
    return through(open_water(place), sea)


def refracted(train: Train, normal_deg: float, slowing: float) -> Train:
    """Over a shelf, waves turn to face the shore. Long ones feel the bottom sooner.

    This is Snell's law, with `slowing` the share of its speed that a 14 s wave has lost. Waves
    that wrap round from behind the island come in along the coast.
    """
    slant = np.radians(np.clip(angle_between_deg(normal_deg, train.dir_deg), -90, 90))
    bent = np.arcsin(np.sin(slant) * (1 - slowing * train.tp_s / 14))
    return replace(train, dir_deg=normal_deg + np.degrees(bent))
