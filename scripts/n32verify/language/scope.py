"""Name resolution: the table of declared symbols, and the scope in which terms and patterns are read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count

from n32verify.errors import InputError, suggestion
from n32verify.language import limits
from n32verify.language.drafts import names_in
from n32verify.language.syntax import Node, cited
from n32verify.protocol.frozen import frozen
from n32verify.protocol.signature import Destructor, Function, Macro, Signature, Symbol
from n32verify.protocol.steps import Alias, Bind, Equal, Pattern, Shape
from n32verify.protocol.terms import (
    EITHER,
    GENERATOR,
    POWER,
    TRUE,
    TUPLE,
    XOR,
    App,
    Term,
    Text,
    Var,
    is_either,
    show,
    substitute,
    subterms,
    variables,
)

SYMBOL_KINDS = ("constant", "function", "message", "destructor", "weakness", "define")
EITHER_WORD = "either"
_SYMBOLS = ""


@frozen
class Extent:
    """A term's size and depth with its macros and bindings written out, found without writing it out."""

    occurrences: Mapping[str, tuple[int, int]]
    """How often and how deep each parameter of a macro stands; under the empty name, all else."""

    @classmethod
    def leaf(cls, parameter: str = _SYMBOLS) -> "Extent":
        return cls({parameter: (1, 1)})

    @classmethod
    def applied(cls, arguments: Iterable["Extent"]) -> "Extent":
        return _sum([(cls.leaf(), 1, 0), *((argument, 1, 1) for argument in arguments)])

    def called_with(self, arguments: Mapping[str, "Extent"]) -> "Extent":
        places = self.occurrences.items()
        return _sum((arguments.get(name, self.leaf()), count, depth - 1) for name, (count, depth) in places)

    @property
    def size(self) -> int:
        return sum(count for count, _ in self.occurrences.values())

    @property
    def depth(self) -> int:
        return max(depth for _, depth in self.occurrences.values())


def _sum(parts: Iterable[tuple[Extent, int, int]]) -> Extent:
    total: dict[str, tuple[int, int]] = {}
    for part, copies, below in parts:
        for name, (times, depth) in part.occurrences.items():
            count_so_far, depth_so_far = total.get(name, (0, 0))
            total[name] = (count_so_far + times * copies, max(depth_so_far, depth + below))
    return Extent(total)


