"""Where the runner writes."""

import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

CACHE_VARIABLE = "N32VERIFY_CACHE"


def cache_folder() -> Path:
    chosen = os.environ.get(CACHE_VARIABLE)
    return Path(chosen).absolute() if chosen else user_cache_path("n32verify", appauthor=False)


def new_work_folder() -> Path:
    """In the cache folder; only when that cannot be written, in the system's temporary folder."""
    parent = cache_folder() / "work"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=parent))
    except OSError:
        return Path(tempfile.mkdtemp(prefix="n32verify-"))
