"""Forecasts that are not graded: one run with what then happened, or many runs as a table."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from surfcast import archive
from surfcast.archive.connect import rows_of
from surfcast.contract import FORECAST_FIELDS, DataKind, GuidanceKind, Progress, format_time
from surfcast.errors import ProgramError
from surfcast.folders import private_folder
from surfcast.grading.draws import RunList
from surfcast.grading.running import run_into_record
from surfcast.grading.scoring import show_runs
from surfcast.grading.staging import stage_runs
from surfcast.grading.tasks import Backtest
from surfcast.inputs import read_inputs, write_folder
from surfcast.sandbox import Executor, Submission
from surfcast.tabular import Rows, Tabular

# This many input folders are on disk at once.
_ISSUE_TIMES_AT_ONCE = 20

_FIELDS = ", ".join(FORECAST_FIELDS).replace("rating", "rating::integer as rating")
_FAULTS = """
    select run_id, coalesce(schema_fault, horizon_fault) from rules_v1.verdicts
    where failed order by run_id
"""
_TABLE = f"""
    select spot, issue_time, valid_at, lead_h, {_FIELDS},
        coalesce(data_kind, 'real') as data_kind, guidance_kind
    from main.grade_forecasts join main.grade_runs using (grade_id, run_id)
    semi join (from rules_v1.verdicts where not failed) using (grade_id, run_id)
    cross join main.archive_info order by run_id, lead_h
"""
_HOURS = f"select valid_at as time, {_FIELDS} from main.grade_forecasts order by time"
_OBSERVED = """
    select valid_at as time, channel, truth_low as low, truth_high as high from rules_v1.truth
    where valid_at <= (select max(valid_at) from main.grade_forecasts) order by all
"""

Hour = Mapping[str, Any]


@dataclass(frozen=True)
class Forecast(Tabular):
    """One program's 120 hours. Each hour has a `time` and the contract's fields."""

    program: str
    spot: str
    issue_time: datetime
    data: DataKind
    guidance: GuidanceKind
    hours: Sequence[Hour] = field(repr=False)
    passthrough: Sequence[Hour] = field(repr=False)
    # The latest visible value of each field, or None.
    persistence: Hour = field(repr=False)
    # `time`, `channel`, `low` and `high`, from 14 days before the issue time to the last hour.
    observed: Sequence[Hour] = field(repr=False)
    stderr: str = field(repr=False)

    def to_rows(self) -> Rows:
        """A row for each hour, in the columns that `score` reads."""
        rows = []
        for lead_h, hour in enumerate(self.hours, start=1):
            row = {"spot": self.spot, "issue_time": self.issue_time}
            row |= {"valid_at": hour["time"], "lead_h": lead_h}
            row |= {name: hour[name] for name in FORECAST_FIELDS}
            row |= {"data_kind": self.data, "guidance_kind": self.guidance}
            rows.append(row)
        return Rows.of(rows)


@dataclass(frozen=True)
class ForecastTable(Tabular):
    """One row per run and hour. A run that failed has none, and an error in `failures`."""

    hours: pa.Table
    failures: Sequence[ProgramError]

    def to_arrow(self) -> pa.Table:
        return self.hours

    def to_rows(self) -> Rows:
        columns = (column.to_pylist() for column in self.hours.columns)
        return Rows(tuple(self.hours.column_names), list(zip(*columns, strict=True)))


def write_issue_folder(
    db: Path, folder: Path, issue_time: datetime, guidance: GuidanceKind
) -> None:
    with archive.reading(db) as connection:
        tables = read_inputs(connection, [issue_time], guidance)[issue_time]
    write_folder(folder, tables, issue_time)


@contextmanager
def _after_running(
    db: Path, executor: Executor, submission: Submission, runs: RunList, guidance: GuidanceKind
) -> Iterator[tuple[archive.Connection, dict[int, str]]]:
    """Stage and make the runs as a grade would.

    Yields a connection in which the rules see those runs, and their standard error by run id.
    """
    with private_folder() as work:
        folders = (work / str(number) for number in itertools.count())
        staged = stage_runs(partial(archive.reading, db), runs, guidance, partial(next, folders))
        stderr = run_into_record(work, executor, submission, staged, most_stderrs=len(runs))
        with archive.reading(db) as connection:
            show_runs(connection, work)
            yield connection, stderr


def run_once(
    db: Path,
    executor: Executor,
    submission: Submission,
    spot: str,
    issue_time: datetime,
    guidance: GuidanceKind,
) -> Forecast:
    runs = ((spot, issue_time),)
    with _after_running(db, executor, submission, runs, guidance) as (connection, stderr):
        if faults := connection.execute(_FAULTS).fetchall():
            [(_, fault)] = faults
            raise ProgramError(f"The run failed: {fault}.", stderr.get(1, ""))
        return Forecast(
            program=submission.name,
            spot=spot,
            issue_time=issue_time,
            data=archive.archive_info(connection).data_kind or "real",
            guidance=guidance,
            hours=rows_of(connection, _HOURS),
            passthrough=rows_of(connection, "from rules_v1.passthrough order by lead_h"),
            persistence=rows_of(connection, "from rules_v1.persistence")[0],
            observed=rows_of(connection, _OBSERVED),
            stderr=stderr.get(1, ""),
        )


def run_many(
    db: Path,
    executor: Executor,
    submission: Submission,
    backtest: Backtest,
    progress: Progress | None = None,
) -> ForecastTable:
    """Make a backtest's runs, a few issue times at a time. `progress` counts issue times."""
    parts, failures = [], []
    issue_times, guidance = backtest.issue_times, backtest.guidance
    for start in range(0, len(issue_times), _ISSUE_TIMES_AT_ONCE):
        batch = set(issue_times[start : start + _ISSUE_TIMES_AT_ONCE])
        runs = tuple((spot, time) for spot, time in backtest.runs if time in batch)
        with _after_running(db, executor, submission, runs, guidance) as (connection, stderr):
            faults = connection.execute(_FAULTS).fetchall()
            parts.append(connection.sql(_TABLE).to_arrow_table())
        for run_id, fault in faults:
            spot, issue_time = runs[run_id - 1]
            message = f"The run for {spot} at {format_time(issue_time)} failed: {fault}."
            failures.append(ProgramError(message, stderr.get(run_id, "")))
        if progress:
            progress(start + len(batch), len(issue_times))
    return ForecastTable(pa.concat_tables(parts), failures)
