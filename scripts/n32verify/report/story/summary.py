"""An attack in a few plain words: what happens, what the attacker needs, and what it gains."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from n32verify.protocol.model import Protocol
from n32verify.protocol.patterns import bound_by
from n32verify.protocol.properties import AttackKind, Property
from n32verify.protocol.scenarios import SecretClass
from n32verify.protocol.signature import Destructor
from n32verify.protocol.steps import Begin, Check, End, Let, Receive, Send
from n32verify.protocol.terms import App, show, subterms, variables
from n32verify.report.story.attack import AttackNarrator
from n32verify.report.story.cast import party
from n32verify.report.story.names import parts_of
from n32verify.report.story.narration import LEAK_TIMES, value_of
from n32verify.report.story.scenes import Fate, Story
from n32verify.report.story.wording import capitalized, coded, listed
from n32verify.traces.execution import Attack, Event, Instance
from n32verify.traces.trace import Action

_MEANINGS = {
    AttackKind.REPLAY: "Something that should count once is accepted twice.",
    AttackKind.FORGERY: "Something is accepted that the honest peer never stood behind.",
    AttackKind.DISCLOSURE: "The attacker computes a value that should stay secret.",
}


class Impact(StrEnum):
    """How far the trace goes. Another trace of the same property may go further."""

    SIGNALLING = "signalling level"
    """A session accepts its opening message, which holds no protected data, and has more to check."""
    DATA = "data level"
    SESSION = "authentication broken"
    DISCLOSURE = "secret disclosed"


@dataclass(frozen=True, kw_only=True)
class Account:
    attack: Attack
    impact: Impact
    headline: str
    explanation: str
    needs: tuple[str, ...]
    gain: str
    story: Story

    @property
    def kind(self) -> AttackKind:
        return self.attack.kind

    @property
    def needs_group_algebra(self) -> bool:
        return self.attack.needs_group_algebra

    @property
    def label(self) -> str:
        """`replay, data level`."""
        return (
            f"{self.kind}, {self.impact}"
            if self.impact in (Impact.SIGNALLING, Impact.DATA)
            else self.kind.value
        )

    @property
    def meaning(self) -> str:
        return _MEANINGS[self.kind]

    @property
    def is_grave(self) -> bool:
        return self.impact is not Impact.SIGNALLING


def tell_attack(
    protocol: Protocol, prop: Property, attack: Attack, classes: Mapping[str, SecretClass]
) -> Account:
    narrator = AttackNarrator(protocol, prop, attack, classes)
    is_disclosure = attack.kind is AttackKind.DISCLOSURE
    claim = attack.execution.events[min(attack.culprits) if is_disclosure else max(attack.culprits)]
    victim = attack.execution.instances[claim.move.actor]
    subject = prop.subject or f"`{prop.label}`"
    tell = {AttackKind.DISCLOSURE: _disclosure, AttackKind.REPLAY: _replay, AttackKind.FORGERY: _forgery}
    headline, explanation = tell[attack.kind](narrator, claim, subject)
    if is_disclosure:
        impact = Impact.DISCLOSURE
        gain = f"It knows {subject}, `{narrator.names.of(value_of(claim))}`, in full."
    else:
        impact, gain = _gain(narrator, claim, victim)
    return Account(
        attack=attack,
        impact=impact,
        headline=headline,
        explanation=explanation,
        needs=_needs(narrator),
        gain=gain,
        story=narrator.story,
    )


def _events(narrator: AttackNarrator, action: Action) -> list[Event]:
    return [event for event in narrator.execution.events if event.move.action is action]


def _party(narrator: AttackNarrator, event: Event) -> str:
    return party(narrator.execution.instances[event.move.actor].role)


def _begins(narrator: AttackNarrator) -> list[Event]:
    return [
        event for event in _events(narrator, Action.BEGINS) if event.move.subject == narrator.property.label
    ]


def _disclosure(narrator: AttackNarrator, claim: Event, subject: str) -> tuple[str, str]:
    thefts = _events(narrator, Action.STEALS)
    sorts = list(dict.fromkeys(narrator.stolen(theft)[0] for theft in thefts))
    condition = f" once {listed(sorts)} leak{'s' if len(sorts) == 1 else ''}" if sorts else ""
    means = listed(["what it saw on the network", *(f"`{narrator.stolen(theft)[1]}`" for theft in thefts)])
    secret = narrator.names.of(value_of(claim))
    explanation = (
        f"{narrator.actor(claim)} relies on `{secret}` being secret. The attacker derives it from {means}."
    )
    return f"The attacker learns {subject}{condition}", explanation


def _replay(narrator: AttackNarrator, claim: Event, subject: str) -> tuple[str, str]:
    ends = [narrator.execution.events[index] for index in narrator.attack.culprits]
    parties = list(dict.fromkeys(_party(narrator, end) for end in ends))
    origins = [begin for begin in _begins(narrator) if begin.value is claim.value]
    acceptors = list(dict.fromkeys(map(narrator.actor, ends)))
    if len(acceptors) == 1:
        explanation = f"One session of {parties[0]} accepts it twice, with the same values."
    elif len(parties) == 1:
        explanation = f"Two sessions of {parties[0]} accept it, with the same values."
    else:
        explanation = f"{listed(acceptors)} both accept it, with the same values."
    if len(origins) == 1:
        explanation = f"{narrator.actor(origins[0])} sends {subject} once. {explanation}"
    verb = "accepts" if len(parties) == 1 else "accept"
    return f"{listed(parties)} {verb} {subject} twice", explanation


def _forgery(narrator: AttackNarrator, claim: Event, subject: str) -> tuple[str, str]:
    label, victim = narrator.property.label, narrator.actor(claim)
    peers = listed(
        (party(role) for role, step in narrator.protocol.steps(Begin) if step.label == label), "or"
    )
    headline = f"{_party(narrator, claim)} accepts {subject}, but no {peers or 'honest party'} sent it"
    if not (begins := _begins(narrator)):
        return (
            headline,
            f"{victim} accepts values that no session of {peers or 'an honest party'} has vouched for.",
        )
    assert isinstance(claim.step, End)
    accepted = parts_of(value_of(claim))

    def differences(begin: Event) -> list[int]:
        pairs = zip(parts_of(value_of(begin)), accepted, strict=False)
        return [index for index, (theirs, ours) in enumerate(pairs) if theirs is not ours]

    nearest = min(begins, key=lambda begin: len(differences(begin)))
    written = claim.step.args
    differing = [show(written[index]) for index in differences(nearest) if len(written) == len(accepted)]
    explanation = f"{narrator.actor(nearest)} vouches for other values than those that {victim} accepts"
    explanation += f": they differ in {coded(differing)}." if differing else "."
    return f"{_party(narrator, claim)} accepts {subject}, but no {peers} agrees on it", explanation


def _gain(narrator: AttackNarrator, claim: Event, victim: Instance) -> tuple[Impact, str]:
    steps = victim.role.steps
    place = next(index for index, step in enumerate(steps) if step is claim.step)
    who, is_replay = party(victim.role), narrator.attack.kind is AttackKind.REPLAY
    if payload := _payload(narrator.protocol, victim, place):
        deed = "a second time" if is_replay else "from a message that it should have refused"
        return Impact.DATA, f"{who} decrypts and accepts protected data, {coded(payload)}, {deed}."
    traffic = [step for step in steps[:place] if isinstance(step, Send | Receive)]
    ahead = [step.label for step in _after_next_receive(victim, place) if isinstance(step, End)]
    if len(traffic) == 1 and isinstance(traffic[0], Receive) and ahead:
        return Impact.SIGNALLING, (
            f"{who} opens {'a second' if is_replay else 'a'} session on the attacker's word. The message "
            f"holds no protected data, and this trace does not get that session to accept {coded(ahead[:1])}."
        )
    deed = "counts one run of its peer as two" if is_replay else "trusts values that its peer does not share"
    return Impact.SESSION, f"{who} {deed}."


def _after_next_receive(instance: Instance, place: int) -> tuple[object, ...]:
    steps = instance.role.steps
    return next(
        (steps[index:] for index in range(place, len(steps)) if isinstance(steps[index], Receive)), ()
    )


def _payload(protocol: Protocol, instance: Instance, place: int) -> list[str]:
    """What the instance has decrypted, less keys and proofs: those are checked or computed with."""
    openers = {d.name for d in protocol.signature.destructors if d.sealed is not None}
    steps = instance.role.steps
    inputs = set(variables(*(term for step in steps if isinstance(step, Let | Check) for term in step.terms)))
    return [
        variable
        for step in steps[:place]
        if isinstance(step, Let)
        and any(isinstance(t, App) and t.symbol in openers for t in subterms(step.term))
        for variable in bound_by(step.pattern)
        if variable not in inputs and not variable.startswith("_")
    ]


def _needs(narrator: AttackNarrator) -> tuple[str, ...]:
    fates = {scene.fate for scene in narrator.story.scenes}
    acts = {Fate.REPLAYED: "resend one", Fate.BUILT: "send messages of its own"}
    deeds = ["record messages"] if fates - {None, Fate.BUILT} else []
    deeds += [deed for fate, deed in acts.items() if fate in fates]
    needs = [f"To {listed(deeds)}."] if deeds else []
    for event in _events(narrator, Action.RECEIVES):
        if narrator.execution.instances[event.move.actor].role.is_setup:
            needs.append(f"To take part in the provisioning, through {_party(narrator, event)}.")
    for theft in _events(narrator, Action.STEALS):
        sort, name = narrator.stolen(theft)
        assert theft.timing is not None
        needs.append(f"{capitalized(sort)}, `{name}`, {LEAK_TIMES[theft.timing]}.")
    if not _events(narrator, Action.STEALS):
        needs.append("No secret has to leak.")
    recipes = [event.move.recipe for event in narrator.execution.events if event.move.recipe is not None]
    symbols = (narrator.protocol.signature.get(t.symbol) for t in subterms(*recipes) if isinstance(t, App))
    needs += [
        f"The broken primitive `{s.name}`." for s in symbols if isinstance(s, Destructor) and s.weakness
    ]
    return tuple(dict.fromkeys(needs))
