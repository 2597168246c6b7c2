"""The sweep of `threats` against asking about every point."""

import json
from collections.abc import Iterator
from typing import Any

from bench import children
from bench.measuring import BenchError, measure
from bench.session import Session
from bench.tables import ratio, seconds, table, target


def threat_sweep(session: Session) -> Iterator[str]:
    """The sweep of leaks against the exhaustive one, both with the embedded search."""
    rows = []
    points = prover_points = 0
    for model in session.models:
        (swept_cpu, swept), (full_cpu, full) = (_run(session, model, each) for each in (False, True))
        if swept["verdicts"] != full["verdicts"]:
            raise BenchError(f"the sweep of {model} and the exhaustive one give different verdicts")
        points, prover_points = points + full["jobs"], prover_points + swept["prover_points"]
        times = [seconds(swept_cpu), seconds(full_cpu), ratio(full_cpu, swept_cpu)]
        rows.append([model, full["jobs"], swept["jobs"], swept["prover_points"], *times])
    caption = "The sweep of leaks, whose verdicts equal the exhaustive ones. "
    caption += f"{target('Provers on at most a quarter of all points', 4 * prover_points <= points)}."
    head = ("Model", "Points", "Searches", "Points for provers", "Sweep", "Exhaustive", "Times faster")
    yield table(caption, head, rows)


def _run(session: Session, model: str, is_exhaustive: bool) -> tuple[float, dict[str, Any]]:
    problems = list(session.suite.load(model).problems[:1])
    command = children.command("threats", session.suite.root, problems, is_exhaustive=is_exhaustive)
    usage = measure(command, session.scratch, {"N32VERIFY_CACHE": str(session.scratch / "threats-cache")})
    return usage.cpu, json.loads(usage.text)
