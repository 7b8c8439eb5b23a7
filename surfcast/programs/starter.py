"""A starter forecaster. It passes every check; the skill is up to you.

surfcast check .                                                   the checks
surfcast forecast . --spot ehukai --issue-time 2024-02-08T18:00Z   one run; add --plot FILE
surfcast grade .                                                   the reward
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

parser = argparse.ArgumentParser()
parser.add_argument("--spot", required=True)
parser.add_argument("--issue-time", required=True, type=pd.Timestamp)
parser.add_argument("--input-dir", required=True, type=Path)
args = parser.parse_args()

# The folder also has winds, surf_reports and tides. Each file covers every spot or station.
spots = pd.read_parquet(args.input_dir / "spots.parquet").set_index("spot")
guidance = pd.read_parquet(args.input_dir / "guidance.parquet")
buoys = pd.read_parquet(args.input_dir / "buoys.parquet")
if args.spot not in spots.index:
    sys.exit(f"unknown spot: {args.spot}")
spot = spots.loc[args.spot]

# Guidance is the open ocean: the 14 days behind and exactly the 120 hours ahead.
guidance = guidance[guidance.point_id == spot.guidance_point_id]
sea = guidance[guidance.valid_at > args.issue_time]

# Swell fades as it wraps in from outside the spot's window. These numbers are guesses: fit them
# on the years that `surfcast export` gives you.
half_window_deg = (spot.window_to_deg - spot.window_from_deg) % 360 / 2
off_middle_deg = abs((sea.dir_deg - spot.window_from_deg - half_window_deg + 180) % 360 - 180)
hs_m = sea.hs_m * np.interp(off_middle_deg - half_window_deg, [0, 50], [0.8, 0.2])

# Long-period swell stands up taller as it breaks.
face_ft = hs_m * sea.tp_s / 3.5

# For the first hours, the buoy's last word beats the model. There may be none.
seen_m = buoys.hs_m[buoys.station_id == spot.buoy_id].dropna()
if len(seen_m):
    trust = np.exp(-np.arange(1, 121) / 48)
    hs_m = trust * seen_m.iloc[-1] + (1 - trust) * hs_m

hours = pd.DataFrame(
    {
        "time": [each.isoformat() for each in sea.valid_at],
        "face_ft": face_ft,
        "hawaiian_ft": face_ft / 2,
        "hs_m": hs_m,
        "tp_s": sea.tp_s,
        "dir_deg": sea.dir_deg,
        # The true rating also weighs period and wind.
        "rating": np.digitize(face_ft, [1, 2, 4]),
    }
)

# Standard output is for this one object. Debug on standard error.
heading = {"spot": args.spot, "issue_time": args.issue_time.isoformat()}
print(json.dumps(heading | {"hours": hours.to_dict("records")}))
