"""Exporting the development data."""

from collections.abc import Iterable
from pathlib import Path

from surfcast.contract import DEVELOPMENT_END
from surfcast.folders import drafting, require_free
from surfcast.inputs.development import (
    README,
    README_TITLE,
    Export,
    require_development_years,
    write_export,
)
from surfcast.inputs.dictionary import data_dictionary
from surfcast.locate import PathLike, would_build_demo
from surfcast.names import parse_years
from surfcast.schemas import INPUT_SCHEMAS
from surfcast.worlds.api import data_of

__all__ = ["Export", "data_dictionary", "export"]


def _is_export(folder: Path) -> bool:
    ours = {README, *(f"{table}.parquet" for table in INPUT_SCHEMAS)}
    return {path.name for path in folder.iterdir()} == ours and (
        (folder / README).read_bytes().startswith(README_TITLE.encode())
    )


def export(
    folder: PathLike,
    *,
    db: PathLike | None = None,
    years: str | int | Iterable[int] = (),
    task: str | None = None,
    world_key: str | None = None,
) -> Export:
    """Write the data from before the train year as six Parquet files, with a data dictionary.

    `folder` must be new, empty, or an earlier export, which is replaced. `years` narrows the
    export; a withheld year is refused. `task` gives that task's data, which for a world is its own.
    """
    target = Path(folder).expanduser()
    years = years if isinstance(years, str | int) else list(years)
    chosen = [] if years == [] else parse_years(years)
    if would_build_demo(db):
        require_development_years(chosen, DEVELOPMENT_END.year)
    require_free(target, _is_export)
    with data_of(db, task, world_key) as path, drafting(target, _is_export) as draft:
        return write_export(path, draft, chosen)
