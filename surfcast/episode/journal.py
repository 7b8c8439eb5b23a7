"""An episode's rows of the archive, gathered as it goes and written into a record at its end."""

import json
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from surfcast.archive.records import record_file
from surfcast.arrays import binary_array, number_array, text_array
from surfcast.contract import RELEASE, epoch_us
from surfcast.episode.events import End, Exchange, Note, Start, Turn, without
from surfcast.grading.scoring import new_grade_id
from surfcast.sandbox import Submission
from surfcast.schemas import INSTANT

Row = dict[str, Any]

# DuckDB compresses no value that is much longer.
_PART_BYTES = 4000
_TOKEN_COUNTS = ("prompt_tokens", "completion_tokens", "reasoning_tokens")
_WORDS = ("said", "reasoning", "arguments", "result")
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def _array(values: Sequence[Any]) -> pa.Array:
    sample = next((value for value in values if value is not None), "")
    if isinstance(sample, bytes):
        return binary_array(values)
    if isinstance(sample, datetime):
        return number_array(list(map(epoch_us, values)), INSTANT)
    if isinstance(sample, str):
        return text_array(values)
    return number_array(values, _TYPES[type(sample)])


def _parts(submission: Submission) -> list[Row]:
    """The rows of submission_parts. An empty file has one empty part."""
    rows: list[Row] = []
    for file in sorted(submission.folder.rglob("*")):
        if not file.is_file():
            continue
        content = file.read_bytes()
        for part, start in enumerate(range(0, max(len(content), 1), _PART_BYTES)):
            rows.append(
                {
                    "submission_sha256": submission.sha256,
                    "path": bytes(file.relative_to(submission.folder)),
                    "part": part,
                    "content": content[start : start + _PART_BYTES],
                }
            )
    return rows


class EpisodeJournal:
    """What has happened in one episode so far.

    `facts` are the columns of episode_records that are known at the start.
    """

    def __init__(self, facts: Mapping[str, Any], is_lean: bool) -> None:
        self.episode_id = new_grade_id()
        self.facts = {**facts, "started_at": datetime.now(UTC), "release": RELEASE}
        # The ending that the driver has reported, if any.
        self.ending: End | None = None
        # Whether a driver reports the turns. Without one, their number is unknown, and not 0.
        self._has_driver = False
        self.secret: str | None = None
        self._began = time.monotonic()
        self._is_lean = is_lean
        self._cut_off_replies = 0
        self._turns: list[Row] = []
        self._calls: list[Row] = []

    def note_sampling(self, sampling: Mapping[str, Any]) -> None:
        self.facts["sampling"] = json.dumps(sampling, sort_keys=True)

    def note(self, event: Note, secret: str | None = None) -> None:
        """`secret` is kept out of the record."""
        self.secret = secret or self.secret
        if isinstance(event, Start):
            self.facts |= {"driver": event.driver, "max_turns": event.max_turns}
            self.facts["model"] = self.facts["model"] or event.model
            self.note_sampling(event.sampling)
            self.ending = None
            self._has_driver = True
        elif isinstance(event, Turn):
            if event.is_cut_off:
                self._cut_off_replies += 1
            self._turns.append(
                {
                    "turn": len(self._turns) + 1,
                    "said": event.text,
                    "reasoning": event.reasoning,
                    "finish_reason": event.finish_reason,
                    "seconds": event.seconds,
                    "prompt_tokens": event.tokens("prompt_tokens"),
                    "completion_tokens": event.written.in_all,
                    "reasoning_tokens": event.written.reasoning,
                }
            )
        elif isinstance(event, Exchange):
            self._calls.append(self._call(event))
        elif isinstance(event, End) and event.reason != "submitted":
            # A driver may be a server's client, which has no say in the reward.
            self.ending = event.model_copy(update={"outcome": None})

    def _call(self, event: Exchange) -> Row:
        return {
            "call_number": len(self._calls) + 1,
            "turn": len(self._turns) or None,
            "tool": event.name[:200],
            "arguments": event.arguments,
            "result": event.text,
            "is_error": event.is_error,
            "seconds": event.seconds,
        }

    def write(
        self,
        record: Path,
        end: End,
        model: str,
        last_call: Exchange | None = None,
        submission: Submission | None = None,
    ) -> None:
        """Write the rows into a record's folder. `last_call` is the call of `submit`, if any."""
        calls = list(self._calls)
        if last_call:
            calls.append(self._call(last_call))
        outcome = end.earned
        summary = self.facts | {
            "model": model,
            "reason": end.reason,
            "reward": outcome and outcome.reward,
            "grade_id": outcome and outcome.grade_id,
            "submission_sha256": submission and submission.sha256,
            "reason_detail": end.error or (end.outcome and end.outcome.refusal),
            "turns": len(self._turns) if self._turns or self._has_driver else None,
            "tool_calls": len(calls),
            "cut_off_replies": self._cut_off_replies if self._turns else None,
            "seconds": round(time.monotonic() - self._began, 3),
        }
        for name in _TOKEN_COUNTS:
            counts = [turn[name] for turn in self._turns if turn[name] is not None]
            summary[name] = sum(counts) if counts else None
        tables = {"records": [summary], "turns": self._turns, "calls": calls}
        for table, rows in tables.items():
            self._write(record, f"episode_{table}", list(map(self._as_kept, rows)))
        self._write(record, "submission_parts", _parts(submission) if submission else [])

    def _as_kept(self, row: Row) -> Row:
        """The row with its episode's id, with no secret and, if it is lean, with no words."""
        kept: Row = {"episode_id": self.episode_id}
        for name, value in row.items():
            if self._is_lean and name in _WORDS:
                continue
            kept[name] = without(self.secret, value) if isinstance(value, str) else value
        return kept

    @staticmethod
    def _write(record: Path, table: str, rows: Sequence[Row]) -> None:
        if rows:
            arrays = [_array([row[name] for row in rows]) for name in rows[0]]
            pq.write_table(pa.Table.from_arrays(arrays, list(rows[0])), record_file(record, table))
