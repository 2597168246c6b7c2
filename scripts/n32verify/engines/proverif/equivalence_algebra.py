"""How much of Diffie-Hellman a proof of equivalence needs. docs/privacy.md has the argument.

If exponents are secret names and the attacker gets no power but shares, all that it can add to
(g^x)^y = (g^y)^x is to raise both shares to one exponent. That needs a second equation, unless every key also
covers the shares.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations_with_replacement, product

from n32verify.engines.proverif.shortcuts import exposure
from n32verify.protocol import steps
from n32verify.protocol.flow import Flow
from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.problem import Problem
from n32verify.protocol.terms import (
    GENERATOR,
    App,
    Name,
    Term,
    Var,
    is_power,
    rewrite,
    show,
    subterms,
    unifier,
)
from n32verify.protocol.unfolding import unfold

_Node = tuple[str, Term]
"""A role, and one of its unfolded terms."""


def uncovered_algebra(problem: Problem) -> str:
    """Why even both equations may be too few. Empty if they are enough."""
    return next((gap for side in problem.sides.values() for gap in _gaps(side)), "")


def _gaps(side: Problem) -> Iterator[str]:
    protocol, exposed, flow = side.protocol, exposure(side), Flow(side.protocol)
    for role, step in protocol.all_steps():
        is_run = not isinstance(step, steps.Begin | steps.Claim)
        for power in filter(
            is_power, subterms(*map(protocol.signature.expand, step.terms if is_run else ()))
        ):
            base, exponent = power.args
            for origin in flow.origins(role.name, exponent):
                if not (origin and isinstance(origin[1], Var)) or Name(origin[0], origin[1].name) in exposed:
                    yield f"the attacker may know or choose the exponent of `{show(power)}`"
            if base is not GENERATOR and power in exposed:
                yield f"the attacker may get `{show(power)}`, which is no share"
            if any(origin and _is_shared(origin[1]) for origin in flow.origins(role.name, base)):
                yield f"`{show(power)}` may be a power of a shared secret"


def _is_shared(term: Term) -> bool:
    return is_power(term) and term.args[0] is not GENERATOR


def tampering_matters(problem: Problem) -> bool:
    """Whether two values can be equal only because both shares were raised to one exponent."""
    if problem.scenario.is_passive:
        return False
    return any(_Contexts(side.protocol).can_meet() for side in problem.sides.values())


class _Contexts:
    """The terms around each shared secret, up to those that are sent, stored or compared."""

    def __init__(self, protocol: Protocol) -> None:
        signature = protocol.signature
        forms = [part for _, step in protocol.steps(steps.Unmatched) for part in step.form.parts]
        forms += (each for rule in signature.destructors for each in rule.arguments)
        opened = {each.symbol for each in subterms(*forms) if isinstance(each, App)}
        self._parents: dict[_Node, list[tuple[App, int]]] = defaultdict(list)
        self._escaping: set[_Node] = set()
        self._secrets: list[tuple[str, App]] = []
        for role in protocol.roles:
            roots = list(_roots(role, protocol))
            self._escaping.update((role.name, each) for each in roots)
            for term in (each for each in reversed([*subterms(*roots)]) if isinstance(each, App)):
                self._secrets += [(role.name, term)] * _is_shared(term)
                is_open = signature.is_transparent(term.symbol) or term.symbol in opened or is_power(term)
                for position, argument in enumerate(term.args):
                    self._parents[role.name, argument].append((term, position))
                    if is_open and (role.name, term) in self._escaping:
                        self._escaping.add((role.name, argument))

    def can_meet(self) -> bool:
        return any(self._meet(*pair) for pair in combinations_with_replacement(self._secrets, 2))

    def _meet(self, first: tuple[str, App], second: tuple[str, App]) -> bool:
        """Walks outward from both at once, until their contexts cannot be equal, or one of them escapes."""
        (base1, own1), (base2, own2) = (
            [_of(n, each) for each in p.args] for n, (_, p) in enumerate((first, second))
        )
        tampered = [
            (own1, App("%x")),
            (own2, App("%y")),
            (base1, App("%raised y")),
            (base2, App("%raised x")),
        ]

        @cache
        def meet(one: Term, other: Term) -> bool:
            if unifier([*tampered, (_of(0, one), _of(1, other))]) is None:
                return False
            if not self._escaping.isdisjoint([(first[0], one), (second[0], other)]):
                return True
            parents = product(self._parents[first[0], one], self._parents[second[0], other])
            return any(meet(p, q) for (p, i), (q, j) in parents if (p.symbol, i) == (q.symbol, j))

        return meet(first[1], second[1])


def _roots(role: Role, protocol: Protocol) -> Iterator[Term]:
    for each in unfold(role, protocol.signature):
        if not isinstance(each.step, steps.Begin | steps.Claim):
            yield from () if isinstance(each.step, steps.Let) else each.terms
            yield from (side for pair in each.equations for side in pair)


def _of(instance: int, term: Term) -> Term:
    """With variables of its own. A shared secret becomes one too, since unlike ones can be equal."""

    def renamed(each: Term) -> Term:
        return Var(f"{each}/{instance}") if isinstance(each, Var) or _is_shared(each) else each

    return rewrite(term, renamed)
