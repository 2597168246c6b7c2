"""What can be told of a text that may not parse: its words, and which line belongs to which block."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache

from n32verify.language.parser import terminal_pattern

_EDITED_ROLE = re.compile(r"in\b|(role|setup)\b.*\blike\b")
_GOES_ON = re.compile(r".*[,=(\[]$|\s*(check|send|receive)\b.*:$")


class Block(Enum):
    """What a line must be, by where it stands."""

    DECLARATIONS = auto()
    STEPS = auto()
    EDITS = auto()


@cache
def _lexeme() -> re.Pattern[str]:
    parts = (f"(?P<{name}>{terminal_pattern(name)})" for name in ("COMMENT", "STRING", "NAME", "NUMBER"))
    return re.compile("|".join((*parts, '(?P<OPEN_STRING>["“„].*)', r"(?P<OPERATOR>[=!]=|[=^@])")))


def lexemes(line: str) -> Iterator[re.Match[str]]:
    """`lastgroup` says what each is."""
    return _lexeme().finditer(line)


def code(line: str) -> str:
    """Without its comment, and with its strings emptied."""
    kept = {"COMMENT": "", "STRING": '""', "OPEN_STRING": '""'}
    return _lexeme().sub(lambda found: kept.get(found.lastgroup or "", found[0]), line).rstrip()


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def depth(line: str) -> int:
    return len(margin(line).expandtabs())


def code_above(lines: Sequence[str], index: int) -> Iterator[int]:
    """The nearest first."""
    return (at for at in reversed(range(index)) if code(lines[at]))


def logical_start(lines: Sequence[str], index: int) -> int:
    for above in code_above(lines, index):
        if not _GOES_ON.match(code(lines[above])) or depth(lines[above]) > depth(lines[index]):
            break
        index = above
    return index


def past_block(lines: Sequence[str], index: int) -> int:
    """The index after the last line that is indented under this one."""
    past = index + 1
    for at in (at for at in range(index + 1, len(lines)) if code(lines[at])):
        if depth(lines[at]) <= depth(lines[index]):
            break
        past = at + 1
    return past


def block_of(lines: Sequence[str], index: int) -> Block:
    if not (own := depth(lines[index])):
        return Block.DECLARATIONS
    opener = next((lines[at] for at in code_above(lines, index) if depth(lines[at]) < own), "")
    return Block.EDITS if _EDITED_ROLE.match(code(opener)) else Block.STEPS


def stand_in(lines: Sequence[str], index: int) -> str:
    """A line that parses in this one's place and declares nothing. It opens a block if this one has one."""
    line, block = lines[index], block_of(lines, index)
    has_block = past_block(lines, index) > index + 1
    if block is Block.DECLARATIONS:
        if has_block and _EDITED_ROLE.match(code(line)):
            return "in _:"
        return "setup _:" if has_block and re.match(r"(role|setup)\b", line) else ""
    if block is Block.EDITS:
        return margin(line) + ("replace _:" if has_block else "drop _")
    return margin(line) + ("if _:" if has_block and re.match(r"\s*(if|else)\b", line) else "_ = _")


def put(lines: list[str], index: int, text: str) -> None:
    """What is indented under the line goes too, unless the text opens a block."""
    past = index + 1 if text.endswith(":") else past_block(lines, index)
    lines[index:past] = [text, *[""] * (past - index - 1)]
