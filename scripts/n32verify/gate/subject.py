"""A model as the gate sees it, with its record. Descriptions are here, and native models in `native.py`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from n32verify.checker.machine import ReplayError
from n32verify.checker.replay import Attack
from n32verify.checker.trace import Trace
from n32verify.engines.registry import EMBEDDED, ENGINE_NAMES, PROVERS
from n32verify.gate.claims import ProtocolClaims
from n32verify.gate.diagnostics import Diagnostic
from n32verify.gate.evidence import Evidence
from n32verify.gate.expected import Expectation, ExpectedFile, Invocation
from n32verify.gate.store import check_in_suite
from n32verify.gate.wording import (
    POSSIBLE_REWORDING,
    PosedQuestion,
    Rewording,
    Wording,
    first_search_hash,
    stated_scenario,
)
from n32verify.language.suite import Model, Suite
from n32verify.protocol.flow import secret_parts
from n32verify.protocol.steps import Secret
from n32verify.runner.generation import model_hash
from n32verify.runner.results import Cell, Result, Verdict
from n32verify.runner.verdicts import replayed


@dataclass(kw_only=True)
class Subject(ABC):
    id: str
    path: Path
    record: ExpectedFile | None
    is_gated: bool
    """False for a file named by path that has no expected file: its verdicts are only shown."""
    arguments: tuple[str, ...]
    """How a command line names it."""
    invocation: Invocation | None = None
    has_traces: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.adopt(self.record)

    def adopt(self, record: ExpectedFile | None) -> None:
        self.record = record

    @property
    def expectations(self) -> Mapping[Cell, Expectation]:
        return self.record.expectations if self.record else {}

    @property
    @abstractmethod
    def cells(self) -> tuple[Cell, ...]:
        """All that it asks today."""

    @abstractmethod
    def engines(self, cell: Cell) -> tuple[str, ...]:
        """Those that owe a verdict on the cell when they run."""

    @abstractmethod
    def model_hash(self, cell: Cell, engine: str) -> str:
        """Of what the engine would run on today."""

    @abstractmethod
    def wording(self, cell: Cell) -> Wording:
        """What the cell asks today."""

    @abstractmethod
    def rewording(self, cell: Cell) -> Rewording | None:
        """None if the cell asks what was accepted, or was never accepted."""

    @abstractmethod
    def check_acceptable(self, suite: Suite) -> None:
        """Raises an `InputError` unless the suite's `expected/` may speak of it."""

    def assumptions(self, result: Result) -> tuple[str, ...] | None:
        """What the result rests on, if that is recorded apart from the wording."""
        return None

    def own_diagnostics(self, cell: Cell, live: Sequence[Result]) -> Iterator[Diagnostic]:
        """What only this kind of model can get wrong."""
        return iter(())

    def waived(self, cell: Cell) -> tuple[str, ...]:
        return ()

    @property
    def has_powers(self) -> bool:
        """Assumed of a model that we cannot look into."""
        return True

    def is_equivalence(self, cell: Cell) -> bool:
        return False

    @property
    def decided(self) -> set[tuple[Cell, str]]:
        """The cells and engines that have recorded evidence, current or not."""
        return {(cell, each.engine) for cell, known in self.expectations.items() for each in known.evidence}

    def replay(self, cell: Cell, trace: Trace) -> Attack | ReplayError:
        return ReplayError("there is no description to replay it on")

    def attack(self, cell: Cell, trace: Trace | None) -> Attack | None:
        """The trace's attack, if there is a trace and it replays today."""
        outcome = self.replay(cell, trace) if trace else None
        return outcome if isinstance(outcome, Attack) else None

    def is_current(self, cell: Cell, evidence: Evidence) -> bool:
        engine, rewording = evidence.engine, self.rewording(cell)
        # Properties can share a query, so a model's text can stay the same when one of them changes.
        if rewording and rewording.is_certain:
            return False
        return engine in self.engines(cell) and evidence.model_hash == self.model_hash(cell, engine)

    def valid_evidence(self, cell: Cell) -> list[Evidence]:
        """The recorded evidence that is current and, if it has a trace to show, still replays."""
        return [
            each
            for each in (self.expectations[cell].evidence if cell in self.expectations else ())
            if self.is_current(cell, each)
            and (each.verdict is not Verdict.ATTACK or not self.has_traces or self.attack(cell, each.trace))
        ]


