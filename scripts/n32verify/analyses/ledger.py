"""Reads the published claims in `lemmas/papers/claims/`, and judges each by the verdicts on its cells."""

from collections.abc import Callable, Iterable
from enum import StrEnum

from n32verify.analyses.performance_claims import (
    Figures,
    PerformanceClaim,
    PerformanceEntry,
    check_claim,
    judge_performance,
)
from n32verify.errors import suggestion
from n32verify.language.suite import Suite
from n32verify.language.toml_file import Document, Key, Table, TomlFile
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import AttackKind, written_scenario
from n32verify.runner.results import Cell, Verdict

CLAIMS_FOLDER = "lemmas/papers/claims"


class _ConditionTable(Table, frozen=True):
    needs: str
    without: tuple[str, ...] = ()


class _ClaimTable(Table, frozen=True):
    id: str
    where: str
    says: str
    holds: tuple[str, ...] = ()
    fails: tuple[str, ...] = ()
    condition: tuple[_ConditionTable, ...] = ()
    repaired: tuple[str, ...] = ()
    kind: AttackKind | None = None
    note: str = ""


class _PaperFile(Document, frozen=True):
    paper: str
    citation: str
    claim: tuple[_ClaimTable, ...] = ()
    performance: tuple[PerformanceClaim, ...] = ()


@frozen
class StatedCondition:
    needs: str
    without: tuple[Cell, ...]
    """Cells of a model that lacks it. The condition matters if one of them is an attack."""


@frozen(kw_only=True)
class PublishedClaim:
    id: str
    where: str = ""
    says: str
    holds: tuple[Cell, ...]
    fails: tuple[Cell, ...]
    kind: AttackKind | None = None
    """Of the attacks that it says there are."""
    conditions: tuple[StatedCondition, ...] = ()
    repaired: tuple[Cell, ...] = ()
    """The same questions, asked of a repaired twin."""
    note: str = ""

    @property
    def unmet(self) -> tuple[Cell, ...]:
        return tuple(cell for condition in self.conditions for cell in condition.without)

    @property
    def cells(self) -> tuple[Cell, ...]:
        return (*self.holds, *self.fails, *self.unmet, *self.repaired)


@frozen
class Paper:
    name: str
    citation: str
    claims: tuple[PublishedClaim, ...]
    performance: tuple[PerformanceClaim, ...] = ()


class ClaimStatus(StrEnum):
    CONFIRMED = "confirmed"
    CONFIRMED_WITHIN_BOUND = "confirmed within the bound"
    CONDITIONAL = "holds only under a condition"
    REFUTED = "refuted"
    NOT_MODELLED = "not modelled"
    UNDECIDED = "undecided here"


@frozen
class LedgerEntry:
    claim: PublishedClaim
    status: ClaimStatus
    against: tuple[Cell, ...] = ()
    """The cells whose verdict is not the claimed one."""
    conditions: tuple[StatedCondition, ...] = ()
    """Those that matter."""


Ledger = tuple[tuple[Paper, tuple[LedgerEntry, ...]], ...]


def judge_claim(
    claim: PublishedClaim,
    verdict_of: Callable[[Cell], Verdict | None],
    has_attack: Callable[[Cell, AttackKind], bool] = lambda *_: True,
) -> LedgerEntry:
    def having(verdict: Verdict | None, cells: Iterable[Cell]) -> tuple[Cell, ...]:
        return tuple(cell for cell in cells if verdict_of(cell) is verdict)

    if not claim.holds and not claim.fails:
        return LedgerEntry(claim, ClaimStatus.NOT_MODELLED)
    if against := having(Verdict.ATTACK, claim.holds) + having(Verdict.PROVED, claim.fails):
        return LedgerEntry(claim, ClaimStatus.REFUTED, against)
    # A bounded search that finds no attack does not refute a claim that there is one.
    if having(None, (*claim.holds, *claim.fails, *claim.unmet)) or having(Verdict.BOUNDED, claim.fails):
        return LedgerEntry(claim, ClaimStatus.UNDECIDED)
    if claim.kind and not all(has_attack(cell, claim.kind) for cell in claim.fails):
        return LedgerEntry(claim, ClaimStatus.UNDECIDED)
    if needed := tuple(each for each in claim.conditions if having(Verdict.ATTACK, each.without)):
        return LedgerEntry(claim, ClaimStatus.CONDITIONAL, conditions=needed)
    is_bounded = having(Verdict.BOUNDED, (*claim.holds, *claim.unmet))
    return LedgerEntry(claim, ClaimStatus.CONFIRMED_WITHIN_BOUND if is_bounded else ClaimStatus.CONFIRMED)


def performance_ledger(
    papers: Iterable[Paper], figures: Figures | None
) -> dict[str, tuple[PerformanceEntry, ...]]:
    """By paper."""
    return {
        paper.name: tuple(judge_performance(each, figures) for each in paper.performance)
        for paper in papers
        if paper.performance
    }


def read_papers(suite: Suite) -> tuple[Paper, ...]:
    papers = []
    for file in map(TomlFile.read, sorted((suite.root / CLAIMS_FOLDER).glob("*.toml"))):
        stated = file.decode(_PaperFile)
        claims = (_claim(each, file, suite, "claim", number) for number, each in enumerate(stated.claim))
        for number, each in enumerate(stated.performance):
            check_claim(each, file, "performance", number)
        papers.append(Paper(stated.paper, stated.citation, tuple(claims), stated.performance))
    return tuple(papers)


def _claim(stated: _ClaimTable, file: TomlFile, suite: Suite, *here: Key) -> PublishedClaim:
    def cells(texts: tuple[str, ...], *keys: Key) -> tuple[Cell, ...]:
        return read_cells(texts, file, suite, *here, *keys)

    if not (stated.holds or stated.fails or stated.note):
        hint = "list cells under `holds` or `fails`, or say in a `note` why it is not modelled"
        raise file.error(f"nothing decides the claim `{stated.id}`", *here, hint=hint)
    return PublishedClaim(
        id=stated.id,
        where=stated.where,
        says=stated.says,
        conditions=tuple(
            StatedCondition(each.needs, cells(each.without, "condition", number, "without"))
            for number, each in enumerate(stated.condition)
        ),
        holds=cells(stated.holds, "holds"),
        fails=cells(stated.fails, "fails"),
        repaired=cells(stated.repaired, "repaired"),
        kind=stated.kind,
        note=stated.note,
    )


def read_cells(texts: Iterable[str], file: TomlFile, suite: Suite, *keys: Key) -> tuple[Cell, ...]:
    """From lines of `MODEL SCENARIO PROPERTY ...`, which stand at these keys."""
    lines = (_cells(text, file, suite, *keys, index) for index, text in enumerate(texts))
    return tuple(cell for line in lines for cell in line)


def _cells(text: str, file: TomlFile, suite: Suite, *keys: Key) -> list[Cell]:
    if len(words := text.split()) < 3:
        raise file.error(f"`{text}` names no cell", *keys, hint="write `MODEL SCENARIO PROPERTY ...`")
    model, scenario, *properties = words
    named = [(model, suite.model_ids), (written_scenario(scenario), tuple(suite.lemmas.scenarios))]
    for name, known in (*named, *((prop, tuple(suite.lemmas.properties)) for prop in properties)):
        if name not in known:
            raise file.error(f"the suite has no `{name}`", *keys, hint=suggestion(name, known))
    return [Cell(model, scenario, prop) for prop in properties]
