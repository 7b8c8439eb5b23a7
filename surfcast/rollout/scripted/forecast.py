"""Guidance times a fitted gain, pulled towards the buoy's last reading in the first hours."""

import argparse
import json
import math
import sys
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from rating import rating  # type: ignore[import-not-found]

Row = dict[str, Any]

FADE_HOURS = 18
UNFITTED_GAIN = 0.8
# What is left of a swell from more than MARGIN_DEG outside a spot's window.
SHADOW, MARGIN_DEG = 0.15, 25


def rows(folder: Path, table: str, key: str, wanted: str) -> list[Row]:
    whole = pq.ParquetFile(folder / f"{table}.parquet").read(use_threads=False)
    ids = whole[key].to_pylist()
    found = whole.slice(ids.index(wanted), ids.count(wanted)) if wanted in ids else whole[:0]
    numbers = found.select([name for name in found.column_names if not name.endswith("_at")])
    return list(numbers.to_pylist())


def latest(observations: list[Row], name: str) -> Any:
    return next((row[name] for row in reversed(observations) if row[name] is not None), None)


def is_exposed(spot: Row, dir_deg: float) -> bool:
    width_deg = (spot["window_to_deg"] - spot["window_from_deg"]) % 360 + 2 * MARGIN_DEG
    return bool((dir_deg - spot["window_from_deg"] + MARGIN_DEG) % 360 <= width_deg)


def forecast(folder: Path, spot: Row, issue_time: datetime) -> list[Row]:
    gains = json.loads(Path(__file__).with_name("gains.json").read_text())
    point = spot["guidance_point_id"]
    buoy_gains = gains.get(f"buoy {spot['buoy_id']} {point}", [UNFITTED_GAIN] * 36)
    buoy = rows(folder, "buoys", "station_id", spot["buoy_id"])
    winds = rows(folder, "winds", "station_id", spot["wind_station_id"])
    wind = (latest(winds, "speed_ms") or 0, latest(winds, "dir_deg"), spot["shore_normal_deg"])
    hours = []
    for lead, sea in enumerate(rows(folder, "guidance", "point_id", point)[-120:], start=1):
        sector = round(sea["dir_deg"] / 10) % 36
        face_gain = gains[spot["spot"]][sector] if spot["spot"] in gains else UNFITTED_GAIN
        face_gain *= 1 if is_exposed(spot, sea["dir_deg"]) else SHADOW
        face_ft = min(150, face_gain * sea["hs_m"] * math.sqrt(sea["tp_s"]))
        hour = {"hs_m": min(30, buoy_gains[sector] * sea["hs_m"]), "tp_s": sea["tp_s"]}
        for name in hour:
            if (seen := latest(buoy, name)) is not None:
                hour[name] += (seen - hour[name]) * math.exp(-lead / FADE_HOURS)
        hours.append(
            {
                "time": (issue_time + timedelta(hours=lead)).isoformat(),
                "face_ft": round(face_ft, 2),
                "hawaiian_ft": round(face_ft / 2, 2),
                **{name: round(value, 2) for name, value in hour.items()},
                "dir_deg": sea["dir_deg"],
                "rating": rating(face_ft, hour["tp_s"], *wind),
            }
        )
    return hours


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--spot", required=True)
    parser.add_argument("--issue-time", required=True, type=datetime.fromisoformat)
    parser.add_argument("--input-dir", required=True, type=Path)
    given = parser.parse_args()
    spots = rows(given.input_dir, "spots", "spot", given.spot)
    if not spots:
        sys.exit(f"There is no spot {given.spot}.")
    hours = forecast(given.input_dir, spots[0], given.issue_time)
    issued = given.issue_time.isoformat()
    print(json.dumps({"spot": given.spot, "issue_time": issued, "hours": hours}))


if __name__ == "__main__":
    main()
