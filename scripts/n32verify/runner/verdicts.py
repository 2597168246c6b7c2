"""Turns an engine's findings into results: replays attacks, checks certificates, and limits other proofs to
the engine's theories.

The proof of a prover that knows only (g^x)^y = (g^y)^x stands if the search, for any number of sessions,
rules out the attacks that it cannot see.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from n32verify.checker.machine import ReplayError
from n32verify.checker.replay import Attack, replay
from n32verify.checker.trace import Trace
from n32verify.engines.declaration import DiffieHellman
from n32verify.engines.interface import Answer, Finding
from n32verify.engines.registry import EMBEDDED, ENGINES
from n32verify.protocol.problem import Problem, Property
from n32verify.runner.branch_claims import reachability_probes
from n32verify.runner.results import DECIDED, Cell, Result, Verdict

VERDICTS = {
    Answer.HOLDS: Verdict.PROVED,
    Answer.HOLDS_WITHIN_BOUND: Verdict.BOUNDED,
    Answer.CONDITIONAL: Verdict.CONDITIONAL,
    Answer.BROKEN: Verdict.ATTACK,
    Answer.UNREACHABLE: Verdict.VACUOUS,
    Answer.UNKNOWN: Verdict.UNKNOWN,
    Answer.ERROR: Verdict.ERROR,
}


_NO_XOR = "it gives the attacker the operands of each xor"
_NO_GAPS = "it cannot tell in every case whether a store still holds an entry"
_ONE_EQUATION = "of Diffie-Hellman it has only (g^x)^y = (g^y)^x"


def results_from(problem: Problem, engine: str, findings: Mapping[str, Finding]) -> dict[str, Result]:
    """A result for each property, by id."""
    if problem.is_equivalence:
        from n32verify.runner.equivalence import from_prover

        missing = Finding(Answer.ERROR, detail="the engine gave no result")
        return from_prover(problem, engine, next(iter(findings.values()), missing))
    results = _within_its_theories(problem, engine, findings)
    return {prop.id: _reached(problem, prop, results[prop.id]) for prop in problem.properties}


def _reached(problem: Problem, prop: Property, result: Result) -> Result:
    """A claim in a branch that no honest run takes must be reachable too. The search shows it, with a run."""
    if result.verdict in (Verdict.ATTACK, Verdict.ERROR, Verdict.VACUOUS):
        return result
    for claim, probe in reachability_probes(problem, prop):
        from n32verify.engines.embedded import search_without_bound

        (asked,) = probe.properties
        finding = search_without_bound(probe)[asked.id]
        if finding.answer is Answer.HOLDS:
            return Result(
                cell=result.cell,
                engine=result.engine,
                verdict=Verdict.VACUOUS,
                detail=f"no run reaches {claim}",
            )
        if result.verdict is not Verdict.UNKNOWN and not _result_of(probe, asked, EMBEDDED, finding).trace:
            cause = f"the property holds, but no run was found that reaches {claim}"
            result = Result(cell=result.cell, engine=result.engine, verdict=Verdict.UNKNOWN, detail=cause)
    return result


def _within_its_theories(problem: Problem, engine: str, findings: Mapping[str, Finding]) -> dict[str, Result]:
    results = {
        prop.id: _result_of(problem, prop, engine, findings.get(prop.id)) for prop in problem.properties
    }
    if ENGINES[engine].diffie_hellman is not DiffieHellman.ONE_EQUATION or not problem.protocol.has_powers:
        return results
    from n32verify.engines.embedded import search_without_bound

    # A prover that crashed stays an error, whatever the model.
    answered = {id for id, finding in findings.items() if finding.answer is not Answer.ERROR}
    doubted = [
        p for p in problem.properties if p.id in answered and results[p.id].verdict is not Verdict.ATTACK
    ]
    searched = search_without_bound(replace(problem, properties=tuple(doubted))) if doubted else {}
    return results | {p.id: _confirmed(problem, p, results[p.id], searched[p.id]) for p in doubted}


def results_so_far(problem: Problem, engine: str, findings: Mapping[str, Finding]) -> dict[str, Result]:
    """As `results_from`, for only the properties that have a finding."""
    results = results_from(problem, engine, findings)
    return {prop: result for prop, result in results.items() if prop in findings}


def replayed(problem: Problem, prop: Property, trace: Trace) -> Attack | ReplayError:
    try:
        return replay(problem, prop, trace)
    except ReplayError as error:
        return error


def replays(problem: Problem, prop: Property, trace: Trace) -> bool:
    return isinstance(replayed(problem, prop, trace), Attack)


def _result_of(problem: Problem, prop: Property, engine: str, finding: Finding | None) -> Result:
    result = partial(Result, cell=Cell(problem.protocol.id, problem.scenario.id, prop.id), engine=engine)
    if finding is None:
        return result(verdict=Verdict.ERROR, detail=f"the engine gave no result for {prop.id}")
    if finding.answer is Answer.UNSUPPORTED:
        cause = f"it found no attack, but could miss one, since {finding.detail}"
        return result(verdict=Verdict.UNKNOWN, detail=cause, excused_by=DECIDED)
    if finding.answer is Answer.HOLDS_WITHIN_BOUND and finding.outline:
        from n32verify.checker.proof import ProofError, complete_proof

        # The checker has fewer rules than the search, so an outline that it rejects is no fault.
        with suppress(ProofError):
            return result(verdict=Verdict.PROVED, certificate=complete_proof(problem, prop, finding.outline))
    if finding.answer is not Answer.BROKEN:
        return result(verdict=VERDICTS[finding.answer], detail=finding.detail)
    if finding.witness is None:
        return result(verdict=Verdict.ERROR, detail="the engine reported an attack, but gave no trace")
    from n32verify.traces.construction import trace_from, unmasked_trace_from

    is_masked = problem.protocol.has_xor and not ENGINES[engine].has_xor
    try:
        trace = (unmasked_trace_from if is_masked else trace_from)(problem, prop, finding.witness)
        return result(verdict=Verdict.ATTACK, trace=trace)
    except ReplayError as error:
        if is_masked or problem.protocol.is_approximated:
            cause = (
                f"{_NO_XOR if is_masked else _NO_GAPS}, and the attack that it finds that way does not replay"
            )
            return result(verdict=Verdict.UNKNOWN, detail=cause, excused_by=DECIDED)
        return result(verdict=Verdict.ERROR, detail=f"the engine's attack does not replay: {error}")


def _confirmed(problem: Problem, prop: Property, result: Result, searched: Finding) -> Result:
    """What is left of the result of a prover with one equation, given the search's finding."""

    def abstention(cause: str, excused_by: tuple[Verdict, ...] = DECIDED) -> Result:
        detail = f"{_ONE_EQUATION}, and {cause}"
        return replace(result, verdict=Verdict.UNKNOWN, detail=detail, excused_by=excused_by)

    if searched.answer is Answer.UNSUPPORTED:
        return abstention(searched.detail)
    trace = _result_of(replace(problem, properties=(prop,)), prop, EMBEDDED, searched).trace
    if trace and replay(problem, prop, trace).needs_group_algebra:
        return abstention(f"the search finds a {trace.kind} that needs more", (Verdict.ATTACK,))
    if result.verdict not in (Verdict.PROVED, Verdict.VACUOUS):
        return result
    if trace:
        cause = f"it says {result.verdict}, and the search finds a {trace.kind} that replays"
        return replace(result, verdict=Verdict.ERROR, detail=cause)
    if result.verdict is Verdict.VACUOUS:
        return abstention("with that alone no run reaches the claim")
    if searched.answer is Answer.HOLDS:
        return replace(result, detail=f"{_ONE_EQUATION}; the search has ruled out attacks that need more")
    return abstention("the search did not rule out attacks that need more")
