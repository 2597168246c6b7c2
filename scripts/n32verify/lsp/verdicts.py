"""Puts each verdict into words, on the line of its claim. Scenarios with the same verdict share a remark."""

import os
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from pathlib import Path

from n32verify.analyses.cell_status import NO_TEST
from n32verify.engines.registry import EMBEDDED, PROVERS
from n32verify.language.suite import Model
from n32verify.language.syntax import Node
from n32verify.lsp.answers import Answer, CellAnswer, Opinion, Place
from n32verify.protocol.frozen import frozen
from n32verify.protocol.location import Location
from n32verify.protocol.problem import Problem, Property
from n32verify.runner.results import HOLDING, Verdict

_LINK_WORDS = {Verdict.ATTACK: "the attack on", Verdict.PROVED: "the proof of"}


class Tone(Enum):
    PROVED = auto()
    OPEN = auto()
    """Nothing is known to be wrong, and nothing is proved."""
    WRONG = auto()


@frozen
class Link:
    title: str
    cell: tuple[str, str, str]
    """The scenario, the property and the engine."""
    page: str
    """Empty until it is drawn."""


@frozen
class Verdicts:
    """Of one claim and one property."""

    place: Location
    """In the file itself."""
    claim: Location
    """Elsewhere, if it is inherited."""
    verdict: Verdict
    tone: Tone
    headline: str
    notes: tuple[str, ...]
    links: tuple[Link, ...]


def placed(model: Model, file: Node, answer: Answer) -> Iterator[Verdicts]:
    """`file` is the model's own syntax tree."""
    alike: dict[tuple[Location, Property, tuple[str, str], Tone], list[tuple[CellAnswer, Opinion]]] = {}
    for cell in answer.cells:
        problem = model.problem(cell.scenario)
        prop = next(each for each in problem.properties if each.id == cell.property)
        for claim in _claims(problem, prop):
            for opinion in _shown(cell, problem):
                words, tone = _wording(cell, opinion, claim, answer.is_final)
                if problem.is_equivalence and opinion.abstained:
                    words, tone = (NO_TEST, ", not a proof"), Tone.OPEN
                alike.setdefault((claim, prop, words, tone), []).append((cell, opinion))
    for (claim, prop, (verdict, rider), tone), cells in alike.items():
        is_own = claim.path == str(model.path)
        inherited = "" if is_own else f" (inherited claim, {Path(claim.path).name}:{claim.line})"
        scenarios = ", ".join(cell.scenario for cell, _ in cells)
        yield Verdicts(
            claim if is_own else _asking(file, prop.id),
            claim,
            cells[0][1].verdict,
            tone,
            f"{prop.id}: {verdict} under {scenarios}{rider}{inherited}",
            tuple(_notes(cells)),
            tuple(_link(*each) for each in cells),
        )


def _claims(problem: Problem, prop: Property) -> list[Location]:
    """Indistinguishability is about the steps that say `either`."""
    differing = (pair for pair in problem.protocol.all_steps() if pair[1].eithers)
    steps = differing if problem.is_equivalence else problem.claims(prop)
    return list(dict.fromkeys(step.location for _, step in steps if step.location))


def _shown(cell: CellAnswer, problem: Problem) -> list[Opinion]:
    """The search's, and those of the provers that say something else. On two sides, theirs may say all."""
    others = [each for each in cell.recorded if each.verdict is not cell.search.verdict]
    return others if others and problem.is_equivalence and cell.search.abstained else [cell.search, *others]


def _wording(
    cell: CellAnswer, opinion: Opinion, claim: Location, is_final: bool
) -> tuple[tuple[str, str], Tone]:
    """What stands before the scenarios, and after them."""
    verdict, riders = opinion.verdict.value, []
    tone = {Verdict.PROVED: Tone.PROVED, Verdict.BOUNDED: Tone.OPEN}.get(opinion.verdict, Tone.WRONG)
    if opinion.engine != EMBEDDED:
        riders.append(f"by {PROVERS[opinion.engine].title}, as recorded in expected/")
    if opinion.verdict is Verdict.BOUNDED:
        verdict = f"bounded ({opinion.bound})"
        riders.append("not a proof")
    if opinion.broken and Place.of(claim) not in opinion.broken:
        # The attack shows nothing about this one.
        other, tone = opinion.broken[0], Tone.OPEN
        verdict = f"attack on another claim ({Path(os.fsdecode(other.path)).name}:{other.line})"
    if opinion.verdict in HOLDING and cell.conditions is None:
        riders.append("its conditions are not known" if is_final else "conditions to follow")
    elif opinion.verdict in HOLDING and cell.conditions:
        riders.append("with conditions")
    if cell.expected and opinion is cell.search:
        riders.append(f"but expected/ says `{cell.expected}`")
        tone = Tone.WRONG
    return (verdict, "".join(f", {rider}" for rider in riders)), tone


def _notes(cells: Sequence[tuple[CellAnswer, Opinion]]) -> Iterator[str]:
    """Each is said once, with its scenarios unless it is for all."""
    said: dict[str, list[str]] = {}
    for cell, opinion in cells:
        conditions = cell.conditions or () if opinion.verdict in HOLDING else ()
        for note in dict.fromkeys(filter(None, (opinion.detail, *conditions))):
            said.setdefault(note, []).append(cell.scenario)
    return (
        note if len(under) == len(cells) else f"{', '.join(under)}: {note}" for note, under in said.items()
    )


def _link(cell: CellAnswer, opinion: Opinion) -> Link:
    has_page = opinion.engine == EMBEDDED or opinion.verdict is Verdict.ATTACK
    what = _LINK_WORDS.get(opinion.verdict) if has_page else None
    title = f"Open {what or 'the results for'} {cell.property} under {cell.scenario}"
    return Link(title, (cell.scenario, cell.property, opinion.engine), opinion.page)


def _asking(file: Node, prop: str) -> Location:
    """Where a variant names the property, or else where it names its parent."""
    named = (id for line in file if line.kind == "verify" for id in line[0] if id.value == prop)
    return next(named, next(node for node in file if node.kind == "header")[-1]).location


def page_of(answer: Answer, scenario: str, prop: str, engine: str) -> str:
    cells = (cell for cell in answer.cells if (cell.scenario, cell.property) == (scenario, prop))
    return next((o.page for cell in cells for o in (cell.search, *cell.recorded) if o.engine == engine), "")
