"""Runs of one side in which a role gets as far as an output. The other side may well not get there."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from n32verify.engines.embedded.abstract_interpretation import infer_invariant
from n32verify.engines.embedded.run import PartialRun, witness_of
from n32verify.engines.embedded.scripts import Scripts
from n32verify.engines.embedded.solver import Limits, OutOfTime, Question, Solver
from n32verify.protocol import steps
from n32verify.protocol.model import Role
from n32verify.protocol.problem import Problem, Property, PropertyKind
from n32verify.protocol.sides import Side
from n32verify.traces.witness import Lead

_PROBE = Property(id="reached", kind=PropertyKind.AT_MOST_ONCE, label="reached'")
_STEPS = 300
"""For each output. Counted in steps, so that the attack does not depend on the machine."""


def leads(problem: Problem, side: Side, bound: int) -> Iterator[Lead]:
    own = problem.sides[side]
    roles = tuple(replace(role, steps=tuple(_probed(role))) for role in own.protocol.roles)
    with suppress(RecursionError):
        scripts = Scripts(Problem(replace(own.protocol, roles=roles), own.scenario, (_PROBE,)))
        solver = Solver(run := PartialRun(infer_invariant(scripts)))
        for claim in scripts.claims(_PROBE):
            with suppress(OutOfTime):
                if any(
                    solver.solve(Question((claim,), None), Limits(n, steps=_STEPS))
                    for n in range(1, bound + 1)
                ):
                    yield Lead(side, scripts.problem.protocol, witness_of(run))


def _probed(role: Role) -> Iterator[steps.Step]:
    """With a claim before the first output that follows each input."""
    has_input = False
    for number, step in enumerate(role.steps):
        if has_input and isinstance(step, steps.Send | steps.Put | steps.Start):
            has_input = False
            yield steps.End(name=f"end reached' {number}", label=_PROBE.label, args=())
        has_input |= steps.is_input(step)
        yield step
