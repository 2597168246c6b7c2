"""What the attacker has, beyond the network."""

from dataclasses import dataclass
from enum import StrEnum


class Timing(StrEnum):
    NEVER = "never"
    AFTER = "after"
    """After the runs: no honest step follows."""
    BEFORE = "before"
    """As soon as it is made."""


@dataclass(frozen=True)
class SecretClass:
    id: str
    title: str
    """A noun phrase: "the pre-shared key"."""


@dataclass(frozen=True)
class Leak:
    secret_class: str
    timing: Timing
    role: str | None = None
    """Narrows the class to the names that this role makes and the entries that it puts."""


@dataclass(frozen=True, kw_only=True)
class Scenario:
    id: str
    title: str = ""
    statement: str = ""
    leaks: tuple[Leak, ...] = ()
    weaknesses: tuple[str, ...] = ()
    may_leak_nothing: bool = False
    """It also applies to a model that has no secret of its classes."""

    def timing(self, classes: tuple[str, ...], role: str) -> Timing:
        """When a secret of `role` leaks: at the earliest time given to one of its classes."""
        times = {k.timing for k in self.leaks if k.secret_class in classes and k.role in (None, role)}
        return next((timing for timing in (Timing.BEFORE, Timing.AFTER) if timing in times), Timing.NEVER)
