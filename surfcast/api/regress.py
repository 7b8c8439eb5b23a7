"""Guarding what the views return."""

from pathlib import Path

from surfcast import analysis, archive
from surfcast.analysis.regression import (
    ViewCheck,
    check_snapshots,
    read_snapshots,
    update_snapshots,
    view_outputs,
    view_statements,
)
from surfcast.api.locate import PathLike
from surfcast.errors import InputError

PACKAGED_SNAPSHOTS = Path(analysis.__file__).with_name("snapshots")
# A user's folder may be older than these views, and an upgrade alone must not fail their CI.
_SINCE_THE_FIRST_RELEASE = (
    "rules_v1.guidance_ahead",
    "rules_v1.issue_days",
    "rules_v1.matches",
    "rules_v1.probe_hours",
    "rules_v1.report_truth",
    "rules_v1.run_hours",
    "rules_v1.run_winds",
)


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
    them; its rows are never read. `update` rewrites the snapshots, and returns what differed.
    """
    folder = _snapshot_folder(snapshots, update)
    own_views = {}
    if db:
        with archive.reading(Path(db).expanduser()) as connection:
            own_views = view_statements(connection)
    outputs, errors = view_outputs(own_views)
    packaged = {} if update else read_snapshots(PACKAGED_SNAPSHOTS)
    stand_ins = {view: text for view, text in packaged.items() if view in _SINCE_THE_FIRST_RELEASE}
    checks = check_snapshots(folder, outputs, errors, stand_ins)
    if update:
        update_snapshots(folder, outputs, checks)
    return checks
