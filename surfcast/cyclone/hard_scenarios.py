"""Drawing a scenario of each hard task type, and writing its prompt.

As in `scenarios`, these functions only aim. cyclone.truths works out the answer, or turns the
scenario down.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from surfcast.cyclone import prompts
from surfcast.cyclone.database import Row
from surfcast.cyclone.dice import Dice
from surfcast.cyclone.prompts import clock, position, sphere_convention
from surfcast.cyclone.scenarios import Draw, NoSuchStormError
from surfcast.cyclone.storms import ADVISORY_H, FIX_INTERVAL_H, HOUR, Fix, Point, to_nearest

# This picks, from six-hourly fixes, those at 12, 24, ... 72 hours.
_FORECAST_STEPS = slice(2, 13, 2)
_TRIES_FOR_A_WIND = 8


def _fix_at(fixes: Sequence[Fix], hour: float) -> Fix:
    """Interpolate roughly the storm at so many hours after the first fix."""
    time = fixes[0].time + hour * HOUR
    step = next(step for step in range(1, len(fixes)) if fixes[step].time >= time)
    before, after = fixes[step - 1], fixes[step]
    share = (time - before.time) / (after.time - before.time)
    heading_deg, distance_nm = before.center.course_to(after.center)
    radii_nm = zip(before.radii_nm or (), after.radii_nm or (), strict=True)
    return replace(
        before,
        time=time,
        center=before.center.moved(heading_deg, share * distance_nm, decimals=1),
        wind_kt=round(before.wind_kt + share * (after.wind_kt - before.wind_kt)),
        radii_nm=[to_nearest(5, first + share * (last - first)) for first, last in radii_nm],
    )


def _point_row(fix: Fix, hour_zero: datetime) -> Row:
    hour = (fix.time - hour_zero) / HOUR
    return {"hour": hour, "center": fix.center._asdict(), "wind_kt": fix.wind_kt}


def _best_track_rows(fixes: Sequence[Fix], hour_zero: datetime) -> list[Row]:
    """Return a scenario's column `best_track`, whose hours count from a synoptic time."""
    return [_point_row(fix, hour_zero) | {"status": fix.status} for fix in fixes]


@dataclass(frozen=True)
class _Advisory:
    """A forecast advisory. The hours that its methods take and give count from its issue."""

    # The storm at the synoptic hour before the advisory.
    initial: Fix
    # The advisory's own position, and then its forecasts.
    track: Sequence[Fix]

    @classmethod
    def foreseeing(cls, voyage: Sequence[Fix]) -> "_Advisory":
        """Make the advisory that follows a voyage's first fix, with forecasts that come true."""
        return cls(voyage[0], [_fix_at(voyage, ADVISORY_H), *voyage[_FORECAST_STEPS]])

    @property
    def latest_hour(self) -> float:
        """The last hour to aim at, which is a little before the end of the track."""
        return (self.track[-1].time - self.track[0].time) / HOUR - 4

    def some_hour(self, dice: Dice) -> float:
        """Draw an hour from 6 on, evenly in the logarithm, so no one guess is near many answers."""
        return 6 * math.pow(self.latest_hour / 6, dice.uniform(0, 1))

    def heading_deg(self, hour: float) -> float:
        behind = _fix_at(self.track, hour - 3).center
        ahead = _fix_at(self.track, hour + 3).center
        heading_deg, _ = behind.course_to(ahead)
        return heading_deg

    def lines(self, draw: Draw) -> list[str]:
        now, *forecasts = self.track
        return prompts.advisory_lines(draw.constants, draw.dice, self.initial, now, forecasts)

    def track_rows(self) -> list[Row]:
        """Return a scenario's column `track`, whose hours count from the synoptic hour."""
        hour_zero = self.initial.time
        return [_point_row(fix, hour_zero) | {"radii_nm": fix.radii_nm} for fix in self.track]


def _voyage(draw: Draw) -> Sequence[Fix]:
    fixes = draw.storms.voyage(draw.dice)
    if not fixes:
        raise NoSuchStormError
    return fixes


def _prompt(draw: Draw, situation: str, data: list[str], task: str, unit: str | None) -> str:
    if unit:
        task += f" Full credit needs the answer within {draw.constants.tolerance:.0%}."
    # The only hard task whose answer is a label has the choices of this standard one.
    labels = draw.constants.labels["advisory_decision"]
    return prompts.user_prompt(situation, data, task, labels=labels, unit=unit)


