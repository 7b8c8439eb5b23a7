"""Real storms, drawn from the best tracks in a HURDAT2 file."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path

from surfcast.cyclone.dice import Dice
from surfcast.cyclone.hurdat2 import read_fixes
from surfcast.cyclone.storms import (
    FIX_INTERVAL,
    FIX_INTERVAL_H,
    FIXES_PER_DAY,
    VOYAGE_FIXES,
    Fix,
    Span,
    Wanted,
    id_suffix_for,
)

_TROPICAL_OR_SUBTROPICAL = frozenset({"TD", "TS", "HU", "TY", "ST", "SD", "SS"})
# A forecast cannot be verified on a shorter voyage.
_FEWEST_VOYAGE_FIXES = 7
_MOST_LIFE_FIXES = 6 * FIXES_PER_DAY
_MOST_RAW_ROWS = 30
# A row with this much wind changes ACE noticeably if it is counted by mistake.
_NOTICEABLE_KT = 45


class RealStorms:
    """A source of `Storms` that draws on a HURDAT2 file.

    `tracks` holds the unbroken runs of each storm's regular fixes. A fix is regular if it is at a
    synoptic hour and the storm is tropical or subtropical.
    """

    def __init__(self, path: Path) -> None:
        self._fixes = [fix for fix in read_fixes(path) if fix.wind_kt]
        self.tracks = _unbroken_tracks(filter(is_regular, self._fixes))
        self._lives = [track for track in self.tracks if len(track) >= FIXES_PER_DAY]
        self._stretches: dict[Wanted, list[list[Fix]]] = {}

    @cached_property
    def id_suffix(self) -> str:
        return id_suffix_for([_facts(fix) for track in self.tracks for fix in track])

    @cached_property
    def hard_id_suffix(self) -> str:
        return id_suffix_for([(_facts(fix), fix.status, fix.record) for fix in self._fixes])

    def stretch(self, dice: Dice, wanted: Wanted) -> Sequence[Fix] | None:
        if wanted not in self._stretches:
            every_stretch = _windows(self.tracks, wanted.fixes)
            self._stretches[wanted] = [fixes for fixes in every_stretch if _suits(fixes, wanted)]
        return dice.pick(self._stretches[wanted]) if self._stretches[wanted] else None

    def life(self, dice: Dice) -> Sequence[Fix] | None:
        if not self._lives:
            return None
        track = dice.pick(self._lives)
        start = dice.whole(0, max(0, len(track) - _MOST_LIFE_FIXES))
        return track[start : start + _MOST_LIFE_FIXES]

    def voyage(self, dice: Dice) -> Sequence[Fix] | None:
        return dice.pick(self._voyages) if self._voyages else None

    def raw_life(self, dice: Dice) -> Sequence[Fix] | None:
        return dice.pick(self._raw_lives) if self._raw_lives else None

    @cached_property
    def _voyages(self) -> list[list[Fix]]:
        """Every whole voyage. If the file has none, these are the longest that it has."""
        spells = []
        for track in self.tracks:
            for has_radii, spell in groupby(track, lambda fix: fix.has_radii):
                if has_radii:
                    spells.append(list(spell))
        longest = max(map(len, spells), default=0)
        return list(_windows(spells, max(_FEWEST_VOYAGE_FIXES, min(VOYAGE_FIXES, longest))))

    @cached_property
    def _raw_lives(self) -> list[list[Fix]]:
        """The last rows of each storm that has a strong row to leave out, or else of every one."""
        by_storm = groupby(self._fixes, lambda fix: fix.storm)
        lives = [list(rows)[-_MOST_RAW_ROWS:] for _, rows in by_storm]
        tricky_storms = {
            fix.storm
            for fix in self._fixes
            if fix.wind_kt >= _NOTICEABLE_KT and not is_regular(fix)
        }
        return [life for life in lives if life[0].storm in tricky_storms] or lives


def is_regular(fix: Fix) -> bool:
    is_synoptic = fix.time.hour % FIX_INTERVAL_H == 0 and fix.time.minute == 0
    return is_synoptic and fix.status in _TROPICAL_OR_SUBTROPICAL


def _unbroken_tracks(fixes: Iterable[Fix]) -> list[list[Fix]]:
    tracks: list[list[Fix]] = []
    previous = None
    for fix in fixes:
        if previous and fix.storm == previous.storm and fix.time == previous.time + FIX_INTERVAL:
            tracks[-1].append(fix)
        else:
            tracks.append([fix])
        previous = fix
    return tracks


def _windows(tracks: Iterable[list[Fix]], length: int) -> Iterable[list[Fix]]:
    """Yield every run of `length` consecutive fixes in these tracks."""
    for track in tracks:
        for start in range(len(track) - length + 1):
            yield track[start : start + length]


def _is_within(value: int, span: Span | None) -> bool:
    return span is None or span[0] <= value <= span[1]


def _suits(stretch: Sequence[Fix], wanted: Wanted) -> bool:
    now = stretch[-1]
    day_ago = stretch[max(0, len(stretch) - 1 - FIXES_PER_DAY)]
    return (
        _is_within(now.wind_kt, wanted.wind_kt)
        and _is_within(now.wind_kt - day_ago.wind_kt, wanted.day_change_kt)
        and (now.has_radii or not wanted.has_radii)
    )


def _facts(fix: Fix) -> tuple[object, ...]:
    """Return what a prompt can show of a fix. Released sample ids hold a hash of these."""
    return fix.storm, fix.time.timestamp(), *fix.center, fix.wind_kt, fix.pressure_hpa, fix.radii_nm
