"""What never enters a submission: clutter, and the truth that SurfCast keeps on disk.

Archives are known by their content, so that a copy under any name stays out and a program's own
DuckDB file comes along. Every file is opened through its folder's descriptor, never by a link.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

LEFT_OUT_NAMES = ("__pycache__", ".git", ".venv", "surfcast-downloads")
# What DuckDB and SurfCast add to an archive's name for the things that they keep beside it.
_COMPANIONS = (".wal", ".wal.checkpoint", ".wal.recovery", ".tmp", ".pending", ".programs")
# Names that every release has put in an archive's catalog, which DuckDB stores as plain text.
_ARCHIVE_MARKS = (b"sql_fingerprint", b"catalog_fingerprint", b"rules_v1")
# A folder that holds one of these is a virtual environment, or the record of a grade.
_FOLDER_MARKS = ("pyvenv.cfg", "grade_pairs.parquet")
_BLOCK_BYTES = 1024**2
_SEARCHED_PER_ALLOWED_BYTE = 20
# What a program's author can bring about. The copy then judges that entry for itself.
_NOT_THERE = (FileNotFoundError, NotADirectoryError, PermissionError)


class Sieve:
    """For one submission."""

    def __init__(self, limit_bytes: int) -> None:
        self._limit_bytes = limit_bytes
        self._search_bytes_left = _SEARCHED_PER_ALLOWED_BYTE * limit_bytes

    def kept(self, folder: int, names: list[str]) -> list[str]:
        """Those of a folder's entries that belong to the program, in order."""
        archives = {name for name in sorted(names) if self._is_archive(folder, name)}
        left_out = {
            *LEFT_OUT_NAMES,
            *(name + end for name in archives for end in ("", *_COMPANIONS)),
        }
        return sorted(
            name
            for name in names
            if name not in left_out
            and not _has_lost_its_archive(name, names)
            and not _is_not_the_programs_folder(folder, name)
        )

    def _is_archive(self, folder: int, name: str) -> bool:
        with suppress(*_NOT_THERE), _opened(folder, name, stat.S_IFREG) as file:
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
    stem, _, end = name.rpartition(".duckdb.")
    return bool(stem) and f".{end}" in _COMPANIONS and f"{stem}.duckdb" not in names


@contextmanager
def _opened(folder: int, name: str, kind: int) -> Iterator[int]:
    if stat.S_IFMT(os.lstat(name, dir_fd=folder).st_mode) != kind:
        raise FileNotFoundError(name)
    entry = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        yield entry
    finally:
        os.close(entry)


def _is_not_the_programs_folder(folder: int, name: str) -> bool:
    with suppress(*_NOT_THERE), _opened(folder, name, stat.S_IFDIR) as inside:
        held = os.listdir(inside)  # noqa: PTH208 (a descriptor)
        is_draft = name.startswith(".") and any(it.startswith("draft.duckdb") for it in held)
        if is_draft or any(mark in held for mark in _FOLDER_MARKS):
            return True
        # One source's downloads, in a cache of any name.
        with _opened(inside, "index.jsonl", stat.S_IFREG) as index:
            start = os.read(index, 4096)
        return all(key in start for key in (b'"url"', b'"asked_at"', b'"sha256"'))
    return False
