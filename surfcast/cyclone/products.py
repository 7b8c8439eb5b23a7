"""A storm as the Hurricane Center prints it: a forecast advisory, or rows of its best track."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from surfcast.cyclone.dice import Dice
from surfcast.cyclone.fixes import QUADRANTS, Fix
from surfcast.cyclone.prompts import position

_COMPASS = (
    *("NORTH", "NORTH-NORTHEAST", "NORTHEAST", "EAST-NORTHEAST"),
    *("EAST", "EAST-SOUTHEAST", "SOUTHEAST", "SOUTH-SOUTHEAST"),
    *("SOUTH", "SOUTH-SOUTHWEST", "SOUTHWEST", "WEST-SOUTHWEST"),
    *("WEST", "WEST-NORTHWEST", "NORTHWEST", "NORTH-NORTHWEST"),
)
_HURRICANE_KT = 64


def clock(time: datetime) -> str:
    return f"{time:%d/%H%M}Z"


def _wind_radii(fix: Fix) -> Iterator[tuple[int, Sequence[int]]]:
    """Strongest first. Only those of 34 kt are the storm's own: the rest distract."""
    for wind_kt, share in ((64, 0.25), (50, 0.5)):
        if fix.wind_kt >= wind_kt:
            yield wind_kt, [5 * round(share * it / 5) for it in fix.radii_nm or ()]
    yield 34, fix.radii_nm or ()


def _quadrants(radii_nm: Sequence[int]) -> str:
    return " ".join(f"{nm:3d}{name}" for nm, name in zip(radii_nm, QUADRANTS, strict=True)) + "."


def _gusts_kt(fix: Fix) -> int:
    return 5 * round(1.22 * fix.wind_kt / 5)


def advisory(dice: Dice, before: Fix, now: Fix, forecasts: Sequence[Fix]) -> list[str]:
    """`before` is the fix at the last synoptic hour."""
    kind = "HURRICANE" if now.wind_kt >= _HURRICANE_KT else "TROPICAL STORM"
    heading_deg, moved_nm = before.center.course_to(now.center)
    speed_kt = round(moved_nm / ((now.time - before.time) / timedelta(hours=1)))
    name = now.storm.removeprefix("Tropical cyclone ").upper()
    here = f"CENTER LOCATED NEAR {position(now.center)} AT {clock(now.time)}"
    seas_nm = [15 * round(dice.uniform(1.2, 2.4) * (it + 30) / 15) for it in now.radii_nm or ()]
    lines = [
        f"{kind} {name} FORECAST/ADVISORY NUMBER {dice.whole(4, 38):3d}",
        # Unlike %a and %b, ctime is English in every locale.
        f"{now.time:%H%M} UTC {now.time.ctime()[:7].upper()} {now.time:%d %Y}",
        "",
        f"{kind} {here}",
        f"POSITION ACCURATE WITHIN {dice.pick([10, 15, 20, 30]):3d} NM",
        "",
        f"PRESENT MOVEMENT TOWARD THE {_COMPASS[round(heading_deg / 22.5) % 16]} OR "
        f"{5 * round(heading_deg / 5):3d} DEGREES AT {speed_kt:3d} KT",
        "",
        *(f"ESTIMATED MINIMUM CENTRAL PRESSURE {it:4d} MB" for it in [now.pressure_hpa] if it),
        f"MAX SUSTAINED WINDS {now.wind_kt:3d} KT WITH GUSTS TO {_gusts_kt(now):3d} KT.",
        *(f"{wind_kt} KT.......{_quadrants(radii)}" for wind_kt, radii in _wind_radii(now)),
        f"12 FT SEAS..{_quadrants(seas_nm)}",
        "WINDS AND SEAS VARY GREATLY IN EACH QUADRANT.  RADII IN NAUTICAL",
        "MILES ARE THE LARGEST RADII EXPECTED ANYWHERE IN THAT QUADRANT.",
        "",
        f"REPEAT...{here}",
        f"AT {clock(before.time)} CENTER WAS LOCATED NEAR {position(before.center)}",
    ]
    for fix in forecasts:
        lines += [
            "",
            f"FORECAST VALID {clock(fix.time)} {position(fix.center)}",
            f"MAX WIND {fix.wind_kt:3d} KT...GUSTS {_gusts_kt(fix):3d} KT.",
            *(f"{wind_kt} KT...{_quadrants(radii)}" for wind_kt, radii in _wind_radii(fix)),
        ]
    return [*lines, "", f"NEXT ADVISORY AT {clock(now.time + timedelta(hours=6))}", "$$"]


def best_track_position(fix: Fix) -> str:
    return f"{clock(fix.time)} {position(fix.center)} {fix.wind_kt:3d} KT"


def best_track_row(fix: Fix) -> str:
    """The fields of a HURDAT2 line, as far as the radii of 34 kt winds."""
    lat, lon = position(fix.center).split()
    numbers = (fix.pressure_hpa or -999, *(fix.radii_nm or [-999] * 4))
    return (
        f"{fix.time:%Y%m%d, %H%M}, {fix.record:>1}, {fix.status}, {lat:>5}, {lon:>6}, "
        f"{fix.wind_kt:3d}, {', '.join(f'{it:4d}' for it in numbers)}"
    )
