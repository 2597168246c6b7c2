"""A prover file, read without the prover."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Query:
    name: str
    statement: str
    """As worded, with comments and layout left out."""


@dataclass(frozen=True, kw_only=True)
class OwnFile:
    id: str
    path: Path
    engine: str
    queries: tuple[Query, ...]
    model_hash: str
    """SHA-256 of the file with its libraries and includes, comments aside."""
    sources: tuple[Path, ...]
    files: Mapping[str, bytes]
    """The sources, by their paths in the prover's working folder."""
    arguments: tuple[str, ...]
