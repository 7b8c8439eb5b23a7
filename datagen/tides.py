"""Astronomical tides, summed from NOAA's harmonic constants in the catalog.

    height = MSL + sum of f x amplitude x cos(V + u - phase)

UTide supplies each constituent's argument V and its nodal corrections f and u. They are taken
once a UTC day and advanced at the constituent's speed, which is fast, and makes an hour's height
the same in whatever span it is asked for.

Heights are metres above mean lower low water (MLLW). They leave out the weather, and any rise in
sea level since NOAA's datum epoch of 1983-2001. Haleʻiwa, which serves the North Shore, has no
constants of its own: NOAA defines its highs and lows from Honolulu's, by catalog/tide_offsets.csv.

Kahului, Honolulu and Haleʻiwa are within 3 mm RMS of NOAA's predictions for October 2026, on 160
heights. tests/datagen/test_tides.py holds them under 1 cm when SURFCAST_REAL_DATA names a folder
with NOAA's replies. The other four stations are checked only against NOAA's published datums.
"""

import importlib.util
import sys
from collections.abc import Sequence
from datetime import datetime, timedelta
from importlib.abc import Loader
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from surfcast import schemas
from surfcast.contract import EPOCH, HOUR_US
from surfcast.datagen.catalog_files import catalog_table
from surfcast.errors import InputError

_Floats = NDArray[np.float64]
_Row = dict[str, Any]

_HOUR = timedelta(hours=1)
_UTIDE_NAMES = {"LAM2": "LDA2", "RHO": "RHO1", "M1": "NO1", "2MK3": "MO3"}
# NOAA's argument minus UTide's. NOAA leaves the longitude of the Sun's perigee out of two
# constituents, and starts S1 a quarter turn ahead.
_SOLAR_PERIGEE_DEG = 283.3
_ARGUMENT_OFFSETS_DEG = {"SA": _SOLAR_PERIGEE_DEG, "S1": 90 - _SOLAR_PERIGEE_DEG}
# Nodal corrections barely vary with latitude across the islands, so all stations share one.
_LAT = 21.0
_EXACT_ASTRONOMY = [False, False, False, False]
# Highs and lows are found to six minutes, the step of NOAA's own series.
_FINE_STEPS_PER_HOUR = 10


def tide_station_ids() -> list[str]:
    """Every station that `predict_tides` knows, in order."""
    return sorted([*_by_station("tide_datums"), *_by_station("tide_offsets")])


