"""A storm at one time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

FIX_INTERVAL = timedelta(hours=6)
QUADRANTS = ("NE", "SE", "SW", "NW")


class Point(NamedTuple):
    lat: float
    lon: float

    def moved(self, bearing_deg: float, distance_nm: float, decimals: int) -> "Point":
        """Roughly where that course leads. It only places things: SQL measures them."""
        north = distance_nm / 60 * math.cos(math.radians(bearing_deg))
        east = distance_nm / 60 * math.sin(math.radians(bearing_deg))
        lon = self.lon + east / math.cos(math.radians(self.lat + north / 2))
        return Point(round(self.lat + north, decimals), round((lon + 180) % 360 - 180, decimals))

    def course_to(self, other: "Point") -> tuple[float, float]:
        """The rough bearing in degrees and distance in nm: the inverse of `moved`."""
        north = other.lat - self.lat
        east = (other.lon - self.lon + 180) % 360 - 180
        east *= math.cos(math.radians(self.lat + north / 2))
        return math.degrees(math.atan2(east, north)) % 360, 60 * math.sqrt(east**2 + north**2)


@dataclass(frozen=True)
class Fix:
    storm: str
    time: datetime
    center: Point
    wind_kt: int
    pressure_hpa: int | None
    radii_nm: Sequence[int] | None
    # As HURDAT2 has them: such as HU or EX, and L for a landfall.
    status: str = ""
    record: str = ""


def pressure_for(wind_kt: int) -> int:
    """In hPa, by the relation of Atkinson and Holliday (1977)."""
    return round(1010 - math.pow(wind_kt / 6.7, 1 / 0.644))
