"""`surfcast eval` and `surfcast rollout`, which play episodes."""

import json
import logging
import re
from contextlib import ExitStack
from dataclasses import asdict, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from surfcast.console.options import json_option
from surfcast.console.terminal import progress
from surfcast.environments import extra_environments, extra_options
from surfcast.episode.options import (
    any_difficulty_option,
    environment_options,
    open_environment,
    options_by_environment,
    published_option,
    refuse_options,
    settings_among,
    surf_difficulty_option,
    task_options,
)
from surfcast.errors import SurfCastError
from surfcast.names import require_model_and_run
from surfcast.rollout.commands.model_options import model_options, take_model
from surfcast.rollout.defaults import DEFAULT_CONCURRENCY
from surfcast.text import printable

if TYPE_CHECKING:
    from surfcast.episode import SurfEnvironment
    from surfcast.episode.events import Event
    from surfcast.rollout.chat import ToolEpisode
    from surfcast.rollout.evaluation import Evaluation
    from surfcast.rollout.plan import EvaluationPlan

_TRAJECTORIES = Path("trajectories")

logger = logging.getLogger("surfcast")


def _open_surf(plan: "EvaluationPlan", options: dict[str, Any]) -> "SurfEnvironment":
    """Opening it is slow and may make an archive, so the choice of tasks is checked first."""
    chosen = settings_among(options)
    chosen.require_named_tasks(options["db"], plan.tasks)
    if chosen.listed_level() and not plan.tasks:
        plan.require_size(len(chosen.task_names(options["db"], plan.split or "train", plan.limit)))
    return open_environment(**options)


def _print_evaluation(result: "Evaluation") -> None:
    from surfcast.console.standings import print_endings, print_standings

    done = f"{result.episodes - result.missing} of {result.episodes} episodes have a reward"
    click.secho(printable(f"Evaluation {result.run}: {done}"), bold=True)
    print_standings(result.standings)
    for row in result.standings:
        print_endings(row)


@click.command("eval")
@model_options
@click.option(
    "--env",
    type=click.Choice(["surf", *extra_environments()]),
    default="surf",
    help="Play the tasks of this environment. [default: surf]",
)
@task_options
@any_difficulty_option
@click.option(
    "--rollouts",
    type=click.IntRange(min=1),
    default=1,
    metavar="K",
    help="Play each task this many times. [default: 1]",
)
@click.option(
    "--concurrency",
    type=click.IntRange(min=1),
    default=DEFAULT_CONCURRENCY,
    metavar="C",
    help=f"Play this many episodes at a time. [default: {DEFAULT_CONCURRENCY}]",
)
@click.option(
    "--name",
    metavar="NAME",
    help="Give the evaluation this name, or resume the one that has it. [default: MODEL-TIME]",
)
@click.option(
    "-o",
    "--out",
    "trajectories",
    type=click.Path(path_type=Path, file_okay=False),
    default=_TRAJECTORIES,
    metavar="DIR",
    help="Write the trajectories in this folder, under the evaluation's name. "
    f"[default: {_TRAJECTORIES}]",
)
@json_option
@environment_options
@extra_options
def eval_command(env: str, as_json: bool, **given: Any) -> None:
    """Play a model on many tasks, and record every episode.

    By default it plays 16 worlds of the train split, under rules v3. If it is stopped, the same
    command with the evaluation's --name plays the episodes that have no reward yet. With --env
    cyclone, an episode is one reply to one sample, under the desk's newest rules.
    """
    from surfcast.rollout.evaluation import evaluate
    from surfcast.rollout.plan import EvaluationPlan

    model = take_model(given)
    arguments = {field.name: given.pop(field.name) for field in fields(EvaluationPlan)}
    options, unused = options_by_environment([env], given)
    if env != "surf":
        unused.add("max_turns")
    refuse_options(unused, f"does not go with --env {env}. Leave one of them out.")
    plan = EvaluationPlan(**arguments)
    require_model_and_run(model.name, plan.name)
    if env == "surf":
        environment = _open_surf(plan, options[env])
    else:
        environment = extra_environments()[env].open(**options[env])
    with environment, progress("Episodes") as report:
        result = evaluate(environment, model, **arguments, progress=report)
    if as_json:
        click.echo(json.dumps(asdict(result)))
    else:
        _print_evaluation(result)
    if env != "surf":
        logger.info("The episodes are in %s.", environment.db)
    again = (
        f"Episodes with no reward: {result.missing}. To play them, give the same command with "
        f"--name {result.run!r}."
    )
    if result.stopped_by:
        cause = result.stopped_by.rstrip(".")
        raise SurfCastError(f"Episodes kept failing. The last error was: {cause}. {again}")
    if result.missing == result.episodes:
        raise SurfCastError(f"Every episode failed, for the causes that are given above. {again}")
    if result.missing:
        logger.warning("Some episodes failed. %s", again)


