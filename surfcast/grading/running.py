"""Making a program's runs, and writing what they printed into a record as they finish.

This only reads the output. Whether it keeps the contract is for the rules' SQL to say.
"""

import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from surfcast.archive.records import UNRECORDED, record_file
from surfcast.arrays import number_array, table_from_columns, text_array
from surfcast.contract import FORECAST_FIELDS, HORIZON_HOURS, GuidanceKind, Progress, epoch_us
from surfcast.grading.probes import Probe
from surfcast.sandbox import Executor, Job, RunResult, Submission
from surfcast.schemas import INSTANT
from surfcast.text import printable

# This is enough to show that a run printed too many hours.
_HOURS_KEPT = 2 * HORIZON_HOURS
_CHARS_KEPT = 100
_RUNS_PER_BATCH = 1000

_RUNS = pa.schema(
    {
        "grade_id": pa.string(),
        "run_id": pa.int32(),
        "spot": pa.string(),
        "issue_time": INSTANT,
        "guidance_kind": pa.string(),
        "probe": pa.string(),
        "probe_group": pa.int32(),
        "probe_step": pa.int32(),
        "probe_given": pa.string(),
        "outcome": pa.string(),
        "outcome_detail": pa.string(),
        "tried_socket": pa.bool_(),
        "seconds": pa.float64(),
        "unreadable": pa.string(),
        "printed_spot": pa.string(),
        "printed_issue_time": INSTANT,
        "printed_hours": pa.int32(),
    }
)
# The columns that are known before a program runs.
_PLANNED = pa.schema(list(_RUNS)[: _RUNS.get_field_index("outcome")])
_FORECASTS = pa.schema(
    {"grade_id": pa.string(), "run_id": pa.int32(), "lead_h": pa.int32(), "valid_at": INSTANT}
    | dict.fromkeys(FORECAST_FIELDS, pa.float64())
)


@dataclass(frozen=True)
class PlannedRun:
    """One run of a grade: a conformance probe, or with no probe a part of the backtest."""

    spot: str
    issue_time: datetime
    guidance: GuidanceKind
    job: Job
    probe: Probe | None = None


@dataclass(frozen=True)
class RunOutput:
    """What a run printed. A value of the wrong type is None, or NaN among the numbers."""

    unreadable: str | None = None
    spot: str | None = None
    issue_time_us: int | None = None
    hour_count: int | None = None
    times_us: list[int | None] = field(default_factory=list)
    # FORECAST_FIELDS for the first hour, then for the second, and so on.
    numbers: list[float] = field(default_factory=list)


class _NotFiniteError(Exception):
    """The output has NaN or Infinity, which Python's JSON reader would otherwise accept."""


def _refuse_constant(_: str) -> NoReturn:
    raise _NotFiniteError


@lru_cache(maxsize=16384)
def _parse_time(text: str) -> int | None:
    try:
        instant = datetime.fromisoformat(text.upper())
        return epoch_us(instant) if instant.tzinfo else None
    except ValueError:
        return None


def _time_us(value: Any) -> int | None:
    return _parse_time(value) if isinstance(value, str) and len(value) < _CHARS_KEPT else None


def _stray_line(stdout: bytes) -> str | None:
    """What to say if a forecast is there, with something else printed before or after it."""
    text = stdout.decode("utf-8-sig")
    first_object = re.search(r'\{\s*"', text)
    for start in (first_object.start() if first_object else 0, text.rfind("\n{") + 1):
        with suppress(ValueError, RecursionError):
            printed, end = json.JSONDecoder(parse_int=float).raw_decode(text, start)
            before, after = text[:start].strip(), text[end:].strip()
            if isinstance(printed, dict) and "hours" in printed and (before or after):
                line = printable((before or after).partition("\n")[0].strip()[:_CHARS_KEPT])
                return (
                    f'its output is not one JSON object: it printed "{line}" '
                    f"{'before' if before else 'after'} the forecast; "
                    "send logs to standard error, as with print(..., file=sys.stderr)"
                )
    return None


