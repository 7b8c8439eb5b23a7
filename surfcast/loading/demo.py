"""Making an archive of the demo ocean, and replacing one."""

import shutil
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa

from surfcast import archive
from surfcast.archive.faults import require_writable
from surfcast.archive.leftovers import draft_beside, remove_leftovers
from surfcast.archive.records import pending_folder
from surfcast.datagen.ocean import Ocean
from surfcast.errors import InputError
from surfcast.loading.tides import fill_tides

DEFAULT_SEED = 0
_ROW_GROUP_ROWS = 122_880

Progress: TypeAlias = Callable[[int, int], None]


def _insert(connection: archive.Connection, table: str, rows: pa.Table) -> None:
    # DuckDB compresses each Arrow batch on one thread.
    batches = rows.to_batches(_ROW_GROUP_ROWS)
    connection.register("demo_rows", pa.Table.from_batches(batches, rows.schema))
    connection.execute(
        f"insert into main.{table} by name select *, 'demo' as source from demo_rows"
    )
    connection.unregister("demo_rows")


def build_demo(
    path: Path,
    seed: int = DEFAULT_SEED,
    *,
    start: datetime | None = None,
    end: datetime | None = None,
    spots: Collection[str] | None = None,
    block_bytes: int | None = None,
    progress: Progress | None = None,
) -> None:
    """Make a synthetic archive, or raise FileExistsError if `path` is taken.

    `start`, `end` and `spots` cut a small archive out of the same ocean: those spots' observations
    from `start` until `end`, and guidance for every issue time between. `progress` is called with
    (done, total).
    """
    if path.exists():
        raise FileExistsError(path)
    ocean = Ocean(seed, start=start, end=end, spots=spots)
    report = progress or (lambda done, total: None)
    with (
        archive.creating(path, block_bytes=block_bytes) as connection,
        ThreadPoolExecutor(1) as pool,
    ):
        archive.note_data_change(connection, "synthetic")
        connection.execute("update main.archive_info set demo_seed = ?", [str(seed)])
        # NumPy and DuckDB both release the interpreter's lock, so this uses a second core.
        buoys, winds = pool.submit(ocean.buoys), pool.submit(ocean.winds)
        steps = ocean.guidance_batches + 2
        for done, batch in enumerate(ocean.guidance(), start=1):
            _insert(connection, "guidance", batch)
            report(done, steps)
        _insert(connection, "buoys", buoys.result())
        _insert(connection, "winds", winds.result())
        report(steps - 1, steps)
        # The surf depends on the very tides that a forecaster is given.
        fill_tides(connection)
        tides = connection.sql("from main.tides").to_arrow_table()
        _insert(connection, "surf_reports", ocean.surf_reports(tides))
    report(steps, steps)


def refuse_real(connection: archive.Connection, path: Path) -> None:
    if archive.archive_info(connection).data_kind == "real":
        raise InputError(
            f"{path} holds real data, which the demo never replaces. Name another file with --db."
        )


def replace_demo(path: Path, seed: int, *, progress: Progress | None = None) -> None:
    """Build a new synthetic archive, then swap it for the one at `path`, grades and all."""
    real_path = path.resolve()
    require_writable(path, f"replace {path}")
    remove_leftovers(real_path)
    with draft_beside(real_path) as draft:
        build_demo(draft, seed, progress=progress)
        # The read lock keeps writers out, so no log of the old file can appear beside the new one.
        with archive.reading(path) as connection:
            refuse_real(connection, path)
            real_path.with_name(real_path.name + ".wal").unlink(missing_ok=True)
            shutil.rmtree(pending_folder(path), ignore_errors=True)
            draft.replace(real_path)