def predict_tides(station_ids: Sequence[str], start: datetime, end: datetime) -> pa.Table:
    """Metres above MLLW at each whole UTC hour from `start` to `end`, both included.

    Rows follow `schemas.TIDES`, by station and then time, rounded to a millimetre.
    """
    if start.utcoffset() is None or end.utcoffset() is None:
        raise InputError("Tides need times with a zone. Pass tzinfo=UTC, for example.")
    stations = sorted(set(station_ids))
    known = tide_station_ids()
    if unknown := [station for station in stations if station not in known]:
        raise InputError(
            f"There is no tide station {unknown[0]!r}. Choose from {', '.join(known)}."
        )

    first_hour = -((EPOCH - start) // _HOUR)  # Rounded up.
    hours = np.arange(first_hour, (end - EPOCH) // _HOUR + 1)
    if not (stations and len(hours)):
        return schemas.TIDES.empty_table()
    # The margin holds the high or low on either side, which a subordinate station needs.
    sky = _Sky(np.arange(hours[0] // 24 - 2, hours[-1] // 24 + 3))
    heights_m = np.concatenate([_heights_m(station, sky, hours) for station in stations])
    return pa.table(
        [
            pa.array(stations).take(np.repeat(np.arange(len(stations)), len(hours))),
            np.tile(hours * HOUR_US, len(stations)),
            heights_m.round(3),
        ],
        schema=schemas.TIDES,
    )


def _by_station(table: str) -> dict[str, _Row]:
    return {row["station_id"]: row for row in catalog_table(table).to_pylist()}


def _put_off_scipy_signal() -> None:
    """Make scipy.signal load only when it is used.

    It takes a second to import, and UTide needs it only to analyse records, not to predict.
    """
    import scipy

    spec = None if "scipy.signal" in sys.modules else importlib.util.find_spec("scipy.signal")
    if spec:
        spec.loader = importlib.util.LazyLoader(cast("Loader", spec.loader))
        scipy.signal = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(scipy.signal)


class _Sky:
    """Each constituent's f, u and V at the start of consecutive days since 1970."""

    def __init__(self, days: NDArray[np.int64]) -> None:
        # UTide brings in SciPy, which is slow to import.
        _put_off_scipy_signal()
        from utide import constit_index_dict, ut_constants
        from utide.harmonics import FUV

        self.first_hour = 24 * int(days[0])
        self.names = catalog_table("tide_constituents")["constituent"].unique().to_pylist()
        indices = [constit_index_dict[_UTIDE_NAMES.get(name, name)] for name in self.names]
        offsets_deg = np.array([_ARGUMENT_OFFSETS_DEG.get(name, 0.0) for name in self.names])
        midnights = (days + EPOCH.toordinal()).astype(float)
        factor, nodal, argument = FUV(midnights, midnights[0], indices, _LAT, _EXACT_ASTRONOMY)
        self.at_midnight = factor * _turn(argument + nodal + offsets_deg / 360)
        self.cycles_per_hour = ut_constants.const.freq[indices]

    def tide_m(self, station_id: str, steps_per_hour: int) -> _Floats:
        """A harmonic station's heights at even steps through all the days."""
        constants = np.zeros(len(self.names), complex)
        for term in catalog_table("tide_constituents").to_pylist():
            if term["station_id"] == station_id:
                lag = _turn(-term["phase_deg"] / 360)
                constants[self.names.index(term["constituent"])] = term["amplitude_m"] * lag
        hours_of_day = np.arange(24 * steps_per_hour) / steps_per_hour
        since_midnight = _turn(np.outer(self.cycles_per_hour, hours_of_day))
        about_msl_m: _Floats = ((constants * self.at_midnight) @ since_midnight).real.ravel()
        return about_msl_m + float(_by_station("tide_datums")[station_id]["msl_above_mllw_m"])


def _heights_m(station_id: str, sky: _Sky, hours: NDArray[np.int64]) -> _Floats:
    offsets = _by_station("tide_offsets").get(station_id)
    if offsets is None:
        return sky.tide_m(station_id, steps_per_hour=1)[hours - sky.first_hour]
    reference_m = sky.tide_m(offsets["reference_station_id"], _FINE_STEPS_PER_HOUR)
    steps = sky.first_hour * _FINE_STEPS_PER_HOUR + np.arange(len(reference_m))
    return _shift_and_scale(steps / _FINE_STEPS_PER_HOUR, reference_m, offsets, hours)


def _turn(cycles: _Floats) -> NDArray[np.complex128]:
    """An angle in whole turns, as a point on the unit circle."""
    return np.asarray(np.exp(2j * np.pi * cycles))


def _shift_and_scale(
    reference_hours: _Floats, reference_m: _Floats, offsets: _Row, hours: NDArray[np.int64]
) -> _Floats:
    """A subordinate station's curve, of which NOAA defines only the highs and lows.

    Between them, the reference curve is stretched evenly in time.
    """
    rising = np.diff(reference_m) > 0
    turns = np.flatnonzero(rising[:-1] != rising[1:])
    turn_hours = reference_hours[turns + 1]
    high_min, low_min = float(offsets["high_shift_min"]), float(offsets["low_shift_min"])
    shifted_hours = turn_hours + np.where(rising[turns], high_min, low_min) / 60

    # A high and a low so close that their shifts would swap them are a stand: neither anchors.
    swapped = np.flatnonzero(np.diff(shifted_hours) <= 0)
    anchors = np.delete(np.arange(len(turns)), np.concatenate([swapped, swapped + 1]))
    source_hours = np.interp(hours, shifted_hours[anchors], turn_hours[anchors])
    return float(offsets["height_ratio"]) * np.interp(source_hours, reference_hours, reference_m)
