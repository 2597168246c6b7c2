"""Runs instances of roles step by step on real bytes, with real stores. Their code is `cost`'s."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from n32verify.analyses.cost.encoding import parts_of
from n32verify.analyses.cost.instructions import Instruction, Plumbing, Translator, execute_one
from n32verify.analyses.cost.meanings import Meanings
from n32verify.analyses.cost.operations import Primitives
from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.model import Protocol, Role
from n32verify.protocol.steps import Alias, Bind, Equal, Pattern, Shape
from n32verify.protocol.terms import TUPLE, App, Term

Values = tuple[bytes, ...]
"""A message; an entry's key and value; a start's arguments; or a claim's value, peers and tags."""


class Refused(Exception):
    """A step fails on these bytes."""


class Entry(NamedTuple):
    key: bytes
    value: bytes
    origin: object
    """Which `put` made it."""


@frozen
class _Code:
    step: steps.Step
    key_code: range
    key: int | None
    """Of a lookup whose key is known beforehand."""
    inputs: tuple[int, ...]
    code: range
    outputs: tuple[int, ...]


@dataclass(slots=True)
class Session:
    role: Role
    script: list[_Code]
    instructions: list[Instruction]
    results: list[Any]
    position: int = 0

    @property
    def next_step(self) -> steps.Step | None:
        return self.script[self.position].step if self.position < len(self.script) else None


class Endpoint:
    def __init__(
        self, protocol: Protocol, meanings: Meanings, primitives: Primitives, *, with_claims: bool = False
    ) -> None:
        self._protocol, self._meanings, self._primitives = protocol, meanings, primitives
        self._with_claims = with_claims
        self._compiled: dict[str, tuple[list[_Code], list[Instruction]]] = {}
        self._stores: dict[str, dict[bytes, list[Entry]]] = {store.name: {} for store in protocol.stores}

    def open(self, role: Role, arguments: Values) -> Session:
        if role.name not in self._compiled:
            self._compiled[role.name] = self._compile(role)
        script, instructions = self._compiled[role.name]
        return Session(
            role, script, instructions, [*arguments, *[None] * (len(instructions) - len(arguments))]
        )

    def step(self, session: Session, given: Values | None = None, origin: object = None) -> Values:
        """Runs the session's next step, or raises Refused.

        `origin` marks the entry that a `put` makes, and names the one that a lookup prefers, if it fits.
        `given` is what a step receives. With it, a store step is a channel's, and leaves the store alone.
        """
        code = session.script[session.position]
        step = code.step
        try:
            if isinstance(step, steps.Lookup) and given is None:
                self._look_up(session, code, step, origin)
            elif isinstance(step, steps.Unmatched):
                self._fail(session, code)
            else:
                self._run(session, code.key_code)
                self._accept(session, code, given or ())
            made = tuple([session.results[slot] for slot in code.outputs])
            if isinstance(step, steps.Unique | steps.Absent) and made[0] in self._stores[step.store]:
                raise ValueError(f"the store `{step.store}` already has this key")
        except ValueError as error:
            raise Refused(f"`{step.name}`: {error}") from None
        if isinstance(step, steps.Put | steps.Unique) and given is None:
            self.record(step, made, origin)
        session.position += 1
        return made

    def record(self, step: steps.Put | steps.Unique, made: Values, origin: object) -> None:
        entries = self._stores[step.store].setdefault(made[0], [])
        if isinstance(step, steps.Put):
            entries.append(Entry(made[0], made[1], origin))

    def entries(self, store: str, key: bytes | None = None) -> Iterator[Entry]:
        """Those that are neither taken nor expired."""
        table, clock = self._stores[store], self._stores.get(self._protocol.clock, ())
        found = (entry for each in table.values() for entry in each) if key is None else table.get(key, ())
        if not (clock and self._protocol.store(store).expires):
            return iter(found)
        return (entry for entry in found if parts_of(entry.value)[1] not in clock)

    def _run(self, session: Session, code: range) -> None:
        results, instructions = session.results, session.instructions
        for index in code:
            results[index] = execute_one(instructions[index], results, self._primitives)

    def _accept(self, session: Session, code: _Code, given: Collection[bytes]) -> None:
        for slot, value in zip(code.inputs, given, strict=True):
            session.results[slot] = value
        self._run(session, code.code)

    def _fail(self, session: Session, code: _Code) -> None:
        try:
            self._run(session, code.code)
        except ValueError:
            return
        raise ValueError("the condition holds")

    def _look_up(self, session: Session, code: _Code, step: steps.Lookup, origin: object) -> None:
        self._run(session, code.key_code)
        key = None if code.key is None else session.results[code.key]
        for entry in sorted(self.entries(step.store, key), key=lambda entry: entry.origin != origin):
            guard = step.while_empty if isinstance(step, steps.Read) else ""
            if guard and any(self.entries(guard, entry.key)):
                continue
            try:
                self._accept(session, code, (entry.key, entry.value))
            except ValueError:
                continue
            if isinstance(step, steps.Take):
                table = self._stores[step.store]
                table[entry.key].remove(entry)
                if not table[entry.key]:
                    del table[entry.key]
            return
        raise ValueError(f"the store `{step.store}` has no such entry")

    def _compile(self, role: Role) -> tuple[list[_Code], list[Instruction]]:
        instructions: list[Instruction] = []
        translator, script = Translator(self._meanings, instructions), []
        translator.variables = {name: translator.emit(Plumbing.INPUT) for name in role.parameters}
        for step in role.steps:
            start = len(instructions)
            known = _known(step.key) if isinstance(step, steps.Lookup) else None
            key = None if known is None else translator.term(known)
            key_code = range(start, len(instructions))
            inputs = tuple(translator.emit(Plumbing.INPUT) for _ in step.patterns if steps.is_input(step))
            start = len(instructions)
            if isinstance(step, steps.Unmatched):
                outputs = translator.fork().step(self._condition(role, step), ())
            elif self._with_claims and isinstance(step, steps.Begin | steps.End | steps.Secret):
                outputs = tuple(map(translator.term, _claimed(step)))
            else:
                outputs = translator.step(step, inputs)
            script.append(_Code(step, key_code, key, inputs, range(start, len(instructions)), outputs))
        return script, instructions

    def _condition(self, role: Role, otherwise: steps.Unmatched) -> steps.Step:
        """Bytes have no form to compare, so an `else` runs its condition, which another path has."""
        return next(
            step
            for path, step in self._protocol.all_steps()
            if path.family == role.family
            and isinstance(step, steps.Let | steps.Check)
            and step.location == otherwise.location
        )


def _known(pattern: Pattern) -> Term | None:
    """The one value that fits."""
    match pattern:
        case Bind():
            return None
        case Equal(term):
            return term
        case Alias(inner, _):
            return _known(inner)
        case Shape(symbol, parts):
            values = tuple(filter(None, map(_known, parts)))
            return App(symbol, values) if len(values) == len(parts) else None


def _claimed(step: steps.Begin | steps.End | steps.Secret) -> tuple[Term, ...]:
    value = step.term if isinstance(step, steps.Secret) else App(TUPLE, step.args)
    if isinstance(step, steps.Begin):
        return (value,)
    return (value, *step.peers, *(each.tag for each in step.excuses))
