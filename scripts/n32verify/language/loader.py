"""Loads a description with its parents and libraries, depth first, and refuses circles among them."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from n32verify.cache import remember
from n32verify.errors import InputError, suggestion
from n32verify.language import limits
from n32verify.language.assembly import Assembly
from n32verify.language.buffers import Buffers
from n32verify.language.lemmas import Lemmas
from n32verify.language.scope import SYMBOL_KINDS
from n32verify.language.symbols import XOR_THEORY
from n32verify.language.syntax import Node, Parsed
from n32verify.language.text import Source, tidy
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol
from n32verify.protocol.problem import Problem

DESCRIPTION_SUFFIX = ".handshake"
LIBRARY_SUFFIX = ".library"
_LIBRARY_KINDS = ("format", "header", "note", "use", *SYMBOL_KINDS)


@frozen
class Model:
    id: str
    path: Path
    protocol: Protocol
    problems: tuple[Problem, ...]
    """One for each scenario that it lists."""
    sources: tuple[Source, ...]
    """The description, then its parents and libraries."""

    def problem(self, scenario: str) -> Problem:
        known = {problem.scenario.id: problem for problem in self.problems}
        if scenario not in known:
            raise InputError(f"`{self.id}` lists no scenario `{scenario}`", hint=suggestion(scenario, known))
        return known[scenario]


class Loader:
    def __init__(self, folders: Sequence[Path], lemmas: Lemmas, buffers: Buffers) -> None:
        self._folders = folders
        self._buffers = buffers
        self._lemmas = lemmas
        self._files: dict[Path, Node] = {}
        self._models: dict[tuple[Path, str], Model] = {}

    def load(self, path: Path, model_id: str) -> Model:
        if (path, model_id) not in self._models:
            self._models[path, model_id] = self._assemble(self.read(path), model_id)
        return self._models[path, model_id]

    def parse(self, text: str, model_id: str) -> Model:
        source = Source(Path(f"{model_id}{DESCRIPTION_SUFFIX}"), tidy(text))
        return self._assemble(parsed(source).within(source), model_id)

    def read(self, path: Path) -> Node:
        if (resolved := path.resolve()) not in self._files:
            source = self._buffers.read(path)
            if self._buffers.holds(path):
                # The cache on disk would gain an entry with each keystroke.
                tree = parsed(source)
            else:
                tree = remember(("syntax", source.text), Parsed, lambda: parsed(source))
            self._files[resolved] = tree.within(source)
        return self._files[resolved]

    def gather(self, file: Node, *, is_library: bool) -> tuple[Assembly, list[Node]]:
        """What it declares and inherits, and the files that say so, itself last. No role is built yet."""
        assembly = Assembly(self._lemmas)
        included: list[Node] = []
        self._include(file, (), assembly, included, is_library=is_library)
        return assembly, included

    def _assemble(self, file: Node, model_id: str) -> Model:
        assembly, included = self.gather(file, is_library=False)
        protocol, problems = assembly.finish(model_id, _header(file, is_library=False))
        sources = sorted(
            (each.source for each in reversed(included)), key=lambda s: s.path.suffix == LIBRARY_SUFFIX
        )
        return Model(model_id, file.source.path, protocol, problems, tuple(sources))

    def _include(
        self,
        file: Node,
        users: tuple[Node, ...],
        assembly: Assembly,
        included: list[Node],
        *,
        is_library: bool,
    ) -> None:
        header, chain = _header(file, is_library), (*users, file)
        references = [(header[3], False)] if header[0].value == "variant" else []
        references += [(node[0], True) for node in file if node.kind == "use"]
        for name, names_library in references:
            if (path := self.find(name, names_library)) is None:
                assembly.symbols.add_theory(next(n for n in file if n.kind == "use" and n[0] is name))
                continue
            other = self.read(path)
            if other in chain:
                circle = " -> ".join(each.source.path.stem for each in (*chain[chain.index(other) :], other))
                what = "libraries use each other" if names_library else "variants derive from each other"
                raise name.error(
                    f"{what} in a circle: {circle}", "move what they share into a file of its own"
                )
            if len(chain) > limits.CHAIN:
                raise name.error(f"libraries and parents are chained more than {limits.CHAIN} deep")
            if other not in included:
                self._include(other, chain, assembly, included, is_library=names_library)
        assembly.symbols.add_file(file, is_library=is_library)
        if not is_library:
            assembly.add_description(file)
        included.append(file)

    def search_path(self, beside: Path, is_library: bool) -> Sequence[Path]:
        """Where a file of this folder finds its libraries, or its parent."""
        # A parent is named by its id, so only a variant outside every suite looks beside itself first.
        in_suite = any(beside.resolve().is_relative_to(folder.resolve()) for folder in self._folders)
        return [beside, *self._folders] if is_library or not in_suite else self._folders

    def find(self, name: Node, is_library: bool) -> Path | None:
        """None for a built-in theory. A library of that name comes first."""
        suffix = LIBRARY_SUFFIX if is_library else DESCRIPTION_SUFFIX
        for folder in self.search_path(name.source.path.parent, is_library):
            path = folder / f"{name.value}{suffix}"
            if os.path.isfile(path) or self._buffers.holds(path):  # noqa: PTH113  The name may be overlong.
                return path
        if is_library and name.value == XOR_THEORY:
            return None
        known = [
            p.relative_to(f).with_suffix("").as_posix() for f in self._folders for p in f.rglob(f"*{suffix}")
        ]
        what = "library" if is_library else "model"
        raise name.error(f"there is no {what} `{name.value}`", suggestion(name.value, known))


@lru_cache(maxsize=16)
def parsed(source: Source) -> Parsed:
    """Only a file that has changed needs the parser, which takes longer to build than to run."""
    from n32verify.language.parser import parse_tree

    return parse_tree(source)


def _header(file: Node, is_library: bool) -> Node:
    headers = [node for node in file if node.kind == "header"]
    example = 'start it with `library "title"`' if is_library else 'start it with `protocol "title"`'
    if not headers:
        raise InputError("this file does not say what it is", file.source.at(), example)
    if len(headers) > 1:
        raise headers[1].error("this file says twice what it is", "keep one protocol to a file")
    if (headers[0][0].value == "library") != is_library:
        raise headers[0].error(f"this file is not a {'library' if is_library else 'description'}", example)
    for node in file if is_library else ():
        if node.kind not in _LIBRARY_KINDS:
            raise node.error("a library holds only symbols", "move this into a description")
    return headers[0]
