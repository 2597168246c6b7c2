"""Tells by their times and sizes when a suite's files have changed. Polling works on every file system."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from n32verify.engines.registry import PROVER_SUFFIXES, PROVERS
from n32verify.language.discovery import DATA_FOLDERS
from n32verify.language.loader import DESCRIPTION_SUFFIX, LIBRARY_SUFFIX

_PROVER_LIBRARIES = [each.library_suffix for each in PROVERS.values() if each.library_suffix]
_SUFFIXES = {DESCRIPTION_SUFFIX, LIBRARY_SUFFIX, ".toml", *PROVER_SUFFIXES, *_PROVER_LIBRARIES}

Stamps = dict[Path, tuple[int, int]]


def is_source(path: Path) -> bool:
    return path.suffix in _SUFFIXES and not path.name.startswith(".")


def suite_sources(root: Path) -> Iterator[Path]:
    """Its models, lemmas and records."""
    return (path for name in DATA_FOLDERS for path in (root / name).rglob("*") if is_source(path))


def stamps_of(paths: Iterable[Path]) -> Stamps:
    """A file that is missing has none."""
    stamps = {}
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size
    return stamps
