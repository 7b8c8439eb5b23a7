"""Children forked while the template is idle. Each waits for one run, and knows nothing of it."""

import gc
import os
import signal
import socket
from contextlib import suppress
from pathlib import Path

from . import rehearsal
from .pages import Pages

# A process's page tables and the like, beside the pages that it copies.
_OVERHEAD_BYTES = 1024**2
# Python specialises a function at about its eighth call, which each run would otherwise pay for.
_MORE_REHEARSALS = 8


class Spares:
    """A spare is only a saving: where one cannot be made or has died, a run gets a new fork."""

    def __init__(self, libraries: list[str]) -> None:
        self._libraries = libraries
        self._rehearsals_left = _MORE_REHEARSALS
        self._pages: Pages | None = None
        self._waiting: dict[int, socket.socket] = {}
        self._wanted = self._budget_bytes = 0

    def want(self, count: int, budget_bytes: int) -> None:
        """Make up to this many, once. They are not replaced as they are used."""
        self._wanted, self._budget_bytes = count, budget_bytes
        while len(self._waiting) > count:
            pid, channel = self._waiting.popitem()
            channel.close()
            _end(pid)

    @property
    def are_wanted(self) -> bool:
        each_bytes = _OVERHEAD_BYTES + (self._pages.copied_bytes if self._pages else 0)
        # Most of the descriptors are left for runs.
        room = min(self._budget_bytes // each_bytes, os.sysconf("SC_OPEN_MAX") // 8)
        return len(self._waiting) < min(self._wanted, room)

    def add(self) -> list[int] | None:
        """Call it while no run exists. In the spare it returns later, with a run's descriptors."""
        try:
            if self._rehearsals_left:
                self._rehearsals_left -= 1
                rehearsal.rehearse(self._libraries)
                gc.freeze()
                return None
            if not self._pages:
                self._pages = Pages(self._libraries)
                return None
            ours, theirs = socket.socketpair()
            pid = os.fork()
        except OSError:
            # The host is short of something, and runs need it more.
            self.want(0, 0)
            return None
        with theirs:
            if pid:
                self._waiting[pid] = ours
                # One at a time, so that a request never finds a crowd of them on the cores.
                ours.recv(1)
                return None
            # So that each of these ends when the template does.
            for inherited in (ours, *self._waiting.values()):
                inherited.close()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            signal.set_wakeup_fd(-1)
            with suppress(OSError):
                Path("/proc/self/oom_score_adj").write_bytes(b"1000")
            self._pages.touch()
            with suppress(OSError):
                theirs.sendall(b"+")
                if descriptors := socket.recv_fds(theirs, 1, 3)[1]:
                    return descriptors
            os._exit(0)

    def hand_over(self, descriptors: list[int]) -> int | None:
        """Give a run to a spare, and return its pid."""
        self._wanted = 0
        while self._waiting:
            pid, channel = self._waiting.popitem()
            with channel, suppress(OSError):
                socket.send_fds(channel, [b"+"], descriptors)
                return pid
            _end(pid)
        return None


def _end(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
