"""Searches forward for a schedule and a test that tell the two sides apart. It is not complete.

It follows leads, which are runs of one side, and tries deviations from each of their prefixes, the likeliest
first (uniform-cost search). A fixed amount of work ends it, the same on every machine.
"""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from heapq import heappop, heappush
from itertools import count

from n32verify.checker.experiment import Experiment, Way, recipes_of
from n32verify.checker.machine import ReplayError
from n32verify.checker.trace import Action, Move, Trace
from n32verify.protocol import steps
from n32verify.protocol.problem import AttackKind, Problem
from n32verify.protocol.sides import Side
from n32verify.protocol.signature import MacroFolder
from n32verify.protocol.terms import Term, Var, subterms
from n32verify.traces.schedules import DEVIATIONS, Deviation, following, number_of, renumbered
from n32verify.traces.static_equivalence import Saturation
from n32verify.traces.witness import Lead


def find_distinguisher(
    problem: Problem, leads: Iterable[Lead], bound: int, tries: int, deadline: float = float("inf")
) -> Trace | None:
    """With at most `bound` instances of each role, and `tries` moves beside those of the leads."""
    start = Experiment.of(problem)
    seen: set[object] = set()
    prefixes = [start]
    for lead in leads:
        for experiment in following(start, lead, bound):
            if _is_new(experiment, seen):
                if _test(experiment):
                    return _minimal(experiment)
                prefixes.append(experiment)
        if time.monotonic() > deadline:
            return None
    pending: list[tuple[int, int, int, Experiment, Deviation]] = []
    serial = count()

    def plan(experiment: Experiment, spent: int) -> None:
        for cost, deviation in DEVIATIONS:
            heappush(pending, (spent + cost, len(experiment.moves), next(serial), experiment, deviation))

    for prefix in prefixes:
        plan(prefix, 0)
    while pending:
        spent, _, _, experiment, deviation = heappop(pending)
        for move in dict.fromkeys(deviation(experiment)):
            if (tries := tries - 1) < 0 or time.monotonic() > deadline:
                return None
            with suppress(ReplayError):
                after = experiment.after(move) if number_of(move) <= bound else None
                if after and _has_effect(experiment, after) and _is_new(after, seen):
                    if _frames(after) != _frames(experiment) and _test(after):
                        return _minimal(after)
                    plan(after, spent)
    return None


def _frames(experiment: Experiment) -> list[set[frozenset[tuple[str, Term]]]]:
    return [{frozenset(way.frame.items()) for way in experiment.ways[side]} for side in Side]


def _is_new(experiment: Experiment, seen: set[object]) -> bool:
    """Two orders of the same moves count as one, if the attacker sees the same."""
    key = (frozenset(Counter(experiment.moves).items()), *map(frozenset, _frames(experiment)))
    is_new = key not in seen
    seen.add(key)
    return is_new


def _has_effect(before: Experiment, after: Experiment) -> bool:
    """Whether the instance gives something away, changes a store, or goes on to wait, on some side."""
    move = after.moves[-1]

    def goes_on(way: Way) -> bool:
        state = way.machine.running.get(move.actor)
        events = way.machine.events[way.ends[-2] if way.ends[1:] else 0 :]
        if any(
            each.move.action in (Action.SENDS, Action.PUTS, Action.TAKES, Action.MARKS, Action.STARTS)
            for each in events
        ):
            return True
        return bool(
            events and state and not state.stop and state.next_step and steps.is_input(state.next_step)
        )

    return _frames(after) != _frames(before) or any(
        goes_on(way) for ways in after.ways.values() for way in ways
    )


def _test(experiment: Experiment) -> Move | None:
    """The plainest: that a session answers, then that two recipes are equal, then that one evaluates."""
    left, right = _frames(experiment)
    found: list[Move] = []
    for side, own in zip(Side, (left - right, right - left), strict=True):
        for way in {
            frame: way for way in experiment.ways[side] if (frame := frozenset(way.frame.items())) in own
        }.values():
            tests = Saturation(experiment.problem, way.frame).tests()
            found += (
                test for test in tests if not any(other.passes(test) for other in experiment.ways[side.other])
            )
    return min((test for test in found if experiment.witness(test)), key=_intricacy, default=None)


def _intricacy(test: Move) -> tuple[bool, bool, int]:
    size = sum(1 for _ in subterms(*recipes_of(test)))
    return not isinstance(test.recipe, Var), test.action is Action.EVALUATES, size


def _minimal(experiment: Experiment) -> Trace:
    """Moves are dropped one at a time, each with those that need it, for as long as some test remains."""
    start, index = Experiment.of(experiment.problem), len(experiment.moves)
    while (index := index - 1) >= 0:
        moves = experiment.moves
        if _test(smaller := _as_far_as_possible(start, (*moves[:index], *moves[index + 1 :]))):
            experiment, index = smaller, len(smaller.moves)
    test = _test(experiment)
    assert test
    folder = MacroFolder(experiment.problem.protocol.signature)
    named = renumbered((*experiment.moves, test))
    return Trace(
        AttackKind.DISTINGUISHER, tuple(replace(m, recipe=m.recipe and folder.fold(m.recipe)) for m in named)
    )


def _as_far_as_possible(experiment: Experiment, moves: Sequence[Move]) -> Experiment:
    for move in moves:
        with suppress(ReplayError):
            experiment = experiment.after(move)
    return experiment
