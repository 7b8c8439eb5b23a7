"""Scoring forecasts that were made anywhere."""

import hashlib
import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import duckdb
import polars as pl
import pyarrow as pa

from surfcast import archive
from surfcast.api.catalog import catalog_of
from surfcast.api.locate import PathLike, archive_to_use
from surfcast.archive.connect import first_line
from surfcast.archive.faults import require_room_for_a_grade
from surfcast.archive.records import UNRECORDED
from surfcast.archive.rules import trusted_rules
from surfcast.contract import DEFAULT_RULES, TABLE_GUIDANCE_KINDS
from surfcast.datagen.sources import detect, unpack
from surfcast.datagen.sources.options import checked_options
from surfcast.datagen.sources.parsed import ReadOptions, UnusableFileError
from surfcast.datagen.tables import typed
from surfcast.datagen.tables.forecasts import read_forecasts
from surfcast.errors import GraderError, InputError
from surfcast.grading.read_results import read_score
from surfcast.grading.recording import record_grade
from surfcast.grading.results import Score
from surfcast.grading.scoring import new_grade_id
from surfcast.grading.tables import save_hours, score_saved
from surfcast.names import require_label
from surfcast.sandbox import private_folder

logger = logging.getLogger("surfcast")


def _is_path(table: object) -> bool:
    return isinstance(table, str | os.PathLike)


def _name(table: Any) -> str:
    return str(table).encode(errors="replace").decode() if _is_path(table) else "data frame"


def _read(table: Any, options: ReadOptions) -> tuple[pl.DataFrame, bytes]:
    """Its rows, and a digest of it."""
    try:
        if _is_path(table):
            data = unpack.read_bytes(Path(table).expanduser())
            digest, sheet = hashlib.sha256(data).digest(), detect.as_sheet(data, options)
            del data
        else:
            sheet = typed.from_frame(table, options)
            digest = sheet.rows.frame.hash_rows().to_numpy().tobytes()
        rows = read_forecasts(sheet, options)
    except UnusableFileError as error:
        error.file_name = _name(table)
        raise
    for note in rows.notes:
        logger.info("%s: %s", _name(table), note)
    return rows.frame, digest


def _hours(
    tables: Sequence[Any], options: ReadOptions, guidance: str | None
) -> tuple[pa.Table, str]:
    frames, digests = zip(*(_read(it, options) for it in tables), strict=True)
    frame = pl.concat(frames, how="diagonal")
    if guidance:
        frame = frame.with_columns(guidance_kind=pl.lit(guidance))
    read_as = repr(options.given()).encode()
    return frame.to_arrow(compat_level=pl.CompatLevel.newest()), hashlib.sha256(
        b"".join([*sorted(digests), read_as])
    ).hexdigest()


def _without_data_kind(hours: pa.Table, held: str) -> pa.Table:
    """`forecast -o` says which ocean its forecasts are of."""
    if "data_kind" not in hours.column_names:
        return hours
    other = "real" if held == "synthetic" else "synthetic"
    if other in pl.Series(hours["data_kind"]).unique():
        raise InputError(
            f"These forecasts were made from {other} data, and the archive's is {held}. "
            "Name another with --db."
        )
    return hours.drop_columns("data_kind")


def score(
    *tables: PathLike | Any,
    db: PathLike | None = None,
    label: str | None = None,
    rules: str | None = None,
    guidance: Literal["forecast", "hindsight", "none"] | None = None,
    **read_options: Any,
) -> Score:
    """Score files or data frames of forecasts against the baselines, as one table, and record it.

    A table has `spot`, `issue_time`, `valid_at` or `lead_h`, and any of `face_ft`, `hs_m`, `tp_s`,
    `dir_deg` and `rating`. `label` is its name, by default the first file's. The other options are
    those of `ingest`: `spot`, `timezone`, `date_order`, `time_of_day`, `scale`, `units`, `sheet`
    and `ranges_from_dates`.
    """
    if not tables:
        raise InputError("Name at least one file of forecasts.")
    if guidance not in (None, *TABLE_GUIDANCE_KINDS):
        raise InputError(f"Guidance is one of {', '.join(TABLE_GUIDANCE_KINDS)}, not {guidance!r}.")
    require_label(label)
    if missing := [it for it in tables if _is_path(it) and not Path(it).expanduser().exists()]:
        raise InputError(f"There is no file {_name(missing[0])}.")
    path = archive_to_use(db)
    options = checked_options(**read_options, catalog=catalog_of(path))
    hours, sha256 = _hours(tables, options, guidance)
    require_room_for_a_grade(path)
    with private_folder() as work:
        (record := work / new_grade_id()).mkdir()
        with archive.reading(path, to_grade=True) as connection:
            version = trusted_rules(connection, rules or DEFAULT_RULES)
            hours = _without_data_kind(hours, archive.archive_info(connection).data_kind or "real")
            try:
                save_hours(connection, record, hours)
                # Pairing a year needs the room.
                del hours
                score_saved(connection, record, version, label or _name(tables[0]), sha256)
            except duckdb.Error as error:
                raise GraderError(f"Scoring failed: {first_line(error)}") from error
            result = replace(read_score(connection, UNRECORDED), grade_id=record.name)
        if guidance and result.guidance != guidance:
            raise InputError(
                f"The archive has {guidance} guidance for under half of these runs. "
                "Leave out --guidance."
            )
        record_grade(path, record)
    return result
