"""What this feature offers to users and to other features."""

from surfcast.analysis.comparison import compare
from surfcast.analysis.grades import breakdown, leaderboard, recorded_grade, skill_intervals
from surfcast.analysis.models import (
    compare_models,
    model_leaderboard,
    reading_episodes,
    write_submission,
)
from surfcast.analysis.prune import prune
from surfcast.analysis.queries import query
from surfcast.analysis.report.writing import write_model_report, write_report
from surfcast.analysis.rescore import rescore

__all__ = [
    "breakdown",
    "compare",
    "compare_models",
    "leaderboard",
    "model_leaderboard",
    "prune",
    "query",
    "reading_episodes",
    "recorded_grade",
    "rescore",
    "skill_intervals",
    "write_model_report",
    "write_report",
    "write_submission",
]
