"""A scanner for the provers' own languages, and operations on its tokens."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from n32verify.errors import InputError
from n32verify.protocol.location import Location

_NO_SPACE_AFTER = frozenset("([#~$@")
_NO_SPACE_BEFORE = frozenset(")],;.:@")
_WORDS_BEFORE_A_GROUP = frozenset(("not", "among", "in"))

Definitions = Mapping[str, Sequence[str]]
"""The tokens of each, by the name that it defines."""


class Scanner:
    """Tokens, one at a time. Comments nest in both languages."""

    def __init__(self, path: Path, text: str, token: re.Pattern[str], comment: tuple[str, str]) -> None:
        """`token` has a group `skip`, for what is not a token."""
        self.path, self.text = path, text
        self.start = self.position = 0
        self._token = token
        self._opening = comment[0]
        self._marks = re.compile("|".join(map(re.escape, comment)))

    def __iter__(self) -> Iterator[str]:
        return iter(self.next, "")

    def next(self) -> str:
        """Empty at the end."""
        while self.position < len(self.text):
            self.start = self.position
            if self.text.startswith(self._opening, self.position):
                self._skip_comment()
            elif token := self._token.match(self.text, self.position):
                self.position = token.end()
                if not token["skip"]:
                    return token[0]
            else:
                self.position += 1
                return self.text[self.start]
        return ""

    def peek(self) -> str:
        saved = self.start, self.position
        token = self.next()
        self.start, self.position = saved
        return token

    def skip_past(self, pattern: str, wanted: str) -> str:
        """Without regard to comments. The text up to there, the match included."""
        found = re.compile(pattern, re.DOTALL).search(self.text, self.position)
        if not found:
            raise InputError(f"this is never closed by {wanted}", self.location())
        skipped, self.position = self.text[self.position : found.end()], found.end()
        return skipped

    def location(self) -> Location:
        """Of the last token."""
        before = self.text[: self.start].split("\n")
        line = before[-1] + self.text[self.start :].partition("\n")[0]
        return Location(str(self.path), len(before), len(before[-1]) + 1, line)

    def _skip_comment(self) -> None:
        depth = 0
        for mark in self._marks.finditer(self.text, self.position):
            depth += 1 if mark[0] == self._opening else -1
            if depth == 0:
                self.position = mark.end()
                return
        raise InputError("this comment is never closed", self.location())


def is_word(token: str) -> bool:
    return token[:1].isalnum()


def spaced(tokens: Iterable[str]) -> str:
    """The same text for any layout of the same tokens."""
    pieces: list[str] = []
    last = ""
    for token in tokens:
        is_call = token in ("(", "[") and is_word(last) and last not in _WORDS_BEFORE_A_GROUP
        is_tight = is_call or last in _NO_SPACE_AFTER or token in _NO_SPACE_BEFORE
        pieces.append(token if is_tight or not last else f" {token}")
        last = token
    return "".join(pieces)


def split(tokens: Sequence[str], separator: str) -> list[list[str]]:
    """At the separators that stand outside all brackets. Empty parts are left out."""
    parts: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == separator and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def closing(tokens: Sequence[str], start: int) -> int:
    """The index of the bracket that closes the one at `start`, or else the length."""
    depth = 0
    for index in range(start, len(tokens)):
        depth += (tokens[index] in ("(", "[", "{")) - (tokens[index] in (")", "]", "}"))
        if depth == 0:
            return index
    return len(tokens)


def tokens_hash(tokens: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(tokens).encode("utf-8")).hexdigest()


def where_clauses(definitions: Definitions, tokens: Iterable[str]) -> list[str]:
    """The definitions of the names among the tokens, and of the names in those in turn."""
    used: dict[str, None] = {}
    pending = [tokens]
    while pending:
        for name in pending.pop():
            if name in definitions and name not in used:
                used[name] = None
                pending.append(definitions[name])
    return [f"where {spaced(definitions[name])}" for name in used]
