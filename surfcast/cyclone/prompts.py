"""The wording that task types share, and storms as the Hurricane Center's products print them."""

from collections.abc import Sequence
from datetime import datetime

from surfcast.cyclone.database import DeskConstants
from surfcast.cyclone.dice import Dice
from surfcast.cyclone.storms import FIX_INTERVAL, HOUR, QUADRANTS, Fix, Point, to_nearest

SYSTEM_PROMPT = (
    "You are the duty forecaster at a tropical cyclone warning center. Work only from the data "
    "you are given, and reply with exactly one JSON object: no code fence, and no other text."
)

_COMPASS = (
    "NORTH", "NORTH-NORTHEAST", "NORTHEAST", "EAST-NORTHEAST",
    "EAST", "EAST-SOUTHEAST", "SOUTHEAST", "SOUTH-SOUTHEAST",
    "SOUTH", "SOUTH-SOUTHWEST", "SOUTHWEST", "WEST-SOUTHWEST",
    "WEST", "WEST-NORTHWEST", "NORTHWEST", "NORTH-NORTHWEST",
)  # fmt: skip
# An advisory also gives the radii of this wind, which no task asks about.
_MIDDLE_RADII_KT = 50
_HURDAT2_UNKNOWN = -999


def user_prompt(
    situation: str, data: Sequence[str], task: str, *, labels: Sequence[str], unit: str | None
) -> str:
    """Lay out a prompt. Its answer is a number if it has a unit, and else one of the labels."""
    # The placeholders are not JSON, so an echo of the prompt holds no answer.
    if unit:
        template = f'{{"answer": <number>, "unit": "{unit}", "reasoning": <string>}}'
        answer_rule = "The answer is a JSON number, to at least three significant figures."
    else:
        template = '{"answer": <label>, "unit": null, "reasoning": <string>}'
        choices = ", ".join(f'"{label}"' for label in labels)
        answer_rule = f"The answer is exactly one of: {choices}."
    return "\n".join(
        [
            situation,
            "",
            "DATA",
            *data,
            "",
            "TASK",
            task,
            "",
            "OUTPUT",
            "Reply with exactly one JSON object, with exactly these keys:",
            template,
            answer_rule,
            "The reasoning quotes the data you used and shows each value you worked out on the "
            "way, with its unit and to at least one decimal place.",
        ]
    )


def sphere_convention(constants: DeskConstants) -> str:
    return (
        f"Use great circles on a sphere of radius {constants.earth_radius_km:g} km, "
        f"with 1 nm = {constants.kmh_per_kt} km."
    )


def knot_convention(constants: DeskConstants) -> str:
    return f"1 kt = {constants.kmh_per_kt} km/h"


def position(point: Point, decimals: int = 1) -> str:
    """Write a position like 17.9N 150.7W."""
    north_south = "S" if point.lat < 0 else "N"
    east_west = "W" if point.lon < 0 else "E"
    return f"{abs(point.lat):.{decimals}f}{north_south} {abs(point.lon):.{decimals}f}{east_west}"


def stamp(fix: Fix) -> str:
    """Write a fix's time like 2030-07-21 0600 UTC."""
    return f"{fix.time:%Y-%m-%d %H%M} UTC"


def clock(time: datetime) -> str:
    """Write a time as an advisory does, like 21/0600Z."""
    return f"{time:%d/%H%M}Z"


