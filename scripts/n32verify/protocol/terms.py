"""Terms, with substitution and matching. They are hash-consed, so equality is identity and a key schedule
stays a small graph.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, TypeGuard, cast
from weakref import WeakValueDictionary

TUPLE = "()"
POWER = "^"
# Only the attacker forms products and inverses of exponents. The empty product is the exponent one.
PRODUCT = "*"
INVERSE = "1/"
# A description writes it through the macro `xor`, so a function of its own may have that name.
XOR = "%xor"
EITHER = "%either"

ATTACKER = "attacker"


class Term:
    __slots__ = ("__weakref__",)
    __match_args__: tuple[str, ...] = ()

    @classmethod
    def _intern(cls, *fields: object) -> Self:
        key = (cls, *fields)
        term = _INTERNED.get(key)
        if term is None:
            term = object.__new__(cls)
            for name, value in zip(cls.__match_args__, fields, strict=True):
                object.__setattr__(term, name, value)
            term = _INTERNED.setdefault(key, term)
        return cast(Self, term)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("terms are immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, name) for name in self.__match_args__)

    def __repr__(self) -> str:
        return show(self)


_INTERNED: WeakValueDictionary[tuple[object, ...], Term] = WeakValueDictionary()


class Var(Term):
    """A variable of a role, macro or rule; in a recipe, a handle on something the attacker has."""

    __slots__ = __match_args__ = ("name",)
    name: str

    def __new__(cls, name: str) -> Self:
        return cls._intern(name)


class Text(Term):
    """A string literal, which everyone knows."""

    __slots__ = __match_args__ = ("value",)
    value: str

    def __new__(cls, value: str) -> Self:
        return cls._intern(value)


class Name(Term):
    """A fresh value in a run: what `new variable` made in the instance `owner`, or one of the ATTACKER's."""

    __slots__ = __match_args__ = ("owner", "variable")
    owner: str
    variable: str

    def __new__(cls, owner: str, variable: str) -> Self:
        return cls._intern(owner, variable)


class App(Term):
    """A symbol of the signature, TUPLE or POWER, applied to arguments."""

    __slots__ = __match_args__ = ("symbol", "args")
    symbol: str
    args: tuple[Term, ...]

    def __new__(cls, symbol: str, args: tuple[Term, ...] = ()) -> Self:
        return cls._intern(symbol, args)


GENERATOR = App("g")
TRUE = App("true")
NEUTRAL = App("%neutral")
ZERO = App("%zero")


def is_power(term: Term) -> TypeGuard[App]:
    return isinstance(term, App) and term.symbol == POWER


def is_xor(term: Term) -> TypeGuard[App]:
    return isinstance(term, App) and term.symbol == XOR


def is_either(term: Term) -> TypeGuard[App]:
    return isinstance(term, App) and term.symbol == EITHER


def subterms(*roots: Term) -> Iterator[Term]:
    """Each distinct subterm once, arguments before what they are arguments of."""
    seen: dict[Term, None] = {}

    def visit(terms: tuple[Term, ...]) -> None:
        for term in terms:
            if term not in seen:
                if isinstance(term, App):
                    visit(term.args)
                seen[term] = None

    visit(roots)
    return iter(seen)


def variables(*roots: Term) -> tuple[str, ...]:
    return tuple(term.name for term in subterms(*roots) if isinstance(term, Var))


def rewrite(root: Term, change: Callable[[Term], Term]) -> Term:
    """Applies `change` from the leaves up, once to each distinct subterm."""
    done: dict[Term, Term] = {}
    for term in subterms(root):
        if isinstance(term, App) and (args := tuple([done[a] for a in term.args])) != term.args:
            done[term] = change(App(term.symbol, args))
        else:
            done[term] = change(term)
    return done[root]


def substitute(root: Term, values: Mapping[str, Term]) -> Term:
    return rewrite(root, lambda term: values.get(term.name, term) if isinstance(term, Var) else term)


def match(pattern: Term, term: Term, values: dict[str, Term]) -> bool:
    """Syntactic matching, which extends `values`."""
    if isinstance(pattern, Var):
        return values.setdefault(pattern.name, term) is term
    if isinstance(pattern, App) and isinstance(term, App):
        return (
            pattern.symbol == term.symbol
            and len(pattern.args) == len(term.args)
            and all(match(p, t, values) for p, t in zip(pattern.args, term.args, strict=True))
        )
    return pattern is term


def unifier(equations: list[tuple[Term, Term]]) -> dict[str, Term] | None:
    """Syntactic, by Robinson's algorithm. It extends the list."""
    solution: dict[str, Term] = {}
    for sides in equations:
        left, right = sorted((substitute(side, solution) for side in sides), key=lambda t: type(t) is not Var)
        if left is right:
            continue
        if isinstance(left, Var) and left not in subterms(right):
            solution = {name: substitute(old, {left.name: right}) for name, old in solution.items()}
            solution[left.name] = right
        elif isinstance(left, App) and isinstance(right, App) and _head(left) == _head(right):
            equations += zip(left.args, right.args, strict=True)
        else:
            return None
    return solution


def _head(call: App) -> tuple[str, int]:
    return call.symbol, len(call.args)


def show(term: Term, names: Mapping[Term, str] | None = None) -> str:
    """The term as a description writes it. Proper subterms found in `names` go by those names."""

    def part(argument: Term) -> str:
        return names[argument] if names and argument in names else show(argument, names)

    def operand(argument: Term) -> str:
        bare = not isinstance(argument, App) or argument.symbol != POWER or (names and argument in names)
        return part(argument) if bare else f"({part(argument)})"

    if isinstance(term, Var):
        return term.name
    if isinstance(term, Text):
        return '"' + term.value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(term, Name):
        return f"{term.variable}@{term.owner}"
    assert isinstance(term, App)
    if term.symbol == POWER:
        base, exponent = term.args
        is_product = isinstance(exponent, App) and exponent.symbol == PRODUCT and exponent.args
        factors = exponent.args if is_product and isinstance(exponent, App) else (exponent,)
        return "^".join([operand(base), *sorted(map(operand, factors))])
    arguments = ", ".join(map(part, term.args))
    if term.symbol == TUPLE:
        return f"({arguments})"
    if term.symbol == EITHER:
        return f"either({arguments})"
    if term.symbol == PRODUCT:
        return f"%product({arguments})"
    if term.symbol == INVERSE:
        return f"%inverse({arguments})"
    if term.symbol.startswith("."):
        return operand(term.args[0]) + term.symbol
    return f"{term.symbol}({arguments})" if term.args else term.symbol
