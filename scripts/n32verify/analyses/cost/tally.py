"""Counts what needs no clock and no `cryptography`: operations, bytes, server state and round trips.

The time at which a step is done is the longest path to it through the run (the critical path method).
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field

from n32verify.analyses.cost.instructions import StepId
from n32verify.analyses.cost.meanings import Meanings
from n32verify.analyses.cost.operations import DEFAULT_SCHEME, SCHEMES, Operation
from n32verify.analyses.cost.program import CompiledRun, translate
from n32verify.analyses.cost.settings import CostSettings
from n32verify.checker.trace import Execution, Instance
from n32verify.errors import InputError
from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol
from n32verify.protocol.sides import Side
from n32verify.protocol.signature import Signature
from n32verify.protocol.steps import bound_by
from n32verify.protocol.terms import App, Term, subterms
from n32verify.runner.honest_runs import honest_run_fault, honest_runs


def timeline(program: CompiledRun, durations: Mapping[StepId, float], rtt: float) -> dict[StepId, float]:
    """Sessions start at 0 and run side by side. A message takes half of `rtt`. Setups are over by then."""
    done: dict[StepId, float] = {}
    for place in program.order:
        is_setup = program.execution.instances[place.instance].role.is_setup
        ready = done.get(StepId(place.instance, place.step - 1), -math.inf)
        for cause in program.awaited_by(place):
            ready = max(ready, done[cause] + (rtt / 2 if program.sends(cause) else 0))
        done[place] = ready if is_setup else max(ready, 0.0) + durations.get(place, 0.0)
    return done


@frozen
class Milestones:
    """Each is None where the description has no such step."""

    first_sent: StepId | None
    first_answered: StepId | None
    """The client has handled the first message that it receives."""
    request_sent: StepId | None
    request_opened: StepId | None
    reply_opened: StepId | None
    earliest_reply: StepId | None
    """The client has handled the first message that the server sends after opening the request."""


def find_milestones(signature: Signature, program: CompiledRun, request: str, reply: str) -> Milestones:
    search = _MilestoneSearch(signature, program)
    first_sent = next(iter(search.sends), None)
    answers = (send for send in search.sends if first_sent and send.instance != first_sent.instance)
    request_sent, request_opened = search.journey(request)
    reply_sent, reply_opened = search.journey(reply)
    next_sent = search.next_send(request_opened) if request_opened else None
    return Milestones(
        first_sent=first_sent,
        first_answered=search.handled(next(answers, None)),
        request_sent=request_sent,
        request_opened=request_opened,
        reply_opened=reply_opened,
        earliest_reply=reply_opened if next_sent == reply_sent else search.handled(next_sent),
    )


def receiver(program: CompiledRun, send: StepId | None) -> StepId | None:
    return next((place for place, cause in program.causes.items() if cause == send), None)


class _MilestoneSearch:
    def __init__(self, signature: Signature, program: CompiledRun) -> None:
        self._signature, self._program = signature, program
        self._instances = program.execution.instances
        self._sessions = [p for p in program.order if not self._instances[p.instance].role.is_setup]
        self.sends = [place for place in self._sessions if program.sends(place)]

    def journey(self, label: str) -> tuple[StepId | None, StepId | None]:
        """The send that first carries a secret, and the step at which another instance first has it."""
        values = self._program.values
        secrets = (
            p
            for p in self._sessions
            if isinstance(s := self._program.step(p), steps.Secret) and s.label == label
        )
        if not (claim := next(secrets, None)):
            return None, None
        secret = values[claim]
        sent = next((place for place in self.sends if secret in subterms(values[place])), None)
        if not sent:
            return None, None
        later = self._sessions[self._sessions.index(sent) :]
        return sent, next((p for p in later if p.instance != sent.instance and self._binds(p, secret)), None)

    def next_send(self, after: StepId) -> StepId | None:
        return next((s for s in self.sends if s.instance == after.instance and s.step > after.step), None)

    def handled(self, send: StepId | None) -> StepId | None:
        """The receiver's last step before it sends or receives again."""
        if not (last := receiver(self._program, send)):
            return None
        for step in range(last.step + 1, len(self._instances[last.instance].role.steps)):
            if self._program.sends(place := StepId(last.instance, step)) or self._program.receives(place):
                break
            last = place
        return last

    def _binds(self, place: StepId, secret: Term) -> bool:
        values = self._instances[place.instance].values
        bound = (name for pattern in self._program.step(place).patterns for name in bound_by(pattern))
        return any(self._shows(values[name], secret) for name in bound if name in values)

    def _shows(self, value: Term, secret: Term) -> bool:
        is_open = isinstance(value, App) and self._signature.is_transparent(value.symbol)
        parts = value.args if isinstance(value, App) and is_open else ()
        return value is secret or any(self._shows(part, secret) for part in parts)


