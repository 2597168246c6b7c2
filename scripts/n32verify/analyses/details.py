"""Adds to an outcome what the HTML pages show beside the verdicts.

That is the opening, the conditions of each result, each model's honest runs and generated text, the
comparison with the papers, and the recorded threats and mutants.
"""

from collections.abc import Iterable, Iterator
from dataclasses import field, replace
from functools import partial
from typing import TYPE_CHECKING

from n32verify.analyses.cell_status import SuiteResults
from n32verify.analyses.conditions import Lineage, derive_conditions
from n32verify.analyses.decisions import decision_table, read_choices
from n32verify.analyses.ledger import Paper, judge_claim, performance_ledger, read_papers
from n32verify.analyses.opening import opening
from n32verify.analyses.outcome import Details, ModelDetails, Outcome
from n32verify.analyses.performance_claims import read_figures
from n32verify.analyses.requirements import Requirements, read_requirements, requirements_table
from n32verify.analyses.variants import OutsideVariants, cells_of, outside_variants, variant_of
from n32verify.cache import remember
from n32verify.checker.replay import Attack, replay
from n32verify.engines.registry import PROVER_NAMES
from n32verify.gate.diagnostics import Diagnostic, suite_arguments
from n32verify.gate.store import mutant_records, threat_records
from n32verify.language.suite import Model, Suite
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import AttackKind, Problem, Property
from n32verify.resources import SHIPPED
from n32verify.runner.generation import generated_files, rendering
from n32verify.runner.honest_runs import honest_runs
from n32verify.runner.results import Cell
from n32verify.traces.text import read_trace, write_trace

if TYPE_CHECKING:
    from n32verify.analyses.mutation.gating import Mutants
    from n32verify.analyses.threats.frontier import Threats


@frozen
class RecordedAnalyses:
    threats: "dict[str, Threats | None]" = field(default_factory=dict)
    mutants: "dict[str, Mutants | None]" = field(default_factory=dict)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    """What is out of date."""


def with_details(outcome: Outcome, suite: Suite, analyses: RecordedAnalyses | None = None) -> Outcome:
    """`suite` is the one that the outcome came from."""
    results, outside = _with_variants(suite_results(suite, outcome), suite)
    requirements, choices = read_requirements(suite, results.models), read_choices(suite)
    papers = read_papers(suite)
    # A paper that speaks of none of the outcome's models is left out.
    cited = [p for p in papers if any(cell.model in results.models for c in p.claims for cell in c.cells)]
    results = replace(results, replays=_replays(outcome, results, _cited_for_replay(requirements, cited)))
    conditions = derive_conditions(results, _lineages(results, suite), suite.lemmas.classes)
    analyses = analyses or recorded_analyses(outcome, suite)
    # A report from `expected/` alone names no folder of this machine.
    flags = suite_arguments(suite) if outcome.results else ()
    figures = read_figures(suite.root) if any(each.performance for each in cited) else None
    details = Details(
        lemmas=suite.lemmas,
        opening=opening(suite, papers, results),
        models={model.id: _model_details(model, outcome, suite, flags) for model in outcome.models},
        suite_arguments=flags,
        conditions=conditions,
        outside=outside,
        requirements=requirements_table(requirements, results, conditions) if requirements else None,
        ledger=tuple(
            (each, tuple(judge_claim(claim, results.verdict, results.has_attack) for claim in each.claims))
            for each in cited
        ),
        figures=figures,
        performance=performance_ledger(cited, figures),
        decisions=decision_table(suite, choices, results) if choices else None,
        cited=results,
        threats=analyses.threats,
        mutants=analyses.mutants,
    )
    return replace(outcome, details=details)


def suite_results(suite: Suite, outcome: Outcome) -> SuiteResults:
    """A description from outside the suite is left out, even if it has the id of one inside."""
    models = {model.id: model for model in outcome.models if suite.holds(model)}
    return SuiteResults(
        models, {cell: each for cell, each in outcome.statuses.items() if cell.model in models}
    )


def _with_variants(results: SuiteResults, suite: Suite) -> tuple[SuiteResults, OutsideVariants]:
    """A variant of which only some cells were selected goes by its record."""
    whole = [
        id for id, model in results.models.items() if all(c in results.statuses for c in cells_of(model))
    ]
    outside = outside_variants(suite, list(results.models), whole)
    variants = {each.id: each for each in outside.found}
    for model in (
        each for each in results.models.values() if each.protocol.parent and each.id not in variants
    ):
        strongest = ((cell, results.strongest(cell)) for cell in cells_of(model))
        variants[model.id] = variant_of(model, {cell: s.attack for cell, s in strongest if s and s.attack})
    return replace(results, variants={id: variants[id] for id in suite.model_ids if id in variants}), outside


