"""The tropical cyclone forecast desk: a single-turn environment whose rules are in sql/cyclone/."""

TASK_TYPES = (
    "classify_intensity",
    "intensity_trend",
    "eta_landfall",
    "wind_field_impact",
    "advisory_decision",
    "ace_computation",
    "track_error",
)
DEFAULT_N_PER_TYPE = 8
DEFAULT_SEED = 20260928
MAX_N_PER_TYPE = 100_000
