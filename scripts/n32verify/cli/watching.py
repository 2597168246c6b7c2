"""`verify --watch`. It polls: a suite has few files, and polling works on every system and file share."""

import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from n32verify.cli.options import RunOptions
from n32verify.engines.registry import PROVER_SUFFIXES, PROVERS
from n32verify.errors import InputError
from n32verify.language.suite import Suite
from n32verify.report.console import open_console, say

_SECONDS_BETWEEN_LOOKS = 0.2
_FOLDERS = ("models", "lemmas", "expected")
_LIBRARY_SUFFIXES = [each.library_suffix for each in PROVERS.values() if each.library_suffix]
_SUFFIXES = {".handshake", ".library", ".toml", *PROVER_SUFFIXES, *_LIBRARY_SUFFIXES}

_Snapshot = dict[Path, tuple[int, int]]


def rerun_on_save(run_once: Callable[[], int], options: RunOptions) -> NoReturn:
    """Until Ctrl-C. A mistake in a file is shown, and waits for its repair."""
    names = options.models or ()
    root = Suite.find(options.suite, names).root
    console = open_console()
    files = {*map(Path, names), *(options.lib or ())}
    while True:
        files.update(_sources(root, options))
        # Taken before the run, so that a save during the run starts another.
        seen = _snapshot(root, files)
        console.clear()
        try:
            run_once()
        except InputError as error:
            print(error, file=sys.stderr, flush=True)
        say(console, "Watching for changes. Ctrl-C stops.", "dim")
        while (now := _snapshot(root, files)) == seen:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        # An editor may save in several steps.
        while now != seen:
            time.sleep(_SECONDS_BETWEEN_LOOKS / 2)
            seen, now = now, _snapshot(root, files)
        say(console)


def _sources(root: Path, options: RunOptions) -> list[Path]:
    """With the libraries, parents and includes, which may be anywhere."""
    try:
        selection = options.selection(Suite(root))
    except InputError:
        folders = (Path(name).parent for name in options.models or ())
        return [sibling for folder in folders for sibling in folder.glob("*") if _is_source(sibling)]
    described = [source.path for model in selection.models for source in model.sources]
    return described + [path for file in selection.native_models for path in file.sources]


def _snapshot(root: Path, files: Iterable[Path]) -> _Snapshot:
    in_suite = (path for name in _FOLDERS for path in (root / name).rglob("*") if _is_source(path))
    snapshot = {}
    for path in (*files, *in_suite):
        with suppress(OSError):
            status = path.stat()
            snapshot[path] = (status.st_mtime_ns, status.st_size)
    return snapshot


def _is_source(path: Path) -> bool:
    return path.suffix in _SUFFIXES and not path.name.startswith(".")