def _lineages(results: SuiteResults, suite: Suite) -> dict[str, Lineage]:
    lineages, shipped = {}, Suite(SHIPPED)
    for model in (each for each in results.models.values() if each.protocol.parent):
        ancestors, root = [], model
        while (id := root.protocol.parent) and (root := suite.parent_of(root) or root):
            ancestors.append((id, root.protocol.title))
        top, relatives = ancestors[-1][0], tuple(results.variants.values())
        if top not in results.models:
            # A user's suite, or a dossier's copy, does not hold the variants of a shipped protocol.
            is_shipped = (
                top in shipped.model_ids and shipped.load(top).sources[0].text == root.sources[0].text
            )
            relatives = outside_variants(shipped if is_shipped else suite, [top], ()).found
        lineages[model.id] = Lineage(tuple(ancestors), relatives)
    return lineages


def _cited_for_replay(requirements: Requirements | None, papers: Iterable[Paper]) -> Iterator[Cell]:
    for claim in (claim for paper in papers for claim in paper.claims):
        yield from claim.fails if claim.kind is AttackKind.REPLAY else ()
    for each in requirements.requirement if requirements else ():
        if requirements and each.kind is AttackKind.REPLAY:
            yield from (cell for model in requirements.models for cell in each.cells(model))


def _replays(outcome: Outcome, results: SuiteResults, cells: Iterable[Cell]) -> dict[Cell, Attack]:
    def moves(problem: Problem, prop: Property) -> tuple[str, ...]:
        from n32verify.traces.repetition import plain_replay

        found = plain_replay(problem, prop, (run.execution for run in honest_runs(problem.protocol)))
        return tuple(write_trace(found.replayed[2])) if found else ()

    replays = {}
    for cell in dict.fromkeys(cells):
        if cell in results.statuses and results.kind(cell) is AttackKind.FORGERY:
            question = outcome.questions[cell]
            if lines := remember(("replay", *question), tuple[str, ...], partial(moves, *question)):
                replays[cell] = replay(*question, read_trace(AttackKind.REPLAY, lines))
    return replays


def _model_details(model: Model, outcome: Outcome, suite: Suite, flags: tuple[str, ...]) -> ModelDetails:
    runs, is_in_suite = honest_runs(model.protocol), suite.holds(model)
    provers = () if any(run.stuck or run.gave_up for run in runs) else PROVER_NAMES
    scenarios = {cell.scenario for cell in outcome.statuses if cell.model == model.id}
    asked = {
        (name, problem.scenario.id): problem
        for name in provers
        for problem in model.problems
        if problem.scenario.id in scenarios and problem.for_engine(name).properties
    }
    generated = {key: generated_files(problem, key[0]) for key, problem in asked.items()}
    return ModelDetails(
        is_in_suite=is_in_suite,
        arguments=(model.id if is_in_suite else str(model.path), *flags),
        parent=suite.parent_of(model),
        honest_runs=runs,
        generated=generated,
        declined={key: rendering(asked[key], key[0]).declined for key in asked if not generated[key]},
    )


def recorded_analyses(outcome: Outcome, suite: Suite) -> RecordedAnalyses:
    """A run of only some of the suite's models leaves them out, to stay quick."""
    found, models = RecordedAnalyses(), suite_results(suite, outcome).models
    if outcome.results and not models.keys() >= set(suite.model_ids):
        return found
    from n32verify.analyses.mutation.gating import recorded_mutants
    from n32verify.analyses.threats.gating import recorded_threats

    threat_store, mutant_store = threat_records(suite), mutant_records(suite)
    for id in filter(models.__contains__, threat_store.model_ids):
        threats, diagnostics = recorded_threats(threat_store, models[id]) or (None, [])
        found.threats[id] = None if diagnostics else threats
        found.diagnostics.extend(diagnostics)
    for id in filter(models.__contains__, mutant_store.model_ids):
        mutants, diagnostics = recorded_mutants(mutant_store, models[id]) or (None, [])
        found.mutants[id] = mutants
        found.diagnostics.extend(diagnostics)
    return found
