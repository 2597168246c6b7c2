"""Compiles terms, patterns and steps to instructions over bytes, and executes one with real cryptography.

An instance computes each distinct value once (local value numbering). Every open, verify and check happens.
"""

from collections.abc import Callable
from enum import Enum, auto
from hashlib import shake_256
from hmac import compare_digest
from typing import Any, NamedTuple, assert_never

from n32verify.analyses.cost.encoding import code, join, parts_of, split
from n32verify.analyses.cost.meanings import Meanings
from n32verify.analyses.cost.operations import Operation, Primitives
from n32verify.protocol import steps
from n32verify.protocol.frozen import frozen
from n32verify.protocol.steps import Alias, Bind, Equal, Pattern, Shape
from n32verify.protocol.terms import GENERATOR, POWER, XOR, App, Term, Text, Var, subterms


class StepId(NamedTuple):
    instance: str
    step: int


class Plumbing(Enum):
    """What moves bytes about. It is executed, but it is not cryptography and so not timed."""

    LITERAL = auto()
    INPUT = auto()
    """Whoever runs the instructions fills it in."""
    JOIN = auto()
    PART = auto()
    PUBLIC_KEY = auto()
    RESIZE = auto()
    XOR = auto()
    SEND = auto()
    SAME = auto()
    DIFFERENT = auto()


@frozen
class Instruction:
    place: StepId
    operation: Operation | Plumbing
    inputs: tuple[int, ...] = ()
    """The indices of earlier instructions."""
    data: bytes = b""
    """A literal, or the header of a tuple or message."""
    part: tuple[int, int] = (0, 0)
    """Which part, of how many; 0 for any shape. To resize: the length, and 0."""


