"""`cost.html`, with the geometry of its bar chart, and `cost.json`."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from n32verify.analyses.cost.instructions import StepId
from n32verify.analyses.cost.settings import Route
from n32verify.analyses.cost.tally import Work
from n32verify.analyses.cost.timing import Comparison, Measurement, Quartiles, TimedRun
from n32verify.output.reports import COST
from n32verify.protocol.frozen import frozen
from n32verify.report.cost import tables
from n32verify.report.html.layout import render_page

_WIDTH, _RIGHT_MARGIN, _TOP = 760, 50, 8
_BAR, _BAR_GAP, _GROUP_GAP, _AXIS = 15, 3, 16, 38
_LETTER = 8
_MOST_TICKS = 10


def cost_page(measurement: Measurement, routes: Sequence[Route], comparison: Comparison | None) -> str:
    return render_page(
        COST.page,
        "cost.html",
        title="What each handshake costs",
        method=tables.method(measurement),
        work=tables.work_table(measurement),
        latency=tables.latency_table(measurement, routes),
        apart=tables.apart_table(measurement),
        operations=tables.operation_table(measurement),
        comparison=comparison,
        ratios=comparison and tables.comparison_table(comparison),
        chart=comparison and _ratio_chart(comparison),
    )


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
    width: int
    height: int
    left: int
    bottom: int
    bar_height: int
    ticks: tuple[tuple[float, int], ...]
    groups: tuple[BarGroup, ...]


def _ratio_chart(comparison: Comparison) -> BarChart:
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
        groups.append(BarGroup(option.model, y + pitch + _BAR / 2, bars))
        y += 3 * pitch + _GROUP_GAP
    bottom = y - _GROUP_GAP // 2
    ticks = tuple((x(value), value) for value in range(0, end + 1, step))
    return BarChart(_WIDTH, bottom + _AXIS, left, bottom, _BAR, ticks, tuple(groups))


def cost_data(
    root: Path, measurement: Measurement, routes: Sequence[Route], comparison: Comparison | None
) -> str:
    document = {
        "format": 1,
        "suite": str(root),
        "rounds": measurement.rounds,
        "clock": measurement.clock,
        "platform": measurement.platform,
        "runs": [_run(run, routes) for run in measurement.runs],
        "operation_us": {name: _spread(spread) for name, spread in measurement.operation_times().items()},
        "comparison": _comparison(comparison) if comparison else None,
    }
    return json.dumps(document, indent=2) + "\n"


def _spread(spread: Quartiles) -> dict[str, float]:
    return {name: round(value, 3) for name, value in asdict(spread).items()}


def _run(run: TimedRun, routes: Sequence[Route]) -> dict[str, object]:
    tally, marks = run.tally, run.tally.milestones

    def work(each: Work) -> dict[str, object]:
        return {
            "name": each.name,
            "cpu_us": _spread(run.cpu(each)),
            "public_key_operations": each.public_key_operations,
            "operations": dict(each.operations),
            "bytes_sent": each.bytes_sent,
            "per_connection": each.per_connection,
        }

    def milliseconds(place: StepId | None, route: Route) -> float | None:
        return round(run.milliseconds_to(place, route), 3) if place else None

    return {
        "model": tally.model,
        "name": tally.name,
        "title": tally.title,
        "client": work(tally.client),
        "server": work(tally.server),
        "others": [work(each) for each in tally.others],
        "setups": [work(each) for each in tally.setups],
        "server_state_bytes": asdict(tally.server_state),
        "round_trips_before_request": tally.round_trips_before_request,
        "round_trips_to_reply": tally.round_trips_to_reply,
        "latency": [
            {
                "rtt_ms": route.rtt,
                "request_opened_ms": milliseconds(marks.request_opened, route),
                "first_reply_ms": milliseconds(marks.reply_opened, route),
                "earliest_reply_ms": milliseconds(marks.earliest_reply, route),
            }
            for route in routes
        ],
    }


def _comparison(comparison: Comparison) -> dict[str, object]:
    reference = comparison.reference
    return {
        "source": f"{reference.source}, {reference.title}",
        "baseline": reference.baseline,
        "options": [
            {
                "model": option.model,
                "published_us": {
                    "sending": option.published.sending,
                    "receiving": option.published.receiving,
                },
                "measured_us": {"sending": round(option.sending, 3), "receiving": round(option.receiving, 3)},
                "published_ratio": round(option.published_ratio, 3),
                "latency_ratio": round(option.latency_ratio, 3),
                "cpu_ratio": round(option.cpu_ratio.median, 3),
                "explanation": option.explanation,
            }
            for option in comparison.options
        ],
    }
