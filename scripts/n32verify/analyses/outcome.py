"""The one result of a run, from which the terminal, HTML, JSON, JUnit and the dossier are rendered.

It is frozen data that can be pickled, and nothing in it reads a file. `verify.py` makes what every command
shows. `details.py` and `dossier.py` add their parts only for the commands that show them.
"""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from n32verify.analyses.cell_status import CellStatus, SuiteResults, waivers_of
from n32verify.gate.diagnostics import Diagnostic, exit_status
from n32verify.gate.expected import Expectation
from n32verify.language.lemmas import Lemmas
from n32verify.language.suite import Group, Model
from n32verify.protocol.certificate import Certificate
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import Problem, Property
from n32verify.runner.results import Cell, Result
from n32verify.traces.honest import HonestRun

if TYPE_CHECKING:
    from n32verify.analyses.conditions import Conditions
    from n32verify.analyses.decisions import DecisionTable
    from n32verify.analyses.ledger import Ledger
    from n32verify.analyses.mutation.gating import Mutants
    from n32verify.analyses.opening import Opening
    from n32verify.analyses.performance_claims import Figures, PerformanceEntry
    from n32verify.analyses.requirements import RequirementsTable
    from n32verify.analyses.threats.frontier import Threats
    from n32verify.analyses.variants import OutsideVariants
    from n32verify.output.dossier import Citation

# The reports may not import `language/` or the honest run, so they take `Model` and `HonestRun` from here.
__all__ = [
    "Details",
    "Dossier",
    "Formulas",
    "HonestRun",
    "Model",
    "ModelDetails",
    "Outcome",
    "SuiteLocation",
]


class SuiteLocation(NamedTuple):
    root: Path
    """Resolved."""
    is_shipped: bool
    is_fallback: bool
    """No suite was named or found."""


@frozen(kw_only=True)
class ModelDetails:
    is_in_suite: bool
    arguments: tuple[str, ...]
    """How a command line names it."""
    parent: Model | None
    honest_runs: tuple[HonestRun, ...]
    generated: Mapping[tuple[str, str], Mapping[str, str]]
    """The files that each prover decides, by prover and scenario. There are none without an honest run."""
    declined: Mapping[tuple[str, str], str]
    """Why a prover has no files for a scenario."""


@frozen(kw_only=True)
class Details:
    """What the pages show beside the verdicts."""

    lemmas: Lemmas
    opening: "Opening"
    models: Mapping[str, ModelDetails]
    suite_arguments: tuple[str, ...]
    """How a command line names the suite."""
    conditions: "Conditions"
    outside: "OutsideVariants"
    requirements: "RequirementsTable | None"
    ledger: "Ledger"
    figures: "Figures | None"
    """The recorded ones, which the ledger's performance claims are judged by."""
    performance: Mapping[str, tuple["PerformanceEntry", ...]]
    decisions: "DecisionTable | None"
    cited: SuiteResults
    """The verdicts behind the findings, the conditions, the ledger and the decision table."""
    threats: Mapping[str, "Threats | None"]
    mutants: Mapping[str, "Mutants | None"]
    """These two are by model. None stands for a record that is out of date."""


class Formulas(NamedTuple):
    """What a generated model assumes and asks, in its prover's syntax."""

    restrictions: list[tuple[str, str]]
    """Each meaning with its text."""
    statements: list[tuple[str, str]]
    """Each property's id with its text."""


@frozen(kw_only=True)
class Dossier:
    outcome: "Outcome"
    """Of the dossier's own copy of the suite, so that it says only what that copy bears out."""
    citation: "Citation"
    references: Mapping[str, str]
    """The sources that its models name, each in full."""
    files: Mapping[str, bytes]
    """The copy and the generated models, by path."""
    formulas: Mapping[tuple[str, str, str], Formulas]
    """By prover, model and scenario."""
    rerun_commands: tuple[str, ...]
    """One for each generated model."""
    prover_commands: Mapping[str, str]
    """Each prover's command line, for any file."""


@frozen(kw_only=True)
class Outcome:
    suite: SuiteLocation
    groups: tuple[Group, ...]
    """All of the suite's descriptions, under their headings."""
    models: tuple[Model, ...]
    """The descriptions, in the order to show them. A native model has cells but no `Model`."""
    statuses: Mapping[Cell, CellStatus]
    """Of each selected cell, in the order to show them."""
    results: tuple[Result, ...]
    """Empty when nothing ran."""
    expectations: Mapping[Cell, Expectation]
    diagnostics: tuple[Diagnostic, ...]
    engines_not_run: Mapping[str, str]
    """With the reason: `not installed`, `not selected`."""
    details: Details | None = None
    dossier: Dossier | None = None

    @property
    def status(self) -> int:
        """The exit status: 0 all as expected, 1 a mismatch, 3 an engine failed or is missing."""
        return exit_status(self.diagnostics)

    @property
    def cells(self) -> tuple[Cell, ...]:
        return tuple(self.statuses)

    @cached_property
    def stale(self) -> frozenset[tuple[Cell, str]]:
        """The cells and engines whose recorded evidence no longer counts."""
        statuses = self.statuses.items()
        return frozenset((cell, s.engine) for cell, each in statuses for s in each.engines if s.is_outdated)

    @cached_property
    def certificates(self) -> Mapping[Cell, Certificate]:
        statuses = self.statuses.items()
        return {cell: s.certificate for cell, each in statuses for s in each.engines if s.certificate}

    @cached_property
    def waivers(self) -> Mapping[tuple[Cell, str], str]:
        """The reason for each selected cell and prover that is waived."""
        return {key: reason for key, reason in waivers_of(self.models).items() if key[0] in self.statuses}

    @cached_property
    def models_by_id(self) -> Mapping[str, Model]:
        return {model.id: model for model in self.models}

    @cached_property
    def questions(self) -> Mapping[Cell, tuple[Problem, Property]]:
        """Of each selected cell of a description."""
        return {
            cell: (problem, prop)
            for model in self.models
            for problem in model.problems
            for prop in problem.properties
            if (cell := Cell(model.id, problem.scenario.id, prop.id)) in self.statuses
        }
