"""Errors with a message for the user: one line that names the cause and the fix."""

import difflib
import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class SurfCastError(Exception):
    """A failure that is not the user's input. The command line exits 1."""

    exit_code = 1


class InputError(SurfCastError):
    """Bad usage or input. Nothing was written, and the command line exits 2."""

    exit_code = 2


class ArchiveBusyError(SurfCastError):
    """Another process holds the archive's lock."""


class DamagedArchiveError(InputError):
    """The archive's file is cut short, or fails a checksum."""


class UnfitRulesError(InputError):
    """A user's version of the rules cannot be installed."""

    def __init__(self, rules: str, reason: str):
        self.rules = rules
        self.reason = reason if reason.endswith(("?", "!")) else reason.rstrip(".") + "."
        super().__init__(f"Cannot install rules {rules}: {self.reason}")


class NoIsolationError(InputError):
    """The kernel cannot confine a program here. `missing` says what this machine lacks."""

    def __init__(self, missing: str):
        super().__init__(missing)
        self.missing = missing

    def __str__(self) -> str:
        return (
            f"A program could read the truth here, because {self.missing}. Use Linux 5.13 or later "
            "with Landlock and seccomp or, for code that you trust, give --no-require-isolation "
            "or set SURFCAST_REQUIRE_ISOLATION=0."
        )


class ProgramError(SurfCastError):
    """The one run that was asked for gave no forecast. A grade scores such a run instead."""

    def __init__(self, message: str, stderr: str = ""):
        super().__init__(message)
        self.stderr = stderr


class GraderError(SurfCastError):
    """The grader itself failed, so there is no reward, not even 0."""


class HostError(GraderError):
    """This machine lacks disk, memory, descriptors, threads or write access."""


class LeakageError(GraderError):
    """A program could have seen data from at or after its issue time."""


_NO_FILES = "No more files can be opened. Raise `ulimit -n`, or run fewer things at a time."
_HOST_FAULTS = {
    errno.ENOSPC: "The disk{of} is full. Free some space, then try again.",
    errno.EDQUOT: "Your quota on the disk{of} is used up. Free some space, then try again.",
    errno.EROFS: "The disk{of} is read-only. Work in a folder that you can write to.",
    errno.EIO: "The disk{of} gave an input/output error. Check it, or use another.",
    errno.EFBIG: "A file grew past the size that the disk{of} or `ulimit -f` allows. "
    "Raise that limit.",
    errno.ENOMEM: "This machine is out of memory. Free some, or give fewer --jobs.",
    errno.EMFILE: _NO_FILES,
    errno.ENFILE: _NO_FILES,
    errno.EAGAIN: "No more threads or processes can be started. "
    "Raise `ulimit -u` or the container's limit, or give fewer --jobs.",
}


def host_fault(error: BaseException, place: object = None) -> HostError | None:
    """The error in plain words, if this machine ran short. `place` is the path that was in use."""
    text = str(error)
    number = getattr(error, "errno", None)
    if isinstance(error, MemoryError):
        number = errno.ENOMEM
    elif text == "can't start new thread":
        number = errno.EAGAIN
    elif number == errno.ENOENT and "No usable temporary directory" in text:
        return HostError(
            "No temporary folder can be written to. "
            "Free some space, or set TMPDIR to a folder that you can write to."
        )
    elif number is None:
        # DuckDB, Arrow and shutil pass on only the system's words.
        number = next((known for known in _HOST_FAULTS if os.strerror(known) in text), None)
    if number not in _HOST_FAULTS:
        return None
    place = place or getattr(error, "filename", None)
    return HostError(_HOST_FAULTS[number].format(of=f" that holds {place}" if place else ""))


@contextmanager
def explaining_shortages(place: object) -> Iterator[None]:
    """Name `place` in any shortage, since a failed write seldom says which disk is full."""
    try:
        yield
    except OSError as error:
        if fault := host_fault(error, place):
            raise fault from error
        raise


def did_you_mean(given: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that suggests the nearest known name; or nothing."""
    nearest = difflib.get_close_matches(given.lower(), list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
