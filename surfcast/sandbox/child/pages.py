"""Taking a fork's page faults ahead of time. They are a third of what a short run costs.

The pages are those that the rehearsal touches, never a program: one run says nothing to the next.
"""

import ctypes
import mmap
import os
import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from . import rehearsal

# Linux 5.14 has them. An older one refuses, and the run takes its own faults.
_POPULATE_READ, _POPULATE_WRITE = 22, 23
# The top byte of an entry in pagemap: 0x80 is present, 0x20 a file's, 0x01 this process's alone.
_TOUCHED = {_POPULATE_WRITE: rb"\x81+", _POPULATE_READ: rb"[\xa0\xa1]+"}
_ENTRY_BYTES = 8
# Larger mappings are reservations, with next to nothing in them.
_LARGEST_MAPPING_BYTES = 256 * 1024**2


def _touched_by_rehearsal(libraries: list[str]) -> Iterator[int]:
    mappings = re.findall(rb"^(\w+)-(\w+) r..p", Path("/proc/self/maps").read_bytes(), re.M)
    rehearsal.rehearse(libraries)
    pagemap = os.open("/proc/self/pagemap", os.O_RDONLY)
    for start, end in ((int(first, 16), int(last, 16)) for first, last in mappings):
        if end - start <= _LARGEST_MAPPING_BYTES:
            size, offset = (it // mmap.PAGESIZE * _ENTRY_BYTES for it in (end - start, start))
            flags = os.pread(pagemap, size, offset)[_ENTRY_BYTES - 1 :: _ENTRY_BYTES]
            for advice, pattern in _TOUCHED.items():
                for found in re.finditer(pattern, flags):
                    address = start + found.start() * mmap.PAGESIZE
                    yield from (address, len(found[0]) * mmap.PAGESIZE, advice)


class Pages:
    """Found by a fork that rehearses. None are found where /proc does not tell."""

    def __init__(self, libraries: list[str]) -> None:
        self._madvise = ctypes.CDLL(None).madvise
        self._madvise.argtypes = (ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int)
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as answer:
            with os.fdopen(writing, "wb") as pipe:
                if not (pid := os.fork()):
                    with suppress(BaseException):
                        array("Q", _touched_by_rehearsal(libraries)).tofile(pipe)
                        pipe.flush()
                    os._exit(0)
            found = answer.read()
        # Address, length and advice, for one span after another.
        self._spans = array("Q", b"" if os.waitpid(pid, 0)[1] else found)
        spans = zip(self._spans[1::3], self._spans[2::3], strict=True)
        self.copied_bytes = sum(length for length, advice in spans if advice == _POPULATE_WRITE)

    def touch(self) -> None:
        """It changes no byte of them."""
        for at in range(0, len(self._spans), 3):
            self._madvise(*self._spans[at : at + 3])
