"""Makes moves one by one against a description. It is the operational semantics of docs/semantics.md, as an
interpreter.
"""

import re
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import assert_never

from n32verify.checker.trace import Action, Event, Execution, Instance, Move
from n32verify.checker.values import Evaluator, Stop
from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Role
from n32verify.protocol.problem import Problem, Timing
from n32verify.protocol.signature import Signature
from n32verify.protocol.terms import ATTACKER, TUPLE, App, Name, Term, match


def action_of(step: steps.Step) -> Action | None:
    """None for a step that is no move: it concerns one instance alone, and runs as soon as it can."""
    match step:
        case steps.New() | steps.Let() | steps.Check() | steps.Unmatched():
            return None
        case steps.Start():
            return Action.STARTS
        case steps.Send():
            return Action.SENDS
        case steps.Receive():
            return Action.RECEIVES
        case steps.Put():
            return Action.PUTS
        case steps.Read():
            return Action.READS
        case steps.Take():
            return Action.TAKES
        case steps.Unique():
            return Action.MARKS
        case steps.Absent():
            return Action.MISSES
        case steps.Begin():
            return Action.BEGINS
        case steps.End():
            return Action.ENDS
        case steps.Secret():
            return Action.CLAIMS
        case _:
            assert_never(step)


class ReplayError(Exception):
    """The moves are no run of the description, or break nothing."""


def evaluate_recipe(signature: Signature, knowledge: Mapping[str, Term], recipe: Term) -> Term:
    """The value of part of a recipe that has replayed."""
    return Evaluator(signature).recipe(recipe, knowledge, tuple(rule.name for rule in signature.destructors))


@frozen
class Running:
    role: Role
    values: dict[str, Term]
    position: int = 0
    moved_to: int = 0
    """The position after its latest move."""
    stop: Stop | None = None
    """Why the step at `position` failed."""

    @property
    def next_step(self) -> steps.Step | None:
        return self.role.steps[self.position] if self.position < len(self.role.steps) else None


@frozen
class Made:
    """A name, a store entry or a start."""

    actor: str
    step: steps.New | steps.Put | steps.Start
    value: App | Name
    event: int
    """The index of the event with which it came to be."""


