"""The surf environment for `verifiers.v1`. Importing this needs the verifiers extra."""

# mypy: disable-error-code="import-not-found, misc, untyped-decorator"

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import Any

import verifiers.v1 as vf
from pydantic import BaseModel

from surfcast.adapters.background import start_in_background
from surfcast.adapters.logged_settings import LoggedSettings, task_prompts
from surfcast.adapters.verifiers_relay import RelayedModel, RelayHarness, require_no_fault
from surfcast.episode import Outcome
from surfcast.episode.events import End
from surfcast.errors import InputError
from surfcast.rollout.defaults import DEFAULT_RETRIES, MAX_TURNS
from surfcast.rollout.failures import ModelError
from surfcast.rollout.loop import in_daemon_thread, play

# Where in a trace's info the harness leaves the outcome.
_OUTCOME = "surfcast"


class _Playing(BaseModel):
    """How episodes are played and recorded. Both the configuration and each task hold it."""

    # By default the model is recorded under the name that verifiers calls it by.
    model_name: str | None = None
    run: str | None = None
    retries: int = DEFAULT_RETRIES


class SurfConfig(vf.TasksetConfig, LoggedSettings, _Playing):
    """The options of `vf-eval` that begin with --env.taskset."""

    split: str = "train"
    # In place of a whole split.
    tasks: list[str] = []


class SurfData(vf.TaskData, _Playing):
    """This goes into traces. It has the task's name and prompt, and nothing of its draw."""

    # The fields of `LoggedSettings`.
    settings: dict[str, Any]


class SurfTask(vf.Task[SurfData]):
    @property
    def key(self) -> str:
        return str(self.data.name)

    @vf.reward
    async def reward(self, trace: vf.Trace) -> float:
        """The reward that `submit` gave. Its parts are recorded beside it as metrics."""
        if _OUTCOME not in trace.info:
            require_no_fault(trace)
            raise InputError(
                "Only SurfCast's own harness can play its tasks. Leave out the option that names "
                "another."
            )
        outcome = Outcome(**trace.info[_OUTCOME])
        metrics = {"software": outcome.software, "forecast_skill": outcome.forecast_skill}
        for channel, skill in outcome.channels.items():
            metrics[f"{channel}_skill"] = skill
        trace.record_metrics(metrics)
        return outcome.reward


class SurfTaskset(vf.Taskset[SurfTask, SurfConfig]):
    def load(self) -> Iterator[SurfTask]:
        config = self.config
        settings = config.for_workers()
        playing = config.model_dump(include=set(_Playing.model_fields))
        for name, prompt in task_prompts(settings, config.tasks, config.split, None).items():
            data = SurfData(id=name, name=name, prompt=prompt, settings=settings, **playing)
            yield SurfTask(data, config.task)


class SurfHarness(RelayHarness):
    """Gives the model an episode's tools."""

    async def converse(self, model: RelayedModel, trace: vf.Trace, data: SurfData) -> None:
        system_prompt, prompt = self.resolve_text_prompt(data)
        model_name = data.model_name or model.name
        episode = start_in_background(
            data.settings, data.name, model=model_name, run=data.run, driver="verifiers"
        )
        try:
            playing = partial(
                play,
                await episode.ready(),
                model,
                max_turns=trace.agent.config.max_turns or MAX_TURNS,
                driver="verifiers",
                prompt=prompt,
                system_prompt=system_prompt,
            )
            played = await asyncio.wrap_future(in_daemon_thread(playing))
            if played.reason == "turn_limit":
                trace.stop("max_turns")
        except ModelError:
            # The relay refuses a turn once the model has used up a budget of verifiers' own. It
            # only refuses for max_turns if it has counted failed replies that were asked again.
            if trace.stop_condition in (None, "max_turns"):
                raise
            await episode.note(End(reason="unsubmitted", error=trace.stop_condition))
        finally:
            # The trace takes its reward from the record, so that the two never disagree.
            end = await episode.close("interrupted")
            if end and end.earned:
                trace.info[_OUTCOME] = end.earned.to_dict()
