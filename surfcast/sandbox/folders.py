"""Temporary folders that do not outlive the grader, and folders that runs can share."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from surfcast.errors import host_fault

_YEAR_NS = 365 * 24 * 3600 * 10**9

# A program may have left folders that are unreadable, or too deep for shutil.rmtree.
_REMOVE = 'rm -rf -- "$0" || { chmod -R u+rwx "$0"; rm -rf -- "$0"; }'
# Its input ends when the grader does, however that comes about. A run may take a moment to die.
# The subshell outlives a supervisor, such as Ray, that kills a process's direct children.
_JANITOR = f'trap "" HUP INT TERM; (read -r _; {_REMOVE} || {{ sleep 1; {_REMOVE}; }}); exit'


def _shell(script: str, folder: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", script, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
        start_new_session=True,
    )


@contextmanager
def private_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder, removed at the end of the block, or when this process is killed."""
    with ExitStack() as undo:
        try:
            folder = Path(tempfile.mkdtemp(prefix="surfcast-", dir=parent)).resolve()
            undo.callback(folder.rmdir)
            janitor = _shell(_JANITOR, folder)
        except OSError as error:
            raise host_fault(error) or error from error
        undo.pop_all()
    try:
        yield folder
    finally:
        janitor.communicate(b"\n")


def remove_folder(folder: Path) -> None:
    """Remove a folder that a program wrote to."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        _shell(_REMOVE, folder).communicate()


def freeze_access_times(folder: Path) -> None:
    """Keep reading from leaving a mark that another run could see.

    Under `relatime`, Linux's default, a read does not move an access time that is in the future.
    """
    now_ns = time.time_ns()
    if folder.stat().st_atime_ns > now_ns + _YEAR_NS // 2:
        return
    # The folder itself comes last, so that the test above speaks for all of it.
    for path in [*folder.rglob("*"), folder]:
        os.utime(path, ns=(now_ns + _YEAR_NS, path.stat().st_mtime_ns))
