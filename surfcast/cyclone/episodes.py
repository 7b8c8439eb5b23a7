"""The cyclone desk as episodes of one reply, recorded and ranked as any others are."""

import hashlib
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from surfcast.analysis.api import reading_episodes
from surfcast.archive.connect import literal
from surfcast.archive.records import pending_records, submit_record
from surfcast.cyclone import DEFAULT_SEED
from surfcast.cyclone.api import CycloneEnvironment, archive_for_desk
from surfcast.cyclone.environment import desks_by_split
from surfcast.episode.events import End, Note, Reason, ending_of_block, without
from surfcast.episode.journal import EpisodeJournal
from surfcast.episode.outcome import Outcome
from surfcast.errors import ArchiveBusyError, InputError
from surfcast.folders import private_folder
from surfcast.grading.recording import record_grade, take_in_waiting
from surfcast.locate import PathLike
from surfcast.names import require_model_and_run, require_split

# The Hurricane Center's own forecast stands on the leaderboard under this name.
OFFICIAL_MODEL = "official-forecast"

# Opening the archive takes far longer than scoring a reply. Until then a record is safe beside it.
_SECONDS_BETWEEN_WRITES = 5


class DeskEpisode:
    """One sample, and one reply to it. `DeskEnvironment.start` makes one."""

    tools = ()

    def __init__(self, environment: "DeskEnvironment", task: str, journal: EpisodeJournal) -> None:
        self._desk, sample_id = environment.desk_of(task)
        self._sample = self._desk.sample(sample_id)
        self.task = task
        self.episode_id = journal.episode_id
        self.system_prompt = self._sample.system_prompt
        self.prompt = self._sample.user_prompt
        self.finished = False
        self._environment = environment
        self._journal = journal
        self._ending = threading.Lock()

    def note(self, event: Note, secret: str | None = None) -> None:
        self._journal.note(event, secret)

    def settle(self, end: End) -> Outcome | None:
        """What the episode earns if it ends in this way, with no reply.

        An expert reward can be negative, so 0 would let a model that runs out of context beat a
        poor forecast. It earns what an empty reply does.
        """
        if self._desk.is_expert and end.is_models_fault:
            score = self._desk.score(self._sample.sample_id, None)
            return Outcome(reward=score.reward, functions=score.functions)
        return End(reason=end.reason).earned

    def answer(self, response: str) -> Outcome:
        """Score the reply and record it. The desk's grade has the episode's id."""
        if self.finished:
            raise InputError("This episode has ended, so it takes no reply. Start another.")
        response = without(self._journal.secret, response)
        scored = self._desk.score_as_grade([(self._sample.sample_id, response)], self.episode_id)
        [score] = scored.scores
        [reply] = scored.tables["responses"]
        outcome = Outcome(reward=score.reward, functions=score.functions)
        if self._environment.is_lean:
            reply["response"] = None
        if self._finish():
            end = End(reason="submitted", outcome=outcome)
            self._record(end, partial(self._desk.write_record, scored))
        return outcome

    def _finish(self) -> bool:
        """Return whether it was this call that finished it. A server may close it in mid-answer."""
        with self._ending:
            was_open = not self.finished
            self.finished = True
        return was_open

    def _record(self, end: End, write_grade: Callable[[Path], None] | None = None) -> None:
        with private_folder() as folder:
            record = folder / self.episode_id
            record.mkdir()
            self._journal.write(record, end, self._journal.facts["model"])
            if write_grade:
                write_grade(record)
            self._environment.keep(record)
        self._environment.record_official_forecast(self.task)

    def close(self, reason: Reason | None = "unsubmitted", error: str | None = None) -> None:
        """Record it, if it has had no reply. With a reason of None it leaves no record."""
        if self._finish() and reason:
            end = self._journal.ending or End(reason=reason, error=error)
            if end.is_recorded:
                self._record(end.model_copy(update={"outcome": self.settle(end)}))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object = None, raised: object = None, *_: object) -> None:
        end = ending_of_block(raised)
        self.close(end.reason, end.error)


