"""Searches for an honest run: one in which messages are only forwarded, each to a receive that it is meant
for.

The search is depth first, likeliest move first, with conflict-directed backjumping (Prosser, "Hybrid
algorithms for the constraint satisfaction problem", 1993). At a dead end it goes back to the latest choice
that the dead end depends on, and rules that choice out. A conflict set is an integer, with a bit for each
depth of the trail.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from n32verify.checker.machine import Machine
from n32verify.checker.trace import Execution, Move
from n32verify.checker.values import Evaluator
from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.problem import Problem, Scenario
from n32verify.protocol.sides import Side
from n32verify.protocol.terms import Term, variables
from n32verify.protocol.theories import normal_form
from n32verify.traces.blocked_run import explain
from n32verify.traces.forwarding import (
    ATTEMPT,
    COMPARISON,
    STEP,
    Budget,
    CapError,
    InstanceStep,
    Misdelivery,
    Offer,
    OutOfWorkError,
    PartialRun,
    Sources,
    Topology,
    Watch,
    find_misdelivery,
)
from n32verify.traces.propagation import narrow
from n32verify.traces.witness import OPENING

_QUICK_WORK = 150_000
_THOROUGH_WORK = 700_000
# On top of either: enough to run every step, and to take every choice back.
_WORK_PER_STEP = 400
_GAVE_UP = "the search for an honest run gave up"


@frozen
class HonestRun:
    """The roles run with messages only forwarded: each receive's recipe is one handle."""

    execution: Execution
    """As far as it got."""
    stuck: str = ""
    """If there is no such run: the step, and the subterm that differs."""
    gave_up: str = ""
    """If the search found no such run, but could not rule one out: why."""
    was_capped: bool = False
    """It gave up for want of time or memory, so another try may end otherwise."""
    side: Side | None = None

    def on(self, side: Side) -> "HonestRun":
        stuck, gave_up = (cause and f"on the {side} side, {cause}" for cause in (self.stuck, self.gave_up))
        return replace(self, stuck=stuck, gave_up=gave_up, side=side)


@dataclass
class BestRun:
    """The best that any search has reached, from which a failure is explained."""

    run: PartialRun
    steps: int = -1
    misdelivery: Misdelivery | None = None
    """Why the run does not count, if it is complete."""


def search_honest_runs(protocol: Protocol, watch: Watch = lambda: None) -> tuple[HonestRun, ...]:
    """One for each `run` line. Commands use `runner.honest_runs`, which adds caps and a cache."""
    return tuple(_honest_run(Topology(protocol, listed), watch) for listed in protocol.listed_roles)


def completes(protocol: Protocol, listed: Counter[str]) -> bool:
    """Whether these roles have an honest run."""
    run = _honest_run(Topology(protocol, listed), lambda: None)
    return not (run.stuck or run.gave_up)


def execute(protocol: Protocol, moves: Iterable[Move]) -> Execution:
    """Makes the moves of an honest run again. Raises Stop if one is not possible."""
    machine = Machine(_problem(protocol))
    for move in moves:
        machine.perform(move)
    return machine.execution()


def _problem(protocol: Protocol) -> Problem:
    return Problem(protocol, Scenario(id="honest"), ())


def _honest_run(topology: Topology, watch: Watch) -> HonestRun:
    def construct(symbol: str, args: tuple[Term, ...]) -> Term:
        watch()
        return normal_form(symbol, args)

    start = PartialRun(
        topology, Machine(_problem(topology.protocol), Evaluator(topology.protocol.signature, construct))
    )
    best = BestRun(start)
    try:
        return _outcome(start, best, watch)
    except CapError as cap:
        return HonestRun(best.run.machine.execution(), gave_up=f"{_GAVE_UP}: {cap}", was_capped=True)


