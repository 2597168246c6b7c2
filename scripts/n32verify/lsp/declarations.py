"""What a file declares and inherits, as the loader gathers it once each faulty declaration is left out."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from msgspec import structs

from n32verify.errors import InputError
from n32verify.language import limits
from n32verify.language.assembly import Assembly
from n32verify.language.branches import paths
from n32verify.language.buffers import Buffers
from n32verify.language.drafts import Draft, Mark, Statement, completed
from n32verify.language.lemmas import Lemmas, read_lemmas
from n32verify.language.loader import LIBRARY_SUFFIX, Loader
from n32verify.language.suite import Suite
from n32verify.language.syntax import Node
from n32verify.language.text import Source
from n32verify.lsp.recovery import empty_file, recovered

_MOST_LEFT_OUT = 100

Bindings = dict[str, tuple[Node, Statement | None]]
"""Each variable's name where it is bound, and the step that binds it. A parameter has no step."""


class _LenientLoader(Loader):
    def read(self, path: Path) -> Node:
        if (resolved := path.resolve()) not in self._files:
            try:
                file = recovered(self._buffers.read(path)).file
            except InputError:
                file = empty_file(Source(path, "\n"))
            self._files[resolved] = _with_header(file)
        return self._files[resolved]

    def leave_out(self, error: InputError) -> bool:
        """The declaration that has the error. False if there is none."""
        if error.location is None or (path := Path(error.location.path).resolve()) not in self._files:
            return False
        file = self._files[path]
        faulty = [node for node in file if 0 < node.line <= error.location.line][-1:]
        rest = tuple(node for node in file if node not in faulty)
        self._files[path] = _with_header(structs.replace(file, parts=rest))
        return bool(faulty)


def _with_header(file: Node) -> Node:
    if any(node.kind == "header" for node in file):
        return file
    word = "library" if file.source.path.suffix == LIBRARY_SUFFIX else "protocol"
    header = Node("header", "", (Node("", word, (), file.source, 0, 0, (0, 0)),), file.source, 0, 0, (0, 0))
    return structs.replace(file, parts=(header, *file.parts))


class Declarations:
    def __init__(self, suite: Suite, path: Path) -> None:
        self.suite = suite
        self.lemma_folders, self.lemma_buffers, self.lemmas = _readable_lemmas(suite)
        self.loader = _LenientLoader(suite.folders("models"), self.lemmas, suite.buffers)
        self.file = self.loader.read(path)
        """With its faulty declarations too."""
        self.assembly, self.files = self._gathered(path)
        self.roles = {name: self.edited(draft) for name, draft in self.assembly.drafts.items()}

    def _gathered(self, path: Path) -> tuple[Assembly, list[Node]]:
        for _ in range(_MOST_LEFT_OUT):
            try:
                return self.loader.gather(self.loader.read(path), is_library=path.suffix == LIBRARY_SUFFIX)
            except InputError as error:
                if not self.loader.leave_out(error):
                    break
        return Assembly(self.lemmas), [self.file]

    def reference_to(self, path: Path) -> Node | None:
        """The name of the parent or library through which the file takes in another, or else its header."""
        own = [node for node in self.file if node.kind in ("header", "use") and node.line]
        for node in (node for node in own if node[-1].kind == "ID"):
            with suppress(InputError):
                if found := self.loader.find(node[-1], is_library := node.kind == "use"):
                    _, files = self.loader.gather(self.loader.read(found), is_library=is_library)
                    if any(file.source.path.resolve() == path.resolve() for file in files):
                        return node[-1]
        return next(iter(own), None)

    def edited(self, draft: Draft, before: Node | None = None) -> Draft:
        """With those of its edits that apply, or of those above one of them."""
        drafts = self.assembly.drafts
        done = replace(draft, like=None, edits=())
        with suppress(InputError):
            done = completed(replace(draft, edits=()), drafts)
        for edit in draft.edits[: draft.edits.index(before) if before else None]:
            with suppress(InputError):
                done = completed(replace(done, edits=(edit,)), drafts)
        return done

    def before_edit(self, edit: Node) -> Draft | None:
        """The role as this edit finds it."""
        return next((self.edited(d, edit) for d in self.assembly.drafts.values() if edit in d.edits), None)

    def walk(self, role: Draft) -> Iterator[tuple[Statement, Bindings]]:
        """Each step of each path, with what is known once it has run. The next step changes that."""
        table = self.assembly.symbols.table
        for path in islice(paths(role.statements), limits.PATHS_IN_A_ROLE):
            known: Bindings = {name.value: (name, None) for name in role.parameters or ()}
            for statement in (each for each in path if each.mark is not Mark.ELSE):
                for name in statement.binders:
                    if name.value != "_" and (name.value not in table or table[name.value].parameters):
                        known.setdefault(name.value, (name, statement))
                yield statement, known


def _readable_lemmas(suite: Suite) -> tuple[list[Path], Buffers, Lemmas]:
    """While the suite's own have an error, the shipped ones."""
    folders = suite.folders("lemmas")
    for chosen, buffers in ((folders, suite.buffers), (folders[-1:], Buffers())):
        with suppress(InputError):
            return chosen, buffers, read_lemmas(chosen, buffers)
    return [], Buffers(), Lemmas({}, {}, {})
