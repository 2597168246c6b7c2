"""The honest parties of a staged attack: a process that runs every role, and takes cues over loopback TCP.

The attacker gets only what is sent, public or leaked. A cue names its step, so it also fits a repaired twin:
the instance runs the twin's own steps up to that one.
"""

import asyncio
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from n32verify.analyses.cost.encoding import join, parts_of
from n32verify.analyses.cost.meanings import Meanings
from n32verify.analyses.cost.primitives import primitives
from n32verify.analyses.simulation.endpoint import Endpoint, Refused, Session, Values
from n32verify.analyses.simulation.hosts import LOOPBACK, Service
from n32verify.checker.machine import action_of
from n32verify.checker.trace import Action
from n32verify.errors import InputError
from n32verify.protocol import steps
from n32verify.protocol.model import Role
from n32verify.protocol.problem import AttackKind, Problem, Timing

LENGTH = struct.Struct("!I")
Origin = tuple[str, str]
"""An instance, and the name of one of its steps."""
_SHOWN_BYTES = 8


class Path(msgspec.Struct, frozen=True):
    """Of a role. A twin may number its paths otherwise, so the one with the most like steps stands in."""

    name: str
    written_name: str
    steps: frozenset[str]

    @classmethod
    def of(cls, role: Role) -> "Path":
        return cls(role.name, role.written_name, frozenset(step.name for step in role.steps))

    def among(self, roles: Sequence[Role]) -> Role | None:
        alike = (each for each in roles if self.name == each.name or self.written_name == each.written_name)
        return min(
            alike, key=lambda r: (len(Path.of(r).steps ^ self.steps), r.name != self.name), default=None
        )


class Cue(msgspec.Struct, frozen=True):
    action: Action
    actor: str
    step: str = ""
    """To steal: the step of `actor` that made the name or entry."""
    message: bytes = b""
    origin: Origin | None = None
    """Of the start that opens the instance, or of the entry that it is to find."""
    path: Path | None = None
    """To open."""


class Answer(msgspec.Struct, frozen=True):
    value: bytes | None = None
    refusal: str = ""
    misfit: str = ""
    """The cue means nothing here, so no step has been put to the test."""


class _Misfit(Exception):
    pass


@dataclass
class _Start:
    origin: Origin
    step: steps.Start
    arguments: Values


class _Claim(NamedTuple):
    actor: str
    step: steps.Begin | steps.Claim
    value: bytes
    counts: bool
    ever_tags: Values


