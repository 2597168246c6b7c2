"""The symbols that terms are built from: functions, destructors and macros. Expands macros, and folds them
back.
"""

from collections.abc import Iterable, Iterator
from dataclasses import field
from functools import cached_property

from n32verify.protocol.frozen import frozen
from n32verify.protocol.location import Location
from n32verify.protocol.terms import TUPLE, App, Term, Var, match, rewrite, substitute, subterms


@frozen(kw_only=True)
class Symbol:
    name: str
    source: str = ""
    location: Location | None = field(default=None, compare=False)

    @property
    def arity(self) -> int:
        raise NotImplementedError


@frozen(kw_only=True)
class Function(Symbol):
    """A constructor that anyone can apply; with no parameters, a public constant."""

    parameters: tuple[str, ...] = ()
    transparent: bool = False
    """A `message`: anyone can take it apart, as with a tuple."""

    @property
    def arity(self) -> int:
        return len(self.parameters)


@frozen(kw_only=True)
class Destructor(Symbol):
    """One rewrite rule over constructors, without powers. Where it does not match, it fails.

    The result is a constant, or a direct argument of `sealed`, which holds every variable of the rule.
    """

    arguments: tuple[Term, ...]
    result: Term
    weakness: bool = False
    """Only the attacker has it, and only in a scenario that names it."""

    @property
    def arity(self) -> int:
        return len(self.arguments)

    @cached_property
    def sealed(self) -> App | None:
        """The argument that gives up the result; None when the result is a constant."""
        if not isinstance(self.result, Var):
            return None
        return next((a for a in self.arguments if isinstance(a, App) and self.result in a.args), None)

    @property
    def keys(self) -> tuple[Term, ...]:
        """The other arguments, which whoever opens `sealed` must know."""
        return tuple(argument for argument in self.arguments if argument is not self.sealed)


@frozen(kw_only=True)
class Macro(Symbol):
    parameters: tuple[str, ...]
    body: Term

    @property
    def arity(self) -> int:
        return len(self.parameters)


@frozen
class Signature:
    symbols: tuple[Symbol, ...]
    """Each stands after those that it uses. `g` and `true` are among them where they are used."""
    idioms: tuple[App, ...] = field(default=(), compare=False)
    """The roles' macro calls with a constant argument: how to write a value that two macros fit."""

    @cached_property
    def _by_name(self) -> dict[str, Symbol]:
        return {symbol.name: symbol for symbol in self.symbols}

    def get(self, name: str) -> Symbol | None:
        return self._by_name.get(name)

    def __iter__(self) -> Iterator[Symbol]:
        return iter(self.symbols)

    @property
    def functions(self) -> tuple[Function, ...]:
        return tuple(symbol for symbol in self if isinstance(symbol, Function))

    @property
    def destructors(self) -> tuple[Destructor, ...]:
        """With the weaknesses; `Problem.destructors` has those that the attacker can use."""
        return tuple(symbol for symbol in self if isinstance(symbol, Destructor))

    @property
    def macros(self) -> tuple[Macro, ...]:
        return tuple(symbol for symbol in self if isinstance(symbol, Macro))

    def is_transparent(self, name: str) -> bool:
        symbol = self.get(name)
        return name == TUPLE or (isinstance(symbol, Function) and symbol.transparent)

    @cached_property
    def _expansions(self) -> dict[Term, Term]:
        return {}

    def expand(self, term: Term) -> Term:
        """The term without macros."""

        def expand_call(call: Term) -> Term:
            if not isinstance(call, App) or not isinstance(macro := self.get(call.symbol), Macro):
                return call
            return substitute(self.expand(macro.body), dict(zip(macro.parameters, call.args, strict=True)))

        if term not in self._expansions:
            self._expansions[term] = rewrite(term, expand_call)
        return self._expansions[term]

    def used_by(self, terms: Iterable[Term], *, with_tests: bool = False) -> "Signature":
        """The symbols in `terms`, all that these use, and every destructor that could open one of them.

        With tests, also those that only mention one: whether they fail can tell two sides apart.
        """
        used: set[str] = set()
        pending = list(terms)
        calls = [
            t for t in subterms(*pending) if isinstance(t, App) and isinstance(self.get(t.symbol), Macro)
        ]
        idioms = tuple(call for call in calls if any(isinstance(a, App) and not a.args for a in call.args))
        while pending:
            found = {term.symbol for term in subterms(*pending) if isinstance(term, App)} - used
            found |= {d.name for d in self.destructors if d.sealed and d.sealed.symbol in found} - used
            for rule in self.destructors if with_tests else ():
                mentioned = {term.symbol for term in subterms(*rule.arguments) if isinstance(term, App)}
                found |= {rule.name} - used if mentioned & found else set()
            used |= found
            pending = [term for name in found for term in _definition(self.get(name))]
        return Signature(tuple(symbol for symbol in self if symbol.name in used), idioms)


def _definition(symbol: Symbol | None) -> tuple[Term, ...]:
    if isinstance(symbol, Macro):
        return (symbol.body,)
    if isinstance(symbol, Destructor):
        return (*symbol.arguments, symbol.result)
    return ()


def fold(signature: Signature, term: Term) -> Term:
    return MacroFolder(signature).fold(term)


class MacroFolder:
    """Puts macros back into expanded terms, so that people can read them. It remembers what it has folded."""

    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        self._folded: dict[Term, Term] = {}
        self._macros: dict[str, list[tuple[Macro, Term]]] = {}
        bodies = [(macro, signature.expand(macro.body)) for macro in signature.macros]
        self._idioms = [(call.symbol, signature.expand(call)) for call in signature.idioms]
        for macro, body in sorted(bodies, key=lambda pair: -_specificity(pair[1])):
            if isinstance(body, App):
                self._macros.setdefault(body.symbol, []).append((macro, body))

    def fold(self, term: Term) -> Term:
        if not isinstance(term, App):
            return term
        if term not in self._folded:
            idiom = next((macro for macro, form in self._idioms if match(form, term, {})), None)
            symbol, args = self._call(term, only=idiom)
            self._folded[term] = App(symbol, tuple(map(self.fold, args)))
        return self._folded[term]

    def refold(self, folded: App, macro: str) -> App:
        """As a call of this macro, where more than one fits."""
        term = self._signature.expand(folded)
        if not isinstance(term, App):
            return folded
        symbol, args = self._call(term, only=macro)
        return App(symbol, tuple(map(self.fold, args))) if symbol == macro else folded

    def _call(self, term: App, only: str | None = None) -> tuple[str, tuple[Term, ...]]:
        for macro, body in self._macros.get(term.symbol, ()):
            values: dict[str, Term] = {}
            if only in (None, macro.name) and match(body, term, values):
                return macro.name, tuple(values[parameter] for parameter in macro.parameters)
        return term.symbol, term.args


def _specificity(body: Term) -> int:
    return sum(not isinstance(term, Var) for term in subterms(body))
