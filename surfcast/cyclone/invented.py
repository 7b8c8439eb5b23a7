"""Invented storms for the hard tasks: whole voyages, and best tracks with rows to leave out."""

import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from surfcast.cyclone.dice import Dice
from surfcast.cyclone.fixes import FIX_INTERVAL, Fix, Point, pressure_for

# Longitudes, first month and hemisphere. One of each hemisphere's lies at the date line.
_BASINS = (
    ((-62, -42), 8, 1),
    ((145, 165), 7, 1),
    ((-182, -172), 7, 1),
    ((174, 184), 1, -1),
    ((62, 95), 1, -1),
)


def recurving(dice: Dice, storm: str, winds_kt: list[int]) -> list[Fix]:
    """A storm that turns poleward out of the subtropics, where a degree of longitude is short."""
    longitudes, month, poleward = dice.pick(_BASINS)
    time = datetime(2030, month, 1, tzinfo=UTC) + dice.whole(0, 300) * FIX_INTERVAL
    center = Point(poleward * dice.uniform(17, 26), dice.uniform(*longitudes))
    heading_deg, turn_deg = dice.uniform(-80, 0), dice.uniform(1, 7)
    speed_kt, gain_kt = dice.uniform(7, 13), dice.uniform(-0.1, 0.4)
    sizes = [dice.uniform(0.55, 1.4) for _ in range(4)]
    fixes = []
    for step, wind_kt in enumerate(winds_kt):
        heading_deg = min(75, heading_deg + turn_deg + dice.uniform(-2, 2))
        course_deg = heading_deg if poleward > 0 else 180 - heading_deg
        center = center.moved(course_deg, 6 * (speed_kt + step * gain_kt), 1)
        sizes = [size * dice.uniform(0.93, 1.11) for size in sizes]
        radii_nm = [10 * round((7 + wind_kt / 16) * size) for size in sizes]
        fix_time = time + step * FIX_INTERVAL
        fixes.append(Fix(storm, fix_time, center, wind_kt, pressure_for(wind_kt), radii_nm))
    return fixes


def arch(first_kt: int, peak_kt: int, last_kt: int, count: int, peak_at: int) -> list[int]:
    """Winds that rise to a peak and fall, in the steps of 5 kt that the products use."""

    def wind_kt(step: int) -> float:
        end_kt, span = (first_kt, peak_at) if step < peak_at else (last_kt, count - 1 - peak_at)
        return end_kt + (peak_kt - end_kt) * math.cos(math.pi / 2 * (step - peak_at) / span)

    return [5 * round(wind_kt(step) / 5) for step in range(count)]


def with_statuses(dice: Dice, fixes: list[Fix]) -> list[Fix]:
    """It begins as a low and ends extratropical, with landfalls and a peak between the hours."""
    lows, subtropical = dice.whole(0, 2), dice.pick([0, 0, 4])
    tropical = len(fixes) - dice.whole(3, 6)
    named = []
    for step, fix in enumerate(fixes):
        status = "HU" if fix.wind_kt >= 64 else "TS" if fix.wind_kt >= 34 else "TD"
        if step < subtropical and status != "HU":
            status = f"S{status[1]}"
        status = "LO" if step < lows else "EX" if step >= tropical else status
        named.append(replace(fix, status=status, radii_nm=fix.radii_nm if step > 1 else [0] * 4))
    for step in dice.shuffled(range(4, tropical - 1))[: dice.whole(2, 3)]:
        fix, minutes = named[step], 15 * dice.whole(2, 22)
        heading_deg, distance_nm = fix.center.course_to(named[step + 1].center)
        center = fix.center.moved(heading_deg, distance_nm * minutes / 360, 1)
        time = fix.time + timedelta(minutes=minutes)
        named.append(replace(fix, time=time, center=center, record=dice.pick("LLI")))
    return sorted(named, key=lambda fix: fix.time)
