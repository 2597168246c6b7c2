"""The leaks that a model can suffer, and the problem that each point of them poses."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from n32verify.analyses.threats.lattice import TIMINGS, Point
from n32verify.language.suite import Model
from n32verify.protocol.model import Protocol
from n32verify.protocol.problem import Problem
from n32verify.protocol.properties import Property
from n32verify.protocol.scenarios import Leak, Scenario
from n32verify.protocol.steps import New, Put


@dataclass(frozen=True)
class Axis:
    """The secrets of one class that one role makes or stores."""

    secret_class: str
    role: str

    def __str__(self) -> str:
        return f"{self.secret_class}@{self.role}"


@dataclass(frozen=True)
class Space:
    model: Model

    @cached_property
    def protocol(self) -> Protocol:
        """Each secret keeps only its most specific class, so that no leak reaches into another axis."""
        whole = self.model.protocol
        roles = (
            replace(
                role,
                steps=tuple(
                    replace(s, classes=s.classes[-1:]) if isinstance(s, New) else s for s in role.steps
                ),
            )
            for role in whole.roles
        )
        stores = (replace(store, classes=store.classes[-1:]) for store in whole.stores)
        return replace(whole, roles=tuple(roles), stores=tuple(stores))

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        found = (
            Axis(secret_class, role.name)
            for role in self.protocol.roles
            for step in role.steps
            if isinstance(step, New | Put)
            for secret_class in (step if isinstance(step, New) else self.protocol.store(step.store)).classes
        )
        return tuple(dict.fromkeys(found))

    @cached_property
    def properties(self) -> dict[str, Property]:
        """All that the model asks, under whichever scenario."""
        return {prop.id: prop for problem in self.model.problems for prop in problem.properties}

    @property
    def size(self) -> int:
        return int(len(TIMINGS) ** len(self.axes))

    @property
    def prover_allowance(self) -> int:
        """A quarter of the points. A single axis has three, and needs two of them to prove anything."""
        return max(self.size // 4, min(self.size, 2))

    def is_waived(self, engine: str, prop: str) -> bool:
        """A prover that cannot decide a property under one scenario is not tried under all the others."""
        waivers = (waiver for problem in self.model.problems for waiver in problem.waivers)
        return any((waiver.engine, waiver.property) == (engine, prop) for waiver in waivers)

    def leaks(self, point: Point) -> tuple[Leak, ...]:
        levels = zip(self.axes, point, strict=True)
        return tuple(Leak(axis.secret_class, TIMINGS[level], axis.role) for axis, level in levels if level)

    def spelled(self, point: Point) -> tuple[str, ...]:
        """`psk@setup after`, for each leak."""
        return tuple(
            f"{axis} {TIMINGS[level]}" for axis, level in zip(self.axes, point, strict=True) if level
        )

    def name(self, point: Point) -> str:
        return ", ".join(self.spelled(point)) or "no leak"

    def problem(self, point: Point, properties: Iterable[str]) -> Problem:
        code = "".join(TIMINGS[level][0] for level in point)
        scenario = Scenario(id=f"leaks-{code or 'none'}", title=self.name(point), leaks=self.leaks(point))
        wanted = set(properties)
        return Problem(self.protocol, scenario, tuple(p for p in self.properties.values() if p.id in wanted))
