"""The ledger's page, and the index sections of the ledger and the decision table."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby

from n32verify.report.advice.claims import read_papers
from n32verify.report.advice.decisions import decisions, read_choices, variants_of
from n32verify.report.advice.evidence import Evidence
from n32verify.report.advice.ledger import Status, entry_for
from n32verify.report.html.context import Site
from n32verify.report.html.layout import Section, render
from n32verify.report.html.paths import model_path
from n32verify.runner.results import Cell, Verdict

LEDGER_PAGE = "ledger.html"
_BADGES = {
    Status.CONFIRMED: "proved",
    Status.CONFIRMED_WITHIN_BOUND: "bounded",
    Status.CONDITIONAL: "limited",
    Status.REFUTED: "attack",
}


@dataclass(frozen=True)
class _Cited:
    """Cells of one model and scenario with one verdict; each property with its attack's page, if any."""

    model: str
    scenario: str
    verdict: str
    properties: list[tuple[str, str]]


@dataclass(frozen=True)
class _Citer:
    site: Site
    evidence: Evidence

    def cells(self, cells: Iterable[Cell]) -> list[_Cited]:
        cited = []
        for (model, scenario), group in groupby(cells, key=lambda cell: cell[:2]):
            by_verdict: dict[str, list[tuple[str, str]]] = {}
            for cell in group:
                standing = self.evidence.standing(cell)
                page = self.site.attack_pages.get((cell, standing.engine), "") if standing else ""
                by_verdict.setdefault(standing.words if standing else "no verdict", []).append(
                    (cell.property, page)
                )
            cited += [_Cited(model, scenario, *each) for each in by_verdict.items()]
        return cited

    def attacks(self, cells: Iterable[Cell]) -> list[_Cited]:
        return self.cells(cell for cell in cells if self.evidence.verdict(cell) is Verdict.ATTACK)

    def page(self, model: str) -> str:
        return model_path(model) if model in self.site.standings.models else ""

    def scenario(self, id: str) -> str:
        return self.evidence.suite.lemmas.scenarios[id].title

    def across_scenarios(self, cells: Iterable[Cell]) -> list[_Cited]:
        """Scenarios with one verdict on the same properties share a line, with the first one's links."""
        merged: dict[tuple[str, ...], _Cited] = {}
        for each in self.cells(cells):
            key = (each.verdict, *(prop for prop, _ in each.properties))
            earlier = merged.get(key)
            merged[key] = (
                replace(earlier, scenario=f"{earlier.scenario} and {each.scenario}") if earlier else each
            )
        return list(merged.values())

    def title(self, prop: str) -> str:
        return self.evidence.suite.lemmas.properties[prop].title


def ledger_section(site: Site) -> Section | None:
    papers = read_papers(site.outcome.suite)
    needed = [cell.model for paper in papers for claim in paper.claims for cell in claim.cells]
    if not any(model in site.standings.models for model in needed):
        return None
    evidence = Evidence(site.standings, needed)
    ledger = [(paper, [entry_for(claim, evidence.verdict) for claim in paper.claims]) for paper in papers]
    counts = [(paper, Counter(entry.status for entry in entries)) for paper, entries in ledger]
    statuses = [status for status in Status if any(counted[status] for _, counted in counts)]
    context = {"cite": _Citer(site, evidence), "badges": _BADGES, "counts": counts, "statuses": statuses}
    site.folder.page(LEDGER_PAGE, "ledger.html", title="Claims ledger", ledger=ledger, **context)
    return Section("claims", "Claims", render("sections/ledger.html", page=LEDGER_PAGE, **context))


def decisions_section(site: Site) -> Section | None:
    suite = site.outcome.suite
    choices = read_choices(suite)
    if choices is None or not any(model in site.standings.models for model in choices.assessments):
        return None
    needed = [id for model in choices.assessments for id in (model, *variants_of(model, suite))]
    evidence = Evidence(site.standings, needed)
    rows = list(decisions(choices, evidence))
    body = render("sections/decisions.html", choices=choices, rows=rows, cite=_Citer(site, evidence))
    return Section("decisions", "Which option", body) if rows else None
