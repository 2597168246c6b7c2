"""Small parts of sentences. Throughout a story, backticks mark what is set as code."""

from collections.abc import Iterable


def listed(items: Iterable[str], last: str = "and") -> str:
    """`a, b and c`, without repeats."""
    words = list(dict.fromkeys(items))
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def coded(names: Iterable[str]) -> str:
    return listed(f"`{name}`" for name in names)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def capitalized(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]
