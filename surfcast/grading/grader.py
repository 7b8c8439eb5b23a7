"""Grading a program: stage its runs, make them, score them and record the result.

The archive is open only for short reads before and after the runs, so no lock waits for a program.
"""

import logging
import math
import shutil
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from surfcast import archive
from surfcast.archive.connect import (
    require_room_for_a_grade,
    retry_while_busy,
)
from surfcast.archive.lean import make_record_lean
from surfcast.archive.records import UNRECORDED, write_to_record
from surfcast.archive.rules import read_rules, trusted_rules
from surfcast.archive.shadow import World
from surfcast.contract import DEFAULT_RULES, Progress
from surfcast.errors import ArchiveBusyError, GraderError
from surfcast.folders import private_folder
from surfcast.grading.recording import Recorder
from surfcast.grading.results import (
    Conformance,
    FailedRun,
    Grade,
    read_checks,
    read_previous,
    read_room_won,
    read_scored,
)
from surfcast.grading.running import PlannedRun, run_into_record, write_plan
from surfcast.grading.scoring import (
    LONG_BACKTEST_RUNS,
    Provenance,
    Scorer,
    explaining_sql_faults,
    new_grade_id,
    on_world,
    prepare_answer_key,
    score,
)
from surfcast.grading.staging import Staged, Stager
from surfcast.grading.tasks import Backtest, TaskBook, plan_task, task_rows
from surfcast.sandbox import Executor, Submission

_Result = TypeVar("_Result")

logger = logging.getLogger("surfcast")


def _first_failure(
    connection: archive.Connection, runs: Sequence[PlannedRun], stderr: dict[int, str]
) -> FailedRun | None:
    """The first run that should have forecast and did not. A repeat is taken only if no other."""
    rows = connection.execute("""
        select run_id, coalesce(schema_fault, horizon_fault)
        from main.grade_verdicts join main.grade_runs using (grade_id, run_id)
        where failed and coalesce(probe, '') not in ('bad_call', 'unknown_spot')
        order by probe is not distinct from 'repeat', run_id limit 1
    """).fetchall()
    if not rows:
        return None
    [(run_id, reason)] = rows
    run = runs[run_id - 1]
    return FailedRun(run.spot, run.issue_time, bool(run.probe), reason, stderr.get(run_id, ""))


def _lacks_answer_key(staged: Staged) -> bool:
    """Whether its answer key can be worked out ahead of the runs, and has not been yet.

    The answer key is the truth and the baselines for each pair. A user's rules might make it depend
    on how a run ended, and a long backtest's key is too slow to save.
    """
    can_have = staged.rules.is_released and len(staged.runs) < LONG_BACKTEST_RUNS
    return can_have and not staged.answer_key


def _once_readable(step: Callable[[], _Result]) -> _Result:
    """Wait for the archive however long it takes, since giving up would lose finished work."""
    try:
        return step()
    except ArchiveBusyError as error:
        logger.warning("Finished work is waiting to be scored. %s", error)
    return retry_while_busy(step, math.inf)


