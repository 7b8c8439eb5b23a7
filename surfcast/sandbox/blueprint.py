"""The files that a jail shows. A container cannot mount, so each is linked or copied there."""

import os
import re
import stat
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from surfcast.sandbox.access_times import pin
from surfcast.sandbox.elf import needed_by

_TOP_FOLDERS = ("/bin", "/lib", "/lib64", "/sbin")
# Nothing that runs needs these, and they are half of the files of an installation: tests, headers,
# other copies of the time zones and of the compiled modules, and programs with windows.
_NOT_NEEDED = re.compile(
    r"""/tests/(.*/)?test_[^/]*$ | /tests/(.*/)?data$ | \.(h|hpp|a|pyi|pyx|pxd|opt-\d\.pyc)$
    | /zoneinfo/(right|posix)$ | /python[\d.]+/(test|ensurepip|lib2to3|config-[^/]*)$
    | /python[\d.]+/(idlelib|tkinter|turtledemo)$ | /_tkinter[^/]*$""",
    re.VERBOSE,
)


# `copy_file` or `share_file`, given a source and a target. Both pin the target's access time.
PlaceFile = Callable[[Path | str, Path | str], None]


def _owners_rights(mode: int) -> int:
    """Whether a file's owner may read and execute it, as one digit of a mode."""
    return (mode & (stat.S_IRUSR | stat.S_IXUSR)) >> 6


def copy_file(source: Path | str, target: Path | str) -> None:
    """Make a copy that only root may change, and that everyone may use as its owner may."""
    # shutil makes twice as many system calls, which is what a file costs under gVisor.
    with ExitStack() as opened:
        original = os.open(source, os.O_RDONLY)
        opened.callback(os.close, original)
        copy = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        opened.callback(os.close, copy)
        status = os.fstat(original)
        bytes_left = status.st_size
        while bytes_left and (sent := os.sendfile(copy, original, None, bytes_left)):
            bytes_left -= sent
        os.fchmod(copy, _owners_rights(status.st_mode) * 0o111)
    pin(target, status.st_mtime_ns)


def share_file(source: Path | str, target: Path | str) -> None:
    """As `copy_file`, but with a hard link wherever the file's own mode will do."""
    status = os.stat(source)  # noqa: PTH116 (there are thousands)
    others_do_as_owner = status.st_mode & stat.S_IRWXO == _owners_rights(status.st_mode)
    if others_do_as_owner and not status.st_mode & (stat.S_ISUID | stat.S_ISGID):
        try:
            os.link(source, target)
        except OSError:
            pass  # They are on different file systems.
        else:
            pin(target, status.st_mtime_ns)
            return
    copy_file(source, target)


def make_folder(folder: Path, mode: int = 0o755) -> None:
    """Make a folder with this mode, whatever the umask."""
    folder.mkdir()
    folder.chmod(mode)


def place_folder(source: Path, target: Path, place_file: PlaceFile) -> None:
    """Copy or share a folder that holds only files and folders."""
    make_folder(target)
    for entry in source.iterdir():
        if entry.is_dir():
            place_folder(entry, target / entry.name, place_file)
        else:
            place_file(entry, target / entry.name)
    pin(target, source.stat().st_mtime_ns)


class Blueprint:
    """What every jail of one kind holds, by its path inside. Nothing under `hidden` is shown."""

    def __init__(self, hidden: Collection[Path] = ()) -> None:
        self._hidden = set(map(str, hidden))
        self._files: dict[str, str] = {}
        self._links = {
            name: os.path.realpath(name) for name in _TOP_FOLDERS if Path(name).is_symlink()
        }
        # Any other folder only lies on the way to something, and cannot be listed.
        self._listed_folders: set[str] = set()
        self.first_root: Path | None = None

    def link(self, at: Path, target: Path) -> None:
        self._links[str(at)] = str(target)

    def add_folder(self, at: Path) -> None:
        self._listed_folders.add(str(at))

    def show(self, at: Path, source: Path) -> None:
        """Show a file or folder at a path, if it exists. A link in it becomes the file itself."""
        if source.is_dir():
            self._show_folder(str(at), str(source.resolve()), f"/{source.name}")
        elif source.is_file():
            self._files[str(at)] = str(source.resolve())

    def mirror(self, paths: Iterable[Path]) -> None:
        """Show files or folders where this machine has them."""
        for path in paths:
            self.show(path.parent.resolve() / path.name, path)

    def _show_folder(self, at: str, source: str, short_path: str) -> None:
        self._listed_folders.add(at)
        with os.scandir(source) as entries:
            for entry in entries:
                entry_short_path = f"{short_path}/{entry.name}"
                if entry.path in self._hidden or _NOT_NEEDED.search(entry_short_path):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    self._show_folder(f"{at}/{entry.name}", entry.path, entry_short_path)
                elif entry.is_file():
                    real_path = os.path.realpath(entry) if entry.is_symlink() else entry.path
                    self._files[f"{at}/{entry.name}"] = real_path

    def add_shared_libraries(self, folders: Mapping[Path, Path]) -> None:
        """Add every library that the files so far need. `folders` has each source at its key."""
        binaries = [path for at, path in self._files.items() if re.search(r"\.so\b|/bin/", at)]
        waiting = [name for path in set(binaries) for name in needed_by(Path(path))]
        seen = set()
        while waiting:
            name = waiting.pop()
            if name in seen:
                continue
            seen.add(name)
            if name.startswith("/"):
                self.mirror([Path(name)])
                continue
            for at, source in folders.items():
                if (source / name).is_file():
                    self.show(at / name, source / name)
                    waiting += needed_by(source / name)

    @cached_property
    def _folders(self) -> list[str]:
        """Every folder of a jail, each after its parent."""
        parents = {path.rpartition("/")[0] for path in (*self._files, *self._links)}
        folders = {Path(name or "/") for name in parents | self._listed_folders}
        return sorted(map(str, folders.union(*(folder.parents for folder in folders))))

    def build(self, root: Path, place_file: PlaceFile) -> None:
        """Fill a new folder. Later ones take their files from the first, so it must stay."""
        for at in self._folders:
            make_folder(Path(f"{root}{at}"), 0o755 if at in self._listed_folders else 0o711)
        for at, target in self._links.items():
            Path(f"{root}{at}").symlink_to(target)
        for at, source in self._files.items():
            place_file(f"{self.first_root}{at}" if self.first_root else source, f"{root}{at}")
        self._pin_folders_and_links(root)
        self.first_root = self.first_root or root

    def pin_again(self, root: Path) -> None:
        """Wipe out what reading has done to the times in a root folder that has its own copies.

        Every entry is pinned, read or not, because pinning moves an entry's time of change.
        """
        for at, modified_ns in self._modified_ns.items():
            pin(f"{root}{at}", modified_ns)
        self._pin_folders_and_links(root)

    @cached_property
    def _modified_ns(self) -> dict[str, int]:
        return {at: Path(f"{self.first_root}{at}").stat().st_mtime_ns for at in self._files}

    def _pin_folders_and_links(self, root: Path) -> None:
        now_ns = time.time_ns()
        for at in (*self._folders, *self._links):
            pin(f"{root}{at}", now_ns)
