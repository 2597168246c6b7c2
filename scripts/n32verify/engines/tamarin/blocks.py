"""Splits each role into blocks of steps. Each block becomes one Tamarin rule, and so runs atomically.

In a block, inputs, checks and `begin` come first, and outputs and claims last. That loses no attack, since an
attack still works if the first kind happens later and the second kind earlier. This is Lipton's reduction
(CACM, 1975), and docs/tamarin.md has the argument. The module also infers, as a least fixed point, the shapes
of the values that roles pass to each other.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, pairwise, takewhile
from typing import Literal, TypeVar, assert_never

from n32verify.engines.tamarin.diffie_hellman import lasting_parts, not_neutral
from n32verify.engines.tamarin.unification import FactShape, NotUnifiable, Pair, Substitution, widen
from n32verify.engines.tamarin.vocabulary import unknowns
from n32verify.protocol import steps
from n32verify.protocol.model import Role
from n32verify.protocol.problem import AttackKind, Problem, Timing
from n32verify.protocol.terms import TUPLE, App, Term, Var, substitute
from n32verify.protocol.unfolding import Unfolded, unfold

_StepKind = TypeVar("_StepKind", bound=steps.BaseStep)


def _direction(step: steps.Step) -> Literal["in", "out", "local"]:
    """Whether a step waits for something outside its instance, or gives something to others."""
    match step:
        case steps.Receive() | steps.Read() | steps.Take() | steps.Unique() | steps.Absent():
            return "in"
        case steps.Send() | steps.Put() | steps.Start():
            return "out"
        case steps.New() | steps.Let() | steps.Check() | steps.Unmatched():
            return "local"
        case steps.Begin() | steps.End() | steps.Secret():
            return "local"
        case _:
            assert_never(step)


@dataclass(frozen=True)
class Item:
    """A step with its equations solved."""

    index: int
    step: steps.Step
    terms: tuple[Term, ...]
    """As in `Unfolded`, but a lookup has what fills the holes of its store's shape."""
    peers: tuple[Term, ...] = ()
    matters: bool = True
    """False for a `begin` or a claim that no property is about."""
    tags: tuple[Term, ...] = ()
    """Of a claim's excuses, where anything can be revealed."""

    @property
    def value(self) -> Term:
        return App(TUPLE, self.terms)


@dataclass
class Block:
    role: Role
    number: int
    given: list[Pair]
    """Each value that the block before hands over, or each hole of the parameters, and its pattern here."""
    items: list[Item] = field(default_factory=list)
    equations: list[Pair] = field(default_factory=list)
    disequations: list[Pair] = field(default_factory=list)
    names: dict[Term, str] = field(default_factory=dict)
    """The description's names for terms."""


@dataclass(frozen=True)
class FactShapes:
    """The shapes of all that is ever put in each store and passed to each role."""

    stores: Mapping[str, FactShape]
    roles: Mapping[str, FactShape]


