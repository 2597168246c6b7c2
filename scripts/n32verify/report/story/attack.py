"""Tells an attack: what the attacker did to each message, what leaked, and where the property breaks."""

from collections.abc import Mapping
from dataclasses import replace

from n32verify.checker.machine import evaluate_recipe
from n32verify.checker.replay import Attack, Theft
from n32verify.checker.trace import Action, Event
from n32verify.protocol.model import Channel, Protocol
from n32verify.protocol.problem import AttackKind, Property, SecretClass, Timing, class_title
from n32verify.protocol.signature import Destructor, Signature
from n32verify.protocol.steps import Begin, New
from n32verify.protocol.terms import ATTACKER, App, Name, Term, Var, show, subterms, variables
from n32verify.report.story.names import Names, parts_of
from n32verify.report.story.narration import LEAK_TIMES, Narrator, carried, label_of, value_of
from n32verify.report.story.scenes import Delivery, Note, Provisioning, Story, Tone, Transfer, coded
from n32verify.report.wording import capitalised, listed_once
from n32verify.traces.interference import Interference, interference

_LONGEST_INLINE_FORMULA = 70


class AttackNarrator(Narrator):
    if_it_arrives = "The attack works even if it arrives."
    passive_caption = "only listens"

    def __init__(
        self,
        protocol: Protocol,
        prop: Property,
        attack: Attack,
        classes: Mapping[str, SecretClass],
        needed: Interference | None = None,
    ) -> None:
        super().__init__(protocol, attack.execution)
        self.property = prop
        self.attack = attack
        self.interference = needed or interference(attack)
        self._classes = classes
        self._sent: dict[Term, list[tuple[int, Event]]] = {}
        """The scenes in which each message was sent, less those that were delivered."""
        self._first_sent: dict[Term, int] = {}
        self.scene_of: dict[str, int] = {}
        """Where the attacker got each handle."""
        self._sources = {
            handle: "because it is public"
            for handle, value in self.execution.knowledge.items()
            if isinstance(value, Name) and value.owner != ATTACKER
        }
        self.tell()
        caption = self.passive_caption if self.interference.is_passive else "controls the network"
        self.story = Story(self.cast.lanes(attacker=caption), tuple(self.scenes))

    def subject_of(self, event: Event) -> str:
        is_asked = event.move.subject == self.property.label
        return (is_asked and self.property.subject) or super().subject_of(event)

    def is_told(self, index: int, event: Event) -> bool:
        is_begin = isinstance(event.step, Begin) and event.step.label == self.property.label
        return index in self.attack.culprits or (is_begin and self.attack.kind is not AttackKind.DISCLOSURE)

    def event(self, index: int, event: Event) -> None:
        action = event.move.action
        if event.timing:
            self._steal(event, next(each for each in self.attack.thefts if each.event == index))
        elif action is Action.SENDS:
            self._send(event)
        elif action is Action.RECEIVES:
            self._receive(event)
        elif action is Action.REVEALS:
            self._reveal(event)
        elif (
            index == max(self.attack.culprits, default=None) and self.attack.kind is not AttackKind.DISCLOSURE
        ):
            self._break(event)
        else:
            super().event(index, event)

    def provisioning(self, events: list[Event]) -> None:
        super().provisioning(events)
        for event in events:
            if event.move.action is Action.SENDS:
                self._remember(event)

    def take_from(self, channel: Channel, index: int, event: Event) -> None:
        writer = self.put_of(event).move.actor
        if not self.execution.instances[writer].role.is_attackers:
            super().take_from(channel, index, event)
            return
        building = next(
            each for each in self.execution.events if each.move.actor == writer and each.move.recipe
        )
        sentence = (
            f"The attacker builds `{label_of(event.step)}`{self._use(building)} and sends it "
            f"to {self.actor(event)} on `{channel.name}`."
        )
        picture = self.channel_transfer(channel, event, None)
        self.add(picture, sentence, parts_of(carried(event)), self._derivation(building))

    def stolen(self, theft: Theft) -> tuple[str, str]:
        """What sort of secret a theft is of, and its name."""
        if isinstance(theft.step, New):
            return self._class_title(theft.step.classes), self.names.of(theft.value)
        if channel := self.channel_of(theft.step):
            return f"a message on `{channel.name}`", label_of(theft.step)
        entry = self.entry(replace(self.execution.events[theft.event], step=theft.step))
        return self._class_title(self.protocol.store(theft.step.store).classes), entry

    def leak(self, theft: Theft) -> str:
        """What is stolen, and whose it is. A protocol's one plain setup needs no mention."""
        sort, name = self.stolen(theft)
        owner = self.cast.actors.get(theft.value.owner, "setup") if isinstance(theft.value, Name) else "setup"
        return f"{sort} (`{name}`{'' if owner == 'setup' else f' of {owner}'})"

    def _class_title(self, classes: tuple[str, ...]) -> str:
        return class_title(classes[-1] if classes else "", self._classes)

    def _remember(self, event: Event) -> None:
        number = len(self.scenes)
        self._sources[event.move.subject] = f"from step {number}"
        self.scene_of[event.move.subject] = number
        self._sent.setdefault(value_of(event), []).append((number, event))
        self._first_sent.setdefault(value_of(event), number)

    def _send(self, event: Event) -> None:
        """It counts as undelivered until a later scene delivers it."""
        is_recorded = event.move.subject in self.interference.recorded
        deeds = ["records it"] * is_recorded
        if event.move.subject in self.interference.blocked:
            delivery, remark = Delivery.WITHHELD, _attacker([*deeds, "keeps it from arriving"])
        else:
            delivery = Delivery.RECORDED if is_recorded else Delivery.UNTOUCHED
            remark = f"{_attacker(deeds)} {self.if_it_arrives}"
        picture = self.transfer(event, event.move.actor, None, delivery)
        self.add(picture, self._sending(event, remark), parts_of(value_of(event)))
        self._remember(event)

    def _sending(self, event: Event, remark: str, target: str = "") -> str:
        deed = f"sends {self.message(event)}{f' to {target}' * bool(target)}{self.checked(event)}"
        return f"{self.actor(event)} {deed}. {remark.strip()}".strip()

    def _receive(self, event: Event) -> None:
        message, receiver = value_of(event), self.actor(event)
        if self._sent.get(message):
            self._forward(event, *self._sent[message].pop(0))
        elif message in self._first_sent:
            number = self._first_sent[message]
            sentence = f"The attacker sends the message of step {number} again, unchanged, to {receiver}."
            self.add(
                self.transfer(event, None, event.move.actor, Delivery.REPLAYED), sentence, parts_of(message)
            )
        else:
            sentence = (
                f"The attacker builds {self.message(event)}{self._use(event)} and sends it to {receiver}."
            )
            picture = self.transfer(event, None, event.move.actor, Delivery.BUILT)
            self.add(picture, sentence, parts_of(message), self._derivation(event))

    def _forward(self, event: Event, number: int, sending: Event) -> None:
        target = self.actor(event)
        if label_of(event.step) and label_of(event.step) != label_of(sending.step):
            target += f", which takes it for {self.message(event)}"
        steers, is_recorded = self.interference.steers, sending.move.subject in self.interference.recorded
        earlier, arrival = self.scenes[number - 1], Delivery.FORWARDED if steers else Delivery.UNTOUCHED
        if isinstance(earlier.picture, Transfer):
            if self._is_idle_since(number, event.move.actor) and self._crosses(sending, event):
                deeds = [*["records it"] * is_recorded, *[f"forwards it to {target}"] * steers]
                delivery = Delivery.RECORDED if is_recorded and not steers else arrival
                picture = replace(earlier.picture, receiver=event.move.actor, delivery=delivery)
                sentence = self._sending(sending, _attacker(deeds), "" if steers else target)
                self.scenes[number - 1] = replace(earlier, picture=picture, sentence=sentence)
                return
            remark = f"{_attacker(['records it'] * is_recorded)} It arrives in step {len(self.scenes) + 1}."
            self.scenes[number - 1] = replace(earlier, sentence=self._sending(sending, remark))
        sentence = (
            f"The attacker forwards the message of step {number} to {target}."
            if steers
            else f"The message of step {number} reaches {target}."
        )
        self.add(self.transfer(event, None, event.move.actor, arrival), sentence, parts_of(value_of(event)))

    def _is_idle_since(self, number: int, lane: str) -> bool:
        """Whether the session could as well have received a message in that scene."""
        since = (scene.picture for scene in self.scenes[number:])
        return not any(isinstance(each, Provisioning) or lane in each.lanes for each in since)

    def _crosses(self, sending: Event, arrival: Event) -> bool:
        """Whether the two stand on either side of the attacker, so that one straight line joins them."""
        places = [lane.id for lane in self.cast.lanes(attacker=ATTACKER)]
        middle = places.index(ATTACKER)
        return (places.index(sending.move.actor) < middle) != (places.index(arrival.move.actor) < middle)

    def _steal(self, event: Event, theft: Theft) -> None:
        is_first_late = event.timing is Timing.AFTER and not any(scene.ends_the_runs for scene in self.scenes)
        what = self.leak(theft)
        heading, sentence = "Leak", f"{capitalised(what)} leaks {LEAK_TIMES[theft.timing]}."
        if self.channel_of(theft.step):
            heading, sentence = "Read", f"The attacker reads {what}."
        elif theft.timing is Timing.ANYTIME:
            heading, sentence = "Reveal", f"{capitalised(what)} is revealed. The runs go on."
        self.add(Note(ATTACKER, what, Tone.LEAK, heading), sentence, [theft.value])
        self.scenes[-1] = replace(self.scenes[-1], ends_the_runs=is_first_late)
        self._sources.pop(event.move.subject, None)
        self._sources[event.move.subject] = f"from the leak in step {len(self.scenes)}"
        self.scene_of[event.move.subject] = len(self.scenes)

    def _reveal(self, event: Event) -> None:
        deed = f"derives `{self.names.of(value_of(event))}`"
        self.add(
            self._breach(ATTACKER, deed),
            f"The attacker {deed}{self._use(event)}.",
            (),
            self._derivation(event),
        )

    def _break(self, event: Event) -> None:
        deed = self.claim(event, " again" if self.attack.kind is AttackKind.REPLAY else "")
        deed += ", which nobody vouched for" * (self.attack.kind is AttackKind.FORGERY)
        sentence = f"{self.actor(event)} {deed}{self.checked(event)}."
        self.add(self._breach(event.move.actor, deed), sentence, parts_of(value_of(event)))

    def _use(self, event: Event) -> str:
        """The earlier scenes that a recipe draws on."""
        assert event.move.recipe is not None
        numbers = sorted(
            {self.scene_of[name] for name in variables(event.move.recipe) if name in self.scene_of}
        )
        return (
            f" from step{'s' if len(numbers) > 1 else ''} {listed_once(map(str, numbers))}" if numbers else ""
        )

    def _breach(self, lane: str, deed: str) -> Note:
        return Note(lane, deed, Tone.BREACH, f"Broken: {self.property.title or self.property.id}")

    def _derivation(self, event: Event) -> tuple[str, ...]:
        assert event.move.recipe is not None
        return self.derivation(event.move.recipe)

    def derivation(self, recipe: Term) -> tuple[str, ...]:
        return _derive(recipe, self.protocol.signature, self.execution.knowledge, self.names, self._sources)


