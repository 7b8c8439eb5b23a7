"""The surf environment as an Inspect task. Importing this needs the inspect extra."""

# mypy: disable-error-code="import-not-found, untyped-decorator"

from functools import partial
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolDef, ToolError, ToolParams

from surfcast.adapters.shared import AsyncEpisode, start_episode
from surfcast.api.locate import archive_to_use
from surfcast.episode import TOOLS, Outcome, Tool, prompts
from surfcast.episode.chat import MAX_IDLE_TURNS, MAX_TURNS, REMINDER
from surfcast.episode.outcome import NOT_SUBMITTED

_OUTCOME = "surfcast:outcome"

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
def open_episode(db: str, rules: str | None = None) -> Solver:
    """Start the sample's episode, and offer its tools to whichever solver follows."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        start = partial(start_episode, db, str(state.sample_id), str(state.model), rules)
        episode = _episodes[state.uuid] = AsyncEpisode(start)
        await episode.ready()
        state.tools = [_tool(spec, episode, state) for spec in TOOLS]
        return state

    return solve


async def _close_episode(state: TaskState) -> None:
    if episode := _episodes.pop(state.uuid, None):
        await episode.close()


@solver
def work_until_submitted(max_turns: int = MAX_TURNS) -> Solver:
    """The same loop as `surfcast rollout`."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        idle_turns = 0
        for _ in range(max_turns):
            state = await generate(state, tool_calls="single")
            idle_turns = 0 if state.messages[-1].role == "tool" else idle_turns + 1
            if state.completed or idle_turns == MAX_IDLE_TURNS:
                break
            if idle_turns:
                state.messages.append(ChatMessageUser(content=REMINDER))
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
) -> Task:
    """A sample for each task of `split`, for `mixed` mixed tasks of it, or for each of `tasks`."""
    path = archive_to_use(db).absolute()
    names = [tasks] if isinstance(tasks, str) else tasks or ()
    chosen = prompts(names, split=split, db=path, rules=rules, mixed=mixed)
    return Task(
        dataset=[Sample(id=name, input=prompt) for name, prompt in chosen.items()],
        setup=open_episode(str(path), rules),
        solver=work_until_submitted(max_turns),
        cleanup=_close_episode,
        scorer=reward(),
    )
