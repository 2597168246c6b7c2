"""One Markdown page of a suite's findings and results, with their charts, to be read on a forge."""

from collections import Counter
from collections.abc import Iterable, Iterator

from n32verify.analyses.ledger import ClaimStatus
from n32verify.output.reports import RESULTS_PAGE, safe_path
from n32verify.report.conditions import MARK, in_brief
from n32verify.report.html.attack_page import attack_title
from n32verify.report.html.citing import Citer
from n32verify.report.html.opening import ShownFinding, first_screen
from n32verify.report.html.site import Site
from n32verify.report.html.svg import Figure
from n32verify.report.html.tables import Badge, VerdictTable
from n32verify.report.markdown import bullets, escaped, table
from n32verify.report.matrix import shown_by
from n32verify.report.wording import capitalised, count, listed, property_name, punctuated
from n32verify.runner.results import Cell, Verdict


def results_page_files(site: Site) -> dict[str, str]:
    """By path."""
    page = _Page(site)
    text = "\n\n".join(filter(None, page.blocks())) + "\n"
    return {RESULTS_PAGE: text, **page.charts}


class _Page:
    def __init__(self, site: Site) -> None:
        self._site, self._cite = site, Citer(site, site.page)
        self.charts: dict[str, str] = {}

    def blocks(self) -> Iterator[str]:
        site, opening = self._site, first_screen(self._cite)
        yield f"# {escaped(opening.title)}"
        yield escaped(opening.about)
        yield f"Source: {escaped(opening.source)}" if opening.source else ""
        yield (
            "This page is generated from the accepted results. `n32verify report` writes the full report, "
            "with a page for every attack and proof. The results are about symbolic models, not about an "
            "implementation."
        )
        yield "## Findings"
        yield bullets(self._finding(each) for each in opening.findings)
        yield "## Results"
        yield (
            "**Proved** means for any number of sessions, and each **attack** has been replayed on the "
            f"protocol's description. {escaped(shown_by(site.outcome, site.outcome.questions))}"
        )
        first = site.outcome.groups[0].models
        compared = [m for m in site.outcome.models if m.id in first and m.protocol.parent not in first]
        tables = site.tables.by_scenario(compared)
        for each in sorted(tables, key=lambda each: each != opening.matrix):
            yield from _matrix(each)
        yield from self._conditions(
            cell for cell in site.outcome.cells if cell.model in {m.id for m in compared}
        )
        yield from self._attacks(opening.findings)
        yield from self._other_models({model.id for model in compared})
        yield from self._claims()

    def _finding(self, finding: ShownFinding) -> str:
        parts = [f"**{escaped(finding.title)}**", escaped(finding.says)]
        if finding.against:
            parts.append("**The verdicts no longer bear this out.**")
        if finding.attacks:
            parts.append(f"[See the attack](#{_anchor(finding.attacks[0])}).")
        if finding.repairs:
            parts.append(f"Repaired in: {escaped(listed(title for title, _ in finding.repairs))}.")
        return " ".join(filter(None, parts))

    def _conditions(self, cells: Iterable[Cell]) -> Iterator[str]:
        if broken := [each for each in self._site.tables.conditions(cells) if each.attacks]:
            yield f"### Conditions {MARK}"
            yield "Each of these small changes to a protocol brings an attack on what was proved."
            rows = (
                [escaped(each.title), escaped(listed(name for name, _ in each.affects)), escaped(each.text)]
                for model in broken
                for each in model.attacks
            )
            yield table(["Variant", "Attack on", "Why it matters"], rows)

    def _attacks(self, findings: Iterable[ShownFinding]) -> Iterator[str]:
        cells = dict.fromkeys(each.attacks[0] for each in findings if each.attacks)
        yield "## The attacks behind the findings" if cells else ""
        for cell in cells:
            finder, (problem, prop) = self._site.finder(cell), self._site.outcome.questions[cell]
            assert finder
            account = self._site.account(finder)
            figure = Figure.of(
                account.stories, attack_title([problem], account), is_grave=account.summary.is_grave
            )
            self.charts[file := f"{_anchor(cell)}.svg"] = figure.file
            yield f'<a id="{_anchor(cell)}"></a>'
            yield f"### {escaped(punctuated(problem.protocol.title, ':'))} {escaped(account.headline)}"
            yield escaped(f"{account.explanation} {account.difference}".strip())
            yield bullets(
                [
                    f"**It breaks** “{escaped(property_name(prop))}”: {escaped(prop.statement)}",
                    f"**The attacker needs:** {escaped(' '.join(account.needs))}",
                    f"**The attacker gains:** {escaped(account.gain)}",
                ]
            )
            yield f"![{escaped(figure.title)}]({file})"

    def _other_models(self, shown: set[str]) -> Iterator[str]:
        outcome = self._site.outcome
        groups = {
            group.title: members
            for group in outcome.groups
            if (members := [id for id in group.models if id in outcome.models_by_id and id not in shown])
        }
        yield "## Variants and further protocols" if groups else ""
        for title, members in groups.items():
            yield f"### {escaped(title)}"
            yield table(["Model", "Proved", "Attacks"], map(self._model_row, members))

    def _model_row(self, id: str) -> list[str]:
        site, cite = self._site, self._cite
        verdicts = {cell: each.verdict for cell, each in site.outcome.statuses.items() if cell.model == id}
        attacked = cite.across_scenarios(cell for cell, each in verdicts.items() if each is Verdict.ATTACK)
        proved = f"{sum(each is Verdict.PROVED for each in verdicts.values())} of {len(verdicts)}"
        conditions = site.tables.conditions(verdicts)
        lines = [
            f"{capitalised(each.under)}: {listed(name for name, _ in each.properties)}" for each in attacked
        ]
        notes = [f"{MARK} {each.in_words}" for each in conditions]
        return [
            f"{escaped(cite.title(id))}<br>{escaped(f'`{id}`')}",
            proved + f" {MARK}" * bool(conditions),
            "<br>".join(map(escaped, [*(lines or ["None"]), *notes])),
        ]

    def _claims(self) -> Iterator[str]:
        ledger = self._site.details.ledger
        yield "## The papers' claims" if ledger else ""
        if ledger:
            yield "Which results stand for a claim is a reading of the paper, and is model-labelled."
        for paper, entries in ledger:
            tally = Counter(entry.status for entry in entries)
            counted = "; ".join(f"{status}: {tally[status]}" for status in ClaimStatus if tally[status])
            yield f"### {escaped(paper.name)}"
            yield escaped(paper.citation)
            yield f"{count(len(entries), 'claim')}. {capitalised(counted)}."
            yield bullets(
                escaped(f"Refuted: {claim.says} ({claim.id}, {claim.where}) {claim.note}".strip())
                for claim in (entry.claim for entry in entries if entry.status is ClaimStatus.REFUTED)
            )
            if measured := self._site.details.performance.get(paper.name):
                yield "On performance, by the figures of one recorded run:"
                yield bullets(
                    escaped(
                        f"{capitalised(each.status)}: {each.claim.says} ({each.claim.id}, {each.claim.where})"
                    )
                    for each in measured
                )


def _anchor(cell: Cell) -> str:
    return safe_path(*cell).replace("/", "-").lower()


def _matrix(matrix: VerdictTable) -> Iterator[str]:
    assert matrix.scenario
    yield f"### {escaped(matrix.scenario.title or matrix.scenario.id)}"
    yield escaped(matrix.scenario.statement)
    rows = ([escaped(row.title), *map(_cell, row.cells)] for band in matrix.bands for row in band.rows)
    yield table(["Protocol", *(escaped(property_name(each)) for each in matrix.columns)], rows)
    yield bullets(
        f"{MARK} **{escaped(punctuated(m.title, '.'))}** {escaped(m.in_words)}"
        for m in in_brief(matrix.conditions)
    )


def _cell(badges: tuple[Badge, ...]) -> str:
    forms = {"attack": "**{}**", "limited": "{}<br>(reaches no data)"}
    return (
        "<br>".join(forms.get(each.style, "{}").format(each.text.replace(" ", "&nbsp;")) for each in badges)
        or "not asked"
    )