class DeskEnvironment:
    """What `evaluate` needs of the desk. `samples` are arguments of `CycloneEnvironment`.

    A task is a split and a sample id, like train_eta_landfall-20260928-0000. The rules are the
    desk's newest, unless `rules` names others or `published` asks for the published ones. Closing
    it puts in the archive any records that still wait beside it.
    """

    is_single_reply = True

    def __init__(
        self,
        db: PathLike | None = None,
        *,
        seed: int = DEFAULT_SEED,
        lean: bool = False,
        published: bool = False,
        **samples: Any,
    ) -> None:
        self._desks = desks_by_split(seed, published=published, **samples)
        self.db = archive_for_desk(db)
        self.is_lean = lean
        self._data_kind = "real" if samples.get("best_track") else "synthetic"
        self._lock = threading.Lock()
        self._written_at = -math.inf
        # The tasks that have the official forecast's episode.
        self._official_tasks = self._recorded_official_tasks() if samples.get("official") else set()

    def tasks(self, split: str, limit: int | None = None) -> list[str]:
        require_split(split)
        return [f"{split}_{sample.sample_id}" for sample in self._desks[split].samples[:limit]]

    def desk_of(self, task: str) -> tuple[CycloneEnvironment, str]:
        split, _, sample_id = task.partition("_")
        if split not in self._desks:
            raise InputError(
                f"The desk has no task {task!r:.80}. Give a split and a sample's id, as in "
                f"{self.tasks('train')[0]}."
            )
        return self._desks[split], sample_id

    def conditions(self, task: str) -> dict[str, Any]:
        """The columns of episode_records that an episode of this task has."""
        desk, sample_id = self.desk_of(task)
        prompt = desk.sample(sample_id).user_prompt
        return {
            # Expert tasks are paid on another scale, so no mean may pool them with the others.
            "environment": "cyclone_expert" if desk.is_expert else "cyclone",
            "rules": desk.rules,
            "rules_digest": desk.rules_digest,
            "data_kind": self._data_kind,
            "guidance_kind": "none",
            # A sample's prompt is all of its data.
            "data_digest": "",
            "draw_digest": hashlib.sha256(prompt.encode()).hexdigest()[:16],
            "practice": 0,
            "limits": "{}",
        }

    def expect(self, task: str) -> None:
        """A sample needs no preparing."""

    def start(
        self,
        task: str,
        *,
        model: str,
        run: str | None = None,
        rollout: int | None = None,
        driver: str = "python",
    ) -> DeskEpisode:
        require_model_and_run(model, run)
        facts = {"task": task, "model": model, "run": run, "rollout": rollout}
        facts |= self.conditions(task) | {"driver": driver, "max_turns": 1}
        return DeskEpisode(self, task, EpisodeJournal(facts, self.is_lean))

    def _recorded_official_tasks(self) -> set[str]:
        """The tasks on which the archive already has the official forecast, under these rules."""
        digest = self._desks["train"].rules_digest
        condition = f"model = {literal(OFFICIAL_MODEL)} and rules_digest = {literal(digest)}"
        # If the archive is busy, a second episode of a task changes no mean.
        with suppress(ArchiveBusyError), reading_episodes(self.db, condition) as connection:
            rows = connection.execute("select task from main.episode_records").fetchall()
            return {task for (task,) in rows}
        return set()

    def record_official_forecast(self, task: str) -> None:
        """Record the official forecast's episode of a real expert task, once."""
        desk, sample_id = self.desk_of(task)
        response = desk.official_response(sample_id)
        with self._lock:
            if response is None or task in self._official_tasks:
                return
            self._official_tasks.add(task)
        self.start(task, model=OFFICIAL_MODEL).answer(response)

    def keep(self, record: Path) -> None:
        """Leave a record beside the archive, and now and then take in all that wait there."""
        with self._lock:
            is_due = time.monotonic() - self._written_at >= _SECONDS_BETWEEN_WRITES
            if is_due:
                self._written_at = time.monotonic()
        if is_due:
            record_grade(self.db, record)
        else:
            submit_record(self.db, record)

    def close(self) -> None:
        if pending_records(self.db):
            take_in_waiting(self.db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
