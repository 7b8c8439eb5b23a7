"""The runs that a grade is to make, and the input folders that they read."""

import random
import secrets
import shutil
import threading
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from cachetools import LRUCache

from surfcast import archive
from surfcast.archive.connect import FileStamp, file_stamp
from surfcast.archive.rules import Rules, read_rules, trusted_rules
from surfcast.archive.shadow import World
from surfcast.archive.state import data_digest
from surfcast.contract import DEFAULT_RULES, GuidanceKind, format_time
from surfcast.grading.draws import RunList, shuffled
from surfcast.grading.lookalikes import ProbeChange, lookalike_probes, read_changes
from surfcast.grading.probes import Coast, arguments_for, build_probes, read_coast
from surfcast.grading.running import PlannedRun
from surfcast.grading.tasks import PRACTICE, Backtest, Task
from surfcast.inputs import read_inputs, write_folder
from surfcast.sandbox import Job

# It opens the archive for reading or, if it is given a world, that world.
Reading = Callable[..., AbstractContextManager[archive.Connection]]
# A backtest, and a version of the rules.
_Key = tuple[Backtest, str]

# Issue times read under one lock. It bounds both the lock's length and the memory used.
_ISSUE_TIMES_PER_READ = 40
# A published task's folders take about 4 MB, and a mixed task's 12 MB.
_TASKS_KEPT = 32


def _open_to_grade(
    db: Path, engine: archive.Engine | None, world: World | None = None
) -> AbstractContextManager[archive.Connection]:
    return archive.reading(world.folder if world else db, engine=engine, to_grade=True)


def stage_runs(
    reading: Reading,
    runs: RunList,
    guidance: GuidanceKind,
    new_folder: Callable[[], Path],
    version: str = DEFAULT_RULES,
) -> list[PlannedRun]:
    """Write one input folder for each issue time of these runs, and give the runs their jobs."""
    issue_times = sorted({issue_time for _, issue_time in runs})
    folders: dict[datetime, Path] = {}
    writing: list[Future[None]] = []
    # DuckDB and Arrow release the GIL, so files are written while the next queries run.
    with ThreadPoolExecutor(2, thread_name_prefix="surfcast-stage") as writers:
        for start in range(0, len(issue_times), _ISSUE_TIMES_PER_READ):
            batch = issue_times[start : start + _ISSUE_TIMES_PER_READ]
            with reading() as connection:
                inputs = read_inputs(connection, batch, guidance, version)
            _finish(writing)
            for issue_time, tables in inputs.items():
                folder = folders[issue_time] = new_folder()
                writing.append(writers.submit(write_folder, folder, tables, issue_time))
        _finish(writing)
    staged = []
    for spot, issue_time in runs:
        job = Job(arguments_for(spot, format_time(issue_time)), folders[issue_time])
        staged.append(PlannedRun(spot, issue_time, guidance, job))
    return staged


def _finish(writing: list[Future[None]]) -> None:
    """Wait for every folder. One that leaks raises its error here."""
    while writing:
        writing.pop().result()


class Staged:
    """Runs that are ready to start. Their input folders are removed when nothing refers to this."""

    def __init__(
        self, parent: Path, source: archive.ArchiveInfo, rules: Rules, world: World | None = None
    ) -> None:
        self.world = world
        # The id matters too: another archive at the same path may have the same revision.
        self.source = source
        self.rules = rules
        self.runs: list[PlannedRun] = []
        # The folder of the answer key, once there is one. No run's path leads to it.
        self.answer_key: Path | None = None
        # The archive's file stamp when this was last found to be up to date.
        self.checked_at: FileStamp | None = None
        # What `RowEdits.count` gave when this was staged.
        self.row_edits = 0
        self._folder = self.own_folder(parent)

    def own_folder(self, parent: Path) -> Path:
        """A new folder that is removed along with the input folders."""
        folder = parent / secrets.token_hex(8)
        folder.mkdir()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def new_folder(self) -> Path:
        """A name for an input folder that does not tell a program whether it is being probed."""
        return self._folder / secrets.token_hex(8)


class RowEdits:
    """Notices edits to the data that were made in plain DuckDB, which leave the revision alone.

    Hashing every row is slow, so it is done only after something other than this grader has
    written to the file. Until `remember` has been called there is no hash to compare with, and
    every such write counts as an edit.
    """

    def __init__(self, db: Path) -> None:
        self._db = db
        # The file's stamp after the last write that has been looked into, or was this grader's.
        self._accounted_for: FileStamp | None = None
        self._digest: str | None = None
        self._count = 0

    @property
    def is_remembered(self) -> bool:
        return self._digest is not None

    def note_own_write(self, stamp_before: FileStamp, stamp_after: FileStamp) -> None:
        if self._accounted_for == stamp_before:
            self._accounted_for = stamp_after

    def count(self, connection: archive.Connection, opened_at: FileStamp) -> int:
        """A number that rises whenever the rows may have changed.

        `opened_at` is the file's stamp from before `connection` was opened. A later stamp would not
        do, because the connection may be reading a copy while the file itself changes.
        """
        if file_stamp(self._db) != self._accounted_for:
            earlier = self._digest
            if earlier is not None:
                self._digest = data_digest(connection)
            if earlier is None or self._digest != earlier:
                self._count += 1
            self._accounted_for = opened_at
        return self._count

    def remember(self, connection: archive.Connection, opened_at: FileStamp) -> None:
        self.count(connection, opened_at)
        self._digest = data_digest(connection)


