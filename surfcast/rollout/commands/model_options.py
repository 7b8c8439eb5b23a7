"""The options that name a model and say how it is asked."""

import os
from typing import TYPE_CHECKING, Any

import click

from surfcast.console.options import together
from surfcast.episode.options import json_object
from surfcast.errors import InputError
from surfcast.rollout.defaults import DEFAULT_RETRIES, MAX_TURNS

if TYPE_CHECKING:
    from surfcast.rollout.models import Model

_DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"

model_options = together(
    click.option(
        "--model",
        required=True,
        metavar="NAME",
        help="Play the model that has this name at the endpoint, or `scripted` for the built-in "
        "agent.",
    ),
    click.option(
        "--base-url",
        metavar="URL",
        help="Reach the model at this OpenAI-compatible address, which ends in /v1.",
    ),
    click.option(
        "--api-key-env",
        metavar="NAME",
        help="Read the endpoint's API key from this environment variable. [default: "
        f"{_DEFAULT_KEY_VARIABLE}]",
    ),
    click.option(
        "--sampling",
        default="{}",
        metavar="JSON",
        help="Add these fields, such as temperature or max_tokens, to each request to the model.",
    ),
    click.option(
        "--max-turns",
        type=click.IntRange(min=1),
        default=MAX_TURNS,
        metavar="N",
        help=f"End an episode after this many replies from the model. [default: {MAX_TURNS}]",
    ),
    click.option(
        "--retries",
        type=click.IntRange(min=0),
        default=DEFAULT_RETRIES,
        metavar="N",
        help="Try a failed request to the model again this many times. "
        f"[default: {DEFAULT_RETRIES}]",
    ),
)


def take_model(given: dict[str, Any]) -> "Model":
    """Remove `model_options` from a command's, apart from `max_turns`, and return the model."""
    from surfcast.rollout import ChatModel, ScriptedAgent

    name = given.pop("model")
    base_url = given.pop("base_url")
    key_variable = given.pop("api_key_env")
    sampling = given.pop("sampling")
    retries = given.pop("retries")
    if not base_url:
        if name != ScriptedAgent.name:
            raise InputError(
                f"The model {name!r} has no address. Give its --base-url, or use --model scripted."
            )
        return ScriptedAgent()
    # The variable's name is not repeated, in case it is the key itself.
    if key_variable and key_variable not in os.environ:
        raise InputError(
            "--api-key-env names no environment variable that is set. Put the key in a variable, "
            "and give that variable's name."
        )
    return ChatModel(
        name,
        base_url,
        api_key=os.environ.get(key_variable or _DEFAULT_KEY_VARIABLE),
        retries=retries,
        sampling=json_object(sampling, "--sampling", '{"top_p": 0.9}'),
    )
