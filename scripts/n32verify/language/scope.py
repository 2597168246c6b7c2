"""Resolves the names in terms and patterns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from n32verify.errors import InputError, suggestion
from n32verify.language import limits
from n32verify.language.extent import Extent
from n32verify.language.syntax import Node
from n32verify.protocol.patterns import Alias, Bind, Equal, Pattern, Shape
from n32verify.protocol.signature import Destructor, Function, Macro, Symbol
from n32verify.protocol.terms import POWER, TUPLE, App, Term, Text, Var


@dataclass(frozen=True)
class Declared:
    symbol: Symbol
    parameters: tuple[str, ...]
    can_fail: bool = False
    """It is a destructor, or a macro that uses one."""
    body_extent: Extent | None = None
    macro_level: int = 0


@dataclass
class Scope:
    symbols: dict[str, Declared]
    explain_unknown: Callable[[Node], InputError | None] = lambda _: None
    variables: dict[str, Extent] = field(default_factory=dict)
    _wildcards: "count[int]" = field(default_factory=lambda: count(1))

    def is_constant(self, name: str) -> bool:
        return name in self.symbols and not self.symbols[name].parameters

    def bind(self, name: Node, extent: Extent | None = None) -> str:
        if name.value in self.variables:
            hint = "a variable is bound once: choose another name, or compare with `check label: a == b`"
            raise name.error(f"`{name.value}` is already bound", hint)
        if self.is_constant(name.value):
            raise name.error(f"`{name.value}` is a constant", "choose another name for the variable")
        if name.value.startswith("_"):
            raise name.error("a name cannot start with `_`", "a lone `_` in a pattern accepts anything")
        self.variables[name.value] = extent or Extent.leaf()
        return name.value

    def term(self, node: Node, *, may_fail: bool = False) -> Term:
        return self.measured_term(node, may_fail=may_fail)[0]

    def measured_term(self, node: Node, *, may_fail: bool = False) -> tuple[Term, Extent]:
        if node.kind == "string":
            return Text(node[0].value), Extent.leaf()
        if node.kind == "alias":
            raise node[1].error("`as` belongs in a pattern", "bind the value first: `name = term`")
        if node.kind == "name" and node[0].value in self.variables:
            return Var(node[0].value), self.variables[node[0].value]
        declared = self._callee(node, may_fail) if node.kind in ("name", "call") else None
        parts = [self.measured_term(part, may_fail=may_fail) for part in list(node)[bool(declared) :]]
        extents = [extent for _, extent in parts]
        if declared and declared.body_extent:
            extent = declared.body_extent.called_with(dict(zip(declared.parameters, extents, strict=True)))
        else:
            extent = Extent.applied(extents)
        if extent.size > limits.EXPANDED_SIZE or extent.depth > limits.EXPANDED_DEPTH:
            raise node.error(
                f"written out, this term has {extent.size:,} symbols and is {extent.depth} deep",
                f"the limits are {limits.EXPANDED_SIZE:,} and {limits.EXPANDED_DEPTH}",
            )
        symbol = declared.symbol.name if declared else TUPLE if node.kind == "tuple" else POWER
        return App(symbol, tuple(term for term, _ in parts)), extent

    def pattern(self, node: Node) -> Pattern:
        if node.kind == "alias":
            return Alias(self.pattern(node[0]), self.bind(node[1]))
        if node.kind == "name" and node[0].value == "_":
            return self.wildcard()
        if node.kind == "name" and self._is_new(node):
            return Bind(self.bind(node[0]))
        if node.kind == "tuple":
            return Shape(TUPLE, tuple(map(self.pattern, node)))
        if node.kind == "call":
            symbol = self._callee(node, may_fail=False).symbol
            if isinstance(symbol, Function) and symbol.transparent and symbol.parameters:
                return Shape(symbol.name, tuple(map(self.pattern, list(node)[1:])))
        if hidden := self._first_new_name(node):
            container = f"`{node[0].value}`" if node.kind == "call" else "a power"
            otherwise = "only tuples and messages come apart: bind the whole, then open it with a destructor"
            raise hidden.error(
                f"`{hidden.value}` is not known here, and a pattern cannot take it out of {container}",
                suggestion(hidden.value, self.variables, otherwise),
            )
        return Equal(self.term(node))

    def wildcard(self) -> Bind:
        return Bind(f"_{next(self._wildcards)}")

    def _is_new(self, name: Node) -> bool:
        return name[0].value not in self.variables and not self.is_constant(name[0].value)

    def _first_new_name(self, node: Node) -> Node | None:
        if node.kind == "name":
            return node[0] if self._is_new(node) else None
        return next(filter(None, map(self._first_new_name, node)), None)

    def _callee(self, node: Node, may_fail: bool) -> Declared:
        name, given = node[0], len(node.parts) - 1
        declared = self.symbols.get(name.value)
        if node.kind == "name" and not self.is_constant(name.value):
            known = [*self.variables, *filter(self.is_constant, self.symbols)]
            if error := self.explain_unknown(name):
                raise error
            if declared is None:
                otherwise = "make it with `new`, receive it, or declare it with `constant`"
                raise name.error(f"unknown name `{name.value}`", suggestion(name.value, known, otherwise))
        if declared is None:
            hint = suggestion(name.value, self.symbols, "declare it above, or `use` the library that has it")
            raise name.error(f"unknown function `{name.value}`", hint)
        if given != len(declared.parameters):
            raise wrong_arity(name, declared.parameters, given)
        if isinstance(declared.symbol, Destructor) and declared.symbol.weakness:
            raise name.error(
                f"only the attacker can use the weakness `{name.value}`", "declare a `destructor`"
            )
        if declared.can_fail and not may_fail:
            what = "uses a destructor" if isinstance(declared.symbol, Macro) else "is a destructor"
            hint = f"only a binding or a `==` check can fail: write `value = {name.value}(...)` first"
            raise name.error(f"`{name.value}` {what}, which cannot stand here", hint)
        return declared


def wrong_arity(name: Node, parameters: tuple[str, ...], given: int) -> InputError:
    wanted = f"{len(parameters)} argument{'' if len(parameters) == 1 else 's'}"
    return name.error(
        f"`{name.value}` takes {wanted}, not {given}", f"write {name.value}({', '.join(parameters)})"
    )
