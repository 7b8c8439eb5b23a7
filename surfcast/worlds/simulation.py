"""Simulating an ocean and storing its rows, in a demo archive or in a world's folder.

This is the one module of the feature that loads NumPy and Arrow, so the others import it late.
NumPy, Arrow and DuckDB all release the interpreter's lock, so threads here really do overlap.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from surfcast import archive, schemas
from surfcast.archive.records import record_file
from surfcast.archive.tides import tide_span
from surfcast.contract import DEVELOPMENT_END, SPLIT_YEARS, Progress
from surfcast.datagen.catalog_files import catalog_table
from surfcast.datagen.ocean.chance import FIRST_INSTANT
from surfcast.datagen.ocean.tables import Ocean
from surfcast.datagen.tides import predict_tides, tide_station_ids
from surfcast.worlds.recipe import Recipe

# The size of DuckDB's own row groups.
_ARCHIVE_ROW_GROUP_ROWS = 122_880
# A world's are small, so that a query for some days reads little else.
_WORLD_ROW_GROUP_ROWS = 32_768
_WORLD_TIDE_MARGIN = timedelta(days=14)
# How many batches of guidance may wait to be stored. Each takes 45 MB.
_BATCHES_AHEAD = 2
# Once it has freed a block this large, glibc reuses the memory of smaller arrays. Until then it
# asks the kernel for fresh pages for each.
_LARGE_BLOCK_BYTES = 31 * 1024**2


def _insert(
    connection: archive.Connection, table: str, rows: pa.Table, source: str = "demo"
) -> None:
    # DuckDB compresses each batch on one thread. It holds whatever is registered until the
    # transaction ends, so it is given a stream, which lets go of the rows once they are read.
    batches = iter(rows.to_batches(_ARCHIVE_ROW_GROUP_ROWS))
    connection.register("demo_rows", pa.RecordBatchReader.from_batches(rows.schema, batches))
    connection.execute(
        f"insert into main.{table} by name select *, '{source}' as source from demo_rows"
    )
    connection.unregister("demo_rows")


def _guidance_ahead(ocean: Ocean, thread: Executor) -> Iterator[pa.Table]:
    """Start simulating guidance on `thread`, which then keeps a few batches ahead of the reader."""
    batches = ocean.guidance()
    coming = deque(thread.submit(next, batches, None) for _ in range(_BATCHES_AHEAD))

    def next_batch() -> pa.Table | None:
        coming.append(thread.submit(next, batches, None))
        return coming.popleft().result()

    return (next_batch() for _ in range(ocean.guidance_batches))


def write_demo(ocean: Ocean, path: Path, block_bytes: int | None, report: Progress) -> None:
    """Make a new archive of the ocean's rows."""
    np.empty(_LARGE_BLOCK_BYTES, np.uint8)  # This is made only to be freed.
    steps = ocean.guidance_batches + 2
    report(0, steps)
    with ThreadPoolExecutor(1) as model_thread, ThreadPoolExecutor(1) as shore_thread:
        guidance = _guidance_ahead(ocean, model_thread)
        buoys = shore_thread.submit(ocean.buoys)
        winds = shore_thread.submit(ocean.winds)
        # These are the tides that an ingest of the same rows would add.
        start, end = tide_span(*ocean.guidance_years())
        tides = shore_thread.submit(predict_tides, tide_station_ids(), start, end)
        surf_reports = shore_thread.submit(lambda: ocean.surf_reports(tides.result()))

        with archive.creating(path, block_bytes=block_bytes) as connection:
            archive.note_data_change(connection, "synthetic")
            connection.execute("update main.archive_info set demo_seed = ?", [str(ocean.seed)])
            # DuckDB would try each method on each column of guidance, and never choose these.
            connection.execute("set force_compression = 'alp'")
            connection.execute("set disabled_compression_methods = 'bitpacking,fsst,zstd'")
            for done, batch in enumerate(guidance, start=1):
                _insert(connection, "guidance", batch)
                report(done, steps)
            connection.execute("reset disabled_compression_methods")
            _insert(connection, "buoys", buoys.result())
            _insert(connection, "winds", winds.result())
            report(steps - 1, steps)
            _insert(connection, "tides", tides.result(), source="harmonic")
            _insert(connection, "surf_reports", surf_reports.result())
    report(steps, steps)


def _spots_of(recipe: Recipe) -> pa.Table:
    return catalog_table("spots").filter(pc.field("spot").isin(recipe.plan.spots))


def write_world(recipe: Recipe, folder: Path) -> None:
    """Write a world's tables into an empty folder, as Parquet files."""
    plan = recipe.plan
    graded_year = SPLIT_YEARS[recipe.split]
    ocean = plan.ocean(recipe.ocean_seed, graded_year)
    spots = _spots_of(recipe)

    def write(table: str, rows: pa.Table) -> None:
        pq.write_table(rows, record_file(folder, table), _WORLD_ROW_GROUP_ROWS, compression="zstd")

    def write_tides_reports_and_guidance() -> None:
        start = datetime(plan.first_year, 1, 1, tzinfo=UTC) - _WORLD_TIDE_MARGIN
        end = datetime(graded_year + 1, 1, 1, tzinfo=UTC) + _WORLD_TIDE_MARGIN
        tides = predict_tides(spots["tide_station_id"].to_pylist(), start, end)
        write("tides", tides)
        write("surf_reports", ocean.surf_reports(tides))
        write("guidance", pa.concat_tables(ocean.guidance()))

    write("spots", spots)
    with ThreadPoolExecutor(1) as thread:
        other_half = thread.submit(write_tides_reports_and_guidance)
        write("buoys", ocean.buoys())
        write("winds", ocean.winds())
        other_half.result()


def simulate_twin(recipe: Recipe) -> dict[str, pa.Table]:
    """The six tables of a world's twin, in the columns and order of an input folder."""
    ocean = recipe.plan.twin(recipe.ocean_seed, recipe.twin_seed)
    spots = _spots_of(recipe)
    tides = predict_tides(spots["tide_station_id"].to_pylist(), FIRST_INSTANT, DEVELOPMENT_END)
    tables = {
        "spots": spots,
        "buoys": ocean.buoys(),
        "winds": ocean.winds(),
        "surf_reports": ocean.surf_reports(tides),
        "guidance": pa.concat_tables(ocean.guidance()),
        "tides": tides,
    }
    for name, schema in schemas.INPUT_SCHEMAS.items():
        order = (schema.names[0], "valid_at", "observed_at", "available_at")
        keys = [(column, "ascending") for column in order if column in schema.names]
        tables[name] = tables[name].select(schema.names).sort_by(keys)
    return tables
