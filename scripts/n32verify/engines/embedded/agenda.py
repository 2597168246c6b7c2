"""What a partial run still lacks, and the ways to supply each thing.

Any run within the bound that extends the partial run also extends one of a goal's options. The attacker is
taken to derive each term once, as early as it can: so equal goals merge, and a cycle refutes a branch.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from n32verify.engines.embedded.nodes import POWER_HEAD, Node
from n32verify.engines.embedded.program import VARIABLE, Opener
from n32verify.engines.embedded.run import Event, Instance, Point, Run
from n32verify.engines.embedded.scripts import Action, Kind
from n32verify.engines.embedded.sources import Source, Sources
from n32verify.protocol.scenarios import Timing
from n32verify.protocol.steps import Start
from n32verify.protocol.terms import Term

Option = Callable[[], bool]
"""Changes the run and adds goals. False if that turns out to be contradictory."""


class Goal(ABC):
    @abstractmethod
    def options(self, agenda: "Agenda") -> list[Option] | None:
        """None while the goal waits for a variable to be bound."""


class Agenda:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.unifier = run.unifier
        self.sources = {late: Sources(run.estimate, late) for late in (False, True)}
        self.goals: list[Goal] = []
        self.chosen: list[tuple[Node, Point, bool]] = []
        """Variables that the attacker must know, and is free to choose while they are unbound."""
        self.wanted: dict[str, list[Know]] = defaultdict(list)
        self.per_role = 0
        self.in_all = 0
        self.hit_bound = False
        """Whether `candidates` has had to leave out an instance since this was cleared."""

    def candidates(self, role: str, fits: Callable[[Instance], bool]) -> list[Instance]:
        opened = self.run.opened[role]
        found = [instance for instance in opened if fits(instance)]
        if fits(unused := self.run.unused(role)):
            if len(opened) < self.per_role and len(self.run.instances) < self.in_all:
                found.append(unused)
            else:
                self.hit_bound = True
        return found

    def advance(self, instance: Instance, last: Action) -> bool:
        """Runs the instance up to and including an action."""
        run, done = self.run, instance.progress[-1]
        if done > last.position:
            return True
        if not done:
            run.push(run.instances, instance)
            run.push(run.opened[instance.role], instance)
        run.push(instance.progress, last.position + 1)
        actions = instance.actions[done : last.position + 1]
        for action in actions:
            for left, right in action.equations:
                if not self.unifier.unify(instance.node(left), instance.node(right)):
                    return False
        return all(self._perform(Event(instance, action)) for action in actions)

    def _perform(self, event: Event) -> bool:
        run, kind = self.run, event.action.kind
        run.push(run.done[kind], event)
        for left, right in event.action.disequations:
            run.push(run.disequations, (event.instance.node(left), event.instance.node(right)))
        if kind in (Kind.OPEN, Kind.READ, Kind.TAKE):
            self.goals.append(Supply(event))
        return kind is not Kind.RECEIVE or self.require(event.terms, event.point, late=False)

    def require(self, terms: tuple[Node, ...], before: Point, late: bool) -> bool:
        """The attacker must know the terms. What it can only build is taken apart at once."""
        run, sources = self.run, self.sources[late]
        pending = list(terms)
        seen: set[Node] = set()
        for node in pending:
            while node.link is not None:
                node = node.link
            if node in seen:
                continue
            seen.add(node)
            if not run.estimate.may_know(node.template, late):
                return False
            if node.head == VARIABLE:
                self.chosen.append((node, before, late))
            elif node.args:
                if not sources.of(node.template) and node.head != POWER_HEAD:
                    pending += node.args
                elif not self._want(node, before, late):
                    return False
            elif node in run.owners and not self._require_name(node, before, late):
                return False
        return True

    def _require_name(self, name: Node, before: Point, late: bool) -> bool:
        program = self.run.program
        if not program.is_given(name.template, late):
            return self._want(name, before, late)
        return late or self.run.order(
            Event(self.run.owners[name], program.makers[name.template]).point, before
        )

    def _want(self, term: Node, before: Point, late: bool) -> bool:
        for other in self.wanted[term.head]:
            if other.late <= late and self.unifier.same(other.term, term):
                return self.run.order(other.point, before)
        goal = Know(term, Point(before), late)
        self.run.push(self.wanted[term.head], goal)
        self.goals.append(goal)
        return True

    def settle(self) -> bool:
        """Takes up what the latest bindings have brought about."""
        self.goals += (EqualPowers(*pair) for pair in self.unifier.take_undecided())
        chosen, self.chosen = self.chosen, []
        for entry in chosen:
            if entry[0].link is None:
                self.chosen.append(entry)
            elif not self.require(entry[:1], entry[1], entry[2]):
                return False
        return True


@dataclass(eq=False)
class EqualPowers(Goal):
    left: Node
    right: Node

    def options(self, agenda: Agenda) -> list[Option]:
        unifier = agenda.unifier
        if unifier.same(self.left, self.right):
            return [lambda: True]
        options: list[Option] = []
        mark = len(unifier.trail)
        for way in (unifier.unify_crossed, unifier.unify_straight):
            if way(self.left, self.right):
                options.append(partial(way, self.left, self.right))
            unifier.undo(mark)
        return options


@dataclass(eq=False)
class Honest(Goal):
    """A claim counts only if its peer is a name made by `new honest`."""

    peer: Node

    def options(self, agenda: Agenda) -> list[Option]:
        options: list[Option] = []
        for maker in agenda.run.program.honest:
            fits = partial(self._fits, agenda, maker)
            options += (partial(self._name, agenda, maker, i) for i in agenda.candidates(maker.role, fits))
        return options

    def _fits(self, agenda: Agenda, maker: Action, instance: Instance) -> bool:
        return agenda.unifier.could_unify((self.peer,), instance.terms(maker))

    def _name(self, agenda: Agenda, maker: Action, instance: Instance) -> bool:
        return agenda.unifier.unify(self.peer, instance.terms(maker)[0]) and agenda.advance(instance, maker)


@dataclass(eq=False)
class Supply(Goal):
    """An instance needs a start, or a lookup an entry."""

    need: Event

    def options(self, agenda: Agenda) -> list[Option]:
        options: list[Option] = []
        too_late = self.need.point.onward()
        for supplier in agenda.run.program.suppliers(self.need.action):
            for instance in agenda.candidates(supplier.role, partial(self._fits, agenda, too_late, supplier)):
                options.append(partial(self._supply, agenda, Event(instance, supplier)))
        return options

    def _uses_up(self, supplier: Action) -> bool:
        return self.need.action.kind is Kind.TAKE or (
            isinstance(supplier.step, Start) and not supplier.step.many
        )

    def _fits(self, agenda: Agenda, too_late: set[Point], supplier: Action, instance: Instance) -> bool:
        run, supply = agenda.run, Event(instance, supplier)
        if supply.point in too_late or (
            self._uses_up(supplier) and (supply in run.spent or supply in run.stolen)
        ):
            return False
        return agenda.unifier.could_unify(self.need.terms, supply.terms)

    def _supply(self, agenda: Agenda, supply: Event) -> bool:
        run = agenda.run
        run.push(run.supplies, (self.need, supply))
        if self._uses_up(supply.action):
            run.push(run.spent, supply)
        run.push(supply.point.later, self.need.point)
        unified = all(map(agenda.unifier.unify, self.need.terms, supply.terms))
        return unified and agenda.advance(supply.instance, supply.action)


Wrappers = tuple[tuple[Node, Opener], ...]


@dataclass(eq=False)
class Know(Goal):
    """The attacker first knows a name or an opaque term at `point`: it builds it, or cuts it from an output."""

    term: Node
    point: Point
    late: bool
    """It serves only to reveal a secret, so it may use what leaks after the runs."""
    solved: list[bool] = field(default_factory=list)

    def options(self, agenda: Agenda) -> list[Option]:
        run, unifier = agenda.run, agenda.unifier
        for other in agenda.wanted[self.term.head]:
            settled = other.late < self.late or (other.solved and other.late == self.late)
            if settled and unifier.same(other.term, self.term):
                return [partial(run.order, other.point, self.point)]
        term = unifier.find(self.term)
        options = self._constructions(agenda, term)
        if sources := agenda.sources[self.late].of(term.template):
            too_late = self.point.onward()
            for source in sources:
                fits = partial(self._fits, agenda, too_late, source)
                options += (
                    partial(self._cut, agenda, source, instance)
                    for instance in agenda.candidates(source.action.role, fits)
                )
        return options

    def _constructions(self, agenda: Agenda, term: Node) -> list[Option]:
        unifier = agenda.unifier

        def possible(part: Node) -> bool:
            return agenda.run.estimate.may_know(unifier.find(part).template, self.late)

        options: list[Option] = []
        if term.args and all(map(possible, term.args)):
            options.append(partial(self._build, agenda, term.args))
        if term.head == POWER_HEAD and unifier.may_be_share(term.args[0]):
            base = unifier.find(term.args[0])
            if not base.args or possible(base.args[1]):
                options.append(partial(self._build_crossed, agenda, term))
        return options

    def _build(self, agenda: Agenda, parts: tuple[Node, ...]) -> bool:
        agenda.run.push(self.solved, True)
        return agenda.require(parts, self.point, self.late)

    def _build_crossed(self, agenda: Agenda, power: Node) -> bool:
        """(g^x)^y from g^y and x."""
        unifier = agenda.unifier
        x = unifier.fresh_variable()
        return unifier.unify(unifier.share(x), power.args[0]) and self._build(
            agenda, (unifier.share(power.args[1]), x)
        )

    def _fits(self, agenda: Agenda, too_late: set[Point], source: Source, instance: Instance) -> bool:
        if instance.stages[source.action.stage] in too_late:
            return False
        if source.action.leak is Timing.AFTER and Event(instance, source.action) in agenda.run.spent:
            return False
        if source.is_variable:
            holder = agenda.unifier.find(instance.node(source.term))
            return holder.head == VARIABLE or bool(Unwrap(self, holder).options(agenda))
        return agenda.unifier.could_unify((self.term,), (instance.node(source.term),))

    def _cut(self, agenda: Agenda, source: Source, instance: Instance) -> bool:
        run, output = agenda.run, Event(instance, source.action)
        run.push(self.solved, True)
        run.push(output.point.later, self.point)
        if source.action.leak is Timing.AFTER:
            run.push(run.stolen, output)
        wrappers = tuple((instance.node(wrapper), opener) for wrapper, opener in source.wrappers)
        found = self.find_in(agenda, instance.node(source.term), wrappers, whole=not source.is_variable)
        return found and agenda.advance(instance, source.action)

    def find_in(self, agenda: Agenda, part: Node, wrappers: Wrappers, whole: bool) -> bool:
        """The term is `part`, or else lies somewhere in it, and the attacker opens what is around it."""
        if not whole:
            agenda.goals.append(Unwrap(self, part))
        elif not agenda.unifier.unify(self.term, part):
            return False
        for wrapper, opener in wrappers:
            unknowns: dict[Term, Node] = {}
            if not agenda.unifier.unify(agenda.run.build(opener.sealed, unknowns), wrapper):
                return False
            keys = tuple(agenda.run.build(key, unknowns) for key in opener.keys)
            if not agenda.require(keys, self.point, self.late):
                return False
        return True


@dataclass(eq=False)
class Unwrap(Goal):
    """A wanted term lies in the value of a variable that a role sends on. If nothing ever binds the
    variable, its value was the attacker's own, which taught it nothing."""

    wanted: Know
    holder: Node

    def options(self, agenda: Agenda) -> list[Option] | None:
        if agenda.unifier.find(self.holder).head == VARIABLE:
            return None
        return [
            partial(self.wanted.find_in, agenda, part, wrappers, part.head != VARIABLE)
            for part, wrappers in self._parts(agenda, self.holder, ())
            if self._may_hold(agenda, part)
        ]

    def _may_hold(self, agenda: Agenda, part: Node) -> bool:
        return part.head == VARIABLE or agenda.unifier.could_unify((self.wanted.term,), (part,))

    def _parts(self, agenda: Agenda, whole: Node, wrappers: Wrappers) -> Iterator[tuple[Node, Wrappers]]:
        run = agenda.run
        pending = [whole]
        seen: set[Node] = set()
        for node in map(agenda.unifier.find, pending):
            if node in seen:
                continue
            seen.add(node)
            if run.program.is_transparent(node.head):
                pending += node.args
                continue
            yield node, wrappers
            for opener in run.program.openers(node.head):
                if run.estimate.may_open(node.template, opener, self.wanted.late):
                    yield from self._parts(agenda, node.args[opener.position], (*wrappers, (node, opener)))
