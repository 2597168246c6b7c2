"""The first screen of a report: the suite's own words, or else what its models and verdicts say."""

from collections import Counter

from n32verify.analyses.outcome import Model
from n32verify.protocol.frozen import frozen
from n32verify.report.conditions import MARK
from n32verify.report.html.citing import Citer, Link
from n32verify.report.html.site import Site
from n32verify.report.html.tables import VerdictTable
from n32verify.report.wording import count, listed, punctuated
from n32verify.runner.results import Cell, Verdict

_MOST_NAMED = 3
_MOST_FINDINGS = 8


@frozen(kw_only=True)
class ShownFinding:
    title: str
    says: str
    attacks: tuple[Cell, ...] = ()
    links: list[Link]
    repairs: list[Link]
    against: list[Link]


@frozen(kw_only=True)
class FirstScreen:
    title: str
    about: str
    source: str
    findings: list[ShownFinding]
    matrix: VerdictTable | None


def first_screen(cite: Citer) -> FirstScreen:
    site, stated = cite.site, cite.site.details.opening
    models = [each for each in site.outcome.models if each.protocol.parent not in site.outcome.models_by_id]
    attacked = {cell.model for cell, _ in site.attacks}
    telling = [*models, *(each for each in site.outcome.models if each not in models and each.id in attacked)]
    notes = models[0].protocol.notes if len(models) == 1 else None
    return FirstScreen(
        title=stated.title or _title(models, has_cells=bool(site.outcome.cells)),
        about=stated.about or (" ".join(notes.about) if notes else ""),
        source=stated.source or (notes.source if notes else ""),
        findings=stated_findings(cite) or [_finding(cite, model) for model in telling[:_MOST_FINDINGS]],
        matrix=_matrix(site, models),
    )


def stated_findings(cite: Citer) -> list[ShownFinding]:
    return [
        ShownFinding(
            title=each.title,
            says=each.says,
            attacks=each.attacks,
            links=cite.evidence(each.attacks),
            repairs=cite.repairs(each.repaired),
            against=cite.evidence(each.against),
        )
        for each in cite.site.details.opening.findings
    ]


def _title(models: list[Model], *, has_cells: bool) -> str:
    if not models:
        return "Verification of prover files" if has_cells else "Verification report"
    titles = list(dict.fromkeys(each.protocol.title for each in models))
    if len(titles) > _MOST_NAMED + 1:
        titles[_MOST_NAMED:] = [f"{len(titles) - _MOST_NAMED} more protocols"]
    return f"Verification of {listed(titles)}"


def _finding(cite: Citer, model: Model) -> ShownFinding:
    site = cite.site
    verdicts = {cell: each.verdict for cell, each in site.outcome.statuses.items() if cell.model == model.id}
    tally = Counter(verdicts.values())
    is_conditional = any(cell in site.details.conditions for cell in verdicts)
    parts = {
        Verdict.PROVED: "proved" + f" {MARK}" * is_conditional,
        Verdict.BOUNDED: "with no attack within the bound",
        Verdict.ATTACK: "with an attack",
        None: "undecided",
    }
    said = listed(f"{tally[verdict]} {words}" for verdict, words in parts.items() if tally[verdict])
    attacks = [cell for cell in verdicts if site.finder(cell)]
    # Under several scenarios, the first attack on a property is the one that needs least.
    first = {cell.property: cell for cell in reversed(attacks)}
    cells = tuple(cell for cell in attacks if first[cell.property] == cell)[:_MOST_NAMED]
    headlines = {
        site.summaries[finder].headline: site.page(cell) for cell in cells if (finder := site.finder(cell))
    }
    return ShownFinding(
        title=f"{punctuated(model.protocol.title, ':')} {count(len(verdicts), 'question')}, {said}.",
        says=model.protocol.notes.lesson,
        attacks=cells,
        links=list(headlines.items()),
        repairs=[],
        against=[],
    )


def _matrix(site: Site, models: list[Model]) -> VerdictTable | None:
    """The first group under the scenario that the suite names. With none, the verdicts follow at once."""
    first = site.outcome.groups[0].models if site.outcome.groups else ()
    tables = site.tables.by_scenario([each for each in models if each.id in first])
    return next(
        (each for each in tables if each.scenario and each.scenario.id == site.details.opening.scenario), None
    )
