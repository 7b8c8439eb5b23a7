"""Walls without namespaces, for a container's root: each command runs in a jail.

An episode has a user of its own. For the length of a command it borrows a root folder, and its
/workspace and /tmp are moved into that. See sandbox/jail.py.
"""

import marshal
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from surfcast.episode import call_filters
from surfcast.episode.mounts import BASE, PYTHON_NAME, VENV, Mounts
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
from surfcast.folders import remove_folder
from surfcast.sandbox.blueprint import Blueprint, make_folder, place_folder
from surfcast.sandbox.jail import Roots, User, stream_pipe
from surfcast.sandbox.policy import shared_library_folders
from surfcast.sandbox.template import interpreter_variables

_KEEPER = Path(__file__).with_name("jail_keeper.py")

# Each file is linked into each jail, so a jail has these programs and not all of /usr.
_PROGRAMS = """
    bash sh [ test true false echo printf env printenv sleep timeout time nohup setsid nice date id
    whoami uname nproc which xargs tee yes seq expr bc kill ls cat head tail wc cp mv rm mkdir rmdir
    ln touch chmod stat du mktemp mkfifo truncate dd readlink realpath basename dirname pwd find
    grep egrep fgrep sed awk sort uniq cut tr paste join comm nl tac rev fold column split shuf od
    diff cmp patch base64 md5sum sha256sum tar gzip gunzip zcat jq
"""
_SYSTEM_FILES = ("/etc/ld.so.cache", "/usr/share/zoneinfo", "/usr/lib/locale/C.utf8")


def _plan(mounts: Mounts) -> Blueprint:
    blueprint = Blueprint(hidden=mounts.private)
    for name in _PROGRAMS.split():
        if found := shutil.which(name, path="/usr/bin:/bin"):
            blueprint.mirror([Path(found)])
    blueprint.mirror(map(Path, _SYSTEM_FILES))
    for at, source in mounts.python.items():
        # Its `lib` may be the system's, or that of a whole conda environment.
        part = PYTHON_NAME if source.is_dir() else ""
        blueprint.show(at / part, source / part)
    for at, source in mounts.libraries.items():
        blueprint.show(at, source)
        blueprint.add_folder(at.parent)
    blueprint.show(VENV / "pyvenv.cfg", mounts.venv / "pyvenv.cfg")
    for link in filter(Path.is_symlink, mounts.venv.glob("*/*")):
        blueprint.link(VENV / link.relative_to(mounts.venv), link.readlink())
    folders = {folder: folder for folder in shared_library_folders()}
    if own_libraries := folders.pop(Path(sys.base_prefix, "lib").resolve(), None):
        folders[BASE / "lib"] = own_libraries
    blueprint.add_shared_libraries(folders)
    blueprint.link(Path("/dev/shm"), Path("/tmp"))
    for folder in ("/", "/dev", "/run", "/usr/bin", VENV / "bin"):
        blueprint.add_folder(Path(folder))
    return blueprint


def _processes_in(group: int) -> list[Path]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(ProcessLookupError):
            if os.getpgid(int(name)) == group:
                found.append(Path("/proc", name))
    return found


def _kill(group: int) -> None:
    os.killpg(group, signal.SIGKILL)


class Jails:
    name = "jail"

    def __init__(self, mounts: Mounts, folder: Path) -> None:
        """`folder` is a new one, on the same disk as the episodes' own."""
        self._roots = Roots(folder, partial(_plan, mounts))
        self._filter = call_filters.for_a_jail()

    def around(self, home: Home) -> Starter:
        user = User()
        user.give(home.workspace)
        user.give(home.tmp)
        return partial(self._running, home, user)

    @contextmanager
    def _furnished(self, home: Home, user: User, script: bytes) -> Iterator[Path]:
        """A root folder that has the episode's folders, its data and the script in it."""
        with self._roots.lent_to(user) as root, ExitStack() as tidying:
            for own, name in ((home.workspace, WORKSPACE.name), (home.tmp, "tmp")):
                own.rename(root / name)
                tidying.callback((root / name).rename, own)
            for parent in {root / at.parent.relative_to("/") for at in home.data}:
                make_folder(parent)
                tidying.callback(remove_folder, parent)
            for at, source in home.data.items():
                place_folder(source, root / at.relative_to("/"), self._roots.place_file)
            script_file = Path(f"{root}{SCRIPT}")
            tidying.callback(script_file.unlink, missing_ok=True)
            script_file.write_bytes(script)
            script_file.chmod(0o444)
            yield root

    @contextmanager
    def _running(self, home: Home, user: User, command: Command) -> Iterator[Running]:
        with self._furnished(home, user, command.script) as root, ExitStack() as stack:
            with ExitStack() as writing_ends:
                status, status_fd = pipe(stack, writing_ends)
                report, report_fd = pipe(stack, writing_ends)
                output, output_fd = stream_pipe(root / "dev/stdout", user.id)
                stack.callback(os.close, output)
                writing_ends.callback(os.close, output_fd)
                (root / "dev/stderr").unlink(missing_ok=True)
                (root / "dev/stderr").symlink_to("stdout")
                order = {
                    "root": str(root),
                    "user_id": user.id,
                    "folder": str(WORKSPACE),
                    "words": [*command.program, SCRIPT],
                    "variables": dict(command.variables),
                    "largest_file_bytes": command.largest_file_bytes,
                    "filter": self._filter,
                    "status_fd": status_fd,
                    "report_fd": report_fd,
                }
                order_fd = nameless_file(stack, marshal.dumps(order)).fileno()
                process = subprocess.Popen(
                    [sys.executable, "-S", "-P", _KEEPER, str(order_fd)],
                    stdin=nameless_file(stack, command.stdin),
                    stdout=output_fd,
                    stderr=output_fd,
                    pass_fds=(order_fd, status_fd, report_fd),
                    env=interpreter_variables(),
                    start_new_session=True,
                )
            with process:
                folders = (root / WORKSPACE.name, root / "tmp")
                yield Running(process, output, status, report, folders, _processes_in, _kill)
