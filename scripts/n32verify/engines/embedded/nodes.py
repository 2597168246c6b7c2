"""The terms of a search: graphs whose variables are bound in place, and unbound on backtracking."""

from n32verify.engines.embedded.program import VARIABLE, head_of
from n32verify.engines.embedded.reasons import QUESTION, Contradiction, Why
from n32verify.protocol.terms import GENERATOR, POWER, App, Term, Var

_UNKNOWN = Var("?")
_ANY_SHARE = App(POWER, (GENERATOR, _UNKNOWN))
POWER_HEAD = head_of(_ANY_SHARE)


class Node:
    """Names and constants have no arguments, and are equal only to themselves."""

    __slots__ = ("args", "head", "heads", "template", "value", "why")

    def __init__(
        self, template: Term, head: str, args: tuple["Node", ...] = (), heads: frozenset[str] | None = None
    ) -> None:
        self.template = template
        self.head = head
        self.args = args
        self.heads = heads
        """For a variable, the heads that its value can have; None for any."""
        self.value: Node | None = None
        self.why: Why = 0


Pairs = set[tuple[Node, Node]]


def resolve(node: Node, why: Why = 0) -> tuple[Node, Why]:
    while node.value is not None:
        why |= node.why
        node = node.value
    return node, why


def fresh_variable() -> Node:
    return Node(_UNKNOWN, VARIABLE)


class Unifier:
    """Unification modulo (g^x)^y = (g^y)^x. A clash is the reason why terms cannot be equal, or else 0."""

    def __init__(self) -> None:
        self.generator = Node(GENERATOR, head_of(GENERATOR))
        self.bound: list[Node] = []
        self.undecided: list[tuple[Node, Node, Why]] = []
        """Powers that have been taken to be equal, and can be so in two ways."""

    def undo(self, mark: int) -> None:
        bound = self.bound
        while len(bound) > mark:
            bound.pop().value = None
        self.undecided.clear()

    def share(self, exponent: Node) -> Node:
        return Node(_ANY_SHARE, POWER_HEAD, (self.generator, exponent))

    def unify(self, lefts: tuple[Node, ...], rights: tuple[Node, ...], why: Why) -> None:
        if clash := self._unify_all(lefts, rights, why, set()):
            raise Contradiction(clash)

    def clash(self, lefts: tuple[Node, ...], rights: tuple[Node, ...]) -> Why:
        """It only tries, and binds nothing."""
        mark = len(self.bound)
        clash = self._unify_all(lefts, rights, QUESTION, set())
        self.undo(mark)
        return clash

    def crossed(self, left: Node, right: Node) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
        """What must be equal for two powers to be equal with their exponents exchanged."""
        (left_base, x), (right_base, y) = left.args, right.args
        return (left_base, right_base), (self.share(y), self.share(x))

    def never_a_share(self, node: Node) -> Why:
        """The reason why a term cannot become g^x, or else 0."""
        node, why = resolve(node, QUESTION)
        if node.head == VARIABLE:
            return 0 if node.heads is None or POWER_HEAD in node.heads else why
        if node.head != POWER_HEAD:
            return why
        base, why = resolve(node.args[0], why)
        return 0 if base is self.generator or base.head == VARIABLE else why

    def _unify_all(self, lefts: tuple[Node, ...], rights: tuple[Node, ...], given: Why, seen: Pairs) -> Why:
        # This loop is where the time goes, so `resolve` is written out in it.
        for left, right in zip(lefts, rights):  # noqa: B905
            why = given
            while left.value is not None:
                why |= left.why
                left = left.value
            while right.value is not None:
                why |= right.why
                right = right.value
            if left is right:
                continue
            if left.head == VARIABLE:
                clash = self._bind(left, right, why)
            elif right.head == VARIABLE:
                clash = self._bind(right, left, why)
            elif left.head != right.head or not left.args:
                return why
            elif (left, right) in seen:
                continue
            else:
                seen.add((left, right))
                if left.head == POWER_HEAD:
                    clash = self._unify_powers(left, right, why, seen)
                else:
                    clash = self._unify_all(left.args, right.args, why, seen)
            if clash:
                return clash
        return 0

    def _unify_powers(self, left: Node, right: Node, why: Why, seen: Pairs) -> Why:
        x, exponents = resolve(left.args[1], why)
        y, exponents = resolve(right.args[1], exponents)
        if x is y:
            return self._unify_all(left.args, right.args, exponents, seen)
        if uncrossed := self.never_a_share(left.args[0]) or self.never_a_share(right.args[0]):
            return self._unify_all(left.args, right.args, why | uncrossed, seen)
        if VARIABLE not in (x.head, y.head) and (x.head != y.head or not x.args):
            return self._unify_all(*self.crossed(left, right), exponents, seen)
        self.undecided.append((left, right, why))
        return 0

    def _bind(self, variable: Node, value: Node, why: Why) -> Why:
        if value.head == VARIABLE:
            if value.heads is None:
                variable, value = value, variable
            elif variable.heads is not None and variable.heads.isdisjoint(value.heads):
                return why
        elif variable.heads is not None and value.head not in variable.heads:
            return why
        elif value.args and (cycle := _occurrence(variable, value)):
            return why | cycle
        variable.value, variable.why = value, why
        self.bound.append(variable)
        return 0


def _occurrence(variable: Node, term: Node) -> Why:
    """The reason why the variable occurs in the term, or else 0."""
    why = QUESTION
    seen = {term}
    pending = [term]
    for node in pending:
        for part in node.args:
            while part.value is not None:
                why |= part.why
                part = part.value
            if part.args:
                if part not in seen:
                    seen.add(part)
                    pending.append(part)
            elif part is variable:
                return why
    return 0
