"""Help for someone who is writing a program: a starter, a run's inputs, and ungraded runs."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from surfcast.contract import ENTRY_POINT, GuidanceKind, Progress, parse_issue_time
from surfcast.errors import InputError, explaining_shortages, host_fault
from surfcast.folders import draft_folder, require_free
from surfcast.forecasters.built_ins import SOURCE_FOLDER
from surfcast.forecasters.submissions import ReadyPrograms, require_program
from surfcast.locate import PathLike, archive_to_use, require_spots, require_task_name
from surfcast.names import one_or_many, parse_world_name
from surfcast.sandbox import RunOptions

if TYPE_CHECKING:
    from surfcast.grading.forecasts import Forecast, ForecastTable


def _file_to_write(given: PathLike, *suffixes: str) -> Path:
    path = Path(given).expanduser()
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}. Give it one of the endings {', '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
    if path.is_dir():
        raise InputError(f"Cannot write {path}, because it is a folder. Name a file.")
    return path


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        unmade = InputError(f"Cannot make the folder {folder}: {error.strerror}.")
        raise host_fault(error, folder) or unmade from error


def new(folder: PathLike) -> Path:
    """Write a starter program that passes the checks. Returns its forecast.py."""
    path = Path(folder, ENTRY_POINT).expanduser()
    if path.exists():
        raise InputError(f"{path} already exists. Name another folder.")
    _make_folder(path.parent)
    with explaining_shortages(folder):
        shutil.copyfile(SOURCE_FOLDER / "starter.py", path)
    return path


def _plan_run(
    db: PathLike | None, spot: str, issue_time: datetime | str, guidance: GuidanceKind | None
) -> tuple[Path, datetime, GuidanceKind]:
    from surfcast import archive
    from surfcast.grading.tasks import choose_guidance

    require_spots([spot], db)
    instant = parse_issue_time(issue_time)
    path = archive_to_use(db)
    with archive.reading(path) as connection:
        return path, instant, choose_guidance(connection, [spot], [instant], guidance)


def write_inputs(
    folder: PathLike,
    *,
    spot: str,
    issue_time: datetime | str,
    db: PathLike | None = None,
    guidance: GuidanceKind | None = None,
) -> GuidanceKind:
    """Write the input folder of one run into a new or empty folder. Returns its guidance's kind."""
    from surfcast.grading.forecasts import write_issue_folder

    target = Path(folder).expanduser()
    require_free(target)
    path, instant, kind = _plan_run(db, spot, issue_time, guidance)
    _make_folder(target)
    write_issue_folder(path, target, instant, kind)
    return kind


def forecast(
    program: PathLike,
    *,
    spot: str,
    issue_time: datetime | str,
    db: PathLike | None = None,
    guidance: GuidanceKind | None = None,
    plot: PathLike | None = None,
    options: RunOptions | None = None,
) -> Forecast:
    """Run a program once, as a grade would. Raises ProgramError if the run fails.

    `plot` names a .png, .svg or .pdf file in which to draw the forecast against what happened.
    """
    from surfcast.grading.forecasts import run_once

    require_program(program)
    plot_file = _file_to_write(plot, ".png", ".svg", ".pdf") if plot else None
    path, instant, kind = _plan_run(db, spot, issue_time, guidance)
    with ReadyPrograms([program], path, options) as programs:
        [submission] = programs.for_archive
        result = run_once(path, programs.executor, submission, spot, instant, kind)
    if plot_file:
        from surfcast.forecasters.forecast_plot import plot_forecast

        plot_forecast(result, plot_file)
    return result


def _write_table(table: ForecastTable, path: Path) -> None:
    with explaining_shortages(path), draft_folder(path.parent) as folder:
        frame, draft = table.to_polars(), folder / "draft"
        if path.suffix.lower() == ".csv":
            frame.write_csv(draft, datetime_format="%Y-%m-%dT%H:%M:%SZ")
        else:
            frame.write_parquet(draft)
        draft.replace(path)


def forecast_table(
    program: PathLike,
    *,
    spots: str | Iterable[str] = (),
    issue_times: datetime | str | Iterable[datetime | str] = (),
    task: str | None = None,
    output: PathLike | None = None,
    db: PathLike | None = None,
    guidance: GuidanceKind | None = None,
    options: RunOptions | None = None,
    progress: Progress | None = None,
) -> ForecastTable:
    """Run a program at every spot and issue time, or on a task's runs, as a table for `score`.

    `output` names a new .csv or .parquet file for it. Nothing need have been observed yet. Runs
    that fail are left out, and are in the result's `failures`.
    """
    from surfcast import archive
    from surfcast.grading.forecasts import run_many
    from surfcast.grading.tasks import Backtest, TaskBook, choose_guidance, plan_task

    require_program(program)
    slugs = tuple(sorted(set(one_or_many(spots))))
    times = tuple(sorted(set(map(parse_issue_time, one_or_many(issue_times)))))
    is_task_alone = task and not slugs and not times
    is_spots_and_times = slugs and times and not task
    if not (is_task_alone or is_spots_and_times):
        raise InputError(
            "Say which runs to make in one of three ways: --spot with --issue-time, --spot with "
            "--from and --to, or --task alone."
        )
    require_spots(slugs, db)
    if task:
        require_task_name(task, db)
        if parse_world_name(task):
            raise InputError(
                f"{task} is a world, whose observations are not in the archive, so a table of its "
                "forecasts could not be scored. Use `surfcast grade` for it."
            )
    table_file = _file_to_write(output, ".csv", ".parquet") if output else None
    if table_file and table_file.exists():
        raise InputError(f"{table_file} already exists, and may hold forecasts. Name a new file.")
    path = archive_to_use(db)
    with archive.reading(path) as connection:
        if task:
            backtest = plan_task(connection, TaskBook(connection).named(task), guidance)
        else:
            backtest = Backtest(slugs, times, choose_guidance(connection, slugs, times, guidance))
    with ReadyPrograms([program], path, options) as programs:
        [submission] = programs.for_archive
        table = run_many(path, programs.executor, submission, backtest, progress)
    if table_file and table.hours.num_rows:
        _write_table(table, table_file)
    return table
