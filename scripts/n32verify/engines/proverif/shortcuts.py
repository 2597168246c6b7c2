"""Secrecy hints and `[data]` functions, which spare ProVerif work. Neither can make it prove too much, even
if `exposure` were wrong.

They rest on a data-flow analysis that ignores keys, iterated to its least fixed point: a value is exposed if
it is sent or leaked in a place that a pattern or any destructor could open.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import assert_never

from n32verify.engines.proverif.syntax import Names
from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.problem import Problem, Timing
from n32verify.protocol.signature import Destructor
from n32verify.protocol.steps import Alias, Bind, Pattern, Shape
from n32verify.protocol.terms import App, Name, Term, Text, Var, is_either, subterms


def exposure(problem: Problem) -> dict[Term, Timing]:
    """When each is first exposed: the names `Name(role, variable)`, and the roles' applications."""
    exposed = _Exposure(problem).exposed
    return {term: timing for timing in (Timing.AFTER, Timing.BEFORE) for term in exposed[timing]}


class _Exposure:
    """What each variable may hold in a place that can be opened. What a role receives adds nothing: the
    attacker made it, or it has been sent."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._protocol = problem, problem.protocol
        self._signature = problem.protocol.signature
        self._openable = {
            (rule.sealed.symbol, place)
            for rule in problem.destructors
            if rule.sealed
            for place, argument in enumerate(rule.sealed.args)
            if argument is rule.result
        }
        self._holds: dict[tuple[str, str], set[Term]] = defaultdict(set)
        self.exposed: dict[Timing, set[Term]] = defaultdict(set)
        size = -1
        while size < (size := sum(map(len, self._holds.values()))):
            for role, step in self._protocol.all_steps():
                self._follow(role, step)

    def _openable_in(self, role: Role, *terms: Term) -> set[Term]:
        @cache
        def within(term: Term) -> set[Term]:
            if isinstance(term, Var):
                return self._holds[role.name, term.name]
            if not isinstance(term, App):
                return set()
            if isinstance(rule := self._signature.get(term.symbol), Destructor):
                return within(term.args[rule.arguments.index(rule.sealed)]) if rule.sealed else set()
            is_open = self._signature.is_transparent(term.symbol) or is_either(term)
            parts = (
                a for place, a in enumerate(term.args) if is_open or (term.symbol, place) in self._openable
            )
            return {term}.union(*map(within, parts))

        return set().union(*(within(self._signature.expand(term)) for term in terms))

    def _follow(self, role: Role, step: steps.Step) -> None:
        match step:
            case steps.New():
                self._holds[role.name, step.variable].add(name := Name(role.name, step.variable))
                timing = Timing.BEFORE if step.public else self._problem.leak_of(role, step)
                self.exposed[timing].add(name)
            case steps.Send():
                self.exposed[Timing.BEFORE] |= self._openable_in(role, step.term)
            case steps.Put():
                timing = self._problem.leak_of(role, step)
                self.exposed[timing] |= self._openable_in(role, step.key, step.value)
            case steps.Let():
                self._match(role, step.pattern, role, step.term)
            case steps.Start():
                child = self._protocol.role(step.role)
                for parameter, argument in zip(child.parameters, step.args, strict=True):
                    self._match(child, Bind(parameter), role, argument)
            case steps.Read() | steps.Take():
                for writer, put in self._protocol.steps(steps.Put):
                    if put.store == step.store:
                        self._match(role, step.key, writer, put.key)
                        self._match(role, step.value, writer, put.value)
            case steps.Receive() | steps.Unique() | steps.Absent() | steps.Unmatched():
                pass
            case steps.Check() | steps.Begin() | steps.End() | steps.Secret():
                pass
            case _:
                assert_never(step)

    def _match(self, role: Role, pattern: Pattern, source: Role, term: Term) -> None:
        if isinstance(pattern, Bind | Alias):
            self._holds[role.name, pattern.variable] |= self._openable_in(source, term)
        if isinstance(pattern, Alias):
            self._match(role, pattern.pattern, source, term)
        if isinstance(pattern, Shape):
            values = (term,) * len(pattern.parts)
            if isinstance(term, App) and term.symbol == pattern.symbol and len(term.args) == len(values):
                values = term.args
            for part, value in zip(pattern.parts, values, strict=True):
                self._match(role, part, source, value)


def hints(protocol: Protocol, names: Names, exposed: Mapping[Term, Timing]) -> list[str]:
    """The names that the attacker never has. ProVerif checks each hint, and stops if it is false."""

    @cache
    def expansions(role: str) -> int:
        return sum(expansions(r.name) for r, start in protocol.steps(steps.Start) if start.role == role) or 1

    lines = []
    for role, step in protocol.steps(steps.New):
        timing = exposed.get(Name(role.name, step.variable), Timing.NEVER)
        # ProVerif cannot tell apart the names of a role that is started in two places.
        if timing is not Timing.BEFORE and expansions(role.name) == 1:
            until = " phase 0" if timing is Timing.AFTER else ""
            lines.append(f"not attacker(new {names.within(role).variable(step.variable)}){until}.")
    return lines


@frozen
class DataFunction:
    """A function whose results the attacker has only by computing them. Letting it take them apart, as
    `[data]` does, tells it nothing new, and ProVerif then splits such terms without a search."""

    label_place: int = 0
    sent_labels: tuple[Term, ...] = ()
    """The exceptions: results that have one of these constants in that place are sent, and stay opaque."""


def data_functions(protocol: Protocol, exposed: Mapping[Term, Timing]) -> dict[str, DataFunction]:
    signature = protocol.signature
    forms = (part for _, step in protocol.steps(steps.Unmatched) for part in step.form.parts)
    in_rules = subterms(*forms, *(term for rule in signature.destructors for term in rule.arguments))
    has_rule = {term.symbol for term in in_rules if isinstance(term, App)}
    written = (signature.expand(term) for _, step in protocol.all_steps() for term in step.terms)
    calls = [term for term in subterms(*written) if isinstance(term, App)]
    found = {}
    for function in signature.functions:
        if function.transparent or not function.parameters or function.name in has_rule:
            continue
        own = [call for call in calls if call.symbol == function.name]
        sent = [call for call in own if call in exposed]
        if not sent:
            found[function.name] = DataFunction()
            continue
        for place in range(len(function.parameters)):
            labels = dict.fromkeys(call.args[place] for call in own)
            sent_labels = dict.fromkeys(call.args[place] for call in sent)
            if all(map(_is_constant, labels)) and len(sent_labels) < len(labels):
                found.setdefault(function.name, DataFunction(place, tuple(sent_labels)))
    return found


def _is_constant(term: Term) -> bool:
    return isinstance(term, Text) or (isinstance(term, App) and not term.args)
