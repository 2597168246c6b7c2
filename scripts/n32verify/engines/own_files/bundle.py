"""The files that a prover needs, gathered so that they can be laid out in any folder on any machine."""

import os
from collections.abc import Callable
from pathlib import Path

from n32verify.errors import InputError
from n32verify.protocol.location import Location

ReadText = Callable[[Path], str]


class Bundle:
    def __init__(self, read_text: ReadText) -> None:
        self._read_text = read_text
        self._contents: dict[Path, bytes] = {}
        self.sources: list[Path] = []

    def text(self, path: Path, asked_at: Location | None = None) -> str:
        try:
            text = self._read_text(path)
        except InputError as error:
            raise InputError(error.message, error.location or asked_at, error.hint) from None
        self.add(path, text.encode("utf-8"))
        return text

    def add(self, path: Path, content: bytes) -> None:
        if _normal(path) not in self._contents:
            self.sources.append(path)
        self._contents[_normal(path)] = content

    def name(self, path: Path) -> str:
        """Its path in the working folder. Ask only when all files have been added."""
        root = os.path.commonpath([each.parent for each in self._contents])
        return _normal(path).relative_to(root).as_posix()

    def argument(self, path: Path) -> str:
        name = self.name(path)
        return f"./{name}" if name.startswith(("-", "+")) else name

    def files(self) -> dict[str, bytes]:
        return {self.name(path): content for path, content in self._contents.items()}


def _normal(path: Path) -> Path:
    """Links are not followed: a prover looks for an include beside the link."""
    return Path(os.path.normpath(path.absolute()))
