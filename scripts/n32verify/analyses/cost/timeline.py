"""When each step of a run is done, and the steps whose times matter."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from n32verify.analyses.cost.program import Place, Program
from n32verify.protocol import steps
from n32verify.protocol.patterns import bound_by
from n32verify.protocol.signature import Signature
from n32verify.protocol.terms import App, Term, subterms


def timeline(program: Program, durations: Mapping[Place, float], rtt: float) -> dict[Place, float]:
    """Sessions start at 0 and run side by side. A message takes half of `rtt`. Setups are over by then."""
    done: dict[Place, float] = {}
    for place in program.order:
        is_setup = program.execution.instances[place.instance].role.is_setup
        before = Place(place.instance, place.step - 1)
        ready = done.get(program.causes.get(before, before) if place.step == 0 else before, -math.inf)
        if cause := program.causes.get(place):
            flight = rtt / 2 if isinstance(program.step(place), steps.Receive) else 0
            ready = max(ready, done[cause] + flight)
        done[place] = ready if is_setup else max(ready, 0.0) + durations.get(place, 0.0)
    return done


@dataclass(frozen=True)
class Milestones:
    """Each is None where the description has no such step."""

    first_sent: Place | None
    first_answered: Place | None
    """The client has handled the first message that it receives."""
    request_sent: Place | None
    request_opened: Place | None
    reply_opened: Place | None
    earliest_reply: Place | None
    """The client has handled the first message that the server sends after opening the request."""


def find_milestones(signature: Signature, program: Program, request: str, reply: str) -> Milestones:
    search = _Search(signature, program)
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


def receiver(program: Program, send: Place | None) -> Place | None:
    return next((place for place, cause in program.causes.items() if cause == send), None)


class _Search:
    def __init__(self, signature: Signature, program: Program) -> None:
        self._signature, self._program = signature, program
        self._instances = program.execution.instances
        self._sessions = [p for p in program.order if not self._instances[p.instance].role.is_setup]
        self.sends = [place for place in self._sessions if isinstance(program.step(place), steps.Send)]

    def journey(self, label: str) -> tuple[Place | None, Place | None]:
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

    def next_send(self, after: Place) -> Place | None:
        return next((s for s in self.sends if s.instance == after.instance and s.step > after.step), None)

    def handled(self, send: Place | None) -> Place | None:
        """The receiver's last step before it sends or receives again."""
        if not (last := receiver(self._program, send)):
            return None
        for step in self._instances[last.instance].role.steps[last.step + 1 :]:
            if isinstance(step, steps.Send | steps.Receive):
                break
            last = Place(last.instance, last.step + 1)
        return last

    def _binds(self, place: Place, secret: Term) -> bool:
        values = self._instances[place.instance].values
        bound = (name for pattern in self._program.step(place).patterns for name in bound_by(pattern))
        return any(self._shows(values[name], secret) for name in bound if name in values)

    def _shows(self, value: Term, secret: Term) -> bool:
        is_open = isinstance(value, App) and self._signature.is_transparent(value.symbol)
        parts = value.args if isinstance(value, App) and is_open else ()
        return value is secret or any(self._shows(part, secret) for part in parts)
