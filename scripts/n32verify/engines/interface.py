"""What the runner needs from an engine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from n32verify.protocol.certificate import Certificate
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import Problem
from n32verify.traces.witness import Lead, Witness

Place = tuple[str, int]
"""A role, and the number of one of its sends or of its receives."""
Senders = Mapping[Place, set[Place | None]]
"""By receive, where its messages came from in the honest runs. None stands for a public name."""


class Answer(StrEnum):
    HOLDS = "holds"
    """For any number of sessions, and the claim is reachable."""
    HOLDS_WITHIN_BOUND = "holds-within-bound"
    """The bound was exhausted, and the claim is reachable within it."""
    CONDITIONAL = "conditional"
    """Of a native model: it holds if an axiom is true, or if what the prover warns of is harmless."""
    BROKEN = "broken"
    """Not yet an attack: the witness has still to be replayed."""
    UNREACHABLE = "unreachable"
    UNSUPPORTED = "unsupported"
    """The engine found no attack, and does not cover all that the attacker can do here."""
    UNKNOWN = "unknown"
    ERROR = "error"


@frozen
class Finding:
    answer: Answer
    witness: Witness | None = None
    detail: str = ""
    """The cause of an unreachable claim, an unknown or an error, in a sentence."""
    outline: Certificate | None = None
    """Of a proof, where the bound played no part. It counts for nothing until it is checked."""
    last_word: str = ""
    """Of an `UNKNOWN` on a native model that more time would not change: what the prover said, in short."""
    leads: tuple[Lead, ...] = ()
    """Of a diff-equivalence that is `BROKEN`, in place of a witness. The sides may be alike all the same."""


@dataclass(frozen=True)
class Output:
    """What a prover left behind when it exited by itself."""

    status: int
    text: str
    """Standard output and standard error."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Those of `Prover.output_files` that it wrote."""


class UnreadableOutput(Exception):
    """The output is not what the prover prints for the model. The message says how."""


class Prover(ABC):
    """An external prover. These methods only turn data into data; the runner starts the processes."""

    version_arguments: tuple[str, ...]
    output_files: tuple[str, ...] = ()
    """Written in the working folder."""

    @abstractmethod
    def read_versions(self, text: str) -> dict[str, str]:
        """From what `version_arguments` print: {"proverif": "2.05"}, or Tamarin's and Maude's."""

    def installation_fault(self, text: str) -> str:
        """Why it must not be used, from what `version_arguments` print. Empty if nothing says so."""
        return ""

    def declines(self, problem: Problem) -> str:
        """Why it has no sound model of the problem, as a clause. Then nothing is generated or run."""
        return ""

    @abstractmethod
    def generate(self, problem: Problem) -> str:
        """A self-contained model. It depends on nothing but the problem."""

    def generate_reachability(self, problem: Problem, senders: Senders) -> str:
        """A second model, if the first does not show that its claims are reachable.

        Unless the first breaks every property, the prover runs on it too, and `read` gets both outputs.
        """
        return ""

    @abstractmethod
    def without_comments(self, model: str) -> str:
        """The model without comments and blank lines: what evidence hashes and cache keys cover."""

    @abstractmethod
    def arguments(self, file_name: str) -> Sequence[str]:
        """What follows the executable to decide a generated model in the working folder."""

    def reachability_arguments(self, file_name: str) -> Sequence[str]:
        return self.arguments(file_name)

    def equivalence_arguments(self, file_name: str) -> Sequence[str]:
        """For the model of a problem with two sides."""
        return self.arguments(file_name)

    @abstractmethod
    def read(self, problem: Problem, output: Output) -> dict[str, Finding]:
        """A finding for each property, by id. It never raises on bad output: it answers ERROR."""

    def read_stopped(self, problem: Problem, printed: str) -> dict[str, Finding]:
        """From the whole lines that a stopped run had printed: a finding for each property that it finished.

        It is for a prover that declares a `result_mark`.
        """
        return {}

    def narrowed(
        self, arguments: Sequence[str], problem: Problem, properties: Sequence[str]
    ) -> Sequence[str]:
        """The arguments that decide only these properties, with all that their proofs rest on.

        It is for a prover that declares no `result_mark`.
        """
        return arguments

    @abstractmethod
    def statements(self, problem: Problem) -> dict[str, str]:
        """Each property in the prover's syntax, by id, as `generate` writes it."""

    @abstractmethod
    def restrictions(self, problem: Problem) -> list[tuple[str, str]]:
        """Each restriction of the generated model: what it means, and its text."""
