"""What setups do, in a line each."""

from collections.abc import Sequence

from n32verify.protocol.model import Protocol
from n32verify.protocol.steps import Absent, New, Put, StoreStep
from n32verify.report.story.cast import Cast
from n32verify.report.story.names import Names
from n32verify.report.story.wording import coded, listed
from n32verify.traces.execution import Event, Execution
from n32verify.traces.trace import Action

_UNPROMPTED = (Action.OPENS, Action.STARTS, Action.SENDS, Action.PUTS)
_STORE_VERBS = {
    Action.PUTS: "fills",
    Action.READS: "reads",
    Action.TAKES: "takes from",
    Action.MARKS: "records in",
    Action.MISSES: "finds nothing in",
}


def provisioning_first(protocol: Protocol, execution: Execution) -> list[int]:
    """The indices of the events, with those of setups in front wherever nothing depends on their place."""
    raced = {step.store for _, step in protocol.steps(Absent)}
    early: list[int] = []
    late: list[int] = []
    delayed: set[str] = set()
    for index, event in enumerate(execution.events):
        move = event.move
        instance = execution.instances.get(move.actor)
        movable = (
            instance is not None
            and instance.role.is_setup
            and move.action in _UNPROMPTED
            and delayed.isdisjoint((move.actor, move.subject))
            and not (isinstance(event.step, Put) and event.step.store in raced)
        )
        (early if movable else late).append(index)
        if not movable:
            delayed.add(move.actor)
            if move.action is Action.STARTS:
                delayed.add(move.subject)
    return early + late


def describe_setups(
    events: Sequence[Event], execution: Execution, cast: Cast, names: Names
) -> tuple[str, ...]:
    lines = []
    for actor in dict.fromkeys(event.move.actor for event in events):
        own = [event for event in events if event.move.actor == actor]
        deeds = [deed for event in own if (deed := _deed(event, names))]
        instance = execution.instances[actor]
        made = [step.variable for step in instance.role.steps[: instance.position] if isinstance(step, New)]
        if made and own[0].move.action is Action.OPENS:
            deeds.insert(0, f"makes {coded(names.of(instance.values[variable]) for variable in made)}")
        if deeds:
            joined = listed(deeds) if len(made) < 2 else "; ".join(deeds)
            lines.append(f"{cast.actors[actor]} {joined}")
    return tuple(lines)


def _deed(event: Event, names: Names) -> str:
    action = event.move.action
    if isinstance(event.step, StoreStep):
        return f"{_STORE_VERBS[action]} `{event.step.store}`"
    if event.value is not None and action in (Action.SENDS, Action.RECEIVES):
        return f"{'publishes' if action is Action.SENDS else 'is given'} `{names.of(event.value)}`"
    return ""
