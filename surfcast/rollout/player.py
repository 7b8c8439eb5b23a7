"""Playing many episodes at a time, until all have ended or too many fail."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from surfcast.errors import SurfCastError
from surfcast.rollout.failures import SetupError
from surfcast.rollout.loop import in_daemon_thread, rollout
from surfcast.rollout.models import Model

# It gives up after this many failures in a row, beyond those that were running together.
_FAILURES_TO_STOP = 3
_MOST_TASKS_AHEAD = 4

# A task, and which of its rollouts.
Slot = tuple[str, int]

logger = logging.getLogger("surfcast")


class PlayableEnvironment(Protocol):
    """What `evaluate` needs of an environment. `SurfEnvironment` explains each member."""

    db: Path
    # Whether an episode is one reply, whatever the turn limit.
    is_single_reply: bool

    def tasks(self, split: str, limit: int | None = None) -> list[str]: ...

    def conditions(self, task: str) -> dict[str, Any]: ...

    def expect(self, task: str) -> None: ...

    def start(self, task: str, *, model: str, run: str, rollout: int) -> Any: ...


def _task_to_prepare_at(slots: Sequence[Slot], concurrency: int) -> dict[str, str]:
    """For each task, the later one that the environment should prepare when that task begins."""
    tasks = list(dict.fromkeys(task for task, _ in slots))
    tasks_at_once = concurrency * len(tasks) // max(len(slots), 1)
    ahead = max(1, min(_MOST_TASKS_AHEAD, tasks_at_once))
    return dict(zip(tasks, tasks[ahead:], strict=False))


class Player:
    """Plays an evaluation's episodes, each in a thread."""

    def __init__(
        self,
        environment: PlayableEnvironment,
        model: Model,
        run: str,
        max_turns: int,
        folder: Path | None,
    ) -> None:
        self._start = partial(environment.start, model=model.name, run=run)
        self._expect = environment.expect
        self._model = model
        self._max_turns = max_turns
        self._folder = folder
        self._open: set[Any] = set()
        self._is_stopped = False
        self._lock = threading.Lock()

    def _play(self, task: str, number: int) -> None:
        episode = self._start(task, rollout=number)
        with self._lock:
            self._open.add(episode)
            if self._is_stopped:
                episode.close(None)
                return
        try:
            with episode:
                file = f"{task}-{number}-{episode.episode_id}.jsonl"
                path = self._folder / file if self._folder else None
                rollout(episode, self._model, path, max_turns=self._max_turns, driver="eval")
        finally:
            self._open.discard(episode)

    def play(
        self, slots: Sequence[Slot], concurrency: int, on_end: Callable[[int], None]
    ) -> str | None:
        """Play an episode for each slot. Returns the last fault, if it gave up."""
        waiting = iter(slots)
        ended = 0
        failures_in_a_row = 0
        running: dict[Future[None], Slot] = {}
        coming = _task_to_prepare_at(slots, concurrency)
        try:
            while ended < len(slots):
                for task, number in islice(waiting, concurrency - len(running)):
                    running[in_daemon_thread(partial(self._play, task, number))] = (task, number)
                    if task in coming:
                        self._expect(coming.pop(task))
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    slot = running.pop(future)
                    ended += 1
                    try:
                        future.result()
                        failures_in_a_row = 0
                    except SetupError:
                        raise
                    except SurfCastError as error:
                        logger.warning("%s, episode %d, has no reward: %s", *slot, error)
                        failures_in_a_row += 1
                        if failures_in_a_row >= concurrency + _FAILURES_TO_STOP:
                            return str(error)
                    on_end(ended)
            return None
        finally:
            with self._lock:
                self._is_stopped = True
            # They are played again on resuming, as after `kill -9`.
            for episode in self._open.copy():
                episode.close(None)
