"""The surf environment as an Inspect task. Importing this needs the inspect extra."""

# mypy: disable-error-code="import-not-found, untyped-decorator"

import asyncio
import json
import time
from datetime import UTC, datetime
from functools import partial
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageUser, execute_tools
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolDef, ToolError, ToolParams
from inspect_ai.util import LimitExceededError

from surfcast.adapters.shared import AsyncEpisode, Setup
from surfcast.api.locate import archive_to_use
from surfcast.contract import GuidanceKind, format_time
from surfcast.episode import Outcome, Tool
from surfcast.episode.chat import (
    MAX_IDLE_TURNS,
    MAX_TURNS,
    REMINDER,
    stating_turn_limit,
    turn_warning,
)
from surfcast.episode.events import End, Exchange, Reason, Start, Turn
from surfcast.episode.outcome import NOT_SUBMITTED
from surfcast.rollout.models import (
    DEFAULT_RETRIES,
    ContextLimitError,
    ModelError,
    backoff_seconds,
    is_context_limit,
)

_OUTCOME = "surfcast:outcome"
_SAMPLING = {
    *("temperature", "top_p", "top_k", "max_tokens", "seed", "frequency_penalty"),
    *("presence_penalty", "reasoning_effort", "reasoning_tokens"),
}

_episodes: dict[str, AsyncEpisode] = {}


def _tool(spec: Tool, episode: AsyncEpisode, state: TaskState) -> Any:
    async def execute(**kwargs: Any) -> str:
        result = await episode.call(spec.name, kwargs)
        if result.outcome:
            state.store.set(_OUTCOME, result.outcome.to_dict())
            state.completed = True
        if result.is_error:
            raise ToolError(result.text)
        return result.text

    parameters = ToolParams.model_validate(spec.parameters)
    # The episode has already shortened the output.
    return ToolDef(execute, spec.name, spec.description, parameters, max_output=0).as_tool()


@solver
def open_episode(
    db: str,
    rules: str | None = None,
    model_name: str | None = None,
    run: str | None = None,
    settings: dict[str, Any] | None = None,
) -> Solver:
    """Start the sample's episode, and offer its tools to whichever solver follows."""
    setup = Setup(db=db, rules=rules, **settings or {})

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        named = {"model": model_name or str(state.model), "run": run, "rollout": state.epoch}
        start = partial(setup.start, str(state.sample_id), driver="inspect", **named)
        episode = _episodes[state.uuid] = AsyncEpisode(start)
        state.tools = [_tool(spec, episode, state) for spec in (await episode.ready()).tools]
        return state

    return solve


async def _close_episode(state: TaskState) -> None:
    if episode := _episodes.pop(state.uuid, None):
        # Inspect scores a sample that met a limit of its own, and not one that was cut short.
        await episode.close("unsubmitted" if state.scores else "interrupted")


async def _ask_model(state: TaskState, generate: Generate, retries: int) -> None:
    """Inspect retries what fails as HTTP. A failure inside a reply is an unknown stop reason."""
    for failures in range(retries + 1):
        await asyncio.sleep(backoff_seconds(failures) if failures else 0)
        try:
            await generate(state, tool_calls="none")
        except Exception as error:
            # The error's own text may quote the whole request.
            cause = str(getattr(error, "provider_message", None) or error.__cause__ or error)
            if is_context_limit(cause):
                raise ContextLimitError(cause[:300]) from None
            raise
        if state.output.stop_reason == "model_length":
            raise ContextLimitError(state.output.completion[:300])
        if state.output.stop_reason != "unknown" or state.output.message.tool_calls:
            return
        state.messages.pop()
    raise ModelError(f"{state.model} gave no whole reply, after {retries} retries.")


def _turn(state: TaskState, number: int, seconds: float) -> Turn:
    output, usage = state.output, {}
    if counts := output.usage:
        cached = (counts.input_tokens_cache_read or 0) + (counts.input_tokens_cache_write or 0)
        usage = {"prompt_tokens": counts.input_tokens + cached}
        usage["completion_tokens"] = counts.output_tokens
    return Turn(
        number=number,
        text=output.message.text,
        reasoning="".join(getattr(it, "reasoning", "") for it in output.message.content),
        calls=[],
        usage=usage,
        seconds=round(seconds, 3),
        finish_reason={"max_tokens": "length"}.get(output.stop_reason, output.stop_reason),
    )


def _start(state: TaskState, max_turns: int) -> Start:
    """Inspect gives a solver the settings of a request only once it has been made."""
    configs = [it.config for it in transcript().events if it.event == "model"]
    return Start(
        task=str(state.sample_id),
        model=str(state.model),
        started_at=format_time(datetime.now(UTC)),
        max_turns=max_turns,
        prompt="",
        sampling=configs[-1].model_dump(include=_SAMPLING, exclude_none=True) if configs else {},
        driver="inspect",
    )


