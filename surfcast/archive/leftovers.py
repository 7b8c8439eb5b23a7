"""Temporary folders that, if their owner is killed, the next writer removes."""

import fcntl
import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

DRAFT = "draft.duckdb"
_SPILL = "surfcast-spill-"
# What mkdtemp adds to a prefix.
_RANDOM_PART = "[a-z0-9_]" * 8


def _lock(folder: Path, held: ExitStack) -> None:
    """Raises BlockingIOError if a living process has it."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    held.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def _owned_folder(parent: Path | None, prefix: str) -> Iterator[Path]:
    with ExitStack() as held:
        while True:
            folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
            # Until it is locked, another process may take it for a leftover.
            with suppress(BlockingIOError, FileNotFoundError):
                _lock(folder, held)
                if folder.exists():
                    break
        held.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """Where to build the file that is to become `path`."""
    with _owned_folder(path.parent, f".{path.name}.") as folder:
        yield folder / DRAFT


@contextmanager
def spill_folder() -> Iterator[Path]:
    with _owned_folder(None, _SPILL) as folder:
        yield folder


def remove_leftovers(path: Path) -> None:
    """Remove this archive's drafts, and DuckDB's spilled rows, whose processes have died."""
    drafts = path.parent.glob(f".{glob.escape(path.name)}.{_RANDOM_PART}")
    for folder in [*drafts, *Path(tempfile.gettempdir()).glob(_SPILL + _RANDOM_PART)]:
        with suppress(OSError), ExitStack() as held:
            _lock(folder, held)
            # A folder of the user's may have such a name too.
            if all(DRAFT in it.name or "duckdb_temp" in it.name for it in folder.iterdir()):
                shutil.rmtree(folder)
