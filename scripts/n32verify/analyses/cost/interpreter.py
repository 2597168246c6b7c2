"""Executes instructions on real bytes: every open, verify and comparison happens."""

from collections.abc import Callable, Mapping
from hmac import compare_digest
from typing import Any

from n32verify.analyses.cost.encoding import join, split
from n32verify.analyses.cost.operations import Operation
from n32verify.analyses.cost.program import Instruction, Plumbing, Program, Translator
from n32verify.errors import InputError
from n32verify.protocol.signature import Signature
from n32verify.protocol.terms import Term

_Primitives = Mapping[Operation, Callable[..., Any]]


def execute(program: Program, primitives: _Primitives) -> list[Any]:
    """The result of each instruction."""
    results: list[Any] = []
    for instruction in program.instructions:
        try:
            results.append(_result(instruction, results, primitives))
        except ValueError as error:
            step = program.step(instruction.place)
            raise InputError(
                f"with real cryptography, {instruction.place.instance} stops at `{step.name}`: {error}",
                step.location,
                hint="real signatures and public-key ciphertexts are randomised, so two parties never "
                "compute the same one",
            ) from None
    return results


def evaluate(signature: Signature, term: Term, values: Mapping[str, bytes], primitives: _Primitives) -> bytes:
    """The bytes of one term, which may use macros, with these bytes for its variables."""
    instructions: list[Instruction] = []
    translator = Translator(signature, instructions, {}, {})
    translator.variables = {
        name: translator.emit(Plumbing.LITERAL, data=data) for name, data in values.items()
    }
    slot = translator.term(term)
    results: list[Any] = []
    for instruction in instructions:
        results.append(_result(instruction, results, primitives))
    return bytes(results[slot])


def _result(instruction: Instruction, results: list[Any], primitives: _Primitives) -> Any:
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
            return split(instruction.data, count, inputs[0])[index]
        case Plumbing.PUBLIC_KEY:
            return inputs[0].public
        case Plumbing.SEND:
            return inputs[0]
        case Plumbing.SAME if not compare_digest(*inputs):
            raise ValueError("the two sides differ")
        case Plumbing.DIFFERENT if compare_digest(*inputs):
            raise ValueError("the two sides are equal")
    return None
