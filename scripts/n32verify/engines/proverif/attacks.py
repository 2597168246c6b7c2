"""A ProVerif trace as a witness."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from n32verify.engines.proverif.encoding import Encoding
from n32verify.engines.proverif.output import UnreadableOutput, listed_actions
from n32verify.engines.proverif.processes import Action, Effect
from n32verify.engines.proverif.values import Values
from n32verify.protocol import steps
from n32verify.protocol.model import Role
from n32verify.protocol.terms import Name, Term
from n32verify.traces.witness import Advance, Session, Witness

_ACTION = re.compile(r"((?:new|in|out|event|insert|get)\b.*) at \{(\d+)\}(?: in copy (.+?))?(?: \(goal\))?")


@dataclass(frozen=True)
class _Place:
    """One expansion of a role in the main process. A trace tells its instances apart by their copies."""

    role: Role
    replications: int
    parent: "_Place | None" = None
    start_step: int | None = None


def read_witness(encoding: Encoding, output: str, trace: Sequence[str]) -> Witness:
    actions = _numbered_actions(encoding, output)
    builder = _Builder(Values(encoding.problem.protocol.signature, encoding.names))
    for line in trace:
        if shown := _ACTION.fullmatch(line):
            if int(shown[2]) not in actions:
                raise UnreadableOutput(f"the process has no action {{{shown[2]}}}")
            builder.add(*actions[int(shown[2])], tuple(shown[3].split(", ") if shown[3] else ()), shown[1])
    return builder.witness()


def _numbered_actions(encoding: Encoding, output: str) -> dict[int, tuple[_Place, Action]]:
    """A trace gives an action only by its number, which ProVerif's listing of the process explains."""
    protocol = encoding.problem.protocol

    def expand(place: _Place) -> Iterator[tuple[_Place, Action]]:
        for action in encoding.processes[place.role.name].actions:
            step = place.role.steps[action.step]
            if isinstance(step, steps.Start):
                child = protocol.role(step.role)
                yield from expand(_Place(child, place.replications + step.many, place, action.step))
            else:
                yield place, action

    written = [each for role in protocol.roots for each in expand(_Place(role, 1))]
    listed = listed_actions(output)
    if [keyword for _, keyword in listed] != [action.keyword for _, action in written]:
        raise UnreadableOutput("the listed process is not the generated one")
    return {number: each for (number, _), each in zip(listed, written, strict=True)}


class _Builder:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._sessions: dict[tuple[_Place, tuple[str, ...]], Session] = {}
        self._advances: list[Advance] = []
        self._reached: dict[str, int] = {}
        self._found: dict[tuple[str, int], Term] = {}

    def witness(self) -> Witness:
        return Witness(tuple(self._sessions.values()), tuple(self._advances))

    def add(self, place: _Place, action: Action, copies: tuple[str, ...], text: str) -> None:
        if len(copies) != place.replications:
            raise UnreadableOutput(f"an action of {place.role.name} stands in the wrong number of copies")
        if action.effect is Effect.NOTHING:
            return
        session, step = self._session(place, copies), place.role.steps[action.step]
        if isinstance(step, steps.New):
            self._values.create(text.rpartition(" creating ")[2], Name(session, step.variable))
        elif isinstance(step, steps.Receive):
            self._found[session, action.step] = self._values.message(text)
        elif isinstance(step, steps.Lookup) and action.keyword == "get":
            self._found[session, action.step] = self._values.entry(text)
        if action.effect is Effect.RUNS:
            self._advance(session, action.step)

    def _session(self, place: _Place, copies: tuple[str, ...]) -> str:
        if (place, copies) not in self._sessions:
            parent = None
            if place.parent and place.start_step is not None:
                parent = self._session(place.parent, copies[: place.parent.replications])
                self._advance(parent, place.start_step)
            key = f"{place.role.name}-{len(self._sessions) + 1}"
            self._sessions[place, copies] = Session(key, place.role.name, parent, place.start_step)
        return self._sessions[place, copies].key

    def _advance(self, session: str, step: int) -> None:
        # Guarded claims and started roles run beside their role, which may have gone further already.
        if step > self._reached.get(session, -1):
            self._reached[session] = step
            self._advances.append(Advance(session, step, self._found.get((session, step))))
