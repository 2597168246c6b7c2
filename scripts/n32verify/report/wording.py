"""Phrases that the reports share, and the grouping of diagnostics by what they say."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from n32verify.analyses.outcome import Outcome
from n32verify.engines.registry import ENGINE_TITLES
from n32verify.gate.diagnostics import Diagnostic, Severity, cell_of
from n32verify.gate.schema import Expected
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import Property, Scenario, Timing
from n32verify.runner.results import NATIVE_SCENARIO, Cell, Verdict

MEANINGS = {
    Verdict.PROVED: "holds for any number of sessions; the search's proofs are checked here",
    Verdict.BOUNDED: "no attack within the bound; not a proof",
    Verdict.ATTACK: "broken, by a trace that was replayed on the description",
    Verdict.VACUOUS: "no run reaches the claim, so it says nothing",
    Verdict.UNKNOWN: "not decided",
    Verdict.ERROR: "the engine failed",
}
AS_WRITTEN = "not replayed, and only correspondences are checked for vacuity"

_WHEN = {Timing.BEFORE: "from the start", Timing.ANYTIME: "at any time", Timing.AFTER: "after the runs"}
_Key = TypeVar("_Key")
_GRAVEST_LAST = (Severity.NOTE, Severity.MISMATCH, Severity.FAILURE)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str]) -> str:
    *rest, last = list(items) or [""]
    return f"{', '.join(rest)} and {last}" if rest else last


def listed_once(items: Iterable[str]) -> str:
    return listed(dict.fromkeys(items))


def gathered(pairs: Iterable[tuple[_Key, str]]) -> dict[_Key, list[str]]:
    """Each key with its values, without repeats."""
    groups: dict[_Key, dict[str, None]] = {}
    for key, value in pairs:
        groups.setdefault(key, {})[value] = None
    return {key: list(values) for key, values in groups.items()}


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def punctuated(title: str, mark: str) -> str:
    """A title that is a question has its own mark."""
    return title if title.endswith("?") else title + mark


def uncapitalised(text: str) -> str:
    """For a title within a sentence. An abbreviation or a name such as `Diffie-Hellman` stays as it is."""
    first = text.partition(" ")[0]
    return text[:1].lower() + text[1:] if first[1:] == first[1:].lower() else text


def property_code(prop: Property) -> str:
    """Its id, if that says something that its title does not: a paper's `Q5`."""
    return prop.id if prop.title not in ("", prop.id) and any(map(str.isdigit, prop.id)) else ""


def property_name(prop: Property) -> str:
    """`Reply secret (Q5)`."""
    return f"{prop.title} ({code})" if (code := property_code(prop)) else prop.title or prop.id


def scenario_name(scenario: Scenario) -> str:
    return uncapitalised(scenario.title) or scenario.id


def leak_clause(secrets: Mapping[Timing, Sequence[str]]) -> str:
    """`the signing key leaks from the start, and the STEK and the ticket store leak after the runs`."""
    clauses = (
        f"{listed(names)} {'leak' if names[1:] else 'leaks'} {when}"
        for timing, when in _WHEN.items()
        if (names := secrets.get(timing))
    )
    return ", and ".join(clauses) or "nothing leaks"


class _FoundSuite(Protocol):
    """A suite before it is read, or as an outcome has it."""

    @property
    def root(self) -> Path: ...
    @property
    def is_shipped(self) -> bool: ...
    @property
    def is_fallback(self) -> bool: ...


def suite_line(suite: _FoundSuite) -> str:
    if not suite.is_fallback:
        return f"Suite: {suite.root.resolve()}"
    which = "the one that ships with n32verify" if suite.is_shipped else "the current folder"
    return f"Suite: {suite.root.resolve()} ({which}, since no other was found)"


