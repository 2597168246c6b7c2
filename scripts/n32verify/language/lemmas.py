"""Reads the properties, scenarios and classes of secret in `lemmas/`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import field

from n32verify.errors import suggestion
from n32verify.language.buffers import Buffers
from n32verify.language.toml_file import Document, Table, TomlFile
from n32verify.protocol.frozen import frozen
from n32verify.protocol.location import Location
from n32verify.protocol.problem import Leak, Property, PropertyKind, Scenario, SecretClass, Timing, used_under

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")


@frozen
class Lemmas:
    properties: Mapping[str, Property]
    scenarios: Mapping[str, Scenario]
    classes: Mapping[str, SecretClass]


class _PropertyTable(Table, frozen=True):
    kind: str
    label: str = ""
    title: str | None = None
    statement: str = ""
    subject: str | None = None


class _ScenarioTable(Table, frozen=True):
    title: str | None = None
    statement: str = ""
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    anytime: tuple[str, ...] = ()
    weaknesses: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    may_leak_nothing: bool = False
    passive: bool = False


class _LemmaFile(Document, frozen=True):
    """Its entries are decoded one by one, since one that is hidden is not read."""

    property: dict[str, object] = field(default_factory=dict)
    scenario: dict[str, object] = field(default_factory=dict)
    secret_class: dict[str, object] = field(default_factory=dict, name="class")


def read_lemmas(folders: Sequence[Path], buffers: Buffers) -> Lemmas:
    """An earlier folder's entries hide a later one's."""
    layers = _layers(folders, buffers)
    for file in (file for layer in layers for file in layer):
        file.decode(_LemmaFile)
    classes = {id: SecretClass(id, file.decode(str, "class", id)) for id, file in _entries(layers, "class")}
    return Lemmas(
        properties={id: _property(file, id) for id, file in _entries(layers, "property")},
        scenarios={id: _scenario(file, id, classes) for id, file in _entries(layers, "scenario")},
        classes=classes,
    )


def stated_at(folders: Sequence[Path], buffers: Buffers, table: str, id: str) -> Location | None:
    """Where the `property`, `scenario` or `class` stands that `read_lemmas` gives for this id."""
    file = dict(_entries(_layers(folders, buffers), table)).get(id)
    return file.locate(table, id) if file else None


def lemma_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.toml"))


def _layers(folders: Sequence[Path], buffers: Buffers) -> list[list[TomlFile]]:
    return [[TomlFile.parse(buffers.read(path)) for path in lemma_files(folder)] for folder in folders]


def _entries(layers: list[list[TomlFile]], table: str) -> Iterator[tuple[str, TomlFile]]:
    visible: dict[str, TomlFile] = {}
    for layer in reversed(layers):
        stated: dict[str, TomlFile] = {}
        for file in layer:
            for id in file.data.get(table, ()):
                if not _ID.fullmatch(id):
                    raise file.error(f"`{id}` is no id", table, id, hint="use letters, digits, `-` and `_`")
                if id in stated:
                    first = stated[id].locate(table, id)
                    raise file.error(f"{table} `{id}` is stated twice", table, id, hint=f"also at {first}")
                stated[id] = file
        visible |= stated
    return iter(visible.items())


def _property(file: TomlFile, id: str) -> Property:
    table = file.decode(_PropertyTable, "property", id)
    if table.kind not in list(PropertyKind):
        hint = suggestion(table.kind, PropertyKind)
        raise file.error(f"unknown kind `{table.kind}`", "property", id, "kind", hint=hint)
    if table.kind == PropertyKind.INDISTINGUISHABILITY and table.label:
        hint = "remove it: the property is about every `either` of a description"
        raise file.error("indistinguishability has no label", "property", id, "label", hint=hint)
    if table.kind != PropertyKind.INDISTINGUISHABILITY and "label" not in file.data["property"][id]:
        raise file.error("`label` is missing", "property", id, "label", hint="add it, as a string")
    return Property(
        id=id,
        kind=PropertyKind(table.kind),
        label=table.label,
        title=id if table.title is None else table.title,
        statement=table.statement,
        subject=table.label if table.subject is None else table.subject,
    )


def _scenario(file: TomlFile, id: str, classes: Mapping[str, SecretClass]) -> Scenario:
    table = file.decode(_ScenarioTable, "scenario", id)
    leaks = []
    lists = {Timing.BEFORE: table.before, Timing.AFTER: table.after, Timing.ANYTIME: table.anytime}
    for timing, selectors in lists.items():
        for index, selector in enumerate(selectors):
            if used_under(packed := "".join(selector.split())):
                if timing is Timing.ANYTIME:
                    message, hint = (
                        f"`{packed}` cannot be revealed",
                        "name a class, so that its secrets can have tags",
                    )
                    raise file.error(message, "scenario", id, timing.value, index, hint=hint)
                leaks.append(Leak(packed, timing))
                continue
            name, narrowed, role = selector.partition("@")
            if name not in classes:
                hint = suggestion(
                    name, classes, "declare it under `[class]`, or write `g^_` or `FUNCTION(_)`"
                )
                raise file.error(f"unknown class `{name}`", "scenario", id, timing.value, index, hint=hint)
            leaks.append(Leak(name, timing, role if narrowed else None))
    return Scenario(
        id=id,
        title=id if table.title is None else table.title,
        statement=table.statement,
        leaks=tuple(leaks),
        weaknesses=table.weaknesses,
        reads=table.read,
        writes=table.write,
        may_leak_nothing=table.may_leak_nothing,
        is_passive=table.passive,
    )
