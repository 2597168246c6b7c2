"""Lines and comments. Where code breaks never depends on a comment, so hashes do not either."""

import re
import textwrap
from collections.abc import Iterator

WIDTH = 110
_COMMENT_COLUMN = 68
_CONTINUATION = "    "


def code(text: str, indent: str = "") -> str:
    """`text`, broken at the spaces that stand in the fewest brackets."""
    lines: list[str] = []
    prefix, start = indent, 0
    spaces = list(_spaces(text))
    while len(text) - start > (room := WIDTH - len(prefix)):
        later = [space for space in spaces if space[0] > start]
        if not later:
            break
        fitting = [space for space in later if room // 4 <= space[0] - start <= room] or later[:1]
        end, _ = min(reversed(fitting), key=lambda space: space[1])
        lines.append(prefix + text[start:end])
        prefix, start = indent + _CONTINUATION, end + 1
    return "\n".join([*lines, prefix + text[start:]])


def _spaces(text: str) -> Iterator[tuple[int, int]]:
    """The position and depth of each space at which a line may break."""
    depth = 0
    for position, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if character != " " or text[position - 1] == ":" or text[position:] == " in":
            continue
        if text.endswith((",", ";", "=", "==>", "&&"), 0, position):
            yield position, depth - text.endswith((";", "==>"), 0, position)


def prose(text: str, indent: str, first: str = "") -> str:
    """Anyone's text as the inside of a comment, which it can neither close nor nest."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    harmless = " ".join(printable.replace("(*", "( *").replace("*)", "* )").split())
    lines = textwrap.wrap(harmless, WIDTH - len(indent) - len(" *)"), break_on_hyphens=False)
    return (first or indent) + f"\n{indent}".join(lines)


def comment(text: str, indent: str = "") -> str:
    return prose(text, indent + "   ", first=indent + "(* ") + " *)"


def commented(text: str, remark: str, indent: str = "") -> str:
    """Code with a remark beside it where that fits, and otherwise above it."""
    lines = code(text, indent)
    if not remark.strip():
        return lines
    beside = f"{lines:<{_COMMENT_COLUMN - 2}}  {comment(remark)}"
    return beside if len(beside) <= WIDTH and "\n" not in beside else f"{comment(remark, indent)}\n{lines}"


def without_comments(model: str) -> str:
    kept, depth = [], 0
    for piece in re.split(r"(\(\*|\*\))", model):
        if piece == "(*":
            depth += 1
        elif piece == "*)" and depth:
            depth -= 1
        elif not depth:
            kept.append(piece)
    return "".join(line.rstrip() + "\n" for line in "".join(kept).split("\n") if line.strip())
