"""Evaluates terms, patterns and recipes to ground values."""

import re
from collections.abc import Callable, Mapping

from n32verify.protocol.signature import Destructor, Macro, Signature
from n32verify.protocol.steps import Alias, Bind, Equal, Pattern, Shape
from n32verify.protocol.terms import (
    ATTACKER,
    TRUE,
    TUPLE,
    App,
    Name,
    Term,
    Text,
    Var,
    match,
    substitute,
    subterms,
)
from n32verify.protocol.theories import is_built_in, normal_form, refusal

ATTACKER_NAME = re.compile(r"a[0-9]+")


class Stop(Exception):
    """A term, pattern or check failed. `sides` are two values that should have been equal."""

    def __init__(self, reason: str, sides: tuple[Term, Term] | None = None) -> None:
        super().__init__(reason)
        self.sides = sides


class Evaluator:
    def __init__(
        self, signature: Signature, construct: Callable[[str, tuple[Term, ...]], Term] = normal_form
    ) -> None:
        self.signature = signature
        self._construct = construct
        self._calls: dict[tuple[str, tuple[Term, ...], bool], Term] = {}

    def term(self, term: Term, values: Mapping[str, Term], honest: bool = True) -> Term:
        if isinstance(term, Var):
            return values[term.name]
        if not isinstance(term, App):
            return term
        return self._apply(term.symbol, tuple([self.term(a, values, honest) for a in term.args]), honest)

    def pattern(self, pattern: Pattern, value: Term, values: dict[str, Term]) -> None:
        """Extends `values`."""
        match pattern:
            case Bind(variable):
                values[variable] = value
            case Alias(inner, variable):
                self.pattern(inner, value, values)
                values[variable] = value
            case Equal(term):
                if (wanted := self.term(term, values)) is not value:
                    raise Stop("the value does not match the pattern", (wanted, value))
            case Shape(symbol, parts):
                if not isinstance(value, App) or (value.symbol, len(value.args)) != (symbol, len(parts)):
                    wanted = App(symbol, (Var("_"),) * len(parts))
                    raise Stop("the value does not have the pattern's form", (wanted, value))
                for part, argument in zip(parts, value.args, strict=True):
                    self.pattern(part, argument, values)

    def recipe(self, recipe: Term, knowledge: Mapping[str, Term], weaknesses: tuple[str, ...]) -> Term:
        """What the attacker builds, from its handles alone."""
        built: dict[Term, Term] = {}
        for term in subterms(recipe):
            if isinstance(term, App):
                built[term] = self._attacker_applies(
                    term.symbol, tuple(built[a] for a in term.args), weaknesses
                )
            elif isinstance(term, Text):
                built[term] = term
            elif isinstance(term, Var) and ATTACKER_NAME.fullmatch(term.name):
                built[term] = Name(ATTACKER, term.name)
            elif isinstance(term, Var) and term.name in knowledge:
                built[term] = knowledge[term.name]
            else:
                raise Stop(f"the attacker does not have `{term}`")
        return built[recipe]

    def _attacker_applies(self, name: str, args: tuple[Term, ...], weaknesses: tuple[str, ...]) -> Term:
        if re.fullmatch(r"\.[1-9][0-9]*", name) and len(args) == 1:
            whole, position = args[0], int(name[1:])
            if (
                isinstance(whole, App)
                and self.signature.is_transparent(whole.symbol)
                and position <= len(whole.args)
            ):
                return whole.args[position - 1]
            raise Stop(f"the attacker takes part {position} of a value that has no such part")
        symbol = self.signature.get(name)
        if isinstance(symbol, Destructor) and symbol.weakness and name not in weaknesses:
            raise Stop(f"this scenario does not give the attacker `{name}`")
        is_given = name == TUPLE or (name, args) == (TRUE.symbol, ()) or is_built_in(name, len(args))
        if not (symbol.arity == len(args) if symbol else is_given):
            raise Stop(f"the description has no `{name}` with {len(args)} arguments")
        return self._apply(name, args, honest=False)

    def _apply(self, name: str, args: tuple[Term, ...], honest: bool) -> Term:
        symbol = self.signature.get(name)
        if isinstance(symbol, Macro):
            if (call := (name, args, honest)) not in self._calls:
                self._calls[call] = self.term(
                    symbol.body, dict(zip(symbol.parameters, args, strict=True)), honest
                )
            return self._calls[call]
        if isinstance(symbol, Destructor):
            return _destruct(symbol, args)
        if honest and (reason := refusal(name, args)):
            raise Stop(reason)
        return self._construct(name, args)


def _destruct(rule: Destructor, args: tuple[Term, ...]) -> Term:
    values: dict[str, Term] = {}
    # The ciphertext or signature goes first, so that a failure shows the key that it wanted.
    pairs = sorted(zip(rule.arguments, args, strict=True), key=lambda pair: -_width(pair[0]))
    for wanted, given in pairs:
        if not match(wanted, given, values):
            raise Stop(f"`{rule.name}` fails", (substitute(wanted, values), given))
    return values[rule.result.name] if isinstance(rule.result, Var) else rule.result


def _width(term: Term) -> int:
    return len(term.args) if isinstance(term, App) else 0
