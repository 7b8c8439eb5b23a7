"""What the grader, a template and a child tell each other."""

from struct import Struct
from typing import TypedDict

READY = b"R"
TRIED_SOCKET = b"S"
# A child's descriptor for those two. The kernel keeps the program from closing or replacing it.
REPORT_FD = 3
# A child closes every descriptor from there to here.
HIGHEST_FD = 16_384

# A warm run that exits with this code is made again in a fresh interpreter, whose result stands. A
# program that chooses the same code gains nothing but that.
NEEDS_COLD_RUN = 213

# The files of /proc/self that a run may read, for threadpoolctl and DuckDB. Most others tell of
# the machine, its mounts or its network.
OWN_PROC_FILES = ("maps", "cgroup")

MAX_OPEN_FILES = 256
MAX_THREADS = 256
MAX_SCRATCH_ENTRIES = 2000

# A request to the template is a count of spare children and their budget of memory, in bytes.
# - To start a run, both are zero and the run's four descriptors come with them.
# - To ask for spares, one descriptor comes. The template closes it once any extra spares are gone.
REQUEST = Struct("qq")
# From the template: the child's pid, or minus the errno of a fork that failed. Then its exit code
# (a signal is negative), peak memory and CPU seconds.
STARTED = Struct("q")
ENDED = Struct("qqd")


class Policy(TypedDict):
    """What holds for every run of an executor."""

    library_folder: str
    library_names: list[str]
    library_files: list[str]
    interpreter_files: list[str]
    run_seconds: float
    scratch_bytes: int


class Lacks(TypedDict):
    """Why the kernel's means of confinement cannot be used. Each is empty if it can."""

    landlock: str
    seccomp: str
    # See view.py. It is tried only where the other two can be used.
    view: str


class Jail(TypedDict):
    root: str
    user_id: int


class Order(TypedDict):
    """One run. If it has a jail, its other paths are as seen from inside."""

    arguments: list[str]
    folder: str
    input_dir: str
    scratch: str
    # Modules of the standard or allowed libraries that the submission replaces with its own.
    shadowed: list[str]
    cold: bool
    kernel: bool
    jail: Jail | None