async def _answer_calls(state: TaskState, episode: AsyncEpisode) -> None:
    calls = {it.id: it for it in state.output.message.tool_calls}
    answers, _ = await execute_tools(state.messages, state.tools)
    state.messages.extend(answers)
    for answer in answers:
        # Inspect refused these itself, so the episode never saw them.
        if answer.role == "tool" and answer.error and answer.error.type == "parsing":
            call = calls[answer.tool_call_id]
            arguments, text = json.dumps(call.arguments), answer.error.message
            await episode.note(Exchange(name=call.function, arguments=arguments, text=text))


async def _play(
    state: TaskState, generate: Generate, episode: AsyncEpisode, max_turns: int, retries: int
) -> Reason:
    idle_turns = 0
    for number in range(1, max_turns + 1):
        began = time.monotonic()
        try:
            await _ask_model(state, generate, retries)
        finally:
            if number == 1:
                await episode.note(_start(state, max_turns))
        await episode.note(_turn(state, number, time.monotonic() - began))
        idle_turns = 0 if state.output.message.tool_calls else idle_turns + 1
        if idle_turns == MAX_IDLE_TURNS:
            return "stalled"
        if idle_turns:
            state.messages.append(ChatMessageUser(content=REMINDER))
        else:
            await _answer_calls(state, episode)
        if state.completed:
            return "unsubmitted"
        if warning := turn_warning(max_turns - number):
            # Of a call that failed, the model is sent the error alone.
            if error := getattr(last := state.messages[-1], "error", None):
                error.message += f"\n\n{warning}"
            else:
                last.text += f"\n\n{warning}"
    return "turn_limit"


@solver
def work_until_submitted(max_turns: int = MAX_TURNS, retries: int = DEFAULT_RETRIES) -> Solver:
    """The same loop as `surfcast rollout`."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        episode = _episodes[state.uuid]
        state.user_prompt.text = stating_turn_limit(state.user_prompt.text, max_turns)
        try:
            end = End(reason=await _play(state, generate, episode, max_turns, retries))
        except ContextLimitError as error:
            end = End(reason="context_limit", error=str(error))
        except LimitExceededError:
            raise
        except Exception as error:
            cause = getattr(error, "provider_message", None) or error.__cause__ or error
            await episode.note(End(reason="error", error=str(cause)[:300]))
            raise
        # After a submission, the episode takes no note of this.
        await episode.note(end)
        return state

    return solve


@scorer(metrics=[mean(), stderr()])
def reward() -> Scorer:
    """The reward that `submit` gave, with its parts as metadata."""

    async def score(state: TaskState, target: Target) -> Score:
        outcome = Outcome(**state.store.get(_OUTCOME, NOT_SUBMITTED.to_dict()))
        return Score(
            value=outcome.reward, explanation=outcome.summary(), metadata=outcome.to_dict()
        )

    return score


@task
def surf(
    split: str = "train",
    tasks: str | list[str] | None = None,
    db: str | None = None,
    max_turns: int = MAX_TURNS,
    mixed: int = 0,
    rules: str | None = None,
    *,
    model_name: str | None = None,
    run: str | None = None,
    guidance: GuidanceKind | None = None,
    practice: int = 0,
    lean: bool = False,
    run_limits: dict[str, Any] | None = None,
    shell_limits: dict[str, Any] | None = None,
    retries: int = DEFAULT_RETRIES,
    level: str | None = None,
    world_key: str | None = None,
) -> Task:
    """A sample for each task of `split`, for `mixed` mixed tasks of it, or for each of `tasks`."""
    path = str(archive_to_use(db).absolute())
    settings: dict[str, Any] = {"guidance": guidance, "practice": practice, "lean": lean}
    settings |= {"run_limits": run_limits, "shell_limits": shell_limits}
    # Inspect's command line reads a name such as 2026 as a number.
    model_name, run, key = (it if it is None else str(it) for it in (model_name, run, world_key))
    settings |= {"level": level, "world_key": key}
    names = [tasks] if isinstance(tasks, str) else tasks or ()
    chosen = Setup(db=path, rules=rules, **settings).prompts(names, split, mixed, max_turns)
    return Task(
        dataset=[Sample(id=name, input=prompt) for name, prompt in chosen.items()],
        setup=open_episode(path, rules, model_name, run, settings),
        solver=work_until_submitted(max_turns, retries),
        cleanup=_close_episode,
        scorer=reward(),
    )
