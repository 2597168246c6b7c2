"""Sorts the results of a simulation into named series, which the papers' claims are judged by."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from n32verify.analyses.cost.settings import Route
from n32verify.analyses.cost.timing import Comparison, Measurement
from n32verify.analyses.performance_claims import Origin, Series
from n32verify.analyses.simulation.openssl.results import Yardstick
from n32verify.analyses.simulation.results import Journey, LoadResult

Named = Iterator[tuple[str, Series]]
ROUND_TRIP = "one round trip"


def _series(name: str, title: str, unit: str, origin: Origin, values: Mapping[str, float | None]) -> Named:
    if known := {label: round(value, 3) for label, value in values.items() if value is not None}:
        yield name, Series(title, unit, origin, known)


def of_costs(measurement: Measurement, comparison: Comparison | None) -> Named:
    runs = {run.tally.name: run for run in measurement.runs}
    cpu = {name: run.cpu(*run.tally.parties).median for name, run in runs.items()}
    yield from _series("cpu", "Cryptography of all parties", "µs", Origin.MEASURED, cpu)
    sent = {name: sum(each.bytes_sent for each in run.tally.parties) for name, run in runs.items()}
    yield from _series("bytes", "Bytes that all parties send", "B", Origin.COUNTED, sent)
    trips = {name: run.tally.round_trips_before_request for name, run in runs.items()}
    yield from _series("round trips", "Round trips before the first request", "", Origin.COUNTED, trips)
    options = comparison.options if comparison else ()
    both = {each.model: each.sending + each.receiving for each in options}
    yield from _series(
        "latency", "Sending and receiving latency, as `cost` has them", "µs", Origin.MEASURED, both
    )
    receiving = {each.model: each.receiving for each in options}
    yield from _series("receiving", "Receiving latency, as `cost` has it", "µs", Origin.MEASURED, receiving)


def of_load(results: Sequence[LoadResult]) -> Named:
    for load in dict.fromkeys(level.load for each in results for level in each.levels):
        rates = {
            each.name: level.per_second for each in results for level in each.levels if level.load == load
        }
        yield from _series(
            f"throughput at {load}", f"Handshakes at a load of {load}", "/s", Origin.MEASURED, rates
        )
    weighed = {each.name: each.memory for each in results if each.memory}
    own = {name: (each.per_connection - each.idle) / 1000 for name, each in weighed.items()}
    yield from _series(
        "memory", "The server's memory for a connection, less an idle one's", "kB", Origin.MEASURED, own
    )
    both = {name: own[name] + (each.per_unused_ticket or 0) / 1000 for name, each in weighed.items()}
    title = "The server's memory for a connection, less an idle one's, and for its ticket"
    yield from _series("memory with ticket", title, "kB", Origin.MEASURED, both)
    accepted = {each.name: each.copies.accepted for each in results if each.copies}
    yield from _series(
        "copies", "Copies of one first flight that are accepted", "", Origin.MEASURED, accepted
    )


def of_journeys(journeys: Sequence[Journey], presets: Sequence[Route]) -> Named:
    for route, group in groupby(journeys, key=lambda each: each.route):
        own = list(group)
        for milestone in ("request", "reply", "first_session") if route in presets else ():
            words = milestone.replace("_", " ")
            times = {each.name: spread.p50 for each in own if (spread := getattr(each, milestone))}
            title = f"Median time to the {'end of the' if milestone == 'first_session' else 'first'} {words}"
            yield from _series(
                f"{words} on {route.title}",
                f"{title}, {route.title}",
                "ms",
                Origin.SIMULATED,
                {ROUND_TRIP: route.rtt, **times},
            )


def of_openssl(yardstick: Yardstick) -> Named:
    if yardstick.not_run:
        return
    plain, *secured = yardstick.connections
    added = {f"{each.name}, new": each.new.median - plain.new.median for each in secured}
    added |= {f"{each.name}, reused": each.reused.median - plain.reused.median for each in secured}
    yield from _series("openssl time", "Time that OpenSSL adds to a request", "µs", Origin.MEASURED, added)
    sizes = {each.name: each.handshake_bytes for each in secured}
    yield from _series("openssl bytes", "Bytes of OpenSSL's handshake", "B", Origin.MEASURED, sizes)
    for end in ("server", "client"):
        times = {each.name: getattr(each, end).median / 1000 for each in yardstick.first_requests}
        yield from _series(
            f"openssl {end}", f"Handshake time at OpenSSL's {end}", "ms", Origin.MEASURED, times
        )
