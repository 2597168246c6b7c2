"""Turns the events of a run into numbered scenes."""

from collections.abc import Iterable, Sequence
from itertools import groupby, takewhile

from n32verify.analyses.outcome import HonestRun
from n32verify.checker.trace import Action, Event, Execution
from n32verify.protocol.model import Channel, Protocol, Role
from n32verify.protocol.problem import Timing
from n32verify.protocol.sides import Side
from n32verify.protocol.steps import Absent, Begin, Check, Claim, New, Put, Receive, Send, Step, StoreStep
from n32verify.protocol.terms import ATTACKER, Term, Text
from n32verify.report.story.names import Cast, Names, parts_of
from n32verify.report.story.scenes import Delivery, Note, Provisioning, Scene, Story, Tone, Transfer, coded
from n32verify.report.wording import listed_once

_LONGEST_ENTRY = 44
_STORE_DEEDS = {
    Action.PUTS: "stores `{}`",
    Action.READS: "looks up `{}`",
    Action.TAKES: "takes and removes `{}`",
    Action.MARKS: "records `{}`, which is new",
    Action.MISSES: "finds no `{}`",
}
LEAK_TIMES = {
    Timing.AFTER: "after the runs",
    Timing.BEFORE: "as soon as it is made",
    Timing.ANYTIME: "while the runs go on",
}
_UNPROMPTED = (Action.OPENS, Action.STARTS, Action.SENDS, Action.PUTS)
_VERBS = {
    Action.SENDS: "publishes",
    Action.RECEIVES: "is sent",
    Action.PUTS: "adds to",
    Action.READS: "reads",
    Action.TAKES: "takes from",
    Action.MARKS: "records in",
    Action.MISSES: "finds nothing in",
}


def value_of(event: Event) -> Term:
    assert event.value is not None
    return event.value


def carried(event: Event) -> Term:
    """The message of a step on a channel, without its address."""
    return parts_of(value_of(event))[1]


def label_of(step: Step | None) -> str:
    """`first_flight` for `send first_flight`; nothing for a step that has only a number."""
    label = step.name.partition(" ")[2] if step else ""
    return "" if label.isdigit() else label


