"""The names that a file can use, by kind, each with what it means and where it is declared."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path

from n32verify.engines.registry import PROVERS
from n32verify.errors import InputError
from n32verify.language.channels import QUALITIES
from n32verify.language.drafts import Draft, Statement, step_names
from n32verify.language.lemmas import stated_at
from n32verify.language.loader import DESCRIPTION_SUFFIX, LIBRARY_SUFFIX
from n32verify.language.scope import EITHER_WORD
from n32verify.language.symbols import XOR_THEORY
from n32verify.language.syntax import Node, cited
from n32verify.lsp import glossary
from n32verify.lsp.declarations import Declarations
from n32verify.protocol.frozen import frozen
from n32verify.protocol.location import Location
from n32verify.protocol.problem import PropertyKind
from n32verify.protocol.signature import Destructor


class Kind(StrEnum):
    KEYWORD = "keyword"
    CONSTANT = "constant"
    FUNCTION = "function"
    MESSAGE = "message"
    DESTRUCTOR = "destructor"
    WEAKNESS = "weakness"
    MACRO = "define"
    VARIABLE = "variable"
    PARAMETER = "parameter"
    ROLE = "role"
    STORE = "store"
    CHANNEL = "channel"
    LABEL = "label"
    STEP = "step"
    PROPERTY = "property"
    SCENARIO = "scenario"
    CLASS = "class"
    FILE = "file"
    PROVER = "prover"


@frozen
class Meaning:
    kind: Kind
    name: str
    code: str = ""
    """Its declaration."""
    text: tuple[str, ...] = ()
    """Sentences, in which code stands in backticks."""
    source: str = ""
    """What its author cites."""
    places: Callable[[], Sequence[Location]] = tuple


Meanings = dict[str, Meaning]

_EVENTS = ("begin", "end", "event")
_LABEL_FAMILIES = (_EVENTS, ("send", "receive"), ("secret",), ("check",))
_COUNTERPARTS = {
    "begin": ("end", "event"),
    "end": ("begin",),
    "event": ("begin",),
    "send": ("receive",),
    "receive": ("send",),
}


def _places(names: Iterable[Node]) -> Callable[[], Sequence[Location]]:
    found = tuple(dict.fromkeys(names))
    return lambda: [name.location for name in found]


def _uncited(node: Node) -> str:
    return node.text.removesuffix(node[-1].text).strip() if node.parts[-1] else node.text


def _comment(node: Node) -> str:
    """On the lines just above it."""
    above = (node.source.at(line).text.strip() for line in reversed(range(1, node.line)))
    lines = [line.lstrip("# ") for line in takewhile(lambda line: line.startswith("#"), above)]
    return " ".join(reversed(lines))


def _said(*sentences: str) -> tuple[str, ...]:
    return tuple(filter(None, sentences))


def keyword(word: str) -> Meaning:
    return Meaning(Kind.KEYWORD, word, text=_said(glossary.KEYWORDS.get(word, "")))


def variable(role: str, bindings: Sequence[tuple[Node, Statement | None]]) -> Meaning:
    """It has several bindings if each branch has its own."""
    name, steps = bindings[0][0].value, [step for _, step in bindings if step]
    places = _places(binder for binder, _ in bindings)
    if not steps:
        return Meaning(Kind.PARAMETER, name, name, (f"A parameter of `{role}`.",), places=places)
    code = "\n".join(dict.fromkeys(step.node.text for step in steps))
    source = "; ".join(dict.fromkeys(step.source for step in steps if step.source))
    return Meaning(Kind.VARIABLE, name, code, (f"A variable of `{role}`.",), source, places)


def steps_of(role: Draft) -> Meanings:
    """By the names that an edit can give."""
    found: Meanings = {}
    for step, names in zip(role.statements, step_names(role.statements), strict=True):
        for name in (name for name in names if name != "_"):
            code, text = "if " * bool(step.mark) + step.node.text, (f"A step of `{role.id}`.",)
            found.setdefault(name, Meaning(Kind.STEP, name, code, text, step.source, _places([step.node])))
    return found


class Vocabulary:
    def __init__(self, declared: Declarations) -> None:
        self.declared = declared

    @cached_property
    def symbols(self) -> Meanings:
        symbols = self.declared.assembly.symbols
        found = {
            name: Meaning(Kind.CONSTANT, name, name, (text,)) for name, text in glossary.BUILT_IN.items()
        }
        found[EITHER_WORD] = Meaning(Kind.KEYWORD, EITHER_WORD, "either(left, right)", (glossary.EITHER,))
        declarations = list(symbols.declarations())
        undoing: dict[str, list[str]] = {}
        for name, node in declarations:
            if isinstance(rule := symbols.table[name.value].symbol, Destructor) and rule.sealed:
                undoing.setdefault(rule.sealed.symbol, []).append(f"`{_uncited(node)}`")
        for name, node in declarations:
            if node.kind == "use":
                found[name.value] = Meaning(
                    Kind.FUNCTION, name.value, "xor(a, b)", (glossary.XOR,), places=_places([name])
                )
                continue
            undone = " and ".join(undoing.get(name.value, ()))
            text = _said(
                _comment(node), glossary.KEYWORDS[node.kind], undone and f"It is undone by {undone}."
            )
            found[name.value] = Meaning(
                Kind(node.kind), name.value, _uncited(node), text, cited(node.parts[-1]), _places([name])
            )
        return found

    @cached_property
    def stores(self) -> Meanings:
        return self._named(Kind.STORE)

    @cached_property
    def channels(self) -> Meanings:
        return self._named(Kind.CHANNEL)

    def _named(self, kind: Kind) -> Meanings:
        nodes = (node for file in (*self.declared.files, self.declared.file) for node in file)
        return {
            node[0].value: Meaning(
                kind,
                node[0].value,
                node.text,
                _said(_comment(node), glossary.KEYWORDS[kind]),
                places=_places([node[0]]),
            )
            for node in nodes
            if node.kind == kind
        }

    @cached_property
    def roles(self) -> Meanings:
        """With those that a variant has dropped."""
        written = (node for file in self.declared.files for node in file if node.kind in ("role", "branch"))
        found = {}
        for heading in (node[0] for node in written):
            name = heading.parts[0] or heading
            id, word = name.value or "setup", heading.kind.removesuffix("_heading")
            role = self.declared.roles.get(id)
            code = heading.text
            if role and role.parameters:
                code = re.sub(r"\s*\([^()]*\)$", "", code) + f" {role.parameters.text}"
            text = _said(_comment(heading), glossary.KEYWORDS[word])
            found[id] = Meaning(Kind.ROLE, id, code, text, places=_places([name]))
        return found

    @cached_property
    def properties(self) -> Meanings:
        return {
            id: self._lemma(
                Kind.PROPERTY,
                id,
                each.title,
                each.statement,
                f"{each.kind} of `{each.label}`" if each.label else "indistinguishability of the two sides",
            )
            for id, each in self.declared.lemmas.properties.items()
        }

    @cached_property
    def scenarios(self) -> Meanings:
        scenarios = self.declared.lemmas.scenarios.items()
        return {id: self._lemma(Kind.SCENARIO, id, each.title, each.statement) for id, each in scenarios}

    @cached_property
    def classes(self) -> Meanings:
        return {id: self._lemma(Kind.CLASS, id, c.title) for id, c in self.declared.lemmas.classes.items()}

    def _lemma(self, kind: Kind, id: str, title: str, statement: str = "", asks: str = "") -> Meaning:
        text = _said(statement, asks and f"It asks for {asks}.")
        return Meaning(kind, id, f"{kind} {id}: {title}", text, places=partial(self._stated, kind, id))

    def _stated(self, kind: Kind, id: str) -> list[Location]:
        with suppress(InputError):
            if place := stated_at(self.declared.lemma_folders, self.declared.lemma_buffers, kind, id):
                return [place]
        return []

    @cached_property
    def provers(self) -> Meanings:
        return {name: Meaning(Kind.PROVER, name, text=(each.title,)) for name, each in PROVERS.items()}

    @cached_property
    def qualities(self) -> Meanings:
        return {word: Meaning(Kind.KEYWORD, word, text=(glossary.QUALITIES[word],)) for word in QUALITIES}

    def labels(self, word: str) -> Meanings:
        """Those that fit a step with this keyword. Each leads to the step's counterparts, if it has any."""
        if word not in self._labels:
            self._labels[word] = dict(self._labels_for(word))
        return self._labels[word]

    @cached_property
    def _labels(self) -> dict[str, Meanings]:
        return {}

    def _labels_for(self, word: str) -> Iterator[tuple[str, Meaning]]:
        family = next(each for each in _LABEL_FAMILIES if word in each)
        steps: dict[str, list[tuple[str, Statement]]] = {}
        for role in self.declared.roles.values():
            for step in (each for each in role.statements if each.node.kind in family and each.label):
                steps.setdefault(step.label, []).append((role.id, step))
        about: dict[str, list[str]] = {}
        for prop in self.declared.lemmas.properties.values():
            is_asked = not self._asked or prop.id in self._asked
            if (
                is_asked
                and prop.label
                and word in (("secret",) if prop.kind is PropertyKind.SECRECY else _EVENTS)
            ):
                about.setdefault(prop.label, []).append(f"{prop.id}: {prop.statement or prop.title}")
        for label in dict.fromkeys((*steps, *about)):
            own = steps.get(label, [])
            others = [step for _, step in own if step.node.kind in _COUNTERPARTS.get(word, ())]
            code = "\n".join(f"{step.node.text}  # {role}" for role, step in own)
            source = "; ".join(dict.fromkeys(step.source for _, step in own if step.source))
            places = _places(step.node for step in others or (step for _, step in own))
            yield label, Meaning(Kind.LABEL, label, code, tuple(about.get(label, ())), source, places)

    @cached_property
    def _asked(self) -> set[str]:
        lines = (node for file in self.declared.files for node in file if node.kind == "verify")
        return {id.value for line in lines for id in line[0]}

    def file(self, name: Node, is_library: bool) -> Meaning | None:
        try:
            path = self.declared.loader.find(name, is_library)
        except InputError:
            return None
        if path is None:
            return Meaning(Kind.FILE, name.value, "use xor", (glossary.XOR,))
        file = self.declared.loader.read(path)
        header = next(node for node in file if node.kind == "header")
        notes = [(node[0].value, node[1].value) for node in file if node.kind == "note"]
        about = tuple(text for word, text in notes if word == "about")
        source = "; ".join(text for word, text in notes if word == "source")
        return Meaning(Kind.FILE, name.value, header.text, about, source, _places([header]))

    def files(self, is_library: bool) -> Meanings:
        """The libraries that this file can use, or the descriptions that it can be a variant of."""
        own, suffix = self.declared.file.source.path, LIBRARY_SUFFIX if is_library else DESCRIPTION_SUFFIX
        models = self.declared.suite.folders("models")
        found: dict[str, Path] = {}
        for folder in self.declared.loader.search_path(own.parent, is_library):
            # A file outside every suite may lie in a home folder, which is too large to walk.
            for path in sorted(folder.glob(f"{'**/' * (folder in models)}[!.]*{suffix}")):
                found.setdefault(path.relative_to(folder).with_suffix("").as_posix(), path)
        names = [name for name, path in found.items() if path != own] + [XOR_THEORY] * is_library
        return {name: Meaning(Kind.FILE, name) for name in names}
