"""The synthetic archive, which needs no download."""

import logging
import secrets
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from surfcast import archive
from surfcast.archive.connect import require_writable
from surfcast.archive.records import pending_folder
from surfcast.contract import SPLIT_YEARS, Progress
from surfcast.errors import InputError
from surfcast.folders import draft_beside, remove_leftovers
from surfcast.locate import DEMO_ARCHIVE, PathLike, named_archive

# The ocean of the manual's figures. Anyone with the package can make it again.
PUBLIC_SEED = 0
_SEED_BITS = 128

logger = logging.getLogger("surfcast")


@dataclass(frozen=True)
class DemoArchive:
    """Where a demo archive is, and whether this call made it."""

    path: Path
    built: bool


def secret_seed() -> int:
    """A seed that nobody can guess. The generator is public, so only its seed hides an ocean."""
    return secrets.randbits(_SEED_BITS)


def build_demo(
    path: Path,
    seed: int = PUBLIC_SEED,
    *,
    start: datetime | None = None,
    end: datetime | None = None,
    spots: Collection[str] | None = None,
    block_bytes: int | None = None,
    progress: Progress | None = None,
) -> None:
    """Make a synthetic archive, or raise FileExistsError if `path` is taken.

    `start`, `end` and `spots` cut a small archive out of the same ocean: those spots' observations
    from `start` until `end`, and guidance for every issue time between.
    """
    if path.exists():
        raise FileExistsError(path)
    from surfcast.datagen.ocean.tables import Ocean
    from surfcast.worlds.simulation import write_demo

    ocean = Ocean(seed, start=start, end=end, spots=spots)
    write_demo(ocean, path, block_bytes, progress or (lambda done, total: None))


def _refuse_real(connection: archive.Connection, path: Path) -> None:
    if archive.archive_info(connection).data_kind == "real":
        raise InputError(
            f"{path} holds real data, which the demo never replaces. Name another file with --db."
        )


def _replace_demo(path: Path, seed: int, *, progress: Progress | None = None) -> None:
    """Build a new synthetic archive, then swap it for the one at `path`, grades and all."""
    real_path = path.resolve()
    require_writable(path, f"replace {path}")
    remove_leftovers(real_path)
    with draft_beside(real_path) as draft:
        build_demo(draft, seed, progress=progress)
        # The read lock keeps writers out, so no log of the old file can appear beside the new one.
        with archive.reading(path, or_a_copy=False) as connection:
            _refuse_real(connection, path)
            real_path.with_name(real_path.name + ".wal").unlink(missing_ok=True)
            shutil.rmtree(pending_folder(path), ignore_errors=True)
            draft.replace(real_path)


def _chosen_seed(seed: int | Literal["random"] | None) -> int:
    if seed is None or seed == "random":
        return secret_seed()
    if isinstance(seed, bool) or not isinstance(seed, int) or not 0 <= seed < 2**_SEED_BITS:
        raise InputError(
            f"That seed cannot be used. Give a whole number from 0 to 2^{_SEED_BITS} - 1, or "
            "'random'."
        )
    return seed


def demo(
    seed: int | Literal["random"] | None = None,
    *,
    db: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> DemoArchive:
    """Make an archive of the simulated ocean, 2018-2025, at `db` or ./surfcast-demo.duckdb.

    The same seed gives the same rows, and "random" picks one that nobody can guess. With no seed,
    a demo archive that is already there is kept, and a new one gets a random seed. `force`
    replaces a synthetic or empty archive, with its grades. Real data and other files are never
    replaced.
    """
    number = _chosen_seed(seed)
    path = named_archive(db) or DEMO_ARCHIVE
    if not path.exists():
        try:
            build_demo(path, number, progress=progress)
            return DemoArchive(path, built=True)
        except FileExistsError:
            pass  # Another process got there first, so its archive is judged like any other.
    with archive.reading(path) as connection:
        _refuse_real(connection, path)
        held, years = archive.archive_info(connection), archive.years(connection)
    is_wanted = held.demo_seed is not None if seed is None else held.demo_seed == str(number)
    if force:
        _replace_demo(path, number, progress=progress)
        if years != archive.Years(**SPLIT_YEARS):
            logger.warning(
                "The new archive has the default years, and not %d and %d. `surfcast init` sets "
                "others.",
                years.train,
                years.test,
            )
    elif not is_wanted:
        what = "a synthetic archive from another seed" if held.data_kind else "an empty archive"
        raise InputError(
            f"{path} is {what}. Add --force to replace it and any grades in it, "
            "or name another file with --db."
        )
    return DemoArchive(path, built=force)
