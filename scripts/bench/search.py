"""The embedded search."""

import json
import sys
from collections.abc import Iterator

from bench import children
from bench.measuring import Usage, measure
from bench.session import Session
from bench.tables import megabytes, seconds, table, target
from n32verify.report.wording import count
from n32verify.runner.settings import DEFAULT_BOUND, DEFAULT_TIMEOUT, MEGABYTE

_BOUNDS = (2, 3, 4, 5)
_SPEED_UP = 10
_LARGEST_SEARCH = 200 * MEGABYTE


def search_speed(session: Session) -> Iterator[str]:
    """The search against ProVerif, its growth with the bound, and the start-up of the command."""
    runs = {bound: _search(session, bound) for bound in _BOUNDS}
    rows = [
        [bound, seconds(f["cpu"]), megabytes(usage.memory), f["attacks"], f["bounded"], _undecided(f)]
        for bound, (usage, f) in runs.items()
    ]
    usage, figures = runs[DEFAULT_BOUND]
    caption = f"The search on {count(len(session.problems), 'problem')}, in one process. "
    caption += f"{target(f'Under 200 MB at bound {DEFAULT_BOUND}', usage.memory < _LARGEST_SEARCH)}."
    yield table(caption, ("Bound", "CPU", "Peak memory", "Attacks", "Bounded", "Undecided"), rows)
    if "proverif" in session.provers:
        yield _against_proverif(session, usage, figures["cpu"])
    yield _start_up(session)


def _search(session: Session, bound: int) -> tuple[Usage, dict[str, float]]:
    command = children.command(
        "search", session.suite.root, session.problems, bound=bound, seconds=DEFAULT_TIMEOUT
    )
    usage = measure(command, session.scratch)
    return usage, json.loads(usage.text)


def _undecided(figures: dict[str, float]) -> float:
    return figures["cells"] - figures["attacks"] - figures["bounded"]


def _against_proverif(session: Session, process: Usage, searching: float) -> str:
    references = [session.reference_run(problem, "proverif") for problem in session.problems]
    if has_reference := all(references):
        baseline = sum(usage.cpu for usage in references if usage)
    else:
        baseline = sum(session.generated(each, "proverif").cpu for each in session.problems_of("proverif"))
    runs = {
        f"ProVerif on the {'reference' if has_reference else 'generated'} models": baseline,
        "the search": searching,
        "the search, with starting Python and reading the descriptions": process.cpu,
    }
    caption = f"The search at bound {DEFAULT_BOUND} against ProVerif."
    if has_reference:
        caption += f" {target(f'At least {_SPEED_UP} times faster', baseline >= _SPEED_UP * searching)}."
    rows = [[name, seconds(cpu), f"{baseline / cpu:.1f}"] for name, cpu in runs.items()]
    return table(caption, ("Run", "CPU", "Times faster"), rows)


def _start_up(session: Session) -> str:
    program = [sys.executable, "-m", "n32verify", "--help"]
    imports = measure([sys.executable, "-X", "importtime", *program[1:]], session.scratch).text
    runs = {"`python -c pass`": [sys.executable, "-c", "pass"], "`n32verify --help`": program}
    rows = [[name, seconds(measure(command, session.scratch).cpu)] for name, command in runs.items()]
    caption = f"Start-up. {target('`--help` loads no engine', 'n32verify.engines' not in imports)}."
    return table(caption, ("Command", "CPU"), rows)
