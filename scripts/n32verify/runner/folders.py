"""Where the runner writes."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

CACHE_VARIABLE = "N32VERIFY_CACHE"
_ROOM_FOR_A_JOB = 64 * 2**20


def cache_folder() -> Path:
    chosen = os.environ.get(CACHE_VARIABLE)
    return Path(chosen).absolute() if chosen else user_cache_path("n32verify", appauthor=False)


def new_work_folder() -> Path:
    """In the cache folder; only when that is unwritable or nearly full, in the system's temporary folder."""
    parent = cache_folder() / "work"
    with suppress(OSError):
        parent.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(parent).free >= _ROOM_FOR_A_JOB:
            return Path(tempfile.mkdtemp(dir=parent))
    return Path(tempfile.mkdtemp(prefix="n32verify-"))