def read_output(stdout: bytes) -> RunOutput:
    if not stdout.strip():
        return RunOutput("it printed nothing")
    try:
        # Whole numbers are read as floats too, so a very long one is merely infinite.
        printed = json.loads(
            stdout.decode("utf-8-sig"), parse_int=float, parse_constant=_refuse_constant
        )
    except _NotFiniteError:
        return RunOutput(_stray_line(stdout) or "it printed NaN or Infinity, which are not JSON")
    except RecursionError:
        return RunOutput("its JSON is nested too deeply")
    except UnicodeDecodeError:
        return RunOutput("its output is not UTF-8")
    except json.JSONDecodeError as error:
        not_json = f"its output is not one JSON object; see line {error.lineno}"
        return RunOutput(_stray_line(stdout) or not_json)
    if not isinstance(printed, dict) or not isinstance(printed.get("hours"), list):
        return RunOutput('its output is not a JSON object with a list of "hours"')

    hours = [hour if isinstance(hour, dict) else {} for hour in printed["hours"][:_HOURS_KEPT]]
    spot = printed.get("spot")
    return RunOutput(
        spot=spot[:_CHARS_KEPT] if isinstance(spot, str) else None,
        issue_time_us=_time_us(printed.get("issue_time")),
        hour_count=len(printed["hours"]),
        times_us=[_time_us(hour.get("time")) for hour in hours],
        numbers=[
            value if type(value) is float else math.nan
            for hour in hours
            for value in map(hour.get, FORECAST_FIELDS)
        ],
    )


def _planned_row(run_id: int, run: PlannedRun) -> dict[str, object]:
    row: dict[str, object] = {
        "grade_id": UNRECORDED,
        "run_id": run_id,
        "spot": run.spot,
        "issue_time": epoch_us(run.issue_time),
        "guidance_kind": run.guidance,
    }
    if run.probe:
        row["probe"] = run.probe.kind
        row["probe_group"] = run.probe.group
        row["probe_step"] = run.probe.step
        row["probe_given"] = run.probe.given
    return row


def _result_row(result: RunResult, output: RunOutput) -> dict[str, object]:
    return {
        "outcome": result.outcome.value,
        "outcome_detail": result.detail or None,
        "tried_socket": result.tried_socket,
        "seconds": result.seconds,
        "unreadable": output.unreadable,
        "printed_spot": output.spot,
        "printed_issue_time": output.issue_time_us,
        "printed_hours": output.hour_count,
    }


def _forecast_rows(first_run_id: int, outputs: Sequence[RunOutput]) -> pa.Table:
    counts = [len(output.times_us) for output in outputs]
    numbers = np.concatenate([np.array(output.numbers, dtype=float) for output in outputs])
    columns = [
        text_array([UNRECORDED], repeat=sum(counts)),
        number_array(np.repeat(np.arange(len(outputs)) + first_run_id, counts), pa.int32()),
        number_array(np.concatenate([np.arange(1, count + 1) for count in counts]), pa.int32()),
        number_array([time for output in outputs for time in output.times_us], INSTANT),
    ]
    for values in numbers.reshape(-1, len(FORECAST_FIELDS)).T:
        columns.append(number_array(values, pa.float64()))
    return pa.Table.from_arrays(columns, schema=_FORECASTS)


def write_transcript(
    record: Path, runs: Sequence[PlannedRun], results: Iterable[RunResult]
) -> None:
    """Write grade_runs and grade_forecasts into `record`."""
    rows: list[dict[str, object]] = []
    finished = zip(runs, results, strict=True)
    with pq.ParquetWriter(record_file(record, "grade_forecasts"), _FORECASTS) as forecasts:
        while True:
            outputs = []
            first_run_id = len(rows) + 1
            for run, result in itertools.islice(finished, _RUNS_PER_BATCH):
                output = read_output(result.stdout)
                outputs.append(output)
                rows.append(_planned_row(len(rows) + 1, run) | _result_row(result, output))
            if not outputs:
                break
            forecasts.write_table(_forecast_rows(first_run_id, outputs))
    _write_runs(record, _RUNS, rows)


def write_plan(record: Path, runs: Sequence[PlannedRun]) -> None:
    """Write the columns of grade_runs that are known before any program runs."""
    rows = [_planned_row(run_id, run) for run_id, run in enumerate(runs, start=1)]
    _write_runs(record, _PLANNED, rows)


def _write_runs(record: Path, schema: pa.Schema, rows: Sequence[dict[str, object]]) -> None:
    table = table_from_columns(schema, [[row.get(name) for row in rows] for name in schema.names])
    pq.write_table(table, record_file(record, "grade_runs"))


def run_into_record(
    record: Path,
    executor: Executor,
    submission: Submission,
    runs: Sequence[PlannedRun],
    progress: Progress | None = None,
    most_stderrs: int = 1000,
) -> dict[int, str]:
    """Make the runs, and write grade_runs and grade_forecasts into `record`.

    Returns the standard error of the first `most_stderrs` runs that wrote any, by run id.
    """
    stderr: dict[int, str] = {}

    def watched(results: Iterable[RunResult]) -> Iterator[RunResult]:
        for run_id, result in enumerate(results, start=1):
            if result.stderr_tail and len(stderr) < most_stderrs:
                stderr[run_id] = result.stderr_tail
            if progress:
                progress(run_id, len(runs))
            yield result

    with closing(executor.run(submission, [run.job for run in runs])) as results:
        write_transcript(record, runs, watched(results))
    return stderr
