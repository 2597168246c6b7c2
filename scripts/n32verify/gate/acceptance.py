"""`accept`: merges today's results with what is worth keeping of the record, and lists the changes."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from n32verify.engines.registry import ENGINE_NAMES, ENGINE_TITLES
from n32verify.errors import InputError
from n32verify.gate.diagnostics import Change, Diagnostic, GateResult, failing, mismatch
from n32verify.gate.evidence import Evidence, strength, strength_text
from n32verify.gate.expected import Expectation, ExpectedFile, read_record
from n32verify.gate.giving_up import enforced, lapsed, losses
from n32verify.gate.judgement import (
    contradictions,
    live_diagnostics,
    results_by_cell,
    run_diagnostics,
    uncovered_waivers,
)
from n32verify.gate.schema import Expected
from n32verify.gate.selection import EngineChoice, Selection, Watcher, fitted, run
from n32verify.gate.store import verdict_records
from n32verify.gate.subject import Subject
from n32verify.gate.wording import Rewording
from n32verify.runner.results import Cell, Result, Verdict
from n32verify.runner.settings import Settings


def accept(
    selection: Selection,
    engines: EngineChoice,
    settings: Settings,
    *,
    allow_loss: bool = False,
    progress: Watcher | None = None,
) -> GateResult[None]:
    for subject in selection.subjects:
        subject.check_acceptable(selection.suite)
    for model_id in selection.orphans:
        if (record := read_record(selection.suite.root, model_id)) and not record.expectations:
            path = verdict_records(selection.suite).path(model_id)
            raise InputError(f"{path} holds no verdict, so `accept` did not write it", hint="move it away")
    engines = fitted(engines, selection)
    if engines.missing:
        return GateResult(tuple(run_diagnostics(selection, engines)))
    results = run(selection, engines, replace(settings, use_cache=False), progress)
    return record_results(selection, engines, results, allow_loss=allow_loss)


def record_results(
    selection: Selection, engines: EngineChoice, results: Sequence[Result], *, allow_loss: bool = False
) -> GateResult[None]:
    suite, by_cell, gate = selection.suite, results_by_cell(results), GateResult[None]()

    def store(model_id: str, old: ExpectedFile, new: ExpectedFile, changes: Iterable[Change]) -> None:
        record = new.as_record() if new.expectations else None
        verdict_records(suite).accept(
            gate, model_id, record, changes, allow_loss=allow_loss, is_unchanged=new == old
        )

    def unselected(old: ExpectedFile) -> dict[Cell, Expectation]:
        return {cell: each for cell, each in old.expectations.items() if not selection.includes(cell)}

    for subject in selection.subjects:
        # Another `accept` may have written the file while the engines ran.
        subject.adopt(read_record(suite.root, subject.id))
        old, cells = subject.record or ExpectedFile(), selection.cells(subject)
        found = (each for cell in cells for each in live_diagnostics(subject, cell, engines, by_cell[cell]))
        said = list(enforced(found, is_strict=engines.is_strict))
        fresh = {} if failing(said) else {cell: _merged(subject, cell, by_cell[cell]) for cell in cells}
        said += (each for cell, new in fresh.items() for each in _objections(subject, cell, new))
        gate.add(said)
        if failing(said):
            gate.refused.append(subject.id)
            continue
        known = unselected(old) | fresh
        ordered = {cell: known[cell] for cell in (*subject.cells, *known) if cell in known}
        reworded = {cell: each for cell in cells if (each := subject.rewording(cell))}
        changes = _changes(old.expectations, ordered, reworded, lapsed(said, subject.decided))
        new = ExpectedFile(ordered, subject.invocation)
        store(subject.id, old, new, (*changes, *losses(said, subject.decided)))
    for model_id in selection.orphans:
        old = read_record(suite.root, model_id) or ExpectedFile()
        new = replace(old, expectations=unselected(old))
        store(model_id, old, new, _changes(old.expectations, new.expectations, {}, ()))
    if not (gate.changes or gate.refused):
        gate.add(run_diagnostics(selection, engines))
    return gate


def _merged(subject: Subject, cell: Cell, results: Sequence[Result]) -> Expectation:
    """The results must be decided, or excused. Other engines' evidence stays while it stands."""
    evidence = {each.engine: each for each in subject.valid_evidence(cell)}
    for result in results:
        kept = evidence.get(result.engine)
        if result.is_undecided:
            evidence.pop(result.engine, None)
        elif not (kept and _searched_further(kept, result)):
            evidence[result.engine] = _evidence(subject, result)
    return Expectation(
        expected=Expected.by([each.verdict for each in evidence.values()]),
        evidence=tuple(evidence[engine] for engine in ENGINE_NAMES if engine in evidence),
        **vars(subject.wording(cell)),
    )


