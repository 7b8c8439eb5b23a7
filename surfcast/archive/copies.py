"""A copy of an archive to rehearse a change on."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from surfcast.archive.connect import attached
from surfcast.archive.leftovers import DRAFT, spill_folder
from surfcast.archive.migrate import unapplied_migrations
from surfcast.errors import explaining_shortages


@contextmanager
def scratch_copy(path: Path, wanted: bool = True) -> Iterator[Path]:
    """A temporary file like `path`, and missing if it is. Unless `wanted`, `path` itself."""
    if not wanted:
        yield path
        return
    with spill_folder() as folder:
        if path.exists():
            with attached(path, "read_only") as connection, explaining_shortages(folder):
                unapplied_migrations(connection, path)  # Refuses what is not ours, by its own name.
                with suppress(FileNotFoundError):
                    shutil.copyfile(f"{path.resolve()}.wal", folder / f"{DRAFT}.wal")
                # Last, since closing the file lets go of the lock that holds writers off.
                shutil.copyfile(path, folder / DRAFT)
        yield folder / DRAFT
