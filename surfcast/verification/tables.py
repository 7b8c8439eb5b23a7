"""A verification in small tables, which the terminal and the report share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from surfcast.verification.verify import Row, Verification, in_channel

# For each heading: the column of a row that it shows, or a function that makes its cell.
Cells = dict[str, str | Callable[[Row], Any]]


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


def _table(title: str, rows: Sequence[Row], cells: Mapping[str, Any]) -> Table:
    """A table without the columns that would be empty."""
    columns = {}
    for heading, cell in cells.items():
        values = [cell(row) if callable(cell) else row[cell] for row in rows]
        if any(value is not None for value in values):
            columns[heading] = values
    return Table(title, list(columns), list(zip(*columns.values(), strict=True)))


def _title(title: str, by: str | None) -> str:
    if by is None:
        return title
    return f"{title}, by {'day of lead' if by == 'day' else by}"


def _percent(share: float | None) -> str | None:
    """Only all is 100%."""
    if share is None:
        return None
    return f"{share if round(share, 8) == 1 else min(share, 0.99):.0%}"


def _interval(row: Row) -> str | None:
    if row["difference_low"] is None or row["rank"] == 1:
        return None
    return f"{row['difference_low']:+.3f} to {row['difference_high']:+.3f}"


def ranking_table(rows: Sequence[Row], by: str | None = None) -> Table:
    """The rows of one channel, from verification or, with `by`, from verification_by."""
    cells: Cells = {by: "part"} if by else {}
    if len({row["label"] for row in rows}) > 1:
        cells["rank"] = "rank"
    cells |= {"label": "label", "error": "mae", "pairs": "pairs"}
    if not by:
        cells["answered"] = lambda row: _percent(row["channel_share"])
    if rows[0]["matched_by"] == "lead day":
        cells["mean lead (h)"] = lambda row: round(row["mean_lead_h"])
    cells |= {
        "bias": "bias",
        "persistence": "persistence_mae",
        "passthrough": "passthrough_mae",
        "skill": "skill_unclipped",
        "behind": lambda row: None if row["rank"] == 1 else row["mae_difference"],
        "95% interval": _interval,
    }
    return _table(_title(f"Mean absolute error in {rows[0]['unit']}", by), rows, cells)


def uncertainty_table(ranking: Sequence[Row]) -> Table:
    scores = ("interval_score", "pinball", "crps", "brier")
    rows = [row for row in ranking if any(row[name] is not None for name in scores)]
    cells: Cells = {
        "label": "label",
        "interval score": "interval_score",
        "coverage": lambda row: _percent(row["coverage"]),
        "claimed": lambda row: _percent(row["claimed_coverage"]),
        "pinball": "pinball",
        "crps": "crps",
        "brier": "brier",
    }
    title = "Uncertainty: a lower score is better, and coverage should be near what is claimed"
    return _table(title, rows, cells)


def reliability_table(verification: Verification, channel: str) -> Table:
    cells: Cells = {
        "label": "label",
        "threshold": "threshold",
        "pairs": "pairs",
        "forecast": "probability",
        "happened": "frequency",
    }
    title = "Reliability: the chance that was forecast, and how often it happened"
    return _table(title, in_channel(verification.reliability, channel), cells)


def _unit(verification: Verification, channel: str) -> str:
    return str(in_channel(verification.figures, channel)[0]["unit"])


def events_table(verification: Verification, channel: str, by: str | None = None) -> Table:
    """Over every shore and day of lead, or by one of them: `by` is 'shore' or 'day'."""

    def is_shown(row: Row) -> bool:
        is_by_shore, is_by_day = row["shore"] is not None, row["lead_day"] is not None
        has_anything = row["hits"] + row["misses"] + row["false_alarms"] > 0
        return has_anything and is_by_shore == (by == "shore") and is_by_day == (by == "day")

    cells: Cells = {
        "threshold": lambda row: f"{row['threshold']:g}",
        "shore": "shore",
        "day": "lead_day",
        "label": "label",
        "hits": "hits",
        "misses": "misses",
        "false alarms": "false_alarms",
        "events warned of": lambda row: f"{row['events_warned']} of {row['events']}",
        "warning (h)": lambda row: row["mean_warning_h"] and round(row["mean_warning_h"]),
    }
    rows = list(filter(is_shown, in_channel(verification.event_scores, channel)))
    title = f"Thresholds reached, in {_unit(verification, channel)}"
    title = _title(title, by) if by else f"{title} (set by the region, or by --threshold)"
    return _table(title, rows, cells)


def busts_table(verification: Verification, channel: str, most_per_label: int) -> Table:
    unit = _unit(verification, channel)
    decimals = 2 if unit == "m" else 1

    def observed(row: Row) -> str:
        low, high = (f"{row[end]:.{decimals}f}" for end in ("truth_low", "truth_high"))
        return low if low == high else f"{low} to {high}"

    cells: Cells = {
        "label": "label",
        "day": lambda row: row["local_day"].isoformat(),
        "site": "site",
        "forecast": lambda row: f"{row['forecast']:.{decimals}f}",
        "observed": observed,
        "lead (h)": "lead_h",
    }
    busts = in_channel(verification.forecast_busts, channel)
    worst = [row for row in busts if row["rank"] <= most_per_label]
    return _table(f"Worst busts, in {unit}", worst, cells)
