"""The surf environment as an Inspect task. Importing this needs the inspect extra.

The tools run in SurfCast's sandbox, so the task needs none of Inspect's. Its `retries` takes the
place of Inspect's `--max-retries`. Inspect reports an unusual `finish_reason` as unknown, so such a
reply is taken for a failure of the endpoint. Under another solver, an episode's record has its
calls and reward, but no turns.
"""

# mypy: disable-error-code="import-not-found, untyped-decorator"

from collections.abc import Callable
from functools import wraps
from typing import Any

from inspect_ai import Task, task
from inspect_ai._util.registry import registry_add
from inspect_ai.dataset import Sample
from inspect_ai.log import transcript
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolDef, ToolError, ToolParams
from inspect_ai.util import registry_info

from surfcast.adapters.background import AsyncEpisode, start_in_background
from surfcast.adapters.inspect_chat import InspectChat
from surfcast.adapters.logged_settings import LoggedSettings, safe_to_log, task_prompts
from surfcast.episode import Outcome, Tool
from surfcast.episode.events import End
from surfcast.rollout.defaults import DEFAULT_RETRIES, MAX_TURNS
from surfcast.rollout.loop import AgentLoop

_OUTCOME = "surfcast:outcome"
# These limits of Inspect's depend on the host's load or on a person, and its others on the model.
_INTERRUPTING_LIMITS = ("time", "working", "operator")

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
    settings: dict[str, Any], model_name: str | None = None, run: str | None = None
) -> Solver:
    """Start the sample's episode, and offer its tools to whichever solver follows."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        episode = start_in_background(
            settings,
            str(state.sample_id),
            model=model_name or str(state.model),
            run=run,
            rollout=state.epoch,
            driver="inspect",
        )
        _episodes[state.uuid] = episode
        state.tools = [_tool(spec, episode, state) for spec in (await episode.ready()).tools]
        return state

    return solve


async def _close_episode(state: TaskState) -> None:
    if episode := _episodes.pop(state.uuid, None):
        # A sample that was scored has been closed by the scorer.
        await episode.close("interrupted")


@solver
def work_until_submitted(max_turns: int = MAX_TURNS, retries: int = DEFAULT_RETRIES) -> Solver:
    """Play the sample with the loop of `surfcast rollout`."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        episode = await _episodes[state.uuid].ready()
        chat = InspectChat(state, generate, episode, retries)
        await AgentLoop(episode, chat, max_turns).run(state.user_prompt.text, "inspect")
        return state

    return solve


@scorer(metrics=[mean(), stderr()])
def reward() -> Scorer:
    """The reward that `submit` gave, with its parts as metadata."""

    async def score(state: TaskState, target: Target) -> Score:
        limits = [event.type for event in transcript().events if event.event == "sample_limit"]
        is_interrupted = any(limit in _INTERRUPTING_LIMITS for limit in limits)
        end = End(reason="interrupted" if is_interrupted else "unsubmitted")
        if episode := _episodes.get(state.uuid):
            # The score is taken from the record, so that the two never disagree.
            recorded_end = await episode.close(end.reason)
            outcome = (recorded_end or end).earned
        elif _OUTCOME in state.store:
            # `inspect score` is going over a finished log.
            outcome = Outcome(**state.store.get(_OUTCOME))
        else:
            outcome = end.earned
        if outcome is None:
            return Score.unscored(
                explanation="The episode was cut short through no fault of the model's."
            )
        return Score(
            value=outcome.reward, explanation=outcome.summary(), metadata=outcome.to_dict()
        )

    return score


def _with_safe_log(registered: Callable[..., Task]) -> Callable[..., Task]:
    """Inspect logs a task's arguments. This takes the task's place, and hides secrets first."""

    @wraps(registered)
    def create(*arguments: Any, **settings: Any) -> Task:
        return registered(*arguments, **safe_to_log(settings))

    registry_add(create, registry_info(registered))
    return create


@_with_safe_log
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
    retries: int = DEFAULT_RETRIES,
    **settings: Any,
) -> Task:
    """A sample for each of `tasks`, or else for each task of `split`: by default its worlds.

    `settings` are the other fields of `LoggedSettings`, such as `level` and `run_limits`.
    """
    settings = LoggedSettings.checked(db=db, mixed=mixed, rules=rules, **settings).for_workers()
    # Inspect's command line reads a name such as 2026 as a number.
    if model_name is not None:
        model_name = str(model_name)
    if run is not None:
        run = str(run)
    names = [tasks] if isinstance(tasks, str) else tasks or ()
    prompts = task_prompts(settings, names, split, max_turns)
    return Task(
        dataset=[Sample(id=name, input=prompt) for name, prompt in prompts.items()],
        setup=open_episode(settings, model_name, run),
        solver=work_until_submitted(max_turns, retries),
        cleanup=_close_episode,
        scorer=reward(),
    )
