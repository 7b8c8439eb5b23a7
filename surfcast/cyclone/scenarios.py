"""Drawing a scenario of each task type, and writing its prompt.

These functions aim at a class or a threshold, using limits read from SQL. They decide nothing:
cyclone.truths gives the answer, and turns down a scenario that would be unfair.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

from surfcast.cyclone import prompts
from surfcast.cyclone.dice import Dice
from surfcast.cyclone.fixes import QUADRANTS, Fix
from surfcast.cyclone.prompts import position, stamp
from surfcast.cyclone.storms import STRONGEST_KT, WEAKEST_KT, Span, Storms, Wanted

T = TypeVar("T")

# A row of cyclone.scenarios, less the columns that every task type fills alike.
Scenario: TypeAlias = dict[str, Any]

_CITIES = ("Port Alder", "Kaimana Bay", "Saint Odile", "Cape Meridian", "Lorne Harbor", "Vaitoa")


class NoSuchStormError(Exception):
    """The best tracks hold nothing that this task type could use."""


@dataclass(frozen=True)
class Rules:
    """What scenarios need from sql/cyclone/."""

    constants: Mapping[str, Any]
    class_floors_kt: Sequence[int]
    labels: Mapping[str, Sequence[str]]


class Draw:
    """One attempt at one sample. Its class and its nearness to a threshold outlast attempts."""

    def __init__(
        self, rules: Rules, storms: Storms, seed: int, task_type: str, index: int, attempt: int
    ) -> None:
        self.rules, self.storms, self.k = rules, storms, rules.constants
        self._seed, self._task_type, self._index, self._attempt = seed, task_type, index, attempt
        self.dice = Dice(seed, task_type, index, "attempt", attempt)
        self.near_threshold = Dice(seed, task_type, index).whole(0, 1) == 1
        self.city = self.dice.pick(_CITIES)

    def balanced(self, classes: Sequence[T]) -> T:
        """Each run of len(classes) samples holds every class once, in a shuffled order."""
        block, place = divmod(self._index, len(classes))
        return Dice(self._seed, self._task_type, "block", block).shuffled(classes)[place]

    def stretch(self, *preferences: Wanted) -> Sequence[Fix]:
        """The first that the storms can supply. Real ones may lack a class, or offer only unfair
        scenarios of it, so a preference lapses after some attempts and any wind does last."""
        anything = replace(preferences[-1], wind_kt=None, day_change_kt=None)
        for wanted in (*preferences[self._attempt // 16 :], anything):
            if track := self.storms.stretch(self.dice, wanted):
                return track
        raise NoSuchStormError

    def spans(self, span: Span, *, has_floor: bool = True, has_top: bool = True) -> list[Span]:
        """The span, preceded for half the samples by the two values at one of its thresholds."""
        low, high = span
        ends = [(low, low + 1)] * has_floor + [(high - 1, high)] * has_top
        return [self.dice.pick(ends), span] if self.near_threshold else [span]

    def wind_spans(self, span: Span) -> list[Span]:
        return self.spans(span, has_floor=span[0] > WEAKEST_KT, has_top=span[1] < STRONGEST_KT)

    def prompt(self, situation: str, data: list[str], task: str, unit: str | None = None) -> str:
        labels = self.rules.labels.get(self._task_type, ())
        return prompts.user_prompt(situation, data, task, labels=labels, unit=unit)

    @property
    def sphere(self) -> str:
        return (
            f"Use great circles on a sphere of radius {self.k['earth_radius_km']:g} km, "
            f"with 1 nm = {self.k['kmh_per_kt']} km."
        )

    @property
    def knot(self) -> str:
        return f"1 kt = {self.k['kmh_per_kt']} km/h"


def _motion(track: Sequence[Fix]) -> tuple[float, int]:
    """Heading in degrees and forward speed in knots, over the last six hours."""
    heading_deg, distance_nm = track[-2].center.course_to(track[-1].center)
    return heading_deg, round(distance_nm / 6)


def classify_intensity(draw: Draw) -> Scenario:
    floors = [max(WEAKEST_KT, floor) for floor in draw.rules.class_floors_kt]
    tops = [*(floor - 1 for floor in floors[1:]), STRONGEST_KT]
    span = draw.balanced(list(zip(floors, tops, strict=True)))
    (now,) = draw.stretch(*(Wanted(1, wind_kt=it) for it in draw.wind_spans(span)))
    unit, per_kt = draw.dice.pick([("km/h", draw.k["kmh_per_kt"]), ("mph", draw.k["mph_per_kt"])])
    wind = round(now.wind_kt * per_kt + draw.dice.uniform(-0.5, 0.5))
    prompt = draw.prompt(
        f"{now.storm} needs a classification for the {stamp(now)} advisory.",
        [
            f"Center: {position(now.center)}",
            f"Maximum sustained wind (1-minute): {wind} {unit}",
            *([f"Central pressure: {now.pressure_hpa} hPa"] if now.pressure_hpa else []),
        ],
        f"Convert the wind to knots (1 kt = {per_kt} {unit}), and classify the system by the "
        "Saffir-Simpson scale's thresholds in knots.",
    )
    return {
        "user_prompt": prompt,
        "reported_wind": wind,
        "reported_unit": unit,
        "pressure_hpa": now.pressure_hpa,
        "center": now.center._asdict(),
    }


def intensity_trend(draw: Draw) -> Scenario:
    rapid = draw.k["rapid_change_kt"]
    span = draw.balanced([(rapid, 2 * rapid), (1 - rapid, rapid - 1), (-2 * rapid, -rapid)])
    spans = draw.spans(span, has_floor=span[0] > -2 * rapid, has_top=span[1] < 2 * rapid)
    *past, now = draw.stretch(*(Wanted(6, day_change_kt=it) for it in spans))
    wind_kmh = round(now.wind_kt * draw.k["kmh_per_kt"])
    prompt = draw.prompt(
        f"{now.storm} has a new wind estimate, in km/h. The discussion needs its trend.",
        [
            "Maximum sustained wind (1-minute):",
            *(f"{stamp(fix)}  {fix.wind_kt} kt" for fix in past),
            f"{stamp(now)}  {wind_kmh} km/h",
        ],
        f"Convert the latest wind to the nearest whole knot ({draw.knot}), and find the change "
        f"over the last 24 hours. A rise or fall of {rapid} kt or more is rapid. Name the trend.",
    )
    return {
        "user_prompt": prompt,
        "winds_kt": [fix.wind_kt for fix in past],
        "reported_wind": wind_kmh,
        "reported_unit": "km/h",
    }


def eta_landfall(draw: Draw) -> Scenario:
    track = draw.stretch(Wanted(2))
    now, (heading_deg, speed_kt) = track[-1], _motion(track)
    # Even in the logarithm, so that no one guess is near many answers.
    hours = 6 * 15 ** draw.dice.uniform(0, 1)
    city = now.center.moved(heading_deg, min(1200, hours * speed_kt), 2)
    prompt = draw.prompt(
        f"{now.storm} is heading straight for {draw.city} at {stamp(now)}. "
        "Emergency managers ask when its center will arrive.",
        [
            f"Center: {position(now.center)}",
            f"Forward speed: {speed_kt} kt",
            f"{draw.city}: {position(city, 2)}",
        ],
        "Find the distance from the center to the city, and the hours until landfall at a steady "
        f"speed ({draw.knot}). {draw.sphere}",
        "hours",
    )
    return {
        "user_prompt": prompt,
        "center": now.center._asdict(),
        "city": city._asdict(),
        "speed_kt": speed_kt,
    }


def wind_field_impact(draw: Draw) -> Scenario:
    storm_kt, dice = draw.k["storm_kt"], draw.dice
    (now,) = draw.stretch(Wanted(1, wind_kt=(storm_kt + 6, STRONGEST_KT), has_radii=True))
    radii_nm = now.radii_nm or ()
    quadrant = dice.pick([number for number, radius in enumerate(radii_nm) if radius])
    near, far = draw.balanced([((0.88, 0.96), (0.6, 0.88)), ((1.04, 1.12), (1.12, 1.5))])
    share = dice.uniform(*(near if draw.near_threshold else far))
    city = now.center.moved(90 * quadrant + dice.uniform(3, 87), share * radii_nm[quadrant], 2)
    radii = ", ".join(f"{name} {nm} nm" for name, nm in zip(QUADRANTS, radii_nm, strict=True))
    prompt = draw.prompt(
        f"{now.storm} is passing {draw.city} at {stamp(now)}. "
        "The harbor asks whether it is in tropical-storm-force winds.",
        [
            f"Center: {position(now.center)}",
            f"Radii of {storm_kt} kt winds: {radii}",
            f"{draw.city}: {position(city, 2)}",
        ],
        "The initial bearing from the center to the city picks the quadrant. Find that bearing "
        "and the distance in nm, and say whether the city is inside or outside that quadrant's "
        f"radius. {draw.sphere}",
    )
    return {
        "user_prompt": prompt,
        "center": now.center._asdict(),
        "city": city._asdict(),
        "radii_nm": radii_nm,
    }


def advisory_decision(draw: Draw) -> Scenario:
    k, dice = draw.k, draw.dice
    weak, storm = (WEAKEST_KT, k["storm_kt"] - 1), (k["storm_kt"], k["hurricane_kt"] - 1)
    hurricane = (k["hurricane_kt"], STRONGEST_KT)
    soon, later, far = (10, k["warning_h"]), (k["warning_h"], k["watch_h"]), (k["watch_h"], 72)
    no_advisory = dice.pick([(weak, soon), (weak, later), (storm, far), (hurricane, far)])
    winds, (after_h, until_h) = draw.balanced(
        [(hurricane, soon), (hurricane, later), (storm, soon), (storm, later), no_advisory]
    )
    track = draw.stretch(*(Wanted(2, wind_kt=it) for it in draw.wind_spans(winds)))
    now, (_, speed_kt) = track[-1], _motion(track)
    hours = dice.uniform(after_h + 0.5, until_h - 0.5)
    if draw.near_threshold:
        hours = dice.pick([after_h + dice.uniform(0.3, 1), until_h - dice.uniform(0.3, 1), until_h])
    # A whole number of kilometres, unless the arrival is to be exactly on a limit.
    distance_km = round(hours * speed_kt * k["kmh_per_kt"], 3 if hours == until_h else 0)
    prompt = draw.prompt(
        f"{now.storm} is approaching {draw.city} at {stamp(now)}. The advisory is due.",
        [
            f"Maximum sustained wind (1-minute): {now.wind_kt} kt",
            f"Distance to the coast: {distance_km:.10g} km",
            f"Forward speed: {speed_kt} kt",
        ],
        f"Whatever the wind, convert the speed ({draw.knot}) and find the hours until arrival. "
        f"Then choose the product: hurricane from {k['hurricane_kt']} kt, tropical storm from "
        f"{k['storm_kt']} kt; a warning at {k['warning_h']} hours or less, a watch at "
        f"{k['watch_h']} hours or less; none for a later or weaker system.",
    )
    return {
        "user_prompt": prompt,
        "winds_kt": [now.wind_kt],
        "distance_km": distance_km,
        "speed_kt": speed_kt,
    }


def ace_computation(draw: Draw) -> Scenario:
    track = draw.storms.life(draw.dice)
    if not track:
        raise NoSuchStormError
    prompt = draw.prompt(
        f"{track[0].storm} goes into the season summary, which needs its accumulated cyclone "
        "energy (ACE) over these fixes.",
        [
            "Maximum sustained wind (1-minute):",
            *(f"{stamp(fix)}  {fix.wind_kt} kt" for fix in track),
        ],
        f"Sum the squares of the winds at the six-hourly fixes of {draw.k['storm_kt']} kt or "
        "more, and divide that sum by 10,000.",
        "10^4 kt^2",
    )
    return {"user_prompt": prompt, "winds_kt": [fix.wind_kt for fix in track]}


def track_error(draw: Draw) -> Scenario:
    first_h, last_h, dice = draw.k["first_lead_h"], draw.k["last_lead_h"], draw.dice
    # Half the tables go on to a lead that does not count.
    leads_h = [*range(first_h, last_h + 1, 12), *([last_h + 24] if draw.near_threshold else [])]
    track = draw.stretch(Wanted(leads_h[-1] // 6 + 1), Wanted(last_h // 6 + 1))
    drift_deg, drift_kt = dice.uniform(0, 360), 0.6 * 8 ** dice.uniform(0, 1)
    forecasts = []
    for lead_h in (lead for lead in leads_h if lead // 6 < len(track)):
        observed = track[lead_h // 6].center
        miss_nm = 4 + lead_h * drift_kt * dice.uniform(0.75, 1.25)
        forecast = observed.moved(drift_deg + dice.uniform(-30, 30), miss_nm, 1)
        forecasts.append((lead_h, forecast, observed))
    prompt = draw.prompt(
        f"{track[0].storm} has ended, and a practice track forecast from {stamp(track[0])} "
        "is being verified.",
        [
            f"{lead_h} h: forecast {position(forecast)}, observed {position(observed)}"
            for lead_h, forecast, observed in forecasts
        ],
        f"Find the error of each forecast from {first_h} h to {last_h} h, and give their mean in "
        f"nautical miles. {draw.sphere}",
        "nm",
    )
    return {
        "user_prompt": prompt,
        "forecasts": [
            {"lead_h": lead_h, "forecast": forecast._asdict(), "observed": observed._asdict()}
            for lead_h, forecast, observed in forecasts
        ],
    }


DRAWERS: Mapping[str, Callable[[Draw], Scenario]] = {
    drawer.__name__: drawer
    for drawer in (
        classify_intensity,
        intensity_trend,
        eta_landfall,
        wind_field_impact,
        advisory_decision,
        ace_computation,
        track_error,
    )
}
