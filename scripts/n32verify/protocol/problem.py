"""What an engine is asked: whether a protocol has some properties, in a scenario that says which secrets leak
and which weaknesses the attacker has.

Agreement follows Lowe, "A hierarchy of authentication specifications", CSFW 1997.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import StrEnum
from functools import cached_property

from n32verify.protocol.flow import Part, secret_parts
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.sides import Side, projection
from n32verify.protocol.signature import Destructor
from n32verify.protocol.steps import Claim, End, New, Put, Secret
from n32verify.protocol.terms import POWER


class PropertyKind(StrEnum):
    AGREEMENT = "agreement"
    """Each `end` that counts follows a `begin` with its label and arguments."""
    INJECTIVE_AGREEMENT = "injective-agreement"
    """Agreement and at-most-once together."""
    AT_MOST_ONCE = "at-most-once"
    """No two `end`s that count have equal arguments."""
    SECRECY = "secrecy"
    """The attacker never knows the value of a `secret` that counts."""
    INDISTINGUISHABILITY = "indistinguishability"
    """No test tells the two sides of a description with `either` apart."""


class AttackKind(StrEnum):
    FORGERY = "forgery"
    REPLAY = "replay"
    DISCLOSURE = "disclosure"
    DISTINGUISHER = "distinguisher"


_ATTACKS = {
    PropertyKind.AGREEMENT: (AttackKind.FORGERY,),
    PropertyKind.INJECTIVE_AGREEMENT: (AttackKind.FORGERY, AttackKind.REPLAY),
    PropertyKind.AT_MOST_ONCE: (AttackKind.REPLAY,),
    PropertyKind.SECRECY: (AttackKind.DISCLOSURE,),
    PropertyKind.INDISTINGUISHABILITY: (AttackKind.DISTINGUISHER,),
}


@frozen(kw_only=True)
class Property:
    id: str
    kind: PropertyKind
    label: str
    """Empty for indistinguishability, which is about every `either`."""
    title: str = ""
    """A few words, for a heading."""
    statement: str = ""
    """One plain sentence."""
    subject: str = ""
    """What is protected, as a noun phrase: "the first request"."""

    @property
    def attack_kinds(self) -> tuple[AttackKind, ...]:
        """The ways to break it. An engine reports the first of these that is possible."""
        return _ATTACKS[self.kind]


class Timing(StrEnum):
    NEVER = "never"
    AFTER = "after"
    """After the runs: no honest step follows."""
    BEFORE = "before"
    """As soon as it is made."""
    ANYTIME = "anytime"
    """When the attacker likes, one secret at a time. Only this excuses a claim."""


@frozen
class SecretClass:
    id: str
    title: str
    """A noun phrase: "the pre-shared key"."""


def used_under(selector: str) -> str | None:
    """For `g^_` and `f(_)`, which name secrets by their use: the symbol whose last argument they are."""
    call = re.fullmatch(r"([A-Za-z]\w*)\(_\)", selector, re.ASCII)
    return POWER if selector == "g^_" else call[1] if call else None


def written_scenario(scenario_id: str) -> str:
    """Without the side."""
    return scenario_id.partition(".")[0]


def class_title(secret_class: str, declared: Mapping[str, SecretClass]) -> str:
    if symbol := used_under(secret_class):
        return "the DH exponent" if symbol == POWER else f"the key under {symbol}"
    return declared[secret_class].title if secret_class in declared else "the secret"


@frozen
class Leak:
    secret_class: str
    """Or a selector that `used_under` reads."""
    timing: Timing
    role: str | None = None
    """Narrows the class to the names that this role makes and the entries that it puts."""


@frozen(kw_only=True)
class Scenario:
    id: str
    title: str = ""
    statement: str = ""
    leaks: tuple[Leak, ...] = ()
    weaknesses: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    """The channels that the attacker can read, and those that it can write to."""
    may_leak_nothing: bool = False
    """It also applies to a model that has no secret of its classes."""
    is_passive: bool = False
    """The attacker only passes whole messages on. This is for indistinguishability alone."""

    def on(self, side: Side) -> "Scenario":
        """For a property that is asked of each side of a description by itself."""
        return replace(self, id=f"{self.id}.{side}", title=f"{self.title or self.id}, {side} side")

    def timing(self, classes: tuple[str, ...], role: str) -> Timing:
        """When a secret of `role` leaks, reveals aside: at the earliest time given to one of its classes."""
        times = self._times(classes, role)
        return next((timing for timing in (Timing.BEFORE, Timing.AFTER) if timing in times), Timing.NEVER)

    def reveals(self, classes: tuple[str, ...], role: str) -> bool:
        times = self._times(classes, role)
        return Timing.ANYTIME in times and Timing.BEFORE not in times

    def _times(self, classes: tuple[str, ...], role: str) -> set[Timing]:
        return {k.timing for k in self.leaks if k.secret_class in classes and k.role in (None, role)}

    @property
    def grants(self) -> frozenset[str]:
        """What the attacker has beside the leaks: `weakness factor`, `read core`, `write core`."""
        kinds = {"weakness": self.weaknesses, "read": self.reads, "write": self.writes}
        return frozenset(f"{kind} {name}" for kind, names in kinds.items() for name in names)


@frozen
class Waiver:
    """One prover is excused from one property of a problem."""

    engine: str
    property: str
    reason: str


@frozen
class Problem:
    protocol: Protocol
    scenario: Scenario
    properties: tuple[Property, ...]
    waivers: tuple[Waiver, ...] = ()

    @property
    def is_equivalence(self) -> bool:
        """Its protocol has two sides, and all its properties are of indistinguishability."""
        return bool(self.protocol.sides)

    @cached_property
    def sides(self) -> dict[Side, "Problem"]:
        return {side: Problem(projection(self.protocol, side), self.scenario, ()) for side in Side}

    def for_engine(self, engine: str) -> "Problem":
        """Without the properties that are waived for the engine."""
        waived = {waiver.property for waiver in self.waivers if waiver.engine == engine}
        return replace(self, properties=tuple(p for p in self.properties if p.id not in waived), waivers=())

    def leak_of(self, role: Role, step: New | Put) -> Timing:
        """When the name or entry that a step makes leaks. An entry leaks `after` only if nobody took it."""
        if isinstance(step, New):
            return self.scenario.timing(step.classes, role.written_name)
        store = self.protocol.store(step.store)
        if channel := store.channel:
            is_open = not channel.is_confidential or channel.name in self.scenario.reads
            # What the attacker itself writes is a plain `put`, and no news to it.
            return Timing.BEFORE if is_open and step.name.startswith("send ") else Timing.NEVER
        return self.scenario.timing(store.classes, role.written_name)

    def leaks(self) -> Iterator[tuple[Role, New | Put, Timing]]:
        """Each step whose name or entry leaks, and when."""
        yield from ((role, role.reveals, Timing.ANYTIME) for role in self.protocol.roles if role.reveals)
        for role, step in self.protocol.all_steps():
            if isinstance(step, New | Put) and (timing := self.leak_of(role, step)) is not Timing.NEVER:
                yield role, step, timing

    def claims(self, prop: Property) -> tuple[tuple[Role, Claim], ...]:
        kind = Secret if prop.kind is PropertyKind.SECRECY else End
        found = self.protocol.steps(Claim)
        return tuple(
            (role, step) for role, step in found if isinstance(step, kind) and step.label == prop.label
        )

    def secret_parts(self, prop: Property) -> tuple[Part, ...]:
        """The places in its claims' values that must stay secret."""
        if prop.label not in self._secret_parts:
            self._secret_parts[prop.label] = tuple(dict.fromkeys(secret_parts(self.protocol, prop.label)))
        return self._secret_parts[prop.label]

    @cached_property
    def _secret_parts(self) -> dict[str, tuple[Part, ...]]:
        return {}

    @property
    def destructors(self) -> tuple[Destructor, ...]:
        """Those that the attacker has. They include all that the roles use."""
        granted = self.scenario.weaknesses
        return tuple(d for d in self.protocol.signature.destructors if not d.weakness or d.name in granted)
