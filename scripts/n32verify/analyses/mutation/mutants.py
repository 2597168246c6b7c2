"""Applies mutations to a protocol, and writes each changed step as a description would."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import assert_never

from n32verify.analyses.mutation.anatomy import Anatomy, Change, Path, Place, changed, with_terms
from n32verify.analyses.mutation.operators import Mutation, Operator, mutations_of
from n32verify.language.branches import fitting_values
from n32verify.language.goals import posed_under
from n32verify.language.reveals import Drawn
from n32verify.protocol import steps
from n32verify.protocol.model import Protocol, Role, Store
from n32verify.protocol.problem import Problem
from n32verify.protocol.steps import Alias, Bind, Equal, Pattern, Shape
from n32verify.protocol.terms import TRUE, TUPLE, App, Term, Text, Var, show


@dataclass(frozen=True)
class Mutant:
    id: str
    protocol: Protocol
    pools: Mapping[str, str]
    """The setups that make reused values, each with the role that made its value in the original."""
    drawn: Drawn

    def posed(self, problem: Problem) -> Problem:
        """A problem of the original, asked of the mutant. A reused value leaks as it did."""
        leaks = problem.scenario.leaks
        moved = [replace(k, role=pool) for pool, role in self.pools.items() for k in leaks if k.role == role]
        scenario = replace(problem.scenario, leaks=(*leaks, *moved))
        return replace(problem, protocol=posed_under(self.protocol, scenario, self.drawn), scenario=scenario)


class Mutator:
    def __init__(self, protocol: Protocol) -> None:
        self._anatomy = Anatomy(protocol)

    @cached_property
    def mutations(self) -> Mapping[str, Mutation]:
        return {each.id: each for each in mutations_of(self._anatomy)}

    def mutant(self, *ids: str) -> Mutant:
        original = self._anatomy.original
        chosen = [self.mutations[each] for each in ids]
        pools: dict[Hashable, Role] = {}
        roles = [replace(role, steps=tuple(self._steps(role, chosen, pools))) for role in original.roles]
        owners: dict[str, str] = {}
        drawn: dict[tuple[str, str], steps.New] = {}
        for place in (place for each in chosen for place in each.shared):
            pool, maker = pools[self._anatomy.statement(place)].name, self._anatomy.step(place)
            assert isinstance(maker, steps.New)
            owners[pool] = self._anatomy.written_role(place)
            drawn[place.role, f"read {pool}"] = maker
        protocol = replace(
            original,
            id="+".join((original.id, *ids)),
            roles=(*pools.values(), *roles),
            stores=(*original.stores, *(Store(name=pool.name) for pool in pools.values())),
        )
        return Mutant("+".join(ids), protocol, owners, drawn)

    def _steps(
        self, role: Role, mutations: Sequence[Mutation], pools: dict[Hashable, Role]
    ) -> Iterator[steps.Step]:
        changes = _changes_in(role.name, mutations)
        removed = {place.step for each in mutations for place in each.removed if place.role == role.name}
        shared = {place.step for each in mutations for place in each.shared if place.role == role.name}
        whole_tuples: dict[str, Term] = {}
        for number, opened in enumerate(self._anatomy.protocol.role(role.name).steps):
            if isinstance(opened, steps.Unmatched):
                yield from self._else_of_binding(Place(role.name, number), opened, mutations)
                continue
            step = changed(opened, changes[number]) if number in changes else opened
            if isinstance(step, steps.Let):
                _note_tuple(opened, step, whole_tuples)
            elif whole_tuples and not isinstance(step, steps.Check):
                step = with_terms(step, lambda term: self._restored(term, whole_tuples))
            if number in shared and isinstance(step, steps.New):
                yield self._drawn_from_pool(Place(role.name, number), step, pools)
            elif number not in removed:
                yield (
                    role.steps[number]
                    if step is opened or step == opened
                    else replace(step, text=_step_text(step))
                )

    def _else_of_binding(
        self, place: Place, step: steps.Unmatched, mutations: Sequence[Mutation]
    ) -> Iterator[steps.Step]:
        """It follows the mutant's condition. A dropped check leaves it as open as it was."""
        passing = self._anatomy.copies(place)[0]
        changes = _changes_in(passing.role, [m for m in mutations if m.operator is not Operator.DROP_CHECK])
        if passing.step not in changes:
            yield step
            return
        test = changed(self._anatomy.step(passing), changes[passing.step])
        assert isinstance(test, steps.Let | steps.Check)
        sides = (test.pattern, test.term) if isinstance(test, steps.Let) else (Equal(test.left), test.right)
        if fitting := fitting_values(*sides, self._anatomy.signature):
            yield replace(step, values=fitting[0], form=fitting[1])

    def _restored(self, term: Term, whole_tuples: Mapping[str, Term]) -> Term:
        """Claims and messages keep a transcript whole. Else a property would weaken with the protocol."""
        if isinstance(term, Var):
            return whole_tuples.get(term.name, term)
        if not isinstance(term, App):
            return term
        parts = enumerate(term.args)
        carries = self._anatomy.carries
        return App(
            term.symbol, tuple(self._restored(a, whole_tuples) if carries(term, i) else a for i, a in parts)
        )

    def _drawn_from_pool(self, place: Place, step: steps.New, pools: dict[Hashable, Role]) -> steps.Read:
        """The attacker chooses which value each instance gets, on whichever path it is."""
        if (statement := self._anatomy.statement(place)) not in pools:
            pools[statement] = self._pool(self._anatomy.original.role(place.role), step, pools)
        name = pools[statement].name
        read = steps.Read(name=f"read {name}", store=name, key=Equal(Text("")), value=Bind(step.variable))
        return replace(read, text=_step_text(read), source=step.source, location=step.location)

    def _pool(self, role: Role, step: steps.New, pools: Mapping[Hashable, Role]) -> Role:
        """A setup that makes any number of values."""
        original = self._anatomy.original
        taken = {each.name for each in (*pools.values(), *original.roles)} | {s.name for s in original.stores}
        # Traces name roles, and must outlive the renaming of a variable.
        made = [each.variable for each in role.steps if isinstance(each, steps.New)]
        name = f"reused_{role.name}_{made.index(step.variable) + 1}"
        while name in taken:
            name += "_"
        put = steps.Put(name=f"put {name}", store=name, key=Text(""), value=Var(step.variable))
        script = (replace(step, tags=()), replace(put, text=_step_text(put), location=step.location))
        return Role(name=name, title=role.title, steps=script, is_setup=True, location=step.location)


