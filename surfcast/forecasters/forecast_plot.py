"""One forecast, drawn against both baselines and what happened."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from surfcast.contract import HORIZON_HOURS, format_time
from surfcast.grading.forecasts import Forecast
from surfcast.programs.formulas import mean_direction_deg, turn_deg

_HISTORY_SHOWN_HOURS = 48
_PANELS = {
    "surf": ("face_ft", "Face (ft)"),
    "hs": ("hs_m", "Buoy height (m)"),
    "tp": ("tp_s", "Peak period (s)"),
    "dir": ("dir_deg", "From (°)"),
    "rating": ("rating", "Rating"),
}
_PROGRAM, _PASSTHROUGH, _PERSISTENCE, _OBSERVED = "#0072b2", "#e69f00", "#8a8a8a", "#111111"


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def _unwrapper(directions_deg: Sequence[float]) -> Callable[[float | None], float]:
    """Moves a direction by whole turns to lie near these, so the axis runs on through north."""
    middle_deg = float(mean_direction_deg(np.array(directions_deg)))
    return lambda degrees: middle_deg + float(turn_deg(_or_nan(degrees), middle_deg))


def _draw_channel(axes: Axes, forecast: Forecast, channel: str) -> None:
    name, label = _PANELS[channel]

    def lead_h(time: datetime) -> float:
        return (time - forecast.issue_time).total_seconds() / 3600

    shown = _unwrapper([hour[name] for hour in forecast.hours]) if channel == "dir" else _or_nan
    leads = range(1, HORIZON_HOURS + 1)
    # A line would streak across the panel wherever one swell gives way to another.
    style = "." if channel == "dir" else "-"
    guided = [shown(hour[name]) for hour in forecast.passthrough]
    axes.plot(leads, guided, style, color=_PASSTHROUGH, markersize=3, label="passthrough")
    held = shown(forecast.persistence[name])
    axes.plot(leads, [held] * len(leads), "--", color=_PERSISTENCE, label="persistence")
    printed = [shown(hour[name]) for hour in forecast.hours]
    axes.plot(leads, printed, style, color=_PROGRAM, linewidth=2, markersize=4, label="program")

    seen = [
        (lead_h(row["time"]), shown(row["low"]), shown(row["high"]))
        for row in forecast.observed
        if row["channel"] == channel and lead_h(row["time"]) >= -_HISTORY_SHOWN_HOURS
    ]
    hours, lows, highs = zip(*seen, strict=True) if seen else ((), (), ())
    if channel == "surf":
        axes.vlines(hours, lows, highs, color=_OBSERVED, linewidth=3)
        axes.plot(hours + hours, lows + highs, "_", color=_OBSERVED, markersize=9)
    else:
        size = 9 if channel == "rating" else 3
        axes.plot(hours, lows, ".", color=_OBSERVED, markersize=size, label="observed")
    if not seen:
        axes.text(0.01, 0.85, "nothing observed", color=_PERSISTENCE, transform=axes.transAxes)

    axes.axvspan(-_HISTORY_SHOWN_HOURS, 0, color="#f1f1f1", zorder=0)
    axes.set_ylabel(label)
    axes.spines[["top", "right"]].set_visible(False)
    if channel == "dir":
        low, high = axes.get_ylim()
        axes.set_ylim(low - 10, high + 10)
        axes.yaxis.set_major_locator(MultipleLocator(90 if high - low > 150 else 30))
        axes.yaxis.set_major_formatter(lambda degrees, _: f"{degrees % 360:.0f}")
    elif channel == "rating":
        axes.set(ylim=(-0.3, 4.3), yticks=range(5))
    else:
        axes.set_ylim(bottom=0)


def plot_forecast(forecast: Forecast, path: Path) -> None:
    figure = Figure(figsize=(9, 9), layout="constrained")
    panels = figure.subplots(len(_PANELS), sharex=True, height_ratios=[3, 3, 2, 2, 1.3])
    for axes, channel in zip(panels, _PANELS, strict=True):
        _draw_channel(axes, forecast, channel)
    panels[-1].set(
        xlabel="Hours after the issue time",
        xlim=(-_HISTORY_SHOWN_HOURS, HORIZON_HOURS + 1),
        xticks=range(-_HISTORY_SHOWN_HOURS, HORIZON_HOURS + 1, 24),
    )
    figure.suptitle(
        f"{forecast.program} at {forecast.spot}, issued {format_time(forecast.issue_time)}\n"
        f"{forecast.data} data, {forecast.guidance} guidance",
        parse_math=False,
    )
    handles, labels = panels[1].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)
