"""Draws a whole report: its index with all sections, the ledger, and the pages that they link to."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from n32verify.analyses.cell_status import Absence
from n32verify.analyses.ledger import ClaimStatus
from n32verify.analyses.outcome import Model, Outcome
from n32verify.analyses.performance_claims import Reproduction
from n32verify.engines.registry import ENGINES
from n32verify.gate.diagnostics import Severity
from n32verify.report.html.citing import Citer
from n32verify.report.html.layout import INDEX, Section, output_path, render
from n32verify.report.html.opening import first_screen
from n32verify.report.html.pages import write_model_pages
from n32verify.report.html.site import Site
from n32verify.report.matrix import shown_by
from n32verify.report.performance_claims import STYLES, compared
from n32verify.report.wording import count, gathered, listed_once, topics
from n32verify.runner.results import Verdict

SectionMaker = Callable[[Site], Section | None]

_UNDECIDED = (Verdict.VACUOUS, Verdict.UNKNOWN, Verdict.ERROR, Absence.WAIVED)
_LEDGER_PAGE = "ledger.html"
_CLAIM_STYLES = {
    ClaimStatus.CONFIRMED: "proved",
    ClaimStatus.CONFIRMED_WITHIN_BOUND: "bounded",
    ClaimStatus.CONDITIONAL: "limited",
    ClaimStatus.REFUTED: "attack",
}


def draw_site(
    outcome: Outcome, more: Sequence[SectionMaker] = (), annex: Mapping[str, str] | None = None
) -> Site:
    """An outcome without results gives the same bytes on every run and machine. `more` adds to the index."""
    site = Site(outcome, annex or {})
    site.folder.add(site.annex)
    for result in outcome.results:
        if result.output and (path := output_path(result.cell, result.engine)) not in site.folder.files:
            site.folder.file(path, result.output)
    for model in outcome.models:
        write_model_pages(site, model)
    models = count(len({cell.model for cell in outcome.cells}), "model")
    opening = first_screen(Citer(site, site.page))
    # The verdicts come first, unless the first screen has a matrix of its own.
    makers = [*COMPARISONS, _verdicts_section] if opening.matrix else [_verdicts_section, *COMPARISONS]
    site.folder.page(
        INDEX,
        "index.html",
        title=opening.title,
        opening=opening,
        outcome=outcome,
        extent=f"{models} and {count(len(outcome.cells), 'question')}",
        engines=[
            (each.heading, said) for name, each in ENGINES.items() if (said := _engine_state(outcome, name))
        ],
        faults=topics(each for each in outcome.diagnostics if each.severity is not Severity.NOTE),
        notes=topics(each for each in outcome.diagnostics if each.severity is Severity.NOTE),
        sections=list(filter(None, (make(site) for make in (*makers, *SECTIONS, *more)))),
        properties=list(dict.fromkeys(prop for _, prop in outcome.questions.values())),
    )
    return site


def _engine_state(outcome: Outcome, engine: str) -> str:
    statuses = [own for status in outcome.statuses.values() if (own := status.of(engine))]
    ran = listed_once(each.version for each in statuses if each.is_live and each.version)
    recorded = listed_once(each.version for each in statuses if each.is_recorded)
    stale = sum(each.state is Absence.STALE for each in statuses)
    said = []
    if any(each.is_live for each in statuses):
        said.append(f"ran, version {ran}" if ran else "ran")
    elif outcome.results or engine in outcome.engines_not_run:
        reason = outcome.engines_not_run.get(engine)
        said.append(f"not run ({reason})" if reason else "not run")
    if recorded:
        said.append(f"recorded evidence from version {recorded}, for today's models")
    if stale:
        said.append(f"stale evidence on {count(stale, 'question')}")
    return "; ".join(said) or ("no recorded evidence" if statuses else "")


def _verdicts_section(site: Site) -> Section | None:
    models = site.outcome.models
    inside = {model.id: model for model in models if site.details.models[model.id].is_in_suite}
    groups = [
        (each.title, [inside[id] for id in each.models if id in inside]) for each in site.outcome.groups
    ]
    groups.append(("Descriptions outside the suite", [model for model in models if model.id not in inside]))
    shown = [(title, members) for title, members in groups if members]
    parts = [_group_section(site, number, *group) for number, group in enumerate(shown, 1)]
    return (
        Section("verdicts", "All verdicts", render("sections/verdicts.html", groups=parts)) if parts else None
    )


def _group_section(site: Site, number: int, title: str, models: list[Model]) -> Section:
    """Models that ask the same are compared by scenario; then come the variants, model by model."""
    tables = site.tables
    originals = [model for model in models if model.protocol.parent is None]
    compared = [
        table
        for run in tables.alike(originals)
        for table in (tables.by_scenario(run) if len(run) > 1 else [tables.by_model(run)])
    ]
    variants = [
        tables.by_model(run) for run in tables.alike(m for m in models if m.protocol.parent is not None)
    ]
    ids = {model.id for model in models}
    sources = shown_by(site.outcome, [cell for cell in site.outcome.cells if cell.model in ids])
    body = render("sections/group.html", root="", tables=compared, variants=variants, shown_by=sources)
    return Section(f"group-{number}", title, body)


def _requirements_section(site: Site) -> Section | None:
    if (table := site.details.requirements) is None:
        return None
    body = render("sections/requirements.html", table=table, cite=Citer(site, site.page))
    return Section("requirements", "Requirements", body)


def _decisions_section(site: Site) -> Section | None:
    if (table := site.details.decisions) is None:
        return None
    body = render("sections/decisions.html", table=table, cite=Citer(site, site.page))
    return Section("decisions", "Which option", body)


def _ledger_section(site: Site) -> Section | None:
    if not (ledger := site.details.ledger):
        return None
    counts = [(paper, Counter(entry.status for entry in entries)) for paper, entries in ledger]
    statuses = [status for status in ClaimStatus if any(counted[status] for _, counted in counts)]
    context = {
        "cite": Citer(site, site.page),
        "styles": _CLAIM_STYLES,
        "counts": counts,
        "statuses": statuses,
        "figures": site.details.figures,
        "performance": site.details.performance,
        "reproductions": Reproduction,
        "performance_styles": STYLES,
        "compared": compared,
    }
    site.folder.page(_LEDGER_PAGE, "ledger.html", title="Claims ledger", ledger=ledger, **context)
    return Section("claims", "Claims", render("sections/ledger.html", page=_LEDGER_PAGE, **context))


def _native_models_section(site: Site) -> Section | None:
    files: dict[str, list[object]] = {}
    for cell, status in site.outcome.statuses.items():
        if cell.model not in site.outcome.models_by_id:
            outputs = [output_path(cell, each.engine) for each in status.engines if each.output]
            files.setdefault(cell.model, []).append(
                (cell, status.statement, site.tables.badges(cell), outputs)
            )
    if not files:
        return None
    return Section("prover-files", "Prover files", render("sections/prover_files.html", root="", files=files))


def _undecided_section(site: Site) -> Section | None:
    """Waivers, and the causes of `vacuous`, `unknown` and `error`. Cells with one cause share a row."""
    rows = gathered(
        (
            (
                *cell[:2],
                s.title,
                s.state.value,
                s.detail,
                s.output and output_path(cell, s.engine),
                s.command,
            ),
            cell.property,
        )
        for cell, status in site.outcome.statuses.items()
        for s in status.engines
        if s.state in _UNDECIDED and not (s.excuse and status.is_plain)
    )
    if not rows:
        return None
    return Section("undecided", "Waived and undecided", render("sections/undecided.html", rows=rows))


def _threats_section(site: Site) -> Section | None:
    if not site.details.threats:
        return None
    from n32verify.report.threats import threats_section

    return threats_section(site)


def _mutants_section(site: Site) -> Section | None:
    if not site.details.mutants:
        return None
    from n32verify.report.mutants import mutants_section

    return mutants_section(site)


def _dossier_section(site: Site) -> Section | None:
    if site.outcome.dossier is None:
        return None
    from n32verify.report.dossier.files import dossier_section

    return dossier_section(site)


# In this order. Each may write pages of its own through `site.folder`.
COMPARISONS: tuple[SectionMaker, ...] = (_requirements_section, _decisions_section, _ledger_section)
SECTIONS: tuple[SectionMaker, ...] = (
    _threats_section,
    _mutants_section,
    _native_models_section,
    _undecided_section,
    _dossier_section,
)
