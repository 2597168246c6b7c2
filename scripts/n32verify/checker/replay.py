"""Replays a trace, with no help from the engine that found it, and checks that it breaks the property."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from functools import cached_property, lru_cache

from n32verify.checker.machine import Machine, ReplayError
from n32verify.checker.trace import Action, Event, Execution, Move, Trace
from n32verify.checker.values import Evaluator, Stop
from n32verify.protocol import steps
from n32verify.protocol.flow import WHOLE, Part
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import AttackKind, Problem, Property, Scenario, Timing
from n32verify.protocol.sides import Side
from n32verify.protocol.signature import Signature
from n32verify.protocol.terms import ATTACKER, Term
from n32verify.protocol.theories import without_group_algebra


@frozen
class AttackShape:
    """What the gate compares: two attacks of one shape are the same attack."""

    kind: AttackKind
    reach: tuple[str, ...]
    """How far each instance runs, sorted: the role and the step of its last move."""
    leaks: tuple[str, ...]
    """What is stolen and when, sorted: `psk of setup, after`."""


@frozen
class Theft:
    """A secret that leaks, or is revealed."""

    event: int
    step: steps.New | steps.Put
    """That made it."""
    owner: str
    """The role of that step, as written."""
    value: Term
    timing: Timing


@frozen
class SideRun:
    """What a distinguisher's schedule comes to on one side."""

    execution: Execution
    ends: tuple[int, ...]
    """How many events there were after each move of the schedule. Thefts for the test may follow."""
    handles: Mapping[str, str]
    """The execution's handle for each of the schedule's that this side has."""
    values: tuple[Term | None, ...]
    """Of the test's recipes. None for one that fails."""


@frozen
class Distinction:
    test: Move
    holds_on: Side
    runs: Mapping[Side, SideRun]


@frozen
class Attack:
    """A trace that replayed."""

    kind: AttackKind
    execution: Execution
    culprits: tuple[int, ...]
    """Indices of events. Forgery: the end. Replay: both ends. Disclosure: the claim and the revelation."""
    thefts: tuple[Theft, ...]
    shape: AttackShape
    replayed: tuple[Problem, Property, Trace] = field(compare=False, repr=False)
    distinction: Distinction | None = None
    """Of a distinguisher. It has no culprits, and its execution is of the side on which the test holds."""

    @cached_property
    def needs_group_algebra(self) -> bool:
        """It needs more of Diffie-Hellman than (g^x)^y = (g^y)^x, which is all that some engines have."""
        return not self.distinction and _needs_group_algebra(*self.replayed)


@frozen
class _Setting:
    """A problem as a key. Its protocol counts by identity, since hashing one costs more than a replay."""

    protocol_identity: int
    scenario: Scenario
    problem: Problem = field(compare=False)


def replay(problem: Problem, prop: Property, trace: Trace) -> Attack:
    return _replay(_Setting(id(problem.protocol), problem.scenario, problem), prop, trace)


# The runner, the gate and the pages each ask about the same trace.
@lru_cache(maxsize=256)
def _replay(setting: _Setting, prop: Property, trace: Trace) -> Attack:
    if trace.kind not in prop.attack_kinds:
        raise ReplayError(f"a {trace.kind} does not break {prop.id}, which is {prop.kind}")
    if trace.kind is AttackKind.DISTINGUISHER:
        return _distinguished(setting.problem, prop, trace)
    machine = Machine(setting.problem, _evaluator(setting.problem.protocol.signature))
    culprits, thefts = _run(machine, prop, trace), tuple(_thefts(machine))
    return Attack(
        kind=trace.kind,
        execution=machine.execution(),
        culprits=culprits,
        thefts=thefts,
        shape=_shape(machine, trace.kind, thefts),
        replayed=(setting.problem, prop, trace),
    )


# Traces of one description call its macros on much the same values.
@lru_cache(maxsize=8)
def _evaluator(signature: Signature) -> Evaluator:
    return Evaluator(signature)


def secrets_in(value: Term | None, parts: Sequence[Part]) -> list[Term]:
    """What a `secret` step with this value claims."""
    return [secret for part in (WHOLE, *parts) if value and (secret := part.of(value))]


