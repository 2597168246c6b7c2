"""A trace is a list of moves, and an execution is what happened when they were made.

A trace names no variable, so renaming one leaves it valid.
"""

from collections.abc import Mapping
from enum import StrEnum

from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Role
from n32verify.protocol.problem import AttackKind, Timing
from n32verify.protocol.steps import Step
from n32verify.protocol.terms import Term


class Action(StrEnum):
    """What a move does, with its `subject`. `new`, bindings and checks run as soon as they can."""

    OPENS = "opens"
    """The instance comes to be. Subject: the start `s1` that allows it, or nothing."""
    STARTS = "starts"
    """Subject: the new start, `s1`."""
    SENDS = "sends"
    """Subject: the new message, `m1`."""
    RECEIVES = "receives"
    """The recipe builds the message."""
    PUTS = "puts"
    """Subject: the new entry, `e1`."""
    READS = "reads"
    TAKES = "takes"
    """Subject: the entry."""
    MARKS = "marks"
    """`unique`. Subject: the store."""
    MISSES = "misses"
    """`absent`. Subject: the store."""
    BEGINS = "begins"
    ENDS = "ends"
    CLAIMS = "claims"
    """`secret`. Subject of these three: the label."""
    STEALS = "steals"
    """The attacker uses a leak. Subject: an entry, or a name such as `setup#1.n2`, that instance's second."""
    REVEALS = "reveals"
    """The attacker shows the secret, which the recipe builds."""
    RUNS = "runs"
    """Only in a distinguisher: an instance that waits for an entry tries again."""
    COMPARES = "compares"
    EVALUATES = "evaluates"
    """These two are a distinguisher's last move, its test. To compare, the recipe is a pair."""


@frozen
class Move:
    actor: str
    """An instance, `client#1`, or `attacker`."""
    action: Action
    subject: str = ""
    recipe: Term | None = None
    """A term whose variables are handles: messages `m1`, stolen entries `e1`, public or stolen names
    `setup#1.n1`, and the attacker's own names `a1`. It may use macros and destructors, and the symbols
    `.1`, `.2`, ..., which take a part of a tuple or `message`."""


@frozen
class Trace:
    kind: AttackKind
    moves: tuple[Move, ...]


@frozen
class Instance:
    id: str
    role: Role
    values: Mapping[str, Term]
    """Its variables in the order of binding. Values are ground, free of macros and in normal form."""
    position: int = 0
    """How many of the role's steps it has run."""


@frozen
class Event:
    move: Move
    step: Step | None = None
    """For a theft, the step that made what is stolen. None for `opens` and `reveals`."""
    value: Term | None = None
    """The message, the entry as (key, value), the key, the arguments as a tuple, or the secret."""
    counts: bool = True
    """False for a claim whose peer is not honest, or that a reveal excuses."""
    timing: Timing | None = None
    """When the scenario allows this theft. The `send` that reveals a secret is a theft too."""


@frozen
class Execution:
    events: tuple[Event, ...]
    """One for each move."""
    instances: Mapping[str, Instance]
    knowledge: Mapping[str, Term]
    """The value of each handle that the attacker has at the end."""
