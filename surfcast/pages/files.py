"""Saving a report, so that it appears whole and replaces nothing but another HTML file."""

import re
from pathlib import Path

from surfcast.errors import InputError
from surfcast.folders import draft_folder
from surfcast.locate import PathLike

# An empty file counts as HTML, since replacing it loses nothing.
_HTML_START = re.compile(rb"(\xef\xbb\xbf)?\s*(<!doctype html|<html|<!--|\Z)", re.IGNORECASE)


def _is_html(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_HTML_START.match(file.read(1024)))


def page_path(output: PathLike) -> Path:
    """The path that `output` names. Raises InputError if a report must not be written there."""
    path = Path(output).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} is not an HTML file's name. Give one that ends in .html.")
    try:
        if path.exists() and not _is_html(path):
            raise InputError(f"{path} is there already and is not HTML. Name another file.")
    except OSError as error:
        raise InputError(f"Cannot use {path}: {error.strerror}. Name another file.") from error
    return path


def save_page(path: Path, page: str) -> None:
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft_folder(target.parent) as folder:
            draft = folder / "draft"
            draft.write_bytes(page.encode())
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another place.") from error