class Translator:
    """Turns the terms, patterns and steps of one instance into instructions, each distinct one once."""

    def __init__(
        self,
        meanings: Meanings,
        instructions: list[Instruction],
        key_pairs: dict[tuple[Operation, Term], int] | None = None,
        ground: Callable[[Term], Term] = lambda term: term,
    ) -> None:
        """Instances that share `key_pairs` need `ground`, which gives a term's symbolic value in this one."""
        self.place = StepId("", 0)
        self.variables: dict[str, int] = {}
        self._meanings, self._signature, self._instructions = meanings, meanings.signature, instructions
        self._key_pairs, self._ground = {} if key_pairs is None else key_pairs, ground
        self._emitted: dict[tuple[object, ...], int] = {}

    def fork(self) -> "Translator":
        """For code that may fail: this one will not use what the fork computes."""
        fork = Translator(self._meanings, self._instructions, dict(self._key_pairs), self._ground)
        fork.variables, fork._emitted = dict(self.variables), dict(self._emitted)
        return fork

    def emit(
        self, operation: Operation | Plumbing, *inputs: int, data: bytes = b"", part: tuple[int, int] = (0, 0)
    ) -> int:
        key = (operation, inputs, data, part)
        if key not in self._emitted or operation in (Operation.RANDOM, Plumbing.INPUT, Plumbing.SEND):
            self._emitted[key] = len(self._instructions)
            self._instructions.append(Instruction(self.place, operation, inputs, data, part))
        return self._emitted[key]

    def step(self, step: steps.Step, given: tuple[int, ...]) -> tuple[int, ...]:
        """From the message, or the entry's key and value, that it gets, to what it hands on.

        Events and claims are for the provers: an implementation computes nothing for them.
        """
        match step:
            case steps.New():
                self.variables[step.variable] = self.emit(Operation.RANDOM)
                return (self.variables[step.variable],)
            case steps.Let():
                self.match(step.pattern, self.term(step.term))
            case steps.Check():
                comparison = Plumbing.SAME if step.equal else Plumbing.DIFFERENT
                self.emit(comparison, self.term(step.left), self.term(step.right))
            case steps.Send():
                return (self.term(step.term),)
            case steps.Receive() | steps.Read() | steps.Take():
                for pattern, slot in zip(step.patterns, given, strict=True):
                    self.match(pattern, slot)
            case steps.Put():
                return self.term(step.key), self.term(step.value)
            case steps.Unique() | steps.Absent():
                return (self.term(step.key),)
            case steps.Unmatched():
                return tuple(map(self.term, step.values))
            case steps.Start():
                return tuple(map(self.term, step.args))
            case steps.Begin() | steps.End() | steps.Secret():
                pass
            case _:
                assert_never(step)
        return ()

    def term(self, root: Term) -> int:
        expanded = self._signature.expand(root)
        slots: dict[Term, int] = {}
        for term in subterms(expanded):
            if isinstance(term, Var):
                slots[term] = self.variables[term.name]
            elif isinstance(term, Text):
                slots[term] = self.emit(Plumbing.LITERAL, data=term.value.encode())
            else:
                assert isinstance(term, App)
                slots[term] = self._call(term, [slots[argument] for argument in term.args])
        return slots[expanded]

    def match(self, pattern: Pattern, slot: int) -> None:
        match pattern:
            case Bind(variable):
                self.variables[variable] = slot
            case Equal(term):
                self.emit(Plumbing.SAME, self.term(term), slot)
            case Alias(inner, variable):
                self.match(inner, slot)
                self.variables[variable] = slot
            case Shape(symbol, ()):
                self.match(Equal(App(symbol)), slot)
            case Shape(symbol, parts):
                header = code(self._signature, symbol)
                for index, inner in enumerate(parts):
                    self.match(inner, self.emit(Plumbing.PART, slot, data=header, part=(index, len(parts))))

    def _call(self, term: App, inputs: list[int]) -> int:
        if term.symbol == POWER:
            key = self._key_pair(Operation.DH_KEY, term.args[1], inputs[1])
            if term.args[0] is GENERATOR:
                return self.emit(Plumbing.PUBLIC_KEY, key)
            return self.emit(Operation.DH_EXCHANGE, key, inputs[0])
        if term.symbol == XOR:
            return self.emit(Plumbing.XOR, *inputs)
        if term.symbol.startswith("."):  # Only in a recipe.
            return self.emit(Plumbing.PART, *inputs, part=(int(term.symbol[1:]) - 1, 0))
        if not inputs:
            return self.emit(Plumbing.LITERAL, data=code(self._signature, term.symbol))
        if self._signature.is_transparent(term.symbol):
            return self.emit(Plumbing.JOIN, *inputs, data=code(self._signature, term.symbol))
        return self._primitive(term, inputs)

    def _primitive(self, call: App, inputs: list[int]) -> int:
        meaning, arguments = self._meanings.of(call, self._ground), []
        for each in meaning.arguments:
            slots = [inputs[position] for position in each.positions]
            arguments.append(
                slots[0] if each.is_plain else self.emit(Plumbing.JOIN, *slots, data=each.header)
            )
        if meaning.key_pair:
            arguments[0] = self._key_pair(meaning.key_pair, self._meanings.key_of(call), arguments[0])
        result = arguments[0]
        if meaning.operation or meaning.key_pair:
            result = self.emit(meaning.operation or Plumbing.PUBLIC_KEY, *arguments)
        return self.emit(Plumbing.RESIZE, result, part=(meaning.resized, 0)) if meaning.resized else result

    def _key_pair(self, operation: Operation, secret: Term, slot: int) -> int:
        """The first instance to use a private key generates the pair; those it is handed to have it ready."""
        key = (operation, self._ground(secret))
        if key not in self._key_pairs:
            self._key_pairs[key] = self.emit(operation, slot)
        return self._key_pairs[key]


def execute_one(instruction: Instruction, results: list[Any], primitives: Primitives) -> Any:
    """`results` are those of the instructions before it. A failure is a ValueError."""
    inputs = [results[slot] for slot in instruction.inputs]
    match instruction.operation:
        case Operation() as operation:
            return primitives[operation](*inputs)
        case Plumbing.LITERAL:
            return instruction.data
        case Plumbing.JOIN:
            return join(instruction.data, inputs)
        case Plumbing.PART:
            index, count = instruction.part
            parts = split(instruction.data, count, inputs[0]) if count else parts_of(inputs[0])
            if index >= len(parts):
                raise ValueError(f"the bytes have no part {index + 1}")
            return parts[index]
        case Plumbing.PUBLIC_KEY:
            return inputs[0].public
        case Plumbing.RESIZE:
            return shake_256(inputs[0]).digest(instruction.part[0])
        case Plumbing.XOR:
            return (int.from_bytes(inputs[0]) ^ int.from_bytes(inputs[1])).to_bytes(max(map(len, inputs)))
        case Plumbing.SEND:
            return inputs[0]
        case Plumbing.SAME if not compare_digest(*inputs):
            raise ValueError("the two sides differ")
        case Plumbing.DIFFERENT if compare_digest(*inputs):
            raise ValueError("the two sides are equal")
    return None
