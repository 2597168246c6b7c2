"""Declares functions, messages, destructors and macros."""

from n32verify.language import limits
from n32verify.language.extent import Extent
from n32verify.language.scope import Declared, Scope
from n32verify.language.syntax import Node, cited
from n32verify.protocol.signature import Destructor, Function, Macro
from n32verify.protocol.terms import GENERATOR, POWER, TRUE, App, Text, Var, show, subterms, variables

SYMBOL_KINDS = ("constant", "function", "message", "destructor", "weakness", "define")


def built_in_symbols() -> dict[str, Declared]:
    return {term.symbol: Declared(Function(name=term.symbol), ()) for term in (GENERATOR, TRUE)}


def declare(node: Node, symbols: dict[str, Declared]) -> None:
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
