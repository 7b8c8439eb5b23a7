"""Loading many small model runs at once: one merge for a batch, and a record for each file."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl
import pyarrow as pa

from surfcast import archive
from surfcast.archive.load import merge_rows
from surfcast.loading.ingest import SourceFile, source_record
from surfcast.loading.tides import fill_tides
from surfcast.schemas import GUIDANCE

# This bounds memory and the lock's time.
ROWS_PER_BATCH = 200_000

_INSERT_RECORDS = """
insert into main.source_files
select
    (select coalesce(max(file_number), 0) from main.source_files) + place, origin, sha256, format,
    options, ids, first_at, last_at, rows_read, rows_kept,
    map(reasons::varchar[], counts::bigint[]), now()
from run_records
"""


def _rows_by_format(files: Sequence[SourceFile]) -> dict[str, pa.Table]:
    """Two runs can share a first step, and then the later file wins."""
    tables: dict[str, list[pa.Table]] = {}
    for file in files:
        tables.setdefault(file.parsed.format, []).append(file.parsed.tables["guidance"])
    return {
        format: pl.DataFrame(pa.concat_tables(parts))
        .unique(["point_id", "available_at", "valid_at"], keep="last", maintain_order=True)
        .to_arrow()
        .cast(GUIDANCE)
        for format, parts in tables.items()
    }


def _write(path: Path, files: Sequence[SourceFile]) -> None:
    rows = _rows_by_format(files)
    records = [{"place": place, **source_record(file)} for place, file in enumerate(files, 1)]
    archive.create_if_missing(path)
    with archive.writing(path) as connection:
        merged = [merge_rows(connection, "guidance", it, format) for format, it in rows.items()]
        connection.register("run_records", pa.Table.from_pylist(records))
        connection.execute(_INSERT_RECORDS)
        if fill_tides(connection) or any(it.added or it.replaced for it in merged):
            archive.note_data_change(connection, "real")


def load_model_runs(path: Path, files: Iterable[SourceFile]) -> None:
    """Like `load_files`, for guidance that the archive has not seen. A batch goes in whole."""
    batch, rows = [], 0
    for file in files:
        batch.append(file)
        rows += file.rows
        if rows >= ROWS_PER_BATCH:
            _write(path, batch)
            batch, rows = [], 0
    if batch:
        _write(path, batch)
