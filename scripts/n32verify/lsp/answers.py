"""What the server and its search process say to each other: one JSON document on each line."""

import os

from msgspec import Struct

from n32verify.checker.replay import Attack
from n32verify.protocol.location import Location
from n32verify.protocol.steps import Claim
from n32verify.runner.results import Verdict


class Request(Struct, frozen=True):
    path: bytes
    root: bytes
    """Of the suite. Paths travel as bytes, since they need not be text."""
    buffers: list[tuple[bytes, bytes]]
    """Each unsaved file with its text."""


class Place(Struct, frozen=True):
    path: bytes
    line: int
    column: int

    @classmethod
    def of(cls, location: Location) -> "Place":
        return cls(os.fsencode(location.path), location.line, location.column)


def broken_claims(attack: Attack | None) -> tuple[Place, ...]:
    steps = (attack.execution.events[index].step for index in attack.culprits) if attack else ()
    return tuple(Place.of(step.location) for step in steps if isinstance(step, Claim) and step.location)


class Opinion(Struct, frozen=True):
    """What one engine says of a cell."""

    engine: str
    verdict: Verdict
    bound: int | None = None
    detail: str = ""
    """What the attack does, or why the cell is not decided."""
    broken: tuple[Place, ...] = ()
    """The claims that the attack breaks."""
    page: str = ""
    """A `file:` address."""
    abstained: bool = False


class CellAnswer(Struct, frozen=True):
    scenario: str
    property: str
    search: Opinion
    recorded: tuple[Opinion, ...] = ()
    """The provers' accepted verdicts that are for this very model."""
    expected: str = ""
    """What `expected/` holds, if the search contradicts it."""
    conditions: tuple[str, ...] | None = None
    """None until they are known."""


class Answer(Struct, frozen=True):
    """The first has the verdicts, and the final one adds their conditions and pages."""

    digest: str
    """Of the model that was searched."""
    cells: tuple[CellAnswer, ...] = ()
    is_final: bool = False
    fault: str = ""
    """Why something is missing."""
