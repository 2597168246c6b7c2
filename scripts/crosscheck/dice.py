"""Seeded choices."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

_Item = TypeVar("_Item")


class Dice(Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def some(self, items: Sequence[_Item], *likely_counts: int) -> list[_Item]:
        return self.sample(items, min(len(items), self.choice(likely_counts)))
