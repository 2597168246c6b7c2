"""Runs a protocol with messages only forwarded."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from n32verify.protocol import steps
from n32verify.protocol.model import Protocol
from n32verify.protocol.problem import Problem
from n32verify.protocol.scenarios import Scenario
from n32verify.traces.execution import HonestRun
from n32verify.traces.forwarding import attempt, choices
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


class _Search:
    def __init__(self, protocol: Protocol, required: Counter[str]) -> None:
        listening = {role.name for role, _ in protocol.steps(steps.Receive)}
        self._actors = [
            f"{role.name}#{number + 1}"
            for role in sorted(protocol.roles, key=lambda role: not role.is_setup)
            for number in range(required[role.name] or role.name not in listening)
        ]
        self._required = [actor for actor in self._actors if actor.partition("#")[0] in required]
        self._furthest = Machine(Problem(protocol, Scenario(id="honest"), ()))

    def run(self) -> HonestRun:
        pending: list[Iterator[tuple[Machine, frozenset[Move]]]] = [iter([(self._furthest, frozenset())])]
        for _ in range(_MOST_STATES):
            while pending and (state := next(pending[-1], None)) is None:
                pending.pop()
            if not pending or state is None:
                break
            machine, declined = state
            if not self._unfinished(machine):
                return HonestRun(machine.execution())
            self._furthest = max(self._furthest, machine, key=lambda each: len(each.events))
            pending.append(self._successors(machine, declined))
        unfinished = self._unfinished(self._furthest)
        return HonestRun(self._furthest.execution(), explain(self._furthest, unfinished, self._actors))

    def _unfinished(self, machine: Machine) -> list[str]:
        return [a for a in self._required if a not in machine.running or machine.running[a].next_step]

    def _successors(
        self, machine: Machine, declined: frozenset[Move]
    ) -> Iterator[tuple[Machine, frozenset[Move]]]:
        """Each move that can be made now, best first. One that was declined in favour of another is not
        offered to that instance again: the branch in which it was made has covered it."""
        offers = [offer for actor in self._actors for offer in choices(machine, actor)]
        for offer in sorted(offers, key=lambda each: each.rank):
            move = replace(offer.move, actor=f"{offer.move.actor} at {offer.position}")
            if move not in declined:
                after, stop = attempt(machine, offer.move)
                if stop is None:
                    yield after, declined
                    declined |= {move}