class Narrator:
    """What attacks and honest runs have in common. Subclasses tell messages and claims."""

    def __init__(self, protocol: Protocol, execution: Execution) -> None:
        self.protocol = protocol
        self.execution = execution
        self.cast = Cast(protocol, execution)
        self.names = Names(protocol.signature, execution, self.cast.actors)
        self.scenes: list[Scene] = []
        self._on_their_way: dict[str, int] = {}
        """The scene in which each message was put on a channel."""

    def tell(self) -> None:
        order = filter(self._is_shown, _provisioning_first(self.protocol, self.execution))
        for is_setup, indices in groupby(order, self._is_setup):
            if is_setup:
                self.provisioning([self.execution.events[index] for index in indices])
                continue
            for index in indices:
                self.event(index, self.execution.events[index])

    def _is_shown(self, index: int) -> bool:
        """Of the steps that nobody wrote, only a reveal and the passing of a deadline are."""
        event = self.execution.events[index]
        if event.timing or self._passes_deadline(event) or event.move.actor == ATTACKER:
            return True
        return not (self.role_of(event).is_attackers or (event.step and event.step.is_implied))

    def _passes_deadline(self, event: Event) -> bool:
        return isinstance(event.step, Put) and event.step.store == self.protocol.clock

    def _is_setup(self, index: int) -> bool:
        event = self.execution.events[index]
        if event.timing or event.move.actor == ATTACKER:
            return False
        return self.role_of(event).is_setup and not self.is_told(index, event)

    def role_of(self, event: Event) -> Role:
        return self.execution.instances[event.move.actor].role

    def channel_of(self, step: Step | None) -> Channel | None:
        return self.protocol.store(step.store).channel if isinstance(step, StoreStep) else None

    def is_told(self, index: int, event: Event) -> bool:
        """Whether a `begin` or a claim gets a scene."""
        raise NotImplementedError

    def event(self, index: int, event: Event) -> None:
        if channel := self.channel_of(event.step):
            (self._put_on if event.move.action is Action.PUTS else self.take_from)(channel, index, event)
        elif isinstance(event.step, StoreStep) and event.step.store == self.protocol.clock:
            is_over = self._passes_deadline(event)
            deadline = parts_of(value_of(event))[0] if is_over else value_of(event)
            self.note(event, f"finds that `{self.names.of(deadline)}` has {'not ' * (not is_over)}passed", ())
        elif event.step and event.step.told:
            self.note(event, event.step.told, ())
        elif event.move.action in _STORE_DEEDS:
            self.note(
                event, _STORE_DEEDS[event.move.action].format(self.entry(event)), parts_of(value_of(event))
            )
        elif self.is_told(index, event):
            self.note(event, self.claim(event), parts_of(value_of(event)), Tone.CLAIM)

    def _put_on(self, channel: Channel, index: int, event: Event) -> None:
        """If it arrives at once, one arrow tells both."""
        following = next(
            filter(self._is_shown_on_a_lane, range(index + 1, len(self.execution.events))), index
        )
        move = self.execution.events[following].move
        if (move.action, move.subject) != (Action.TAKES, event.move.subject):
            deed = f"sends `{label_of(event.step)}` on `{channel.name}`"
            self.note(event, deed, parts_of(carried(event)))
            self._on_their_way[event.move.subject] = len(self.scenes)

    def _is_shown_on_a_lane(self, index: int) -> bool:
        event = self.execution.events[index]
        is_silent = event.move.action in (
            Action.OPENS,
            Action.STARTS,
            Action.BEGINS,
            Action.ENDS,
            Action.CLAIMS,
        )
        return (
            self._is_shown(index)
            and not self._is_setup(index)
            and (self.is_told(index, event) or not is_silent)
        )

    def take_from(self, channel: Channel, index: int, event: Event) -> None:
        sending, label = self.put_of(event), f"`{label_of(event.step)}`"
        if self.role_of(sending).is_setup:
            self.note(event, f"receives {label} on `{channel.name}`", parts_of(carried(event)))
            return
        deed = f"sends {label} to {self.actor(event)} on `{channel.name}`"
        sentence = f"{self.actor(sending)} {deed}{self.checked(sending)}."
        if number := self._on_their_way.get(event.move.subject):
            sentence = f"The message of step {number} reaches {self.actor(event)} on `{channel.name}`."
        if sending.move.actor == event.move.actor:
            self.note(event, f"receives its own {label} on `{channel.name}`", parts_of(carried(event)))
        else:
            self.add(
                self.channel_transfer(channel, event, sending.move.actor), sentence, parts_of(carried(event))
            )

    def put_of(self, taking: Event) -> Event:
        wanted = (Action.PUTS, taking.move.subject)
        return next(each for each in self.execution.events if (each.move.action, each.move.subject) == wanted)

    def channel_transfer(self, channel: Channel, taking: Event, sender: str | None) -> Transfer:
        label, content = f"{label_of(taking.step)} on {channel.name}", self.names.content(carried(taking))
        return Transfer(sender, taking.move.actor, label, content, None if sender else Delivery.BUILT)

    def provisioning(self, events: list[Event]) -> None:
        if lines := _describe_setups(events, self.execution, self.cast, self.names):
            messages = [value_of(event) for event in events if isinstance(event.step, Send | Receive)]
            self.add(Provisioning(lines), f"Provisioning: {'. '.join(lines)}.", messages)

    def add(
        self,
        picture: Transfer | Note | Provisioning,
        sentence: str,
        values: Iterable[Term] = (),
        derivation: tuple[str, ...] = (),
    ) -> None:
        definitions = self.names.definitions(values)
        self.scenes.append(Scene(len(self.scenes) + 1, picture, sentence, definitions, derivation))

    def note(self, event: Event, deed: str, values: Iterable[Term], tone: Tone = Tone.PLAIN) -> None:
        self.add(
            Note(event.move.actor, deed, tone), f"{self.actor(event)} {deed}{self.checked(event)}.", values
        )

    def actor(self, event: Event) -> str:
        return self.cast.actors[event.move.actor]

    def entry(self, event: Event) -> str:
        assert isinstance(event.step, StoreStep)
        if event.move.action in (Action.MARKS, Action.MISSES):
            return f"{event.step.store}[{self.names.of(value_of(event))}]"
        key, value = parts_of(value_of(event))
        value = parts_of(value)[0] if self.protocol.store(event.step.store).expires else value
        place = f"{event.step.store}[{self.names.of(key)}]"
        entry = f"{place} = {self.names.of(value)}"
        return place if value is Text("") or len(entry) > _LONGEST_ENTRY else entry

    def claim(self, event: Event, how: str = "") -> str:
        assert isinstance(event.step, Begin | Claim)
        if event.move.action is Action.CLAIMS:
            return f"relies on `{self.names.of(value_of(event))}` being secret"
        if event.step.name.startswith("event "):
            return f"acts on {self.subject_of(event)}{how} ({event.step.label.replace('_', ' ')})"
        return f"{'vouches for' if isinstance(event.step, Begin) else 'accepts'} `{event.step.label}`{how}"

    def subject_of(self, event: Event) -> str:
        """What an `event` step is about."""
        return coded(map(self.names.of, parts_of(value_of(event)))) or "it"

    def checked(self, event: Event) -> str:
        """The checks that the instance passed since its last move."""
        if event.step and event.step.is_implied:
            return ""
        steps = self.execution.instances[event.move.actor].role.steps
        place = next(index for index, step in enumerate(steps) if step is event.step)
        written = (step for step in reversed(steps[:place]) if not step.is_implied)
        silent = list(takewhile(lambda step: not isinstance(step, _MOVES), written))[::-1]
        labels = [label_of(step) for step in silent if isinstance(step, Check) and not step.told]
        passed = f", after passing the check{'s' if len(labels) > 1 else ''} {coded(labels)}" * bool(labels)
        found = listed_once(step.told for step in silent if step.told)
        return passed + f", since it {found}" * bool(found)

    def transfer(
        self, event: Event, sender: str | None, receiver: str | None, delivery: Delivery | None
    ) -> Transfer:
        return Transfer(sender, receiver, label_of(event.step), self.names.content(value_of(event)), delivery)

    def message(self, event: Event) -> str:
        return f"`{label_of(event.step) or self.names.content(value_of(event))}`"


