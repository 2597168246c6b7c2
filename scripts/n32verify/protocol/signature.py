"""The symbols that terms are built from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from n32verify.protocol.location import Location
from n32verify.protocol.terms import TUPLE, App, Term, Var, rewrite, substitute, subterms


@dataclass(frozen=True, kw_only=True)
class Symbol:
    name: str
    source: str = ""
    location: Location | None = field(default=None, compare=False)

    @property
    def arity(self) -> int:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Function(Symbol):
    """A constructor that anyone can apply; with no parameters, a public constant."""

    parameters: tuple[str, ...] = ()
    transparent: bool = False
    """A `message`: anyone can take it apart, as with a tuple."""

    @property
    def arity(self) -> int:
        return len(self.parameters)


@dataclass(frozen=True, kw_only=True)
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


@dataclass(frozen=True, kw_only=True)
class Macro(Symbol):
    parameters: tuple[str, ...]
    body: Term

    @property
    def arity(self) -> int:
        return len(self.parameters)


@dataclass(frozen=True)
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
    def _expanded_bodies(self) -> dict[str, Term]:
        return {}

    def expand(self, term: Term) -> Term:
        """The term without macros."""

        def expand_call(call: Term) -> Term:
            if not isinstance(call, App) or not isinstance(macro := self.get(call.symbol), Macro):
                return call
            if macro.name not in self._expanded_bodies:
                self._expanded_bodies[macro.name] = self.expand(macro.body)
            body = self._expanded_bodies[macro.name]
            return substitute(body, dict(zip(macro.parameters, call.args, strict=True)))

        return rewrite(term, expand_call)

    def used_by(self, terms: Iterable[Term]) -> "Signature":
        """The symbols in `terms`, all that these use, and every destructor that could open one of them."""
        used: set[str] = set()
        pending = list(terms)
        calls = [
            t for t in subterms(*pending) if isinstance(t, App) and isinstance(self.get(t.symbol), Macro)
        ]
        idioms = tuple(call for call in calls if any(isinstance(a, App) and not a.args for a in call.args))
        while pending:
            found = {term.symbol for term in subterms(*pending) if isinstance(term, App)} - used
            found |= {d.name for d in self.destructors if d.sealed and d.sealed.symbol in found} - used
            used |= found
            pending = [term for name in found for term in _definition(self.get(name))]
        return Signature(tuple(symbol for symbol in self if symbol.name in used), idioms)


def _definition(symbol: Symbol | None) -> tuple[Term, ...]:
    if isinstance(symbol, Macro):
        return (symbol.body,)
    if isinstance(symbol, Destructor):
        return (*symbol.arguments, symbol.result)
    return ()
