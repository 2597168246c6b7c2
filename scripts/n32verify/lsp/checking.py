"""Loads one open file as the commands would, and keeps its errors."""

import hashlib
import logging
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from n32verify.errors import InputError
from n32verify.language.buffers import Buffers
from n32verify.language.discovery import enclosing_suites
from n32verify.language.loader import LIBRARY_SUFFIX, Model
from n32verify.language.parser import ParseError
from n32verify.language.suite import Suite
from n32verify.lsp.recovery import recovered
from n32verify.protocol.frozen import frozen
from n32verify.resources import SHIPPED

LEMMAS_SUFFIX = ".toml"


@frozen
class Checked:
    errors: tuple[InputError, ...] = ()
    model: Model | None = None
    """Of a description with no error."""
    digest: str = ""
    """Of that model."""


def prepare_parser() -> None:
    """Lark compiles the lexer of each of its states on first use, which takes longer than a parse."""
    for kind in ("*.library", "*.handshake", "*/*.handshake"):
        with suppress(InputError):
            recovered(Buffers().read(min((SHIPPED / "models").glob(kind))))


def leave_deleted_folder() -> None:
    """A server can outlive the folder in which it was started, and then no relative path works."""
    try:
        Path.cwd()
    except FileNotFoundError:
        os.chdir(SHIPPED.anchor)


def suite_of(path: Path) -> Suite:
    """The one that `n32verify verify PATH` would take."""
    leave_deleted_folder()
    suite = None
    # A broken table of contents, or a circle of links, is reported when the file is loaded.
    with suppress(InputError, OSError, RuntimeError):
        suite = Suite.find(None, [str(path)]) if path.is_file() else None
    suite = suite or next(map(Suite, enclosing_suites(path.parent)), None) or Suite.find()
    return replace(suite, root=suite.root.resolve())


def check(suite: Suite, path: Path) -> Checked:
    """It never raises: one file that cannot be checked must not leave old verdicts on the others."""
    try:
        return _loaded(suite, path)
    except Exception as error:
        logging.exception("%s could not be checked", path)
        return Checked((InputError(f"this file could not be checked: {error!r}"),))


def _loaded(suite: Suite, path: Path) -> Checked:
    try:
        if path.suffix == LEMMAS_SUFFIX:
            _ = suite.lemmas
        elif path.suffix == LIBRARY_SUFFIX:
            suite.check_library(path)
        else:
            model = suite.load(str(path))
            return Checked((), model, digest_of(model))
    except InputError as error:
        is_own = error.location is not None and Path(error.location.path).resolve() == path.resolve()
        if is_own and isinstance(error, ParseError):
            return Checked((error, *recovered(suite.buffers.read(path)).errors[1:]))
        # Another file's error is not shown in a file of lemmas.
        return Checked((error,) if is_own or path.suffix != LEMMAS_SUFFIX else ())
    return Checked()


def digest_of(model: Model) -> str:
    """Of all that its verdicts rest on: its files, and the properties and scenarios that it names."""
    texts = [(str(source.path), source.text) for source in model.sources]
    asked = [(problem.scenario, problem.properties) for problem in model.problems]
    return hashlib.sha256(ascii((model.id, texts, asked)).encode()).hexdigest()
