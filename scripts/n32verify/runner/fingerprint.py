"""A hash of our own code, so that no result outlives the code that gave it."""

import hashlib
from functools import cache
from pathlib import Path

from n32verify.runner.catalog import ENGINE_NAMES
from n32verify.version import __version__

_PACKAGE = Path(__file__).resolve().parent.parent


@cache
def code_fingerprint(engine: str) -> str:
    """Of all that stands between a problem and a verdict of this engine. It is the same on every system."""
    others = set(ENGINE_NAMES) - {engine}
    digest = hashlib.sha256(__version__.encode())
    for name, content in _sources():
        if not any(name.startswith(f"engines/{other}/") for other in others):
            digest.update(b"%b\0%b\0" % (name.encode(), content))
    return digest.hexdigest()


@cache
def _sources() -> list[tuple[str, bytes]]:
    folders = ("protocol", "traces", "engines", "runner")
    paths = (path for folder in folders for path in (_PACKAGE / folder).rglob("[!.]*.py"))
    return sorted((p.relative_to(_PACKAGE).as_posix(), p.read_bytes().replace(b"\r\n", b"\n")) for p in paths)
