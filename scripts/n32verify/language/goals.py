"""Turns `verify` and `waive` lines into the problems that engines are asked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from n32verify.engines.registry import PROVER_NAMES
from n32verify.errors import suggestion
from n32verify.language.channels import with_writers
from n32verify.language.key_leaks import check_uses_of_both_sides, with_key_leaks
from n32verify.language.lemmas import Lemmas
from n32verify.language.reveals import Drawn, with_reveals
from n32verify.language.syntax import Node
from n32verify.protocol import steps
from n32verify.protocol.model import Protocol
from n32verify.protocol.problem import (
    AttackKind,
    Leak,
    Problem,
    Property,
    PropertyKind,
    Scenario,
    Timing,
    Waiver,
    used_under,
)
from n32verify.protocol.sides import Side
from n32verify.protocol.terms import POWER

_Lemma = TypeVar("_Lemma")


def build_problems(
    protocol: Protocol, verifies: Sequence[Node], waives: Sequence[Node], lemmas: Lemmas
) -> tuple[Problem, ...]:
    goals: dict[str, dict[str, Property]] = {}
    posed: dict[str, Protocol] = {}
    for line in verifies:
        properties = {id.value: _property(id, protocol, lemmas) for id in line[0]}
        for id in line[1]:
            scenario = _look_up(id, lemmas.scenarios, "scenario")
            if id.value not in posed:
                posed[id.value] = posed_under(protocol, scenario)
            _check_scenario(id, scenario, posed[id.value])
            for prop in properties.values():
                _check_fit(id, scenario, prop, protocol)
            goals.setdefault(id.value, {}).update(properties)
    waivers = list(_waivers(waives, goals))
    problems = (
        Problem(
            posed[name],
            lemmas.scenarios[name],
            tuple(properties.values()),
            tuple(waiver for waived_under, waiver in waivers if waived_under == name),
        )
        for name, properties in goals.items()
    )
    return tuple(part for each in problems for part in _by_side(each, protocol))


def _by_side(problem: Problem, described: Protocol) -> Iterator[Problem]:
    """Indistinguishability is asked of the two sides together, and all else of each by itself."""

    def part(protocol: Protocol, scenario: Scenario, is_of_both: bool) -> Iterator[Problem]:
        own = {
            p.id: p for p in problem.properties if (p.kind is PropertyKind.INDISTINGUISHABILITY) == is_of_both
        }
        waivers = tuple(each for each in problem.waivers if each.property in own)
        return iter([Problem(protocol, scenario, tuple(own.values()), waivers)] if own else [])

    if not described.sides:
        yield problem
        return
    yield from part(problem.protocol, problem.scenario, is_of_both=True)
    for side, protocol in zip(Side, described.sides, strict=True):
        yield from part(posed_under(protocol, problem.scenario), problem.scenario.on(side), is_of_both=False)


def _check_fit(id: Node, scenario: Scenario, prop: Property, protocol: Protocol) -> None:
    if prop.kind is not PropertyKind.INDISTINGUISHABILITY:
        if scenario.is_passive:
            message = f"scenario `{scenario.id}` is passive, and {prop.id} is not of indistinguishability"
            raise id.error(message, "for other properties, send on a channel that is `authentic`")
    elif any(leak.timing is Timing.ANYTIME for leak in scenario.leaks):
        message = f"scenario `{scenario.id}` reveals secrets at any time, and nothing can excuse {prop.id}"
        raise id.error(message, "leak them `before` or `after` the runs")
    else:
        check_uses_of_both_sides(protocol, scenario)


def posed_under(protocol: Protocol, scenario: Scenario, drawn: Drawn | None = None) -> Protocol:
    """With the stores and roles through which the scenario's attacker gets what no class gives it."""
    opened = [each.name for each in protocol.channels if each.is_authentic and each.name in scenario.writes]
    posed = with_writers(
        with_reveals(with_key_leaks(protocol, scenario), scenario, drawn or {}), opened, scenario.reads
    )
    return protocol if posed is protocol else replace(posed, described=protocol.described or protocol)


def _look_up(id: Node, known: Mapping[str, _Lemma], what: str) -> _Lemma:
    if id.value not in known:
        hint = suggestion(id.value, known, f"state it as `[{what}.{id.value}]` in a file of lemmas/")
        raise id.error(f"unknown {what} `{id.value}`", hint)
    return known[id.value]


