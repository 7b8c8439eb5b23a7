"""What an evaluation is asked to play, which is checked before an environment is opened."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from surfcast.errors import InputError
from surfcast.locate import PathLike
from surfcast.names import require_split

MAX_CONCURRENCY = 256
MAX_EPISODES = 1_000_000


def require_trajectory_folder(folder: Path) -> None:
    """Refuse a folder that could not be made or written in, without making it."""
    folder = folder.expanduser().absolute()
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise InputError(f"Cannot write trajectories in {folder}. Name another place with --out.")


@dataclass(frozen=True, kw_only=True)
class EvaluationPlan:
    """The arguments of `evaluate`, which explains them."""

    tasks: Sequence[str]
    split: str | None
    limit: int | None
    rollouts: int
    concurrency: int
    name: str | None
    max_turns: int
    trajectories: PathLike | None

    def __post_init__(self) -> None:
        if self.tasks and (self.split or self.limit is not None):
            raise InputError("Choose the tasks with --task, or with --split and --limit, not both.")
        if self.split:
            require_split(self.split)
        for name in ("limit", "rollouts", "concurrency", "max_turns"):
            count = getattr(self, name)
            if count is not None and count < 1:
                raise InputError(f"`{name}` is {count}. Give 1 or more.")
        self.require_size(max(len(set(self.tasks)), 1))
        if self.trajectories:
            require_trajectory_folder(Path(self.trajectories))

    def require_size(self, task_count: int) -> None:
        if self.concurrency > MAX_CONCURRENCY or task_count * self.rollouts > MAX_EPISODES:
            raise InputError(
                f"An evaluation has up to {MAX_EPISODES:,} episodes, {MAX_CONCURRENCY} at a time. "
                "Ask for fewer."
            )
