"""Which archive a call means, and checking names against it before any work is done."""

import logging
import os
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeAlias

from surfcast import names
from surfcast.console.terminal import log_progress
from surfcast.environments import is_extra_task
from surfcast.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

DEFAULT_ARCHIVE = Path("surfcast.duckdb")
DEMO_ARCHIVE = Path("surfcast-demo.duckdb")
HOW_TO_REACH_THE_DEMO = f"For the demo archive and the grades in it, add --db {DEMO_ARCHIVE}."

_announced: set[Path] = set()

logger = logging.getLogger("surfcast")


def named_archive(db: PathLike | None) -> Path | None:
    """The archive that the caller or $SURFCAST_DB names, if either does."""
    name = db or os.environ.get("SURFCAST_DB")
    return Path(name).expanduser() if name else None


def archive_to_fill(db: PathLike | None) -> Path:
    """Where real data goes. The file may not exist yet."""
    return named_archive(db) or DEFAULT_ARCHIVE


def _archive_meant(db: PathLike | None) -> Path:
    """The archive that `archive_to_use` would give, without building one."""
    return named_archive(db) or (DEFAULT_ARCHIVE if DEFAULT_ARCHIVE.exists() else DEMO_ARCHIVE)


def would_build_demo(db: PathLike | None) -> bool:
    """Whether `archive_to_use` would build an archive, which a mistake should not wait for."""
    return not named_archive(db) and not _archive_meant(db).exists()


def require_rules(rules: str | None, db: PathLike | None) -> None:
    """Refuse unknown rules before a demo archive is built. An existing archive checks later."""
    if rules is None or not would_build_demo(db):
        return
    from surfcast.archive.installer.library import released_versions

    if rules not in released_versions():
        raise InputError(f"There are no rules {rules!r}. Use {', '.join(released_versions())}.")


def _spots_in(db: PathLike | None) -> list[str]:
    from surfcast import archive

    path = _archive_meant(db)
    if not path.exists():
        return []
    with archive.reading(path) as connection:
        return [spot for (spot,) in connection.sql("select spot from main.spots").fetchall()]


def require_spots(spots: Collection[str], db: PathLike | None) -> None:
    """Refuse an unknown spot. The archive is opened only for a name that is not packaged."""
    if not set(spots) <= set(names.spot_slugs()):
        names.require_spots(spots, _spots_in(db))


def require_task_name(name: str, db: PathLike | None) -> None:
    """Refuse an unknown surf task. The archive is opened only for a name that is not packaged."""
    try:
        names.require_task_name(name)
    except InputError:
        names.require_task_name(name, _spots_in(db))


def require_ranked_task(name: str, db: PathLike | None) -> None:
    """Refuse a name that is neither a surf task nor a task of another environment."""
    if not is_extra_task(name):
        require_task_name(name, db)


def _announce(path: Path, message: str) -> None:
    """Say which archive is in use, once, though a command may look for it several times."""
    if path.resolve() not in _announced:
        _announced.add(path.resolve())
        logger.info("%s", message)


def archive_to_use(db: PathLike | None) -> Path:
    """The named archive, else ./surfcast.duckdb, else the demo one, built on first use."""
    if named := named_archive(db):
        return named
    if DEFAULT_ARCHIVE.exists():
        if DEMO_ARCHIVE.exists():
            _announce(DEFAULT_ARCHIVE, f"Using {DEFAULT_ARCHIVE}. {HOW_TO_REACH_THE_DEMO}")
        return DEFAULT_ARCHIVE
    if DEMO_ARCHIVE.exists():
        _announce(DEMO_ARCHIVE, f"Using the synthetic demo archive, {DEMO_ARCHIVE}.")
        return DEMO_ARCHIVE
    from surfcast.worlds.api import build_demo, secret_seed

    _announce(DEMO_ARCHIVE, f"No archive was named, so a synthetic one is made: {DEMO_ARCHIVE}.")
    with suppress(FileExistsError):
        report = partial(log_progress, "Simulating the ocean")
        build_demo(DEMO_ARCHIVE, secret_seed(), progress=report)
    return DEMO_ARCHIVE


def archive_to_record_in(db: PathLike | None) -> Path:
    """As `archive_to_use`, for work that ends in a record. A world's folder can only be read."""
    path = archive_to_use(db)
    if path.is_dir():
        from surfcast.archive.shadow import refuse_world

        refuse_world(path)
    return path
