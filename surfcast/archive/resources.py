"""The SQL and catalog files that ship inside the package."""

import csv
import hashlib
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable


def _walk(folder: Traversable, prefix: str) -> Iterator[tuple[str, str]]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _walk(entry, f"{prefix}{entry.name}/")
        elif entry.name.endswith((".sql", ".csv")):
            yield prefix + entry.name, entry.read_text(encoding="utf-8")


@cache
def packaged_files(folder: str) -> Mapping[str, str]:
    """The text of each file under `sql`, `migrations` or `catalog`, by relative path, in order."""
    return dict(_walk(resources.files("surfcast") / folder, ""))


@cache
def packaged_tables() -> Mapping[str, str]:
    """Each table that the migrations make, with its comment."""
    rows = csv.DictReader(packaged_files("sql")["tables.csv"].splitlines())
    return {row["table"]: row["comment"] for row in rows}


@cache
def fingerprint(folder: str) -> str:
    """A hash of a folder's exact text: cheap enough to compare at every open."""
    return hashlib.sha256(repr(list(packaged_files(folder).items())).encode()).hexdigest()
