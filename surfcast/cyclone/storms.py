"""Where scenarios get their storms: invented ones, or the best tracks of real ones."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias

from surfcast.cyclone.dice import Dice
from surfcast.cyclone.fixes import FIX_INTERVAL, Fix, Point, pressure_for
from surfcast.cyclone.invented import arch, recurving, with_statuses
from surfcast.datagen.hurdat2 import read_fixes

WEAKEST_KT, STRONGEST_KT = 20, 160

# Three days and a half, and the least that a verification needs.
_VOYAGE_FIXES, _FEWEST_VOYAGE_FIXES = 15, 7
_RAW_ROWS = 30

Span: TypeAlias = tuple[int, int]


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

    @property
    def hard_id_suffix(self) -> str:
        """The same for the hard tasks, which also read the rows that the others pass over."""

    def stretch(self, dice: Dice, wanted: Wanted) -> Sequence[Fix] | None:
        """Consecutive six-hourly fixes, or None if no storm has such a stretch."""

    def life(self, dice: Dice) -> Sequence[Fix] | None:
        """Up to six days of one storm."""

    def voyage(self, dice: Dice) -> Sequence[Fix] | None:
        """Days of six-hourly fixes, each with radii of 34 kt winds."""

    def raw_life(self, dice: Dice) -> Sequence[Fix] | None:
        """Rows of one storm's best track, whatever their hour and status."""


class _Basin(NamedTuple):
    lat: Span
    lon: Span
    heading_deg: Span
    first_month: int


class InventedStorms:
    id_suffix = hard_id_suffix = ""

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

    def voyage(self, dice: Dice) -> Sequence[Fix]:
        peak_kt = dice.pick([dice.whole(50, 72), dice.whole(66, 135)])
        first_kt, last_kt = (dice.whole(40, peak_kt) for _ in range(2))
        winds = arch(first_kt, peak_kt, last_kt, _VOYAGE_FIXES, dice.whole(4, 10))
        return recurving(dice, self._name(dice), winds)

    def raw_life(self, dice: Dice) -> Sequence[Fix]:
        count, peak_kt = dice.whole(14, 26), dice.whole(55, 145)
        winds = arch(25, peak_kt, dice.whole(40, 55), count, count // 2 + dice.whole(-1, 2))
        return with_statuses(dice, recurving(dice, self._name(dice), winds))

    def _name(self, dice: Dice) -> str:
        return f"Tropical cyclone {dice.pick(self._NAMES)}"

    def _track(self, dice: Dice, winds_kt: Sequence[int]) -> list[Fix]:
        name, basin = self._name(dice), dice.pick(self._BASINS)
        time = datetime(2030, basin.first_month, 1, tzinfo=UTC) + dice.whole(0, 300) * FIX_INTERVAL
        center = Point(dice.uniform(*basin.lat), dice.uniform(*basin.lon))
        heading_deg, speed_kt = dice.uniform(*basin.heading_deg), dice.uniform(6, 19)
        track = []
        for wind_kt in winds_kt:
            heading_deg += dice.uniform(-6, 6)
            center = center.moved(heading_deg, 6 * speed_kt, 1)
            time += FIX_INTERVAL
            pressure_hpa = pressure_for(wind_kt) + dice.whole(-2, 4)
            radii_nm = [10 * round((4 + wind_kt / 10) * dice.uniform(0.45, 1.4)) for _ in range(4)]
            track.append(Fix(name, time, center, wind_kt, pressure_hpa, radii_nm))
        return track


def _facts(fix: Fix) -> tuple[object, ...]:
    return fix.storm, fix.time.timestamp(), *fix.center, fix.wind_kt, fix.pressure_hpa, fix.radii_nm


def _suffix(facts: Iterable[object]) -> str:
    return "-" + hashlib.sha256(repr(list(facts)).encode()).hexdigest()[:8]


class RealStorms:
    """A HURDAT2 file. `tracks` has its fixes at synoptic hours that are tropical or subtropical."""

    _STATUSES = frozenset({"TD", "TS", "HU", "TY", "ST", "SD", "SS"})

    def __init__(self, path: Path) -> None:
        fixes = [
            Fix(
                f"Tropical cyclone {row['name'].title()} ({row['storm_id']})",
                row["fixed_at"],
                Point(row["lat"], row["lon"]),
                *(row[it] for it in ("wind_kt", "pressure_hpa", "radii_nm", "status", "record")),
            )
            for row in read_fixes(path)
            if row["wind_kt"]
        ]
        self.tracks: list[list[Fix]] = []
        for fix in fixes:
            if self._is_regular(fix):
                last = self.tracks[-1][-1] if self.tracks else None
                if not last or (last.storm, last.time + FIX_INTERVAL) != (fix.storm, fix.time):
                    self.tracks.append([])
                self.tracks[-1].append(fix)
        self._fixes = fixes
        self.id_suffix = _suffix(_facts(it) for track in self.tracks for it in track)
        self._stretches: dict[Wanted, list[list[Fix]]] = {}
        self._lives = [track for track in self.tracks if len(track) >= 4]

    def _is_regular(self, fix: Fix) -> bool:
        return not (fix.time.hour % 6 or fix.time.minute) and fix.status in self._STATUSES

    @cached_property
    def hard_id_suffix(self) -> str:
        return _suffix((_facts(it), it.status, it.record) for it in self._fixes)

    @cached_property
    def _voyages(self) -> list[list[Fix]]:
        """The longest that the file has, up to a whole one."""
        spells = [
            list(spell)
            for track in self.tracks
            for has_radii, spell in groupby(track, lambda it: max(it.radii_nm or [0]) > 0)
            if has_radii
        ]
        count = max(_FEWEST_VOYAGE_FIXES, min(_VOYAGE_FIXES, max(map(len, spells), default=0)))
        return [it[at : at + count] for it in spells for at in range(len(it) - count + 1)]

    @cached_property
    def _raw_lives(self) -> list[list[Fix]]:
        """Those with a strong row to leave out, if the file has any."""
        lives = [list(rows)[-_RAW_ROWS:] for _, rows in groupby(self._fixes, lambda it: it.storm)]
        tricky = {it.storm for it in self._fixes if it.wind_kt >= 45 and not self._is_regular(it)}
        return [life for life in lives if life[0].storm in tricky] or lives

    def voyage(self, dice: Dice) -> Sequence[Fix] | None:
        return dice.pick(self._voyages) if self._voyages else None

    def raw_life(self, dice: Dice) -> Sequence[Fix] | None:
        return dice.pick(self._raw_lives) if self._raw_lives else None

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