def _about_a_city(draw: Draw, advisory: _Advisory, city: Point, task: str, unit: str | None) -> Row:
    prompt = _prompt(
        draw,
        f"Emergency managers in {draw.city} have this advisory, and need a briefing.",
        [*advisory.lines(draw), "", f"{draw.city}: {position(city, decimals=2)}"],
        "The track runs from the center's position at the advisory's time through each forecast "
        "position. Between two of them, the center follows the great circle at a steady speed. "
        f"{sphere_convention(draw.constants)} Count hours from {clock(advisory.track[0].time)}. "
        f"{task}",
        unit,
    )
    return {"user_prompt": prompt, "city": city._asdict(), "track": advisory.track_rows()}


def _closest_approach(draw: Draw, task: str, unit: str) -> Row:
    """Put a city from 50 to 300 nm to one side of the track."""
    dice = draw.dice
    advisory = _Advisory.foreseeing(_voyage(draw))
    hour = advisory.some_hour(dice)
    abeam_deg = advisory.heading_deg(hour) + dice.pick([-90, 90])
    distance_nm = 50 * 6 ** dice.uniform(0, 1)
    city = _fix_at(advisory.track, hour).center.moved(abeam_deg, distance_nm, decimals=2)
    return _about_a_city(draw, advisory, city, task, unit)


def closest_approach_time(draw: Draw) -> Row:
    task = "Give the hours until the center is closest to the city."
    return _closest_approach(draw, task, unit="hours")


def closest_approach_distance(draw: Draw) -> Row:
    task = "Give the least distance between the center and the city."
    return _closest_approach(draw, task, unit="nm")


