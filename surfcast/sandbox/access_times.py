"""Keeps reading a shared file from leaving a mark that another run or command could see.

Under `relatime`, Linux's default, a read does not move an access time that is in the future. Such a
time is called pinned here. gVisor, and a disk that is mounted `strictatime`, move it all the same.
"""

import os
import tempfile
import time
from pathlib import Path

_TEN_YEARS_NS = 10 * 365 * 24 * 3600 * 10**9
_PINNED_NS = time.time_ns() + _TEN_YEARS_NS


def pin(path: Path | str, modified_ns: int) -> None:
    """Set both times of a file, folder or link. Python checks compiled modules by the second."""
    os.utime(path, ns=(_PINNED_NS, modified_ns), follow_symlinks=False)


def pin_folder(folder: Path) -> None:
    """Pin a folder and all that it holds, unless that has been done."""
    if folder.stat().st_atime_ns > time.time_ns():
        return
    # The folder itself comes last, so that the test above speaks for all of it.
    for path in [*folder.rglob("*"), folder]:
        pin(path, path.lstat().st_mtime_ns)


def stay_pinned_in(folder: Path) -> bool:
    """Whether a pinned time stays as it is when the file is read, on this folder's disk."""
    with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"trial")
        path = Path(file.name)
        pin(path, time.time_ns())
        path.read_bytes()
        return path.stat().st_atime_ns > time.time_ns()
