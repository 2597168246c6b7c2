"""A mutation is a few edits. Those of several mutations can be applied together."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from n32verify.analyses.mutation.places import Change, Place


class Operator(StrEnum):
    DROP_CHECK = "drop-check"
    DROP_INPUT = "drop-input"
    REUSE = "reuse"
    IN_CLEAR = "in-clear"
    TAKE_AS_READ = "take-as-read"


@dataclass(frozen=True, kw_only=True)
class Mutation:
    operator: Operator
    name: str
    """Made of roles, labels, stores and symbols, so that renaming a variable leaves it as it is."""
    side: str = ""
    """The role, when the others that compute the same value are left alone."""
    summary: str
    """A clause that says what is different, with code in backticks."""
    changes: Mapping[Place, Change] = field(default_factory=dict)
    removed: tuple[Place, ...] = ()
    shared: tuple[Place, ...] = ()
    """`new` steps whose value other instances may use too."""

    @property
    def id(self) -> str:
        return f"{self.operator}/{self.name}" + (f"@{self.side}" if self.side else "")


def numbered(names: Iterable[str]) -> list[str]:
    """A name that comes again gets `~2`, `~3`, ..."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}~{seen[name]}")
    return distinct


def with_distinct_names(mutations: Iterable[Mutation]) -> list[Mutation]:
    given = list(mutations)
    return [replace(m, name=name) for m, name in zip(given, numbered(m.name for m in given), strict=True)]