def _onset(draw: Draw, advisory: _Advisory, hour: float, task: str, unit: str | None) -> Row:
    """Put a city ahead of the storm, where the edge of its winds is at that hour."""
    then = _fix_at(advisory.track, hour)
    bearing_deg = (advisory.heading_deg(hour) + draw.dice.uniform(-55, 55)) % 360
    radius_nm = (then.radii_nm or ())[int(bearing_deg // 90) % 4]
    city = then.center.moved(bearing_deg, radius_nm, decimals=2)
    storm_kt = draw.constants.storm_kt
    conventions = (
        f"The {storm_kt} kt radii and the maximum sustained wind change linearly with time along "
        "each leg. The initial bearing from the center to the city picks the quadrant: NE from 0 "
        f"to 90 degrees, then SE, SW and NW. The onset of {storm_kt} kt winds is the first moment "
        "at which the city is within the radius of the quadrant that it is in. "
    )
    return _about_a_city(draw, advisory, city, conventions + task, unit)


def wind_onset(draw: Draw) -> Row:
    advisory = _Advisory.foreseeing(_voyage(draw))
    hour = advisory.some_hour(draw.dice)
    return _onset(draw, advisory, hour, "Give the hours until the onset.", unit="hours")


def watch_or_warning(draw: Draw) -> Row:
    constants, dice = draw.constants, draw.dice
    warning_h, watch_h = constants.warning_h, constants.watch_h
    # The onset is close to a limit, so that a rough look at the track does not settle it.
    margin_h = dice.uniform(0.4, 1.5)
    warning_onset_h = warning_h - margin_h
    watch_onset_h = dice.pick([warning_h + margin_h, watch_h - margin_h])
    wants_hurricane, hour = draw.balanced(
        [
            (True, warning_onset_h),
            (True, watch_onset_h),
            (False, warning_onset_h),
            (False, watch_onset_h),
            (dice.pick([True, False]), watch_h + margin_h),
        ]
    )
    for _ in range(_TRIES_FOR_A_WIND):
        advisory = _Advisory.foreseeing(_voyage(draw))
        hour = min(hour, advisory.latest_hour)
        is_hurricane = _fix_at(advisory.track, hour).wind_kt >= constants.hurricane_kt
        if is_hurricane == wants_hurricane:
            break
    task = (
        f"Find the onset, and choose the product: a warning if it is {warning_h} hours away or "
        f"less, a watch if {watch_h} hours or less, and otherwise none. It is a hurricane product "
        f"if the maximum sustained wind at the onset is {constants.hurricane_kt} kt or more, and "
        "otherwise a tropical storm one."
    )
    return _onset(draw, advisory, hour, task, unit=None)


def _verification(draw: Draw, task: str, unit: str, *, has_baseline: bool = False) -> Row:
    """Make an advisory whose forecasts drift off the best track, and ask about one of them.

    `task` may name four times in braces. `valid` is the forecast's time and `initial` the synoptic
    hour that it counts from. The storm's motion up to those is taken from `earlier` and `origin`.
    """
    dice, motion_h = draw.dice, draw.constants.motion_h
    best_track = _voyage(draw)
    perfect = _Advisory.foreseeing(best_track[motion_h // FIX_INTERVAL_H :])
    origin, initial = best_track[0], perfect.initial
    observed = perfect.track[dice.whole(2, len(perfect.track) - 1)]
    lead_h = (observed.time - initial.time) / HOUR

    drift_deg = dice.uniform(0, 360)
    drift_kt = 0.8 * 6 ** dice.uniform(0, 1)
    if has_baseline:
        # On a straight track an ordinary error would be many times the baseline's, so limit it.
        heading_deg, moved_nm = origin.center.course_to(initial.center)
        extrapolated = initial.center.moved(heading_deg, moved_nm * lead_h / motion_h, decimals=1)
        _, baseline_error_nm = extrapolated.course_to(observed.center)
        drift_kt = min(drift_kt, dice.uniform(1.3, 2.5) * max(10, baseline_error_nm) / lead_h)
    track = [perfect.track[0]]
    for step, fix in enumerate(perfect.track[1:], start=1):
        center = fix.center.moved(drift_deg + 4 * step, 12 * step * drift_kt, decimals=1)
        track.append(replace(fix, center=center))
    advisory = _Advisory(initial, track)

    task = task.format(
        valid=clock(observed.time),
        earlier=clock(observed.time - motion_h * HOUR),
        initial=clock(initial.time),
        origin=clock(origin.time),
    )
    prompt = _prompt(
        draw,
        "A practice advisory is being verified against the best track.",
        [*advisory.lines(draw), "", "BEST TRACK", *map(prompts.best_track_position, best_track)],
        f"Verify the forecast that is valid at {clock(observed.time)}. {task} "
        f"{sphere_convention(draw.constants)}",
        unit,
    )
    return {
        "user_prompt": prompt,
        "track": advisory.track_rows(),
        "best_track": _best_track_rows(best_track, initial.time),
        "verified_hour": lead_h,
    }


_TRACK_LINE = (
    "The track line is the great circle through the best-track positions at {earlier} and {valid}. "
    "Drop a perpendicular to it from the forecast position. "
)


def along_track_error(draw: Draw) -> Row:
    task = (
        "Give the along-track error: the distance along the line from the best-track position at "
        "{valid} to the perpendicular's foot, positive if the forecast is ahead of the storm and "
        "negative if behind."
    )
    return _verification(draw, _TRACK_LINE + task, unit="nm")


def cross_track_error(draw: Draw) -> Row:
    task = (
        "Give the cross-track error: the perpendicular's length, positive if the forecast is to "
        "the right of the storm's motion and negative if to the left."
    )
    return _verification(draw, _TRACK_LINE + task, unit="nm")


def track_skill(draw: Draw) -> Row:
    task = (
        "The baseline carries on along the great circle through the best-track positions at "
        "{origin} and {initial}, at the speed between those two. An error is the distance from the "
        "best-track position at {valid}. Give the skill, which may be negative: 100 x (1 - the "
        "forecast's error / the baseline's error)."
    )
    return _verification(draw, task, unit="percent", has_baseline=True)


def best_track_ace(draw: Draw) -> Row:
    as_filed = draw.storms.raw_life(draw.dice)
    if not as_filed:
        raise NoSuchStormError
    synonyms = draw.constants.status_synonyms
    fixes = [replace(fix, status=synonyms.get(fix.status, fix.status)) for fix in as_filed]
    *statuses, last_status = draw.constants.ace_statuses
    prompt = _prompt(
        draw,
        f"{fixes[0].storm} goes into the season summary, which needs its accumulated cyclone "
        "energy (ACE) over these rows of its best track.",
        [prompts.best_track_row(fix) for fix in fixes],
        "The fields are the date, UTC time, record identifier, status, latitude, longitude, "
        "maximum sustained wind in kt, pressure and four wind radii. Count only the rows at 0000, "
        f"0600, 1200 or 1800 whose status is {', '.join(statuses)} or {last_status} and whose "
        f"wind is {draw.constants.storm_kt} kt or more. Sum the squares of their winds, and "
        "divide by 10,000.",
        unit="10^4 kt^2",
    )
    midnight = fixes[0].time.replace(hour=0, minute=0)
    return {
        "user_prompt": prompt,
        "best_track": _best_track_rows(fixes, midnight),
        # Rules that lack the synonyms make another sample of these rows.
        "id_suffix": "" if fixes == list(as_filed) else "-restated",
    }


HARD_DRAWERS: Mapping[str, Callable[[Draw], Row]] = {
    "closest_approach_time": closest_approach_time,
    "closest_approach_distance": closest_approach_distance,
    "wind_onset": wind_onset,
    "watch_or_warning": watch_or_warning,
    "along_track_error": along_track_error,
    "cross_track_error": cross_track_error,
    "track_skill": track_skill,
    "best_track_ace": best_track_ace,
}