@dataclass(kw_only=True)
class Description(Subject):
    has_traces: ClassVar[bool] = True
    model: Model
    _hashes: dict[tuple[str, str], str] = field(default_factory=dict)
    _first_hashes: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    _rewordings: dict[Cell, Rewording | None] = field(default_factory=dict)
    _replays: dict[tuple[Cell, Trace], Attack | ReplayError] = field(default_factory=dict)

    def adopt(self, record: ExpectedFile | None) -> None:
        self.record, self._rewordings, self._first_hashes = record, {}, {}

    @cached_property
    def _questions(self) -> dict[Cell, PosedQuestion]:
        claims = ProtocolClaims(self.model.protocol)
        return {
            Cell(self.id, problem.scenario.id, prop.id): PosedQuestion(problem, prop, claims)
            for problem in self.model.problems
            for prop in problem.properties
        }

    @property
    def cells(self) -> tuple[Cell, ...]:
        return tuple(self._questions)

    def engines(self, cell: Cell) -> tuple[str, ...]:
        waived = self.waived(cell)
        return tuple(engine for engine in ENGINE_NAMES if engine not in waived)

    def waived(self, cell: Cell) -> tuple[str, ...]:
        waivers = self._questions[cell].problem.waivers
        return tuple(waiver.engine for waiver in waivers if waiver.property == cell.property)

    @property
    def has_powers(self) -> bool:
        return self.model.protocol.has_powers

    def is_equivalence(self, cell: Cell) -> bool:
        return self._questions[cell].problem.is_equivalence

    def model_hash(self, cell: Cell, engine: str) -> str:
        key = (cell.scenario, engine)
        if key not in self._hashes:
            self._hashes[key] = model_hash(self._questions[cell].problem, engine)
        return self._hashes[key]

    def wording(self, cell: Cell) -> Wording:
        return self._questions[cell].wording

    def rewording(self, cell: Cell) -> Rewording | None:
        if cell not in self._rewordings and (old := self.expectations.get(cell)):
            found = self._questions[cell].rewording(old)
            # Where an attack was expected, nothing can be lost.
            if not found and not old.claims and old.holds and self._was_edited(cell):
                found = POSSIBLE_REWORDING
            self._rewordings[cell] = found
        return self._rewordings.get(cell)

    def check_acceptable(self, suite: Suite) -> None:
        check_in_suite(suite, self.model)

    def replay(self, cell: Cell, trace: Trace) -> Attack | ReplayError:
        if (outcome := self._replays.get((cell, trace))) is None:
            posed = self._questions[cell]
            outcome = self._replays[cell, trace] = replayed(posed.problem, posed.prop, trace)
        return outcome

    def _was_edited(self, asked: Cell) -> bool:
        """Whether the description has changed since the record was written, by the recorded hashes.

        It is for records of release 0.1.0, which have no claims to compare. False if no hash can tell.
        """
        if any(e.model_hash == self.model_hash(asked, e.engine) for e in self.expectations[asked].evidence):
            return False
        scenarios = {problem.scenario.id for problem in self.model.problems}
        # The search's text holds every claim, and a prover's only those that it was asked about.
        jobs = [
            (cell, each)
            for cell, old in self.expectations.items()
            for each in old.evidence
            if not old.claims and cell.scenario in scenarios
            if each.engine == EMBEDDED
            or (each.engine in self._unchanged_provers and cell.property == asked.property)
        ]
        jobs.sort(key=lambda job: job[1].engine != EMBEDDED)
        return bool(jobs) and not any(e.model_hash in self._hashes_then(cell, e.engine) for cell, e in jobs)

    @cached_property
    def _unchanged_provers(self) -> set[str]:
        """Those that get the same text for this description as in release 0.1.0."""
        protocol = self.model.protocol
        labels = {step.label for _, step in protocol.steps(Secret)}
        has_tuple = any(part.path for label in labels for part in secret_parts(protocol, label))
        return {name for name, each in PROVERS.items() if each.keeps_first_hashes and not has_tuple}

    def _hashes_then(self, cell: Cell, engine: str) -> set[str]:
        """The hashes that release 0.1.0 could have recorded for today's description.

        They use the recorded scenario. One is for all of today's properties, and one for only those recorded.
        """
        if (cell.scenario, engine) not in self._first_hashes:
            problem = replace(self.model.problem(cell.scenario), protocol=self.model.protocol)
            if statement := self.expectations[cell].statement:
                problem = replace(problem, scenario=stated_scenario(statement, problem.scenario))
            recorded = (p for p in problem.properties if cell._replace(property=p.id) in self.expectations)
            self._first_hashes[cell.scenario, engine] = {
                first_search_hash(each) if engine == EMBEDDED else model_hash(each, engine)
                for each in (problem, replace(problem, properties=tuple(recorded)))
            }
        return self._first_hashes[cell.scenario, engine]
