"""Running submissions and having the rules score them. No lock is held while a program runs."""

import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import duckdb

from surfcast import archive
from surfcast.archive.records import submit_record
from surfcast.archive.shadow import add_to_record
from surfcast.conformance import arguments_for, build_probes, read_coast
from surfcast.contract import DEFAULT_RULES, GuidanceKind, format_time
from surfcast.errors import ArchiveBusyError, GraderError
from surfcast.grading.backtests import Backtest
from surfcast.grading.results import Conformance, FailedRun, Grade, read_checks, read_grade
from surfcast.grading.scoring import Provenance, new_grade_id, read_rules, score, score_conformance
from surfcast.grading.tasks import Task, task_rows
from surfcast.grading.transcript import Run, write_transcript
from surfcast.inputs import read_inputs, write_folder
from surfcast.sandbox import Executor, Job, RunResult, Submission, private_folder

Progress = Callable[[int, int], None]

# Issue times read under one lock. It bounds both the lock's length and the memory used.
_ISSUE_TIMES_PER_READ = 24
# Other graders read briefly. An analyst does not, and the record can wait for the next writer.
_RECORD_WAIT_SECONDS = 2.0

logger = logging.getLogger("surfcast")


def _unnamed_folder(work: Path) -> Path:
    """A name that does not tell a program whether it is being probed."""
    return work / secrets.token_hex(8)


def _first_failure(
    connection: archive.Connection, runs: Sequence[Run], stderr: dict[int, str]
) -> FailedRun | None:
    rows = connection.execute("""
        select run_id, coalesce(schema_fault, horizon_fault)
        from main.grade_verdicts join main.grade_runs using (grade_id, run_id)
        where failed and coalesce(probe, '') not in ('bad_call', 'unknown_spot')
        order by probe is not distinct from 'repeat', run_id limit 1
    """).fetchall()
    for run_id, reason in rows:
        run = runs[run_id - 1]
        return FailedRun(run.spot, run.issue_time, bool(run.probe), reason, stderr.get(run_id, ""))
    return None


class Grader:
    """Grades against one archive with one executor. Threads may share it."""

    def __init__(self, db: Path, executor: Executor, rules: str = DEFAULT_RULES):
        self._db = db
        self._executor = executor
        with archive.reading(db) as connection:
            self._rules = read_rules(connection, rules)
            self._coast = read_coast(connection)

    def check(self, submission: Submission, progress: Progress | None = None) -> Conformance:
        """The eleven checks alone, on the probes of a grade with no task. Records nothing."""
        with private_folder() as work:
            runs = self._probe_runs(work, None, "forecast")
            record, stderr = self._run(work, submission, runs, progress)
            with archive.reading(self._db) as connection:
                score_conformance(connection, record, self._rules)
                query = f"select software, gate_open from {self._rules.view('software')}"
                software, gate_open = connection.execute(query).fetchall()[0]
                return Conformance(
                    submission.name,
                    software,
                    gate_open,
                    read_checks(connection, record.name),
                    self._executor.isolation,
                    _first_failure(connection, runs, stderr),
                )

    def grade(
        self,
        submissions: Sequence[Submission],
        backtest: Backtest,
        progress: Progress | None = None,
    ) -> Iterator[Grade]:
        """Grade and record each submission. They share one set of input folders."""
        with private_folder() as work:
            revision, backtest_runs = self._backtest_runs(work, backtest)
            runs = self._probe_runs(work, backtest.task, backtest.guidance) + backtest_runs
            for submission in submissions:
                record, stderr = self._run(work, submission, runs, progress)
                with archive.reading(self._db) as connection:
                    self._require_revision(connection, revision)
                    grade = self._score(connection, record, submission, backtest)
                    grade = replace(grade, first_failure=_first_failure(connection, runs, stderr))
                record_grade(self._db, record)
                yield grade

    def _probe_runs(self, work: Path, task: Task | None, guidance: GuidanceKind) -> list[Run]:
        seed = f"{task.seed}:{task.name}" if task else "no task"
        issue_time, probes = build_probes(
            self._coast, seed, guidance, lambda: _unnamed_folder(work)
        )
        return [Run(each.spot, issue_time, guidance, each.job, each.probe) for each in probes]

    def _backtest_runs(self, work: Path, backtest: Backtest) -> tuple[int, list[Run]]:
        """Write a folder per issue time. Returns the first revision read, and the runs."""
        revisions, runs = [], []
        for start in range(0, len(backtest.issue_times), _ISSUE_TIMES_PER_READ):
            issue_times = backtest.issue_times[start : start + _ISSUE_TIMES_PER_READ]
            with archive.reading(self._db) as connection:
                revisions.append(archive.archive_info(connection).revision)
                inputs = read_inputs(connection, issue_times, backtest.guidance)
            for issue_time, tables in inputs.items():
                folder = _unnamed_folder(work)
                write_folder(folder, tables, issue_time)
                for spot in backtest.spots:
                    job = Job(arguments_for(spot, format_time(issue_time)), folder)
                    runs.append(Run(spot, issue_time, backtest.guidance, job))
        return revisions[0], runs

    def _run(
        self, work: Path, submission: Submission, runs: Sequence[Run], progress: Progress | None
    ) -> tuple[Path, dict[int, str]]:
        """A new record with the runs in it, and the standard error of the first noisy runs."""
        record = work / new_grade_id()
        record.mkdir()
        stderr: dict[int, str] = {}

        def results() -> Iterator[RunResult]:
            finished = self._executor.run(submission, [run.job for run in runs])
            for run_id, result in enumerate(finished, start=1):
                if result.stderr_tail and len(stderr) < 1000:
                    stderr[run_id] = result.stderr_tail
                if progress:
                    progress(run_id, len(runs))
                yield result

        write_transcript(record, runs, results())
        return record, stderr

    def _require_revision(self, connection: archive.Connection, revision: int) -> None:
        if archive.archive_info(connection).revision != revision:
            raise GraderError(
                f"The data in {self._db} changed while the program ran, so its inputs and the "
                "truth may not match. Nothing was recorded; grade it again."
            )

    def _score(
        self,
        connection: archive.Connection,
        record: Path,
        submission: Submission,
        backtest: Backtest,
    ) -> Grade:
        task = backtest.task
        provenance = Provenance(
            submission.name,
            submission.sha256,
            task.name if task else None,
            backtest.guidance,
            self._executor.isolation,
        )
        try:
            score(connection, record, self._rules, provenance)
        except duckdb.Error as error:
            raise GraderError(f"Scoring failed: {str(error).splitlines()[0]}") from error
        if task:
            add_to_record(connection, record, "task_runs", task_rows([task]))
        return read_grade(connection, record.name)


def record_grade(db: Path, record: Path) -> None:
    """Put a finished record in the archive or, if that is busy, beside it."""
    waiting = submit_record(db, record)
    try:
        with archive.writing(db, wait_seconds=_RECORD_WAIT_SECONDS):
            pass
    except ArchiveBusyError:
        if waiting.exists():
            logger.warning(
                "%s is open elsewhere. The grade waits in %s, and the next writer records it.",
                db,
                waiting.parent,
            )
