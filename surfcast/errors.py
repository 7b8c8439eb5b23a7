"""Errors with a message for the user: one line that names the cause and the fix."""

import difflib
from collections.abc import Iterable


class SurfCastError(Exception):
    """A failure that is not the user's input. The command line exits 1."""

    exit_code = 1


class InputError(SurfCastError):
    """Bad usage or input. Nothing was written, and the command line exits 2."""

    exit_code = 2


class ArchiveBusyError(SurfCastError):
    """Another process holds the archive's lock."""


class ProgramError(SurfCastError):
    """The one run that was asked for gave no forecast. In a grade, that is a score, not this."""

    def __init__(self, message: str, stderr: str = ""):
        super().__init__(message)
        self.stderr = stderr


class GraderError(SurfCastError):
    """The grader itself failed, so there is no reward, not even 0."""


class LeakageError(GraderError):
    """A program could have seen data from at or after its issue time."""


def did_you_mean(given: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that suggests the nearest known name; or nothing."""
    nearest = difflib.get_close_matches(given.lower(), list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
