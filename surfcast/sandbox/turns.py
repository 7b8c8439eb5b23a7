"""Giving a run the machine to itself, after it may have met a shortage."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from surfcast.sandbox.executor import AbandonedError

_POLL_SECONDS = 0.05


class RunTurns:
    """Lets runs go side by side, or one alone. While one waits to be alone, no other starts."""

    def __init__(self) -> None:
        self._door = threading.Lock()
        self._run_ended = threading.Condition()
        self._running = 0

    @contextmanager
    def together(self, abandoned: Callable[[], bool]) -> Iterator[None]:
        with self._at_the_door(abandoned), self._run_ended:
            self._running += 1
        try:
            yield
        finally:
            with self._run_ended:
                self._running -= 1
                self._run_ended.notify()

    @contextmanager
    def alone(self, abandoned: Callable[[], bool]) -> Iterator[None]:
        with self._at_the_door(abandoned):
            with self._run_ended:
                while not self._run_ended.wait_for(lambda: not self._running, _POLL_SECONDS):
                    if abandoned():
                        raise AbandonedError
            yield

    @contextmanager
    def _at_the_door(self, abandoned: Callable[[], bool]) -> Iterator[None]:
        while not self._door.acquire(timeout=_POLL_SECONDS):
            if abandoned():
                raise AbandonedError
        try:
            yield
        finally:
            self._door.release()
