"""Carries out the moves of an attack against a running `Stage`, with its recipes evaluated on real bytes."""

import os
import socket
from collections.abc import Mapping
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
from n32verify.analyses.simulation.stage import LENGTH, Answer, Cue, Origin, Stage
from n32verify.checker.trace import Action, Event, Execution
from n32verify.errors import InputError
from n32verify.protocol.problem import AttackKind, Problem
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
    is_power,
    rewrite,
    subterms,
    variables,
)

_PADDED = "it takes the `xor` of values of different lengths, whose padding does not cancel"


class _Ended(Exception):
    def __init__(self, staging: Staging, detail: str) -> None:
        self.performance = Performance(staging, detail)


def perform(
    host: Host,
    problem: Problem,
    stand_ins: Mapping[str, StandIn],
    moves: tuple[Signature, Execution],
    goal: tuple[AttackKind, str],
) -> Performance:
    """`moves` may be those of another model, whose twin `problem` is. `goal` has the property's label."""
    signature, execution = problem.protocol.signature, moves[1]
    meanings = Meanings(signature, stand_ins)
    # The attacker knows the twin's definitions, and keeps its own where the twin has none.
    known = Signature((*signature, *(each for each in moves[0] if not signature.get(each.name))))
    host.start(Stage, problem, meanings)
    with (
        socket.create_connection((LOOPBACK, host.call(Stage.listen)), PATIENCE) as line,
        line.makefile("rwb") as wire,
    ):
        attacker = _Attacker(wire, replace(meanings, signature=known), execution)
        try:
            for event in execution.events:
                attacker.move(event)
        except _Ended as ended:
            if ended.performance.staging is Staging.IMPOSSIBLE:
                return ended.performance
            stop = ended.performance
        else:
            stop = Performance(Staging.FAILS, f"every move is made, but there is no {goal[0]}")
    if found := host.call(Stage.violation, *goal, attacker.shown):
        return Performance(Staging.SUCCEEDS, found)
    return Performance(Staging.IMPOSSIBLE, _PADDED) if attacker.has_padded else stop


class _Attacker:
    def __init__(self, wire: BufferedIOBase, meanings: Meanings, execution: Execution) -> None:
        self._wire, self._meanings, self._names = wire, meanings, execution.knowledge
        self._instances = execution.instances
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

    def move(self, event: Event) -> None:
        move, step = event.move, event.step.name if event.step else ""
        if move.action is Action.OPENS:
            step = self._instances[move.actor].role.written_name
        if move.action is Action.REVEALS:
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
