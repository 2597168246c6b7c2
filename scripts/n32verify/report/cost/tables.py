"""The tables of costs, which the terminal and the page share, and how the terminal shows them."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from n32verify.analyses.cost.instructions import StepId
from n32verify.analyses.cost.operations import Operation
from n32verify.analyses.cost.settings import Route
from n32verify.analyses.cost.tally import Work
from n32verify.analyses.cost.timing import SLOW_ROUNDS, Comparison, Measurement, Quartiles, TimedRun
from n32verify.protocol.frozen import frozen
from n32verify.report.console import printable, say

ABSENT = "-"
_HEADING_WIDTH, _GAP = 11, 2


@frozen
class CostTable:
    """The first column names the row; the others hold figures, except those in `wordy`."""

    title: str
    note: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    wordy: tuple[int, ...] = ()


def method(measurement: Measurement) -> str:
    slow = any(each.is_slow for each in measurement.operation_times())
    return (
        f"Median (quartiles) of {measurement.rounds} rounds, in {measurement.clock}, of the cryptographic "
        f"calls alone; {measurement.platform}."
    ) + f" RSA's key generation and SLH-DSA are timed in only {SLOW_ROUNDS} rounds." * slow


def work_table(measurement: Measurement) -> CostTable:
    rows = []
    for run in measurement.runs:
        tally = run.tally
        rows.append(
            (
                tally.name,
                spread(run.cpu(tally.client)),
                spread(run.cpu(tally.server)),
                f"{tally.client.public_key_operations} + {tally.server.public_key_operations}",
                f"{tally.client.bytes_sent} + {tally.server.bytes_sent}",
                str(tally.server_state),
            )
        )
    return CostTable(
        "Work per connection",
        "Sums are client + server, for the whole honest run with its application data.",
        ("Model", "Client CPU, µs", "Server CPU, µs", "Public-key operations", "Bytes sent", "Server state"),
        tuple(rows),
        wordy=(5,),
    )


def latency_table(measurement: Measurement, routes: Sequence[Route]) -> CostTable:
    rows = []
    for run in measurement.runs:
        marks, trips = run.tally.milestones, run.tally.round_trips_before_request
        times = (
            _milliseconds(run, place, route)
            for route in routes
            for place in (marks.reply_opened, marks.earliest_reply)
        )
        rows.append((run.tally.name, ABSENT if trips is None else f"{trips:g}", *times))
    headings = (f"{kind} at {route.rtt:g} ms" for route in routes for kind in ("First reply", "Earliest"))
    named = " ".join(f"{route.rtt:g} ms is {route.title}." for route in routes if route.title)
    return CostTable(
        "Time to the first reply, ms",
        "First reply: as the description sends it. Earliest: if the server answered with its next message "
        "after opening the request; where that is sooner, no verdict covers such a reply. "
        f"The transport's own setup is not counted. {named}".strip(),
        ("Model", "Round trips before the request", *headings),
        tuple(rows),
    )


def apart_table(measurement: Measurement) -> CostTable | None:
    """Setups that do more than draw random bytes, and third parties."""

    def row(run: TimedRun, work: Work) -> tuple[str, ...]:
        when = "for each connection" if work.per_connection else "once"
        figures = (spread(run.cpu(work)), str(work.public_key_operations), str(work.bytes_sent))
        return (run.tally.name, work.name, when, *figures)

    rows = tuple(
        row(run, work)
        for run in measurement.runs
        for work in (*run.tally.others, *run.tally.setups)
        if work in run.tally.others or work.public_key_operations or work.bytes_sent
    )
    if not rows:
        return None
    return CostTable(
        "Setups and other parties",
        "None of this is in the client's or the server's figures.",
        ("Model", "Role", "Runs", "CPU, µs", "Public-key operations", "Bytes sent"),
        rows,
        wordy=(1, 2),
    )


def comparison_table(comparison: Comparison) -> CostTable:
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
    return CostTable(
        f"Beside {title} of {comparison.reference.source}",
        f"Latencies are sending + receiving. Ratios are to {comparison.reference.baseline}, round by round.",
        ("Model", f"{title}, µs", "Latency here, µs", f"{title} ratio", "Latency ratio", "CPU ratio"),
        rows,
    )


def operation_table(measurement: Measurement) -> CostTable:
    def counts(run: TimedRun, operation: Operation) -> str:
        sides = (run.tally.client, run.tally.server)
        return " + ".join(str(side.operations.get(operation, 0)) for side in sides)

    rows = tuple(
        (str(operation), spread(times), *(counts(run, operation) for run in measurement.runs))
        for operation, times in measurement.operation_times().items()
    )
    return CostTable(
        "Operations",
        "Counts are client + server. A value that a party needs twice is computed once.",
        ("Operation", "One call, µs", *(run.tally.name for run in measurement.runs)),
        rows,
    )


def spread(times: Quartiles, unit: float = 1) -> str:
    lower, median, upper = (
        each / unit for each in (times.lower_quartile, times.median, times.upper_quartile)
    )
    digits = 0 if times.median >= 10 and unit == 1 else 1
    return f"{median:.{digits}f} ({lower:.{digits}f}-{upper:.{digits}f})"


def _milliseconds(run: TimedRun, place: StepId | None, route: Route) -> str:
    return f"{run.milliseconds_to(place, route):.2f}" if place else ABSENT


def show_cost(
    console: Console, measurement: Measurement, routes: Sequence[Route], comparison: Comparison | None
) -> None:
    show_table(console, work_table(measurement))
    show_table(console, latency_table(measurement, routes))
    if apart := apart_table(measurement):
        show_table(console, apart)
    if comparison:
        show_table(console, comparison_table(comparison))
    say(console, method(measurement), "dim")


def show_table(console: Console, table: CostTable) -> None:
    say(console, table.title, "bold")
    if grid := _grid(table, console.width, _HEADING_WIDTH) or _grid(table, console.width, 0):
        console.print(grid, soft_wrap=False)
    else:
        for name, *cells in table.rows:
            figures = (f"{heading}: {cell}" for heading, cell in zip(table.columns[1:], cells, strict=True))
            say(console, name)
            say(console, "; ".join(figures), indent=2)
    say(console, table.note, "dim")
    say(console)


def _grid(table: CostTable, room: int, heading_width: int) -> Table | None:
    """Headings and prose wrap, so that figures and names do not. None if even that is too wide."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    needed = _GAP * (len(table.columns) - 1)
    for index, heading in enumerate(table.columns):
        is_figure = index > 0 and index not in table.wordy
        cells = [row[index] for row in table.rows]
        is_prose = not is_figure and any(" " in cell for cell in cells)
        unbroken = " ".join(cells).split() if is_prose else cells
        width = max(*map(len, (*heading.split(), *unbroken)), min(len(heading), heading_width))
        needed += width
        grid.add_column(
            Text(heading),
            justify="right" if is_figure else "left",
            width=None if is_prose else width,
            overflow="fold",
        )
    for row in table.rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    return grid if needed <= room else None
