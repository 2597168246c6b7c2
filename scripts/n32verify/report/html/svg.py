"""A chart as SVG: as a file, and as the figure of a page."""

import re
from collections.abc import Sequence
from functools import cached_property
from html import escape
from itertools import accumulate

from markupsafe import Markup

from n32verify.protocol.frozen import frozen
from n32verify.report.sequence_chart import (
    WHITE,
    Box,
    Chart,
    Label,
    Line,
    Shape,
    lay_out,
    lay_out_abreast,
    wrap,
)
from n32verify.report.story.scenes import Story

_FONTS = "Arial, Helvetica, 'Liberation Sans', sans-serif"
# Labels are laid out for Arial. A wider stand-in, such as DejaVu Sans, shrinks to the width of its digits.
_AS_NARROW_AS_ARIAL = "font-size-adjust: ch-width 0.556"
_ARROWHEAD = 9
_BETWEEN_CHARTS = 24
_TITLE_SIZE, _TITLE_LINE = 15, 20
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def fit_for_xml(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)


def xml_text(text: str) -> str:
    return escape(fit_for_xml(text), quote=False)


@frozen
class Panel:
    """A story, drawn for each place that it is seen in. With an `anchor`, scene 3 links to `#<anchor>-3`."""

    story: Story
    chart: Chart
    for_phone: Chart
    anchor: str


@frozen
class Figure:
    """One story, or the two sides of a distinguisher."""

    panels: tuple[Panel, ...]
    title: str

    @classmethod
    def of(cls, stories: Sequence[Story], title: str, anchor: str = "", *, is_grave: bool = True) -> "Figure":
        charts = lay_out_abreast(stories) if stories[1:] else [lay_out(stories[0], is_grave)]
        panels = (
            Panel(
                story,
                chart,
                lay_out(story, is_grave, for_phone=True),
                f"{anchor}-{story.side}" if anchor and story.side else anchor,
            )
            for story, chart in zip(stories, charts, strict=True)
        )
        return cls(tuple(panels), title.replace("`", ""))

    def inline(self, chart: Chart, anchor: str) -> Markup:
        return Markup(_svg([chart], self.title, anchor, is_headed=False))

    @cached_property
    def file(self) -> str:
        """It shows its title, since no page is around it."""
        return _svg([each.chart for each in self.panels], self.title, "", is_headed=True)


def _svg(charts: Sequence[Chart], title: str, anchor: str, *, is_headed: bool) -> str:
    """The charts stand side by side."""
    *lefts, beyond = accumulate((each.width + _BETWEEN_CHARTS for each in charts), initial=0)
    width = beyond - _BETWEEN_CHARTS
    heading = wrap(title, _TITLE_SIZE, width - 16, bold=True, most_lines=None) if is_headed else []
    above = len(heading) * _TITLE_LINE + 16 * bool(heading)
    height = max(each.height for each in charts) + above
    size = f'width="{width}" height="{height}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 {-above} {width} {height}"'
        f' {size} role="{"group" if anchor else "img"}" font-family="{_FONTS}"'
        f' style="{_AS_NARROW_AS_ARIAL}">',
        f"<title>{xml_text(title)}</title>",
        f"<desc>{xml_text(' '.join(each.description for each in charts))}</desc>",
        f'<rect y="{-above}" {size} fill="{WHITE}"/>',
    ]
    for row, line in enumerate(heading):
        y = 16 + row * _TITLE_LINE - above
        lines.append(_label(Label(width // 2, y, line, _TITLE_SIZE, bold=True)))
    for left, chart in zip(lefts, charts, strict=True):
        shift = f' transform="translate({left})"' * bool(left)
        for layer in chart.layers:
            shapes = "".join(map(_shape, layer.shapes))
            if anchor and layer.number:
                row_box = f'<path class="row" d="M0 {layer.top}h{chart.width}v{layer.height}H0z"/>'
                lines.append(f'<a href="#{anchor}-{layer.number}">{row_box}{shapes}</a>')
            else:
                lines.append(f"<g{shift}>{shapes}</g>")
    return "\n".join([*lines, "</svg>\n"])


def _shape(shape: Shape) -> str:
    if isinstance(shape, Label):
        return _label(shape)
    dashes = ' stroke-dasharray="6 4"' if shape.dashed else ""
    return _box(shape, dashes) if isinstance(shape, Box) else _line(shape, dashes)


def _label(label: Label) -> str:
    place = f'x="{label.x}" y="{label.y + round(label.size * 0.35)}"'
    style = (' font-weight="bold"' if label.bold else "") + (' text-anchor="middle"' if label.centred else "")
    return (
        f'<text {place} font-size="{label.size}" fill="{label.colour}"{style}>{xml_text(label.text)}</text>'
    )


def _box(box: Box, dashes: str) -> str:
    place = f'x="{box.x}" y="{box.y}" width="{box.width}" height="{box.height}" rx="{box.radius}"'
    return f'<rect {place} fill="{box.fill}" stroke="{box.stroke or "none"}"{dashes}/>'


def _line(line: Line, dashes: str) -> str:
    back = (-_ARROWHEAD if line.x2 > line.x1 else _ARROWHEAD) if line.arrow else 0
    pen = f'stroke="{line.colour}" stroke-width="{line.width}"{dashes}'
    head = f'<path d="M{line.x2} {line.y2}l{back} -4.5v9z" fill="{line.colour}"/>' if line.arrow else ""
    return f'<path d="M{line.x1} {line.y1}L{line.x2 + back} {line.y2}" {pen}/>{head}'
