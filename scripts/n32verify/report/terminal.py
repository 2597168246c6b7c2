"""What `verify` and `accept` print: the matrix of verdicts, laid out for the width, and the diagnostics."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from rich.console import Console
from rich.text import Text

from n32verify.analyses.cell_status import DECLINES, NO_PROOF, NO_TEST, Absence
from n32verify.analyses.outcome import Outcome
from n32verify.gate.diagnostics import LOSS, Change, Diagnostic, GateResult, Severity, about
from n32verify.report import wording
from n32verify.report.console import printable, say, say_unwrapped, usable_width
from n32verify.report.matrix import NO_VERDICT, Matrix, MatrixRow, matrices
from n32verify.runner.results import NATIVE_SCENARIO, Cell, Verdict

AttackPages = Mapping[tuple[Cell, str], Path]
"""By cell and engine."""

_HEADING_STYLES = {Severity.NOTE: "bold", Severity.MISMATCH: "bold red", Severity.FAILURE: "bold red"}
_DIFF_STYLES = {"+": "green", "-": "red"}
_MOST_DIFF_LINES = 24
_MOST_PAGES = 3
_MOST_PRUNED = 8
_STYLES: dict[str, str] = {
    Verdict.PROVED: "green",
    Verdict.CONDITIONAL: "cyan",
    Verdict.BOUNDED: "cyan",
    Verdict.ATTACK: "yellow",
    Verdict.VACUOUS: "magenta",
    Verdict.UNKNOWN: "magenta",
    Verdict.ERROR: "red",
}
_FAILS = "!"
_CONDITIONAL = "*"
_NOT_ASKED = "-"
_NEED_NO_KEY = {Verdict.PROVED, Verdict.ATTACK, _NOT_ASKED}
_OTHER_MEANINGS = {
    Absence.STALE: "what was recorded no longer counts for today's model",
    Absence.WAIVED: "this prover is excused; another engine decides",
    NO_TEST: "the search never proves two sides alike; another engine decides",
    NO_PROOF: "this prover neither proves two sides alike nor finds a test; another engine decides",
    DECLINES: "this prover has no sound model of it; another engine decides",
    NO_VERDICT: "this engine has no verdict",
    _NOT_ASKED: "not asked of this model",
    _CONDITIONAL: "holds only under conditions, which the report lists with their attacks",
    _FAILS: "fails the run: see below",
}
_INDENT = 4
_WORD_WIDTH = len(Verdict.BOUNDED)


def print_outcome(
    console: Console, outcome: Outcome, pages: AttackPages | None = None, *, in_full: bool = False
) -> None:
    """All but the last lines, which `print_verdict` adds once nothing more can fail."""
    _print_matrices(console, outcome, in_full)
    if waivers := wording.waivers(outcome):
        say(console, "Waived", "bold")
        for waiver in waivers:
            say(console, waiver, indent=2, hang=2)
        say(console)
    print_diagnostics(console, outcome.diagnostics, pages)
    if not_run := wording.engines_not_run(outcome):
        say(console, f"Not run: {not_run}.", hang=2)
    jobs = {(each.cell.model, each.cell.scenario, each.engine): each.cached for each in outcome.results}
    if cached := sum(jobs.values()):
        say(console, f"From the cache: {cached} of {wording.count(len(jobs), 'job')}.")


def print_verdict(console: Console, outcome: Outcome, page: Path) -> None:
    if outcome.suite.is_fallback and outcome.suite.is_shipped:
        # The first line has scrolled away, and this verdict may not be about what the user meant.
        say_unwrapped(console, wording.suite_line(outcome.suite))
    say_unwrapped(console, f"Report: {page}")
    say(console, wording.headline(outcome), "bold red" if outcome.status else "bold green", hang=2)


def print_pruned(console: Console, paths: Sequence[Path], most: int | None = _MOST_PRUNED) -> None:
    for path in paths[:most]:
        say_unwrapped(console, f"Removed {path}")
    if most is not None and (rest := len(paths[most:])):
        say(console, f"Removed {wording.count(rest, 'more file')} of the earlier report.")


def print_diagnostics(
    console: Console, diagnostics: Iterable[Diagnostic], pages: AttackPages | None = None
) -> None:
    for topic in wording.topics(diagnostics):
        heading = f"note: {topic.heading}" if topic.severity is Severity.NOTE else topic.heading
        say(console, wording.capitalised(heading), _HEADING_STYLES[topic.severity])
        for group in topic.groups:
            say(console, ": ".join(filter(None, (group.place, group.message))), indent=2, hang=2)
            if topic.severity is not Severity.NOTE:
                _print_attack(console, group, pages or {})
        for line in topic.advice.splitlines():
            # A line that ends in a path or a command is left whole, to be copied.
            (say if line.endswith(".") else say_unwrapped)(console, line, "cyan", indent=2)
        say(console)


def _print_attack(console: Console, group: wording.DiagnosticGroup, pages: AttackPages) -> None:
    """A wholly new attack reads better on its page than as a diff against nothing."""
    paths = list({key[0]: pages[key] for key in reversed(group.results) if key in pages}.values())[::-1]
    if not paths or not all(line.startswith("+") for line in group.difference):
        _print_difference(console, group.difference)
    for path in paths[:_MOST_PAGES]:
        say_unwrapped(console, f"see {path}", "dim", indent=4)


def _print_difference(console: Console, lines: Sequence[str]) -> None:
    for line in lines[:_MOST_DIFF_LINES]:
        say_unwrapped(console, line, _DIFF_STYLES.get(line[:1], "dim"), indent=6)
    if len(lines) > _MOST_DIFF_LINES:
        say(console, f"... and {len(lines) - _MOST_DIFF_LINES} more lines, in summary.md", "dim", indent=6)


def print_acceptance(console: Console, acceptance: GateResult[None]) -> None:
    retry = "Nothing was written for these models. If you mean to lose them, add `--allow-loss`."
    lost = [change for change in acceptance.changes if change.is_loss]
    print_diagnostics(console, _as_diagnostics(acceptance.refused_losses, LOSS, retry))
    print_diagnostics(console, _as_diagnostics(lost, "guarantees lost"))
    _print_changes(console, [change for change in acceptance.changes if not change.is_loss])
    print_diagnostics(console, acceptance.diagnostics)
    for verb, paths in (("Wrote", acceptance.written), ("Removed", acceptance.removed)):
        for path in paths:
            say_unwrapped(console, f"{verb} {path}")
    if acceptance.unchanged:
        say(console, f"Unchanged: {', '.join(acceptance.unchanged)}", hang=2)
    if acceptance.status:
        say(
            console,
            f"NOT ACCEPTED: {', '.join(acceptance.refused) or 'nothing was written'}",
            "bold red",
            hang=2,
        )


def _print_changes(console: Console, changes: Sequence[Change]) -> None:
    topics = wording.topics(_as_diagnostics(changes, ""))
    if topics:
        say(console, "Changes", "bold")
        for group in topics[0].groups:
            say(console, f"{group.place}: {group.message}", indent=2, hang=2)
        say(console)


def _as_diagnostics(changes: Iterable[Change], heading: str, advice: str = "") -> list[Diagnostic]:
    return [about(change.cell, Severity.MISMATCH, heading, change.text, advice=advice) for change in changes]


def _print_matrices(console: Console, outcome: Outcome, in_full: bool) -> None:
    properties = {prop.id: prop for _, prop in outcome.questions.values()}
    used: set[str] = set()
    for group, members in groupby(matrices(outcome, in_full=in_full), key=lambda matrix: matrix.group):
        if group:
            say(console, group, "bold underline")
        titles: dict[str, str] = {}
        for matrix in members:
            is_described = matrix.rows[0].model in outcome.models_by_id
            words = (is_described and _print_grid(console, matrix)) or _print_lists(console, matrix)
            if matrix.shown_by:
                say(console, matrix.shown_by, "dim", indent=2)
            say(console)
            if is_described:
                used |= words
                titles |= {name: properties[name].title for name in matrix.properties}
        if _print_key(console, [(name, title) for name, title in titles.items() if title]):
            say(console)
    meanings = [*wording.MEANINGS.items(), *_OTHER_MEANINGS.items()]
    used -= set() if in_full else _NEED_NO_KEY
    if _print_key(console, [(word, meaning) for word, meaning in meanings if word in used]):
        say(console)


def _print_grid(console: Console, matrix: Matrix) -> set[str]:
    """Models down, properties across. It returns the words that it used: none if it does not fit."""
    widths = [
        max(len(name), _WORD_WIDTH, *(len(_cell(row, name)) for row in matrix.rows))
        for name in matrix.properties
    ]
    label = max(len(matrix.scenario), _INDENT + max(len(row.model) for row in matrix.rows))
    room = usable_width(console) - sum(widths)
    gap = 2 if room - 2 * len(widths) >= label else 1
    room -= gap * len(widths)
    if room < min(label, _INDENT + _WORD_WIDTH):
        return set()
    is_cramped = label > room
    label = min(label, room)

    def line(head: str, style: str, cells: Iterable[Text]) -> None:
        if len(head) > label:
            console.print(Text(printable(head), style))
            head = ""
        text = Text.assemble((printable(head).ljust(label), style))
        for cell, width in zip(cells, widths, strict=True):
            text += Text(" " * gap) + cell + " " * (width - len(cell))
        text.rstrip()
        console.print(text)

    line(matrix.scenario, "bold", (Text(printable(name), "bold") for name in matrix.properties))
    for source, rows in matrix.rows_by_source.items():
        if source:
            say(console, source, "dim", indent=2, hang=2)
        for row, name in zip(rows, _row_names(rows, is_cramped), strict=True):
            line(" " * _INDENT + name, "", (_cell(row, prop) for prop in matrix.properties))
    is_ragged = any(len(row.words) < len(matrix.properties) for row in matrix.rows)
    return _words(matrix.rows) | ({_NOT_ASKED} if is_ragged else set())


def _row_names(rows: Iterable[MatrixRow], shorten: bool) -> Iterator[str]:
    """`shorten` writes a variant under its parent as `/name`."""
    above = ""
    for row in rows:
        if shorten and row.model.startswith(f"{above}/"):
            yield " " + row.model.removeprefix(above)
        else:
            yield (above := row.model)


def _print_lists(console: Console, matrix: Matrix) -> set[str]:
    """For many or long names: properties down, and a column for each source."""
    for index, (model, members) in enumerate(groupby(matrix.rows, key=lambda row: row.model)):
        rows = sorted(members, key=lambda row: row.rank)
        if index:
            say(console)
        say(
            console,
            model if matrix.scenario == NATIVE_SCENARIO else f"{model} under {matrix.scenario}",
            "bold",
        )
        width = max(_WORD_WIDTH, *(len(word) for row in rows for word in row.words.values())) + 2
        for position, row in enumerate(() if matrix.shown_by else rows):
            rails = "|".ljust(width) * position
            say(console, rails + row.source, "dim", indent=2, hang=len(rails) + 2)
        for name in rows[0].words:
            cells = (_cell(row, name) for row in rows)
            padded = (cell + " " * max(1, width - len(cell)) for cell in cells)
            console.print(Text.assemble("  ", *padded, printable(name)))
    return _words(matrix.rows)


def _print_key(console: Console, pairs: Sequence[tuple[str, str]]) -> bool:
    """In as many columns as fit."""
    if not pairs:
        return False
    term_width = max(len(term) for term, _ in pairs)
    items = [printable(f"{term.ljust(term_width)}  {meaning}") for term, meaning in pairs]
    item_width = max(map(len, items)) + 3
    height = -(-len(items) // max(1, (usable_width(console) + 1) // item_width))
    for first in range(height):
        line = "".join(item.ljust(item_width) for item in items[first::height]).rstrip()
        say(console, line, "dim", indent=2, hang=term_width + 2)
    return True


def _words(rows: Sequence[MatrixRow]) -> set[str]:
    marks = {_FAILS for row in rows if row.failing}
    marks |= {_CONDITIONAL for row in rows if any(map(row.has_conditions, row.words))}
    return {word for row in rows for word in row.words.values()} | marks


def _cell(row: MatrixRow, prop: str) -> Text:
    word = row.words.get(prop, _NOT_ASKED)
    if prop in row.failing:
        return Text(word + _FAILS, "bold red")
    return Text(word + _CONDITIONAL * row.has_conditions(prop), _STYLES.get(word, "dim"))
