"""Runs one schedule on both sides of a description, and evaluates the attacker's test on each.

The attacker opens instances and hands them messages. An instance then runs on until it needs a message or an
entry. Which branch it takes and which entry it finds are hidden, so a side is the set of all ways in which it
can have run. A test tells the sides apart if it holds in some way on one, and in none on the other: that
refutes trace equivalence, and so diff-equivalence.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import combinations

from n32verify.checker.machine import Machine, ReplayError
from n32verify.checker.trace import Action, Move
from n32verify.checker.values import ATTACKER_NAME, Evaluator, Stop
from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.problem import Problem, Timing
from n32verify.protocol.sides import Side
from n32verify.protocol.terms import ATTACKER, TUPLE, App, Term, Var, substitute, variables

MOST_WAYS = 64
TESTS = (Action.COMPARES, Action.EVALUATES)
_PARENT = re.compile(r"(\w+#[0-9]+)(?:\.s([1-9][0-9]{0,5}))?")


@frozen
class Way:
    """One way in which a side can have run."""

    machine: Machine
    outputs: Mapping[str, str]
    """The machine's handle for each of the schedule's: `client#1.m2` is the second thing that the instance
    gives away, and `client#1.l1` the first that leaks after the runs."""
    ends: tuple[int, ...] = ()
    """How many events there were after each move of the schedule."""

    @cached_property
    def frame(self) -> dict[str, Term]:
        """What the attacker has if the runs end here."""
        machine = self.machine
        return {
            name: machine.knowledge.get(handle) or machine.made[handle].value
            for name, handle in self.outputs.items()
            if handle in machine.knowledge or machine.leak_time(handle) is not Timing.NEVER
        }

    @cached_property
    def timing(self) -> tuple[frozenset[Term], ...]:
        """The deadlines that had passed after each move."""
        made, clock = self.machine.made, self.machine.problem.protocol.clock
        puts = (
            (number, made[event.move.subject])
            for number, event in enumerate(self.machine.events if clock else ())
            if event.move.action is Action.PUTS
        )
        passed = [
            (number, each.value)
            for number, each in puts
            if isinstance(each.step, steps.Put) and each.step.store == clock
        ]
        return tuple(frozenset(entry for number, entry in passed if number < end) for end in self.ends)

    def values(self, test: Move) -> tuple[Term | None, ...]:
        """Of its recipes. None for one that fails."""
        return tuple(map(self._value, recipes_of(test)))

    def passes(self, test: Move) -> bool:
        first, *others = self.values(test)
        return first is not None and all(each is first for each in others)

    def _value(self, recipe: Term) -> Term | None:
        with suppress(Stop):
            return self.machine.evaluator.recipe(recipe, self.frame, self.machine.problem.scenario.weaknesses)
        return None

    def with_thefts(self, recipe: Term) -> tuple[Machine, Term]:
        """A fork that has stolen what there is of the recipe's leaks, and the recipe in its handles."""
        machine, own = self.machine.fork(), [each for each in variables(recipe) if each in self.frame]
        for handle in (self.outputs[each] for each in own):
            if handle not in machine.knowledge:
                machine.perform(Move(ATTACKER, Action.STEALS, handle))
        return machine, substitute(recipe, {each: Var(self.outputs[each]) for each in own})


def recipes_of(test: Move) -> tuple[Term, ...]:
    recipe = test.recipe
    if test.action is Action.EVALUATES and recipe:
        return (recipe,)
    if (
        test.action is Action.COMPARES
        and isinstance(recipe, App)
        and (recipe.symbol, len(recipe.args)) == (TUPLE, 2)
    ):
        return recipe.args
    raise ReplayError("a test evaluates one recipe, or compares two")


def is_late(handle: str) -> bool:
    return ".l" in handle


