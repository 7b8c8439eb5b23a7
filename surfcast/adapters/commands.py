"""`surfcast serve` and `surfcast export-tasks`."""

import ipaddress
import logging
import os
import re
import socket
import sys
from contextlib import ExitStack, redirect_stdout, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from surfcast.console.options import db_option, guidance_option, rules_option, world_key_option
from surfcast.console.terminal import progress
from surfcast.contract import RELEASE, SPLIT_YEARS
from surfcast.environments import extra_environments, extra_options
from surfcast.episode.options import (
    any_difficulty_option,
    environment_options,
    listing_options,
    open_environment,
    options_by_environment,
    refuse_options,
    surf_difficulty_option,
    task_options,
)
from surfcast.errors import InputError
from surfcast.names import require_model_and_run
from surfcast.text import printable

if TYPE_CHECKING:
    from surfcast.episode import SurfEnvironment

logger = logging.getLogger("surfcast")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Change --host or --port."
        ) from error
    # Connections inherit this. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        logger.warning(
            "The server has no authentication, so whoever reaches this port can run commands in a "
            "sandbox. Keep it on a private network."
        )
    return listener


def _describe(surf: "SurfEnvironment", max_sessions: int) -> None:
    counts = {split: len(surf.tasks(split)) for split in SPLIT_YEARS}
    if not any(counts.values()):
        raise InputError(
            f"{surf.db} has no task of that kind. `surfcast coverage` says what data it lacks. "
            "Leave out --mixed and --published to serve worlds, which need no data."
        )
    listed = ", ".join(f"{count} {split}" for split, count in counts.items())
    worlds = f", on the worlds of key {surf.key_fingerprint}" if surf.level else ""
    logger.info("Surf tasks: %s%s. Sessions at a time: up to %d.", listed, worlds, max_sessions)
    if not surf.level:
        surf.warn_of_guessable_seed()
    # In a jail, each agent has a user of its own.
    if os.geteuid() == 0 and surf.confines_commands_with == "bubblewrap":
        logger.warning("Running as root weakens the agents' sandbox. Use an ordinary account.")


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="Listen on this address.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8080,
    help="Listen on this port, or on any free one if it is 0. [default: 8080]",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="Accept requests for this host name too, such as a proxy's or *.example.com. It may "
    "be repeated.",
)
@click.option(
    "--only",
    type=click.Choice(["surfcast", *extra_environments()]),
    help="Serve only this environment. [default: all of them]",
)
@extra_options
@click.option(
    "--model",
    metavar="NAME",
    help="Record episodes under this model, where a client names none. [default: served]",
)
@click.option(
    "--name",
    metavar="NAME",
    help="Record episodes under this evaluation, where a client names none.",
)
@click.option(
    "--max-turns",
    type=click.IntRange(min=1),
    metavar="N",
    help="Say in the prompt that the model has this many turns. Clients must enforce the limit.",
)
@click.option(
    "--max-sessions",
    type=click.IntRange(min=1),
    metavar="N",
    help="Ask clients to wait, with HTTP 503, while N surf sessions are open. "
    "[default: as many as this host has the memory for]",
)
@listing_options
@any_difficulty_option
@environment_options
def serve_command(
    host: str,
    port: int,
    allowed_hosts: tuple[str, ...],
    only: str | None,
    model: str | None,
    name: str | None,
    max_turns: int | None,
    max_sessions: int | None,
    **given: Any,
) -> None:
    """Serve the surf and cyclone environments over the Open Reward Standard.

    It prints its address once it is ready. By default the surf tasks are worlds under rules v3, and
    the cyclone desk has its newest rules. --rules is for surf, unless --only cyclone is given.
    """
    if not find_spec("openreward"):
        raise InputError(
            "Serving needs the openreward package. In SurfCast's folder, run "
            'pip install -e ".[openreward]".'
        )
    names = ["surf", *extra_environments()]
    if only:
        names = ["surf" if only == "surfcast" else only]
    options, unused = options_by_environment(names, given)
    if "surf" not in names:
        unused |= {"max_turns", "max_sessions"}
    refuse_options(unused, f"does not go with --only {only}. Leave one of them out.")
    require_model_and_run(model, name)
    for pattern in allowed_hosts:
        if not re.fullmatch(r"\*|(\*\.)?[\w.-]+|\[[0-9a-fA-F:.]+\]", pattern):
            raise InputError(f"--allow-host takes a name with no scheme or port, not {pattern!r}.")
    real_stdout = sys.stdout
    # openreward would log every request, and to standard output.
    os.environ.setdefault("OPENREWARD_LOG_LEVEL", "ERROR")
    with _listen(host, port) as listener, redirect_stdout(sys.stderr), ExitStack() as stack:
        from surfcast.adapters import ors

        db = given["db"]
        # The first is the server's default.
        classes = []
        if "surf" in options:
            surf = stack.enter_context(open_environment(**options.pop("surf")))
            max_sessions = max_sessions or ors.sessions_that_fit()
            _describe(surf, max_sessions)
            classes.append(
                ors.surf_class(
                    surf, model=model, run=name, max_turns=max_turns, max_sessions=max_sessions
                )
            )
            db = surf.db
        for extra_name, its_options in options.items():
            extra = extra_environments()[extra_name]
            opened = stack.enter_context(extra.open(**its_options | {"db": db}))
            classes.append(extra.served_class(opened, model=model, run=name))
            logger.info("Episodes of %s are recorded in %s.", extra_name, opened.db)
        host_name = f"[{host}]" if ":" in host else host
        address = f"http://{host_name}:{listener.getsockname()[1]}"
        with suppress(KeyboardInterrupt):
            ors.serve(
                classes,
                listener,
                lambda: click.echo(address, file=real_stdout),
                [host_name, socket.gethostname(), *allowed_hosts],
            )


@click.command("export-tasks")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--format",
    type=click.Choice(["harbor"]),
    required=True,
    expose_value=False,
    help="Write the tasks in the form that this framework reads.",
)
@task_options
@surf_difficulty_option
@click.option(
    "--image",
    default=f"surfcast:{RELEASE}",
    show_default=True,
    help="Run the verifier in this image, which is built from SurfCast's Dockerfile.",
)
@db_option
@guidance_option
@rules_option
@world_key_option
def export_tasks_command(folder: Path, **given: Any) -> None:
    """Write surf tasks for Harbor, each in a folder under DIR.

    An agent's container gets the development data alone. Each task's tests/ folder holds the truth
    and the key of the worlds, so keep DIR as private as the archive.
    """
    from surfcast.adapters.harbor.export import export_tasks

    with progress("Tasks") as report:
        names = export_tasks(folder, progress=report, **given)
    click.echo(printable(f"Tasks written in {folder}: {len(names):,}."))


COMMANDS = [serve_command, export_tasks_command]
