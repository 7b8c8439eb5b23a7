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
        return self.hs_m**2 * self.tp_s * (1.25 if self.is_swell else 1.0)


def turn_deg(from_deg: Floats | float, to_deg: Floats) -> Floats:
    """The signed shorter way round."""
    difference = to_deg - from_deg
    return difference - 360 * np.rint(difference / 360)


def combined(trains: Sequence[Train], peak_weights: Floats | float = 1.0) -> Train:
    """Energies add. Period and direction are those of the train with the tallest peak."""
    tallest = np.argmax(np.stack([train.peak_density for train in trains]) * peak_weights, axis=0)
    return Train(
        hs_m=np.sqrt(np.sum([train.hs_m**2 for train in trains], axis=0)),
        tp_s=np.choose(tallest, [train.tp_s for train in trains]),
        dir_deg=np.choose(tallest, [train.dir_deg for train in trains]),
        is_swell=all(train.is_swell for train in trains),
    )
