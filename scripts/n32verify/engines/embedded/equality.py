"""Whether terms are equal as they stand, with no variable bound to make them so."""

from n32verify.engines.embedded.nodes import POWER_HEAD, Node, Pairs, resolve
from n32verify.engines.embedded.reasons import QUESTION, Why
from n32verify.protocol.terms import GENERATOR


def equal(lefts: tuple[Node, ...], rights: tuple[Node, ...], in_group: bool = False) -> Why:
    """The reason why they are, or else 0. `in_group` lets all exponents commute, as the checker does, so
    that no attack rests on a difference that is none."""
    return _equal(lefts, rights, in_group, set())


def _equal(lefts: tuple[Node, ...], rights: tuple[Node, ...], in_group: bool, known: Pairs) -> Why:
    why = QUESTION
    for left, right in zip(lefts, rights):  # noqa: B905 (the loop is hot, and equal heads have equal arities)
        while left.value is not None:
            why |= left.why
            left = left.value
        while right.value is not None:
            why |= right.why
            right = right.value
        if left is right:
            continue
        if left.head != right.head or not left.args:
            return 0
        if (left, right) in known:
            continue
        if left.head == POWER_HEAD:
            parts = _equal_powers(left, right, in_group)
        else:
            parts = _equal(left.args, right.args, in_group, known)
        if not parts:
            return 0
        known.add((left, right))
        why |= parts
    return why


def _equal_powers(left: Node, right: Node, in_group: bool) -> Why:
    (left_base, xs, left_why), (right_base, ys, right_why) = _tower(left), _tower(right)
    if len(xs) != len(ys) or not (why := equal((left_base,), (right_base,), in_group)):
        return 0
    commuting = len(xs) if in_group else 2 if left_base.template is GENERATOR else 0
    for height, x in enumerate(xs):
        for y in ys[: max(1, commuting - height)]:
            if exponents := equal((x,), (y,), in_group):
                why |= exponents
                ys.remove(y)
                break
        else:
            return 0
    return why | left_why | right_why


def _tower(node: Node) -> tuple[Node, list[Node], Why]:
    """The innermost base, and the exponents from there outward."""
    exponents: list[Node] = []
    why = 0
    while node.head == POWER_HEAD:
        exponents.insert(0, node.args[1])
        node, why = resolve(node.args[0], why)
    return node, exponents, why
