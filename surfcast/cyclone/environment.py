"""A set of samples and a warm grader for them, with no framework and no archive."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from surfcast.archive.memory import in_memory
from surfcast.cyclone import DEFAULT_N_PER_TYPE, DEFAULT_SEED, MAX_N_PER_TYPE, TASK_TYPES
from surfcast.cyclone.replies import MAX_RESPONSE_CHARS, find_reply, storable
from surfcast.cyclone.samples import Sample, as_table, make_samples, rows_of
from surfcast.cyclone.storms import InventedStorms, RealStorms
from surfcast.errors import InputError, did_you_mean


@dataclass(frozen=True)
class Score:
    """The reward of one response, and the five functions that it weighs, each from 0 to 1."""

    sample_id: str
    task_type: str
    reward: float
    functions: dict[str, float]


@dataclass(frozen=True)
class Scored:
    """Scores, their rows of cyclone.grade_means, and the tables that a record of them holds."""

    scores: list[Score]
    means: list[dict[str, Any]]
    tables: dict[str, pa.Table]


def _checked_types(task_types: str | Iterable[str] | None) -> list[str]:
    if task_types is None:
        return list(TASK_TYPES)
    names = [task_types] if isinstance(task_types, str) else list(task_types)
    known = f"The task types are {', '.join(TASK_TYPES)}."
    for name in names:
        if name not in TASK_TYPES:
            hint = did_you_mean(str(name), TASK_TYPES) or f" {known}"
            raise InputError(f"There is no task type {name!r}.{hint}")
    if not names:
        raise InputError(f"task_types is empty. {known}")
    return [name for name in TASK_TYPES if name in names]


class CycloneEnvironment:
    """Forecast-desk samples, the same for the same arguments, and their grader.

    `best_track` names a HURDAT2 file to draw real storms from. Threads may share an environment.
    """

    def __init__(
        self,
        task_types: str | Iterable[str] | None = None,
        n_per_type: int = DEFAULT_N_PER_TYPE,
        seed: int = DEFAULT_SEED,
        best_track: str | PathLike[str] | None = None,
    ) -> None:
        types = _checked_types(task_types)
        if type(n_per_type) is not int or not 1 <= n_per_type <= MAX_N_PER_TYPE:
            raise InputError(
                f"n_per_type is {n_per_type!r}. Give a whole number from 1 to {MAX_N_PER_TYPE}."
            )
        if type(seed) is not int:
            raise InputError(f"seed is {seed!r}. Give a whole number.")
        storms = RealStorms(Path(best_track).expanduser()) if best_track else InventedStorms()
        self._lock = threading.Lock()
        self._connection = connection = in_memory("cyclone")
        self._set = make_samples(connection, storms, types, n_per_type, seed)
        self.samples: Sequence[Sample] = self._set.samples
        self.weights: dict[str, float] = rows_of(connection, "from cyclone.weights")[0]
        self._places = {sample.sample_id: place for place, sample in enumerate(self.samples)}
        self._responses_schema = as_table(connection, "cyclone.responses", []).schema
        # Planning takes three times as long as scoring one response, and DuckDB keeps a prepared
        # plan over tables only if it was not optimised for the rows that they held at the time.
        connection.execute("pragma disable_optimizer; prepare rewards as from cyclone.rewards")

    @property
    def dataset(self) -> list[dict[str, Any]]:
        """A row per sample, with `prompt`, `answer` and `info`."""
        return [sample.as_row() for sample in self.samples]

    def sample(self, sample_id: str) -> Sample:
        """The sample with this id. Raises InputError if there is none."""
        if not isinstance(sample_id, str) or sample_id not in self._places:
            raise InputError(
                f"There is no sample {sample_id!r:.80}; these run from {self.samples[0].sample_id} "
                f"to {self.samples[-1].sample_id}. Use the task types, count, seed and best track "
                "that the samples were made with."
            )
        return self.samples[self._places[sample_id]]

    def score(self, sample_id: str, response: str | None) -> Score:
        """Score one response. No response, however malformed, raises."""
        return self.score_many([(sample_id, response)])[0]

    def score_many(self, responses: Iterable[tuple[str, str | None]]) -> list[Score]:
        """Score pairs of sample id and response, in order. Far faster than one at a time."""
        return self.score_as_grade(responses, grade_id="").scores

    def score_as_grade(self, responses: Iterable[tuple[str, str | None]], grade_id: str) -> Scored:
        """Score, and given a grade id, also work out the means and the tables to record."""
        rows = []
        for sample_id, response in responses:
            self.sample(sample_id)
            reply = find_reply(response)
            is_kept = grade_id and isinstance(response, str)
            rows.append(
                {
                    "grade_id": grade_id,
                    "response_id": len(rows) + 1,
                    "sample_id": sample_id,
                    "response": storable(str(response)[:MAX_RESPONSE_CHARS]) if is_kept else None,
                    "reply": reply.json,
                    "is_bare": reply.is_bare,
                }
            )
        places = pa.array(sorted({self._places[str(row["sample_id"])] for row in rows}), pa.int64())
        tables = {
            "samples": self._set.truths.take(places),
            "responses": pa.Table.from_pylist(rows, schema=self._responses_schema),
        }
        means = []
        with self._lock:
            connection = self._connection.begin()
            try:
                for name, table in tables.items():
                    connection.from_arrow(table).insert_into(f"cyclone.{name}")
                scored = rows_of(connection, "execute rewards")
                scored.sort(key=lambda row: row["response_id"])
                if grade_id:
                    tables["scenarios"] = self._set.scenarios.take(places)
                    tables["scores"] = as_table(connection, "cyclone.scores", scored)
                    connection.from_arrow(tables["scores"]).insert_into("cyclone.scores")
                    means = rows_of(connection, "from cyclone.grade_means")
            finally:
                connection.rollback()
        scores = [
            Score(it["sample_id"], it["task_type"], it["reward"], {f: it[f] for f in self.weights})
            for it in scored
        ]
        return Scored(scores, means, tables)
