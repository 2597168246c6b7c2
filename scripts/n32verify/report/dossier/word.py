"""The short Word document: the results, their conditions, and one attack of each kind on each protocol."""

import io
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Emu, Pt, RGBColor
from docx.text.paragraph import Paragraph

from n32verify.analyses.requirements import Requirement, RequirementResult
from n32verify.output.dossier import unzipped, zipped
from n32verify.protocol.problem import AttackKind, Timing
from n32verify.report.conditions import MARK, ModelConditions, in_brief
from n32verify.report.dossier.content import ASSUMPTIONS, DISCLAIMER, AttackSection, Content
from n32verify.report.dossier.drawing import drawing
from n32verify.report.html.svg import fit_for_xml, xml_text
from n32verify.report.html.tables import Badge, VerdictTable
from n32verify.report.sequence_chart import Chart
from n32verify.report.wording import capitalised, listed, property_name, punctuated

_TEXT_WIDTH, _TALLEST_CHART = Cm(17), Cm(22)
_FONT_SIZES = {
    "Normal": 10,
    "List Bullet": 10,
    "Title": 18,
    "Heading 1": 14,
    "Heading 2": 11,
    "Heading 3": 10,
    "Caption": 9,
}
_UNUSED_PARTS = (
    RELATIONSHIP_TYPE.THUMBNAIL,
    "http://schemas.microsoft.com/office/2007/relationships/stylesWithEffects",
)
# Without it, Word opens the document in a mode that is older than grouped shapes.
_COMPATIBILITY = (
    f'<w:compatSetting {nsdecls("w")} w:name="compatibilityMode" w:val="15" '
    'w:uri="http://schemas.microsoft.com/office/word"/>'
)
_CONTENTS_FIELD = (
    '<w:fldChar w:fldCharType="begin"/>',
    '<w:instrText xml:space="preserve"> TOC \\o "1-3" \\h </w:instrText>',
    '<w:fldChar w:fldCharType="separate"/>',
)


