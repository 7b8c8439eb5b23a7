"""The ocean at the catalog's sites, as tables in time order."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, timedelta
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from surfcast import schemas
from surfcast.contract import epoch_us
from surfcast.datagen.catalog_files import catalog_table
from surfcast.datagen.ocean import model, sensors, surf
from surfcast.datagen.ocean.chance import (
    END_INSTANT,
    FIRST_INSTANT,
    HOUR_ZERO,
    HOURS,
    Chance,
    Floats,
    hour_of,
)
from surfcast.datagen.ocean.settings import Settings
from surfcast.datagen.ocean.waves import Place
from surfcast.datagen.ocean.weather import Weather
from surfcast.errors import InputError
from surfcast.names import require_spots

_Row: TypeAlias = dict[str, Any]


def _catalog(name: str, key: str) -> dict[str, _Row]:
    return {row[key]: row for row in catalog_table(name).to_pylist()}


@cache
def reporting_spots() -> frozenset[str]:
    """The spots that have lifeguards."""
    aliases = catalog_table("spot_aliases").to_pylist()
    return frozenset(row["spot"] for row in aliases if row["kind"] == "lifeguard")


def _places(rows: dict[str, _Row], names: Iterable[str]) -> list[Place]:
    return [Place(name, rows[name]["lat"], rows[name]["lon"]) for name in sorted(set(names))]


def _hourly_tide_m(tides: pa.Table, station_id: str) -> Floats:
    rows = tides.filter(pc.field("station_id") == station_id).sort_by("valid_at")
    seconds = rows["valid_at"].cast(pa.int64()).to_numpy() / 1e6 - HOUR_ZERO.timestamp()
    heights_m: Floats = np.interp(HOURS, seconds / 3600, rows["height_m"].to_numpy())
    return heights_m


class Ocean:
    """The ocean of one seed.

    `start`, `end` and `spots` choose which rows are given, and `gap` leaves a span out. None of
    them changes the value of any row. `beaches` are the spots that report, by default those with
    lifeguards. With a `weather_seed`, the same sites and model meet other storms and winds.
    """

    def __init__(
        self,
        seed: int,
        *,
        start: datetime | None = None,
        end: datetime | None = None,
        spots: Collection[str] | None = None,
        gap: tuple[datetime, datetime] | None = None,
        settings: Settings = Settings(),
        beaches: Collection[str] | None = None,
        weather_seed: int | None = None,
    ) -> None:
        if seed < 0:
            raise InputError(f"The seed {seed} is negative. Give a whole number, 0 or more.")
        self._start, self._end = start or FIRST_INSTANT, end or END_INSTANT
        if self._start.tzinfo is None or self._end.tzinfo is None:
            raise InputError("The demo ocean's start and end each need a time zone, such as UTC.")
        if not FIRST_INSTANT <= self._start < self._end <= END_INSTANT:
            raise InputError("The demo ocean covers 2018 to 2025. Give a start, then a later end.")
        self._all_spots = _catalog("spots", "spot")
        require_spots(spots or ())
        self._is_whole = not spots
        self._spots = [self._all_spots[spot] for spot in sorted(set(spots or self._all_spots))]
        self._stations = _catalog("stations", "station_id")
        self._points = _catalog("guidance_points", "point_id")
        self.seed = seed
        self._chance = Chance(seed)
        self._weather = Weather(Chance(seed if weather_seed is None else weather_seed), settings)
        self._beaches = reporting_spots() if beaches is None else beaches
        self._settings = settings
        if gap:
            self._spans = [(self._start, gap[0]), (gap[1], self._end)]
        else:
            self._spans = [(self._start, self._end)]
        self._runs: list[model.Runs] = []
        for span_start, span_end in self._spans:
            self._runs += model.run_batches(hour_of(span_start), hour_of(span_end))
        self.guidance_batches = len(self._runs)

    def buoys(self) -> pa.Table:
        wanted = self._used("buoy_id")
        for point in self._used("guidance_point_id"):
            wanted.append(self._points[point]["hindsight_buoy_id"])
        if self._is_whole:
            kinds = ("nearshore", "offshore")
            wanted += [name for name, row in self._stations.items() if row["kind"] in kinds]
        return self._in_span(
            schemas.BUOYS,
            (
                sensors.buoy_records(
                    self._weather,
                    buoy,
                    self._chance.of("buoy", buoy.name),
                    nearshore=self._stations[buoy.name]["kind"] == "nearshore",
                    site=self._settings.of(buoy.name),
                )
                for buoy in _places(self._stations, wanted)
            ),
        )

    def winds(self) -> pa.Table:
        return self._in_span(
            schemas.WINDS,
            (
                sensors.wind_records(
                    self._weather,
                    station,
                    self._nearest_spot(station)["shore_normal_deg"],
                    self._chance.of("wind", station.name),
                    self._settings.of(station.name),
                )
                for station in _places(self._stations, self._used("wind_station_id"))
            ),
        )

    def surf_reports(self, tides: pa.Table) -> pa.Table:
        """Reports from the beaches. `tides` must cover the span."""
        tide_m = {name: _hourly_tide_m(tides, name) for name in set(self._used("tide_station_id"))}
        shape = ("lat", "lon", "shore_normal_deg", "window_from_deg", "window_to_deg")
        return self._in_span(
            schemas.SURF_REPORTS,
            (
                surf.lifeguard_reports(
                    self._weather,
                    surf.Beach(spot["spot"], *(spot[column] for column in shape)),
                    tide_m[spot["tide_station_id"]],
                    self._chance.of("reef", spot["spot"]),
                    self._settings.of(spot["spot"]),
                )
                for spot in self._spots
                if spot["spot"] in self._beaches
            ),
        )

    def guidance(self) -> Iterator[pa.Table]:
        """Every run that an issue time in the span would use, in `guidance_batches` tables."""
        points = _places(self._points, self._used("guidance_point_id"))
        return model.guidance_runs(self._weather, self._chance, points, self._runs, self._settings)

    def guidance_years(self) -> tuple[int, int]:
        """The first and last year that guidance describes. Every observation lies between them."""
        first_hour, last_hour = model.hours_covered(self._runs[0][0], self._runs[-1][-1])
        return (HOUR_ZERO + timedelta(hours=first_hour)).year, (
            HOUR_ZERO + timedelta(hours=last_hour)
        ).year

    def _used(self, column: str) -> list[str]:
        """The station or point that each chosen spot names in a column of the catalog."""
        return [spot[column] for spot in self._spots]

    def _nearest_spot(self, place: Place) -> _Row:
        return min(
            self._all_spots.values(),
            key=lambda spot: (spot["lat"] - place.lat) ** 2 + (spot["lon"] - place.lon) ** 2,
        )

    def _in_span(self, schema: pa.Schema, tables: Iterable[pa.Table]) -> pa.Table:
        """The rows that were observed in the ocean's span. Each table is in order of time."""
        kept = [schema.empty_table()]
        for table in tables:
            observed_us = table["observed_at"].cast(pa.int64()).to_numpy()
            for start, end in self._spans:
                first, past = np.searchsorted(observed_us, [epoch_us(start), epoch_us(end)])
                kept.append(table.slice(first, past - first))
        # Arrow sorts one chunk much faster than many, and can reuse the memory of the pieces.
        rows = pa.concat_tables(kept).combine_chunks()
        kept.clear()
        return rows.sort_by("observed_at")
