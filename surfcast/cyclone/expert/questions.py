"""The expert task types: what each asks, and how a storm's futures answer it.

A task is worded from the briefing alone. Only then is it shown the futures, to find each
question's outcomes.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from surfcast.cyclone.dice import Dice
from surfcast.cyclone.expert.official import LEADS_H
from surfcast.cyclone.expert.situation import (
    EAST,
    NM_PER_DEGREE,
    NORTH,
    WIND,
    Array,
    Briefing,
    Futures,
    as_printed,
    offsets_from,
    position_of,
    shifted,
)
from surfcast.cyclone.expert.storm_model import RADII_WINDS_KT

_STORM_KT, _HURRICANE_KT = RADII_WINDS_KT
_PLACES = ("A", "B", "C")
_WIND_HORIZON_H = LEADS_H[-1]
_PERCENTILES = (10, 50, 90)
# The Hurricane Center draws its cone to hold this share of its errors.
_CIRCLE_COVERAGE = 2 / 3
# A rapid rise of the wind in knots, by the hours that it takes.
_RAPID_RISES_KT = {12: 20, 24: 30, 36: 45, 48: 55}
# Rapid intensification is asked about where the official forecast rises this much in a day.
_STRENGTHENING_KT = 15
# The outcomes of a quantile question are thinned to this many.
_MOST_OUTCOMES = 50


@dataclass(frozen=True)
class Question:
    """One number that is asked for. sql/cyclone/v3/8_forecasts.sql explains the fields."""

    name: str
    kind: Literal["probability", "quantile", "center", "radius"]
    lowest: float
    highest: float
    outcomes: Sequence[float]
    level: float = 0.5


@dataclass(frozen=True)
class ExpertTask:
    """What a prompt asks, and how to find the outcomes of its questions in some futures."""

    text: str
    questions: Callable[[Futures], list[Question]]


def best_answers(questions: Sequence[Question]) -> dict[str, float]:
    """The answers with the least expected loss, for someone who knows the outcomes."""
    answers = {}
    for question in questions:
        if question.kind in ("probability", "center"):
            # The futures' positions are symmetric about their mean.
            best = np.mean(question.outcomes)
        else:
            values = _misses_nm(questions) if question.kind == "radius" else question.outcomes
            best = np.quantile(values, question.level, method="averaged_inverted_cdf")
        answers[question.name] = round(float(np.clip(best, question.lowest, question.highest)), 4)
    return answers


def _misses_nm(circle: Sequence[Question]) -> list[float]:
    east_nm, north_nm = (np.array(question.outcomes) for question in circle[:2])
    return list(np.hypot(east_nm - east_nm.mean(), north_nm - north_nm.mean()))


def _probability(name: str, happens: Array) -> Question:
    return Question(name, "probability", 0, 1, [round(float(np.mean(happens)), 4)])


def _quantiles(
    name: str, values: Array, percentiles: Sequence[int], lowest: float, highest: float
) -> list[Question]:
    if len(values) > _MOST_OUTCOMES:
        middles = (np.arange(_MOST_OUTCOMES) + 0.5) / _MOST_OUTCOMES
        values = np.quantile(values, middles, method="hazen")
    outcomes = values.round(1).tolist()
    return [
        Question(f"{name}_p{percent}", "quantile", lowest, highest, outcomes, percent / 100)
        for percent in percentiles
    ]


def _between_hours(hours: Sequence[int], values: Array, wanted_h: Array) -> Array:
    """Interpolate values whose last index is the hour. A NaN spoils only the legs beside it."""
    place = np.interp(wanted_h, hours, np.arange(len(hours)))
    before, after = np.floor(place).astype(int), np.ceil(place).astype(int)
    between: Array = values[..., before] + (place - before) * (
        values[..., after] - values[..., before]
    )
    return between


def _place_near_track(dice: Dice, briefing: Briefing, hour: float, furthest_nm: float) -> Array:
    """Draw a place up to so far to either side of where the official track is at an hour."""
    hours = np.array([hour - 1, hour, hour + 1])
    behind, then, ahead = _between_hours((0, *LEADS_H), briefing.official_from_now.T, hours).T
    motion = offsets_from(behind, ahead)
    heading = np.arctan2(motion[EAST], motion[NORTH])
    to_the_right = np.array([np.cos(heading), -np.sin(heading), 0])
    return as_printed(shifted(then, dice.uniform(-furthest_nm, furthest_nm) * to_the_right), 1)


def _onsets_h(futures: Futures, place: Array, wind_kt: int) -> Array:
    """In each future, the first whole hour with that wind at a place, or infinity."""
    hours = np.arange(_WIND_HORIZON_H + 1.0)
    offsets = offsets_from(place, futures.tracks)
    east_nm, north_nm, radius_nm = (
        _between_hours(futures.hours, values, hours)
        for values in (offsets[..., EAST], offsets[..., NORTH], futures.radii_nm[wind_kt])
    )
    onsets_h: Array = np.where(np.hypot(east_nm, north_nm) < radius_nm, hours, np.inf).min(axis=1)
    # A storm that is tracked while its radii are unknown cannot say whether the wind came.
    is_unknown = (np.isnan(radius_nm) & ~np.isnan(east_nm)).any(axis=1)
    return np.where(is_unknown, np.nan, onsets_h)


def _about_places(places: Mapping[str, Array]) -> str:
    listed = ", ".join(f"{name} at {position_of(place)}" for name, place in places.items())
    return (
        f"The places are {listed}. A place has a wind while it is within that wind's radius of "
        "the center. The storm's real track, strength and size may all differ from the forecast."
    )


def wind_probability(dice: Dice, briefing: Briefing) -> ExpertTask:
    places = {
        "A": _place_near_track(dice, briefing, dice.uniform(12, 36), furthest_nm=40),
        "B": _place_near_track(dice, briefing, dice.uniform(24, 54), furthest_nm=130),
        "C": _place_near_track(dice, briefing, dice.uniform(42, 66), furthest_nm=150),
    }
    asked = [("A", _HURRICANE_KT), ("B", _STORM_KT), ("C", _STORM_KT)]

    def questions(futures: Futures) -> list[Question]:
        found = []
        for name, wind_kt in asked:
            onsets_h = _onsets_h(futures, places[name], wind_kt)
            comes = np.where(np.isnan(onsets_h), np.nan, np.isfinite(onsets_h))
            found.append(_probability(f"{name}_{wind_kt}kt", comes))
        return found

    text = (
        f"{_about_places(places)} Give the probability that A has winds of {_HURRICANE_KT} kt at "
        f"some time within {_WIND_HORIZON_H} h, and for each of B and C, winds of {_STORM_KT} kt."
    )
    return ExpertTask(text, questions)


def wind_arrival(dice: Dice, briefing: Briefing) -> ExpertTask:
    places = {
        name: _place_near_track(dice, briefing, dice.uniform(24, 60), furthest_nm=100)
        for name in _PLACES
    }

    def questions(futures: Futures) -> list[Question]:
        found = []
        for name, place in places.items():
            onsets_h = np.minimum(_onsets_h(futures, place, _STORM_KT), _WIND_HORIZON_H)
            found += _quantiles(f"{name}_hour", onsets_h, (10, 50), 0, _WIND_HORIZON_H)
        return found

    text = (
        f"{_about_places(places)} For each place, give the hour by which there is a 10% chance "
        f"that winds of {_STORM_KT} kt have begun, which is their earliest reasonable arrival, and "
        f"the hour by which there is a 50% chance. Where the chance stays lower than that for "
        f"{_WIND_HORIZON_H} h, give {_WIND_HORIZON_H}."
    )
    return ExpertTask(text, questions)


def _offsets_at(lead_h: int, briefing: Briefing, futures: Futures) -> Array:
    return offsets_from(briefing.official[LEADS_H.index(lead_h)], futures.at(lead_h))


def _about_offsets(lead_h: int) -> str:
    return (
        f"Measure from the official position at {lead_h} h, in nm east and north, so that west and "
        f"south are negative. A degree of latitude is {NM_PER_DEGREE} nm, and one of longitude is "
        f"{NM_PER_DEGREE} nm times the cosine of that position's latitude. Suppose that the storm "
        "or its remnant is still tracked then."
    )


def position_circle(dice: Dice, briefing: Briefing) -> ExpertTask:
    lead_h, furthest_nm = 48, 150

    def questions(futures: Futures) -> list[Question]:
        offsets = _offsets_at(lead_h, briefing, futures).round(1)
        return [
            Question("east_nm", "center", -furthest_nm, furthest_nm, offsets[:, EAST].tolist()),
            Question("north_nm", "center", -furthest_nm, furthest_nm, offsets[:, NORTH].tolist()),
            Question("radius_nm", "radius", 0, furthest_nm, [], _CIRCLE_COVERAGE),
        ]

    text = (
        f"Give your own position for the center at {lead_h} h, and the radius round it that has "
        f"two chances in three of holding the center. {_about_offsets(lead_h)}"
    )
    return ExpertTask(text, questions)


def track_consensus(dice: Dice, briefing: Briefing) -> ExpertTask:
    lead_h, furthest_nm = LEADS_H[-1], 200

    def questions(futures: Futures) -> list[Question]:
        offsets = _offsets_at(lead_h, briefing, futures)
        return [
            *_quantiles("east_nm", offsets[:, EAST], _PERCENTILES, -furthest_nm, furthest_nm),
            *_quantiles("north_nm", offsets[:, NORTH], _PERCENTILES, -furthest_nm, furthest_nm),
        ]

    text = (
        "Weigh the aids and the official forecast into a consensus. Give the 10th, 50th and 90th "
        f"percentiles of how far east, and of how far north, the center will be at {lead_h} h. "
        f"{_about_offsets(lead_h)}"
    )
    return ExpertTask(text, questions)


def intensity_quantiles(dice: Dice, briefing: Briefing) -> ExpertTask:
    furthest_kt = 40

    def questions(futures: Futures) -> list[Question]:
        found = []
        for lead_h in (24, 48, 72):
            official_kt = float(briefing.official[LEADS_H.index(lead_h), WIND])
            limits_kt = max(0, official_kt - furthest_kt), official_kt + furthest_kt
            winds_kt = futures.at(lead_h)[:, WIND]
            found += _quantiles(f"kt_{lead_h}h", winds_kt, _PERCENTILES, *limits_kt)
        return found

    text = (
        "Give the 10th, 50th and 90th percentiles of the maximum sustained wind at 24, 48 and "
        "72 h. Suppose that the storm or its remnant is still tracked at 72 h."
    )
    return ExpertTask(text, questions)


def rapid_intensification(dice: Dice, briefing: Briefing) -> ExpertTask | None:
    now_kt = briefing.past[-1, WIND]
    if briefing.official[LEADS_H.index(24), WIND] < now_kt + _STRENGTHENING_KT:
        return None

    def questions(futures: Futures) -> list[Question]:
        found = []
        for lead_h, rise_kt in _RAPID_RISES_KT.items():
            winds_kt = 5 * np.round(futures.at(lead_h)[:, WIND] / 5)
            found.append(_probability(f"rapid_{lead_h}h", 1.0 * (winds_kt >= now_kt + rise_kt)))
        return found

    events = ", ".join(
        f"{now_kt + rise_kt:.0f} kt or more at {lead_h} h"
        for lead_h, rise_kt in _RAPID_RISES_KT.items()
    )
    text = (
        "Give the probability of rapid intensification by each of four measures. These are that "
        f"the maximum sustained wind, to the nearest 5 kt, is {events}."
    )
    return ExpertTask(text, questions)


# Each gives None for a briefing that it has nothing to ask about.
TASKS: Mapping[str, Callable[[Dice, Briefing], ExpertTask | None]] = {
    "wind_probability": wind_probability,
    "wind_arrival": wind_arrival,
    "position_circle": position_circle,
    "track_consensus": track_consensus,
    "intensity_quantiles": intensity_quantiles,
    "rapid_intensification": rapid_intensification,
}
