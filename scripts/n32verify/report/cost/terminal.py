"""Cost on the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from n32verify.analyses.cost.comparison import Comparison
from n32verify.analyses.cost.settings import Route
from n32verify.analyses.cost.timing import Measurement
from n32verify.report.console import printable, say
from n32verify.report.cost import tables

_HEADING_WIDTH = 11


def show_cost(
    console: Console, measurement: Measurement, routes: Sequence[Route], comparison: Comparison | None
) -> None:
    _show(console, tables.work_table(measurement))
    _show(console, tables.latency_table(measurement, routes))
    if apart := tables.apart_table(measurement):
        _show(console, apart)
    if comparison:
        _show(console, tables.comparison_table(comparison))
    say(console, tables.method(measurement), "dim")


def _show(console: Console, table: tables.Table) -> None:
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(table.columns):
        is_figure = index > 0 and index not in table.wordy
        # Headings and prose wrap, so that figures and names do not.
        cells = [row[index] for row in table.rows]
        is_prose = not is_figure and any(" " in cell for cell in cells)
        width = max(map(len, (*heading.split(), *cells)))
        grid.add_column(
            Text(heading),
            justify="right" if is_figure else "left",
            width=None if is_prose else max(width, min(len(heading), _HEADING_WIDTH)),
            overflow="fold",
        )
    for row in table.rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    say(console, table.title, "bold")
    console.print(grid, soft_wrap=False)
    say(console, table.note, "dim")
    say(console)
