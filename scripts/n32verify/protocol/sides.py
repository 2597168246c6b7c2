"""`either(a, b)` makes two protocols of one description: the left has each `a`, and the right each `b`."""

from collections.abc import Callable
from dataclasses import fields, replace
from enum import StrEnum
from typing import Any

from n32verify.protocol.model import Protocol
from n32verify.protocol.steps import Alias, Equal, Excuse, Shape, Step
from n32verify.protocol.terms import Term, is_either, rewrite


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"

    @property
    def other(self) -> "Side":
        return Side.RIGHT if self is Side.LEFT else Side.LEFT

    def of(self, term: Term) -> Term:
        return rewrite(term, lambda each: each.args[self is Side.RIGHT] if is_either(each) else each)


def projection(protocol: Protocol, side: Side) -> Protocol:
    """Its steps keep their places, names and text. It keeps all symbols, so that a recipe fits both sides."""
    roles = tuple(
        replace(role, steps=tuple(_with_terms(step, side.of) for step in role.steps))
        for role in protocol.roles
    )
    described = protocol.described.sides[side is Side.RIGHT] if protocol.described else None
    return replace(protocol, roles=roles, sides=(), described=described)


def _with_terms(step: Step, change: Callable[[Term], Term]) -> Step:
    def changed(value: Any) -> Any:
        if isinstance(value, Term):
            return change(value)
        if isinstance(value, tuple):
            return tuple(map(changed, value))
        return with_fields(value) if isinstance(value, Equal | Shape | Alias | Excuse) else value

    def with_fields(value: Any) -> Any:
        own = (each.name for each in fields(value) if each.compare)
        return replace(value, **{name: changed(getattr(value, name)) for name in own})

    changed_step: Step = with_fields(step)
    return changed_step
