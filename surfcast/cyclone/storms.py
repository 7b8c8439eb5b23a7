"""What a storm is, and what a scenario may ask of a source of storms.

The two sources are `invented_storms` and `real_storms`.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol, TypeAlias

from surfcast.cyclone.dice import Dice

HOUR = timedelta(hours=1)
FIX_INTERVAL_H = 6
FIX_INTERVAL = timedelta(hours=FIX_INTERVAL_H)
FIXES_PER_DAY = 24 // FIX_INTERVAL_H
# A regular advisory is issued this long after the synoptic hour from which its forecasts count.
ADVISORY_H = 3
# A whole voyage lasts three days and a half.
VOYAGE_FIXES = 15
QUADRANTS = ("NE", "SE", "SW", "NW")

# Scenarios ask for no wind outside these.
WEAKEST_KT = 20
STRONGEST_KT = 160

# The lowest and the highest of some whole numbers, both included.
Span: TypeAlias = tuple[int, int]


def wrapped_deg(longitude_deg: float) -> float:
    """Bring a longitude, or a difference of two, into the range from -180 to 180."""
    return (longitude_deg + 180) % 360 - 180


def to_nearest(step: int, value: float) -> int:
    """Round a value to a multiple of `step`, as the Hurricane Center's products do."""
    return step * round(value / step)


def id_suffix_for(facts: object) -> str:
    """What ends the ids of samples that were drawn from some real data: a hash of its `repr`."""
    return "-" + hashlib.sha256(repr(facts).encode()).hexdigest()[:8]


class Point(NamedTuple):
    """A position. Its flat-map geometry only places things: the SQL measures them on a sphere."""

    lat: float
    lon: float

    def moved(self, bearing_deg: float, distance_nm: float, decimals: int) -> "Point":
        """Return roughly where that course leads, rounded as a prompt will print it."""
        north = distance_nm / 60 * math.cos(math.radians(bearing_deg))
        east = distance_nm / 60 * math.sin(math.radians(bearing_deg))
        lon = self.lon + east / math.cos(math.radians(self.lat + north / 2))
        return Point(round(self.lat + north, decimals), round(wrapped_deg(lon), decimals))

    def course_to(self, other: "Point") -> tuple[float, float]:
        """Return the rough bearing in degrees and distance in nm, as `moved` takes them."""
        north = other.lat - self.lat
        east = wrapped_deg(other.lon - self.lon) * math.cos(math.radians(self.lat + north / 2))
        return math.degrees(math.atan2(east, north)) % 360, 60 * math.sqrt(east**2 + north**2)


@dataclass(frozen=True)
class Fix:
    """A storm at one time."""

    storm: str
    time: datetime
    center: Point
    wind_kt: int
    pressure_hpa: int | None
    # How far winds of storm force reach in each of the QUADRANTS, if that is known.
    radii_nm: Sequence[int] | None
    # HURDAT2's codes: a status such as HU or EX, and a record identifier such as L for a landfall.
    status: str = ""
    record: str = ""
    # As `radii_nm`, for winds of hurricane force. Only a best track has them.
    hurricane_radii_nm: Sequence[int] | None = None

    @property
    def storm_id(self) -> str:
        """The id that ends the name of a real storm, such as EP092014."""
        return self.storm.rpartition("(")[2].removesuffix(")")

    @property
    def has_radii(self) -> bool:
        return any(self.radii_nm or ())


@dataclass(frozen=True)
class Wanted:
    """The stretch of track that a scenario wants: how many fixes, and what holds at the last."""

    fixes: int
    wind_kt: Span | None = None
    day_change_kt: Span | None = None
    has_radii: bool = False


class Storms(Protocol):
    """A source of storms. Each method returns None if the source has nothing of that kind."""

    @property
    def id_suffix(self) -> str:
        """What ends the id of a standard sample, so that one id never names two samples."""

    @property
    def hard_id_suffix(self) -> str:
        """What ends the id of a hard sample, which may use fixes that a standard one does not."""

    def stretch(self, dice: Dice, wanted: Wanted) -> Sequence[Fix] | None:
        """Draw consecutive six-hourly fixes that are as wanted."""

    def life(self, dice: Dice) -> Sequence[Fix] | None:
        """Draw up to six days of one storm's six-hourly fixes."""

    def voyage(self, dice: Dice) -> Sequence[Fix] | None:
        """Draw up to VOYAGE_FIXES six-hourly fixes, all of which have wind radii."""

    def raw_life(self, dice: Dice) -> Sequence[Fix] | None:
        """Draw rows of one storm's best track, whatever their hour and status."""
