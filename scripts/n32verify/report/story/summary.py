"""An attack in a few plain words: what happens, what the attacker needs, and what it gains."""

import hashlib
from collections.abc import Mapping, Sequence
from enum import StrEnum
from itertools import dropwhile
from typing import NamedTuple

from n32verify.checker.replay import Attack
from n32verify.checker.trace import Action, Event, Instance
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol
from n32verify.protocol.problem import AttackKind, Property, SecretClass
from n32verify.protocol.signature import Destructor
from n32verify.protocol.steps import Begin, Check, Claim, End, Let, Put, Receive, Send, Step, bound_by
from n32verify.protocol.terms import ATTACKER, App, Name, Term, subterms, variables
from n32verify.report.specification import difference
from n32verify.report.story.attack import AttackNarrator
from n32verify.report.story.names import parts_of, party
from n32verify.report.story.narration import LEAK_TIMES, value_of
from n32verify.report.story.scenes import Story, coded
from n32verify.report.wording import capitalised, listed_once

_MEANINGS = {
    AttackKind.REPLAY: "Something that should count once is accepted twice.",
    AttackKind.FORGERY: "Something is accepted that the honest peer never stood behind.",
    AttackKind.DISCLOSURE: "The attacker computes a value that should stay secret.",
    AttackKind.DISTINGUISHER: "The attacker does the same on both sides, and sees a difference.",
}


class Impact(StrEnum):
    """How far the trace goes. Another trace of the same property may go further."""

    SIGNALLING = "signalling level"
    """A session accepts its opening message, decrypts nothing, and has more to check."""
    DATA = "data level"
    SESSION = "authentication broken"
    DISCLOSURE = "secret disclosed"
    DISTINCTION = "sides told apart"


class AttackSummary(NamedTuple):
    """As much of an attack as a table shows."""

    kind: AttackKind
    impact: Impact
    needs_group_algebra: bool
    is_passive: bool
    headline: str
    chart: str
    """A digest: attacks with the same one have equal charts."""

    @property
    def is_grave(self) -> bool:
        return self.impact is not Impact.SIGNALLING

    @property
    def label(self) -> str:
        """`replay, data level`."""
        level = self.impact if self.impact in (Impact.SIGNALLING, Impact.DATA) else ""
        algebra = "needs group algebra" if self.needs_group_algebra else ""
        return ", ".join(filter(None, (self.kind, level, "passive" * self.is_passive, algebra)))


@frozen(kw_only=True)
class Account:
    attack: Attack
    summary: AttackSummary
    explanation: str
    needs: tuple[str, ...]
    gain: str
    stories: tuple[Story, ...]
    """One, or for a distinguisher one for each side."""
    difference: str = ""
    parting: str = ""
    """These two say how a distinguisher's sides differ, and where their runs do."""

    @property
    def story(self) -> Story:
        return self.stories[0]

    @property
    def headline(self) -> str:
        return self.summary.headline

    @property
    def meaning(self) -> str:
        return _MEANINGS[self.summary.kind]


def tell_attack(
    protocol: Protocol, prop: Property, attack: Attack, classes: Mapping[str, SecretClass]
) -> Account:
    if attack.distinction:
        return _distinguisher(protocol, prop, attack, classes)
    narrator = AttackNarrator(protocol, prop, attack, classes)
    is_disclosure = attack.kind is AttackKind.DISCLOSURE
    claim = attack.execution.events[min(attack.culprits) if is_disclosure else max(attack.culprits)]
    victim = attack.execution.instances[claim.move.actor]
    subject = prop.subject or f"`{prop.label}`"
    tell = {AttackKind.DISCLOSURE: _disclosure, AttackKind.REPLAY: _replay, AttackKind.FORGERY: _forgery}
    headline, explanation = tell[attack.kind](narrator, claim, subject)
    if is_disclosure:
        impact = Impact.DISCLOSURE
        gain = (
            f"It can read {_disclosed(narrator, claim, subject)}, `{narrator.names.of(_revealed(narrator))}`."
        )
    else:
        impact, gain = _gain(narrator, claim, victim)
    return Account(
        attack=attack,
        summary=_summary(narrator, impact, headline, [narrator.story]),
        explanation=explanation,
        needs=_needs(narrator),
        gain=gain,
        stories=(narrator.story,),
    )


def _summary(
    narrator: AttackNarrator, impact: Impact, headline: str, stories: Sequence[Story]
) -> AttackSummary:
    drawn = [
        (story.lanes, [(each.picture, each.ends_the_runs) for each in story.scenes]) for story in stories
    ]
    return AttackSummary(
        narrator.attack.kind,
        impact,
        narrator.attack.needs_group_algebra,
        narrator.interference.is_passive,
        headline,
        hashlib.sha256(repr((headline, drawn)).encode(errors="replace")).hexdigest(),
    )


