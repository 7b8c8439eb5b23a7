"""Wave trains, and the places they pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surfcast.datagen.ocean.chance import Floats

GRAVITY = 9.81
_KM_PER_DEGREE = 111.2


@dataclass(frozen=True)
class Place:
    name: str
    lat: float
    lon: float

    @property
    def east_km(self) -> float:
        """From the middle of Oʻahu, as is `north_km`. A flat map is close enough."""
        return float((self.lon + 158) * _KM_PER_DEGREE * np.cos(np.radians(21.5)))

    @property
    def north_km(self) -> float:
        return (self.lat - 21.5) * _KM_PER_DEGREE


@dataclass(frozen=True)
class Train:
    """Waves from one source, as series over time. A sea is several trains at once."""

    hs_m: Floats
    tp_s: Floats
    dir_deg: Floats
    is_swell: bool

    @property
    def peak_density(self) -> Floats:
        """The height of its spectral peak, to scale. Swell packs its energy into fewer bands."""
        return self.hs_m**2 * self.tp_s * (1.8 if self.is_swell else 1.0)


def angle_between_deg(from_deg: Floats | float, to_deg: Floats) -> Floats:
    """The signed angle from one direction to another, the shorter way round."""
    difference = to_deg - from_deg
    turns: Floats = np.rint(difference / 360)
    return difference - 360 * turns


def combined(trains: Sequence[Train], peak_weights: Floats | None = None) -> Train:
    """Several trains as one. Energies add, and the tallest peak gives period and direction."""
    energy, tallest, tp_s, dir_deg = np.zeros((4, *trains[0].hs_m.shape))
    for index, train in enumerate(trains):
        peak = train.peak_density
        if peak_weights is not None:
            peak = peak * peak_weights[index]
        is_taller = peak >= tallest
        np.copyto(tallest, peak, where=is_taller)
        np.copyto(tp_s, train.tp_s, where=is_taller)
        np.copyto(dir_deg, train.dir_deg, where=is_taller)
        energy += train.hs_m**2
    return Train(np.sqrt(energy), tp_s, dir_deg, all(train.is_swell for train in trains))
