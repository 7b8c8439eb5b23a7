"""A private copy of a submission, so that what is hashed is what every run gets."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from surfcast.contract import DEVELOPMENT_END, ENTRY_POINT, Limits
from surfcast.errors import InputError, host_fault
from surfcast.folders import private_folder
from surfcast.sandbox.left_out import TruthFinder, is_clutter

MAX_ENTRIES = 10_000
MAX_DEPTH = 20
MAX_PATH_BYTES = 512


@dataclass(frozen=True)
class Submission:
    """`folder` holds forecast.py. `sha256` covers the names and contents of its files."""

    folder: Path
    sha256: str
    name: str
    # The paths in the program's folder that were not copied, because they may hold the truth.
    left_out: tuple[str, ...] = ()


@contextmanager
def snapshot(
    program: Path,
    limits: Limits = Limits(),  # noqa: B008
    first_withheld_year: Callable[[], int] = lambda: DEVELOPMENT_END.year,
) -> Iterator[Submission]:
    """Copy a folder that holds forecast.py, or a single .py file, for the length of the block.

    `first_withheld_year` is asked only if the folder has a table of data, since few do.
    """
    program = Path(os.path.abspath(program))  # noqa: PTH100 (resolve() would follow a link)
    with private_folder() as parent:
        truth = TruthFinder(limits.submission_bytes, first_withheld_year)
        copier = _Copier(program, parent / "submission", limits.submission_bytes, truth)
        try:
            copier.copy_program()
        except OSError as error:
            unreadable = InputError(f"Cannot read {program}: {error.strerror}.")
            raise host_fault(error, parent.parent) or unreadable from error
        sha256 = copier.digest.hexdigest()
        yield Submission(copier.target, sha256, program.name, tuple(copier.left_out))


class _Copier:
    """Opens each entry through its parent's descriptor, and judges what was really opened.

    So an entry that is swapped for a link during the copy cannot lead outside the submission.
    """

    def __init__(self, program: Path, target: Path, limit_bytes: int, truth: TruthFinder) -> None:
        self.program = program
        self.target = target
        self.limit_bytes = limit_bytes
        self.digest = hashlib.sha256()
        self.bytes_left = limit_bytes
        self.entries_left = MAX_ENTRIES
        self.truth = truth
        self.left_out: list[str] = []

    def copy_program(self) -> None:
        if not os.path.lexists(self.program):
            raise InputError(
                f"There is no program at {self.program}: "
                f"give a .py file or a folder that holds {ENTRY_POINT}."
            )
        self.target.mkdir()
        with self._opened(str(self.program), None, Path()) as (source, is_folder):
            if is_folder and os.path.lexists(self.program / ENTRY_POINT):
                self._copy_folder(source, Path())
            elif not is_folder and self.program.suffix == ".py":
                self._copy_file(source, Path(ENTRY_POINT))
        if not (self.target / ENTRY_POINT).is_file():
            raise InputError(
                f"{self.program} is not a program: "
                f"give a .py file or a folder that holds {ENTRY_POINT}."
            )

    @contextmanager
    def _opened(self, name: str, parent: int | None, relative: Path) -> Iterator[tuple[int, bool]]:
        shown = repr(str(self.program / relative))
        try:
            # Checked before opening too, because merely opening a device can have an effect.
            _require_ordinary(os.lstat(name, dir_fd=parent).st_mode, shown)
            source = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        except OSError as error:
            unreadable = InputError(f"Cannot read {shown}: {error.strerror}.")
            raise host_fault(error, self.program) or unreadable from error
        try:
            mode = os.fstat(source).st_mode
            _require_ordinary(mode, shown)
            yield source, stat.S_ISDIR(mode)
        finally:
            os.close(source)

    def _copy_folder(self, folder: int, relative: Path) -> None:
        with os.scandir(folder) as entries:
            listed = [entry.name for entry in islice(entries, 2 * MAX_ENTRIES)]
        wanted = {name for name in listed if not is_clutter(folder, name)}
        private = self.truth.among(folder, sorted(wanted))
        self.left_out += [str(relative / name) for name in sorted(private)]
        names = sorted(wanted - private)
        self.entries_left -= len(names)
        if self.entries_left < 0 or len(listed) == 2 * MAX_ENTRIES:
            raise InputError(
                f"{self.program} holds over {MAX_ENTRIES:,} files and folders: "
                "keep only what the program needs."
            )
        for name in names:
            path = relative / name
            if len(path.parts) > MAX_DEPTH or len(bytes(path)) > MAX_PATH_BYTES:
                raise InputError(
                    f"{self.program} is nested too deeply: keep each path in it within "
                    f"{MAX_DEPTH} levels and {MAX_PATH_BYTES} bytes."
                )
            with self._opened(name, folder, path) as (source, is_folder):
                if is_folder:
                    (self.target / path).mkdir()
                    self._copy_folder(source, path)
                else:
                    self._copy_file(source, path)

    def _copy_file(self, source: int, relative: Path) -> None:
        content = hashlib.sha256()
        with (self.target / relative).open("xb") as copy:
            while block := os.read(source, 1024**2):
                self.bytes_left -= len(block)
                if self.bytes_left < 0:
                    raise InputError(
                        f"{self.program} is over {self.limit_bytes / 1024**2:g} MB: "
                        "keep only what the program needs."
                    )
                content.update(block)
                copy.write(block)
        self.digest.update(bytes(relative) + b"\0" + content.digest())


def _require_ordinary(mode: int, shown: str) -> None:
    if stat.S_ISLNK(mode):
        raise InputError(f"{shown} is a symbolic link: use the file or folder itself.")
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise InputError(f"{shown} is a special file: a submission holds only files and folders.")
