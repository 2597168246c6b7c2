"""Small parts of sentences. Throughout a story, backticks mark what is set as code."""

from collections.abc import Iterable

from n32verify.report import wording


def listed(items: Iterable[str]) -> str:
    """`a, b and c`, without repeats."""
    return wording.listed(dict.fromkeys(items))


def coded(names: Iterable[str]) -> str:
    return listed(f"`{name}`" for name in names)
