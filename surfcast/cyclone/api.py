"""The tropical cyclone forecast desk: grading responses, and recording the grade."""

import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from surfcast import archive
from surfcast.archive.records import pending_folder
from surfcast.contract import DEFAULT_RULES
from surfcast.cyclone import ALL_TASK_TYPES
from surfcast.cyclone.environment import CycloneEnvironment, CycloneScore, ScoredResponses
from surfcast.cyclone.samples import Sample
from surfcast.errors import ArchiveBusyError, InputError
from surfcast.folders import private_folder
from surfcast.grading.recording import record_grade
from surfcast.grading.scoring import new_grade_id
from surfcast.locate import DEFAULT_ARCHIVE, DEMO_ARCHIVE, PathLike, named_archive

__all__ = ["CycloneEnvironment", "CycloneGrade", "CycloneScore", "Sample", "grade_cyclone"]

CYCLONE_ARCHIVE = Path("surfcast-cyclone.duckdb")
MAX_LINE_BYTES = 64_000_000
# An archive that the desk makes unasked holds little, and small blocks keep its file small.
_SMALL_BLOCK_BYTES = 16384

logger = logging.getLogger("surfcast")


@dataclass(frozen=True)
class CycloneGrade:
    """A grade, as means over samples. `by_type` has each task type's reward and functions."""

    grade_id: str
    reward: float
    samples: int
    # Samples that got no response, and so earned the least that they can.
    missing: int
    by_function: dict[str, float]
    by_type: dict[str, dict[str, float]]
    # One per response, in order, then one per sample that had no line.
    scores: list[CycloneScore]
    # The archive that has the grade, or that it waits beside. None if it was not recorded.
    recorded_in: Path | None
    rules: str = DEFAULT_RULES
    rules_digest: str | None = None


def _read_line(line: bytes, environment: CycloneEnvironment) -> tuple[str, object]:
    """Return a line's sample id, which must be the environment's, and its response."""
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"This line is over {MAX_LINE_BYTES // 10**6} MB. Shorten or remove it.")
    try:
        entry = json.loads(line.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        entry = None
    if not isinstance(entry, dict) or "sample_id" not in entry:
        raise InputError(
            'This is not a response. Write one JSON object a line, like {"sample_id": "...", '
            '"response": "..."}.'
        )
    return environment.sample(entry["sample_id"]).sample_id, entry.get("response")


def _read_responses(path: Path, environment: CycloneEnvironment) -> list[tuple[str, str | None]]:
    responses: list[tuple[str, str | None]] = []
    lines_without_text = []
    try:
        with path.open("rb") as file:
            # Reading stops just past the limit, so an endless line cannot fill the memory.
            lines = iter(partial(file.readline, MAX_LINE_BYTES + 1), b"")
            for number, line in enumerate(lines, start=1):
                if not line.strip():
                    continue
                try:
                    sample_id, response = _read_line(line, environment)
                except InputError as error:
                    raise InputError(f"{path}, line {number}: {error}") from None
                if not isinstance(response, str | None):
                    lines_without_text.append(number)
                    response = None
                responses.append((sample_id, response))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name a JSONL file.") from error
    if lines_without_text:
        logger.warning(
            "%s, line %d (%d in all): the response is not a string, so it counts as empty. "
            "Give the model's text.",
            path,
            lines_without_text[0],
            len(lines_without_text),
        )
    return responses


def archive_for_desk(db: PathLike | None) -> Path:
    """Return the archive that takes the desk's records, and make it if it is missing.

    Unless it is named, it is never a new ./surfcast.duckdb, which would hide the demo archive
    from `surfcast grade`.
    """
    if path := named_archive(db):
        archive.create_if_missing(path)
    else:
        here = [path for path in (DEFAULT_ARCHIVE, DEMO_ARCHIVE) if path.exists()]
        path = here[0] if here else CYCLONE_ARCHIVE
        archive.create_if_missing(path, block_bytes=_SMALL_BLOCK_BYTES)
    # Opening it refuses a file that is no archive, before any record is left beside that file.
    with suppress(ArchiveBusyError), archive.reading(path, wait_seconds=0):
        pass
    return path


def _record(
    environment: CycloneEnvironment, scored: ScoredResponses, grade_id: str, db: PathLike | None
) -> Path | None:
    """Record a grade and return its archive. If the disk refuses, warn and return None."""
    try:
        path = archive_for_desk(db)
        with private_folder() as folder:
            record = folder / grade_id
            record.mkdir()
            environment.write_record(scored, record)
            record_grade(path, record)
    except OSError as error:
        logger.warning(
            "The grade could not be recorded: %s. Name another archive with --db.", error
        )
        return None
    if not (pending_folder(path) / grade_id).exists():
        logger.info("Recorded in %s.", path)
    return path


def grade_cyclone(
    responses: PathLike | Iterable[tuple[str, str | None]],
    environment: CycloneEnvironment | None = None,
    *,
    count_missing: bool = True,
    record: bool = True,
    db: PathLike | None = None,
) -> CycloneGrade:
    """Grade a JSONL file of responses, or pairs of sample id and response.

    With `count_missing`, each of the environment's samples that has no response is scored as
    an empty reply.
    The record goes to the named archive, else to ./surfcast.duckdb or the demo archive if either
    is here, else to ./surfcast-cyclone.duckdb. If that is busy, the record waits beside it.
    """
    environment = environment or CycloneEnvironment()
    if isinstance(responses, str) or not isinstance(responses, Iterable):
        responses = _read_responses(Path(responses).expanduser(), environment)
    pairs = list(responses)
    if count_missing:
        listed = {environment.sample(sample_id).sample_id for sample_id, _ in pairs}
        for sample in environment.samples:
            if sample.sample_id not in listed:
                pairs.append((sample.sample_id, None))
    if not pairs:
        raise InputError("There are no responses to grade. Give at least one.")
    grade_id = new_grade_id()
    scored = environment.score_as_grade(pairs, grade_id)
    # The means of the whole grade are the row that has no task type.
    means = {row["task_type"]: row for row in scored.means}
    overall = means[None]
    by_type = {
        task_type: {name: means[task_type][name] for name in ("reward", *environment.weights)}
        for task_type in ALL_TASK_TYPES
        if task_type in means
    }
    answered = {sample_id for sample_id, response in pairs if response is not None}
    return CycloneGrade(
        grade_id=grade_id,
        reward=overall["reward"],
        samples=overall["samples"],
        missing=overall["samples"] - len(answered),
        by_function={name: overall[name] for name in environment.weights},
        by_type=by_type,
        scores=scored.scores,
        recorded_in=_record(environment, scored, grade_id, db) if record else None,
        rules=environment.rules,
        rules_digest=environment.rules_digest,
    )
