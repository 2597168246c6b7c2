"""What `threats` prints."""

from pathlib import Path

from rich.console import Console

from n32verify.report.console import say, say_unwrapped, usable_width
from n32verify.report.threats.view import PropertyView, Row, ThreatView
from n32verify.report.wording import count
from n32verify.runner.results import Verdict

_STYLES = {Verdict.ATTACK: "red", Verdict.PROVED: "green", Verdict.BOUNDED: "cyan"}
_LEGEND = (
    "B: a smallest set of leaks that breaks the property; more or earlier leaks break it by inference. "
    "L: a largest set that does not. after: after the runs. before: as soon as it is made."
)


def print_threats(console: Console, view: ThreatView, pages: Path) -> None:
    model = view.frontier.space.model
    say(console, f"{model.protocol.title} ({model.id})", "bold")
    say(console, view.effort)
    say(console)
    _print_table(console, view)
    say(console, _LEGEND, "dim")
    say(console)
    for each in view.properties:
        _print_sentences(console, each, pages)


def print_summary(console: Console, view: ThreatView) -> None:
    breaks = sum(len(each.breaks) for each in view.properties)
    verdicts = [row.verdict for each in view.properties for row in each.limits]
    limits = ", ".join(f"{verdicts.count(each)} {each}" for each in dict.fromkeys(verdicts)) or "none"
    text = f"{count(breaks, 'smallest set')} of leaks with an attack; largest without: {limits}"
    say(console, f"{view.frontier.space.model.id}: {text}", hang=2)


def _print_table(console: Console, view: ThreatView) -> None:
    """An axis to a column where that fits, and else the leaks of each row as a list."""
    space = view.frontier.space
    rows = [(each.property.id, row) for each in view.properties for row in (*each.breaks, *each.limits)]
    heads = [
        ["", "", "", *(axis.secret_class for axis in space.axes)],
        ["", "", "", *(axis.role for axis in space.axes)],
    ]
    lines = [[prop, row.label, _verdict(row), *(t or "-" for t in row.timings)] for prop, row in rows]
    widths = [max(map(len, column)) for column in zip(*heads, *lines, strict=True)]
    fits = sum(widths) + 2 * (len(widths) - 1) <= usable_width(console)

    def padded(line: list[str]) -> str:
        return "  ".join(text.ljust(width) for text, width in zip(line, widths, strict=False))

    for head in heads if fits and space.axes else ():
        say_unwrapped(console, padded(head).rstrip(), "bold")
    for number, (line, (prop, row)) in enumerate(zip(lines, rows, strict=True)):
        line[0] = "" if number and rows[number - 1][0] == prop else prop
        style = _STYLES.get(row.standing.verdict, "yellow")
        if fits:
            say_unwrapped(console, padded(line).rstrip(), style)
        else:
            say(console, f"{padded(line[:3])}  {space.name(row.point)}", style, hang=sum(widths[:3]) + 6)


def _verdict(row: Row) -> str:
    return row.found.trace.kind.value if row.found else row.verdict


def _print_sentences(console: Console, view: PropertyView, pages: Path) -> None:
    name = f"{view.property.id} ({view.property.title})" if view.property.title else view.property.id
    say(console, f"{name} {'is broken' if view.breaks else 'has no known attack'}", "bold")
    for row in view.breaks:
        say(console, f"{row.label} {row.clause}: a {_verdict(row)}.", indent=2, hang=3)
        say_unwrapped(console, str(pages / row.page), "dim", indent=5)
    if view.conclusion:
        say(console, view.conclusion, indent=2)
    say(console)
