"""The line charts of the report, laid out in a drawing of 360 by 220 units."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from surfcast.verification.verify import Row, Verification, in_channel

# The edges of the plotting area.
LEFT, RIGHT, TOP, BOTTOM = 44, 340, 12, 182
_MOST_X_TICKS = 6

# The value at each place along the horizontal axis.
Line = Mapping[float, float]


def _round_marks(low: float, high: float) -> list[float]:
    """About five round numbers that reach from `low` to `high`."""
    least_step = ((high - low) or 1) / 4
    decade = 10.0 ** math.floor(math.log10(least_step))
    step = next(size * decade for size in (1, 2, 2.5, 5, 10) if size * decade >= least_step)
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    return [mark * step for mark in range(first, last + 1)]


@dataclass(frozen=True)
class Chart:
    """A line for each label, and one that they are held against."""

    title: str
    x_title: str
    # The text of each place along the horizontal axis.
    x_names: Mapping[float, str]
    lines: Mapping[str, Line]
    reference_name: str = ""
    reference: Line = field(default_factory=dict)

    @property
    def y_marks(self) -> list[float]:
        values = [y for line in (self.reference, *self.lines.values()) for y in line.values()]
        return _round_marks(min(0, *values), max(0, *values))

    @property
    def x_ticks(self) -> list[tuple[float, str]]:
        every = math.ceil(len(self.x_names) / _MOST_X_TICKS)
        return sorted(self.x_names.items())[::every]

    def x_at(self, x: float) -> int:
        first, last = min(self.x_names), max(self.x_names)
        along = (x - first) / (last - first) if last > first else 0.5
        return round(LEFT + (RIGHT - LEFT) * along)

    def y_at(self, y: float) -> float:
        lowest, *_, highest = self.y_marks
        return round(BOTTOM - (BOTTOM - TOP) * (y - lowest) / (highest - lowest), 1)

    def points(self, line: Line) -> list[tuple[int, float]]:
        return [(self.x_at(x), self.y_at(y)) for x, y in sorted(line.items())]


def _lines(rows: Sequence[Row], x_of: Callable[[Row], float], figure: str) -> dict[str, Line]:
    lines: dict[str, dict[float, float]] = {}
    for row in rows:
        if row[figure] is not None:
            lines.setdefault(row["label"], {})[x_of(row)] = row[figure]
    return dict(lines)


def _by_lead(rows: Sequence[Row], unit: str) -> Chart:
    """Skill by day of lead, or the error where there is no baseline."""
    days = {row["part"]: str(row["part"]) for row in rows}
    if skills := _lines(rows, lambda row: row["part"], "skill_unclipped"):
        return Chart(
            "Skill by lead (higher is better)",
            "days ahead",
            days,
            skills,
            reference_name="no better than the baseline",
            reference={min(days): 0, max(days): 0},
        )
    errors = _lines(rows, lambda row: row["part"], "mae")
    return Chart(f"Error by lead, in {unit} (lower is better)", "days ahead", days, errors)


def _by_month(rows: Sequence[Row], unit: str) -> Chart:
    def month_number(row: Row) -> int:
        return int(12 * row["first_day"].year + row["first_day"].month)

    baseline: dict[float, float] = {}
    for row in rows:
        maes = [row[name] for name in ("persistence_mae", "passthrough_mae")]
        if known := [mae for mae in maes if mae is not None]:
            baseline.setdefault(month_number(row), min(known))
    return Chart(
        f"Error by month, in {unit} (lower is better)",
        "",
        {month_number(row): f"{row['first_day']:%b ’%y}" for row in rows},
        _lines(rows, month_number, "mae"),
        reference_name="the best baseline",
        reference=baseline,
    )


def _reliability(rows: Sequence[Row], threshold: float, unit: str) -> Chart:
    own_rows = [row for row in rows if row["threshold"] == threshold]
    return Chart(
        f"Reliability: how often it reached {threshold:g} {unit}",
        "the chance that was forecast",
        {fifth / 5: f"{fifth / 5:g}" for fifth in range(6)},
        _lines(own_rows, lambda row: row["probability"], "frequency"),
        reference_name="perfectly reliable",
        reference={0: 0, 1: 1},
    )


def channel_charts(verification: Verification, channel: str) -> list[Chart]:
    """The charts that have something to draw. They need the breakdowns by day and by month."""
    unit = in_channel(verification.figures, channel)[0]["unit"]
    charts = [
        _by_lead(in_channel(verification.breakdowns["day"], channel), unit),
        _by_month(in_channel(verification.breakdowns["month"], channel), unit),
    ]
    chances = in_channel(verification.reliability, channel)
    for threshold in sorted({row["threshold"] for row in chances}):
        charts.append(_reliability(chances, threshold, unit))
    return [chart for chart in charts if chart.lines]
