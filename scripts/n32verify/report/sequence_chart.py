"""Lays a story out as a message sequence chart (after ITU-T Z.120), to be drawn as SVG or as Word shapes.

Scenes go one below the other. Positions are in pixels from the top left. The layout for a phone has text of
the same size: its lanes are closer, and labels may lie across them.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, chain, pairwise, repeat, zip_longest
from unicodedata import east_asian_width

from n32verify.protocol.frozen import frozen
from n32verify.protocol.terms import ATTACKER
from n32verify.report.story.scenes import Delivery, Lane, Note, Provisioning, Scene, Story, Tone, Transfer

INK = "#1b2330"
SOFT = "#515c6b"
FAINT = "#9aa4b1"
WASH = "#f1f3f6"
WHITE = "#ffffff"
CAUTION = "#7a4a00"
CAUTION_WASH = "#fff4dc"
ALARM = "#9d1c20"
ALARM_WASH = "#fdecea"
_BOX = 176
"""The widest box on a lane."""
_NARROW_GAP = 150
_WIDE_GAP = 290
"""Between lanes that have the labels of messages between them."""
_NARROWEST_CHART = 620
_PHONE = 358
_HALF_A_PAGE = 548
_WIDE_BOX = 320
"""For what the attacker observes of one side."""
_CLOSEST_LANES = 66
_LINE = 16
_SPACING = 12
_STUB = 44
_DIVIDER = 34
_HANG = 14

_NOTE_COLOURS = {
    Tone.PLAIN: (WHITE, FAINT, SOFT),
    Tone.CLAIM: (WASH, INK, INK),
    Tone.LEAK: (ALARM_WASH, ALARM, ALARM),
    Tone.BREACH: (ALARM, ALARM, WHITE),
}
_MILD_BREACH_COLOURS = (CAUTION_WASH, CAUTION, CAUTION)
_WIDTHS_IN_EM = {
    **dict.fromkeys("ijl'|", 0.25),
    **dict.fromkeys(" ftI.,:;!/[]", 0.29),
    **dict.fromkeys('r()-"₀₁₂₃₄₅₆₇₈₉', 0.38),
    **dict.fromkeys("ckszvxyJ^", 0.51),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZw&", 0.74),
    **dict.fromkeys("mM%", 0.88),
    **dict.fromkeys("W@", 1.02),
}
_BOLD = 1.1
_BREAKS = (re.compile(r"(?<= )(?! )"), re.compile(r"(?<=[(\[_-])"), re.compile(r"(?<=.)", re.DOTALL))


@frozen
class Line:
    x1: int
    y1: int
    x2: int
    y2: int
    colour: str = INK
    width: float = 1.5
    dashed: bool = False
    arrow: bool = False
    """Only on a horizontal line."""


@frozen
class Box:
    x: int
    y: int
    width: int
    height: int
    fill: str = WHITE
    stroke: str | None = INK
    radius: int = 4
    dashed: bool = False


@frozen
class Label:
    """One line of text. `y` is its middle; `x` is its middle or its left end."""

    x: int
    y: int
    text: str
    size: int = 13
    colour: str = INK
    bold: bool = False
    centred: bool = True


Shape = Line | Box | Label


@dataclass
class Layer:
    """The shapes of one scene, or with no number, those behind all scenes."""

    number: int | None = None
    shapes: list[Shape] = field(default_factory=list)
    top: int = 0
    height: int = 0


@frozen
class Chart:
    width: int
    height: int
    layers: tuple[Layer, ...]
    description: str
    """For those who cannot see it."""


def lay_out(story: Story, is_grave: bool = True, *, for_phone: bool = False) -> Chart:
    return _Layout(story, is_grave, _PHONE * for_phone).chart()


def lay_out_abreast(stories: Sequence[Story]) -> list[Chart]:
    """Each is laid out as for a wide phone, and scenes of one number start at one height."""
    drafts = (_Layout(each, True, _HALF_A_PAGE).chart().layers[1:] for each in stories)
    tops = [[layer.top for layer in layers] for layers in drafts]
    steps = ([below - above for above, below in pairwise([0, *own])] for own in tops)
    common = list(accumulate(map(max, zip_longest(*steps, fillvalue=0))))
    return [_Layout(each, True, _HALF_A_PAGE).chart(common) for each in stories]


class _Layout:
    def __init__(self, story: Story, is_grave: bool, room: int) -> None:
        """With a width as `room`, the lanes close up to fit it."""
        for_phone = bool(room)
        self._colours = _NOTE_COLOURS if is_grave else {**_NOTE_COLOURS, Tone.BREACH: _MILD_BREACH_COLOURS}
        self._story, self._for_phone = story, for_phone
        self._gutter = 28 if for_phone else 40
        if for_phone:
            gap = max(_CLOSEST_LANES, (room - self._gutter) // max(1, len(story.lanes)))
            self._places = {lane.id: self._gutter + gap // 2 + n * gap for n, lane in enumerate(story.lanes)}
            self._width = max(room, self._gutter + gap * len(story.lanes))
            self._head_width = min(gap - 4, _NARROW_GAP - 10)
        else:
            places = _places(story.lanes, self._gutter)
            right = max(places.values(), default=0) + _BOX // 2 + 8
            self._width = max(right, _NARROWEST_CHART)
            self._places = {lane: x + (self._width - right) // 2 for lane, x in places.items()}
            self._head_width = _NARROW_GAP - 10
        self._y = 0
        self._shapes: list[Shape] = []
        self._bands: list[Shape] = []
        """They lie behind the lanes."""

    def chart(self, tops: Sequence[int] = ()) -> Chart:
        """No scene starts above its place in `tops`."""
        heading, above = self._heading()
        titles = [self._title(lane) for lane in self._story.lanes]
        head = max((sum(size + 3 for _, size, _ in lines) for lines in titles), default=0) + 14
        self._y = above + head + 4 + _SPACING
        layers = [
            self._scene(scene, top)
            for scene, top in zip(self._story.scenes, chain(tops, repeat(0)), strict=False)
        ]
        lanes = (
            self._lane(lane, lines, above, head)
            for lane, lines in zip(self._story.lanes, titles, strict=True)
        )
        background = Layer(None, [*heading, *self._bands, *(shape for shapes in lanes for shape in shapes)])
        told = " ".join(f"{scene.number}. {scene.sentence}" for scene in self._story.scenes)
        if self._story.side:
            told = f"{self._story.heading}, {self._story.caption}. {told}"
        return Chart(self._width, self._y + 4, (background, *layers), told.replace("`", ""))

    def _heading(self) -> tuple[list[Shape], int]:
        """Of a side, with its height."""
        if not self._story.side:
            return [], 0
        lines, x = wrap(self._story.caption, 12, self._width - 20, most_lines=2), self._width // 2
        height = 28 + len(lines) * _LINE
        return [
            Box(1, 1, self._width - 2, height, WASH, None),
            Label(x, 15, self._story.heading, 15, bold=True),
            *(Label(x, 33 + row * _LINE, line, 12, SOFT) for row, line in enumerate(lines)),
        ], height + 6

    def _title(self, lane: Lane) -> list[tuple[str, int, bool]]:
        """Each line with its size, and whether it is bold."""
        parts = ((lane.party, 12 if self._for_phone else 14, True), (lane.caption, 11, False))
        return [
            (line, size, bold)
            for text, size, bold in parts
            for line in wrap(text, size, self._head_width - 4, bold, most_lines=None)
        ]

    def _lane(self, lane: Lane, title: list[tuple[str, int, bool]], top: int, head: int) -> list[Shape]:
        x, is_attacker, width = self._places[lane.id], lane.id == ATTACKER, self._head_width
        colour = ALARM if is_attacker else INK
        shapes: list[Shape] = [
            Line(x, top + head, x, self._y, colour if is_attacker else FAINT, 1, dashed=is_attacker),
            Box(
                x - width // 2,
                top + 4,
                width,
                head - 4,
                WHITE if is_attacker else WASH,
                colour,
                dashed=is_attacker,
            ),
        ]
        y = top + 2 + (head - sum(size + 3 for _, size, _ in title)) // 2
        for line, size, bold in title:
            shapes.append(Label(x, y + size // 2 + 1, line, size, colour if bold else SOFT, bold))
            y += size + 3
        return shapes

    def _scene(self, scene: Scene, highest: int) -> Layer:
        self._shapes = []
        dividers = scene.ends_the_runs + scene.is_parting
        self._y = max(self._y, highest + _SPACING // 2 - dividers * _DIVIDER)
        if scene.is_parting:
            self._divider("Here the runs part", ALARM, 2)
        if scene.ends_the_runs:
            self._divider("Later, when the runs are over")
        top = self._y - _SPACING // 2
        if scene.is_tested:
            self._y += _LINE
        match scene.picture:
            case Transfer() as transfer:
                middle = self._transfer(transfer)
            case Note() as note:
                middle = self._note(note)
            case Provisioning(lines):
                middle = self._provisioning(lines)
        x = 13 if self._for_phone else 17
        self._shapes += [
            Box(x - 11, middle - 11, 22, 22, WHITE, SOFT, 11),
            Label(x, middle, str(scene.number), 11, INK, bold=True),
        ]
        self._y += _SPACING
        if scene.is_tested:
            tag = "the test uses this"
            width = text_width(tag, 11, bold=True) + 12
            self._bands.append(
                Box(1, top + 1, self._width - 2, self._y - top - _SPACING // 2 - 1, CAUTION_WASH, CAUTION)
            )
            self._shapes += [
                Box(1, top + 1, width, _LINE, CAUTION_WASH, CAUTION),
                Label(1 + width // 2, top + 9, tag, 11, CAUTION, bold=True),
            ]
        return Layer(scene.number, self._shapes, top, self._y - _SPACING // 2 - top)

    def _within(self, x: int, width: int) -> int:
        """The middle that is nearest to `x`, of something so wide that stays in the chart."""
        return max(self._gutter + width // 2, min(x, self._width - 2 - (width + 1) // 2))

    def _divider(self, text: str, colour: str = SOFT, pen: int = 1) -> None:
        y, width = self._y + 12, text_width(text, 12, bold=True) + 20
        x = self._within(self._places[ATTACKER], width)
        self._shapes += [
            Line(self._gutter, y, self._width - 6, y, colour, pen, dashed=True),
            Box(x - width // 2, y - 10, width, 20, WHITE, None),
            Label(x, y, text, 12, colour, bold=True),
        ]
        self._y += _DIVIDER

    def _provisioning(self, deeds: tuple[str, ...]) -> int:
        left, width = self._gutter, self._width - self._gutter - 2
        indent = 10 if self._for_phone else text_width("Provisioning", 12, bold=True) + 20
        wrapped = (wrap(deed, 12, width - indent - _HANG - 6) for deed in deeds)
        lines = [(_HANG if row else 0, line) for deed in wrapped for row, line in enumerate(deed)]
        top, height = self._y, (len(lines) + self._for_phone) * _LINE + 10
        self._shapes += [
            Box(left, top, width, height, WASH, None),
            Label(left + 10, top + 13, "Provisioning", 12, SOFT, bold=True, centred=False),
        ]
        for row, (hang, line) in enumerate(lines, self._for_phone):
            x, y = left + indent + hang, top + 13 + row * _LINE
            self._shapes.append(Label(x, y, line, 12, SOFT, centred=False))
        self._y += height
        return top + 13

    def _note(self, note: Note) -> int:
        fill, stroke, colour = self._colours[note.tone]
        room = (_WIDE_BOX if self._story.side and note.tone is Tone.BREACH else _BOX) - 14
        lines = [(line, True) for line in wrap(note.heading, 12, room, bold=True)]
        lines += [(line, False) for line in wrap(note.text, 12, room)]
        width = max(text_width(line, 12, bold) for line, bold in lines) + 14
        # A setup has no lane, but its claim can be the one that breaks.
        lane = self._places.get(note.lane, self._width // 2)
        x, top, height = self._within(lane, width), self._y, len(lines) * _LINE + 8
        self._shapes.append(Box(x - width // 2, top, width, height, fill, stroke))
        if self._for_phone and note.lane in self._places:
            # The box may lie across other lanes too.
            self._shapes.append(Box(lane - 4, top - 4, 8, 8, stroke, stroke))
        for row, (line, bold) in enumerate(lines):
            self._shapes.append(Label(x, top + 12 + row * _LINE, line, 12, colour, bold))
        self._y += height
        return top + height // 2

    def _transfer(self, transfer: Transfer) -> int:
        start = self._places[transfer.sender or ATTACKER]
        end = self._places[transfer.receiver or ATTACKER]
        if transfer.delivery is None:
            beyond = (x for x in self._places.values() if (x - start) * (end - start) > 0)
            neighbour = end if self._for_phone else min(beyond, key=lambda x: abs(x - start))
            y = self._caption(transfer, start, neighbour, INK)
            self._shapes.append(Line(start, y, end, y, arrow=True))
            self._y = y + 4
            return y
        middle, tag = self._places[ATTACKER], transfer.delivery.value
        side = 1 if (start if transfer.sender else end) > middle else -1
        tampered = transfer.delivery in (Delivery.REPLAYED, Delivery.BUILT)
        colour, width = ALARM if tampered else INK, text_width(tag, 12, tampered) + 14 if tag else 0
        edge = side * width // 2
        if self._for_phone:
            y = self._caption(transfer, start, end, colour) + 6 * bool(tag)
        else:
            y = self._caption(transfer, middle + edge, middle + side * _WIDE_GAP, colour)
        self._y = y + 10
        if transfer.sender:
            self._shapes.append(Line(start, y, middle + edge, y, arrow=bool(tag) or not transfer.receiver))
        origin = middle + (-edge if transfer.sender else edge)
        if transfer.receiver:
            self._shapes.append(Line(origin, y, end, y, colour, 2 if tampered else 1.5, tampered, arrow=True))
        elif transfer.delivery is not Delivery.WITHHELD:
            # It may travel on, to a session that the attack does not need.
            onward = self._within(origin - side * _STUB, 0)
            if (origin - onward) * side >= _STUB // 3:
                self._shapes.append(Line(origin, y, onward, y, FAINT, dashed=True, arrow=True))
        if tag:
            ink = ALARM if tampered or transfer.delivery is Delivery.WITHHELD else SOFT
            x = self._within(middle, width)
            self._shapes += [
                Box(x - width // 2, y - 10, width, 20, ALARM_WASH if tampered else WHITE, ink, 10),
                Label(x, y, tag, 12, ink, bold=tampered),
            ]
        return y

    def _caption(self, transfer: Transfer, one: int, other: int, colour: str) -> int:
        """Writes a message's name and content between two places. The arrow goes at the height returned."""
        room = _PHONE - self._gutter - 12 if self._for_phone else abs(one - other) - 16
        lines = [(line, 13, True) for line in wrap(transfer.label, 13, room, bold=True)]
        if transfer.content != transfer.label:
            lines += [(line, 12, False) for line in wrap(transfer.content, 12, room, most_lines=3)]
        width = max((text_width(*line) for line in lines), default=0) + 6
        x = self._within((one + other) // 2, width)
        if self._for_phone:
            self._shapes.append(Box(x - width // 2, self._y - 1, width, len(lines) * _LINE, WHITE, None))
        for row, (line, size, bold) in enumerate(lines):
            self._shapes.append(Label(x, self._y + 7 + row * _LINE, line, size, colour, bold))
        return self._y + len(lines) * _LINE + 4


def _places(lanes: tuple[Lane, ...], gutter: int) -> dict[str, int]:
    has_attacker = any(lane.id == ATTACKER for lane in lanes)
    x = gutter + _BOX // 2
    places = {lane.id: x for lane in lanes[:1]}
    for left, right in pairwise(lanes):
        x += _NARROW_GAP if has_attacker and ATTACKER not in (left.id, right.id) else _WIDE_GAP
        places[right.id] = x
    return places


@lru_cache(maxsize=4096)
def text_width(text: str, size: int, bold: bool = False) -> int:
    """With no font at hand: an estimate for Arial that errs on the wide side."""
    ems = sum(_WIDTHS_IN_EM.get(c) or (1.0 if east_asian_width(c) in "WF" else 0.58) for c in text)
    return round(ems * size * (_BOLD if bold else 1))


def wrap(text: str, size: int, width: int, bold: bool = False, most_lines: int | None = 8) -> list[str]:
    """Breaks after spaces, else after `(`, `[`, `_` or `-`, else anywhere. What is cut ends in `…`."""
    lines = [""]
    for part in _parts(text.replace("`", ""), lambda piece: text_width(piece.rstrip(), size, bold) <= width):
        if lines[-1] and text_width((lines[-1] + part).rstrip(), size, bold) > width:
            if len(lines) == most_lines:
                return [*(line.strip() for line in lines[:-1]), lines[-1].strip()[:-2] + "…"]
            lines.append("")
        lines[-1] += part
    return [line.strip() for line in lines if line.strip()]


def _parts(text: str, fits: Callable[[str], bool], level: int = 0) -> Iterator[str]:
    for piece in _BREAKS[level].split(text):
        if fits(piece) or level + 1 == len(_BREAKS):
            yield piece
        else:
            yield from _parts(piece, fits, level + 1)
