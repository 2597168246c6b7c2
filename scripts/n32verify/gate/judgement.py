"""Compares the results of `verify` with `expected/`, and checks what `expected/` says by itself."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import unified_diff

from n32verify.checker.machine import ReplayError
from n32verify.checker.replay import AttackShape
from n32verify.checker.trace import Trace
from n32verify.engines.declaration import DiffieHellman
from n32verify.engines.native import REFUSED
from n32verify.engines.registry import EMBEDDED, ENGINE_TITLES, PROVER_NAMES, titles_with
from n32verify.gate.diagnostics import (
    ACCEPT,
    Diagnostic,
    GateResult,
    Severity,
    about,
    if_intended,
    mismatch,
    suite_arguments,
)
from n32verify.gate.evidence import Abstention, Evidence, Opinion, misses, standing, why_out_of_reach
from n32verify.gate.expected import Expectation
from n32verify.gate.giving_up import GAVE_UP, enforced, pointers, settled_note
from n32verify.gate.schema import Expected
from n32verify.gate.selection import EngineChoice, Selection
from n32verify.gate.store import verdict_records
from n32verify.gate.subject import Subject
from n32verify.runner.results import DECIDED, HOLDING, Cell, Result, Verdict
from n32verify.traces.text import write_trace

_LINES_OF_CONTEXT = 2


def judge(selection: Selection, engines: EngineChoice, results: Iterable[Result]) -> GateResult[None]:
    by_cell = results_by_cell(results)
    diagnostics = [*run_diagnostics(selection, engines), *_listing_diagnostics(selection, by_cell)]
    stale: set[tuple[Cell, str]] = set()
    for subject, cell in ((each, cell) for each in selection.subjects for cell in selection.cells(each)):
        live = by_cell[cell]
        diagnostics += live_diagnostics(subject, cell, engines, live)
        diagnostics += _notes(subject, live)
        diagnostics += subject.own_diagnostics(cell, live)
        for result in () if subject.is_gated else live:
            if result.verdict is Verdict.ATTACK:
                diagnostics.append(_on(result, Severity.MISMATCH, "attack found", _there_is(result.trace)))
        if expectation := subject.expectations.get(cell):
            diagnostics += (found for each in live for found in _compared(subject, each, expectation))
            if any(each.verdict is Verdict.VACUOUS and not each.model_hash for each in live):
                # The honest run sticks, so the cell fails, and the model is not generated even for its hash.
                stale.update((cell, evidence.engine) for evidence in expectation.evidence)
                continue
            diagnostics += _record_diagnostics(subject, cell, expectation)
            for evidence in expectation.evidence:
                if not subject.is_current(cell, evidence):
                    stale.add((cell, evidence.engine))
                    diagnostics.append(_outdated(cell, evidence, live, engines))
    decided = {each for subject in selection.subjects for each in subject.decided}
    advice = f"Give it more time or memory, or drop its verdict with `{ACCEPT} --allow-loss`."
    diagnostics = list(enforced(diagnostics, is_strict=engines.is_strict, decided=decided, advice=advice))
    return GateResult(_with_models(_without_idle_notes(diagnostics), selection), frozenset(stale))


def results_by_cell(results: Iterable[Result]) -> Mapping[Cell, list[Result]]:
    by_cell = defaultdict(list)
    for result in results:
        by_cell[result.cell].append(result)
    return by_cell


def run_diagnostics(selection: Selection, engines: EngineChoice) -> Iterator[Diagnostic]:
    """What is wrong with the run as a whole."""
    yield from engines.diagnostics()
    owed = [subject.engines(cell) for subject in selection.subjects for cell in selection.cells(subject)]
    if not owed and not selection.orphans and not selection.unaccepted:
        message = "no model has the selected scenarios and properties"
        advice = "A description's `verify` lines say which it has."
        yield mismatch(Cell("", "", ""), "empty selection", message, advice)
    elif owed and engines.running and not engines.missing and all(map(set(engines.running).isdisjoint, owed)):
        yield mismatch(Cell("", "", ""), "empty selection", "no selected engine can decide a selected cell")


def live_diagnostics(
    subject: Subject, cell: Cell, engines: EngineChoice, results: Sequence[Result]
) -> Iterator[Diagnostic]:
    """What fails a cell whatever `expected/` says, and a note on each engine that could give up."""
    for result in results:
        if result.verdict not in DECIDED and not (
            result.is_reserved or _is_excused(subject, result, results)
        ):
            yield _undecided(result, is_equivalence=subject.is_equivalence(cell))
        elif result.gave_up:
            yield settled_note(result, cell)
    yield from contradictions(subject, cell, results)
    answered = {result.engine for result in results}
    for engine in subject.engines(cell):
        if engine in engines.running and engine not in answered:
            yield about(cell, Severity.FAILURE, "engine failed", "it gave no verdict", engine=engine)


def contradictions(subject: Subject, cell: Cell, opinions: Sequence[Opinion]) -> Iterator[Diagnostic]:
    def rules_out(first: Opinion, second: Opinion) -> bool:
        if first.verdict is Verdict.VACUOUS:
            return second.verdict in DECIDED
        return second.verdict is Verdict.ATTACK and misses(first, subject.attack(cell, second.trace))

    if any(rules_out(first, second) for first in opinions for second in opinions):
        said = "; ".join(f"{ENGINE_TITLES[each.engine]} says {each.verdict}" for each in opinions)
        advice = (
            "One engine or its translation is wrong. Trust no proof of this cell, and report it as a bug."
        )
        yield mismatch(cell, "engines disagree", said, advice)


def uncovered_waivers(subject: Subject, cell: Cell, expectation: Expectation) -> tuple[str, ...]:
    """The waived provers, unless another engine has settled the cell. Who waives all asks for no proof."""
    waived = subject.waived(cell)
    if set(waived) == set(PROVER_NAMES):
        return ()
    return () if Abstention.by_waiver(waived).is_covered_by(expectation.evidence) else waived


def _is_excused(subject: Subject, result: Result, live: Sequence[Result]) -> bool:
    if not (result.abstained or result.gave_up):
        return False  # Looking at the evidence would generate models that have no honest run.
    opinions = standing(live, subject.valid_evidence(result.cell))
    abstention = Abstention.of(result, has_powers=subject.has_powers)
    # No engine proves an equivalence of which it lacks the algebra.
    needs_algebra = abstention.needs_algebra and not subject.is_equivalence(result.cell)
    return replace(abstention, needs_algebra=needs_algebra).is_covered_by(opinions)


def _undecided(result: Result, *, is_equivalence: bool) -> Diagnostic:
    if result.verdict is Verdict.VACUOUS:
        advice = "Repair the model: a property that no run reaches says nothing."
        return _on(result, Severity.MISMATCH, "vacuous", result.detail, advice)
    message = f"{result.verdict}: {result.detail}"
    if result.abstained:
        complete = titles_with(DiffieHellman.WHOLE)
        advice = (
            f"Run the other engines, if you have not. {complete} has the whole algebra of exponents and xor."
        )
        if is_equivalence:
            advice = "Only a prover can show that the sides are alike: docs/privacy.md says how to help it."
        return _on(result, Severity.FAILURE, "engine cannot decide it", message, advice)
    heading = GAVE_UP if result.verdict is Verdict.UNKNOWN else "engine failed"
    return _on(result, Severity.FAILURE, heading, message, pointers(result))


def _notes(subject: Subject, live: Sequence[Result]) -> Iterator[Diagnostic]:
    for result in live:
        if result.abstained and _is_excused(subject, result, live):
            yield _on(result, Severity.NOTE, "left to another engine", result.detail)
        elif result.is_reserved and result.cell in subject.expectations:
            yield _on(result, Severity.NOTE, "reading the verdict", f"{result.verdict}: {result.detail}")
        elif result.detail and result.verdict in (DECIDED if result.statement else (Verdict.BOUNDED,)):
            yield _on(result, Severity.NOTE, "reading the verdict", result.detail)


def _compared(subject: Subject, result: Result, expectation: Expectation) -> Iterator[Diagnostic]:
    if result.is_reserved or expectation.expected.is_reserved:
        today = Expected.by([result.verdict])
        if today is not expectation.expected and (result.is_reserved or result.verdict in DECIDED):
            message = f"expected/ says `{expectation.expected}`, but it is now {result.verdict}"
            advice = if_intended(loses=expectation.holds and today is not Expected.HOLDS)
            yield _on(result, Severity.MISMATCH, "verdict changed", message, advice)
    elif expectation.holds:
        if result.verdict is Verdict.ATTACK:
            message, lines = f"expected to hold, but {_there_is(result.trace)}", _diff(None, result.trace)
            yield _on(result, Severity.MISMATCH, "verdict changed", message, if_intended(loses=True), lines)
    elif result.verdict in HOLDING:
        yield _missed_attack(subject, result, expectation)
    elif result.verdict is Verdict.ATTACK:
        yield from _changed_attack(subject, result, expectation)


def _missed_attack(subject: Subject, result: Result, expectation: Expectation) -> Diagnostic:
    attacks = (subject.attack(result.cell, each.trace) for each in expectation.evidence)
    reasons = [why_out_of_reach(result, attack) for attack in attacks if attack]
    if reasons and all(reasons):
        message = f"{result.verdict} here, but the recorded attack stands: it {reasons[0]}"
        return _on(result, Severity.NOTE, "attack out of reach", message)
    message = f"expected an attack, but it is now {result.verdict}"
    bug = "The recorded attack still replays, so the engine is wrong. Report it as a bug."
    return _on(result, Severity.MISMATCH, "verdict changed", message, bug if reasons else if_intended())


def _changed_attack(subject: Subject, result: Result, expectation: Expectation) -> Iterator[Diagnostic]:
    traces = [each.trace for each in expectation.evidence if each.trace]
    found = subject.attack(result.cell, result.trace)
    if found is None or not traces or result.trace in traces:
        return
    own = next((each for each in expectation.evidence if each.engine == result.engine), None)
    closest = own.trace if own and own.trace else traces[0]
    shapes = [attack.shape for trace in traces if (attack := subject.attack(result.cell, trace))]
    if found.shape in shapes:
        if own and own.trace:
            message = "the attack has the recorded shape, and differs in detail"
            yield _on(result, Severity.NOTE, "trace differs", message)
        return
    recorded, lines = subject.attack(result.cell, closest), _diff(closest, result.trace)
    message = _shape_change(recorded.shape if recorded else None, closest, found.shape)
    if own and (own.version, own.bound) == (result.version, result.bound):
        yield _on(result, Severity.MISMATCH, "attack changed", message, if_intended(), lines)
    else:
        message += " (the recorded attack is from another engine, version or bound)"
        yield _on(result, Severity.NOTE, "another attack", message, "", lines)


def _shape_change(old: AttackShape | None, old_trace: Trace, new: AttackShape) -> str:
    if old_trace.kind is not new.kind:
        return f"it was a {old_trace.kind} and is now a {new.kind}"
    if old is None:
        return f"it is still a {new.kind}, by other moves"
    if old.leaks != new.leaks:
        before, after = ("; ".join(shape.leaks) or "nothing" for shape in (old, new))
        return f"the attacker stole {before}, and now steals {after}"
    gone, added = Counter(old.reach) - Counter(new.reach), Counter(new.reach) - Counter(old.reach)
    halves = (("no longer", gone), ("now", added))
    return "it " + ", and ".join(f"{when} runs {', '.join(runs.elements())}" for when, runs in halves if runs)


def _diff(old: Trace | None, new: Trace | None) -> list[str]:
    before, after = (write_trace(trace) if trace else [] for trace in (old, new))
    lines = list(unified_diff(before, after, n=_LINES_OF_CONTEXT, lineterm=""))[3:]
    return ["  ..." if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines]


def _listing_diagnostics(selection: Selection, results: Mapping[Cell, list[Result]]) -> Iterator[Diagnostic]:
    """Models and properties that are in `models/` and not in `expected/`, or the reverse."""
    unaccepted = [each.id for each in selection.subjects if each.is_gated and each.record is None]
    for model in (*unaccepted, *selection.unaccepted):
        advice = f"Run `{ACCEPT}` and review what it writes."
        yield mismatch(
            Cell(model, "", ""), "model not accepted", f"there is no expected/{model}.toml", advice
        )
    for model in selection.orphans:
        yield verdict_records(selection.suite).orphan(model, if_intended(loses=True))
    for subject in (each for each in selection.subjects if each.record is not None):
        asked = selection.cells(subject)
        if any(
            each.verdict is Verdict.ERROR and REFUSED in each.detail for c in asked for each in results[c]
        ):
            continue  # What a file that its prover refuses asks is only our guess.
        for cell in asked:
            if cell not in subject.expectations:
                message = "the model asks it, and expected/ has no verdict for it"
                yield mismatch(cell, "property not accepted", message, if_intended())
        for cell, old in subject.expectations.items():
            if selection.includes(cell) and cell not in asked:
                message = f"expected/ says `{old.expected}`, and the model no longer asks it"
                yield mismatch(cell, "property missing", message, if_intended(loses=old.holds))


def _record_diagnostics(subject: Subject, cell: Cell, expectation: Expectation) -> Iterator[Diagnostic]:
    """What can be said of a recorded cell without running an engine."""
    if rewording := subject.rewording(cell):
        yield rewording.diagnostic(cell, if_intended(loses=rewording.may_weaken and expectation.holds))
    if fault := _lack_of_support(subject, expectation):
        advice = f"Only `accept` should write expected/. Restore the file, or run `{ACCEPT}`."
        yield mismatch(cell, "evidence lacking", fault, advice)
    for engine in uncovered_waivers(subject, cell, expectation):
        message = f"it is waived for {ENGINE_TITLES[engine]}, and expected/ has no proof or attack"
        advice = f"Run `{ACCEPT}` with an engine that settles it, or remove the waiver."
        yield mismatch(cell, "waiver not covered", message, advice)
    replays = (subject.replay(cell, each.trace) for each in expectation.evidence if each.trace)
    reasons = dict.fromkeys(str(each) for each in replays if isinstance(each, ReplayError))
    for reason in reasons:
        message = f"the recorded attack no longer works: {reason}"
        yield mismatch(cell, "trace no longer replays", message, if_intended())
    if not reasons:
        current = [each for each in expectation.evidence if subject.is_current(cell, each)]
        yield from contradictions(subject, cell, current)


def _lack_of_support(subject: Subject, expectation: Expectation) -> str:
    attacks = [each for each in expectation.evidence if each.verdict is Verdict.ATTACK]
    if not expectation.evidence:
        return f"expected/ says `{expectation.expected}`, with no engine's evidence"
    if expectation.expected is Expected.HOLDS and attacks:
        return "expected/ says `holds`, and its own evidence is an attack"
    if expectation.expected is Expected.ATTACK and not attacks:
        return "expected/ says `attack`, and no engine's evidence is one"
    if (shown := Expected.by([each.verdict for each in expectation.evidence])) is not expectation.expected:
        return f"expected/ says `{expectation.expected}`, and its own evidence says `{shown}`"
    if subject.has_traces and not all(each.trace for each in attacks):
        return "expected/ says `attack`, and the trace is missing"
    return ""


def _outdated(cell: Cell, evidence: Evidence, live: Iterable[Result], engines: EngineChoice) -> Diagnostic:
    """Only a note if the engine has just run: a result that differs or fails has its own diagnostic."""
    scenario, engine = cell._replace(property=""), evidence.engine
    message = "the recorded evidence is for an earlier model"
    if any(map(evidence.is_superseded_by, live)):
        advice = f"Run `{ACCEPT}` to record today's, or the gate fails where this engine does not run."
        return about(scenario, Severity.NOTE, "evidence outdated", message, advice, engine=engine)
    if engine == EMBEDDED and engine in engines.running and evidence.verdict is Verdict.PROVED:
        message, advice = (
            "it was proved for an earlier model, and is now only bounded",
            if_intended(loses=True),
        )
    elif engine == EMBEDDED and engine in engines.running:
        advice = f"Run it again with `--bound {evidence.bound}`, the recorded bound."
    else:
        advice = f"Run `{ACCEPT}` where these engines are installed."
    return mismatch(scenario, "rerun needed", message, advice, engine=engine)


def _without_idle_notes(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Each diagnostic once. That a model's evidence is outdated adds nothing when the model fails anyway."""
    failing = {each.model for each in diagnostics if each.severity is not Severity.NOTE}
    return [
        d for d in dict.fromkeys(diagnostics) if d.heading != "evidence outdated" or d.model not in failing
    ]


def _with_models(diagnostics: Sequence[Diagnostic], selection: Selection) -> tuple[Diagnostic, ...]:
    """Gives all the diagnostics of a sort one command, which reruns no model but theirs."""
    names = {subject.id: subject.arguments[0] for subject in selection.subjects}
    concerned: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for each in diagnostics:
        if ACCEPT in each.advice:
            concerned[each.heading, each.advice][names.get(each.model, each.model)] = None
    where = (*selection.flags, *suite_arguments(selection.suite)) if concerned else ()
    filled = {
        (heading, advice): advice.replace(ACCEPT, ACCEPT.format(models=shlex.join([*models, *where])))
        for (heading, advice), models in concerned.items()
    }
    return tuple(replace(d, advice=filled.get((d.heading, d.advice), d.advice)) for d in diagnostics)


def _there_is(trace: Trace | None) -> str:
    return f"there is a {trace.kind}" if trace else "there is an attack"


def _on(
    result: Result,
    severity: Severity,
    heading: str,
    message: str,
    advice: str = "",
    lines: Iterable[str] = (),
) -> Diagnostic:
    return about(result.cell, severity, heading, message, advice, difference=lines, engine=result.engine)
