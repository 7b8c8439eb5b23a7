"""Putting a run in a jail, where the host lacks Landlock or user namespaces."""

import json
import os
import secrets
import sys
import zoneinfo
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from surfcast.folders import remove_folder
from surfcast.sandbox.blueprint import Blueprint, copy_file, make_folder, place_folder
from surfcast.sandbox.child.messages import Jail, Policy
from surfcast.sandbox.jail import Roots, User
from surfcast.sandbox.policy import package_folders, shared_library_folders

# All that one run adds to a root folder is in here.
_OWN = Path("/run")


def _plan(policy_file: Path) -> Blueprint:
    """The files that Landlock would let a run read, at the paths that its template knows."""
    policy: Policy = json.loads(policy_file.read_bytes())
    blueprint = Blueprint(hidden=package_folders())
    extensions = [folder for folder in sys.path if folder.endswith("lib-dynload")]
    for folder in (Path(os.__file__).parent, *map(Path, extensions)):
        blueprint.mirror([folder.resolve()])
        if folder != folder.resolve():
            blueprint.link(folder, folder.resolve())
    blueprint.mirror(map(Path, [*policy["library_files"], *zoneinfo.TZPATH, "/etc/ld.so.cache"]))
    library_folder = Path(policy["library_folder"])
    blueprint.add_folder(library_folder)
    for link in library_folder.iterdir():
        blueprint.link(link, link.readlink())
    blueprint.add_shared_libraries({folder: folder for folder in shared_library_folders()})
    blueprint.link(Path("/proc/self/fd"), Path("/dev/fd"))
    return blueprint


class RunJails:
    """Gives each run a root folder and a user, with only its own program and inputs in sight."""

    def __init__(self, folder: Path, policy_file: Path) -> None:
        self._roots = Roots(folder, partial(_plan, policy_file))

    @contextmanager
    def jailed(self, program: Path, input_dir: Path) -> Iterator[tuple[Jail, Path, Path, Path]]:
        """The jail, and the paths inside it of the program, its inputs and its scratch folder."""
        user = User()
        program_inside = _OWN / program.name
        inputs_inside = _OWN / "inputs" / input_dir.name
        scratch_inside = _OWN / secrets.token_hex(12)
        with self._roots.lent_to(user) as root:

            def outside(path: Path) -> Path:
                return root / path.relative_to("/")

            try:
                for folder in (_OWN, inputs_inside.parent):
                    make_folder(outside(folder), 0o711)
                # These are copies, so that no other run can see which of them this one has read.
                place_folder(program, outside(program_inside), copy_file)
                place_folder(input_dir, outside(inputs_inside), copy_file)
                make_folder(outside(scratch_inside), 0o700)
                user.give(outside(scratch_inside))
                jail = Jail(root=str(root), user_id=user.id)
                yield jail, program_inside, inputs_inside, scratch_inside
            finally:
                remove_folder(outside(_OWN))