def _searched_further(kept: Evidence, result: Result) -> bool:
    if result.verdict is Verdict.BOUNDED:
        return not kept.is_superseded_by(result)
    return result.verdict is kept.verdict and (kept.bound or 0) > (result.bound or 0)


def _evidence(subject: Subject, result: Result) -> Evidence:
    """Minimal traces are not unique: a reviewed one that tells the same attack stays."""
    cell, new = result.cell, replace(Evidence.of(result), assumptions=subject.assumptions(result))
    old = subject.expectations[cell].evidence if cell in subject.expectations else ()
    reviewed = next((each.trace for each in old if each.engine == result.engine), None)
    before, after = subject.attack(cell, reviewed), subject.attack(cell, result.trace)
    return replace(new, trace=reviewed) if before and after and before.shape == after.shape else new


def _objections(subject: Subject, cell: Cell, new: Expectation) -> Iterator[Diagnostic]:
    """Why the expectation must not be recorded, whatever flag is given."""
    yield from contradictions(subject, cell, new.evidence)
    if not new.evidence:
        message = "no selected engine decides it, and there is no current evidence"
        yield mismatch(cell, "cell undecided", message, "Accept with more engines.")
    for engine in uncovered_waivers(subject, cell, new):
        message = f"it is waived for {ENGINE_TITLES[engine]}, so another engine must prove or break it"
        advice = "Accept with more engines, or remove the waiver."
        yield mismatch(cell, "waiver not covered", message, advice)
    old = subject.expectations.get(cell)
    for each in old.evidence if old and new.evidence and new.holds else ():
        if subject.attack(cell, each.trace):
            message = "the recorded attack still replays, and no engine found it this time"
            advice = "Accept with the engine and the bound that found it."
            yield mismatch(cell, "attack still stands", message, advice, engine=each.engine)


def _changes(
    old: Mapping[Cell, Expectation],
    new: Mapping[Cell, Expectation],
    reworded: Mapping[Cell, Rewording],
    given_up: Collection[tuple[Cell, str]],
) -> Iterator[Change]:
    """New hashes and versions are left out: they show in the diff, and change no claim."""
    for cell in {**new, **old}:
        if cell in new:
            yield from _assumption_changes(cell, old.get(cell), new[cell].assumptions or ())
        if cell not in old:
            yield Change(cell, f"new -> {_guarantee(new[cell])}")
        elif cell not in new:
            yield Change(cell, f"{_guarantee(old[cell])} -> removed", old[cell].holds)
        else:
            if rewording := reworded.get(cell):
                yield Change(cell, str(rewording), rewording.may_weaken and old[cell].holds)
            yield from _evidence_changes(cell, old[cell], new[cell], given_up)


def _assumption_changes(cell: Cell, old: Expectation | None, today: tuple[str, ...]) -> Iterator[Change]:
    dropped, added = old.assumption_changes(today) if old else ([], list(today))
    weakens = old is not None and old.assumptions is not None and old.holds
    yield from (Change(cell, f"no longer assumes `{each}`") for each in dropped)
    yield from (Change(cell, f"assumes `{each}`", weakens) for each in added)


def _evidence_changes(
    cell: Cell, old: Expectation, new: Expectation, given_up: Collection[tuple[Cell, str]]
) -> Iterator[Change]:
    if _guarantee(old) != _guarantee(new):
        yield Change(cell, f"{_guarantee(old)} -> {_guarantee(new)}", _strength(new) < _strength(old))
        return
    before, after = ({each.engine: each for each in side.evidence} for side in (old, new))
    for engine in (each for each in {**before, **after} if (cell, each) not in given_up):
        if engine not in after:
            yield Change(cell, f"outdated evidence of {ENGINE_TITLES[engine]} dropped")
        elif engine not in before:
            yield Change(cell, f"evidence of {ENGINE_TITLES[engine]} added")
        elif before[engine].trace != after[engine].trace:
            yield Change(cell, "another trace")


def _strength(expectation: Expectation) -> float:
    if expectation.expected is Expected.CONDITIONAL:
        return 0.5
    strengths = (strength(each.verdict, each.bound) for each in expectation.evidence)
    return max((1, *strengths)) if expectation.holds else 0


def _guarantee(expectation: Expectation) -> str:
    if expectation.expected is not Expected.HOLDS:
        kinds = sorted({each.trace.kind for each in expectation.evidence if each.trace})
        return f"attack ({', '.join(kinds)})" if kinds else expectation.expected.value
    return strength_text(_strength(expectation))