def violation(machine: Machine, prop: Property, kind: AttackKind) -> tuple[int, ...] | None:
    """The first events that break the property in this way."""
    events = machine.events
    parts = machine.problem.secret_parts(prop) if kind is AttackKind.DISCLOSURE else ()
    action = Action.CLAIMS if kind is AttackKind.DISCLOSURE else Action.ENDS

    def labelled(wanted: Action) -> Iterator[tuple[int, Event]]:
        return (
            (i, e) for i, e in enumerate(events) if (e.move.action, e.move.subject) == (wanted, prop.label)
        )

    claims = [(index, event.value) for index, event in labelled(action) if event.counts]
    for index, value in claims:
        if kind is AttackKind.FORGERY:
            if not any(
                earlier < index and begin.value is value for earlier, begin in labelled(Action.BEGINS)
            ):
                return (index,)
        elif kind is AttackKind.REPLAY:
            if (first := next(i for i, other in claims if other is value)) < index:
                return first, index
        else:
            secrets = secrets_in(value, parts)
            for later, event in enumerate(events):
                if event.move.action is Action.REVEALS and event.value in secrets:
                    return index, later
    return None


def _run(machine: Machine, prop: Property, trace: Trace) -> tuple[int, ...]:
    for number, move in enumerate(trace.moves, 1):
        try:
            machine.perform(move)
        except Stop as stop:
            raise _impossible(number, move, stop) from None
    culprits = violation(machine, prop, trace.kind)
    if culprits is None:
        raise ReplayError(f"every move is possible, but they make no {trace.kind} that breaks {prop.id}")
    return culprits


def _impossible(number: int, move: Move, cause: Exception) -> ReplayError:
    told = f"{move.actor} {move.action} {move.subject}".strip()
    return ReplayError(f"move {number} ({told}) is not possible: {cause}")


def _distinguished(problem: Problem, prop: Property, trace: Trace) -> Attack:
    from n32verify.checker.experiment import TESTS, Experiment

    test = trace.moves[-1] if trace.moves else None
    if not test or not test.recipe or test.actor != ATTACKER or test.action not in TESTS:
        raise ReplayError("a distinguisher ends with the attacker's test")
    experiment = Experiment.of(problem)
    for number, move in enumerate(trace.moves[:-1], 1):
        try:
            experiment = experiment.after(move)
        except ReplayError as error:
            raise _impossible(number, move, error) from None
    if not (found := experiment.witness(test)):
        if len({any(way.passes(test) for way in ways) for ways in experiment.ways.values()}) > 1:
            raise ReplayError("the test differs only where a deadline passes on one side only")
        raise ReplayError("every move is possible, but the test comes out the same on both sides")
    side, way = found
    ways = {each: way if each is side else experiment.ways[each][0] for each in Side}
    machines = {each: ways[each].with_thefts(test.recipe)[0] for each in Side}
    runs = {s: SideRun(machines[s].execution(), w.ends, w.outputs, w.values(test)) for s, w in ways.items()}
    thefts = tuple(_thefts(machines[side]))
    shape = _shape(machines[side], trace.kind, thefts)
    distinction = Distinction(test, side, runs)
    return Attack(trace.kind, runs[side].execution, (), thefts, shape, (problem, prop, trace), distinction)


def _needs_group_algebra(problem: Problem, prop: Property, trace: Trace) -> bool:
    if not problem.protocol.has_powers:
        return False
    try:
        _run(Machine(problem, Evaluator(problem.protocol.signature, without_group_algebra)), prop, trace)
    except ReplayError:
        return True
    return False


def _shape(machine: Machine, kind: AttackKind, thefts: Sequence[Theft]) -> AttackShape:
    last_moves = {event.move.actor: event for event in machine.events if event.move.actor != ATTACKER}
    reach = [
        f"{machine.running[actor].role.name} " + (f"to `{event.step.name}`" if event.step else "only opens")
        for actor, event in last_moves.items()
        if not machine.running[actor].role.reveals
    ]
    leaks = [
        f"{each.step.classes[-1] if isinstance(each.step, steps.New) else f'store {each.step.store}'} "
        f"of {each.owner}, {each.timing}"
        for each in thefts
    ]
    return AttackShape(kind, tuple(sorted(reach)), tuple(sorted(leaks)))


def _thefts(machine: Machine) -> Iterator[Theft]:
    for index, event in enumerate(machine.events):
        if event.timing and event.value:
            is_reveal = event.timing is Timing.ANYTIME
            role = machine.running[(event.move if is_reveal else machine.made[event.move.subject]).actor].role
            step = role.reveals if is_reveal else event.step
            assert isinstance(step, steps.New | steps.Put)
            yield Theft(index, step, role.written_name, event.value, event.timing)