class Machine:
    def __init__(self, problem: Problem, evaluator: Evaluator | None = None) -> None:
        self.problem = problem
        self.evaluator = evaluator or Evaluator(problem.protocol.signature)
        self.events: list[Event] = []
        self.running: dict[str, Running] = {}
        self.knowledge: dict[str, Term] = {}
        self.made: dict[str, Made] = {}
        self._spent: set[str] = set()
        self._marks: set[tuple[str, Term]] = set()
        self._honest: set[Term] = set()
        self._revealed: set[Term] = set()
        self._excusable: list[tuple[int, Term]] = []
        """The claims that a later reveal of a tag would excuse."""
        self._halted: set[str] = set()
        self._runs_are_over = False

    def fork(self) -> "Machine":
        twin = copy(self)
        vars(twin).update(
            {key: copy(part) for key, part in vars(self).items() if isinstance(part, list | dict | set)}
        )
        return twin

    def execution(self) -> Execution:
        instances = {
            id: Instance(id, state.role, state.values, state.moved_to if state.next_step else state.position)
            for id, state in self.running.items()
        }
        return Execution(tuple(self.events), instances, dict(self.knowledge))

    def perform(self, move: Move) -> None:
        """Raises Stop if the move is not possible."""
        if move.actor == ATTACKER:
            self.events.append(self._attack(move))
            return
        if self._runs_are_over:
            raise Stop("no honest step may follow a late leak")
        event, state = self._open(move) if move.action is Action.OPENS else self._step(move)
        self.running[move.actor] = self._run_on(move.actor, state)
        self.events.append(event)

    def halt(self, actor: str, stop: Stop) -> None:
        """For good, at a move that failed."""
        self.running[actor] = replace(self.running[actor], stop=stop)
        self._halted.add(actor)

    def is_halted(self, actor: str) -> bool:
        return actor in self._halted

    def divert(self, actor: str, path: Role) -> None:
        """The instance goes on along another path of its role, which has had the same steps so far."""
        state = self.running[actor]
        twins = {
            id(old): new for old, new in zip(state.role.steps[: state.position], path.steps, strict=False)
        }
        self.events = [
            replace(each, step=twins[id(each.step)]) if each.move.actor == actor and each.step else each
            for each in self.events
        ]
        # A leak by use gives a name a class only on the paths that use it.
        for handle, made in self.made.items():
            if made.actor == actor and isinstance(twin := twins.get(id(made.step)), steps.New):
                self.made[handle] = replace(made, step=twin)
        self.running[actor] = self._run_on(
            actor, replace(state, role=path, values=dict(state.values), stop=None)
        )

    def usable_starts(self, role: str) -> list[str]:
        return [
            handle
            for handle, made in self.made.items()
            if isinstance(made.step, steps.Start) and made.step.role == role and handle not in self._spent
        ]

    def entries(self, store: str) -> list[str]:
        return [
            handle
            for handle, made in self.made.items()
            if isinstance(made.step, steps.Put) and made.step.store == store and not self._is_gone(handle)
        ]

    def _is_gone(self, handle: str) -> bool:
        """Whether an entry was taken, or has expired."""
        made, protocol = self.made[handle], self.problem.protocol
        if protocol.clock and isinstance(made.step, steps.Put) and protocol.store(made.step.store).expires:
            assert isinstance(made.value, App) and isinstance(made.value.args[1], App)
            if (protocol.clock, made.value.args[1].args[1]) in self._marks:
                return True
        return handle in self._spent

    def leak_time(self, handle: str) -> Timing:
        made = self.made.get(handle)
        if made is None or isinstance(made.step, steps.Start):
            return Timing.NEVER
        timing = self.problem.leak_of(self.running[made.actor].role, made.step)
        return Timing.NEVER if timing is Timing.AFTER and self._is_gone(handle) else timing

    def forced_move(self, actor: str) -> Move:
        """The instance's next move, less what the attacker chooses: the recipe, or the entry found."""
        state = self.running[actor]
        step = state.next_step
        if step is None:
            raise Stop(f"{actor} has no step left")
        if state.stop:
            raise Stop(f"{actor} stopped at `{step.name}`: {state.stop}", state.stop.sides)
        action = action_of(step)
        assert action, "an instance that has not stopped waits at a move"
        match step:
            case steps.Send() | steps.Put() | steps.Start():
                letter = {Action.SENDS: "m", Action.PUTS: "e", Action.STARTS: "s"}[action]
                return Move(actor, action, f"{letter}{1 + sum(e.move.action is action for e in self.events)}")
            case steps.Receive() | steps.Read() | steps.Take():
                return Move(actor, action)
            case steps.New() | steps.Let() | steps.Check() | steps.Unmatched():
                raise Stop(f"`{step.name}` is no move")
            case steps.Unique() | steps.Absent():
                return Move(actor, action, step.store)
            case steps.Begin() | steps.End() | steps.Secret():
                return Move(actor, action, step.label)
            case _:
                assert_never(step)

    def _attack(self, move: Move) -> Event:
        if move.action is Action.REVEALS:
            return Event(move, value=self._built(move))
        if move.action is not Action.STEALS:
            raise Stop("the attacker only steals and reveals")
        timing = self.leak_time(move.subject)
        if timing is Timing.NEVER:
            raise Stop(f"`{move.subject}` does not leak in this scenario, or is not there to leak")
        self._runs_are_over |= timing is Timing.AFTER
        made = self.made[move.subject]
        self.knowledge[move.subject] = made.value
        return Event(move, made.step, made.value, timing=timing)

    def _built(self, move: Move) -> Term:
        if move.recipe is None:
            raise Stop("the move has no recipe")
        return self.evaluator.recipe(move.recipe, self.knowledge, self.problem.scenario.weaknesses)

    def _open(self, move: Move) -> tuple[Event, Running]:
        protocol, name = self.problem.protocol, move.actor.partition("#")[0]
        if move.actor in self.running or not re.fullmatch(r"\w+#[0-9]+", move.actor):
            raise Stop(f"`{move.actor}` is not a new instance")
        if not any(role.name == name for role in protocol.roles):
            raise Stop(f"the description has no role `{name}`")
        role = protocol.role(name)
        if not move.subject and any(role is root for root in protocol.roots):
            return Event(move), Running(role, {})
        if move.subject not in self.usable_starts(name):
            raise Stop(f"no unused start allows this instance of `{name}`")
        start = self.made[move.subject]
        assert isinstance(start.step, steps.Start) and isinstance(start.value, App)
        if not start.step.many:
            self._spent.add(move.subject)
        values = dict(zip(role.parameters, start.value.args, strict=True))
        return Event(move, value=start.value), Running(role, values)

    def _step(self, move: Move) -> tuple[Event, Running]:
        if move.actor not in self.running:
            raise Stop(f"{move.actor} has not opened")
        state, forced = self.running[move.actor], self.forced_move(move.actor)
        step, values = state.role.steps[state.position], dict(state.values)
        if move.action is not forced.action or forced.subject not in ("", move.subject):
            raise Stop(
                f"the next move of {move.actor} is `{forced.action} {forced.subject}`, at `{step.name}`"
            )
        value = self._act(move, step, values)
        counts = not isinstance(step, steps.Claim) or self._counts(step, values)
        if state.role.reveals and isinstance(step, steps.Begin):
            self._reveal(self.evaluator.term(step.args[0], values))
        timing = Timing.ANYTIME if state.role.reveals and isinstance(step, steps.Send) else None
        return Event(move, step, value, counts, timing), Running(
            state.role, values, state.position + 1, state.position + 1
        )

    def _counts(self, claim: steps.Claim, values: Mapping[str, Term]) -> bool:
        tags = [(self.evaluator.term(each.tag, values), each.is_ever) for each in claim.excuses]
        self._excusable += ((len(self.events), tag) for tag, is_ever in tags if is_ever)
        is_honest = all(self.evaluator.term(peer, values) in self._honest for peer in claim.peers)
        return is_honest and self._revealed.isdisjoint(tag for tag, _ in tags)

    def _reveal(self, tag: Term) -> None:
        self._revealed.add(tag)
        for index in (index for index, excuse in self._excusable if excuse is tag):
            self.events[index] = replace(self.events[index], counts=False)

    def _look_up(self, handle: str, step: steps.Lookup, values: dict[str, Term]) -> Term:
        if handle not in self.entries(step.store):
            raise Stop(f"`{handle}` is not in the store `{step.store}`")
        entry = self.made[handle].value
        assert isinstance(entry, App)
        self.evaluator.pattern(step.key, entry.args[0], values)
        self.evaluator.pattern(step.value, entry.args[1], values)
        if isinstance(step, steps.Read) and step.while_empty:
            left = (self.made[each].value for each in self.entries(step.while_empty))
            if any(isinstance(each, App) and each.args[0] is entry.args[0] for each in left):
                raise Stop(f"the store `{step.while_empty}` still has this key")
        if isinstance(step, steps.Take):
            self._spent.add(handle)
        return entry

    def _act(self, move: Move, step: steps.Step, values: dict[str, Term]) -> Term:
        """Extends `values`, and returns what the move's event carries."""

        def evaluated(*terms: Term) -> App:
            return App(TUPLE, tuple(self.evaluator.term(term, values) for term in terms))

        match step:
            case steps.Receive():
                message = self._built(move)
                self.evaluator.pattern(step.pattern, message, values)
                return message
            case steps.Read() | steps.Take():
                return self._look_up(move.subject, step, values)
            case steps.Send():
                return self.knowledge.setdefault(move.subject, self.evaluator.term(step.term, values))
            case steps.Secret():
                return self.evaluator.term(step.term, values)
            case steps.Begin() | steps.End():
                return evaluated(*step.args)
            case steps.Put():
                entry = self._make(move, step, evaluated(step.key, step.value))
                self._marks.add((step.store, entry.args[0]))
                return entry
            case steps.Start():
                return self._make(move, step, evaluated(*step.args))
            case steps.Unique() | steps.Absent():
                key = self.evaluator.term(step.key, values)
                if (step.store, key) in self._marks:
                    raise Stop(f"the store `{step.store}` already has this key")
                if isinstance(step, steps.Unique):
                    self._marks.add((step.store, key))
                return key
            case steps.New() | steps.Let() | steps.Check() | steps.Unmatched():
                raise Stop(f"`{step.name}` is no move")
            case _:
                assert_never(step)

    def _make(self, move: Move, step: steps.Put | steps.Start, value: App) -> App:
        self.made[move.subject] = Made(move.actor, step, value, len(self.events))
        return value

    def _run_on(self, actor: str, state: Running) -> Running:
        values, position = state.values, state.position
        try:
            for step in state.role.steps[position:]:
                match step:
                    case steps.New():
                        ordinal = sum(isinstance(each, steps.New) for each in state.role.steps[:position]) + 1
                        values[step.variable] = self._new_name(actor, f"{actor}.n{ordinal}", step)
                    case steps.Let():
                        self.evaluator.pattern(step.pattern, self.evaluator.term(step.term, values), values)
                    case steps.Check():
                        self._check(step, values)
                    case steps.Unmatched():
                        given = tuple(self.evaluator.term(each, values) for each in step.values)
                        if match(App(TUPLE, step.form.parts), App(TUPLE, given), {}):
                            raise Stop("the condition holds")
                    case steps.Send() | steps.Receive() | steps.Begin() | steps.End() | steps.Secret():
                        break
                    case steps.StoreStep() | steps.Start():
                        break
                    case _:
                        assert_never(step)
                position += 1
        except Stop as stop:
            return Running(state.role, values, position, state.moved_to, stop)
        return Running(state.role, values, position, state.moved_to, state.stop)

    def _new_name(self, actor: str, handle: str, step: steps.New) -> Name:
        name = Name(actor, step.variable)
        self.made[handle] = Made(actor, step, name, len(self.events))
        if step.public:
            self.knowledge[handle] = name
        if step.honest:
            self._honest.add(name)
        return name

    def _check(self, step: steps.Check, values: Mapping[str, Term]) -> None:
        left, right = self.evaluator.term(step.left, values), self.evaluator.term(step.right, values)
        if step.equal and left is not right:
            raise Stop("the two sides differ", (left, right))
        if not step.equal and left is right:
            raise Stop("the two sides are equal")
