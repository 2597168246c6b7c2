"""What ProVerif prints, cut into results."""

import re
from dataclasses import dataclass
from enum import StrEnum


class UnreadableOutput(Exception):
    """The output is not what ProVerif prints for the model."""


class Outcome(StrEnum):
    TRUE = "is true"
    FALSE = "is false"
    UNDECIDED = "cannot be proved"


@dataclass(frozen=True)
class QueryResult:
    query: str
    """As ProVerif rewrote it."""
    outcome: Outcome
    trace: tuple[str, ...]
    """The lines of the trace that refutes it; none if ProVerif found only a derivation."""


_RESULT = re.compile(r"RESULT (?!\()(.+) (is true|is false|cannot be proved)\.")
_COMPLAINT = re.compile(r"(Error|Warning|Internal error|Fatal error)\b.*:.*")
_TRACE_OPENS = "A more detailed output of the traces is available with"
_TRACE_FOUND = "A trace has been found."


def read_results(text: str) -> list[QueryResult]:
    """Without the remarks `RESULT (but ...)` and `RESULT (even ...)`, which belong to another query."""
    results = []
    lines: list[str] = []
    trace: tuple[str, ...] = ()
    for line in text.splitlines():
        if result := _RESULT.fullmatch(line):
            results.append(QueryResult(result[1], Outcome(result[2]), trace))
            lines, trace = [], ()
        elif line.startswith("Starting query "):
            lines, trace = [], ()
        elif line == _TRACE_OPENS:
            lines = []
        elif line == _TRACE_FOUND:
            trace = tuple(lines)
        elif line:
            lines.append(line)
    return results


def complaint(text: str) -> str:
    """The first error or warning, if there is one."""
    return next((line for line in text.splitlines() if _COMPLAINT.fullmatch(line)), "")


def listed_actions(text: str) -> list[tuple[int, str]]:
    """The number and keyword of each action of the process, in the order in which ProVerif lists them."""
    listing = re.search(r"^Process 0 \(that is, the initial process\):\r?\n(.*?)^-- ", text, re.M | re.S)
    if not listing:
        raise UnreadableOutput("the listing of the process is missing")
    actions = re.findall(r"^\s*\{(\d+)\}(new|in|out|event|insert|get)[ (]", listing[1], re.M)
    return [(int(number), keyword) for number, keyword in actions]
