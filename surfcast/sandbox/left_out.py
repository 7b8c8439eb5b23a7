"""What is left out of a submission: clutter, and whatever SurfCast writes that may hold the truth.

A file or folder is known by what it holds, so that a copy under another name stays out and a
program's own database or table comes along. Every file is opened through its folder's descriptor,
never by a link.
"""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from surfcast.contract import DATA_TABLES
from surfcast.folders import DRAFT, DRAFT_PREFIX, PRIVATE_PREFIX

CLUTTER_NAMES = ("__pycache__", ".git", ".venv")
DOWNLOADS_NAME = "surfcast-downloads"

# Folders that SurfCast is still filling. What they hold may be too little to recognise.
_WORK_IN_PROGRESS = (DRAFT_PREFIX, PRIVATE_PREFIX)
# What DuckDB and SurfCast add to an archive's name for the things that they keep beside it.
_COMPANIONS = (
    ".wal",
    ".wal.checkpoint",
    ".wal.recovery",
    ".tmp",
    ".pending",
    ".programs",
    ".worlds",
)
# Names that every release has put in an archive's catalog, which DuckDB stores as plain text.
_ARCHIVE_MARKS = (b"sql_fingerprint", b"catalog_fingerprint", b"rules_v1")

# A text file is SurfCast's if its first bytes match all the patterns of one kind.
_TEXT_KINDS = {
    "a trajectory": (rb'\A\W*"event":\s*"start"', rb'"format":\s*\d', rb'"task":'),
    "a trajectory's page": (rb"\A\W*<!doctype html>", rb"--ink: #1b2730; --soft: #566773"),
    "a report": (rb"\A\W*<!doctype html>", rb"<title>SurfCast (report|models): "),
    "an index of downloads": (rb'\A\W*"', rb'"url"', rb'"asked_at"', rb'"sha256"'),
}
# A Parquet file is part of a record if it has all the columns of one of these sets.
_RECORD_COLUMNS = (
    {"grade_id"},
    {"truth_low", "truth_high"},
    {"episode_id", "draw_digest"},
    {"episode_id", "finish_reason"},
    {"episode_id", "call_number"},
)
# A folder is SurfCast's if the name of an entry in it matches one of these.
_FOLDER_KINDS = {
    "a record": r"(grade_records|grade_pairs|episode_records|cyclone\.grades)\.parquet",
    "a cache of worlds": r"[0-9a-f]{16}\.used",
    "a cache of fitted programs": r"\.(climatology|reference|tuned)\.lock",
    "rows that DuckDB spilled": r"duckdb_temp_.*\.(tmp|block)",
}
_WORLD_FILES = {f"{table}.parquet" for table in (*DATA_TABLES, "spots")}

_HEAD_BYTES = 4096
_BLOCK_BYTES = 1024**2
_SEARCHED_PER_ALLOWED_BYTE = 20
# A program's author can bring these errors about. They are ignored here, and the copy reports them.
_NOT_THERE = (FileNotFoundError, NotADirectoryError, PermissionError)


def is_clutter(folder: int, name: str) -> bool:
    """Whether this entry of the folder is a cache, a repository or a virtual environment."""
    if name in CLUTTER_NAMES:
        return True
    with suppress(*_NOT_THERE), _opened_if_kind(folder, name, stat.S_IFDIR) as inside:
        return "pyvenv.cfg" in os.listdir(inside)  # noqa: PTH208 (it is a descriptor)
    return False


