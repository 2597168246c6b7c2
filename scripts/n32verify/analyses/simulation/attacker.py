"""Carries out the moves of an attack against a running `Stage`, with its recipes evaluated on real bytes."""

import os
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from io import BufferedIOBase
from typing import Any

import msgspec

from n32verify.analyses.cost.encoding import SECRET_BYTES
from n32verify.analyses.cost.instructions import Instruction, Plumbing, Translator, execute_one
from n32verify.analyses.cost.meanings import Meanings, StandIn
from n32verify.analyses.cost.primitives import primitives
from n32verify.analyses.simulation.hosts import LOOPBACK, PATIENCE, Host
from n32verify.analyses.simulation.results import Performance, Staging
from n32verify.analyses.simulation.stage import LENGTH, Answer, Cue, Origin, Path, Stage, in_hex
from n32verify.checker.experiment import recipes_of
from n32verify.checker.replay import Attack, Distinction
from n32verify.checker.trace import Action, Event, Execution
from n32verify.errors import InputError
from n32verify.protocol.problem import Problem
from n32verify.protocol.sides import Side
from n32verify.protocol.signature import Destructor, Signature
from n32verify.protocol.terms import (
    INVERSE,
    NEUTRAL,
    POWER,
    PRODUCT,
    ZERO,
    App,
    Name,
    Term,
    Var,
    is_power,
    rewrite,
    substitute,
    subterms,
    variables,
)

_PADDED = "it takes the `xor` of values of different lengths, whose padding does not cancel"


class _Ended(Exception):
    def __init__(self, staging: Staging, detail: str) -> None:
        self.performance = Performance(staging, detail)


def perform(host: Host, problem: Problem, stand_ins: Mapping[str, StandIn], attack: Attack) -> Performance:
    """`attack` may be that of another model, whose twin `problem` is."""
    if attack.distinction:
        return _tell_apart(host, problem, stand_ins, attack, attack.distinction)
    with _staged(host, problem, stand_ins, attack) as attacker:
        try:
            attacker.make_moves()
        except _Ended as ended:
            if ended.performance.staging is Staging.IMPOSSIBLE:
                return ended.performance
            stop = ended.performance
        else:
            stop = Performance(Staging.FAILS, f"every move is made, but there is no {attack.kind}")
    if found := host.call(Stage.violation, attack.kind, attack.replayed[1].label, attacker.shown):
        return Performance(Staging.SUCCEEDS, found)
    return Performance(Staging.IMPOSSIBLE, _PADDED) if attacker.has_padded else stop


def _tell_apart(
    host: Host, problem: Problem, stand_ins: Mapping[str, StandIn], attack: Attack, distinction: Distinction
) -> Performance:
    """The moves that pass the test on one side are made on both."""
    handles = {name: Var(own) for name, own in distinction.runs[distinction.holds_on].handles.items()}
    recipes = [substitute(each, handles) for each in recipes_of(distinction.test)]
    results = dict[Side, Performance]()
    for side, own in problem.sides.items():
        with _staged(host, own, stand_ins, attack) as attacker:
            try:
                attacker.make_moves()
                results[side] = attacker.test(recipes)
            except _Ended as ended:
                if ended.performance.staging is Staging.IMPOSSIBLE:
                    return ended.performance
                results[side] = ended.performance
    if len({each.staging for each in results.values()}) == 1:
        if attacker.has_padded:
            return Performance(Staging.IMPOSSIBLE, _PADDED)
        return Performance(Staging.FAILS, f"both sides are alike: {results[distinction.holds_on].detail}")
    told = "; ".join(f"on the {side}, {each.detail}" for side, each in results.items())
    return Performance(Staging.SUCCEEDS, told)


@contextmanager
def _staged(
    host: Host, problem: Problem, stand_ins: Mapping[str, StandIn], attack: Attack
) -> Iterator["_Attacker"]:
    signature, own = problem.protocol.signature, attack.replayed[0].protocol.signature
    meanings = Meanings(signature, stand_ins)
    # The attacker knows the twin's definitions, and keeps its own where the twin has none.
    known = Signature((*signature, *(each for each in own if not signature.get(each.name))))
    host.start(Stage, problem, meanings)
    with (
        socket.create_connection((LOOPBACK, host.call(Stage.listen)), PATIENCE) as line,
        line.makefile("rwb") as wire,
    ):
        yield _Attacker(wire, replace(meanings, signature=known), attack.execution)


