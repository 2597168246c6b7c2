"""The three kinds of record in `expected/`: verdicts, threats and mutants. A class is a TOML table.

The kinds share their tables of evidence, traces and wording. Keys are written in the order of the fields, and
keyword-only fields come last. A record that is well formed but wrong is for the gate to find: `check` raises
only where a record cannot be understood.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from msgspec import Meta, field
from msgspec.structs import replace

from n32verify.checker.trace import Trace
from n32verify.engines.registry import EMBEDDED, ENGINE_NAMES
from n32verify.errors import suggestion
from n32verify.gate.claims import Argument, ClaimSummary, Form, Value
from n32verify.gate.dataflow import Origin
from n32verify.gate.evidence import Evidence
from n32verify.gate.wording import TIMINGS, Leaks, Question, Wording, spelled
from n32verify.language import limits
from n32verify.language.toml_file import Document, Key, Table
from n32verify.protocol.problem import AttackKind, Timing
from n32verify.runner.results import DECIDED, RESERVED, Verdict
from n32verify.traces.text import TraceSyntaxError, read_trace

_FORM = re.compile(r"(\w+)\(([^()]*)\)")
_ORIGIN = re.compile(rf"({'|'.join(Origin)}) of ([0-9]{{1,9}})")
_RESTORE = "restore the file, or delete it and accept the model again"


class RecordError(Exception):
    """A mistake at a path of keys. The store turns it into an `InputError` with the line."""

    def __init__(self, message: str, *keys: Key, hint: str = _RESTORE) -> None:
        super().__init__(message)
        self.keys, self.hint = keys, hint


class Expected(StrEnum):
    HOLDS = "holds"
    ATTACK = "attack"
    CONDITIONAL = "conditional"
    UNKNOWN = "unknown"

    @classmethod
    def by(cls, verdicts: Collection[Verdict]) -> "Expected":
        """What these verdicts on one cell come to."""
        gravest = (each for each in (Verdict.ATTACK, *RESERVED) if each in verdicts)
        return cls(next(gravest, cls.HOLDS))

    @property
    def is_reserved(self) -> bool:
        return self in (Expected.CONDITIONAL, Expected.UNKNOWN)


class MutantStatus(StrEnum):
    CAUGHT = "caught"
    SURVIVED = "survived"
    STUCK = "breaks-honest-run"
    UNDECIDED = "undecided"


if TYPE_CHECKING:
    EngineName = str
    StatusName = str
else:
    EngineName = Literal[ENGINE_NAMES]
    StatusName = Literal[tuple(each.value for each in MutantStatus if each is not MutantStatus.UNDECIDED)]


class TraceTable(Table, frozen=True, kw_only=True, dict=True):
    kind: AttackKind
    moves: list[str]

    @cached_property
    def trace(self) -> Trace:
        return read_trace(self.kind, self.moves)

    def check(self, *keys: Key) -> None:
        try:
            _ = self.trace
        except TraceSyntaxError as error:
            raise RecordError(str(error), *keys, "moves", error.index) from None


class EvidenceTable(Table, frozen=True, kw_only=True):
    """One job of one engine, with the properties that got each verdict."""

    verdicts: ClassVar[tuple[Verdict, ...]] = DECIDED

    engine: EngineName
    version: str
    bound: int | None = None
    sha256: str
    assumptions: tuple[str, ...] | None = None
    attack: tuple[str, ...] = ()
    bounded: tuple[str, ...] = ()
    proved: tuple[str, ...] = ()

    @classmethod
    def of(cls, job: Mapping[str, Evidence], **more: Any) -> Self:
        first = next(iter(job.values()))
        names = {v.value: tuple(name for name in job if job[name].verdict is v) for v in cls.verdicts}
        table = cls(engine=first.engine, version=first.version, sha256=first.model_hash, **more)
        return replace(table, bound=first.bound, assumptions=first.assumptions, **names)

    def by_property(self) -> dict[str, Evidence]:
        return {
            name: Evidence(
                engine=self.engine,
                verdict=verdict,
                version=self.version,
                model_hash=self.sha256,
                bound=self.bound,
                assumptions=self.assumptions,
            )
            for verdict in self.verdicts
            for name in getattr(self, verdict)
        }

    def check(self, seen: set[tuple[str, str]], *keys: Key) -> None:
        """`seen` gathers the engines and properties that must not come again."""
        if self.bounded and self.engine != EMBEDDED:
            raise RecordError(f"{self.engine} never says `bounded`", *keys, "bounded")
        if self.bounded and self.bound is None:
            raise RecordError("`bound` is missing", *keys, "bound")
        for verdict in self.verdicts:
            for name in getattr(self, verdict):
                if (self.engine, name) in seen:
                    message = f"`{name}` has two verdicts from {self.engine}"
                    raise RecordError(message, *keys, verdict, hint="delete one, then accept the model again")
                seen.add((self.engine, name))


class LeakTable(Table, frozen=True):
    questions: tuple[str, ...] = field(name="for")
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    never: tuple[str, ...] = ()


class ClaimTable(Table, frozen=True):
    step: str
    questions: tuple[str, ...] = field(name="for")
    arguments: tuple[str, ...] = ()
    peers: tuple[str, ...] = ()
    guards: int = 0
    beyond: str = ""


class Record(Document, frozen=True, kw_only=True, dict=True):
    """What all records have: the leaks and claims that were asked about, so that a rewording is noticed.

    These tables are missing from records of release 0.1.0.
    """

    suffix: ClassVar[str]
    command: ClassVar[str]
    """With `--accept`, it writes the record, unless it is `accept` itself."""

    format: int = limits.FORMAT
    leak: tuple[LeakTable, ...] = ()
    claim: tuple[ClaimTable, ...] = ()
    values: dict[str, str] = field(default_factory=dict)

    @cached_property
    def wordings(self) -> Mapping[Question, Wording]:
        """With an empty wording for a question that the record says nothing of."""
        statements = self._statements()
        leaks = {
            question: frozenset((secret, when) for when in TIMINGS for secret in getattr(table, when))
            for table in self.leak
            for question in _questions(table.questions)
        }
        values, claims = _read_values(self.values), defaultdict(list)
        for index, table in enumerate(self.claim):
            claim = _read_claim(table, values, "claim", index)
            for question in _questions(table.questions):
                claims[question].append(claim)
        found = {
            q: Wording(
                statement=statements.get(q, ""), claims=tuple(claims[q]), leaks=leaks.get(q, frozenset())
            )
            for q in {*statements, *leaks, *claims}
        }
        return defaultdict(Wording, found)

    def _statements(self) -> Mapping[Question, str]:
        return {}

    def with_wordings(self, wordings: Mapping[Question, Wording]) -> Self:
        """Equal leaks, claims and values are stored once."""
        leaks: dict[Leaks, list[Question]] = defaultdict(list)
        claims: dict[tuple[ClaimSummary, ...], list[Question]] = defaultdict(list)
        for question, each in wordings.items():
            leaks[each.leaks].append(question)
            claims[each.claims].append(question)
        writer = _ClaimWriter()
        return replace(
            self,
            leak=tuple(_leak_table(each, questions) for each, questions in leaks.items() if each),
            claim=tuple(
                writer.table(each, questions) for group, questions in claims.items() for each in group
            ),
            values=writer.values,
        )

    def check(self) -> None:
        _ = self.wordings


class AnalysisRecord(Record, frozen=True, kw_only=True):
    """A record of threats or mutants. Its statements are in one table, not under each scenario."""

    statements: dict[str, str] = field(default_factory=dict)

    def _statements(self) -> Mapping[Question, str]:
        return {_question(text): statement for text, statement in self.statements.items()}

    def with_wordings(self, wordings: Mapping[Question, Wording]) -> Self:
        statements = {spelled(question): each.statement for question, each in wordings.items()}
        return replace(super().with_wordings(wordings), statements=statements)


class CellTrace(TraceTable, frozen=True):
    property: str
    engines: tuple[EngineName, ...]


class CellEvidence(EvidenceTable, frozen=True, kw_only=True):
    verdicts = (*DECIDED, *RESERVED)

    conditional: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()


class ScenarioTable(Table, frozen=True):
    """Verdicts, evidence and traces stand apart, so that a diff shows which changed."""

    expected: dict[str, Expected]
    statements: dict[str, str] = field(default_factory=dict)
    evidence: tuple[CellEvidence, ...] = ()
    trace: tuple[CellTrace, ...] = ()


class VerdictRecord(Record, frozen=True):
    suffix = ".toml"
    command = "accept"

    file: str | None = None
    libraries: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    diff: bool = False
    auto_sources: bool = False
    derivcheck_timeout: Annotated[int, Meta(ge=0)] | None = None
    scenario: dict[str, ScenarioTable] = field(default_factory=dict)

    def check(self) -> None:
        super().check()
        for name, scenario in self.scenario.items():
            seen: set[tuple[str, str]] = set()
            for index, job in enumerate(scenario.evidence):
                job.check(seen, "scenario", name, "evidence", index)
                if self.file is None and (word := next((v for v in RESERVED if getattr(job, v)), None)):
                    message = f"`{word}` is recorded only of a prover's own file"
                    raise RecordError(message, "scenario", name, "evidence", index, word)
            for index, attack in enumerate(scenario.trace):
                attack.check("scenario", name, "trace", index)


class PointEvidence(EvidenceTable, frozen=True):
    leaks: tuple[str, ...]
    unknown: tuple[str, ...] = ()
    """What the job was also asked. That is no evidence, but the hash covers it."""

    @classmethod
    def of(cls, job: Mapping[str, Evidence], **more: Any) -> Self:
        unknown = tuple(name for name, each in job.items() if each.verdict is Verdict.UNKNOWN)
        return super().of(job, unknown=unknown, **more)

    def by_property(self) -> dict[str, Evidence]:
        nothing = Evidence(
            engine=self.engine, verdict=Verdict.UNKNOWN, version=self.version, model_hash=self.sha256
        )
        return dict.fromkeys(self.unknown, nothing) | super().by_property()


class BreakTable(TraceTable, frozen=True):
    property: str
    leaks: tuple[str, ...]
    engine: EngineName


class ThreatRecord(AnalysisRecord, frozen=True):
    """The smallest sets of leaks that have an attack, and the evidence on the largest that have none."""

    suffix = ".threats"
    command = "threats"

    axes: tuple[str, ...]
    properties: tuple[str, ...]
    evidence: tuple[PointEvidence, ...] = ()
    breaks: tuple[BreakTable, ...] = field(default=(), name="break")

    def check(self) -> None:
        super().check()
        leaks = [f"{axis} {timing}" for axis in self.axes for timing in (Timing.AFTER, Timing.BEFORE)]
        for index, job in enumerate(self.evidence):
            job.check(set(), "evidence", index)
            _check_all_among(job.leaks, leaks, "evidence", index, "leaks")
            for verdict in (*DECIDED, Verdict.UNKNOWN):
                _check_all_among(getattr(job, verdict), self.properties, "evidence", index, verdict)
        for index, found in enumerate(self.breaks):
            found.check("break", index)
            _check_among(found.property, self.properties, "break", index, "property")
            _check_all_among(found.leaks, leaks, "break", index, "leaks")


class CatchTable(TraceTable, frozen=True):
    mutant: str
    by: tuple[str, ...]
    """The trace is an attack on the first."""
    engine: EngineName

    @property
    def questions(self) -> list[Question]:
        return [*map(_question, self.by)]


class DemonstrationTable(TraceTable, frozen=True):
    mutant: str


class MutantRecord(AnalysisRecord, frozen=True):
    """Each mutant's status, what catches it, and the attacks that bear out the survivors' explanations."""

    suffix = ".mutants"
    command = "mutate"

    version: str
    bound: int
    sha256: str
    holding: tuple[str, ...]
    replayed: tuple[str, ...]
    status_names: dict[str, StatusName] = field(name="fates")
    proved: tuple[str, ...] = ()
    """The survivors that hold for any number of sessions."""
    catch: tuple[CatchTable, ...] = ()
    demonstration: tuple[DemonstrationTable, ...] = ()

    @cached_property
    def statuses(self) -> dict[str, MutantStatus]:
        return {name: MutantStatus(status) for name, status in self.status_names.items()}

    @cached_property
    def guarded(self) -> dict[Question, bool]:
        """The questions that can catch a mutant; true where the original has a replay."""
        return {_question(text): text in self.replayed for text in (*self.holding, *self.replayed)}

    def check(self) -> None:
        super().check()
        for key in ("holding", "replayed"):
            for index, text in enumerate(getattr(self, key)):
                if " under " not in text:
                    raise RecordError("this is not `PROPERTY under SCENARIO`", key, index)
        caught = [name for name, status in self.statuses.items() if status is MutantStatus.CAUGHT]
        for index, catch in enumerate(self.catch):
            catch.check("catch", index)
            _check_among(catch.mutant, caught, "catch", index, "mutant")
            _check_all_among(catch.by, (*self.holding, *self.replayed), "catch", index, "by")
        for index, shown in enumerate(self.demonstration):
            shown.check("demonstration", index)
        attacked = {catch.mutant for catch in self.catch if catch.by}
        for name, status in self.statuses.items():
            if status is MutantStatus.CAUGHT and name not in attacked:
                raise RecordError(f"`{name}` is caught, and has no `[[catch]]`", "fates", name)


def _check_among(name: str, known: Collection[str], *keys: Key) -> None:
    if name not in known:
        raise RecordError(f"`{name}` is not allowed here", *keys, hint=suggestion(name, known))


def _check_all_among(names: Iterable[str], known: Collection[str], *keys: Key) -> None:
    for index, name in enumerate(names):
        _check_among(name, known, *keys, index)


def _question(text: str) -> Question:
    prop, _, scenario = text.partition(" under ")
    return scenario, prop


def _questions(texts: Iterable[str]) -> Iterator[Question]:
    """Each text reads `Q4 under no-leak, late-leak`."""
    return ((each, prop) for scenarios, prop in map(_question, texts) for each in scenarios.split(", "))


def _question_texts(questions: Iterable[Question]) -> tuple[str, ...]:
    scenarios: dict[str, list[str]] = defaultdict(list)
    for scenario, prop in questions:
        scenarios[prop].append(scenario)
    return tuple(spelled((", ".join(ids), prop)) for prop, ids in scenarios.items())


def _leak_table(leaks: Leaks, questions: Iterable[Question]) -> LeakTable:
    secrets = {timing.value: tuple(sorted(s for s, when in leaks if when is timing)) for timing in TIMINGS}
    return LeakTable(_question_texts(questions), **secrets)


class _ClaimWriter:
    def __init__(self) -> None:
        self.values: dict[str, str] = {}
        self._names: dict[Value, str] = {}

    def table(self, claim: ClaimSummary, questions: Iterable[Question]) -> ClaimTable:
        arguments, peers = (tuple(map(self._argument, each)) for each in (claim.arguments, claim.peers))
        beyond = ", ".join(claim.beyond)
        return ClaimTable(str(claim), _question_texts(questions), arguments, peers, claim.guards, beyond)

    def _argument(self, argument: Argument) -> str:
        return " = ".join(map(self._form, dict.fromkeys((argument.written, argument.expanded))))

    def _form(self, form: Form) -> str:
        names = ", ".join(map(self._name, form.values))
        return f"{form.digest}({names})" if form.digest else names

    def _name(self, value: Value) -> str:
        if value not in self._names:
            sources = ", ".join(f"{each.role}.{self._name(each)}" for each in value.sources)
            # Cells that were accepted at different times can know one variable in two ways.
            earlier = sum((each.role, each.name) == (value.role, value.name) for each in self._names)
            name = self._names[value] = f"{value.name}~{earlier + 1}" if earlier else value.name
            parts = (f"{value.origin} of {value.among}", ", ".join(value.traits), sources)
            self.values[f"{value.role}.{name}"] = "; ".join(parts).rstrip("; ")
        return self._names[value]


def _read_values(texts: Mapping[str, str]) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for key, text in texts.items():
        origin, traits, sources = [*text.split("; "), "", ""][:3]
        if not (counted := _ORIGIN.fullmatch(origin)):
            raise RecordError(f"`{origin}` is not allowed here", "values", key)
        role, _, name = key.partition("~")[0].partition(".")
        known = _look_up(_items(sources), values, "values", key)
        values[key] = Value(role, name, Origin(counted[1]), int(counted[2]), _items(traits), known)
    return values


def _read_claim(table: ClaimTable, values: Mapping[str, Value], *keys: Key) -> ClaimSummary:
    role, _, step = table.step.partition(": ")

    def form(text: str, *place: Key) -> Form:
        digest, names = call.groups() if (call := _FORM.fullmatch(text)) else ("", text)
        return Form(digest, _look_up((f"{role}.{name}" for name in _items(names)), values, *keys, *place))

    def arguments(key: str) -> Iterator[Argument]:
        for index, text in enumerate(getattr(table, key)):
            forms = [form(each, key, index) for each in text.split(" = ")]
            yield Argument(forms[0], forms[-1])

    return ClaimSummary(
        role=role,
        text=step,
        arguments=tuple(arguments("arguments")),
        peers=tuple(arguments("peers")),
        guards=table.guards,
        beyond=_items(table.beyond),
    )


def _look_up(names: Iterable[str], values: Mapping[str, Value], *keys: Key) -> tuple[Value, ...]:
    try:
        return tuple(values[name] for name in names)
    except KeyError as error:
        raise RecordError(f"`{error.args[0]}` is not among the `[values]`", *keys) from None


def _items(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split(", ")))