def _distinguisher(
    protocol: Protocol, prop: Property, attack: Attack, classes: Mapping[str, SecretClass]
) -> Account:
    from n32verify.report.story.sides import tell_sides

    told, subject = tell_sides(attack, classes), prop.subject or "which side it faces"
    headline = f"The attacker learns {subject}{_once_leaked(told.narrator)}"
    return Account(
        attack=attack,
        summary=_summary(told.narrator, Impact.DISTINCTION, headline, told.stories),
        explanation=told.observation,
        needs=_needs(told.narrator),
        gain=f"It can tell the left side from the right, and so learns {subject}."
        if prop.subject
        else "It can tell the left side from the right.",
        stories=told.stories,
        difference=difference(protocol),
        parting=told.parting,
    )


def _once_leaked(narrator: AttackNarrator) -> str:
    sorts = list(dict.fromkeys(narrator.stolen(theft)[0] for theft in narrator.attack.thefts))
    return f" once {listed_once(sorts)} leak{'s' if len(sorts) == 1 else ''}" if sorts else ""


def _events(narrator: AttackNarrator, action: Action) -> list[Event]:
    return [event for event in narrator.execution.events if event.move.action is action]


def _party(narrator: AttackNarrator, event: Event) -> str:
    return party(narrator.execution.instances[event.move.actor].role)


def _begins(narrator: AttackNarrator) -> list[Event]:
    return [
        event for event in _events(narrator, Action.BEGINS) if event.move.subject == narrator.property.label
    ]


def _revealed(narrator: AttackNarrator) -> Term:
    return value_of(narrator.execution.events[narrator.attack.culprits[-1]])


def _disclosed(narrator: AttackNarrator, claim: Event, subject: str) -> str:
    return subject if _revealed(narrator) is claim.value else f"a part of {subject}"


def _disclosure(narrator: AttackNarrator, claim: Event, subject: str) -> tuple[str, str]:
    thefts, condition = narrator.attack.thefts, _once_leaked(narrator)
    means = listed_once(["what it has seen", *(f"`{narrator.stolen(theft)[1]}`" for theft in thefts)])
    secret = narrator.names.of(_revealed(narrator))
    needed = narrator.interference
    deeds = {
        "sends messages of its own": needed.builds,
        "replays a message": needed.replays,
        "blocks a message": bool(needed.blocked or needed.silenced),
        "redirects a message": needed.steers,
    }
    deed = next((deed for deed, is_done in deeds.items() if is_done), "only listens")
    explanation = (
        f"{narrator.actor(claim)} relies on `{secret}` being secret. "
        f"The attacker {deed}, and derives it from {means}."
    )
    return f"The attacker learns {_disclosed(narrator, claim, subject)}{condition}", explanation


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
        explanation = f"{listed_once(acceptors)} both accept it, with the same values."
    if len(origins) == 1:
        explanation = f"{narrator.actor(origins[0])} sends {subject} once. {explanation}"
    verb = "accepts" if len(parties) == 1 else "accept"
    return f"{listed_once(parties)} {verb} {subject} twice", explanation


def _forgery(narrator: AttackNarrator, claim: Event, subject: str) -> tuple[str, str]:
    label, victim = narrator.property.label, narrator.actor(claim)
    roles = (role for role, step in narrator.protocol.steps(Begin) if step.label == label)
    peers = " or ".join(
        dict.fromkeys("honest party" if role.is_setup else f"{party(role)} session" for role in roles)
    )
    opening = f"{_party(narrator, claim)} accepts {subject}, but no {peers or 'honest party'}"
    if not (begins := [each for each in _begins(narrator) if each.value is not claim.value]):
        deed = "sent it" if narrator.interference.builds else "vouched for it"
        return f"{opening} {deed}", f"{victim} accepts values that no honest party has vouched for."

    def differences(begin: Event) -> list[tuple[Term, Term]]:
        pairs = zip(parts_of(value_of(claim)), parts_of(value_of(begin)), strict=False)
        return [(ours, theirs) for ours, theirs in pairs if ours is not theirs]

    nearest = min(begins, key=lambda begin: len(differences(begin)))
    ours, theirs = (
        "a value that the attacker made up"
        if isinstance(side, Name) and side.owner == ATTACKER
        else f"`{narrator.names.of(side)}`"
        for side in next(iter(differences(nearest)), (value_of(claim), value_of(nearest)))
    )
    explanation = f"{victim} accepts it with {ours}, where {narrator.actor(nearest)} vouched for {theirs}."
    return f"{opening} agrees on it", explanation


