"""The geometry of a chart of grouped horizontal bars."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from n32verify.protocol.frozen import frozen

_WIDTH, _RIGHT_MARGIN, _TOP = 760, 60, 8
_BAR, _BAR_GAP, _GROUP_GAP, _AXIS = 15, 3, 16, 38
_LETTER = 8
_MOST_TICKS = 10


class Figure(NamedTuple):
    series: str
    """The class of its bar."""
    value: float
    label: str
    whisker: tuple[float, float] | None = None


@frozen
class Bar:
    series: str
    y: float
    width: float
    label: str
    label_x: float
    whisker: tuple[float, float] | None


@frozen
class BarGroup:
    name: str
    y: float
    bars: tuple[Bar, ...]


@frozen
class BarChart:
    axis: str
    legend: Mapping[str, str]
    """By series."""
    width: int
    height: int
    left: int
    bottom: int
    bar_height: int
    ticks: tuple[tuple[float, str], ...]
    groups: tuple[BarGroup, ...]


def bar_chart(axis: str, legend: Mapping[str, str], figures: Mapping[str, Sequence[Figure]]) -> BarChart:
    left = min(_WIDTH // 3, _LETTER * max(map(len, figures)) + 16)
    largest = max(max(each.value, *each.whisker or (0,)) for group in figures.values() for each in group) or 1
    unit: float = 10 ** math.floor(math.log10(largest / _MOST_TICKS))
    step = next(unit * each for each in (1, 2, 5, 10, 20) if largest <= _MOST_TICKS * unit * each)
    count = math.ceil(largest / step)
    scale = (_WIDTH - left - _RIGHT_MARGIN) / (count * step)

    def x(value: float) -> float:
        return round(left + max(value, 0) * scale, 1)

    def bar(figure: Figure, y: float) -> Bar:
        whisker = (x(figure.whisker[0]), x(figure.whisker[1])) if figure.whisker else None
        end = x(figure.value)
        return Bar(
            figure.series, y, round(end - left, 1), figure.label, max(end, *whisker or (0,)) + 5, whisker
        )

    pitch = _BAR + _BAR_GAP
    groups, y = [], _TOP
    for name, group in figures.items():
        bars = tuple(bar(figure, y + number * pitch) for number, figure in enumerate(group))
        groups.append(BarGroup(name, y + (len(bars) * pitch - _BAR_GAP) / 2, bars))
        y += len(bars) * pitch + _GROUP_GAP
    bottom = y - _GROUP_GAP // 2
    ticks = tuple((x(number * step), f"{number * step:g}") for number in range(count + 1))
    return BarChart(axis, legend, _WIDTH, bottom + _AXIS, left, bottom, _BAR, ticks, tuple(groups))