class _Writer:
    """In the manner of a standards contribution: A4, black, with numbered tables and figures."""

    def __init__(self, title: str) -> None:
        self._document = document = docx.Document()
        self._tables = self._figures = 0
        self._headings: list[tuple[int, str]] = []
        page = document.sections[0]
        page.page_width, page.page_height = Cm(21), Cm(29.7)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2)
        for name, size in _FONT_SIZES.items():
            style = document.styles[name]
            for unwanted in style.element.xpath("w:rPr/w:rFonts | w:pPr/w:pBdr"):
                unwanted.getparent().remove(unwanted)
            style.font.name, style.font.size, style.font.color.rgb = "Arial", Pt(size), RGBColor(0, 0, 0)
            style.paragraph_format.space_after, style.paragraph_format.line_spacing = Pt(6), 1.0
        for style in [each for each in document.styles if each.type is WD_STYLE_TYPE.TABLE]:
            if style.name not in ("Normal Table", "Table Grid"):
                style.delete()
        compatibility = document.settings.element.xpath("w:compat")[0]
        compatibility.clear()
        compatibility.append(parse_xml(_COMPATIBILITY))
        for relationships in (document.part.package.rels, document.part.rels):
            for id in [id for id, each in relationships.items() if each.reltype in _UNUSED_PARTS]:
                del relationships[id]
        document.core_properties._element.clear()
        document.core_properties.title = fit_for_xml(title)[:255]
        self.paragraph(title, "Title")

    def paragraph(self, text: str, style: str | None = None, keep_with_next: bool = False) -> Paragraph:
        paragraph = self._document.add_paragraph(style=style)
        paragraph.paragraph_format.keep_with_next = keep_with_next or None
        _write(paragraph, text)
        return paragraph

    def heading(self, level: int, text: str) -> None:
        paragraph, number = self.paragraph(text, f"Heading {level}")._p, len(self._headings)
        mark = f'{nsdecls("w")} w:id="{number}"'
        paragraph.insert(1, parse_xml(f'<w:bookmarkStart {mark} w:name="_Toc{number}"/>'))
        paragraph.append(parse_xml(f"<w:bookmarkEnd {mark}/>"))
        self._headings.append((level, text))

    def contents(self, before: Paragraph) -> None:
        """A field, which Word can fill with page numbers. Until then each line is a link."""

        def run(content: str) -> Any:
            return parse_xml(f"<w:r {nsdecls('w')}>{content}</w:r>")

        for number, (level, text) in enumerate(self._headings):
            line = before.insert_paragraph_before()
            line.paragraph_format.left_indent, line.paragraph_format.space_after = (
                Cm(0.6 * (level - 1)),
                Pt(1),
            )
            if number == 0:
                line._p.extend(map(run, _CONTENTS_FIELD))
            words = xml_text(text.replace("`", "").replace("\t", "  "))
            link = parse_xml(f'<w:hyperlink {nsdecls("w")} w:anchor="_Toc{number}"/>')
            link.append(run(f'<w:t xml:space="preserve">{words}</w:t>'))
            line._p.append(link)
        line._p.append(run('<w:fldChar w:fldCharType="end"/>'))

    def table(
        self, caption: str, head: Sequence[str], rows: Iterable[Sequence[str]], shares: Sequence[float]
    ) -> None:
        """`shares` are the columns' relative widths."""
        self._tables += 1
        heading = self.paragraph(f"Table {self._tables}: {caption}", "Caption", keep_with_next=True)
        heading.paragraph_format.space_before = Pt(8)
        lines = [head, *rows]
        table = self._document.add_table(len(lines), len(head), "Table Grid")
        table.autofit = False
        widths = [Emu(round(_TEXT_WIDTH * share / sum(shares))) for share in shares]
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        for number, (row, texts) in enumerate(zip(table.rows, lines, strict=True)):
            for setting in ("cantSplit", "tblHeader") if number == 0 else ("cantSplit",):
                row._tr.get_or_add_trPr().append(parse_xml(f"<w:{setting} {nsdecls('w')}/>"))
            for cell, text, width in zip(row.cells, texts, widths, strict=True):
                cell.width, paragraph = width, cell.paragraphs[0]
                paragraph.paragraph_format.space_before = paragraph.paragraph_format.space_after = Pt(2)
                paragraph.paragraph_format.keep_with_next = number < min(len(lines) - 1, 6)
                _write(paragraph, text)
                for run in paragraph.runs:
                    run.font.size, run.bold = Pt(8), number == 0 or None
        self.paragraph("").paragraph_format.space_after = Pt(0)

    def figure(self, caption: str, chart: Chart) -> None:
        self._figures += 1
        picture = self.paragraph("", keep_with_next=True)
        picture.add_run().element.append(
            parse_xml(drawing(chart, self._figures, _TEXT_WIDTH, _TALLEST_CHART))
        )
        picture.alignment = WD_ALIGN_PARAGRAPH.CENTER
        self.paragraph(f"Figure {self._figures}: {caption}", "Caption").alignment = WD_ALIGN_PARAGRAPH.CENTER

    def saved(self) -> bytes:
        stream = io.BytesIO()
        self._document.save(stream)
        return zipped(unzipped(stream.getvalue()))


def _write(paragraph: Paragraph, text: str) -> None:
    """What stands in backticks is set as code."""
    for number, piece in enumerate(fit_for_xml(text).split("`")):
        if piece:
            paragraph.add_run(piece).font.name = "Courier New" if number % 2 else None


def word_document(content: Content) -> bytes:
    writer = _Writer(f"Verification dossier: {content.citation.title}")
    citation = content.citation
    if credit := ", ".join(filter(None, (listed(citation.authors), str(citation.year or ""), citation.url))):
        writer.paragraph(credit)
    writer.paragraph(
        f"n32verify release {citation.release}, content hash (SHA-256)\n`{citation.content_hash}`"
    )
    after_contents = writer.paragraph("")
    for section in (_summary, _specification, _adversary, _properties, _evidence, _references):
        section(writer, content)
    writer.contents(after_contents)
    return writer.saved()


