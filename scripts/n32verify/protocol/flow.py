"""Where the value of a term can come from, and so which parts of its value a `secret` claims.

This is a flow-insensitive data-flow analysis, iterated to its least fixed point. It ignores keys, and does
not tell the instances of a role apart. A secret that can be a tuple or a `message` claims each part of it.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import assert_never

from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.signature import Destructor
from n32verify.protocol.steps import Alias, Bind, New, Pattern, Secret, Shape
from n32verify.protocol.terms import TUPLE, App, Term, Var, is_either, match

Origin = tuple[str, Term] | None
"""A role, with the variable of one of its `new` steps or a term that it builds. None is the attacker, who
may also pass on a message that was meant for another step."""
Origins = dict[Origin, None]


class Flow:
    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        self._signature = protocol.signature
        self._holds: dict[tuple[str, str], Origins] = defaultdict(dict)
        size = -1
        while size < (size := sum(map(len, self._holds.values()))):
            for role, step in protocol.all_steps():
                self._follow(role, step)

    def origins(self, role: str, term: Term) -> Origins:
        return self._origins(role, self._signature.expand(term))

    def parts(self, origins: Origins, symbol: str, arity: int, position: int) -> Origins:
        """Of an argument, in those values that have this form."""
        found: Origins = {}
        for origin in origins:
            if origin is None:
                found[None] = None
            elif isinstance(whole := origin[1], App) and (whole.symbol, len(whole.args)) == (symbol, arity):
                found |= self._origins(origin[0], whole.args[position])
        return found

    def _origins(self, role: str, term: Term) -> Origins:
        if isinstance(term, Var):
            return self._holds[role, term.name]
        if is_either(term):
            return self._origins(role, term.args[0]) | self._origins(role, term.args[1])
        if not isinstance(term, App) or not isinstance(rule := self._signature.get(term.symbol), Destructor):
            return {(role, term): None}
        if (sealed := rule.sealed) is None:
            return {(role, rule.result): None}
        opened = self._origins(role, term.args[rule.arguments.index(sealed)])
        return self.parts(opened, sealed.symbol, len(sealed.args), sealed.args.index(rule.result))

    def _follow(self, role: Role, step: steps.Step) -> None:
        match step:
            case steps.New():
                self._holds[role.name, step.variable][role.name, Var(step.variable)] = None
            case steps.Let():
                self._match(role, step.pattern, self.origins(role.name, step.term))
            case steps.Start():
                child = self._protocol.role(step.role)
                for parameter, argument in zip(child.parameters, step.args, strict=True):
                    self._match(child, Bind(parameter), self.origins(role.name, argument))
            case steps.Read() | steps.Take():
                for writer, put in self._protocol.steps(steps.Put):
                    if put.store == step.store:
                        self._match(role, step.key, self.origins(writer.name, put.key))
                        self._match(role, step.value, self.origins(writer.name, put.value))
            case steps.Receive():
                self._match(role, step.pattern, dict.fromkeys([None, *self._sent_to(role, step.label)]))
            case steps.Unmatched():
                pass
            case steps.Send() | steps.Put():
                pass  # The step that gets the value looks for it.
            case (
                steps.Check() | steps.Begin() | steps.End() | steps.Secret() | steps.Unique() | steps.Absent()
            ):
                pass
            case _:
                assert_never(step)

    def _sent_to(self, receiver: Role, label: str) -> Iterator[Origin]:
        """As in the honest run, a label rules out other messages only if another role sends under it."""
        sends = list(self._protocol.steps(steps.Send))
        is_addressed = label and any(send.label == label and role is not receiver for role, send in sends)
        for role, send in sends:
            if send.label == label or not is_addressed:
                yield from self.origins(role.name, send.term)

    def _match(self, role: Role, pattern: Pattern, origins: Origins) -> None:
        if isinstance(pattern, Bind | Alias):
            self._holds[role.name, pattern.variable].update(origins)
        if isinstance(pattern, Alias):
            self._match(role, pattern.pattern, origins)
        if isinstance(pattern, Shape):
            for position, part in enumerate(pattern.parts):
                self._match(role, part, self.parts(origins, pattern.symbol, len(pattern.parts), position))


@frozen
class Part:
    """A place in a value. The empty path is the whole."""

    path: tuple[tuple[str, int, int], ...] = ()
    """From the outside in: a symbol, its number of arguments, and the position of one of them."""

    @property
    def form(self) -> Term:
        """A pattern for the values that have this place. It holds `PART` there, and `other1`, ... beside."""
        form: Term = PART
        count = 0
        for symbol, arity, position in reversed(self.path):
            others = [Var(f"other{(count := count + 1)}") for _ in range(arity - 1)]
            form = App(symbol, (*others[:position], form, *others[position:]))
        return form

    def of(self, value: Term) -> Term | None:
        values: dict[str, Term] = {}
        return values[PART.name] if match(self.form, value, values) else None

    def __str__(self) -> str:
        return f"part {'.'.join(str(position + 1) for *_, position in self.path)}" if self.path else "whole"


PART = Var("part")
WHOLE = Part()


def secret_parts(protocol: Protocol, label: str) -> Iterator[Part]:
    """Of each tuple that the description lets reach a secret of this label. One can come more than once."""
    claims = [(role, step) for role, step in protocol.steps(Secret) if step.label == label]
    names = {(role.name, Var(step.variable)): step for role, step in protocol.steps(New)}
    if all((role.name, step.term) in names for role, step in claims):
        yield WHOLE
        return
    flow = Flow(protocol)

    def is_public(origins: Origins) -> bool:
        """Whether the roles put only public names and constants there."""
        made = [origin for origin in origins if origin]
        return bool(made) and all(
            names[role, term].public if isinstance(term, Var) else not isinstance(term, App) or not term.args
            for role, term in made
        )

    def forms(origins: Origins) -> dict[Origin, tuple[str, int]]:
        return {
            origin: (origin[1].symbol, len(origin[1].args))
            for origin in origins
            if origin and isinstance(origin[1], App) and origin[1].args
            if protocol.signature.is_transparent(origin[1].symbol)
        }

    def within(origins: Origins, part: Part, around: frozenset[Origin]) -> Iterator[Part]:
        """`around` has the tuples that can hold a tuple on the way to the part."""
        # Any deeper, a tuple has gone round a store and come back inside itself.
        tuples = {
            each: form for each, form in forms(origins).items() if len(around | {each}) > len(part.path)
        }
        is_whole = len(tuples) < len(origins) or not tuples
        for symbol, arity in dict.fromkeys(tuples.values()):
            fields = {position: flow.parts(origins, symbol, arity, position) for position in range(arity)}
            if symbol != TUPLE:
                # A message has a fixed format, so its author cannot leave a public field out of the claim.
                fields = {position: each for position, each in fields.items() if not is_public(each)}
            is_whole |= not fields
            for position, each in fields.items():
                place = (symbol, arity, position)
                holders = (origin for origin in tuples if forms(flow.parts({origin: None}, *place)))
                yield from within(each, Part((*part.path, place)), around.union(holders))
        if is_whole:
            yield part

    for role, step in claims:
        yield from within(flow.origins(role.name, step.term), WHOLE, frozenset())
