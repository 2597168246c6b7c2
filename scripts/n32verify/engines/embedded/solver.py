"""Depth-first search for a run that meets all goals."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from n32verify.engines.embedded.agenda import Agenda, Goal, Honest, Option
from n32verify.engines.embedded.nodes import Node
from n32verify.engines.embedded.run import Event, Mark, Point
from n32verify.engines.embedded.scripts import Action, Kind
from n32verify.protocol.properties import AttackKind


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Question:
    """Is there a run in which these claims are made, count, and are broken in this way?"""

    claims: tuple[Action, ...]
    """Two for a replay."""
    attack: AttackKind | None
    """None asks only whether the claim can be reached."""


@dataclass(slots=True)
class _Choice:
    mark: Mark
    goals: list[Goal]
    chosen: list[tuple[Node, Point, bool]]
    options: Iterator[Option]


class Solver:
    def __init__(self, agenda: Agenda) -> None:
        self._agenda = agenda
        self._run = agenda.run
        self._empty = self._run.mark()
        self._forged: Event | None = None
        self.steps = 0
        self.hit_bound = False
        """Whether a larger bound could change the last answer."""

    def solve(self, question: Question, per_role: int, in_all: int, deadline: float, steps: float) -> bool:
        """On success the run is left as it was found, for the caller to read."""
        agenda = self._agenda
        agenda.per_role, agenda.in_all = per_role, in_all
        self.hit_bound = False
        last_step = self.steps + steps
        choices = [_Choice(self._empty, [], [], iter([lambda: self._begin(question)]))]
        while choices:
            choice = choices[-1]
            option = next(choice.options, None)
            if option is None:
                choices.pop()
                continue
            self.steps += 1
            if self.steps > last_step or time.monotonic() > deadline:
                raise OutOfTime
            self._run.undo(choice.mark)
            agenda.goals, agenda.chosen = choice.goals.copy(), choice.chosen.copy()
            if option() and agenda.settle() and self._is_consistent():
                if not agenda.goals:
                    return True
                options = self._take_goal()
                choices.append(_Choice(self._run.mark(), agenda.goals, agenda.chosen, iter(options)))
        return False

    def _begin(self, question: Question) -> bool:
        agenda, run = self._agenda, self._run
        claims = []
        for action in question.claims:
            instance = run.unused(action.role)
            if len(run.opened[action.role]) == agenda.per_role or len(run.instances) == agenda.in_all:
                self.hit_bound = True
                return False
            if not agenda.advance(instance, action):
                return False
            agenda.goals += (Honest(instance.node(peer)) for peer in action.peers)
            claims.append(Event(instance, action))
        self._forged = claims[0] if question.attack is AttackKind.FORGERY else None
        if question.attack is AttackKind.REPLAY:
            first, second = claims[0].terms, claims[1].terms
            return len(first) == len(second) and all(map(run.unifier.unify, first, second))
        if question.attack is AttackKind.DISCLOSURE:
            return agenda.require(claims[0].terms, Point(), late=True)
        return True

    def _take_goal(self) -> list[Option]:
        """Removes the goal with the fewest options, and returns these. If all goals wait, there are none."""
        agenda = self._agenda
        best: tuple[int, list[Option], bool] | None = None
        for index, goal in enumerate(agenda.goals):
            agenda.hit_bound = False
            options = goal.options(agenda)
            if options is not None and (best is None or len(options) < len(best[1])):
                best = index, options, agenda.hit_bound
                if len(options) <= 1:
                    break
        if best is None:
            return []
        del agenda.goals[best[0]]
        self.hit_bound |= best[2]
        return best[1]

    def _is_consistent(self) -> bool:
        """Terms that are not the same now can be kept apart, as the attacker has names without end."""
        run = self._run
        if any(run.unifier.same(left, right, in_group=True) for left, right in run.disequations):
            return False
        if self._forged and any(self._agree(self._forged, begin) for begin in run.done[Kind.BEGIN]):
            return False
        if any(self._agree(*pair) for pair in combinations(run.done[Kind.UNIQUE], 2)):
            return False
        return all(
            run.order(absent.point, put.point)
            for absent in run.done[Kind.ABSENT]
            for put in run.done[Kind.PUT]
            if absent.action.subject == put.action.subject
            and run.unifier.same(absent.terms[0], put.terms[0], in_group=True)
        )

    def _agree(self, one: Event, other: Event) -> bool:
        if one.action.subject != other.action.subject or len(one.terms) != len(other.terms):
            return False
        return all(
            self._run.unifier.same(a, b, in_group=True) for a, b in zip(one.terms, other.terms, strict=True)
        )
