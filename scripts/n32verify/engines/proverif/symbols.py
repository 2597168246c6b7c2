"""Declarations of constants, functions, destructors and macros."""

from dataclasses import dataclass

from n32verify.engines.proverif.layout import commented
from n32verify.engines.proverif.names import Names
from n32verify.engines.proverif.syntax import call, term_text, typed
from n32verify.protocol.problem import Problem
from n32verify.protocol.signature import Destructor, Function, Macro
from n32verify.protocol.terms import GENERATOR, POWER, App, Text, show, variables


@dataclass(frozen=True)
class Section:
    title: str
    lines: list[str]


def symbol_sections(problem: Problem, names: Names) -> list[Section]:
    signature = problem.protocol.signature
    has_powers = any(isinstance(term, App) and term.symbol == POWER for term in names.terms)
    functions = [f for f in signature.functions if not (has_powers and f.name == GENERATOR.symbol)]
    primitives = [_function(names, f) for f in functions if not f.transparent]
    return [
        Section("Diffie-Hellman", _diffie_hellman(names) if has_powers else []),
        Section("Strings", [_string(names, value) for value in names.strings]),
        Section("Messages", [_function(names, f) for f in functions if f.transparent]),
        Section("Primitives", primitives + [_destructor(names, rule) for rule in problem.destructors]),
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


def _function(names: Names, function: Function) -> str:
    identifier = names.symbol(function.name)
    if not function.parameters:
        return commented(f"const {identifier}: bitstring.", function.source)
    head = call(identifier, ["bitstring"] * len(function.parameters))
    remark = "; ".join(filter(None, (", ".join(function.parameters), function.source)))
    return commented(f"fun {head}: bitstring{' [data]' if function.transparent else ''}.", remark)


def _destructor(names: Names, rule: Destructor) -> str:
    bound = ", ".join(typed(map(names.variable, variables(*rule.arguments))))
    left, right = term_text(names, App(rule.name, rule.arguments)), term_text(names, rule.result)
    weakness = "a weakness that this scenario gives the attacker" if rule.weakness else ""
    remark = "; ".join(filter(None, (weakness, rule.source)))
    return commented(f"reduc {f'forall {bound}; ' if bound else ''}{left} = {right}.", remark)


def _macro(names: Names, macro: Macro) -> str:
    head = call(names.symbol(macro.name), typed(map(names.variable, macro.parameters)))
    return commented(f"letfun {head} = {term_text(names, macro.body)}.", macro.source)
