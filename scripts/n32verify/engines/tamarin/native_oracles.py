"""Gathers an oracle with the files that it may import or read, since Tamarin runs on a copy."""

import re
from collections.abc import Iterator
from pathlib import Path

from n32verify.engines.native import Bundle
from n32verify.engines.tamarin import TAMARIN
from n32verify.errors import InputError

_LARGEST_UNNAMED = 2**20
_MOST_BYTES = 64 * 2**20
_MOST_FILES = 2000
_WORD = re.compile(rb"[\w-]+")


def add_neighbours(bundle: Bundle, oracle: Path) -> None:
    """The small files beside it, and the folders and large files that it names, directly or not."""
    beside = {each: each.name.partition(".")[0].encode(errors="replace") for each in _entries(oracle.parent)}
    taken, pending, size = {oracle: bundle[oracle]}, [oracle], 0

    def take(entry: Path) -> Iterator[Path]:
        nonlocal size
        del beside[entry]
        for path in (each for each in _files(entry) if each not in taken):
            size += path.stat().st_size
            if size > _MOST_BYTES or len(taken) > _MOST_FILES:
                message = f"{oracle} has more than {_MOST_FILES:,} files or {_MOST_BYTES:,} bytes beside it"
                raise InputError(message, hint="move it to a folder of its own, with what it needs")
            taken[path] = path.read_bytes()
            yield path

    while pending:
        words = set(_WORD.findall(taken[pending.pop()]))
        for entry in [each for each, stem in beside.items() if stem in words]:
            pending += take(entry)
    for entry in [each for each in beside if each.is_file() and each.stat().st_size <= _LARGEST_UNNAMED]:
        list(take(entry))
    for path, content in taken.items():
        if path not in bundle:
            bundle.add(path, content)


def _entries(folder: Path) -> list[Path]:
    """Other theories are no part of this one, and neither is what Python compiles."""
    names = (each for each in folder.iterdir() if not each.name.startswith((".", "__pycache__")))
    return sorted(each for each in names if each.suffix != TAMARIN.suffix)


def _files(entry: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if entry.is_file():
        yield entry
    elif entry.is_dir() and entry.resolve() not in above:
        yield from (path for each in _entries(entry) for path in _files(each, (*above, entry.resolve())))
