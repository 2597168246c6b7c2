"""Parses a text with syntax errors, by replacing each broken line and parsing again. No line moves."""

from functools import lru_cache
from typing import NamedTuple

from n32verify.errors import InputError
from n32verify.language.loader import parsed
from n32verify.language.parser import ParseError
from n32verify.language.syntax import Node
from n32verify.language.text import Source
from n32verify.lsp.lines import code, code_above, depth, put, stand_in

_MOST_REPAIRS = 12
# Each repair parses the text again, so a huge one gets fewer.
_MOST_CHARACTERS = 300_000


class Recovered(NamedTuple):
    file: Node
    """What is left. It is empty if the repairs did not suffice."""
    errors: tuple[InputError, ...]
    """The first of each declaration, since the next ones may only follow from it."""


def empty_file(source: Source) -> Node:
    return Node("start", "", (), source, 1, 1, (0, 0))


@lru_cache(maxsize=16)
def recovered(source: Source) -> Recovered:
    written = source.text.split("\n")
    lines, errors = list(written), dict[int, InputError]()
    for _ in range(1 + min(_MOST_REPAIRS, _MOST_CHARACTERS // len(source.text))):
        repaired = Source(source.path, "\n".join(lines))
        try:
            return Recovered(parsed(repaired).within(repaired), tuple(errors.values()))
        except ParseError as error:
            index = _culprit(lines, error)
            if lines[index] == written[index]:
                top = next((at for at in code_above(written, index + 1) if not depth(written[at])), 0)
                errors.setdefault(top, error)
            substitute = stand_in(lines, index)
            put(lines, index, "" if substitute == lines[index] else substitute)
        except InputError as error:
            return Recovered(empty_file(source), (*errors.values(), error))
    return Recovered(empty_file(source), tuple(errors.values()))


def _culprit(lines: list[str], error: ParseError) -> int:
    """The parser notices an unfinished line, or a block that is missing, only on the line after."""
    index = (error.location.line if error.location else 1) - 1
    if error.unfinished and error.unfinished - 1 < index:
        return error.unfinished - 1
    above = next(code_above(lines, index), None)
    if above is None:
        return index
    lacks_block = code(lines[above]).endswith(":") and depth(lines[index]) <= depth(lines[above])
    return above if lacks_block or not code(lines[index]) else index
