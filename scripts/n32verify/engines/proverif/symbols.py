"""Declarations of constants, functions, destructors and macros."""

from collections.abc import Mapping
from dataclasses import dataclass

from n32verify.engines.proverif.layout import code, comment, commented
from n32verify.engines.proverif.names import Names
from n32verify.engines.proverif.shortcuts import Unsent
from n32verify.engines.proverif.syntax import call, term_text, typed
from n32verify.protocol.problem import Problem
from n32verify.protocol.signature import Destructor, Function, Macro
from n32verify.protocol.terms import GENERATOR, App, Term, Text, show, variables

_WHY_DATA = """No role sends the results of these one-way functions, and none leaks: the attacker has one only
    by computing it. So [data], which lets it take them apart, tells it nothing, and shortens the search."""


@dataclass(frozen=True)
class Section:
    title: str
    lines: list[str]


def symbol_sections(problem: Problem, names: Names, unsent: Mapping[str, Unsent]) -> list[Section]:
    signature = problem.protocol.signature
    functions = [f for f in signature.functions if not (names.has_powers and f.name == GENERATOR.symbol)]
    primitives = [_function(names, f) for f in functions if not f.transparent and f.name not in unsent]
    derivations = [line for f in functions if f.name in unsent for line in _unsent(names, f, unsent[f.name])]
    return [
        Section("Diffie-Hellman", _diffie_hellman(names) if names.has_powers else []),
        Section("Strings", [_string(names, value) for value in names.strings]),
        Section("Messages", [_function(names, f) for f in functions if f.transparent]),
        Section("Primitives", primitives + [_destructor(names, rule) for rule in problem.destructors]),
        Section("Derivations", [comment(_WHY_DATA), *derivations] if derivations else []),
        Section("Definitions", [_macro(names, macro) for macro in signature.macros]),
    ]


def _diffie_hellman(names: Names) -> list[str]:
    g, exp = names.symbol(GENERATOR.symbol), names.power
    x, y = names.variable("x"), names.variable("y")
    swap = f"{exp}({exp}({g}, {x}), {y}) = {exp}({exp}({g}, {y}), {x})"
    return [
        f"const {g}: bitstring.",
        f"fun {exp}(bitstring, bitstring): bitstring.",
        f"equation forall {', '.join(typed((x, y)))}; {swap}.",
    ]


def _string(names: Names, value: str) -> str:
    return commented(f"const {names.string(value)}: bitstring.", show(Text(value)))


def _function(names: Names, function: Function, *, is_data: bool = False) -> str:
    identifier = names.symbol(function.name)
    if not function.parameters:
        return commented(f"const {identifier}: bitstring.", function.source)
    head = call(identifier, ["bitstring"] * len(function.parameters))
    remark = "; ".join(filter(None, (", ".join(function.parameters), function.source)))
    return commented(f"fun {head}: bitstring{' [data]' if function.transparent or is_data else ''}.", remark)


def _unsent(names: Names, function: Function, unsent: Unsent) -> list[str]:
    if not unsent.sent_labels:
        return [_function(names, function, is_data=True)]
    identifier, (opaque, data) = names.symbol(function.name), names.halves(function.name)
    types = ", ".join(["bitstring"] * len(function.parameters))

    def rule(constructor: str, label: Term | None = None) -> str:
        arguments = [names.ours(f"v{place + 1}") for place in range(len(function.parameters))]
        bound = [each for place, each in enumerate(arguments) if not label or place != unsent.label_place]
        if label:
            arguments[unsent.label_place] = term_text(names, label)
        return f"{_forall(bound)}{call(identifier, arguments)} = {call(constructor, arguments)}"

    first, *others = (rule(opaque, label) for label in unsent.sent_labels)
    labels = ", ".join(map(show, unsent.sent_labels))
    return [
        "",
        comment(
            f"The results of {function.name} for {labels} are an exception, and stay opaque. The attacker "
            f"applies the two constructors directly. {function.source}"
        ),
        code(f"fun {opaque}({types}): bitstring."),
        code(f"fun {data}({types}): bitstring [data]."),
        code(f"fun {identifier}({types}): bitstring"),
        code(f"reduc {first}", "  "),
        *(code(f"otherwise {other}", "  ") for other in others),
        code(f"otherwise {rule(data)} [private].", "  "),
    ]


def _forall(identifiers: list[str]) -> str:
    return f"forall {', '.join(typed(identifiers))}; " if identifiers else ""


def _destructor(names: Names, rule: Destructor) -> str:
    bound = _forall([names.variable(name) for name in variables(*rule.arguments)])
    left, right = term_text(names, App(rule.name, rule.arguments)), term_text(names, rule.result)
    weakness = "a weakness that this scenario gives the attacker" if rule.weakness else ""
    remark = "; ".join(filter(None, (weakness, rule.source)))
    return commented(f"reduc {bound}{left} = {right}.", remark)


def _macro(names: Names, macro: Macro) -> str:
    head = call(names.symbol(macro.name), typed(map(names.variable, macro.parameters)))
    return commented(f"letfun {head} = {term_text(names, macro.body)}.", macro.source)
