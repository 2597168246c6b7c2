"""A partial run: prefixes of role instances, a substitution, and an order. Every change can be undone."""

from dataclasses import dataclass
from typing import Any, TypeVar

from n32verify.engines.embedded.estimate import Estimate
from n32verify.engines.embedded.nodes import Node, Unifier
from n32verify.engines.embedded.program import VARIABLE, head_of
from n32verify.engines.embedded.scripts import Action, Kind
from n32verify.protocol.terms import GENERATOR, App, Term, Var

_Item = TypeVar("_Item")


class Point:
    """A moment: a stage of an instance, or when the attacker first knows a term."""

    __slots__ = ("later",)

    def __init__(self, *later: "Point") -> None:
        self.later = list(later)

    def onward(self) -> set["Point"]:
        """This moment and all that must come after it."""
        reached = {self}
        pending = [self]
        for point in pending:
            for later in point.later:
                if later not in reached:
                    reached.add(later)
                    pending.append(later)
        return reached


class Instance:
    def __init__(self, run: "Run", role: str, number: int) -> None:
        self.key = f"{role}#{number}"
        self.role = role
        self.actions = run.program.roles[role]
        self.stages = [Point()]
        for _ in range(self.actions[-1].stage if self.actions else 0):
            self.stages.insert(0, Point(self.stages[0]))
        self.progress = [0]
        """A stack, whose top is the number of actions done."""
        self._run = run
        names = (action.terms[0] for action in self.actions if action.kind is Kind.NEW)
        self._nodes = {name: Node(name, head_of(name)) for name in names}
        run.owners.update((name, self) for name in self._nodes.values())
        self._terms: dict[Action, tuple[Node, ...]] = {}

    def node(self, template: Term) -> Node:
        return self._nodes.get(template) or self._run.build(template, self._nodes)

    def terms(self, action: Action) -> tuple[Node, ...]:
        terms = self._terms.get(action)
        if terms is None:
            terms = self._terms[action] = tuple(map(self.node, action.terms))
        return terms


@dataclass(frozen=True, slots=True)
class Event:
    instance: Instance
    action: Action

    @property
    def point(self) -> Point:
        return self.instance.stages[self.action.stage]

    @property
    def terms(self) -> tuple[Node, ...]:
        return self.instance.terms(self.action)


Mark = tuple[int, int]


class Run:
    def __init__(self, estimate: Estimate) -> None:
        self.estimate = estimate
        self.program = estimate.program
        self.unifier = Unifier()
        self.instances: list[Instance] = []
        self.opened: dict[str, list[Instance]] = {role: [] for role in self.program.roles}
        self.done: dict[Kind, list[Event]] = {kind: [] for kind in Kind}
        self.supplies: list[tuple[Event, Event]] = []
        """Each opening or lookup that has found its start or put."""
        self.spent: list[Event] = []
        """The entries taken, and the single starts used."""
        self.stolen: list[Event] = []
        """The entries that leak after the runs, and so must not be taken."""
        self.disequations: list[tuple[Node, Node]] = []
        self.owners: dict[Node, Instance] = {}
        self._pool: dict[str, list[Instance]] = {role: [] for role in self.program.roles}
        self._constants: dict[Term, Node] = {GENERATOR: self.unifier.generator}
        self._grown: list[list[Any]] = []

    def push(self, items: list[_Item], item: _Item) -> None:
        """Appends until the next `undo` to an earlier mark."""
        items.append(item)
        self._grown.append(items)

    def mark(self) -> Mark:
        return len(self._grown), len(self.unifier.trail)

    def undo(self, mark: Mark) -> None:
        grown = self._grown
        for _ in range(len(grown) - mark[0]):
            grown.pop().pop()
        self.unifier.undo(mark[1])

    def unused(self, role: str) -> Instance:
        """The lowest instance that has not been opened. Any other would do no more."""
        pool, count = self._pool[role], len(self.opened[role])
        if count == len(pool):
            pool.append(Instance(self, role, count + 1))
        return pool[count]

    def order(self, earlier: Point, later: Point) -> bool:
        """False if that closes a cycle."""
        if later not in earlier.later:
            if earlier in later.onward():
                return False
            self.push(earlier.later, later)
        return True

    def build(self, template: Term, nodes: dict[Term, Node]) -> Node:
        """The node for a template, in which `nodes` has the variables and names of one instance or rule."""
        node = nodes.get(template)
        if node is not None:
            return node
        if isinstance(template, App) and template.args:
            node = Node(
                template, head_of(template), tuple([self.build(part, nodes) for part in template.args])
            )
        elif template in self._constants:
            node = self._constants[template]
        elif isinstance(template, Var):
            node = Node(template, VARIABLE, heads=self.estimate.heads(template))
        else:
            node = self._constants[template] = Node(template, head_of(template))
        nodes[template] = node
        return node
