"""The sections of the index that show verdicts."""

from n32verify.language.suite import Model
from n32verify.report.html.context import Site
from n32verify.report.html.layout import Section, render
from n32verify.report.html.paths import model_path, output_path
from n32verify.report.requirements import requirements_table
from n32verify.report.standings import Absence
from n32verify.runner.results import Cell, Verdict

_UNDECIDED = (Verdict.VACUOUS, Verdict.UNKNOWN, Verdict.ERROR, Absence.WAIVED)


def _groups(site: Site) -> list[tuple[str, list[Model]]]:
    suite, models = site.outcome.suite, site.outcome.models
    held = {model.id: model for model in models if suite.holds(model)}
    groups = [(group.title, [held[id] for id in group.models if id in held]) for group in suite.groups]
    groups.append(
        ("Descriptions outside the suite", [model for model in models if held.get(model.id) is not model])
    )
    return [(title, members) for title, members in groups if members]


def _group_section(site: Site, number: int, title: str, models: list[Model]) -> Section:
    """Models that ask the same are compared by scenario; then come the variants, model by model."""
    matrices = site.matrices
    originals = [model for model in models if model.protocol.parent is None]
    tables = [
        table
        for run in matrices.alike(originals)
        for table in (matrices.by_scenario(run) if len(run) > 1 else [matrices.by_model(run)])
    ]
    variants = [
        matrices.by_model(run) for run in matrices.alike(m for m in models if m.protocol.parent is not None)
    ]
    body = render("sections/group.html", root="", tables=tables, variants=variants)
    return Section(f"group-{number}", title, body)


def group_sections(site: Site) -> list[Section]:
    return [_group_section(site, number, *group) for number, group in enumerate(_groups(site), 1)]


def requirements_section(site: Site) -> Section | None:
    if (table := requirements_table(site.standings)) is None:
        return None
    body = render("sections/requirements.html", table=table, pages=site.attack_pages, model_path=model_path)
    return Section("requirements", "Requirements", body)


def prover_files_section(site: Site) -> Section | None:
    standings = site.standings
    files: dict[str, list[tuple[Cell, str, object, list[str]]]] = {}
    for cell, own in standings.cells.items():
        if cell.model not in standings.models:
            outputs = [output_path(cell, each.engine) for each in own if each.result and each.result.output]
            files.setdefault(cell.model, []).append(
                (cell, standings.statement(cell), site.matrices.marks(cell), outputs)
            )
    return (
        Section("prover-files", "Prover files", render("sections/prover_files.html", root="", files=files))
        if files
        else None
    )


def undecided_section(site: Site) -> Section | None:
    """Waivers, and the causes of `vacuous`, `unknown` and `error`. Cells with one cause share a row."""
    rows: dict[tuple[str, ...], list[str]] = {}
    for cell, standings in site.standings.cells.items():
        for each in standings:
            if each.state in _UNDECIDED:
                output = output_path(cell, each.engine) if each.result and each.result.output else ""
                command = each.result.command if each.result else ""
                key = (cell.model, cell.scenario, each.title, each.state.value, each.detail, output, command)
                rows.setdefault(key, []).append(cell.property)
    return (
        Section("undecided", "Waived and undecided", render("sections/undecided.html", rows=rows))
        if rows
        else None
    )
