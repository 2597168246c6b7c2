"""Shares an honest run out: setups run beforehand, and the rest in the client's process or the server's."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from n32verify.analyses.cost.instructions import StepId
from n32verify.analyses.cost.meanings import PRIMITIVES
from n32verify.analyses.cost.operations import Operation, Primitives
from n32verify.analyses.cost.program import CompiledRun
from n32verify.analyses.cost.tally import Tally
from n32verify.analyses.simulation.endpoint import Endpoint, Refused, Session, Values
from n32verify.protocol import steps
from n32verify.protocol.model import Role

SHARED = -1
"""In place of a connection's number: what serves all connections."""
KEY_PAIRS = frozenset({Operation.DH_KEY, *(each.key_pair for each in PRIMITIVES.values() if each.key_pair)})
Secret = tuple[Operation, bytes]


class Turn(NamedTuple):
    """One step of the run, with what the interpreter would otherwise look up on each connection."""

    place: StepId
    role: Role
    start: StepId | None
    cause: StepId | None
    """The step whose message or entry it gets."""
    is_shared: bool
    """Its entry, put or found, serves all connections."""
    is_message: bool
    """It sends or receives."""


def turns(program: CompiledRun, instances: Iterable[str]) -> list[Turn]:
    wanted = set(instances)
    return [
        Turn(
            place,
            program.execution.instances[place.instance].role,
            program.start_of(place.instance),
            program.causes.get(place),
            program.causes.get(place, place).instance not in program.recurring,
            program.sends(place) or program.receives(place),
        )
        for place in program.order
        if place.instance in wanted
    ]


@dataclass(slots=True)
class Walk:
    """One connection's way through the run. The run says only who is next: each store is really searched."""

    endpoint: Endpoint
    number: int
    made: dict[StepId, Values]
    sessions: dict[str, Session] = field(default_factory=dict)

    def take(self, turn: Turn) -> Values:
        place = turn.place
        if place.step == 0:
            if turn.start and turn.start not in self.made:
                raise Refused("its opening: no unused start allows it")
            self.sessions[place.instance] = self.endpoint.open(
                turn.role, self.made[turn.start] if turn.start else ()
            )
        given = (self.made[turn.cause] if turn.cause else ()) if turn.is_message else None
        origin = (SHARED if turn.is_shared else self.number, turn.cause or place)
        if made := self.endpoint.step(self.sessions[place.instance], given, origin):
            self.made[place] = made
        elif isinstance(turn.role.steps[place.step], steps.Start):
            self.made[place] = ()
        return made


class Kit(NamedTuple):
    """What setups have made for one connection, or for all."""

    number: int
    made: Mapping[StepId, Values]
    secrets: tuple[Secret, ...]
    """Those whose key pairs they generated."""


class Side(NamedTuple):
    turns: list[Turn]
    foreign: frozenset[StepId]
    """What the other side hands it."""
    provided: frozenset[StepId]
    """What it needs of the setups."""

    def share_of(self, kit: Kit) -> Kit:
        made = {place: values for place, values in kit.made.items() if place in self.provided}
        held = [value for values in made.values() for value in values]
        return Kit(kit.number, made, tuple(s for s in kit.secrets if any(s[1] in value for value in held)))


class Schedule(NamedTuple):
    program: CompiledRun
    beforehand: frozenset[str]
    client: Side
    server: Side
    """Also every third party."""

    @classmethod
    def of(cls, tally: Tally) -> "Schedule":
        program, instances = tally.program, tally.program.execution.instances
        live = {id for id, instance in instances.items() if not instance.role.is_setup}
        for _ in instances:
            live |= {place.instance for place, cause in program.causes.items() if cause.instance in live}
        beforehand, client = frozenset(instances.keys() - live), set(tally.client.instances)
        taken = {
            cause
            for place, cause in program.causes.items()
            if place.instance in beforehand
            and place.step >= 0
            and isinstance(program.step(place), steps.Take)
        }

        def side(own: set[str]) -> Side:
            own_turns = turns(program, own)
            awaited = {cause for turn in own_turns for cause in program.awaited_by(turn.place)}
            stores = {s.store for t in own_turns if isinstance(s := program.step(t.place), steps.StoreStep)}
            entries = {
                place
                for place in program.order
                if isinstance(step := program.step(place), steps.Put | steps.Unique) and step.store in stores
            }
            return Side(
                own_turns,
                frozenset(each for each in awaited if each.instance in live - own),
                frozenset(each for each in awaited | entries - taken if each.instance in beforehand),
            )

        return cls(program, beforehand, side(client), side(live - client))


def kits(schedule: Schedule, primitives: Primitives) -> Iterator[Kit]:
    """First the shared one, and then one for each connection, without end."""
    program, secrets = schedule.program, list[Secret]()

    def noting(operation: Operation, generate: Callable[[bytes], Any], secret: bytes) -> Any:
        secrets.append((operation, secret))
        return generate(secret)

    noted: Primitives = {each: partial(noting, each, primitives[each]) for each in KEY_PAIRS}
    endpoint = Endpoint(program.protocol, program.meanings, primitives | noted)

    def kit(number: int, own: list[Turn], given: Mapping[StepId, Values]) -> Kit:
        secrets.clear()
        walk = Walk(endpoint, number, dict(given))
        return Kit(number, {turn.place: walk.take(turn) for turn in own}, tuple(secrets))

    yield (shared := kit(SHARED, turns(program, schedule.beforehand - program.recurring), {}))
    recurring, number = turns(program, schedule.beforehand & program.recurring), 0
    while True:
        yield kit(number, recurring, shared.made)
        number += 1