def _changes_in(role: str, mutations: Sequence[Mutation]) -> dict[int, dict[Path, Change]]:
    changes: dict[int, dict[Path, Change]] = defaultdict(dict)
    for mutation in mutations:
        for place, change in mutation.changes.items():
            if place.role == role:
                changes[place.step][place.path] = change
    return changes


def _note_tuple(original: steps.Step, mutated: steps.Let, whole_tuples: dict[str, Term]) -> None:
    """Remembers the whole of a tuple that has lost a part, or that holds one that has."""
    assert isinstance(original, steps.Let)
    if isinstance(mutated.pattern, Bind):
        whole = _made_whole(original.term, mutated.term, whole_tuples)
        if whole is not mutated.term:
            whole_tuples[mutated.pattern.variable] = whole


def _made_whole(original: Term, mutated: Term, whole_tuples: Mapping[str, Term]) -> Term:
    if isinstance(mutated, Text) and mutated is not original:
        mutated = original
    if isinstance(mutated, Var):
        return whole_tuples.get(mutated.name, mutated)
    if isinstance(original, App) and isinstance(mutated, App) and original.symbol == mutated.symbol == TUPLE:
        pairs = zip(original.args, mutated.args, strict=True)
        return App(TUPLE, tuple(_made_whole(old, new, whole_tuples) for old, new in pairs))
    return mutated


def _step_text(step: steps.Step) -> str:
    match step:
        case _ if step.told or step.is_implied:
            return step.text
        case steps.Put() if step.name.startswith("send "):
            return f"{step.name}: {show(step.value)}"
        case steps.Take() if step.name.startswith("receive "):
            return f"{step.name}: {_pattern(step.value)}"
        case steps.Let():
            return f"{_pattern(step.pattern)} = {show(step.term)}"
        case steps.Check():
            is_test = step.equal and step.right is TRUE
            comparison = "" if is_test else f" {'==' if step.equal else '!='} {show(step.right)}"
            return f"{step.name}: {show(step.left)}{comparison}"
        case steps.Send():
            return f"{step.name}: {show(step.term)}"
        case steps.Receive():
            return f"{step.name}: {_pattern(step.pattern)}"
        case steps.Begin():
            return f"begin {show(App(step.label, step.args))}"
        case steps.End():
            keyword = "event" if step.text.startswith("event") else "end"
            return f"{keyword} {show(App(step.label, step.args))}{_condition(step)}"
        case steps.Secret():
            return f"secret {step.label}: {show(step.term)}{_condition(step)}"
        case steps.Put():
            value = "" if step.value is Text("") else f" = {show(step.value)}"
            return f"put {step.store}[{show(step.key)}]{value}"
        case steps.Read() | steps.Take():
            return (
                f"{type(step).__name__.lower()} {step.store}[{_pattern(step.key)}] as {_pattern(step.value)}"
            )
        case steps.Unique() | steps.Absent():
            return f"{type(step).__name__.lower()} {step.store}[{show(step.key)}]"
        case steps.Start():
            return f"start {'many ' * step.many}{step.role}({', '.join(map(show, step.args))})"
        case steps.New() | steps.Unmatched():
            return step.text
        case _:
            assert_never(step)


def _condition(claim: steps.Claim) -> str:
    excuses = "".join(f" unless {'ever ' * each.is_ever}revealed {show(each.tag)}" for each in claim.excuses)
    return f" if honest {', '.join(map(show, claim.peers))}" * bool(claim.peers) + excuses


def _pattern(pattern: Pattern) -> str:
    match pattern:
        case Bind(variable):
            return "_" if variable[0] == "_" and variable[1:].isdigit() else variable
        case Equal(term):
            return show(term)
        case Shape(symbol, parts):
            return f"{'' if symbol == TUPLE else symbol}({', '.join(map(_pattern, parts))})"
        case Alias(inner, variable):
            return f"{_pattern(inner)} as {variable}"
