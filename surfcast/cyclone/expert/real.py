"""Real advisories in disguise, each with what the storm then did.

A model must not be able to recall the storm. So a briefing has no name and no date, and the storm
is moved to a random place and turned to a random heading. Its fixes are blurred about as much as a
forecaster's first estimates are, which also hides the hindsight that went into the best track.
Storms of record strength would be known by their winds, so those hours are never asked about.

The briefing is made from `_Known` alone, which holds nothing from after hour 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from surfcast.cyclone.dice import Dice
from surfcast.cyclone.expert.invented import draw_origin
from surfcast.cyclone.expert.official import LEADS_H, Advisory, StormHour, read_advisories
from surfcast.cyclone.expert.situation import (
    LAT,
    LON,
    OFFICIAL,
    PAST_HOURS,
    RECENT_FORECASTS,
    RECENT_LEAD_H,
    WIND,
    Array,
    Briefing,
    Futures,
    Situation,
    as_printed,
    offsets_from,
    shifted,
)
from surfcast.cyclone.expert.storm_model import RADII_WINDS_KT, StormModel, normals
from surfcast.cyclone.hurdat2 import read_fixes
from surfcast.cyclone.real_storms import is_regular
from surfcast.cyclone.storms import FIX_INTERVAL_H, HOUR, Fix, Point, id_suffix_for
from surfcast.errors import InputError

_FUTURE_HOURS = tuple(range(0, LEADS_H[-1] + 1, FIX_INTERVAL_H))
# The hours at which the recent forecasts were made. The newest of them is for hour 0.
_RECENT_HOURS = tuple(
    -RECENT_LEAD_H - FIX_INTERVAL_H * age for age in reversed(range(RECENT_FORECASTS))
)
# The extrapolation carries on the motion of so many hours.
_MOTION_H = 12
_KNOWN_HOURS = range(_RECENT_HOURS[0] - _MOTION_H, 1, FIX_INTERVAL_H)
# The deviations of the blur: nm east, nm north and knots.
_BLUR = np.array([6, 6, 3])
_MEMORABLE_KT = 140
# A forecast that would have the storm move faster than this is a slip in the file.
_FASTEST_KT = 50
# One storm in so many belongs to the test split.
_STORMS_PER_TEST_STORM = 4
_UNKNOWN = np.full(3, np.nan)

_ABOUT_AIDS = (
    f"PREVIOUS is the official forecast of {FIX_INTERVAL_H} h earlier, brought to these hours. "
    f"STRAIGHT carries on the motion of the last {_MOTION_H} h, and keeps the wind."
)


@dataclass(frozen=True)
class _Known:
    """A storm's fixes and advisories up to hour 0, by hour."""

    fixes: Mapping[int, Fix]
    advisories: Mapping[int, Advisory]


@dataclass(frozen=True)
class _Disguise:
    """Moves a storm's centre at hour 0 to another place, and turns everything about it."""

    true_origin: Point
    origin: Point
    turn_deg: float

    def row(self, center: Point, wind_kt: float) -> Array:
        bearing_deg, distance_nm = self.true_origin.course_to(center)
        moved = self.origin.moved(bearing_deg + self.turn_deg, distance_nm, decimals=4)
        return np.array([moved.lat, moved.lon % 360, wind_kt])


def split_of(storm_id: str) -> str:
    """A storm is in one split whatever the seed and the file, so no test storm is trained on."""
    number_in_season, year = int(storm_id[2:4]), int(storm_id[4:])
    return "test" if (number_in_season + year) % _STORMS_PER_TEST_STORM == 0 else "train"


class RealSituations:
    """A source of `Situations` that draws on one split's storms in a pair of files."""

    def __init__(self, model: StormModel, best_track: Path, official: Path, split: str) -> None:
        self._model = model
        self._advisories = read_advisories(official)
        storm_ids = {storm_id for storm_id, _ in self._advisories}
        self._fixes = {
            (fix.storm_id, fix.time): fix
            for fix in read_fixes(best_track)
            if fix.wind_kt and fix.storm_id in storm_ids
        }
        tracked = sorted(self._advisories.keys() & self._fixes.keys())
        in_split = [(storm_id, time) for storm_id, time in tracked if split_of(storm_id) == split]
        self._cases = [case for case in in_split if _can_be_asked(self._known(case))]
        if not self._cases:
            raise InputError(
                f"{official} and {best_track} share no storm of the {split} split that has wind "
                f"radii and a forecast to {LEADS_H[-1]} h. Name files of one basin that have "
                "a whole season in common, from 2004 on."
            )
        self.id_suffix = id_suffix_for((sorted(self._advisories.items()), self._fixes))

    def _known(self, case: StormHour) -> _Known:
        keys = {hour: _later(case, hour) for hour in _KNOWN_HOURS}
        return _Known(
            {hour: self._fixes[key] for hour, key in keys.items() if key in self._fixes},
            {hour: self._advisories[key] for hour, key in keys.items() if key in self._advisories},
        )

    def draw(self, dice: Dice) -> Situation:
        case = dice.pick(self._cases)
        known = self._known(case)
        center = known.fixes[0].center
        origin, heading_deg = draw_origin(dice)
        true_heading_deg, _ = center.course_to(known.advisories[0][48].center)
        disguise = _Disguise(center, origin, heading_deg - true_heading_deg)
        storm_id, time = case
        return Situation(
            _briefing(self._model, dice, known, disguise),
            self._what_happened(case, disguise),
            source=f"{storm_id} {time:%Y-%m-%d %H%M} UTC",
        )

    def _what_happened(self, case: StormHour, disguise: _Disguise) -> Futures:
        track = np.full((1, len(_FUTURE_HOURS), 3), np.nan)
        radii_nm = {wind_kt: np.zeros(track.shape[:2]) for wind_kt in RADII_WINDS_KT}
        for step, hour in enumerate(_FUTURE_HOURS):
            if fix := self._fixes.get(_later(case, hour)):
                track[0, step] = disguise.row(fix.center, fix.wind_kt)
                for wind_kt, radius_nm in mean_radii_nm(fix).items():
                    radii_nm[wind_kt][0, step] = radius_nm
        return Futures(_FUTURE_HOURS, track, radii_nm)


