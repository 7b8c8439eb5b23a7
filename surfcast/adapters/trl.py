"""The environments for TRL's `GRPOTrainer`. `trainer_arguments` needs the trl extra.

TRL keeps the conversation and calls tools itself, one at a time. So SurfCast's agent loop is run a
step at a time: it waits for a reply, and each call that TRL makes is given to it as one.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import inspect
import json
import logging
import types
from collections.abc import Callable, Coroutine, Generator, Mapping, Sequence
from typing import Any

from surfcast.episode import Episode, Tool
from surfcast.episode.events import End
from surfcast.episode.prompting import stating_call_limit
from surfcast.errors import InputError, SurfCastError
from surfcast.names import require_model_and_run
from surfcast.rollout.chat import CompletionsChat, NoMoreRepliesError
from surfcast.rollout.defaults import MAX_TURNS
from surfcast.rollout.loop import AgentLoop, play
from surfcast.rollout.models import Call, Completion, Function, Json, Reply

_DRIVER = "trl"

logger = logging.getLogger("surfcast")


class _Written:
    """A model whose reply TRL has already sampled."""

    endpoint: str | None = None
    secret: str | None = None

    def __init__(self, name: str, reply: Reply | None = None) -> None:
        self.name = name
        self.reply = reply

    def complete(self, messages: Sequence[Json], tools: Sequence[Json]) -> Completion:
        if self.reply is None:
            raise NoMoreRepliesError
        return Completion(self.reply)


@types.coroutine
def _hand_over(told: str) -> Generator[str, Reply | None, Reply | None]:
    """Pause the loop. Its `send` returns this text, and the next `send` brings the reply."""
    return (yield told)


class _SteppedChat(CompletionsChat):
    """Before each reply it hands the last message to whoever steps the loop, and waits."""

    def __init__(self, model_name: str, episode: Episode) -> None:
        self._written = _Written(model_name)
        super().__init__(self._written, episode, None)

    async def ask(self) -> Completion:
        self._written.reply = await _hand_over(self._messages[-1]["content"])
        return await super().ask()


class _Rollout:
    """One episode after another. TRL takes each public method that a subclass adds for a tool."""

    def __init__(self, start: Callable[[str], Episode], model_name: str, max_turns: int) -> None:
        self._start = start
        self._model_name = model_name
        self._max_turns = max_turns
        self._episode: Episode | None = None
        self._loop: Coroutine[Any, Any, End] | None = None

    def reset(self, task: str, **_other_columns: Any) -> str:
        """Begin an episode. TRL adds what this returns to the row's prompt."""
        if self._episode:
            self._episode.close("interrupted")
        self._episode = episode = self._start(task)
        chat = _SteppedChat(self._model_name, episode)
        loop = AgentLoop(episode, chat, self._max_turns, stating_limit=stating_call_limit)
        self._loop = loop.run(episode.prompt, _DRIVER)
        return self._step(None)

    def _step(self, reply: Reply | None) -> str:
        """Let the loop go on until it wants another reply, and return what the model is told."""
        assert self._episode
        loop, self._loop = self._loop, None
        if loop:
            try:
                told: str = loop.send(reply)
            except StopIteration as stop:
                if stop.value.reason == "submitted":
                    return str(stop.value.outcome.summary())
            else:
                self._loop = loop
                return told
        return "The episode has ended."

    def _call(self, name: str, arguments: Mapping[str, Any]) -> str:
        call = Call(function=Function(name=name, arguments=json.dumps(arguments)))
        return self._step(Reply(tool_calls=[call]))

    def get_reward(self) -> float | None:
        """After a fault of SurfCast's this is None, and TRL leaves the rollout out of its group."""
        assert self._episode
        self._step(None)
        self._episode.close()
        outcome = self._episode.end.earned if self._episode.end else None
        return outcome.reward if outcome else None


def _method(tool: Tool) -> Callable[..., str]:
    """A tool as a method, with the signature and docstring from which transformers describes it."""

    def method(self: _Rollout, /, **arguments: Any) -> str:
        return self._call(tool.name, arguments)

    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)]
    lines = []
    for name, field in tool.arguments.model_fields.items():
        annotation: Any = field.annotation
        line = f"    {name}: {field.description}"
        if nested := tool.parameters["properties"][name].get("items", {}).get("properties"):
            # transformers cannot describe a list of objects by its type.
            annotation = list[dict]  # type: ignore[type-arg]
            line += f" Each has {', '.join(nested)}."
        default = inspect.Parameter.empty if field.is_required() else field.default
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, kind, default=default, annotation=annotation))
        lines.append(line)
    method.__name__ = tool.name
    method.__doc__ = "\n".join([tool.description, *(["", "Args:", *lines] if lines else [])])
    method.__annotations__ = {each.name: each.annotation for each in parameters[1:]}
    vars(method)["__signature__"] = inspect.Signature(parameters)
    return method


def environment_factory(
    environment: Any, model: str, run: str | None = None, max_turns: int = MAX_TURNS
) -> Callable[[], Any]:
    """What makes TRL's environments, each of which plays episodes of a `SurfEnvironment`."""
    surf = type("Surf", (_Rollout,), {tool.name: _method(tool) for tool in environment.tools})

    def start(task: str) -> Episode:
        episode: Episode = environment.start(task, model=model, run=run, driver=_DRIVER)
        return episode

    return lambda: surf(start, model, max_turns)


def reward_function(
    environment: Any, model: str, run: str | None = None
) -> Callable[..., list[float | None]]:
    """TRL's reward function for an environment in which an episode is one reply, as the desk's."""

    def reward_of(task: str, completion: Sequence[Json]) -> float | None:
        written = _Written(model, Reply(content=completion[-1].get("content")))
        try:
            with environment.start(task, model=model, run=run) as episode:
                outcome = play(episode, written, 1, _DRIVER).outcome
        except InputError:
            raise
        except SurfCastError as error:
            logger.warning("%s has no reward: %s", task, error)
            return None
        return outcome.reward if outcome else None

    def desk(completions: Sequence[Any], task: Sequence[str], **_: Any) -> list[float | None]:
        return list(map(reward_of, task, completions))

    return desk


def _prompt_of(environment: Any, task: str) -> list[dict[str, str]]:
    if not environment.is_single_reply:
        # A world is built only when its episode begins, and `reset` then gives the prompt.
        return [{"role": "user", "content": ""}]
    episode = environment.start(task, model=_DRIVER)
    episode.close(None)
    return [
        {"role": "system", "content": episode.system_prompt},
        {"role": "user", "content": episode.prompt},
    ]


def trainer_arguments(
    environment: Any,
    *,
    model: str,
    run: str | None = None,
    tasks: Sequence[str] = (),
    max_turns: int = MAX_TURNS,
) -> dict[str, Any]:
    """The arguments that make a `GRPOTrainer` train on a `SurfEnvironment` or a `DeskEnvironment`.

    It trains on `tasks`, or else on the train split. Episodes are recorded under `model` and `run`.
    `max_turns` counts tool calls, since TRL does not say which of them came in one reply.
    """
    try:
        from datasets import Dataset
    except ImportError as error:
        raise InputError('Training with TRL needs its extra: pip install -e ".[trl]".') from error
    require_model_and_run(model, run)
    names = list(tasks) or environment.tasks("train")
    rows = [{"prompt": _prompt_of(environment, task), "task": task} for task in names]
    arguments = {"train_dataset": Dataset.from_list(rows)}
    if environment.is_single_reply:
        return arguments | {"reward_funcs": reward_function(environment, model, run)}
    factory = environment_factory(environment, model, run, max_turns)
    return arguments | {"environment_factory": factory}
