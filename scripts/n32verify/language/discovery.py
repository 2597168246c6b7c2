"""Recognises a suite's folder, and finds the one around a path as git finds its root."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from n32verify.engines.registry import PROVER_SUFFIXES
from n32verify.errors import InputError
from n32verify.language.loader import DESCRIPTION_SUFFIX, LIBRARY_SUFFIX
from n32verify.language.text import read_text

MOST_RECORD_BYTES = 20_000_000
DATA_FOLDERS = ("models", "lemmas", "expected")

_MODEL_SUFFIXES = (DESCRIPTION_SUFFIX, LIBRARY_SUFFIX, *PROVER_SUFFIXES)
_RECORD_SUFFIXES = (".toml", ".threats", ".mutants")
# Searched for, not parsed: a file with a mistake in it must still mark its suite.
_RECORD = re.compile(r"^# Written by `n32verify |^\[scenario\..+\.expected\]", re.MULTILINE)
_LEMMA = re.compile(r"^[ \t]*\[[ \t]*(?:property|scenario|class)[ \t]*[.\]]", re.MULTILINE)


def is_suite(folder: Path) -> bool:
    """By what its folders hold, since other projects have folders of the same names."""
    return _is_established(folder) or _has_models(folder) or _has_lost_its_records(folder)


def enclosing_suites(folder: Path) -> list[Path]:
    """The nearest first. The folders above the real one come before those above a link to it."""
    real = folder.resolve()
    above = (each.resolve() for start in (real, _absolute(folder)) for each in (start, *start.parents))
    suites = [each for each in dict.fromkeys(above) if is_suite(each)]
    established = [each for each in suites if _is_established(each)]
    data = [(each / name).resolve() for each in established for name in DATA_FOLDERS]
    if any(real.is_relative_to(each) for each in data):
        # A model may have the id `models/x`, which makes models/ look like a suite.
        return [each for each in established if each not in data or each.name not in DATA_FOLDERS] or suites
    return suites


def aliases(path: Path) -> list[Path]:
    """The absolute path, then each that a chain of symbolic links leads to."""
    found = [_absolute(path)]
    while (path := path.parent.resolve() / path.name) not in found[1:]:
        found.append(path)
        if path.is_symlink():
            path = path.parent / path.readlink()
    return list(dict.fromkeys(found))


def visible_files(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def _absolute(path: Path) -> Path:
    """As the shell spells it, with its links, unless a `..` behind a link makes that another place."""
    spelled = Path(os.path.normpath(Path(os.environ.get("PWD", "")).absolute() / path))
    return (
        spelled if os.path.realpath(spelled) == os.path.realpath(path) else path.parent.resolve() / path.name
    )


def _is_established(folder: Path) -> bool:
    records = (path for path in visible_files(folder / "expected") if path.suffix in _RECORD_SUFFIXES)
    lemmas = (path for path in visible_files(folder / "lemmas") if path.suffix == ".toml")
    return any(_holds(path, _RECORD) for path in records) or any(_holds(path, _LEMMA) for path in lemmas)


def _has_models(folder: Path) -> bool:
    """Those of a suite further down do not count: people keep their suites in a folder called models."""
    return any(
        not any(_is_established(folder / inner) for inner in path.relative_to(folder).parents[:-1])
        for path in visible_files(folder / "models")
        if path.suffix.lower() in _MODEL_SUFFIXES
    )


def _has_lost_its_records(folder: Path) -> bool:
    """An empty expected/ is what accepting the removal of the last model leaves."""
    with suppress(OSError):
        return (folder / "expected").is_dir() and not any(visible_files(folder / "expected"))
    return False


def _holds(path: Path, mark: re.Pattern[str]) -> bool:
    with suppress(InputError, OSError):
        return path.is_file() and mark.search(read_text(path, MOST_RECORD_BYTES)) is not None
    return False
