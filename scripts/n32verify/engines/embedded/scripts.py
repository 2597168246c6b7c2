"""Compiles each role to a script: actions over templates, with the role's own checks solved by unification.

A template is a term whose variables and names belong to a role, not yet to one of its instances.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import assert_never

from n32verify.engines.embedded.nodes import POWER_HEAD, head_of
from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Role
from n32verify.protocol.problem import Problem, Property, Timing
from n32verify.protocol.signature import Signature
from n32verify.protocol.terms import POWER, App, Name, Term, Var, is_power, subterms
from n32verify.protocol.unfolding import Unfolded, unfold
from n32verify.protocol.xor_abstraction import without_xor


class Kind(Enum):
    OPEN = auto()
    """An instance gets its parameters from a `start`."""
    NEW = auto()
    CHECK = auto()
    UNMATCHED = auto()
    SEND = auto()
    RECEIVE = auto()
    BEGIN = auto()
    CLAIM = auto()
    PUT = auto()
    READ = auto()
    TAKE = auto()
    UNIQUE = auto()
    ABSENT = auto()
    START = auto()


INPUTS = (Kind.OPEN, Kind.RECEIVE, Kind.READ, Kind.TAKE)


Pair = tuple[Term, Term]


@dataclass(frozen=True, eq=False, slots=True)
class Action:
    role: str
    position: int
    """Among the role's actions."""
    stage: int
    """A stage is inputs followed by outputs. Nothing is lost by running it in one piece."""
    kind: Kind
    step: steps.Step | None
    step_index: int
    subject: str
    """The label, the store, or the role that is started."""
    terms: tuple[Term, ...]
    peers: tuple[Term, ...]
    excuses: tuple[steps.Excuse, ...]
    equations: tuple[Pair, ...]
    disequations: tuple[Pair, ...]
    leak: Timing
    """When the attacker gets the terms. For a message or a public name that is at once."""
    overheard: frozenset[Term]
    """What the instance has received or sent in clear before this action."""


@frozen
class BindingSite:
    """Where a variable gets its value: in a term of an input, at the end of a path of argument positions."""

    action: Action
    index: int
    path: tuple[tuple[App, int], ...]


def clear_parts(signature: Signature, terms: Iterable[Term]) -> dict[Term, None]:
    """The terms, and all that comes out of them without a key."""
    found: dict[Term, None] = {}
    pending = list(terms)
    while pending:
        term = pending.pop()
        if term not in found:
            found[term] = None
            if isinstance(term, App) and signature.is_transparent(term.symbol):
                pending += term.args
    return found


