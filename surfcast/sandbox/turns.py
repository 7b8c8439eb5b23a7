"""Lets runs go side by side, or one of them alone."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from surfcast.sandbox.executor import AbandonedError

_POLL_SECONDS = 0.05


class Turns:
    """A run that waits to be alone keeps new runs from starting."""

    def __init__(self) -> None:
        self._door = threading.Lock()
        self._left = threading.Condition()
        self._running = 0

    @contextmanager
    def together(self, abandoned: Callable[[], bool]) -> Iterator[None]:
        with self._at_the_door(abandoned), self._left:
            self._running += 1
        try:
            yield
        finally:
            with self._left:
                self._running -= 1
                self._left.notify()

    @contextmanager
    def alone(self, abandoned: Callable[[], bool]) -> Iterator[None]:
        with self._at_the_door(abandoned):
            with self._left:
                while not self._left.wait_for(lambda: not self._running, _POLL_SECONDS):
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