class Grader:
    """Grades against one archive with one executor. Threads may share it. Close it after use.

    With no `rules`, each backtest is graded under its own default. With `records_behind`, a grade
    is returned while it is still being written, and readers of the archive wait for that. With
    `lean`, it is recorded without its forecasts and pairs.
    """

    def __init__(
        self,
        db: Path,
        executor: Executor,
        rules: str | None = None,
        *,
        records_behind: bool = False,
        lean: bool = False,
    ):
        self._lean = lean
        self._records_behind = records_behind
        self._db = db
        self._executor = executor
        self._version = rules
        with ExitStack() as resources:
            self._folder = resources.enter_context(private_folder())
            self._engine = resources.enter_context(closing(archive.Engine(self._folder / "spill")))
            self._stager = Stager(db, self._folder, self._engine)
            self.reading = self._stager.reading
            with self.reading() as connection:
                # Unknown rules are refused here, before any work is done.
                read_rules(connection, rules or DEFAULT_RULES)
            recorder = Recorder(db, self._engine, self._stager.row_edits.note_own_write)
            self._recorder = resources.enter_context(closing(recorder))
            self.close = weakref.finalize(self, resources.pop_all().close)

    def grade(
        self,
        submissions: Sequence[Submission],
        backtest: Backtest,
        progress: Progress | None = None,
        add_to: Callable[[Path, Grade], None] | None = None,
    ) -> Iterator[Grade]:
        """Grade and record each submission. They share one set of input folders.

        `add_to` is given each record, to write in it what must be recorded with the grade.
        """
        require_room_for_a_grade(self._db)
        if len(backtest.runs) >= LONG_BACKTEST_RUNS:
            logger.info("Writing the inputs of %d issue times.", len(backtest.issue_times))
        stage = partial(self._stage, backtest)
        # An episode, which adds to the record, has done work that would be lost if this gave up.
        staged = _once_readable(stage) if add_to else stage()
        for submission in submissions:
            with self._new_record() as record:
                grade = self._run_and_score(record, submission, backtest, staged, progress)
                if add_to:
                    add_to(record, grade)
                if self._records_behind:
                    self._recorder.begin(record)
                else:
                    self._recorder.record(record)
            yield grade

    def try_out(self, submission: Submission, backtest: Backtest, version: str) -> Grade:
        """Grade without recording."""
        staged = _once_readable(partial(self._stager.backtest, backtest, version))
        with self._new_record() as record:
            return self._run_and_score(record, submission, backtest, staged, None)

    def check(self, submission: Submission, progress: Progress | None = None) -> Conformance:
        """Run the checks alone, on the default task if they need a backtest. It records nothing."""
        staged = self._stage_checks()
        with self._new_record() as record:
            stderr = self._run(record, submission, staged.runs, progress)
            with self._reading_to_score() as connection:
                rules = trusted_rules(connection, staged.rules.version)
                Scorer(connection, record, rules).save_stages(last="checks")
                query = f"select software, gate_open from {rules.view('software')}"
                software, gate_open = connection.execute(query).fetchall()[0]
                return Conformance(
                    submission.name,
                    software,
                    gate_open,
                    read_checks(connection, UNRECORDED, rules.version),
                    self._executor.isolation,
                    _first_failure(connection, staged.runs, stderr),
                )

    def prepare(self, backtest: Backtest) -> Staged:
        """Do ahead of time every part of a grade that does not depend on the program.

        The work is kept for as long as the result is held.
        """
        staged = self._stage(backtest)
        self._prepare_scoring(staged)
        self._executor.expect(sum(not run.job.variant for run in staged.runs))
        if not backtest.world:
            self._stager.remember_rows()
        return staged

    def with_previous(self, grade: Grade) -> Grade:
        """The grade with `previous` and `room_won`, unless the archive is too busy to say."""
        with suppress(ArchiveBusyError), self.reading() as connection:
            previous = read_previous(connection, grade)
            return replace(grade, previous=previous, room_won=read_room_won(connection, grade))
        return grade

    def record_alone(self, name: str, fill: Callable[[Path], None]) -> None:
        """Record what `fill` writes in a folder, with no grade."""
        with self._new_record(name) as record:
            fill(record)
            self._recorder.record(record)

    def finish_recording(self) -> None:
        self._recorder.finish()

    def _stage(self, backtest: Backtest) -> Staged:
        return self._stager.backtest(backtest, self._version or backtest.default_rules)

    def _stage_checks(self) -> Staged:
        version = self._version or DEFAULT_RULES
        backtest = None
        with self.reading() as connection:
            if read_rules(connection, version).probes_the_backtest:
                backtest = plan_task(connection, TaskBook(connection).default(), None)
        if backtest:
            return self._stager.backtest(backtest, version)
        return self._stager.probes(version)

    def _prepare_scoring(self, staged: Staged) -> None:
        # Threads take turns to read, so only one makes the key.
        with self.reading(staged.world) as connection:
            # This also spares the scoring its search for edits, unless the file changes again.
            self._require_same_source(connection, staged)
            if _lacks_answer_key(staged):
                plan = staged.own_folder(self._folder)
                write_plan(plan, staged.runs)
                prepare_answer_key(connection, plan, staged.rules)
                staged.answer_key = plan

    def _run_and_score(
        self,
        record: Path,
        submission: Submission,
        backtest: Backtest,
        staged: Staged,
        progress: Progress | None,
    ) -> Grade:
        """Fill a record, and return its grade."""
        with ThreadPoolExecutor(1, thread_name_prefix="surfcast-key") as beside:
            if _lacks_answer_key(staged):
                # If this fails, the scoring meets the same fault and reports it.
                beside.submit(self._prepare_scoring, staged)
            stderr = self._run(record, submission, staged.runs, progress)
        if len(backtest.runs) >= LONG_BACKTEST_RUNS:
            logger.info("Scoring and recording.")
        with self._reading_to_score(staged.world) as connection:
            self._require_same_source(connection, staged)
            grade = self._score(connection, record, submission, backtest, staged)
            failure = _first_failure(connection, staged.runs, stderr)
            if self._lean:
                make_record_lean(connection, record)
            return replace(grade, first_failure=failure)

    def _run(
        self,
        record: Path,
        submission: Submission,
        runs: Sequence[PlannedRun],
        progress: Progress | None,
    ) -> dict[int, str]:
        return run_into_record(record, self._executor, submission, runs, progress)

    def _score(
        self,
        connection: archive.Connection,
        record: Path,
        submission: Submission,
        backtest: Backtest,
        staged: Staged,
    ) -> Grade:
        task = backtest.task
        provenance = Provenance(
            submission.name,
            submission.sha256,
            task.name if task else None,
            backtest.guidance,
            self._executor.isolation,
        )
        with explaining_sql_faults():
            score(connection, record, staged.rules, provenance, staged.answer_key)
        grade = read_scored(connection, record)
        if backtest.world:
            return on_world(connection, record, grade, backtest.world)
        if task:
            write_to_record(connection, record, "task_runs", task_rows([task]))
        return grade

    def _require_same_source(self, connection: archive.Connection, staged: Staged) -> None:
        if trusted_rules(connection, staged.rules.version) != staged.rules:
            raise GraderError(
                f"Rules {staged.rules.version} were replaced while the program ran. "
                "Nothing was recorded; grade it again."
            )
        if archive.archive_info(connection) != staged.source:
            raise GraderError(
                f"The data in {self._db} changed while the program ran, so its inputs and the "
                "truth may not match. Nothing was recorded; grade it again."
            )

    @contextmanager
    def _reading_to_score(self, world: World | None = None) -> Iterator[archive.Connection]:
        with ExitStack() as held:
            yield _once_readable(lambda: held.enter_context(self.reading(world)))

    @contextmanager
    def _new_record(self, name: str | None = None) -> Iterator[Path]:
        record = self._folder / (name or new_grade_id())
        record.mkdir()
        try:
            yield record
        finally:
            shutil.rmtree(record, ignore_errors=True)
