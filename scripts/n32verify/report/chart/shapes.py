"""The few shapes that a chart is made of, in pixels from the top left."""

from dataclasses import dataclass, field

INK = "#1b2330"
SOFT = "#515c6b"
FAINT = "#9aa4b1"
WASH = "#f1f3f6"
WHITE = "#ffffff"
CAUTION = "#7a4a00"
CAUTION_WASH = "#fff4dc"
ALARM = "#9d1c20"
ALARM_WASH = "#fdecea"


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    width: int
    height: int
    fill: str = WHITE
    stroke: str | None = INK
    radius: int = 4
    dashed: bool = False


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Chart:
    width: int
    height: int
    layers: tuple[Layer, ...]
    description: str
    """For those who cannot see it."""
