"""Assembles the ProVerif model of a problem, and declares its symbols. The generator and the reader share it,
and so agree on every name.
"""

from collections.abc import Mapping

from n32verify.engines.proverif.diffie_hellman import (
    FOR_EQUIVALENCE,
    ONE_EQUATION,
    equation_lines,
    equivalence_lines,
    postponed_powers,
)
from n32verify.engines.proverif.processes import processes
from n32verify.engines.proverif.queries import (
    Events,
    property_queries,
    query_lines,
)
from n32verify.engines.proverif.shortcuts import DataFunction, data_functions, exposure, hints
from n32verify.engines.proverif.syntax import (
    INDENT,
    Names,
    call,
    code,
    comment,
    commented,
    prose,
    term_text,
    typed,
)
from n32verify.engines.templating import GENERATED_BY, leak_lines, model_templates
from n32verify.protocol.problem import Problem
from n32verify.protocol.signature import Destructor, Function, Macro
from n32verify.protocol.steps import Form, Unmatched
from n32verify.protocol.terms import GENERATOR, App, Term, Text, show, variables
from n32verify.protocol.xor_abstraction import without_xor

_WHY_DATA = """No role sends the results of these one-way functions, and none leaks: the attacker has one only
    by computing it. So [data], which lets it take them apart, tells it nothing, and shortens the search."""

_WITHOUT_XOR = (
    "In place of each xor, a role sends the operands and receives the result. That only strengthens the "
    "attacker, so a proof stands. An attack counts only if it replays with the real xor."
)


class Encoding:
    def __init__(self, problem: Problem) -> None:
        self._has_xor = problem.protocol.has_xor
        self.problem = problem = without_xor(problem)
        self.names = Names(problem.protocol)
        self.events = Events(problem, self.names)
        self.processes = processes(problem, self.names, self.events)
        self.queries = [
            property_queries(problem, prop, self.names, self.events)
            for prop in problem.properties
            if not problem.is_equivalence
        ]
        # ProVerif refuses a restriction that no query uses.
        self.restrictions = self.events.restrictions() if problem.properties else []

    def text(self) -> str:
        protocol, names = self.problem.protocol, self.names
        is_equivalence = self.problem.is_equivalence
        exposed = exposure(self.problem)
        stores = self.events.store_declarations()
        for meaning, text in self.restrictions:
            stores += ["", comment(meaning), text]
        sections = [
            *_symbol_sections(self.problem, names, data_functions(protocol, exposed)),
            ("Stores", stores),
            ("Events", [] if is_equivalence else self.events.claim_declarations()),
        ]
        roots = " | ".join(f"(!{names.role(role.name)})" for role in protocol.roots)
        template = model_templates("proverif").get_template("model.pv.jinja")
        return template.render(
            header=self._header(),
            generated_by=GENERATED_BY,
            channel=names.channel,
            # Each hop on a channel is a lookup, and precise ones would multiply the clauses.
            is_precise=not protocol.channels,
            is_passive=self.problem.scenario.is_passive,
            equivalences=[comment(f"{p.id}: {p.statement or p.title}") for p in self.problem.properties]
            * is_equivalence,
            sections=[(title, lines) for title, lines in sections if lines],
            queries=query_lines(self.queries),
            hints=hints(protocol, names, exposed),
            postponed=postponed_powers(self.problem, names),
            processes=[process.text for process in self.processes.values()],
            main=code(roots or "0", INDENT),
        )

    def _header(self) -> list[str]:
        """The paragraphs of the opening comment."""
        protocol, scenario = self.problem.protocol, self.problem.scenario
        notes, powers = protocol.notes, FOR_EQUIVALENCE if self.problem.is_equivalence else ONE_EQUATION
        paragraphs = [
            [f"{protocol.title} ({protocol.id})", notes.source, *notes.about],
            [
                f"Scenario: {scenario.title or scenario.id} ({scenario.id}). {scenario.statement}",
                *leak_lines(self.problem),
                powers if self.names.has_powers else "Algebra: the rules below, and no others.",
                _WITHOUT_XOR * self._has_xor,
            ],
            [*(f"Left out: {note}" for note in notes.omits), *(f"Added: {note}" for note in notes.adds)],
        ]
        written = ([prose(line, "   ") for line in lines if line] for lines in paragraphs)
        return ["\n".join(lines) for lines in written if lines]


def _symbol_sections(
    problem: Problem, names: Names, as_data: Mapping[str, DataFunction]
) -> list[tuple[str, list[str]]]:
    signature = problem.protocol.signature
    functions = [f for f in signature.functions if not (names.has_powers and f.name == GENERATOR.symbol)]
    primitives = [_function(names, f) for f in functions if not f.transparent and f.name not in as_data]
    derivations = [
        line for f in functions if f.name in as_data for line in _data_function(names, f, as_data[f.name])
    ]
    forms = dict.fromkeys(step.form for _, step in problem.protocol.steps(Unmatched))
    return [
        ("Diffie-Hellman", equation_lines(names) + equivalence_lines(problem, names)),
        ("Strings", [_string(names, value) for value in names.strings]),
        ("Messages", [_function(names, f) for f in functions if f.transparent]),
        ("Primitives", primitives + [_destructor(names, rule) for rule in problem.destructors]),
        ("Derivations", [comment(_WHY_DATA), *derivations] if derivations else []),
        ("Conditions that have an else", [line for form in forms for line in _test(names, form)]),
        ("Definitions", [_macro(names, macro) for macro in signature.macros]),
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


def _data_function(names: Names, function: Function, as_data: DataFunction) -> list[str]:
    if not as_data.sent_labels:
        return [_function(names, function, is_data=True)]
    identifier, (opaque, data) = names.symbol(function.name), names.halves(function.name)
    types = ", ".join(["bitstring"] * len(function.parameters))

    def rule(constructor: str, label: Term | None = None) -> str:
        arguments = [names.ours(f"v{place + 1}") for place in range(len(function.parameters))]
        bound = [each for place, each in enumerate(arguments) if not label or place != as_data.label_place]
        if label:
            arguments[as_data.label_place] = term_text(names, label)
        return f"{_forall(bound)}{call(identifier, arguments)} = {call(constructor, arguments)}"

    first, *others = (rule(opaque, label) for label in as_data.sent_labels)
    labels = ", ".join(map(show, as_data.sent_labels))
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


def _test(names: Names, form: Form) -> list[str]:
    test, others = names.test(form), [names.ours(f"v{place + 1}") for place in range(len(form.parts))]
    bound = _forall([names.variable(name) for name in variables(*form.parts)])
    return [
        code(f"fun {call(test, ['bitstring'] * len(others))}: bool"),
        code(f"reduc {bound}{call(test, (term_text(names, part) for part in form.parts))} = true", "  "),
        code(f"otherwise {_forall(others)}{call(test, others)} = false [private].", "  "),
    ]


def _macro(names: Names, macro: Macro) -> str:
    head = call(names.symbol(macro.name), typed(map(names.variable, macro.parameters)))
    return commented(f"letfun {head} = {term_text(names, macro.body)}.", macro.source)
