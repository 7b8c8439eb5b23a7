"""Guarding what the views return, by comparing their rows on the fixture with snapshots."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from surfcast import archive
from surfcast.errors import InputError, did_you_mean
from surfcast.locate import PathLike
from surfcast.rules.fixture import Additions, is_of_absent_environment, read_additions
from surfcast.rules.view_outputs import Outputs, view_outputs

PACKAGED_SNAPSHOTS = Path(__file__).with_name("snapshots")
# A suffix of its own, so that an update never takes another file in the folder for a snapshot.
_SUFFIX = ".snapshot.csv"


@dataclass(frozen=True)
class ViewCheck:
    """One view against its snapshot. `diff` has rows marked - and +, or the error."""

    view: str
    status: Literal["same", "changed", "no snapshot", "no view", "error"]
    diff: Sequence[str] = ()


def _snapshot_folder(snapshots: PathLike | None, update: bool) -> Path:
    if snapshots is None:
        in_checkout = (PACKAGED_SNAPSHOTS.parents[2] / "pyproject.toml").exists()
        if update and not in_checkout:
            raise InputError(
                "The packaged snapshots belong to this release. Keep your own with --snapshots DIR."
            )
        return PACKAGED_SNAPSHOTS
    folder = Path(snapshots)
    if not folder.is_dir() and (folder.exists() or not update):
        raise InputError(f"{folder} is not a folder of snapshots. Make a new one with --update.")
    return folder


def _read_snapshots(folder: Path) -> dict[str, str]:
    return {
        unquote(file.name.removesuffix(_SUFFIX)): file.read_text(encoding="utf-8", errors="replace")
        for file in folder.glob(f"*{_SUFFIX}")
    }


def _changed_rows(old: list[str], new: list[str]) -> list[str]:
    """The rows that differ, under the header if that is unchanged."""
    lines = [f" {new[0]}"] if old[:1] == new[:1] else []
    for change, *bounds in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if change == "equal":
            continue
        old_start, old_end, new_start, new_end = bounds
        gone = [f"-{row}" for row in old[old_start:old_end]]
        added = [f"+{row}" for row in new[new_start:new_end]]
        if old[:1] == new[:1] and len(gone) == len(added):
            # Most likely the same rows with other values, so each stands beside its old self.
            lines += chain.from_iterable(zip(gone, added, strict=True))
        else:
            lines += gone + added
    return lines


def _check(view: str, outputs: Outputs, snapshot: str | None) -> ViewCheck:
    if view in outputs.errors:
        return ViewCheck(view, "error", [outputs.errors[view]])
    if view not in outputs.texts:
        return ViewCheck(view, "no view")
    if snapshot is None:
        return ViewCheck(view, "same" if view in outputs.inherited else "no snapshot")
    old, new = snapshot.splitlines(), outputs.texts[view].splitlines()
    if old == new:
        return ViewCheck(view, "same")
    return ViewCheck(view, "changed", _changed_rows(old, new))


def _update_snapshots(folder: Path, outputs: Outputs, checks: Sequence[ViewCheck]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for check in checks:
        file = folder / f"{quote(check.view, safe=' ')}{_SUFFIX}"
        if check.status == "no view":
            file.unlink()
        elif check.status in ("changed", "no snapshot"):
            file.write_bytes(outputs.texts[check.view].encode())


def _fits(view: str, pattern: str) -> bool:
    """A pattern may leave out the view's schema."""
    names = (view, view.partition(".")[2])
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in names)


def regress(
    snapshots: PathLike | None = None,
    *,
    db: PathLike | None = None,
    update: bool = False,
    only: str | Sequence[str] = (),
) -> list[ViewCheck]:
    """Run every view on a fixed fixture, and compare its rows with the snapshots in a folder.

    The default folder ships with SurfCast. With `db`, the views are that archive's, your own among
    them; of its rows, only those of your own tables are read. `update` rewrites the snapshots,
    and returns what differed. `only` names views, or gives patterns such as "my_*": no other view
    is run, and no other snapshot is changed.

    Each view's check comes after the checks of those that it reads, so the first that differs is
    nearest to the cause. Numbers are compared to six decimals, and views with a row for every hour
    are sampled.
    """
    patterns = [only] if isinstance(only, str) else only

    def is_wanted(view: str) -> bool:
        return not patterns or any(_fits(view, pattern) for pattern in patterns)

    folder = _snapshot_folder(snapshots, update)
    additions = Additions()
    if db:
        with archive.reading(Path(db).expanduser()) as connection:
            additions = read_additions(connection)
    outputs, kept = view_outputs(additions, is_wanted), _read_snapshots(folder)
    kept = {view: rows for view, rows in kept.items() if not is_of_absent_environment(view)}
    views = sorted(filter(is_wanted, {*outputs.texts, *outputs.errors, *kept}))
    for pattern in patterns:
        if not any(_fits(view, pattern) for view in views):
            hint = did_you_mean(pattern, (view.partition(".")[2] for view in kept))
            where = "" if db else " For a view of your own, add --db."
            raise InputError(f"No view is named {pattern!r}.{hint}{where}")
    places = {view: place for place, view in enumerate(outputs.order)}
    views.sort(key=lambda view: places.get(view, len(places)))
    checks = [_check(view, outputs, kept.get(view)) for view in views]
    if update:
        _update_snapshots(folder, outputs, checks)
    return checks