class _Script:
    """One role. Its actions stop before a step that can never succeed."""

    def __init__(self, problem: Problem, role: Role) -> None:
        self._problem = problem
        self._signature = problem.protocol.signature
        self._role = role
        self._names = {step.variable for step in role.steps if isinstance(step, steps.New)}
        self._raced = {step.store for _, step in problem.protocol.steps(steps.Absent)}
        self._templates: dict[Term, Term] = {}
        self._solution: dict[Term, Term] = {}
        self._resolved: dict[Term, Term] = {}
        self._stage = 0
        self._stage_has_output = False
        self.actions: list[Action] = []
        self.binding_sites: dict[Term, BindingSite] = {}
        self.is_cut_short = False
        """That step could succeed after all, if the exponents of a power cancelled."""
        if role not in problem.protocol.roots:
            self._append(None, -1, tuple(self._template(Var(name)) for name in role.parameters))
        for index, unfolded in enumerate(unfold(role, self._signature)):
            if not self._add(index, unfolded):
                break

    def _add(self, index: int, unfolded: Unfolded) -> bool:
        is_check = isinstance(unfolded.step, steps.Let | steps.Check)
        if is_check and not unfolded.equations and not unfolded.disequations:
            return True
        solved = len(self._solution)
        powers: list[Pair] = []
        seen: set[Pair] = set()
        for left, right in unfolded.equations:
            if not self._unify(self._template(left), self._template(right), powers, seen):
                return False
        narrowed = [
            (var, self._resolve(var)) for var in list(self._solution)[solved:] if var in self.binding_sites
        ]
        excuses = self._problem.protocol.excuses(unfolded)
        self._append(
            unfolded.step,
            index,
            () if is_check else self._current(unfolded.terms),
            self._current(unfolded.peers),
            tuple(steps.Excuse(self._current([each.tag])[0], each.is_ever) for each in excuses),
            (*narrowed, *((self._resolve(left), self._resolve(right)) for left, right in powers)),
            tuple((sides[0], sides[1]) for sides in map(self._current, unfolded.disequations)),
        )
        return True

    def _append(
        self,
        step: steps.Step | None,
        index: int,
        terms: tuple[Term, ...],
        peers: tuple[Term, ...] = (),
        excuses: tuple[steps.Excuse, ...] = (),
        equations: tuple[Pair, ...] = (),
        disequations: tuple[Pair, ...] = (),
    ) -> None:
        kind, subject, leak = self._classify(step)
        # A put that can race with an `absent` may have to wait for it, as an input waits.
        if self._stage_has_output and (kind in INPUTS or (kind is Kind.PUT and subject in self._raced)):
            self._stage, self._stage_has_output = self._stage + 1, False
        self._stage_has_output |= leak is Timing.BEFORE or kind in (Kind.PUT, Kind.START, Kind.ABSENT)
        # A claim may have to come before a reveal that the next input needs.
        self._stage_has_output |= bool(excuses)
        overheard = self._overheard() if kind in (Kind.SEND, Kind.PUT, Kind.START) else frozenset()
        place = (self._role.name, len(self.actions), self._stage)
        self.actions.append(
            Action(
                *place,
                kind,
                step,
                index,
                subject,
                terms,
                peers,
                excuses,
                equations,
                disequations,
                leak,
                overheard,
            )
        )
        if kind in INPUTS or equations:
            self._find_binding_sites()

    def _classify(self, step: steps.Step | None) -> tuple[Kind, str, Timing]:
        """The kind, subject and leak of its action. None stands for the opening."""
        role, never = self._role, Timing.NEVER
        match step:
            case None:
                return Kind.OPEN, role.name, never
            case steps.New():
                return (
                    Kind.NEW,
                    role.name,
                    Timing.BEFORE if step.public else self._problem.leak_of(role, step),
                )
            case steps.Let() | steps.Check():
                return Kind.CHECK, role.name, never
            case steps.Unmatched():
                return Kind.UNMATCHED, role.name, never
            case steps.Send():
                return Kind.SEND, role.name, Timing.BEFORE
            case steps.Receive():
                return Kind.RECEIVE, role.name, never
            case steps.Begin():
                return Kind.BEGIN, step.label, never
            case steps.End() | steps.Secret():
                return Kind.CLAIM, step.label, never
            case steps.Put():
                return Kind.PUT, step.store, self._problem.leak_of(role, step)
            case steps.Read():
                return Kind.READ, step.store, never
            case steps.Take():
                return Kind.TAKE, step.store, never
            case steps.Unique():
                return Kind.UNIQUE, step.store, never
            case steps.Absent():
                return Kind.ABSENT, step.store, never
            case steps.Start():
                return Kind.START, step.role, never
            case _:
                assert_never(step)

    def _overheard(self) -> frozenset[Term]:
        public = (a for a in self.actions if a.kind is Kind.RECEIVE or a.leak is Timing.BEFORE)
        return frozenset(clear_parts(self._signature, (self._resolve(t) for a in public for t in a.terms)))

    def _find_binding_sites(self) -> None:
        """Breadth first, so that each new variable gets its shortest path. None lies only inside a power."""
        level = [
            (self._resolve(term), BindingSite(action, index, ()))
            for action in self.actions
            if action.kind in INPUTS
            for index, term in enumerate(action.terms)
        ]
        seen: set[Term] = set()
        for term, site in level:
            if isinstance(term, Var):
                self.binding_sites.setdefault(term, site)
            elif isinstance(term, App) and term.symbol != POWER and term not in seen:
                seen.add(term)
                level += (
                    (part, BindingSite(site.action, site.index, (*site.path, (term, position))))
                    for position, part in enumerate(term.args)
                    if part not in seen and part not in self.binding_sites
                )

    def _current(self, terms: Iterable[Term]) -> tuple[Term, ...]:
        return tuple(self._resolve(self._template(term)) for term in terms)

    def _template(self, term: Term) -> Term:
        template = self._templates.get(term)
        if template is None:
            template = term
            if isinstance(term, App):
                template = App(term.symbol, tuple(map(self._template, term.args)))
            elif isinstance(term, Var):
                role = self._role.name
                template = Name(role, term.name) if term.name in self._names else Var(f"{role}.{term.name}")
            self._templates[term] = template
        return template

    def _resolve(self, term: Term) -> Term:
        resolved = self._resolved.get(term)
        if resolved is None:
            resolved = term
            if term in self._solution:
                resolved = self._resolve(self._solution[term])
            elif isinstance(term, App) and (args := tuple(map(self._resolve, term.args))) != term.args:
                resolved = App(term.symbol, args)
            self._resolved[term] = resolved
        return resolved

    def _unify(self, left: Term, right: Term, powers: list[Pair], seen: set[Pair]) -> bool:
        """Equations with a power can have several solutions, and are left to the search."""
        while left in self._solution:
            left = self._solution[left]
        while right in self._solution:
            right = self._solution[right]
        if left is right or (left, right) in seen:
            return True
        seen.add((left, right))
        if isinstance(right, Var) and (not isinstance(left, Var) or left in self.binding_sites):
            left, right = right, left
        if isinstance(left, Var):
            if left in subterms(self._resolve(right)):
                return any(map(is_power, subterms(self._resolve(right)))) and self._defer(left, right, powers)
            self._solution[left] = right
            self._resolved.clear()
            return True
        if is_power(left) or is_power(right):
            return self._defer(left, right, powers)
        if not isinstance(left, App) or not isinstance(right, App):
            return False
        if left.symbol != right.symbol or len(left.args) != len(right.args):
            return False
        return all(self._unify(a, b, powers, seen) for a, b in zip(left.args, right.args, strict=True))

    def _defer(self, left: Term, right: Term, powers: list[Pair]) -> bool:
        """The search knows of no variable that gets its value by taking a power apart."""
        powers.append((left, right))
        sides = subterms(*(side for side in map(self._resolve, (left, right)) if not is_power(side)))
        self.is_cut_short = any(isinstance(term, Var) and term not in self.binding_sites for term in sides)
        return not self.is_cut_short