def _log_turn(event: "Event") -> None:
    if event.event == "turn":
        called = ", ".join(call.name for call in event.calls)
        logger.info("Turn %d: %s", event.number, called or "no tool call")


def _task_to_play(task: str | None, server: str | None, given: dict[str, Any]) -> str:
    from surfcast.episode.settings import require_listed

    if task:
        refuse_options(
            ["difficulty"], "is part of a task's name, as in train_wild40_0. Leave it or TASK out."
        )
    chosen, db = settings_among(given), given["db"]
    if not task:
        return require_listed(chosen.task_names(db, "train", limit=1), db, "train")[0]
    # Only the server knows the spots that were added to its archive.
    if not (server and re.fullmatch(r"(train|test)_[a-z0-9-]+_q[1-4]", task)):
        chosen.require_task(db, task)
    return task


@click.command("rollout")
@click.argument("task", required=False)
@published_option
@surf_difficulty_option
@model_options
@click.option(
    "--server", metavar="URL", help="Play the episode on the `surfcast serve` at this address."
)
@click.option(
    "--name", metavar="NAME", help="Record the episode under the evaluation that has this name."
)
@click.option(
    "-o",
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write the trajectory to this new file. [default: trajectories/TASK-TIME.jsonl]",
)
@click.option(
    "--keep",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Copy the submitted program to this folder.",
)
@json_option
@environment_options
def rollout_command(
    task: str | None,
    server: str | None,
    name: str | None,
    max_turns: int,
    out: Path | None,
    keep: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Play a model through one episode of TASK, and write its trajectory.

    With no TASK it plays the first world of the train split, or with --published the first
    published task. `--model scripted` is a built-in agent that needs no endpoint.
    """
    from surfcast.rollout import remote_episode, rollout
    from surfcast.rollout.loop import require_new_file
    from surfcast.rollout.plan import require_trajectory_folder

    model = take_model(given)
    require_model_and_run(model.name, name)
    if server:
        local_options = {"keep", *given} - {"difficulty"}
        refuse_options(local_options, "is for a local episode. Leave it or --server out.")
    if out:
        require_new_file(out)
    require_trajectory_folder(out.parent if out else _TRAJECTORIES)
    task = _task_to_play(task, server, given)
    out = out or _TRAJECTORIES / f"{task}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}.jsonl"
    with ExitStack() as stack:
        episode: ToolEpisode
        if server:
            episode = stack.enter_context(remote_episode(server, task, run=name))
        else:
            environment = stack.enter_context(open_environment(**given))
            episode = stack.enter_context(environment.start(task, run=name, keep=keep))
        logger.info("Writing %s.", out)
        end = rollout(episode, model, out, max_turns=max_turns, on_event=_log_turn)
    assert end.outcome
    if as_json:
        ending = {"task": task, "reason": end.reason, "turns": end.turns, "trajectory": str(out)}
        click.echo(json.dumps(ending | end.outcome.to_dict()))
    else:
        if end.reason != "submitted":
            click.echo(printable(end.in_words()))
        for line in end.outcome.summary().split("\n"):
            click.echo(printable(line))
