"""Gathers the declarations of a description, its parents and its libraries into one `Protocol`."""

from dataclasses import replace

from n32verify.errors import suggestion
from n32verify.language import limits
from n32verify.language.coherence import check_coherence
from n32verify.language.drafts import Draft, completed, draft_of
from n32verify.language.goals import build_problems
from n32verify.language.lemmas import Lemmas
from n32verify.language.roles import Surroundings, build_role, secret_classes
from n32verify.language.symbols import SYMBOL_KINDS, built_in_symbols, declare
from n32verify.language.syntax import Node
from n32verify.protocol.model import Notes, Protocol, Store
from n32verify.protocol.patterns import shapes_in
from n32verify.protocol.problem import Problem
from n32verify.protocol.signature import Signature
from n32verify.protocol.steps import StoreStep
from n32verify.protocol.terms import App


class Assembly:
    """Files are added with a parent before its variant, and libraries before the file that uses them."""

    def __init__(self, lemmas: Lemmas) -> None:
        self._lemmas = lemmas
        self._symbols = built_in_symbols()
        self._stores: dict[str, Store] = {}
        self._drafts: dict[str, Draft] = {}
        self._notes = Notes()
        self._lines: dict[str, list[Node]] = {"verify": [], "run": [], "bound": [], "waive": []}

    def add_symbols(self, file: Node) -> None:
        for node in file:
            if node.kind in SYMBOL_KINDS:
                declare(node, self._symbols)

    def add_description(self, file: Node) -> None:
        self.add_symbols(file)
        self._add_notes(file)
        for kind, inherited in self._lines.items():
            own = [node for node in file if node.kind == kind]
            self._lines[kind] = own if own or kind == "waive" else inherited
        stated: dict[tuple[str, str], Node] = {}
        amended: dict[str, Node] = {}
        for node in file:
            if node.kind == "store":
                _state_once(stated, "store", node[0].value, node[0])
                classes = secret_classes(node.parts[1], self._lemmas.classes)
                self._stores[node[0].value] = Store(name=node[0].value, classes=classes)
            elif node.kind in ("role", "branch"):
                draft = draft_of(node)
                _state_once(stated, "role", draft.id, draft.name)
                if edit := amended.get(draft.id):
                    hint = f"move `in {draft.id}` below it, or make the change here"
                    raise draft.name.error(f"this role would undo the edits at {edit.location}", hint)
                self._drafts[draft.id] = draft
            elif node.kind == "amendment":
                draft = self._draft(node[0])
                amended[draft.id] = node
                edits = (*draft.edits, *filter(None, node.parts[2:]))
                self._drafts[draft.id] = replace(
                    draft, parameters=node.parts[1] or draft.parameters, edits=edits
                )
            elif node.kind == "drop_role":
                del self._drafts[self._draft(node[0]).id]
            elif node.kind == "bound":
                _state_once(stated, "the", "bound", node)

    def finish(self, model_id: str, header: Node) -> tuple[Protocol, tuple[Problem, ...]]:
        drafts = {name: completed(draft, self._drafts) for name, draft in self._drafts.items()}
        if not drafts:
            raise header.error("this description has no role", "add one: `role name:` and its indented steps")
        declared = Signature(tuple(each.symbol for each in self._symbols.values()))
        surroundings = Surroundings(self._symbols, declared, drafts, self._stores, self._lemmas.classes)
        roles = tuple(build_role(draft, surroundings) for draft in drafts.values())
        steps = [step for role in roles for step in role.steps]
        shapes = [App(symbol) for step in steps for pattern in step.patterns for symbol in shapes_in(pattern)]
        used_stores = {step.store for step in steps if isinstance(step, StoreStep)}
        protocol = Protocol(
            id=model_id,
            title=header[1].value,
            signature=declared.used_by([*shapes, *(term for step in steps for term in step.terms)]),
            roles=roles,
            stores=tuple(store for store in self._stores.values() if store.name in used_stores),
            runs=tuple(tuple(self._draft(name).id for name in line[0]) for line in self._lines["run"]),
            bound=self._bound(),
            parent=header[3].value if header[0].value == "variant" else None,
            notes=self._notes,
        )
        check_coherence(protocol)
        if not self._lines["verify"]:
            raise header.error("this description asks for nothing", "add `verify PROPERTY under no-leak`")
        return protocol, build_problems(protocol, self._lines["verify"], self._lines["waive"], self._lemmas)

    def _add_notes(self, file: Node) -> None:
        def said(keyword: str) -> tuple[str, ...]:
            return tuple(node[1].value for node in file if node.kind == "note" and node[0].value == keyword)

        self._notes = Notes(
            source="; ".join(said("source")) or self._notes.source,
            about=said("about"),
            omits=self._notes.omits + said("omits"),
            adds=self._notes.adds + said("adds"),
            lesson=" ".join(said("lesson")),
        )

    def _draft(self, name: Node) -> Draft:
        if name.value not in self._drafts:
            raise name.error(f"unknown role `{name.value}`", suggestion(name.value, self._drafts))
        return self._drafts[name.value]

    def _bound(self) -> int | None:
        for line in self._lines["bound"]:
            if not 1 <= int(line[0].value) <= limits.BOUND:
                raise line[0].error(f"the bound must be from 1 to {limits.BOUND}")
            return int(line[0].value)
        return None


def _state_once(stated: dict[tuple[str, str], Node], what: str, name: str, node: Node) -> None:
    first = stated.setdefault((what, name), node)
    if first is not node:
        raise node.error(
            f"{what} `{name}` is declared twice", f"rename or remove one; the first is at {first.location}"
        )
