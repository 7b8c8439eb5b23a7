"""One warm environment a process, and a way to use it from asynchronous code."""

import asyncio
import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from surfcast.episode import Episode, SurfEnvironment, ToolResult

_T = TypeVar("_T")

# A tool call holds a thread for minutes, and asyncio's own pool has only a few.
_threads = ThreadPoolExecutor(1024, thread_name_prefix="surfcast-episode")
_starting = threading.Lock()


async def in_thread(function: Callable[..., _T], *arguments: Any) -> _T:
    return await asyncio.wrap_future(_threads.submit(function, *arguments))


@cache
def _environment(db: str, rules: str | None) -> SurfEnvironment:
    environment = SurfEnvironment(db, rules=rules)
    atexit.register(environment.close)
    return environment


def start_episode(db: str, task: str, label: str, rules: str | None = None) -> Episode:
    """An episode on this process's environment for `db`, which is made on first use."""
    with _starting:
        environment = _environment(db, rules)
    return environment.start(task, label=label)


class AsyncEpisode:
    """Starts an episode at once, in the background. Closing it is safe at any point."""

    def __init__(self, start: Callable[[], Episode]) -> None:
        self._started: Future[Episode] = _threads.submit(start)

    async def ready(self) -> Episode:
        return await in_thread(self._started.result)

    async def call(self, name: str, arguments: Any) -> ToolResult:
        return await in_thread(lambda: self._started.result().call(name, arguments))

    async def close(self) -> None:
        """It goes on to the end even if the caller is cancelled."""

        def close() -> None:
            if not self._started.exception():
                self._started.result().close()

        await asyncio.shield(asyncio.wrap_future(_threads.submit(close)))
