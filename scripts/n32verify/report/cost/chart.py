"""The geometry of the bar chart of ratios."""

import math
from dataclasses import dataclass

from n32verify.analyses.cost.comparison import Comparison

_WIDTH, _RIGHT_MARGIN, _TOP = 760, 50, 8
_BAR, _BAR_GAP, _GROUP_GAP, _AXIS = 15, 3, 16, 38
_LETTER = 8
_MOST_TICKS = 10


@dataclass(frozen=True)
class Bar:
    series: str
    y: float
    width: float
    label: str
    label_x: float
    whisker: tuple[float, float] | None


@dataclass(frozen=True)
class Group:
    name: str
    y: float
    bars: tuple[Bar, ...]


@dataclass(frozen=True)
class Chart:
    width: int
    height: int
    left: int
    bottom: int
    bar_height: int
    ticks: tuple[tuple[float, int], ...]
    groups: tuple[Group, ...]


def ratio_chart(comparison: Comparison) -> Chart:
    options = comparison.options
    left = min(_WIDTH // 3, _LETTER * max(len(option.model) for option in options) + 16)
    largest = max(max(o.published_ratio, o.latency_ratio, o.cpu_ratio.upper_quartile) for o in options)
    step = math.ceil(largest / _MOST_TICKS)
    end = math.ceil(largest / step) * step
    scale = (_WIDTH - left - _RIGHT_MARGIN) / end

    def x(ratio: float) -> float:
        return round(left + ratio * scale, 1)

    def bar(series: str, y: float, ratio: float, whisker: tuple[float, float] | None = None) -> Bar:
        label_x = (whisker[1] if whisker else x(ratio)) + 5
        return Bar(series, y, round(ratio * scale, 1), f"{ratio:.2f}", label_x, whisker)

    pitch = _BAR + _BAR_GAP
    groups, y = [], _TOP
    for option in options:
        cpu = option.cpu_ratio
        bars = (
            bar("published", y, option.published_ratio),
            bar("latency", y + pitch, option.latency_ratio),
            bar("cpu", y + 2 * pitch, cpu.median, (x(cpu.lower_quartile), x(cpu.upper_quartile))),
        )
        groups.append(Group(option.model, y + pitch + _BAR / 2, bars))
        y += 3 * pitch + _GROUP_GAP
    bottom = y - _GROUP_GAP // 2
    ticks = tuple((x(value), value) for value in range(0, end + 1, step))
    return Chart(_WIDTH, bottom + _AXIS, left, bottom, _BAR, ticks, tuple(groups))
