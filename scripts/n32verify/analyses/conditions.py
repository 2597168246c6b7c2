"""Derives the conditions that a result rests on, from a model's variants and from its notes."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from n32verify.analyses.cell_status import SuiteResults
from n32verify.analyses.variants import Variant, cells_of
from n32verify.language.suite import Model
from n32verify.protocol.problem import Problem, SecretClass, Timing, class_title, written_scenario
from n32verify.protocol.steps import New, Put
from n32verify.protocol.terms import variables
from n32verify.runner.results import Cell


class Condition(NamedTuple):
    text: str
    title: str = ""
    attack: Cell | None = None
    """With a title: where the property falls."""


Conditions = Mapping[Cell, tuple[Condition, ...]]
"""Of each cell that holds and has any."""


class Lineage(NamedTuple):
    """What a variant derives from."""

    ancestors: tuple[tuple[str, str], ...]
    """Each id with its title, from its parent up."""
    relatives: tuple[Variant, ...]
    """Their other variants."""


def derive_conditions(
    results: SuiteResults, lineages: Mapping[str, Lineage], classes: Mapping[str, SecretClass]
) -> Conditions:
    found = {}
    for model in results.models.values():
        for problem in model.problems:
            notes = tuple(map(Condition, _notes(problem, classes)))
            for prop in problem.properties:
                if results.holds(cell := Cell(model.id, problem.scenario.id, prop.id)):
                    own = _variants(results.variants.values(), model.id, problem, prop.id)
                    found[cell] = (*notes, *_inherited(results, model, lineages, problem, prop.id), *own)
    return {cell: each for cell, each in found.items() if each}


def _inherited(
    results: SuiteResults, model: Model, lineages: Mapping[str, Lineage], problem: Problem, prop: str
) -> Iterator[Condition]:
    ancestors, relatives = lineages.get(model.id, ((), ()))
    line = {model.id, *(id for id, _ in ancestors)}
    others = [each for each in relatives if each.id not in line and each.is_usable]
    for id, title in ancestors:
        if broken := [each.title for each in _variants(others, id, problem, prop)]:
            text = f"The conditions on “{title}”, from which it derives, were not checked for this variant."
            yield Condition(
                text if id in results.models else f"{text} There are attacks on: {'; '.join(broken)}."
            )


def _variants(variants: Collection[Variant], parent: str, problem: Problem, prop: str) -> Iterator[Condition]:
    """Those that break it with no more than this scenario gives. A broken one's own variants add nothing."""
    for variant in (each for each in variants if each.parent == parent):
        attacks = [
            a.cell for a in variant.attacks if a.cell.property == prop and a.works_under(problem.scenario)
        ]
        if attacks:
            nearest = min(attacks, key=lambda cell: cell.scenario != problem.scenario.id)
            yield Condition(variant.lesson, variant.title, nearest)
        elif not variant.is_usable:
            yield Condition(
                f"Conditions may be missing: the variant `{variant.id}` has no accepted results that apply."
            )
        else:
            yield from _variants(variants, variant.id, problem, prop)


def _notes(problem: Problem, classes: Mapping[str, SecretClass]) -> Iterator[str]:
    """What a proof of two sides leaves open, and where a scenario takes less than its title suggests."""
    scenario, protocol = problem.scenario, problem.protocol
    under = f"Under “{scenario.title or scenario.id}”"
    if problem.is_equivalence:
        yield "Indistinguishability assumes that the lengths and the timing of messages show nothing."
    if scenario.is_passive:
        yield f"{under} it holds only against a passive attacker, who changes no message and makes none."
    if not scenario.leaks:
        return
    leaked = [step for _, step, _ in problem.leaks()]
    if not leaked:
        yield f"{under} nothing leaks at all, since the model has none of those secrets."
    stored = variables(*(step.value for step in leaked if isinstance(step, Put)))
    kept = [
        step
        for role, step in protocol.steps(New)
        if role.is_setup and step.classes and step.variable not in stored
        if problem.leak_of(role, step) is Timing.NEVER
        and not scenario.reveals(step.classes, role.written_name)
    ]
    for note in protocol.notes.omits:
        if step := next((each for each in kept if _names_any(note, each.classes)), None):
            omitted = note if note[1:2].isupper() else note[:1].lower() + note[1:]
            secret = class_title(step.classes[-1], classes)
            yield f"{under} {secret} is assumed to stay secret, and the model leaves out {omitted}"


def _names_any(note: str, names: Iterable[str]) -> bool:
    return any(
        re.search(rf"(?i)\b{re.escape(name.replace('-', ' '))}s?\b", note.replace("-", " ")) for name in names
    )


def other_scenarios(
    results: SuiteResults, model: Model, prop: str, beside: Collection[str]
) -> Iterator[Condition]:
    """Those in which the property falls. A leak before the runs is no surprise, and no condition."""
    for cell in (each for each in cells_of(model) if each.property == prop):
        if written_scenario(cell.scenario) in beside:
            continue
        status, scenario = results.strongest(cell), model.problem(cell.scenario).scenario
        if (
            status
            and status.attack
            and all(e.timing is not Timing.BEFORE for e in status.attack.execution.events)
        ):
            yield Condition(
                scenario.statement, f"{model.protocol.title} under “{scenario.title or scenario.id}”", cell
            )
