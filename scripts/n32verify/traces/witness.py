"""An attack as an engine reports it. Nothing in it is trusted."""

from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol
from n32verify.protocol.sides import Side
from n32verify.protocol.terms import Term

OPENING = -1
"""The step index with which a session opens."""


@frozen
class Session:
    key: str
    """Any string but `attacker` that is unique in the witness. Its fresh values are `Name(key, variable)`."""
    role: str
    parent: str | None = None
    """The session that started it; None for a role that no step starts."""
    start_step: int | None = None
    """The index of the parent's `start` step. It may be left out if only one step there starts this role."""


@frozen
class Advance:
    """A session runs on, up to and including the step with this index."""

    session: str
    step: int
    value: Term | None = None
    """Each receive has an advance of its own, with the message; each read or take, with the tuple (key,
    value). The term is ground and free of macros. Powers may nest in any order."""


@frozen
class Witness:
    """The honest steps in order. Leaks, recipes and the broken claim are worked out from them."""

    sessions: tuple[Session, ...]
    advances: tuple[Advance, ...]


@frozen
class Lead:
    """A run of one side, near which the sides may part."""

    side: Side
    protocol: Protocol
    """Whose steps the witness numbers."""
    witness: Witness
