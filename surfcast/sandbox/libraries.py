"""Which installed files make up the interpreter and the allowed libraries."""

import importlib.util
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

if TYPE_CHECKING:
    from importlib.metadata import Distribution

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
# Libraries that a template can import ahead, if an operator has allowed them.
_WARMABLE = (*ALLOWED_LIBRARIES, "scipy", "sklearn", "lightgbm")
_UNPICKLERS = {b"pickle", b"joblib"}


def mentioned_libraries(folders: Sequence[Path]) -> tuple[str, ...]:
    """The libraries worth warming that the files in these folders import; with no folders, all."""
    if not folders:
        return _WARMABLE
    words: set[bytes] = set()
    for source in (path for folder in folders for path in folder.rglob("*.py") if path.is_file()):
        for line in source.read_bytes().splitlines():
            if b"import" in line:
                words.update(re.findall(rb"\w+", line))
    if words & _UNPICKLERS:
        # A saved model imports its library as it is loaded.
        words |= {b"sklearn", b"lightgbm"}
    return tuple(name for name in _WARMABLE if name.encode() in words)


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
            raise InputError("Programs may not import SurfCast itself: leave it out.")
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


def interpreter_files() -> list[Path]:
    """The standard library, the system's shared libraries and time zones, and no other package."""
    package_folders = [
        _STANDARD_LIBRARY / "site-packages",
        *map(Path, site.getsitepackages([sys.prefix, sys.base_prefix])),
    ]
    hidden = [_OWN_PACKAGE, *(path.resolve() for path in package_folders if path.exists())]
    extensions = [folder for folder in sys.path if folder.endswith("lib-dynload")]
    files = [*map(Path, (*_SYSTEM_FILES, *zoneinfo.TZPATH, *extensions))]
    files += _control_group_limits()
    files += _apart_from(hidden, _STANDARD_LIBRARY, "*")
    for folder in _shared_library_folders():
        files += _apart_from(hidden, folder, "*.so*")
    return sorted({path.resolve() for path in files if os.access(path, os.R_OK)})


def _control_group_limits() -> Iterator[Path]:
    """The fixed limits that DuckDB and joblib look up. They fail if one is there but unreadable."""
    own = Path("/proc/self/cgroup")
    lines = own.read_text().splitlines() if own.exists() else []
    for group in {"", *(line.split(":", 2)[2].strip("/") for line in lines)}:
        for controller, name in _CONTROL_GROUP_LIMITS:
            yield Path("/sys/fs/cgroup", controller, group, name)


def _apart_from(hidden: Sequence[Path], folder: Path, pattern: str) -> Iterable[Path]:
    """The folder itself or, if something hidden is inside, its other entries that match."""
    inside = {path.relative_to(folder).parts[:1] for path in hidden if path.is_relative_to(folder)}
    if not inside:
        return [folder]
    return (path for path in folder.glob(pattern) if (path.name,) not in inside)


def _shared_library_folders() -> Iterator[Path]:
    if sys.base_prefix != "/usr":
        yield Path(sys.base_prefix, "lib").resolve()
    maps = Path("/proc/self/maps")
    if maps.exists():
        system = r" (/.*)/(?:libc[.-]|ld-musl|libstdc\+\+\.|libgcc_s\.|libz\.)[^/\n]*$"
        yield from map(Path, set(re.findall(system, maps.read_text(errors="replace"), re.M)))
