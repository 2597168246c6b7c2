"""Gathers an oracle with the files that it may import or read, since Tamarin runs on a copy."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from n32verify.engines.native import Bundle
from n32verify.engines.tamarin import TAMARIN

_LARGEST_UNNAMED = 2**20
_MOST_BYTES = 64 * 2**20
_MOST_FILES = 2000
_SHEBANG = re.compile(rb"\A#!.*")
_WORD = re.compile(rb"[\w-]+")


def add_neighbours(bundle: Bundle, oracle: Path) -> None:
    """The small files beside it, and the folders and large files that it names, directly or not."""
    beside = {each: each.name.partition(".")[0].encode(errors="replace") for each in _entries(oracle.parent)}
    taken, pending, room = {oracle: bundle[oracle]}, [oracle], _MOST_BYTES

    def take(entry: Path) -> list[Path]:
        """Nothing of one that is too large: a word in a comment can name a folder of data."""
        nonlocal room
        del beside[entry]
        paths = [*islice((each for each in _files(entry) if each not in taken), _MOST_FILES)]
        size = sum(each.stat().st_size for each in paths)
        if size > room or len(taken) + len(paths) > _MOST_FILES:
            return []
        room -= size
        taken.update((each, each.read_bytes()) for each in paths)
        return paths

    while pending:
        words = set(_WORD.findall(_SHEBANG.sub(b"", taken[pending.pop()])))
        for entry in [each for each, stem in beside.items() if stem in words]:
            pending += take(entry)
    for entry in [each for each in beside if each.is_file() and each.stat().st_size <= _LARGEST_UNNAMED]:
        take(entry)
    for path, content in taken.items():
        if path not in bundle:
            bundle.add(path, content)


def _entries(folder: Path) -> list[Path]:
    """Other theories are no part of this one, and neither is what Python compiles."""
    names = (each for each in folder.iterdir() if not each.name.startswith((".", "__pycache__")))
    return sorted(each for each in names if each.suffix != TAMARIN.suffix and os.access(each, os.R_OK))


def _files(entry: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if entry.is_file():
        yield entry
    elif entry.is_dir() and entry.resolve() not in above:
        yield from (path for each in _entries(entry) for path in _files(each, (*above, entry.resolve())))
