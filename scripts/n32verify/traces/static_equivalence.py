"""The tests that hold of what the attacker has: each value that it can get at, and each other way to it.

They are the usual basis for deciding static equivalence (Abadi and Cortier, "Deciding knowledge in security
protocols under equational theories", 2006). With exponents and xor they are not all that matter.
"""

from collections.abc import Iterator, Mapping, Sequence

from n32verify.checker.trace import Action, Move
from n32verify.protocol.problem import Problem
from n32verify.protocol.terms import (
    ATTACKER,
    POWER,
    TUPLE,
    XOR,
    App,
    Name,
    Term,
    match,
    substitute,
    variables,
)
from n32verify.traces.diffie_hellman import PowerRecipes
from n32verify.traces.recipes import Deduction
from n32verify.traces.xor import SumRecipes


class Saturation(Deduction):
    """A deduction that opens all that it can, and keeps every recipe that it meets."""

    def __init__(self, problem: Problem, frame: Mapping[str, Term]) -> None:
        super().__init__(problem)
        self._checks = [rule for rule in problem.destructors if not rule.sealed]
        self._met: list[tuple[Term, Term]] = []
        self.learn(frame)
        while self._open_one():
            pass

    @property
    def known(self) -> Mapping[Term, Term]:
        """The first recipe of each value that it has been given or has cut out."""
        return self._known

    def is_whole(self, value: Term) -> bool:
        """Whether it is a tuple or a message, whose parts are known too."""
        return isinstance(value, App) and bool(value.args) and self._signature.is_transparent(value.symbol)

    def tests(self) -> Iterator[Move]:
        for value, recipe in self._met:
            yield Move(ATTACKER, Action.EVALUATES, recipe=recipe)
            for other in (
                self._other_recipes(value) if recipe is self._known.get(value) else [self._build(value)]
            ):
                if other and other is not recipe:
                    yield Move(ATTACKER, Action.COMPARES, recipe=App(TUPLE, (recipe, other)))
        for rule in self._checks:
            for form, value in ((form, value) for form in rule.arguments for value in self._known):
                values: dict[str, Term] = {}
                if match(form, value, values) and values.keys() >= set(variables(*rule.arguments)):
                    call = self._call(rule.name, [substitute(each, values) for each in rule.arguments])
                    yield from [Move(ATTACKER, Action.EVALUATES, recipe=call)] if call else []

    def _add(self, value: Term, recipe: Term) -> None:
        self._met.append((value, recipe))
        super()._add(value, recipe)

    def _other_recipes(self, value: Term) -> Iterator[Term | None]:
        if isinstance(value, Name):
            return
        if not isinstance(value, App) or value.symbol not in (POWER, XOR):
            yield self._call(value.symbol, value.args) if isinstance(value, App) else value
            return
        algebra = (PowerRecipes if value.symbol == POWER else SumRecipes)(self._build)
        for other in self._known:
            if other is not value and isinstance(other, App) and other.symbol == value.symbol:
                algebra.learn(other)
        yield algebra.compose(value)

    def _call(self, symbol: str, values: Sequence[Term]) -> Term | None:
        recipes = tuple(filter(None, map(self._build, values)))
        return App(symbol, recipes) if len(recipes) == len(values) else None