@frozen
class Experiment:
    problem: Problem
    moves: tuple[Move, ...]
    ways: Mapping[Side, tuple[Way, ...]]
    paths: Mapping[Side, "_Paths"]

    @classmethod
    def of(cls, problem: Problem) -> "Experiment":
        evaluator, sides = Evaluator(problem.protocol.signature), problem.sides
        ways = {side: (Way(Machine(each, evaluator), {}),) for side, each in sides.items()}
        return cls(problem, (), ways, {side: _Paths(each.protocol) for side, each in sides.items()})

    def after(self, move: Move) -> "Experiment":
        """Raises ReplayError if the attacker cannot make the move on both sides."""
        self._check(move)
        ways = {side: tuple(self._ways_after(side, move)) for side in Side}
        for side, own in ways.items():
            if not own:
                raise ReplayError(f"its recipe fails on the {side} side")
            if len(own) > MOST_WAYS:
                raise ReplayError(f"the {side} side can have run in more than {MOST_WAYS} ways")
        return replace(self, moves=(*self.moves, move), ways=ways)

    def witness(self, test: Move) -> tuple[Side, Way] | None:
        """The only side on which the test can hold, and how. None if it tells nothing."""
        found = [(side, way) for side in Side for way in self.ways[side] if way.passes(test)]
        if len({side for side, _ in found}) != 1:
            return None
        # A role that waits for a deadline makes it pass, but time is the attacker's, and one for both sides.
        timings = {way.timing for way in self.ways[found[0][0].other]}
        return next(((side, way) for side, way in found if way.timing in timings), None)

    def _check(self, move: Move) -> None:
        opened = {each.actor for each in self.moves}
        if move.action is Action.OPENS:
            role = self.paths[Side.LEFT].first_paths.get(move.actor.partition("#")[0])
            if move.actor in opened or not role or not re.fullmatch(r"\w+#[0-9]+", move.actor):
                raise ReplayError(f"`{move.actor}` is no new instance of a role")
            parent = _PARENT.fullmatch(move.subject)
            is_root = any(role.name == each.name for each in self.problem.protocol.roots)
            if not (not move.subject if is_root else parent and parent[1] in opened):
                raise ReplayError(f"nothing starts {move.actor}")
        elif move.action not in (Action.RECEIVES, Action.RUNS) or move.actor not in opened:
            raise ReplayError("an instance opens, and then receives or runs")
        elif move.action is Action.RECEIVES:
            if move.recipe is None or any(map(is_late, variables(move.recipe))):
                raise ReplayError("no honest step may follow a late leak")
            is_forwarded = isinstance(move.recipe, Var) and not ATTACKER_NAME.fullmatch(move.recipe.name)
            if self.problem.scenario.is_passive and not is_forwarded:
                raise ReplayError("a passive attacker only passes messages on")

    def _ways_after(self, side: Side, move: Move) -> Iterator[Way]:
        for way in self.ways[side]:
            if (machine := _moved(way, move)) is None:
                continue
            for settled in self.paths[side].settled(machine, move.actor):
                outputs = {**way.outputs, **dict(_outputs(settled, move.actor))}
                yield Way(settled, outputs, (*way.ends, len(settled.events)))


def _moved(way: Way, move: Move) -> Machine | None:
    """None if the attacker sees its recipe fail. It does not see whether the instance listens."""
    if move.recipe is None:
        machine = way.machine.fork()
        if move.action is Action.OPENS and (start := _start(machine, move)) is not None:
            with suppress(Stop):
                machine.perform(replace(move, subject=start))
        return machine
    if not way.passes(replace(move, action=Action.EVALUATES)):
        return None
    machine, recipe = way.with_thefts(move.recipe)
    state = machine.running.get(move.actor)
    if state and not state.stop and isinstance(state.next_step, steps.Receive):
        try:
            machine.perform(replace(move, recipe=recipe))
        except Stop as stop:
            machine.halt(move.actor, stop)
    return machine


def _start(machine: Machine, move: Move) -> str | None:
    """`setup#1.s2` is the second step by which that instance has started this role."""
    if not (named := _PARENT.fullmatch(move.subject)):
        return ""
    role = move.actor.partition("#")[0]
    made = ((handle, each.step) for handle, each in machine.made.items() if each.actor == named[1])
    starts = [handle for handle, step in made if isinstance(step, steps.Start) and step.role == role]
    return next(iter(starts[int(named[2] or 1) - 1 :]), None)