def _summary(writer: _Writer, content: Content) -> None:
    writer.heading(1, "1\tSummary")
    source = content.opening.source
    for text in filter(None, (content.opening.about, source and f"Source: {source}", DISCLAIMER)):
        writer.paragraph(text)
    writer.paragraph("This is the short form. `dossier.html` has the same sections and ids, and all details.")
    for finding in content.findings:
        doubt = " The verdicts no longer bear this out." * bool(finding.against)
        writer.paragraph(f"{finding.title} {finding.says}{doubt}", "List Bullet")
    writer.heading(2, "1.1\tResults")
    meaning = (
        f"Proved means for any number of sessions, and {MARK} that it holds only under conditions (1.2)."
    )
    _verdicts(writer, content.overview, meaning, "")
    rows = [
        [
            each.model.protocol.title,
            f"{each.proved} {MARK * each.has_conditions}".strip(),
            str(each.bounded),
            "\n".join(
                f"{capitalised(c.under)}: {listed(name for name, _ in c.properties)}" for c in each.attacks
            )
            or "none",
        ]
        for each in content.variants
    ]
    if rows:
        head = ["Variant", "Proved", "Only bounded", "Attacks, by scenario"]
        writer.table("Variants", head, rows, [3, 1, 1.2, 5])
    writer.heading(2, "1.2\tConditions")
    if content.conditions:
        _conditions(writer, "What the results rest on", content.conditions)
    else:
        writer.paragraph(
            "No variant and no note adds a condition. Section 2 lists what each model leaves out."
        )
    if table := content.requirements:
        writer.heading(2, "1.3\tRequirements")
        rows = [
            [
                f"{each.title}\n({content.cite.scope(each)})",
                *(_requirement(each, result, content) for result in results),
            ]
            for each, results in table.rows
        ]
        head = ["Requirement", *(model.protocol.title for model in table.models)]
        writer.table(f"The requirements of {table.source}", head, rows, [1.5, *[1] * len(table.models)])
        if conditions := content.cite.requirement_conditions():
            rows = [
                [model.title, each.title or each.text, "\n".join(name for name, _ in each.affects)]
                for model in conditions
                for each in (*model.notes, *model.attacks)
            ]
            head = ["Protocol", "Has an attack as", "On the requirement"]
            writer.table(f"{MARK} Where a requirement is no longer met", head, rows, [1.2, 4, 2])


def _requirement(requirement: Requirement, result: RequirementResult, content: Content) -> str:
    breaches = (f"{name}: {sort}" for name, sort, _ in content.cite.breaches(requirement, result))
    return "\n".join([content.cite.requirement(requirement, result).words, *breaches])


def _conditions(writer: _Writer, caption: str, models: Sequence[ModelConditions]) -> None:
    rows = [
        [
            model.title,
            "\n".join(name for name, _ in each.affects),
            f"Attack on {each.title} (`{each.page.lstrip('#')}`). {each.text}" if each.model else each.text,
        ]
        for model in models
        for each in (*model.notes, *model.attacks)
    ]
    writer.table(caption, ["Protocol", "Result", "Condition"], rows, [1.2, 1.8, 5])


def _specification(writer: _Writer, content: Content) -> None:
    writer.heading(1, "2\tProtocol specification")
    rows = []
    for section in content.models:
        model, notes = section.model, section.model.protocol.notes
        about = " ".join(filter(None, (*notes.about, section.difference, notes.lesson)))
        rows.append(
            [
                f"{model.protocol.title}\n`protocol:{model.id}`\n{notes.source}".strip(),
                about,
                " ".join(notes.omits),
            ]
        )
    writer.table("The models", ["Protocol", "What it is", "Left out"], rows, [2, 3, 4])


def _adversary(writer: _Writer, content: Content) -> None:
    writer.heading(1, "3\tAdversarial model")
    writer.table(
        "Assumptions", ["`assumption:`", "Statement"], [[f"`{id}`", text] for id, text in ASSUMPTIONS], [1, 3]
    )
    rows = [[f"`{scenario.id}`", scenario.statement or scenario.title] for scenario in content.scenarios]
    writer.table("Scenarios", ["`scenario:`", "Statement"], rows, [1, 3])


def _properties(writer: _Writer, content: Content) -> None:
    writer.heading(1, "4\tSecurity properties")
    rows = [
        [f"`{each.property.id}`", each.property.title, each.property.statement or each.definition]
        for each in content.properties
    ]
    writer.table("Properties", ["`property:`", "Name", "Statement"], rows, [1, 1.3, 3.7])


