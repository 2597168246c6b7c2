"""Writes ProVerif's syntax: distinct identifiers, terms, patterns, lines and comments. Everything is a
bitstring, as messages are untyped.
"""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from enum import Enum, auto
from itertools import chain, count

from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.signature import Destructor, Macro
from n32verify.protocol.steps import Alias, Bind, Equal, Form, New, Pattern, Shape
from n32verify.protocol.terms import (
    EITHER,
    GENERATOR,
    POWER,
    TUPLE,
    App,
    Term,
    Text,
    Var,
    substitute,
    subterms,
    variables,
)

_KEYWORDS = """
    among axiom channel choice clauses const def diff do elimtrue else equation equivalence event expand fail
    for forall foreach free fun get if implementation in insert lemma let letfun letproba new noninterf
    noselect not nounif or otherwise out param phase pred proba process proof public_vars putbegin query reduc
    restriction secret select set suchthat sync table then type weaksecret yield
"""
_BUILT_IN = "any_type attacker bitstring bool false is_nat mess nat sid subterm time true"
_RESERVED = frozenset((_KEYWORDS + _BUILT_IN).split())
_LONGEST_STRING_NAME = 40

INDENT = "  "
WIDTH = 110
_COMMENT_COLUMN = 68
_CONTINUATION = "    "


class _Sort(Enum):
    SYMBOL = auto()
    VARIABLE = auto()
    STORE = auto()
    ROLE = auto()
    STRING = auto()
    OURS = auto()
    """What the encoding adds: the channel, events, stamps."""


class Names:
    """ProVerif has one namespace. A name that is taken gets a prime, which no description can write."""

    def __init__(self, protocol: Protocol) -> None:
        self._identifiers: dict[tuple[_Sort, str], str] = {}
        self._taken = set(_RESERVED)
        self._renamed: dict[str, str] = {}
        self._makers = {step.variable: role.name for role, step in reversed(list(protocol.steps(New)))}
        written = tuple(subterms(*_terms(protocol)))
        self.has_powers = protocol.has_powers
        self.strings = tuple(term.value for term in written if isinstance(term, Text))
        self.symbol(GENERATOR.symbol)
        for symbol in protocol.signature:
            self.symbol(symbol.name)
        for name in chain(_variables(protocol), variables(*written)):
            self.variable(name)
        for store in protocol.stores:
            self.store(store.name)
        for role in protocol.roles:
            self.role(role.name)
        for value in self.strings:
            self.string(value)
        self.channel = self.ours("net")
        self.power = self.ours("exp")

    def within(self, role: Role) -> "Names":
        """A hint can speak of `new x` only if there is one, so the second role that makes an x has `x'`."""
        made = (step.variable for step in role.steps if isinstance(step, New))
        local = copy(self)
        local._renamed = {
            name: self._identifier(_Sort.VARIABLE, f"{role.name}.{name}", name)
            for name in made
            if self._makers[name] != role.name
        }
        return local

    def symbol(self, name: str) -> str:
        return self._identifier(_Sort.SYMBOL, name, name)

    def halves(self, function: str) -> tuple[str, str]:
        """The constructors of a function's results that are sent, and of the others."""
        return self.ours(f"sent_{function}"), self.ours(f"unsent_{function}")

    def test(self, form: Form) -> str:
        """The function that tells whether values have the form."""
        return self._identifier(_Sort.OURS, repr(form), "fits")

    def variable(self, name: str) -> str:
        return self._renamed.get(name) or self._identifier(_Sort.VARIABLE, name, name)

    def store(self, name: str) -> str:
        return self._identifier(_Sort.STORE, name, name)

    def role(self, name: str) -> str:
        return self._identifier(_Sort.ROLE, name, name)

    def string(self, value: str) -> str:
        words = "_".join(re.findall("[A-Za-z0-9]+", value))[:_LONGEST_STRING_NAME]
        return self._identifier(_Sort.STRING, value, "str_" + (words or ("text" if value else "empty")))

    def ours(self, name: str) -> str:
        return self._identifier(_Sort.OURS, name, name)

    def _identifier(self, kind: _Sort, name: str, wanted: str) -> str:
        if (kind, name) not in self._identifiers:
            stem = re.sub("[^A-Za-z0-9_]", "_", wanted)
            stem = stem if stem[:1].isalpha() else "any" + stem
            candidates = chain((stem, stem + "'"), (f"{stem}'{number}" for number in count(2)))
            chosen = next(candidate for candidate in candidates if candidate not in self._taken)
            self._taken.add(chosen)
            self._identifiers[kind, name] = chosen
        return self._identifiers[kind, name]


def _terms(protocol: Protocol) -> Iterator[Term]:
    for symbol in protocol.signature:
        if isinstance(symbol, Macro):
            yield symbol.body
        elif isinstance(symbol, Destructor):
            yield from (*symbol.arguments, symbol.result)
    yield from (term for role in protocol.roles for step in role.steps for term in step.terms)


