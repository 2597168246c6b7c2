"""The lattice of a model's leaks, and what is known of each point in it.

A point gives each kind of secret a timing. An attack carries over to more leaks, and what holds carries over
to fewer. So the smallest points that break a property and the largest that do not settle all the others.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import product

from n32verify.checker.replay import Attack, replay
from n32verify.checker.trace import Trace
from n32verify.engines.registry import PROVER_NAMES
from n32verify.gate.evidence import Opinion
from n32verify.gate.wording import TIMINGS
from n32verify.language.suite import Model
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol
from n32verify.protocol.problem import Leak, Problem, Property, Scenario, SecretClass
from n32verify.protocol.steps import New, Put
from n32verify.runner.results import HOLDING, Verdict
from n32verify.runner.verdicts import replays

Point = tuple[int, ...]
"""For each axis, an index of TIMINGS."""
PointJob = tuple[Point, Mapping[str, Opinion]]
"""What one job of one engine says of each property that it was asked."""

_TOP = len(TIMINGS) - 1
_MOST_LISTED_POINTS = 3**6
_STRONGEST_FIRST = (Verdict.PROVED, Verdict.BOUNDED, Verdict.VACUOUS, Verdict.ERROR, Verdict.UNKNOWN)


def every_point(axes: int) -> Iterator[Point]:
    return product(range(len(TIMINGS)), repeat=axes)


@lru_cache(maxsize=2**16)
def _bits(point: Point) -> int:
    """Each level in unary, so that one point is within another if its bits are."""
    return sum(((1 << level) - 1) << (_TOP * axis) for axis, level in enumerate(point))


def within(smaller: Point, larger: Point) -> bool:
    return not _bits(smaller) & ~_bits(larger)


def _lowered(point: Point, axis: int, level: int) -> Point:
    return (*point[:axis], level, *point[axis + 1 :])


def in_order(points: Iterable[Point]) -> list[Point]:
    """Few and late leaks first."""
    return sorted(set(points), key=lambda p: (sum(map(bool, p)), sum(p), [-level for level in p]))


def largest_avoiding(broken: Sequence[Point], tops: Set[Point]) -> set[Point]:
    """The maximal points that include none of `broken`, from `tops`, those that avoid all but its last.

    It is one step of Berge's algorithm for minimal transversals. A candidate is maximal if it can rise on no
    axis, so it is held against `broken` alone, and never against the other candidates.
    """
    floors = [*map(_bits, broken)]

    def is_maximal(point: Point) -> bool:
        absent = ~_bits(point)
        blocked = {lacking for floor in floors if (lacking := floor & absent).bit_count() == 1}
        return len(blocked) == len(point) - point.count(_TOP)

    hit = {top for top in tops if within(broken[-1], top)}
    below = {_lowered(top, axis, level - 1) for top in hit for axis, level in enumerate(broken[-1]) if level}
    return {*(tops - hit), *filter(is_maximal, below)}


@frozen
class Axis:
    """The secrets of one class that one role makes or stores."""

    secret_class: str
    role: str

    def __str__(self) -> str:
        return f"{self.secret_class}@{self.role}"


@frozen
class Space:
    """The leaks that a model can suffer, and the problem that each point of them poses."""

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
            Axis(secret_class, role.written_name)
            for role in self.protocol.roles
            for step in role.steps
            if isinstance(step, New | Put)
            for secret_class in self.protocol.classes_of(step)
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
    def max_prover_points(self) -> int:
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


@frozen
class Break:
    """A trace that replays at this very point."""

    property: str
    point: Point
    trace: Trace
    engine: str


@frozen
class PointVerdict:
    """The verdict on one property at one point."""

    verdict: Verdict
    source: Point
    """Where it was shown."""
    is_inferred: bool
    engines: tuple[str, ...] = ()
    bound: int | None = None


@frozen(kw_only=True)
class Threats:
    """The finished result for one model. Its mappings go by property."""

    space: Space
    classes: Mapping[str, SecretClass]
    breaks: Mapping[str, Sequence[Break]]
    attacks: Mapping[Break, Attack]
    """Each trace, replayed."""
    limits: Mapping[str, Sequence[Point]]
    complete: frozenset[str]
    """The properties whose limits all hold, so that no other set of leaks breaks them."""
    listed_points: Sequence[Point]
    """All, or none if there are too many."""
    verdicts: Mapping[tuple[str, Point], PointVerdict]
    """At the breaks, the limits and the listed points."""
    prover_points: int
    command: str
    """It sweeps the model again."""


@dataclass
class Frontier:
    """What is known so far."""

    space: Space
    jobs: list[PointJob] = field(default_factory=list)
    """It only grows."""
    recorded_jobs: list[PointJob] = field(default_factory=list)
    """Current ones. They give no verdict in a run, but can excuse an engine that abstains."""
    _breaks: dict[str, dict[Point, Break]] = field(default_factory=dict)
    _limits: dict[str, set[Point]] = field(default_factory=dict)
    _jobs_by_point: dict[Point, list[PointJob]] = field(default_factory=dict, init=False)
    _indexed: int = field(default=0, init=False)

    def breaks(self, prop: str) -> list[Break]:
        """The minimal ones."""
        found = self._breaks.get(prop, {})
        return [found[point] for point in in_order(found)]

    def all_breaks(self) -> Iterator[Break]:
        return (each for prop in self.space.properties for each in self.breaks(prop))

    def breaking(self, prop: str, point: Point) -> Break | None:
        found = self._breaks.get(prop, {})
        below = [point] if point in found else in_order(each for each in found if within(each, point))
        return found[below[0]] if below else None

    def limits(self, prop: str) -> list[Point]:
        """The maximal points with no known attack. When all of them hold, `breaks` is complete."""
        return in_order(self._tops(prop))

    def _tops(self, prop: str) -> set[Point]:
        return self._limits.get(prop, {(_TOP,) * len(self.space.axes)})

    def jobs_at(self, point: Point) -> Sequence[PointJob]:
        for job in self.jobs[self._indexed :]:
            self._jobs_by_point.setdefault(job[0], []).append(job)
        self._indexed = len(self.jobs)
        return self._jobs_by_point.get(point, ())

    def is_complete(self, prop: str) -> bool:
        return all(self.verdict_at(prop, point).verdict in HOLDING for point in self.limits(prop))

    @property
    def prover_points(self) -> set[Point]:
        return {point for point, job in self.jobs for each in job.values() if each.engine in PROVER_NAMES}

    def opinions_above(
        self, prop: str, point: Point, jobs: Iterable[PointJob]
    ) -> list[tuple[Point, Opinion]]:
        """Those that carry over to the point: they are for at least its leaks, and no attack refutes them."""
        return [
            (p, job[prop])
            for p, job in jobs
            if prop in job and within(point, p) and not self.breaking(prop, p)
        ]

    def verdict_at(self, prop: str, point: Point) -> PointVerdict:
        if found := self.breaking(prop, point):
            return PointVerdict(Verdict.ATTACK, found.point, found.point != point, (found.engine,))
        # All that is above a limit is broken.
        jobs = self.jobs_at(point) if point in self._tops(prop) else self.jobs
        above = self.opinions_above(prop, point, jobs)
        for verdict in _STRONGEST_FIRST:
            if sources := in_order(p for p, each in above if each.verdict is verdict):
                there = [each for p, each in above if each.verdict is verdict and p == sources[0]]
                engines = tuple(dict.fromkeys(each.engine for each in there))
                return PointVerdict(verdict, sources[0], sources[0] != point, engines, there[0].bound)
        return PointVerdict(Verdict.UNKNOWN, point, False)

    def replays(self, found: Break) -> bool:
        problem = self.space.problem(found.point, [found.property])
        return replays(problem, problem.properties[0], found.trace)

    def attack(self, found: Break) -> Attack:
        """Raises rather than let a trace that does not replay into a result."""
        problem = self.space.problem(found.point, [found.property])
        return replay(problem, problem.properties[0], found.trace)

    def add_break(self, found: Break) -> None:
        """Notes an attack that replays at its point, at the lowest point at which it still does."""
        for axis, level in enumerate(found.point):
            lower = (replace(found, point=_lowered(found.point, axis, each)) for each in range(level))
            found = next(filter(self.replays, lower), found)
        self.add_minimal_break(found)

    def add_minimal_break(self, found: Break) -> None:
        prop = found.property
        if not self.breaking(prop, found.point):
            kept = {p: each for p, each in self._breaks.get(prop, {}).items() if not within(found.point, p)}
            self._breaks[prop] = kept | {found.point: found}
            self._limits[prop] = largest_avoiding([*self._breaks[prop]], self._tops(prop))

    def finished(self, classes: Mapping[str, SecretClass], command: str) -> Threats:
        space = self.space
        listed = list(every_point(len(space.axes))) if space.size <= _MOST_LISTED_POINTS else []
        limits = {prop: self.limits(prop) for prop in space.properties}
        return Threats(
            space=space,
            classes=classes,
            breaks={prop: self.breaks(prop) for prop in space.properties},
            attacks={each: self.attack(each) for each in self.all_breaks()},
            limits=limits,
            complete=frozenset(filter(self.is_complete, space.properties)),
            listed_points=listed,
            verdicts={
                (prop, point): self.verdict_at(prop, point)
                for prop in space.properties
                for point in listed or (*(each.point for each in self.breaks(prop)), *limits[prop])
            },
            prover_points=len(self.prover_points),
            command=command,
        )
