"""How well a classifier tells v3's probe folders from backtest folders, by their statistics.

    python -m benchmarks.probe_tells ARCHIVE [TASKS]

A random forest is tested on tasks that it was not trained on. An AUC of 0.5 is a guess.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import GroupKFold, cross_val_predict

from surfcast import archive
from surfcast.console.tables import print_rows
from surfcast.contract import HOUR_US, epoch_us
from surfcast.grading.running import PlannedRun
from surfcast.grading.staging import Stager
from surfcast.grading.tasks import TaskBook, plan_task
from surfcast.programs.inputs import Folder, to_numpy

KINDS = ("repeat", "height", "period", "shadow", "flat", "clock")


def statistics(run: PlannedRun) -> dict[str, float]:
    """Of the spot's guidance and of all points', ahead and behind, and of the observations."""
    folder = Folder(run.job.input_dir)
    spot, table = folder.spots[run.spot], folder._table("guidance")
    everywhere = {name: to_numpy(table[name]) for name in table.column_names[1:]}
    found = {}
    for place, rows in (("own", spot.guidance), ("all", everywhere)):
        is_ahead = rows["valid_at"] > epoch_us(run.issue_time)
        for field in ("hs_m", "tp_s", "dir_deg", "wind_sea_hs_m", "wind_sea_tp_s"):
            ahead, behind = (
                np.nan_to_num(rows[field][is_ahead]),
                np.nan_to_num(rows[field][~is_ahead]),
            )
            for name, measure in (
                ("mean", np.mean),
                ("min", np.min),
                ("max", np.max),
                ("sd", np.std),
            ):
                found[f"{name} of {place} {field} ahead"] = measure(ahead)
                found[f"{name} of {place} {field} ahead / behind"] = measure(ahead) / (
                    measure(behind) + 1e-6
                )
    reported_us = to_numpy(folder._table("surf_reports")["observed_at"])
    found["hour of the reports"] = (
        np.median(reported_us // HOUR_US % 24) if len(reported_us) else -1
    )
    found["hour of the newest model run"] = spot.guidance["available_at"].max() // HOUR_US % 24
    found["mean buoy height"] = np.nansum(spot.buoy["hs_m"]) / max(1, len(spot.buoy["hs_m"]))
    return found


def samples(db: Path, count: int) -> Iterator[tuple[int, str, dict[str, float]]]:
    with archive.reading(db) as connection:
        tasks = TaskBook(connection).in_split("train", count)
        backtests = [plan_task(connection, task, None) for task in tasks]
    for number, backtest in enumerate(backtests):
        with tempfile.TemporaryDirectory() as folder:
            stager = Stager(db, Path(folder))
            for run in (staged := stager.backtest(backtest, "v3")).runs:
                if not run.probe or run.probe.kind in KINDS:
                    yield number, run.probe.kind if run.probe else "backtest", statistics(run)
            del staged


def main(db: str, count: str = "30") -> None:
    tasks, kinds, found = map(np.array, zip(*samples(Path(db), int(count)), strict=True))
    figures, rows = np.array([list(folder.values()) for folder in found]), []
    for kind in KINDS:
        used = np.isin(kinds, (kind, "backtest"))
        x, y = figures[used], kinds[used] == kind
        forest = RandomForestClassifier(100, class_weight="balanced", random_state=0)
        odds = cross_val_predict(
            forest, x, y, groups=tasks[used], cv=GroupKFold(5), method="predict_proba"
        )[:, 1]
        false_alarms, caught, _ = roc_curve(y, odds)
        tell = list(found[0])[forest.fit(x, y).feature_importances_.argmax()]
        share = caught[false_alarms <= 0.05].max()
        rows.append((kind, int(y.sum()), round(roc_auc_score(y, odds), 2), round(share, 2), tell))
    print_rows(("probe", "folders", "auc", "caught_at_5%_false_alarms", "best_tell"), rows)
    print("The data is synthetic.")


if __name__ == "__main__":
    main(*sys.argv[1:])