def _variables(protocol: Protocol) -> Iterator[str]:
    for role in protocol.roles:
        yield from role.parameters
        for step in role.steps:
            if isinstance(step, New):
                yield step.variable
            yield from step.matched_variables
    yield from (name for macro in protocol.signature.macros for name in macro.parameters)


def call(head: str, arguments: Iterable[str]) -> str:
    listed = ", ".join(arguments)
    return f"{head}({listed})" if listed else head


def typed(identifiers: Iterable[str]) -> list[str]:
    return [f"{identifier}: bitstring" for identifier in identifiers]


def term_text(names: Names, term: Term) -> str:
    if isinstance(term, Var):
        return names.variable(term.name)
    if isinstance(term, Text):
        return names.string(term.value)
    assert isinstance(term, App)
    arguments = [term_text(names, argument) for argument in term.args]
    if term.symbol == TUPLE:
        return f"({', '.join(arguments)})"
    if term.symbol == EITHER:
        return f"diff[{', '.join(arguments)}]"
    return call(names.power if term.symbol == POWER else names.symbol(term.symbol), arguments)


class PatternWriter:
    """Writes the patterns of one step, and keeps for afterwards what ProVerif's patterns cannot say."""

    def __init__(self, names: Names, fresh: Callable[[str], str]) -> None:
        self._names, self._fresh = names, fresh
        self._bound: set[str] = set()
        self.comparisons: dict[str, Term] = {}
        """Parts that must equal a term over what the same step binds."""
        self.aliases: dict[str, Term] = {}
        """For each `as`, the whole rebuilt from its parts."""

    def text(self, pattern: Pattern, *, needs_type: bool = False) -> str:
        annotation = ": bitstring" if needs_type else ""
        match pattern:
            case Bind(variable):
                self._bound.add(variable)
                return self._names.variable(variable) + annotation
            case Equal():
                expected = self._whole(pattern)
                if self._bound.isdisjoint(variables(expected)):
                    return "=" + term_text(self._names, expected)
                part = self._fresh("part")
                self.comparisons[part] = expected
                return part + annotation
            case Shape(symbol, parts):
                written = ", ".join([self.text(part, needs_type=symbol == TUPLE) for part in parts])
                return f"({written})" if symbol == TUPLE else f"{self._names.symbol(symbol)}({written})"
            case Alias(inner, variable):
                written = self.text(inner, needs_type=needs_type)
                self.aliases[variable] = self._whole(inner)
                return written

    def _whole(self, pattern: Pattern) -> Term:
        match pattern:
            case Bind(variable):
                return Var(variable)
            case Equal(term):
                return substitute(term, self.aliases)
            case Shape(symbol, parts):
                return App(symbol, tuple(map(self._whole, parts)))
            case Alias(inner, _):
                return self._whole(inner)


def code(text: str, indent: str = "") -> str:
    """`text`, broken at the spaces in the fewest brackets. Comments, which no hash covers, play no part."""
    lines: list[str] = []
    prefix, start = indent, 0
    spaces = list(_spaces(text))
    while len(text) - start > (room := WIDTH - len(prefix)):
        later = [space for space in spaces if space[0] > start]
        if not later:
            break
        fitting = [space for space in later if room // 4 <= space[0] - start <= room] or later[:1]
        end, _ = min(reversed(fitting), key=lambda space: space[1])
        lines.append(prefix + text[start:end])
        prefix, start = indent + _CONTINUATION, end + 1
    return "\n".join([*lines, prefix + text[start:]])


def _spaces(text: str) -> Iterator[tuple[int, int]]:
    """The position and depth of each space at which a line may break."""
    depth = 0
    for position, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if character != " " or text[position - 1] == ":" or text[position:] == " in":
            continue
        if text.endswith((",", ";", "=", "==>", "&&"), 0, position):
            yield position, depth - text.endswith((";", "==>"), 0, position)


def prose(text: str, indent: str, first: str = "") -> str:
    """Anyone's text as the inside of a comment, which it can neither close nor nest."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    harmless = " ".join(printable.replace("(*", "( *").replace("*)", "* )").split())
    lines = textwrap.wrap(harmless, WIDTH - len(indent) - len(" *)"), break_on_hyphens=False)
    return (first or indent) + f"\n{indent}".join(lines)


def comment(text: str, indent: str = "") -> str:
    return prose(text, indent + "   ", first=indent + "(* ") + " *)"


def commented(text: str, remark: str, indent: str = "") -> str:
    """Code with a remark beside it where that fits, and otherwise above it."""
    lines = code(text, indent)
    if not remark.strip():
        return lines
    beside = f"{lines:<{_COMMENT_COLUMN - 2}}  {comment(remark)}"
    return beside if len(beside) <= WIDTH and "\n" not in beside else f"{comment(remark, indent)}\n{lines}"


def without_comments(model: str) -> str:
    kept, depth = [], 0
    for piece in re.split(r"(\(\*|\*\))", model):
        if piece == "(*":
            depth += 1
        elif piece == "*)" and depth:
            depth -= 1
        elif not depth:
            kept.append(piece)
    return "".join(line.rstrip() + "\n" for line in "".join(kept).split("\n") if line.strip())
