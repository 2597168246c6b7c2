"""`cost.html` and `cost.json`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from n32verify.analyses.cost.instructions import StepId
from n32verify.analyses.cost.settings import Route
from n32verify.analyses.cost.tally import Work
from n32verify.analyses.cost.timing import Comparison, Measurement, Quartiles, TimedRun
from n32verify.output.reports import COST
from n32verify.report.cost import tables
from n32verify.report.cost.chart import BarChart, Figure, bar_chart
from n32verify.report.html.layout import render_page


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
        stand_ins=_stand_ins(measurement),
        comparison=comparison,
        ratios=comparison and tables.comparison_table(comparison),
        chart=comparison and _ratio_chart(comparison),
    )


def _stand_ins(measurement: Measurement) -> list[str]:
    meanings = (run.tally.program.meanings for run in measurement.runs)
    used = {name: each for own in meanings for name, each in own.stand_ins.items() if own.signature.get(name)}
    return [
        f"`{name}`"
        + f" as `{each.primitive}`" * bool(each.primitive)
        + f" of {each.size} B" * bool(each.size)
        for name, each in used.items()
    ]


def _ratio_chart(comparison: Comparison) -> BarChart:
    def figure(series: str, ratio: float, whisker: tuple[float, float] | None = None) -> Figure:
        return Figure(series, ratio, f"{ratio:.2f}", whisker)

    reference = comparison.reference
    legend = {
        "published": reference.title,
        "latency": "Measured, added up in the same way",
        "cpu": "Measured CPU time of both sides, with quartiles",
    }
    figures = {
        each.model: (
            figure("published", each.published_ratio),
            figure("latency", each.latency_ratio),
            figure(
                "cpu", each.cpu_ratio.median, (each.cpu_ratio.lower_quartile, each.cpu_ratio.upper_quartile)
            ),
        )
        for each in comparison.options
    }
    return bar_chart(f"Time, as a multiple of {reference.baseline}'s", legend, figures)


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
        "signature": tally.scheme,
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
