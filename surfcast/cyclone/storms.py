"""Where scenarios get their storms: invented ones, or the best tracks of real ones."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias

from surfcast.cyclone.dice import Dice
from surfcast.datagen.hurdat2 import read_hurdat2

FIX_INTERVAL = timedelta(hours=6)
WEAKEST_KT, STRONGEST_KT = 20, 160

Span: TypeAlias = tuple[int, int]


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


@dataclass(frozen=True)
class Wanted:
    """A stretch of track: how many fixes, and what holds at the last of them."""

    fixes: int
    wind_kt: Span | None = None
    day_change_kt: Span | None = None
    has_radii: bool = False

    def is_met_by(self, track: Sequence[Fix]) -> bool:
        def within(span: Span | None, value: int) -> bool:
            return span is None or span[0] <= value <= span[1]

        now = track[-1]
        return (
            within(self.wind_kt, now.wind_kt)
            and within(self.day_change_kt, now.wind_kt - track[-5:][0].wind_kt)
            and (not self.has_radii or max(now.radii_nm or [0]) > 0)
        )


class Storms(Protocol):
    # Ends each sample id, so that an id never names two different samples.
    id_suffix: str

    def stretch(self, dice: Dice, wanted: Wanted) -> Sequence[Fix] | None:
        """Consecutive six-hourly fixes, or None if no storm has such a stretch."""

    def life(self, dice: Dice) -> Sequence[Fix] | None:
        """Up to six days of one storm."""


class _Basin(NamedTuple):
    lat: Span
    lon: Span
    heading_deg: Span
    first_month: int


class InventedStorms:
    id_suffix = ""

    _NAMES = ("Ailani", "Bexley", "Corin", "Dalia", "Evren", "Fenna", "Galen", "Halia", "Isaro")
    _BASINS = (
        _Basin((11, 20), (-160, -125), (265, 310), 7),  # Eastern and central Pacific
        _Basin((10, 24), (-183, -176), (265, 310), 7),  # At the date line
        _Basin((10, 24), (132, 160), (275, 340), 7),  # Western Pacific
        _Basin((13, 26), (-58, -35), (275, 330), 8),  # Atlantic
        _Basin((-20, -11), (176, 182), (100, 160), 1),  # South Pacific, at the date line
        _Basin((-19, -10), (62, 100), (215, 265), 1),  # South Indian Ocean
    )

    def stretch(self, dice: Dice, wanted: Wanted) -> Sequence[Fix]:
        change = dice.whole(*(wanted.day_change_kt or (-15, 15)))
        possible = (WEAKEST_KT + 5 + max(0, change), STRONGEST_KT - 10 + min(0, change))
        now = dice.whole(*(wanted.wind_kt or possible))
        # Steps back in time. The wind now and the wind a day ago are exact.
        winds = [
            now - round(change * step / 4) + (dice.whole(-2, 2) if step % 4 else 0)
            for step in reversed(range(wanted.fixes))
        ]
        return self._track(dice, [max(WEAKEST_KT, wind) for wind in winds])

    def life(self, dice: Dice) -> Sequence[Fix]:
        winds = [dice.whole(25, 29), dice.whole(31, 35)]
        for _ in range(dice.whole(2, 11)):
            winds.append(min(STRONGEST_KT, winds[-1] + dice.whole(1, 15)))
        for _ in range(dice.whole(1, 8)):
            winds.append(max(WEAKEST_KT + dice.whole(0, 5), winds[-1] - dice.whole(1, 16)))
        return self._track(dice, winds)

    def _track(self, dice: Dice, winds_kt: Sequence[int]) -> list[Fix]:
        name, basin = f"Tropical cyclone {dice.pick(self._NAMES)}", dice.pick(self._BASINS)
        time = datetime(2030, basin.first_month, 1, tzinfo=UTC) + dice.whole(0, 300) * FIX_INTERVAL
        center = Point(dice.uniform(*basin.lat), dice.uniform(*basin.lon))
        heading_deg, speed_kt = dice.uniform(*basin.heading_deg), dice.uniform(6, 19)
        track = []
        for wind_kt in winds_kt:
            heading_deg += dice.uniform(-6, 6)
            center = center.moved(heading_deg, 6 * speed_kt, 1)
            time += FIX_INTERVAL
            # The wind-pressure relation of Atkinson and Holliday (1977), with some scatter.
            pressure_hpa = round(1010 - (wind_kt / 6.7) ** (1 / 0.644)) + dice.whole(-2, 4)
            radii_nm = [10 * round((4 + wind_kt / 10) * dice.uniform(0.45, 1.4)) for _ in range(4)]
            track.append(Fix(name, time, center, wind_kt, pressure_hpa, radii_nm))
        return track


class RealStorms:
    """The fixes of a HURDAT2 file that are at synoptic hours, and tropical or subtropical."""

    _STATUSES = frozenset({"TD", "TS", "HU", "TY", "ST", "SD", "SS"})

    def __init__(self, path: Path) -> None:
        self.tracks: list[list[Fix]] = []
        for row in read_hurdat2(path).to_pylist():
            time = row["fixed_at"]
            if time.hour % 6 or time.minute or row["status"] not in self._STATUSES:
                continue
            if not row["wind_kt"]:
                continue
            storm = f"Tropical cyclone {row['name'].title()} ({row['storm_id']})"
            center = Point(row["lat"], row["lon"])
            last = self.tracks[-1][-1] if self.tracks else None
            if not last or (last.storm, last.time + FIX_INTERVAL) != (storm, time):
                self.tracks.append([])
            self.tracks[-1].append(
                Fix(storm, time, center, row["wind_kt"], row["pressure_hpa"], row["radii_nm"])
            )
        facts = [
            (it.storm, it.time.timestamp(), *it.center, it.wind_kt, it.pressure_hpa, it.radii_nm)
            for track in self.tracks
            for it in track
        ]
        self.id_suffix = "-" + hashlib.sha256(repr(facts).encode()).hexdigest()[:8]
        self._stretches: dict[Wanted, list[list[Fix]]] = {}
        self._lives = [track for track in self.tracks if len(track) >= 4]

    def stretch(self, dice: Dice, wanted: Wanted) -> Sequence[Fix] | None:
        if wanted not in self._stretches:
            every = (
                track[end - wanted.fixes : end]
                for track in self.tracks
                for end in range(wanted.fixes, len(track) + 1)
            )
            self._stretches[wanted] = list(filter(wanted.is_met_by, every))
        return dice.pick(self._stretches[wanted]) if self._stretches[wanted] else None

    def life(self, dice: Dice) -> Sequence[Fix] | None:
        if not self._lives:
            return None
        track = dice.pick(self._lives)
        start = dice.whole(0, max(0, len(track) - 24))
        return track[start : start + 24]
