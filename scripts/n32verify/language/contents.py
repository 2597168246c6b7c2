"""Reads `models/contents.toml`: the headings and order under which reports list the models."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from n32verify.language.toml_file import TomlFile


@dataclass(frozen=True)
class Group:
    title: str
    models: tuple[str, ...]


def read_groups(path: Path, ids: Sequence[str]) -> tuple[Group, ...]:
    """Each id once: where it is listed, else behind the listed model whose folder it is in, else last."""
    listed = _listed(TomlFile.read(path)) if path.is_file() else []
    named = {model for group in listed for model in group.models}
    left = dict.fromkeys(sorted(ids, key=lambda id: id.split("/")))
    groups = []
    for group in listed:
        members = []
        for model in group.models:
            family = [id for id in left if id == model or (id.startswith(f"{model}/") and id not in named)]
            members += family
            left = {id: None for id in left if id not in family}
        groups.append(Group(group.title, tuple(members)))
    groups.append(Group("Other protocols" if groups else "Protocols", tuple(left)))
    return tuple(group for group in groups if group.models)


def _listed(file: TomlFile) -> list[Group]:
    file.allow_only(("format", "group"))
    groups = []
    for number in range(len(file.get(list, "group", default=[]))):
        file.allow_only(("title", "models"), "group", number)
        models = file.strings("group", number, "models")
        groups.append(Group(file.get(str, "group", number, "title"), models))
    return groups
