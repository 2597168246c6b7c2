"""`verify --watch`. It polls: a suite has few files, and polling works on every system and file share."""

import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

from n32verify.cli.options import RunOptions
from n32verify.errors import InputError
from n32verify.language.stamps import Stamps, is_source, stamps_of, suite_sources
from n32verify.language.suite import Suite
from n32verify.report.console import open_console, say

_SECONDS_BETWEEN_LOOKS = 0.2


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
        return [sibling for folder in folders for sibling in folder.glob("*") if is_source(sibling)]
    described = [source.path for model in selection.models for source in model.sources]
    return described + [path for file in selection.native_models for path in file.sources]


def _snapshot(root: Path, files: Iterable[Path]) -> Stamps:
    return stamps_of((*files, *suite_sources(root)))
