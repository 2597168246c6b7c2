"""What the pages of one report share: the outcome, and where each attack and proof has its page."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field
from functools import cached_property, partial

from n32verify.analyses.cell_status import EngineStatus
from n32verify.analyses.outcome import Details, Model, Outcome
from n32verify.cache import remember
from n32verify.checker.replay import Attack
from n32verify.checker.trace import Trace
from n32verify.engines.registry import EMBEDDED
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import AttackKind
from n32verify.protocol.terms import App, Term, subterms
from n32verify.report.html.layout import REPEATED, Folder, attack_path, model_path, proof_path
from n32verify.report.html.tables import VerdictTables
from n32verify.report.story.summary import Account, AttackSummary, tell_attack
from n32verify.runner.results import Cell

Finder = tuple[Cell, str]
"""A cell with an engine, or with `REPEATED`."""


@frozen
class Site:
    """The outcome must have its details."""

    outcome: Outcome
    annex: Mapping[str, str] = field(default_factory=dict)
    """By path, the pages of the attacks on variants that are no part of the outcome."""
    folder: Folder = field(default_factory=Folder)
    _accounts: dict[tuple[Cell, Trace], Account] = field(default_factory=dict)

    @property
    def details(self) -> Details:
        assert self.outcome.details
        return self.outcome.details

    def statuses(self, model: Model) -> Iterator[tuple[Cell, EngineStatus]]:
        own = (pair for pair in self.outcome.statuses.items() if pair[0].model == model.id)
        return ((cell, each) for cell, status in own for each in status.engines)

    @cached_property
    def attacks(self) -> dict[Finder, Attack]:
        found: dict[Finder, Attack] = {}
        for cell, status in self.outcome.statuses.items():
            found |= {(cell, each.engine): each.attack for each in status.engines if each.attack}
            if cell in self.details.cited.replays:
                found[cell, REPEATED] = self.details.cited.replays[cell]
        return found

    def account(self, finder: Finder) -> Account:
        attack = self.attacks[finder]
        problem, prop, trace = attack.replayed
        if (key := (finder[0], trace)) not in self._accounts:
            self._accounts[key] = tell_attack(problem.protocol, prop, attack, self.details.lemmas.classes)
        return self._accounts[key]

    @cached_property
    def trace_digests(self) -> dict[Finder, str]:
        digests = {trace: _digest(trace) for trace in {each.replayed[2] for each in self.attacks.values()}}
        return {finder: digests[attack.replayed[2]] for finder, attack in self.attacks.items()}

    @cached_property
    def summaries(self) -> dict[Finder, AttackSummary]:
        """They are cached, since each takes the attack's whole story."""

        def summarise(finders: Iterable[Finder]) -> list[AttackSummary]:
            return [self.account(each).summary for each in finders]

        summaries: dict[Finder, AttackSummary] = {}
        for model in self.outcome.models:
            if own := {key: digest for key, digest in self.trace_digests.items() if key[0].model == model.id}:
                key = ("summaries", model, list(own.items()), repr(self.details.lemmas.classes))
                summaries |= zip(
                    own, remember(key, list[AttackSummary], partial(summarise, own)), strict=True
                )
        return summaries

    @cached_property
    def attack_pages(self) -> dict[Finder, str]:
        """Attacks on one property of one model share a page if their charts are equal."""
        return {each: self.page_with_chart(each[0], self.summaries[each]) for each in self.attacks}

    @cached_property
    def _pages_by_chart(self) -> dict[tuple[str, str, str], str]:
        """A chart's page is named for the first attack that has it."""
        pages: dict[tuple[str, str, str], str] = {}
        seen = set()
        for cell, name in self.attacks:
            path = attack_path(cell, name if cell in seen else "")
            pages.setdefault(_chart_key(cell, self.summaries[cell, name]), path)
            seen.add(cell)
        return pages

    def page_with_chart(self, cell: Cell, summary: AttackSummary) -> str:
        """Under any scenario. Empty if there is none."""
        return self._pages_by_chart.get(_chart_key(cell, summary), "")

    def finder(self, cell: Cell, kind: AttackKind | None = None) -> Finder | None:
        """Of the attack to cite for a cell: one of this kind if there is one."""
        own = self._finders.get(cell, [])
        return next((each for each in own if self.attacks[each].kind is kind), own[0] if own else None)

    @cached_property
    def _finders(self) -> dict[Cell, list[Finder]]:
        found: dict[Cell, list[Finder]] = {}
        for finder in self.attacks:
            found.setdefault(finder[0], []).append(finder)
        return found

    def page(self, cell: Cell, kind: AttackKind | None = None) -> str:
        """What a citation of the cell leads to: its attack, its proof, or else what each engine says."""
        if finder := self.finder(cell, kind):
            return self.attack_pages[finder]
        if cell in self.outcome.certificates:
            return proof_path(cell)
        if cell in self.outcome.questions:
            return f"{model_path(cell.model)}#engines"
        return path if (path := attack_path(cell)) in self.annex else ""

    @cached_property
    def tables(self) -> VerdictTables:
        proofs = {(cell, EMBEDDED): proof_path(cell) for cell in self.outcome.certificates}
        return VerdictTables(self.outcome, self.summaries, self.attack_pages | proofs, self.page)


def _chart_key(cell: Cell, summary: AttackSummary) -> tuple[str, str, str]:
    return cell.model, cell.property, summary.chart


def _digest(trace: Trace) -> str:
    """It tells traces apart, and is quicker to make than their text."""
    terms = subterms(*(move.recipe for move in trace.moves if move.recipe is not None))
    numbers: dict[Term | None, int] = {term: number for number, term in enumerate(terms)}
    nodes = [(t.symbol, [numbers[a] for a in t.args]) if isinstance(t, App) else repr(t) for t in numbers]
    moves = [(move.actor, move.action.value, move.subject, numbers.get(move.recipe)) for move in trace.moves]
    return hashlib.sha256(repr((trace.kind.value, nodes, moves)).encode(errors="replace")).hexdigest()
