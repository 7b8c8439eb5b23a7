"""How often 95% intervals hold a known skill: `python -m benchmarks.interval_coverage [TRIALS]`.

Errors are simulated day by day, skewed and persistent. All forecasters feel one sea state, four
spots share two buoys, and a run sums five days, so near issue times overlap. The intervals come
from the SQL that `surfcast show` and `surfcast compare` call.
"""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from surfcast import archive
from surfcast.cli.tables import print_rows

CHANNELS = ("surf", "hs", "tp", "dir", "rating")
# Mean errors. So A's skill is 0.3 in every channel, and it leads B by 0.1.
LEVELS = {"a": 0.7, "b": 0.8, "persistence": 1.0, "passthrough": 1.2}
TRUE_SKILL, TRUE_DIFFERENCE = 0.3, 0.1
# (issue times, days that they are spread over)
DESIGNS = {
    "5 in a quarter": (5, 90),
    "10 in a quarter (a task)": (10, 90),
    "40 in a year": (40, 360),
    "daily for a quarter": (90, 90),
}

_LOAD = """
insert into grade_runs (grade_id, run_id, spot, issue_time, guidance_kind, outcome, tried_socket,
    seconds)
select distinct grade_id, run_id, spot, to_timestamp(day * 86400), '', '', false, 0 from simulated;
insert into grade_pairs by name
select * exclude (spot, day), 1 as lead_h, 0 as truth_low, 0 as truth_high, 0 as persistence,
    0 as passthrough
from simulated;
insert into grade_channels by name from rules_v1.channels;
insert into grade_records
select distinct grade_id, now(), '', '', null, 0, 0, 0, true, 'v1', '', 0, '', '', '', '', null,
    null
from simulated;
"""


@dataclass(frozen=True)
class Coverage:
    """Shares of the trials. `detected` is how often A's lead was distinguishable from zero."""

    channel_skill: float
    forecast_skill: float
    channel_difference: float
    forecast_difference: float
    detected: float
    median_half_width: float


def _spells(rng: np.random.Generator, shape: tuple[int, ...], spread: float) -> np.ndarray:
    """Log-normal factors with a mean of 1. The first axis is days, correlated 0.7 with the last."""
    z = rng.standard_normal(shape)
    for day in range(1, len(z)):
        z[day] = 0.7 * z[day - 1] + np.sqrt(1 - 0.7**2) * z[day]
    return np.exp(spread * z - spread**2 / 2)


def _simulate(rng: np.random.Generator, issue_times: int, days: int) -> pa.Table:
    span = days + 5
    sea = _spells(rng, (span, 1, 1), 0.5)
    issue_days = (np.arange(issue_times) + rng.random(issue_times)) * days // issue_times
    when, spot, channel = np.indices((issue_times, 4, len(CHANNELS))).reshape(3, -1)
    day = issue_days.astype(int)[when]
    sums = {}
    for name, level in LEVELS.items():
        luck = _spells(rng, (span, 1, 1), 0.3) * _spells(rng, (span, 2, len(CHANNELS)), 0.4)
        sums[name] = sum((level * sea * luck)[day + lead, spot // 2, channel] for lead in range(5))
    shared = {
        "run_id": when * 4 + spot,
        "spot": spot.astype(str),
        "day": day,
        "channel": np.array(CHANNELS)[channel],
        "persistence_error": sums["persistence"],
        "passthrough_error": sums["passthrough"],
    }
    return pa.concat_tables(
        pa.table(shared | {"grade_id": [side] * len(day), "error": sums[side]}) for side in "ab"
    )


def _held(ends: np.ndarray, truth: float) -> float:
    return float(np.mean((ends[..., 0] <= truth) & (truth <= ends[..., 1])))


def measure(db: Path, issue_times: int, days: int, trials: int) -> Coverage:
    rng = np.random.default_rng(issue_times)
    skills, differences = [], []
    with archive.writing(db) as connection:
        connection.execute("set threads = 1")
        for trial in range(trials):
            connection.register("simulated", _simulate(rng, issue_times, days))
            connection.execute(_LOAD)
            for ends, call in (
                (skills, f"skill_intervals('a', {trial})"),
                (differences, f"skill_difference(['a'], ['b'], {trial})"),
            ):
                ends.append(
                    connection.sql(f"select low, high from {call} order by channel").fetchall()
                )
            for table in ("grade_runs", "grade_pairs", "grade_channels", "grade_records"):
                connection.execute(f"delete from {table}")
    # 'all' sorts first.
    skill, difference = np.array(skills, dtype=float), np.array(differences, dtype=float)
    # Two of five issue times can share a block, and then there is no interval.
    given = ~np.isnan(skill).any(axis=(1, 2))
    skill, difference = skill[given], difference[given]
    return Coverage(
        _held(skill[:, 1:], TRUE_SKILL),
        _held(skill[:, 0], TRUE_SKILL),
        _held(difference[:, 1:], TRUE_DIFFERENCE),
        _held(difference[:, 0], TRUE_DIFFERENCE),
        float(np.mean(difference[:, 0, 0] > 0)),
        float(np.median(np.diff(difference[:, 0])) / 2),
    )


def main(trials: int = 200) -> None:
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "simulation.duckdb")
        with archive.creating(db):
            pass
        results = {name: vars(measure(db, *design, trials)) for name, design in DESIGNS.items()}
    print(f"Synthetic errors, {trials} trials a design")
    columns = ["issue times", *Coverage.__annotations__]
    print_rows(columns, [(name, *figures.values()) for name, figures in results.items()])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
