"""An environment's settings as options, for the commands that start episodes."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from surfcast.console.options import (
    db_option,
    episode_run_options,
    guidance_option,
    lean_option,
    rules_option,
    together,
    world_key_option,
)
from surfcast.contract import LEVELS, SPLIT_YEARS, Limits
from surfcast.environments import extra_environments
from surfcast.errors import InputError
from surfcast.names import DEFAULT_LEVEL

if TYPE_CHECKING:
    from surfcast.episode import SurfEnvironment
    from surfcast.episode.settings import EnvironmentSettings

# Of surf's options, those that every other environment takes too.
_COMMON_OPTIONS = ("db", "rules", "lean", "published")

_practice_option = click.option(
    "--practice",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Let the agent grade its work on the development data this many times.",
)

_grade_unsubmitted_option = click.option(
    "--grade-unsubmitted",
    is_flag=True,
    help="Grade what is in the workspace when the model stops or runs out of turns without "
    "submitting. Such episodes are ranked apart.",
)

published_option = click.option(
    "--published",
    is_flag=True,
    help="Use the published tasks and rules, in place of the ones that are meant for training.",
)

_NAMED_DIFFICULTIES = {
    name: environment.difficulties for name, environment in extra_environments().items()
}
_NAMES_HELP = " ".join(
    f"For {environment} tasks, it is one of {', '.join(names)}."
    for environment, names in _NAMED_DIFFICULTIES.items()
)


def _number_or_name(
    context: click.Context, option: click.Parameter, text: str | None
) -> float | str | None:
    if text is None or any(text in names for names in _NAMED_DIFFICULTIES.values()):
        return text
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise click.BadParameter(f"For wild worlds, it is a number from 0 to 1. {_NAMES_HELP}")


_DIFFICULTY_HELP = (
    "Use wild worlds of this difficulty, from 0 to 1, which scales the number and subtlety of "
    "their mishaps."
)
surf_difficulty_option = click.option(
    "--difficulty",
    type=click.FloatRange(0, 1),
    metavar="D",
    help=f"{_DIFFICULTY_HELP} [default: 1]",
)
# For a command that can open other environments too.
any_difficulty_option = click.option(
    "--difficulty",
    metavar="D",
    callback=_number_or_name,
    help=f"{_DIFFICULTY_HELP} {_NAMES_HELP} [default: 1 for surf]",
)

# With a difficulty, these say which tasks a split lists.
listing_options = together(
    click.option(
        "--level",
        type=click.Choice(LEVELS),
        help=f"Use worlds of this level as the split's tasks. [default: {DEFAULT_LEVEL}]",
    ),
    click.option(
        "--mixed",
        type=click.IntRange(min=0),
        default=0,
        metavar="N",
        help="Use N mixed tasks, which are on the archive's own data, in place of worlds. With "
        "--level or --difficulty, use N worlds in place of 16.",
    ),
    published_option,
)

# Which tasks a command takes: some by name, or some of those that a split lists.
task_options = together(
    click.option(
        "--task",
        "tasks",
        multiple=True,
        metavar="ID",
        help="Use this task, such as train_wild_0, in place of a split. It may be repeated.",
    ),
    click.option(
        "--split",
        type=click.Choice(list(SPLIT_YEARS)),
        help="Use the tasks of this split. [default: train]",
    ),
    click.option(
        "--limit",
        type=click.IntRange(min=1),
        metavar="N",
        help="Use the split's first N tasks. [default: 16 worlds, or all of any other kind]",
    ),
    listing_options,
)

prompt_options = together(
    db_option, rules_option, world_key_option, _practice_option, _grade_unsubmitted_option
)

# The arguments of `open_environment`.
environment_options = together(
    db_option,
    guidance_option,
    rules_option,
    world_key_option,
    _practice_option,
    _grade_unsubmitted_option,
    lean_option,
    click.option(
        "--run-limits",
        default="{}",
        metavar="JSON",
        help='Change the limits of each graded run, as in {"run_seconds": 5}.',
    ),
    click.option(
        "--shell-limits",
        default="{}",
        metavar="JSON",
        help='Change the limits of each tool call, as in {"max_seconds": 60}.',
    ),
    episode_run_options,
)


def json_object(text: str, option: str, example: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError(f"{option} must be a JSON object, such as {example}.")
    return value


def refuse_options(names: Collection[str], why: str) -> None:
    """Refuse any of these options that was given, rather than pass over it silently."""
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source is click.core.ParameterSource.COMMANDLINE:
            raise InputError(f"{option.opts[0]} {why}")


def options_by_environment(
    names: Sequence[str], given: Mapping[str, Any]
) -> tuple[dict[str, dict[str, Any]], set[str]]:
    """Share a command's options among the environments that it opens, which may include surf.

    Returns the options of each, and the names of those that none of them takes. A difficulty is
    surf's if it is a number. So is `rules`, if surf is opened.
    """
    extras = extra_environments()
    shares = {}
    for name in names:
        if name in extras:
            taken = {*_COMMON_OPTIONS, *extras[name].option_names}
            if "surf" in names:
                taken.remove("rules")
            if given["difficulty"] in extras[name].difficulties:
                taken.add("difficulty")
        else:
            taken = set(given).difference(*(extra.option_names for extra in extras.values()))
            if isinstance(given["difficulty"], str):
                taken.remove("difficulty")
        shares[name] = {option: given[option] for option in taken}
    return shares, set(given).difference(*shares.values())


def settings_among(given: Mapping[str, Any]) -> "EnvironmentSettings":
    """The settings in a command's options, to check tasks by before an environment is opened."""
    from surfcast.episode.settings import EnvironmentSettings

    names = given.keys() & EnvironmentSettings.model_fields
    return EnvironmentSettings.checked(**{name: given[name] for name in names})


def open_environment(run_limits: str, shell_limits: str, **given: Any) -> "SurfEnvironment":
    """The environment that `environment_options`, `listing_options` and a difficulty describe."""
    from surfcast.episode import ShellLimits, SurfEnvironment
    from surfcast.episode.limits import with_changes
    from surfcast.sandbox import RunOptions

    run_changes = json_object(run_limits, "--run-limits", '{"run_seconds": 5}')
    shell_changes = json_object(shell_limits, "--shell-limits", '{"max_seconds": 60}')
    run_options = {
        field.name: given.pop(field.name) for field in fields(RunOptions) if field.name in given
    }
    return SurfEnvironment(
        options=RunOptions(**run_options, limits=with_changes(Limits(), run_changes)),
        shell_limits=with_changes(ShellLimits(), shell_changes),
        **given,
    )
