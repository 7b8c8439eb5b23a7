"""The `surfcast` command: a thin skin on the Python API."""

import atexit
import gc
import importlib
import logging
import os
import re
import signal
import sys
from pathlib import Path
from typing import NoReturn

import click

from surfcast.cli import commands
from surfcast.cli.terminal import showing_progress
from surfcast.contract import RELEASE
from surfcast.errors import SurfCastError, host_fault
from surfcast.text import printable

_FOLDER = Path(commands.__file__).parent
# The first sentence of the docstring of a module's `command`.
_SUMMARY = re.compile(r'^def command\(.*?"""(.+?\.)(?:\s|""")', re.DOTALL | re.MULTILINE)
COMMANDS_BY_READER = {
    "Writing a forecaster": "grade new check forecast inputs export fit tasks spots",
    "Training an agent": "eval rollout serve prompt world calibrate trajectory submission prune "
    "cyclone",
    "Analysing": "score show compare leaderboard report sql rescore rules",
    "Bringing data": "demo init fetch ingest undo catalog hindsight coverage",
    "Contributing": "regress",
}


class _Commands(click.Group):
    """Loads a command's module only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(path.stem for path in _FOLDER.glob("[!_]*.py"))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # Importing every command for its first line would take a third of the time of --help.
        sources = {it: (_FOLDER / f"{it}.py").read_text("utf-8") for it in self.list_commands(ctx)}
        for reader, names in COMMANDS_BY_READER.items():
            with formatter.section(reader):
                rows = [(f"{it:<11}", _SUMMARY.findall(sources[it])[0]) for it in names.split()]
                formatter.write_dl(rows)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command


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


def main() -> None:
    # Imports make many objects and little garbage, so frequent collections are wasted, as is the
    # one at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Left alone, numpy's idle threads spin for a tenth of a second on cores that runs need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    logger = logging.getLogger("surfcast")
    logger.setLevel(logging.INFO)
    logger.handlers = [_Notices()]
    # So that `kill` cleans up after runs just as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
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
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        if not (fault := host_fault(error)) and not isinstance(error, OSError):
            raise
        _fail(str(fault or error), 1)
