"""What the gate has to say about a run."""

from dataclasses import dataclass
from enum import StrEnum


class Severity(StrEnum):
    NOTE = "note"
    MISMATCH = "mismatch"
    """Exit status 1."""
    FAILURE = "failure"
    """An engine failed, gave up, or was required and is missing: exit status 3."""


@dataclass(frozen=True, kw_only=True)
class Remark:
    severity: Severity
    heading: str
    """Its sort, in two or three words: `verdict changed`, `rerun needed`."""
    message: str
    advice: str = ""
    """What to do next."""
    difference: tuple[str, ...] = ()
    """Lines of a diff."""
    model: str = ""
    scenario: str = ""
    property: str = ""
    engine: str = ""
