"""Walls of namespaces: bubblewrap gives each command its own mounts, processes and network."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from surfcast.episode.mounts import VENV, Mounts
from surfcast.episode.walls import (
    SCRIPT,
    WORKSPACE,
    Command,
    Home,
    Running,
    Starter,
    nameless_file,
    pipe,
)
from surfcast.sandbox.policy import CHILD_FOLDER
from surfcast.sandbox.template import interpreter_variables

_FIRST_SCRIPT = "/run/first_process.py"
_FIRST_PROCESS = Path(__file__).with_name("first_process.py").read_bytes()
# Bubblewrap lends a command this machine's own devices, such as /dev/null, and cannot make them
# read-only. A command could set their times for the next episode, and under root, their modes.
_WITH_READ_ONLY_DEVICES = (sys.executable, "-S", "-P", str(CHILD_FOLDER / "view.py"))
_OPTIONS = (
    "--unshare-all --unshare-user --uid 1000 --gid 1000 --cap-drop ALL --hostname sandbox "
    "--die-with-parent --new-session --as-pid-1 --proc /proc --dev /dev"
)


def missing() -> str:
    """Why bubblewrap cannot be used, in words that follow "because"; empty if it can."""
    program = shutil.which("bwrap")
    if not program:
        return "bubblewrap is not installed"
    trial = [*_WITH_READ_ONLY_DEVICES, program, "--ro-bind", "/", "/", *_options(program)]
    done = subprocess.run(
        [*trial, "/bin/sh", "-c", ""], capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        return f"bubblewrap cannot have its user namespaces ({last_line})"
    return ""


@cache
def _options(program: str) -> list[str]:
    """The options that put up the walls, with every one that this version has."""
    usage = subprocess.run([program, "--help"], capture_output=True, text=True).stdout
    newer = ["--disable-userns"] if "--disable-userns" in usage else []
    return [*_OPTIONS.split(), *newer]


def _bind(option: str, sources: Mapping[Path, Path]) -> list[str]:
    """Arguments that show each source at its key."""
    arguments = []
    for at, source in sources.items():
        arguments += [option, str(source), str(at)]
    return arguments


def _covered(shown: Mapping[Path, Path], private: Sequence[Path]) -> list[str]:
    """Arguments that show those folders, with an empty one over each private folder in them."""
    arguments = []
    for at, source in shown.items():
        arguments += _bind("--ro-bind", {at: source})
        # The deepest first, since a covered folder has nothing left to cover.
        for folder in sorted(private, reverse=True):
            if folder.is_relative_to(source):
                cover = str(at / folder.relative_to(source))
                arguments += ["--tmpfs", cover, "--remount-ro", cover]
    return arguments


def _processes_beside(first_pid: int) -> list[Path]:
    """The folders of the sandbox's own /proc, which lists just its processes."""
    own_proc = Path(f"/proc/{first_pid}/root/proc")
    with suppress(OSError):
        # Until the sandbox is set up, its root is still this machine's.
        if not own_proc.samefile("/proc"):
            return list(own_proc.glob("[0-9]*"))
    return []


def _kill(first_pid: int) -> None:
    """The others end with process 1, and bubblewrap waits for that."""
    os.kill(first_pid, signal.SIGKILL)


class Bubblewrap:
    name = "bubblewrap"

    def __init__(self, mounts: Mounts) -> None:
        # It needs seccompy, which is installed only on Linux.
        from surfcast.episode import call_filters

        self._filter = call_filters.for_bubblewrap()
        self._program = shutil.which("bwrap") or "bwrap"
        self._system = [
            *_covered({**mounts.system, **mounts.python}, mounts.private),
            *_bind("--symlink", mounts.links),
            *_bind("--ro-bind", {VENV: mounts.venv}),
        ]
        # These are apart because each one slows the start.
        self._libraries = _covered(mounts.libraries, mounts.private)

    def around(self, home: Home) -> Starter:
        return partial(self._running, home)

    def _arguments(self, home: Home, command: Command, script_fd: int, first_fd: int) -> list[str]:
        writable = {WORKSPACE: home.workspace, Path("/tmp"): home.tmp, Path("/dev/shm"): home.tmp}
        words = [*self._system, *(self._libraries if command.needs_libraries else ())]
        words += [*_bind("--bind", writable), *_bind("--ro-bind", home.data)]
        words += ["--ro-bind-data", str(script_fd), SCRIPT]
        words += ["--ro-bind-data", str(first_fd), _FIRST_SCRIPT]
        words += ["--chdir", str(WORKSPACE), "--remount-ro", "/dev", "--remount-ro", "/"]
        for name, value in command.variables.items():
            words += ["--setenv", name, value]
        return words

    @contextmanager
    def _running(self, home: Home, command: Command) -> Iterator[Running]:
        with ExitStack() as stack:
            script_fd = nameless_file(stack, command.script).fileno()
            first_fd = nameless_file(stack, _FIRST_PROCESS).fileno()
            filter_fd = nameless_file(stack, self._filter).fileno()
            words = self._arguments(home, command, script_fd, first_fd)
            words_fd = nameless_file(stack, os.fsencode("\0".join(words) + "\0")).fileno()
            with ExitStack() as writing_ends:
                status, status_fd = pipe(stack, writing_ends)
                report, report_fd = pipe(stack, writing_ends)
                output, output_fd = pipe(stack, writing_ends)
                walls = [*_WITH_READ_ONLY_DEVICES, self._program, *_options(self._program)]
                walls += ["--args", str(words_fd)]
                walls += ["--json-status-fd", str(status_fd), "--seccomp", str(filter_fd)]
                first = ["python", "-I", "-S", _FIRST_SCRIPT]
                first += [str(report_fd), str(command.largest_file_bytes)]
                process = subprocess.Popen(
                    [*walls, *first, *command.program, SCRIPT],
                    stdin=nameless_file(stack, command.stdin),
                    stdout=output_fd,
                    stderr=output_fd,
                    pass_fds=(script_fd, first_fd, filter_fd, words_fd, status_fd, report_fd),
                    env=interpreter_variables(),
                    start_new_session=True,
                )
            with process:
                folders = (home.workspace, home.tmp)
                yield Running(
                    process, output.fileno(), status, report, folders, _processes_beside, _kill
                )
