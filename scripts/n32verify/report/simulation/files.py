"""`simulation.html`, with its charts, and `simulation.json`."""

import json
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

import msgspec

from n32verify.analyses.performance_claims import PerformanceEntry
from n32verify.analyses.simulation.results import TCP, Journey, LoadResult, Simulation
from n32verify.output.reports import SIMULATION
from n32verify.report.cost.chart import BarChart, Figure, bar_chart
from n32verify.report.html.layout import render_page
from n32verify.report.performance_claims import STYLES, compared, rounded
from n32verify.report.simulation import tables


def simulation_page(result: Simulation) -> str:
    load, attacks = result.load, result.attacks
    by_route = (list(group) for _, group in groupby(result.journeys, key=lambda each: each.route))
    return render_page(
        SIMULATION.page,
        "simulation.html",
        title="The handshakes, run for real",
        result=result,
        disclaimer=tables.DISCLAIMER,
        assumptions=tables.ASSUMPTIONS,
        load=load
        and (tables.load_table(load, result.plan), tables.resource_table(load), tables.copies_table(load)),
        load_charts=load and (_throughput_chart(load), _cpu_chart(load)),
        routes=list(zip(tables.journey_tables(result.journeys), map(_route_chart, by_route), strict=True)),
        openssl=result.yardstick and tables.openssl_tables(result.yardstick),
        attacks=attacks and tables.attack_table(attacks),
        by_model=[
            (id, [*own]) for id, own in groupby(attacks.staged if attacks else (), attrgetter("model"))
        ],
        styles=STYLES,
        compared=compared,
        claim_chart=_claim_chart,
    )


def _throughput_chart(results: Sequence[LoadResult]) -> BarChart:
    loads = [level.load for level in results[0].levels]
    series = {max(loads): "latency", min(loads): "cpu"}
    figures = {
        each.name: [
            Figure(series[level.load], level.per_second, f"{level.per_second:,.0f}")
            for level in sorted(each.levels, key=lambda level: level.load)
            if level.load in series
        ]
        for each in results
    }
    legend = {series[load]: f"Measured at a load of {load}" for load in sorted(series)}
    return bar_chart("Handshakes per second", legend, figures)


def _cpu_chart(results: Sequence[LoadResult]) -> BarChart | None:
    legend = {"latency": "Cryptography", "cpu": "Interpreter", "rest": "Sockets and the event loop"}
    figures = {
        each.name: [
            Figure(series, time, f"{time / cpu.total:.0%}")
            for series, time in zip(legend, (cpu.cryptography, cpu.interpreter, cpu.transport), strict=True)
        ]
        for each in results
        if (cpu := each.levels[-1].cpu)
    }
    return bar_chart("Measured CPU time for one connection, µs", legend, figures) if figures else None


def _route_chart(journeys: Sequence[Journey]) -> BarChart | None:
    legend = {"simulated": "First request, simulated", "simulated-late": "First reply, simulated"}
    figures = {
        each.name: [
            Figure(
                series, times.p50, rounded(times.p50), (times.p5, times.p95) if each.route.is_random else None
            )
            for series, times in zip(legend, (each.request, each.reply), strict=True)
            if times
        ]
        for each in journeys
        if each.request or each.reply
    }
    axis = "Median, ms" + ", with the 5th and 95th percentiles" * journeys[0].route.is_random
    return bar_chart(axis, legend, figures) if figures else None


def _claim_chart(entry: PerformanceEntry) -> BarChart | None:
    """Ratios, since the machines and often the units differ."""
    published, series = entry.claim.published, entry.series
    if not (published and series and series.values[base := next(iter(published))] > 0):
        return None
    own = "simulated" if series.origin == "simulated" else "latency"
    figures = {
        label: [
            Figure(name, ratio, rounded(ratio))
            for name, ratio in (
                ("published", value / published[base]),
                (own, series.values[label] / series.values[base]),
            )
        ]
        for label, value in published.items()
    }
    return bar_chart(
        f"As a multiple of {base}", {"published": "The paper", own: f"Here, {series.origin}"}, figures
    )


def simulation_data(result: Simulation) -> str:
    plan = result.plan
    journeys = [{**vars(each), "route": each.route._asdict()} for each in result.journeys]
    claims = [
        {
            "paper": paper,
            "id": each.claim.id,
            "says": each.claim.says,
            "series": each.claim.series or None,
            "status": each.status,
            "differences": each.differences,
        }
        for paper, entries in result.claims.items()
        for each in entries
    ]
    document = {
        "format": 1,
        "platform": result.figures.platform,
        "measured": {"load": result.load, "openssl": result.yardstick, "attacks": result.attacks},
        "simulated": {"seed": plan.seed, "tcp": TCP._asdict(), "runs": journeys},
        "series": result.figures.series,
        "claims": claims,
    }
    return json.dumps(msgspec.to_builtins(document), indent=2) + "\n"
