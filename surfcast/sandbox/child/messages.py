"""What the grader, a template and a child tell each other."""

from struct import Struct
from typing import TypedDict

READY = b"R"
TRIED_SOCKET = b"S"
# A child's descriptor for those two. The kernel keeps the program from closing or replacing it.
REPORT_FD = 3
# A child closes every descriptor from there to here.
HIGHEST_FD = 16_384

# From the template: the child's pid; then its exit code (a signal is negative) and peak memory.
STARTED = Struct("q")
ENDED = Struct("qq")


class Policy(TypedDict):
    """What holds for every run of an executor."""

    library_folder: str
    library_names: list[str]
    library_files: list[str]
    interpreter_files: list[str]
    run_seconds: float
    scratch_bytes: int


class Order(TypedDict):
    """One run."""

    arguments: list[str]
    folder: str
    input_dir: str
    scratch: str
    # Modules of the standard or allowed libraries that the submission replaces with its own.
    shadowed: list[str]
    cold: bool
    kernel: bool
