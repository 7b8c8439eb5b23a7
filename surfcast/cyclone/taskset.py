"""The forecast desk for `verifiers.v1`. Importing this needs the verifiers package."""

# mypy: disable-error-code="import-not-found, misc, untyped-decorator"

import asyncio
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import verifiers.v1 as vf
from cachetools import LRUCache, cached
from pydantic import BaseModel

from surfcast.adapters.verifiers_relay import RelayedModel, RelayHarness, require_no_fault
from surfcast.cyclone import DEFAULT_N_PER_TYPE, DEFAULT_SEED
from surfcast.cyclone.environment import CycloneEnvironment, rules_for_training
from surfcast.rollout.defaults import DEFAULT_RETRIES
from surfcast.rollout.failures import ModelError, blame
from surfcast.rollout.loop import in_daemon_thread

_building = threading.Lock()


class DeskSettings(BaseModel):
    """What draws the samples and scores a reply. Both the configuration and each task hold it."""

    # All of the difficulty's, if empty.
    task_types: list[str] = []
    n_per_type: int = DEFAULT_N_PER_TYPE
    seed: int = DEFAULT_SEED
    best_track: Path | None = None
    official: Path | None = None
    difficulty: str | None = None
    split: str = "train"
    # By default the desk's newest, or with `published` the published ones.
    rules: str | None = None
    published: bool = False
    retries: int = DEFAULT_RETRIES


@cached(LRUCache(8), key=lambda **arguments: repr(arguments))
def _cached_environment(**arguments: Any) -> CycloneEnvironment:
    return CycloneEnvironment(**arguments)


def _environment(settings: DeskSettings) -> CycloneEnvironment:
    arguments = settings.model_dump(include=DeskSettings.model_fields.keys() - {"retries"})
    arguments["task_types"] = settings.task_types or None
    arguments["rules"] = rules_for_training(settings.rules, arguments.pop("published"))
    with _building:
        return _cached_environment(**arguments)


class CycloneConfig(vf.TasksetConfig, DeskSettings):
    """The options of `vf-eval` that begin with --env.taskset."""


class CycloneData(vf.TaskData, DeskSettings):
    """This goes into traces, so it holds no truth: a worker draws the samples again to score."""

    sample_id: str


class CycloneTask(vf.Task[CycloneData]):
    @property
    def key(self) -> str:
        return str(self.data.sample_id)

    @vf.reward
    async def reward(self, trace: vf.Trace) -> float:
        """The weighted reward. Its functions are recorded beside it as metrics."""
        require_no_fault(trace)
        score = await asyncio.to_thread(
            lambda: _environment(self.data).score(self.data.sample_id, trace.last_reply)
        )
        trace.record_metrics(score.functions)
        return score.reward


class CycloneTaskset(vf.Taskset[CycloneTask, CycloneConfig]):
    def load(self) -> Iterator[CycloneTask]:
        desk = _environment(self.config)
        options = self.config.model_dump(include=DeskSettings.model_fields.keys() - {"rules"})
        for place, sample in enumerate(desk.samples):
            data = CycloneData(
                idx=place,
                name=sample.sample_id,
                sample_id=sample.sample_id,
                system_prompt=sample.system_prompt,
                prompt=sample.user_prompt,
                rules=desk.rules,
                **options,
            )
            yield CycloneTask(data, self.config.task)


class SingleTurnHarness(RelayHarness):
    """One model call and no tools, for the desk. Otherwise verifiers would hand it a shell."""

    async def converse(self, model: RelayedModel, trace: vf.Trace, data: CycloneData) -> None:
        system_prompt, prompt = self.resolve_prompt(data)
        messages = [
            {"role": "system", "content": system_prompt},
            {"role": "user", "content": prompt},
        ]
        try:
            await asyncio.wrap_future(in_daemon_thread(partial(model.complete, messages, ())))
        except ModelError as error:
            raise blame(error, None, 0, model.sampling, model.option_names) from None
