"""Drawing a scenario of each hard task type, and writing its prompt.

As in `scenarios`, these only aim. cyclone.truths gives the answer, or turns the scenario down.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any

from surfcast.cyclone import products, prompts
from surfcast.cyclone.fixes import FIX_INTERVAL, Fix, Point
from surfcast.cyclone.prompts import position
from surfcast.cyclone.scenarios import Draw, NoSuchStormError, Scenario

_HOUR = timedelta(hours=1)
# An advisory is issued this long after the synoptic hour from which its forecasts count.
_ADVISORY_H = 3
# Of six-hourly fixes, those at 12, 24, ... 72 hours.
_FORECASTS = slice(2, 13, 2)
_TRIES_FOR_A_WIND = 8


def _between(fixes: Sequence[Fix], hour: float) -> Fix:
    """Roughly the storm at so many hours after the first fix."""
    time = fixes[0].time + hour * _HOUR
    end = next(at for at, fix in enumerate(fixes) if at and fix.time >= time)
    a, b = fixes[end - 1], fixes[end]
    share = (time - a.time) / (b.time - a.time)
    heading_deg, distance_nm = a.center.course_to(b.center)
    radii = zip(a.radii_nm or (), b.radii_nm or (), strict=True)
    return replace(
        a,
        time=time,
        center=a.center.moved(heading_deg, share * distance_nm, 1),
        wind_kt=round(a.wind_kt + share * (b.wind_kt - a.wind_kt)),
        radii_nm=[5 * round((one + share * (other - one)) / 5) for one, other in radii],
    )


@dataclass(frozen=True)
class _Advisory:
    # Six-hourly, from the synoptic hour before the advisory.
    observed: Sequence[Fix]
    # The advisory's own position, and then its forecasts.
    track: Sequence[Fix]

    @classmethod
    def of(cls, observed: Sequence[Fix]) -> "_Advisory":
        return cls(observed, [_between(observed, _ADVISORY_H), *observed[_FORECASTS]])

    @property
    def last_h(self) -> float:
        return (self.track[-1].time - self.track[0].time) / _HOUR

    def some_hour(self, draw: Draw) -> float:
        """Even in the logarithm, so that no one guess is near many answers."""
        return 6 * math.pow((self.last_h - 4) / 6, draw.dice.uniform(0, 1))

    def heading_deg(self, hour: float) -> float:
        behind, ahead = (_between(self.track, hour + it).center for it in (-3, 3))
        return behind.course_to(ahead)[0]

    def lines(self, draw: Draw) -> list[str]:
        return products.advisory(draw.dice, self.observed[0], self.track[0], self.track[1:])

    def rows(self, fixes: Sequence[Fix], *fields: str) -> list[dict[str, Any]]:
        return _rows(fixes, self.observed[0], *fields)


def _rows(fixes: Sequence[Fix], synoptic: Fix, *fields: str) -> list[dict[str, Any]]:
    return [
        {"hour": (fix.time - synoptic.time) / _HOUR, "center": fix.center._asdict()}
        | {name: getattr(fix, name) for name in ("wind_kt", *fields)}
        for fix in fixes
    ]


def _voyage(draw: Draw) -> Sequence[Fix]:
    if not (fixes := draw.storms.voyage(draw.dice)):
        raise NoSuchStormError
    return fixes


def _prompt(draw: Draw, situation: str, data: list[str], task: str, unit: str | None) -> str:
    labels = () if unit else draw.rules.labels["advisory_decision"]
    closeness = f" Full credit needs the answer within {draw.k['tolerance']:.0%}." * bool(unit)
    return prompts.user_prompt(situation, data, task + closeness, labels=labels, unit=unit)


def _about_a_city(
    draw: Draw, advisory: _Advisory, city: Point, task: str, unit: str | None
) -> Scenario:
    prompt = _prompt(
        draw,
        f"Emergency managers in {draw.city} have this advisory, and need a briefing.",
        [*advisory.lines(draw), "", f"{draw.city}: {position(city, 2)}"],
        "The track runs from the center's position at the advisory's time through each forecast "
        "position. Between two of them, the center follows the great circle at a steady speed. "
        f"{draw.sphere} Count hours from {products.clock(advisory.track[0].time)}. {task}",
        unit,
    )
    track = advisory.rows(advisory.track, "radii_nm")
    return {"user_prompt": prompt, "city": city._asdict(), "track": track}


def _closest_approach(task: str, unit: str, draw: Draw) -> Scenario:
    advisory, dice = _Advisory.of(_voyage(draw)), draw.dice
    hour = advisory.some_hour(draw)
    abeam_deg = advisory.heading_deg(hour) + dice.pick([-90, 90])
    city = _between(advisory.track, hour).center.moved(abeam_deg, 50 * 6 ** dice.uniform(0, 1), 2)
    return _about_a_city(draw, advisory, city, task, unit)


def _onset(draw: Draw, advisory: _Advisory, hour: float, task: str, unit: str | None) -> Scenario:
    then = _between(advisory.track, hour)
    bearing_deg = (advisory.heading_deg(hour) + draw.dice.uniform(-55, 55)) % 360
    radius_nm = (then.radii_nm or ())[int(bearing_deg // 90) % 4]
    storm_kt = draw.k["storm_kt"]
    conventions = (
        f"The {storm_kt} kt radii and the maximum sustained wind change linearly with time along "
        "each leg. The initial bearing from the center to the city picks the quadrant: NE from 0 "
        f"to 90 degrees, then SE, SW and NW. The onset of {storm_kt} kt winds is the first moment "
        "at which the city is within the radius of the quadrant that it is in. "
    )
    city = then.center.moved(bearing_deg, radius_nm, 2)
    return _about_a_city(draw, advisory, city, conventions + task, unit)


def wind_onset(draw: Draw) -> Scenario:
    advisory = _Advisory.of(_voyage(draw))
    hour = advisory.some_hour(draw)
    return _onset(draw, advisory, hour, "Give the hours until the onset.", "hours")


def watch_or_warning(draw: Draw) -> Scenario:
    k, dice = draw.k, draw.dice
    warning_h, watch_h = k["warning_h"], k["watch_h"]
    # Close to a limit, so that a rough look at the track does not settle it.
    margin_h = dice.uniform(0.4, 1.5)
    watch = dice.pick([warning_h + margin_h, watch_h - margin_h])
    is_hurricane, hour = draw.balanced(
        [
            *((it, hour) for it in (True, False) for hour in (warning_h - margin_h, watch)),
            (dice.pick([True, False]), watch_h + margin_h),
        ]
    )
    for _ in range(_TRIES_FOR_A_WIND):
        advisory = _Advisory.of(_voyage(draw))
        hour = min(hour, advisory.last_h - 4)
        if (_between(advisory.track, hour).wind_kt >= k["hurricane_kt"]) == is_hurricane:
            break
    task = (
        f"Find the onset, and choose the product: a warning if it is {warning_h} hours away or "
        f"less, a watch if {watch_h} hours or less, and otherwise none. It is a hurricane product "
        f"if the maximum sustained wind at the onset is {k['hurricane_kt']} kt or more, and "
        "otherwise a tropical storm one."
    )
    return _onset(draw, advisory, hour, task, None)


def _verification(task: str, unit: str, draw: Draw) -> Scenario:
    fixes, dice, motion_h = _voyage(draw), draw.dice, draw.k["motion_h"]
    advisory = _Advisory.of(fixes[motion_h * _HOUR // FIX_INTERVAL :])
    initial, at = advisory.observed[0], dice.whole(2, len(advisory.track) - 1)
    lead_h = (advisory.track[at].time - initial.time) / _HOUR
    drift_deg, drift_kt = dice.uniform(0, 360), 0.8 * 6 ** dice.uniform(0, 1)
    if unit == "percent":
        # On a straight track, an ordinary error would be many times the baseline's.
        heading_deg, moved_nm = fixes[0].center.course_to(initial.center)
        carried = initial.center.moved(heading_deg, moved_nm * lead_h / motion_h, 1)
        baseline_nm = max(10, carried.course_to(advisory.track[at].center)[1])
        drift_kt = min(drift_kt, dice.uniform(1.3, 2.5) * baseline_nm / lead_h)
    forecasts = [
        replace(fix, center=fix.center.moved(drift_deg + 4 * step, 12 * step * drift_kt, 1))
        for step, fix in enumerate(advisory.track[1:], start=1)
    ]
    advisory = replace(advisory, track=[advisory.track[0], *forecasts])
    verified = advisory.track[at]
    times = {
        "valid": verified.time,
        "earlier": verified.time - motion_h * _HOUR,
        "initial": initial.time,
        "origin": initial.time - motion_h * _HOUR,
    }
    prompt = _prompt(
        draw,
        "A practice advisory is being verified against the best track.",
        [
            *advisory.lines(draw),
            "",
            "BEST TRACK",
            *map(products.best_track_position, fixes),
        ],
        ("Verify the forecast that is valid at {valid}. " + task + f" {draw.sphere}").format(
            **{name: products.clock(time) for name, time in times.items()}
        ),
        unit,
    )
    return {
        "user_prompt": prompt,
        "track": advisory.rows(advisory.track, "radii_nm"),
        "best_track": advisory.rows(fixes, "status"),
        "verified_hour": lead_h,
    }


def best_track_ace(draw: Draw) -> Scenario:
    if not (fixes := draw.storms.raw_life(draw.dice)):
        raise NoSuchStormError
    *others, last = draw.k["ace_statuses"]
    prompt = _prompt(
        draw,
        f"{fixes[0].storm} goes into the season summary, which needs its accumulated cyclone "
        "energy (ACE) over these rows of its best track.",
        list(map(products.best_track_row, fixes)),
        "The fields are the date, UTC time, record identifier, status, latitude, longitude, "
        "maximum sustained wind in kt, pressure and four wind radii. Count only the rows at 0000, "
        f"0600, 1200 or 1800 whose status is {', '.join(others)} or {last} and whose wind is "
        f"{draw.k['storm_kt']} kt or more. Sum the squares of their winds, and divide by 10,000.",
        "10^4 kt^2",
    )
    midnight = replace(fixes[0], time=fixes[0].time.replace(hour=0, minute=0))
    return {"user_prompt": prompt, "best_track": _rows(fixes, midnight, "status")}


_TRACK_LINE = (
    "The track line is the great circle through the best-track positions at {earlier} and {valid}. "
    "Drop a perpendicular to it from the forecast position. "
)

HARD_DRAWERS: Mapping[str, Callable[[Draw], Scenario]] = {
    "closest_approach_time": partial(
        _closest_approach, "Give the hours until the center is closest to the city.", "hours"
    ),
    "closest_approach_distance": partial(
        _closest_approach, "Give the least distance between the center and the city.", "nm"
    ),
    "wind_onset": wind_onset,
    "watch_or_warning": watch_or_warning,
    "along_track_error": partial(
        _verification,
        _TRACK_LINE + "Give the along-track error: the distance along the line from the best-track "
        "position at {valid} to the perpendicular's foot, positive if the forecast is ahead of the "
        "storm and negative if behind.",
        "nm",
    ),
    "cross_track_error": partial(
        _verification,
        _TRACK_LINE + "Give the cross-track error: the perpendicular's length, positive if the "
        "forecast is to the right of the storm's motion and negative if to the left.",
        "nm",
    ),
    "track_skill": partial(
        _verification,
        "The baseline carries on along the great circle through the best-track positions at "
        "{origin} and {initial}, at the speed between those two. An error is the distance from the "
        "best-track position at {valid}. Give the skill, which may be negative: 100 x (1 - the "
        "forecast's error / the baseline's error).",
        "percent",
    ),
    "best_track_ace": best_track_ace,
}
