"""The forecast desk for `verifiers.v1`. Importing this needs the verifiers package."""

# mypy: disable-error-code="import-not-found, misc, untyped-decorator"

import asyncio
import threading
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import httpx
import verifiers.v1 as vf

from surfcast.cyclone import DEFAULT_N_PER_TYPE, DEFAULT_SEED
from surfcast.cyclone.environment import CycloneEnvironment

_cached_environment = lru_cache(maxsize=8)(CycloneEnvironment)
_building = threading.Lock()


def _environment(options: "CycloneData | CycloneConfig") -> CycloneEnvironment:
    with _building:
        return _cached_environment(
            tuple(options.task_types) or None,
            options.n_per_type,
            options.seed,
            options.best_track,
            difficulty=options.difficulty,
            rules=options.rules,
        )


class CycloneConfig(vf.TasksetConfig):
    # All of the difficulty's, if empty.
    task_types: list[str] = []  # noqa: RUF012
    n_per_type: int = DEFAULT_N_PER_TYPE
    seed: int = DEFAULT_SEED
    best_track: Path | None = None
    difficulty: str | None = None
    rules: str | None = None


class CycloneData(vf.TaskData):
    """This goes into traces, so it holds no truth: a worker draws the samples again to score."""

    sample_id: str
    task_types: list[str]
    n_per_type: int
    seed: int
    best_track: Path | None = None
    difficulty: str | None = None
    rules: str | None = None


class CycloneTask(vf.Task[CycloneData]):
    @property
    def key(self) -> str:
        return str(self.data.sample_id)

    @vf.reward
    async def reward(self, trace: vf.Trace) -> float:
        """The weighted reward. Its five functions are recorded beside it as metrics."""
        score = await asyncio.to_thread(
            lambda: _environment(self.data).score(self.data.sample_id, trace.last_reply)
        )
        trace.record_metrics(score.functions)
        return score.reward


class CycloneTaskset(vf.Taskset[CycloneTask, CycloneConfig]):
    def load(self) -> Iterator[CycloneTask]:
        options = self.config.model_dump(
            include={"task_types", "n_per_type", "seed", "best_track", "difficulty", "rules"}
        )
        for place, sample in enumerate(_environment(self.config).samples):
            data = CycloneData(
                idx=place,
                name=sample.sample_id,
                sample_id=sample.sample_id,
                system_prompt=sample.system_prompt,
                prompt=sample.user_prompt,
                **options,
            )
            yield CycloneTask(data, self.config.task)


class SingleTurnHarness(vf.Harness[vf.HarnessConfig]):
    """One model call and no tools. Without it, verifiers would hand the model a shell."""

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
        data: vf.TaskData,
        **_: Any,
    ) -> vf.ProgramResult:
        system_prompt, prompt = self.resolve_prompt(data)
        messages = [
            {"role": "system", "content": system_prompt},
            {"role": "user", "content": prompt},
        ]
        # The endpoint is verifiers' own relay, which keeps the trace and the time limits.
        async with httpx.AsyncClient(timeout=None, trust_env=False) as client:
            response = await client.post(
                f"{endpoint.rstrip('/')}/chat/completions",
                headers={"Authorization": f"Bearer {secret}"},
                json={"model": ctx.model, "messages": messages},
            )
        fault = response.text if response.is_error else ""
        return vf.ProgramResult(exit_code=int(response.is_error), stdout="", stderr=fault)