def _outcome(start: PartialRun, best: BestRun, watch: Watch) -> HonestRun:
    try:
        run = _complete_run(start, best, watch)
    except OutOfWorkError:
        cause = (
            f"{_GAVE_UP}: there are too many ways to hand out the messages and entries. The best that it "
            f"tried sticks {explain(best.run, best.misdelivery)}. To leave fewer ways, give each send and "
            "its receive one label, and look entries up by key"
        )
        return HonestRun(best.run.machine.execution(), gave_up=cause)
    if run:
        return HonestRun(run.machine.execution())
    return HonestRun(
        best.run.machine.execution(), f"the honest run sticks {explain(best.run, best.misdelivery)}"
    )


def _complete_run(start: PartialRun, best: BestRun, watch: Watch) -> PartialRun | None:
    """Nearly every description is decided by the first search, which needs no preparation."""
    topology = start.topology

    def budget(work: int) -> Budget:
        return Budget(work + _WORK_PER_STEP * len(topology.steps), watch)

    with suppress(OutOfWorkError):
        return BackjumpingSearch(
            start, topology.sources, topology.sources, budget(_QUICK_WORK), best
        ).complete_run()
    sources, is_hopeless = narrow(topology, budget(_THOROUGH_WORK), watch)
    one_pass = COMPARISON * sum(map(len, sources.values()))
    if not is_hopeless:
        return BackjumpingSearch(
            start, sources, sources, budget(_THOROUGH_WORK + one_pass), best
        ).complete_run()
    with suppress(OutOfWorkError):
        # Only to get as near to the obstacle as can be.
        BackjumpingSearch(
            start, topology.sources, sources, budget(_QUICK_WORK + one_pass), best
        ).complete_run()
    return None


class _Exclusion(NamedTuple):
    conflict: int
    stops_at: int | None
    """The step at which the instance stops on this source. None if the trouble comes later, or elsewhere."""
    for_any_source: bool = False


