"""The surf environment for `verifiers.v1`. Importing this needs the verifiers extra."""

# mypy: disable-error-code="import-not-found, misc, untyped-decorator"

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import verifiers.v1 as vf

from surfcast.adapters.shared import AsyncEpisode, start_episode
from surfcast.api.locate import archive_to_use
from surfcast.episode import TOOLS, Outcome, prompts
from surfcast.episode.chat import Conversation, Reply
from surfcast.episode.outcome import NOT_SUBMITTED
from surfcast.errors import InputError

_OUTCOME = "surfcast"


class SurfConfig(vf.TasksetConfig):
    split: str = "train"
    # In place of a whole split.
    tasks: list[str] = []  # noqa: RUF012
    db: Path | None = None
    # This many of the split's mixed tasks, in place of its published ones.
    mixed: int = 0
    rules: str | None = None


class SurfData(vf.TaskData):
    """This goes into traces. It has the task's name and prompt, and nothing of its draw."""

    db: str
    rules: str | None = None


class SurfTask(vf.Task[SurfData]):
    @property
    def key(self) -> str:
        return str(self.data.name)

    @vf.reward
    async def reward(self, trace: vf.Trace) -> float:
        """The reward that `submit` gave. Its parts are recorded beside it as metrics."""
        if _OUTCOME not in trace.info:
            raise InputError("Only SurfCast's own harness can play its tasks: do not name another.")
        outcome = Outcome(**trace.info[_OUTCOME])
        parts = {"software": outcome.software, "forecast_skill": outcome.forecast_skill}
        trace.record_metrics(parts | {f"{it}_skill": n for it, n in outcome.channels.items()})
        return outcome.reward


class SurfTaskset(vf.Taskset[SurfTask, SurfConfig]):
    def load(self) -> Iterator[SurfTask]:
        config = self.config
        db, rules = archive_to_use(config.db).absolute(), config.rules
        chosen = prompts(config.tasks, split=config.split, db=db, rules=rules, mixed=config.mixed)
        for name, prompt in chosen.items():
            data = SurfData(id=name, name=name, prompt=prompt, db=str(db), rules=rules)
            yield SurfTask(data, config.task)


class SurfHarness(vf.Harness[vf.HarnessConfig]):
    """Gives the model an episode's tools, and nothing in verifiers' own runtime."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: vf.Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: SurfData,
        **_: Any,
    ) -> vf.ProgramResult:
        trace.info[_OUTCOME] = NOT_SUBMITTED.to_dict()
        system_prompt, prompt = self.resolve_text_prompt(data)
        # The endpoint is verifiers' own relay, which keeps the trace and the time limits.
        headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}
        relay = httpx.AsyncClient(base_url=endpoint, headers=headers, timeout=None, trust_env=False)
        episode = AsyncEpisode(partial(start_episode, data.db, data.name, ctx.model, data.rules))
        try:
            await episode.ready()
            conversation = Conversation(prompt, system_prompt)
            fault = await self._play(episode, conversation, relay, ctx.model, trace)
        finally:
            await episode.close()
            await relay.aclose()
        return vf.ProgramResult(exit_code=int(bool(fault)), stdout="", stderr=fault)

    async def _play(
        self,
        episode: AsyncEpisode,
        conversation: Conversation,
        relay: httpx.AsyncClient,
        model: str,
        trace: vf.Trace,
    ) -> str:
        """Returns what the relay said, if it refused a turn, as it does at the turn limit."""
        tools = [tool.as_function() for tool in TOOLS]
        while not conversation.has_stalled:
            request = {"model": model, "messages": conversation.messages, "tools": tools}
            response = await relay.post("chat/completions", content=json.dumps(request))
            if response.is_error:
                return f"HTTP {response.status_code} {response.text}"
            reply = Reply.model_validate(response.json()["choices"][0]["message"])
            for call in conversation.add_reply(reply):
                result = await episode.call(call.function.name, call.function.arguments)
                conversation.add_result(call, result.text)
                if result.outcome:
                    trace.info[_OUTCOME] = result.outcome.to_dict()
                    return ""
        return ""
