"""Turns a finding on indistinguishability into a result. An attack is a test that the checker accepts."""

import math
from collections.abc import Iterable, Iterator

from n32verify.checker.machine import ReplayError
from n32verify.checker.replay import replay
from n32verify.checker.trace import Trace
from n32verify.engines.interface import Answer, Finding
from n32verify.engines.registry import EMBEDDED
from n32verify.protocol.problem import Problem
from n32verify.protocol.sides import Side
from n32verify.runner.honest_runs import honest_runs
from n32verify.runner.results import SETTLING, Cell, Result, Verdict
from n32verify.traces.distinguishing import find_distinguisher
from n32verify.traces.repetition import witness_of_run
from n32verify.traces.witness import Lead

_TRIES = 1500
_TRIES_NEAR_A_TRACE = 200
_ANY_BOUND = 100


def searched(problem: Problem, bound: int, deadline: float = math.inf) -> dict[str, Result]:
    """The embedded search's results. It rules nothing out, so it never says `bounded`."""
    from n32verify.engines.embedded.leads import leads

    def all_leads() -> Iterator[Lead]:
        described = problem.protocol.described or problem.protocol
        for side, protocol in zip(Side, described.sides, strict=True):
            yield from (Lead(side, protocol, witness_of_run(run.execution)) for run in honest_runs(protocol))
        for side in () if problem.scenario.is_passive else Side:
            yield from leads(problem, side, bound)

    cause = "it found no test that tells the sides apart, but cannot rule one out"
    return _attacked(problem, EMBEDDED, all_leads(), cause, bound, _TRIES, deadline)


def from_prover(problem: Problem, engine: str, finding: Finding) -> dict[str, Result]:
    """All properties of such a problem ask the same."""
    if finding.answer is Answer.BROKEN:
        cause = f"{finding.detail}, but no test was found that tells the sides apart"
        return _attacked(
            problem, engine, finding.leads, cause, _ANY_BOUND, _TRIES_NEAR_A_TRACE * bool(finding.leads)
        )
    verdict = {Answer.HOLDS: Verdict.PROVED, Answer.ERROR: Verdict.ERROR}.get(finding.answer, Verdict.UNKNOWN)
    excused_by = SETTLING if finding.answer is Answer.UNSUPPORTED else ()
    return _for_all(problem, engine, verdict, finding.detail, excused_by)


def _attacked(
    problem: Problem,
    engine: str,
    leads: Iterable[Lead],
    cause: str,
    bound: int,
    tries: int,
    deadline: float = math.inf,
) -> dict[str, Result]:
    try:
        if trace := find_distinguisher(problem, leads, bound, tries, deadline):
            replay(problem, problem.properties[0], trace)
            return _for_all(problem, engine, Verdict.ATTACK, trace=trace)
    except ReplayError as error:
        cause = f"the checker cannot run the two sides: {error}"
    return _for_all(problem, engine, Verdict.UNKNOWN, cause, SETTLING)


def _for_all(
    problem: Problem,
    engine: str,
    verdict: Verdict,
    detail: str = "",
    excused_by: tuple[Verdict, ...] = (),
    trace: Trace | None = None,
) -> dict[str, Result]:
    cells = (Cell(problem.protocol.id, problem.scenario.id, prop.id) for prop in problem.properties)
    return {
        cell.property: Result(
            cell=cell, engine=engine, verdict=verdict, detail=detail, excused_by=excused_by, trace=trace
        )
        for cell in cells
    }
