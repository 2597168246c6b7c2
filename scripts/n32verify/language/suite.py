"""A folder of descriptions, lemmas and expected files."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from functools import cached_property
from pathlib import Path

from n32verify.engines.registry import engine_of
from n32verify.errors import InputError, suggestion
from n32verify.language import discovery
from n32verify.language.buffers import Buffers
from n32verify.language.contents import CONTENTS_FILE, Contents, Group
from n32verify.language.lemmas import Lemmas, read_lemmas
from n32verify.language.loader import DESCRIPTION_SUFFIX, LIBRARY_SUFFIX, Loader, Model
from n32verify.language.toml_file import TomlFile
from n32verify.protocol.frozen import frozen
from n32verify.resources import SHIPPED

__all__ = ["Group", "Model", "Suite"]

_PARENT = re.compile(r"^\s*variant\b.*?\W\s*of\s+([^\s#]+)\s*(?:#.*)?$", re.MULTILINE)


@frozen
class Suite:
    """It reads each file once; make a new one to see edits. Its own files come before the shipped ones."""

    root: Path
    is_fallback: bool = field(default=False, compare=False)
    """No suite was named or found, so this is the shipped one, or for prover files the current folder."""
    buffers: Buffers = field(default_factory=Buffers, compare=False)

    @classmethod
    def find(cls, folder: Path | None = None, names: Sequence[str] = ()) -> "Suite":
        """The suite of a command with this `--suite` and these MODEL arguments.

        It is the named folder, else the suite of the named files, else the one around the current folder.
        """
        only_prover_files = bool(names) and all(_is_prover_file(Path(name)) for name in names)
        if folder is not None:
            has_room = (folder / "models").is_dir() or (only_prover_files and folder.is_dir())
            if not has_room and not discovery.is_suite(folder):
                message = f"{folder} is not a suite: it has no `models` folder"
                raise InputError(message, hint="`n32verify init DIR` starts one")
            return cls(folder)
        here = _suites_around(Path())[:1]
        fallback = cls(Path() if only_prover_files else SHIPPED, is_fallback=True)
        default = next(iter(here), fallback)
        homes: dict[Suite, str] = {}
        nearby: list[Suite] = []
        for name in names:
            if name in default.model_ids or not os.path.isfile(name):  # noqa: PTH113  The name may be overlong.
                if name in default.model_ids or name in default.recorded_files:
                    homes.setdefault(default, name)
                continue
            named, *linked = (_suites_around(each.parent) for each in discovery.aliases(Path(name)))
            around = [*named, *(suite for suites in linked for suite in suites)]
            nearby += around
            if home := _home(Path(name), [*named, *here, *around]):
                homes.setdefault(home, name)
        if len(homes) > 1:
            places = ", and ".join(f"{name} is of the suite in {each.root}" for each, name in homes.items())
            raise InputError(f"one run takes one suite: {places}", hint="take them one after the other")
        return next(iter((*homes, *nearby)), default)

    @property
    def is_shipped(self) -> bool:
        return self.root.resolve() == SHIPPED

    @cached_property
    def _roots(self) -> tuple[Path, ...]:
        return (self.root,) if self.is_shipped else (self.root, SHIPPED)

    def folders(self, name: str) -> list[Path]:
        """Its own `models` or `lemmas`, then the shipped ones."""
        return [root / name for root in self._roots]

    @cached_property
    def lemmas(self) -> Lemmas:
        return read_lemmas(self.folders("lemmas"), self.buffers)

    @cached_property
    def _loader(self) -> Loader:
        return Loader(self.folders("models"), self.lemmas, self.buffers)

    @cached_property
    def contents_file(self) -> TomlFile | None:
        return TomlFile.read(path) if (path := self.root / CONTENTS_FILE).is_file() else None

    @cached_property
    def contents(self) -> Contents:
        return self.contents_file.decode(Contents) if self.contents_file else Contents(format=1)

    @cached_property
    def groups(self) -> tuple[Group, ...]:
        """Every description of the suite, under the headings and in the order of `models/contents.toml`."""
        folder = self.root / "models"
        paths = (path for path in folder.rglob(f"*{DESCRIPTION_SUFFIX}") if not path.name.startswith("."))
        ids = sorted(path.relative_to(folder).with_suffix("").as_posix() for path in paths)
        return self.contents.grouped(ids)

    @cached_property
    def model_ids(self) -> tuple[str, ...]:
        return tuple(model for group in self.groups for model in group.models)

    @cached_property
    def recorded_files(self) -> Mapping[str, Path]:
        """By id, the prover files that `expected/` speaks of. They may be gone."""
        folder, found = self.root / "expected", {}
        for path in sorted(folder.rglob("[!.]*.toml")):
            if _is_prover_file(model := path.relative_to(folder).with_suffix("")):
                record = TomlFile.read(path, discovery.MOST_RECORD_BYTES)
                if "file" in record.data:
                    found[model.as_posix()] = self.root / record.decode(str, "file")
        return found

    def id_of(self, path: Path) -> str | None:
        """Of the suite's description or recorded prover file that the path leads to, through any links."""
        members = self.recorded_files if _is_prover_file(path.resolve()) else self._descriptions
        places = {each.parent.resolve() / each.name: id for id, each in reversed([*members.items()])}
        if found := next((places[each] for each in discovery.aliases(path) if each in places), None):
            return found
        return next((id for id, each in members.items() if each.resolve() == path.resolve()), None)

    @cached_property
    def _descriptions(self) -> dict[str, Path]:
        return {id: self.root / "models" / f"{id}{DESCRIPTION_SUFFIX}" for id in self.model_ids}

    def load(self, name: str) -> Model:
        """By id, or by path. A file that is not the suite's has its stem as its id."""
        if name in self._descriptions:
            return self._loader.load(self._descriptions[name], name)
        path = Path(name)
        if path.suffix != DESCRIPTION_SUFFIX and not path.is_file() and not self.buffers.holds(path):
            raise InputError(f"there is no model `{name}`", hint=suggestion(name, self.model_ids))
        if (id := self.id_of(path)) in self._descriptions:
            return self.load(id)
        return self._loader.load(path, path.stem)

    def check_library(self, path: Path) -> None:
        """Raises what a description that used it would."""
        self._loader.gather(self._loader.read(path), is_library=True)

    def descendants(self, parents: Collection[str]) -> dict[str, str]:
        """The variants of these, and theirs, with their parents. A broken one is taken at its word."""
        headers = {}
        for id, path in self._descriptions.items():
            # Loading each description would take many times as long.
            with suppress(InputError):
                headers[id] = _PARENT.findall(self.buffers.read(path).text)
        found, pending = {}, list(parents)
        while pending:
            parent = pending.pop()
            for id in (id for id, named in headers.items() if parent in named and id not in found):
                with suppress(InputError):
                    if self.load(id).protocol.parent != parent:
                        continue
                found[id] = parent
                pending.append(id)
        return {id: found[id] for id in self.model_ids if id in found}

    def parent_of(self, model: Model) -> Model | None:
        if (parent := model.protocol.parent) is None:
            return None
        return self.load(parent if parent in self.model_ids else str(model.sources[1].path))

    def fingerprint(self, more: Iterable[Path] = ()) -> str:
        """Of all descriptions, libraries and lemmas that it can use, and of `more` files."""
        paths = [
            Path(folder, name)
            for root in self._roots
            for top in ("models", "lemmas")
            for folder, _, names in os.walk(root / top)
            for name in names
            if name.endswith((DESCRIPTION_SUFFIX, LIBRARY_SUFFIX, ".toml"))
        ]
        digest = hashlib.sha256()
        for path in (*sorted(paths), *more):
            with suppress(OSError):
                digest.update(os.fsencode(path) + hashlib.sha256(path.read_bytes()).digest())
        for path, text in sorted(self.buffers.texts.items()):
            digest.update(os.fsencode(path) + hashlib.sha256(text.encode(errors="replace")).digest())
        return digest.hexdigest()

    def holds(self, model: Model) -> bool:
        """Whether the description is one of the suite's, so that `expected/` speaks of it."""
        own = self._descriptions.get(model.id)
        return own is not None and own.resolve() == model.path.resolve()

    def parse(self, text: str, model_id: str) -> Model:
        """A description that is in no file."""
        return self._loader.parse(text, model_id)


def _is_prover_file(path: Path) -> bool:
    return engine_of(path) is not None


def _suites_around(folder: Path) -> list[Suite]:
    """Those above and below the current folder go by relative paths, which messages then show."""
    here = Path.cwd().resolve()
    return [
        Suite(Path(os.path.relpath(root)) if here.is_relative_to(root) or root.is_relative_to(here) else root)
        for root in discovery.enclosing_suites(folder)
    ]


def _home(path: Path, suites: Sequence[Suite]) -> Suite | None:
    """The first suite that has a record of the file, else the first that it is a description of."""
    members = [(suite, id) for suite in dict.fromkeys(suites) if (id := suite.id_of(path))]
    recorded = (suite for suite, id in members if (suite.root / "expected" / f"{id}.toml").is_file())
    return next(recorded, members[0][0] if members else None)
