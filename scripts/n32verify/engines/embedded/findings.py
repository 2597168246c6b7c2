"""Decides the properties of a problem, sharing out the time among them."""

import math
import time
from contextlib import suppress
from itertools import combinations_with_replacement

from n32verify.engines.embedded.estimate import estimate
from n32verify.engines.embedded.grounding import witness_of
from n32verify.engines.embedded.program import Program
from n32verify.engines.embedded.run import Run
from n32verify.engines.embedded.solver import Limits, OutOfTime, Question, Solver
from n32verify.engines.interface import Answer, Finding
from n32verify.protocol.problem import Problem
from n32verify.protocol.properties import AttackKind, Property
from n32verify.traces.witness import Witness

_SHARES = (0.1, 1.0)
"""Of a fair share of the time that is left, what each property gets in each pass."""
_SHRINKING_STEPS = 1000
"""Counted in steps, not seconds, so that the attack does not depend on the machine."""


def search(problem: Problem, bound: int, seconds: float | None = None) -> dict[str, Finding]:
    """A finding for each property, by id, over all runs with at most `bound` instances of each role."""
    end = math.inf if seconds is None else time.monotonic() + seconds
    findings: dict[str, Finding] = {}
    cause = f"the search ran out of time at bound {bound}"
    try:
        inquiry = _Inquiry(Program(problem), bound)
        for share in _SHARES:
            undecided = [prop for prop in problem.properties if prop.id not in findings]
            for index, prop in enumerate(undecided):
                now = time.monotonic()
                with suppress(OutOfTime):
                    findings[prop.id] = inquiry.decide(
                        prop, now + share * (end - now) / (len(undecided) - index)
                    )
    except RecursionError:
        cause = "the terms of a run are nested too deeply for the search"
    return {
        prop.id: findings.get(prop.id, Finding(Answer.UNKNOWN, detail=cause)) for prop in problem.properties
    }


class _Inquiry:
    def __init__(self, program: Program, bound: int) -> None:
        self._program = program
        self._bound = bound
        self._run = Run(estimate(program))
        self._solver = Solver(self._run)
        self._exhausted: dict[Question, float] = {}
        """Up to which bound a question has no solution."""

    def decide(self, prop: Property, deadline: float) -> Finding:
        claims = self._program.claims(prop)
        for attack in prop.attack_kinds:
            culprits = combinations_with_replacement(claims, 2 if attack is AttackKind.REPLAY else 1)
            questions = [Question(each, attack) for each in culprits]
            if per_role := self._least_bound(questions, deadline):
                return Finding(Answer.BROKEN, self._smallest_attack(questions, per_role))
        if self._least_bound([Question((claim,), None) for claim in claims], deadline):
            return Finding(Answer.HOLDS_WITHIN_BOUND)
        return Finding(Answer.UNKNOWN, detail=f"the claim lies beyond the bound of {self._bound} per role")

    def _least_bound(self, questions: list[Question], deadline: float) -> int | None:
        """At which one of the questions has a solution. Small bounds go first, as they cost little."""
        for per_role in range(1, self._bound + 1):
            for question in questions:
                if self._exhausted.get(question, 0) < per_role:
                    if self._solver.solve(question, Limits(per_role, deadline=deadline)):
                        return per_role
                    self._exhausted[question] = per_role if self._solver.hit_bound else math.inf
            if all(self._exhausted[question] == math.inf for question in questions):
                break
        return None

    def _smallest_attack(self, questions: list[Question], per_role: int) -> Witness:
        witness = witness_of(self._run)
        for question in questions:
            with suppress(OutOfTime):
                while self._solver.solve(
                    question, Limits(per_role, len(witness.sessions) - 1, steps=_SHRINKING_STEPS)
                ):
                    witness = witness_of(self._run)
        return witness
