"""A model's record of verdicts, cell by cell. The file groups the same facts by scenario and by job."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, field, fields, replace
from pathlib import Path

from n32verify.checker.trace import Trace
from n32verify.engines.native import NativeFlags
from n32verify.engines.registry import ENGINE_NAMES
from n32verify.gate.evidence import Evidence
from n32verify.gate.schema import CellEvidence, CellTrace, Expected, ScenarioTable, VerdictRecord
from n32verify.gate.store import record_text, verdict_records
from n32verify.gate.wording import Wording
from n32verify.language.suite import Suite
from n32verify.protocol.frozen import frozen
from n32verify.runner.results import Cell, Verdict
from n32verify.traces.text import write_trace


@frozen(kw_only=True)
class Expectation(Wording):
    """For one cell: what was asked, the accepted answer, and the evidence for it."""

    expected: Expected
    evidence: tuple[Evidence, ...]

    @property
    def holds(self) -> bool:
        """Whether there is a guarantee to lose."""
        return self.expected in (Expected.HOLDS, Expected.CONDITIONAL)

    @property
    def assumptions(self) -> tuple[str, ...] | None:
        return next((each.assumptions for each in self.evidence if each.assumptions is not None), None)

    def assumption_changes(self, today: Sequence[str]) -> tuple[list[str], list[str]]:
        """Those that are dropped, and those that are added."""
        accepted = self.assumptions or ()
        dropped = [each for each in accepted if each not in today]
        return dropped, [each for each in today if each not in accepted]


@frozen
class Invocation:
    """How to run a native model. Paths start at the suite's folder."""

    file: str
    libraries: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    diff: bool = False
    auto_sources: bool = False
    derivcheck_timeout: int | None = None

    @classmethod
    def of(cls, path: Path, flags: NativeFlags, root: Path) -> "Invocation":
        libraries = tuple(_relative(library, root) for library in flags.libraries)
        return cls(_relative(path, root), libraries, *astuple(flags)[1:])

    def flags(self, root: Path) -> NativeFlags:
        libraries = tuple(root / library for library in self.libraries)
        return NativeFlags(libraries, self.defines, self.diff, self.auto_sources, self.derivcheck_timeout)


@frozen
class ExpectedFile:
    expectations: Mapping[Cell, Expectation] = field(default_factory=dict)
    invocation: Invocation | None = None

    def as_record(self) -> VerdictRecord:
        scenarios: dict[str, dict[str, Expectation]] = defaultdict(dict)
        for cell, expectation in self.expectations.items():
            scenarios[cell.scenario][cell.property] = expectation
        record = VerdictRecord(
            **(vars(self.invocation) if self.invocation else {}),
            scenario={name: _scenario_table(cells) for name, cells in scenarios.items()},
        )
        return record.with_wordings({cell[1:]: each for cell, each in self.expectations.items()})


def recorded_ids(root: Path) -> list[str]:
    return verdict_records(Suite(root)).recorded_ids


def read_record(root: Path, model_id: str) -> ExpectedFile | None:
    if (record := verdict_records(Suite(root)).read(model_id)) is None:
        return None
    expectations = {}
    for scenario, table in record.scenario.items():
        evidence = _evidence_by_property(table)
        for name, expected in table.expected.items():
            wording = record.wordings[scenario, name]
            expectations[Cell(model_id, scenario, name)] = Expectation(
                expected=expected,
                evidence=tuple(evidence[name]),
                statement=table.statements.get(name, ""),
                claims=wording.claims,
                leaks=wording.leaks,
            )
    stated = {each.name: getattr(record, each.name) for each in fields(Invocation)}
    return ExpectedFile(expectations, None if record.file is None else Invocation(**stated))


def expected_text(file: ExpectedFile) -> str:
    return record_text(file.as_record())


def _relative(path: Path, root: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), root.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return path.resolve().as_posix()


def _evidence_by_property(table: ScenarioTable) -> dict[str, list[Evidence]]:
    traces = {(each.property, engine): each.trace for each in table.trace for engine in each.engines}
    found = defaultdict(list)
    for job in sorted(table.evidence, key=lambda job: ENGINE_NAMES.index(job.engine)):
        for name, each in job.by_property().items():
            is_attack = each.verdict is Verdict.ATTACK
            found[name].append(replace(each, trace=traces.get((name, job.engine))) if is_attack else each)
    return found


def _scenario_table(cells: Mapping[str, Expectation]) -> ScenarioTable:
    """Evidence from one job is stored once, and so are equal traces."""
    jobs: dict[object, dict[str, Evidence]] = defaultdict(dict)
    finders: dict[tuple[str, Trace], list[str]] = defaultdict(list)
    for name, expectation in cells.items():
        for each in expectation.evidence:
            jobs[each.engine, each.version, each.bound, each.model_hash, each.assumptions][name] = each
            if each.trace:
                finders[name, each.trace].append(each.engine)
    evidence = sorted(map(CellEvidence.of, jobs.values()), key=lambda job: ENGINE_NAMES.index(job.engine))
    return ScenarioTable(
        {name: each.expected for name, each in cells.items()},
        {name: each.statement for name, each in cells.items() if each.statement},
        tuple(evidence),
        tuple(
            CellTrace(name, tuple(engines), kind=trace.kind, moves=write_trace(trace))
            for (name, trace), engines in finders.items()
        ),
    )
