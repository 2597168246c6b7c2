"""The texts that an editor holds, which count in place of their files."""

import os
from collections.abc import Mapping
from dataclasses import field
from pathlib import Path

from n32verify.errors import InputError
from n32verify.language import limits
from n32verify.language.text import Source, read_text, tidy
from n32verify.protocol.frozen import frozen


@frozen
class Buffers:
    texts: Mapping[Path, str] = field(default_factory=dict)
    """By resolved path. The file need not exist."""

    def holds(self, path: Path) -> bool:
        return bool(self.texts) and Path(os.path.realpath(path)) in self.texts

    def read(self, path: Path) -> Source:
        if not self.holds(path):
            return Source(path, read_text(path))
        text = self.texts[path.resolve()]
        if len(text.encode(errors="replace")) > limits.FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {limits.FILE_BYTES:,} bytes")
        return Source(path, tidy(text))