class BackjumpingSearch:
    def __init__(
        self, start: PartialRun, sources: Sources, likely: Sources, budget: Budget, best: BestRun
    ) -> None:
        """Of its `sources`, a choice tries the `likely` ones first."""
        self._run, self._topology = start, start.topology
        self._sources, self._likely, self._budget, self._best = sources, likely, budget, best
        self._trail: list[tuple[PartialRun, Offer]] = []
        self._excluded: dict[InstanceStep, dict[InstanceStep, _Exclusion]] = defaultdict(dict)
        self._expiring: dict[int, list[Offer]] = defaultdict(list)
        """The exclusions, by how much of the trail they rest on."""
        self._depths: dict[InstanceStep, int] = {}
        self._causes: dict[InstanceStep, int] = {}
        """For each choice made, the choices that decide the value that it got."""
        self._inputs = cache(lambda actor: _inputs(self._topology.roles[actor]))

    def complete_run(self) -> PartialRun | None:
        """None if there is none. Raises OutOfWorkError."""
        try:
            return self._search()
        except OutOfWorkError:
            self._note_progress()
            raise

    def _search(self) -> PartialRun | None:
        while True:
            while self._run.unfinished and self._advance():
                pass
            if self._run.unfinished:
                self._note_progress()
                conflict: int | None = min(self._conflict(actor) or 0 for actor in self._run.unfinished)
            elif misdelivery := find_misdelivery(self._run, self._budget):
                if not self._best.misdelivery:
                    self._best.run, self._best.misdelivery = self._run, misdelivery
                conflict = self._whole_trail
            else:
                return self._run
            while conflict:
                actor = self._jump_back(conflict)
                conflict = self._conflict(actor) if actor in self._topology.required else None
            if conflict == 0:
                return None

    @property
    def _whole_trail(self) -> int:
        return (1 << len(self._trail)) - 1

    def _choices(self) -> Iterator[InstanceStep]:
        return iter(dict.fromkeys(filter(None, map(self._run.choice, self._topology.roles))))

    def _advance(self) -> bool:
        """The likely sources of every choice come before the others."""
        for sources in (self._likely, self._sources):
            offers: list[Offer] = []
            for choice in self._choices():
                untried = sources[choice].difference(self._excluded[choice])
                self._budget.spend(COMPARISON * len(untried))
                offers += sorted(self._run.offers(choice, untried))
            if any(map(self._attempt, sorted(offers, key=lambda offer: offer.rank))):
                return True
        return False

    def _attempt(self, offer: Offer) -> bool:
        choice, depth = offer.choice, len(self._trail)
        after, stop = self._run.attempt(choice, offer.source)
        reached = InstanceStep(choice.actor, after.machine.running[choice.actor].position)
        self._budget.spend(ATTEMPT + len(after.made) // 10 + STEP * (reached.position - choice.position))
        self._depths[choice] = depth
        self._causes[choice] = 1 << depth | self._causes_of(offer.source)
        if stop is None:
            self._trail.append((self._run, offer))
            self._run = after
        elif isinstance(self._topology.steps[reached], steps.Absent | steps.Unique):
            # Any move may have decided a race.
            self._exclude(offer, _Exclusion(self._whole_trail, reached.position))
        else:
            causes = self._causes_of(reached)
            self._exclude(
                offer, _Exclusion(causes & self._whole_trail, reached.position, not causes >> depth)
            )
        return stop is None

    def _causes_of(self, place: InstanceStep) -> int:
        positions = self._inputs(place.actor)[place.position] if place.position != OPENING else ()
        self._budget.spend(len(positions))
        return reduce(or_, (self._causes[InstanceStep(place.actor, each)] for each in positions), 0)

    def _exclude(self, offer: Offer, exclusion: _Exclusion) -> None:
        self._excluded[offer.choice][offer.source] = exclusion
        self._expiring[exclusion.conflict.bit_length()].append(offer)

    def _jump_back(self, conflict: int) -> str:
        """Undoes the latest choice of the conflict, and returns whose it was."""
        depth = conflict.bit_length() - 1
        for length in range(depth + 1, len(self._trail) + 1):
            for expired in self._expiring.pop(length, ()):
                del self._excluded[expired.choice][expired.source]
        self._run, offer = self._trail[depth]
        del self._trail[depth:]
        self._exclude(offer, _Exclusion(conflict & self._whole_trail, None))
        return offer.choice.actor

    def _conflict(self, actor: str) -> int | None:
        """Why the instance, and all that it waits for, can never go on. None if one of them can."""
        run, conflict, waiting = self._run, 0, [actor]
        for choice in filter(None, map(run.choice, waiting)):
            self._budget.spend(len(self._sources[choice]))
            excluded = self._excluded[choice]
            if hopeless := [each.conflict for each in excluded.values() if each.for_any_source]:
                conflict |= min(hopeless)
                continue
            awaited = set()
            for source in self._sources[choice]:
                if source in excluded:
                    conflict |= excluded[source].conflict
                elif not run.has(source):
                    awaited.add(source.actor)
                elif rival := run.rival(choice, source):
                    conflict |= 1 << self._depths[rival]
                else:
                    return None
            waiting += sorted(awaited.difference(waiting))
        return conflict

    def _note_progress(self) -> None:
        """A run in which the search itself holds a move back says nothing of where the mistake is."""
        beyond = [0]
        for choice in self._choices():
            for exclusion in self._excluded[choice].values():
                if exclusion.stops_at is None:
                    return
                beyond.append(exclusion.stops_at - choice.position)
        done = sum(1 + state.position for state in self._run.machine.running.values()) + max(beyond)
        if done > self._best.steps and not self._best.misdelivery:
            self._best.run, self._best.steps = self._run, done


def _inputs(role: Role) -> list[frozenset[int]]:
    """For each step, the positions of the choices from which its values come."""
    origins = dict.fromkeys(role.parameters, frozenset([OPENING]))
    found = []
    for position, step in enumerate(role.steps):
        own = frozenset([position] if steps.is_input(step) else [])
        found.append(own.union(*(origins.get(name, ()) for name in variables(*step.terms))))
        origins.update((name, own or found[-1]) for name in step.matched_variables)
    return found
