"""Guarding what the views return."""

from hashlib import sha256
from pathlib import Path

from surfcast import analysis, archive
from surfcast.analysis.fixture import Additions, read_additions
from surfcast.analysis.regression import (
    ViewCheck,
    check_snapshots,
    read_snapshots,
    update_snapshots,
    view_outputs,
)
from surfcast.api.locate import PathLike
from surfcast.errors import InputError

PACKAGED_SNAPSHOTS = Path(analysis.__file__).with_name("snapshots")
# Release 0.2.0's snapshots of views that were wrong there: each scored the other version's grades.
_CORRECTED_SHA256 = {
    "rules_v1.reward": "21855a155b8697f76a77f304819b380c6bfd00138416d7bc60d7f76b011427e5",
    "rules_v2.channels": "6dd4855e3a66e2b1ec69a49ad76b511d4b71713f4419f9649e22e353029b3686",
}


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


def regress(
    snapshots: PathLike | None = None, *, db: PathLike | None = None, update: bool = False
) -> list[ViewCheck]:
    """Run every view on a fixed fixture, and compare its rows with the snapshots in a folder.

    The default folder ships with SurfCast. With `db`, the views are that archive's, your own among
    them; of its rows, only those of your own tables are read. `update` rewrites the snapshots,
    and returns what differed.
    """
    folder = _snapshot_folder(snapshots, update)
    additions = Additions()
    if db:
        with archive.reading(Path(db).expanduser()) as connection:
            additions = read_additions(connection)
    outputs, kept = view_outputs(additions), read_snapshots(folder)
    if kept and not update:
        # The folder may be older than a view, and an upgrade alone must not fail its owner's CI.
        kept = read_snapshots(PACKAGED_SNAPSHOTS) | {
            view: text
            for view, text in kept.items()
            if sha256(text.encode()).hexdigest() != _CORRECTED_SHA256.get(view)
        }
    checks = check_snapshots(kept, outputs)
    if update:
        update_snapshots(folder, outputs, checks)
    return checks
