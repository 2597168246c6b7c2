"""Makes a replay out of an honest run, with no search: a second session gets the messages of the first.

An engine reports a forgery where there is one, and so hides a replay that breaks the same property.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from n32verify.checker.machine import ReplayError
from n32verify.checker.replay import Attack, replay
from n32verify.checker.trace import Action, Event, Execution
from n32verify.protocol.problem import AttackKind, Problem, Property
from n32verify.protocol.steps import End, is_input
from n32verify.traces.construction import trace_from
from n32verify.traces.witness import OPENING, Advance, Session, Witness


def plain_replay(problem: Problem, prop: Property, honest_runs: Iterable[Execution]) -> Attack | None:
    """None says only that so plain a replay does not work."""
    for run in honest_runs if AttackKind.REPLAY in prop.attack_kinds else ():
        for index, event in enumerate(run.events):
            if isinstance(event.step, End) and event.step.label == prop.label and event.counts:
                with suppress(ReplayError):
                    trace = trace_from(problem, prop, _repeated(witness_of_run(run, index + 1)))
                    if trace.kind is AttackKind.REPLAY:
                        return replay(problem, prop, trace)
    return None


def witness_of_run(run: Execution, length: int | None = None) -> Witness:
    """Of an honest run, or of its first events."""
    events = run.events[:length]

    def place(event: Event) -> int:
        steps = run.instances[event.move.actor].role.steps
        return next((index for index, step in enumerate(steps) if step is event.step), OPENING)

    starts = {e.move.subject: (e.move.actor, place(e)) for e in events if e.move.action is Action.STARTS}
    sessions = {
        e.move.actor: Session(
            e.move.actor, run.instances[e.move.actor].role.name, *starts.get(e.move.subject, ())
        )
        for e in events
        if e.move.action is Action.OPENS
    }
    advances = [
        Advance(e.move.actor, place(e), e.value if e.step and is_input(e.step) else None) for e in events
    ]
    return Witness(tuple(sessions.values()), tuple(advances))


def _repeated(once: Witness) -> Witness:
    """With the advances of its last session again."""
    victim = next(each for each in once.sessions if each.key == once.advances[-1].session)
    twin = replace(victim, key=f"{victim.key} again")
    again = (replace(each, session=twin.key) for each in once.advances if each.session == victim.key)
    return Witness((*once.sessions, twin), (*once.advances, *again))
