"""Reads text files as people save them."""

import codecs
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from n32verify.errors import InputError
from n32verify.language import limits
from n32verify.protocol.location import Location

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UNUSUAL_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


@dataclass(frozen=True)
class Source:
    path: Path
    text: str

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    def at(self, line: int = 1, column: int = 1) -> Location:
        line = min(max(line, 1), len(self._lines))
        return Location(str(self.path), line, max(column, 1), self._lines[line - 1])


def read_text(path: Path, most_bytes: int = limits.FILE_BYTES) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > most_bytes:
        raise InputError(f"{path} is larger than the limit of {most_bytes:,} bytes")
    return tidy(_decode(content, path))


def tidy(text: str) -> str:
    """With one kind of line end, one kind of space, and a final line end."""
    text = _UNUSUAL_SPACES.sub(" ", re.sub(r"\r*\n|\r", "\n", text)).lstrip("\ufeff").rstrip("\x1a")
    return text if text.endswith("\n") else text + "\n"


def _decode(content: bytes, path: Path) -> str:
    marked = next((encoding for mark, encoding in _BYTE_ORDER_MARKS if content.startswith(mark)), None)
    if marked is None and b"\0" in content:
        raise InputError(
            f"{path} holds NUL bytes: it is binary, or UTF-16 with no byte order mark",
            hint="save it as UTF-8",
        )
    try:
        return content.decode(marked or "utf-8")
    except UnicodeDecodeError as error:
        if marked is None:
            return content.decode("cp1252", errors="replace")
        raise InputError(
            f"{path} is marked as {error.encoding}, but byte {error.start} is not valid in it",
            hint="save it as UTF-8",
        ) from None


def describe_character(character: str) -> str:
    name = f"U+{ord(character):04X} {unicodedata.name(character, 'CONTROL CHARACTER')}"
    return f"`{character}` ({name})" if character.isprintable() else name