@frozen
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
    is_of_a_role: bool = False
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
        if self._is_either(node):
            return self._either(node)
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

    def _is_either(self, node: Node) -> bool:
        """A symbol of that name comes first."""
        return node.kind == "call" and node[0].value == EITHER_WORD and EITHER_WORD not in self.symbols

    def _either(self, node: Node) -> tuple[Term, Extent]:
        if not self.is_of_a_role:
            raise node[0].error("`either` can stand only in a role", "make its value a parameter")
        if len(node.parts) != 3:
            raise wrong_arity(node[0], ("left", "right"), len(node.parts) - 1)
        terms, extents = zip(*map(self.measured_term, list(node)[1:]), strict=True)
        if any(map(is_either, subterms(*terms))):
            raise node[0].error("an `either` cannot stand in another", "there are only two sides")
        return App(EITHER, terms), Extent.applied(extents)

    def pattern(self, node: Node) -> Pattern:
        if node.kind == "alias":
            return Alias(self.pattern(node[0]), self.bind(node[1]))
        if node.kind == "name" and node[0].value == "_":
            return self.wildcard()
        if node.kind == "name" and self._is_new(node):
            return Bind(self.bind(node[0]))
        if node.kind == "tuple":
            return Shape(TUPLE, tuple(map(self.pattern, node)))
        if node.kind == "call" and not self._is_either(node):
            symbol = self._callee(node, may_fail=False).symbol
            if isinstance(symbol, Function) and symbol.transparent and symbol.parameters:
                return Shape(symbol.name, tuple(map(self.pattern, list(node)[1:])))
            if isinstance(symbol, Macro) and _binds(node, self):
                signature = Signature(tuple(each.symbol for each in self.symbols.values()))
                arguments = dict(zip(symbol.parameters, list(node)[1:], strict=True))
                self._refuse_repeated_wildcards(symbol, arguments)
                return self._macro_pattern(signature.expand(symbol.body), arguments, node, signature)
        if hidden := self.first_new_name(node):
            raise self._hidden(hidden, node)
        return Equal(self.term(node))

    def _refuse_repeated_wildcards(self, macro: Macro, arguments: Mapping[str, Node]) -> None:
        """Each use would accept something else."""
        extent = self.symbols[macro.name].body_extent
        for parameter, node in arguments.items():
            if extent and extent.occurrences[parameter][0] > 1 and "_" in names_in(node):
                message = f"`{macro.name}` uses `{parameter}` more than once, so `_` cannot stand in it"
                raise node.error(message, "give the value a name")

    def _macro_pattern(
        self, body: Term, arguments: Mapping[str, Node], call: Node, signature: Signature
    ) -> Pattern:
        if isinstance(body, Var):
            return self.pattern(arguments[body.name])
        if isinstance(body, App) and body.args and signature.is_transparent(body.symbol):
            return Shape(
                body.symbol, tuple(self._macro_pattern(a, arguments, call, signature) for a in body.args)
            )
        used = {name: arguments[name] for name in variables(body)}
        if hidden := next(filter(None, map(self.first_new_name, used.values())), None):
            raise self._hidden(hidden, call)
        return Equal(substitute(body, {name: self.term(node) for name, node in used.items()}))

    def _hidden(self, name: Node, container: Node) -> InputError:
        what = f"`{container[0].value}`" if container.kind == "call" else "a power"
        otherwise = "only tuples and messages come apart: bind the whole, then open it with a destructor"
        return name.error(
            f"`{name.value}` is not known here, and a pattern cannot take it out of {what}",
            suggestion(name.value, self.variables, otherwise),
        )

    def wildcard(self) -> Bind:
        return Bind(f"_{next(self._wildcards)}")

    def _is_new(self, name: Node) -> bool:
        return name[0].value not in self.variables and not self.is_constant(name[0].value)

    def first_new_name(self, node: Node) -> Node | None:
        if node.kind == "name":
            return node[0] if self._is_new(node) else None
        return next(filter(None, map(self.first_new_name, node)), None)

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
            if name.value.lower() == "xor":
                hint = "add `use xor`, and write `xor(a, b)`; a `function` of that name would not cancel"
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


def _binds(node: Node, scope: Scope) -> bool:
    return node.kind == "alias" or bool(scope.first_new_name(node)) or any(_binds(p, scope) for p in node)


def wrong_arity(name: Node, parameters: tuple[str, ...], given: int) -> InputError:
    wanted = f"{len(parameters)} argument{'' if len(parameters) == 1 else 's'}"
    return name.error(
        f"`{name.value}` takes {wanted}, not {given}", f"write {name.value}({', '.join(parameters)})"
    )


def built_in_symbols() -> dict[str, Declared]:
    return {term.symbol: Declared(Function(name=term.symbol), ()) for term in (GENERATOR, TRUE)}


def declare(node: Node, symbols: dict[str, Declared]) -> None:
    """A `use` stands for the built-in theory of that name."""
    if node.kind == "use":
        parameters: tuple[str, ...] = ("left", "right")
        body = App(XOR, tuple(map(Var, parameters)))
        macro = Macro(
            name="xor", parameters=parameters, body=body, source="exclusive or", location=node.location
        )
        extent = Extent.applied(map(Extent.leaf, parameters))
        _add(node[0], Declared(macro, parameters, body_extent=extent, macro_level=1), symbols)
        return
    source = cited(node.parts[-1])
    if node.kind == "constant":
        for name in node[0]:
            _add(
                name, Declared(Function(name=name.value, source=source, location=name.location), ()), symbols
            )
    elif node.kind in ("function", "message"):
        parameters = tuple(name.value for name in node.parts[1] or ())
        function = Function(
            name=node[0].value,
            parameters=parameters,
            transparent=node.kind == "message",
            source=source,
            location=node.location,
        )
        _add(node[0], Declared(function, parameters), symbols)
    elif node.kind == "define":
        _add(node[0], _macro(node, symbols), symbols)
    else:
        _add(node[0][0], _destructor(node, symbols), symbols)