def _evidence(writer: _Writer, content: Content) -> None:
    writer.heading(1, "5\tEvidence")
    writer.heading(2, "5.1\tResults of the provers")
    _verdicts(
        writer,
        content.by_provers,
        "A prover's proof includes that the claim is reachable.",
        "No prover has run.",
    )
    if content.by_provers and content.idle_provers:
        writer.paragraph(f"{listed(content.idle_provers)} has not run on these models.")
    for (model, scenario, prover, reason), ids in content.waivers.items():
        writer.paragraph(f"{listed(ids)} of `{model}` under `{scenario}`: waived for {prover}. {reason}")
    for sentence in content.declined:
        writer.paragraph(sentence)
    writer.heading(2, "5.2\tResults of the embedded search")
    meaning = (
        "Each proof has a certificate in the folder `proofs`, which n32verify checks with no prover. A "
        "bounded result is no proof: the search found no attack with so many instances of each role."
    )
    _verdicts(writer, content.searched, meaning, "The embedded search has not run.")
    writer.heading(2, "5.3\tReachability")
    stuck = [each.model.id for each in content.models if each.stuck]
    writer.paragraph(
        f"The honest run sticks in {listed(stuck)}." if stuck else "The honest run of each model completes."
    )
    writer.heading(2, "5.4\tAttacks")
    models = {each.model.id for each in content.models}
    examples = _examples([each for each in content.attacks if each.model.protocol.parent not in models])
    shown = f"These are {len(examples)} of the {len(content.attacks)} attacks. Each has been replayed."
    writer.paragraph(
        shown if content.attacks else "No engine found an attack.", keep_with_next=bool(examples)
    )
    for attack in examples:
        _attack(writer, attack)
    writer.heading(2, "5.5\tTools")
    rows = [[tool.title, tool.versions or "not run", f"`{tool.command}`"] for tool in content.tools.values()]
    writer.table("Versions and flags", ["Engine", "Version", "Command"], rows, [1, 1.4, 4.6])


def _verdicts(writer: _Writer, tables: Sequence[VerdictTable], meaning: str, otherwise: str) -> None:
    writer.paragraph(meaning if tables else otherwise, keep_with_next=bool(tables))
    for table in tables:
        assert table.scenario
        rows = [row for band in table.bands for row in band.rows]
        engines = {badge.engines for row in rows for cell in row.cells for badge in cell}
        is_unanimous = len(engines) == 1
        texts = [[row.title, *(_cell(badges, is_unanimous) for badges in row.cells)] for row in rows]
        caption = table.scenario.title + (f" ({engines.pop()})" if is_unanimous and any(engines) else "")
        head = ["Protocol", *map(property_name, table.columns)]
        writer.table(caption, head, texts, [1.6, *[1] * len(table.columns)])
        for model in in_brief(table.conditions):
            for run in writer.paragraph(f"{MARK} {punctuated(model.title, '.')} {model.in_words}").runs:
                run.font.size = Pt(8)


def _cell(badges: Sequence[Badge], is_unanimous: bool) -> str:
    words = ((badge.text.lstrip("✓✗ ").replace("attack", "ATTACK"), badge.engines) for badge in badges)
    return (
        "\n".join(word if is_unanimous else f"{word} ({engines})" for word, engines in words) or "not asked"
    )


def _examples(sections: Sequence[AttackSection]) -> list[AttackSection]:
    """One of each kind for each model. One that needs an early leak is no surprise, and a last resort."""

    def is_early(attack: AttackSection) -> bool:
        return any(event.timing is Timing.BEFORE for event in attack.account.attack.execution.events)

    examples: list[AttackSection] = []
    for _, own in groupby(sections, lambda each: each.model.id):
        attacks = list(own)
        by_kind: dict[AttackKind, AttackSection] = {}
        for attack in [each for each in attacks if not is_early(each)] or attacks[:1]:
            by_kind.setdefault(attack.account.summary.kind, attack)
        examples += by_kind.values()
    return examples


def _attack(writer: _Writer, attack: AttackSection) -> None:
    account, (id, scenario, _) = attack.account, attack.occurrences[0]
    writer.heading(3, f"{punctuated(attack.model.protocol.title, ':')} {account.headline}")
    lines = [
        " ".join(filter(None, (account.explanation, account.difference, account.parting))),
        f"Property: {property_name(attack.property)}. Scenario: {scenario.title}.",
        f"Kind: {account.summary.label}.",
        f"The attacker needs: {' '.join(account.needs)}",
        f"The attacker gains: {account.gain}",
    ]
    writer.paragraph("\n".join(lines), keep_with_next=True).paragraph_format.keep_together = True
    for panel in attack.figure.panels:
        writer.figure(f"`attack:{id}`" + f", {panel.story.side} side" * bool(panel.story.side), panel.chart)


def _references(writer: _Writer, content: Content) -> None:
    if content.references:
        writer.heading(1, "References")
    for name, citation in content.references:
        writer.paragraph(f"[{name}] {citation}" if name else citation)
