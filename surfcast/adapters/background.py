"""Episodes for asynchronous code. Their work blocks, so it is done in threads."""

import asyncio
import atexit
import math
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from cachetools import Cache, cached

from surfcast.adapters.logged_settings import LoggedSettings
from surfcast.episode import Episode, Outcome, SurfEnvironment, ToolResult
from surfcast.episode.events import End, Note, Reason

_T = TypeVar("_T")

# A tool call holds a thread for minutes, and asyncio's own pool has only a few.
_threads = ThreadPoolExecutor(1024, thread_name_prefix="surfcast-episode")
_starting = threading.Lock()


async def in_thread(function: Callable[..., _T], *arguments: Any) -> _T:
    return await asyncio.wrap_future(_threads.submit(function, *arguments))


@cached(Cache(math.inf), key=LoggedSettings.model_dump_json)
def _environment(settings: LoggedSettings) -> SurfEnvironment:
    environment = SurfEnvironment(**settings.as_arguments())
    atexit.register(environment.close)
    return environment


def start_in_background(settings: Mapping[str, Any], task: str, **named: Any) -> "AsyncEpisode":
    """Start an episode on this process's environment for these settings, made on first use."""

    def start() -> Episode:
        with _starting:
            environment = _environment(LoggedSettings(**settings))
        return environment.start(task, **named)

    return AsyncEpisode(start)


class AsyncEpisode:
    """Starts an episode at once, in the background. Closing it is safe at any point."""

    def __init__(self, start: Callable[[], Episode]) -> None:
        self._started: Future[Episode] = _threads.submit(start)

    async def ready(self) -> Episode:
        return await in_thread(self._started.result)

    async def call(self, name: str, arguments: Any) -> ToolResult:
        return await in_thread(lambda: self._started.result().call(name, arguments))

    async def note(self, event: Note) -> None:
        await in_thread(lambda: self._started.result().note(event))

    async def settle(self, end: End) -> Outcome | None:
        return await in_thread(lambda: self._started.result().settle(end))

    async def close(self, reason: Reason) -> End | None:
        """Close it, and return how it ended. `reason` counts only if nothing ended it earlier.

        Closing goes on to the end even if the caller is cancelled.
        """

        def close() -> End | None:
            if self._started.exception():
                return None
            episode = self._started.result()
            episode.close(reason)
            return episode.end

        return await asyncio.shield(asyncio.wrap_future(_threads.submit(close)))
