"""Turns a description's names and strings into words that are harmless in Tamarin, and stay distinct."""

import re
import textwrap
import unicodedata
from collections.abc import Hashable, Iterable

WIDTH = 100
CONSTANT_PREFIX = "const_"

_LONGEST_WORD = 40
_KEYWORDS = ("in", "let", "rule", "diff")
_BUILT_IN = ("pair", "fst", "snd", "exp", "inv", "mult", "pmult", "em", "mun", "xor", "zero", "tone", "tplus")
# Tamarin's parser reads a constant function wherever a word merely starts with its name.
_CAPTURED = re.compile(rf"one|DH_neutral|{CONSTANT_PREFIX}|[^A-Za-z]|$")


class Namespace:
    """Gives each key a word of its own. Tamarin warns of words that differ only in case."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = {word.lower() for word in reserved}
        self.words: dict[Hashable, str] = {}

    def word(self, key: Hashable, wish: str) -> str:
        if key not in self.words:
            word, serial = wish, 1
            while word.lower() in self._taken:
                serial += 1
                word = f"{wish}_{serial}"
            self._taken.add(word.lower())
            self.words[key] = word
        return self.words[key]


def term_namespace(reserved: Iterable[str] = ()) -> Namespace:
    return Namespace((*_KEYWORDS, *_BUILT_IN, *reserved))


def plain(text: str) -> str:
    """A part of a word."""
    return re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")[:_LONGEST_WORD] or "x"


def identifier(text: str) -> str:
    word = plain(text)
    return f"x_{word}" if _CAPTURED.match(word) else word


def public_name(text: str) -> str:
    """What stands between quotes. Tamarin has no escapes, and skips blanks and comments at the start."""
    return re.sub(r"[^A-Za-z0-9_]+", " ", text)[:_LONGEST_WORD].strip() or "empty"


def comment(text: str, bullet: str = "") -> list[str]:
    """Lines to follow `// `. Nothing but a line end closes such a comment; ASCII suits every locale."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    safe = "".join(c if " " <= c <= "~" else " " if c.isspace() else "?" for c in letters)
    hanging = " " * len(bullet)
    return textwrap.wrap(
        safe, WIDTH - 3, initial_indent=bullet, subsequent_indent=hanging, break_on_hyphens=False
    )
