"""Verifying forecasts that were made anywhere. The rules are the chapters of sql/verification/."""

# What `verify --by` takes, each with its column of the view compared_pairs.
BREAKDOWNS = {
    "lead": "lead_h",
    "day": "lead_day",
    "spot": "site",
    "station": "site",
    "shore": "shore",
    "island": "island",
    "region": "region",
    "month": "local_month",
    "date": "local_day",
    "issue-time": "issue_time",
}

# The channel that each field of a forecast is scored in.
CHANNELS = {"face_ft": "surf", "hs_m": "hs", "tp_s": "tp", "dir_deg": "dir", "rating": "rating"}
