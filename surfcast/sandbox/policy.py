"""Finds the installed files that a run may read, and writes them down as a policy."""

import importlib.util
import json
import os
import re
import site
import sys
import zoneinfo
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from surfcast.contract import ALLOWED_LIBRARIES
from surfcast.errors import InputError
from surfcast.sandbox.child.messages import Policy
from surfcast.sandbox.executor import RunOptions
from surfcast.sandbox.host import control_groups

if TYPE_CHECKING:
    from importlib.metadata import Distribution

CHILD_FOLDER = Path(__file__).with_name("child")
# The name under which a template imports that folder.
CHILD_PACKAGE = "_surfcast_child"

_OWN_PACKAGE = Path(__file__).resolve().parent.parent
_STANDARD_LIBRARY = Path(os.__file__).resolve().parent
_SYSTEM_FILES = ("/dev/urandom", "/etc/ld.so.cache", "/etc/localtime")
_CONTROL_GROUP_LIMITS = (
    ("", "cpu.max"),
    ("", "memory.max"),
    ("cpu", "cpu.cfs_period_us"),
    ("cpu", "cpu.cfs_quota_us"),
    ("memory", "memory.limit_in_bytes"),
)


def write_policy(workspace: Path, options: RunOptions) -> Path:
    """Describe what every run may use, and link the allowed libraries into a folder of their own.

    That folder stands in for site-packages, so nothing else there can be found or imported.
    """
    allowed = installed_files(options.libraries)
    tools = {name: module_path(name) for name in ("landlockpy", "seccompy")}
    tools[CHILD_PACKAGE] = CHILD_FOLDER
    for folder, links in (("libraries", allowed), ("tools", tools)):
        (workspace / folder).mkdir()
        for name, target in links.items():
            if target:
                (workspace / folder / name).symlink_to(target)
    policy = Policy(
        library_folder=str(workspace / "libraries"),
        library_names=[*ALLOWED_LIBRARIES, *options.libraries],
        library_files=[str(path) for path in allowed.values()],
        interpreter_files=[str(path) for path in _interpreter_files()],
        run_seconds=options.limits.run_seconds,
        scratch_bytes=options.limits.scratch_bytes,
    )
    path = workspace / "policy.json"
    path.write_text(json.dumps(policy))
    return path


def installed_files(additions: Sequence[str]) -> dict[str, Path]:
    """The top-level files and folders, by name, of the allowed libraries and all they require."""
    from importlib import metadata

    paths: list[Path] = []
    waiting = list(ALLOWED_LIBRARIES)
    for name in additions:
        module = module_path(name)
        owners = [name] if _distribution(name) else metadata.packages_distributions().get(name, [])
        if not module and not owners:
            raise InputError(f"The library {name!r} is not installed: install it beside SurfCast.")
        if module == _OWN_PACKAGE:
            raise InputError(
                "Programs may not import SurfCast itself. Remove it from --allow-library."
            )
        waiting += [name, *owners]
    seen = {"surfcast"}
    while waiting:
        name = waiting.pop()
        if name.lower() in seen:
            continue
        seen.add(name.lower())
        # A system package or an editable install does not list its own files.
        if module := module_path(name):
            paths.append(module)
        if distribution := _distribution(name):
            paths += _listed_files(distribution)
            waiting += _requirements(distribution)
    return {path.name: path.resolve() for path in paths if path.exists()}


def module_path(name: str) -> Path | None:
    """The folder or file of a top-level module, without importing it."""
    spec = importlib.util.find_spec(name) if name.isidentifier() else None
    if spec is None or spec.origin is None or not spec.has_location:
        return None
    origin = Path(spec.origin)
    return (origin.parent if spec.submodule_search_locations else origin).resolve()


def _distribution(name: str) -> "Distribution | None":
    from importlib import metadata

    return next(iter(metadata.distributions(name=name)), None) if name else None


def _listed_files(distribution: "Distribution") -> list[Path]:
    record = distribution.read_text("RECORD") or ""
    names = set(re.findall(r"^\w[^/,\n]*", record, re.MULTILINE)) - {"__pycache__", "bin"}
    return [Path(str(distribution.locate_file(name))) for name in names]


def _requirements(distribution: "Distribution") -> list[str]:
    required = (line for line in distribution.requires or () if not re.search(r"extra\s*==", line))
    return [re.split(r"[^\w.-]", line)[0] for line in required]


def package_folders() -> list[Path]:
    """SurfCast, and the folders in which this Python's other packages are installed."""
    folders = [
        _STANDARD_LIBRARY / "site-packages",
        *map(Path, site.getsitepackages([sys.prefix, sys.base_prefix])),
    ]
    return [_OWN_PACKAGE, *(path.resolve() for path in folders if path.exists())]


def _interpreter_files() -> list[Path]:
    """The standard library, the system's shared libraries and time zones, and no other package."""
    hidden = package_folders()
    extensions = [folder for folder in sys.path if folder.endswith("lib-dynload")]
    files = [Path(name) for name in (*_SYSTEM_FILES, *zoneinfo.TZPATH, *extensions)]
    files += _control_group_limits()
    files += _apart_from(hidden, _STANDARD_LIBRARY, "*")
    for folder in shared_library_folders():
        files += _apart_from(hidden, folder, "*.so*")
    return sorted({path.resolve() for path in files if os.access(path, os.R_OK)})


def _control_group_limits() -> Iterator[Path]:
    """The fixed limits that DuckDB and joblib look up. They fail if one is there but unreadable."""
    for group in {Path(), *control_groups()}:
        for controller, name in _CONTROL_GROUP_LIMITS:
            yield Path("/sys/fs/cgroup", controller, group, name)


def _apart_from(hidden: Sequence[Path], folder: Path, pattern: str) -> Iterable[Path]:
    """The folder itself or, if something hidden is inside, its other entries that match."""
    inside = {path.relative_to(folder).parts[:1] for path in hidden if path.is_relative_to(folder)}
    if not inside:
        return [folder]
    return (path for path in folder.glob(pattern) if (path.name,) not in inside)


def shared_library_folders() -> Iterator[Path]:
    if sys.base_prefix != "/usr":
        yield Path(sys.base_prefix, "lib").resolve()
    maps = Path("/proc/self/maps")
    if maps.exists():
        system = r" (/.*)/(?:libc[.-]|ld-musl|libstdc\+\+\.|libgcc_s\.|libz\.)[^/\n]*$"
        yield from map(Path, set(re.findall(system, maps.read_text(errors="replace"), re.M)))