def _outputs(machine: Machine, actor: str) -> Iterator[tuple[str, str]]:
    if (state := machine.running.get(actor)) is None:
        return
    moves = (event.move for event in machine.events if event.move.actor == actor)
    made = (move.subject for move in moves if move.action in (Action.SENDS, Action.PUTS))
    counts = dict.fromkeys("nml", 0)
    for step in state.role.steps[: state.position]:
        if isinstance(step, steps.New | steps.Send | steps.Put):
            counts["n"] += isinstance(step, steps.New)
            handle = f"{actor}.n{counts['n']}" if isinstance(step, steps.New) else next(made)
            timing = Timing.BEFORE
            if not isinstance(step, steps.Send) and not (isinstance(step, steps.New) and step.public):
                timing = machine.problem.leak_of(state.role, step)
            if letter := {Timing.BEFORE: "m", Timing.AFTER: "l"}.get(timing):
                counts[letter] += 1
                yield f"{actor}.{letter}{counts[letter]}", handle


class _Paths:
    """The paths of each written role, as a tree: an instance changes to the path whose condition passes."""

    def __init__(self, protocol: Protocol) -> None:
        self._families: dict[str, list[Role]] = {}
        for role in protocol.roles:
            self._families.setdefault(role.name if role.is_attackers else role.written_name, []).append(role)
        self.first_paths = {name: paths[0] for name, paths in self._families.items()}
        self._keys = {role.name: [*map(_key, role.steps)] for role in protocol.roles}
        for one, other in (pair for paths in self._families.values() for pair in combinations(paths, 2)):
            parting = (
                pair for pair in zip(one.steps, other.steps, strict=False) if _key(pair[0]) != _key(pair[1])
            )
            if not (pair := next(parting, None)) or pair[0].location != pair[1].location:
                raise ReplayError(f"the paths of `{one.family}` part elsewhere than at a condition")

    def settled(self, machine: Machine, actor: str) -> Iterator[Machine]:
        """Each way in which the instance runs on, until it waits or stops."""
        pending, count = [machine], 0
        while pending and count <= MOST_WAYS:
            machine = pending.pop()
            if actor in machine.running and (successors := self._successors(machine, actor)):
                pending += reversed(successors)
            else:
                count += 1
                yield machine

    def _successors(self, machine: Machine, actor: str) -> list[Machine]:
        state = machine.running[actor]
        if (step := state.next_step) is None or isinstance(step, steps.Receive):
            return []
        if len(self._turns(state.role, state.position)) == 1:
            return _stepped(machine, actor)
        if machine.is_halted(actor):
            return []
        if not (passed := list(self._through(machine, actor, step.location))):
            machine.halt(actor, Stop("it has no branch to take"))
        return passed

    def _through(self, machine: Machine, actor: str, condition: object) -> Iterator[Machine]:
        """A condition can be several steps. An instance that fails one of them was on the wrong path."""
        state = machine.running[actor]
        if state.next_step is None or state.next_step.location != condition:
            yield machine
            return
        for path in self._turns(state.role, state.position):
            turned = machine.fork()
            turned.divert(actor, path)
            has_moved = turned.running[actor].position > state.position
            for each in [turned] if has_moved else _stepped(turned, actor):
                yield from self._through(each, actor, condition)

    def _turns(self, role: Role, position: int) -> list[Role]:
        """One path for each step that can come next."""
        if not role.family or role.is_attackers:
            return [role]
        keys, so_far = self._keys, self._keys[role.name][:position]
        alike = (each for each in self._families[role.family] if keys[each.name][:position] == so_far)
        return [*{keys[each.name][position]: each for each in reversed([*alike])}.values()][::-1]


def _key(step: steps.Step) -> tuple[object, ...]:
    store = step.store if isinstance(step, steps.StoreStep) else ""
    return type(step), step.location, step.text, store, isinstance(step, steps.Read) and step.while_empty


def _stepped(machine: Machine, actor: str) -> list[Machine]:
    """After the instance's next move. A lookup waits for an entry, and any other step that fails stops it."""
    state = machine.running[actor]
    if state.stop:
        return []
    move, found = machine.forced_move(actor), []
    if not isinstance(step := state.next_step, steps.Lookup):
        try:
            machine.perform(move)
        except Stop as stop:
            machine.halt(actor, stop)
            return []
        return [machine]
    for entry in {machine.made[each].value: each for each in reversed(machine.entries(step.store))}.values():
        with suppress(Stop):
            (fork := machine.fork()).perform(replace(move, subject=entry))
            found.append(fork)
    return found[::-1]
