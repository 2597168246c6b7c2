"""What a story is made of: lanes, scenes and sentences. In a sentence, backticks mark code."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from n32verify.protocol.frozen import frozen
from n32verify.protocol.sides import Side
from n32verify.report.wording import listed_once


@frozen
class Lane:
    id: str
    """An instance, or the attacker."""
    party: str
    caption: str = ""


class Delivery(StrEnum):
    """What the attacker has to do with a message."""

    UNTOUCHED = ""
    RECORDED = "recorded"
    FORWARDED = "forwarded"
    REPLAYED = "replayed"
    BUILT = "built"
    WITHHELD = "withheld"


@frozen
class Transfer:
    """A message. In an attack it passes the attacker, and may lack a sender or a receiver."""

    sender: str | None
    receiver: str | None
    label: str
    content: str
    delivery: Delivery | None = None

    @property
    def lanes(self) -> tuple[str | None, ...]:
        return self.sender, self.receiver


class Tone(StrEnum):
    PLAIN = "plain"
    CLAIM = "claim"
    LEAK = "leak"
    BREACH = "breach"


@frozen
class Note:
    """Something that happens on one lane."""

    lane: str
    text: str
    tone: Tone = Tone.PLAIN
    heading: str = ""

    @property
    def lanes(self) -> tuple[str, ...]:
        return (self.lane,)


@frozen
class Provisioning:
    """What setups do. They have no lane."""

    lines: tuple[str, ...]


@dataclass
class Definition:
    """One name, said in terms of other names, whose definitions are its `parts`."""

    name: str
    formula: str = ""
    origin: str = ""
    """In place of a formula, for a fresh value."""
    parts: list["Definition"] = field(default_factory=list)

    @property
    def equation(self) -> str:
        return " = ".join(filter(None, (self.name, self.formula)))


@frozen
class Scene:
    number: int
    picture: Transfer | Note | Provisioning
    sentence: str
    values: list[Definition] = field(default_factory=list)
    derivation: tuple[str, ...] = ()
    ends_the_runs: bool = False
    """It is the first late leak: no honest step follows."""
    is_parting: bool = False
    """It is the first in which the two sides of a distinguisher do different things."""
    is_tested: bool = False
    """The distinguisher's test uses what it gives the attacker."""

    @property
    def delivery(self) -> Delivery | None:
        return self.picture.delivery if isinstance(self.picture, Transfer) else None

    @property
    def tone(self) -> Tone:
        return self.picture.tone if isinstance(self.picture, Note) else Tone.PLAIN


@frozen
class Story:
    lanes: tuple[Lane, ...]
    scenes: tuple[Scene, ...]
    side: Side | None = None
    caption: str = ""
    """What sets that side apart."""

    @property
    def heading(self) -> str:
        return f"{self.side.capitalize()} side" if self.side else ""


def coded(names: Iterable[str]) -> str:
    return listed_once(f"`{name}`" for name in names)