def headline(outcome: Outcome) -> str:
    cells = f"{count(len(outcome.cells), 'cell')} of {count(len({c.model for c in outcome.cells}), 'model')}"
    if outcome.status == 0:
        if len(outcome.expectations) < len(outcome.cells):
            others = ", and the rest is as expected" if outcome.expectations else ""
            return f"PASSED: {cells}; what has no expected file has no attack{others}.{_given_up(outcome)}"
        attacks = sum(each.expected is Expected.ATTACK for each in outcome.expectations.values())
        reserved = Counter(
            each.expected for each in outcome.expectations.values() if each.expected.is_reserved
        )
        remarks = [count(attacks, "known attack")] * bool(attacks) + [
            f"{n} {word}" for word, n in reserved.items()
        ]
        known = f", with {listed(remarks)}" if remarks else ""
        return f"PASSED: {cells}, all as expected{known}.{_given_up(outcome)}"
    reasons = dict.fromkeys(
        each.heading for each in outcome.diagnostics if each.severity is not Severity.NOTE
    )
    return f"FAILED: {'; '.join(reasons)}."


def _given_up(outcome: Outcome) -> str:
    cells = Counter(each.engine for each in outcome.results if each.gave_up)
    said = listed(f"{ENGINE_TITLES[engine]} gave up on {count(n, 'cell')}" for engine, n in cells.items())
    return f" {capitalised(said)}." if cells else ""


def engines_not_run(outcome: Outcome) -> str:
    by_reason = defaultdict(list)
    for engine, reason in outcome.engines_not_run.items():
        by_reason[reason].append(ENGINE_TITLES[engine])
    return "; ".join(f"{listed(titles)} ({reason})" for reason, titles in by_reason.items())


def waivers(outcome: Outcome) -> list[str]:
    properties = defaultdict(list)
    for (cell, engine), reason in outcome.waivers.items():
        properties[cell.model, cell.scenario, engine, reason].append(cell.property)
    return [
        f"{model} {scenario} {', '.join(names)}, for {ENGINE_TITLES[engine]}: {reason}"
        for (model, scenario, engine, reason), names in properties.items()
    ]


@frozen
class DiagnosticGroup:
    """Diagnostics that say the same thing of several cells or engines of one model."""

    place: str
    message: str
    difference: tuple[str, ...]
    """Of the first."""
    results: tuple[tuple[Cell, str], ...]
    """The cells and engines."""


@frozen
class Topic:
    """Diagnostics of one sort that call for the same action."""

    severity: Severity
    heading: str
    groups: tuple[DiagnosticGroup, ...]
    advice: str


def topics(diagnostics: Iterable[Diagnostic]) -> list[Topic]:
    """The gravest come last, where a terminal leaves the eye."""
    sorts: dict[tuple[Severity, str, str], dict[tuple[str, str], list[Diagnostic]]] = defaultdict(dict)
    for diagnostic in sorted(diagnostics, key=lambda each: _GRAVEST_LAST.index(each.severity)):
        alike = sorts[diagnostic.severity, diagnostic.heading, diagnostic.advice]
        alike.setdefault((diagnostic.model, diagnostic.message), []).append(diagnostic)
    return [
        Topic(severity, heading, tuple(f for each in alike.values() for f in _grouped(each)), advice)
        for (severity, heading, advice), alike in sorts.items()
    ]


def _grouped(diagnostics: list[Diagnostic]) -> list[DiagnosticGroup]:
    """Engines, properties and scenarios are listed together only where every combination is meant."""
    engines = gathered(((each.scenario, each.property), each.engine) for each in diagnostics)
    properties = gathered(((scenario, tuple(who)), name) for (scenario, name), who in engines.items())
    scenarios = gathered(((tuple(names), who), scenario) for (scenario, who), names in properties.items())
    groups = []
    for (names, who), where in scenarios.items():
        meant = [r for r in diagnostics if r.scenario in where and r.property in names and r.engine in who]
        first = meant[0]
        parts = [first.model, ", ".join(names)]
        if any(where) and where != [NATIVE_SCENARIO]:
            parts.append(f"under {', '.join(where)}")
        if first.model and any(who):
            parts.append(f"({', '.join(ENGINE_TITLES[each] for each in who if each)})")
        results = tuple((cell_of(each), each.engine) for each in meant)
        groups.append(
            DiagnosticGroup(" ".join(filter(None, parts)), first.message, first.difference, results)
        )
    return groups
