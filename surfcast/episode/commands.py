"""`surfcast prompt` and `surfcast doctor`."""

import json
import textwrap
from dataclasses import asdict
from typing import Any

import click

from surfcast.console.options import json_option
from surfcast.episode.options import prompt_options
from surfcast.errors import SurfCastError
from surfcast.text import printable

_MODES = {
    "landlock": "Landlock, a seccomp filter and a read-only view of the machine confine them.",
    "landlock-only": "Landlock and a seccomp filter confine them.",
    "bubblewrap": "Each has namespaces of its own.",
    "jail": "Each has its own user, root folder and seccomp filter.",
}


@click.command("prompt")
@click.argument("task")
@prompt_options
@click.option(
    "--max-turns",
    type=click.IntRange(min=1),
    metavar="N",
    help="Say in the prompt that the model has this many turns.",
)
def prompt_command(task: str, **given: Any) -> None:
    """Print what an agent is told at the start of TASK, such as train_wild_0."""
    from surfcast.episode import prompts

    click.echo(prompts([task], **given)[task])


@click.command("doctor")
@json_option
def doctor_command(as_json: bool) -> None:
    """Say how this host confines programs and agents, or what to change.

    It confines a trial program and a trial command, and exits 1 if episodes cannot run here.
    """
    from surfcast.episode.doctor import diagnose

    diagnosis = diagnose()
    if as_json:
        click.echo(json.dumps(asdict(diagnosis)))
    else:
        findings = {"Graded runs": diagnosis.runs, "Agents' commands": diagnosis.commands}
        for subject, finding in findings.items():
            words = [_MODES.get(finding.mode or ""), finding.fault, finding.fix]
            text = f"{subject}: {finding.mode or 'none'}. {' '.join(filter(None, words))}"
            click.echo(textwrap.fill(printable(text), 100, subsequent_indent="  "))
    if not diagnosis.runs.mode:
        raise SurfCastError("Only built-in programs, and those that you trust, can be graded here.")
    if not diagnosis.can_host_episodes:
        raise SurfCastError("Programs can be graded here, but episodes cannot run.")


COMMANDS = [prompt_command, doctor_command]
