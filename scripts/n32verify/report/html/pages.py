"""The pages of a description, its attacks and its proofs. They are cached by all that they show."""

import shlex
from dataclasses import replace

import msgspec

from n32verify.analyses.cell_status import Absence, EngineStatus
from n32verify.analyses.outcome import Model
from n32verify.cache import remember
from n32verify.engines.registry import PROVERS
from n32verify.output.certificates import certificate_path, certificate_text
from n32verify.protocol.frozen import frozen
from n32verify.protocol.problem import Scenario
from n32verify.report import specification
from n32verify.report.html.attack_page import attack_files
from n32verify.report.html.layout import (
    INDEX,
    REPEATED,
    attack_path,
    chart_path,
    model_path,
    output_path,
    proof_path,
    render_page,
)
from n32verify.report.html.site import Finder, Site
from n32verify.report.html.svg import Figure
from n32verify.report.html.tables import Badge
from n32verify.report.story.narration import tell_honest_runs
from n32verify.report.wording import gathered, punctuated
from n32verify.runner.results import Cell
from n32verify.runner.settings import DEFAULT_BOUND

_OUTPUT_TAIL = 4000


def write_model_pages(site: Site, model: Model) -> None:
    """With their charts and certificates."""

    def draw() -> dict[str, str]:
        return _model_files(site, model) | _attack_files(site, model) | _proof_files(site, model)

    site.folder.add(remember(("pages", model, _inputs(site, model)), dict[str, str], draw))


def _inputs(site: Site, model: Model) -> object:
    """All that a model's pages and its attacks' pages show, beside the model itself."""
    own, statuses = site.details.models[model.id], list(site.statuses(model))
    engines = [(cell, s.engine, s.words, s.detail, s.version, s.is_live, s.bound) for cell, s in statuses]
    traces = [each for each in site.trace_digests.items() if each[0][0].model == model.id]
    outputs = sorted({(cell.scenario, each.engine, each.output) for cell, each in statuses})
    relatives = [
        (each.id, each.protocol.title, each.protocol.notes.lesson)
        for each in site.outcome.models
        if each.id == model.protocol.parent or each.protocol.parent == model.id
    ]
    runs = [(run.stuck, run.gave_up) for run in own.honest_runs]
    shown = repr((site.tables.by_model([model]), site.details.lemmas.classes))
    proofs = msgspec.json.encode([each.certificate for _, each in statuses]).decode()
    return (
        engines,
        traces,
        proofs,
        outputs,
        relatives,
        runs,
        own.arguments,
        list(own.declined.items()),
        shown,
        bool(site.outcome.results),
    )


def _model_files(site: Site, model: Model) -> dict[str, str]:
    protocol, path, details = model.protocol, model_path(model.id), site.details.models[model.id]
    parent, statuses = details.parent, list(site.statuses(model))
    runs = []
    told = tell_honest_runs(protocol, details.honest_runs)
    for number, (run, (name, story)) in enumerate(zip(details.honest_runs, told, strict=True)):
        figure = Figure.of([story], f"{punctuated(protocol.title, ':')} {name}", f"run-{number + 1}")
        runs.append((run, name, figure, chart_path(path, number)))
    page = render_page(
        path,
        "model.html",
        title=protocol.title,
        model=model,
        protocol=protocol,
        parent=parent,
        parent_page=model_path(parent.id) if parent and parent.id in site.outcome.models_by_id else "",
        edits=specification.edits(parent.protocol, protocol) if parent else [],
        variants=[
            (each, model_path(each.id)) for each in site.outcome.models if each.protocol.parent == model.id
        ],
        matrix=site.tables.by_model([model], headed=False),
        by_engine=site.tables.by_engine().by_model([model], headed=False),
        waivers=gathered(
            ((cell.scenario, each.title, each.detail), cell.property)
            for cell, each in statuses
            if each.state is Absence.WAIVED
        ),
        outputs={
            output_path(c, each.engine): f"{each.title}, {c.scenario}" for c, each in statuses if each.output
        },
        runs=runs,
        difference=specification.difference(protocol),
        declined=gathered(
            ((PROVERS[name].title, cause), id) for (name, id), cause in details.declined.items()
        ),
        scripts=[
            (specification.heading(role), specification.script(role)) for role in protocol.written_roles
        ],
        derivations=specification.derivations(protocol),
        primitives=specification.primitives(protocol),
        generated=[
            (PROVERS[name].title, file, text)
            for (name, _), files in details.generated.items()
            for file, text in files.items()
        ],
    )
    return {path: page, **{file: figure.file for _, _, figure, file in runs}}


