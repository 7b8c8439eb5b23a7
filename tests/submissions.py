"""Small programs for the grader's tests. `honest()` passes every check until it is changed."""

_TEMPLATE = """
import argparse, json, sys
from datetime import datetime, timedelta
import pyarrow.parquet as pq

def parse():
    parser = argparse.ArgumentParser()
    parser.add_argument("--spot", required=True)
    parser.add_argument("--issue-time", required=True, type=datetime.fromisoformat)
    parser.add_argument("--input-dir", required=True)
    return parser.parse_args()

def read(name):
    return pq.ParquetFile(f"{args.input_dir}/{name}.parquet").read(use_threads=False)

START
args = parse()
spots = {row["spot"]: row for row in read("spots").to_pylist()}
LOOKUP
spot = spots[args.spot]
guidance = read("guidance").select(["point_id", "hs_m", "tp_s", "dir_deg"])
points = guidance["point_id"].to_pylist()
end = len(points) - points[::-1].index(spot["guidance_point_id"])
hours = []
for lead, sea in enumerate(guidance.slice(end - 120, 120).to_pylist(), start=1):
    hs, tp, direction = sea["hs_m"], sea["tp_s"], sea["dir_deg"]
    width = (spot["window_to_deg"] - spot["window_from_deg"]) % 360
    exposure = 1 if (direction - spot["window_from_deg"]) % 360 <= width else 0.1
    face = FACE
    hour = {
        "time": (args.issue_time + timedelta(hours=lead)).isoformat(),
        "face_ft": face, "hawaiian_ft": face / 2,
        "hs_m": 0.6 * hs, "tp_s": tp, "dir_deg": direction, "rating": 2,
    }
    EACH_HOUR
    hours.append(hour)
forecast = {"spot": args.spot, "issue_time": args.issue_time.isoformat(), "hours": hours}
FINISH
print(json.dumps(forecast))
"""


def honest(folder, *, face="hs * tp / 3 * exposure", start="", lookup="", each_hour="", finish=""):
    """Write a program that answers 0.6 x the guidance height, with code put in at each hook."""
    hooks = {"FACE": face, "START": start, "LOOKUP": lookup, "EACH_HOUR": each_hour}
    source = _TEMPLATE.replace("FINISH", finish)
    for name, code in hooks.items():
        source = source.replace(name, code)
    return program(folder, source)


def program(folder, source):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "forecast.py").write_text(source)
    return folder
