"""A plain Word document in the manner of a standards contribution: A4, black, numbered tables and figures."""

import io
from collections.abc import Iterable, Sequence

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Emu, Pt, RGBColor
from docx.text.paragraph import Paragraph

from n32verify.report.chart.shapes import Chart
from n32verify.report.dossier.archive import unzipped, zipped
from n32verify.report.dossier.drawing import drawing
from n32verify.report.html.svg import fit_for_xml

_TEXT_WIDTH, _TALLEST_CHART = Cm(17), Cm(22)
_FONT_SIZES = {"Normal": 10, "Title": 18, "Heading 1": 14, "Heading 2": 11, "Heading 3": 10, "Caption": 9}
_UNUSED_PARTS = (
    RELATIONSHIP_TYPE.THUMBNAIL,
    "http://schemas.microsoft.com/office/2007/relationships/stylesWithEffects",
)
# Without it, Word opens the document in a mode that is older than grouped shapes.
_COMPATIBILITY = (
    f'<w:compatSetting {nsdecls("w")} w:name="compatibilityMode" w:val="15" '
    'w:uri="http://schemas.microsoft.com/office/word"/>'
)


class WordWriter:
    def __init__(self, title: str) -> None:
        self._document = document = docx.Document()
        self._tables = self._figures = 0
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