def _attacker(deeds: list[str]) -> str:
    return f"The attacker {listed_once(deeds)}." if deeds else ""


def _derive(
    recipe: Term,
    signature: Signature,
    knowledge: Mapping[str, Term],
    names: Names,
    sources: Mapping[str, str],
) -> tuple[str, ...]:
    """What the attacker has, then what it computes. `sources` says where each handle is from."""
    handles = tuple(term.name for term in subterms(recipe) if isinstance(term, Var))
    taken: dict[str, list[str]] = {handle: [] for handle in handles}
    computations: list[str] = []
    written: dict[Term, Term] = {}
    values: dict[Term, Term] = {}

    def evaluated(term: Term) -> Term:
        if term not in values:
            if isinstance(term, App):
                known = {f"part {index}": evaluated(part) for index, part in enumerate(term.args)}
                values[term] = evaluate_recipe(signature, known, App(term.symbol, tuple(map(Var, known))))
            else:
                values[term] = evaluate_recipe(signature, knowledge, term)
        return values[term]

    def write(term: Term) -> Term:
        if term not in written:
            written[term] = work_out(term)
        return written[term]

    def work_out(term: Term) -> Term:
        if not isinstance(term, Var) and not (isinstance(term, App) and term.args):
            return term
        value = evaluated(term)
        if handle := _handle_of(term):
            taken[handle].append(names.of(value))
            return Var(names.of(value))
        assert isinstance(term, App)
        formula = App(term.symbol, tuple(map(write, term.args)))
        if term.symbol.startswith("."):
            if (whole := evaluated(term.args[0])) in names:
                computations.append(f"It takes `{names.of(value)}` out of `{names.of(whole)}`.")
            return Var(names.of(value))
        symbol = signature.get(term.symbol)
        if isinstance(symbol, Destructor):
            how = ", since that primitive is broken" if symbol.weakness else ""
            computations.append(f"It gets `{names.of(value)}` from `{show(formula)}`{how}.")
            return Var(names.of(value))
        if value in names or len(show(formula)) > _LONGEST_INLINE_FORMULA:
            name = names.of(value) if value in names else f"v{len(computations) + 1}"
            computations.append(f"It computes `{name} = {show(formula)}`.")
            return Var(name)
        return formula

    result = write(recipe)
    if isinstance(result, App):
        computations.append(f"It puts together `{show(result)}`.")
    by_source: dict[str, list[str]] = {}
    for handle in dict.fromkeys([*sources, *taken]):
        if handle in taken:
            by_source.setdefault(sources.get(handle, "of its own making"), []).extend(taken[handle])
    given = [f"It has {coded(parts)} {source}." for source, parts in by_source.items()]
    return (*given, *computations)


def _handle_of(term: Term) -> str:
    """The handle that the term is, or is a part of."""
    while isinstance(term, App) and term.symbol.startswith("."):
        term = term.args[0]
    return term.name if isinstance(term, Var) else ""
