"""What the runner hands back: a checked result for each cell and engine, and its progress meanwhile."""

from enum import StrEnum
from typing import NamedTuple

from n32verify.checker.trace import Trace
from n32verify.protocol.certificate import Certificate
from n32verify.protocol.frozen import frozen

NATIVE_SCENARIO = "as-written"
"""The scenario in each cell of a native model."""
NOT_INSTALLED = "not installed"
NOT_SELECTED = "not selected"
"""These two say why an engine has no results."""


class Verdict(StrEnum):
    PROVED = "proved"
    CONDITIONAL = "conditional"
    BOUNDED = "bounded"
    ATTACK = "attack"
    VACUOUS = "vacuous"
    UNKNOWN = "unknown"
    ERROR = "error"


HOLDING = (Verdict.PROVED, Verdict.BOUNDED)
DECIDED = (*HOLDING, Verdict.ATTACK)
"""Only these are recorded of a description."""
RESERVED = (Verdict.CONDITIONAL, Verdict.UNKNOWN)
"""These are recorded too of a native model, where they are the prover's last word."""
SETTLING = (Verdict.PROVED, Verdict.ATTACK)
"""These leave no question open for another engine."""


class Cell(NamedTuple):
    model: str
    scenario: str
    property: str


@frozen(kw_only=True)
class Result:
    cell: Cell
    engine: str
    verdict: Verdict
    trace: Trace | None = None
    """Minimal, canonical and replayed. Every attack on a description has one."""
    certificate: Certificate | None = None
    """Checked. Every proof of the embedded search has one."""
    detail: str = ""
    """The cause of `vacuous`, `unknown` or `error`."""
    excused_by: tuple[Verdict, ...] = ()
    """For an engine that cannot cover the model: the verdicts by which another makes up for its `unknown`."""
    version: str = ""
    """The engine's: `2.05`, `1.10.0 (Maude 3.4)`, or ours for the embedded search."""
    model_hash: str = ""
    """SHA-256 of what the engine ran on, comments aside."""
    bound: int | None = None
    seconds: float = 0.0
    """Of the job, which decides all properties of a model under a scenario."""
    cached: bool = False
    output: str = ""
    """What the prover printed."""
    log: str = ""
    """After a failure, the path of the kept output."""
    command: str = ""
    """A shell command that runs the engine on this model again."""
    statement: str = ""
    """Only for a native model, whose results we cannot check: the query."""
    assumptions: tuple[str, ...] | None = None
    """Only for a native model: what the verdict rests on, with the prover's warnings, as it is recorded."""
    doubts: tuple[str, ...] = ()
    """The warnings by which a proof may hold only by mistake."""
    is_reserved: bool = False
    """It is `conditional`, or an `unknown` that more time would not change. It fails until it is accepted."""

    @property
    def is_undecided(self) -> bool:
        """Whether the run fell short. A reserved verdict is all that the prover has to say."""
        return self.verdict in (Verdict.UNKNOWN, Verdict.ERROR) and not self.is_reserved

    @property
    def abstained(self) -> bool:
        """Whether its `unknown` says only that the engine lacks a theory, so that another must decide.

        An engine that is waived from a cell abstains by giving no result.
        """
        return bool(self.excused_by)

    @property
    def gave_up(self) -> bool:
        """Whether the engine tried and got no answer. Without an honest run it had no model to try."""
        is_open = self.verdict is Verdict.UNKNOWN and not (self.abstained or self.is_reserved)
        return is_open and bool(self.model_hash)


Searched = tuple[tuple[Cell, str], ...]
"""Each cell with a verdict that is not yet judged. For a mutant, its id and its status."""


class Progress(NamedTuple):
    done: int
    total: int
    running: tuple[str, ...]
    """The jobs under way, oldest first, each as `model scenario (engine)`."""
    searched: Searched = ()
    """The search's verdicts, once they are all in and as long as provers are at work."""