def _property(id: Node, protocol: Protocol, lemmas: Lemmas) -> Property:
    prop = _look_up(id, lemmas.properties, "property")
    if prop.kind is PropertyKind.INDISTINGUISHABILITY:
        if not protocol.sides:
            hint = "write `either(a, b)` where the two systems differ"
            raise id.error(f"{prop.id} compares two sides, and `{protocol.id}` has only one", hint)
        if all(
            isinstance(step, steps.Begin | steps.Claim) for _, step in protocol.all_steps() if step.eithers
        ):
            message = (
                f"{prop.id} compares two sides that differ only in claims, which the attacker never sees"
            )
            raise id.error(message, "write `either(a, b)` in a step that computes or sends")
        return prop
    needed: list[type[steps.Secret | steps.End | steps.Begin]]
    needed = [steps.Secret if prop.kind is PropertyKind.SECRECY else steps.End]
    needed += [steps.Begin] if AttackKind.FORGERY in prop.attack_kinds else []
    for kind in needed:
        labels = [step.label for role in protocol.roles for step in role.steps if isinstance(step, kind)]
        if prop.label not in labels:
            step = f"`{kind.__name__.lower()} {prop.label}`"
            hint = f"add the step, or remove {prop.id} from this line"
            hint += f"; the labels here are {', '.join(dict.fromkeys(labels))}" if labels else ""
            raise id.error(f"{prop.id} is about {step}, and no role of `{protocol.id}` has that step", hint)
    return prop


def _check_scenario(id: Node, scenario: Scenario, protocol: Protocol) -> None:
    """A scenario that takes nothing from the model would prove forward secrecy by a slip of the pen."""
    secrets = [
        (role.written_name, protocol.classes_of(step))
        for role, step in protocol.all_steps()
        if isinstance(step, steps.New | steps.Put)
    ]

    def touches(leak: Leak) -> bool:
        return any(leak.secret_class in classes and leak.role in (None, role) for role, classes in secrets)

    for leak in scenario.leaks:
        if leak.role is not None and not touches(leak):
            makers = [role for role, classes in secrets if leak.secret_class in classes]
            message = (
                f"scenario `{scenario.id}` leaks `{leak.secret_class}` of `{leak.role}`, which makes none"
            )
            raise id.error(message, suggestion(leak.role, makers))
    functions = [function.name for function in protocol.signature.functions if function.parameters]
    for leak in () if scenario.may_leak_nothing else scenario.leaks:
        if (symbol := used_under(leak.secret_class)) and symbol not in (POWER, *functions):
            message = f"scenario `{scenario.id}` leaks `{leak.secret_class}`, and no role applies `{symbol}`"
            raise id.error(message, suggestion(symbol, functions))
    weaknesses = [rule.name for rule in protocol.signature.destructors if rule.weakness]
    for name in scenario.weaknesses:
        if name not in weaknesses:
            message = (
                f"scenario `{scenario.id}` grants the weakness `{name}`, which opens nothing in this model"
            )
            raise id.error(message, suggestion(name, weaknesses, "declare it with `weakness`"))
    channels = [channel.name for channel in protocol.channels]
    for name in (*scenario.reads, *scenario.writes):
        if name not in channels:
            message = (
                f"scenario `{scenario.id}` opens the channel `{name}`, which no role of `{protocol.id}` uses"
            )
            raise id.error(message, suggestion(name, channels))
    if scenario.leaks and not scenario.may_leak_nothing and not any(map(touches, scenario.leaks)):
        name = scenario.leaks[0].secret_class
        hint = "" if used_under(name) else f"give a secret one of its classes, as in `new key : {name}`"
        raise id.error(f"scenario `{scenario.id}` leaks nothing of `{protocol.id}`", hint)


def _waivers(
    lines: Sequence[Node], goals: Mapping[str, Mapping[str, Property]]
) -> Iterator[tuple[str, Waiver]]:
    waived: set[tuple[str, str, str]] = set()
    for engine, properties, scenarios, reason in lines:
        if engine.value not in PROVER_NAMES:
            raise engine.error(f"`{engine.value}` is no prover", suggestion(engine.value, PROVER_NAMES))
        if not reason.value.strip():
            raise reason.error("a waiver needs a reason", "say why the prover cannot decide the cell")
        for scenario in scenarios:
            for prop in properties:
                cell = f"{prop.value} under {scenario.value}"
                if prop.value not in goals.get(scenario.value, {}):
                    raise prop.error(f"no `verify` line asks for {cell}", "remove the waiver")
                if (key := (engine.value, scenario.value, prop.value)) in waived:
                    raise prop.error(f"{cell} is waived twice for {engine.value}", "remove one of the two")
                waived.add(key)
                yield scenario.value, Waiver(engine.value, prop.value, reason.value)
