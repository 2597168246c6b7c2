"""Builds one `Protocol` from a description, its parents and its libraries, and checks that its roles fit."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import islice

from n32verify.errors import InputError, suggestion
from n32verify.language import limits
from n32verify.language.branches import linked
from n32verify.language.channels import declared_channel, with_writers
from n32verify.language.drafts import Draft, completed, draft_of
from n32verify.language.goals import build_problems
from n32verify.language.honest_paths import with_honest_paths
from n32verify.language.lemmas import Lemmas
from n32verify.language.roles import Surroundings, build_paths, secret_classes
from n32verify.language.stores import Stores
from n32verify.language.symbols import Symbols
from n32verify.language.syntax import Node
from n32verify.language.two_sides import with_sides
from n32verify.protocol import steps
from n32verify.protocol.flow import secret_parts
from n32verify.protocol.model import Channel, Notes, Protocol, Store
from n32verify.protocol.problem import Problem
from n32verify.protocol.signature import Signature
from n32verify.protocol.steps import StoreStep, shapes_in
from n32verify.protocol.terms import App

_STORE_USES: tuple[set[type[steps.StoreStep]], ...] = (
    {steps.Put, steps.Read, steps.Absent},
    {steps.Put, steps.Take},
    {steps.Unique},
)


class Assembly:
    """Files are added with a parent before its variant, and libraries before the file that uses them."""

    def __init__(self, lemmas: Lemmas) -> None:
        self._lemmas = lemmas
        self.symbols = Symbols()
        self._channels: dict[str, Channel] = {}
        self._stores: dict[str, Store] = {}
        self.drafts: dict[str, Draft] = {}
        self._notes = Notes()
        self._lines: dict[str, list[Node]] = {"verify": [], "run": [], "bound": [], "waive": []}

    def add_description(self, file: Node) -> None:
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
            elif node.kind == "channel":
                _state_once(stated, "channel", node[0].value, node[0])
                self._channels[node[0].value] = declared_channel(node)
            elif node.kind in ("role", "branch"):
                draft = draft_of(node)
                _state_once(stated, "role", draft.id, draft.name)
                if edit := amended.get(draft.id):
                    hint = f"move `in {draft.id}` below it, or make the change here"
                    raise draft.name.error(f"this role would undo the edits at {edit.location}", hint)
                self.drafts[draft.id] = draft
            elif node.kind == "amendment":
                draft = self._draft(node[0])
                amended[draft.id] = node
                edits = (*draft.edits, *filter(None, node.parts[2:]))
                self.drafts[draft.id] = replace(
                    draft, parameters=node.parts[1] or draft.parameters, edits=edits
                )
            elif node.kind == "drop_role":
                del self.drafts[self._draft(node[0]).id]
            elif node.kind == "bound":
                _state_once(stated, "the", "bound", node)

    def finish(self, model_id: str, header: Node) -> tuple[Protocol, tuple[Problem, ...]]:
        drafts = {name: completed(draft, self.drafts) for name, draft in self.drafts.items()}
        if not drafts:
            raise header.error("this description has no role", "add one: `role name:` and its indented steps")
        table = self.symbols.table
        declared = Signature(tuple(each.symbol for each in table.values()))
        stores = Stores(self._stores, (each for draft in drafts.values() for each in draft.statements))
        surroundings = Surroundings(table, declared, drafts, stores, self._channels, self._lemmas.classes)
        roles = linked({name: build_paths(draft, surroundings) for name, draft in drafts.items()}, stores)
        steps = [step for role in roles for step in role.steps]
        shapes = [App(symbol) for step in steps for pattern in step.patterns for symbol in shapes_in(pattern)]
        used_stores = {step.store for step in steps if isinstance(step, StoreStep)} | {stores.clock}
        terms = [*shapes, *(term for step in steps for term in step.terms)]
        has_sides = any(step.eithers for step in steps)
        protocol = Protocol(
            id=model_id,
            title=header[1].value,
            signature=declared.used_by(terms, with_tests=has_sides),
            roles=roles,
            stores=tuple(store for store in stores.all.values() if store.name in used_stores),
            clock=stores.clock,
            runs=tuple(tuple(self._draft(name).id for name in line[0]) for line in self._lines["run"]),
            bound=self._bound(),
            parent=header[3].value if header[0].value == "variant" else None,
            notes=self._notes,
        )
        _check_coherence(protocol)
        unprotected = [channel.name for channel in protocol.channels if not channel.is_authentic]
        complete = with_sides if has_sides else with_honest_paths
        protocol = complete(with_writers(protocol, unprotected))
        if not self._lines["verify"]:
            raise header.error("this description asks for nothing", "add `verify PROPERTY under no-leak`")
        return protocol, build_problems(protocol, self._lines["verify"], self._lines["waive"], self._lemmas)

    def _add_notes(self, file: Node) -> None:
        def said(keyword: str) -> tuple[str, ...]:
            return tuple(node[1].value for node in file if node.kind == "note" and node[0].value == keyword)

        omits = list(self._notes.omits)
        for text in (node[0] for node in file if node.kind == "drop_omits"):
            meant = [note for note in omits if text.value and note.startswith(text.value)]
            if len(meant) != 1:
                hint = suggestion(text.value, omits, "give the first words of one of the parent's")
                raise text.error(f"{len(meant) or 'no'} inherited `omits` start like this", hint)
            omits.remove(meant[0])
        self._notes = Notes(
            source="; ".join(said("source")) or self._notes.source,
            about=said("about"),
            omits=(*omits, *said("omits")),
            adds=self._notes.adds + said("adds"),
            lesson=" ".join(said("lesson")),
        )

    def _draft(self, name: Node) -> Draft:
        if name.value not in self.drafts:
            raise name.error(f"unknown role `{name.value}`", suggestion(name.value, self.drafts))
        return self.drafts[name.value]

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


def _check_coherence(protocol: Protocol) -> None:
    _check_starts(protocol)
    _check_stores(protocol)
    _check_channels(protocol)
    _check_events(protocol)
    _check_claims(protocol)
    _check_secrets(protocol)


def _check_starts(protocol: Protocol) -> None:
    for role in protocol.roots:
        if role.parameters:
            hint = f"add `start many {role.name}({', '.join(role.parameters)})` to a setup"
            raise InputError(f"role `{role.name}` has parameters, but no step starts it", role.location, hint)
    order: TopologicalSorter[str] = TopologicalSorter()
    for role, step in protocol.steps(steps.Start):
        order.add(step.role, role.name)
    try:
        order.prepare()
    except CycleError as error:
        circle = error.args[1]
        closing = next(s for r, s in protocol.steps(steps.Start) if [r.name, s.role] == circle[-2:])
        raise InputError(
            "roles start each other in a circle: " + " -> ".join(circle),
            closing.location,
            "write a loop with a store: one instance puts, and the next takes",
        ) from None


def _check_stores(protocol: Protocol) -> None:
    first_uses: dict[str, dict[type[steps.StoreStep], steps.StoreStep]] = {}
    for _, step in protocol.steps(steps.StoreStep):
        uses = first_uses.setdefault(step.store, {})
        for kind, other in uses.items():
            if not any({kind, type(step)} <= allowed for allowed in _STORE_USES):
                raise InputError(
                    f"`{step.name}` cannot share its store with `{other.name}` at {other.location}",
                    step.location,
                    "a store is used with put, read and absent; with put and take; or with unique alone",
                )
        uses.setdefault(type(step), step)
        if isinstance(step, steps.Unique) and protocol.store(step.store).classes:
            message = f"`unique` records no entries that could leak, yet `{step.store}` has a class"
            raise InputError(message, step.location, "remove the class from the store")


def _check_channels(protocol: Protocol) -> None:
    sent = [(protocol.store(step.store).channel, step.name) for _, step in protocol.steps(steps.Put)]
    for _, step in protocol.steps(steps.Take):
        channel, label = protocol.store(step.store).channel, step.name.split()[-1]
        labels = [name.split()[-1] for other, name in sent if other == channel]
        if channel and channel.is_authentic and label not in labels:
            hint = suggestion(
                label, labels, "on a channel, a message reaches only a `receive` with its label"
            )
            raise InputError(f"no role sends `{label}` on `{channel.name}`", step.location, hint)


def _check_events(protocol: Protocol) -> None:
    first: dict[str, steps.Begin | steps.End] = {}
    for _, step in protocol.all_steps():
        if isinstance(step, steps.Begin | steps.End):
            other = first.setdefault(step.label, step)
            if len(other.args) != len(step.args):
                raise InputError(
                    f"`{step.label}` has {len(step.args)} arguments here, "
                    f"and {len(other.args)} at {other.location}",
                    step.location,
                    "give all its steps the same arguments in the same order",
                )


def _check_claims(protocol: Protocol) -> None:
    has_honest_names = any(step.honest for _, step in protocol.steps(steps.New))
    listed = {role for run in protocol.runs for role in run}
    for role, claim in protocol.steps(steps.Claim):
        if claim.peers and not has_honest_names:
            hint = "make the ids of honest parties with `new honest`"
            raise InputError("this claim can never count: no name is honest", claim.location, hint)
        is_left_out = role.written_name not in listed | protocol.started_in_branches
        if protocol.runs and protocol.listens(role) and is_left_out:
            message = f"role `{role.written_name}` makes a claim, but is in no honest run"
            raise InputError(message, claim.location, "add it to a `run` line")


def _check_secrets(protocol: Protocol) -> None:
    for label, step in {step.label: step for _, step in protocol.steps(steps.Secret)}.items():
        if next(islice(secret_parts(protocol, label), limits.PARTS_OF_A_SECRET, None), None):
            message = f"the secrets labelled `{label}` have more than {limits.PARTS_OF_A_SECRET} parts"
            raise InputError(
                message, step.location, "each part of a tuple is a claim: name those that matter"
            )
