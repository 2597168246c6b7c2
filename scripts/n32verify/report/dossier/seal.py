"""The hashes of a dossier's files, and the citation that names them."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

SUMS = "SHA256SUMS"
CITATION = "dossier.bib"
SUITE = "suite"
GENERATED = "generated"

_SUM = re.compile(r"([0-9a-f]{64}) [ *](.+)")
_CITED = re.compile(r"release (\S+)\}.*?SHA-256 \\texttt\{([0-9a-f]{64})\}", re.DOTALL)
_TEX = {
    "\\": r"\textbackslash{}",
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    **{sign: f"\\{sign}" for sign in "#$%&_"},
}


def hashes(files: Mapping[str, bytes]) -> dict[str, str]:
    return {path: hashlib.sha256(files[path]).hexdigest() for path in sorted(files)}


def sums_text(sums: Mapping[str, str]) -> str:
    """As `sha256sum` writes it."""
    return "".join(f"{digest}  {path}\n" for path, digest in sums.items())


def read_sums(text: str) -> dict[str, str]:
    """A line that is no sum is passed over: its file then shows as not listed."""
    return {found[2]: found[1] for found in map(_SUM.fullmatch, text.splitlines()) if found}


def content_hash(sums: Mapping[str, str]) -> str:
    """Of the sources, the results and the generated models. The documents follow from these and cite it."""
    content = {path: sums[path] for path in sorted(sums) if path.startswith((f"{SUITE}/", f"{GENERATED}/"))}
    return hashlib.sha256(sums_text(content).encode()).hexdigest()


@dataclass(frozen=True)
class Citation:
    title: str
    release: str
    content_hash: str

    @property
    def bibtex(self) -> str:
        """It has no author, since a suite names none, and no year, so that it is the same on every day."""
        title = "".join(_TEX.get(sign, sign) for sign in self.title)
        return (
            f"@misc{{n32verify-{self.content_hash[:12]},\n"
            f"  title = {{{{Verification dossier: {title}}}}},\n"
            "  key = {n32verify},\n"
            f"  howpublished = {{Made by n32verify, release {self.release}}},\n"
            f"  note = {{Content hash SHA-256 \\texttt{{{self.content_hash}}}}}\n"
            "}\n"
        )


def read_citation(bibtex: str) -> Citation | None:
    """Without its title."""
    found = _CITED.search(bibtex.rpartition("howpublished")[2])
    return Citation("", found[1], found[2]) if found else None
