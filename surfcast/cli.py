"""The `surfcast` command: a thin skin on the Python API."""

import atexit
import gc
import importlib
import logging
import os
import signal
import sys
from collections.abc import Iterator
from typing import NoReturn

import click

from surfcast.console.terminal import showing_progress
from surfcast.contract import RELEASE
from surfcast.errors import SurfCastError, host_fault
from surfcast.text import printable

# The features that offer commands, each with its heading in --help.
FEATURES = {
    "forecasters": "Writing a forecaster",
    "analysis": "Analysing",
    "verification": "Verifying forecasts made anywhere",
    "data": "Bringing data",
    "worlds": "Synthetic oceans",
    "episode": "Training an agent",
    "rollout": "Training an agent",
    "adapters": "Training an agent",
    "cyclone": "Training an agent",
    "rules": "The rules",
}


def _offered() -> Iterator[tuple[str, click.Command]]:
    """Each command with its heading. A feature is imported only when the search reaches it."""
    for feature, heading in FEATURES.items():
        for command in importlib.import_module(f"surfcast.{feature}.commands").COMMANDS:
            yield heading, command


def commands_by_heading() -> dict[str, list[click.Command]]:
    groups: dict[str, list[click.Command]] = {}
    for heading, command in _offered():
        groups.setdefault(heading, []).append(command)
    return groups


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(str(command.name) for _, command in _offered())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return next((command for _, command in _offered() if command.name == cmd_name), None)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in commands_by_heading().items():
            rows = [(f"{each.name:<11}", each.get_short_help_str(limit=120)) for each in commands]
            with formatter.section(heading):
                formatter.write_dl(rows)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        # Not click.echo, which would write past a progress bar's stand-in for the stream.
        print(prefix + printable(record.getMessage()), file=sys.stderr, flush=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(RELEASE, prog_name="surfcast")
@click.pass_context
def cli(context: click.Context) -> None:
    """Grade programs that forecast surf at 66 Hawaiian breaks.

    Start with `surfcast grade reference`.
    """
    context.with_resource(showing_progress())


def _fail(message: str, exit_code: int) -> NoReturn:
    click.echo(f"error: {printable(message)}", err=True)
    sys.exit(exit_code)


def _set_up_process() -> None:
    # Imports make many objects and little garbage, so frequent collections are wasted, as is the
    # one at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Left alone, numpy's idle threads spin for a tenth of a second on cores that runs need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # So that `kill` cleans up after runs just as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def main() -> None:
    _set_up_process()
    logger = logging.getLogger("surfcast")
    logger.setLevel(logging.INFO)
    logger.handlers = [_Notices()]
    try:
        sys.exit(cli.main(prog_name="surfcast", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except SurfCastError as error:
        _fail(str(error), error.exit_code)
    except click.Abort:
        _fail("Interrupted.", 130)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        if fault := host_fault(error):
            _fail(str(fault), 1)
        if isinstance(error, OSError):
            _fail(str(error), 1)
        raise
