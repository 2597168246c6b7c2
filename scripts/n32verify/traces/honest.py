"""Runs a protocol with messages only forwarded."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from n32verify.protocol import steps
from n32verify.protocol.model import Protocol
from n32verify.protocol.problem import Problem
from n32verify.protocol.scenarios import Scenario
from n32verify.traces.execution import HonestRun
from n32verify.traces.forwarding import Rank, attempt, choices
from n32verify.traces.machine import Machine
from n32verify.traces.sticking import explain
from n32verify.traces.trace import Move

# A run that works takes about one state for each message; only one that sticks comes near this.
_MOST_STATES = 3000


def honest_runs(protocol: Protocol) -> tuple[HonestRun, ...]:
    return tuple(_Search(protocol, required).run() for required in _casts(protocol))


def _casts(protocol: Protocol) -> list[Counter[str]]:
    """For each run, the roles that must run to their end."""
    casts = [Counter(run) for run in protocol.runs or [tuple(role.name for role in protocol.roles)]]
    for role, _ in protocol.steps(steps.Claim):
        if not any(role.name in cast for cast in casts):
            casts[0][role.name] = 1
    return casts


@dataclass(frozen=True)
class _State:
    machine: Machine
    declined: frozenset[tuple[Move, int]] = frozenset()
    """Moves that an earlier branch has made, and so has covered."""
    has_strayed: bool = False
    """How far such a run gets says nothing of where the mistake is."""


class _Search:
    def __init__(self, protocol: Protocol, required: Counter[str]) -> None:
        listening = {role.name for role, _ in protocol.steps(steps.Receive)}
        self._actors = [
            f"{role.name}#{number + 1}"
            for role in sorted(protocol.roles, key=lambda role: not role.is_setup)
            for number in range(required[role.name] or role.name not in listening)
        ]
        self._required = [actor for actor in self._actors if actor.partition("#")[0] in required]
        self._start = Machine(Problem(protocol, Scenario(id="honest"), ()))

    def run(self) -> HonestRun:
        furthest = self._start
        pending = [iter([_State(self._start)])]
        for _ in range(_MOST_STATES):
            while pending and (state := next(pending[-1], None)) is None:
                pending.pop()
            if not pending or state is None:
                break
            if not self._unfinished(state.machine):
                return HonestRun(state.machine.execution())
            if not state.has_strayed and len(state.machine.events) > len(furthest.events):
                furthest = state.machine
            pending.append(self._successors(state))
        return HonestRun(furthest.execution(), explain(furthest, self._unfinished(furthest), self._actors))

    def _unfinished(self, machine: Machine) -> list[str]:
        return [a for a in self._required if a not in machine.running or machine.running[a].next_step]

    def _successors(self, state: _State) -> Iterator[_State]:
        offers = [offer for actor in self._actors for offer in choices(state.machine, actor)]
        declined = state.declined
        for offer in sorted(offers, key=lambda each: each.rank):
            if (offer.move, offer.position) not in declined:
                after, stop = attempt(state.machine, offer.move)
                if stop is None:
                    yield _State(after, declined, state.has_strayed or offer.rank is Rank.STRAY)
                    declined |= {(offer.move, offer.position)}
