"""How large a term is with its macros and bindings written out, found without writing it out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

_SYMBOLS = ""


@dataclass(frozen=True)
class Extent:
    occurrences: Mapping[str, tuple[int, int]]
    """How often and how deep each parameter of a macro stands; under the empty name, all else."""

    @classmethod
    def leaf(cls, parameter: str = _SYMBOLS) -> "Extent":
        return cls({parameter: (1, 1)})

    @classmethod
    def applied(cls, arguments: Iterable["Extent"]) -> "Extent":
        return _sum([(cls.leaf(), 1, 0), *((argument, 1, 1) for argument in arguments)])

    def called_with(self, arguments: Mapping[str, "Extent"]) -> "Extent":
        places = self.occurrences.items()
        return _sum((arguments.get(name, self.leaf()), count, depth - 1) for name, (count, depth) in places)

    @property
    def size(self) -> int:
        return sum(count for count, _ in self.occurrences.values())

    @property
    def depth(self) -> int:
        return max(depth for _, depth in self.occurrences.values())


def _sum(parts: Iterable[tuple[Extent, int, int]]) -> Extent:
    total: dict[str, tuple[int, int]] = {}
    for part, copies, below in parts:
        for name, (count, depth) in part.occurrences.items():
            count_so_far, depth_so_far = total.get(name, (0, 0))
            total[name] = (count_so_far + count * copies, max(depth_so_far, depth + below))
    return Extent(total)