@frozen
class Work:
    """What a party does in one run, or a setup."""

    name: str
    instances: tuple[str, ...]
    operations: Mapping[Operation, int]
    bytes_sent: int
    per_connection: bool = True
    """False for a setup that serves any number of connections: no connection uses its work up."""

    @property
    def public_key_operations(self) -> int:
        return sum(count for operation, count in self.operations.items() if operation.is_public_key)


@frozen
class ServerState:
    """The bytes that the server keeps between connections."""

    credentials: int
    """What setups start it with: its keys and certificates."""
    reusable: int
    """The entries that it reads, which serve any number of connections."""
    single_use: int
    """The entries that it uses up: it keeps one for each connection to come."""
    added: int
    """The entries and keys that each connection leaves behind."""

    @property
    def total(self) -> int:
        return self.credentials + self.reusable + self.single_use + self.added

    def __str__(self) -> str:
        parts = {
            "of credentials": self.credentials,
            "per peer": self.reusable,
            "per unused ticket": self.single_use,
            "more per connection": self.added,
        }
        return ", ".join(f"{size} B {kind}" for kind, size in parts.items() if size) or "none"


@frozen
class Tally:
    model: str
    name: str
    """The model's id, with the run's roles if it has several, and its scheme if that is not ECDSA."""
    title: str
    scheme: str | None
    """Of its signatures, if it has any."""
    client: Work
    """The party that sends first."""
    server: Work
    """The party that receives that message."""
    others: tuple[Work, ...]
    setups: tuple[Work, ...]
    server_state: ServerState
    round_trips_before_request: float | None
    round_trips_to_reply: float | None
    """None where the description has no secret of the request's or the reply's label."""
    program: CompiledRun = field(compare=False, repr=False)
    milestones: Milestones = field(compare=False, repr=False)

    @property
    def parties(self) -> tuple[Work, ...]:
        return (self.client, self.server, *self.others)

    @property
    def public_key_operations(self) -> int:
        return sum(party.public_key_operations for party in self.parties)


def tallies(
    protocol: Protocol, settings: CostSettings, schemes: Sequence[str] = (DEFAULT_SCHEME,)
) -> tuple[Tally, ...]:
    """One for each honest run, and for each scheme if it signs. Of two sides, the left is taken.

    InputError if a run is incomplete, or a function has no concrete meaning.
    """
    runs = honest_runs(protocol)
    if fault := honest_run_fault(runs):
        raise InputError(f"`{protocol.id}` cannot be costed, because {fault[1]}")
    runs = tuple(run for run in runs if run.side is not Side.RIGHT)
    meanings = Meanings(protocol.signature, settings.stand_ins)
    programs = (each for run in runs for each in _programs(protocol, meanings, run.execution, schemes))
    return tuple(_tally(protocol, program, settings, len(runs) > 1) for program in programs)


def _programs(
    protocol: Protocol, meanings: Meanings, execution: Execution, schemes: Sequence[str]
) -> list[CompiledRun]:
    values = [each.value for each in execution.events if each.value is not None]
    values += (value for instance in execution.instances.values() for value in instance.values.values())
    programs = (translate(protocol, meanings.under(scheme, values), execution) for scheme in schemes)
    return [*filter(_signs, programs)] or [translate(protocol, meanings, execution)]


