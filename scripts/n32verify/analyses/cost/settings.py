"""`lemmas/papers/cost.toml`: the default models, the routes, and published figures to compare with."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from n32verify.language.suite import Suite
from n32verify.language.toml_file import TomlFile
from n32verify.resources import SHIPPED

_PATH = Path("lemmas", "papers", "cost.toml")


@dataclass(frozen=True)
class Route:
    title: str
    rtt: float
    """Milliseconds."""


@dataclass(frozen=True)
class Published:
    """Latencies in microseconds."""

    sending: float
    receiving: float
    note: str = ""

    @property
    def total(self) -> float:
        return self.sending + self.receiving


@dataclass(frozen=True)
class Reference:
    source: str
    title: str
    method: str
    baseline: str
    options: Mapping[str, Published]


@dataclass(frozen=True)
class CostSettings:
    models: tuple[str, ...]
    request: str
    reply: str
    """The labels of two secrets."""
    routes: tuple[Route, ...]
    reference: Reference | None


def read_settings(suite: Suite) -> CostSettings:
    """The suite's own file, else the shipped one. A suite that lacks its models costs all of its own."""
    is_own = (suite.root / _PATH).is_file()
    file = TomlFile.read((suite.root if is_own else SHIPPED) / _PATH)
    file.allow_only(("format", "models", "request", "reply", "route", "reference"))
    models = file.strings("models")
    if not models or not (is_own or set(models) <= set(suite.model_ids)):
        models = suite.model_ids
    routes = file.get(dict, "route", default={})
    return CostSettings(
        models=models,
        request=file.get(str, "request", default=""),
        reply=file.get(str, "reply", default=""),
        routes=tuple(Route(title, _positive(file, "route", title)) for title in routes),
        reference=_reference(file) if "reference" in file.data else None,
    )


def _reference(file: TomlFile) -> Reference:
    file.allow_only(("source", "title", "method", "baseline", "option"), "reference")
    options = {}
    for model in file.get(dict, "reference", "option"):
        keys = ("reference", "option", model)
        file.get(dict, *keys)
        file.allow_only(("sending", "receiving", "note"), *keys)
        sending, receiving = _positive(file, *keys, "sending"), _positive(file, *keys, "receiving")
        options[model] = Published(sending, receiving, file.get(str, *keys, "note", default=""))
    baseline = file.get(str, "reference", "baseline")
    if baseline not in options:
        raise file.error(f"the baseline `{baseline}` has no figures", "reference", "baseline")
    source, title = file.get(str, "reference", "source"), file.get(str, "reference", "title")
    return Reference(source, title, file.get(str, "reference", "method", default=""), baseline, options)


def _positive(file: TomlFile, *keys: str) -> float:
    number = file.get(dict, *keys[:-1]).get(keys[-1])
    if isinstance(number, bool) or not isinstance(number, int | float) or not 0 < number < math.inf:
        raise file.error(f"`{keys[-1]}` must be a positive number", *keys)
    return number
