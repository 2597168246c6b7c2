"""`lemmas/papers/cost.toml`: default models, routes, what functions stand for, and published figures."""

import math
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from n32verify.analyses.cost.meanings import PRIMITIVES, StandIn
from n32verify.errors import suggestion
from n32verify.language.suite import Suite
from n32verify.language.toml_file import Document, Table, TomlFile
from n32verify.resources import SHIPPED

# A whole number stays whole in `cost.json`. msgspec puts no bounds on a union, so `read_settings` does.
_Positive = Annotated[int | float, msgspec.Meta(description="a positive number")]
_Size = Annotated[int, msgspec.Meta(ge=1, le=2**16, description="a whole number from 1 to 65,536")]
_Position = Annotated[int, msgspec.Meta(ge=1, description="the number of an argument, from 1")]
_PATH = Path("lemmas", "papers", "cost.toml")


class Route(NamedTuple):
    title: str
    rtt: float
    """Milliseconds."""
    jitter: float = 0
    """The mean delay that is added to a packet, in milliseconds."""
    loss: float = 0
    """Percent of the packets."""
    bandwidth: float | None = None
    """Each way, in kbit/s."""

    @property
    def is_random(self) -> bool:
        return bool(self.jitter or self.loss)

    @property
    def conditions(self) -> str:
        more = {"{:g} ms of jitter": self.jitter, "{:g}% loss": self.loss, "{:g} kbit/s": self.bandwidth}
        return ", ".join([f"a round trip of {self.rtt:g} ms", *(k.format(v) for k, v in more.items() if v)])

    @property
    def name(self) -> str:
        return self.title or self.conditions


ROUTE_RANGES = {
    "rtt": (0, 3_600_000, "milliseconds"),
    "jitter": (0, 3_600_000, "milliseconds"),
    "loss": (0, 99, "percent"),
    "bandwidth": (1, 10**9, "kbit/s"),
}


def out_of_range(name: str, value: float | None) -> str:
    """What a field of a route must be, if it is not."""
    least, most, unit = ROUTE_RANGES[name]
    return (
        ""
        if value is None or least <= value <= most
        else f"must be from {least} to {most} {unit}, not {value:g}"
    )


class _LinkTable(Table, frozen=True):
    rtt: float
    jitter: float = 0
    loss: float = 0
    bandwidth: float | None = None


class _FunctionTable(Table, frozen=True):
    primitive: str = ""
    size: _Size | None = msgspec.field(name="bytes", default=None)
    arguments: tuple[_Position, ...] = ()


class SimulationTable(Table, frozen=True):
    also: tuple[str, ...] = ()
    """Models that a default run sends through the network model too."""
    signatures: tuple[str, ...] = ()
    """Those that it costs under every signature scheme."""
    twin: dict[str, str] = msgspec.field(default_factory=dict)
    """By model, a repair of it that is not its variant."""


class Published(Table, frozen=True):
    """Latencies in microseconds."""

    sending: _Positive
    receiving: _Positive
    note: str = ""

    @property
    def total(self) -> float:
        return self.sending + self.receiving


class Reference(Table, frozen=True):
    source: str
    title: str
    baseline: str
    options: dict[str, Published] = msgspec.field(name="option")
    method: str = ""


class CostSettings(Document, frozen=True):
    models: tuple[str, ...] = ()
    request: str = ""
    reply: str = ""
    """The labels of two secrets."""
    route: dict[str, _Positive] = msgspec.field(default_factory=dict)
    link: dict[str, _LinkTable] = msgspec.field(default_factory=dict)
    function: dict[str, _FunctionTable] = msgspec.field(default_factory=dict)
    simulation: SimulationTable = SimulationTable()
    reference: Reference | None = None

    @property
    def stand_ins(self) -> dict[str, StandIn]:
        return {name: StandIn(f.primitive, f.size or 0, f.arguments) for name, f in self.function.items()}

    @property
    def presets(self) -> tuple[Route, ...]:
        links = (Route(title, *msgspec.structs.astuple(link)) for title, link in self.link.items())
        return (*self.routes, *links)

    @property
    def routes(self) -> tuple[Route, ...]:
        return tuple(Route(title, rtt) for title, rtt in self.route.items())


def read_settings(suite: Suite) -> CostSettings:
    """The suite's own file, else the shipped one. A suite that lacks its models costs all of its own."""
    is_own = (suite.root / _PATH).is_file()
    file = TomlFile.read((suite.root if is_own else SHIPPED) / _PATH)
    settings = file.decode(CostSettings)
    for title, rtt in settings.route.items():
        _check_positive(file, rtt, "route", title)
        if fault := out_of_range("rtt", rtt):
            raise file.error(f"`{title}` {fault}", "route", title)
    for title, link in settings.link.items():
        for name in ROUTE_RANGES:
            if fault := out_of_range(name, getattr(link, name)):
                raise file.error(f"`{name}` {fault}", "link", title, name)
    for name, function in settings.function.items():
        _check_function(file, function, "function", name)
    if is_own and not suite.is_shipped:
        # The shipped libraries' functions keep their meaning.
        shipped = read_settings(Suite(SHIPPED)).function
        settings = msgspec.structs.replace(settings, function=shipped | settings.function)
    if reference := settings.reference:
        for model, figures in reference.options.items():
            _check_positive(file, figures.sending, "reference", "option", model, "sending")
            _check_positive(file, figures.receiving, "reference", "option", model, "receiving")
        if reference.baseline not in reference.options:
            raise file.error(f"the baseline `{reference.baseline}` has no figures", "reference", "baseline")
    if not is_own:
        also = tuple(each for each in settings.simulation.also if each in suite.model_ids)
        simulation = msgspec.structs.replace(settings.simulation, also=also)
        settings = msgspec.structs.replace(settings, simulation=simulation)
    if settings.models and (is_own or set(settings.models) <= set(suite.model_ids)):
        return settings
    return msgspec.structs.replace(
        settings, models=suite.model_ids, simulation=settings.simulation if is_own else SimulationTable()
    )


def _check_function(file: TomlFile, function: _FunctionTable, *keys: str) -> None:
    if not (function.primitive or function.size):
        raise file.error(f"`{keys[-1]}` needs a `primitive`, or its size in `bytes`", *keys)
    if function.primitive and function.primitive not in PRIMITIVES:
        hint = suggestion(function.primitive, PRIMITIVES, "choose from " + ", ".join(PRIMITIVES))
        raise file.error(f"`{function.primitive}` is no primitive", *keys, "primitive", hint=hint)
    if function.primitive and function.size:
        operation = PRIMITIVES[function.primitive].operation
        if not (operation and operation.is_one_way):
            raise file.error(
                f"`{function.primitive}` has a size of its own", *keys, "bytes", hint="remove `bytes`"
            )


def _check_positive(file: TomlFile, number: float, *keys: str) -> None:
    if not 0 < number < math.inf:
        raise file.error(f"`{keys[-1]}` must be a positive number", *keys)
