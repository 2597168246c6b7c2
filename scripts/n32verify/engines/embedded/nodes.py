"""The terms of a search: graphs whose variables are bound in place, and unbound on backtracking."""

from n32verify.engines.embedded.program import VARIABLE, head_of
from n32verify.protocol.terms import GENERATOR, POWER, App, Term, Var

_ANY_SHARE = App(POWER, (GENERATOR, Var("?")))
POWER_HEAD = head_of(_ANY_SHARE)


class Node:
    """Names and constants have no arguments, and are equal only to themselves."""

    __slots__ = ("args", "head", "heads", "link", "template", "visit")

    def __init__(
        self, template: Term, head: str, args: tuple["Node", ...] = (), heads: frozenset[str] | None = None
    ) -> None:
        self.template = template
        self.head = head
        self.args = args
        self.heads = heads
        """For a variable, the heads that its value can have; None for any."""
        self.link: Node | None = None
        """A variable's value, or a term found to be equal, which spares comparing the two again."""
        self.visit = 0


class Unifier:
    """Unification modulo (g^x)^y = (g^y)^x."""

    def __init__(self) -> None:
        self.generator = Node(GENERATOR, head_of(GENERATOR))
        self.trail: list[Node] = []
        self.undecided: list[tuple[Node, Node]] = []
        """Powers that `unify` has taken to be equal, and which can be so in two ways."""
        self._assumed: set[tuple[Node, Node]] = set()
        self._assumptions = 0
        self._visit = 0

    def find(self, node: Node) -> Node:
        while node.link is not None:
            node = node.link
        return node

    def undo(self, mark: int) -> None:
        trail = self.trail
        while len(trail) > mark:
            trail.pop().link = None
        if self.undecided:
            self.take_undecided()

    def take_undecided(self) -> list[tuple[Node, Node]]:
        undecided, self.undecided = self.undecided, []
        self._assumed.clear()
        return undecided

    def fresh_variable(self) -> Node:
        return Node(_ANY_SHARE.args[1], VARIABLE)

    def share(self, exponent: Node) -> Node:
        return Node(_ANY_SHARE, POWER_HEAD, (self.generator, exponent))

    def may_be_share(self, node: Node) -> bool:
        node = self.find(node)
        if node.head == VARIABLE:
            return node.heads is None or POWER_HEAD in node.heads
        if node.head != POWER_HEAD:
            return False
        base = self.find(node.args[0])
        return base is self.generator or base.head == VARIABLE

    def could_unify(self, lefts: tuple[Node, ...], rights: tuple[Node, ...]) -> bool:
        mark = len(self.trail)
        possible = all(map(self.unify, lefts, rights))
        self.undo(mark)
        return possible

    def unify(self, left: Node, right: Node) -> bool:
        """After a failure, some variables may be bound: undo them."""
        while left.link is not None:
            left = left.link
        while right.link is not None:
            right = right.link
        if left is right:
            return True
        if left.head == VARIABLE:
            return self._bind(left, right)
        if right.head == VARIABLE:
            return self._bind(right, left)
        if left.head != right.head or not left.args:
            return False
        if self._assumed and (left, right) in self._assumed:
            self._assumptions += 1
            return True
        assumptions = self._assumptions
        if left.head == POWER_HEAD:
            if not self._unify_powers(left, right):
                return False
        else:
            for a, b in zip(left.args, right.args):  # noqa: B905 (equal heads have equal arities)
                if a is not b and not self.unify(a, b):
                    return False
        if assumptions == self._assumptions:
            left.link = right
            self.trail.append(left)
        else:
            self._assumed.add((left, right))
        return True

    def unify_straight(self, left: Node, right: Node) -> bool:
        return self.unify(left.args[1], right.args[1]) and self.unify(left.args[0], right.args[0])

    def unify_crossed(self, left: Node, right: Node) -> bool:
        (left_base, x), (right_base, y) = left.args, right.args
        return self.unify(left_base, self.share(y)) and self.unify(right_base, self.share(x))

    def _unify_powers(self, left: Node, right: Node) -> bool:
        x, y = self.find(left.args[1]), self.find(right.args[1])
        if x is y or not self.may_be_share(left.args[0]) or not self.may_be_share(right.args[0]):
            return self.unify_straight(left, right)
        if VARIABLE not in (x.head, y.head) and (x.head != y.head or not x.args):
            return self.unify_crossed(left, right)
        self.undecided.append((left, right))
        self._assumptions += 1
        return True

    def _bind(self, variable: Node, value: Node) -> bool:
        if value.head == VARIABLE:
            if value.heads is None:
                variable, value = value, variable
            elif variable.heads is not None and variable.heads.isdisjoint(value.heads):
                return False
        elif variable.heads is not None and value.head not in variable.heads:
            return False
        elif value.args and self.occurs(variable, value):
            return False
        variable.link = value
        self.trail.append(variable)
        return True

    def occurs(self, variable: Node, term: Node) -> bool:
        visit = self._visit = self._visit + 1
        pending = [term]
        for node in pending:
            while node.link is not None:
                node = node.link
            if node.visit != visit:
                if node is variable:
                    return True
                node.visit = visit
                pending += node.args
        return False

    def same(self, left: Node, right: Node, in_group: bool = False) -> bool:
        """Whether the terms are equal as they stand. `in_group` lets all exponents commute, as the checker
        does, so that the search never relies on a difference that is none."""
        return self._same(left, right, in_group, set())

    def _same(self, left: Node, right: Node, in_group: bool, equal: set[tuple[Node, Node]]) -> bool:
        while left.link is not None:
            left = left.link
        while right.link is not None:
            right = right.link
        if left is right:
            return True
        if left.head != right.head or not left.args:
            return False
        if (left, right) in equal:
            return True
        if left.head == POWER_HEAD:
            if not self._same_powers(left, right, in_group, equal):
                return False
        else:
            for a, b in zip(left.args, right.args):  # noqa: B905 (equal heads have equal arities)
                if a is not b and not self._same(a, b, in_group, equal):
                    return False
        equal.add((left, right))
        return True

    def _same_powers(self, left: Node, right: Node, in_group: bool, equal: set[tuple[Node, Node]]) -> bool:
        (left_base, xs), (right_base, ys) = self._tower(left), self._tower(right)
        if len(xs) != len(ys) or not self._same(left_base, right_base, in_group, equal):
            return False
        commuting = len(xs) if in_group else 2 if left_base is self.generator else 0
        for height, x in enumerate(xs):
            candidates = ys[: max(1, commuting - height)]
            match = next((y for y in candidates if self._same(x, y, in_group, equal)), None)
            if match is None:
                return False
            ys.remove(match)
        return True

    def _tower(self, node: Node) -> tuple[Node, list[Node]]:
        """The innermost base, and the exponents from there outward."""
        exponents: list[Node] = []
        while node.head == POWER_HEAD:
            exponents.insert(0, node.args[1])
            node = self.find(node.args[0])
        return node, exponents