class _Attacker:
    def __init__(self, wire: BufferedIOBase, meanings: Meanings, execution: Execution) -> None:
        self._wire, self._meanings, self._names = wire, meanings, execution.knowledge
        self._instances, self._events = execution.instances, execution.events
        self._origins: dict[str, Origin] = {}
        self._known: dict[str, bytes | None] = {}
        self._primitives = primitives()
        # One for all recipes: a signature that it makes twice would differ.
        self._instructions, self._results = list[Instruction](), list[Any]()
        self._translator = Translator(meanings, self._instructions)
        self.shown: list[bytes] = []

    @property
    def has_padded(self) -> bool:
        done = (each for each in self._instructions[: len(self._results)] if each.operation is Plumbing.XOR)
        return any(len({len(self._results[slot]) for slot in each.inputs}) > 1 for each in done)

    def make_moves(self) -> None:
        for event in self._events:
            self._move(event)

    def test(self, recipes: Sequence[Term]) -> Performance:
        first, *others = map(self._build, recipes)
        if others and others != [first]:
            return Performance(Staging.FAILS, f"{in_hex(first)} differs from {in_hex(others[0])}")
        recipes_give = "both recipes give" if others else "the attacker gets"
        return Performance(Staging.SUCCEEDS, f"{recipes_give} {in_hex(first)}")

    def _move(self, event: Event) -> None:
        move, step = event.move, event.step.name if event.step else ""
        if move.action is Action.OPENS:
            role = self._instances[move.actor].role
            self._cue(
                Cue(move.action, move.actor, origin=self._origins.get(move.subject), path=Path.of(role))
            )
        elif move.action is Action.REVEALS:
            self.shown.append(self._build(move.recipe))
        elif move.action is Action.STEALS:
            self._known[move.subject] = self._fetch(move.subject)
        elif move.action in (Action.SENDS, Action.PUTS, Action.STARTS):
            self._origins[move.subject] = (move.actor, step)
            self._known[move.subject] = self._cue(Cue(move.action, move.actor, step))
        else:
            message = self._build(move.recipe) if move.action is Action.RECEIVES else b""
            self._cue(Cue(move.action, move.actor, step, message, self._origins.get(move.subject)))

    def _cue(self, cue: Cue) -> bytes | None:
        encoded = msgspec.msgpack.encode(cue)
        self._wire.write(LENGTH.pack(len(encoded)) + encoded)
        self._wire.flush()
        (size,) = LENGTH.unpack(self._wire.read(LENGTH.size))
        answer = msgspec.msgpack.decode(self._wire.read(size), type=Answer)
        if answer.refusal or answer.misfit:
            raise _Ended(
                Staging.FAILS if answer.refusal else Staging.IMPOSSIBLE, answer.refusal or answer.misfit
            )
        return answer.value

    def _fetch(self, handle: str) -> bytes | None:
        name = self._names[handle]
        origin = self._origins.get(handle) or (
            (name.owner, f"new {name.variable}") if isinstance(name, Name) else None
        )
        assert origin
        return self._cue(Cue(Action.STEALS, *origin))

    def _value(self, handle: str) -> bytes:
        if handle not in self._known:
            self._known[handle] = self._fetch(handle) if handle in self._names else os.urandom(SECRET_BYTES)
        if (value := self._known[handle]) is None:
            actor, step = self._origins[handle]
            raise _Ended(Staging.IMPOSSIBLE, f"{actor} has no `{step}`, whose message the attack needs")
        return value

    def _build(self, recipe: Term | None) -> bytes:
        assert recipe
        translator, results = self._translator, self._results
        for handle in variables(recipe):
            translator.variables[handle] = translator.emit(Plumbing.LITERAL, data=self._value(handle))
        slot = self._compile(recipe)
        try:
            for instruction in self._instructions[len(results) :]:
                results.append(execute_one(instruction, results, self._primitives))
        except ValueError as error:
            raise _Ended(Staging.FAILS, f"the attacker's recipe fails: {error}") from None
        return bytes(results[slot])

    def _compile(self, recipe: Term) -> int:
        signature, recipe = self._meanings.signature, rewrite(recipe, _factor_by_factor)
        for call in (each for each in subterms(recipe) if isinstance(each, App)):
            symbol = signature.get(call.symbol)
            if isinstance(symbol, Destructor) and symbol.weakness:
                raise _Ended(Staging.IMPOSSIBLE, f"it needs a broken primitive, `{symbol.name}`")
            if call.symbol in (PRODUCT, INVERSE, NEUTRAL.symbol):
                raise _Ended(
                    Staging.IMPOSSIBLE, "it computes with exponents, which X25519's interface does not allow"
                )
            if call is ZERO:
                raise _Ended(Staging.IMPOSSIBLE, "it needs the zero of `xor`, which has no length")
            if symbol and symbol.arity != len(call.args):
                raise _Ended(Staging.IMPOSSIBLE, f"`{symbol.name}` has other parameters here")
        try:
            return self._translator.term(recipe)
        except InputError as error:
            raise _Ended(Staging.IMPOSSIBLE, error.message) from None


def _factor_by_factor(term: Term) -> Term:
    if is_power(term) and isinstance(exponent := term.args[1], App) and exponent.symbol == PRODUCT:
        return reduce(lambda base, factor: App(POWER, (base, factor)), exponent.args, term.args[0])
    return term
