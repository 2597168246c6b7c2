"""Resolves what each engine has to say on a cell. Every report shows these statuses and derives no others.

A waiver comes first, then the verdict of this run, then the recorded one. A verdict counts only if it is for
today's model and, for an attack on a description, only if its trace replays.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import field, replace
from enum import StrEnum
from functools import cached_property

from n32verify.analyses.variants import Variant
from n32verify.checker.replay import Attack
from n32verify.checker.trace import Trace
from n32verify.engines.registry import EMBEDDED, ENGINE_NAMES, ENGINES
from n32verify.gate.diagnostics import Diagnostic, Severity, cell_of
from n32verify.gate.expected import Expectation
from n32verify.language.suite import Model
from n32verify.protocol.certificate import Certificate
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import AttackKind
from n32verify.runner.results import SETTLING, Cell, Result, Verdict

DECLINES = "declines"
NO_TEST = "no test found"
NO_PROOF = "no proof"
CANNOT_PROVE = "cannot prove it"


class Absence(StrEnum):
    """Why an engine has no verdict that counts."""

    STALE = "stale"
    WAIVED = "waived"
    NOT_RUN = "not run"


@frozen(kw_only=True)
class EngineStatus:
    engine: str
    state: Verdict | Absence
    verdict: Verdict | None = None
    """What it said, whether or not that counts."""
    detail: str = ""
    version: str = ""
    bound: int | None = None
    is_live: bool = False
    """It ran just now."""
    is_outdated: bool = False
    """Its recorded evidence is for another model than today's, or is an attack that does not replay."""
    fails: bool = False
    """Its verdict of just now fails the run."""
    trace: Trace | None = None
    attack: Attack | None = None
    """The trace, replayed on today's description. There are both or neither."""
    certificate: Certificate | None = None
    """Of a proof by the search, checked on today's description. A record alone has none."""
    output: str = ""
    command: str = ""
    abstained: bool = False
    """Its `unknown` says only that this is not for it to decide."""
    excuse: str = ""
    """What to show in place of that, or of `not run`, where no verdict could be expected of it."""

    @property
    def title(self) -> str:
        return ENGINES[self.engine].heading

    @property
    def is_recorded(self) -> bool:
        return not self.is_live and isinstance(self.state, Verdict)

    @property
    def is_checked_proof(self) -> bool:
        return self.state is Verdict.PROVED and self.engine == EMBEDDED

    @property
    def words(self) -> str:
        is_bounded = self.state is Verdict.BOUNDED and self.bound
        return f"bounded ({self.bound})" if is_bounded else self.excuse or self.state.value


@frozen
class CellStatus:
    engines: tuple[EngineStatus, ...]
    statement: str = ""
    """What was asked. For a native model, it is the query."""

    def of(self, engine: str) -> EngineStatus | None:
        return next((each for each in self.engines if each.engine == engine), None)

    @property
    def strongest(self) -> EngineStatus | None:
        """An attack if there is one, else a proof, else a bounded result. None if the cell is in doubt."""
        by_state = {each.state: each for each in reversed(self.engines)}
        if Verdict.ATTACK in by_state:
            return by_state[Verdict.ATTACK]
        if Verdict.VACUOUS in by_state or Verdict.ERROR in by_state:
            return None
        return by_state.get(Verdict.PROVED) or by_state.get(Verdict.BOUNDED)

    @property
    def is_plain(self) -> bool:
        """Its strongest verdict says all: nothing fails or is stale, and no proof meets an attack."""
        states = {each.state for each in self.engines}
        is_troubled = any(each.fails for each in self.engines) or {Verdict.ATTACK, Verdict.PROVED} <= states
        doubts = (Absence.STALE, Verdict.VACUOUS, Verdict.ERROR)
        return self.strongest is not None and not is_troubled and states.isdisjoint(doubts)

    @property
    def verdict(self) -> Verdict | None:
        return strongest.verdict if (strongest := self.strongest) else None


@frozen
class SuiteResults:
    """Some of a suite's own descriptions with their cells: what a comparison with the papers rests on."""

    models: Mapping[str, Model]
    statuses: Mapping[Cell, CellStatus]
    variants: Mapping[str, Variant] = field(default_factory=dict)
    """Of those models. One that is not among them has only its attacks."""
    replays: Mapping[Cell, Attack] = field(default_factory=dict)
    """For cells that are cited for a replay, and whose own attack is a forgery."""

    @cached_property
    def _variant_attacks(self) -> dict[Cell, AttackKind]:
        return {each.cell: each.kind for variant in self.variants.values() for each in variant.attacks}

    def kind(self, cell: Cell) -> AttackKind | None:
        """Of the cell's own attack."""
        if cell not in self.statuses:
            return self._variant_attacks.get(cell)
        return status.attack.kind if (status := self.strongest(cell)) and status.attack else None

    def has_attack(self, cell: Cell, kind: AttackKind) -> bool:
        return self.kind(cell) is kind or (kind is AttackKind.REPLAY and cell in self.replays)

    def strongest(self, cell: Cell) -> EngineStatus | None:
        return self.statuses[cell].strongest if cell in self.statuses else None

    def verdict(self, cell: Cell) -> Verdict | None:
        """`attack`, `proved` or `bounded`. None where the cell is in doubt or was not asked."""
        if cell in self.statuses:
            return self.statuses[cell].verdict
        return Verdict.ATTACK if cell in self._variant_attacks else None

    def holds(self, cell: Cell) -> bool:
        return self.verdict(cell) in (Verdict.PROVED, Verdict.BOUNDED)


