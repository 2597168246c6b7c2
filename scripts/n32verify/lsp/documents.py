"""The files that an editor has open, and what is known of each."""

import hashlib
import os
import re
import time
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pygls.uris import to_fs_path

from n32verify.cache import cache_folder
from n32verify.engines.registry import engine_of
from n32verify.errors import InputError
from n32verify.gate.store import verdict_records
from n32verify.language.buffers import Buffers
from n32verify.language.lemmas import lemma_files
from n32verify.language.loader import DESCRIPTION_SUFFIX
from n32verify.language.stamps import Stamps, stamps_of
from n32verify.language.suite import Suite
from n32verify.language.text import read_text, tidy
from n32verify.lsp.answers import Answer
from n32verify.lsp.checking import LEMMAS_SUFFIX, Checked, check, suite_of
from n32verify.lsp.declarations import Declarations
from n32verify.lsp.mentions import Mentions
from n32verify.lsp.recovery import recovered
from n32verify.lsp.verdicts import Verdicts, placed
from n32verify.lsp.vocabulary import Vocabulary


def real(path: Path) -> Path:
    """Unlike `resolve`, it does not raise for a circle of links."""
    return Path(os.path.realpath(path))


class Snapshot:
    """One file as it and all other files stood at one moment. Each part is worked out on first use."""

    def __init__(self, suite: Suite, path: Path) -> None:
        self.suite = suite
        self.path = path
        self.taken = time.time_ns()

    @cached_property
    def checked(self) -> Checked:
        return check(self.suite, self.path)

    @cached_property
    def declared(self) -> Declarations:
        return Declarations(self.suite, self.path)

    @cached_property
    def mentions(self) -> Mentions | None:
        with suppress(InputError):
            if self.path.suffix != LEMMAS_SUFFIX:
                return Mentions(self.suite.buffers.read(self.path), Vocabulary(self.declared))
        return None

    @cached_property
    def inputs(self) -> frozenset[Path]:
        """The files that it rests on, and the folders in which a new file could hide or complete them."""
        lemmas = self.suite.folders("lemmas")
        files = [self.path, *(path for folder in lemmas for path in lemma_files(folder))]
        files += [Path(error.location.path) for error in self.checked.errors if error.location]
        if model := self.checked.model:
            files += [*(source.path for source in model.sources), verdict_records(self.suite).path(model.id)]
        elif self.path.suffix != LEMMAS_SUFFIX:
            # `checked` has reported whatever goes wrong here.
            with suppress(Exception):
                files += [file.source.path for file in self.declared.files]
        folders = [*lemmas, *self.suite.folders("models"), *(path.parent for path in files)]
        return frozenset(map(real, (*files, *folders)))


class Document:
    def __init__(self, uri: str, path: Path) -> None:
        self.uri = uri
        self.path = path
        self.suite = suite_of(path)
        self.snapshot = Snapshot(self.suite, path)
        self.text = ""
        """As the editor has it, with "\\n" for each of its line ends."""
        self.version: int | None = None
        self.answer: Answer | None = None
        """The latest, which may be for an earlier text."""
        self.news = 0
        """How often its record or a variant may have changed. That takes a search of the same model."""
        self._searched_news = 0
        self.stamps: Stamps = {}
        """Of its inputs, when it was last checked."""

    def set_text(self, text: str, version: int | None) -> None:
        self.text, self.version = re.sub(r"\r\n?", "\n", text), version

    @property
    def is_saved(self) -> bool:
        with suppress(InputError):
            return read_text(self.path) == tidy(self.text)
        return False

    @property
    def current_answer(self) -> Answer | None:
        digest = self.snapshot.checked.digest
        return self.answer if self.answer and digest and self.answer.digest == digest else None

    @property
    def is_due(self) -> bool:
        return self.news != self._searched_news

    @property
    def needs_search(self) -> bool:
        """A text is searched only as it is on disk."""
        if not (self.snapshot.checked.model and self.is_saved):
            return False
        return self.is_due or not (answer := self.current_answer) or not answer.is_final

    def take(self, answer: Answer, news: int) -> None:
        """`news` is as the search began. While a model is searched again, its links and conditions stay."""
        if answer.is_final or not self.answer or self.answer.digest != answer.digest or self.answer.fault:
            self.answer = answer
        if answer.is_final:
            self._searched_news = news

    def verdicts(self) -> list[Verdicts]:
        answer, model = self.current_answer, self.snapshot.checked.model
        return list(placed(model, recovered(model.sources[0]).file, answer)) if answer and model else []

    def note_check(self) -> None:
        """A file that was written during the check may have been read too early, so it gets no stamp."""
        stamps, during = self.stamps_now(), range(self.snapshot.taken, time.time_ns())
        self.stamps = {path: stamp for path, stamp in stamps.items() if stamp[0] not in during}

    def note_save(self, path: Path) -> None:
        """The editor has written what it had told us, so that is no news from the disk."""
        now = self.stamps_now()
        self.stamps |= {each: now[each] for each in (real(path), real(path).parent) if each in now}

    def stamps_now(self) -> Stamps:
        return stamps_of(self.snapshot.inputs)


class Documents:
    def __init__(self) -> None:
        self.open: dict[str, Document] = {}

    def add(self, uri: str) -> Document | None:
        """None for a file that is in another language."""
        if name := to_fs_path(uri) if uri.startswith("file:") else None:
            path = Path(name)
        else:
            # A text that was never saved, or an old revision, must not stand in for any file.
            stem = hashlib.sha256(uri.encode(errors="replace")).hexdigest()[:12]
            path = (
                cache_folder()
                / "unsaved"
                / f"{stem}{Path(uri).suffix.partition('?')[0] or DESCRIPTION_SUFFIX}"
            )
        if engine_of(path) or (path.suffix == LEMMAS_SUFFIX and path.parent.name != "lemmas"):
            return None
        self.open[uri] = Document(uri, path)
        return self.open[uri]

    def renew(self, document: Document) -> None:
        """Forgets all that was worked out of it."""
        buffers = Buffers({real(each.path): each.text for each in self.open.values()})
        document.snapshot = Snapshot(replace(document.suite, buffers=buffers), document.path)

    def holding(self, path: Path) -> Document | None:
        return next((each for each in self.open.values() if real(each.path) == real(path)), None)