def _seed(task: Task | None) -> str:
    return f"{task.seed}:{task.name}" if task else "no task"


def _made_up_probes(
    staged: Staged, coast: Coast, task: Task | None, guidance: GuidanceKind
) -> list[PlannedRun]:
    """The probes of rules such as v1. Rules such as v3 have none, and use lookalikes instead."""
    if staged.rules.probes_the_backtest:
        return []
    is_practice = bool(task and task.split == PRACTICE)
    issue_time, probes = build_probes(coast, _seed(task), guidance, staged.new_folder, is_practice)
    return [PlannedRun(run.spot, issue_time, guidance, run.job, run.probe) for run in probes]


def _with_lookalikes(
    staged: Staged, coast: Coast, changes: Sequence[ProbeChange], backtest: Backtest
) -> list[PlannedRun]:
    """The backtest's runs and their probes, shuffled, so that a run's turn gives nothing away."""
    seed, own_runs = _seed(backtest.task), staged.runs
    places = [(run.spot, run.issue_time, run.job.input_dir) for run in own_runs]
    repeat, *probes = (
        PlannedRun(run.spot, issue_time, backtest.guidance, run.job, run.probe)
        for issue_time, run in lookalike_probes(coast, changes, places, seed, staged.new_folder)
    )
    # The repeat needs an interpreter of its own, so it starts first.
    runs = [repeat, *shuffled([*own_runs, *probes], random.Random(seed))]
    # A probe's group was its source's place in the backtest, and becomes that run's id.
    run_ids = {id(run): run_id for run_id, run in enumerate(runs, start=1)}
    for index, run in enumerate(runs):
        if run.probe:
            source_run_id = run_ids[id(own_runs[run.probe.group])]
            runs[index] = replace(run, probe=replace(run.probe, group=source_run_id))
    return runs


class Stager:
    """Stages backtests under `folder`. Threads may share it.

    Training grades many programs on one task, so recent tasks are kept until the data or the rules
    change. So is any backtest whose `Staged` is still held.
    """

    def __init__(self, db: Path, folder: Path, engine: archive.Engine | None = None) -> None:
        self.reading: Reading = partial(_open_to_grade, db, engine)
        self.row_edits = RowEdits(db)
        self._db = db
        self._folder = folder
        self._lock = threading.Lock()
        self._held: WeakValueDictionary[_Key, Staged] = WeakValueDictionary()
        # Being in here is what keeps a recent task in `_held`.
        self._recent: LRUCache[_Key, Staged] = LRUCache(_TASKS_KEPT)
        # A lock for each backtest, so that a grade never waits for another backtest's folders.
        self._turns: WeakValueDictionary[_Key, threading.Lock] = WeakValueDictionary()

    def probes(self, version: str = DEFAULT_RULES) -> Staged:
        """The probes of a grade with no task."""
        staged, coast = self._begin(version)
        staged.runs = _made_up_probes(staged, coast, None, "forecast")
        return staged

    def backtest(self, backtest: Backtest, version: str = DEFAULT_RULES) -> Staged:
        """The backtest's own runs, and its probes."""
        key = (backtest, version)
        with self._lock:
            turn = self._turns.setdefault(key, threading.Lock())
        with turn:
            staged = self._held.get(key)
            if staged is None or not self._is_up_to_date(staged):
                staged = self._held[key] = self._stage(backtest, version)
        if backtest.task:
            with self._lock:
                self._recent[key] = staged
        return staged

    def remember_rows(self) -> None:
        """Hash the archive's rows, so that other processes' records do not discard kept tasks."""
        if not self.row_edits.is_remembered:
            stamp = file_stamp(self._db)
            with self.reading() as connection:
                self.row_edits.remember(connection, stamp)

    def _is_up_to_date(self, staged: Staged) -> bool:
        stamp = file_stamp(self._db)
        if staged.checked_at == stamp:
            return True
        with self.reading(staged.world) as connection:
            if archive.archive_info(connection) != staged.source:
                return False
            if read_rules(connection, staged.rules.version) != staged.rules:
                return False
            # A world's rows are in files of its own, which never change.
            if not staged.world and self.row_edits.count(connection, stamp) != staged.row_edits:
                return False
        staged.checked_at = stamp
        return True

    def _begin(self, version: str, world: World | None = None) -> tuple[Staged, Coast]:
        """A `Staged` with no runs yet, and what its probes are to be made from."""
        stamp = file_stamp(self._db)
        with self.reading(world) as connection:
            rules = trusted_rules(connection, version)
            staged = Staged(self._folder, archive.archive_info(connection), rules, world)
            staged.checked_at = stamp
            if not world:
                staged.row_edits = self.row_edits.count(connection, stamp)
            return staged, read_coast(connection, version)

    def _stage(self, backtest: Backtest, version: str) -> Staged:
        staged, coast = self._begin(version, backtest.world)
        guidance = backtest.guidance
        with ThreadPoolExecutor(1, thread_name_prefix="surfcast-probes") as beside:
            probes = beside.submit(_made_up_probes, staged, coast, backtest.task, guidance)
            own_runs = stage_runs(
                partial(self.reading, backtest.world),
                backtest.runs,
                guidance,
                staged.new_folder,
                version,
            )
        staged.runs = probes.result() + own_runs
        if staged.rules.probes_the_backtest:
            with self.reading() as connection:
                changes = read_changes(connection, version)
            staged.runs = _with_lookalikes(staged, coast, changes, backtest)
        return staged