def waivers_of(models: Iterable[Model]) -> dict[tuple[Cell, str], str]:
    """The reason for each cell and prover that is waived."""
    return {
        (Cell(model.id, problem.scenario.id, waiver.property), waiver.engine): waiver.reason
        for model in models
        for problem in model.problems
        for waiver in problem.waivers
    }


def _excuse(status: EngineStatus, engines: Iterable[EngineStatus]) -> str:
    """On two sides that another engine has settled. No record says whether this one ran and abstained."""
    is_search = status.engine == EMBEDDED
    if status.abstained and not status.fails:
        return NO_TEST if is_search else NO_PROOF
    if status.state is not Absence.NOT_RUN:
        return ""
    if is_search:
        return CANNOT_PROVE * any(each.state is Verdict.PROVED for each in engines)
    return "" if status.detail else "no verdict"


def resolve_statuses(
    cells: Iterable[Cell],
    *,
    models: Collection[Model],
    results: Iterable[Result],
    expectations: Mapping[Cell, Expectation],
    stale: Collection[tuple[Cell, str]],
    diagnostics: Iterable[Diagnostic],
    engines_not_run: Mapping[str, str],
    replayed: Callable[[Cell, Trace | None], Attack | None],
) -> dict[Cell, CellStatus]:
    described, waivers = {model.id for model in models}, waivers_of(models)
    equivalences = {(m.id, each.scenario.id) for m in models for each in m.problems if each.is_equivalence}
    live = {(result.cell, result.engine): result for result in results}
    recorded = {(cell, each.engine): each for cell, known in expectations.items() for each in known.evidence}
    failing = {(cell_of(each), each.engine) for each in diagnostics if each.severity is not Severity.NOTE}

    def is_outdated(cell: Cell, engine: str) -> bool:
        evidence = recorded.get((cell, engine))
        if evidence is None or (cell, engine) in stale:
            return evidence is not None
        return (
            evidence.verdict is Verdict.ATTACK
            and cell.model in described
            and not replayed(cell, evidence.trace)
        )

    def of_engine(cell: Cell, engine: str) -> EngineStatus:
        key = (cell, engine)
        if key in waivers:
            return EngineStatus(
                engine=engine, state=Absence.WAIVED, detail=waivers[key], is_outdated=is_outdated(*key)
            )
        result = live.get(key)
        if (found := result or recorded.get(key)) is None:
            return EngineStatus(engine=engine, state=Absence.NOT_RUN, detail=engines_not_run.get(engine, ""))
        attack = replayed(cell, found.trace)
        state: Verdict | Absence = found.verdict
        detail = result.detail if result else ""
        if found.verdict is Verdict.ATTACK and cell.model in described and attack is None:
            state = Verdict.ERROR if result else Absence.STALE
            detail = "its attack does not replay on today's description"
        elif result is None and key in stale:
            state, detail = Absence.STALE, f"`{found.verdict}` was recorded for another model than today's"
        return EngineStatus(
            engine=engine,
            state=state,
            verdict=found.verdict,
            detail=detail,
            version=found.version,
            bound=found.bound,
            is_live=result is not None,
            is_outdated=is_outdated(*key),
            fails=result is not None and (key in failing or (cell, "") in failing),
            trace=found.trace if attack else None,
            attack=attack,
            certificate=result.certificate if result else None,
            output=result.output if result else "",
            command=result.command if result else "",
            abstained=bool(result and result.abstained),
            excuse=DECLINES * bool(result and result.abstained and not result.model_hash),
        )

    def of_cell(cell: Cell) -> CellStatus:
        engines = [of_engine(cell, engine) for engine in ENGINE_NAMES]
        if cell.model not in described:
            # A native model is nothing to the other engines.
            engines = [each for each in engines if each.state is not Absence.NOT_RUN]
        if cell[:2] in equivalences and any(each.state in SETTLING for each in engines):
            engines = [replace(each, excuse=each.excuse or _excuse(each, engines)) for each in engines]
        asked = (live[cell, each.engine].statement for each in engines if each.is_live)
        accepted = expectations[cell].statement if cell in expectations else ""
        return CellStatus(tuple(engines), next(filter(None, asked), accepted))

    return {cell: of_cell(cell) for cell in cells}
