"""Compiles an honest run to straight-line code over bytes, and executes that with real cryptography."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any

from n32verify.analyses.cost.instructions import Instruction, Plumbing, StepId, Translator, execute_one
from n32verify.analyses.cost.meanings import Meanings
from n32verify.analyses.cost.operations import Operation, Primitives
from n32verify.checker.trace import Action, Execution, Instance, Move
from n32verify.checker.values import Evaluator
from n32verify.errors import InputError
from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol
from n32verify.protocol.terms import App, Name, Term, Var, subterms

_OPENING = -1


@frozen
class CompiledRun:
    protocol: Protocol
    meanings: Meanings
    execution: Execution
    instructions: tuple[Instruction, ...]
    order: tuple[StepId, ...]
    """Every step that runs."""
    causes: Mapping[StepId, StepId]
    """The send behind a receive, the put behind a lookup, and (at step -1) the start behind an instance."""
    values: Mapping[StepId, Term]
    """The symbolic message, entry, key or secret of each step that has one."""

    def step(self, place: StepId) -> steps.Step:
        return self.execution.instances[place.instance].role.steps[place.step]

    def party(self, place: StepId) -> str:
        role = self.execution.instances[place.instance].role
        return role.name if role.is_setup else role.title or role.name

    def start_of(self, instance: str) -> StepId | None:
        return self.causes.get(StepId(instance, _OPENING))

    def awaited_by(self, place: StepId) -> Iterator[StepId]:
        """The steps of other instances, or its own entries, that it must wait for."""
        start = self.start_of(place.instance) if place.step == 0 else None
        return filter(None, (start, self.causes.get(place)))

    def sends(self, place: StepId) -> bool:
        return _sends(self.protocol, self.step(place))

    def receives(self, place: StepId) -> bool:
        return place in self.causes and self.sends(self.causes[place])

    def bytes_of(self, place: StepId) -> int:
        return self.meanings.size_of(self.values[place])

    @cached_property
    def recurring(self) -> frozenset[str]:
        """The instances that each connection needs anew: sessions, and setups whose work one uses up."""
        found = {id for id, instance in self.execution.instances.items() if not instance.role.is_setup}
        while missing := next((each for each in self._needed_anew(found) if each not in found), None):
            found.add(missing)
        return frozenset(found)

    def _needed_anew(self, recurring: set[str]) -> Iterator[str]:
        for place, cause in self.causes.items():
            start = self.step(cause)
            is_used_up = (
                not start.many if isinstance(start, steps.Start) else isinstance(self.step(place), steps.Take)
            )
            if cause.instance in recurring:
                yield place.instance
            elif place.instance in recurring and is_used_up:
                yield cause.instance
        for key in self._marked_keys(recurring):
            owners = {each.owner for each in subterms(key) if isinstance(each, Name)}
            if owners and owners.isdisjoint(recurring):
                yield max(owners, key=list(self.execution.instances).index)

    def _marked_keys(self, recurring: set[str]) -> Iterator[Term]:
        """Those that a second connection would find in a store, and stop at."""
        own = [
            (self.step(place), self.values.get(place)) for place in self.order if place.instance in recurring
        ]
        put = {
            (s.store, entry.args[0])
            for s, entry in own
            if isinstance(s, steps.Put) and isinstance(entry, App)
        }
        for step, key in own:
            if key and (
                isinstance(step, steps.Unique)
                or (isinstance(step, steps.Absent) and (step.store, key) in put)
            ):
                yield key


def _sends(protocol: Protocol, step: steps.Step) -> bool:
    """On the network, or on a channel."""
    return isinstance(step, steps.Send) or (
        isinstance(step, steps.Put) and bool(protocol.store(step.store).channel)
    )


def translate(protocol: Protocol, meanings: Meanings, execution: Execution) -> CompiledRun:
    """The execution gives only the schedule: who runs when, and which message or entry each step gets."""
    run = _RunCompiler(protocol, meanings, execution)
    values = {}
    for event in execution.events:
        if event.move.action is Action.OPENS:
            run.open(event.move)
        elif event.step and event.move.actor in execution.instances:
            instance, value = execution.instances[event.move.actor], event.value
            index = instance.role.steps.index(event.step)
            run.advance(instance, index + 1, event.move)
            if isinstance(event.step, steps.Put) and _sends(protocol, event.step) and isinstance(value, App):
                value = value.args[1]  # Its address is the transport's business.
            if value is not None:
                values[StepId(instance.id, index)] = value
    for instance in execution.instances.values():
        run.advance(instance, instance.position, None)
    return CompiledRun(
        protocol, meanings, execution, tuple(run.instructions), tuple(run.order), run.causes, values
    )


class _RunCompiler:
    def __init__(self, protocol: Protocol, meanings: Meanings, execution: Execution) -> None:
        self.instructions: list[Instruction] = []
        self.order: list[StepId] = []
        self.causes: dict[StepId, StepId] = {}
        self._protocol, self._instances = protocol, execution.instances
        key_pairs: dict[tuple[Operation, Term], int] = {}
        evaluate = Evaluator(protocol.signature).term
        self._translators = {
            id: Translator(meanings, self.instructions, key_pairs, partial(evaluate, values=instance.values))
            for id, instance in execution.instances.items()
        }
        self._positions = dict.fromkeys(execution.instances, 0)
        self._handles: dict[str, tuple[StepId, tuple[int, ...]]] = {}

    def open(self, move: Move) -> None:
        if move.subject:
            arguments = self._follow(move.subject, StepId(move.actor, _OPENING))
            parameters = self._instances[move.actor].role.parameters
            self._translators[move.actor].variables.update(zip(parameters, arguments, strict=True))

    def advance(self, instance: Instance, position: int, move: Move | None) -> None:
        translator = self._translators[instance.id]
        for index in range(self._positions[instance.id], position):
            place = translator.place = StepId(instance.id, index)
            step = instance.role.steps[index]
            self.order.append(place)
            handle = "" if not move else move.recipe.name if isinstance(move.recipe, Var) else move.subject
            made = translator.step(step, self._follow(handle, place) if steps.is_input(step) else ())
            if _sends(self._protocol, step):
                made = (*made[:-1], translator.emit(Plumbing.SEND, made[-1]))
            if isinstance(step, steps.Send | steps.Put | steps.Start):
                self._handles[handle] = place, made
        self._positions[instance.id] = position

    def _follow(self, handle: str, place: StepId) -> tuple[int, ...]:
        self.causes[place], slots = self._handles[handle]
        return slots


def execute(program: CompiledRun, primitives: Primitives) -> list[Any]:
    """The result of each instruction."""
    results: list[Any] = []
    for instruction in program.instructions:
        try:
            results.append(execute_one(instruction, results, primitives))
        except ValueError as error:
            step = program.step(instruction.place)
            raise InputError(
                f"with real cryptography, {instruction.place.instance} stops at `{step.name}`: {error}",
                step.location,
                hint="real signatures and public-key ciphertexts are randomised, so two parties never "
                "compute the same one, and `xor` pads to its longer operand",
            ) from None
    return results