def _gain(narrator: AttackNarrator, claim: Event, victim: Instance) -> tuple[Impact, str]:
    steps = victim.role.steps
    place = next(index for index, step in enumerate(steps) if step is claim.step)
    who, is_replay = party(victim.role), narrator.attack.kind is AttackKind.REPLAY
    traffic = [step for step in steps[:place] if isinstance(step, Send | Receive)]
    is_opening = len(traffic) == 1 and isinstance(traffic[0], Receive)
    decryptions = _decryptions(narrator.protocol, steps[:place])
    if (payload := _payload(decryptions, steps)) and (is_opening or is_replay):
        deed = "a second time" if is_replay else "in a run that it should have refused"
        return Impact.DATA, f"{who} decrypts protected data ({coded(payload)}) and accepts it {deed}."
    waiting = dropwhile(lambda step: not isinstance(step, Receive), steps[place:])
    ahead = next((step.label for step in waiting if isinstance(step, End)), None)
    if is_opening and ahead and not decryptions:
        return Impact.SIGNALLING, (
            f"Only that {who} begins {'a second' if is_replay else 'a'} session. In this trace it decrypts "
            f"nothing, and has yet to accept `{ahead}`."
        )
    if is_replay:
        return Impact.SESSION, f"{who} counts one run of its peer as two."
    if _begins(narrator):
        return Impact.SESSION, f"{who} goes on with other values than its peer has, and does not notice."
    return Impact.SESSION, f"It passes for the peer of {who}."


def _decryptions(protocol: Protocol, steps: Sequence[Step]) -> list[Step]:
    openers = {each.name for each in protocol.signature.destructors if each.sealed is not None}
    return [
        step
        for step in steps
        if any(isinstance(t, App) and t.symbol in openers for t in subterms(*step.terms))
    ]


def _payload(decryptions: Sequence[Step], script: Sequence[Step]) -> list[str]:
    """What was decrypted, less keys, proofs and the names of peers."""
    inputs = [term for step in script if isinstance(step, Let | Check) for term in step.terms]
    peers = [peer for step in script if isinstance(step, Claim) for peer in step.peers]
    spent = variables(*inputs, *peers)
    opened = (name for step in decryptions for pattern in step.patterns for name in bound_by(pattern))
    return [name for name in opened if name not in spent and not name.startswith("_")]


def _network_needs(narrator: AttackNarrator) -> str:
    needed = narrator.interference
    if needed.is_passive:
        deed = (
            "Only to record messages."
            if needed.recorded
            else "Nothing from the open network."
            if narrator.protocol.channels
            else "Nothing from the network."
        )
        if narrator.attack.distinction:
            return f"{deed} The attack is passive: it changes no message, and makes none."
        return f"{deed} The attack is passive: every message may arrive as it was sent."
    sends = _events(narrator, Action.SENDS)
    blocked = listed_once(
        [
            *(narrator.message(each) for each in sends if each.move.subject in needed.blocked),
            *(f"what {narrator.cast.actors[actor]} sends next" for actor in needed.silenced),
        ]
    )
    deeds = {
        "record messages": bool(needed.recorded),
        f"block {blocked}": bool(blocked),
        "choose which session gets a message": needed.steers,
        "send a message again": needed.replays,
        "send messages of its own": needed.builds,
    }
    return f"{capitalised(listed_once(f'to {deed}' for deed, is_done in deeds.items() if is_done))}."


def _needs(narrator: AttackNarrator) -> tuple[str, ...]:
    needs = [_network_needs(narrator)]
    receivers = (narrator.execution.instances[e.move.actor].role for e in _events(narrator, Action.RECEIVES))
    if enrolments := coded(party(role) for role in receivers if role.is_setup and not role.is_attackers):
        needs.append(f"To take part in the provisioning, through {enrolments}.")
    for event in _events(narrator, Action.PUTS):
        if (channel := narrator.channel_of(event.step)) and narrator.role_of(event).is_attackers:
            needs.append(f"To write to the channel `{channel.name}`.")
        elif isinstance(event.step, Put) and event.step.store == narrator.protocol.clock:
            needs.append(f"To wait until `{narrator.names.of(parts_of(value_of(event))[0])}` has passed.")
    for theft in narrator.attack.thefts:
        if channel := narrator.channel_of(theft.step):
            needs.append(f"To read the channel `{channel.name}`.")
        else:
            needs.append(f"{capitalised(narrator.leak(theft))}, {LEAK_TIMES[theft.timing]}.")
    if all(narrator.channel_of(theft.step) for theft in narrator.attack.thefts):
        needs.append("No secret has to leak.")
    recipes = [event.move.recipe for event in narrator.execution.events if event.move.recipe is not None]
    symbols = (narrator.protocol.signature.get(t.symbol) for t in subterms(*recipes) if isinstance(t, App))
    needs += [
        f"The broken primitive `{s.name}`." for s in symbols if isinstance(s, Destructor) and s.weakness
    ]
    return tuple(dict.fromkeys(needs))
