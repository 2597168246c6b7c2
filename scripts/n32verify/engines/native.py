"""What the readers of native models share: the model's type, its flags and its files.

A native model is a file that a user wrote in a prover's own language.
"""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import shorten
from typing import Protocol, Self

from n32verify.engines.interface import Answer, Finding, Output
from n32verify.errors import InputError
from n32verify.protocol.frozen import frozen
from n32verify.protocol.location import Location

ReadText = Callable[[Path], str]
Legible = Callable[[bytes, str], bytes]
"""From a file's own bytes and its tidied text, what the prover gets."""

REFUSED = "refused the file"
"""In the cause of an error, after the prover's name."""
_LONGEST_ASSUMPTION = 100
_LONGEST_WARNING = 240
_MOST_WARNINGS = 10
# A byte order mark, UTF-16, an end-of-file mark, or the line ends of an old Macintosh.
UNTIDY = re.compile(rb"\A\xef\xbb\xbf|[\0\x1a]|\r(?!\n)")


@frozen
class NativeFlags:
    """What a file cannot say itself. Each prover takes only those of its `native_flags`."""

    libraries: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
    diff: bool = False
    auto_sources: bool = False
    derivcheck_timeout: int | None = None

    def __post_init__(self) -> None:
        if (self.derivcheck_timeout or 0) < 0:
            raise InputError("`--derivcheck-timeout` cannot be negative", hint="0 turns the check off")

    def only(self, names: Collection[str]) -> "NativeFlags":
        return NativeFlags(**{name: getattr(self, name) for name in names})

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for flags that make one model of a file. A limit makes no other model."""
        return tuple(map(Path.resolve, self.libraries)), frozenset(self.defines), self.diff, self.auto_sources

    @property
    def words(self) -> tuple[str, ...]:
        """As on our command line."""
        limit = self.derivcheck_timeout
        return (
            *(word for library in self.libraries for word in ("--lib", str(library))),
            *(word for define in self.defines for word in ("--define", define)),
            *["--diff"] * self.diff,
            *["--auto-sources"] * self.auto_sources,
            *(() if limit is None else ("--derivcheck-timeout", str(limit))),
        )


@dataclass(frozen=True, kw_only=True)
class Query:
    name: str
    statement: str
    """As worded, with the definitions that it uses, and with comments and layout left out."""
    is_reachability: bool = False
    """It holds when ProVerif finds a run, which ProVerif calls false."""


@frozen(kw_only=True)
class ProverWarning:
    text: str
    """Without positions, so that it stays the same when lines move."""
    place: str = ""
    is_serious: bool
    """Whether a query may hold only because of the mistake that it points to."""

    def __str__(self) -> str:
        text = shorten(self.text, _LONGEST_WARNING, placeholder=" ...")
        return f"{text} ({self.place})" if self.place else text


@dataclass(frozen=True, kw_only=True)
class NativeModel(ABC):
    id: str
    path: Path
    engine: str
    queries: tuple[Query, ...]
    assumptions: tuple[str, ...]
    """What every proof takes for granted: a restriction, a passive attacker."""
    model_hash: str
    """SHA-256 of the file with its libraries and includes, comments aside."""
    sources: tuple[Path, ...]
    files: Mapping[str, bytes]
    """The sources, by their paths in the job's folder."""
    arguments: tuple[str, ...]
    working_folder: str = ""
    """Where in the job's folder the prover runs."""
    runs_programs: bool = False
    """The prover starts some of its files, and whatever lay beside those has come along."""
    chosen: tuple[str, ...] = ()
    """The queries that are asked, if not all are."""

    @property
    def asked(self) -> tuple[str, ...]:
        return self.chosen or tuple(query.name for query in self.queries)

    def only(self, names: Collection[str]) -> Self:
        """The model that decides these queries, and of the others only what their proofs rest on."""
        chosen = tuple(query.name for query in self.queries if query.name in names)
        return self if chosen == self.asked else replace(self, chosen=chosen)._narrowed()

    @abstractmethod
    def _narrowed(self) -> Self: ...

    def parts(self) -> list[tuple[str, ...]]:
        """The smallest groups of asked queries that the prover can decide apart."""
        return [(name,) for name in self.asked]

    def rests_on(self, name: str) -> tuple[str, ...]:
        """The other queries that the prover must decide for a proof of this one."""
        return ()

    def arguments_within(self, seconds: float) -> tuple[str, ...]:
        """For a run that may take that long. What is added matters only if the run `was_hurried`."""
        return self.arguments

    def was_hurried(self, printed: str) -> bool:
        """Whether the prover left something undone that it might do in more time."""
        return False

    @abstractmethod
    def read_results(self, output: Output) -> dict[str, Finding]:
        """A finding for each query, by name. It never raises on bad output: it answers ERROR."""

    @abstractmethod
    def read_warnings(self, printed: str) -> list[ProverWarning]: ...

    def read_stopped(self, printed: str) -> dict[str, Finding]:
        """As `Prover.read_stopped`."""
        return {}

    def premise_model(self, names: Collection[str]) -> "tuple[NativeModel, Mapping[str, str]] | None":
        """A copy that says of each of these queries that no run reaches its premise, if it has one.

        With it comes, for each query of the copy, the name of the one that it is for.
        """
        return None

    def with_conditions(self, finding: Finding, warnings: Sequence[ProverWarning], title: str) -> Finding:
        """With the assumptions and warnings that it rests on. An attack stands whatever was assumed."""
        if finding.answer is Answer.ERROR:
            return finding
        is_proof = finding.answer in (Answer.HOLDS, Answer.CONDITIONAL, Answer.UNREACHABLE)
        assumed = assumptions_text(self.assumptions) if is_proof else ""
        parts = (finding.detail, assumed, _warnings_text(title, warnings))
        return replace(finding, detail="; ".join(filter(None, parts)))


