"""Temporary folders that never outlive their process, and writing a folder whole or not at all.

Each temporary folder is guarded twice:

- A janitor, which is a small shell process, removes it when its owner ends, even by `kill -9`.
- The owner holds a lock on it. If the janitor dies too, as in a power cut or when a container is
  stopped, the folder can be locked by anyone. The next command takes that as leave to remove it.
"""

import fcntl
import glob
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from surfcast.errors import InputError, explaining_shortages, host_fault

DRAFT_PREFIX = ".surfcast-draft-"
PRIVATE_PREFIX = "surfcast-spill-"
# The name of an archive inside a temporary folder.
DRAFT = "draft.duckdb"
# A pattern for the eight characters that mkdtemp adds to a prefix.
_RANDOM_PART = "[a-z0-9_]" * 8

# A program may have left folders that are unreadable, or too deep for shutil.rmtree.
_REMOVE = 'rm -rf -- "$0" || { chmod -R u+rwx "$0"; rm -rf -- "$0"; }'
# The janitor waits for its input, which ends when the owner does. It tries twice, because a run may
# take a moment to die. The subshell outlives a supervisor, such as Ray, that kills direct children.
_JANITOR = f'trap "" HUP INT TERM; (read -r _; {_REMOVE} || {{ sleep 1; {_REMOVE}; }}); exit'

IsReplaceable = Callable[[Path], bool]


# Temporary folders


@contextmanager
def private_folder(parent: Path | None = None) -> Iterator[Path]:
    """A folder for files that nobody needs afterwards, by default in the system's temporary one."""
    with ExitStack() as cleanup:
        try:
            parent = parent or Path(tempfile.gettempdir())
            folder = cleanup.enter_context(_guarded_folder(parent, PRIVATE_PREFIX))
        except OSError as error:
            raise host_fault(error) or error from error
        yield folder


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent`, in which to build something that is then renamed into place."""
    with _guarded_folder(parent, DRAFT_PREFIX) as folder:
        yield folder


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """The path at which to build the archive that is to become `path`."""
    with draft_folder(path.parent) as folder:
        yield folder / DRAFT


def place_new(draft: Path, path: Path) -> None:
    """Give a finished file its name. Raises FileExistsError if something has the name by then."""
    try:
        # Unlike a rename, a link never replaces a file that another process has just made.
        os.link(draft, path)
    except OSError:
        if path.exists():
            raise FileExistsError(path) from None
        # Some file systems have no links.
        draft.rename(path)


@contextmanager
def _guarded_folder(parent: Path, prefix: str) -> Iterator[Path]:
    parent = parent.resolve()
    _remove_abandoned_once(parent, prefix)
    with ExitStack() as cleanup:
        folder = _new_locked_folder(parent, prefix, cleanup)
        try:
            janitor = _start_shell(_JANITOR, folder)
        except OSError:
            folder.rmdir()
            raise
        cleanup.callback(janitor.communicate, b"\n")
        yield folder


def _new_locked_folder(parent: Path, prefix: str, cleanup: ExitStack) -> Path:
    # Until the folder is locked, another process may take it for a leftover and remove it.
    while True:
        folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
        with suppress(BlockingIOError, FileNotFoundError):
            cleanup.enter_context(_locked(folder))
            if folder.exists():
                return folder


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold the folder's lock. Raises BlockingIOError if a living process has it."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _start_shell(script: str, folder: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", script, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
        start_new_session=True,
    )


# Removing what was left


def remove_folder(folder: Path) -> None:
    """Remove a folder, even one that a program has made unreadable or very deep."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        _start_shell(_REMOVE, folder).communicate()


def remove_leftovers(archive: Path) -> None:
    """Remove abandoned folders near an archive, in the working folder and in the temporary one."""
    real_path = archive.resolve()
    companions = f"{glob.escape(real_path.name)}.*"
    for place in ("", f"{companions}/", f"{companions}/*.programs/"):
        _remove_abandoned(real_path.parent, place + DRAFT_PREFIX)
    _remove_abandoned(Path(), DRAFT_PREFIX)
    _remove_abandoned(Path(tempfile.gettempdir()), PRIVATE_PREFIX)


def _remove_abandoned(parent: Path, prefix_pattern: str) -> None:
    with suppress(OSError):
        for folder in list(parent.glob(prefix_pattern + _RANDOM_PART)):
            with suppress(OSError), _locked(folder):
                remove_folder(folder)


# A command opens its archive and makes folders many times, and need look only the first time.
remove_leftovers_once = cache(remove_leftovers)
_remove_abandoned_once = cache(_remove_abandoned)


# Writing a folder that the user named


def require_free(folder: Path, is_replaceable: IsReplaceable | None = None) -> None:
    """Refuse a destination unless it is absent, empty, or something that may be replaced."""
    try:
        if not folder.exists():
            return
        if not folder.is_dir():
            raise InputError(f"{folder} is a file. Name a new or empty folder.")
        if any(folder.iterdir()) and not (is_replaceable and is_replaceable(folder)):
            raise InputError(f"{folder} already holds other files. Name a new or empty folder.")
    except OSError as error:
        raise InputError(f"Cannot use {folder}: {error.strerror}.") from error


@contextmanager
def drafting(folder: Path, is_replaceable: IsReplaceable | None = None) -> Iterator[Path]:
    """Give an empty folder to fill, whose contents become `folder`'s if the block finishes."""
    require_free(folder, is_replaceable)
    target = folder.resolve()
    cleanup = ExitStack()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        work = cleanup.enter_context(draft_folder(target.parent))
    except OSError as error:
        unwritable = InputError(f"Cannot write {folder}: {error.strerror}.")
        raise host_fault(error, folder) or unwritable from error
    with cleanup, explaining_shortages(folder):
        draft = work / "draft"
        draft.mkdir()
        yield draft
        require_free(folder, is_replaceable)
        if not target.exists():
            draft.rename(target)
            return
        # The folder itself stays, since it may be someone's working directory.
        for entry in sorted(draft.iterdir()):
            entry.replace(target / entry.name)