def advisory_lines(
    constants: DeskConstants, dice: Dice, before: Fix, now: Fix, forecasts: Sequence[Fix]
) -> list[str]:
    """Write a forecast advisory. `before` is the fix at the last synoptic hour."""
    kind = "HURRICANE" if now.wind_kt >= constants.hurricane_kt else "TROPICAL STORM"
    heading_deg, moved_nm = before.center.course_to(now.center)
    speed_kt = round(moved_nm / ((now.time - before.time) / HOUR))
    name = now.storm.removeprefix("Tropical cyclone ").upper()
    located = f"CENTER LOCATED NEAR {position(now.center)} AT {clock(now.time)}"
    seas_nm = [to_nearest(15, dice.uniform(1.2, 2.4) * (nm + 30)) for nm in now.radii_nm or ()]
    lines = [
        f"{kind} {name} FORECAST/ADVISORY NUMBER {dice.whole(4, 38):3d}",
        # Unlike %a and %b, ctime names the day and month in English in every locale.
        f"{now.time:%H%M} UTC {now.time.ctime()[:7].upper()} {now.time:%d %Y}",
        "",
        f"{kind} {located}",
        f"POSITION ACCURATE WITHIN {dice.pick([10, 15, 20, 30]):3d} NM",
        "",
        f"PRESENT MOVEMENT TOWARD THE {_COMPASS[round(heading_deg / 22.5) % 16]} OR "
        f"{to_nearest(5, heading_deg):3d} DEGREES AT {speed_kt:3d} KT",
        "",
    ]
    if now.pressure_hpa:
        lines.append(f"ESTIMATED MINIMUM CENTRAL PRESSURE {now.pressure_hpa:4d} MB")
    lines += [
        f"MAX SUSTAINED WINDS {now.wind_kt:3d} KT WITH GUSTS TO {_gusts_kt(now):3d} KT.",
        *_radii_lines(constants, now, leader="......."),
        f"12 FT SEAS..{_by_quadrant(seas_nm)}",
        "WINDS AND SEAS VARY GREATLY IN EACH QUADRANT.  RADII IN NAUTICAL",
        "MILES ARE THE LARGEST RADII EXPECTED ANYWHERE IN THAT QUADRANT.",
        "",
        f"REPEAT...{located}",
        f"AT {clock(before.time)} CENTER WAS LOCATED NEAR {position(before.center)}",
    ]
    for fix in forecasts:
        lines += [
            "",
            f"FORECAST VALID {clock(fix.time)} {position(fix.center)}",
            f"MAX WIND {fix.wind_kt:3d} KT...GUSTS {_gusts_kt(fix):3d} KT.",
            *_radii_lines(constants, fix, leader="..."),
        ]
    return [*lines, "", f"NEXT ADVISORY AT {clock(now.time + FIX_INTERVAL)}", "$$"]


def _gusts_kt(fix: Fix) -> int:
    return to_nearest(5, 1.22 * fix.wind_kt)


def _by_quadrant(radii_nm: Sequence[int]) -> str:
    return " ".join(f"{nm:3d}{name}" for nm, name in zip(radii_nm, QUADRANTS, strict=True)) + "."


def _radii_lines(constants: DeskConstants, fix: Fix, leader: str) -> list[str]:
    """Write a line of radii for each wind that the storm has, strongest first.

    Only the radii of storm-force winds are the storm's own. The others are made up to distract.
    """
    radii_nm = fix.radii_nm or ()
    lines = []
    for wind_kt, share in ((constants.hurricane_kt, 0.25), (_MIDDLE_RADII_KT, 0.5)):
        if fix.wind_kt >= wind_kt:
            smaller_nm = [to_nearest(5, share * radius) for radius in radii_nm]
            lines.append(f"{wind_kt} KT{leader}{_by_quadrant(smaller_nm)}")
    lines.append(f"{constants.storm_kt} KT{leader}{_by_quadrant(radii_nm)}")
    return lines


def best_track_position(fix: Fix) -> str:
    return f"{clock(fix.time)} {position(fix.center)} {fix.wind_kt:3d} KT"


def best_track_row(fix: Fix) -> str:
    """Write the fields of a HURDAT2 line, as far as the radii of storm-force winds."""
    lat, lon = position(fix.center).split()
    radii_nm = fix.radii_nm or [_HURDAT2_UNKNOWN for _ in QUADRANTS]
    radii = ", ".join(f"{radius:4d}" for radius in radii_nm)
    return (
        f"{fix.time:%Y%m%d, %H%M}, {fix.record:>1}, {fix.status}, {lat:>5}, {lon:>6}, "
        f"{fix.wind_kt:3d}, {fix.pressure_hpa or _HURDAT2_UNKNOWN:4d}, {radii}"
    )