class Bundle:
    """The files that a prover needs, gathered so that they can be laid out in any folder on any machine."""

    def __init__(self, read_text: ReadText, legible: Legible) -> None:
        self._read_text, self._legible = read_text, legible
        self._contents: dict[Path, bytes] = {}
        self.sources: list[Path] = []

    def text(self, path: Path, asked_at: Location | None = None) -> str:
        """Adds the file. Only our text is tidied: the prover gets the file's own bytes if it can."""
        try:
            text = self._read_text(path)
        except InputError as error:
            raise InputError(error.message, error.location or asked_at, error.hint) from None
        self.add(path, self._legible(path.read_bytes(), text))
        return text

    def add(self, path: Path, content: bytes) -> None:
        if path not in self:
            self.sources.append(path)
        self._contents[_normal(path)] = content

    def __contains__(self, path: Path) -> bool:
        return _normal(path) in self._contents

    def __getitem__(self, path: Path) -> bytes:
        return self._contents[_normal(path)]

    def name(self, path: Path) -> str:
        """Its path in the job's folder. Ask only when all files have been added."""
        root = os.path.commonpath([each.parent for each in self._contents])
        return _normal(path).relative_to(root).as_posix()

    def files(self) -> dict[str, bytes]:
        return {self.name(path): content for path, content in self._contents.items()}


class NativeReader(Protocol):
    """A prover's module `native_model`. It needs no prover."""

    def legible(self, own: bytes, text: str) -> bytes:
        """The file's own bytes, unless the prover could not read them."""

    def read_file(self, path: Path, model_id: str, bundle: Bundle, flags: NativeFlags) -> NativeModel: ...

    def parsing(self, path: Path, bundle: Bundle, flags: NativeFlags) -> tuple[str, ...]:
        """The arguments that only parse what `read_file` had gathered when it raised."""

    def syntax_error(self, printed: str) -> tuple[Location, str] | None:
        """With the file's name as the prover was given it."""


def as_argument(name: str) -> str:
    return f"./{name}" if name.startswith(("-", "+")) else name


def _normal(path: Path) -> Path:
    """Links are not followed: a prover looks for an include beside the link."""
    return Path(os.path.normpath(path.absolute()))


def assumptions_text(assumptions: Sequence[str]) -> str:
    """A restriction that has a name goes by it."""
    short = (
        shorten(each.partition(': "')[0], _LONGEST_ASSUMPTION, placeholder=" ...") for each in assumptions
    )
    return "it assumes " + ", ".join(f"`{each}`" for each in short) if assumptions else ""


def _warnings_text(title: str, warnings: Sequence[ProverWarning]) -> str:
    ranked = sorted(warnings, key=lambda each: not each.is_serious)
    shown = [str(each) for each in ranked[:_MOST_WARNINGS]]
    rest = [f"and {len(ranked) - len(shown)} more in its output"] if len(ranked) > len(shown) else []
    return f"{title} warns: " + ", ".join((*shown, *rest)) if warnings else ""
