"""The tables that the terminal and the page share."""

from collections.abc import Sequence
from dataclasses import dataclass

from n32verify.analyses.cost.comparison import Comparison
from n32verify.analyses.cost.operations import Operation
from n32verify.analyses.cost.program import Place
from n32verify.analyses.cost.settings import Route
from n32verify.analyses.cost.tally import Work
from n32verify.analyses.cost.timing import Measurement, Spread, Timed

_ABSENT = "-"


@dataclass(frozen=True)
class Table:
    """The first column names the row; the others hold figures, except those in `wordy`."""

    title: str
    note: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    wordy: tuple[int, ...] = ()


def method(measurement: Measurement) -> str:
    return (
        f"Median (quartiles) of {measurement.rounds} rounds, in {measurement.clock}, of the cryptographic "
        f"calls alone; {measurement.platform}."
    )


def work_table(measurement: Measurement) -> Table:
    rows = []
    for run in measurement.runs:
        tally = run.tally
        rows.append(
            (
                tally.name,
                _spread(run.cpu(tally.client)),
                _spread(run.cpu(tally.server)),
                f"{tally.client.public_key_operations} + {tally.server.public_key_operations}",
                f"{tally.client.bytes_sent} + {tally.server.bytes_sent}",
                str(tally.server_state),
            )
        )
    return Table(
        "Work per connection",
        "Sums are client + server, for the whole honest run with its application data.",
        ("Model", "Client CPU, µs", "Server CPU, µs", "Public-key operations", "Bytes sent", "Server state"),
        tuple(rows),
        wordy=(5,),
    )


def latency_table(measurement: Measurement, routes: Sequence[Route]) -> Table:
    rows = []
    for run in measurement.runs:
        marks, trips = run.tally.milestones, run.tally.round_trips_before_request
        times = (
            _milliseconds(run, place, route)
            for route in routes
            for place in (marks.reply_opened, marks.earliest_reply)
        )
        rows.append((run.tally.name, _ABSENT if trips is None else f"{trips:g}", *times))
    headings = (f"{kind} at {route.rtt:g} ms" for route in routes for kind in ("First reply", "Earliest"))
    named = " ".join(f"{route.rtt:g} ms is {route.title}." for route in routes if route.title)
    return Table(
        "Time to the first reply, ms",
        "First reply: as the description sends it. Earliest: if the server answered with its next message "
        "after opening the request; where that is sooner, no verdict covers such a reply. "
        f"The transport's own setup is not counted. {named}".strip(),
        ("Model", "Round trips before the request", *headings),
        tuple(rows),
    )


def apart_table(measurement: Measurement) -> Table | None:
    """Setups that do more than draw random bytes, and third parties."""

    def row(run: Timed, work: Work) -> tuple[str, ...]:
        when = "for each connection" if work.per_connection else "once"
        figures = (_spread(run.cpu(work)), str(work.public_key_operations), str(work.bytes_sent))
        return (run.tally.name, work.name, when, *figures)

    rows = tuple(
        row(run, work)
        for run in measurement.runs
        for work in (*run.tally.others, *run.tally.setups)
        if work in run.tally.others or work.public_key_operations or work.bytes_sent
    )
    if not rows:
        return None
    return Table(
        "Setups and other parties",
        "None of this is in the client's or the server's figures.",
        ("Model", "Role", "Runs", "CPU, µs", "Public-key operations", "Bytes sent"),
        rows,
        wordy=(1, 2),
    )


def comparison_table(comparison: Comparison) -> Table:
    title = comparison.reference.title
    rows = tuple(
        (
            option.model,
            f"{option.published.sending:g} + {option.published.receiving:g}",
            f"{option.sending:.0f} + {option.receiving:.0f}",
            f"{option.published_ratio:.2f}",
            f"{option.latency_ratio:.2f}",
            f"{option.cpu_ratio.median:.2f}",
        )
        for option in comparison.options
    )
    return Table(
        f"Beside {title} of {comparison.reference.source}",
        f"Latencies are sending + receiving. Ratios are to {comparison.reference.baseline}, round by round.",
        ("Model", f"{title}, µs", "Latency here, µs", f"{title} ratio", "Latency ratio", "CPU ratio"),
        rows,
    )


def operation_table(measurement: Measurement) -> Table:
    def counts(run: Timed, operation: Operation) -> str:
        sides = (run.tally.client, run.tally.server)
        return " + ".join(str(side.operations.get(operation, 0)) for side in sides)

    rows = tuple(
        (str(operation), _spread(spread), *(counts(run, operation) for run in measurement.runs))
        for operation, spread in measurement.operation_times().items()
    )
    return Table(
        "Operations",
        "Counts are client + server. A value that a party needs twice is computed once.",
        ("Operation", "One call, µs", *(run.tally.name for run in measurement.runs)),
        rows,
    )


def _spread(spread: Spread) -> str:
    digits = 0 if spread.median >= 10 else 1
    return (
        f"{spread.median:.{digits}f} ({spread.lower_quartile:.{digits}f}-{spread.upper_quartile:.{digits}f})"
    )


def _milliseconds(run: Timed, place: Place | None, route: Route) -> str:
    return f"{run.time_to(place, route.rtt * 1000).median / 1000:.2f}" if place else _ABSENT