class _Cutter:
    def __init__(self, problem: Problem, role: Role, shapes: FactShapes) -> None:
        self._problem, self._role, self._shapes = problem, role, shapes
        self._claims = {step.name for p in problem.properties for r, step in problem.claims(p) if r is role}
        self._agreed = {p.label for p in problem.properties if AttackKind.FORGERY in p.attack_kinds}
        self._agreed.add(problem.protocol.reveal_label)
        self._raced = {step.store for _, step in problem.protocol.steps(steps.Absent)}
        self._substitution = Substitution()
        self._serial = count(1)
        self._named: dict[str, Term] = {name: Var(name) for name in role.parameters}
        self._different: list[Pair] = []
        self._blocks: list[Block] = []
        self._block = Block(role, 1, [])

    def blocks(self) -> list[Block]:
        """Up to the last step that can be reached and can help the attacker."""
        if shape := self._shapes.roles.get(self._role.name):
            holes, arguments = self._instantiate(shape)
            self._block.given = [(hole, hole) for hole in holes]
            self._substitution.unify(App(TUPLE, tuple(map(Var, self._role.parameters))), arguments)
        for index, unfolded in enumerate(unfold(self._role, self._problem.protocol.signature)):
            try:
                self._add(index, unfolded)
            except NotUnifiable:
                break
        else:
            self._close()
        blocks = list(takewhile(_can_run, self._blocks))
        while blocks and not any(map(_has_effect, blocks[-1].items)):
            blocks.pop()
        return blocks

    def _add(self, index: int, unfolded: Unfolded) -> None:
        step = unfolded.step
        tags = tuple(each.tag for each in self._problem.protocol.excuses(unfolded))
        item = Item(index, step, unfolded.terms, unfolded.peers, self._matters(step), tags)
        if self._must_close_before(item, unfolded):
            self._close()
        for left, right in unfolded.equations:
            self._equate(left, right, pending=item)
        if isinstance(step, steps.New):
            self._substitution.make(step.variable)
        if isinstance(step, steps.Lookup):
            if step.store not in self._shapes.stores:
                raise NotUnifiable
            holes, entry = self._instantiate(self._shapes.stores[step.store])
            self._block.equations += self._substitution.unify(item.value, entry)
            item = replace(item, terms=holes)
        for pair in self._open_disequations(unfolded, self._substitution):
            self._block.disequations.append(pair)
            self._different.append(pair)
        self._block.items.append(item)
        self._named |= {v.name: v for v in unknowns(*unfolded.terms) if "'" not in v.name}
        self._named |= {
            v.name: v for pair in unfolded.equations for v in unknowns(*pair) if "'" not in v.name
        }
        self._named |= unfolded.bindings

    def _matters(self, step: steps.Step) -> bool:
        if isinstance(step, steps.Begin):
            return step.label in self._agreed
        return not isinstance(step, steps.Claim) or step.name in self._claims

    def _must_close_before(self, item: Item, unfolded: Unfolded) -> bool:
        step = item.step
        done = [earlier.step for earlier in self._block.items if earlier.matters]
        has_effect = any(map(_has_effect, self._block.items))
        has_looked = any(isinstance(earlier, steps.Absent) for earlier in done)
        if _direction(step) == "in" or (isinstance(step, steps.Put) and step.store in self._raced):
            return has_effect or has_looked or any(self._publishes(e) or _clash(e, step) for e in done)
        if has_effect and self._can_fail(unfolded):
            return True
        if item.matters and isinstance(step, steps.Begin) and (has_looked or any(map(_is_output, done))):
            return True
        # The times of two reveals are never compared.
        return item.matters and not self._role.reveals and any(_clash(earlier, step) for earlier in done)

    def _publishes(self, step: steps.Step) -> bool:
        if not isinstance(step, steps.New):
            return False
        return step.public or self._problem.leak_of(self._role, step) is Timing.BEFORE

    def _can_fail(self, unfolded: Unfolded) -> bool:
        if isinstance(unfolded.step, steps.Unmatched):
            return True
        trial = self._substitution.copy()
        try:
            if any(trial.unify(left, right) for left, right in unfolded.equations):
                return True
            if self._open_disequations(unfolded, trial):
                return True
        except NotUnifiable:
            return True
        return any(trial(variable) is not variable for variable in self._known())

    def _open_disequations(self, unfolded: Unfolded, substitution: Substitution) -> list[Pair]:
        """Those that neither hold for all values nor were demanded before."""
        demanded = {(substitution(a), substitution(b)) for a, b in self._different}
        found: list[Pair] = []
        for a, b in (*unfolded.disequations, *not_neutral(map(substitution, unfolded.shares))):
            pair = substitution(a), substitution(b)
            if pair[0] is pair[1]:
                raise NotUnifiable
            if pair not in demanded and pair not in found and _can_be_equal(pair, substitution):
                found.append(pair)
        return found

    def _equate(self, left: Term, right: Term, pending: Item) -> None:
        """Where a pattern takes a power apart, a state fact does the matching, since `Eq` binds nothing."""
        rest = self._substitution.unify(left, right)
        if _direction(pending.step) == "in":
            self._block.equations += rest
            return
        while rest:
            pair = self._substitution(rest[0][0]), self._substitution(rest[0][1])
            rest = rest[1:]
            known = set(self._known())
            if known >= set(unknowns(*pair)):
                self._block.equations.append(pair)
                continue
            power, pattern = pair if known >= set(unknowns(pair[0])) else pair[::-1]
            self._close()
            self._block.given.append((power, pattern))

    def _instantiate(self, shape: FactShape) -> tuple[tuple[Term, ...], Term]:
        serial = next(self._serial)
        copies = {hole.name: Var(f"{hole.name}.{serial}") for hole in shape.holes}
        return tuple(copies.values()), substitute(shape.term, copies)

    def _known(self) -> tuple[Var, ...]:
        binders = (i for i in self._block.items if isinstance(i.step, steps.New) or steps.is_input(i.step))
        bound = [term for item in binders for term in item.terms]
        return unknowns(*map(self._substitution, (*(pattern for _, pattern in self._block.given), *bound)))

    def _close(self) -> None:
        block, solved, known = self._block, self._substitution, self._known()
        block.given = [(value, solved(pattern)) for value, pattern in block.given]
        block.items = [
            replace(
                item,
                terms=tuple(map(solved, item.terms)),
                peers=tuple(map(solved, item.peers)),
                tags=tuple(map(solved, item.tags)),
            )
            for item in block.items
        ]
        block.equations = [(solved(a), solved(b)) for a, b in block.equations]
        block.disequations = [(solved(a), solved(b)) for a, b in block.disequations]
        for name, term in self._named.items():
            if not name.startswith("_"):
                block.names.setdefault(solved(term), name)
        self._blocks.append(block)
        self._block = Block(self._role, block.number + 1, [(variable, variable) for variable in known])


