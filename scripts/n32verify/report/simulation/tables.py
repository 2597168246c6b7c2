"""The tables of a simulation, for the terminal and the page. None mixes measured and simulated times."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from n32verify.analyses.simulation.openssl.results import Yardstick
from n32verify.analyses.simulation.results import (
    TCP,
    Attacks,
    Journey,
    Level,
    LoadResult,
    Percentiles,
    Plan,
    Staging,
)
from n32verify.report.cost.tables import ABSENT, CostTable, spread
from n32verify.report.performance_claims import rounded
from n32verify.report.wording import count

DISCLAIMER = (
    "This is no TLS implementation: it interprets the verified descriptions, with real cryptography, "
    "and has no records, extensions or X.509."
)
ASSUMPTIONS = (
    "Times count from the client's `connect`. TCP's setup takes one round trip, with no Fast Open.",
    "Each step takes the time of its cryptography in one measured round. Nothing else takes time, and "
    "there is no other load.",
    f"Each message is cut into segments of at most {TCP.segment_bytes} bytes, with {TCP.header_bytes} bytes "
    "of headers each.",
    f"The initial window is {TCP.initial_window} segments (RFC 6928). Slow start, congestion avoidance and "
    "recovery are NewReno's, but duplicate acknowledgements do not inflate the window. "
    "There are no selective or delayed acknowledgements, no tail-loss probe and no limit on the receiver's "
    "window.",
    f"A segment is sent again after {TCP.duplicate_acknowledgements} duplicate acknowledgements, or after a "
    "timeout of "
    f"R + max({TCP.least_timeout} ms, 2R), where R is a full segment's round trip. The timeout doubles, "
    f"and TCP gives up after {TCP.data_retries} tries. A SYN is sent again after {TCP.syn_timeout} ms, "
    f"doubling, {TCP.syn_retries} times.",
    "Each packet is lost independently, in either direction. Jitter adds an exponential delay to each, and "
    "packets keep their order.",
    "Each direction has the whole bandwidth and a queue without limit. A bare acknowledgement takes none "
    "of it.",
    "Each further pair of parties has a connection like the first, which is open when that is.",
)


def _percentiles(times: Percentiles | None) -> tuple[str, ...]:
    return tuple(map(rounded, (times.p50, times.p95, times.p99))) if times else (ABSENT,) * 3


def _causes(causes: Iterable[tuple[str, dict[str, int]]]) -> str:
    totals: Counter[str] = Counter()
    for name, own in causes:
        totals.update({f"In {name}, {cause}": times for cause, times in own.items()})
    return "".join(f" {cause} ({count(times, 'time')})." for cause, times in totals.items())


def load_table(results: Sequence[LoadResult], plan: Plan) -> CostTable:
    def row(name: str, level: Level) -> tuple[str, ...]:
        share = f"{level.cpu.interpreter / level.cpu.total:.0%}" if level.cpu else ABSENT
        rate = f"{level.per_second:,.0f}"
        return (name, str(level.load), rate, *_percentiles(level.latency), str(level.failures), share)

    return CostTable(
        "Load, measured on loopback",
        f"{plan.connections:,} connections at each load, and at least the load. Each is a whole honest run. "
        "Latency is from `connect` to the client's last step. "
        "The interpreter's share is of both processes' CPU time."
        + _causes((each.name, level.causes) for each in results for level in each.levels),
        (
            "Model",
            "At once",
            "Handshakes per second",
            "Median, ms",
            "95%, ms",
            "99%, ms",
            "Failures",
            "Interpreter",
        ),
        tuple(row(each.name, level) for each in results for level in each.levels),
    )


def resource_table(results: Sequence[LoadResult]) -> CostTable:
    def row(result: LoadResult) -> tuple[str, ...]:
        cpu, memory = result.levels[-1].cpu, result.memory
        times = (cpu.cryptography, cpu.interpreter, cpu.transport) if cpu else (None,) * 3
        sizes = (memory.per_connection, memory.idle, memory.per_unused_ticket) if memory else (None,) * 3
        return (result.name, *(ABSENT if each is None else f"{each:,.0f}" for each in (*times, *sizes)))

    return CostTable(
        "Time and memory for one connection, measured",
        f"CPU time is that of both processes, at a load of {results[0].levels[-1].load}. Memory is the "
        "server's "
        "Python heap when 100 connections are at their last step, without OpenSSL's keys and the kernel's "
        "buffers. "
        "Idle is the part of it that an open socket takes.",
        (
            "Model",
            "Cryptography, µs",
            "Interpreter, µs",
            "Sockets, µs",
            "Connection, B",
            "Idle, B",
            "Unused ticket, B",
        ),
        tuple(map(row, results)),
    )


def copies_table(results: Sequence[LoadResult]) -> CostTable:
    return CostTable(
        "Copies of one first flight, sent at once",
        "A copy is accepted if the server passes every step until it needs the client's next message.",
        ("Model", "Sent", "Accepted", "Carries the request", "Why the others are refused"),
        tuple(
            (
                each.name,
                str(each.copies.sent),
                str(each.copies.accepted),
                "yes" if each.copies.carries_request else "no",
                "; ".join(each.copies.causes) or ABSENT,
            )
            if each.copies
            else (
                each.name,
                "0",
                ABSENT,
                ABSENT,
                "not tried: the client waits for the server before it sends",
            )
            for each in results
        ),
        wordy=(3, 4),
    )


def journey_tables(journeys: Sequence[Journey]) -> list[CostTable]:
    tables = []
    for route, group in groupby(journeys, key=lambda each: each.route):
        own = list(group)
        columns: tuple[str, ...]
        rows: list[tuple[str, ...]]
        if route.is_random:
            columns = ("First request", "95%", "99%", "First reply", "95%", "99%", "Whole run", "Gave up")
            rows = [
                (
                    *_percentiles(each.request),
                    *_percentiles(each.reply),
                    _percentiles(each.end)[0],
                    str(each.failures),
                )
                for each in own
            ]
        else:
            columns = ("First request", "First reply", "Whole run")
            rows = [
                tuple(_percentiles(times)[0] for times in (each.request, each.reply, each.end))
                for each in own
            ]
        left_out = ", without those that gave up" * any(each.failures for each in own)
        tables.append(
            CostTable(
                f"Simulated: {route.name}",
                f"Milliseconds from `connect`: medians of {count(own[0].trials, 'trial')}{left_out}. "
                f"The route has {route.conditions}.",
                ("Model", *columns),
                tuple((each.name, *row) for each, row in zip(own, rows, strict=True)),
            )
        )
    return tables


def openssl_tables(yardstick: Yardstick) -> list[CostTable]:
    if yardstick.not_run:
        return []
    rounds = f"Median (quartiles) of {yardstick.rounds} rounds"
    connections = CostTable(
        "OpenSSL, measured: a new and a reused connection",
        f"{rounds}, for one request and its reply, with certificates on both sides. {yardstick.library}, "
        "through Python's `ssl`.",
        ("Connection", "New, µs", "Reused, µs", "Handshake, B"),
        tuple(
            (c.name, spread(c.new), spread(c.reused), f"{c.handshake_bytes:,}") for c in yardstick.connections
        ),
    )
    requests = CostTable(
        "OpenSSL, measured: until the server has the first request",
        f"{rounds}, through a relay that adds a round trip of {yardstick.rtt:g} ms. {yardstick.version}. "
        "At the server, the time counts from the hello's arrival. At the client, it ends when the request "
        "is sent, "
        "or with early data when the server's hello arrives.",
        (
            "Handshake",
            "Round trips counted",
            "Since the hello was sent, ms",
            "At the server, ms",
            "At the client, ms",
        ),
        tuple(
            (
                each.name,
                str(each.round_trips),
                *(spread(t, 1000) for t in (each.since_hello, each.server, each.client)),
            )
            for each in yardstick.first_requests
        ),
    )
    return [connections, requests]


def attack_table(attacks: Attacks) -> CostTable:
    rows = []
    for model, group in groupby(attacks.staged, key=lambda each: each.model):
        own = list(group)
        done = Counter(each.performance.staging for each in own)
        twins = Counter(twin.performance.staging for each in own for twin in each.twins)
        figures = (
            len(own),
            done[Staging.SUCCEEDS],
            twins.total(),
            twins[Staging.FAILS],
            twins[Staging.IMPOSSIBLE],
        )
        rows.append((model, *map(str, figures)))
    return CostTable(
        "Attacks on real bytes",
        "A twin is a variant, the parent or a named repair, in which the property holds against the same "
        "attacker." + "".join(f" `{model}` is left out: {why}." for model, why in attacks.left_out.items()),
        ("Model", "Recorded attacks", "Succeed", "Tries on a repaired twin", "Fail there", "Do not fit it"),
        tuple(rows),
    )
