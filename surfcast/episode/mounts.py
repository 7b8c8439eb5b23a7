"""What an agent's sandbox shows of this machine: common programs, and a Python without SurfCast."""

import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from surfcast.errors import InputError
from surfcast.sandbox.policy import installed_files, module_path

# Beyond the contract's libraries: those that an agent has in its shell and in its program alike,
# and all those that its shell has.
EPISODE_LIBRARIES = ("scipy", "scikit-learn")
FITTING_LIBRARIES = ("duckdb", *EPISODE_LIBRARIES)

# The interpreter moves, so that no mount point lies in a folder that the agent can write to.
BASE = Path("/opt/python")
VENV = Path("/opt/venv")
PYTHON_NAME = f"python{sys.version_info.major}.{sys.version_info.minor}"

_SYSTEM = (
    "/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/share/zoneinfo "
    "/etc/alternatives /etc/ld.so.cache"
)
_CHECKOUT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Mounts:
    """What is shown, read-only. Each mapping has a source on this machine at its path inside."""

    system: Mapping[Path, Path]
    links: Mapping[Path, Path]
    python: Mapping[Path, Path]
    # The virtual environment, which has an empty place for each of the libraries.
    venv: Path
    libraries: Mapping[Path, Path]
    # Folders that must stay out of sight, even where they lie inside one that is shown.
    private: Sequence[Path]


def _make_venv(folder: Path, libraries: Mapping[str, Path]) -> dict[Path, Path]:
    """Write a virtual environment with an empty place for each library. Returns those places."""
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": "."}))
    (folder / packages).mkdir(parents=True)
    (folder / "bin").mkdir()
    (folder / "pyvenv.cfg").write_text(f"home = {BASE / 'bin'}\n")
    for name in ("python", "python3", PYTHON_NAME):
        (folder / "bin" / name).symlink_to(BASE / "bin" / "python")
    for shared in Path(sys.base_prefix, "lib").glob(f"lib{PYTHON_NAME}*.so*"):
        (folder / "lib" / shared.name).symlink_to(BASE / "lib" / shared.name)
    for name, source in libraries.items():
        place = folder / packages / name
        if source.is_dir():
            place.mkdir()
        else:
            place.touch()
    return {VENV / packages / name: source for name, source in libraries.items()}


def _private_folders(db: Path, shown: Mapping[Path, Path]) -> Iterator[Path]:
    yield from (db.resolve().parent, _CHECKOUT, Path(tempfile.gettempdir()))
    # Any Python's packages may include a copy of SurfCast.
    yield from map(Path, site.getsitepackages([sys.prefix]))
    for source in shown.values():
        yield from source.glob("python*/*-packages")


def require_episode_libraries() -> None:
    if not (module_path("sklearn") and module_path("scipy")):
        raise InputError(
            'Agents need scipy and scikit-learn. Install them with: pip install -e ".[rl]".'
        )


def plan_mounts(folder: Path, db: Path, extra_libraries: Sequence[str] = ()) -> Mounts:
    """Work out the read-only mounts. `folder` is a new one, to hold the virtual environment."""
    libraries = _make_venv(folder, installed_files([*FITTING_LIBRARIES, *extra_libraries]))
    system = [path for path in map(Path, _SYSTEM.split()) if path.exists()]
    links = [path for path in system if path.is_symlink() and path.parent == Path("/")]
    wanted = {
        BASE / "bin" / "python": Path(getattr(sys, "_base_executable", sys.executable)),
        **{BASE / name: Path(sys.base_prefix, name) for name in {"lib", sys.platlibdir}},
    }
    python = {at: source.resolve() for at, source in wanted.items() if source.exists()}
    unlinked = {path: path.resolve() for path in system if path not in links}
    shown = unlinked | python
    private = list({path.resolve() for path in _private_folders(db, shown) if path.is_dir()})
    for source in (shown | libraries).values():
        if source in private:
            raise InputError(
                f"Agents must be able to read {source}, so keep the archive, SurfCast and "
                "temporary files in a folder of their own."
            )
    targets = {link: link.resolve() for link in links}
    return Mounts(unlinked, targets, python, folder, libraries, private)
