"""Patterns: what a role does with a value that it receives, opens or looks up."""

from dataclasses import dataclass

from n32verify.protocol.terms import Term


@dataclass(frozen=True)
class Bind:
    """Accepts anything. Each `_` of a role is a variable of its own: `_1`, `_2`, ..."""

    variable: str


@dataclass(frozen=True)
class Equal:
    """Accepts the value of a term without destructors, over variables bound to its left or earlier."""

    term: Term


@dataclass(frozen=True)
class Shape:
    """Takes a tuple or a `message` apart."""

    symbol: str
    parts: tuple["Pattern", ...]


@dataclass(frozen=True)
class Alias:
    """`pattern as variable`."""

    pattern: "Pattern"
    variable: str


Pattern = Bind | Equal | Shape | Alias


def bound_by(pattern: Pattern) -> tuple[str, ...]:
    match pattern:
        case Bind(variable):
            return (variable,)
        case Equal():
            return ()
        case Shape(_, parts):
            return tuple(variable for part in parts for variable in bound_by(part))
        case Alias(inner, variable):
            return (*bound_by(inner), variable)


def compared_in(pattern: Pattern) -> tuple[Term, ...]:
    match pattern:
        case Bind():
            return ()
        case Equal(term):
            return (term,)
        case Shape(_, parts):
            return tuple(term for part in parts for term in compared_in(part))
        case Alias(inner, _):
            return compared_in(inner)


def shapes_in(pattern: Pattern) -> tuple[str, ...]:
    match pattern:
        case Shape(symbol, parts):
            return (symbol, *(inner for part in parts for inner in shapes_in(part)))
        case Alias(inner, _):
            return shapes_in(inner)
        case _:
            return ()
