"""What the mutation operators need to know of a protocol.

A `Place` addresses a part of a step, `changed` rebuilds a step with some parts replaced, and `Anatomy` says
what the protocol's symbols do and what its values are in an honest run.

The language has turned each statement into steps: a copy in each path through the role, the step that begins
an `else`, and implied steps beside them. A mutant must change all of them alike.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property
from typing import Any, NamedTuple

from n32verify.checker.values import Evaluator, Stop
from n32verify.protocol import steps
from n32verify.protocol.model import Protocol
from n32verify.protocol.signature import Destructor, Function, Macro
from n32verify.protocol.steps import ELSE, Alias, BaseStep, Bind, Equal, Pattern, Shape, Step
from n32verify.protocol.terms import TUPLE, App, Term, Var, is_xor, rewrite, substitute, subterms
from n32verify.runner.honest_runs import honest_runs

Part = Step | Pattern | Term
Path = tuple[int, ...]
Change = Callable[[Any], Part]

_NOT_MUTATED = ("classes", "tags", "excuses")


class Place(NamedTuple):
    role: str
    step: int
    path: Path = ()
    """Child by child, from the step down."""


class Visit(NamedTuple):
    place: Place
    part: Part
    ancestors: tuple[Part, ...]
    """From the step down to the parent."""

    @property
    def step(self) -> Step:
        top = self.ancestors[0] if self.ancestors else self.part
        assert isinstance(top, Step)
        return top


def _visits(protocol: Protocol) -> Iterator[Visit]:
    """Every step, pattern and term, each before its parts. An `Unmatched` follows from its condition."""

    def descend(visit: Visit) -> Iterator[Visit]:
        yield visit
        for index, child in enumerate(_children(visit.part)):
            place = visit.place._replace(path=(*visit.place.path, index))
            yield from descend(Visit(place, child, (*visit.ancestors, visit.part)))

    for role in protocol.written_roles:
        for number, step in enumerate(role.steps):
            if not isinstance(step, steps.Unmatched):
                yield from descend(Visit(Place(role.name, number), step, ()))


def changed(step: Step, changes: Mapping[Path, Change]) -> Step:
    """Inner changes come first, so that an outer one keeps them."""

    def rebuild(part: Part, path: Path) -> Part:
        rebuilt = _with_children(part, [rebuild(c, (*path, i)) for i, c in enumerate(_children(part))])
        return changes[path](rebuilt) if path in changes else rebuilt

    result = rebuild(step, ())
    assert isinstance(result, Step)
    return result


def with_terms(step: Step, change: Callable[[Term], Term]) -> Step:
    """Applies `change` to each whole term of the step, those in its patterns too."""

    def rebuild(part: Part) -> Part:
        return (
            change(part) if isinstance(part, Term) else _with_children(part, [*map(rebuild, _children(part))])
        )

    result = rebuild(step)
    assert isinstance(result, Step)
    return result


def _slots(step: Step) -> dict[str, Any]:
    values = {each.name: getattr(step, each.name) for each in fields(step) if each.name not in _NOT_MUTATED}
    return {name: value for name, value in values.items() if isinstance(value, tuple | Pattern | Term)}


def _children(part: Part) -> tuple[Part, ...]:
    match part:
        case BaseStep():
            slots = _slots(part).values()
            return tuple(item for slot in slots for item in (slot if isinstance(slot, tuple) else (slot,)))
        case App(_, parts) | Shape(_, parts):
            return parts
        case Equal(inner) | Alias(inner, _):
            return (inner,)
    return ()


def _with_children(part: Part, children: list[Any]) -> Part:
    match part:
        case BaseStep():
            rest = iter(children)
            slots: dict[str, Any] = {
                name: tuple(next(rest) for _ in slot) if isinstance(slot, tuple) else next(rest)
                for name, slot in _slots(part).items()
            }
            return replace(part, **slots)
        case App(symbol, _):
            return App(symbol, tuple(children))
        case Shape(symbol, _):
            return Shape(symbol, tuple(children))
        case Equal():
            return Equal(children[0])
        case Alias(_, variable):
            return Alias(children[0], variable)
    return part


class Anatomy:
    def __init__(self, original: Protocol) -> None:
        self.original = original
        self.signature = original.signature
        self.rules = tuple(rule for rule in self.signature.destructors if not rule.weakness)
        self._evaluator = Evaluator(self.signature)
        self._primitives = {
            term.symbol
            for rule in self.rules
            for term in subterms(App(rule.name, rule.arguments))
            if isinstance(term, App) and term.args and not self.signature.is_transparent(term.symbol)
        }

    @cached_property
    def protocol(self) -> Protocol:
        """With the macros written out that hide a message, an encryption or a signature."""
        roles = (
            replace(role, steps=tuple(with_terms(step, self._opened) for step in role.steps))
            for role in self.original.roles
        )
        return replace(self.original, roles=tuple(roles))

    @cached_property
    def all_visits(self) -> tuple[Visit, ...]:
        """Those of implied steps come last, so that a mutant is named for what was written."""
        return tuple(sorted(_visits(self.protocol), key=lambda visit: visit.step.is_implied))

    @cached_property
    def visits(self) -> tuple[Visit, ...]:
        """Of the written steps."""
        return tuple(visit for visit in self.all_visits if not visit.step.is_implied)

    def step(self, place: Place) -> Step:
        return self.protocol.role(place.role).steps[place.step]

    def written_role(self, place: Place) -> str:
        return self.protocol.role(place.role).written_name

    def statement(self, place: Place) -> Hashable:
        """Equal for all steps that come from one statement. `new x, y` is two."""
        step = self.step(place)
        return self.written_role(place), step.location, isinstance(step, steps.New) and step.variable

    def steps_of_statement(self, place: Place) -> list[Place]:
        return self._statements[self.statement(place)]

    def copies(self, place: Place) -> list[Place]:
        """The step that stands for the statement, in each path on which it passes."""
        found = ((each, self.step(each)) for each in self.steps_of_statement(place))
        return [each for each, step in found if not (step.is_implied or step.text.startswith(ELSE))]

    def is_derivation(self, symbol: str) -> bool:
        """A hash, MAC or KDF: a one-way function that no destructor speaks of, or a macro over such."""
        declared = self.signature.get(symbol)
        if isinstance(declared, Macro):
            body = self.signature.expand(declared.body)
            if not isinstance(body, App):
                return False
            hides = any(isinstance(t, App) and t.symbol in self._primitives for t in subterms(body))
            return is_xor(body) or self.is_derivation(body.symbol) or (body.symbol == TUPLE and not hides)
        return isinstance(declared, Function) and not declared.transparent and symbol not in self._primitives

    def carries(self, call: App, index: int) -> bool:
        """Whether whoever has the call, and perhaps a key, can get this argument back."""
        if self.signature.is_transparent(call.symbol):
            return True
        return any(
            rule.sealed and rule.sealed.symbol == call.symbol and rule.sealed.args[index] is rule.result
            for rule in self.rules
        )

    def parameter(self, symbol: str, index: int) -> str:
        declared = self.signature.get(symbol)
        if isinstance(declared, Function | Macro):
            return declared.parameters[index]
        if isinstance(declared, Destructor) and isinstance(argument := declared.arguments[index], Var):
            return argument.name
        return str(index + 1)

    def head(self, role: str, term: Term) -> str:
        """The symbol that makes a value, through the role's bindings; empty if the role does not make it."""
        while isinstance(term, Var) and (role, term.name) in self._definitions:
            term = self._definitions[role, term.name]
        is_named = isinstance(term, App) and isinstance(self.signature.get(term.symbol), Function | Macro)
        return term.symbol if is_named and isinstance(term, App) else ""

    def honest_values(self, role: str, term: Term) -> Iterator[tuple[int, Term]]:
        """The term's value in each instance of the role, with the number of the honest run."""
        for number, values in self._instances[role]:
            with suppress(KeyError, Stop):
                yield number, self._evaluator.term(term, values)

    def _opened(self, term: Term) -> Term:
        def open_call(call: Term) -> Term:
            macro = self.signature.get(call.symbol) if isinstance(call, App) else None
            if not isinstance(call, App) or not isinstance(macro, Macro) or self.is_derivation(macro.name):
                return call
            return substitute(self._opened(macro.body), dict(zip(macro.parameters, call.args, strict=True)))

        return rewrite(term, open_call)

    @cached_property
    def _statements(self) -> dict[Hashable, list[Place]]:
        found = defaultdict(list)
        for role in self.protocol.written_roles:
            for place in (Place(role.name, number) for number in range(len(role.steps))):
                found[self.statement(place)].append(place)
        return found

    @cached_property
    def _definitions(self) -> dict[tuple[str, str], Term]:
        found: dict[tuple[str, str], Term] = {}
        for place, part, _ in self.visits:
            if isinstance(part, steps.Let) and isinstance(part.pattern, Bind):
                found[place.role, part.pattern.variable] = part.term
            elif isinstance(part, Alias) and isinstance(part.pattern, Shape):
                found[place.role, part.variable] = App(part.pattern.symbol)
        return found

    @cached_property
    def _instances(self) -> dict[str, list[tuple[int, dict[str, Term]]]]:
        found = defaultdict(list)
        for number, run in enumerate(honest_runs(self.original)):
            for instance in run.execution.instances.values():
                found[instance.role.name].append((number, dict(instance.values)))
        return found


def sharing_a_key(keys: Sequence[Iterable[Hashable]]) -> list[list[int]]:
    """The indices of `keys`, in groups that are linked by common keys, in order of their first members."""
    groups: list[tuple[set[Hashable], list[int]]] = []
    for index, own in enumerate(map(set, keys)):
        linked = [group for group in groups if group[0] & own]
        groups = [group for group in groups if not group[0] & own]
        members = sorted([index, *(member for _, others in linked for member in others)])
        groups.append((own.union(*(others for others, _ in linked)), members))
    return sorted(members for _, members in groups)