def mean_radii_nm(fix: Fix) -> dict[int, float]:
    """By wind in knots: the mean of a fix's four radii, or NaN if they are unknown."""
    by_wind = zip(RADII_WINDS_KT, (fix.radii_nm, fix.hurricane_radii_nm), strict=True)
    return {wind_kt: fmean(radii_nm) if radii_nm else np.nan for wind_kt, radii_nm in by_wind}


def _later(case: StormHour, hours: int) -> StormHour:
    storm_id, time = case
    return storm_id, time + hours * HOUR


def _can_be_asked(known: _Known) -> bool:
    """Whether an hour can be asked about. What the storm did later has no say in that."""
    if not all(hour in known.fixes for hour in PAST_HOURS):
        return False
    now = known.fixes[0]
    if not (is_regular(now) and now.has_radii and now.wind_kt >= RADII_WINDS_KT[0]):
        return False
    if max(known.fixes[hour].wind_kt for hour in PAST_HOURS) > _MEMORABLE_KT:
        return False
    for hour in (0, -FIX_INTERVAL_H):
        advisory = known.advisories.get(hour, {})
        if len(advisory) < len(LEADS_H):
            return False
        for lead_h, forecast in advisory.items():
            _, distance_nm = known.fixes[hour].center.course_to(forecast.center)
            if distance_nm > _FASTEST_KT * lead_h:
                return False
    return True


def _briefing(model: StormModel, dice: Dice, known: _Known, disguise: _Disguise) -> Briefing:
    fixes = {}
    for hour, fix in known.fixes.items():
        blurred = shifted(disguise.row(fix.center, fix.wind_kt), _BLUR * normals(dice, 3))
        fixes[hour] = as_printed(blurred, wind_step_kt=5)
    advisories = {
        hour: {lead_h: disguise.row(*forecast) for lead_h, forecast in advisory.items()}
        for hour, advisory in known.advisories.items()
    }

    def official(made_h: int, lead_h: int) -> Array:
        return advisories.get(made_h, {}).get(lead_h, _UNKNOWN)

    def previous(made_h: int, lead_h: int) -> Array:
        # Past that advisory's last lead, this carries on along its last leg.
        step = min(LEADS_H.index(lead_h), len(LEADS_H) - 2)
        from_h, to_h = LEADS_H[step : step + 2]
        start, end = (official(made_h - FIX_INTERVAL_H, hour) for hour in (from_h, to_h))
        return start + (end - start) * (lead_h + FIX_INTERVAL_H - from_h) / (to_h - from_h)

    def straight(made_h: int, lead_h: int) -> Array:
        start, end = (fixes.get(hour, _UNKNOWN) for hour in (made_h - _MOTION_H, made_h))
        carried = end.copy()
        carried[[LAT, LON]] += (end - start)[[LAT, LON]] * lead_h / _MOTION_H
        return carried

    tracks, recent_errors = {}, {}
    observed = np.array([fixes.get(hour + RECENT_LEAD_H, _UNKNOWN) for hour in _RECENT_HOURS])
    for name, forecast in {OFFICIAL: official, "PREVIOUS": previous, "STRAIGHT": straight}.items():
        track = np.array([forecast(0, lead_h) for lead_h in LEADS_H])
        tracks[name] = as_printed(track, wind_step_kt=1)
        earlier = np.array([forecast(hour, RECENT_LEAD_H) for hour in _RECENT_HOURS])
        recent_errors[name] = offsets_from(observed, earlier)

    past = np.array([fixes[hour] for hour in PAST_HOURS])
    storm_kt = RADII_WINDS_KT[0]
    usual_nm = model.usual_radius_nm(storm_kt, np.maximum(storm_kt, past[-1, WIND]))
    size = model.expected_size(mean_radii_nm(known.fixes[0])[storm_kt] / float(usual_nm))
    official_track = tracks.pop(OFFICIAL)
    return Briefing(past, official_track, tracks, _ABOUT_AIDS, recent_errors, size)