def _signs(program: CompiledRun) -> bool:
    return any(each.operation is SCHEMES[program.meanings.scheme].sign for each in program.instructions)


def _tally(protocol: Protocol, program: CompiledRun, settings: CostSettings, is_one_of_many: bool) -> Tally:
    milestones = find_milestones(protocol.signature, program, settings.request, settings.reply)
    instances = program.execution.instances
    sessions = [instance for instance in instances.values() if not instance.role.is_setup]
    parties = {work.name: work for work in _works(program, sessions)}
    first, second = milestones.first_sent, receiver(program, milestones.first_sent)
    ends = [program.party(place) for place in (first, second) if place]
    if len(set(ends)) < 2:
        raise InputError(
            f"`{protocol.id}` cannot be costed: no other party receives the first message of its honest run",
            hint="roles with one party name count as one party",
        )
    if ends[1] not in parties:
        raise InputError(
            f"`{protocol.id}` cannot be costed: the setup `{ends[1]}` receives the first message of its "
            "honest run",
            hint="the party that receives it is the server, so make that a `role`",
        )
    client, server = parties.pop(ends[0]), parties.pop(ends[1])
    setups = _works(program, (each for each in instances.values() if each.role.is_setup))
    trips = timeline(program, {}, rtt=1)
    roles = ", ".join(instance.role.name for instance in sessions)
    scheme = program.meanings.scheme if _signs(program) else None
    details = [roles] * is_one_of_many + [scheme] * (scheme not in (None, DEFAULT_SCHEME))
    return Tally(
        model=protocol.id,
        name=" ".join([protocol.id, *(f"({each})" for each in details)]),
        scheme=scheme,
        title=protocol.title,
        client=client,
        server=server,
        others=tuple(parties.values()),
        setups=setups,
        server_state=_state(program, server),
        round_trips_before_request=trips[milestones.request_sent] if milestones.request_sent else None,
        round_trips_to_reply=trips[milestones.reply_opened] if milestones.reply_opened else None,
        program=program,
        milestones=milestones,
    )


def _works(program: CompiledRun, instances: Iterable[Instance]) -> tuple[Work, ...]:
    members: dict[str, list[str]] = {}
    for instance in instances:
        members.setdefault(program.party(StepId(instance.id, 0)), []).append(instance.id)
    return tuple(_work(program, name, tuple(ids)) for name, ids in members.items())


def _work(program: CompiledRun, name: str, ids: tuple[str, ...]) -> Work:
    counts = Counter(each.operation for each in program.instructions if each.place.instance in ids)
    return Work(
        name=name,
        instances=ids,
        operations={operation: counts[operation] for operation in Operation if counts[operation]},
        bytes_sent=sum(program.bytes_of(p) for p in program.order if p.instance in ids and program.sends(p)),
        per_connection=not program.recurring.isdisjoint(ids),
    )


def _state(program: CompiledRun, server: Work) -> ServerState:
    size_of, instances = program.meanings.size_of, program.execution.instances

    def places(kind: type[steps.StoreStep]) -> Iterator[StepId]:
        own = (each for each in program.order if each.instance in server.instances)
        return (each for each in own if isinstance(program.step(each), kind))

    def entries(puts: Iterable[StepId]) -> int:
        pairs = [program.values[put] for put in puts if not program.sends(put)]
        return sum(size_of(part) for pair in pairs if isinstance(pair, App) for part in pair.args)

    credentials = {
        instances[own].values[parameter]
        for own in server.instances
        if (start := program.start_of(own)) and instances[start.instance].role.is_setup
        for parameter in instances[own].role.parameters
    }
    read, taken = ({program.causes[place] for place in places(kind)} for kind in (steps.Read, steps.Take))
    # An entry that is only read serves one connection too, if that connection marks it as used.
    used_up = taken | {put for put in read if put.instance in program.recurring}
    marked = (program.values[place] for place in places(steps.Unique))
    return ServerState(
        credentials=sum(map(size_of, credentials)),
        reusable=entries(read - used_up),
        single_use=entries(used_up),
        added=entries(set(places(steps.Put)) - read - taken) + sum(map(size_of, marked)),
    )
