"""The moves open to an instance when the network only forwards."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from n32verify.protocol import steps
from n32verify.protocol.terms import Var
from n32verify.traces.machine import Machine
from n32verify.traces.trace import Action, Move
from n32verify.traces.values import Stop


class Rank(IntEnum):
    """Low for what the designer most likely meant."""

    LOCAL = 0
    MEANT = 1
    REPEATED = 2
    STRAY = 3
    """The message has another label than the receive."""


@dataclass(frozen=True)
class Choice:
    move: Move
    position: int = -1
    rank: Rank = Rank.LOCAL


def message_label(step: steps.Step) -> str:
    """A send and a receive with one label are meant for each other. Unlabelled ones share the empty one."""
    label = step.name.partition(" ")[2]
    return "" if label.isdigit() else label


def choices(machine: Machine, actor: str) -> Iterator[Choice]:
    state = machine.running.get(actor)
    if state is None:
        yield from _openings(machine, actor)
    elif isinstance(step := state.next_step, steps.Lookup):
        for entry in machine.entries(step.store):
            yield Choice(replace(machine.forced_move(actor), subject=entry), state.position)
    elif isinstance(step, steps.Receive):
        delivered = {event.move.recipe for event in machine.events}
        label = message_label(step)
        has_counterpart = any(
            message_label(s) == label for _, s in machine.problem.protocol.steps(steps.Send)
        )
        for event in machine.events:
            if event.move.action is Action.SENDS and event.move.actor != actor and event.step:
                handle = Var(event.move.subject)
                is_stray = has_counterpart and message_label(event.step) != label
                rank = Rank.STRAY if is_stray else Rank.REPEATED if handle in delivered else Rank.MEANT
                yield Choice(Move(actor, Action.RECEIVES, recipe=handle), state.position, rank)


def _openings(machine: Machine, actor: str) -> Iterator[Choice]:
    role, _, number = actor.partition("#")
    if number != "1" and f"{role}#{int(number) - 1}" not in machine.running:
        return
    if any(root.name == role for root in machine.problem.protocol.roots):
        yield Choice(Move(actor, Action.OPENS))
    used = {event.move.subject for event in machine.events if event.move.action is Action.OPENS}
    for start in sorted(machine.usable_starts(role), key=used.__contains__):
        yield Choice(Move(actor, Action.OPENS, start))


def attempt(machine: Machine, move: Move) -> tuple[Machine, Stop | None]:
    """Makes the move in a copy, and runs the instance on to its next choice, or to where it stops."""
    machine = machine.fork()
    try:
        machine.perform(move)
        while (state := machine.running[move.actor]).next_step:
            if state.stop:
                return machine, state.stop
            if isinstance(state.next_step, steps.Receive | steps.Lookup):
                break
            machine.perform(machine.forced_move(move.actor))
            if not machine.events[-1].counts:
                machine.running[move.actor] = state
                return machine, Stop(
                    "its peer is not a name made by `new honest`, so the claim does not count"
                )
    except Stop as stop:
        return machine, stop
    return machine, None