@dataclass(frozen=True, eq=False)
class AnalysisRule:
    """The attacker gets the argument at `position` out of `sealed` if it knows the keys."""

    name: str
    sealed: App
    position: int
    keys: tuple[Term, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Source:
    action: Action
    term: Term
    """A name or an opaque term; or a variable, whose value has still to be taken apart."""
    wrappers: tuple[tuple[Term, AnalysisRule], ...]
    """What must be opened on the way to it."""

    @property
    def is_variable(self) -> bool:
        return isinstance(self.term, Var)


Route = tuple[int | str, ...]
"""To a part of a term: positions in tuples and messages, and the names of the rules that open the rest."""

_ROOT = AnalysisRule(POWER, App(POWER, (Var("base"), Var("exponent"))), 0, (Var("exponent"),))
"""Whoever knows an exponent can undo it."""


class Scripts:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem = without_xor(problem)
        self.signature = problem.protocol.signature
        scripts = {role.name: _Script(problem, role) for role in problem.protocol.roles}
        self.roles = {name: tuple(script.actions) for name, script in scripts.items()}
        self.binding_sites: dict[Term, BindingSite] = {
            variable: site for script in scripts.values() for variable, site in script.binding_sites.items()
        }
        self.is_cut_short = any(script.is_cut_short for script in scripts.values())
        self.actions = [action for actions in self.roles.values() for action in actions]
        self.makers = {action.terms[0]: action for action in self.actions if action.kind is Kind.NEW}
        self.honest = [a for a in self.makers.values() if isinstance(a.step, steps.New) and a.step.honest]
        self.outputs = [a for a in self.actions if a.kind is not Kind.NEW and a.leak is not Timing.NEVER]
        self._by_subject: dict[tuple[Kind, str], list[Action]] = defaultdict(list)
        for action in self.actions:
            self._by_subject[action.kind, action.subject].append(action)
        self._analysis_rules: dict[str, list[AnalysisRule]] = defaultdict(list, {POWER_HEAD: [_ROOT]})
        for each in problem.destructors:
            if each.sealed:
                rule = AnalysisRule(each.name, each.sealed, each.sealed.args.index(each.result), each.keys)
                self._analysis_rules[head_of(each.sealed)].append(rule)

    def suppliers(self, action: Action) -> list[Action]:
        """The starts that can open an instance, or the puts that a lookup can find."""
        return self._by_subject[Kind.START if action.kind is Kind.OPEN else Kind.PUT, action.subject]

    def claims(self, prop: Property) -> list[Action]:
        made = [(role.name, step) for role, step in self.problem.claims(prop)]
        return [a for a in self._by_subject[Kind.CLAIM, prop.label] if (a.role, a.step) in made]

    def analysis_rules(self, head: str) -> list[AnalysisRule]:
        return self._analysis_rules[head]

    def is_transparent(self, head: str) -> bool:
        return self.signature.is_transparent(head.rpartition("/")[0])

    def is_given(self, name: Term, late: bool) -> bool:
        """Whether the attacker gets a name for nothing: while roles run or, if `late`, after that."""
        leak = self.makers[name].leak
        return leak is Timing.BEFORE or (late and leak is Timing.AFTER)