def _add(name: Node, declared: Declared, symbols: dict[str, Declared]) -> None:
    if earlier := symbols.get(name.value):
        place = earlier.symbol.location
        hint = f"choose another name; the first is at {place}" if place else "it is built in"
        raise name.error(f"`{name.value}` is declared twice", hint)
    if name.value.startswith("_"):
        raise name.error("a name cannot start with `_`", "start it with a letter")
    symbols[name.value] = declared


def _macro(node: Node, symbols: dict[str, Declared]) -> Declared:
    scope = Scope(symbols)
    parameters = tuple(scope.bind(name, Extent.leaf(name.value)) for name in node.parts[1] or ())
    body, extent = scope.measured_term(node[2], may_fail=True)
    for name in node.parts[1] or ():
        if name.value not in extent.occurrences:
            raise name.error(f"the parameter `{name.value}` is not used", "use it or remove it")
    used = [
        symbols[term.symbol] for term in subterms(body) if isinstance(term, App) and term.symbol in symbols
    ]
    level = 1 + max((each.macro_level for each in used), default=0)
    if level > limits.CHAIN:
        raise node[0].error(f"macros call each other more than {limits.CHAIN} deep")
    macro = Macro(
        name=node[0].value,
        parameters=parameters,
        body=body,
        source=cited(node.parts[3]),
        location=node.location,
    )
    return Declared(macro, parameters, any(each.can_fail for each in used), extent, level)


def _destructor(node: Node, symbols: dict[str, Declared]) -> Declared:
    scope = Scope(symbols)
    name, *arguments = node[0]
    for argument in arguments:
        _bind_rule_variables(argument, scope)
    rule = Destructor(
        name=name.value,
        arguments=tuple(map(scope.term, arguments)),
        result=scope.term(node[1]),
        weakness=node.kind == "weakness",
        source=cited(node.parts[2]),
        location=node.location,
    )
    for term in subterms(*rule.arguments, rule.result):
        if isinstance(term, App) and (term.symbol == POWER or _is_macro(term.symbol, symbols)):
            raise name.error("a rule can hold neither powers nor macros", "write it with functions alone")
    _check_form(rule, node, symbols)
    parameters = tuple(a.symbol if isinstance(a, App) and a.args else show(a) for a in rule.arguments)
    return Declared(rule, parameters, can_fail=True)


def _is_macro(name: str, symbols: dict[str, Declared]) -> bool:
    return name in symbols and isinstance(symbols[name].symbol, Macro)


def _bind_rule_variables(node: Node, scope: Scope) -> None:
    if node.kind == "name" and node[0].value not in scope.variables and not scope.is_constant(node[0].value):
        scope.bind(node[0])
    for part in node:
        _bind_rule_variables(part, scope)


def _check_form(rule: Destructor, node: Node, symbols: dict[str, Declared]) -> None:
    """The form for which all three engines and the checker have the same attacker."""
    example = "for example: destructor open(key, seal(key, text)) = text"
    if not any(isinstance(argument, App) and argument.args for argument in rule.arguments):
        raise node[0].error("a rule must undo or test a function", example)
    if isinstance(rule.result, Text) or (isinstance(rule.result, App) and not rule.result.args):
        return
    if not isinstance(rule.result, Var) or rule.sealed is None:
        raise node[1].error("the result must be a constant, or a direct argument of an argument", example)
    opened = symbols.get(rule.sealed.symbol)
    if opened is None or (isinstance(opened.symbol, Function) and opened.symbol.transparent):
        raise node[0].error("tuples and messages need no destructor", "take them apart with a pattern")
    if loose := set(variables(*rule.keys)) - set(variables(rule.sealed)):
        raise node[0].error(f"`{min(loose)}` does not stand in `{show(rule.sealed)}`", example)
