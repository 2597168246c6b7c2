"""TOML values, written so that they read well in a diff."""

import re
from collections.abc import Iterable, Sequence

_WIDEST_LIST = 100


def toml_list(items: Sequence[str]) -> str:
    flat = f"[{', '.join(map(toml_string, items))}]"
    return flat if len(flat) <= _WIDEST_LIST else toml_tall_list(items)


def toml_tall_list(items: Iterable[str]) -> str:
    return "[\n" + "".join(f"  {toml_string(item)},\n" for item in items) + "]"


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_string(name)


def toml_string(text: str) -> str:
    if '"' in text and "'" not in text and text.isascii() and text.isprintable():
        return f"'{text}'"
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    # Odd spaces and curly quotes are escaped too, because reading a file straightens them.
    if character.isalpha() or (character.isascii() and character.isprintable()):
        return character
    return f"\\U{ord(character):08x}"