class TruthFinder:
    """Finds SurfCast's own files and folders among those of one submission."""

    def __init__(self, limit_bytes: int, first_withheld_year: Callable[[], int]) -> None:
        self._limit_bytes = limit_bytes
        self._first_withheld_year = cache(first_withheld_year)
        self._search_bytes_left = _SEARCHED_PER_ALLOWED_BYTE * limit_bytes

    def among(self, folder: int, names: list[str]) -> set[str]:
        """Those of these entries of the folder that a program may not have."""
        archives = [name for name in sorted(names) if self._is_archive(folder, name)]
        companions = {name + ending for name in archives for ending in _COMPANIONS}
        return {
            name
            for name in names
            if name in archives
            or name in companions
            or name == DOWNLOADS_NAME
            or name.startswith(_WORK_IN_PROGRESS)
            or _has_lost_its_archive(name, names)
            or _is_our_file(folder, name, self._first_withheld_year)
            or _is_our_folder(folder, name, self._first_withheld_year)
        }

    def _is_archive(self, folder: int, name: str) -> bool:
        with suppress(*_NOT_THERE), _opened_if_kind(folder, name, stat.S_IFREG) as file:
            if os.pread(file, 4, 8) != b"DUCK":
                return False
            size_bytes = os.fstat(file).st_size
            # A database that is too large to search could not come along anyway.
            if size_bytes > min(self._limit_bytes, self._search_bytes_left):
                return True
            self._search_bytes_left -= size_bytes
            # Blocks overlap, so that no mark is cut.
            starts = range(0, size_bytes, _BLOCK_BYTES - 64)
            blocks = (os.pread(file, _BLOCK_BYTES, start) for start in starts)
            return any(mark in block for block in blocks for mark in _ARCHIVE_MARKS)
        return False


def _has_lost_its_archive(name: str, names: list[str]) -> bool:
    stem, _, ending = name.rpartition(".duckdb.")
    return bool(stem) and f".{ending}" in _COMPANIONS and f"{stem}.duckdb" not in names


def _is_our_file(folder: int, name: str, first_withheld_year: Callable[[], int]) -> bool:
    with suppress(*_NOT_THERE), _opened_if_kind(folder, name, stat.S_IFREG) as file:
        head = os.pread(file, _HEAD_BYTES, 0)
        if head.startswith(b"PAR1"):
            return _is_held_out_table(file, first_withheld_year)
        return any(
            all(re.search(pattern, head) for pattern in patterns)
            for patterns in _TEXT_KINDS.values()
        )
    return False


def _is_held_out_table(file: int, first_withheld_year: Callable[[], int]) -> bool:
    """Whether a Parquet file is part of a record, or has data from after the development years.

    A world and a run's input folder have such data. An export has the same columns, and has none.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    last_years = []
    # A file that cannot be read as a table is not one of ours.
    with suppress(pa.ArrowException, OSError, ValueError), os.fdopen(os.dup(file), "rb") as stream:
        footer = pq.read_metadata(stream)
        columns = footer.schema.names
        if any(marks <= set(columns) for marks in _RECORD_COLUMNS):
            return True
        if "available_at" not in columns:
            return False
        time_columns = [index for index, name in enumerate(columns) if name.endswith("_at")]
        for group in range(footer.num_row_groups):
            for column in time_columns:
                span = footer.row_group(group).column(column).statistics
                is_time = span is not None and span.logical_type.type == "TIMESTAMP"
                if is_time and span.has_min_max:
                    last_years.append(span.max.year)
    return bool(last_years) and max(last_years) >= first_withheld_year()


def _is_our_folder(folder: int, name: str, first_withheld_year: Callable[[], int]) -> bool:
    with suppress(*_NOT_THERE), _opened_if_kind(folder, name, stat.S_IFDIR) as inside:
        held = set(os.listdir(inside))  # noqa: PTH208 (it is a descriptor)
        if any(re.fullmatch(kind, entry) for kind in _FOLDER_KINDS.values() for entry in held):
            return True
        # A half-built archive may still have its catalog in its log.
        if f"{DRAFT}.wal" in held or (name.startswith(".") and DRAFT in held):
            return True
        # These go whole: a world with its spots and tides, and downloads with their index.
        telling = held if held <= _WORLD_FILES else held & {"index.jsonl"}
        return any(_is_our_file(inside, entry, first_withheld_year) for entry in telling)
    return False


@contextmanager
def _opened_if_kind(folder: int, name: str, kind: int) -> Iterator[int]:
    if stat.S_IFMT(os.lstat(name, dir_fd=folder).st_mode) != kind:
        raise FileNotFoundError(name)
    entry = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        yield entry
    finally:
        os.close(entry)
