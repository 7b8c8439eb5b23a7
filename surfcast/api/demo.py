"""The synthetic archive, which needs no download."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from surfcast import archive
from surfcast.api.locate import DEMO_ARCHIVE, PathLike, named_archive
from surfcast.errors import InputError
from surfcast.loading.demo import DEFAULT_SEED, Progress, build_demo, refuse_real, replace_demo

_SEED_BITS = 128


@dataclass(frozen=True)
class DemoArchive:
    path: Path
    # False if this seed's archive was already there.
    built: bool


def _chosen_seed(seed: int | Literal["random"]) -> int:
    if seed == "random":
        return secrets.randbits(_SEED_BITS)
    if isinstance(seed, bool) or not isinstance(seed, int) or not 0 <= seed < 2**_SEED_BITS:
        raise InputError(f"A seed is 'random' or a whole number from 0 to 2^{_SEED_BITS} - 1.")
    return seed


def demo(
    seed: int | Literal["random"] = DEFAULT_SEED,
    *,
    db: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> DemoArchive:
    """Make an archive of the simulated ocean, 2018-2025, at `db` or ./surfcast-demo.duckdb.

    The same seed gives the same rows, and "random" picks one that nobody can guess. `force`
    replaces a synthetic or empty archive, with its grades. Real data and other files are never
    replaced. `progress` is called with (done, total).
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
        refuse_real(connection, path)
        held = archive.archive_info(connection)
    if force:
        replace_demo(path, number, progress=progress)
    elif held.demo_seed != str(number):
        what = "a synthetic archive from another seed" if held.data_kind else "an empty archive"
        raise InputError(
            f"{path} is {what}. Add --force to replace it and any grades in it, "
            "or name another file with --db."
        )
    return DemoArchive(path, built=force)
