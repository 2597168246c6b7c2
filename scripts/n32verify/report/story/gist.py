"""As much of an attack as a table shows."""

from enum import StrEnum
from typing import NamedTuple

from n32verify.protocol.properties import AttackKind


class Impact(StrEnum):
    """How far the trace goes. Another trace of the same property may go further."""

    SIGNALLING = "signalling level"
    """A session accepts its opening message, decrypts nothing, and has more to check."""
    DATA = "data level"
    SESSION = "authentication broken"
    DISCLOSURE = "secret disclosed"


class Gist(NamedTuple):
    kind: AttackKind
    impact: Impact
    needs_group_algebra: bool

    @property
    def is_grave(self) -> bool:
        return self.impact is not Impact.SIGNALLING

    @property
    def label(self) -> str:
        """`replay, data level`."""
        level = self.impact if self.impact in (Impact.SIGNALLING, Impact.DATA) else ""
        algebra = "needs group algebra" if self.needs_group_algebra else ""
        return ", ".join(filter(None, (self.kind, level, algebra)))