def _can_run(block: Block) -> bool:
    """Not if it waits for a name that it has yet to make. Tamarin would warn of such a rule."""
    made = {item.terms[0] for item in block.items if isinstance(item.step, steps.New)}
    inputs = (term for item in block.items if steps.is_input(item.step) for term in item.terms)
    return made.isdisjoint(lasting_parts(*(pattern for _, pattern in block.given), *inputs))


def _is_output(step: steps.Step) -> bool:
    """A fresh name that is only published is none: the attacker does as well with a name of its own."""
    return _direction(step) == "out" or (isinstance(step, steps.New) and step.honest)


def _has_effect(item: Item) -> bool:
    return _is_output(item.step) or (isinstance(item.step, steps.Claim) and item.matters)


def _clash(earlier: steps.Step, step: steps.Step) -> bool:
    """Whether a lemma or a restriction compares the times of the two steps."""
    if isinstance(earlier, steps.Unique) and isinstance(step, steps.Unique):
        return earlier.store == step.store
    events = (steps.Begin, steps.End)
    return isinstance(earlier, events) and isinstance(step, events) and earlier.label == step.label


def _can_be_equal(pair: Pair, substitution: Substitution) -> bool:
    try:
        substitution.copy().unify(*pair)
    except NotUnifiable:
        return False
    return True


@dataclass(frozen=True)
class CompiledProblem:
    problem: Problem
    scripts: tuple[tuple[Block, ...], ...]
    """The blocks of each role that can do anything."""
    shapes: FactShapes

    def items(self, kind: type[_StepKind]) -> Iterator[tuple[Block, Item, _StepKind]]:
        for script in self.scripts:
            for block in script:
                for item in block.items:
                    if item.matters and isinstance(item.step, kind):
                        yield block, item, item.step

    @cached_property
    def _stores_before(self) -> dict[int, set[str]]:
        """For each block, by its `id`: the stores from whose entries a run can have led to it."""
        found: dict[int, set[str]] = {id(block): set() for script in self.scripts for block in script}
        firsts = {script[0].role.name: script[0] for script in self.scripts}
        links = [pair for script in self.scripts for pair in pairwise(script)]
        links += [(block, firsts[s.role]) for block, _, s in self.items(steps.Start) if s.role in firsts]
        for block, _, lookup in self.items(steps.Lookup):
            found[id(block)].add(lookup.store)
            links += [
                (writer, block) for writer, _, put in self.items(steps.Put) if put.store == lookup.store
            ]
        size = -1
        while size < (size := sum(map(len, found.values()))):
            for earlier, later in links:
                found[id(later)] |= found[id(earlier)]
        return found

    def _refilled_by(self, block: Block) -> set[str]:
        puts = {item.step.store for item in block.items if isinstance(item.step, steps.Put)}
        return puts & self._stores_before[id(block)]

    def closes_loop(self, block: Block) -> bool:
        """Whether it fills a store that it may have come from. A search backward should try it last."""
        return bool(self._refilled_by(block))

    @cached_property
    def looping_stores(self) -> list[str]:
        return sorted({store for script in self.scripts for b in script for store in self._refilled_by(b)})


def compile_problem(problem: Problem) -> CompiledProblem:
    """Widens the shapes, from nothing, until all that is put or passed fits: an invariant of every run."""
    protocol = problem.protocol
    shapes = FactShapes({}, {})
    roots = {role.name for role in protocol.roots}
    while True:
        running = (role for role in protocol.roles if role.name in roots or role.name in shapes.roles)
        scripts = (tuple(_Cutter(problem, role, shapes).blocks()) for role in running)
        compiled = CompiledProblem(problem, tuple(filter(None, scripts)), shapes)
        stores, roles = dict(shapes.stores), dict(shapes.roles)
        for _, item, put in compiled.items(steps.Put):
            stores[put.store] = widen(stores.get(put.store), item.value, protocol.signature)
        for _, item, start in compiled.items(steps.Start):
            roles[start.role] = widen(roles.get(start.role), item.value, protocol.signature)
        if FactShapes(stores, roles) == shapes:
            return compiled
        shapes = FactShapes(stores, roles)
