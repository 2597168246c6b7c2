"""What the fresh names of a role depend on.

ProVerif treats a name as a function of its session and, unless told otherwise, of every earlier input. Any
list of inputs is sound. A shorter one that determines the rest is as precise, and keeps terms far smaller.
"""

from n32verify.protocol import steps
from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.patterns import Alias, Bind, Pattern, Shape
from n32verify.protocol.signature import Destructor, Macro
from n32verify.protocol.terms import App, Term, Var, subterms, variables


def name_arguments(protocol: Protocol, role: Role) -> list[tuple[str, ...] | None]:
    """For each step, the inputs that stand for all those before it; None while that is all of them."""
    inputs = _Inputs(protocol, role)
    arguments = []
    for step in role.steps:
        arguments.append(tuple(inputs.free) if inputs.is_shortened else None)
        inputs.follow(step)
    return arguments


def _starts(protocol: Protocol, role: Role) -> list[tuple[Role, steps.Start]]:
    return [(parent, start) for parent, start in protocol.steps(steps.Start) if start.role == role.name]


def _inherits_inputs(protocol: Protocol, role: Role) -> bool:
    return any(
        any(isinstance(step, steps.Receive | steps.Lookup) for step in parent.steps)
        or _inherits_inputs(protocol, parent)
        for parent, _ in _starts(protocol, role)
    )


def _is_derived(protocol: Protocol, role: Role, term: Term) -> bool:
    """Whether the role computes a key or the like here, which holds the whole of an earlier handshake."""
    bindings = {
        step.pattern.variable: step.term
        for step in role.steps
        if isinstance(step, steps.Let) and isinstance(step.pattern, Bind)
    }
    signature, seen, pending = protocol.signature, set(), [term]
    while pending:
        for part in set(subterms(pending.pop())) - seen:
            seen.add(part)
            if isinstance(part, App) and isinstance(signature.get(part.symbol), Macro):
                return True
            if isinstance(part, Var) and part.name in bindings:
                pending.append(bindings[part.name])
    return False


class _Inputs:
    def __init__(self, protocol: Protocol, role: Role) -> None:
        self._protocol, self._signature = protocol, protocol.signature
        self._made_from: dict[str, set[str]] = {}
        self.free: list[str] = []
        """The variables that the others do not determine."""
        self.is_shortened = _inherits_inputs(protocol, role)
        if self.is_shortened:
            starts = _starts(protocol, role)
            self.free = [
                parameter
                for place, parameter in enumerate(role.parameters)
                if not any(_is_derived(protocol, parent, start.args[place]) for parent, start in starts)
            ]

    def follow(self, step: steps.Step) -> None:
        match step:
            case steps.Receive():
                self.free += self._parts(step.pattern)
            case steps.Lookup():
                self.free += (*self._parts(step.key), *self._parts(step.value))
                for writer, put in self._protocol.steps(steps.Put):
                    if put.store == step.store:
                        self._drop_derived(step.value, writer, put.value)
            case steps.Let():
                self._bind(step.pattern, self._signature.expand(step.term))
            case steps.Check(equal=True):
                left, right = map(self._signature.expand, (step.left, step.right))
                for side, other in ((left, right), (right, left)):
                    self._determine(self._opened(side) or side, other)

    def _drop_derived(self, pattern: Pattern, writer: Role, term: Term) -> None:
        if isinstance(pattern, Bind) and _is_derived(self._protocol, writer, term):
            self._determine(Var(pattern.variable))
        elif isinstance(pattern, Alias):
            self._drop_derived(pattern.pattern, writer, term)
        elif isinstance(pattern, Shape) and isinstance(term, App) and term.symbol == pattern.symbol:
            for part, value in zip(pattern.parts, term.args, strict=False):
                self._drop_derived(part, writer, value)

    def _bind(self, pattern: Pattern, term: Term) -> None:
        parts = self._parts(pattern)
        opened = self._opened(term) or (term if isinstance(pattern, Shape) else None)
        if opened and self._determine(opened):
            self.free += parts
        else:
            self._made_from |= {part: self._sources(term) for part in parts}

    def _parts(self, pattern: Pattern) -> list[str]:
        match pattern:
            case Bind(variable):
                return [variable]
            case Shape(_, parts):
                return [variable for part in parts for variable in self._parts(part)]
            case Alias(inner, variable):
                found = self._parts(inner)
                self._made_from[variable] = set(found)
                return found
            case _:
                return []

    def _opened(self, term: Term) -> Term | None:
        """The argument of a destructor that its other arguments and its result determine."""
        if not isinstance(term, App) or not isinstance(rule := self._signature.get(term.symbol), Destructor):
            return None
        for place, shape in reversed(list(enumerate(rule.arguments))):
            rest = (*rule.arguments[:place], *rule.arguments[place + 1 :], rule.result)
            if isinstance(shape, App) and set(variables(shape)) <= set(variables(*rest)):
                return term.args[place]
        return None

    def _sources(self, *terms: Term) -> set[str]:
        found: set[str] = set()
        pending = list(variables(*terms))
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self._made_from.get(name, ())
        return found

    def _determine(self, term: Term, *by: Term) -> bool:
        sources = self._sources(*by)
        if not isinstance(term, Var) or term.name not in self.free or term.name in sources:
            return False
        self.free.remove(term.name)
        self._made_from[term.name] = sources
        self.is_shortened = True
        return True
