"""Questions about recorded grades. The answers are computed in sql/analysis."""

# What `show --by` takes, each with its column of the view pair_details.
BREAKDOWNS = {
    "spot": "spot",
    "island": "island",
    "shore": "shore",
    "lead": "lead_h",
    "day": "lead_day",
    "season": "season",
    "surf-size": "surf_size",
    "issue-time": "issue_time",
}