_MOVES = (Send, Receive, Begin, Claim, StoreStep)


class _HonestNarrator(Narrator):
    def __init__(self, protocol: Protocol, execution: Execution) -> None:
        super().__init__(protocol, execution)
        self._unmatched = [event for event in execution.events if event.move.action is Action.RECEIVES]

    def is_told(self, index: int, event: Event) -> bool:
        return (
            event.move.action is Action.ENDS and not self.execution.instances[event.move.actor].role.is_setup
        )

    def event(self, index: int, event: Event) -> None:
        if event.move.action is Action.SENDS:
            self._send(event)
        elif any(event is each for each in self._unmatched):
            self.note(event, f"receives {self.message(event)}", parts_of(value_of(event)))
        else:
            super().event(index, event)

    def _send(self, event: Event) -> None:
        instances = self.execution.instances
        arrivals = (e for e in self._unmatched if e.value is event.value and e.move.actor != event.move.actor)
        arrival = next((e for e in arrivals if not instances[e.move.actor].role.is_setup), None)
        if arrival is None:
            self.note(event, f"sends {self.message(event)}", parts_of(value_of(event)))
            return
        self._unmatched.remove(arrival)
        sentence = (
            f"{self.actor(event)} sends {self.message(event)} to {self.actor(arrival)}{self.checked(event)}."
        )
        self.add(
            self.transfer(event, event.move.actor, arrival.move.actor, None),
            sentence,
            parts_of(value_of(event)),
        )


def tell_honest_run(protocol: Protocol, execution: Execution) -> Story:
    narrator = _HonestNarrator(protocol, execution)
    narrator.tell()
    return Story(narrator.cast.lanes(), tuple(narrator.scenes))


def tell_honest_runs(protocol: Protocol, runs: Sequence[HonestRun]) -> list[tuple[str, Story]]:
    """Each with its name: `the honest run`, or `honest run 2 of the left side`."""
    told = []
    for side, group in groupby(runs, lambda run: run.side):
        own, projected = list(group), protocol.sides[side is Side.RIGHT] if side else protocol
        for number, run in enumerate(own, 1):
            name = f"honest run {number}" if own[1:] else "the honest run"
            told.append(
                (name + f" of the {side} side" * bool(side), tell_honest_run(projected, run.execution))
            )
    return told


def _provisioning_first(protocol: Protocol, execution: Execution) -> list[int]:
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


def _describe_setups(
    events: Sequence[Event], execution: Execution, cast: Cast, names: Names
) -> tuple[str, ...]:
    lines = []
    for actor in dict.fromkeys(event.move.actor for event in events):
        own = [event for event in events if event.move.actor == actor]
        instance = execution.instances[actor]
        objects: dict[str, list[str]] = {}
        for step in instance.role.steps[: instance.position] if own[0].move.action is Action.OPENS else ():
            if isinstance(step, New) and not step.is_implied:
                name = f"`{names.of(instance.values[step.variable])}`"
                objects.setdefault("creates", []).append(name + (" (public)" if step.public else ""))
        for event in own:
            if isinstance(event.step, StoreStep):
                objects.setdefault(_VERBS[event.move.action], []).append(f"`{event.step.store}`")
            elif event.value is not None and event.move.action in _VERBS:
                objects.setdefault(_VERBS[event.move.action], []).append(f"`{names.of(event.value)}`")
        if objects:
            deeds = "; ".join(f"{verb} {listed_once(things)}" for verb, things in objects.items())
            lines.append(f"{cast.actors[actor]} {deeds}")
    return tuple(lines)
