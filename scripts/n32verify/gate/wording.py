"""What a description's cell asks. Its ids stay the same when a lemma file weakens it."""

from n32verify.protocol.problem import Problem
from n32verify.protocol.properties import Property
from n32verify.protocol.steps import New, Put, Step


def wording(problem: Problem, prop: Property) -> str:
    """Without titles, and without the scenario's leaks that take nothing from this model."""
    weaknesses = (f"weakness {name}" for name in problem.scenario.weaknesses)
    return "; ".join((f"{prop.kind} of {prop.label}", *sorted({*_leaks(problem), *weaknesses})))


def _leaks(problem: Problem) -> set[str]:
    protocol = problem.protocol
    secrets = [
        (role.name, step.classes if isinstance(step, New) else protocol.store(step.store).classes)
        for role, step in protocol.steps(Step)
        if isinstance(step, New | Put)
    ]
    return {
        f"{leak.secret_class}{f'@{leak.role}' if leak.role else ''} leaks {leak.timing}"
        for leak in problem.scenario.leaks
        if any(leak.secret_class in classes and leak.role in (None, role) for role, classes in secrets)
    }
