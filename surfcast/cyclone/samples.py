"""Making samples: Python draws scenarios until SQL has a truth for each."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from surfcast.archive import Connection
from surfcast.cyclone.hard_scenarios import HARD_DRAWERS
from surfcast.cyclone.prompts import SYSTEM_PROMPT
from surfcast.cyclone.rows import Row, insert, prepare_inserts, rows_of
from surfcast.cyclone.scenarios import DRAWERS, Draw, NoSuchStormError, Rules
from surfcast.cyclone.storms import Storms
from surfcast.errors import InputError

_MAX_ATTEMPTS = 64
# An onset takes 700 rows to find.
_SCENARIOS_AT_A_TIME = 4096
_DRAWERS = {**DRAWERS, **HARD_DRAWERS}


@dataclass(frozen=True)
class Sample:
    """One task. Show a model only its prompt: `answer` is the truth, as JSON."""

    sample_id: str
    task_type: str
    system_prompt: str
    user_prompt: str
    answer: str

    def as_row(self) -> dict[str, Any]:
        return {
            "prompt": [
                {"role": "system", "content": self.system_prompt},
                {"role": "user", "content": self.user_prompt},
            ],
            "answer": self.answer,
            "info": {"task_type": self.task_type, "sample_id": self.sample_id},
        }


@dataclass(frozen=True)
class Drawn:
    """A sample, with its rows of cyclone.scenarios and cyclone.samples."""

    sample: Sample
    scenario: Row
    truth: Row


def _read_rules(connection: Connection) -> Rules:
    labels: dict[str, list[str]] = {}
    for row in rows_of(connection, "from cyclone.labels"):
        labels.setdefault(row["task_type"], []).append(row["label"])
    classes = rows_of(connection, "from cyclone.categories order by from_kt")
    constants = rows_of(connection, "from cyclone.constants, cyclone.hard_constants")[0]
    return Rules(constants, [row["from_kt"] for row in classes], labels)


def _truths(connection: Connection, scenarios: list[Row]) -> list[Row]:
    truths = []
    for start in range(0, len(scenarios), _SCENARIOS_AT_A_TIME):
        insert(connection, "scenarios", scenarios[start : start + _SCENARIOS_AT_A_TIME])
        truths += rows_of(connection, "from cyclone.truths")
        connection.execute("truncate cyclone.scenarios")
    return truths


def _sample(scenario: Mapping[str, Any], truth: Mapping[str, Any]) -> Sample:
    keys = ("unit", "givens", "intermediates", "tolerance", "plausible_range")
    answer = {"value": truth["true_label"] or truth["true_number"], **{k: truth[k] for k in keys}}
    return Sample(
        scenario["sample_id"],
        scenario["task_type"],
        scenario["system_prompt"],
        scenario["user_prompt"],
        json.dumps(answer),
    )


def _too_few_storms(task_type: str) -> InputError:
    return InputError(
        f"The best tracks hold no storm that suits {task_type} (wind radii begin in 2004). "
        "Name a file with more storms, or leave that task type out."
    )


def make_samples(
    connection: Connection, storms: Storms, task_types: Sequence[str], n_per_type: int, seed: int
) -> dict[str, Drawn]:
    """By sample id. The task types take turns, so a smaller set is the start of a larger one."""
    rules = _read_rules(connection)
    prepare_inserts(connection, "scenarios")
    blank = {row["column_name"]: None for row in rows_of(connection, "describe cyclone.scenarios")}
    slots = {
        f"{task_type}-{seed}-{index:04d}{suffix}": (task_type, index)
        for index in range(n_per_type)
        for task_type in task_types
        for suffix in [storms.hard_id_suffix if task_type in HARD_DRAWERS else storms.id_suffix]
    }
    scenarios: dict[str, Row] = {}
    truths: dict[str, Row] = {}
    attempt = 0
    while waiting := [sample_id for sample_id in slots if sample_id not in truths]:
        if attempt == _MAX_ATTEMPTS:
            raise _too_few_storms(slots[waiting[0]][0])
        for sample_id in waiting:
            task_type, index = slots[sample_id]
            try:
                drawn = _DRAWERS[task_type](Draw(rules, storms, seed, task_type, index, attempt))
            except NoSuchStormError:
                raise _too_few_storms(task_type) from None
            shared = {"sample_id": sample_id, "task_type": task_type}
            scenarios[sample_id] = {**blank, **shared, "system_prompt": SYSTEM_PROMPT, **drawn}
        for truth in _truths(connection, [scenarios[sample_id] for sample_id in waiting]):
            truths[truth["sample_id"]] = truth
        attempt += 1
    return {
        it: Drawn(_sample(scenarios[it], truths[it]), scenarios[it], truths[it]) for it in slots
    }
