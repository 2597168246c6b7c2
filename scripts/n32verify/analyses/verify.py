"""Verifies a selection of models, by running the engines or from `expected/` alone."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from n32verify.analyses.cell_status import resolve_statuses
from n32verify.analyses.outcome import Outcome, SuiteLocation
from n32verify.engines.native import NativeFlags
from n32verify.engines.registry import EMBEDDED
from n32verify.gate.diagnostics import Diagnostic, Severity, mismatch
from n32verify.gate.judgement import judge, results_by_cell
from n32verify.gate.selection import EngineChoice, Selection, Watcher, choose_engines, fitted, run, select
from n32verify.language.suite import Model, Suite
from n32verify.protocol.certificate import Certificate
from n32verify.runner.decide import decide
from n32verify.runner.honest_runs import honest_run_fault, honest_runs
from n32verify.runner.results import Cell, Result, Verdict
from n32verify.runner.settings import Settings


def verify(
    *models: str | os.PathLike[str],
    suite: str | os.PathLike[str] | None = None,
    scenarios: Sequence[str] = (),
    properties: Sequence[str] = (),
    engines: Sequence[str] = (),
    require_provers: bool = False,
    libraries: Sequence[str | os.PathLike[str]] = (),
    defines: Sequence[str] = (),
    diff: bool = False,
    auto_sources: bool = False,
    derivcheck_timeout: int | None = None,
    no_flags: bool = False,
    settings: Settings | None = None,
    progress: Watcher | None = None,
) -> Outcome:
    """What `n32verify verify` does, without the reports. Bad input raises `InputError`."""
    names = [os.fspath(model) for model in models]
    settings = settings or Settings()
    choice = choose_engines(engines, require_provers, settings)
    found = Suite.find(None if suite is None else Path(suite), names)
    flags = NativeFlags(tuple(map(Path, libraries)), tuple(defines), diff, auto_sources, derivcheck_timeout)
    selection = select(found, names, scenarios, properties, flags=flags, no_flags=no_flags)
    choice = fitted(choice, selection)
    return outcome_of(selection, choice, run(selection, choice, settings, progress))


def outcome_of(selection: Selection, engines: EngineChoice, results: Iterable[Result]) -> Outcome:
    by_cell = results_by_cell(results)
    pairs = [(subject, cell) for subject in selection.subjects for cell in selection.cells(subject)]
    selected = tuple(result for _, cell in pairs for result in by_cell[cell])
    judged = judge(selection, engines, selected)
    suite, subjects = selection.suite, {cell: subject for subject, cell in pairs}
    expectations = {cell: each.expectations[cell] for each, cell in pairs if cell in each.expectations}
    statuses = resolve_statuses(
        subjects,
        models=selection.models,
        results=selected,
        expectations=expectations,
        stale=judged.stale,
        diagnostics=judged.diagnostics,
        engines_not_run=engines.not_run,
        replayed=lambda cell, trace: subjects[cell].attack(cell, trace),
    )
    return Outcome(
        suite=SuiteLocation(suite.root.resolve(), suite.is_shipped, suite.is_fallback),
        groups=suite.groups,
        models=selection.models,
        statuses=statuses,
        results=selected,
        expectations=expectations,
        diagnostics=judged.diagnostics,
        engines_not_run=engines.not_run,
    )


def recorded_outcome(suite: Suite, model_ids: Sequence[str] = ()) -> Outcome:
    """No engine runs: traces are replayed and hashes compared. No ids means all that `expected/` lists."""
    outcome = outcome_of(select(suite, model_ids, must_be_gated=True), EngineChoice((), {}), ())
    return replace(outcome, diagnostics=(*outcome.diagnostics, *_without_honest_runs(outcome.models)))


def with_certificates(outcome: Outcome, certificates: Mapping[Cell, Certificate] | None = None) -> Outcome:
    """`expected/` holds no certificates. Unless checked ones are given, the search makes them again."""
    statuses = dict(outcome.statuses)
    proved = {cell: s.bound for cell, each in statuses.items() for s in each.engines if s.is_checked_proof}
    if certificates is None:
        certificates = dict(_proved_again(outcome, proved))
    diagnostics = list(outcome.diagnostics)
    for cell in proved:
        found, engines = certificates.get(cell), statuses[cell].engines
        engines = tuple(
            replace(each, certificate=found) if each.is_checked_proof else each for each in engines
        )
        statuses[cell] = replace(statuses[cell], engines=engines)
        if found is None:
            message, advice = (
                "the recorded proof could not be made again",
                "Run `n32verify verify` to see why.",
            )
            diagnostics.append(mismatch(cell, "rerun needed", message, advice, engine=EMBEDDED))
    return replace(outcome, statuses=statuses, diagnostics=tuple(diagnostics))


def _proved_again(outcome: Outcome, bounds: Mapping[Cell, int | None]) -> Iterator[tuple[Cell, Certificate]]:
    """At the recorded bound, since a lower one may not reach the claim."""
    for bound in dict.fromkeys(bounds.values()):
        problems = (outcome.questions[cell][0] for cell in bounds if bounds[cell] == bound)
        for result in decide(
            {id(each): each for each in problems}.values(), [EMBEDDED], Settings(bound=bound)
        ):
            if result.certificate:
                yield result.cell, result.certificate


def _without_honest_runs(models: Sequence[Model]) -> Iterator[Diagnostic]:
    """No hash covers the honest run: it also depends on labels, which a prover's model need not hold."""
    for model in models:
        if fault := honest_run_fault(honest_runs(model.protocol)):
            verdict, cause = fault
            is_stuck = verdict is Verdict.VACUOUS
            yield Diagnostic(
                severity=Severity.MISMATCH if is_stuck else Severity.FAILURE,
                heading="vacuous" if is_stuck else "not decided",
                message=cause,
                advice="Until its honest run is complete, the recorded verdicts say nothing.",
                model=model.id,
            )
