"""What an engine declares about itself: all that can be known without loading it."""

import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import TYPE_CHECKING

from n32verify.protocol.frozen import frozen

if TYPE_CHECKING:
    from n32verify.engines.interface import Prover
    from n32verify.engines.native import NativeReader


class DiffieHellman(Enum):
    """How much of the algebra of exponents an engine supports."""

    WHOLE = auto()
    """Its attacker has products and inverses of exponents."""
    REPORTS_GAPS = auto()
    """It covers some problems exactly, and answers `UNSUPPORTED` on the others."""
    ONE_EQUATION = auto()
    """It has only (g^x)^y = (g^y)^x, and cannot tell where that is too little."""


@frozen(kw_only=True)
class Engine:
    name: str
    """As in `--engine`, `waive` and `expected/`."""
    title: str
    """As in a sentence."""
    heading: str
    """As above a column."""
    diffie_hellman: DiffieHellman
    has_xor: bool = False
    """If not, it works on `without_xor` of a problem, and its witnesses are runs of that."""
    seconds_per_character: float
    """Of its model. With `megabytes`, the first guess at the effort of a job that has never run."""
    megabytes: int


@frozen(kw_only=True)
class Program:
    executable: str
    tested_versions: tuple[str, ...]
    install_hints: Mapping[str, str]
    """A command for each package manager, with all that the package's own definition needs."""


@frozen(kw_only=True)
class ExternalEngine(Engine):
    """A prover that is installed apart from n32verify, and has a language of its own."""

    program: Program
    helpers: tuple[Program, ...] = ()
    """The programs that it starts."""
    needs_utf8_locale: bool = False
    suffix: str
    library_suffix: str = ""
    """Of the files that `--lib` names. Empty if it takes none."""
    native_flags: tuple[str, ...] = ()
    """The fields of `NativeFlags` that it takes."""
    include_pattern: re.Pattern[str] | None = None
    """Its one group, where that matches, is the path of a file that a model includes."""
    header_names_scenario: bool = False
    """Whether a generated model starts with the scenario's id in brackets."""
    search_options: str
    """What it calls the part of a model that steers its search."""
    reachable_claim: str
    """How its output shows that a claim is reachable."""
    result_mark: str = ""
    """How the line starts that it prints on finishing a query. Empty if it prints nothing until its end."""
    keeps_first_hashes: bool = False
    """Whether a model whose secrets are no tuples has the hash that it had in release 0.1.0."""
    load: Callable[[], "Prover"]
    """Imports the generator."""
    load_native_reader: Callable[[], "NativeReader"]
    """Imports the reader of users' own files, and not the generator."""

    @property
    def executable(self) -> str:
        return self.program.executable

    @property
    def executables(self) -> tuple[str, ...]:
        return tuple(each.executable for each in (self.program, *self.helpers))