class Stage(Service):
    def __init__(self, problem: Problem, meanings: Meanings) -> None:
        self._problem, self._protocol = problem, problem.protocol
        self._endpoint = Endpoint(problem.protocol, meanings, primitives(), with_claims=True)
        self._sessions: dict[str, Session] = {}
        self._made: dict[Origin, tuple[steps.New | steps.Put, Values]] = {}
        self._starts: list[_Start] = []
        self._claims: list[_Claim] = []
        self._honest: set[bytes] = set()
        self._revealed: set[bytes] = set()
        self._listener: asyncio.Server | None = None

    async def listen(self) -> int:
        self._listener = await asyncio.start_server(self._handle, LOOPBACK, 0)
        return int(self._listener.sockets[0].getsockname()[1])

    async def close(self) -> None:
        if self._listener:
            self._listener.close()

    async def _handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(EOFError, OSError, msgspec.DecodeError):
            while True:
                (size,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
                answer = msgspec.msgpack.encode(
                    self.answer(msgspec.msgpack.decode(await reader.readexactly(size), type=Cue))
                )
                writer.write(LENGTH.pack(len(answer)) + answer)
        writer.close()

    def answer(self, cue: Cue) -> Answer:
        try:
            if cue.action is Action.STEALS:
                return Answer(self._give_away((cue.actor, cue.step)))
            if cue.path:
                self._open(cue.actor, cue.path.among(self._protocol.roles), cue.origin)
                return Answer()
            return Answer(self._move(cue))
        except Refused as refusal:
            return Answer(refusal=str(refusal))
        except _Misfit as misfit:
            return Answer(misfit=str(misfit))
        except InputError as error:
            return Answer(misfit=error.message)

    def _open(self, actor: str, role: Role | None, origin: Origin | None) -> None:
        """A role that is not here has no instance, and its cues are passed over until one matters."""
        if role:
            is_root = any(role is each for each in self._protocol.roots)
            self._sessions[actor] = self._endpoint.open(role, () if is_root else self._start(role, origin))

    def _start(self, role: Role, origin: Origin | None) -> Values:
        if not any(each.step.role == role.name for each in self._starts):
            self._run_a_starter(role)
        usable = [each for each in self._starts if each.step.role == role.name]
        # Each path of a role has a start of its own.
        usable = [each for each in usable if origin and each.origin[0] == origin[0]] or usable
        start = next((each for each in usable if each.origin == origin), usable[-1])
        if not start.step.many:
            self._starts.remove(start)
        return start.arguments

    def _run_a_starter(self, role: Role) -> None:
        """A twin may have a setup that the attack does not know of."""
        for starter, start in self._protocol.steps(steps.Start):
            if start.role == role.name and starter.is_setup:
                index = starter.steps.index(start)
                running = (
                    id
                    for id, each in self._sessions.items()
                    if each.role is starter and each.position <= index
                )
                if not (actor := next(running, "")):
                    self._open(actor := f"{starter.name}#0{len(self._sessions)}", starter, None)
                self._advance(actor, index + 1)
                return
        raise _Misfit(f"nothing starts `{role.name}` here")

    def _move(self, cue: Cue) -> bytes | None:
        session, is_network = self._sessions.get(cue.actor), cue.action in (Action.SENDS, Action.RECEIVES)
        rest = list(enumerate(session.role.steps))[session.position :] if session else []
        index = next((i for i, step in rest if step.name == cue.step), None)
        if index is None:
            if is_network and not session:
                raise _Misfit(f"there is no role `{cue.actor.partition('#')[0]}` here")
            if cue.action is Action.RECEIVES:
                raise _Misfit(f"{cue.actor} has no step `{cue.step}` here")
            return None
        self._advance(cue.actor, index)
        made = self._step(cue.actor, (cue.message,) if cue.action is Action.RECEIVES else None, cue.origin)
        return made[0] if cue.action is Action.SENDS else None

    def _advance(self, actor: str, position: int) -> None:
        session = self._sessions[actor]
        while session.position < position:
            if isinstance(step := session.next_step, steps.Receive):
                raise Refused(f"{actor} waits at `{step.name}` for a message that the attack does not have")
            self._step(actor, None, None)

    def _step(self, actor: str, given: Values | None, wanted: Origin | None) -> Values:
        session = self._sessions[actor]
        step = session.next_step
        assert step
        origin = (actor, step.name)
        try:
            made = self._endpoint.step(session, given, wanted if isinstance(step, steps.Lookup) else origin)
        except Refused as refusal:
            raise Refused(f"{actor} stops at {refusal}") from None
        if isinstance(step, steps.New | steps.Put):
            self._made[origin] = step, made
            self._honest.update(made if isinstance(step, steps.New) and step.honest else ())
        elif isinstance(step, steps.Start):
            self._starts.append(_Start(origin, step, made))
        elif isinstance(step, steps.Begin):
            self._claims.append(_Claim(actor, step, made[0], True, ()))
            self._revealed.update(parts_of(made[0]) if session.role.reveals else ())
        elif isinstance(step, steps.Claim):
            peers, tags = made[1 : 1 + len(step.peers)], made[1 + len(step.peers) :]
            ever = tuple(tag for tag, excuse in zip(tags, step.excuses, strict=True) if excuse.is_ever)
            counts = self._honest.issuperset(peers) and self._revealed.isdisjoint(tags)
            self._claims.append(_Claim(actor, step, made[0], counts, ever))
        return made

    def _give_away(self, origin: Origin) -> bytes:
        """A public name, or what the scenario leaks."""
        actor, name = origin
        if session := self._sessions.get(actor):
            # Steps that are no moves run as soon as they can.
            with suppress(Refused):
                while origin not in self._made and (step := session.next_step) and not action_of(step):
                    self._step(actor, None, None)
        if origin not in self._made:
            if not session or all(step.name != name for step in session.role.steps):
                # The twin may have the same secret under another name.
                raise _Misfit(f"{actor} has no step `{name}` here")
            raise Refused(f"{actor} has not come to `{name}`, whose value the attack needs")
        step, values = self._made[origin]
        timing = self._problem.leak_of(self._sessions[actor].role, step)
        if timing is Timing.NEVER and not (isinstance(step, steps.New) and step.public):
            raise Refused(f"what {actor} makes by `{name}` does not leak")
        if isinstance(step, steps.New):
            return values[0]
        if timing is Timing.AFTER and all(
            each.origin != origin for each in self._endpoint.entries(step.store)
        ):
            raise Refused(f"the store `{step.store}` no longer has the entry when it leaks")
        return join(b"", values)

    async def violation(self, kind: AttackKind, label: str, shown: list[bytes]) -> str:
        """What breaks the property, by the bytes that the honest parties logged. Empty if nothing does."""
        own = [each for each in self._claims if each.step.label == label]
        wanted = steps.Secret if kind is AttackKind.DISCLOSURE else steps.End
        counted = [
            (index, each)
            for index, each in enumerate(own)
            if isinstance(each.step, wanted) and each.counts and self._revealed.isdisjoint(each.ever_tags)
        ]
        for index, claim in counted:
            if kind is AttackKind.DISCLOSURE:
                if found := next((each for each in _with_parts(claim.value) if each in shown), None):
                    return f"the attacker computed {in_hex(found)}, which is the `{label}` of {claim.actor}"
            elif kind is AttackKind.REPLAY:
                if first := next((c for i, c in counted if i < index and c.value == claim.value), None):
                    return f"{first.actor} and {claim.actor} both came to `{label}` with {_arguments(claim)}"
            elif not any(isinstance(c.step, steps.Begin) and c.value == claim.value for c in own[:index]):
                return f"{claim.actor} came to `{label}` with {_arguments(claim)}, which nobody began"
        return ""


def _with_parts(value: bytes) -> Iterator[bytes]:
    yield value
    for part in parts_of(value):
        yield from _with_parts(part)


def in_hex(value: bytes) -> str:
    return f"{value[:_SHOWN_BYTES].hex()}{'…' * (len(value) > _SHOWN_BYTES)} ({len(value)} B)"


def _arguments(claim: _Claim) -> str:
    parts = parts_of(claim.value)
    if len(parts) == 1:
        return in_hex(parts[0])
    return f"{len(parts)} values ({sum(map(len, parts))} B)" if parts else "no values"
