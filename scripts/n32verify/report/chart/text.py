"""The width of text without a font at hand: an estimate for Arial that errs on the wide side."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from unicodedata import east_asian_width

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
_BREAKS = (re.compile(r"(?<= )(?! )"), re.compile(r"(?<=[(\[])"), re.compile(r"(?<=.)", re.DOTALL))


@lru_cache(maxsize=4096)
def text_width(text: str, size: int, bold: bool = False) -> int:
    ems = sum(_WIDTHS_IN_EM.get(c) or (1.0 if east_asian_width(c) in "WF" else 0.58) for c in text)
    return round(ems * size * (_BOLD if bold else 1))


def wrap(text: str, size: int, width: int, bold: bool = False, most_lines: int = 5) -> list[str]:
    """Breaks after spaces, else after brackets, else anywhere. What does not fit ends in `…`."""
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
