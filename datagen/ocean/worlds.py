"""Drawing a world: how far its sites, model and records stray from the demo's."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from surfcast.contract import DEVELOPMENT_END, HISTORY_HOURS
from surfcast.datagen.catalog_files import catalog_table
from surfcast.datagen.ocean.chance import HOUR_ZERO, Chance, hour_of
from surfcast.datagen.ocean.settings import Distortion, Settings, Site
from surfcast.datagen.ocean.tables import Ocean, reporting_spots

_Row = dict[str, Any]

PARTITIONS = ("swell", "wind sea")
# A north, an east and a south shore, by guidance point and buoy. Every world has the same, so that
# what was fitted on one is wrong on another, and not merely absent.
_COASTS = (("maui-north", "51205"), ("kauai-east", "51210"), ("kauai-south", "51211"))
_DEVELOPMENT_YEARS = {"easy": 3, "medium": 2, "hard": 2}


@dataclass(frozen=True)
class Fact:
    """One line of what a world hides, for its operator."""

    kind: str
    site: str
    detail: str


@dataclass(frozen=True)
class WorldPlan:
    """Everything that was drawn for a world, from which its ocean can be simulated."""

    spots: tuple[str, ...]
    beaches: tuple[str, ...]
    first_year: int
    settings: Settings
    facts: tuple[Fact, ...]
    # The kinds of mishap among the facts, sorted.
    mishaps: tuple[str, ...] = ()

    def ocean(self, seed: int, graded_year: int) -> Ocean:
        """The development years and the graded one, with the history that its first runs see."""
        first = datetime(self.first_year, 1, 1, tzinfo=UTC)
        end = datetime(graded_year + 1, 1, 1, tzinfo=UTC)
        resumes = datetime(graded_year, 1, 1, tzinfo=UTC) - timedelta(hours=HISTORY_HOURS, days=2)
        gap = (DEVELOPMENT_END, resumes) if resumes > DEVELOPMENT_END else None
        return Ocean(
            seed,
            start=first,
            end=end,
            spots=self.spots,
            gap=gap,
            settings=self.settings,
            beaches=self.beaches,
        )

    def twin(self, seed: int, weather_seed: int) -> Ocean:
        """Six years of other weather, at the sites as they stand in the graded year, all surveyed.

        It ends with the development years, so that it shares none of the graded year's noise.
        """
        sites = {
            name: replace(site.as_it_stands(), surveyed_hour=-np.inf)
            for name, site in self.settings.sites.items()
        }
        return Ocean(
            seed,
            end=DEVELOPMENT_END,
            spots=self.spots,
            settings=Settings(sites),
            beaches=self.beaches,
            weather_seed=weather_seed,
        )


def day_of(hour: float) -> str:
    return f"{HOUR_ZERO + timedelta(hours=hour):%Y-%m-%d}"


class Draw:
    """The random choices that make a world.

    A method that yields facts changes `sites`, and the facts say what it did. All share one random
    stream, so changing the order of any draw changes every world.
    """

    def __init__(
        self, rng: np.random.Generator, spots: Sequence[_Row], beaches: Collection[str]
    ) -> None:
        self.rng = rng
        self.beaches = {spot["spot"]: spot for spot in spots if spot["spot"] in beaches}
        self.buoys = sorted({spot["buoy_id"] for spot in spots})
        self.points = sorted({spot["guidance_point_id"] for spot in spots})
        self.winds = sorted({spot["wind_station_id"] for spot in spots})
        self.sites: dict[str, Site] = {}

    def update(self, name: str, **changes: Any) -> Site:
        site = self.sites[name] = replace(self.sites.get(name, Site()), **changes)
        return site

    def factor(self, most: float, least: float = 0) -> float:
        """A factor above or below 1, whose logarithm has a size in this range."""
        return float(np.exp(self.either_way(most, least)))

    def either_way(self, most: float, least: float = 0) -> float:
        return float(self.rng.choice((-1, 1)) * self.rng.uniform(least, most))

    def some(self, names: Sequence[str], share: float) -> list[str]:
        """A random share of the names, and at least one."""
        count = max(1, round(share * len(names)))
        return sorted(self.rng.choice(list(names), count, replace=False).tolist())

    def hour_in_last_year(self, first_day: int, last_day: int) -> float:
        start = hour_of(DEVELOPMENT_END.replace(year=DEVELOPMENT_END.year - 1))
        return start + 24 * float(self.rng.integers(first_day, last_day))

    def focus(self, size: float) -> tuple[tuple[float, float], ...]:
        return tuple((self.rng.uniform(0, size), self.rng.uniform(0, 2 * np.pi)) for _ in range(4))

    def shelf(self) -> Distortion:
        return Distortion(
            gain=self.factor(0.35),
            period_power=self.either_way(0.5),
            focus=self.focus(0.25),
            period_gain=self.factor(0.08),
            turn_deg=self.either_way(25),
        )

    def sea_bed(self) -> Distortion:
        return Distortion(
            gain=1.3 * self.factor(0.5),
            size_power=self.rng.uniform(1, 1.25),
            period_power=self.rng.uniform(-0.3, 0.9),
            focus=self.focus(0.5),
        )

    def responses(self) -> Iterator[Fact]:
        drawn = {buoy: self.shelf() for buoy in self.buoys}
        drawn |= {beach: self.sea_bed() for beach in self.beaches}
        for partition in PARTITIONS:
            drawn[partition] = Distortion(
                gain=self.factor(0.3),
                size_power=self.factor(0.15),
                period_gain=self.factor(0.12),
                turn_deg=self.either_way(30, 15),
            )
        for name, distortion in drawn.items():
            self.update(name, distortion=distortion)
            yield Fact("bias" if name in PARTITIONS else "response", name, in_words(distortion))


class _HarderDraw(Draw):
    """What `medium` and `hard` add."""

    def thin_records(self) -> Iterator[Fact]:
        for station in (*self.buoys, *self.winds):
            site = self.update(station, outages_per_year=self.rng.uniform(15, 35))
            yield Fact("outages", station, f"{site.outages_per_year:.0f} more a year, of days")
        for beach in self.beaches:
            site = self.update(beach, kept_share=self.rng.uniform(0.35, 0.6))
            yield Fact("sparse reports", beach, f"{site.kept_share:.0%} of the usual")
        for name in (*self.some(list(self.beaches), 0.3), *self.some(self.buoys, 0.3)):
            site = self.update(name, first_hour=self.hour_in_last_year(210, 320))
            yield Fact("late start", name, f"from {day_of(site.first_hour)}")

    def _long_recorded(self, names: Sequence[str]) -> list[str]:
        """The sites with no late start. A change can be found only with records on both sides."""
        return [name for name in names if self.sites[name].first_hour < 0]

    def model_upgrade(self) -> Iterator[Fact]:
        hour = self.hour_in_last_year(180, 270)
        swell_turn_deg = self.sites["swell"].distortion.turn_deg
        step = Distortion(
            gain=self.factor(0.45, 0.3),
            period_gain=self.factor(0.18, 0.1),
            # This way round, the old model's swell is no further off than a world's may be.
            turn_deg=float(np.copysign(self.rng.uniform(18, 30), swell_turn_deg)),
        )
        for partition in PARTITIONS:
            # Today's model is the one that an easy world would have.
            now = self.sites[partition].distortion
            old = replace(
                now,
                gain=now.gain / step.gain,
                period_gain=now.period_gain / step.period_gain,
                turn_deg=now.turn_deg - step.turn_deg,
            )
            self.update(partition, distortion=old, changed_hour=hour, later=now)
        yield Fact("model upgrade", "every point", f"on {day_of(hour)}: {in_words(step)}")

    def moved_buoy(self) -> Iterator[Fact]:
        for buoy in self._long_recorded(self.buoys):
            was = self.sites[buoy].distortion
            later = replace(self.shelf(), turn_deg=was.turn_deg + self.either_way(25, 12))
            site = self.update(buoy, changed_hour=self.hour_in_last_year(60, 180), later=later)
            yield Fact("moved buoy", buoy, f"on {day_of(site.changed_hour)}: {in_words(later)}")

    def early_guidance(self) -> Iterator[Fact]:
        [point] = self.some(self.points, share=0)
        site = self.update(point, early_hours=int(self.rng.integers(18, 31)))
        yield Fact("early guidance", point, f"by {site.early_hours} h")

    def seasonal_sand(self) -> Iterator[Fact]:
        for beach in self.some(self._long_recorded(list(self.beaches)), 0.85):
            peak_day = int(self.rng.integers(365))
            site = self.update(beach, sand=self.rng.uniform(0.35, 0.55), sand_peak_day=peak_day)
            yield Fact("seasonal sand", beach, f"face x {np.exp(site.sand):.2f} on day {peak_day}")

    def new_observer(self) -> Iterator[Fact]:
        for beach in self.some(self._long_recorded(list(self.beaches)), 0.85):
            hour, gain = self.hour_in_last_year(180, 270), self.factor(0.7, 0.45)
            self.update(beach, changed_hour=hour, later_gain=gain)
            yield Fact("new observer", beach, f"from {day_of(hour)}: face x {gain:.2f}")

    def wrong_window(self) -> Iterator[Fact]:
        for beach in self.some(self._long_recorded(list(self.beaches)), 0.6):
            spot = self.beaches[beach]
            # The charted middle stays open, so a true forecast still passes the shadowing check.
            most_deg = min(45, 0.35 * ((spot["window_to_deg"] - spot["window_from_deg"]) % 360))
            site = self.update(
                beach, window_turn_deg=int(self.either_way(most_deg, 0.7 * most_deg))
            )
            yield Fact(
                "wrong window", beach, f"truly {site.window_turn_deg:+d}° from the catalog's"
            )


# The groups of mishaps, and how many of each group a hard world has. Those in the second group do
# far less harm to a fit that ignores them.
_MISHAPS = (
    (
        3,
        (
            _HarderDraw.model_upgrade,
            _HarderDraw.early_guidance,
            _HarderDraw.seasonal_sand,
            _HarderDraw.new_observer,
        ),
    ),
    (1, (_HarderDraw.moved_buoy, _HarderDraw.wrong_window)),
)


def in_words(distortion: Distortion) -> str:
    parts = [f"height x {distortion.gain:.2f}"]
    if distortion.size_power != 1:
        parts.append(f"as its power {distortion.size_power:.2f}")
    if distortion.period_power:
        parts.append(f"as period's power {distortion.period_power:+.2f}")
    if distortion.focus:
        parts.append("by direction")
    if distortion.period_gain != 1:
        parts.append(f"period x {distortion.period_gain:.2f}")
    if distortion.turn_deg:
        parts.append(f"turned {distortion.turn_deg:+.0f}°")
    return ", ".join(parts)


def plan_world(seed: int, level: str) -> WorldPlan:
    """Draw an easy, medium or hard world. This is quick, because nothing is simulated."""
    rng = Chance(seed).of("world")
    catalog = catalog_table("spots").sort_by("spot").to_pylist()
    spots = [spot for spot in catalog if (spot["guidance_point_id"], spot["buoy_id"]) in _COASTS]
    draw = _HarderDraw(rng, spots, reporting_spots())
    facts = list(draw.responses())
    if level != "easy":
        facts += draw.thin_records()
    mishap_facts: list[Fact] = []
    if level == "hard":
        for count, mishaps in _MISHAPS:
            for chosen in sorted(rng.permutation(len(mishaps))[:count]):
                mishap_facts += mishaps[chosen](draw)
    return WorldPlan(
        spots=tuple(sorted(spot["spot"] for spot in spots)),
        beaches=tuple(draw.beaches),
        first_year=DEVELOPMENT_END.year - _DEVELOPMENT_YEARS[level],
        settings=Settings(draw.sites),
        facts=(*facts, *mishap_facts),
        mishaps=tuple(sorted({fact.kind for fact in mishap_facts})),
    )
