"""`cost.html`."""

from collections.abc import Sequence
from pathlib import Path

from n32verify.analyses.cost.comparison import Comparison
from n32verify.analyses.cost.settings import Route
from n32verify.analyses.cost.timing import Measurement
from n32verify.report.cost import tables
from n32verify.report.cost.chart import ratio_chart
from n32verify.report.html.layout import write_page

FILE_NAME = "cost.html"


def write_cost_page(
    folder: Path, measurement: Measurement, routes: Sequence[Route], comparison: Comparison | None
) -> None:
    write_page(
        folder,
        FILE_NAME,
        "cost.html",
        title="What each handshake costs",
        method=tables.method(measurement),
        work=tables.work_table(measurement),
        latency=tables.latency_table(measurement, routes),
        apart=tables.apart_table(measurement),
        operations=tables.operation_table(measurement),
        comparison=comparison,
        ratios=comparison and tables.comparison_table(comparison),
        chart=comparison and ratio_chart(comparison),
    )
