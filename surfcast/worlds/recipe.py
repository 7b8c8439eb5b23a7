"""What follows from a world's name and key, without simulating anything."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from surfcast import world_keys
from surfcast.datagen.ocean import GENERATOR, WILD_GENERATOR
from surfcast.errors import InputError
from surfcast.names import difficulty_of, parse_world_name

if TYPE_CHECKING:
    from surfcast.datagen.ocean.worlds import WorldPlan


@dataclass(frozen=True)
class Recipe:
    """A world's name, such as `train_hard_17`, and the secret key that it is drawn with."""

    name: str
    key: str = field(repr=False)

    def __post_init__(self) -> None:
        if not parse_world_name(self.name):
            raise InputError(f"{self.name!r} is not a world. Name one, such as train_wild_17.")

    def _bytes_for(self, purpose: str) -> bytes:
        return world_keys.signed(self.key, f"{self.generator}:{self.name}:{purpose}")

    @property
    def world_id(self) -> str:
        return self._bytes_for("id")[:8].hex()

    @property
    def ocean_seed(self) -> int:
        return int.from_bytes(self._bytes_for("ocean")[:16])

    @property
    def twin_seed(self) -> int:
        """The seed of the other weather that the oracle learns this world from."""
        return int.from_bytes(self._bytes_for("twin")[:16])

    @property
    def draw_seed(self) -> int:
        return int.from_bytes(self._bytes_for("draw")[:7])

    @property
    def key_fingerprint(self) -> str:
        return world_keys.fingerprint(self.key)

    @property
    def family(self) -> str:
        """A name that all the worlds of one key and generator share."""
        return f"worlds-{self.generator}-{self.key_fingerprint}"

    @property
    def split(self) -> str:
        return self.name.split("_")[0]

    @property
    def level(self) -> str:
        return self.name.split("_")[1]

    @property
    def difficulty(self) -> float | None:
        """From 0 to 1 for a wild world. The other levels have none."""
        return difficulty_of(self.level)

    @property
    def generator(self) -> int:
        return GENERATOR if self.difficulty is None else WILD_GENERATOR

    @property
    def mishaps(self) -> tuple[str, ...]:
        """The kinds of mishap that the world has, sorted. Never show them to an agent."""
        return self.plan.mishaps

    @cached_property
    def plan(self) -> WorldPlan:
        from surfcast.datagen.ocean.wild import plan_wild_world
        from surfcast.datagen.ocean.worlds import plan_world

        if self.difficulty is None:
            return plan_world(self.ocean_seed, self.level)
        return plan_wild_world(self.ocean_seed, self.split, self.difficulty)
