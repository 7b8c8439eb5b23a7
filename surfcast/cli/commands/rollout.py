import json
import logging
import os
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from surfcast.cli.options import db_option, guidance_option, json_option, rules_option, run_options
from surfcast.contract import GuidanceKind
from surfcast.errors import InputError
from surfcast.text import printable

if TYPE_CHECKING:
    from surfcast.rollout.models import Model
    from surfcast.rollout.trajectory import Event

logger = logging.getLogger("surfcast")

_DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"


def _model(
    name: str, base_url: str | None, key_variable: str | None, retries: int, sampling: str
) -> "Model":
    from surfcast.rollout import ChatModel, ScriptedAgent

    if not base_url:
        if name != ScriptedAgent.name:
            raise InputError("Give the model's --base-url, or use --model scripted.")
        return ScriptedAgent()
    # The name is not repeated, in case it is the key itself.
    if key_variable and key_variable not in os.environ:
        raise InputError("--api-key-env must be the name of a variable that is set.")
    try:
        extra = dict(json.loads(sampling).items())
    except (ValueError, AttributeError, RecursionError):
        raise InputError('--sampling must be a JSON object, such as {"top_p": 0.9}.') from None
    api_key = os.environ.get(key_variable or _DEFAULT_KEY_VARIABLE)
    return ChatModel(name, base_url, api_key=api_key, retries=retries, sampling=extra)


def _refuse_with_server(names: list[str]) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        name = option.name or ""
        if name in names and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise InputError(f"{option.opts[0]} is for a local episode: leave it or --server out.")


def _report(event: "Event") -> None:
    if event.event == "turn":
        called = ", ".join(call.name for call in event.calls)
        logger.info("Turn %d: %s", event.number, called or "no tool call")


@click.command("rollout")
@click.argument("task")
@click.option("--model", "name", required=True, help="Its name at the endpoint, or `scripted`.")
@click.option("--base-url", metavar="URL", help="An OpenAI-compatible endpoint, ending in /v1.")
@click.option(
    "--api-key-env",
    metavar="NAME",
    help=f"The variable that holds its key. [default: {_DEFAULT_KEY_VARIABLE}]",
)
@click.option("--sampling", default="{}", metavar="JSON", help="More fields for each request.")
@click.option("--server", metavar="URL", help="Use a `surfcast serve`, not this machine.")
@click.option("--max-turns", type=click.IntRange(min=1), default=120, help="[default: 120]")
@click.option("--retries", type=click.IntRange(min=0), default=5, help="A request. [default: 5]")
@click.option(
    "-o",
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A new file for the trajectory. [default: trajectories/TASK-TIME.jsonl]",
)
@click.option(
    "--keep", type=click.Path(path_type=Path), metavar="DIR", help="Copy the submission here."
)
@json_option
@db_option
@guidance_option
@rules_option
@run_options
def command(
    task: str,
    name: str,
    base_url: str | None,
    api_key_env: str | None,
    sampling: str,
    server: str | None,
    max_turns: int,
    retries: int,
    out: Path | None,
    keep: Path | None,
    as_json: bool,
    db: Path | None,
    guidance: GuidanceKind | None,
    rules: str | None,
    **running: Any,
) -> None:
    """Drive a model through an episode of TASK, and write its trajectory.

    `--model scripted` is a built-in agent that needs no endpoint.
    """
    from surfcast.api.grading import RunOptions
    from surfcast.episode import Episode, SurfEnvironment
    from surfcast.names import require_task_name
    from surfcast.rollout import remote_episode, rollout
    from surfcast.rollout.loop import require_new_file
    from surfcast.rollout.remote import RemoteEpisode

    require_task_name(task)
    model = _model(name, base_url, api_key_env, retries, sampling)
    out = out or Path("trajectories", f"{task}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}.jsonl")
    require_new_file(out)
    with ExitStack() as stack:
        episode: Episode | RemoteEpisode
        if server:
            _refuse_with_server(["keep", "db", "guidance", "rules", *running])
            episode = stack.enter_context(remote_episode(server, task))
        else:
            options = RunOptions(**running)
            environment = SurfEnvironment(db, guidance=guidance, rules=rules, options=options)
            episode = stack.enter_context(environment).start(task, label=name, keep=keep)
        logger.info("Writing %s.", out)
        end = rollout(episode, model, out, max_turns=max_turns, on_event=_report)
    assert end.outcome
    if as_json:
        ending = {"task": task, "reason": end.reason, "turns": end.turns, "trajectory": str(out)}
        click.echo(json.dumps(ending | end.outcome.to_dict()))
    else:
        click.echo("\n".join(map(printable, end.outcome.summary().split("\n"))))
