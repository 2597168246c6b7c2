"""Finds the results that cannot all be right."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from n32verify.checker.replay import Attack, replay
from n32verify.engines.declaration import DiffieHellman
from n32verify.engines.registry import EMBEDDED, ENGINES
from n32verify.protocol.problem import AttackKind, Problem
from n32verify.runner.results import Cell, Result, Verdict


@dataclass(frozen=True)
class Contradiction:
    cell: Cell
    suspect: str
    """The engine that is wrong, as a replayed attack is not."""
    message: str


def by_cell(results: Iterable[Result]) -> dict[Cell, list[Result]]:
    cells: dict[Cell, list[Result]] = defaultdict(list)
    for result in results:
        cells[result.cell].append(result)
    return cells


def attack_of(problem: Problem, result: Result) -> Attack | None:
    prop = next(prop for prop in problem.properties if prop.id == result.cell.property)
    return replay(problem, prop, result.trace) if result.trace else None


def compare(problems: Iterable[Problem], results: Iterable[Result]) -> list[Contradiction]:
    """Every honest run must complete, so that each claim is known to be reachable."""
    by_id = {problem.protocol.id: problem for problem in problems}
    return [fault for cell, each in by_cell(results).items() for fault in _faults(by_id[cell.model], each)]


def _faults(problem: Problem, results: list[Result]) -> Iterator[Contradiction]:
    for result in results:
        if result.verdict in (Verdict.ERROR, Verdict.VACUOUS) or "beyond the bound" in result.detail:
            yield Contradiction(
                result.cell, result.engine, f"{result.engine} says {result.verdict}: {result.detail}"
            )
        elif attack := attack_of(problem, result):
            for other in results:
                if _should_see(other, attack) and (claim := _contradiction(other, attack)):
                    message = f"{result.engine} found a {attack.kind}, but {other.engine} {claim}"
                    yield Contradiction(result.cell, other.engine, message)


def _should_see(result: Result, attack: Attack) -> bool:
    if attack.distinction:
        return True
    # An engine that cannot cover the algebra may report the attack that it does see, but never a proof.
    if attack.needs_group_algebra and result.trace and result.engine != EMBEDDED:
        return ENGINES[result.engine].diffie_hellman is DiffieHellman.WHOLE
    instances = Counter(instance.role.name for instance in attack.execution.instances.values())
    is_unbounded = result.engine != EMBEDDED or result.verdict is Verdict.PROVED
    return is_unbounded or max(instances.values()) <= (result.bound or 0)


def _contradiction(result: Result, attack: Attack) -> str:
    if result.verdict in (Verdict.PROVED, Verdict.BOUNDED):
        return f"says {result.verdict}"
    if result.trace and result.trace.kind is AttackKind.REPLAY and attack.kind is AttackKind.FORGERY:
        return "found only a replay"
    return ""
