"""Points, each with a timing for every axis, ordered by how much they give the attacker."""

from collections.abc import Iterable, Iterator
from itertools import product

from n32verify.protocol.scenarios import Timing

TIMINGS = (Timing.NEVER, Timing.AFTER, Timing.BEFORE)
"""Each allows every attack that those before it allow."""

Point = tuple[int, ...]
"""For each axis, an index of TIMINGS."""


def every_point(axes: int) -> Iterator[Point]:
    return product(range(len(TIMINGS)), repeat=axes)


def within(smaller: Point, larger: Point) -> bool:
    return all(a <= b for a, b in zip(smaller, larger, strict=True))


def lowered(point: Point, axis: int, level: int) -> Point:
    return (*point[:axis], level, *point[axis + 1 :])


def in_order(points: Iterable[Point]) -> list[Point]:
    """Few and late leaks first."""
    return sorted(set(points), key=lambda p: (sum(map(bool, p)), sum(p), [-level for level in p]))


def largest_avoiding(broken: Iterable[Point], axes: int) -> list[Point]:
    """The maximal points that include none of `broken`. It never walks through all the points."""
    tops: set[Point] = {(len(TIMINGS) - 1,) * axes}
    for floor in broken:
        hit = {top for top in tops if within(floor, top)}
        below = {lowered(top, axis, level - 1) for top in hit for axis, level in enumerate(floor) if level}
        tops -= hit
        tops |= {p for p in below if not any(p != other and within(p, other) for other in (*tops, *below))}
    return in_order(tops)
