"""A TOML file whose mistakes are reported by line and column."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from n32verify.errors import InputError, suggestion
from n32verify.language import limits
from n32verify.language.text import Source, describe_character, read_text
from n32verify.protocol.location import Location

Key = str | int
_Value = TypeVar("_Value")

_PART = r"""[\w-]+|"[^"\n]*"|'[^'\n]*'"""
_DOTTED = rf"(?:{_PART})(?:\s*\.\s*(?:{_PART}))*"
_HEADER = re.compile(rf"\s*(\[\[?)\s*({_DOTTED})\s*\]\]?\s*(?:#.*)?$")
_ASSIGNMENT = re.compile(rf"\s*({_DOTTED})\s*=")
_TYPE_NAMES = {str: "a string", int: "a whole number", list: "a list", dict: "a table", bool: "true or false"}


@dataclass(frozen=True)
class TomlFile:
    source: Source
    data: dict[str, Any]

    @classmethod
    def read(cls, path: Path, most_bytes: int = limits.FILE_BYTES) -> "TomlFile":
        source = Source(path, read_text(path, most_bytes))
        try:
            file = cls(source, tomllib.loads(source.text))
        except ValueError as error:
            raise _syntax_error(source, str(error)) from None
        except RecursionError:
            raise InputError("this file is nested too deeply", source.at()) from None
        if "format" not in file.data:
            raise file.error("this file states no format", hint=f"add `format = {limits.FORMAT}` at the top")
        if (version := file.get(int, "format")) != limits.FORMAT:
            raise file.error(
                f"this file has format {version}, and this release reads format {limits.FORMAT}",
                "format",
                hint="upgrade n32verify",
            )
        return file

    def get(self, kind: type[_Value], *keys: Key, default: _Value | None = None) -> _Value:
        """The value at a path of keys. Without a default, it must be there."""
        value = self._find(keys)
        if value is None:
            if default is not None:
                return default
            raise self.error(f"`{keys[-1]}` is missing", *keys, hint=f"add it, as {_TYPE_NAMES.get(kind)}")
        if type(value) is not kind:
            name = next((key for key in reversed(keys) if isinstance(key, str)), "")
            what = f"each item of `{name}`" if isinstance(keys[-1], int) else f"`{name}`"
            raise self.error(f"{what} must be {_TYPE_NAMES.get(kind, kind.__name__)}", *keys)
        return value

    def strings(self, *keys: Key) -> tuple[str, ...]:
        """A list of strings, which may be left out."""
        return tuple(self.get(str, *keys, index) for index in range(len(self.get(list, *keys, default=[]))))

    def allow_only(self, names: Iterable[str], *keys: Key) -> None:
        allowed = list(names)
        for name in self.get(dict, *keys, default={}):
            if name not in allowed:
                raise self.error(f"unknown key `{name}`", *keys, name, hint=suggestion(name, allowed))

    def error(self, message: str, *keys: Key, hint: str = "") -> InputError:
        return InputError(message, self.locate(*keys), hint)

    def locate(self, *keys: Key) -> Location:
        """Where the key stands, or else the nearest table that should hold it."""
        lines = self.source.text.split("\n")
        matched, number, column = 0, 0, 0
        for index, start, path in _key_paths(lines):
            shared = next((n for n, (a, b) in enumerate(zip(path, keys, strict=False)) if a != b), None)
            if shared is None and min(len(path), len(keys)) > matched:
                matched, number, column = min(len(path), len(keys)), index, start
        if matched < len(keys) and isinstance(item := self._find(keys), str):
            earlier = self._find(keys[:-1])[: keys[-1]].count(item) if isinstance(keys[-1], int) else 0
            spellings = (f"'{item}'", '"' + item.replace('"', '\\"') + '"')
            places = [(n, line.find(s)) for n, line in enumerate(lines) for s in spellings if s in line]
            number, column = next(iter([p for p in places if p[0] >= number][earlier:]), (number, column))
        return self.source.at(number + 1, column + 1)

    def _find(self, keys: tuple[Key, ...]) -> Any:
        value: Any = self.data
        for depth, key in enumerate(keys):
            if isinstance(key, int):
                value = value[key] if isinstance(value, list) and key < len(value) else None
            elif isinstance(value, dict):
                value = value.get(key)
            elif value is not None:
                self.get(dict, *keys[:depth])
        return value


def _key_paths(lines: list[str]) -> Iterable[tuple[int, int, tuple[Key, ...]]]:
    """The line, column and full path of each table header and key."""
    table: tuple[Key, ...] = ()
    latest_item: dict[tuple[Key, ...], int] = {}
    for index, line in enumerate(lines):
        if header := _HEADER.match(line):
            parts, table = _parts(header[2]), ()
            for position, part in enumerate(parts, 1):
                table += (part,)
                if header[1] == "[[" and position == len(parts):
                    latest_item[table] = latest_item.get(table, -1) + 1
                if table in latest_item:
                    table += (latest_item[table],)
            yield index, header.start(2), table
        elif assignment := _ASSIGNMENT.match(line):
            yield index, assignment.start(1), (*table, *_parts(assignment[1]))


def _parts(dotted: str) -> list[str]:
    return [part.strip("\"'") for part in re.findall(_PART, dotted)]


def _syntax_error(source: Source, report: str) -> InputError:
    place = re.search(r" \(at (?:line (\d+), column (\d+)|end of document)\)$", report)
    where = source.at(int(place[1]), int(place[2])) if place and place[1] else source.at(len(source.text))
    message = "this is not valid TOML: " + (report[: place.start()] if place else report)
    if where.text.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return InputError(message, where, "resolve the merge conflict")
    if stray := next((c for c in where.text[where.column - 1 :] if not c.isascii()), None):
        return InputError(message, where, f"replace {describe_character(stray)} by its plain form")
    return InputError(message, where, 'a line reads `[table]` or `key = "value"`')