@frozen
class _EngineRow:
    """What one engine says of the cell of an attack or a proof."""

    scenario: Scenario
    status: EngineStatus
    badge: Badge
    found_it: bool
    output_page: str

    @property
    def origin(self) -> str:
        return "this run" if self.status.is_live else "the accepted results" if self.status.version else ""

    @property
    def output_tail(self) -> str:
        output = self.status.output
        return output if len(output) <= _OUTPUT_TAIL else "…\n" + output[-_OUTPUT_TAIL:].partition("\n")[2]


def _attack_files(site: Site, model: Model) -> dict[str, str]:
    sharers: dict[str, list[Finder]] = {}
    for finder, path in site.attack_pages.items():
        if finder[0].model == model.id:
            sharers.setdefault(path, []).append(finder)
    files: dict[str, str] = {}
    for path, finders in sharers.items():
        cells, account = list(dict.fromkeys(cell for cell, _ in finders)), site.account(finders[0])
        problems = [site.outcome.questions[cell][0] for cell in cells]
        is_repeated = finders[0][1] == REPEATED
        files |= attack_files(
            path,
            model,
            problems,
            account,
            command=_command(site, model, cells[0]),
            links=_links(model),
            found_by="repeating the messages of the honest run" * is_repeated,
            engines=[row for cell in cells for row in _engine_rows(site, cell, path)],
            matrix=site.tables.by_model([model], headed=False, under=[each.scenario for each in problems]),
            replay="" if is_repeated else site.attack_pages.get((cells[0], REPEATED), ""),
        )
        # Each attacked cell keeps an address of its own, to be cited.
        for own in (attack_path(cell) for cell in cells if site.page(cell) == path != attack_path(cell)):
            files[own] = render_page(own, "forward.html", title=account.headline.replace("`", ""), page=path)
    return files


def _proof_files(site: Site, model: Model) -> dict[str, str]:
    from n32verify.report.story.proof import tell_proof

    files = {}
    for cell, status in site.statuses(model):
        if status.certificate:
            problem, prop = site.outcome.questions[cell]
            path, file = proof_path(cell), certificate_path(cell)
            files[file] = certificate_text(cell, status.certificate)
            files[path] = render_page(
                path,
                "proof.html",
                title=f"{model.protocol.title}, {prop.id}: the proof",
                model=model,
                scenario=problem.scenario,
                property=prop,
                proof=tell_proof(problem, prop, status.certificate),
                conditions=site.tables.conditions([cell]),
                certificate=file,
                links=_links(model),
                engines=_engine_rows(site, cell, path),
                command=_command(site, model, cell),
            )
    return files


def _links(model: Model) -> list[tuple[str, str]]:
    return [("All results", INDEX), (model.protocol.title, model_path(model.id))]


def _command(site: Site, model: Model, cell: Cell) -> str:
    words = [
        *site.details.models[model.id].arguments,
        "--scenario",
        cell.scenario,
        "--property",
        cell.property,
    ]
    bound = max(each.bound or 0 for each in site.outcome.statuses[cell].engines)
    if bound > (model.protocol.bound or DEFAULT_BOUND):
        words += ["--bound", str(bound)]
    return shlex.join(["n32verify", "verify", *words])


def _engine_rows(site: Site, cell: Cell, page: str) -> list[_EngineRow]:
    rows, scenario = [], site.outcome.questions[cell][0].scenario
    for status in site.outcome.statuses[cell].engines:
        badge = site.tables.badge(cell, status)
        own = replace(badge, page="") if badge.page == page else badge
        rows.append(_EngineRow(scenario, status, own, badge.page == page, output_path(cell, status.engine)))
    return rows
